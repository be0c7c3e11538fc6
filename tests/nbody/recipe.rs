//! The five commands of the bare-metal recipe, with GNU's tools and with links to tickrv.

use approx::assert_abs_diff_eq;
use tickrv_testkit::{Sandbox, oracles, repository, sandbox};

#[test]
fn gnus_image_runs_with_no_flags_and_leaves_the_energy() {
    let sandbox = sandbox!();
    follow_recipe(&sandbox, |tool, arguments| {
        // Debian's ld defaults to 64 bits, and the recipe's to 32.
        let width = ["-m", "elf32lriscv"].into_iter().filter(|_| tool == "ld");
        sandbox.gnu(tool, width.chain(arguments.split(' ')));
    });
}

#[test]
fn links_to_tickrv_follow_the_recipe_unchanged() {
    let sandbox = sandbox!();
    follow_recipe(&sandbox, |tool, arguments| {
        let link = sandbox.path(format!("riscv32-unknown-elf-{tool}"));
        if !link.exists() {
            std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_tickrv"), &link).unwrap();
        }
        sandbox.command(link).env("PATH", sandbox.root()).args(arguments.split(' ')).succeed();
    });
}

fn follow_recipe(sandbox: &Sandbox, run: impl Fn(&str, &str)) {
    for name in ["start.s", "main.c", "link.ld"] {
        sandbox.write(name, std::fs::read(repository().join("tests/nbody/recipe").join(name)).unwrap());
    }
    sandbox.write("model.txt", include_str!("../../models/plummer128.txt"));
    sandbox.tickrv(["model", "convert", "model.txt", "-o", "model0.bin"]).assert_success();
    for (tool, arguments) in [
        ("gcc", "-march=rv32imf -mabi=ilp32f -S -O3 main.c -o main.s"),
        ("as", "-march=rv32imf main.s -o main.o"),
        ("as", "-march=rv32imf start.s -o start.o"),
        ("ld", "-Tlink.ld start.o main.o"),
        (
            "objcopy",
            "-I elf32-littleriscv -j .rodata -j .srodata.cst4 -j .text -j .text.startup -j .data a.out -O binary image",
        ),
    ] {
        run(tool, arguments);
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
