//! The Python package, judged by pytest.

use std::path::Path;
use std::time::Duration;

use tickrv_testkit::{Command, Sandbox, packages, sandbox, thorough};

use crate::{folder, installation};

fn pytest(python: Command, sandbox: &Sandbox) {
    let options = [
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        "-W",
        "error",
        "--import-mode=importlib",
        "--basetemp",
    ];
    python.dir(sandbox.root()).args(options).args([sandbox.path("pytest"), folder().join("python")]).succeed();
}

#[test]
fn the_types_are_those_of_the_module() {
    let sandbox = sandbox!();
    installation().reach(sandbox.command("python3")).args(["-m", "mypy.stubtest", "tickrv._native"]).succeed();
}

/// A wheel needs a release build, so only `make verify` makes one.
#[test]
fn the_package_passes_its_tests() {
    pytest(installation().reach(Command::new("python3")), &sandbox!());
    if thorough() {
        check_wheel();
    }
}

fn check_wheel() {
    let (sandbox, source) = (sandbox!(), tickrv_testkit::checkout());
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("install");
    sandbox.command("python3").args(["-m", "venv", "venv"]).succeed();
    let pip = sandbox.command(sandbox.path("venv/bin/pip")).dir(source.root()).env("CARGO_TARGET_DIR", target);
    pip.args(["install", "."]).time_limit(Duration::from_secs(3600)).succeed();
    drop(source);

    let command = Sandbox::with_tickrv(&sandbox.path("venv/bin/tickrv"));
    assert_eq!(command.tickrv_json("nbody", ["-q"]).1["passed"], true);
    let python = || sandbox.command(sandbox.path("venv/bin/python")).env("TICKRV_CACHE_DIR", sandbox.path("cache"));
    let tags = "import importlib.metadata as m; print(m.distribution('tickrv').read_text('WHEEL'))";
    python().args(["-c", tags]).succeed().assert_stdout_has("Tag: cp311-abi3-");
    pytest(python().env("PYTHONPATH", packages::python_tools()), &sandbox);
}
