//! What a custom instruction costs beside standard ones, and what loading a description adds to a run.

use std::path::Path;

use tickrv_testkit::{Runtime, repository};

use crate::table::{Table, ratio};
use crate::{Bench, workloads};

/// The difference is a small part of a run that is short already.
const LOADING_ROUNDS: u32 = 50;

pub fn run(bench: &Bench) {
    let mut table = Table::new("Custom instructions", &["custom ms", "standard ms", "added ms", "time / standard"]);
    let option = format!("--extension={}", repository().join("firmware/extensions/xlovetech.isa").display());
    let guest = |name: &str, program| workloads::guest(name, &program, "rv32imf", Runtime::User);
    let mut row = |name: &str, rounds: u32, custom: &Path, standard: &Path| {
        let [custom, standard] =
            bench.race_rounds(rounds, [&|| bench.simulate(custom, &[&option]), &|| bench.simulate(standard, &[])]);
        custom.assert_prints_as(&standard, name);
        let [with, without] = [&custom, &standard].map(|best| best.usage.wall.as_secs_f64() * 1e3);
        let times = [with, without, with - without].map(|time| format!("{time:.2}"));
        table.row(name, &[&times[..], &[ratio(standard.speed_against(&custom))]].concat());
    };
    let loops = bench.wants("extensions", "lt.mac").then(|| {
        let program = workloads::own("accumulate", 300_000);
        [guest("accumulate-custom", program.clone().define("CUSTOM")), guest("accumulate", program)]
    });
    if let Some([custom, standard]) = &loops {
        row("lt.mac", bench.runs, custom, standard);
    }
    let empty = bench.wants("extensions", "loading").then(|| guest("start-up", workloads::own("empty", 0)));
    if let Some(empty) = &empty {
        row("loading", LOADING_ROUNDS * bench.runs, empty, empty);
    }
}
