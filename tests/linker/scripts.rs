//! The script language and the placing of orphans.

use tickrv_testkit::Sandbox;

use crate::{assert_links_as_gnu, ld, with_objects, words};

const FIRST: &str = r#"
    .globl _start
_start: la a0, value
    lw a1, small
    call helper
    .section .text.b, "ax"
    .balign 8
part_b: ret
    .section .text.a, "ax"
part_a: ret
    .section .rodata
table: .byte 1, 2, 3
    .section .vectors, "a"
    .word _start
    .data
    .balign 16
value: .word 0x11223344, table
    .section .sdata, "aw"
small: .byte 5
    .section .init_array.200, "aw"
    .word part_a
    .section .init_array.00101, "aw"
    .word part_b
    .section .noinit, "aw", @nobits
kept: .space 6
    .bss
    .balign 4
zeros: .space 64
    .comm shared, 12, 4"#;

const SECOND: &str = r#"
    .globl helper
helper: ret
    .section .fast, "ax"
fast: j helper
    .section .text.a, "ax"
    .balign 16
other_a: nop
    .section .ctors, "aw"
    .word helper, fast
    .section .tdata, "awT"
    .balign 8
counter: .word 7
    .section .tbss, "awT", @nobits
flag: .space 4
    .section .note.mine, "a", @note
    .word 0, 0, 1
    .section .remarks
    .byte 9
    .data
more: .half 3"#;

const MEMORY: &str = "MEMORY { rom (rx) : ORIGIN = 0x1000, LENGTH = 16K  ram (w!x) : org = 0x20000, l = 4K }";

fn check(sandbox: &Sandbox, script: &str, flags: &str) {
    sandbox.write("s.ld", script);
    assert_links_as_gnu(sandbox, &format!("-T s.ld {flags} a.o b.o"));
}

fn check_each(scripts: &[&str]) {
    let sandbox = with_objects(&[FIRST, SECOND]);
    for script in scripts {
        println!("{script}");
        check(&sandbox, &script.replace("$MEMORY", MEMORY), "");
    }
}

#[test]
fn the_default_script_and_its_options() {
    let sandbox = with_objects(&[FIRST, SECOND]);
    let options =
        ["", "-N", "-n", "--gc-sections", "-Ttext=80", "-Ttext 0x80000000 -Tdata=0x80100000", "-e helper", "-e 0x44"];
    let sorts = ["--sort-section=name", "--sort-section alignment", "-x"];
    for flags in options.into_iter().chain(sorts).chain([
        "-Ttext-segment=0x400000",
        "--section-start=.bss=0x90000",
        "-z max-page-size=0x10000",
    ]) {
        assert_links_as_gnu(&sandbox, &format!("{flags} a.o b.o"));
    }
}

#[test]
fn orphans_go_where_gnu_puts_them() {
    check_each(&[
        "SECTIONS { . = 0x80; .text : { a.o (.text); b.o (.text); } }",
        "SECTIONS { . = 0x100; }",
        "SECTIONS { . = 0x100; .data : { *(.data) } edata = .; . = 0x800; .text : { *(.text) } etext = .; }",
        "SECTIONS { .text 0x400 : { *(.text) } end = .; . = ALIGN(256); .bss : { *(.bss) } .rodata : { } }",
        "ENTRY(_start) SECTIONS { . = 0x400; .code : { *(.text*) } . = ALIGN(64); .ro : { *(.rodata) } .rw : { *(.data) } top = .; }",
        "$MEMORY SECTIONS { .text : { *(.text) } >rom .data : { *(.data) } >ram AT>rom .bss : { *(.bss) } >ram }",
        "$MEMORY",
        "MEMORY { rom : o = 0x1000, l = 4K } SECTIONS { .text : { *(.text*) } >rom . = 0x4000; .data : { *(.data) } }",
        "SECTIONS { .text 0x100 : { *(.text*) } .tbss : ALIGN(64) { *(.tbss) } .zero (NOLOAD) : { *(.noinit) } }",
    ]);
    let sandbox =
        with_objects(&[".section .mixed, \"a\"; .word 1; .data; .word 2", ".section .mixed, \"aw\"; .word 3"]);
    check(&sandbox, "SECTIONS { .rodata 0x100 : { BYTE(4) } .data 0x200 : { *(.data) } }", "");
}

