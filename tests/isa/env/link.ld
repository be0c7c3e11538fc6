ENTRY(_start)

SECTIONS
{
    . = 0x80000000;
    /* These copies of the suites start 0x80 bytes in, and QEMU starts at the bottom of RAM. */
    .text : { *(.text.boot) *(.text.init) *(.text) }
    .tohost : ALIGN(4K) { *(.tohost) }
    .data : ALIGN(4K) { *(.data .data.*) }
    .bss : { *(.bss) }
}
