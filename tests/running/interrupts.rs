//! Traps that the guest handles, interrupts, sleep and code that changes. QEMU must give each guest the same status.

use tickrv_testkit::oracles;
use tickrv_testkit::serde_json::Value;

use crate::{VIRT, assembled, run_json, run_source};

const CLINT: &str = "li s8, 0x2000000; li s9, 0x2004000; li s10, 0x200bff8;";

#[track_caller]
fn assert_ends_with(status: i32, source: &str) -> Value {
    let sandbox = assembled(VIRT, &format!("{CLINT} la t0, handler; csrw mtvec, t0; {source}"));
    oracles::qemu_system(&sandbox.path("guest.elf")).run().assert_status(status);
    let (outcome, report) = run_json(&sandbox, "guest.elf");
    outcome.assert_status(status);
    report
}

#[test]
fn a_trap_is_precise() {
    let source = "
        li s0, 9; li s1, 0x90000000
        culprit: lw s0, 4(s1)
        add a0, s0, s2; finish
        handler: csrr s2, mcause
        csrr t0, mtval; addi t1, s1, 4; bne t0, t1, bad
        csrr t0, mepc; la t1, culprit; bne t0, t1, bad
        addi t0, t0, 4; csrw mepc, t0; mret
        bad: li a0, 99; finish";
    assert_ends_with(9 + 5, source);
}

#[test]
fn a_timer_interrupt_leaves_an_idle_loop() {
    let source = "
        lw t0, 0(s10); addi t0, t0, 1000; sw t0, 0(s9); sw zero, 4(s9)
        li t0, 0x80; csrw mie, t0; csrsi mstatus, 8
        j .
        handler: csrr a0, mcause; srli t0, a0, 27; add a0, a0, t0; andi a0, a0, 255; finish";
    let cycles = assert_ends_with(16 + 7, source)["cycles"].as_u64().unwrap();
    assert!((10_000..10_100).contains(&cycles), "mtime ticks every ten cycles on virt: {cycles}");
}

#[test]
fn periodic_interrupts_break_into_a_hot_loop() {
    let source = "
        lw t0, 0(s10); addi t0, t0, 2000; sw t0, 0(s9); sw zero, 4(s9)
        li t0, 0x80; csrw mie, t0; li s1, 50; csrsi mstatus, 8
        1: addi s2, s2, 1; blt s0, s1, 1b
        finish s0
        handler: addi s0, s0, 1; lw t3, 0(s9); addi t3, t3, 2000; sw t3, 0(s9)
        bne s0, s1, 2f; csrw mie, zero; 2: mret";
    assert_ends_with(50, source);
}

#[test]
fn a_software_interrupt_waits_until_it_is_enabled_and_takes_its_vector() {
    let source = "
        csrsi mtvec, 1; li t0, 1; sw t0, 0(s8); csrwi mie, 8
        li a0, 30; csrsi mstatus, 8
        1: lw t0, 0(s8); bnez t0, 1b
        finish
        .align 8; handler: j .; j .; j .
        addi a0, a0, 3; sw zero, 0(s8); mret";
    assert_ends_with(33, source);
}

#[test]
fn wfi_wakes_without_a_trap_while_interrupts_are_off() {
    let source = "
        lw t0, 0(s10); addi t0, t0, 1000; sw t0, 0(s9); sw zero, 4(s9); li t0, 0x80; csrw mie, t0
        1: wfi; csrr a0, mip; andi a0, a0, 0x80; beqz a0, 1b; finish
        handler: finish zero";
    assert_ends_with(0x80, source);
}

#[test]
fn wfi_skips_ahead_in_time() {
    let source = format!("{CLINT} li t0, 100; sw t0, 4(s9); li t0, 0x80; csrw mie, t0; wfi; lw a0, 4(s10); finish");
    let (outcome, report) = run_json(&assembled(VIRT, &source), "guest.elf");
    outcome.assert_status(100);
    assert!(report["cycles"].as_u64().unwrap() >= 1000 << 32 && report["instructions"].as_u64().unwrap() < 30);
}

#[test]
fn a_timer_that_was_turned_off_wakes_nothing() {
    let source = format!("{CLINT} li t0, -1; sw t0, 4(s9); li t0, 0x80; csrw mie, t0; wfi; finish zero");
    run_source(VIRT, &source).assert_status(125);
}

#[test]
fn code_that_has_run_hot_is_replaced_with_or_without_a_fence() {
    for fence in ["fence.i", ""] {
        let source = format!(
            "li s0, 200000; 1: call victim; addi s0, s0, -1; bnez s0, 1b
            la t0, victim; lw t1, new; sw t1, 0(t0); {fence}
            call victim; finish
            victim: li a0, 1; ret
            new: li a0, 2
            handler: finish zero"
        );
        assert_ends_with(2, &source);
    }
}

#[test]
fn a_store_changes_the_very_next_instruction() {
    run_source(VIRT, "la t0, 1f; lw t1, new; sw t1, 0(t0); 1: li a0, 1; exit; new: li a0, 2").assert_status(2);
}

#[test]
fn no_reservation_passes_into_or_out_of_a_handler() {
    let source = "
        la s0, word; lr.w t0, (s0); ebreak; sc.w t0, t0, (s0); snez t0, t0; add a0, a0, t0; finish
        handler: sc.w a0, t0, (s0); snez a0, a0; slli a0, a0, 1; lr.w t0, (s0)
        csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0; mret
        .data; word: .word 0";
    assert_ends_with(3, source);
}

#[test]
fn a_reset_reloads_the_program_and_keeps_other_memory() {
    let source = "
        li s0, 0x80400000; lw s1, 0(s0); addi s1, s1, 1; sw s1, 0(s0)
        la s2, word; lw a0, 0(s2); sw zero, 0(s2)
        csrr t0, mstatus; andi t0, t0, 8; add a0, a0, t0; csrsi mstatus, 8
        li s3, 0x10000007; lbu t0, 0(s3); add a0, a0, t0; sb s1, 0(s3)
        li t0, 3; beq s1, t0, 1f
        li t0, 0x100000; li t1, 0x7777; sw t1, 0(t0); j .
        1: add a0, a0, s1
        handler: finish
        .data; word: .word 40";
    assert_ends_with(43, source);
    let always = assembled(VIRT, "li t0, 0x100000; li t1, 0x7777; sw t1, 0(t0); finish zero");
    run_json(&always, "--max-cycles 1000 guest.elf").0.assert_status(124);
}
