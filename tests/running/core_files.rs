//! Core files: old formats, bases, single mnemonics, caches and predictors, and what a core refuses.

use tickrv_sim::{Config, Core, Simulator};
use tickrv_testkit::{Sandbox, repository};

use crate::{FPGA, assembled, run, run_json};

fn cycles(sandbox: &Sandbox, args: &str) -> u64 {
    let (outcome, report) = run_json(sandbox, &format!("{args} guest.elf"));
    outcome.assert_success();
    report["cycles"].as_u64().unwrap()
}

/// The cycles of one cause, on the core that `settings` describe.
fn part(sandbox: &Sandbox, settings: &str, cause: &str) -> u64 {
    sandbox.write("mine.toml", settings);
    let (outcome, report) = run_json(sandbox, "--breakdown --core mine.toml guest.elf");
    outcome.assert_success();
    report["breakdown"][cause].as_u64().unwrap_or(0)
}

fn mixed_work(floats: &str) -> Sandbox {
    let source = format!(
        "li s0, 200; li s1, 12345; li s2, 1103515245; la s3, 3f
        1: mul s1, s1, s2; addi s1, s1, 1013; srl a1, s1, s0; divu a2, s1, a1; div a3, s1, a2; mulh a4, a3, s1
        sw a4, 0(s3); lw a5, 0(s3); add a5, a5, a5; bltz a5, 2f; jal 2f
        {floats}
        2: addi s0, s0, -1; bnez s0, 1b; j .
        .data; 3: .word 0"
    );
    assembled(FPGA, &source)
}

/// The counts are those of the release that the files were written for.
#[test]
fn files_of_format_1_give_the_counts_that_they_did() {
    // A quarter of the divisors are subnormal, and so have a start delay.
    let floats = mixed_work(
        "2: srli a1, s1, 7; fmv.w.x fa0, s1; fmv.w.x fa1, a1
        fdiv.s fa2, fa0, fa1; fsqrt.s fa3, fa2; fdiv.s fa2, fa1, fa0",
    );
    let integers = mixed_work("");
    let released = [
        ("cv32e40p", &floats, 16388),
        ("start-delays", &floats, 9474),
        ("ibex", &integers, 18865),
        ("ibex-three-stage", &integers, 17658),
        ("picorv32", &integers, 45011),
        ("picorv32-small", &integers, 26189),
    ];
    for (name, sandbox, count) in released {
        let stored = repository().join(format!("tests/running/format-1/{name}.toml"));
        sandbox.write("stored.toml", std::fs::read(stored).unwrap());
        assert_eq!(cycles(sandbox, "--core stored.toml"), count, "{name}");
        if Core::BUILTIN_NAMES.contains(&name) {
            assert_eq!(cycles(sandbox, &format!("--core {name}")), count, "{name}");
        }
    }
    floats.write("new.toml", "format = 2\nbase = 'ibex'\n[[unit]]\nclasses = ['div']\nstart_delays = true");
    run(&floats, "--core new.toml guest.elf").assert_status(2).assert_stderr_has("`start_delay`");
}

#[test]
fn a_file_starts_from_another_beside_it() {
    let sandbox = assembled(FPGA, "mul a0, a0, a0; div a0, a0, a0; j .");
    sandbox.write("cores/slow.toml", "base = 'picorv32'\ncycles.mul = 100");
    sandbox.write("cores/slower.toml", "base = 'slow.toml'\ncycles.div = 200");
    assert_eq!(cycles(&sandbox, "--core cores/slower.toml"), 300);
    run(&sandbox, "--core cores/slower.toml guest.elf").assert_stderr_has("core slower");
    sandbox.write("cores/slow.toml", "base = 'slower.toml'");
    run(&sandbox, "--core cores/slower.toml guest.elf").assert_status(2).assert_stderr_has("in a circle");
    sandbox.write("cores/slow.toml", "\nbase = 'none.toml'");
    run(&sandbox, "--core cores/slower.toml guest.elf").assert_status(2).assert_stderr_has("slow.toml:2");
}

#[test]
fn one_mnemonic_has_its_own_cycles_and_delay() {
    let sandbox = assembled(FPGA, "li s0, 100; 1: sub a0, s0, zero; add a1, a0, a0; addi s0, s0, -1; bnez s0, 1b; j .");
    let with = |row: &str| {
        sandbox.write("mine.toml", format!("name = 'mine'\nisa = 'rv32i'\n[instructions]\n{row}"));
        cycles(&sandbox, "--core mine.toml") - 401
    };
    assert_eq!(with("sub = { cycles = 3 }"), 200);
    assert_eq!(with("sub = { result_delay = 2 }\nadd = { result_delay = 2 }"), 200);
    assert_eq!(with("sub = { cycles = '1 + rs1' }"), 5050);
    let accesses =
        assembled(FPGA, "li s0, 400; 1: sb s0, 1000(s0); lbu a0, 1001(s0); addi s0, s0, -1; bnez s0, 1b; j .");
    let rows = "sb.cycles = 'rs3 - 999 + (rs1 & 3)'\nlbu.cycles = 'rs2 - 999'";
    accesses.write("mine.toml", format!("name = 'mine'\nisa = 'rv32i'\n[instructions]\n{rows}"));
    assert_eq!(cycles(&accesses, "--core mine.toml"), 1 + 400 * 5 + 100 * 6);
    sandbox.write("mine.toml", "base = 'ibex'\n[instructions]\nmv = { cycles = 2 }");
    run(&sandbox, "--core mine.toml guest.elf").assert_status(2).assert_stderr_has("mine.toml:3");
}

