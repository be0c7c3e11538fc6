//! LiteX's SoCs, imported, beside their gateware.

use std::fs;
use std::path::{Path, PathBuf};

use tickrv_testkit::cache::{cached, fingerprint};
use tickrv_testkit::litex::{PROMPT, soc};
use tickrv_testkit::{Sandbox, oracles, sandbox, thorough};

use crate::rtl::{bench_file, converse};

/// So slow that the BIOS's waits are short, and the CPU's own time is most of the count.
const SLOW_CLOCK: u32 = 2_000_000;
const COMMANDS: [&str; 3] = ["ident\n", "mem_write 0x40000010 0x12345678\n", "mem_read 0x40000010 4\n"];

/// A sandbox that holds `soc.toml` and `bios.bin`.
fn imported(soc: &Path) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.tickrv_command().args(["machine", "import", "-o", "soc.toml"]).arg(soc.join("csr.json")).succeed();
    sandbox.write("bios.bin", fs::read(soc.join("software/bios/bios.bin")).unwrap());
    sandbox
}

/// What the gateware prints for [`COMMANDS`], and the cycle of its first prompt.
fn on_gateware(soc: &Path, clock_hz: u32) -> (String, f64) {
    let key = (fingerprint(soc), fingerprint(&bench_file("uart.cpp")), COMMANDS, oracles::version("verilator"));
    let run = cached("litex-run", key, |folder| {
        for file in tickrv_testkit::cache::files_with_extension(soc, "init") {
            fs::copy(&file, folder.join(file.file_name().unwrap())).unwrap();
        }
        let listed = fs::read_to_string(soc.join("sources")).unwrap();
        let sources: Vec<PathBuf> = listed.lines().map(PathBuf::from).chain([soc.join("bench.v")]).collect();
        let dialogue: Vec<&str> = COMMANDS.iter().flat_map(|command| [PROMPT, command]).chain([PROMPT]).collect();
        converse(folder, &sources, f64::from(clock_hz) / 115_200.0, &dialogue);
    });
    let read = |name: &str| fs::read_to_string(run.join(name)).unwrap();
    (read("output"), read("cycles").lines().next().unwrap().parse().unwrap())
}

#[test]
fn the_bios_prints_what_it_does_on_the_gateware_and_as_soon() {
    let long = ["standard", "lite", "minimal", "imac"].map(|variant| (variant, 27_000_000));
    for (variant, clock_hz) in [("standard", SLOW_CLOCK)].into_iter().chain(long.into_iter().filter(|_| thorough())) {
        let soc = soc(variant, clock_hz);
        let (sandbox, (expected, cycles)) = (imported(&soc), on_gateware(&soc, clock_hz));
        for engine in ["interp", "jit"] {
            let options = ["--machine", "soc.toml", "--engine", engine, "bios.bin"];
            sandbox.tickrv_command().arg("run").args(options).stdin(COMMANDS.concat()).run().assert_stdout(&expected);
            let (_, report) = sandbox.tickrv_json("run", [&["--until", PROMPT], &options[..]].concat());
            let error = report["cycles"].as_f64().unwrap() / cycles - 1.0;
            assert!(error.abs() < 0.01, "{variant}: {} cycles for {cycles}", report["cycles"]);
        }
    }
}

#[test]
fn a_manifest_types_at_the_prompt_works_the_pins_and_runs_the_demo() {
    let soc = soc("standard", SLOW_CLOCK);
    let sandbox = imported(&soc);
    sandbox.write("demo.bin", fs::read(soc.join("demo.bin")).unwrap());
    let manual = include_str!("../../docs/importing.md");
    sandbox.write("tests.toml", manual.split("```toml").nth(1).unwrap().split("```").next().unwrap());
    sandbox.tickrv(["test", "tests.toml"]).assert_success();
}

#[test]
fn the_three_forms_of_a_register_map_agree() {
    let (soc, sandbox) = (soc("standard", SLOW_CLOCK), sandbox!());
    let import = |name: &str| sandbox.tickrv_command().args(["machine", "import"]).arg(soc.join(name)).succeed();
    assert_eq!(import("csr.csv").stdout(), import("csr.json").stdout());
    sandbox.write("svd.toml", import("csr.svd").assert_stderr_has("TIMER0").stdout());
    sandbox.assemble("guest.elf", 0, "li a0, 0; li a7, 93; ecall");
    for machine in [sandbox.path("svd.toml"), sandbox.write("json.toml", import("csr.json").stdout())] {
        let run = sandbox.tickrv_command().args(["run", "--print", "ctrl.scratch:x32", "--machine"]).arg(machine);
        run.arg("guest.elf").succeed().assert_stdout("ctrl.scratch = 0x12345678\n");
    }
}
