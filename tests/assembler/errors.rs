//! Bad input gets a clear error, and nothing is lost.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_as::{Options, Source};
use tickrv_diagnostic::Diagnostic;
use tickrv_isa::Isa;
use tickrv_testkit::cache::files_with_extension;
use tickrv_testkit::{sandbox, thorough};

use crate::{source, tickrv};

/// Each statement, and what its error says.
const FAULTS: [(&str, &str); 44] = [
    ("frobnicate a0", "unknown instruction `frobnicate`"),
    (".frobnicate", "unknown directive `.frobnicate`"),
    (".option fast", "unknown option `fast`"),
    (".cfi_startproc; .cfi_nothing; .cfi_endproc", "unknown directive `.cfi_nothing`"),
    ("addi a0, a0, 2048", "2048 is out of range: the operand must be from -2048 to 2047"),
    ("slli a0, a0, 32", "from 0 to 31"),
    ("lui a0, 0x100000", "from 0 to 0xfffff"),
    ("lw a0, -2049(sp)", "-2049 is out of range"),
    ("csrwi mie, 32", "from 0 to 31"),
    ("csrr a0, mnothing", "expected a CSR's name or number"),
    ("add a0, a1", "expected `,`"),
    ("add a0, a1, a2, a3", "found `a3`"),
    ("add a0, a8, a2", "expected an integer register, found `a8, a2`"),
    ("fadd.s fa0, a1, fa2", "expected a float register"),
    ("fadd.s fa0, fa1, fa2, up", "expected a rounding mode"),
    ("c.addi a0, 1", "needs the extension `c`"),
    (".option rvc; c.lw a0, 2(a1)", "a multiple of 4 from 0 to 124"),
    ("amoadd.w a0, a1, (a2)", "needs the extension `a`"),
    ("li a0, unknown", "`unknown` is not defined yet"),
    ("addi a0, a0, %hi(x)", "`%hi` does not fit this operand"),
    ("sw a0, somewhere", "a register to hold the address"),
    ("j 1f", "no label `1:` after this"),
    ("j 1b", "no label `1:` before this"),
    ("x: nop; x:", "`x` is defined already"),
    (".word 1 / 0", "division by zero"),
    (".word 09", "`09` is not a number"),
    (".word a + b", "a sum of two addresses"),
    (".half outside", "does not fit in 16 bits"),
    (".set a, b; .set b, a; .word a", "in terms of itself"),
    (".ascii \"open", "no closing"),
    (".balign 3", "a power of two"),
    (".org 0", "move backwards"),
    (".bss; .byte 1", "can hold only zeros"),
    (".if 1", "no `.endif`"),
    (".macro m", "no `.endm`"),
    (".endr", "no `.rept`"),
    (".popsection", "no `.pushsection`"),
    (".cfi_startproc", "no `.cfi_endproc`"),
    (".loc 3 1", "no `.file` has the number 3"),
    (".include \"missing.inc\"", "cannot find `missing.inc`"),
    (".error \"my words\"", "my words"),
    (".insn r 0x33, 8, 0, a0, a0, a0", "from 0 to 7"),
    (".attribute arch, \"rv32imfdq\"", "the extension `q`"),
    ("/* open", "no closing `*/`"),
];

#[test]
fn errors_show_file_line_and_source_and_leave_no_output() {
    let sandbox = sandbox!();
    for (statement, message) in FAULTS {
        sandbox.write("bad.s", format!("nop\n\n{statement}\n"));
        let outcome = tickrv(&sandbox, "as bad.s -o bad.o").assert_status(1);
        outcome.assert_stderr_has(message).assert_stderr_has("bad.s:3").assert_stderr_has(&format!("3 | {statement}"));
        assert!(!sandbox.path("bad.o").exists());
    }
}

#[test]
fn errors_lead_back_through_macros_includes_and_line_markers() {
    let sandbox = sandbox!();
    sandbox.write("macros.inc", ".macro m n\n  addi a0, a0, \\n\n.endm\n");
    let inline = "# 40 \"user.c\" 1\nwrong\n# 0 \"\" 2\nworse\n";
    sandbox.write("a.s", format!(".include \"macros.inc\"\nm 1\nm 5000\n{inline}"));
    let stderr = tickrv(&sandbox, "as a.s").assert_status(1).stderr();
    let places: Vec<&str> = stderr.lines().filter_map(|line| line.trim().strip_prefix("--> ")).collect();
    assert_eq!(places, ["macros.inc:2:3", "a.s:3:1", "user.c:40:1", "a.s:7:1"]);
}