/// Twenty times, reads a word of each 32 bytes in 6 KiB.
const SWEEPS: &str = "li s0, 20; 1: li a0, 0x10000; li a1, 0x11800
    2: lw a2, 0(a0); addi a0, a0, 32; bne a0, a1, 2b
    addi s0, s0, -1; bnez s0, 1b; j .";

#[test]
fn a_data_cache_misses_as_its_size_and_ways_say() {
    let sandbox = assembled(FPGA, SWEEPS);
    // A line holds zero-wait memory for 8 cycles.
    let misses =
        |keys: &str| part(&sandbox, &format!("base = 'ibex'\n[dcache]\nmiss_penalty = 2\n{keys}"), "dcache-miss") / 10;
    assert_eq!(misses("size = '8 KiB'"), 192);
    // Two thirds of the lines share a set with another. With two ways, every set is one way short.
    assert_eq!(misses("size = 4096"), 192 + 19 * 128);
    assert_eq!(misses("size = 4096\nways = 2"), 20 * 192);
    assert_eq!(misses("size = 4096\nuncached = [[0x11000, 0x11fff]]"), 128);
    let larger = part(&sandbox, "base = 'vexriscv'\n[dcache]\nsize = '8 KiB'", "dcache-miss");
    assert!(larger > 0 && 10 * larger < part(&sandbox, "base = 'vexriscv'", "dcache-miss"));
}

#[test]
fn an_uncached_range_is_of_whole_lines() {
    let sandbox = assembled(FPGA, SWEEPS);
    sandbox.write("short.toml", "base = 'ibex'\n[dcache]\nsize = 4096\nline = 16\nuncached = [[0x11000, 0x1100f]]");
    run(&sandbox, "--core short.toml guest.elf").assert_success();
    for (keys, message) in [("uncached = [[0x11000, 0x11007]]", "whole lines"), ("line = 32", "base's `uncached`")] {
        sandbox.write("mine.toml", format!("base = 'short.toml'\n[dcache]\n{keys}"));
        let outcome = run(&sandbox, "--core mine.toml guest.elf");
        outcome.assert_status(2).assert_stderr_has("mine.toml:3").assert_stderr_has(message);
    }
}

#[test]
fn an_instruction_cache_misses_as_its_keys_say() {
    // The loop and two routines, 256 bytes apart, are visited in the order 0, 1, 0, 2.
    let source = "li s0, 100; 1: jal 2f; jal 3f; addi s0, s0, -1; bnez s0, 1b; j .
        .org 256; 2: ret; .org 512; 3: ret";
    let sandbox = assembled(FPGA, source);
    let stalls = |keys: &str| part(&sandbox, &format!("base = 'ibex'\n[icache]\n{keys}"), "icache-miss");
    assert_eq!(stalls("size = 1024"), 3 * 8);
    assert_eq!(stalls("size = 1024\nline = 64\nmiss_penalty = 5"), 3 * (16 + 5));
    assert_eq!(stalls("size = 256"), (1 + 100 * 4) * 8);
    // With two ways, the loop's line is never the least recently used, but once a turn it is the oldest.
    assert_eq!(stalls("size = 256\nways = 2"), (1 + 100 * 2) * 8);
    assert_eq!(stalls("size = 256\nways = 2\nreplacement = 'fifo'"), (1 + 100 * 3) * 8);
}

#[test]
fn flushes_empty_the_caches() {
    let sandbox =
        assembled(FPGA, "li s0, 10; 1: lw a0, 0(zero); .word 0x500f; fence.i; addi s0, s0, -1; bnez s0, 1b; j .");
    let core = "base = 'ibex'\nicache.size = 1024\ndcache = { size = 1024, flush = { mask = 0x707f, bits = 0x500f } }";
    assert_eq!([part(&sandbox, core, "icache-miss"), part(&sandbox, core, "dcache-miss")], [11 * 8, 10 * 8]);
}

#[test]
fn a_predictor_is_wrong_where_a_loop_begins_or_ends() {
    let sandbox = assembled(FPGA, SWEEPS);
    // A wrong guess costs 2 cycles more than a right one.
    let wrong =
        |kind: &str| part(&sandbox, &format!("base = 'ibex'\nbranches.prediction = '{kind}'"), "mispredict") / 2;
    assert_eq!(wrong("static"), 20 + 1);
    // The inner loop's first and last turn, and every turn of the outer loop but its last.
    assert_eq!(wrong("last-taken"), 20 * 2 + 19);
}

