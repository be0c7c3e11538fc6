//! Programs that do one thing which a translator finds hard, and little else.

use tickrv_testkit::{Program, Runtime, oracles};

use crate::Bench;
use crate::table::{TIME_AND_MEMORY_COLUMNS, Table, time_and_memory_cells};
use crate::workloads::{self, own};

/// One that needs machine mode, or runs its data, is timed beside `qemu-system-riscv32` in its counting mode.
type Row = (&'static str, Runtime, fn() -> Program);

const ROWS: [Row; 7] = [
    ("rtos", Runtime::Virt, || own("rtos", 300_000)),
    ("masking", Runtime::Virt, || own("masking", 5_000_000)),
    ("traps", Runtime::Virt, || own("traps", 2_000_000)),
    ("misaligned", Runtime::User, || own("misaligned", 40_000)),
    ("patching", Runtime::Virt, || own("patching", 20_000)),
    ("straight-1.5MB", Runtime::User, || own("straight", 300)),
    ("straight-8.8MB", Runtime::User, || own("straight", 300).define("KIB=8600")),
];

pub fn run(bench: &Bench) {
    let mut table = Table::new("An RTOS, and hard cases", TIME_AND_MEMORY_COLUMNS);
    for (name, runtime, program) in ROWS.into_iter().filter(|(name, ..)| bench.wants("cliffs", name)) {
        let elf = workloads::guest(name, &program(), "rv32im", runtime);
        let qemu = || match runtime {
            Runtime::User => oracles::qemu_user(&elf),
            Runtime::Virt => oracles::qemu_system(&elf).args(["-icount", "shift=0"]),
        };
        let [ours, qemu] = bench.race([&|| bench.simulate(&elf, &[]), &qemu]);
        ours.assert_prints_as(&qemu, name);
        table.row(name, &time_and_memory_cells(bench.instructions(&elf), &ours, &qemu));
    }
}
