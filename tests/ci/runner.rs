//! How a suite runs: isolation, Ctrl-C, shards and the reports.

use std::fs;

use tickrv_testkit::serde_json::{self, Value, json};
use tickrv_testkit::{Sandbox, tickrv_path};

use crate::{Running, column, countdown, signal, suite, tickrv, wait_for};

#[test]
fn no_crash_or_hang_stops_the_other_tests() {
    let sandbox = suite(
        "test = [
            { program = 'trap.bin' },
            { program = 'busy.bin', timeout = 0.2 },
            { program = 'busy.bin', name = 'on a budget', budget = 1000 },
            { program = 'wrong.c' },
            { program = 'absent.elf' },
            { program = 'pipe', timeout = 0.1 },
            { program = 'pass.bin' },
        ]",
    );
    sandbox.write("wrong.c", "int main(void) { return undeclared_name; }");
    sandbox.command("mkfifo").arg("pipe").succeed();
    let (outcome, results) = sandbox.tickrv_json("test", ["-j1", "suite.toml"]);
    assert_eq!(column(&results, "result"), ["failed", "failed", "failed", "error", "error", "failed", "passed"]);
    let causes = ["illegal instruction", "`timeout` of 200ms", "still running after 10", "undeclared_name", "stuck"];
    causes.into_iter().fold(outcome.assert_status(1), |outcome, cause| outcome.assert_stderr_has(cause));
}

/// Starts a suite of three, and waits until the second, which never ends, has made the file `begun`.
fn stuck_in_the_second_test() -> (Sandbox, Running) {
    let sandbox = suite(
        "test = [{ program = 'pass.bin' }, { program = 'a.elf', allow_dir = '.' }, { program = 'three.bin', status = 3 }]",
    );
    let source = r#"la a0, name; li a1, 0x601; li a7, 1024; ecall; 1: addi t0, t0, 1; j 1b; name: .asciz "begun""#;
    sandbox.assemble("a.elf", 0x1_0000, source);
    let running = Running::start(sandbox.tickrv_command().args(["test", "-j1", "--json", "r.json", "suite.toml"]));
    wait_for(|| sandbox.path("begun").exists().then_some(()));
    (sandbox, running)
}

