//! What each key of a manifest means, and what is said of a wrong one.

use tickrv_testkit::{repository, sandbox};

use crate::{column, countdown, suite, tickrv};

#[test]
fn the_firmware_passes_its_own_checks() {
    let outcome = sandbox!().tickrv_command().arg("test").arg(repository().join("tests/firmware/suite.toml")).succeed();
    outcome.assert_stdout_has(" passed, 0 failed\n");
}

#[test]
fn the_table_has_the_cycles_that_run_gives_on_each_core() {
    let cores = ["cv32e40p", "ibex", "picorv32"];
    let sandbox = suite(&format!("defaults.cores = {cores:?}\ntest = [{{program = 'pass.bin'}}, {{program = 'a.c'}}]"));
    sandbox.write("a.c", "volatile float x = 3; int main(void) { return x * x != 9; }");
    let table = tickrv(&sandbox, "test suite.toml").assert_success().stdout();
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(rows[0], ["test", "result", "cv32e40p", "ibex", "picorv32"]);
    for (row, program) in rows[1..].iter().zip(["pass.bin", "a.c"]) {
        let cycles = cores.map(|core| sandbox.tickrv_json("run", ["--core", core, program]).1["cycles"].to_string());
        assert_eq!(row[..], [program, "ok", &cycles[0], &cycles[1], &cycles[2]]);
    }
}

/// Prints a line on each stream, leaves 1.5 in `result`, and exits with 3 after fewer than 100 cycles.
const TALKER: &str = r#"
    .globl _start; _start: li a7, 64; li a0, 1; la a1, text; li a2, 10; ecall
    li a0, 2; li a2, 3; ecall; li a0, 3; li a7, 93; ecall
    .data; result: .float 1.5; text: .ascii "one\r\ntwo!\n""#;

