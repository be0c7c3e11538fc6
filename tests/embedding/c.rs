//! The C library, from programs that pkg-config has linked to it.

use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use tickrv_testkit::{Command, Installation, Sandbox, repository, sandbox, thorough};

use crate::{folder, installation};

#[test]
fn the_header_is_what_cbindgen_makes() {
    let crate_folder = repository().join("bindings/c");
    let config = cbindgen::Config::from_file(crate_folder.join("cbindgen.toml")).unwrap();
    let bindings =
        cbindgen::Builder::new().with_config(config).with_src(crate_folder.join("src/lib.rs")).generate().unwrap();
    let (header, mut made) = (crate_folder.join("tickrv.h"), Vec::new());
    bindings.write(&mut made);
    if env::var_os("TICKRV_WRITE_HEADER").is_some() {
        fs::write(&header, &made).unwrap();
    }
    assert!(fs::read(&header).unwrap() == made, "tickrv.h is out of date: run this test with TICKRV_WRITE_HEADER=1");
    for (compiler, language, standard) in [("cc", "c", "-std=c99"), ("g++", "c++", "-std=c++11")] {
        let flags = ["-x", language, standard, "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"];
        Command::new(compiler).args(flags).arg(&header).succeed();
    }
}

#[test]
fn the_library_exports_only_its_own_names() {
    let library = installation().prefix.join("lib/libtickrv.so");
    let names =
        Command::new("nm").args(["--dynamic", "--defined-only", "--just-symbols"]).arg(library).succeed().stdout();
    assert!(names.contains("tickrv_check") && names.lines().all(|name| name.starts_with("tickrv_")), "{names}");
}

fn host_program(installation: &Installation, name: &str) -> Sandbox {
    let sandbox = Sandbox::with_tickrv(&installation.prefix.join("bin/tickrv"));
    installation.compile(&folder().join(format!("{name}.c")), &sandbox.path("host"));
    sandbox
}

fn check_nbody(installation: &Installation) {
    let sandbox = host_program(installation, "nbody");
    let (outcome, report) = sandbox.tickrv_json("nbody", ["--keep", "."]);
    outcome.assert_success();
    let expected = format!("-0.50000 in {} cycles\n", report["cycles"]);
    sandbox.command(sandbox.path("host")).arg("nbody.elf").succeed().assert_stdout(&expected);
}

/// `make install` needs a release build, so only `make verify` runs it.
#[test]
fn the_installed_library_runs_the_nbody_check() {
    check_nbody(&installation());
    if thorough() {
        let (outside, target) = (sandbox!(), Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("install"));
        let make = Command::new("make")
            .dir(repository())
            .env("CARGO_TARGET_DIR", target)
            .time_limit(Duration::from_secs(3600));
        make.arg("install").arg(format!("PREFIX={}", outside.root().display())).succeed();
        check_nbody(&Installation { prefix: outside.root().to_owned() });
    }
}

fn run_on_guest(host: &str) {
    let sandbox = host_program(&installation(), host);
    let source = folder().join("guest/driven.c");
    sandbox.tickrv_command().args(["build", "-O2", "-g", "-o", "guest.elf"]).arg(source).succeed();
    sandbox.command(sandbox.path("host")).arg("guest.elf").succeed().assert_stdout_has("passed\n");
}

#[test]
fn each_function_works_and_refuses_bad_input() {
    run_on_guest("functions");
}

#[test]
fn the_host_keeps_its_stack_signals_and_float_mode_on_several_threads() {
    run_on_guest("threads");
}