fn worker_of(running: &Running) -> u32 {
    let threads = fs::read_dir(format!("/proc/{}/task", running.0.id())).unwrap();
    let children = threads.map(|thread| fs::read_to_string(thread.unwrap().path().join("children")).unwrap());
    children.collect::<String>().trim().parse().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn a_worker_that_is_killed_costs_one_test() {
    let (sandbox, mut running) = stuck_in_the_second_test();
    signal("KILL", worker_of(&running));
    assert_eq!(running.status().code(), Some(1));
    assert_eq!(column(&sandbox.json("r.json"), "result"), ["passed", "error", "passed"]);
}

#[test]
#[cfg(target_os = "linux")]
fn no_worker_outlives_a_suite_that_is_killed() {
    let (_sandbox, running) = stuck_in_the_second_test();
    let status = format!("/proc/{}/status", worker_of(&running));
    drop(running);
    wait_for(|| fs::read_to_string(&status).map_or(true, |status| status.contains("zombie")).then_some(()));
}

#[test]
fn ctrl_c_still_writes_the_reports() {
    let (sandbox, mut running) = stuck_in_the_second_test();
    signal("INT", running.0.id());
    assert_eq!(running.status().code(), Some(130));
    assert_eq!(column(&sandbox.json("r.json"), "result"), ["passed", "skipped", "skipped"]);
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let sandbox = suite("test = [{ program = 'busy.bin', timeout = 0.3 }]");
    let on_a_terminal = sandbox.command("script").args(["-qec", "\"$TICKRV\" test suite.toml", "/dev/null"]);
    let outcome = on_a_terminal.env("TICKRV", tickrv_path!()).env("TERM", "xterm").env("SHELL", "sh").run();
    outcome.assert_status(1).assert_stdout_has(" 0 of 1, ");
}

fn many(count: u32) -> Sandbox {
    let sandbox = suite("[[test]]\neach = 'many/*.bin'\ncores = ['cv32e40p', 'ibex']");
    for index in 1..=count {
        sandbox.write(format!("many/{index:04}.bin"), countdown(index, 0));
    }
    sandbox
}

#[test]
fn shards_under_gnu_parallel_run_every_test_once_and_share_a_baseline() {
    let sandbox = many(50);
    let (_, whole) = sandbox.tickrv_json("test", ["--save-baseline", "whole.toml", "suite.toml"]);
    let command = "test --shard {}/4 --json {}.json --save-baseline parts.toml suite.toml ::: 1 2 3 4";
    let parallel = sandbox.command("parallel").env("PARALLEL_HOME", sandbox.root()).args(["--quote", "-j4"]);
    parallel.arg(tickrv_path!()).args(command.split(' ')).succeed();

    let shards = [1, 2, 3, 4].map(|index| sandbox.json(format!("{index}.json"))["tests"].as_array().unwrap().clone());
    assert_eq!(shards.each_ref().map(Vec::len), [26, 26, 24, 24]);
    let mut tests = shards.concat();
    tests.sort_by_key(|test| test["name"].to_string());
    assert_eq!(Value::from(tests), whole["tests"]);
    assert_eq!(sandbox.text("parts.toml"), sandbox.text("whole.toml"));
}

#[test]
fn filters_and_shards_choose_whole_tests() {
    let sandbox = many(12);
    let outcome = tickrv(&sandbox, "test --list --filter 001 --shard 2/3 suite.toml");
    outcome.assert_success().assert_stdout("many/0010.bin [cv32e40p]\nmany/0010.bin [ibex]\n");
    tickrv(&sandbox, "test --shard 13/13 suite.toml").assert_success().assert_stdout_has("0 passed");
    tickrv(&sandbox, "test --shard 0/2 suite.toml").assert_status(2).assert_stderr_has("I from 1 to N");
    tickrv(&sandbox, "test --filter typo suite.toml").assert_status(2).assert_stderr_has("`typo`");
}

#[test]
fn junit_xml_parses_whatever_the_names_and_the_output_hold() {
    const READ: &str = "import json, xml.etree.ElementTree as E
suite = E.parse('r.xml').getroot().find('testsuite')
cases = [[c.get('name'), [p.tag for p in c], c.findtext('system-out')] for c in suite]
print(json.dumps([[suite.get(key) for key in ('tests', 'failures', 'errors')], cases]))";
    let sandbox = suite(
        r#"test = [{ name = '<b> & "é"', program = 'a.elf' }, { program = 'pass.bin', cores = 'ibex' }, { program = 'no' }]"#,
    );
    let source = r#"li a0, 1; la a1, 1f; li a2, 8; li a7, 64; ecall; li a7, 93; ecall; 1: .ascii "]]>\0\33\377<&""#;
    sandbox.assemble("a.elf", 0x1_0000, source);
    let outcome = tickrv(&sandbox, "test --junit r.xml suite.toml").assert_status(1);
    assert!(!outcome.stderr().contains('\x1b'), "{outcome}");
    let read: Value = serde_json::from_str(&sandbox.command("python3").args(["-c", READ]).succeed().stdout()).unwrap();
    let cases = json!([
        ["<b> & \"é\"", ["properties", "failure", "system-out"], "]]>\u{fffd}\u{fffd}\u{fffd}<&"],
        ["pass.bin [ibex]", ["properties"], null],
        ["no", ["error"], null],
    ]);
    assert_eq!(read, json!([["3", "1", "1"], cases]));
}

#[test]
fn no_report_overwrites_an_input_or_another_report() {
    let sandbox = suite("[[test]]\nprogram = 'pass.bin'");
    sandbox.write("notes.toml", "mine = 1");
    for outputs in ["--json suite.toml", "--junit pass.bin", "--json a --junit ./a", "--save-baseline notes.toml"] {
        tickrv(&sandbox, &format!("test {outputs} suite.toml")).assert_status(2).assert_stdout("");
    }
    assert_eq!((sandbox.read("pass.bin"), sandbox.text("notes.toml")), (countdown(10, 0), "mine = 1".into()));
}