#[test]
fn regions_and_load_addresses() {
    check_each(&[
        "$MEMORY REGION_ALIAS(\"code\", rom) ENTRY(_start) SECTIONS {
            .text : { KEEP(*(.vectors)) *(.text .text.*) *(.rodata) . = ALIGN(4); } > code
            .fast : ALIGN(32) { *(.fast) } > ram AT > rom
            .data : { start = .; *(.data .sdata) stop = .; } > ram AT> rom
            source = LOADADDR(.data); size = SIZEOF(.data); top = ORIGIN(ram) + LENGTH(ram);
            .noinit (NOLOAD) : { *(.noinit) *(.ctors) } > ram
            .bss : { *(.bss COMMON) } > ram
            .stack ORIGIN(ram) + 0x800 (NOLOAD) : { . += 256; } > ram }",
        "SECTIONS { .text 0x1000 : { *(.text* .fast .rodata .vectors .note*) }
            .data 0x8000 : AT(ADDR(.text) + SIZEOF(.text)) { *(.data) } .sdata : { *(.sdata) } }",
        "$MEMORY SECTIONS { .text : { *(.text*) } >rom .data : ALIGN_WITH_INPUT { *(.data) } >ram AT>rom
            .info 0 (INFO) : { *(.vectors) } .heap (COPY) : { . = . + 32; heap_end = .; } >ram }",
    ]);
}

#[test]
fn program_headers() {
    let script = "PHDRS { head PT_PHDR PHDRS; text PT_LOAD FILEHDR PHDRS FLAGS(5); data PT_LOAD; tls PT_TLS; }
        SECTIONS { . = 0x10000 + SIZEOF_HEADERS; .text : { *(.text* .fast) } :text
        . = 0x20000; .data : { *(.data) } :data .tdata : { *(.tdata) } :data :tls .tbss : { *(.tbss) }
        .bss : { *(.bss) } :data /DISCARD/ : { *(.note* .riscv.attributes) } }";
    let sandbox = with_objects(&[FIRST, SECOND]);
    check(&sandbox, script, "");
    let [theirs, ours] = ["gnu.elf", "our.elf"].map(|elf| {
        let listing = sandbox.gnu("readelf", ["-lW", elf]).stdout();
        let rows = listing.lines().map(words).filter(|row| row.get(2).is_some_and(|it| it.starts_with("0x0")));
        rows.map(|row| format!("{} {:?}", row[0], &row[2..row.len() - 1])).collect::<Vec<_>>()
    });
    assert_eq!((ours.len(), ours), (4, theirs));
}

#[test]
fn choosing_and_sorting_inputs() {
    let rules = [
        "*(SORT(.text.*)) *(.text)",
        "*(SORT_BY_ALIGNMENT(.text*))",
        "*(SORT_BY_NAME(SORT_BY_ALIGNMENT(.text.*)))",
        "*(SORT_BY_INIT_PRIORITY(.init_array.*)) *(SORT_NONE(.text.?))",
        "b.o(.text) SORT(*)(SORT(.text.[a-b]))",
        "*(.text.a, .fast .text)",
        "*(.text SORT(.text.*) .fast)",
        "*(SORT_BY_INIT_PRIORITY(.init_array.*) .ctors)",
        "*(EXCLUDE_FILE(a.o) .text .text.a) EXCLUDE_FILE(*b.o) *(.rodata .data)",
        "INPUT_SECTION_FLAGS(SHF_ALLOC & !SHF_WRITE) *(.[tv]*)",
        ":b.o(.text*) \"a.o\"(.text) *(.text /* between */ .text.b)",
    ];
    let scripts = rules.map(|rule| format!("SECTIONS {{ .text 0x100 : {{ {rule} }} }}"));
    check_each(&scripts.each_ref().map(String::as_str));
    check_each(&[
        "SECTIONS { .text 0x100 : SUBALIGN(32) { *(.text*) } /DISCARD/ : { *(.vectors .ctors .note*) } }",
        "SECTIONS { . = 0x100; .a : ONLY_IF_RW { *(.rodata) } .b : ONLY_IF_RW { *(.data) } .c : ONLY_IF_RO { *(.rodata) } }",
    ]);
}

#[test]
fn data_and_fills() {
    check_each(&[
        "SECTIONS { .text 0x100 : { *(.text*) BYTE(1) . = ALIGN(8); SHORT(0x1234) LONG(helper + 1); QUAD(-2) LONG(.)
            . += 7; FILL(0xabcdef) . += 8; FILL(1 + 2); . = 0x100; FILL(0x00112233445566778899) . += 12; } = 0x1122
            .table : { LONG(SIZEOF(.text)) LONG(ADDR(.data)) } .data : { *(.data) } =255 /DISCARD/ : { *(.remarks) } }",
        "SECTIONS { .text 0x100 : { *(.text*) } .gap : { . += 16; } .empty : ALIGN(64) { } .mark : ALIGN(32) { mark = .; }
            .data : { *(.data) *(.bss) } }",
    ]);
}

