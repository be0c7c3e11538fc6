//! Runs a guest on tickrv and on the RTL, and names the first instruction at which they part.

use std::collections::VecDeque;
use std::sync::Arc;
use std::{fmt, fs, io};

use tickrv_board::Board;
use tickrv_host::{Console, Host};
use tickrv_image::{Format, Placement, Program};
use tickrv_isa::register::{self, Register};
use tickrv_isa::{Isa, Style};
use tickrv_machine::{Machine, Retired, Setup};
use tickrv_testkit::{Sandbox, repository, sandbox};
use tickrv_timing::Core;

use crate::guests::{Guest, RESET_ADDRESS};
use crate::rtl::{Design, Event, MEMORY_BYTES, Rtl, Totals, Waits};

pub const ENGINES: [&str; 2] = ["interp", "jit"];

/// How many events after its start an instruction may write its result: a float division's comes late.
const WRITE_WINDOW: usize = 256;
/// How many instructions a report shows.
const CONTEXT: usize = 10;

pub struct Case {
    pub rtl: Rtl,
    pub guest: Guest,
    pub waits: Waits,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Waits { fetch, data, .. } = self.waits;
        write!(f, "{} on {}, {fetch} fetch and {data} data wait states", self.guest.name, self.rtl.core)
    }
}

impl Case {
    pub fn new(rtl: Rtl, guest: Guest) -> Self {
        Self { rtl, guest, waits: Waits::NONE }
    }

    /// The bench, as a machine file.
    fn machine_file(&self) -> String {
        let Waits { fetch, data, slow_bytes } = self.waits;
        let waits = format!("fetch_wait = {fetch}, data_wait = {data}");
        let counters_inhibited = self.rtl.design == Design::Cv32e40p;
        let (fast, fast_bytes) = (RESET_ADDRESS + slow_bytes, MEMORY_BYTES - slow_bytes);
        let rest = format!("{{ name = 'fast', base = {fast}, size = {fast_bytes} }}");
        let rest = if fast_bytes > 0 { &rest } else { "" };
        format!(
            "timer_divisor = 1
            reset = {{ pc = {RESET_ADDRESS} }}
            quirks = {{ counters_inhibited = {counters_inhibited}, mcycle_stops_in_wfi = true }}
            memory = [
                {{ name = 'slow', base = {RESET_ADDRESS}, size = {slow_bytes}, {waits} }},
                {rest}
            ]
            device = [
                {{ kind = 'finisher', base = 0x10_0000 }},
                {{ kind = 'clint', base = 0x200_0000 }},
                {{ kind = 'uart16550', base = 0x1000_0000 }},
            ]"
        )
    }

    /// What `--core` is given.
    fn core_argument(&self) -> String {
        let is_builtin = Core::BUILTIN_NAMES.contains(&self.rtl.core);
        if is_builtin { self.rtl.core.to_owned() } else { repository().join(self.rtl.core).display().to_string() }
    }

    pub fn core(&self) -> Core {
        let file = self.core_argument();
        Core::builtin(&file).unwrap_or_else(|| Core::parse(&file, &fs::read_to_string(&file).unwrap()).unwrap())
    }

    fn machine(&self, core: Core) -> Machine {
        let mut program = Program::parse_as(Format::Flat, "image.bin", self.guest.image.clone()).unwrap();
        program.place(Placement { base: None, reset: RESET_ADDRESS, memory_base: RESET_ADDRESS }).unwrap();
        let board = Board::parse("bench.toml", &self.machine_file()).unwrap();
        let console = Console::new(Box::new(io::empty()), Box::new(io::sink()), Box::new(io::sink()));
        let (isa, host) = (Arc::new(Isa::standard()), Host::new(console, board.clock_hz));
        let extensions = isa.parse_arch(&core.isa).unwrap();
        Machine::new(Setup { board, isa, extensions, core, host }, &program).unwrap()
    }

    /// Steps tickrv, with the timing of `core`, beside the RTL's trace.
    pub fn first_difference(&self, core: Core) -> Option<String> {
        let (events, mut machine) = (self.rtl.run(&self.guest.image, self.waits).events(), self.machine(core));
        let starts = events.iter().enumerate().filter_map(|(position, event)| match *event {
            Event::Start { pc, cycle } => Some((position, pc, u64::from(cycle))),
            Event::Write { .. } => None,
        });
        let mut recent = VecDeque::new();
        let mut origin = None;
        for (count, (position, pc, cycle)) in starts.enumerate() {
            // The trace has no line for the taking of an interrupt.
            let mut steps = std::iter::repeat_with(|| machine.step(u64::MAX));
            let retired = match steps.find(|step| !step.as_ref().is_ok_and(|step| step.length == 0)).unwrap() {
                Ok(retired) => retired,
                Err(stop) => return Some(format!("instruction {count}: the RTL goes on at {pc:#x}, after {stop:?}")),
            };
            let start = retired.cycle + u64::from(retired.cost.stalled());
            let start = start - *origin.get_or_insert(start);
            let later = &events[position..events.len().min(position + WRITE_WINDOW)];
            let complaint = if retired.pc != pc {
                Some(format!("the RTL is at {pc:#x}"))
            } else if start != cycle {
                Some(format!("the RTL starts it in cycle {cycle}, and tickrv in cycle {start}"))
            } else {
                retired.writes.iter().find_map(|&(register, value)| missing_write(later, register, value))
            };
            recent.push_back((cycle, retired));
            if recent.len() > CONTEXT {
                recent.pop_front();
            }
            if let Some(complaint) = complaint {
                let listing: String = recent.iter().map(|(cycle, retired)| listed(&machine, *cycle, retired)).collect();
                return Some(format!("instruction {count}, the last one here: {complaint}{listing}"));
            }
        }
        None
    }

