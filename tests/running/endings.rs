//! Every usual way of ending is recognised and named, and the status follows from it.

use tickrv_testkit::oracles;

use crate::{FPGA, OPEN, VIRT, assembled, run, run_json, run_source};

const HTIF_WORDS: &str = ".data; .align 3; .globl tohost, fromhost; tohost: .dword 0; fromhost: .dword 0";

#[test]
fn each_ending_is_named_and_keeps_its_code() {
    let cases = [
        ("ecall", "li a0, 42; exit".to_owned()),
        ("device", "li a0, 42; finish".to_owned()),
        ("semihosting", "la a1, block; semihost 0x20; .data; block: .word 0x20026, 42".to_owned()),
        ("htif", format!("la t0, tohost; li t1, 85; sw t1, 0(t0); sw zero, 4(t0); j .; {HTIF_WORDS}")),
        ("htif", format!("la t0, tohost; li t1, 85; sw t1, 0(t0); j .; {HTIF_WORDS}")),
        ("htif", format!("la t0, tohost; li t1, 85; 1: sw t1, 0(t0); j 1b; {HTIF_WORDS}")),
    ];
    for (ending, source) in cases {
        let (outcome, report) = run_json(&assembled(VIRT, &source), "guest.elf");
        outcome.assert_status(42).assert_stdout("").assert_stderr_has("exit code 42");
        assert_eq!(
            (&report["stop"], &report["ending"], &report["exit_code"]),
            (&"exit".into(), &ending.into(), &42.into())
        );
    }
}

#[test]
fn the_finisher_gives_the_status_that_qemu_gives() {
    for code in [0, 7] {
        let sandbox = assembled(VIRT, &format!("li a0, {code}; finish"));
        oracles::qemu_system(&sandbox.path("guest.elf")).run().assert_status(code);
        run(&sandbox, "guest.elf").assert_status(code);
    }
}

#[test]
fn a_failure_never_reads_as_success() {
    for (code, status) in [(0, 0), (255, 255), (256, 1), (257, 1), (515, 3), (-1, 255), (i32::MIN, 1)] {
        let (outcome, report) = run_json(&assembled(OPEN, &format!("li a0, {code}; exit")), "guest.elf");
        outcome.assert_status(status);
        assert_eq!(report["exit_code"], code);
    }
    run_source(VIRT, "li t0, 0x3333; li t1, 0x100000; sw t0, 0(t1); j .").assert_status(1);
    run_source(VIRT, "li a1, 0x20023; semihost 0x18").assert_status(1);
    run_source(VIRT, "li a1, 0x20026; semihost 0x18").assert_status(0);
}

#[test]
fn an_idle_loop_ends_a_run_on_fpga_and_counts_stop_on_arrival() {
    for idle in ["j .", "1: nop; j 1b", "1: wfi; j 1b", "1: beqz zero, 1b"] {
        let (outcome, report) = run_json(&assembled(FPGA, &format!("li a0, 1; li a1, 2; {idle}")), "guest.elf");
        outcome.assert_success().assert_stderr_has("idle loop");
        assert_eq!((&report["stop"], &report["exit_code"]), (&"idle".into(), &0.into()), "{idle}");
        if !idle.contains("wfi") {
            assert_eq!(report["instructions"], 2, "{idle}");
        }
    }
}

#[test]
fn an_idle_loop_is_a_hang_elsewhere() {
    for address in [VIRT, OPEN] {
        for idle in ["j .", "wfi; j _start", "la t0, flag; 1: lw t1, 0(t0); beqz t1, 1b; .data; flag: .word 0"] {
            let (outcome, report) = run_json(&assembled(address, idle), "guest.elf");
            outcome.assert_status(125).assert_stderr_has("hangs in an idle loop");
            assert!(report["stop"] == "hang" && report["exit_code"].is_null());
        }
    }
}

#[test]
fn an_idle_loop_in_a_trap_handler_is_a_failure_even_on_fpga() {
    run_source(FPGA, "la t0, handler; csrw mtvec, t0\nculprit: unimp\nhandler: j .")
        .assert_status(125)
        .assert_stderr_has("guest.S:2: illegal instruction")
        .assert_stderr_has("(culprit)")
        .assert_stderr_has("(handler)");
}

#[test]
fn a_delay_loop_is_not_idle() {
    run_source(VIRT, "li t0, 100000; 1: addi t0, t0, -1; bnez t0, 1b; exit zero").assert_success();
    run_source(VIRT, "li t1, 100000; 1: rdcycle t0; bltu t0, t1, 1b; exit zero").assert_success();
}

#[test]
fn the_cycle_limit_stops_a_run_with_124() {
    let (outcome, report) = run_json(&assembled(OPEN, "1: addi t0, t0, 1; j 1b"), "--max-cycles 5e6 guest.elf");
    outcome.assert_status(124).assert_stderr_has("cycle limit");
    assert_eq!(report["stop"], "cycle-limit");
    assert!((5_000_000..5_000_003).contains(&report["cycles"].as_u64().unwrap()));
}