#[test]
fn each_check_passes_when_it_holds_and_says_why_when_it_does_not() {
    let checks = [
        ("", ""),
        ("status = 0", "expected status 0, found 3"),
        ("stop = 'trap'", "expected to stop by \"trap\", found \"exit\""),
        ("stdout = \"one\\ntwo!\\n\"", ""),
        ("stdout = \"one\\ntwo?\\n\"", r#"stdout differs at line 2: found "two!\n", expected "two?\n""#),
        ("stdout = \"one\\n\"", "expected the end of the output"),
        ("stdout = ''", "stdout differs at line 1"),
        ("stdout_file = 'golden.txt'", ""),
        ("stdout_file = 'trap.bin'", "from byte 0 on"),
        ("stdout_file = 'missing.txt'", "missing.txt: cannot read"),
        ("stdout_contains = ['two', \"e\\nt\"]", ""),
        ("stdout_contains = 'three'", "stdout does not contain \"three\""),
        ("stderr = 'one'", ""),
        ("stderr_contains = 'two'", "stderr does not contain"),
        ("expect = ['result:f32=1.4~0.11', 'result+2:x16=0x3fc0']", ""),
        ("expect = 'result:f32=1.4~0.09'", "result is 1.5, and was expected within 0.09 of 1.4"),
        ("expect = 'absent:u8=0'", "there is no symbol `absent`"),
        ("budget = 1e2", ""),
        ("budget = 5", "over its budget of 5"),
        ("cores = 'ibex'\nbudget = { ibex = 5, picorv32 = 1000 }", "over its budget of 5"),
        ("max_cycles = 5", "found 124"),
        ("max_cycles = 5\nstop = 'cycle-limit'", ""),
        ("machine = 'virt'", "has no memory"),
        ("cores = 'rocket'", "the built-in cores are"),
    ];
    let tests = checks.iter().enumerate().map(|(index, (keys, _))| format!("[[test]]\nname = '{index}'\n{keys}\n"));
    let sandbox = suite(&format!("[defaults]\nprogram = 'talker.elf'\nstatus = 3\n{}", tests.collect::<String>()));
    sandbox.assemble("talker.elf", 0x1_0000, TALKER);
    sandbox.write("golden.txt", "\u{feff}one\r\ntwo!\r\n");
    let (outcome, results) = sandbox.tickrv_json("test", ["suite.toml"]);
    let outcome = outcome.assert_status(1);
    for ((keys, problem), test) in checks.iter().zip(results["tests"].as_array().unwrap()) {
        assert_eq!(test["result"] == "passed", problem.is_empty(), "{keys}: {test}");
        assert!(test["problems"][0].as_str().unwrap_or("").contains(problem), "{keys}: {test}");
        assert!(outcome.stderr().contains(problem), "{outcome}");
    }
}

#[test]
fn a_budget_may_be_met_exactly() {
    let sandbox = suite("");
    sandbox.write("idle.bin", [&countdown(10, 0)[..12], &0x6f_u32.to_le_bytes()].concat());
    let cycles = sandbox.tickrv_json("run", ["idle.bin"]).1["cycles"].as_u64().unwrap();
    for (budget, status) in [(cycles, 0), (cycles - 1, 1)] {
        sandbox.write("suite.toml", format!("[[test]]\nprogram = 'idle.bin'\nbudget = {budget}"));
        tickrv(&sandbox, "test suite.toml").assert_status(status);
    }
}

#[test]
fn paths_start_from_the_manifest_and_each_makes_a_test_of_every_match() {
    let sandbox = sandbox!();
    let write = |name: &str, text: &str| sandbox.write(format!("é [1]/{name}"), text);
    write("s.toml", "[[test]]\nname = 'unit'\neach = 't/*.c'\nsources = 'two.c'\nflags = ['-Iinc', '-DONE=1']");
    write("inc/two.h", "int two(void);");
    write("two.c", "int two(void) { return 2; }");
    write("t/b.c", "#include <two.h>\nint main(void) { return two() - ONE; }");
    write("t/a.c", "#include <two.h>\nint main(void) { return two() - 2 * ONE; }");
    write("t/._a.c", "not C");
    let (outcome, results) = sandbox.tickrv_json("test", ["é [1]/s.toml"]);
    outcome.assert_status(1);
    assert_eq!(column(&results, "name"), ["unit/t/a.c", "unit/t/b.c"]);
    assert_eq!(column(&results, "exit_code"), [0, 1]);
}

#[test]
fn a_wrong_manifest_is_refused_with_its_line_before_anything_runs() {
    let wrong = [
        ("format = 2\nfuture = true", "this manifest has format 2"),
        ("", "lists no tests"),
        ("[[test]]\nprogramme = 'a'", "suite.toml:2"),
        ("[[test]]\nname = 'a'", "needs `program`, `sources` or `each`"),
        ("[[test]]\nprogram = 'a'\n[[test]]\nprogram = 'a'", "two tests are named `a`"),
        ("[[test]]\neach = '*.elf'", "no file matches `*.elf`"),
        ("[[test]]\nprogram = 'a'\nexpect = ['x:f33=1']", "`f33` is no type"),
        ("[[test]]\nprogram = 'a'\nstatus = 256", "suite.toml:3"),
        ("[[test]]\nprogram = 'a'\ntimeout = 0", "seconds are above 0"),
        ("[[test]]\nprogram = 'a'\nbudget = -1", "whole number"),
        ("[[test]]\nprogram = 'a'\ncores = ['ibex']\nbudget = { ibx = 1 }", "no number for the core `ibex`"),
        ("[[test]]\nprogram = 'a'\ncores = []", "would never run"),
        ("[[test]]\nprogram = 'a.elf'\nflags = ['-O1']", "is not a source file"),
        ("[[test]]\nprogram = 'a'\nstdout = ''\nstdout_file = 'b'", "not both"),
    ];
    let sandbox = sandbox!();
    for (manifest, cause) in wrong {
        sandbox.write("suite.toml", manifest);
        let outcome = tickrv(&sandbox, "test suite.toml").assert_status(2).assert_stdout("");
        outcome.assert_stderr_has("suite.toml").assert_stderr_has(cause);
    }
}
