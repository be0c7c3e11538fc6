//! CoreMark under settings other than the defaults: the interpreter alone, other cores, and wait states.

use std::cell::LazyCell;

use tickrv_testkit::{Runtime, Sandbox, oracles, programs};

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

const ROWS: [(&str, &[&str]); 7] = [
    ("interpreter", &["--engine", "interp"]),
    ("ibex", &["--core", "ibex"]),
    ("picorv32", &["--core", "picorv32"]),
    ("vexriscv", &["--core", "vexriscv"]),
    ("vexriscv-lite", &["--core", "vexriscv-lite"]),
    ("hazard3", &["--core", "hazard3"]),
    ("wait-states", &["--machine", "slow.toml"]),
];

pub fn run(bench: &Bench) {
    let columns = &["tickrv ms", "CPU ms", "  MIPS", "default ms", "QEMU ms", "speed / QEMU", "time / default"];
    let mut table = Table::new("CoreMark under other settings", columns);
    let sandbox = Sandbox::new();
    sandbox.write("slow.toml", SLOW_MACHINE);
    let guest = LazyCell::new(|| {
        // Every core has this much of the ISA.
        let program = programs::coremark(workloads::COREMARK_ITERATIONS);
        let elf = workloads::guest("coremark-rv32im", &program, "rv32im", Runtime::User);
        (bench.instructions(&elf), elf)
    });
    for (name, options) in ROWS.into_iter().filter(|(name, _)| bench.wants("settings", name)) {
        let (instructions, elf) = &*guest;
        let [ours, default, qemu] =
            bench.race([&|| bench.simulate(elf, options).dir(sandbox.root()), &|| bench.simulate(elf, &[]), &|| {
                oracles::qemu_user(elf)
            }]);
        ours.assert_prints_as(&qemu, name);
        table.row(
            name,
            &[
                milliseconds(ours.usage.wall),
                milliseconds(ours.usage.cpu),
                format!("{:.0}", ours.mips(*instructions)),
                milliseconds(default.usage.wall),
                milliseconds(qemu.usage.wall),
                ratio(ours.speed_against(&qemu)),
                ratio(default.speed_against(&ours)),
            ],
        );
    }
}
