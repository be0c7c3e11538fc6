//! 64-bit values and arrays in descriptions.

use std::fmt::Write;

use tickrv_testkit::sandbox;

use crate::ENGINES;
use crate::checks::{R, assert_fails, check};

#[test]
fn wide_arithmetic_is_rusts() {
    type Reference = fn(u64, u64) -> u64;
    let operations: [(&str, Reference); 19] = [
        ("a + b", u64::wrapping_add),
        ("a - b", u64::wrapping_sub),
        ("a * b", u64::wrapping_mul),
        ("-a ^ ~b", |a, b| a.wrapping_neg() ^ !b),
        ("a & b | 0x1_0000_0001", |a, b| a & b | 0x1_0000_0001),
        ("a << low(b)", |a, b| a.wrapping_shl(b as u32)),
        ("a >> low(b)", |a, b| a.wrapping_shr(b as u32)),
        ("sra(a, low(b))", |a, b| (a as i64).wrapping_shr(b as u32) as u64),
        ("u64(a < b)", |a, b| (a < b).into()),
        ("u64(a >= b)", |a, b| (a >= b).into()),
        ("u64(a == b)", |a, b| (a == b).into()),
        ("u64(a != b)", |a, b| (a != b).into()),
        ("u64(slt(a, b))", |a, b| ((a as i64) < b as i64).into()),
        ("u64(sle(a, b))", |a, b| (a as i64 <= b as i64).into()),
        ("min(a, b)", u64::min),
        ("smax(a, b)", |a, b| (a as i64).max(b as i64) as u64),
        ("i64(high(a)) * i64(low(b))", |a, b| ((a as i64 >> 32) * i64::from(b as i32)) as u64),
        ("join(low(a), high(b))", |a, b| a << 32 | b >> 32),
        ("if low(a) & 1 { a } else { b + 1 }", |a, b| if a & 1 == 1 { a } else { b.wrapping_add(1) }),
    ];
    let words = [0, 1, 31, 32, 63, 0x8000_0000, 0xffff_ffff];
    let wide = [1 << 32, (1 << 32) + 33, 1 << 63, u64::MAX >> 1, u64::MAX, 0x9e37_79b9_7f4a_7c15];
    let values = || words.into_iter().chain(wide);
    let mut text = String::from("state a u64\nstate b u64\n");
    for (index, (expression, reference)) in operations.into_iter().enumerate() {
        writeln!(text, "insn ac.op{index} {{ encoding 31..7={index} 6..0=0x0b; a = {expression}").unwrap();
        for (a, b) in values().flat_map(|a| values().map(move |b| (a, b))) {
            writeln!(text, "example a = {a:#x}, b = {b:#x} gives a = {:#x}", reference(a, b)).unwrap();
        }
        text += "}\n";
    }
    check(&text).assert_success().assert_stderr_has("3211 examples: ok");
    let wrong = "state a u64\ninsn ac.a { encoding 31..7=0 6..0=0x0b; a += 1\nexample a = 0xffffffff gives a = 0 }";
    check(wrong).assert_status(1).assert_stderr_has("x.isa:4:");
}

#[test]
fn widths_do_not_change_unasked() {
    let body = |text: &str| format!("state sum u64; insn ac.a {R}; {text} }}");
    assert_fails(&body("rd = sum"), 2, "`low(x)` and `high(x)`");
    assert_fails(&body("rd = load32(sum)"), 2, "needs a word");
    assert_fails(&body("sum += rs1"), 2, "`u64(x)` and `i64(x)`");
    assert_fails(&body("sum = sum + 0x8000_0000"), 2, "needs 64 bits");
    assert_fails(&body("sum = sum / sum"), 2, "takes words");
    assert_fails(&body("sum = fadd(sum, 1.5)"), 2, "`1.5d`");
}