#[test]
fn a_snapshot_restores_the_caches() {
    let sandbox = assembled(FPGA, SWEEPS);
    let config = Config { core: Core::builtin("vexriscv"), ..Config::default() };
    let mut simulator = Simulator::load(sandbox.path("guest.elf"), config).unwrap();
    simulator.run(500);
    let snapshot = simulator.machine.snapshot();
    for _ in 0..2 {
        simulator.run(u64::MAX);
        assert_eq!(simulator.machine.cycles(), cycles(&sandbox, "--core vexriscv"));
        simulator.machine.restore(&snapshot);
    }
}

#[test]
fn only_a_named_core_refuses() {
    let cases = [
        ("lw a0, 0x81(zero)", "picorv32", "no misaligned accesses"),
        ("csrr a0, mcycle", "picorv32", "has no CSR `mcycle`"),
        ("fence.i", "picorv32", "lacks this instruction"),
        ("rdcycle a0", "ibex", "has no CSR `cycle`"),
        ("rdtime a0", "cv32e40p", "has no CSR `time`"),
        ("sh a0, 0x401(zero)", "vexriscv", "no misaligned accesses"),
    ];
    for (source, core, why) in cases {
        let sandbox = assembled(FPGA, &format!("{source}; j ."));
        run(&sandbox, "guest.elf").assert_success();
        run(&sandbox, &format!("--core {core} guest.elf")).assert_status(125).assert_stderr_has(why);
    }
}

#[test]
fn a_halt_passes_the_handler_by() {
    let sandbox =
        assembled(crate::VIRT, "la t0, 1f; csrw mtvec, t0; lw a0, 0x81(zero); j .; .balign 256; 1: li a0, 3; j .");
    for (response, instructions) in [("traps", 4), ("halts", 3)] {
        sandbox.write("mine.toml", format!("base = 'ibex'\nhart.misaligned = '{response}'"));
        assert_eq!(run_json(&sandbox, "--core mine.toml guest.elf").1["instructions"], instructions);
    }
}

/// The counts were measured on the RTL of revision 8272910, under Verilator.
#[test]
fn hazard3_takes_the_cycles_of_its_rtl() {
    let source = ".option rvc
        csrwi mcountinhibit, 0; li s0, 300; li s1, 12345; li s2, 1103515245; la s3, spent; csrr s4, mcycle
        1: mul s1, s1, s2; addi s1, s1, 1013; srl a1, s1, s0; andi a2, s1, 7
        2: sw a2, 0(s3); lw a3, 0(s3); sw a3, 4(s3); addi a2, a2, -1; lw a4, 4(s3); bgtz a4, 2b
        srli a2, s1, 29; 3: addi a2, a2, -1; bgez a2, 3b
        bltz s1, 4f; jal 5f; divu a2, s1, a1
        4: rem a3, s1, a1; lw a4, 0(s3); addi s0, s0, -1; bnez s0, 1b
        csrr s5, mcycle; sub s5, s5, s4; sw s5, 0(s3); j 6f
        5: lw a5, 4(s3); mulh a5, a5, s1; ret
        6: li a0, 0x100000; li a1, 0x5555; 7: sw a1, 0(a0); j 7b
        .balign 4; spent: .word 0, 0";
    spends_on_hazard3(source, [27512, 33370, 41276, 42325]);
}

#[test]
fn hazard3_pushes_and_pops_in_the_cycles_of_its_rtl() {
    // cm.push and cm.popret of ra; cm.push, cm.mvsa01, cm.mva01s and cm.popretz with three more; cm.push and cm.pop of all.
    let source = ".option rvc
        csrwi mcountinhibit, 0; la sp, spent + 256; li s5, 100; csrr s4, mcycle
        1: jal 2f; jal 3f; jal 4f; addi s5, s5, -1; bnez s5, 1b
        csrr s5, mcycle; sub s5, s5, s4; sw s5, spent, a0; j 6f
        2: .half 0xb842, 0xbe42
        3: .half 0xb872, 0xac26; jal 2b; .half 0xac66, 0xbc72
        4: .half 0xb8f2; lw a0, 0(sp); .half 0xbaf2; ret
        6: li a0, 0x100000; li a1, 0x5555; 7: sw a1, 0(a0); j 7b
        .balign 4; spent: .word 0";
    spends_on_hazard3(source, [7000, 10900, 8600, 12300]);
}

/// `counts` are with no wait state, one for data, one for fetches, and both.
#[track_caller]
fn spends_on_hazard3(source: &str, counts: [u32; 4]) {
    let sandbox = assembled(0x7fff_ff80, source);
    for ((fetch, data), count) in [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().zip(counts) {
        let memory = format!("name = 'ram', base = 0x7fff_ff80, size = 4096, fetch_wait = {fetch}, data_wait = {data}");
        let finisher = "kind = 'finisher', base = 0x10_0000";
        sandbox.write("bench.toml", format!("memory = [{{ {memory} }}]\ndevice = [{{ {finisher} }}]"));
        run(&sandbox, &format!("--machine bench.toml --core hazard3 --expect spent:u32={count} guest.elf"))
            .assert_success();
    }
}
