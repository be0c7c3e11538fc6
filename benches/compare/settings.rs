//! Settings other than the defaults: the interpreter alone, other cores, and wait states.

use std::path::PathBuf;

use tickrv_testkit::{Runtime, Sandbox, Target, oracles, programs};

use crate::table::{Table, milliseconds, ratio};
use crate::{Bench, workloads};

const SLOW_MACHINE: &str = r#"
name = "slow"

[reset]
pc = 0x1_0000

[[memory]]
name = "ram"
base = 0
size = "16 MiB"
wait = 2
"#;

const TWO_WAY_CORE: &str = r#"
base = "vexriscv"
icache.ways = 2
dcache.ways = 2
"#;

/// Every core has this much of the ISA.
const MARCH: &str = "rv32im";

type Build = fn() -> PathBuf;

const ROWS: [(&str, Build, [&str; 2]); 10] = [
    ("interpreter", coremark, ["--engine", "interp"]),
    ("ibex", coremark, ["--core", "ibex"]),
    ("picorv32", coremark, ["--core", "picorv32"]),
    ("hazard3", coremark, ["--core", "hazard3"]),
    ("wait-states", coremark, ["--machine", "slow.toml"]),
    ("vexriscv", coremark, ["--core", "vexriscv"]),
    ("vexriscv-lite", coremark, ["--core", "vexriscv-lite"]),
    ("vexriscv-two-way", coremark, ["--core", "two-way.toml"]),
    ("vexriscv-O0", unoptimised_coremark, ["--core", "vexriscv"]),
    ("vexriscv-lua", lua, ["--core", "vexriscv"]),
];

fn coremark() -> PathBuf {
    workloads::guest("coremark-rv32im", &programs::coremark(workloads::COREMARK_ITERATIONS), MARCH, Runtime::User)
}

/// It loads what it has just stored all the time, which VexRiscv replays.
fn unoptimised_coremark() -> PathBuf {
    programs::coremark(workloads::COREMARK_ITERATIONS / 4).build(&Target::guest(MARCH, Runtime::User), &["-O0"])
}

/// It is far larger than the caches.
fn lua() -> PathBuf {
    workloads::guest("lua-rv32im", &workloads::lua(300), MARCH, Runtime::User)
}

pub fn run(bench: &Bench) {
    let columns = &["tickrv ms", "CPU ms", "  MIPS", "default ms", "QEMU ms", "speed / QEMU", "time / default"];
    let mut table = Table::new("Other cores and settings", columns);
    let sandbox = Sandbox::new();
    sandbox.write("slow.toml", SLOW_MACHINE);
    sandbox.write("two-way.toml", TWO_WAY_CORE);
    for (name, build, options) in ROWS.into_iter().filter(|(name, ..)| bench.wants("settings", name)) {
        let elf = &build();
        let [ours, default, qemu] =
            bench.race([&|| bench.simulate(elf, &options).dir(sandbox.root()), &|| bench.simulate(elf, &[]), &|| {
                oracles::qemu_user(elf)
            }]);
        ours.assert_prints_as(&qemu, name);
        table.row(
            name,
            &[
                milliseconds(ours.usage.wall),
                milliseconds(ours.usage.cpu),
                format!("{:.0}", ours.mips(bench.instructions(elf))),
                milliseconds(default.usage.wall),
                milliseconds(qemu.usage.wall),
                ratio(ours.speed_against(&qemu)),
                ratio(default.speed_against(&ours)),
            ],
        );
    }
}
