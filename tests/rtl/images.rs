//! Images built for the machine `fpga`, on RTL with nothing but its memory: no debugger and no device.

use std::ffi::OsString;
use std::fs;

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::{Sandbox, oracles, repository, sandbox};

use crate::rtl::{CV32E40P, PICORV32, Rtl, folder, verilate};

/// Runs ram.hex, and gives the address of the loop that it ends in, and the instructions and cycles before that.
fn run_on(rtl: Rtl, sandbox: &Sandbox) -> [u64; 3] {
    let files = ["bench_pkg", "fpga", "answers", rtl.core].map(|name| folder().join(format!("benches/{name}.sv")));
    let sources = (files.each_ref().map(|file| fingerprint(file)), fingerprint(&rtl.design.package()));
    let built = cached("bench-fpga", (sources, rtl.parameters, oracles::version("verilator")), |built| {
        let defines = [format!("-DPARAMETERS={}", rtl.parameters), "-DRESET_ADDRESS=32'h80".into()];
        verilate(built, rtl.design, files.iter().map(OsString::from).chain(defines.map(OsString::from)));
    });
    let output = sandbox.command(built.join("Vbench")).succeed().stdout();
    let mut numbers = output.split_whitespace().skip_while(|word| *word != "idle").skip(1);
    [(); 3].map(|()| numbers.next().and_then(|number| number.parse().ok()).expect(&output))
}

/// tickrv must show `output`, and reach the same loop in the same cycle as the RTL.
fn check_agreement(rtl: Rtl, sandbox: &Sandbox, output: &str) {
    let (outcome, report) = sandbox.tickrv_json("run", ["--core", rtl.core, "ram.hex"]);
    outcome.assert_success().assert_stdout(output);
    assert_eq!(["pc", "instructions", "cycles"].map(|key| report[key].as_u64().unwrap()), run_on(rtl, sandbox));
}

#[test]
fn the_readmes_image_runs_on_the_rtl() {
    let (sandbox, readme) = (sandbox!(), fs::read_to_string(repository().join("README.md")).unwrap());
    let source = readme.split("```").find_map(|block| block.strip_prefix("c\n// hello.c"));
    sandbox.write("hello.c", source.expect("the README's hello.c"));
    let commands = readme.lines().filter_map(|line| line.strip_prefix("$ tickrv "));
    for command in commands.filter(|command| command.contains("--machine fpga")) {
        sandbox.tickrv(command.split_whitespace()).assert_success();
    }
    check_agreement(CV32E40P, &sandbox, "Hello, RISC-V\n");
}

#[test]
fn arguments_input_and_a_failure_need_no_host_nor_any_csr() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "#include <stdio.h>\n\
         int main(int argc, char **argv) { printf(\"%d %d\\n\", argc, !argv[argc]); return getchar() == EOF ? STATUS : 0; }",
    );
    let make_image = |status: &str| {
        sandbox.tickrv(["build", "-O2", "--machine", "fpga", "--core", "picorv32", status, "a.c"]).assert_success();
        sandbox.tickrv("image --machine fpga --format readmemh -o ram.hex a.out".split(' ')).assert_success();
    };
    make_image("-DSTATUS=0");
    check_agreement(PICORV32, &sandbox, "1 1\n");

    make_image("-DSTATUS=7");
    sandbox.tickrv(["run", "--core", "picorv32", "ram.hex"]).assert_status(7).assert_stdout("1 1\n");
    let [idle_loop, ..] = run_on(PICORV32, &sandbox);
    let exit = u64::from(oracles::symbol(&sandbox.path("a.out"), "_exit"));
    assert!((exit..exit + 100).contains(&idle_loop));
}
