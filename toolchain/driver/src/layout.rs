//! What a machine file means for a program: where its sections go, and how it prints and exits.

use tickrv_board::{MachineFile, MappedMemory};
use tickrv_diagnostic::{Diagnostic, Result};

use crate::Build;

/// Where programs start on a machine that resets into its null guard, as they do on Linux.
const PAST_NULL_GUARD: u64 = 0x1_0000;
const STACK_ALIGNMENT: u64 = 16;
const LARGEST_STACK: u64 = 8 << 20;
const BAUD_RATE: u64 = 115_200;

// The CSRs that start-up code uses where the core has them.
const MSTATUS: u16 = 0x300;
const MTVEC: u16 = 0x305;
const MCOUNTINHIBIT: u16 = 0x320;
const MEPC: u16 = 0x341;

struct Region<'a> {
    name: &'a str,
    start: u64,
    end: u64,
}

impl<'a> Region<'a> {
    /// From `start`, past any device there, up to the next device or the memory's end.
    fn new(board: &MachineFile, memory: &'a MappedMemory, start: u32) -> Self {
        let guard = u64::from(board.null_guard);
        let mut start = u64::from(start);
        if start < guard {
            start = if memory.end() >= 16 * PAST_NULL_GUARD { guard.max(PAST_NULL_GUARD) } else { guard };
        }
        while let Some(device) = u32::try_from(start).ok().and_then(|start| board.device_at(start)) {
            start = device.end();
        }
        let devices = board.devices.iter().map(|device| u64::from(device.base)).filter(|&base| base > start);
        // A 32-bit linker cannot name the address after the last byte.
        let end = devices.fold(memory.end().min((1 << 32) - STACK_ALIGNMENT), u64::min);
        Self { name: &memory.name, start, end: end.max(start) }
    }

    fn declaration(&self) -> String {
        format!("    \"{}\" : ORIGIN = {:#x}, LENGTH = {:#x}\n", self.name, self.start, self.end - self.start)
    }
}

pub struct Layout<'a> {
    board: &'a MachineFile,
    code: Region<'a>,
    /// `None` if data shares the code's memory.
    data: Option<Region<'a>>,
    stack_top: u64,
    /// The heap stops this far below the top of the stack.
    stack_size: u64,
}

impl<'a> Layout<'a> {
    /// Code goes at the reset address. Data goes where the reset `sp` points, or else in the largest RAM.
    pub fn new(board: &'a MachineFile) -> Result<Self> {
        let code_memory = board.memory_at(board.reset.pc).expect("a machine resets into one of its memories");
        let largest = board.memories.iter().filter(|it| it.writable).max_by_key(|it| (it.size, *it != code_memory));
        let data_memory = board.reset.sp.and_then(|sp| board.memory_at(sp.wrapping_sub(4))).or(largest);
        let data_memory = data_memory.ok_or_else(|| {
            Diagnostic::error(format!("the machine `{}` has no writable memory for data and the stack", board.name))
        })?;
        let code = Region::new(board, code_memory, board.reset.pc);
        let data = (data_memory != code_memory).then(|| Region::new(board, data_memory, data_memory.base));
        let ram = data.as_ref().unwrap_or(&code);
        let reset_sp = board.reset.sp.map(u64::from).filter(|sp| (ram.start + 1..=ram.end).contains(sp));
        let stack_top = reset_sp.unwrap_or(ram.end) & !(STACK_ALIGNMENT - 1);
        let stack_size = (stack_top.saturating_sub(ram.start) / 4).min(LARGEST_STACK);
        Ok(Self { board, code, data, stack_top, stack_size })
    }

    pub fn code_start(&self) -> u64 {
        self.code.start
    }

    /// The linker checks all but the initial values of data, which load after the code and end at `stored_end`.
    pub fn check_fit(&self, stored_end: u64) -> Result<()> {
        match stored_end.saturating_sub(self.code.end) {
            0 => Ok(()),
            excess => Err(Diagnostic::error(format!(
                "`{}` is overflowed by {excess} bytes: it holds the code and the initial values of data",
                self.code.name
            ))),
        }
    }

