//! LiteX's six variants of VexRiscv, on Wishbone.

use tickrv_testkit::{check_all, programs, thorough};

use crate::compare::Case;
use crate::guests::{self, Build, Guest, PLAIN};
use crate::random::FloatDivision;
use crate::rtl::{Rtl, VEXRISCV, VEXRISCV_FULL, VEXRISCV_IMAC, VEXRISCVS, Waits};
use crate::{builds, pairings, seeds};

const fn in_bursts(wait: u8) -> Waits {
    Waits { burst: Some(0), ..Waits::everywhere(wait, wait) }
}

const BUSES: [Waits; 7] = [
    Waits::everywhere(1, 1),
    Waits::NONE,
    in_bursts(20),
    Waits::everywhere(5, 5),
    in_bursts(1),
    in_bursts(5),
    Waits::everywhere(20, 20),
];

/// Every variant on every bus in a long campaign. Else each variant once, and the buses in turn from `first` on.
fn settings(first: usize) -> Vec<(Rtl, Waits)> {
    let mut buses = BUSES;
    buses.rotate_left(first % BUSES.len());
    pairings(&VEXRISCVS, &buses)
}

fn compiled(rtl: Rtl, program: &tickrv_testkit::Program, build: Build) -> Guest {
    Guest::compiled(rtl.design, program, Build { compressed: rtl.design.has_compressed(), ..build })
}

/// CoreMark, libm and the soft floats of N-body are each larger than the instruction cache, and the sorts' data is
/// larger than the data cache.
#[test]
fn workloads_are_exact() {
    let mut all = vec![programs::coremark(1), programs::dhrystone(50), guests::libm(1), guests::nbody(4)];
    all.extend(programs::riscv_tests_benchmarks().into_iter().filter(|it| thorough() || it.name == "median"));
    let cases = all.iter().zip(0..).flat_map(|(program, turn)| settings(turn).into_iter().map(move |it| (program, it)));
    check_all(cases, |(program, (rtl, waits))| {
        let levels: &[_] = if thorough() { &["-O2", "-Os"] } else { &["-O2"] };
        let builds = builds(rtl.design, levels)
            .into_iter()
            .filter(|it| thorough() || it.compressed == rtl.design.has_compressed());
        builds
            .map(|build| Guest::compiled(rtl.design, program, build))
            .try_for_each(|guest| Case { rtl, guest, waits }.check_exactly())
    });
}

#[test]
fn random_programs_are_very_close() {
    let cases = seeds()
        .take(if thorough() { 20 } else { 3 })
        .flat_map(|seed| settings(seed as usize * 2).into_iter().map(move |it| (seed, it)));
    check_all(cases, |(seed, (rtl, waits))| {
        Case { rtl, guest: Guest::random(rtl.design, seed, FloatDivision::None), waits }.check_within(0.002)
    });
}

/// The refill of the line after a `fence.i` begins with the flush, and on slow memory it outlasts it.
#[test]
fn a_flush_spares_a_slow_refill() {
    let source = "li s0, 5; .balign 32; 1: .fill 7, 4, 0x13; fence.i; addi s0, s0, -1; bnez s0, 1b
        li a0, 0x100000; li a1, 0x5555; 2: sw a1, 0(a0); j 2b";
    check_all([5, 14, 15, 16, 20], |wait| {
        let guest = Guest::assembled("a flush", VEXRISCV.design, source);
        Case { rtl: VEXRISCV, guest, waits: Waits::everywhere(wait, wait) }.check_exactly()
    });
}

/// The wrong path of `ret` flushes the instruction cache beside a refill, and that of `beq` flushes the data cache.
#[test]
fn flushes_on_a_wrong_path_are_exact() {
    let source = "li s0, 3; .balign 32; 1: .fill 4, 4, 0x13; jal 2f; j 3f; 2: ret; 3: fence.i
        .fill 4, 4, 0x13; beq a4, a4, 4f; .word 0x500f; .fill 3, 4, 0x13; 4: beq a4, a4, 5f; .word 0x500f; 5: nop
        addi s0, s0, -1; bnez s0, 1b; li a0, 0x100000; li a1, 0x5555; 6: sw a1, 0(a0); j 6b";
    check_all([0, 1, 14, 15, 16, 20], |wait| {
        let guest = Guest::assembled("flushes", VEXRISCV.design, source);
        Case { rtl: VEXRISCV, guest, waits: Waits::everywhere(wait, wait) }.check_exactly()
    });
}

/// Zeros pad the end of the code. Neither they nor the other reserved encodings stop the fetch, as illegal ones do.
#[test]
fn reserved_encodings_on_a_wrong_path_are_exact() {
    let words = [0, 0x6081_6101, 0x4002_9c41, 0x1082_0004, 0x6b36_6b36];
    check_all(words.into_iter().flat_map(|word| (2..7).map(move |place| (word, place))), |(word, place)| {
        let source = format!(
            ".option norvc; li s0, 3; 1: jal 2f; addi s0, s0, -1; bnez s0, 1b
            li a0, 0x100000; li a1, 0x5555; 3: sw a1, 0(a0); j 3b
            .balign 32; 2: .fill {place}, 4, 0x13; ret; .word {word}, 0x6b366b36"
        );
        let guest = Guest::assembled("padding", VEXRISCV_IMAC.design, &source);
        Case { rtl: VEXRISCV_IMAC, guest, waits: Waits::everywhere(1, 1) }.check_exactly()
    });
}

#[test]
fn a_shared_bus_is_very_close() {
    check_all(settings(0), |(rtl, waits)| {
        let waits = Waits { is_shared: true, ..waits };
        Case { rtl, guest: compiled(rtl, &programs::dhrystone(50), PLAIN), waits }.check_within(0.002)?;
        Case { rtl, guest: Guest::random(rtl.design, 1, FloatDivision::None), waits }.check_within(0.002)
    });
}

#[test]
fn timer_interrupts_are_very_close() {
    let cases = [
        (VEXRISCV, programs::coremark(1), 503),
        (VEXRISCV_FULL, guests::sleeper(), 1009),
        (VEXRISCV_IMAC, programs::dhrystone(200), 1009),
    ];
    // On the last bus a miss takes a third of the period, and the RTL's own total moves by 3% if that changes by a cycle.
    // On slow memory, the sleeper's handler returns before its store has reached the timer.
    let runs = pairings(&cases, &BUSES[..6]).into_iter().chain([(cases[1].clone(), in_bursts(20))]);
    check_all(runs, |((rtl, program, period), waits)| {
        let guest = compiled(rtl, &program, Build { timer_period: Some(period), ..PLAIN });
        Case { rtl, guest, waits }.check_within(0.002)
    });
}
