//! A custom instruction whose latency depends on its operands, built in Verilog on PicoRV32's coprocessor port.

use std::fs;
use std::path::PathBuf;

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::{Program, Sandbox, sandbox};

use crate::compare::{Case, ENGINES};
use crate::guests::{Guest, PLAIN};
use crate::rtl::{Design, PICORV32, WAITS, Waits, folder};

const VECTORS: usize = 500;

fn source(name: &str) -> PathBuf {
    folder().join("coprocessor").join(name)
}

/// With the description's exports.
fn exported() -> Sandbox {
    let sandbox = sandbox!();
    let tickrv = |job: &str| sandbox.tickrv_command().args(["extension", job]).arg(source("xcarryless.isa"));
    tickrv("check").succeed();
    tickrv("export").args(["-o", ".", "--count", &VECTORS.to_string()]).succeed();
    sandbox
}

#[test]
fn the_coprocessor_passes_the_exported_vectors() {
    let (sandbox, lines) = (exported(), VECTORS + 2);
    let compiler = sandbox.command("iverilog").args(["-g2012", &format!("-DLINES={lines}"), "xcarryless_pkg.sv"]);
    compiler.args(["coprocessor.sv", "vectors.sv"].map(source)).succeed();
    sandbox.command("vvp").arg("a.out").succeed().assert_stdout(&format!("{lines} passed\n"));
}

#[test]
fn picorv32_with_the_coprocessor_takes_the_cycles_that_tickrv_counts() {
    let exports = exported();
    // A steady place keeps the bench and the guest in the cache.
    let names = ["xcarryless_pkg.sv", "xcarryless.h"];
    let kept = cached("xcarryless", names.map(|name| fingerprint(&exports.path(name))), |folder| {
        names.iter().for_each(|name| _ = fs::copy(exports.path(name), folder.join(name)).unwrap());
    });
    let bench = PICORV32.bench_with(&[kept.join(names[0]), source("coprocessor.sv")]);
    let program = Program::new("coprocessor", [source("guest.c")]).include(kept);
    for waits in [Waits::NONE, WAITS[0]] {
        let case = Case { waits, ..Case::new(PICORV32, Guest::compiled(Design::Picorv32, &program, PLAIN)) };
        let sandbox = case.sandbox();
        let outcome = crate::rtl::command(&bench, &case.guest.image, waits, sandbox.root()).succeed();
        let expected = crate::rtl::totals(&outcome.stdout());
        assert_eq!((expected.status, expected.output.lines().count()), (0, 33 + 2));
        let description = format!("--extension={}", source("xcarryless.isa").display());
        for engine in ENGINES {
            assert_eq!(case.totals_with(&sandbox, &["--engine", engine, &description]), expected, "{case} on {engine}");
        }
    }
}