#[test]
fn expressions_and_assignments() {
    check_each(&[
        "a = 1 + 2 * 3 << 1; b = (0 - 7) / 2; c = 7 % 4 | 8 & 12; d = a > 3 && !0 ? 10K : 1M; e = ~0 >> 60; f = 010 + 0x10 + 10h;
         g = MAX(a, 3) - MIN(2, c); h = LOG2CEIL(1000); i = ALIGN(13, 8); j = DEFINED(helper) + 2 * DEFINED(nothing);
         a += 5; a <<= 1; \"odd name\" = 3; k = CONSTANT(MAXPAGESIZE); ll = 1 != 2 == 1;
         SECTIONS { . = 0x1234; .text : { *(.text*) m = 0x10; n = ABSOLUTE(.) & ~0xf; oo = . - m; p = ALIGN(64); q = a;
            r = ALIGN(., 32); s = helper + 4; t = ADDR(.text) + 8; u = ABSOLUTE(5); } v = m; w = ALIGNOF(.text); x = NEXT(256);
            y = later - helper; later = . + 4; ASSERT(. > 0, \"never\") HIDDEN(z = 4); }",
        "PROVIDE(helper = 4); PROVIDE(unused = 5); PROVIDE(first = 6); PROVIDE(second = first + 1); third = second;
         size = DEFINED(size) ? size : 0x400; part_a = 0x2000; SECTIONS { . = size; }",
    ]);
    let sandbox = with_objects(&[FIRST, SECOND]);
    sandbox.write("s.ld", "size = DEFINED(size) ? size : 0x400; SECTIONS { . = size; }");
    assert_links_as_gnu(&sandbox, "--defsym size=2K --defsym=alias=helper+2 -T s.ld a.o b.o");
}

#[test]
fn scripts_name_other_files() {
    let sandbox = with_objects(&[FIRST, SECOND]);
    sandbox.write("more/memory.ld", MEMORY);
    sandbox.write("more/rules.ld", "*(.text*) mark = .;");
    sandbox.write("extra.ld", "port = 0x4000;");
    sandbox.write(
        "s.ld",
        "OUTPUT_FORMAT(\"elf32-littleriscv\") OUTPUT_ARCH(riscv) SEARCH_DIR(more) INCLUDE memory.ld
         STARTUP(b.o) INPUT(a.o) EXTERN(helper) SECTIONS { .text : { INCLUDE \"rules.ld\" } >rom }",
    );
    assert_links_as_gnu(&sandbox, "-T s.ld extra.ld");
}

#[test]
fn a_script_can_add_to_another() {
    let sandbox = with_objects(&[FIRST, SECOND]);
    check(
        &sandbox,
        "SECTIONS { .quick : { *(.fast) } mark = .; } INSERT BEFORE .data; SECTIONS { .mine : { *(.vectors) } } INSERT AFTER .text",
        "",
    );
    sandbox
        .write("main.ld", "SECTIONS { .text 0x100 : { *(.text* .fast) } etext = .; . = 0x800; .data : { *(.data) } }");
    check(&sandbox, "SECTIONS { .quick : { *(.fast) } } INSERT AFTER .text", "-T main.ld");
}

#[test]
fn scripts_as_people_save_them() {
    let sandbox = with_objects(&[FIRST, SECOND]);
    let script = "/* größe */\nSECTIONS\n{\n  . = 0x80; /* start */\n  .text : { *(.text*) }\n}\n";
    check(&sandbox, script, "");
    let utf16: Vec<u8> = format!("\u{feff}{script}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = script.chars().map(|c| c as u8).collect();
    let texts = [
        script.replace('\n', "\r\n"),
        format!("\u{feff}{script}"),
        script.trim_end().into(),
        format!("# 1 \"s.lds\"\n{script}"),
    ];
    for variant in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        sandbox.write("mein Gerät/ö.ld", variant);
        sandbox.tickrv(["ld", "-T", "mein Gerät/ö.ld", "a.o", "b.o"]).assert_success();
        assert!(sandbox.read("a.out") == sandbox.read("our.elf"));
    }
}

#[test]
fn the_map_and_the_memory_table_are_in_gnus_format() {
    let sandbox = with_objects(&[FIRST, SECOND]);
    let sections = "SECTIONS { .text : { *(.text .text.*) end = .; } >rom .data : { *(.data) } >ram AT>rom }";
    sandbox.write("s.ld", format!("{MEMORY} {sections}"));
    let flags = "-T s.ld a.o b.o --print-memory-usage -Map";
    let table = sandbox.gnu("ld", words(&format!("-m elf32lriscv {flags} gnu.map"))).stdout();
    ld(&sandbox, &format!("{flags}=our.map")).assert_success().assert_stdout(&table);
    let [theirs, ours] = ["gnu.map", "our.map"].map(|name| {
        // GNU ld writes addresses as wide as its host's.
        let map = sandbox.text(name).replace("0x00000000000", "0x000");
        let map = &map[map.find("Linker script and memory map").unwrap()..map.find("\n.riscv.attributes").unwrap()];
        let rows = map.lines().filter(|line| line.contains("0x") && !line.contains("before relaxing"));
        rows.map(|line| words(line).join(" ")).collect::<Vec<_>>()
    });
    assert!(ours.len() > 20);
    assert_eq!(ours, theirs);
}
