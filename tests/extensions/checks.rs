//! `tickrv extension check`, and what the parser refuses.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tickrv_extension::{Format, Text};
use tickrv_isa::Isa;
use tickrv_testkit::{Outcome, sandbox, thorough};

use crate::furnished;

pub const R: &str = "rd, rs1, rs2 { encoding 31..25=0 14..12=0 6..0=0x0b";

/// The declarations begin on line 2.
pub fn check(declarations: &str) -> Outcome {
    let sandbox = sandbox!();
    sandbox.write("x.isa", format!("extension xacme 1.0\n{declarations}\n"));
    sandbox.tickrv(["extension", "check", "x.isa"])
}

#[track_caller]
pub fn assert_fails(declarations: &str, line: usize, message: &str) {
    check(declarations).assert_status(1).assert_stderr_has(&format!("x.isa:{line}:")).assert_stderr_has(message);
}

#[test]
fn the_examples_of_sound_descriptions_pass() {
    let outcome = furnished().tickrv(["extension", "check", "xlovetech.isa", "xevery.isa"]).assert_success();
    assert_eq!(
        outcome.stderr(),
        "xlovetech: 2 instructions, 1 CSR, 5 examples: ok\nxevery: 16 instructions, 1 CSR, 17 examples: ok\n"
    );
}

#[test]
fn a_wrong_example_fails_with_both_values() {
    let wrong = |body: &str, example: &str, message: &str| {
        assert_fails(&format!("insn ac.a {R}; {body}\nexample {example} }}"), 3, message);
    };
    wrong("rd = rs1 + rs2", "rs1 = 2, rs2 = -3 gives rd = 5", "`rd` is -1 (0xffffffff), not 5 (0x5)");
    wrong("store8(rs1, rs2)", "rs1 = 4, rs2 = 0x1ff gives mem16[4] = 0x1ff", "is 255");
    wrong("latency rs1", "rs1 = 4 gives latency = 5", "is 4");
    wrong("trap(5, 0)", "gives rd = 0", "it traps");
    wrong("rd = 0", "gives trap = 2", "does not trap");
    wrong("rd = csr_read(0xb00)", "gives rd = 0", "whole machine");
    wrong("rd = 0", "rs3 = 1 gives rd = 0", "neither an operand");
}

#[test]
fn overlaps_are_found_and_refused() {
    let both = format!("insn ac.a {R}; rd = 1 }}\ninsn ac.b rd, rs1, imm {{ encoding 14..12=0 6..0=0x0b; rd = 2 }}");
    assert_fails(&both, 3, "`ac.b` overlaps that of `ac.a`");
    assert_fails("insn ac.a rd, rs1, rs2 { encoding 31..25=0 14..12=0 6..0=0x33 }", 2, "overlaps that of `add`");
    let parted = format!("operand some x 11..7 except 0\ninsn ac.a {} }}\n", R.replace("rd", "some"));
    check(&format!("{parted}insn ac.b rs1, rs2 {{ encoding 31..25=0 14..7=0 6..0=0x0b }}")).assert_success();

    let error = Isa::standard().with_extension("x.isa", &format!("extension xacme 1.0\n{both}")).unwrap_err();
    assert!(error.to_string().starts_with("x.isa:3: the encoding of `ac.b` overlaps"));
}

#[test]
fn a_hint_may_take_over_forms_of_a_standard_instruction() {
    let hint = "insn ac.hint rs1 { encoding 31..20=0 14..12=2 11..7=0 6..0=0x13 }";
    assert_fails(hint, 2, "overlaps that of `slti`");
    check(&format!("allow standard_space\n{hint}")).assert_success();
    let isa = Isa::standard().with_extension("x.isa", &format!("extension xacme 1.0\n{hint}")).unwrap();
    let name = |word| isa.instruction(isa.decode(word).unwrap().id).name();
    assert_eq!([name(0x0005_2013), name(0x0005_2093)], ["ac.hint", "slti"]);
}

#[test]
fn bits_spaces_and_names_are_checked() {
    assert_fails("insn ac.a rd, rs1 {\nencoding 31..22=0 14..12=0 6..0=0x0b }", 3, "unassigned bits: 21, 20");
    assert_fails("\ninsn ac.a rd, rs1, rs2 { encoding 31..25=0x7f 14..12=0 6..0=0x33 }", 3, "standard opcode space");
    assert_fails("insn ac.a c_rd { encoding 15..13=1 12=0 6..2=0 1..0=0 }", 2, "standard opcode space");
    assert_fails("csr ac.mode 0x7b0", 2, "standard space");
    for name in ["mac", "a.mac", "a1.mac"] {
        assert_fails(&format!("insn {name} {R} }}"), 2, "lacks a vendor prefix");
    }
    check(&format!("allow names\ninsn mac {R} }}")).assert_success();
    check(&format!("insn th.mac {R} }}")).assert_success().assert_stderr_has("belongs to T-Head");
    check(&format!("insn ac.a {R} }}\ncsr mode 0x800")).assert_success().assert_stderr_has("prefix `ac.`");
    let sandbox = sandbox!();
    for name in ["acme", "xacme2", "x_acme", "zacme"] {
        sandbox.write("x.isa", format!("extension {name} 1.0\n"));
        sandbox.tickrv(["extension", "check", "x.isa"]).assert_status(1).assert_stderr_has("x.isa:1:");
    }
    sandbox.tickrv(["extension", "check", "absent.isa"]).assert_status(2).assert_stderr_has("absent.isa");
}

