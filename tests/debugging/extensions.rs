//! D, RV32E, Zfinx, Zcmp and user mode in GDB, traces, backtraces and profiles.

use tickrv_testkit::{Sandbox, sandbox};

use crate::gdb::{assert_as_plain, debug, debug_with};
use crate::profiles::Profile;
use crate::{assembled_for, assert_in_order};

const DOUBLES: &str = "li t0, 0x2000; csrs mstatus, t0; la sp, room
    li a0, 3; fcvt.d.w fa0, a0; fcvt.s.w fa1, a0; fsd fa0, 0(sp); fld fa2, 0(sp); fcvt.s.d fa3, fa2; fsw fa3, 8(sp)
    here: fcvt.w.d a0, fa0; fcvt.w.s a1, fa1; add a0, a0, a1; li a7, 93; ecall
    .balign 128; room: .space 16";

const PUSHES: &str = "la sp, top; li s0, 8; li s1, 9; jal outer; exit
    function outer; cm.push {ra, s0-s1}, -32; cm.mva01s s1, s0; li s0, 300
    1: jal inner; addi s0, s0, -1; bnez s0, 1b; cm.popretz {ra, s0-s1}, 32; end outer
    function inner; cm.push {ra}, -16; jal leaf; cm.popret {ra}, 16; end inner
    function leaf; ret; end leaf
    .balign 128; .space 128; top:";

fn output(sandbox: &Sandbox, options: &str) -> String {
    sandbox.tickrv(["run", "-q"].into_iter().chain(options.split(' ')).chain(["guest.elf"])).stdout()
}

#[test]
fn gdb_reads_and_writes_doubles_and_boxed_singles() {
    let commands = [
        "break here",
        "continue",
        "print $fa0.double",
        "print $fa1.float",
        "info registers fa1",
        "set $fa0.double = 20.000000001",
        "set $fa1.float = 7",
        "print $fa0.double > 20",
        "delete",
        "stepi",
        "reverse-stepi 3",
        "print $fa0.double",
        "continue",
    ];
    let session = debug(&assembled_for("rv32gc", DOUBLES), &commands);
    assert_in_order(&session.gdb, &["$1 = 3\n", "$2 = 3\n", "(raw 0xffffffff40400000)", "$3 = 1\n", "$4 = 3\n"]);
    assert_eq!(session.status, 27, "{}", session.gdb);
}

#[test]
fn gdb_sees_only_the_registers_of_rv32e_and_zfinx() {
    let source = "li a0, 1; li a1, 3; fcvt.s.w a0, a0; fcvt.s.w a1, a1; fdiv.s a5, a0, a1; j here; here: nop; exit";
    let commands = [
        "break here",
        "continue",
        "print/f $a5",
        "print $fflags",
        "print $a6",
        "print $fa0",
        "set $a5 = 5",
        "info registers",
        "continue",
    ];
    let session = debug(&assembled_for("rv32e_zfinx", source), &commands);
    let expected = [
        "$1 = 0.333333343",
        "$2 = 1\n",
        "$3 = void",
        "$4 = void",
        "a5             0x5\t5\npc ",
        "<here",
        "exited normally",
    ];
    assert_in_order(&session.gdb, &expected);
}

#[test]
fn a_push_is_one_step_for_gdb_both_ways() {
    let state = "printf \"%x %x %d|\", (int)$pc - (int)&outer, $sp, *(int *)0x800000f8";
    let commands = [
        "watch *(int *)0x800000f8",
        "continue",
        state,
        "reverse-continue",
        state,
        "delete",
        "stepi",
        state,
        "continue",
    ];
    let sandbox = assembled_for("rv32i_zcmp", PUSHES);
    let session = debug(&sandbox, &commands);
    assert_in_order(&session.gdb, &["2 800000e0 8|", "0 80000100 0|", "2 800000e0 8|", "exited normally"]);
    assert_as_plain(&sandbox, &session);
}

