//! User mode and PMP beside Ibex's RTL and QEMU.

use std::path::Path;

use tickrv_testkit::cache::{cached, files_with_extension, fingerprint};
use tickrv_testkit::{Program, Runtime, Target, check_all, oracles, packages, sandbox, thorough};

use crate::compare::{Case, ENGINES};
use crate::guests::{COMPRESSED, Guest, flatten, own};
use crate::rtl::{Design, IBEX, Rtl, folder};

const WITH_PMP: [Rtl; 2] = [
    Rtl { design: Design::Ibex, parameters: ".PMPEnable(1),.PMPNumRegions(16)", core: "tests/rtl/cores/ibex-pmp.toml" },
    Rtl {
        design: Design::Ibex,
        parameters: ".PMPEnable(1),.PMPNumRegions(16),.PMPGranularity(2)",
        core: "tests/rtl/cores/ibex-coarse-pmp.toml",
    },
];

fn program(seed: u32, has_pmp: bool) -> Program {
    own("protection").define(format!("SEED={seed}")).define(format!("HAS_PMP={}", u8::from(has_pmp)))
}

/// Lines with `@` are readings of the clock.
fn compare(label: &str, expected: &str, found: &str) -> Result<(), String> {
    let [expected, found] = [expected, found].map(|it| it.lines().filter(|it| !it.contains('@')).collect::<Vec<_>>());
    assert!(expected.len() > 1200, "{label}: the oracle stops after {} lines", expected.len());
    let Some(at) = (0..=expected.len()).find(|&at| expected.get(at) != found.get(at)) else { return Ok(()) };
    let registers = expected[..at].iter().rfind(|line| !line.contains(':'));
    Err(format!("{label}, under {registers:?}:\nexpected {:?}\nfound    {:?}", expected.get(at), found.get(at)))
}

#[test]
fn protection_agrees_with_ibex() {
    let (cores, seeds) = if thorough() { (&WITH_PMP[..], 20) } else { (&WITH_PMP[..1], 2) };
    let cases = cores.iter().chain([&IBEX]).flat_map(|&rtl| (0..seeds).map(move |seed| (rtl, seed)));
    check_all(cases, |(rtl, seed)| {
        let program = program(seed, rtl != IBEX).define("EVERY_ENCODING");
        let case = Case::new(rtl, Guest::compiled(rtl.design, &program, COMPRESSED));
        let (expected, sandbox) = (rtl.run_with_restarts(&case.guest.image), case.sandbox());
        ENGINES.into_iter().try_for_each(|engine| {
            let (found, label) = (case.totals(&sandbox, engine), format!("seed {seed} on {}, {engine}", rtl.core));
            compare(&label, &expected.output, &found.output)?;
            let is_close = found.cycles.abs_diff(expected.cycles) <= expected.cycles / 1000;
            is_close.then_some(()).ok_or(format!("{label}: {} cycles, not {}", found.cycles, expected.cycles))
        })
    });
}

#[test]
fn protection_agrees_with_qemu() {
    check_all(0..if thorough() { 100 } else { 6 }, |seed| {
        let elf = program(seed, true).build(&Target::guest("rv32imac", Runtime::Virt), &["-O2"]);
        let expected = oracles::qemu_system(&elf).args(["-cpu", "rv32,s=false,h=false,mmu=false"]).succeed().stdout();
        ENGINES.into_iter().try_for_each(|engine| {
            let found = sandbox!().tickrv_command().args(["run", "--engine", engine]).arg(&elf).run().stdout();
            compare(&format!("seed {seed}, {engine}"), &expected, &found)
        })
    });
}

fn smepmp_guest(suite: &Path, source: &Path) -> Guest {
    let ours = ["guest/smepmp.ld", "guest/smepmp.c"].map(|name| folder().join(name));
    let compiler = oracles::version(&format!("{}gcc", oracles::GNU_PREFIX));
    let built = cached("smepmp", (fingerprint(source), ours.each_ref().map(|it| fingerprint(it)), compiler), |built| {
        // Their handlers step over four bytes, so nothing may be compressed.
        oracles::gnu("gcc")
            .args(["-march=rv32im_zicsr_zifencei", "-mabi=ilp32", "-O2", "-w", "-nostdlib", "-fno-builtin", "-T"])
            .args(ours)
            .args([&suite.join("crt.S"), source])
            .args(["-Wl,--no-warn-rwx-segments", "-o", "test.elf"])
            .dir(built)
            .succeed();
    });
    let sandbox = sandbox!();
    flatten(&built.join("test.elf"), sandbox.root());
    Guest::new(source.display().to_string(), Design::Ibex, &sandbox.path("image.bin"))
}

/// Ibex's copies of these were moved in memory for a bench that ignores their verdicts, and some no longer pass on any
/// hart. So the verdict, the last trap's cause and the time must be the RTL's.
#[test]
fn the_smepmp_tests_end_as_on_ibex() {
    let suite = packages::ibex().join("vendor/riscv-isa-sim/tests/mseccfg");
    let sources = files_with_extension(&suite.join("gengen_src/outputs"), "c");
    assert_eq!(sources.len(), 744);
    check_all(sources.into_iter().step_by(if thorough() { 1 } else { 25 }), |source| {
        let case = Case::new(WITH_PMP[0], smepmp_guest(&suite, &source));
        let (expected, sandbox) = (case.rtl.run_with_restarts(&case.guest.image), case.sandbox());
        ENGINES.into_iter().try_for_each(|engine| {
            let found = case.totals(&sandbox, engine);
            let agrees = found.status == expected.status && found.cycles.abs_diff(expected.cycles) <= 4;
            agrees.then_some(()).ok_or(format!("{case}, {engine}: {found:?}, not {expected:?}"))
        })
    });
}
