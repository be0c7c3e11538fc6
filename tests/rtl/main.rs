//! tickrv's cycle counts against the RTL of four designs, under Verilator.

mod compare;
mod coprocessor;
mod examples;
mod fitting;
mod guests;
mod images;
mod lockstep;
mod protection;
mod random;
mod refitting;
mod rtl;
mod sweep;
mod vexriscv;

use tickrv_testkit::{Program, check_all, programs, thorough};
use tickrv_timing::Core;

use compare::Case;
use guests::{Build, COMPRESSED, Guest, PLAIN};
use random::FloatDivision;
use rtl::{CORES, CV32E40P, Design, IBEX, PICORV32_C, Rtl, WAITS, Waits};

/// Core files of the kind that users write, for other settings of the same designs.
const DESCRIBED: [Rtl; 2] = [
    Rtl {
        design: Design::Ibex,
        parameters: ".WritebackStage(1),.BranchTargetALU(1),.RV32M(ibex_pkg::RV32MSingleCycle)",
        core: "tests/rtl/cores/ibex-three-stage.toml",
    },
    Rtl {
        design: Design::Picorv32,
        parameters: ".ENABLE_FAST_MUL(1),.ENABLE_DIV(1)",
        core: "tests/rtl/cores/picorv32-small.toml",
    },
];

