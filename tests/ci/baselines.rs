//! Saving cycle counts, and comparing with them.

use crate::{column, countdown, suite, tickrv};

const TWO_TESTS: &str = "test = [{ name = 'a.\"b\"', program = 'a.bin' }, { program = 'pass.bin', cores = 'ibex' }]";

#[test]
fn only_more_cycles_than_the_tolerance_allows_fail() {
    let sandbox = suite(TWO_TESTS);
    sandbox.write("a.bin", countdown(1000, 0));
    let (_, saved) = sandbox.tickrv_json("test", ["--save-baseline", "base.toml", "suite.toml"]);
    let (outcome, same) = sandbox.tickrv_json("test", ["--baseline", "base.toml", "suite.toml"]);
    outcome.assert_success().assert_stdout_has("0 slower, 0 faster and 0 new");
    assert_eq!(column(&same, "baseline_cycles"), column(&saved, "cycles"));

    sandbox.write("a.bin", countdown(1020, 0));
    let compare = |more: &str| tickrv(&sandbox, &format!("test --baseline base.toml {more}suite.toml"));
    compare("").assert_status(1).assert_stdout_has("(+2.00%)").assert_stderr_has("more than the baseline's");
    compare("--tolerance 1.9% ").assert_status(1);
    compare("--tolerance 2.1 ").assert_success().assert_stdout_has("1 slower");
    sandbox.write("a.bin", countdown(500, 0));
    compare("").assert_success().assert_stdout_has("1 faster");
}

#[test]
fn saving_keeps_the_entries_of_tests_that_failed_or_did_not_run() {
    let sandbox = suite(TWO_TESTS);
    sandbox.write("a.bin", countdown(1000, 0));
    tickrv(&sandbox, "test --save-baseline base.toml suite.toml").assert_success();
    let saved = sandbox.text("base.toml");
    sandbox.write("a.bin", countdown(1, 1));
    tickrv(&sandbox, "test --save-baseline base.toml --shard 1/2 suite.toml").assert_status(1);
    assert_eq!(sandbox.text("base.toml"), saved);
}

#[test]
fn a_baseline_of_format_1_opens_and_a_later_or_missing_one_is_refused() {
    let sandbox = suite("[[test]]\nprogram = 'pass.bin'");
    let compare = || tickrv(&sandbox, "test --baseline base.toml suite.toml");
    compare().assert_status(2).assert_stderr_has("base.toml: cannot read");
    sandbox.write("base.toml", "format = 1\n\n[cycles.\"pass.bin\"]\ncv32e40p = 7\n");
    compare().assert_status(1).assert_stderr_has("the baseline's 7");
    sandbox.write("base.toml", "format = 1\n\n[cycles.other]\ncv32e40p = 7\n");
    compare().assert_success().assert_stderr_has("nothing was compared");
    sandbox.write("base.toml", "format = 2\ncounts = []");
    compare().assert_status(2).assert_stderr_has("has format 2");
}