    /// Puts the guest and the machine where [`Self::arguments`] expects them.
    pub fn sandbox(&self) -> Sandbox {
        let sandbox = sandbox!();
        sandbox.write("bench.toml", self.machine_file());
        sandbox.write("image.bin", &self.guest.image);
        sandbox
    }

    /// Runs the `tickrv` command, in [`Self::sandbox`].
    pub fn totals(&self, sandbox: &Sandbox, engine: &str) -> Totals {
        self.totals_with(sandbox, &["--engine", engine])
    }

    pub fn totals_with(&self, sandbox: &Sandbox, options: &[&str]) -> Totals {
        let machine = ["--machine=bench.toml", "--core", &self.core_argument()];
        let (outcome, report) = sandbox.tickrv_json("run", [&machine[..], options, &["image.bin"]].concat());
        let status = outcome.status().try_into().unwrap();
        Totals { status, output: outcome.stdout(), cycles: report["cycles"].as_u64().unwrap() }
    }

    /// Every instruction, in time and in result; then the output and the total, on each engine.
    pub fn check_exactly(&self) -> Result<(), String> {
        if let Some(difference) = self.first_difference(self.core()) {
            return Err(format!("{self}: {difference}"));
        }
        // The bench's total leaves out the wait for the first instruction, and has that for one after the last.
        self.check_totals(|got, expected| got.abs_diff(expected) <= 2 * u64::from(self.waits.fetch))
    }

    /// The total and each counter reading within `tolerance`, a fraction; all other output exactly.
    pub fn check_within(&self, tolerance: f64) -> Result<(), String> {
        self.check_totals(|got, expected| got.abs_diff(expected) as f64 <= tolerance * expected as f64)
    }

    fn check_totals(&self, close: impl Fn(u64, u64) -> bool) -> Result<(), String> {
        let (expected, sandbox) = (self.rtl.run(&self.guest.image, self.waits).totals(), self.sandbox());
        assert_eq!(expected.status, 0, "{self} fails on the RTL");
        let reading = |line: &str| u64::from_str_radix(line.rsplit_once('@')?.1, 16).ok();
        let alike = |(got, expected): (&str, &str)| match (reading(got), reading(expected)) {
            (Some(got), Some(expected)) => close(got, expected),
            _ => got == expected,
        };
        let [got, compiled] = ENGINES.map(|engine| self.totals(&sandbox, engine));
        let outputs = [&got.output, &expected.output].map(|output| output.lines());
        let same_length = got.output.len() == expected.output.len();
        let [lines, expected_lines] = outputs;
        let agrees = got.status == 0
            && close(got.cycles, expected.cycles)
            && same_length
            && lines.zip(expected_lines).all(alike);
        if agrees && got == compiled {
            return Ok(());
        }
        let at = self.first_difference(self.core()).unwrap_or_default();
        Err(format!("{self}:\nRTL         {expected:?}\ninterpreter {got:?}\nJIT         {compiled:?}\n{at}"))
    }
}

fn missing_write(events: &[Event], written: Register, value: u32) -> Option<String> {
    let mut values = events.iter().filter_map(|event| match *event {
        Event::Write { register, value } if register == written => Some(value),
        _ => None,
    });
    let (name, nearby) = (register::NAMES[usize::from(written)], values.clone().take(4));
    let missing = !values.any(|seen| seen == value);
    missing.then(|| format!("tickrv writes {value:x} to {name}, and the RTL {:x?}", nearby.collect::<Vec<_>>()))
}

fn listed(machine: &Machine, cycle: u64, retired: &Retired) -> String {
    let (isa, pc) = (machine.isa(), retired.pc);
    let text =
        isa.decode(retired.bits).map(|decoded| isa.disassemble(&decoded, pc, Style::default())).unwrap_or_default();
    let parts = retired.cost.parts().into_iter().filter(|&(_, cycles)| cycles > 0);
    let cost: Vec<String> = parts.map(|(cause, cycles)| format!("{} {cycles}", cause.name())).collect();
    let bits = format!("{:01$x}", retired.bits, 2 * usize::from(retired.length));
    let result = retired.writes.first().map(|(_, value)| format!("{value:08x}")).unwrap_or_default();
    let (mnemonic, operands, cost) = (text.mnemonic, text.operands, cost.join(", "));
    format!("\n  cycle {cycle}  {pc:08x}  {bits:8}  {mnemonic:9} {operands:18} {result:8}  {cost}")
}
