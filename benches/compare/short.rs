//! Runs so short that starting and compiling count, beside `qemu-riscv32`.

use tickrv_testkit::{Program, Runtime, oracles, programs};

use crate::table::{TIME_AND_MEMORY_COLUMNS, Table, time_and_memory_cells};
use crate::{Bench, workloads};

type Row = (&'static str, fn() -> Program);

const ROWS: [Row; 7] = [
    ("start-up", || workloads::own("empty", 0)),
    ("coremark-1M", || programs::coremark(3)),
    ("coremark-10M", || programs::coremark(33)),
    ("coremark-100M", || programs::coremark(330)),
    ("lua-3M", || workloads::lua(1)),
    ("lua-10M", || workloads::lua(5)),
    ("lua-100M", || workloads::lua(47)),
];

pub fn run(bench: &Bench) {
    let mut table = Table::new("Start-up and short runs", TIME_AND_MEMORY_COLUMNS);
    for (name, program) in ROWS.into_iter().filter(|(name, _)| bench.wants("short", name)) {
        let elf = workloads::guest(name, &program(), "rv32imf", Runtime::User);
        let [ours, qemu] = bench.sprint([&|| bench.simulate(&elf, &[]), &|| oracles::qemu_user(&elf)]);
        ours.assert_prints_as(&qemu, name);
        table.row(name, &time_and_memory_cells(bench.instructions(&elf), &ours, &qemu));
    }
}
