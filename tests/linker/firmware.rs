//! A C program under scripts and flags in the styles that boards' kits use.

use tickrv_testkit::sandbox;

use crate::{assert_links_as_gnu, words};

const PROGRAM: &str = r#"
_Thread_local int thread_set = 3, thread_zero;
int large[40] = {1}, small = 2, zero, zeros[100];
const char *text = "hello";
static const int table[9] = {4, 5};
__attribute__((section(".noinit"))) int survivor;
__attribute__((section(".commands"), used)) static const char *const command = "help";
__attribute__((constructor(200))) void early(void) { zero = 1; }
__attribute__((constructor)) void late(void) { zero = 2; }
__attribute__((section(".ramfunc"), noinline)) int fast(int by) { return by + small; }
__attribute__((interrupt, aligned(4))) void timer(void) { zero++; }
float unused(float x) { return x * 2.5f; }
int main(int at) {
    thread_zero = thread_set;
    zeros[at] = large[at] + table[at] + text[at] + survivor;
    return fast(zero);
}
"#;

const START: &str = r#"
    .section .init, "ax"
    .globl _start
_start:
    .option push; .option norelax; la gp, __global_pointer$; .option pop
    la sp, stack_top
    call main
    .section .vectors, "ax"
    .balign 64
    j timer
"#;

const MEMORY: &str = "
flash_size = DEFINED(flash_size) ? flash_size : 64K;
MEMORY {
    FLASH (rxai!w) : ORIGIN = 0x20000000, LENGTH = flash_size - 4
    RAM (wxa!ri) : ORIGIN = 0x80000000, LENGTH = 16k
}
stack_top = ORIGIN(RAM) + LENGTH(RAM);
";

/// One block of RAM that holds everything.
const BLOCK_RAM: &str = "
SECTIONS {
    .memory : { . = 0x000000; start*(.init); *(.text .text.*); *(.*data* .*bss*); end = .; . = ALIGN(4); }
    stack_top = 0x4000; __global_pointer$ = end;
}";

/// Code that runs in flash, and data that start-up code copies out of it.
const IN_PLACE: &str = r#"
OUTPUT_ARCH("riscv") ENTRY(_start) INCLUDE memory.ld
SECTIONS {
    .init : { KEEP (*(SORT_NONE(.init))) . = ALIGN(64); KEEP(*(.vectors)) } >FLASH AT>FLASH
    .text : { *(.text.startup .text.startup.*) *(.text .text.*) *(.rodata .rodata.*) } >FLASH AT>FLASH =0xffff
    .init_array : {
        PROVIDE_HIDDEN (__init_array_start = .);
        KEEP (*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
    } >FLASH AT>FLASH
    .load_mark : { . = ALIGN(4); data_source = .; } >FLASH AT>FLASH
    .run_mark : { . = ALIGN(4); PROVIDE(data_start = .); } >RAM AT>FLASH
    .data : {
        *(.ramfunc) *(.data .data.*) . = ALIGN(8);
        PROVIDE( __global_pointer$ = . + 0x800 );
        *(.sdata .sdata.* .srodata*)
    } >RAM AT>FLASH
    .bss (NOLOAD) : ALIGN(4) { *(.sbss*) *(.bss .bss.*) *(COMMON) } >RAM
    .stack ORIGIN(RAM) + LENGTH(RAM) - 2K : { PROVIDE(heap_end = .); . = 2K; } >RAM
    /DISCARD/ : { *(.eh_frame) *(.comment) }
}"#;

/// Aliased regions, named segments, and a table that tells start-up code what to copy.
const WITH_SEGMENTS: &str = r#"
INCLUDE memory.ld
REGION_ALIAS("CODE", FLASH); REGION_ALIAS("DATA", RAM);
PROVIDE(text_start = ORIGIN(CODE));
PHDRS { rom PT_LOAD; copied PT_LOAD; tls PT_TLS; ram PT_NULL; }
EXTERN(_start)
SECTIONS {
    .dummy (NOLOAD) : { . = ABSOLUTE(text_start); } > CODE :rom
    .text text_start : { KEEP(*(.init)); *(.vectors .text .text.* .ramfunc); } > CODE :rom
    .rodata : ALIGN(4) {
        *(.rodata*) commands = .; KEEP(*(SORT(.commands*))) KEEP(*(.init_array*))
        LONG(LOADADDR(.data)) LONG(ADDR(.data)) LONG(SIZEOF(.data) / 4)
    } > CODE
    .data : ALIGN(8) { __global_pointer$ = . + 0x800; *(.sdata* .srodata* .data*) } > DATA AT > CODE :copied
    .tdata : ALIGN(8) { *(.tdata*) } > DATA AT > CODE :tls :copied
    .tbss : ALIGN(8) { *(.tbss*) } > DATA :tls :ram
    .tbss_space : ALIGN(8) { . = . + SIZEOF(.tbss); } > DATA :ram
    .bss (NOLOAD) : { *(.sbss* .bss* .noinit) } > DATA :ram
    .heap (NOLOAD) : { heap = .; . += MIN(LENGTH(DATA) - (. - ORIGIN(DATA)), 0x800); } > DATA
    .eh_frame (INFO) : { KEEP(*(.eh_frame)) }
}
ASSERT(ADDR(.data) % 4 == 0 && heap < stack_top, "
the data is out of place");
"#;

#[test]
fn boards_scripts_and_flags() {
    let sandbox = sandbox!();
    for (name, text) in [("main.c", PROGRAM), ("start.s", START), ("memory.ld", MEMORY)] {
        sandbox.write(name, text);
    }
    sandbox.gnu(
        "gcc",
        words("-march=rv32imafc -mabi=ilp32f -Os -g -ffunction-sections -fdata-sections -c start.s main.c"),
    );
    for script in [BLOCK_RAM, IN_PLACE, WITH_SEGMENTS] {
        sandbox.write("board.ld", script);
        println!("{script}");
        for flags in [
            "-Bstatic --build-id=none --strip-debug -Map=a.map --cref",
            "--gc-sections --defsym=flash_size=8K -nostdlib --no-warn-rwx-segments --print-memory-usage",
            "-b elf32-littleriscv -N --no-relax --sort-section=alignment --sort-common -z norelro",
        ] {
            assert_links_as_gnu(&sandbox, &format!("{flags} -e _start -T board.ld start.o main.o"));
        }
    }
    // Zeroed data that no rule names must end before the heap starts.
    assert_links_as_gnu(&sandbox, "--defsym stack_top=_end+4K start.o main.o");
}