#[test]
fn arrays_are_checked_and_limited() {
    let body = "t[rs1] = rs2; rd = t[rs1 + 4] + t[1]";
    let example = "example rs1 = 6, rs2 = 5, t[1] = 2 gives rd = 7, t[2] = 5";
    check(&format!("state t[4]\ninsn ac.a {R}; {body}; {example} }}")).assert_success();
    assert_fails("state t[3]", 2, "power of two");
    check("state t[131072]\nstate u[131072]").assert_success();
    assert_fails("state t[262144]\nstate u[1]", 3, "1 MiB");
    assert_fails(&format!("state t\ninsn ac.a {R}; rd = t[0] }}"), 3, "not an array");
}

const WIDE: &str = "extension xacme 1.0
operand drd d 11..7
operand drs1 d 19..15
state total u64 reset 0x1_0000_0000
state counts[65536]
insn ac.halve drd, drs1 { encoding 31..20=0 14..12=0 6..0=0x0b; drd = fmul(drs1, 0.5d) }
insn ac.mac rd, rs1, rs2 { encoding 31..25=0 14..12=1 6..0=0x0b; total += i64(rs1) * i64(rs2); rd = high(total) }
insn ac.count rd, rs1 { encoding 31..20=0 14..12=2 6..0=0x0b; counts[rs1] += 1; rd = counts[rs1] }
";

#[test]
fn builtins_take_doubles_and_keep_wide_state_and_arrays() {
    let sandbox = sandbox!();
    sandbox.write("x.isa", WIDE);
    let source = "volatile double third = 1.0 / 3;
        unsigned counts[65536];
        int main(void) {
            long long total = 1LL << 32;
            for (unsigned turn = 0, x = 1; turn < 200000; turn++, x = x * 1664525 + 1013904223) {
                total += (long long)(int)x * (int)(turn - 70000);
                if (__builtin_riscv_ac_mac(x, turn - 70000) != (int)(total >> 32)) return 1;
                if (__builtin_riscv_ac_count(x >> 7) != ++counts[x >> 7 & 65535]) return 2;
            }
            return __builtin_riscv_ac_halve(third) == 1.0 / 6 ? 42 : 3;
        }";
    sandbox.write("a.c", source);
    for toolchain in ["builtin", "gcc", "clang"] {
        let build = ["build", "--toolchain", toolchain, "-march=rv32imafd", "-O2", "--extension", "x.isa", "a.c"];
        sandbox.tickrv(build).assert_success();
        for engine in ENGINES {
            sandbox.tickrv(["run", "--engine", engine, "--extension", "x.isa", "a.out"]).assert_status(42);
        }
    }
    let vectors = sandbox.tickrv(["extension", "export", "--format=vectors", "x.isa"]).assert_success();
    vectors.assert_stdout_has("drd_high_out").assert_stdout_has("total_in");
}

/// Release 0.1.0 had neither D nor Zbc, so its users could give their encodings, mnemonics and names other meanings.
#[test]
fn a_description_takes_the_place_of_newer_standard_instructions() {
    let sandbox = sandbox!();
    let allow = "allow standard_space names";
    let sum = |name, encoding| format!("insn {name} rd, rs1, rs2 {{ encoding {encoding}; rd = rs1 + rs2 }}");
    let descriptions = [
        ("xacme", "ac.sum", "31..25=0 14..12=3 6..0=0x07"),
        ("xacme", "clmul", "31..25=0 14..12=0 6..0=0x0b"),
        ("zbc", "clmul", "31..25=5 14..12=1 6..0=0x33"),
    ];
    for (extension, name, encoding) in descriptions {
        sandbox.write("x.isa", format!("extension {extension} 1.0\n{allow}\n{}\n", sum(name, encoding)));
        sandbox.write("a.s", format!(".globl main\nmain: li a0, 21\n{name} a0, a0, a0\nret\n"));
        sandbox.tickrv(["run", "--extension", "x.isa", "a.s"]).assert_status(42);
    }
}
