//! The main job from source to checked result, beside the five GNU commands that only build such an image.

use std::fs;

use tickrv_testkit::oracles::GNU_PREFIX;
use tickrv_testkit::{Sandbox, repository};

use crate::table::{Table, milliseconds, ratio};
use crate::{Bench, workloads};

const GNU_COMMANDS: [&str; 5] = [
    "gcc -march=rv32imf -mabi=ilp32f -S -O3 main.c -o main.s",
    "as -march=rv32imf main.s -o main.o",
    "as -march=rv32imf start.s -o start.o",
    "ld -m elf32lriscv -T link.ld start.o main.o",
    "objcopy -O binary a.out image",
];

pub fn run(bench: &Bench) {
    if !bench.wants("recipe", "from-source") {
        return;
    }
    let sandbox = Sandbox::new();
    for name in ["start.s", "main.c", "link.ld"] {
        sandbox.write(name, fs::read(repository().join("tests/nbody/recipe").join(name)).expect("the recipe's files"));
    }
    sandbox.write("model0.bin", workloads::packed_model(bench, 128));
    let script = GNU_COMMANDS.map(|command| format!("{GNU_PREFIX}{command}")).join(" && ");
    let [ours, gnu] = bench.sprint([&|| bench.tickrv().arg("nbody"), &|| sandbox.command("sh").args(["-c", &script])]);

    let mut table = Table::new("`tickrv nbody`, beside GNU's tools", &["tickrv ms", "CPU ms", "GNU ms", "time / GNU"]);
    let times = [ours.usage.wall, ours.usage.cpu, gnu.usage.wall].map(milliseconds);
    table.row("from-source", &[&times[..], &[ratio(gnu.speed_against(&ours))]].concat());
}
