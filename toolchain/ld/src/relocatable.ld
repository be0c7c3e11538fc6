/* The layout of `-r`: only sections of one name are joined. Their order is GNU ld's, which a later link's wildcards see. */
SECTIONS
{
  .interp 0 : { *(.interp) }
  .init 0 : { KEEP(*(.init)) }
  .text 0 : { *(.text) }
  .fini 0 : { KEEP(*(.fini)) }
  .rodata 0 : { *(.rodata) }
  .sdata2 0 : { *(.sdata2) }
  .sbss2 0 : { *(.sbss2) }
  .eh_frame 0 : { KEEP(*(.eh_frame)) }
  .gcc_except_table 0 : { *(.gcc_except_table) }
  .tdata 0 : { *(.tdata) }
  .tbss 0 : { *(.tbss) }
  .data 0 : { *(.data) }
  .sdata 0 : { *(.sdata) }
  .sbss 0 : { *(.sbss) *(.scommon) }
  .bss 0 : { *(.bss) *(COMMON) }
  .comment 0 : { *(.comment) }
}
