//! User mode and PMP as users meet them: which harts have them, what a fault says, and what resets them.

use tickrv_sim::{Config, Mode, Program, Simulator};
use tickrv_testkit::{Sandbox, sandbox};

use crate::run;

/// `user LABEL` goes on there in user mode, `open` lets that mode reach everything, and `finish` exits with a0.
const MACROS: &str = r"
.macro user label; la t0, \label; csrw mepc, t0; li t0, 0x1800; csrc mstatus, t0; mret; .endm
.macro open; li t0, -1; csrw pmpaddr3, t0; li t0, 0x1f << 24; csrs pmpcfg0, t0; .endm
.macro finish; slli a0, a0, 16; li t0, 0x3333; or a0, a0, t0; li t0, 0x100000; sw a0, 0(t0); .endm
.macro guard label, config; la t0, \label; srli t0, t0, 2; csrw pmpaddr0, t0; li t0, \config; csrs pmpcfg0, t0; .endm
.globl _start; _start:
";

/// With 100 more, since tickrv has a status 2 of its own.
const EXIT_WITH_CAUSE: &str =
    "j 9f; .balign 256; 8: csrr a0, mcause; addi a0, a0, 100; finish; 9: la t0, 8b; csrw mtvec, t0";

fn assembled(source: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.assemble("guest.elf", 0x8000_0000, &format!("{MACROS}{source}\n.data; .balign 64; word: .word 0, 0"));
    sandbox
}

#[test]
fn the_core_or_else_the_machine_gives_user_mode() {
    let sandbox = assembled(&format!("{EXIT_WITH_CAUSE}; open; user 1f; 1: ecall"));
    let machine = "memory = [{ name = 'ram', base = 0x8000_0000, size = 65536 }]
        device = [{ kind = 'finisher', base = 0x10_0000 }]\n";
    sandbox.write("plain.toml", machine);
    sandbox.write("secure.toml", format!("{machine}privilege = {{ user_mode = true, pmp_entries = 4 }}"));
    sandbox.write("timing.toml", "name = 'timing'\nisa = 'rv32im'");
    sandbox.write("machine-only.toml", "base = 'timing.toml'\n[privilege]");
    sandbox.write("ibex-pmp.toml", "base = 'ibex'\nprivilege.pmp_entries = 4");
    for (option, cause) in [
        ("--machine=virt", 8),
        ("--machine=plain.toml", 11),
        ("--machine=secure.toml", 8),
        ("--core=timing.toml", 8),
        ("--core=machine-only.toml", 11),
        ("--core=ibex", 2),
        ("--core=ibex-pmp.toml", 8),
    ] {
        run(&sandbox, &format!("{option} guest.elf"), "").0.assert_status(100 + cause);
    }
    for (keys, message) in [
        ("core = 'ibex'\nprivilege.pmp_entries = 4", "base = \"ibex\""),
        ("privilege.pmp_entries = 17", "from 0 to 16"),
        ("privilege.pmp_granularity = 24", "a power of two"),
        ("privilege.waits_for_pmp = true", "no PMP to wait for"),
    ] {
        sandbox.write("bad.toml", format!("{machine}{keys}"));
        sandbox.tickrv(["run", "--machine=bad.toml", "guest.elf"]).assert_status(2).assert_stderr_has(message);
    }
}

#[test]
fn a_program_that_ignores_the_pmp_stays_in_machine_mode_on_virt() {
    let sandbox = assembled(&format!("{EXIT_WITH_CAUSE}; user 1f; 1: ecall"));
    run(&sandbox, "guest.elf", "").0.assert_status(111).assert_stderr_has("stayed in machine mode after `mret`");
    run(&sandbox, "--core=ibex guest.elf", "").0.assert_status(108);
    run(&assembled(&format!("{EXIT_WITH_CAUSE}; csrw pmpcfg0, zero; user 1f; 1: ecall")), "guest.elf", "")
        .0
        .assert_status(101);
}

