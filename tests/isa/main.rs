//! The instruction set against outside suites and oracles, on every engine.

mod arch_tests;
mod floats;
mod hard_cases;
mod programs;
mod protection;
mod riscv_tests;

use std::path::{Path, PathBuf};

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::{check_all, oracles, repository};

const ENGINES: [&str; 2] = ["interp", "jit"];

/// Our side of the suites: how a test starts and ends, and where it lies.
fn environment() -> PathBuf {
    repository().join("tests/isa/env")
}

/// Builds one assembly test of an outside suite for the `virt` machine.
fn build(source: &Path, march: &str, flags: &[String]) -> PathBuf {
    let compiler = oracles::version(&format!("{}gcc", oracles::GNU_PREFIX));
    let key = (fingerprint(source), march, flags, fingerprint(&environment()), compiler);
    let folder = cached(&name(source), key, |folder| {
        oracles::gnu("gcc")
            .arg(format!("-march={march}_zicsr_zifencei"))
            .arg(if march.starts_with("rv32e") { "-mabi=ilp32e" } else { "-mabi=ilp32" })
            .args(["-nostdlib", "-Wl,--no-warn-rwx-segments", "-o", "test.elf", "-I"])
            .arg(environment())
            .args(flags)
            .arg("-T")
            .arg(environment().join("link.ld"))
            .arg(source)
            .dir(folder)
            .succeed();
    });
    folder.join("test.elf")
}

fn name(source: &Path) -> String {
    source.file_stem().expect("a file").to_string_lossy().into_owned()
}
