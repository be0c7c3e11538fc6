//! Which definition wins, what is merged, and what is dropped.

use crate::{assert_links_as_gnu, ld, with_objects, words};

#[test]
fn weak_and_common_symbols() {
    let sandbox = with_objects(&[
        ".globl _start; .weak absent, soft, twice
         _start: call soft; call absent; la a0, absent; lui a1, %hi(absent); lw a1, %lo(absent)(a1)
         soft: twice: ret
         .data; .word absent + 4, twice, grows, filled, one, two, three, four
         .comm grows, 4, 2; .comm filled, 4; .comm one, 1; .comm two, 2; .comm three, 3; .comm four, 40, 8",
        ".globl soft, filled; .weak twice; soft: nop; twice: ret; .comm grows, 32, 16; .comm five, 5; .data; filled: .word 1; .size filled, 4",
    ]);
    assert_links_as_gnu(&sandbox, "a.o b.o");
    assert_links_as_gnu(&sandbox, "b.o a.o --no-relax");
    assert_links_as_gnu(&sandbox, "a.o b.o --sort-common");
    assert_links_as_gnu(&sandbox, "a.o b.o --sort-common=ascending");
    ld(&sandbox, "a.o b.o --warn-common").assert_success().assert_stderr_has("b.o: `grows` is common");
}

#[test]
fn one_copy_of_a_comdat_group_is_kept() {
    let group = |value: u32| {
        format!(
            ".section .text.f, \"axG\", @progbits, f, comdat; .globl f; f: .cfi_startproc; li a0, {value}; ret; .cfi_endproc
             .section .rodata.f, \"aG\", @progbits, f, comdat; .word {value}
             .section .gnu.linkonce.d.v, \"aw\"; .globl v; v: .word {value}
             .text; .globl user{value}; user{value}: .cfi_startproc; call f; .cfi_endproc"
        )
    };
    let sandbox = with_objects(&[&group(1), &group(2)]);
    assert_links_as_gnu(&sandbox, "-e user2 a.o b.o");
    assert_links_as_gnu(&sandbox, "-e user2 --gc-sections a.o b.o");
}

#[test]
fn a_section_that_the_linker_rewrites_is_not_merged() {
    // Joining `.init_array` reverses these words.
    let sandbox = with_objects(&[".section .ctors, \"aM\", @progbits, 4; list: .word 1, 2, 2; .text; .word list"]);
    sandbox.write("a.ld", "SECTIONS { .text : { *(.text) } .init_array : { *(.ctors) } }");
    ld(&sandbox, "-e 0 -T a.ld a.o").assert_success();
    sandbox.gnu("objcopy", words("-O binary -j .init_array a.out list.bin"));
    assert_eq!(sandbox.read("list.bin"), [2, 2, 1].map(u32::to_le_bytes).concat());
}

#[test]
fn strings_and_constants_are_merged() {
    let source = |strings: &str, number: u32| {
        format!(
            ".section .rodata.str1.1, \"aMS\", @progbits, 1; 1: .string {strings}; 2: .string \"\"
             .section .rodata.str1.4, \"aMS\", @progbits, 1; .irp s, {strings}; .balign 4; .string \"\\s\"; .endr; .balign 4; 3: .string \"\"
             .section .rodata.str2.2, \"aMS\", @progbits, 2; 4: .string16 {strings}
             .section .srodata.cst4, \"aM\", @progbits, 4; .balign 4; 5: .word 1; 6: .word {number}, 1
             .data; .word 1b, 1b + 2, 2b, 3b, 4b, 5b, 6b, .rodata.str1.1 + 7
             .text; lui a0, %hi(6b); lw a0, %lo(6b)(a0); la a1, 2b"
        )
    };
    let sandbox = with_objects(&[
        &source("\"world\", \"abc\", \"c\"", 2),
        &source("\"the_world\", \"abc\", \"xyz_abc\"", 3),
        &source("\"world\", \"abc\"", 2),
    ]);
    assert_links_as_gnu(&sandbox, "-e 0 a.o b.o c.o");
    assert_links_as_gnu(&sandbox, "-e 0 c.o b.o a.o");
}

#[test]
fn garbage_collection_follows_relocations_and_the_script() {
    let functions = ["_start", "called", "dead", "kept", "asked", "aliased", "listed"].map(|name| {
        format!(".section .text.{name}, \"ax\"; .globl {name}; {name}: .cfi_startproc; ret; .cfi_endproc\n")
    });
    let source = functions.concat()
        + ".section .text._start; call called; call alias; la a0, __start_hooks; la a1, __stop_hooks
           .section hooks, \"a\"; .word listed
           .section unused_hooks, \"a\"; .word dead
           .section .retained, \"aR\"; .word 1";
    let sandbox = with_objects(&[&source]);
    sandbox.write("s.ld", "ENTRY(_start) alias = aliased; SECTIONS { .text 0x100 : { KEEP(*(.text.kept)) *(.text.*) } .eh_frame : { KEEP(*(.eh_frame)) } }");
    assert_links_as_gnu(&sandbox, "-T s.ld --gc-sections -u asked a.o");
    let outcome = ld(&sandbox, "-T s.ld --gc-sections --print-gc-sections a.o").assert_success();
    outcome.assert_stderr_has("removing unused section '.text.dead' in file 'a.o'");
}

