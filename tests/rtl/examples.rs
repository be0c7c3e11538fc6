//! The built-in machines for the cores' own example systems, against those systems' RTL.

use std::fs;
use std::path::{Path, PathBuf};

use tickrv_testkit::cache::{cached, files_with_extension, fingerprint};
use tickrv_testkit::{Command, Runtime, Sandbox, Target, oracles, packages, sandbox};

use crate::compare::ENGINES;
use crate::rtl::{Design, folder, hex_words, verilate};

fn example_bench(design: Design, top: &str, arguments: &[String]) -> PathBuf {
    let file = folder().join("benches").join(top);
    let key = (fingerprint(&file), fingerprint(&design.package()), oracles::version("verilator"));
    let build = |built: &Path| verilate(built, design, [arguments, &[text(file)]].concat());
    cached("bench-example", key, build).join("Vbench")
}

fn text(path: PathBuf) -> String {
    path.display().to_string()
}

/// Builds `sources` as the simple system's Makefile would, and compares what they print.
fn on_simple_system(sources: &[PathBuf], flags: &[String]) -> String {
    let ibex = packages::ibex();
    let mut arguments = ["shared/rtl", "shared/rtl/sim", "examples/simple_system/rtl"]
        .map(|name| format!("-I{}", text(ibex.join(name))))
        .to_vec();
    arguments.extend(["-DRVFI".into(), text(ibex.join("rtl/ibex_tracer_pkg.sv"))]);
    let bench = example_bench(Design::Ibex, "ibex_example.sv", &arguments);

    let (sandbox, common) = (sandbox!(), ibex.join("examples/sw/simple_system/common"));
    compiler("rv32imac", &sandbox)
        .args(["-ffreestanding", "-I", &text(common.clone()), "-T", &text(common.join("link.ld"))])
        .args(flags)
        .args(["crt0.S", "simple_system_common.c"].map(|name| common.join(name)))
        .args(sources)
        .succeed();
    sandbox.gnu("objcopy", ["-O", "binary", "program.elf", "image.bin"]);
    sandbox.write("image.hex", hex_words(&sandbox.read("image.bin")));
    sandbox.command(bench).args(["+image=image.hex", "+ibex_tracer_enable=0"]).succeed();
    let printed = sandbox.text("ibex_simple_system.log");
    run_like(&sandbox, "ibex-simple-system", 0, &printed);
    printed
}

fn compiler(march: &str, sandbox: &Sandbox) -> Command {
    let target = Target::guest(march, Runtime::Virt);
    target
        .compile_command()
        .args(["-Os", "-w", "-nostartfiles", "-Wl,--no-gc-sections", "-o", "program.elf"])
        .dir(sandbox.root())
}

fn run_like(sandbox: &Sandbox, machine: &str, status: i32, printed: &str) {
    for engine in ENGINES {
        let arguments = ["run", "--machine", machine, "--engine", engine, "--max-cycles=20000000", "program.elf"];
        sandbox.tickrv(arguments).assert_stdout(printed).assert_status(status);
    }
}

#[test]
fn ibex_hello_test_sleeps_and_wakes() {
    let source = packages::ibex().join("examples/sw/simple_system/hello_test/hello_test.c");
    assert!(on_simple_system(&[source], &[]).contains("Tock!"));
}

#[test]
fn ibex_coremark_port_reports_the_same_ticks() {
    let (coremark, port) = (packages::coremark(), packages::ibex().join("examples/sw/benchmarks/coremark/ibex"));
    let mut sources = [files_with_extension(&coremark, "c"), files_with_extension(&port, "c")].concat();
    sources.push(coremark.join("barebones/cvt.c"));
    let mut flags = [coremark, port].map(|include| format!("-I{}", text(include))).to_vec();
    flags.extend(["-DITERATIONS=1", "-DPERFORMANCE_RUN=1", "-DFLAGS_STR=\"-Os\"", "-lm"].map(String::from));
    assert!(on_simple_system(&sources, &flags).contains("Total ticks"));
}

#[test]
fn cv32e40p_example_bench_prints_the_same_counters() {
    let example = packages::cv32e40p().join("example_tb/core");
    // The bench still uses the old names of two of the core's parameters.
    let original = example.join("cv32e40p_tb_subsystem.sv");
    let renamed = cached("example-subsystem", fingerprint(&original), |built| {
        let source = fs::read_to_string(&original).unwrap().replace(".PULP_XPULP", ".COREV_PULP");
        fs::write(built.join("subsystem.sv"), source.replace(".PULP_CLUSTER", ".COREV_CLUSTER")).unwrap();
    });
    let files = [example.join("include/perturbation_pkg.sv"), renamed.join("subsystem.sv")].map(text);
    let arguments = [&files[..], &[format!("-I{}", text(example.clone()))]].concat();
    let bench = example_bench(Design::Cv32e40p, "cv32e40p_example.sv", &arguments);

    let sandbox = sandbox!();
    compiler("rv32imafc", &sandbox)
        .args(["-T", &text(example.join("custom/link.ld"))])
        .args([example.join("custom/crt0.S"), example.join("custom/vectors.S")])
        .arg(folder().join("guest/cv32e40p_example.c"))
        .succeed();
    sandbox.gnu("objcopy", ["-O", "verilog", "program.elf", "image.hex"]);
    let output = sandbox.command(bench).arg("+image=image.hex").succeed().stdout();
    let (printed, _) = output.split_once("\nend 7").expect("the program's own status");
    run_like(&sandbox, "cv32e40p-bench", 7, printed);
}
