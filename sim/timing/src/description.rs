//! A core, as its file describes it. docs/cores.md explains each setting.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Deserialize;
use tickrv_isa::{Class, Formula};

use crate::{CsrAccess, Hart, Issue, Outcome};

const BUILTIN_FILES: [&str; 3] = [
    include_str!("../cores/cv32e40p.toml"),
    include_str!("../cores/ibex.toml"),
    include_str!("../cores/picorv32.toml"),
];

pub(crate) const MAX_QUEUE_WORDS: usize = 4;
pub(crate) const MAX_RESULT_DELAY: usize = 6;
pub(crate) const MAX_UNITS: usize = 3;

/// What one core accepts, and its timing.
#[derive(Clone, Debug)]
pub struct Core {
    pub name: String,
    /// As `-march` spells it.
    pub isa: String,
    pub hart: Arc<Hart>,
    pub(crate) classes: Vec<ClassTiming>,
    pub(crate) events: EventCycles,
    pub(crate) csr_rules: Vec<CsrRule>,
    pub(crate) stages: Stages,
    pub(crate) fetch: Fetcher,
    pub(crate) hazards: Hazards,
    pub(crate) units: Vec<Unit>,
}

#[derive(Clone, Debug)]
pub(crate) enum Cycles {
    Fixed(u16),
    Formula(Formula),
}

#[derive(Clone, Debug)]
pub(crate) struct ClassTiming {
    pub cycles: Cycles,
    /// Cycles between its end and the start of an instruction that reads its result.
    pub result_delay: u8,
}

/// The cycles of what is not a class of instructions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EventCycles {
    /// What the simplest instruction takes.
    pub issue: u16,
    pub taken_branch: u16,
    /// What crossing a word boundary adds to an access.
    pub split_access: u16,
    /// A load or store that traps.
    pub access_fault: u16,
    /// A CSR access that traps.
    pub illegal_csr: u16,
    /// Any other trap but those of `ecall` and `ebreak`.
    pub illegal: u16,
    pub interrupt: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CsrOperation {
    Read,
    /// `csrrw` and `csrrs`.
    Write,
    Clear,
}

#[derive(Clone, Debug)]
pub(crate) struct CsrRule {
    pub numbers: Vec<RangeInclusive<u16>>,
    pub operations: Vec<CsrOperation>,
    pub cycles: u16,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Stages {
    /// An instruction is decoded while the one before it executes.
    pub decode_stage: bool,
    /// The response to a load or store is awaited in a later stage, while the next instruction executes.
    pub write_back_stage: bool,
    /// What the first instruction after reset would read in `mcycle`.
    pub counter_offset: u8,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Fetcher {
    /// Words that are buffered or on their way. With none, the core fetches an instruction at a time.
    pub queue: usize,
    /// A word leaves the queue when its low half is used, and a register keeps the high half.
    pub aligner: bool,
    /// With no queue: the next instruction is fetched while this one executes, even if this one is a branch.
    pub ahead: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hazards {
    /// An integer operation also waits for a load to the register that it writes.
    pub load_overwrite: bool,
    /// `jalr` needs its source a cycle before other instructions do.
    pub early_jump_source: bool,
    /// Interlocks go on looking at the last instruction decoded until another replaces it.
    pub stale_decode: bool,
    /// A unit's interlock also looks at [`Issue::unused_source`].
    pub unused_source: bool,
}

/// Hardware that works on while later instructions execute.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub classes: Vec<Class>,
    /// Classes that wait in the execute stage while it is busy, as its own do.
    pub blocks: Vec<Class>,
    /// Classes that wait in the decode stage, and so a cycle longer.
    pub blocks_decode: Vec<Class>,
    /// Its result takes the integer operations' write port for a cycle.
    pub shares_write_port: bool,
    /// An operation that starts while a memory access is outstanding runs twice.
    pub reruns_behind_memory: bool,
    /// Its classes' cycles include 256 for each cycle that the instruction must wait before the unit accepts it.
    pub start_delays: bool,
}

impl Unit {
    pub fn stalls(&self, class: Class) -> bool {
        self.classes.contains(&class) || self.blocks.contains(&class)
    }
}

/// What a run that names no core uses: CV32E40P's timing, and none of its refusals.
impl Default for Core {
    fn default() -> Self {
        // The refusals come last in the file. Every run starts sooner for not reading them.
        let timing = BUILTIN_FILES[0].split_once("\n[hart]").map_or(BUILTIN_FILES[0], |(timing, _)| timing);
        Self::parse(Self::BUILTIN_NAMES[0], timing).expect("built-in cores are valid")
    }
}

impl Core {
    pub const BUILTIN_NAMES: &[&str] = &["cv32e40p", "ibex", "picorv32"];

    pub fn builtin(name: &str) -> Option<Self> {
        let index = Self::BUILTIN_NAMES.iter().position(|&known| known == name)?;
        Some(Self::parse(name, BUILTIN_FILES[index]).expect("built-in cores are valid"))
    }

    /// The latency of `class`, if it depends on the operands.
    pub fn latency(&self, class: Class) -> Option<&Formula> {
        match &self.timing(class).cycles {
            Cycles::Fixed(_) => None,
            Cycles::Formula(formula) => Some(formula),
        }
    }

    pub(crate) fn timing(&self, class: Class) -> &ClassTiming {
        &self.classes[class as usize]
    }

    pub(crate) fn unit_of(&self, class: Class) -> Option<usize> {
        self.units.iter().position(|unit| unit.classes.contains(&class))
    }

    /// What an instruction takes on zero-wait memory, with nothing in its way.
    pub(crate) fn cycles(&self, issue: &Issue, outcome: &Outcome) -> u16 {
        match issue.class {
            Class::Load | Class::Store | Class::Atomic if outcome.trapped => self.events.access_fault,
            Class::Csr if outcome.trapped => self.events.illegal_csr,
            class if outcome.trapped && !matches!(class, Class::EnvironmentCall | Class::Breakpoint) => {
                self.events.illegal
            }
            _ if issue.own_latency => outcome.latency.max(1),
            Class::Branch if outcome.taken => self.events.taken_branch,
            class => issue.csr.and_then(|access| self.csr_cycles(access)).unwrap_or(match self.timing(class).cycles {
                Cycles::Fixed(cycles) => cycles,
                Cycles::Formula(_) => outcome.latency.max(1),
            }),
        }
    }

    fn csr_cycles(&self, access: CsrAccess) -> Option<u16> {
        let operation = match access {
            CsrAccess { writes: false, .. } => CsrOperation::Read,
            CsrAccess { clears: false, .. } => CsrOperation::Write,
            _ => CsrOperation::Clear,
        };
        let applies = |rule: &&CsrRule| {
            rule.operations.contains(&operation) && rule.numbers.iter().any(|range| range.contains(&access.number))
        };
        self.csr_rules.iter().find(applies).map(|rule| rule.cycles)
    }
}
