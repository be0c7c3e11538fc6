//! `tickrv nbody`.

use approx::assert_abs_diff_eq;
use tickrv_testkit::serde_json::Value;
use tickrv_testkit::{Sandbox, oracles, sandbox};

const KERNEL: &str = include_str!("../../firmware/nbody/gravity.c");

fn nbody(sandbox: &Sandbox, arguments: &str) -> Value {
    let (outcome, report) = sandbox.tickrv_json("nbody", arguments.split_whitespace());
    outcome.assert_success().assert_stderr_has("passed");
    report
}

fn number(report: &Value, key: &str) -> f64 {
    report[key].as_f64().unwrap_or_else(|| panic!("no number `{key}` in {report}"))
}

#[test]
fn the_built_in_model_gives_minus_a_half_on_every_toolchain_core_and_machine() {
    let sandbox = sandbox!();
    for arguments in [
        "",
        "--toolchain gcc",
        "--toolchain clang",
        "--core ibex",
        "--core picorv32",
        "--isa rv32em_zfinx",
        "--machine virt",
        "--machine open",
    ] {
        let report = nbody(&sandbox, arguments);
        assert_abs_diff_eq!(number(&report, "potential_energy"), -0.5, epsilon = 1e-6);
        assert_eq!(report["standard_units"], true);
        assert!(number(&report, "cycles") > 128.0 * 127.0 * 20.0);
    }
}

#[test]
fn double_precision_gives_minus_a_half_to_fourteen_digits() {
    let sandbox = sandbox!();
    for arguments in ["", "--core ibex --toolchain clang", "--isa rv32imfd", "--isa rv32gc --toolchain gcc --steps 2"] {
        let report = nbody(&sandbox, &format!("--precision double {arguments}"));
        assert_abs_diff_eq!(number(&report, "potential_energy"), -0.5, epsilon = 1e-14);
        assert_eq!(number(&report, "tolerance"), 148.0 * f64::EPSILON);
        assert_eq!(report["precision"], "double");
        assert_eq!(number(&report, "instructions") < 2e6, arguments.contains("--isa"), "{arguments}");
    }
    // The sun and the earth in SI units, which overflow a float.
    sandbox.write("pair.txt", "2e30 0 0 0 0 0 0\n6e24 1.5e11 0 0 0 0 0\n");
    let energy = number(&nbody(&sandbox, "--precision double pair.txt"), "potential_energy");
    assert_abs_diff_eq!(energy / -8e43, 1.0, epsilon = 1e-15);

    sandbox.write("kernel.c", KERNEL.replace("return root;", "return (float)root;"));
    let outcome = sandbox.tickrv(["nbody", "--precision", "double", "--kernel", "kernel.c"]);
    outcome.assert_status(1).assert_stderr_has("potentials differ");
}

#[test]
fn the_kept_image_runs_alone_and_takes_the_same_cycles() {
    let sandbox = sandbox!();
    let report = nbody(&sandbox, "--keep kept");
    let expectation = format!("{:#x}:f32=-0.5~1e-6", oracles::symbol(&sandbox.path("kept/nbody.elf"), "res"));
    let (outcome, alone) =
        sandbox.tickrv_json("run", ["--engine", "interp", "--expect", &expectation, "kept/nbody.bin"]);
    outcome.assert_success();
    assert_eq!(alone["cycles"], report["cycles"]);
}

#[test]
fn broken_kernels_fail() {
    let sandbox = sandbox!();
    sandbox.write("kernel.c", KERNEL);
    nbody(&sandbox, "--kernel kernel.c");
    for (right, wrong, complaint) in [
        ("potential -= depth", "potential += depth", "the potential energy is 0.5"),
        ("az += pull * dz", "az -= pull * dz", "accelerations differ"),
        ("fsqrt.s %0, %1", "fmv.s %0, %1", "128 of 128 potentials differ"),
        ("return root;", "return root * 1.0001f;", "128 of 128 potentials differ"),
        ("if (j == i) continue;", "", "is not finite"),
    ] {
        assert!(KERNEL.contains(right));
        sandbox.write("kernel.c", KERNEL.replace(right, wrong));
        let (outcome, report) = sandbox.tickrv_json("nbody", ["--kernel", "kernel.c"]);
        outcome.assert_status(1).assert_stderr_has("FAILED").assert_stderr_has(complaint);
        assert_eq!(report["passed"], false);
    }
}

#[test]
fn softened_and_scaled_models_are_judged_by_the_hosts_sum() {
    let sandbox = sandbox!();
    sandbox.write("pair.txt", "2 0 0 0 0 0 0\n3 0 3 0 0 0 0\n");
    assert_abs_diff_eq!(number(&nbody(&sandbox, "pair.txt"), "potential_energy"), -2.0, epsilon = 1e-6);
    assert_abs_diff_eq!(number(&nbody(&sandbox, "pair.txt --softening 4"), "potential_energy"), -1.2, epsilon = 1e-6);
    sandbox.tickrv(["nbody", "pair.txt"]).assert_stderr_has("not in standard units (total mass 5.0)");
    sandbox.tickrv(["nbody", "--softening", "0.01"]).assert_success().assert_stderr_has("softened by 0.01");
    sandbox.write("one.txt", "1 0 0 0 0 0 0");
    assert_eq!(number(&nbody(&sandbox, "one.txt --steps 3"), "potential_energy"), 0.0);
}

#[test]
fn leapfrog_is_of_second_order_and_is_plotted() {
    let sandbox = sandbox!();
    sandbox.write("orbit.txt", "0.5 -0.5 0 0 0 -0.4 0\n0.5 0.5 0 0 0 0.4 0\n");
    let drift = |arguments: &str| number(&nbody(&sandbox, arguments), "largest_energy_drift");
    let ratio = drift("orbit.txt --steps 100 --time-step 0.04") / drift("orbit.txt --steps 200 --time-step 0.02");
    assert_abs_diff_eq!(ratio, 4.0, epsilon = 0.2);
    assert!(drift("orbit.txt --steps 2501") < 1e-4);
    assert!(drift("--softening 0.05 --steps 20 --plot plot.svg") < 1e-5);
    let plot = sandbox.text("plot.svg");
    assert!(plot.contains("Energy drift") && plot.matches("<circle").count() > 200);
}

#[test]
fn a_run_that_is_cut_short_is_not_judged() {
    let (outcome, report) = sandbox!().tickrv_json("nbody", ["--max-cycles", "1000"]);
    outcome.assert_status(124);
    assert_eq!(report["potential_energy"], Value::Null);
}

#[test]
fn a_cold_run_builds_no_more_of_the_runtime_than_its_start_and_end() {
    let sandbox = sandbox!();
    let run =
        || sandbox.tickrv_command().env("TICKRV_CACHE_DIR", sandbox.path("cache")).args(["nbody", "-v"]).succeed();
    assert_eq!(run().stderr().matches(".c' -o ").count(), 4, "gravity.c, main.c, exit.c and stop.c");
    assert_eq!(run().stderr().matches(".c' -o ").count(), 0);
}
