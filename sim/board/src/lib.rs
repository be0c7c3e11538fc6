//! A machine's memories, devices and reset state, described once for the linker, the simulator and the image writer.
//! docs/machines.md is the reference for the file format.

mod device;
mod device_tree;
mod file;

use std::path::Path;
use std::sync::Arc;

use tickrv_device::Description;
use tickrv_diagnostic::{Diagnostic, Place, Result};
use tickrv_timing::Privileges;

pub const BUILTIN_NAMES: &[&str] =
    &["fpga", "virt", "open", "cv32e40p-bench", "ibex-simple-system", "picorv32-bench", "picosoc"];
const BUILTIN_TEXTS: [&str; BUILTIN_NAMES.len()] = [
    include_str!("../machines/fpga.toml"),
    include_str!("../machines/virt.toml"),
    include_str!("../machines/open.toml"),
    include_str!("../machines/cv32e40p-bench.toml"),
    include_str!("../machines/ibex-simple-system.toml"),
    include_str!("../machines/picorv32-bench.toml"),
    include_str!("../machines/picosoc.toml"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MachineFile {
    pub name: String,
    /// An ISA string. `None` leaves the choice to the core or, if none is named, accepts every extension.
    pub isa: Option<String>,
    /// Where `isa` is written, for whoever knows the extensions and finds a mistake in it.
    pub isa_place: Option<Place>,
    /// A built-in core's name, or the path of a core file, relative to the machine file.
    pub core: Option<String>,
    pub clock_hz: u64,
    /// Cycles for each tick of `mtime`; at least 1.
    pub timer_divisor: u32,
    pub reset: Reset,
    /// Whether an idle loop is how programs end here, and not a hang.
    pub idle_is_end: bool,
    /// At least one, in the file's order; no two overlap.
    pub memories: Vec<MappedMemory>,
    /// Whether fetches and data share one bus.
    pub shared_bus: bool,
    /// This many bytes at address 0 are unmapped, unless the program loads there.
    pub null_guard: u32,
    /// No two overlap. A device takes precedence over memory under it.
    pub devices: Vec<Arc<MappedDevice>>,
    pub quirks: Quirks,
    /// For a core that does not say which it has.
    pub privileges: Privileges,
    /// They take the place of the privileged architecture's interrupts.
    pub picorv32: Option<Picorv32Interrupts>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reset {
    pub pc: u32,
    pub sp: Option<u32>,
    pub fpu_on: bool,
    /// Whether `a1` points at a device tree.
    pub device_tree: bool,
}

/// `base` and `size` are multiples of 4, and the memory ends within the address space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MappedMemory {
    pub name: String,
    pub base: u32,
    pub size: u64,
    pub writable: bool,
    pub fetch_wait: u8,
    pub data_wait: u8,
    /// For the later beats of a cache line's burst. `None` is the port's own wait.
    pub burst_wait: Option<u8>,
}

/// `base` and `size` are multiples of 4, and the device ends within the address space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MappedDevice {
    /// No other device of the machine has it, in either case.
    pub name: String,
    /// That of a built-in device.
    pub kind: Option<&'static str>,
    pub base: u32,
    pub size: u32,
    pub wait: u8,
    pub description: Arc<Description>,
    /// Signals of the description, and where each goes. No chain of them comes back to its start.
    pub interrupts: Vec<(usize, InterruptTarget)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterruptTarget {
    Mip(u8),
    /// One of the core's array of external lines, as VexRiscv has.
    External(u8),
    /// An input of an interrupt controller.
    Device {
        index: usize,
        line: u32,
    },
}

/// The parameters of PicoRV32's own interrupt unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Picorv32Interrupts {
    pub handler: u32,
    pub q_registers: bool,
    /// The lines that stay pending once they have been high.
    pub latched: u32,
}

impl Picorv32Interrupts {
    /// The description of its instructions, and that file's name.
    pub const EXTENSION: (&str, &str) = ("xpicoirq.isa", include_str!("../extensions/xpicoirq.isa"));
}

/// Where a core departs from what the specification leads programs to expect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quirks {
    /// A power of two, at least 4: the bits of `mtvec`'s base below it read as zero.
    pub mtvec_alignment: u32,
    pub mtvec_reset: u32,
    /// Whether the file states `mtvec_reset`, so that even a base of 0 may hold vectors.
    pub has_reset_vectors: bool,
    pub mtvec_always_vectored: bool,
    /// `mcountinhibit` resets to all ones.
    pub counters_inhibited: bool,
    /// `mtval` always reads as zero.
    pub mtval_zero: bool,
    /// The core gates its clock while asleep, so `mcycle` does not count that time.
    pub mcycle_stops_in_wfi: bool,
    /// The custom CSRs 0x7c0 to 0x7ff that no extension describes read as zero, and do not trap.
    pub custom_csrs_zero: bool,
}

