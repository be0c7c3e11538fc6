//! tickrv inside other programs: the lock-step checker through C and under Verilator, and Python beside the command.

#[path = "../../tests/rtl/lockstep/benches.rs"]
mod benches;

use std::path::PathBuf;

use tickrv_testkit::{Command, Installation, Runtime, Sandbox, Target, programs, repository};

use crate::Bench;
use crate::rtl::Design;
use crate::table::{Table, milliseconds, ratio};

const RUN: &str = "import sys, tickrv; sys.exit(tickrv.Simulator(sys.argv[1]).run().exit_code)";

pub fn run(bench: &Bench) {
    let installation = || Installation::of(&bench.tickrv);
    let python = || installation().reach(Command::new("python3"));
    let (hosts, sandbox) = (repository().join("benches/hosts"), Sandbox::new());

    let mut calls = Table::new("Calls from C and Python", &["ns each", "M a second"]);
    let mut row = |name: &str, time: f64| calls.row(name, &[format!("{time:.0}"), format!("{:.2}", 1e3 / time)]);
    if bench.wants("embedding", "c") {
        installation().compile(&hosts.join("checker.c"), &sandbox.path("checker"));
        let figures = least(bench, || Command::new(sandbox.path("checker")).arg(coremark(30)));
        row("tickrv_check", figures[1]);
        row("tickrv_step", figures[2]);
    }
    if bench.wants("embedding", "python-calls") {
        let figures = least(bench, || {
            python().arg(hosts.join("calls.py")).arg(programs::lua("for i = 1, 1e7 do end").build(&guest(), &["-O2"]))
        });
        row("Simulator.step", figures[0]);
        row("Simulator.call", figures[1]);
    }

    if bench.wants("embedding", "python-run") {
        let mut table = Table::new(
            "`Simulator.run`, beside the command",
            &["Python ms", "of that, import ms", "command ms", "time after import / command"],
        );
        // The interpreter's own path, since `python3` may be a script that looks for it.
        let interpreter = python().args(["-c", "import sys; print(sys.executable)"]).succeed().stdout();
        let (elf, installation) = (coremark(10_000), installation());
        let script = |text: &str| installation.reach(Command::new(interpreter.trim())).args(["-c", text]).arg(&elf);
        let [whole, import, command] =
            bench.sprint([&|| script(RUN), &|| script("import tickrv"), &|| bench.simulate(&elf, &["-q"])]);
        let [whole, import, command] = [whole, import, command].map(|best| best.usage.wall);
        let times = [whole, import, command].map(milliseconds);
        table.row("coremark", &[&times[..], &[ratio((whole - import).div_duration_f64(command))]].concat());
    }

    let columns = &["alone ms", "with RVFI ms", "in lock-step ms", "time / alone", "time / with RVFI"];
    let mut table = Table::new("CoreMark under Verilator", columns);
    for (name, design) in [("picorv32", Design::Picorv32), ("ibex", Design::Ibex)] {
        if bench.wants("embedding", &format!("verilator-{name}")) {
            let elf = benches::load(design, &programs::coremark(5), &sandbox);
            let [alone, held] = [None, Some(&installation())].map(|it| benches::bench(design, &[], it));
            let no_checker = sandbox.path("no_checker.so");
            Command::new("cc").args(["-shared", "-o"]).arg(&no_checker).arg(hosts.join("no_checker.c")).succeed();
            let run = |bench: &PathBuf| sandbox.command(bench).args(benches::plusargs(design, &elf, "cycles"));
            let [alone, unchecked, held] =
                bench.race([&|| run(&alone), &|| run(&held).env("LD_PRELOAD", &no_checker), &|| run(&held)]);
            assert!(held.stdout.contains("has ended with exit code 0"), "{}", held.stdout);
            let times = [&alone, &unchecked, &held].map(|best| milliseconds(best.usage.wall));
            let ratios = [&alone, &unchecked].map(|best| ratio(best.speed_against(&held)));
            table.row(name, &[&times[..], &ratios].concat());
        }
    }
}

fn guest() -> Target {
    Target::guest("rv32im", Runtime::Virt)
}

fn coremark(iterations: u32) -> PathBuf {
    programs::coremark(iterations).build(&guest(), &["-O2"])
}

/// Of each number that a program which times itself prints.
fn least(bench: &Bench, command: impl Fn() -> Command) -> Vec<f64> {
    let figures = |_| command().succeed().stdout().split_whitespace().map(|it| it.parse().expect("a number")).collect();
    let lesser = |old: Vec<f64>, new: Vec<f64>| old.into_iter().zip(new).map(|(old, new)| old.min(new)).collect();
    (0..bench.runs).map(figures).reduce(lesser).expect("a run")
}
