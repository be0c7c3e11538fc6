/* One run of RAM from __base. Data starts on a page of its own, since QEMU crawls when stores land beside code. */
ENTRY(_start)

PROVIDE(__heap_size = 1M);
PROVIDE(__stack_size = 256K);

SECTIONS
{
    . = __base;
    .text : { KEEP(*(.text.start)) *(.text .text.*) }
    .rodata : { *(.rodata .rodata.*) }

    . = ALIGN(4K);
    .data : { __data_start = .; *(.data .data.*) }
    .tdata : ALIGN(16) { __thread_pointer = .; *(.tdata .tdata.*) }
    .tbss : { *(.tbss .tbss.*) }
    /* The only thread uses these two in place, and .tbss by itself takes no room. */
    .sdata : {
        . += SIZEOF(.tbss) + 16;
        __global_pointer$ = . + 2K;
        *(.srodata .srodata.* .sdata .sdata.*)
    }
    .bss : {
        *(.sbss .sbss.* .bss .bss.* COMMON)
        . = ALIGN(16);
        __heap_start = .;
        . += __heap_size;
        __heap_end = .;
        . += __stack_size;
        __stack_top = .;
    }
}
