//! Programs with devices and interrupts, beside `qemu-system-riscv32` in its counting mode.

use tickrv_testkit::{Runtime, oracles};

use crate::table::{Table, millions, milliseconds, ratio};
use crate::{Bench, workloads};

pub fn run(bench: &Bench) {
    let columns = &["M instr.", "tickrv ms", "CPU ms", "QEMU ms", "speed / QEMU"];
    let mut table = Table::new("Devices and interrupts, beside QEMU with -icount", columns);
    for (name, size) in [("timer", 300), ("uart", 2000)] {
        if !bench.wants("devices", name) {
            continue;
        }
        let elf = workloads::guest(name, &workloads::own(name, size), "rv32im", Runtime::Virt);
        let [ours, qemu] =
            bench.race([&|| bench.simulate(&elf, &[]), &|| oracles::qemu_system(&elf).args(["-icount", "shift=0"])]);
        ours.assert_prints_as(&qemu, name);
        let times = [ours.usage.wall, ours.usage.cpu, qemu.usage.wall].map(milliseconds);
        table.row(
            name,
            &[&[millions(bench.instructions(&elf))], &times[..], &[ratio(ours.speed_against(&qemu))]].concat(),
        );
    }
}
