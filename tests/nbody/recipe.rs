//! The five commands of the bare-metal recipe, with GNU's tools.

use approx::assert_abs_diff_eq;
use tickrv_testkit::{oracles, repository, sandbox};

#[test]
fn gnus_image_runs_with_no_flags_and_leaves_the_energy() {
    let sandbox = sandbox!();
    for name in ["start.s", "main.c", "link.ld"] {
        sandbox.write(name, std::fs::read(repository().join("tests/nbody/recipe").join(name)).unwrap());
    }
    sandbox.write("model.txt", include_str!("../../models/plummer128.txt"));
    sandbox.tickrv(["model", "convert", "model.txt", "-o", "model0.bin"]).assert_success();
    // The recipe has no `-m` for ld, because its tools default to 32 bits.
    for (tool, arguments) in [
        ("gcc", "-march=rv32imf -mabi=ilp32f -S -O3 main.c -o main.s"),
        ("as", "-march=rv32imf main.s -o main.o"),
        ("as", "-march=rv32imf start.s -o start.o"),
        ("ld", "-m elf32lriscv -Tlink.ld start.o main.o"),
        (
            "objcopy",
            "-I elf32-littleriscv -j .rodata -j .srodata.cst4 -j .text -j .text.startup -j .data a.out -O binary image",
        ),
    ] {
        sandbox.gnu(tool, arguments.split(' '));
    }
    sandbox.tickrv(["run", "image"]).assert_success().assert_stderr_has("idle loop");

    let place = format!("{:#x}:f32", oracles::symbol(&sandbox.path("a.out"), "base0") + 32 * 128);
    let mut reports = ["interp", "jit"]
        .map(|engine| {
            let (outcome, report) = sandbox.tickrv_json("run", ["--engine", engine, "--print", &place, "image"]);
            let energy: f64 = outcome.stdout().split('=').nth(1).unwrap().trim().parse().unwrap();
            assert_abs_diff_eq!(energy, -0.5, epsilon = 1e-6);
            (energy, report["cycles"].as_u64().unwrap())
        })
        .into_iter();
    assert_eq!(reports.next(), reports.next());
}
