//! Prints the tables of docs/cores.md: `cargo bench --bench cores`.
#![expect(dead_code, reason = "the modules are the tests', which use all of them")]

mod compare;
mod guests;
mod random;
mod rtl;

use std::time::Instant;

use tickrv_testkit::{Program, programs};

use compare::Case;
use guests::{Build, Guest, PLAIN};
use rtl::{CORES, Design, Rtl, VEXRISCV, VEXRISCVS, WAITS, Waits};

/// A program at some multiple of its usual size.
type Scalable = fn(u32) -> Program;

const SCALABLE: [(&str, Scalable); 4] = [
    ("N-body", |scale| guests::nbody(32 * scale.isqrt())),
    ("CoreMark", programs::coremark),
    ("Dhrystone", |scale| programs::dhrystone(500 * scale)),
    ("libm", |scale| guests::libm(40 * scale)),
];

/// About how many cycles tickrv's speed is taken over.
const LONG_RUN: u64 = 2_000_000_000;

fn case(rtl: Rtl, program: &Program, build: Build) -> Case {
    Case::new(rtl, Guest::compiled(rtl.design, program, build))
}

/// The RTL's cycles and tickrv's.
fn cycles(case: &Case) -> (u64, u64) {
    (case.rtl.run(&case.guest.image, case.waits).totals().cycles, case.totals(&case.sandbox(), "auto").cycles)
}

/// In millions of cycles a second, over a whole process.
fn speed(run: impl FnOnce() -> u64) -> f64 {
    let began = Instant::now();
    run() as f64 / began.elapsed().as_secs_f64() / 1e6
}

fn exact_counts() {
    println!("| Core | Program | RTL cycles | tickrv cycles | RTL, Mcycles/s | tickrv, Mcycles/s |");
    println!("|---|---|--:|--:|--:|--:|");
    for rtl in CORES {
        for (name, program) in SCALABLE {
            let short = case(rtl, &program(1), PLAIN);
            let (expected, got) = cycles(&short);
            let long = case(rtl, &program((LONG_RUN / expected) as u32), PLAIN);
            let sandbox = long.sandbox();
            let bench = rtl.command(&short.guest.image, Waits::NONE, sandbox.root());
            let slow = speed(|| {
                bench.succeed();
                expected
            });
            let fast = speed(|| long.totals(&sandbox, "auto").cycles);
            println!("| {} | {name} | {expected} | {got} | {slow:.1} | {fast:.0} |", rtl.core);
        }
        let mut short = vec![("riscv-tests' seven benchmarks", programs::riscv_tests_benchmarks())];
        short.extend((rtl.design != Design::Picorv32).then(|| ("Traps", vec![guests::traps()])));
        for (name, programs) in short {
            let counts = programs.iter().map(|program| cycles(&case(rtl, program, PLAIN)));
            let (expected, got) = counts.fold((0, 0), |sums, counts| (sums.0 + counts.0, sums.1 + counts.1));
            println!("| {} | {name} | {expected} | {got} | | |", rtl.core);
        }
    }
}

fn print_row(what: &str, case: &Case) {
    let (expected, got) = cycles(case);
    let error = 100.0 * (got as f64 / expected as f64 - 1.0);
    println!("| {} | {what} | {expected} | {got} | {error:+.3}% |", case.rtl.core);
}

fn waits_and_interrupts() {
    println!("\n| Core | CoreMark with | RTL cycles | tickrv cycles | Error |\n|---|---|--:|--:|--:|");
    for rtl in CORES {
        let row =
            |what: String, build, waits| print_row(&what, &Case { waits, ..case(rtl, &programs::coremark(1), build) });
        for waits in WAITS {
            row(format!("Wait states: {} fetch, {} data", waits.fetch, waits.data), PLAIN, waits);
        }
        if rtl.design != Design::Picorv32 {
            row("An interrupt every 503 cycles".into(), Build { timer_period: Some(503), ..PLAIN }, Waits::NONE);
        }
    }
}

fn vexriscv() {
    println!("\n| Core | CoreMark with | RTL cycles | tickrv cycles | Error |\n|---|---|--:|--:|--:|");
    let (sram, slow) = (Waits::everywhere(1, 1), Waits { burst: Some(0), ..Waits::everywhere(20, 20) });
    let buses = [("20 wait states, in bursts", slow), ("The same, on a shared bus", Waits { is_shared: true, ..slow })];
    let variants = VEXRISCVS.map(|rtl| (rtl, ("1 wait state", sram)));
    for (rtl, (what, waits)) in variants.into_iter().chain(buses.map(|bus| (VEXRISCV, bus))) {
        let build = Build { compressed: rtl.has_compressed(), ..PLAIN };
        print_row(what, &Case { waits, ..case(rtl, &programs::coremark(1), build) });
    }
}

fn main() {
    exact_counts();
    waits_and_interrupts();
    vexriscv();
}
