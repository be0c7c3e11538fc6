//! What the control logic knows of an instruction once it has been decoded.

use tickrv_isa::Class;

use crate::{Cause, Core, DataAccess, Fetched, Issue, Outcome, Register, Role, Stalls};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Stage {
    Decode,
    Execute,
    Memory,
    WriteBack,
    /// The cycle after write-back.
    Done,
}

impl Stage {
    pub fn next(self) -> Self {
        match self {
            Self::Decode => Self::Execute,
            Self::Execute => Self::Memory,
            Self::Memory => Self::WriteBack,
            Self::WriteBack | Self::Done => Self::Done,
        }
    }
}

/// An instruction's place beside the one that the step is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Age {
    Older,
    Current,
    /// It will be flushed.
    WrongPath,
    /// It stands in for whatever comes next.
    Next,
    /// An interrupt is taken in its place.
    Interrupted,
}

/// What an instruction does that can stall or flush the pipeline. A count is the cycles of a bus transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    None,
    /// A wrong guess, or a jump that nothing foresaw.
    Redirect,
    Trap(Stage),
    TrapReturn,
    /// It executes only when the later stages are empty.
    Csr,
    Store(u16),
    /// A load that hits. `overlaps` is as in [`crate::SideOutcome`].
    Hit {
        overlaps: u8,
    },
    /// A load that read the cache while a store wrote the same bytes.
    Collided,
    Miss(u16),
    /// A miss whose refill has been asked for.
    Replay,
    Uncached(u16),
    AwaitData,
    FlushData,
    AwaitFlush,
    /// With its latency.
    Cfu(u16),
    AwaitCfu,
    /// An access that has nothing left to wait for.
    Accessed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub age: Age,
    pub action: Action,
    pub destination: Register,
    /// A reader of the result stays in the decode stage while this instruction is before that stage.
    pub forwards_from: u8,
    /// The cycles for which it has yet to stall the execute stage, and the memory stage.
    pub executing: u16,
    pub iterating: u16,
    /// What its stalls, and waits for its result, are charged to.
    pub cause: Cause,
    /// A custom function unit is given no command behind it.
    pub has_side_effect: bool,
}

impl Slot {
    pub const INERT: Self = Self {
        age: Age::Older,
        action: Action::None,
        destination: 0,
        forwards_from: 0,
        executing: 0,
        iterating: 0,
        cause: Cause::Issue,
        has_side_effect: false,
    };

    /// The instruction that a step is for.
    pub fn current(core: &Core, issue: &Issue, outcome: &Outcome, is_predicted: bool) -> Self {
        let word = u16::from(outcome.data_wait) + 1;
        let (side, class) = (outcome.side, issue.class);
        let action = match class {
            _ if outcome.trapped => Action::Trap(trap_stage(core, class)),
            _ if issue.role == Role::Cfu => Action::Cfu(outcome.latency),
            _ if side.data == DataAccess::None => Action::Accessed,
            Class::Store => Action::Store(word),
            Class::Load | Class::Atomic => match (&core.dcache, side.data) {
                (Some(_), DataAccess::Hit) => Action::Hit { overlaps: side.overlaps },
                (Some(cache), DataAccess::Miss) => Action::Miss(cache.refill(outcome.data_wait, side.data_burst_wait)),
                _ => Action::Uncached(word),
            },
            _ if class != Class::TrapReturn && outcome.taken != is_predicted => Action::Redirect,
            _ => plain_action(class, issue.role),
        };
        let is_plain = !outcome.trapped && issue.role != Role::Cfu;
        let stalls = if is_plain { core.cycles(issue, outcome) - 1 } else { 0 };
        let (destination, forwards_from) = (issue.destination.unwrap_or(0), core.result_delay(issue));
        let cause = match issue.cause() {
            _ if matches!(class, Class::Load | Class::Atomic) => Cause::LoadUse,
            cause => cause,
        };
        let slot = Self { age: Age::Current, action, destination, forwards_from, cause, ..Self::INERT };
        let is_control = matches!(class, Class::Branch | Class::Jump | Class::JumpRegister | Class::Csr);
        let has_side_effect = core.cfu.is_some() && (is_control || slot.accesses_memory());
        Self { has_side_effect, ..slot }.stalling(core, class, stalls)
    }

