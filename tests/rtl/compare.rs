//! Runs a guest on tickrv and on the RTL, and names the first instruction at which they part.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::{fmt, fs};

use tickrv_image::Format;
use tickrv_isa::{Isa, register};
use tickrv_sim::lockstep::{Checker, Options, Progress, Record, Stamp};
use tickrv_sim::{Config, Console, Core, MachineFile, Program, Simulator};
use tickrv_testkit::{Sandbox, repository, sandbox};

use crate::guests::Guest;
use crate::random::UNCACHED;
use crate::rtl::{Design, Event, MEMORY_BYTES, Rtl, Totals, VEXRISCV_CFU, Waits, folder};

pub const ENGINES: [&str; 2] = ["interp", "jit"];

/// How many instructions a report shows.
const CONTEXT: u16 = 10;

const FLOAT_OPERATION: u32 = 0xf800_007f;
const FDIV: u32 = 0x1800_0053;
const FSQRT: u32 = 0x5800_0053;

pub struct Case {
    pub rtl: Rtl,
    pub guest: Guest,
    pub waits: Waits,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}, {:?}", self.guest.name, self.rtl.core, self.waits)
    }
}

impl Case {
    pub fn new(rtl: Rtl, guest: Guest) -> Self {
        Self { rtl, guest, waits: Waits::NONE }
    }

    /// The bench, as a machine file.
    fn machine_file(&self) -> String {
        let Waits { fetch, data, slow_bytes, burst, is_shared } = self.waits;
        let burst = burst.map(|burst| format!(", burst_wait = {burst}")).unwrap_or_default();
        let waits = format!("fetch_wait = {fetch}, data_wait = {data}{burst}");
        let reset = self.rtl.design.reset_address();
        let quirks = match self.rtl.design {
            Design::Cv32e40p => {
                "mcycle_stops_in_wfi = true, mtvec_alignment = 256, counters_inhibited = true, mtval_zero = true"
            }
            Design::Ibex => "mcycle_stops_in_wfi = true",
            _ => "",
        };
        let (fast, fast_bytes) = (reset + slow_bytes, MEMORY_BYTES - slow_bytes);
        let rest = format!("{{ name = 'fast', base = {fast}, size = {fast_bytes} }}");
        let rest = if fast_bytes > 0 { &rest } else { "" };
        format!(
            "timer_divisor = 1
            shared_bus = {is_shared}
            reset = {{ pc = {reset} }}
            quirks = {{ {quirks} }}
            memory = [
                {{ name = 'slow', base = {reset}, size = {slow_bytes}, {waits} }},
                {{ name = 'uncached', base = {UNCACHED}, size = 4096, {waits} }},
                {rest}
            ]
            device = [
                {{ kind = 'finisher', base = 0x10_0000 }},
                {{ kind = 'finisher', name = 'signature', base = 0x8fff_fff8, size = 4 }},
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
        tickrv_sim::find_core(&file).unwrap()
    }

    /// The description of what the bench has on the core's port for custom instructions.
    fn extension(&self) -> Option<PathBuf> {
        (self.rtl == VEXRISCV_CFU).then(|| folder().join("coprocessor/xaccumulate.isa"))
    }

    pub fn simulator(&self, core: Core, console: Console) -> Simulator {
        let program = Program::parse_as(Format::Flat, "image.bin", self.guest.image.clone()).unwrap();
        let board = MachineFile::parse("bench.toml", &self.machine_file()).unwrap();
        let describe = |file| Isa::standard().with_extension("cfu.isa", &fs::read_to_string(file).unwrap()).unwrap();
        let (board, core, isa) = (Some(board), Some(core), self.extension().map(describe));
        Simulator::new(program, Config { board, core, isa, console, ..Config::default() }).unwrap()
    }

    /// Steps tickrv, with the timing of `core`, beside the RTL's trace. Each register must be given the same values
    /// in the same order, none of them before its instruction starts, and no others.
    pub fn first_difference(&self, core: Core) -> Option<String> {
        let mut simulator = self.simulator(core, Console::default());
        let (starts, mut writes) = split(self.rtl.run(&self.guest.image, self.waits).events());
        let options = Options { cycles: Some(Stamp::Start), follows: false, context: CONTEXT, ..Options::default() };
        let mut checker = Checker::new(&mut simulator, options).unwrap();
        // CV32E40P runs a division twice if it starts behind an access, and so writes its result twice.
        let mut quotients = [None; register::COUNT];
        for (count, (pc, cycle)) in starts.into_iter().enumerate() {
            match checker.check(&mut simulator, &Record { pc, cycle: Some(cycle), ..Record::default() }) {
                Ok(Progress::Running) => {}
                Ok(Progress::Ended(stop)) => return Some(format!("the RTL goes on at {pc:#x}, after {stop:?}")),
                Err(mismatch) => return Some(mismatch.to_string()),
            }
            let is_division = [FDIV, FSQRT].contains(&(checker.last().bits & FLOAT_OPERATION));
            let next_write = |&(register, value): &(u8, u32)| {
                let queue = &mut writes[usize::from(register)];
                let quotient = std::mem::replace(&mut quotients[usize::from(register)], is_division.then_some(value));
                queue.pop_front_if(|write| write.value != value && Some(write.value) == quotient);
                let write = queue.pop_front().filter(|write| write.starts_before >= count)?;
                Some((register, write.value.into()))
            };
            let results: Vec<_> = checker.last().writes.iter().filter_map(next_write).collect();
            if let Err(mismatch) = checker.check_writes(&simulator, &results) {
                return Some(mismatch.to_string());
            }
        }
        let (name, extra) = register::NAMES.iter().zip(&writes).skip(1).find(|(_, left)| !left.is_empty())?;
        Some(format!("only the RTL writes to {name}: {:x?}", extra[0]))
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
        let (core, extension) =
            (self.core_argument(), self.extension().map(|it| format!("--extension={}", it.display())));
        let machine = [&["--machine=bench.toml", "--core", &core], extension.as_deref().as_slice()].concat();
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
        let word = u64::from(self.waits.fetch);
        let slack = if let Design::Vexriscv(_) = self.rtl.design { 8 * (word + 1) + 4 } else { 2 * word };
        self.check_totals(|got, expected| got.abs_diff(expected) <= slack)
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

#[derive(Clone, Copy, Debug)]
struct Write {
    value: u32,
    starts_before: usize,
}

/// The address and cycle of each instruction, and the writes to each register.
fn split(events: Vec<Event>) -> (Vec<(u32, u64)>, Vec<VecDeque<Write>>) {
    let (mut starts, mut writes) = (Vec::new(), vec![VecDeque::new(); 64]);
    for event in events {
        match event {
            Event::Start { pc, cycle } => starts.push((pc, cycle.into())),
            Event::Write { register, value } => {
                writes[usize::from(register)].push_back(Write { value, starts_before: starts.len() });
            }
        }
    }
    (starts, writes)
}