#[test]
fn likely_mistakes_are_named() {
    let floats = "insn ac.a frd, frs1, frs2 { encoding 31..25=0 14..12=0 6..0=0x0b";
    assert_fails(&format!("{floats}; frd = frs1 * frs2 }}"), 2, "use `fmul`");
    assert_fails(&format!("{floats}; frd = 1.0 / fsqrt(frs1) }}"), 2, "use `fdiv`");
    assert_fails(&format!("{floats}; frd = -frs1 }}"), 2, "use `fneg`");
    assert_fails(&format!("{floats}; frd = frs1; example frs1 = 2 gives frd = 2 }}"), 2, "with a point");
    check(&format!("{floats}; frd = bits(frs1) + frs2 - 1.0; example frs1 = 2.0, frs2 = 2.5e-1 gives frd = 0.5 }}"))
        .assert_success();
    assert_fails("insn ac.a rd rs1 { }", 2, "commas separate");
    assert_fails(&format!("insn ac.a_b {R} }}\ninsn ac.a.b {R} }}"), 3, "one name in C");
    assert_fails(&format!("insn mv {R} }}"), 2, "described already");
    assert_fails("state a\nstate a", 3, "declared already");
    assert_fails("operand none x 7 except 0 1", 2, "no value");
}

#[test]
fn what_passes_a_limit_is_refused() {
    let body = |text: String| format!("insn ac.a {R}; {text} }}");
    assert_fails(&body(format!("rd = {}", "(".repeat(100_000))), 2, "nested more than");
    assert_fails(&body(format!("rd = {}", "if rs1 { 1 } else ".repeat(10_000))), 2, "nested more than");
    assert_fails(&body("if rs1 { ".repeat(10_000)), 2, "nested more than");
    assert_fails(&body("for i in 0..4000000000 { rd += i }".into()), 2, "too long");
    assert_fails(&body(format!("for i in 0..4000 {{ {} }}", "rd = 0;".repeat(10_000))), 2, "1 MiB of text");
    assert_fails(&body("let a = 1;".repeat(300)), 2, "variables");
    assert_fails(&"operand a x 11..7;".repeat(5000), 2, "declarations");
    check(&"#".repeat(2 << 20)).assert_status(1).assert_stderr_has("1 MiB");
    sandbox!().tickrv(["extension", "check", "/dev/zero"]).assert_status(1).assert_stderr_has("1 MiB");
}

#[test]
fn a_description_reads_the_same_however_it_was_saved() {
    let sandbox = furnished();
    let export =
        |file: &str| sandbox.tickrv(["extension", "export", "--format=vectors", file]).assert_success().stdout();
    let (text, expected) = (sandbox.text("xlovetech.isa"), export("xlovetech.isa"));
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin = [b"# Caf\xe9\n", text.as_bytes()].concat();
    let changes = [("\n", "\r\n"), ("\n", "\r"), ("    ", "\t"), (" ", "\u{a0}"), ("lt.mac", "LT.MAC")];
    for bytes in changes.map(|(old, new)| text.replace(old, new).into_bytes()).into_iter().chain([wide, latin]) {
        sandbox.write("saved.isa", bytes);
        assert_eq!(export("saved.isa"), expected);
    }
}

#[test]
fn a_files_operands_are_its_own() {
    let sandbox = furnished();
    sandbox
        .write("own.isa", "extension xown 1.0\noperand rs1 f 24..20\noperand funct3 signed 31\noperand rd signed 7\n");
    let arguments = ["--extension", "own.isa", "--extension", "xlovetech.isa"];
    sandbox.write("a.s", "lt.mac a0, a1, a2; .insn r 0x5b, 1, 0, a0, a1, a2\n");
    sandbox.tickrv([&["as", "a.s"], &arguments[..]].concat()).assert_success();
    assert_eq!(crate::code(&sandbox, "a.out"), [0x00c5_955b_u32.to_le_bytes(); 2].concat());
}

/// Swaps words of a sound file for others, and takes whatever is accepted through every export.
#[test]
fn no_altered_description_causes_a_panic() {
    let (original, standard) = (furnished().text("xevery.isa"), Isa::standard());
    let code: Vec<&str> = original.lines().filter(|line| !line.starts_with('#')).collect();
    let words: Vec<&str> = code.iter().flat_map(|line| line.split_whitespace().chain(["\n"])).collect();
    let odd = ["0", "-1", "31..0", "0xffffffff", "0x80000000", "é", "", "upper", "relative", "csr", "fence", "f", "x"];
    let (mut random, mut accepted) = (ChaCha8Rng::seed_from_u64(1), 0);
    let formats = [Format::CHeader, Format::GnuMacros, Format::BinutilsHeader, Format::BinutilsTable];
    for _ in 0..if thorough() { 200_000 } else { 4000 } {
        let mut altered = words.clone();
        let pool = if random.random() { &odd[..] } else { &words };
        altered[random.random_range(0..words.len())] = pool.choose(&mut random).unwrap();
        let Ok(isa) = standard.clone().with_draft("x.isa", &altered.join(" ")) else { continue };
        let id = isa.custom().next().unwrap().0;
        tickrv_extension::check(&isa, id);
        for format in formats.into_iter().chain([Format::SystemVerilog, Format::Vectors(2)]) {
            assert!(!tickrv_extension::export(&isa, id, format).to_string().is_empty());
        }
        let lines = tickrv_extension::export(&isa, id, Format::Opcodes).to_string();
        let _ = tickrv_extension::import(Text { file: "rv_xacme", text: &lines }, None, None);
        accepted += 1;
    }
    assert!(accepted > 100, "only {accepted} were accepted");
}