    /// `is_unusual` is as in [`crate::SideOutcome::next_is_unusual`].
    pub fn on_wrong_path(core: &Core, fetched: &Fetched, is_unusual: bool) -> Self {
        let Fetched { class, destination, result_delay: forwards_from, role, .. } = *fetched;
        let action = match class {
            Class::Illegal | Class::Breakpoint => Action::Trap(Stage::Decode),
            Class::EnvironmentCall => Action::Trap(Stage::Execute),
            Class::JumpRegister => Action::Redirect,
            Class::Branch if is_unusual => Action::Redirect,
            Class::Load | Class::Store | Class::Atomic if core.dcache.is_none() => Action::Store(1),
            Class::Load | Class::Store | Class::Atomic => Action::Accessed,
            _ if role == Role::Cfu => Action::Cfu(1),
            _ => plain_action(class, role),
        };
        let stalls = fetched.stalls == Stalls::Always || fetched.stalls == Stalls::Sometimes && is_unusual;
        let slot = Self { age: Age::WrongPath, action, destination, forwards_from, ..Self::INERT };
        // It is flushed long before it could finish.
        slot.stalling(core, class, if stalls { u16::MAX } else { 0 })
    }

    fn stalling(self, core: &Core, class: Class, cycles: u16) -> Self {
        match core.stages.iterate_in_memory.contains(&class) {
            true => Self { iterating: cycles, ..self },
            false => Self { executing: cycles, ..self },
        }
    }

    pub fn redirects(&self) -> bool {
        matches!(self.action, Action::Redirect | Action::Trap(_) | Action::TrapReturn)
    }

    pub fn is_store(&self) -> bool {
        matches!(self.action, Action::Store(_))
    }

    pub fn accesses_memory(&self) -> bool {
        use Action::*;
        self.action == Trap(Stage::WriteBack)
            || matches!(
                self.action,
                Store(_) | Hit { .. } | Collided | Miss(_) | Replay | Uncached(_) | AwaitData | Accessed
            )
    }

    /// Whether a reader of its result must wait while it is in `stage`.
    pub fn withholds_result(&self, stage: Stage) -> bool {
        // A return address is known in the execute stage, whether or not the memory stage forwards it.
        let is_known = stage == Stage::Execute && self.cause == Cause::Jump && self.forwards_from == 2;
        self.may_withhold_result(stage) && !is_known
    }

    fn may_withhold_result(&self, stage: Stage) -> bool {
        self.destination != 0 && stage as u8 <= self.forwards_from
    }

    /// With only what can matter to later instructions, now that it is in `stage`.
    /// `is_awaited` says whether one of them may wait for an access as such, as a cache flush does.
    pub fn reduced(self, stage: Stage, is_awaited: bool) -> Self {
        let action = match self.action {
            Action::Hit { .. } | Action::Accessed if is_awaited => Action::Accessed,
            Action::Hit { .. } | Action::Accessed | Action::Redirect => Action::None,
            Action::Csr if stage > Stage::Execute => Action::None,
            Action::AwaitCfu if stage == Stage::WriteBack => Action::None,
            action => action,
        };
        let slot =
            Self { age: Age::Older, action, executing: self.executing, iterating: self.iterating, ..Self::INERT };
        let slot = Self { has_side_effect: self.has_side_effect && is_awaited, ..slot };
        if self.may_withhold_result(stage) {
            Self { destination: self.destination, forwards_from: self.forwards_from, cause: self.cause, ..slot }
        } else {
            slot
        }
    }
}

fn plain_action(class: Class, role: Role) -> Action {
    match class {
        _ if role == Role::FlushesData => Action::FlushData,
        Class::Csr => Action::Csr,
        Class::TrapReturn => Action::TrapReturn,
        _ => Action::None,
    }
}

fn trap_stage(core: &Core, class: Class) -> Stage {
    match class {
        Class::Load | Class::Store | Class::Atomic if core.dcache.is_some() => Stage::WriteBack,
        Class::Load | Class::Store | Class::Atomic => Stage::Memory,
        Class::Branch | Class::Jump | Class::JumpRegister if !core.branches.in_execute => Stage::Memory,
        Class::Illegal | Class::Breakpoint => Stage::Decode,
        _ => Stage::Execute,
    }
}