#[test]
fn wrapping() {
    let sandbox =
        with_objects(&[".globl _start, __wrap_f; _start: call f; __wrap_f: tail __real_f", ".globl f; f: call f"]);
    assert_links_as_gnu(&sandbox, "--wrap f a.o b.o");
}

#[test]
fn the_global_offset_table_and_every_tls_model() {
    let sandbox = with_objects(&[".option pic; .globl _start, outer, second; .weak absent
         _start: la a0, inner; la a1, outer; la a2, absent; la a3, outer; la.tls.ie a4, first; la.tls.gd a5, second
         lui a0, %tprel_hi(second); add a0, a0, tp, %tprel_add(second); sw a1, %tprel_lo(second)(a0)
         lui a0, %tprel_hi(far); add a0, a0, tp, %tprel_add(far); lw a1, %tprel_lo(far)(a0)
         .data; inner: .word 1; outer: .word 2
         .section .tdata, \"awT\"; .word 0; first: .word 3; second: .word 4
         .section .tbss, \"awT\", @nobits; .balign 32; .space 4096; far: .space 4"]);
    // GNU ld reserves room for dynamic relocations that it never writes.
    sandbox.write("s.ld", "SECTIONS { /DISCARD/ : { *(.rela.got) } } INSERT AFTER .comment");
    assert_links_as_gnu(&sandbox, "-T s.ld a.o");
}

#[test]
fn flags_and_attributes_are_merged() {
    let sandbox = with_objects(&[
        ".globl _start; _start: ret",
        ".attribute arch, \"rv32imafc_zba_zifencei_xlt2p1\"; .attribute unaligned_access, 1; nop",
        ".attribute arch, \"rv32imf_xlt2p1_xacme1p0\"; nop",
    ]);
    assert_links_as_gnu(&sandbox, "a.o b.o c.o");
    let [theirs, ours] = ["gnu.elf", "our.elf"].map(|elf| {
        let listing = sandbox.gnu("readelf", ["-A", "-h", elf]).stdout();
        listing.lines().filter(|line| line.contains("Tag_") || line.contains("Flags:")).collect::<Vec<_>>().join("\n")
    });
    assert!(ours.contains("_xacme1p0_xlt2p1"), "{ours}");
    assert_eq!(ours, theirs);
}

#[test]
fn another_program_lends_its_symbols() {
    let sandbox =
        with_objects(&[".globl _start, service; _start: nop; service: ret", ".globl _start; _start: call service"]);
    sandbox.gnu("ld", words("-m elf32lriscv -Ttext=0x400000 a.o -o rom.elf"));
    sandbox.write("s.ld", "SECTIONS { .text 0x80 : { *(.text) } }");
    assert_links_as_gnu(&sandbox, "-T s.ld b.o --just-symbols=rom.elf");
}

#[test]
fn cross_references_are_in_gnus_format() {
    let sandbox = with_objects(&[
        ".globl _start; .weak absent; _start: call f; call absent",
        ".globl f, a_name_that_is_longer_than_the_column_that_is_kept_for_it; f: a_name_that_is_longer_than_the_column_that_is_kept_for_it: ret",
        "call f",
    ]);
    sandbox.write("s.ld", "SECTIONS { . = 0x80; }");
    let table = sandbox.gnu("ld", words("-m elf32lriscv -T s.ld a.o b.o c.o --cref")).stdout();
    ld(&sandbox, "-T s.ld a.o b.o c.o --cref").assert_stdout(&table);
    ld(&sandbox, "-T s.ld a.o b.o c.o --cref -Map a.map").assert_stdout("");
    assert!(sandbox.text("a.map").ends_with(&table));
}

#[test]
fn stripping() {
    let sandbox = with_objects(&[".globl _start; _start: ret; .section .debug_info; .word _start"]);
    for (flag, has_symbols, has_debug) in [("", true, true), ("-S", true, false), ("-s", false, false)] {
        ld(&sandbox, &format!("{flag} a.o")).assert_success();
        let sections = sandbox.gnu("readelf", ["-S", "a.out"]).stdout();
        assert_eq!([".symtab", ".debug_info"].map(|name| sections.contains(name)), [has_symbols, has_debug]);
    }
}
