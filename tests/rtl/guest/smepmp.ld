/* The addresses that the Smepmp tests put in their PMP entries. */
ENTRY(_start)

SECTIONS
{
    .text 0x80000000 : { *(.text.boot) *(.text.init) *(.text .text.*) }
    .data 0x80010000 : { *(.rodata* .srodata* .data .data.* .sdata* .sbss* .bss* .tohost) }
    __global_pointer$ = 0x80040000;
    _end = 0x80080000;
    .test 0x80200000 : { *(.text_test_foo) *(.data_test_arr) }
    .umode 0x80240000 : { *(.text_umode) *(.data_umode) }
}