fn builds(design: Design, levels: &[&'static str]) -> Vec<Build> {
    let kinds = [PLAIN, COMPRESSED].into_iter().filter(|build| !build.compressed || design.has_compressed());
    kinds.flat_map(|build| levels.iter().map(move |&level| Build { level, ..build })).collect()
}

/// The programs for `design`: all of them in a long campaign, else the short ones.
fn workloads(design: Design) -> Vec<Program> {
    let mut all = guests::workloads(design);
    let soft_float = |name: &str| name == "spmv" || design != Design::Cv32e40p && ["nbody", "libm"].contains(&name);
    let long = |name: &str| soft_float(name) || ["coremark", "qsort", "rsort"].contains(&name);
    all.retain(|program| thorough() || !long(&program.name));
    all
}

/// Every pairing in a long campaign; else each of `left` once, taking `right` in turn.
fn pairings<L: Clone, R: Clone>(left: &[L], right: &[R]) -> Vec<(L, R)> {
    let turns = if thorough() { right.len() } else { 1 };
    let pair = |turn| left.iter().cloned().zip(right.iter().cloned().cycle().skip(turn));
    (0..turns).flat_map(pair).collect()
}

fn seeds() -> std::ops::Range<u64> {
    0..if thorough() { 200 } else { 8 }
}

#[test]
fn workloads_are_exact() {
    let mut cases = Vec::new();
    for rtl in CORES {
        let builds = builds(rtl.design, &["-O2", "-Os", "-O0"]);
        cases.extend(
            pairings(&workloads(rtl.design), &builds).into_iter().map(|(program, build)| (rtl, program, build)),
        );
    }
    check_all(cases, |(rtl, program, build)| {
        Case::new(rtl, Guest::compiled(rtl.design, &program, build)).check_exactly()
    });
}

#[test]
fn coremark_is_exact() {
    check_all(CORES, |rtl| {
        let build = Build { compressed: rtl.design.has_compressed(), ..PLAIN };
        Case::new(rtl, Guest::compiled(rtl.design, &programs::coremark(1), build)).check_exactly()
    });
}

#[test]
fn random_programs_are_exact() {
    let cases = CORES.into_iter().flat_map(|rtl| seeds().map(move |seed| (rtl, seed)));
    check_all(cases, |(rtl, seed)| {
        Case::new(rtl, Guest::random(rtl.design, seed, FloatDivision::None)).check_exactly()
    });
}

#[test]
fn random_programs_with_float_division_are_exact_or_very_close() {
    let case = |seed, kind| Case::new(CV32E40P, Guest::random(Design::Cv32e40p, seed, kind));
    check_all(seeds(), |seed| case(seed, FloatDivision::Modelled).check_exactly());
    check_all(seeds(), |seed| case(seed, FloatDivision::Any).check_within(0.0005));
}

#[test]
fn float_latencies_are_exact_at_their_edges() {
    let program = guests::float_latency(if thorough() { 20_000 } else { 1000 });
    check_all([Case::new(CV32E40P, Guest::compiled(Design::Cv32e40p, &program, PLAIN))], |case| case.check_exactly());
}

#[test]
fn wait_states_cost_what_they_do_on_the_rtl() {
    let mut cases = Vec::new();
    for rtl in CORES {
        let guests = pairings(&workloads(rtl.design), &builds(rtl.design, &["-O2"]));
        cases.extend(pairings(&guests, &WAITS).into_iter().map(|(guest, waits)| (rtl, guest, waits)));
    }
    check_all(cases, |(rtl, (program, build), waits)| {
        Case { rtl, guest: Guest::compiled(rtl.design, &program, build), waits }.check_exactly()
    });
}

#[test]
fn random_programs_with_wait_states_are_close() {
    let seeds: Vec<u64> = seeds().take(40).collect();
    let cases = CORES.into_iter().flat_map(|rtl| pairings(&seeds, &WAITS).into_iter().map(move |pair| (rtl, pair)));
    check_all(cases, |(rtl, (seed, waits))| {
        Case { rtl, guest: Guest::random(rtl.design, seed, FloatDivision::Any), waits }.check_within(0.01)
    });
}

/// The boundary falls within the code, so that calls and returns cross it; or between the code and the data.
#[test]
fn slow_memory_beside_fast_memory_is_within_one_percent() {
    let layouts = [0x400, 0x1000, 0x4080].map(|slow_bytes| [2, 3].map(|index| Waits { slow_bytes, ..WAITS[index] }));
    check_all(pairings(layouts.as_flattened(), &CORES), |(waits, rtl)| {
        let build = Build { compressed: rtl.design.has_compressed(), ..PLAIN };
        Case { rtl, guest: Guest::compiled(rtl.design, &programs::dhrystone(50), build), waits }.check_within(0.01)
    });
}

#[test]
fn timer_interrupts_are_within_one_percent() {
    let mut cases = Vec::new();
    for rtl in [CV32E40P, IBEX] {
        let programs = [programs::dhrystone(50), guests::sleeper(), guests::nbody(8)];
        let settings = [(151, Waits::NONE), (1009, Waits::NONE), (503, WAITS[1]), (503, WAITS[2])];
        cases.extend(pairings(&programs, &settings).into_iter().map(|(program, setting)| (rtl, program, setting)));
    }
    check_all(cases, |(rtl, program, (period, waits))| {
        let guest = Guest::compiled(rtl.design, &program, Build { timer_period: Some(period), ..COMPRESSED });
        Case { rtl, guest, waits }.check_within(0.01)
    });
}

#[test]
fn described_cores_are_exact() {
    let cases = (DESCRIBED.into_iter().chain([PICORV32_C]))
        .flat_map(|rtl| [programs::dhrystone(50), programs::coremark(1)].map(|program| (rtl, program)));
    check_all(cases, |(rtl, program)| {
        let build = Build { compressed: rtl.has_compressed(), ..PLAIN };
        Case::new(rtl, Guest::compiled(rtl.design, &program, build)).check_exactly()
    });
}

#[test]
fn a_wrong_core_file_is_caught_at_its_first_mistake() {
    let case = Case::new(IBEX, Guest::random(Design::Ibex, 0, FloatDivision::None));
    let text = include_str!("../../sim/timing/cores/ibex.toml").replace("mulh = 4", "mulh = 5");
    let report = case.first_difference(Core::parse("wrong.toml", &text).unwrap()).expect("a difference");
    let culprit = report.lines().rev().nth(1).unwrap();
    assert!(report.starts_with("cycle mismatch") && culprit.contains("mulh"), "{report}");
}
