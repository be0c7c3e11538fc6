//! Cycles, by what they were spent on.

use std::ops::AddAssign;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The cycles that the core's simplest instruction takes.
    Issue,
    /// Waiting for a loaded value.
    LoadUse,
    /// What loads and stores take beyond issue on zero-wait memory.
    LoadStore,
    Branch,
    Jump,
    Multiply,
    Divide,
    Float,
    /// CSR accesses, fences, traps and returns from them.
    System,
    /// Wait states, of fetches and of data.
    MemoryWait,
    /// Latencies that custom instructions bring with them.
    Custom,
    /// Sleeping in `wfi`.
    Sleep,
    FetchMiss,
    DataMiss,
    /// What a branch costs beyond issue when the predictor is wrong.
    Mispredict,
    /// In five stages, waiting for the result of a shift or another integer operation.
    Interlock,
}

impl Cause {
    pub const ALL: [Self; 16] = [
        Self::Issue,
        Self::LoadUse,
        Self::LoadStore,
        Self::Branch,
        Self::Jump,
        Self::Multiply,
        Self::Divide,
        Self::Float,
        Self::System,
        Self::MemoryWait,
        Self::Custom,
        Self::Sleep,
        Self::FetchMiss,
        Self::DataMiss,
        Self::Mispredict,
        Self::Interlock,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Issue => "issue",
            Self::LoadUse => "load-use",
            Self::LoadStore => "load-store",
            Self::Branch => "branch",
            Self::Jump => "jump",
            Self::Multiply => "multiply",
            Self::Divide => "divide",
            Self::Float => "float",
            Self::System => "system",
            Self::MemoryWait => "memory-wait",
            Self::Custom => "custom",
            Self::Sleep => "sleep",
            Self::FetchMiss => "icache-miss",
            Self::DataMiss => "dcache-miss",
            Self::Mispredict => "mispredict",
            Self::Interlock => "interlock",
        }
    }
}

/// The cycles of one instruction, or of a few.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cost {
    parts: [u32; Cause::ALL.len()],
    pub(crate) stalled: u32,
    pub(crate) milestones: Milestones,
}

/// When an instruction passes the points at which a bench might note it, in cycles from the count before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Milestones {
    pub decoded: i32,
    pub started: i32,
    pub executed: i32,
    pub retired: i32,
}

impl Cost {
    #[inline]
    pub fn total(&self) -> u32 {
        self.parts.iter().sum()
    }

    #[inline]
    pub fn of(&self, cause: Cause) -> u32 {
        self.parts[cause as usize]
    }

    /// The cycles of every cause, in the order of [`Cause::ALL`]. They add up to the total.
    pub fn parts(&self) -> [(Cause, u32); Cause::ALL.len()] {
        Cause::ALL.map(|cause| (cause, self.parts[cause as usize]))
    }

    /// How many of an instruction's cycles passed before it began to execute or, in five stages, before it
    /// retired. A sum keeps its first instruction's.
    pub fn stalled(&self) -> u32 {
        self.stalled
    }

    /// A sum has its last instruction's.
    pub fn milestones(&self) -> Milestones {
        self.milestones
    }

    pub fn charge(&mut self, cause: Cause, cycles: u32) {
        self.parts[cause as usize] += cycles;
    }
}

impl AddAssign for Cost {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        if self.total() == 0 {
            *self = other;
            return;
        }
        let Milestones { decoded, started, executed, retired } = other.milestones;
        let [decoded, started, executed, retired] =
            [decoded, started, executed, retired].map(|cycle| cycle.saturating_add_unsigned(self.total()));
        self.milestones = Milestones { decoded, started, executed, retired };
        self.parts.iter_mut().zip(other.parts).for_each(|(part, cycles)| *part += cycles);
    }
}
