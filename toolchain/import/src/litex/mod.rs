//! A LiteX SoC: its CPU, clock, memories and peripherals.

mod files;
mod peripherals;

use tickrv_diagnostic::{Diagnostic, Result};

use self::files::Soc;
pub use self::files::{read_csv, read_json};
use crate::machine::{MachineText, Names, identifier};

/// Where a CPU has the SoC's interrupt number 0.
#[derive(Clone, Copy)]
enum Interrupts {
    External,
    Fast,
}

impl Soc {
    fn number(&self, name: &str) -> Option<u64> {
        self.constants.get(name)?.as_u64()
    }

    fn text(&self, name: &str) -> &str {
        self.constants.get(name).and_then(|value| value.as_str()).unwrap_or("")
    }

    /// The rest of the name of the constant that begins with `prefix`.
    fn choice(&self, prefix: &str) -> &str {
        self.constants.keys().find_map(|name| name.strip_prefix(prefix)).unwrap_or("")
    }

    fn has_sdram(&self) -> bool {
        self.csr_bases.contains_key("sdram")
    }
}

pub fn machine(soc: &Soc, baud: u32) -> Result<MachineText> {
    let Some(clock_hz) = soc.number("config_clock_frequency").or(soc.number("system_clock_frequency")) else {
        return Err(Diagnostic::error("this is no LiteX register map: it lacks the constant `config_clock_frequency`"));
    };
    let family = soc.text("config_cpu_family");
    if !matches!(family, "riscv" | "") || soc.number("config_bus_address_width").is_some_and(|bits| bits > 32) {
        return Err(Diagnostic::error(format!(
            "the SoC's CPU, `{}`, is no RV32",
            identifier(soc.text("config_cpu_name"))
        )));
    }
    let mut machine = MachineText { name: "litex".into(), ..MachineText::default() };
    machine.keys.extend([format!("clock_hz = {clock_hz}"), "shared_bus = true".into()]);
    let interrupts = add_cpu(soc, &mut machine);
    add_memories(soc, &mut machine);
    peripherals::add(soc, interrupts, baud, &mut machine);
    Ok(machine)
}

fn add_cpu(soc: &Soc, machine: &mut MachineText) -> Interrupts {
    let (cpu, variant) = (soc.choice("config_cpu_type_"), soc.choice("config_cpu_variant_"));
    let has_cfu = soc.text("config_cpu_human_name").contains("cfu") || variant.contains("cfu");
    let (core, is_exact) = match (cpu, variant.split('+').next().unwrap_or("")) {
        ("vexriscv", "full") if has_cfu => ("vexriscv-cfu", true),
        ("vexriscv", "full") => ("vexriscv-full", true),
        ("vexriscv", "standard") => ("vexriscv", true),
        ("vexriscv", "lite") => ("vexriscv-lite", true),
        ("vexriscv", "minimal") => ("vexriscv-min", true),
        ("vexriscv", variant) => ("vexriscv-imac", variant == "imac"),
        ("ibex" | "cv32e40p" | "picorv32", _) => (cpu, false),
        _ => ("", false),
    };
    if !core.is_empty() {
        machine.keys.push(format!("core = \"{core}\""));
    }
    if !is_exact {
        let stand_in = if core.is_empty() { "the default core".into() } else { format!("`{core}`") };
        let (cpu, variant) = (identifier(cpu), identifier(variant));
        machine.gaps.push(format!("the CPU `{cpu}` ({variant}) is timed as {stand_in}, so its counts are estimates"));
    }
    let reset = soc.number("config_cpu_reset_addr");
    let (offset, interrupts) = match cpu {
        "ibex" => (0x80, Interrupts::Fast),
        "cv32e40p" => (0, Interrupts::Fast),
        _ => (0, Interrupts::External),
    };
    machine.tables.extend(reset.map(|reset| format!("[reset]\npc = {:#010x}\n", reset.saturating_add(offset))));
    if cpu == "picorv32" {
        machine.tables.push(format!("[picorv32]\nhandler = {:#010x}\n", reset.unwrap_or(0).saturating_add(0x10)));
    }
    if cpu == "ibex" {
        machine.tables.push("[quirks]\nmtvec_alignment = 256\nmtvec_always_vectored = true\n".into());
    }
    interrupts
}

fn add_memories(soc: &Soc, machine: &mut MachineText) {
    let mut regions: Vec<_> =
        soc.memories.iter().filter(|(name, it)| *name != "csr" && !it.kind.contains("linker")).collect();
    regions.sort_by_key(|(_, region)| (region.base, std::cmp::Reverse(region.size)));
    let (mut names, mut end) = (Names::default(), 0);
    for (name, region) in regions {
        // A boot ROM may be a part of the flash.
        if u64::from(region.base) < end {
            continue;
        }
        let (name, size) = (names.unique(name), region.size.min(1 << 32).next_multiple_of(4));
        end = u64::from(region.base) + size;
        let is_rom = name == "rom" || name.contains("flash");
        let is_on_chip = matches!(name.as_str(), "rom" | "sram") || name == "main_ram" && !soc.has_sdram();
        if !is_on_chip {
            machine.gaps.push(format!("`{name}` is plain memory, as fast as on-chip RAM: set its `wait`"));
        }
        let bursts = soc.number("config_bus_bursting").is_some_and(|bursts| bursts != 0);
        let keys = [("writable = false\n", is_rom), ("wait = 1\n", true), ("burst_wait = 0\n", bursts)];
        machine.add_memory(
            &name,
            region.base,
            size,
            &keys.iter().filter(|key| key.1).map(|key| key.0).collect::<String>(),
        );
    }
    let (bus, width) = (soc.text("config_bus_standard"), soc.number("config_bus_data_width"));
    if !matches!((bus, width), ("wishbone" | "", None | Some(32))) {
        machine.gaps.push("the bus is timed as 32-bit Wishbone".into());
    }
}
