//! Each export, read by the tool that it is for; and the import of riscv-opcodes lines.

use tickrv_isa::Isa;
use tickrv_testkit::{Sandbox, oracles, sandbox};

use crate::{BOTH, OUT_OF_RANGE, assert_is_forms, furnished};

const LOVETECH_LINES: &str = "lt.mac rd rs1 rs2 31..25=0 14..12=1 6..2=0x16 1..0=3
lt.dslliadd rd rs1 shamt1 rs2 shamt2 31..30=0 14..12=7 6..2=0x1e 1..0=3
";

/// With every export of both descriptions.
fn exported() -> Sandbox {
    let sandbox = furnished();
    for file in ["xlovetech.isa", "xevery.isa"] {
        sandbox.tickrv(["extension", "export", file, "-o", "."]).assert_success();
    }
    sandbox
}

/// The mnemonics, masks and patterns that a description adds.
fn encodings(text: &str) -> Vec<(String, u32, u32)> {
    let isa = Isa::standard().with_extension("x.isa", text).unwrap();
    let added = &isa.instructions[Isa::standard().instructions.len()..];
    added.iter().map(|it| (it.name().to_owned(), it.mask, it.pattern)).collect()
}

#[test]
fn gnu_as_gives_the_same_bytes_with_the_macros() {
    let sandbox = exported();
    let assemble = |file: &str| {
        let files = ["xlovetech.inc", "xevery.inc", "xevery.inc", file];
        oracles::gnu("as").args(["-march=rv32imf_zicsr", "-o", "forms.o"]).args(files).dir(sandbox.root()).run()
    };
    assemble("forms.s").assert_success();
    assert_is_forms(&sandbox, "forms.o");
    sandbox.write("typed.s", ".set FOUR, 4\nev.lw x10, (FOUR - 6) * 4(x11), 8 + 8\nev.sh a0, (fp)\n");
    assemble("typed.s").assert_success();
    assert_eq!(crate::code(&sandbox, "forms.o"), [0xfe25_c50b_u32, 0x00a4_500b].map(u32::to_le_bytes).concat());
    let misspelt = [("lt.mac a0, a1, fa0", "not an integer register"), ("ev.swap a0, a1, 4(a2)", "no offset")];
    for (line, message) in OUT_OF_RANGE.map(|line| (line, "out of range")).into_iter().chain(misspelt) {
        sandbox.write("bad.s", format!("{line}\n"));
        assemble("bad.s").assert_status(1).assert_stderr_has(message);
    }
}

#[test]
fn the_header_needs_nothing_else_of_tickrvs() {
    let sandbox = exported();
    let includes = ["-include", "xlovetech.h", "-include", "xevery.h"];
    let flags = [&includes[..], &["-march=rv32imfc_zicsr", "-mabi=ilp32f", "-O1", "-c", "builtins.c"]].concat();
    sandbox.gnu("gcc", [&flags[..], &["-std=c99", "-pedantic-errors", "-o", "c.o"]].concat());
    sandbox.command("clang-19").args(["--target=riscv32-unknown-elf", "-xc++"]).args(flags).succeed();
    sandbox.tickrv(["build", "-march=rv32imfc", "c.o"]).assert_success();
    sandbox.tickrv([&["run"], &BOTH[..], &["a.out"]].concat()).assert_success();
}

#[test]
fn the_definitions_for_binutils_compile_and_hold_the_encodings() {
    let sandbox = exported();
    sandbox.command("cc").args(["-Wall", "-Werror", "binutils.c", "-o", "binutils"]).succeed();
    sandbox.command(sandbox.path("binutils")).succeed().assert_stdout(
        "lt_mac 105b fe00707f\nlt_dslliadd 707b c000707f\nmxstatus 7c0\n\
         lt.mac d,s,t 105b\nlt.dslliadd d,s,Xu2@25,t,X{XLOVETECH_SHAMT2} 707b\n",
    );
    let table = sandbox.text("xevery-opc.c");
    for row in [r#""t,q(s)""#, r#""D,S,T,R", MATCH_EV_LERP|0x7000"#, r#""D,S,T,R,m""#, r#"{"ev.swap.aq", 0"#] {
        assert!(table.contains(row), "no {row} in {table}");
    }
}

#[test]
fn the_package_decodes_the_vectors() {
    let sandbox = exported();
    sandbox.command("verilator").args(["--lint-only", "-Wall", "xevery_pkg.sv", "xlovetech_pkg.sv"]).succeed();
    let vectors = sandbox.text("xevery.vectors");
    let expected = vectors.lines().filter_map(|line| Some(line.split_once(" // ")?.1)).map(|text| {
        let (name, operands) = text.split_once(' ').unwrap();
        let numbers: Vec<&str> = operands.split([',', '(']).filter(|it| it.parse::<i32>().is_ok()).collect();
        match name {
            "ev.tally" | "ev.lw" | "ev.rol" => format!("{name} {}\n", numbers.join(",")),
            "ev.odd" => "ev.odd 1\n".to_owned(),
            _ => "other\n".to_owned(),
        }
    });
    let expected: Vec<String> = expected.collect();
    assert_eq!(expected.len(), 16 * 100 + 17);
    let count = format!("-DLINES={}", expected.len());
    sandbox.command("iverilog").args(["-g2012", &count, "xevery_pkg.sv", "decoder.sv"]).succeed();
    sandbox.command("vvp").arg("a.out").succeed().assert_stdout(&expected.concat());
}

