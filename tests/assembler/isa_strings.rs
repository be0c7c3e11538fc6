//! What `-march` and `-mabi` make of an object's flags, attributes and mapping symbols, and what they rule out.

use tickrv_testkit::sandbox;

use crate::{assert_assembles_as_gnu, tickrv};

#[test]
fn flags_attributes_and_mapping_symbols_are_gnus() {
    let sandbox = sandbox!();
    let source =
        sandbox.write("a.s", "nop; .option push; .option arch, +zbc, +c; clmul a0, a0, a0; .option pop; tail a\n");
    let isas = "rv32e rv32emac rv32ef rv32e_zfinx rv32g rv32gc rv32id rv32ic_zfinx rv32i_zbkb_zbc rv32i_zbkc";
    for march in isas.split(' ') {
        for spec in ["2.2", "20191213"] {
            assert_assembles_as_gnu(&sandbox, &source, &format!("-march={march} -misa-spec={spec}"));
        }
    }
    for flags in ["rv32if -mabi=ilp32e", "rv32gc -mabi=ilp32", "rv32gc -mabi=ilp32f", "rv32gc -mabi=ilp32d"] {
        assert_assembles_as_gnu(&sandbox, &source, &format!("-march={flags}"));
    }
    let doubles = sandbox.write("b.s", "fld fa0, x, t0; fsd fa0, x, t1; fsd fs0, 8(sp); fcvt.d.w fa0, a0\n");
    assert_assembles_as_gnu(&sandbox, &doubles, "-march=rv32gc");
    assert_assembles_as_gnu(&sandbox, &sandbox.write("c.s", ".attribute arch, \"rv32ec\"; nop\n"), "-march=rv32i");
}

#[test]
fn clangs_spellings_are_taken() {
    let sandbox = sandbox!();
    sandbox.write("a.c", "int f(int *p) { return __sync_fetch_and_add(p, 1); }");
    for march in ["rv32imacb_zihintntl_zicbop_zihpm", "rv32em_zaamo_zcb", "rv32i_zalrsc_za64rs_zkt_zihintpause"] {
        sandbox.command("clang-19").args(["--target=riscv32", "-S", "a.c", &format!("-march={march}")]).succeed();
        tickrv(&sandbox, "as a.s").assert_success();
        tickrv(&sandbox, &format!("as -march={march} a.s")).assert_success();
    }
}

#[test]
fn what_an_isa_lacks_is_refused_by_name() {
    let sandbox = sandbox!();
    for (flags, text, complaint) in [
        ("rv32imf", "fld fa0, 0(a0)", "needs the extension `d`"),
        ("rv32imf", "fsd fa0, x, t0", "needs the extension `d`"),
        ("rv32i", "fadd.s a0, a0, a0", "needs the extension `zfinx`,"),
        ("rv32i", "fadd.s fa0, fa0, fa0", "needs the extension `f`,"),
        ("rv32i_zfinx", "flw fa0, 0(a0)", "needs the extension `f`"),
        ("rv32i_zfinx", "fadd.s fa0, fa0, fa0", "an integer register"),
        ("rv32i", "andn a0, a0, a0", "`zbb` or `zbkb`"),
        ("rv32i", "clmulr a0, a0, a0", "needs the extension `zbc`"),
        ("rv32i_zaamo", "lr.w a0, (a0)", "needs the extension `zalrsc`"),
        ("rv32if_zca", "c.flw fa0, 0(a0)", "needs the extension `zcf`"),
        ("rv32ic", "c.lbu a0, 0(a0)", "needs the extension `zcb`"),
        ("rv32i_zcb", "c.mul a0, a1", "needs the extension `zmmul`"),
        ("rv32ic", "cm.push {ra}, -16", "needs the extension `zcmp`"),
        ("rv32e", "add a6, a0, a0", "RV32E has no `a6`"),
        ("rv32e", "lw a0, 0(x16)", "RV32E has no `x16`"),
        ("rv32e", "li t3, 1", "RV32E has no `t3`"),
        ("rv32e", "call t6, f", "RV32E has no `t6`"),
        ("rv32e", ".insn r 0x33, 0, 0, a0, a0, s2", "RV32E has no `s2`"),
        ("rv32e_zcmp", "cm.push {ra, s0-s2}, -16", "RV32E has no `s2`"),
        ("rv32e", ".option arch, +i", "the base ISA"),
        ("rv32i", ".option arch, +e", "the base ISA"),
        ("rv32i_zcmp", "cm.push {ra, s0-s10}, -48", "`s10` only with `s11`"),
        ("rv32i_zcmp", "cm.push {ra, s1}, -16", "none left out"),
        ("rv32i_zcmp", "cm.push {ra, s1-s0}, -16", "none left out"),
        ("rv32i_zcmp", "cm.push {x1, x8-x18}, -16", "none left out"),
        ("rv32i_zcmp", "cm.push {ra, s0, -16", "an integer register"),
        ("rv32i_zcmp", "cm.push ra, -16", "a list of registers"),
        ("rv32i_zcmp", "cm.push {ra, s0-s3}, -16", "one of -32, -48, -64, -80"),
        ("rv32i_zcmp", "cm.pop {ra}, -16", "one of 16, 32, 48, 64"),
        ("rv32i_zcmp", "cm.mvsa01 s0, s0", "two different registers"),
        ("rv32i_zcmp", "cm.mva01s s0, a2", "from `s0` to `s7`"),
        ("rv32if_zfinx", "", "exclude each other"),
        ("rv32gc", ".option arch, +zcmp", "exclude each other"),
        ("rv32e -mabi=ilp32", "", "needs the ABI ilp32e"),
        ("rv32if -mabi=ilp32d", "", "needs the extension `d`"),
        ("rv32i_zfinx -mabi=ilp32f", "", "needs the extension `f`"),
    ] {
        sandbox.write("a.s", format!("{text}\n"));
        tickrv(&sandbox, &format!("as a.s -march={flags}")).assert_status(1).assert_stderr_has(complaint);
    }
}
