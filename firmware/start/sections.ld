/* The memories __code and __data, and the symbols __stack and __stack_size, come from the machine file. */
ENTRY(_start)

SECTIONS {
    /* The reset address runs _start: ours, or the program's own, in one of the usual sections or its first file. */
    .text : {
        KEEP(*(.text._start .text.init.enter .text.init .text.start .init))
        KEEP(*(.text))
        *(.text.*)
    } > __code

    .rodata : ALIGN(4) {
        *(.rodata .rodata.* .srodata .srodata.*)
    } > __code

    .preinit_array : ALIGN(4) {
        __preinit_array_start = .;
        KEEP(*(.preinit_array))
        __preinit_array_end = .;
    } > __code

    .init_array : ALIGN(4) {
        __init_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
        KEEP(*(.init_array))
        __init_array_end = .;
    } > __code

    .fini_array : ALIGN(4) {
        __fini_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*)))
        KEEP(*(.fini_array))
        __fini_array_end = .;
    } > __code

    /* The pattern for thread-local variables, which live at __tls_base. */
    .tdata : { *(.tdata .tdata.*) } > __code
    .tbss : { *(.tbss .tbss.* .tcommon) } > __code
    __tdata_source = ADDR(.tdata);
    __tdata_size = SIZEOF(.tdata);

    /* Not `AT> __code`: GNU ld would then pad the sections after .data differently where they load and run. */
    __code_end = ALIGN(., 16);
    .data : AT(ORIGIN(__data) == ORIGIN(__code) ? ADDR(.data) : __code_end) ALIGN(16) {
        __data_start = .;
        KEEP(*(.data))
        *(.data.*)
        . = ALIGN(8);
        PROVIDE(__global_pointer$ = . + 0x800);
        *(.sdata .sdata.*)
    } > __data
    __data_source = LOADADDR(.data);

    /* The program's own writable sections land above this line, and are copied with .data. */
    .bss (NOLOAD) : ALIGN(4) {
        __data_end = .;
        __bss_start = .;
        *(.sbss .sbss.* .scommon .bss .bss.* COMMON)
        . = ALIGN(MAX(4, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss))));
        __tls_base = .;
        . += ALIGN(SIZEOF(.tdata), MAX(4, ALIGNOF(.tbss))) + SIZEOF(.tbss);
        __bss_end = .;
    } > __data AT> __data

    .noinit (NOLOAD) : ALIGN(4) {
        *(.noinit .noinit.*)
    } > __data

    .heap (NOLOAD) : ALIGN(16) {
        __heap_start = .;
        PROVIDE(_end = .);
        PROVIDE(end = .);
    } > __data

    /* picolibc takes the size of its heap for a signed number. */
    __heap_end = __heap_start + MIN(MAX(__heap_start, __stack - __stack_size) - __heap_start, 0x7ffff000);

    /DISCARD/ : { *(.eh_frame .note.GNU-stack) }
}

ASSERT(__heap_start + MIN(__stack_size, 256) <= __stack, "the program leaves no room for a stack")