    /// `roots` are symbols to keep even if nothing refers to them.
    pub fn linker_script<'r>(&self, template: &str, roots: impl Iterator<Item = &'r String>) -> String {
        let ram = self.data.as_ref().unwrap_or(&self.code);
        let regions: String = [&self.code].into_iter().chain(&self.data).map(Region::declaration).collect();
        let is_plain = |name: &&String| name.chars().all(|it| it.is_ascii_alphanumeric() || "_.$".contains(it));
        let roots: String = roots.filter(is_plain).map(|name| format!("EXTERN(\"{name}\")\n")).collect();
        format!(
            "MEMORY {{\n{regions}}}\nREGION_ALIAS(\"__code\", \"{}\")\nREGION_ALIAS(\"__data\", \"{}\")\n\
             __stack = {:#x};\nPROVIDE(__stack_size = {:#x});\n\n{template}\n{roots}",
            self.code.name, ram.name, self.stack_top, self.stack_size
        )
    }

    /// The macros that the sources in firmware/start read.
    pub fn macros(&self, build: &Build) -> Vec<String> {
        // Each register, with the kinds of device that have it, and its offset there.
        let registers: [(_, &[_]); 7] = [
            ("UART16550", &[("uart16550", 0)]),
            ("LITEX_UART", &[("litex-uart", 0)]),
            ("PICOSOC_UART", &[("picosoc-uart", 0)]),
            ("CONSOLE", &[("console", 0), ("ibex-control", 0)]),
            ("FINISHER", &[("finisher", 0)]),
            ("EXIT", &[("exit", 0), ("cv32e40p-status", 4)]),
            ("HALT", &[("ibex-control", 8)]),
        ];
        let address = |&(kind, offset): &(&str, u64)| {
            Some(u64::from(self.board.devices.iter().find(|device| device.kind == Some(kind))?.base) + offset)
        };
        let addresses =
            registers.into_iter().filter_map(|(name, places)| Some((name, places.iter().find_map(address)?)));
        // No hardware has memory at every address, and other simulators know only the breakpoint.
        let is_only_simulated = self.board.memories.iter().any(|memory| memory.size == 1 << 32);
        let has_finisher = self.board.devices.iter().any(|device| device.kind == Some("finisher"));
        let uart = self.board.devices.iter().find(|device| device.kind == Some("uart16550"));
        let line_status = uart.and_then(|uart| uart.description.register_named("lsr")).map_or(0, |(offset, _)| offset);
        let has_csr = |number| build.core.hart.has_csr(number);
        let values = [
            ("STACK", self.stack_top),
            ("STACK_SIZE", self.stack_size),
            ("HAS_DEBUGGER", (build.options.has_debugger || is_only_simulated).into()),
            ("MAY_BE_QEMU", (has_finisher && [MSTATUS, MTVEC, MEPC].into_iter().all(has_csr)).into()),
            ("HAS_MSTATUS", has_csr(MSTATUS).into()),
            ("LINE_STATUS", line_status.into()),
            ("IDLE_IS_END", self.board.idle_is_end.into()),
            ("COUNTERS_INHIBITED", (self.board.quirks.counters_inhibited && has_csr(MCOUNTINHIBIT)).into()),
        ];
        // Only where it is needed, so that `--clock` does not compile the start-up code anew.
        let has_divider = self.board.devices.iter().any(|device| device.kind == Some("picosoc-uart"));
        let divider = has_divider.then_some(("BAUD_DIVIDER", self.board.clock_hz / BAUD_RATE));
        addresses
            .chain(values)
            .chain(divider)
            .map(|(name, value): (_, u64)| format!("-DMACHINE_{name}={value:#x}"))
            .collect()
    }
}