#[test]
fn a_refusal_names_its_reason() {
    for (source, message) in [
        ("guard word, 0x91; la a0, word; sw a0, 0(a0)", "PMP entry 0 does not let machine mode write"),
        ("guard word, 0x91; la a0, word; amoor.w a0, a0, (a0)", "that entry is NA4, r--, locked, from 0x8"),
        ("open; guard word, 0x13; la a0, word; user 1f; 1: lw a0, 2(a0)", "PMP entry 0 matches only part"),
        ("open; guard 2f, 0x13; user 1f; 1: nop; 2: j 2b", "PMP entry 0 does not let user mode execute"),
        ("guard word, 0x13; user 1f; 1: j 1b", "no PMP entry matches"),
        ("guard word, 0x10; li t0, 1 << 17; csrw mstatus, t0; lw a0, word", "does not let user mode read"),
        ("open; user 1f; 1: mret", "it needs machine mode"),
        ("open; li t0, 1 << 21; csrs mstatus, t0; user 1f; 1: wfi; j 1b", "`mstatus.TW` is set"),
        ("open; user 1f; 1: csrr a0, mscratch", "`mscratch` (0x340) needs machine mode"),
        ("open; csrwi mcounteren, 5; user 1f; 1: rdcycle a0; rdtime a0", "bit 1 of `mcounteren`"),
    ] {
        run(&assembled(source), "guest.elf", "").0.assert_status(125).assert_stderr_has(message);
    }
}

/// The loop has been compiled, in machine mode, long before it is refused.
#[test]
fn hot_code_obeys_a_later_restriction() {
    for (body, restriction, cause) in [
        ("sw a1, 0(a0)", "guard word, 0x91", 7),
        ("lw a2, 0(a0)", "guard word, 0x10; li t0, 1 << 17; csrw mstatus, t0", 5),
        ("nop", "guard 2b, 0x93", 1),
        ("csrr a2, mscratch", "open; user 1b", 2),
    ] {
        let source = format!(
            "{EXIT_WITH_CAUSE}; la a0, word; li s0, 2
            1: li a1, 20000; 2: {body}; addi a1, a1, -1; bnez a1, 2b
            addi s0, s0, -1; beqz s0, 3f; {restriction}; j 1b; 3: li a0, 99; finish"
        );
        run(&assembled(&source), "guest.elf", "").0.assert_status(100 + cause);
    }
}

#[test]
fn compiled_code_keeps_only_a_legal_mpp() {
    let source = "li s0, 4000; li a0, 0
        1: slli t0, s0, 11; li t1, 0x1800; and t0, t0, t1; csrw mstatus, t0; csrr t0, mstatus
        add a0, a0, t0; addi s0, s0, -1; bnez s0, 1b
        li t0, 0x1800 * 1000 - 42; sub a0, a0, t0; finish";
    run(&assembled(source), "guest.elf", "").0.assert_status(42);
}

#[test]
fn snapshots_keep_the_mode_and_the_locks_and_a_reset_ends_them() {
    let sandbox = assembled("open; guard word, 0x91; user 1f; 1: addi a0, a0, 1; j 1b");
    let program = Program::parse("guest.elf", sandbox.read("guest.elf")).unwrap();
    let mut simulator = Simulator::new(program, Config::default()).unwrap();
    let state = |simulator: &Simulator| (simulator.machine.mode(), simulator.machine.csr(0x3a0).unwrap());
    simulator.run(1000);
    let snapshot = simulator.machine.snapshot();
    simulator.machine.reset();
    assert_eq!(state(&simulator), (Mode::Machine, 0));
    simulator.machine.restore(&snapshot);
    assert_eq!(state(&simulator), (Mode::User, 0x1f00_0091));
    assert_eq!(simulator.step().unwrap().mode, Mode::User);
}

#[test]
fn ibex_aligns_its_vectors_on_any_machine() {
    let sandbox = assembled("la t0, 2f; csrw mtvec, t0; ecall; .balign 256; j .; 2: csrr a0, mcause; finish");
    run(&sandbox, "guest.elf", "").0.assert_status(11);
    let note = "`mtvec` was given 0x80000104, and this hart made it 0x80000101";
    run(&sandbox, "--core=ibex guest.elf", "").0.assert_status(125).assert_stderr_has(note);
}

#[test]
fn user_mode_that_jumps_to_the_handler_traps_into_it() {
    run(&assembled(&format!("{EXIT_WITH_CAUSE}; open; user 8b")), "guest.elf", "").0.assert_status(102);
}
