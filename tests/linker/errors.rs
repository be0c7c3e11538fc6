//! What the linker says when it cannot link.

use tickrv_testkit::sandbox;

use crate::{assert_refused, ld, with_objects, words};

const PROGRAM: &str = ".globl _start; _start: ret; .fill 9, 4, 0; .data; .fill 3, 4, 1";

#[test]
fn an_undefined_symbol_comes_with_who_wanted_it() {
    let sandbox = sandbox!();
    sandbox.write("main.c", "int missing(void);\nint _start(void) {\n    return missing() + 1;\n}\nint again(void) { return missing() * 3; }\n");
    sandbox.gnu("gcc", words("-march=rv32imf -mabi=ilp32f -g -c main.c"));
    let phrases = [
        "undefined reference to `missing`, wanted by `_start` in main.o(.text)",
        "main.c:3",
        "return missing() + 1;",
        "also wanted by `again`",
    ];
    assert_refused(&sandbox, "main.o", &phrases);
    assert_refused(&sandbox, "-s main.o", &phrases[..1]);
}

#[test]
fn a_relocation_out_of_range_comes_with_the_distance() {
    let sandbox = with_objects(&[".globl _start; _start: j far"]);
    let phrases = ["`far` is out of range", "the distance is 2097152 bytes", "-1048576 to 1048574", "`_start` in a.o"];
    assert_refused(&sandbox, "-Ttext=0x1000 --defsym far=0x201000 a.o", &phrases);
    assert_refused(&sandbox, "-Ttext=0x1000 --defsym far=0x1003 a.o", &["is 3 bytes from", "a multiple of 2"]);
}

#[test]
fn two_float_abis_are_named_with_their_files() {
    let sandbox = with_objects(&[PROGRAM]);
    sandbox.write("soft.s", "nop\n");
    sandbox.write("data.s", ".data; .word 1\n");
    for name in ["soft", "data"] {
        sandbox.gnu("as", words(&format!("-march=rv32i {name}.s -o {name}.o")));
    }
    assert_refused(&sandbox, "a.o soft.o", &["a.o is built for the ilp32f", "soft.o for ilp32 "]);
    ld(&sandbox, "data.o a.o").assert_success();
    ld(&sandbox, "--no-warn-mismatch a.o soft.o").assert_success();
}

#[test]
fn faults_in_scripts_show_the_line() {
    let sandbox = with_objects(&[PROGRAM]);
    let memory = "MEMORY { rom (rx) : o = 0, l = 48  ram : o = 0x100, l = 8 }";
    for (script, message) in [
        ("SECTIONS { .text : { *(.text) } >ram .data : { *(.data) } >ram }", "region `ram` overflowed by 44 bytes"),
        (
            "SECTIONS { .text : { *(.text) } >rom .data 0x200 : { *(.data) } AT>rom }",
            "region `rom` overflowed by 4 bytes",
        ),
        ("SECTIONS { .text 0x10 : { *(.text) } >ram /DISCARD/ : { *(.data) } }", "is not within region `ram`"),
        (
            "SECTIONS { .text : { *(.text) } >rom .data : { *(.data) } }",
            "no memory region is given for section `.data`",
        ),
        ("SECTIONS { .text : { *(.text) } >flash }", "there is no memory region `flash`"),
        ("SECTIONS { .text 0 : { *(.text) } .data 32 : { *(.data) } }", "overlaps `.text` (0x0 to 0x28) by 8 bytes"),
        ("SECTIONS { .text 0 : { *(.text .data) . = 48; } }", "4 bytes too full"),
        ("SECTIONS { .text 0xfffffff0 : { *(.text .data) } }", "36 bytes past the end of the address space"),
        ("SECTIONS { .text 0 : { *(.text .data) } } ASSERT(SIZEOF(.text) < 8, \"too big\")", "too big"),
        ("SECTIONS { .text 0 : { *(.text .data) } } a = nowhere + 1;", "undefined symbol `nowhere`"),
        ("SECTIONS { .text 0 : { *(.text .data) } } a = ADDR(.none);", "no output section `.none`"),
        ("SECTIONS { .text 0 : { *(.text .data) } } a = 1 / 0;", "division by zero"),
        ("PHDRS { a PT_LOAD; } SECTIONS { .text 0 : { *(.text .data) } :b }", "no segment `b`"),
        ("SECTIONS { .text : { missing.o(.text) } }", "cannot find the file `missing.o`"),
        ("INCLUDE missing.ld", "cannot find the script `missing.ld`"),
        ("SECTIONS { .text { *(.text) } }", "expected `:`, not `{`"),
        ("SECTIONS { a = 1 b = 2; }", "expected `;`, not `b`"),
        ("SECTIONS { .text : { *(.text) }", "expected `}`, but the script ends"),
        ("SECTIONS { .a : { } } INSERT AFTER .none", "has an output section `.none`"),
        ("a = FROB(1);", "no function `FROB`"),
        ("FROB(1)", "no command `FROB`"),
        ("a = 08;", "not a number"),
        ("/* open", "this comment never ends"),
        ("OUTPUT_FORMAT(\"elf64-littleriscv\")", "writes only `elf32-littleriscv`"),
    ] {
        sandbox.write("s.ld", format!("{memory}\n{script}"));
        assert_refused(&sandbox, "-T s.ld a.o --fatal-warnings", &[message, "s.ld:2:", script]);
    }
    sandbox.write("s.ld", "SECTIONS { .text : { *(.text) . += SIZEOF(.text); } }");
    assert_refused(&sandbox, "-T s.ld a.o", &["does not settle", "`.text`"]);
}

