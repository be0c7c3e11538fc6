//! A core, as its file describes it. docs/cores.md explains each setting.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Deserialize;
use tickrv_diagnostic::{Diagnostic, Place, Result};
use tickrv_isa::{Class, Formula, Isa};

use crate::side::Cache;
use crate::{CsrAccess, Hart, Issue, Outcome, Role};

pub(crate) const MAX_QUEUE_WORDS: usize = 4;
pub(crate) const MAX_RESULT_DELAY: usize = 6;
pub(crate) const MAX_STORE_QUEUE: usize = 4;
pub(crate) const MAX_UNITS: usize = 3;

/// What one core accepts, and its timing.
#[derive(Clone, Debug)]
pub struct Core {
    pub name: String,
    /// As `-march` spells it.
    pub isa: String,
    pub hart: Arc<Hart>,
    pub(crate) classes: Vec<ClassTiming>,
    pub(crate) mnemonics: Vec<MnemonicTiming>,
    pub(crate) events: EventCycles,
    pub(crate) csr_rules: Vec<CsrRule>,
    pub(crate) stages: Stages,
    pub(crate) fetch: Fetcher,
    pub(crate) hazards: Hazards,
    pub(crate) units: Vec<Unit>,
    pub(crate) branches: Branches,
    pub(crate) icache: Option<Cache>,
    pub(crate) dcache: Option<Cache>,
    pub(crate) cfu: Option<Cfu>,
    /// From the machine file: fetches and data share one bus.
    pub shared_bus: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Cycles {
    Fixed(u16),
    Formula(Formula),
}

impl Cycles {
    pub fn into_formula(self) -> Formula {
        match self {
            Self::Fixed(cycles) => Formula::parse(&cycles.to_string()).expect("a number is a formula"),
            Self::Formula(formula) => formula,
        }
    }