impl Default for Quirks {
    fn default() -> Self {
        Self {
            mtvec_alignment: 4,
            mtvec_reset: 0,
            has_reset_vectors: false,
            mtvec_always_vectored: false,
            counters_inhibited: false,
            mtval_zero: false,
            mcycle_stops_in_wfi: false,
            custom_csrs_zero: false,
        }
    }
}

impl MachineFile {
    pub fn builtin(name: &str) -> Option<Self> {
        Some(Self::parse(name, Self::builtin_text(name)?).expect("the built-in machine files are valid"))
    }

    /// The file that describes a built-in machine.
    pub fn builtin_text(name: &str) -> Option<&'static str> {
        BUILTIN_NAMES.iter().position(|builtin| *builtin == name).map(|index| BUILTIN_TEXTS[index])
    }

    /// `file` names the text in diagnostics, and names the machine if the text does not.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        Self::parse_with(file, text, &|_| Err(Diagnostic::error("a machine that is given as text has no other files")))
    }

    /// As [`Self::parse`], for a machine whose devices may be described in other files, which `read` gives.
    pub fn parse_with(file: &str, text: &str, read: &dyn Fn(&Path) -> Result<String>) -> Result<Self> {
        file::parse(file, text, read)
    }

    /// The bits of `mip` that devices can raise.
    pub fn wired_interrupts(&self) -> u32 {
        let targets = self.devices.iter().flat_map(|device| &device.interrupts);
        targets.fold(0, |bits, (_, target)| if let InterruptTarget::Mip(bit) = target { bits | 1 << bit } else { bits })
    }

    /// Such as `uart.lsr`.
    pub fn register_name(&self, address: u32) -> Option<String> {
        let device = self.device_at(address)?;
        Some(format!("{}.{}", device.name, device.description.register_name(address - device.base)?))
    }

    /// The address and size of the register that [`Self::register_name`] calls `name`, in either case.
    pub fn register_named(&self, name: &str) -> Option<(u32, u8)> {
        let (device, register) = name.split_once('.')?;
        let device = self.devices.iter().find(|it| it.name.eq_ignore_ascii_case(device))?;
        let (offset, width) =
            device.description.register_named(register).filter(|&(offset, _)| offset < device.size)?;
        Some((device.base + offset, width.bytes() as u8))
    }

    pub fn memory_at(&self, address: u32) -> Option<&MappedMemory> {
        self.memories.iter().find(|memory| memory.contains(address))
    }

    pub fn device_at(&self, address: u32) -> Option<&MappedDevice> {
        self.devices.iter().map(Arc::as_ref).find(|device| device.contains(address))
    }
}

impl MappedMemory {
    /// One past the last address.
    pub fn end(&self) -> u64 {
        u64::from(self.base) + self.size
    }

    pub fn contains(&self, address: u32) -> bool {
        address >= self.base && u64::from(address) < self.end()
    }
}

impl MappedDevice {
    /// One past the last address.
    pub fn end(&self) -> u64 {
        u64::from(self.base) + u64::from(self.size)
    }

    pub fn contains(&self, address: u32) -> bool {
        address >= self.base && u64::from(address) < self.end()
    }
}
