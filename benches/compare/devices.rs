//! Programs with devices and interrupts, beside `qemu-system-riscv32` in its counting mode.

use std::time::Instant;

use tickrv_sim::{Bus, Config, Device, MachineFile, Simulator};
use tickrv_testkit::{Runtime, Sandbox, litex, oracles};

use crate::table::{Table, millions, milliseconds, ratio};
use crate::{Bench, workloads};

pub fn run(bench: &Bench) {
    beside_qemu(bench);
    bios(bench);
    described(bench);
}

fn beside_qemu(bench: &Bench) {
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

fn bios(bench: &Bench) {
    if !bench.wants("devices", "litex-bios") {
        return;
    }
    let (soc, sandbox) = (litex::soc("standard", 27_000_000), Sandbox::new());
    let machine = sandbox.path("soc.toml").display().to_string();
    bench.tickrv().args(["machine", "import", "-o", &machine]).arg(soc.join("csr.json")).succeed();
    let options = ["--machine", &machine, "--until", litex::PROMPT];
    let [ours] = bench.sprint([&|| bench.simulate(&soc.join("software/bios/bios.bin"), &options)]);
    let mut table = Table::new("LiteX's BIOS at 27 MHz, up to its prompt", &["tickrv ms", "CPU ms"]);
    table.row("litex-bios", &[ours.usage.wall, ours.usage.cpu].map(milliseconds));
}

const ACCUMULATOR: &str = "[[device]]\nbase = 0x4000_0000\ndescription = '''
    register sum 4 read_only
    register add 0 write_only { write { sum = rol(sum, 1) + value } }'''";

/// The same as [`ACCUMULATOR`].
#[derive(Clone)]
struct Accumulator(u32);

impl Device for Accumulator {
    fn read(&mut self, offset: u32, _: u8, _: &mut Bus) -> u32 {
        if offset == 4 { self.0 } else { 0 }
    }

    fn write(&mut self, offset: u32, _: u8, value: u32, _: &mut Bus) {
        if offset == 0 {
            self.0 = self.0.rotate_left(1).wrapping_add(value);
        }
    }

    fn snapshot(&self) -> Box<dyn Device> {
        Box::new(self.clone())
    }
}

/// A guest that does nothing but use a device, each access changing or following a change of its state.
fn described(bench: &Bench) {
    if !bench.wants("devices", "described") {
        return;
    }
    let sandbox = Sandbox::new();
    let source = "li s0, 0x40000000; li t0, 2000000; 1: sw t0, 0(s0); lw a0, 4(s0); addi t0, t0, -1; bnez t0, 1b; li a7, 93; ecall";
    let elf = sandbox.assemble("guest.elf", 0x8000_0000, source);
    let time = |description: &str| {
        let text = format!("{}{description}", MachineFile::builtin_text("virt").expect("a built-in machine"));
        let board = Some(MachineFile::parse("bench", &text).expect("a valid machine"));
        let mut simulator = Simulator::load(&elf, Config { board, ..Config::default() }).expect("a valid program");
        if description.is_empty() {
            simulator.machine.attach(0x4000_0000, 8, Box::new(Accumulator(0))).expect("a free address");
        }
        let start = Instant::now();
        let stop = simulator.run(u64::MAX);
        (start.elapsed(), stop)
    };
    let best = |description| (0..5).map(|_| time(description)).min_by_key(|run| run.0).expect("five runs");
    let [(described, stop), (native, native_stop)] = [ACCUMULATOR, ""].map(best);
    assert_eq!(stop, native_stop);
    let mut table = Table::new("Four million accesses to a device", &["described ms", "Rust ms", "time / Rust"]);
    table.row("described", &[milliseconds(described), milliseconds(native), ratio(described.div_duration_f64(native))]);
}