    fn formula(&self) -> Option<&Formula> {
        if let Self::Formula(formula) = self { Some(formula) } else { None }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ClassTiming {
    pub cycles: Cycles,
    /// Cycles between its end and the start of an instruction that reads its result.
    pub result_delay: u8,
}

/// What one instruction has in place of its class's settings.
#[derive(Clone, Debug)]
pub(crate) struct MnemonicTiming {
    pub mnemonic: String,
    pub place: Place,
    pub cycles: Option<Cycles>,
    pub result_delay: Option<u8>,
}

/// The cycles of what is not a class of instructions.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EventCycles {
    /// What the simplest instruction takes.
    pub issue: u16,
    pub taken_branch: u16,
    /// A branch that the predictor takes: rightly, and wrongly.
    pub predicted_branch: u16,
    pub mispredicted_branch: u16,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Model {
    #[default]
    InOrder,
    ThreeStage,
    FiveStage,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Stages {
    pub model: Model,
    /// With five stages: the classes that spend their cycles in the memory stage, and not in the execute stage.
    pub iterate_in_memory: Vec<Class>,
    /// A bus takes a request only as it responds to the last one, as AHB and Wishbone do.
    pub one_outstanding: bool,
    /// An instruction is decoded while the one before it executes.
    pub decode_stage: bool,
    /// The response to a load or store is awaited in a later stage, while the next instruction executes.
    pub write_back_stage: bool,
    /// What the first instruction after reset would read in `mcycle`.
    pub counter_offset: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Prediction {
    #[default]
    None,
    /// Backward branches are taken.
    Static,
    /// The last backward branch that was taken is taken again.
    LastTaken,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Branches {
    pub prediction: Prediction,
    /// With five stages: a branch is resolved in the execute stage, and not in the memory stage.
    pub in_execute: bool,
}

/// A port for a custom function unit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cfu {
    pub opcode: u32,
    /// A CSR, and the bit of it without which the unit's instructions are illegal.
    pub enable: Option<(u16, u32)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fetcher {
    /// Words that are buffered or on their way. With none, the core fetches an instruction at a time.
    pub queue: usize,
    /// A word leaves the queue when its low half is used, and a register keeps the high half.
    pub aligner: bool,
    /// With no queue: the next instruction is fetched while this one executes, even if this one is a branch.
    pub ahead: bool,
    /// With no queue, how compressed code is fetched. `None` only charges each word its wait states.
    pub high_half: Option<HighHalf>,
    /// What fetching a second word for one instruction takes, on zero-wait memory.
    pub second_word: u16,
    pub second_word_at_target: Option<u16>,
    /// What is saved when an instruction begins in a half that was kept.
    pub kept_half_saves: u16,
}

/// How a core comes by an instruction that begins in the high half of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum HighHalf {
    /// It has that half already, unless it has jumped there.
    Kept,
    Refetched,
    /// It fetches that word and the next, however long the instruction is.
    WithNextWord,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hazards {
    /// An integer operation also waits for a load to the register that it writes.
    pub load_overwrite: bool,
    /// `jalr` needs its source a cycle before other instructions do.
    pub early_jump_source: bool,
    /// A store needs its data a cycle later than its address.
    pub late_store_data: bool,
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
    /// The classes that wait before it accepts them. An edge has one latency, so theirs is a [`Formula::pair`] of
    /// their cycles and that delay.
    pub delayed: Vec<Class>,
}

impl Unit {
    pub fn stalls(&self, class: Class) -> bool {
        self.classes.contains(&class) || self.blocks.contains(&class)
    }
}

impl Core {
    pub(crate) fn blank() -> Self {
        Self {
            name: String::new(),
            isa: String::new(),
            hart: Arc::default(),
            classes: Vec::new(),
            mnemonics: Vec::new(),
            events: EventCycles::default(),
            csr_rules: Vec::new(),
            stages: Stages::default(),
            fetch: Fetcher::default(),
            hazards: Hazards::default(),
            units: Vec::new(),
            branches: Branches::default(),
            icache: None,
            dcache: None,
            cfu: None,
            shared_bus: false,
        }
    }

    /// Fails if the core file names an instruction that `isa` does not describe.
    pub fn check_mnemonics(&self, isa: &Isa) -> Result<()> {
        let timed = self.mnemonics.iter().map(|row| (&row.mnemonic, &row.place));
        let refused = self.hart.instructions.iter().map(|(mnemonic, (_, place))| (mnemonic, place));
        // A user's description can take the place of a standard instruction.
        let is_known = |name| isa.instruction_named(name).or_else(|| Isa::standard().instruction_named(name)).is_some();
        let Some((mnemonic, place)) = timed.chain(refused).find(|it| !is_known(it.0)) else {
            return Ok(());
        };
        let error =
            Diagnostic::error(format!("there is no instruction `{}`", mnemonic.escape_debug())).at(place.clone());
        Err(error.with_note("name the instruction, not an alias; a custom one needs its `--extension`"))
    }

    /// [`Issue::row`] for an instruction.
    pub fn row(&self, mnemonic: &str) -> Option<u8> {
        self.mnemonics.iter().position(|row| row.mnemonic == mnemonic).map(|index| index as u8)
    }

    /// Whether the core file gives this row cycles of its own.
    pub fn has_own_cycles(&self, row: Option<u8>) -> bool {
        self.own_cycles(row).is_some()
    }

    fn own_cycles(&self, row: Option<u8>) -> Option<&Cycles> {
        self.mnemonics[usize::from(row?)].cycles.as_ref()
    }

    /// [`Issue::role`] for an instruction.
    pub fn role(&self, bits: u32) -> Role {
        match (self.dcache.as_ref().and_then(|cache| cache.flush), self.cfu) {
            (Some((mask, pattern)), _) if bits & mask == pattern => Role::FlushesData,
            (_, Some(cfu)) if bits & 0x7f == cfu.opcode => Role::Cfu,
            _ => Role::Plain,
        }
    }

    /// A CSR, and the bit of it without which an instruction of [`Role::Cfu`] is illegal.
    pub fn cfu_enable(&self) -> Option<(u16, u32)> {
        self.cfu?.enable
    }

    /// The latency of `class`, if it depends on the operands.
    pub fn latency(&self, class: Class) -> Option<&Formula> {
        self.classes[class as usize].cycles.formula()
    }

    /// The formula that gives an instruction its [`Outcome::latency`], unless its own description does.
    pub fn formula(&self, issue: &Issue) -> Option<&Formula> {
        self.timing_of(issue).formula().filter(|_| !issue.own_latency)
    }

    pub(crate) fn timing_of(&self, issue: &Issue) -> &Cycles {
        self.own_cycles(issue.row).unwrap_or(&self.classes[issue.class as usize].cycles)
    }

    pub(crate) fn result_delay(&self, issue: &Issue) -> u8 {
        let own = issue.row.and_then(|row| self.mnemonics[usize::from(row)].result_delay);
        // A custom function unit responds in the memory stage.
        own.unwrap_or(self.classes[issue.class as usize].result_delay).max((issue.role == Role::Cfu).into())
    }

    /// Whether the core guesses the way of an instruction of `class`.
    pub(crate) fn predicts(&self, class: Class) -> bool {
        class == Class::Branch && self.branches.prediction != Prediction::None
    }

    /// Whether it guesses that this branch is taken.
    pub(crate) fn predicts_taken(&self, issue: &Issue, outcome: &Outcome) -> bool {
        let is_static = issue.lookahead.and_then(|lookahead| lookahead.path[0]).is_some_and(|own| own.is_predicted);
        issue.class == Class::Branch && (is_static || outcome.side.predicted)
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
            Class::Branch if self.predicts_taken(issue, outcome) => match outcome.taken {
                true => self.events.predicted_branch,
                false => self.events.mispredicted_branch,
            },
            Class::Branch if outcome.taken => self.events.taken_branch,
            _ => issue.csr.and_then(|access| self.csr_cycles(access)).unwrap_or(match *self.timing_of(issue) {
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