#[test]
fn gdb_shows_wide_state_as_one_register() {
    let sandbox = assembled_for("rv32i", ".insn r 0x0b, 0, 0, a0, zero, zero; li a7, 93; ecall");
    let description = "extension xwide 1.0
        state total u64 reset 0x100000002
        insn wide.high rd { encoding 31..12=0 6..0=0x0b; rd = high(total) }";
    sandbox.write("wide.isa", description);
    let session = debug_with(
        &sandbox,
        "run --extension wide.isa guest.elf",
        "",
        &["print/x $total", "set $total = 0x900000000", "continue"],
    );
    assert_in_order(&session.gdb, &["$1 = 0x100000002"]);
    assert_eq!(session.status, 9);
}

#[test]
fn user_mode_shows_in_gdb_and_in_traces() {
    let source =
        "li t0, -1; csrw pmpaddr0, t0; csrwi pmpcfg0, 0x1f; la t0, user; csrw mepc, t0; csrw mstatus, zero; mret
        user: li a0, 5; here: csrr a0, mscratch; exit";
    let sandbox = assembled_for("rv32i", source);
    let commands = [
        "print $priv",
        "break here",
        "continue",
        "print $priv",
        "print/x $pmpcfg0",
        "print/x $pmpaddr0",
        "set $priv = 3",
        "continue",
    ];
    let expected = ["$1 = 3", "$2 = 0", "$3 = 0x1f", "$4 = 0xffffffff", "exited normally"];
    assert_in_order(&debug(&sandbox, &commands).gdb, &expected);
    assert_in_order(
        &output(&sandbox, "--log-commits -"),
        &["0: 3 0x8000001c (0x30200073)", "0: 0 0x80000020 (0x00500513)"],
    );
    assert_in_order(&output(&sandbox, "--trace -"), &["mret", "li a0,5", "(user) a0=00000005"]);
}

/// The forms are those of Spike's source: `commit_log_print_insn`, and `cm_push.h` and `cm_pop.h` for the order.
#[test]
fn doubles_and_lists_are_logged_as_by_spike() {
    let doubles = assembled_for("rv32g", DOUBLES);
    let expected = [
        ") f10 0x4008000000000000",
        ") f11 0xffffffff40400000\n",
        ") mem 0x80000080 0x4008000000000000\n",
        ") f12 0x4008000000000000 mem 0x80000080\n",
        ") f13 0xffffffff40400000\n",
        ") mem 0x80000088 0x40400000\n",
    ];
    assert_in_order(&output(&doubles, "--log-commits -"), &expected);
    let expected = [
        "fa0=4008000000000000 (3.0)",
        "fa1=40400000 (3.0)",
        "[80000080]=4008000000000000",
        "(3.0) from [80000080]",
        "fcvt.s.d",
    ];
    assert_in_order(&output(&doubles, "--trace -"), &expected);

    let pushes = assembled_for("rv32i_zcmp", PUSHES);
    let expected = [
        "(0xb866) x2  0x800000e0 mem 0x800000fc 0x00000009 mem 0x800000f8 0x00000008 mem 0x800000f4 0x80000010\n",
        ") x10 0x00000009 x11 0x00000008\n",
        "(0xbc66) x1  0x80000010 x2  0x80000100 x8  0x00000008 x9  0x00000009 x10 0x00000000 mem 0x800000fc mem 0x800000f8 mem 0x800000f4\n",
    ];
    assert_in_order(&output(&pushes, "--log-commits -"), &expected);
    let inner = output(&pushes, "--trace - --trace-function inner");
    assert_in_order(&inner, &["cm.push {ra},-16", "jal", "ret", "cm.popret {ra},16", "cm.push"]);
    assert_eq!(inner.lines().count(), 1 + 4 * 300);
}