#[test]
fn faults_in_the_inputs_and_flags() {
    let sandbox = with_objects(&[PROGRAM, ".globl _start; _start: call gone; .section .gone, \"ax\"; gone: ret"]);
    sandbox.write("s.ld", "SECTIONS { .text : { *(.text) } /DISCARD/ : { *(.gone) } }");
    sandbox.gnu("as", words("-march=rv64i a.s -o wide.o"));
    ld(&sandbox, "a.o -o done.elf").assert_success();
    for (arguments, message) in [
        ("a.o b.o", "b.o: multiple definition of `_start`: it is also in a.o"),
        ("-T s.ld b.o", "lies in b.o(.gone), which is discarded"),
        ("-T s.ld --orphan-handling=error a.o", "orphan section a.o(.data)"),
        ("-T s.ld --gc-sections a.o", "would remove the whole program"),
        ("-e nowhere --fatal-warnings a.o", "cannot find the entry symbol `nowhere`"),
        ("--require-defined nowhere a.o", "`nowhere` is not defined"),
        ("wide.o", "64-bit"),
        ("done.elf", "not a relocatable object"),
        ("a.s", "it was read as a script"),
        ("missing.o", "missing.o: cannot read"),
        ("a.o -lmissing", "libmissing.a"),
        ("", "no input files"),
        ("a.o --frobnicate", "`--frobnicate` is not an option"),
        ("-b coff a.o", "it takes binary"),
        ("a.o -m elf64lriscv", "elf64lriscv"),
        ("a.o --defsym a", "SYMBOL=EXPRESSION"),
        ("a.o -T", "needs a value"),
    ] {
        assert_refused(&sandbox, arguments, &[message]);
    }
}

#[test]
fn an_output_never_overwrites_an_input() {
    let sandbox = with_objects(&[PROGRAM]);
    sandbox.write("s.ld", "INCLUDE inner.ld");
    sandbox.write("inner.ld", "SECTIONS { . = 0x80; }");
    sandbox.gnu("ar", words("rc libx.a a.o"));
    let inputs = ["a.o", "s.ld", "inner.ld", "libx.a"];
    let before = inputs.map(|name| sandbox.read(name));
    for line in inputs.iter().flat_map(|name| ["-o", "-Map"].map(|flag| format!("-T s.ld a.o -L. -lx {flag} ./{name}")))
    {
        ld(&sandbox, &line).assert_status(1).assert_stderr_has("overwrite an input");
    }
    assert!(inputs.map(|name| sandbox.read(name)) == before);
    assert_refused(&sandbox, "a.o -Map refused.elf", &["one name"]);
}