#[test]
fn bad_flags_are_errors() {
    let sandbox = sandbox!();
    sandbox.write("a.s", "nop\n");
    for (command, message) in [
        ("as --frobnicate a.s", "--frobnicate"),
        ("as -mfast a.s", "-mfast"),
        ("as -az a.s", "its letters are"),
        ("as -march=rv64i a.s", "rv32i"),
        ("as -march=rv32i_xacme a.s", "--extension"),
        ("as -mabi=lp64 a.s", "ilp32"),
        ("as -march=rv32i -mabi=ilp32f a.s", "needs the extension `f`"),
        ("as --defsym x a.s", "NAME=NUMBER"),
        ("as missing.s", "missing.s"),
        ("objdump -d --frobnicate a.s", "--frobnicate"),
        ("objdump -d -M fast a.s", "`fast`"),
        ("objdump a.s", "say what to show"),
        ("objdump -d a.s", "not an ELF file"),
    ] {
        tickrv(&sandbox, command).assert_status(1).assert_stderr_has(message);
        assert!(!sandbox.path("a.out").exists());
    }
}

#[test]
fn warnings_can_be_hidden_or_fatal() {
    let sandbox = sandbox!();
    sandbox.write("a.s", ".byte 256\n");
    tickrv(&sandbox, "as --fatal-warnings a.s").assert_status(1).assert_stderr_has("a.s:1");
    assert!(!sandbox.path("a.out").exists());
    tickrv(&sandbox, "as a.s").assert_success().assert_stderr_has("0x100 is cut to its low 8 bits");
    assert_eq!(tickrv(&sandbox, "as -W a.s").assert_success().stderr(), "");
}

#[test]
fn an_output_never_overwrites_an_input() {
    let sandbox = sandbox!();
    sandbox.write("a.s", ".include \"b.s\"\n");
    sandbox.write("b.s", "nop\n");
    for flags in ["-o a.s", "-o ./b.s", "--MD b.s"] {
        tickrv(&sandbox, &format!("as a.s {flags}")).assert_status(1).assert_stderr_has("overwrite an input");
    }
    assert_eq!([sandbox.text("a.s"), sandbox.text("b.s")], [".include \"b.s\"\n", "nop\n"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let sandbox = sandbox!();
    let chain: String = (0..5000).map(|index| format!(".set s{index}, s{} + 1\n", index + 1)).collect();
    for (text, message) in [
        (format!(".word {}1", "(".repeat(100_000)), "nested more than"),
        (format!(".word {}1", "-".repeat(100_000)), "nested more than"),
        (format!("{chain}s5000 = 0\n.word s0"), "a chain of more than"),
        (".macro m; m; .endm; m".to_owned(), "nested more than"),
        (".include \"a.s\"".to_owned(), "nested more than"),
        (".rept 1 << 40; nop; .endr".to_owned(), "expand to more than"),
        (".macro m a; m \\a\\a\\a\\a; .endm; m x".to_owned(), "expand to more than"),
        (".space 1 << 31".to_owned(), "would hold more than"),
        ("nop; .org 0xf0000000".to_owned(), "would hold more than"),
        (".byte 1; .balign 1 << 31".to_owned(), "would hold more than"),
        (".bss; .space 0xffffffff; .space 2".to_owned(), "larger than 4 GiB"),
        ("a: .space b - a + 1; b:".to_owned(), "never settles"),
        ("wrong\n".repeat(100_000), "only the first"),
    ] {
        sandbox.write("a.s", text);
        tickrv(&sandbox, "as a.s").assert_status(1).assert_stderr_has(message);
    }
}

#[test]
fn scrambled_sources_never_panic() {
    let (isa, mut random) = (Isa::standard(), ChaCha8Rng::seed_from_u64(1));
    let texts = files_with_extension(&source(""), "s").into_iter().map(|path| std::fs::read_to_string(path).unwrap());
    let all: String = texts.collect();
    let lines: Vec<&str> = all.lines().filter(|line| !line.contains(".end") || line.contains(".endm")).collect();
    let odd = ["", "-1", "0x7fffffffffffffff", "(1 << 63)", "0xfffff", ".", "\"", "\\", "é", ",", "1f", "x:", "(", "'"];
    let pieces: Vec<&str> = all.split_whitespace().chain(odd.repeat(100)).collect();
    let mut assembled = 0;
    for _ in 0..if thorough() { 300_000 } else { 3000 } {
        let mut text = String::new();
        for _ in 0..random.random_range(1..3) {
            for line in lines.iter().skip(random.random_range(0..lines.len())).take(random.random_range(1..4)) {
                for word in line.split_whitespace() {
                    text += if random.random_ratio(1, 10) { pieces.choose(&mut random).unwrap() } else { word };
                    text += " ";
                }
                text += "\n";
            }
        }
        let options = Options { march: "rv32imafc".into(), debug: random.random(), ..Options::default() };
        let sources = vec![Source { name: "a.s".into(), bytes: text.clone().into() }];
        let attempt = || tickrv_as::assemble(&isa, sources, &options, &mut |_, _| Err(Diagnostic::error("no files")));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt));
        assembled += usize::from(outcome.unwrap_or_else(|_| panic!("this panics:\n{text}")).is_ok());
    }
    assert!(assembled > 300, "only {assembled} got as far as an object");
}
