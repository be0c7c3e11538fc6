//! Whole SoCs under Verilator, with a terminal on their UART.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tickrv_testkit::{Command, repository};

pub const TIME_LIMIT: Duration = Duration::from_secs(1800);

pub fn bench_file(name: &str) -> PathBuf {
    repository().join("tests/devices/benches").join(name)
}

/// Verilator, set to build `obj/Vbench` in `folder`: add the sources.
pub fn verilator(folder: &Path, top: &str) -> Command {
    Command::new("verilator")
        .args(["--cc", "--exe", "--build", "-O3", "--no-timing", "--Mdir", "obj", "-o", "Vbench", "--top-module", top])
        .args(["-MAKEFLAGS", "OPT_FAST=-O1", "-Wno-fatal", "-Wno-lint", "-Wno-style"])
        .dir(folder)
        .time_limit(TIME_LIMIT)
}

/// Builds a SoC with benches/uart.cpp, and holds `dialogue` with it. Leaves what it printed in `output`, and the cycle
/// of each prompt in `cycles`.
pub fn converse(folder: &Path, sources: &[PathBuf], cycles_a_bit: f64, dialogue: &[&str]) {
    verilator(folder, "bench").arg(bench_file("uart.cpp")).args(sources).succeed();
    let bench = Command::new(folder.join("obj/Vbench")).arg(cycles_a_bit.to_string()).args(dialogue);
    let outcome = bench.dir(folder).time_limit(TIME_LIMIT).succeed();
    std::fs::write(folder.join("output"), outcome.stdout_bytes()).unwrap();
    std::fs::write(folder.join("cycles"), outcome.stderr()).unwrap();
}
