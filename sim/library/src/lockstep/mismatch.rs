//! Says where the RTL and the simulator have parted.

use std::fmt;

use tickrv_debug::trace::Readable;
use tickrv_diagnostic::Place;
use tickrv_machine::{Retired, Stop};

use super::Record;
use crate::Simulator;

/// What differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// Which instruction comes next.
    Address,
    /// Its bits.
    Instruction,
    /// Whether it traps.
    Trap,
    /// The mode that it runs in.
    Privilege,
    /// A register that it reads.
    Source,
    /// A register or a CSR that it writes.
    Result,
    /// A load or a store.
    Memory,
    /// When it runs.
    Cycle,
}

impl Aspect {
    /// One word, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Instruction => "instruction",
            Self::Trap => "trap",
            Self::Privilege => "privilege",
            Self::Source => "source",
            Self::Result => "result",
            Self::Memory => "memory",
            Self::Cycle => "cycle",
        }
    }
}

pub(super) struct Difference {
    aspect: Aspect,
    /// What the RTL does, and what the simulator does.
    sides: [String; 2],
    hint: Option<String>,
}

impl Difference {
    #[cold]
    pub fn of(aspect: Aspect, sides: [String; 2]) -> Box<Self> {
        Box::new(Self { aspect, sides, hint: None })
    }

    pub fn with_hint(mut self: Box<Self>, hint: &str) -> Box<Self> {
        self.hint = Some(hint.to_owned());
        self
    }

    /// The RTL has an instruction, and the simulator cannot go on.
    #[cold]
    pub fn stopped(simulator: &Simulator, record: &Record, stop: Stop) -> Box<Self> {
        let own = format!("has stopped at {}", simulator.describe(simulator.machine.pc()));
        let sides = [format!("goes on at {}", simulator.describe(record.pc)), own];
        Box::new(Self { aspect: Aspect::Trap, sides, hint: simulator.diagnose(stop).map(|it| it.to_string()) })
    }
}

/// The first difference. It prints as a report for people.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// What differs.
    pub aspect: Aspect,
    /// Which instruction it is, counted from 1.
    pub number: u64,
    /// The RTL's.
    pub pc: u32,
    /// What the RTL does there.
    pub rtl: String,
    /// What the simulator does.
    pub tickrv: String,
    /// The instruction, with its symbol.
    instruction: String,
    source: Option<Place>,
    hint: Option<String>,
    /// A readable trace, up to where the simulator is.
    recent: String,
}

impl Mismatch {
    pub(super) fn new<'a>(
        simulator: &Simulator,
        number: u64,
        pc: u32,
        Difference { aspect, sides: [rtl, tickrv], hint }: Difference,
        recent: impl Iterator<Item = &'a Retired>,
    ) -> Self {
        let (machine, mut lines) = (&simulator.machine, Vec::new());
        let mut trace = Readable::new(machine.isa().clone(), simulator.functions().clone(), machine.board().clone());
        recent.for_each(|retired| trace.write(&mut lines, retired));
        let source = simulator.program.source_line(pc).map(|it| Place::line(it.file, it.line as usize));
        let (instruction, recent) = (simulator.describe_instruction(pc), String::from_utf8_lossy(&lines).into_owned());
        Self { aspect, number, pc, rtl, tickrv, instruction, source, hint, recent }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { aspect, number, rtl, tickrv, instruction, .. } = self;
        write!(f, "{} mismatch at instruction {number}, {instruction}", aspect.name())?;
        self.source.iter().try_for_each(|place| write!(f, ", {}", place.to_string().escape_debug()))?;
        write!(f, "\n  the RTL {rtl}\n  tickrv  {tickrv}")?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n{hint}"))?;
        if self.recent.is_empty() {
            return Ok(());
        }
        write!(f, "\ntickrv's last instructions:\n{}{}", Readable::HEADING, self.recent.trim_end())
    }
}

impl std::error::Error for Mismatch {}