#[test]
fn logs_differ_in_the_upper_half_of_a_double_but_not_of_a_single() {
    let sandbox = assembled_for("rv32g", DOUBLES);
    let log = output(&sandbox, "--log-commits -");
    sandbox.write("ours", &log);
    let diff = |old: &str, new: &str| {
        assert!(log.contains(old));
        sandbox.write("theirs", log.replace(old, new));
        sandbox.tickrv(["trace", "diff", "ours", "theirs"])
    };
    diff("0xffffffff4040", "0x4040").assert_success();
    diff("f12 0x4008", "f12 0x4009").assert_status(1).assert_stdout_has("(fa2) = 0x4009000000000000");
    diff("0x80000080 0x4008", "0x80000080 0x4009").assert_status(1).assert_stdout_has("a store of 0x4009000000000000");

    let sandbox = assembled_for("rv32i_zcmp", PUSHES);
    let log = output(&sandbox, "--log-commits -");
    sandbox.write("ours", &log);
    sandbox.write("theirs", log.replace("0x800000f8 0x00000008", "0x800000f8 0x00000007"));
    let outcome = sandbox.tickrv(["trace", "diff", "--program", "guest.elf", "ours", "theirs"]);
    outcome.assert_status(1).assert_stdout_has("cm.push {ra,s0-s1},-32").assert_stdout_has("has a store of 0x7 to");
}

#[test]
fn a_pop_that_returns_ends_its_call_in_a_profile() {
    let profile = Profile::of_guest(&assembled_for("rv32i_zcmp", PUSHES));
    assert_eq!(profile.names(), ["_start", "_start;outer", "_start;outer;inner", "_start;outer;inner;leaf"]);
    assert_eq!([profile.get("inner", "calls"), profile.get("inner", "instructions")], [300, 900]);
    let details = &profile.report["profile"];
    assert_eq!(
        [&details["mix"]["cm.push"], &details["mix"]["cm.popret"], &details["deepest_stack_bytes"]],
        [301, 300, 48]
    );
}

/// It needs no C library, so any ABI will do.
const CRASH: &str = r#"
    __asm__(".section .text.start; .globl _start; _start: li sp, 0x80100000; li t0, 0x2000; csrs mstatus, t0; call main; .text");
    int *volatile nowhere;
    volatile int sink;
    __attribute__((noinline)) int descend(int depth, REAL kept) {
        if (depth == 0) return *nowhere;
        int result = descend(depth - 1, kept + kept);
        sink = depth + (int)kept;
        return result + 1;
    }
    int main(void) { return descend(sink + 5, 3 + sink) + sink; }
"#;

#[test]
fn backtraces_go_through_the_frames_of_every_abi() {
    for target in [
        "-march=rv32im_zicsr_zcb_zcmp -DREAL=int",
        "-march=rv32e_zcmp_zfinx -DREAL=float",
        "-march=rv32gc -DREAL=double",
    ] {
        for debug_flag in ["-g0", "-g"] {
            let sandbox = sandbox!();
            sandbox.write("a.c", CRASH);
            let compile = sandbox.command("clang-19").args(["--target=riscv32", "-Os", "-w", "-c", "a.c", debug_flag]);
            // Clang 19's call frame information is wrong where a path has no frame.
            let compile = compile.args(["-mllvm", &format!("-enable-shrink-wrap={}", debug_flag == "-g0")]);
            compile.args(target.split(' ')).succeed();
            sandbox.write("a.ld", "SECTIONS { . = 0x80000000; .text : { *(.text.start) *(.text) } }");
            sandbox.tickrv(["ld", "-T", "a.ld", "a.o", "-o", "guest.elf"]).assert_success();
            let listing = sandbox.tickrv(["objdump", "-d", "guest.elf"]).stdout();
            assert_eq!(listing.contains("cm.push"), target.contains("zcmp"));
            let stderr = sandbox.tickrv(["run", "guest.elf"]).assert_status(125).stderr();
            assert_in_order(&stderr, &["#0", "in descend", "in descend", "5 times", "#6", "in main"]);
            assert_eq!(Profile::of_guest(&sandbox).get("descend", "calls"), 6);
            if debug_flag == "-g" {
                let session = debug(&sandbox, &["continue", "backtrace", "kill"]);
                assert_in_order(&session.gdb, &["#0  ", "kept=96", "#3  ", "descend (depth=3", "#6  ", "main ()"]);
            }
        }
    }
}
