//! Csmith's random programs, built with our compiler and runtime, print what GCC's builds do.

use tickrv_testkit::{parallel_map, sandbox, thorough};

use crate::csmith_programs::{Generated, INCLUDE, generate};
use crate::{build, check_all, run, run_with, targets};

/// The programs take these in turn.
const SETTINGS: [&str; 10] = [
    "-O2 -march=rv32imf",
    "-O0 -march=rv32imf",
    "-O2 -march=rv32imafc -g",
    "-Os -march=rv32imc",
    "-O2 -march=rv32i",
    "-O3 -march=rv32imf",
    "-O2 -march=rv32im_zba_zbb_zbs_zicond",
    "-O1 -march=rv32imf",
    "-O2 -march=rv32imf -flto",
    "-O2 -march=rv32imf -mcmodel=medany",
];

/// The first `count` seeds whose programs end.
fn programs(count: usize) -> Vec<(usize, Generated)> {
    let (mut programs, mut next) = (Vec::new(), 1);
    while programs.len() < count {
        let seeds = next..next + count - programs.len();
        next = seeds.end;
        programs.extend(parallel_map(seeds, |seed| Some((seed, generate(seed)?))).into_iter().flatten());
    }
    programs
}

fn agrees(seed: usize, Generated { source, output }: &Generated, settings: &str) -> Result<(), String> {
    let (sandbox, path) = (sandbox!(), source.to_string_lossy());
    let mut outcome = build(&sandbox, "builtin", settings.split(' ').chain(["-w", INCLUDE, &path]));
    if outcome.succeeded() {
        // Csmith points plain pointers at packed members, which no compiler can know to be misaligned.
        let is_packed = std::fs::read_to_string(source).unwrap().contains("#pragma pack");
        outcome = if is_packed { run_with(&sandbox, &[]) } else { run(&sandbox) };
    }
    if outcome.succeeded() && outcome.stdout() == *output {
        return Ok(());
    }
    Err(format!("seed {seed}, {settings} {path}\nours: {outcome}GCC's: {output}"))
}

#[test]
fn random_programs_agree_with_gcc() {
    check_all(programs(if thorough() { 2000 } else { 20 }), |(seed, program)| {
        agrees(seed, &program, SETTINGS[seed % SETTINGS.len()])
    });
}

/// Here the C library is picolibc, as GCC built it.
#[test]
fn other_targets_agree_with_gcc() {
    check_all(programs(if thorough() { 2000 } else { 16 }), |(seed, program)| {
        let target = targets::ALL[seed % targets::ALL.len()];
        let level = [target.level, "-O0", target.level, "-O3"][seed / targets::ALL.len() % 4];
        agrees(seed, &program, &format!("{level} {} --libc picolibc", target.flags().join(" ")))
    });
}
