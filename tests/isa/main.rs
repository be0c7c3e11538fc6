//! The instruction set against outside suites and oracles, on every engine.

mod arch_tests;
mod floats;
mod programs;
mod riscv_tests;

use std::path::{Path, PathBuf};

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::{oracles, parallel_map, repository};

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
            .args(["-mabi=ilp32", "-nostdlib", "-Wl,--no-warn-rwx-segments", "-o", "test.elf", "-I"])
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

/// Checks every item, and only then fails, with all the complaints.
fn check_all<T: Send>(items: impl IntoIterator<Item = T>, check: impl Fn(T) -> Result<(), String> + Sync) {
    let results = parallel_map(items, check);
    let total = results.len();
    let complaints: Vec<String> = results.into_iter().filter_map(Result::err).collect();
    assert!(complaints.is_empty(), "{} of {total} failed:\n\n{}", complaints.len(), complaints.join("\n\n"));
}