#[test]
fn the_vectors_hold_what_the_instructions_are_defined_to_give() {
    let vectors = exported().text("xlovetech.vectors");
    assert_eq!(vectors.lines().nth(1), Some("// word rd_in rd_out rs1_in rs2_in"));
    assert_eq!(vectors.lines().count(), 2 + 2 * 100 + 5);
    for line in vectors.lines().skip(2) {
        let cells = line.split(' ').next().unwrap().split('_').map(|cell| u32::from_str_radix(cell, 16).unwrap());
        let [word, old, result, a, b] = cells.collect::<Vec<_>>().try_into().unwrap();
        let expected = match word & 0x7f {
            0x5b => old.wrapping_add(a.wrapping_mul(b)),
            _ => (a << (word >> 25 & 3)).wrapping_add(b << (4 + (word >> 27))),
        };
        assert_eq!(result, expected, "{line}");
    }
}

#[test]
fn opcodes_lines_come_back_as_the_same_encodings() {
    let sandbox = exported();
    assert!(sandbox.text("rv_xlovetech").ends_with(LOVETECH_LINES));
    for name in ["xlovetech", "xevery"] {
        let skeleton = sandbox.tickrv(["extension", "import", &format!("rv_{name}")]).assert_success();
        assert_eq!(skeleton.stderr(), "");
        assert!(skeleton.stdout().contains(&format!("extension {name} 1.0")));
        assert_eq!(encodings(&skeleton.stdout()), encodings(&sandbox.text(format!("{name}.isa"))));
    }
}

#[test]
fn an_import_says_what_it_had_to_guess_or_leave_out() {
    let sandbox = sandbox!();
    sandbox.write("opcodes-lovetech", format!("$import rv_i::add\r\n{LOVETECH_LINES}"));
    let outcome = sandbox.tickrv(["extension", "import", "opcodes-lovetech", "-o", "a.isa"]).assert_success();
    outcome.assert_stderr_has("opcodes-lovetech:1").assert_stderr_has("the bits of `shamt2` are a guess");
    sandbox.tickrv(["extension", "check", "a.isa"]).assert_success().assert_stderr_has("xlovetech: 2 instructions");
    let again = sandbox.tickrv(["extension", "import", "opcodes-lovetech", "-o", "a.isa"]);
    again.assert_status(2).assert_stderr_has("exists already");

    sandbox.write("arg_lut.csv", "\"shamt1\", 29, 28\n\"shamt2\", 27, 25\n");
    let outcome = sandbox.tickrv(["extension", "import", "opcodes-lovetech", "--fields", "arg_lut.csv"]);
    assert!(!outcome.assert_stdout_has("operand shamt1 unsigned 29..28").stderr().contains("guess"));
    for (line, message) in [("ac.a rd 6..0=0x0b", "unassigned bits"), ("ac.a{ rd", "a name"), ("ac.a 40=1", "bits")] {
        sandbox.write("bad", format!("{LOVETECH_LINES}{line}\n"));
        let outcome = sandbox.tickrv(["extension", "import", "bad"]).assert_status(2);
        outcome.assert_stderr_has("bad:3").assert_stderr_has(message);
    }
}

#[test]
fn names_and_comments_stay_text() {
    let (sandbox, file) = (sandbox!(), "*\n#error \"file\" `x.isa");
    sandbox.write(
        file,
        "extension xacme 1.0 # */ #error comment \\
        operand int x 11..7; operand module x 19..15; operand a.b unsigned 21..20; operand a_b unsigned 23..22
        state int
        insn ac.end int, module, a.b, a_b { encoding 31..24=0 14..12=0 6..0=0x0b; int = module + a.b - a_b }",
    );
    sandbox.tickrv(["extension", "export", file, "-o", "out"]).assert_success();
    for entry in sandbox.path("out").read_dir().unwrap() {
        assert!(!sandbox.text(entry.unwrap().path()).contains("#error"));
    }
    sandbox.command("verilator").args(["--lint-only", "-Wall", "out/xacme_pkg.sv"]).succeed();
    sandbox.write("a.c", "int main(void) { return __builtin_riscv_ac_end(40, 3, 1); }");
    for toolchain in ["builtin", "gcc"] {
        sandbox.tickrv(["build", "--toolchain", toolchain, "--extension", file, "a.c"]).assert_success();
        sandbox.tickrv(["run", "--extension", file, "a.out"]).assert_status(42);
    }
    let onto_itself = sandbox.tickrv(["extension", "export", file, "--format=c", "-o", file]);
    onto_itself.assert_status(2).assert_stderr_has("overwrite an input");
}
