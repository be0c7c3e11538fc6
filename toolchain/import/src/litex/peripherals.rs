//! Knows LiteX's peripherals by their registers, whatever they are named, and stubs the others.

use super::Interrupts;
use super::files::{Csr, Soc};
use crate::machine::{MachineText, Names, description};

/// The registers of the built-in devices, in order. Each has one word, but for the last of the timer's.
const UART: [&str; 8] = ["rxtx", "txfull", "rxempty", "ev_status", "ev_pending", "ev_enable", "txempty", "rxfull"];
const CONTROL: [&str; 3] = ["reset", "scratch", "bus_errors"];
const TIMER: [&str; 10] = [
    "load",
    "reload",
    "en",
    "update_value",
    "value",
    "ev_status",
    "ev_pending",
    "ev_enable",
    "uptime_latch",
    "uptime_cycles",
];
const GPIO: [&str; 8] = ["oe", "in", "out", "mode", "edge", "ev_status", "ev_pending", "ev_enable"];
/// The least that LiteX gives a peripheral.
const PAGE: u32 = 0x400;

struct Peripheral<'a> {
    name: &'a str,
    base: u32,
    /// By address.
    registers: Vec<(&'a str, &'a Csr)>,
}

pub fn add(soc: &Soc, interrupts: Interrupts, baud: u32, machine: &mut MachineText) {
    // The bridge to the CSR bus takes a cycle, and one more in a SoC that has SDRAM.
    let wait = 1 + u8::from(soc.has_sdram());
    let peripherals = peripherals(soc);
    let uarts = || peripherals.iter().filter(|it| it.follows(&UART) >= 6);
    let console = uarts().find(|it| it.name == "uart").or(uarts().next()).map(|it| it.base);
    let mut names = Names::of_devices();
    for peripheral in &peripherals {
        let (name, count) = (names.unique(peripheral.name), peripheral.registers.len());
        let line = soc.number(&format!("{}_interrupt", peripheral.name));
        let irq = line.map_or(String::new(), |line| match interrupts {
            Interrupts::External => format!("irq = \"external.{line}\"\n"),
            Interrupts::Fast => format!("irq = \"mip.{}\"\n", line.saturating_add(16)),
        });
        let (keys, known) = if console == Some(peripheral.base) {
            machine.gaps.push(format!("`{name}` runs at {baud} baud, which the file does not say: `--baud` sets it"));
            let pops = if soc.constants.contains_key("uart_rx_fifo_rx_we") { ", read_pops = 1" } else { "" };
            (format!("kind = \"litex-uart\"\n{irq}parameters = {{ baud = {baud}{pops} }}\n"), peripheral.follows(&UART))
        } else if peripheral.follows(&TIMER) >= 8 {
            (format!("kind = \"litex-timer\"\n{irq}"), peripheral.follows(&TIMER))
        } else if peripheral.follows(&CONTROL) == CONTROL.len() {
            ("kind = \"litex-control\"\n".into(), CONTROL.len())
        } else if let Some(parameters) = peripheral.gpio_parameters() {
            (format!("kind = \"litex-gpio\"\n{irq}parameters = {{ {parameters} }}\n"), count)
        } else if peripheral.name == "identifier_mem" {
            machine.gaps.push(format!("`{name}` holds the identifier in lower case, as the file does"));
            (identifier_memory(soc.text("config_identifier")), count)
        } else {
            machine.gaps.push(format!("`{name}` is a stub: its registers keep what is written, and do nothing"));
            (peripheral.stub(), count)
        };
        if known < count {
            machine.gaps.push(format!("the last {} registers of `{name}` read as zero", count - known));
        }
        machine.add_device(&name, peripheral.base, &format!("size = {:#x}\nwait = {wait}\n{keys}", peripheral.size()));
    }
}

/// Each register belongs to the nearest base below it.
fn peripherals(soc: &Soc) -> Vec<Peripheral<'_>> {
    let mut all: Vec<_> =
        soc.csr_bases.iter().map(|(name, &base)| Peripheral { name, base, registers: Vec::new() }).collect();
    all.sort_by_key(|peripheral| peripheral.base);
    for (name, csr) in &soc.csr_registers {
        let below = all.partition_point(|peripheral| peripheral.base <= csr.addr);
        if let Some(owner) = all[..below].last_mut() {
            let own_name = name.strip_prefix(owner.name).and_then(|rest| rest.strip_prefix('_'));
            owner.registers.push((own_name.unwrap_or(name), csr));
        }
    }
    all.iter_mut().for_each(|peripheral| peripheral.registers.sort_by_key(|(_, csr)| csr.addr));
    all
}

impl Peripheral<'_> {
    fn size(&self) -> u64 {
        let ends = self.registers.iter().map(|(_, csr)| u64::from(csr.addr - self.base) + 4 * u64::from(csr.size));
        ends.fold(PAGE.into(), u64::max)
    }

    /// How many of its first registers are those of `layout`, a word apart.
    fn follows(&self, layout: &[&str]) -> usize {
        let pairs = self.registers.iter().zip(layout).zip((0..).step_by(4));
        pairs
            .take_while(|(((name, csr), expected), offset)| name == *expected && csr.addr - self.base == *offset)
            .count()
    }

    fn gpio_parameters(&self) -> Option<String> {
        let is_gpio = self.registers.iter().all(|(name, csr)| GPIO.contains(name) && csr.size == 1);
        let placed = self.registers.iter().filter(|(name, _)| GPIO[..4].contains(name));
        let offsets: Vec<String> =
            placed.map(|(name, csr)| format!("{name}_at = {:#x}", csr.addr - self.base)).collect();
        (is_gpio && !offsets.is_empty()).then(|| offsets.join(", "))
    }

    fn stub(&self) -> String {
        let mut names = Names::default();
        let lines = self.registers.iter().map(|&(name, csr)| {
            let count = if csr.size == 1 { String::new() } else { format!(" count {}", csr.size) };
            // A further UART has nothing to give, and has sent all.
            let reset = if matches!(name, "rxempty" | "txempty") { " reset 1" } else { "" };
            let rule = if csr.access == "ro" { " read_only" } else { "" };
            format!("register {} {:#x}{count}{reset}{rule}\n", names.unique(name), csr.addr - self.base)
        });
        description(&lines.collect::<String>())
    }
}

/// A character in each word.
fn identifier_memory(text: &str) -> String {
    let characters: String =
        text.bytes().take(255).enumerate().map(|(index, byte)| format!(" text[{index}] = {byte};")).collect();
    description(&format!("register text 0 count 256 read_only\non reset {{{characters} }}\n"))
}
