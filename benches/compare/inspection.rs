//! What it costs to look into a run: a profile, GDB, a step back, and the commit log.

use std::path::Path;
use std::time::Duration;

use tickrv_testkit::gdb::Server;
use tickrv_testkit::{Runtime, Sandbox, programs};

use crate::table::{Table, millions, milliseconds, ratio};
use crate::{Bench, workloads};

const PROGRAMS: [&str; 6] = ["coremark", "dhrystone", "lua", "zlib", "records", "nbody-1024"];
/// Nothing but calls, and nothing but traps.
const HARDEST: [(&str, u32, Runtime); 3] =
    [("recursion", 4000, Runtime::User), ("takeuchi", 28, Runtime::User), ("traps", 2_000_000, Runtime::Virt)];
const LOGGED_CYCLES: &str = "1e7";

pub fn run(bench: &Bench) {
    let columns = &["plain ms", "profile ms", "time / plain", "GDB ms", "time / plain", "step back ms"];
    let mut tools = Table::new("Profiles and GDB", columns);
    let sandbox = Sandbox::with_tickrv(&bench.tickrv);
    let all = || workloads::INTEGER.iter().chain(&workloads::FLOAT).filter(|it| PROGRAMS.contains(&it.name));
    let build = |it: &workloads::Workload| workloads::guest(it.name, &(it.program)(bench), it.march, Runtime::User);
    let usual = all().filter(|it| bench.wants("inspection", it.name)).map(|it| (it.name, build(it)));
    let hardest = HARDEST.into_iter().filter(|(name, ..)| bench.wants("inspection", name));
    let hardest = hardest
        .map(|(name, size, runtime)| (name, workloads::guest(name, &workloads::own(name, size), "rv32im", runtime)));
    for (name, elf) in usual.chain(hardest) {
        let profiled = || bench.simulate(&elf, &["--profile", "run.folded"]).dir(sandbox.root());
        let [plain, profile] = bench.race([&|| bench.simulate(&elf, &[]), &profiled]);
        profile.assert_prints_as(&plain, name);
        let [run, step_back] = under_gdb(bench, &elf);
        let cells = [
            milliseconds(plain.usage.wall),
            milliseconds(profile.usage.wall),
            ratio(plain.speed_against(&profile)),
            milliseconds(run),
            ratio(run.div_duration_f64(plain.usage.wall)),
            milliseconds(step_back),
        ];
        tools.row(name, &cells);
    }

    let mut history = Table::new("A step back after a long run", &["million instructions", "step back ms"]);
    if bench.wants("inspection", "step-back") {
        let elf = workloads::guest("coremark-long", &programs::coremark(10_000), "rv32imf", Runtime::User);
        history.row("coremark", &[millions(bench.instructions(&elf)), milliseconds(under_gdb(bench, &elf)[1])]);
    }

    let mut logs =
        Table::new("The commit log, to a file", &["million lines", "tickrv ms", "CPU ms", "million lines/s"]);
    for workload in all().filter(|it| bench.wants("commit-log", it.name)) {
        let elf = build(workload);
        let options = ["--log-commits", "commits.log", "--max-cycles", LOGGED_CYCLES];
        let runs = (0..bench.runs).map(|_| {
            // Truncating the last log is not part of writing the next.
            let _ = std::fs::remove_file(sandbox.path("commits.log"));
            bench.simulate(&elf, &options).dir(sandbox.root()).measure().1
        });
        let usage = runs.reduce(|best, next| best.least(next)).expect("at least one run");
        let lines = sandbox.read("commits.log").iter().filter(|&&byte| byte == b'\n').count() as u64;
        let rate = lines as f64 / if bench.cpu { usage.cpu } else { usage.wall }.as_secs_f64() / 1e6;
        logs.row(
            workload.name,
            &[millions(lines), milliseconds(usage.wall), milliseconds(usage.cpu), format!("{rate:.1}")],
        );
    }
}

/// Times by GDB's own clock, so that its start-up is left out: the best run from reset through a breakpoint on `main`
/// to one on `_exit`, and the worst first step back from there.
fn under_gdb(bench: &Bench, elf: &Path) -> [Duration; 2] {
    const CLOCK: &str = "python import time; print('clock', time.monotonic())";
    let commands =
        ["break *main", "break *_exit", CLOCK, "continue", "continue", CLOCK, "reverse-stepi", CLOCK, "kill"];
    let runs = (0..bench.runs).map(|_| {
        let server = Server::start(bench.simulate(elf, &["--gdb", "0"]), "");
        let said = server.gdb(Some(elf), &commands).succeed().assert_stdout_has("Breakpoint 2, ").stdout();
        let clock: Vec<f64> = said.lines().filter_map(|line| line.strip_prefix("clock ")?.parse().ok()).collect();
        [clock[1] - clock[0], clock[2] - clock[1]].map(Duration::from_secs_f64)
    });
    runs.reduce(|all, next| [all[0].min(next[0]), all[1].max(next[1])]).expect("at least one run")
}
