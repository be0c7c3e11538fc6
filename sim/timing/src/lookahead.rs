//! What the fetch stages meet after an instruction, whether or not it is then executed.

use tickrv_isa::Class;

use crate::description::{Cycles, Model, Prediction};
use crate::{Core, Issue, Register, Role};

/// An instruction in write-back has three behind it that have been decoded.
pub const LOOKAHEAD: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lookahead {
    /// As much of the instruction's address as matters: where in its cache line it is or, in three stages, all.
    pub(crate) place: u32,
    /// In three stages, where it leads if it is a backward branch.
    pub(crate) backward_target: Option<u32>,
    /// The instruction, and as much of the predicted path after it as can get into the pipeline and be flushed.
    pub(crate) path: [Option<Fetched>; LOOKAHEAD],
    /// With `fetch.high_half`: the next instruction in memory, unless this one always jumps, and a direct jump's target.
    pub(crate) successors: [Option<Successor>; 2],
}

/// How an instruction lies in its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Successor {
    pub is_odd: bool,
    pub is_long: bool,
}

impl Successor {
    pub fn of(issue: &Issue) -> Self {
        Self { is_odd: issue.address & 2 != 0, is_long: issue.length == 4 }
    }
}

/// An instruction on the predicted path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fetched {
    /// From the first one.
    pub offset: i32,
    pub length: u8,
    pub class: Class,
    pub role: Role,
    /// x0 stands for none.
    pub sources: [Register; 2],
    pub destination: Register,
    pub result_delay: u8,
    pub stalls: Stalls,
    pub is_backward_branch: bool,
    /// Static prediction takes it.
    pub is_predicted: bool,
    /// For an aligner: whether each of the next two instructions in memory is a compressed one.
    pub short_after: [bool; 2],
}

/// Whether an instruction takes more than a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stalls {
    Never,
    Sometimes,
    Always,
}

/// What decoding alone tells of an instruction.
pub struct Peeked {
    pub issue: Issue,
    /// Where it jumps, if that is known and aligned.
    pub target: Option<u32>,
    /// The value of its latency formula, if no register changes that.
    pub latency: Option<u32>,
}

impl Fetched {
    fn new(core: &Core, first: u32, Peeked { issue, target, latency }: &Peeked) -> Self {
        let stalls = match (core.timing_of(issue), *latency) {
            (&Cycles::Fixed(1), _) | (Cycles::Formula(_), Some(..=1)) => Stalls::Never,
            (Cycles::Formula(_), None) => Stalls::Sometimes,
            _ => Stalls::Always,
        };
        let is_backward_branch = issue.class == Class::Branch && target.is_some_and(|target| target < issue.address);
        let is_direct_jump = issue.class == Class::Jump && target.is_some();
        Self {
            offset: issue.address.wrapping_sub(first).cast_signed(),
            length: issue.length,
            class: issue.class,
            role: issue.role,
            sources: [0, 1].map(|index| issue.sources[index].unwrap_or(0)),
            destination: issue.destination.unwrap_or(0),
            result_delay: core.result_delay(issue),
            stalls,
            is_backward_branch,
            is_predicted: core.branches.prediction == Prediction::Static && (is_backward_branch || is_direct_jump),
            short_after: [false; 2],
        }
    }

    /// For an instruction whose surroundings are not known.
    pub fn alone(core: &Core, issue: &Issue) -> Self {
        Self::new(core, issue.address, &Peeked { issue: *issue, target: Some(issue.address), latency: None })
    }

    pub fn flushes_instructions(&self) -> bool {
        self.class == Class::FenceI
    }
}

impl Core {
    pub fn looks_ahead(&self) -> bool {
        let predicts = self.branches.prediction != Prediction::None;
        self.stages.model != Model::InOrder || self.icache.is_some() || predicts || self.fetch.high_half.is_some()
    }

    /// Whether this reserved encoding raises nothing on a wrong path. The five-stage aligner expands whatever has the
    /// opcode of a compressed integer instruction, and so the zeros that pad the end of the code.
    pub fn decodes_reserved(&self, bits: u32) -> bool {
        let (quadrant, funct3) = (bits & 3, bits >> 13 & 7);
        let is_expanded = matches!((quadrant, funct3), (0, 0) | (1, _) | (2, 0 | 2));
        self.stages.model == Model::FiveStage && self.fetch.aligner && is_expanded
    }

    /// [`Issue::lookahead`] for the instruction at `address`, on a core that [`Self::looks_ahead`].
    pub fn lookahead(&self, address: u32, mut peek: impl FnMut(u32) -> Peeked) -> Lookahead {
        let mut path = [None; LOOKAHEAD];
        let mut peeked = peek(address);
        let own_target = peeked.target;
        let always_jumps = matches!(peeked.issue.class, Class::Jump | Class::JumpRegister | Class::TrapReturn);
        let following = (!always_jumps).then(|| address.wrapping_add(peeked.issue.length.into()));
        let successors = [following, own_target].map(|successor| {
            // One that begins a word needs no look.
            let look = |at: u32| if at & 2 == 0 { Issue::new(Class::Illegal, at) } else { peek(at).issue };
            successor.filter(|_| self.fetch.high_half.is_some()).map(look).as_ref().map(Successor::of)
        });
        let depth = self.wrong_path_depth(peeked.issue.class);
        for (position, slot) in path.iter_mut().enumerate() {
            let mut fetched = Fetched::new(self, address, &peeked);
            let next = peeked.issue.address.wrapping_add(peeked.issue.length.into());
            if self.stages.model == Model::FiveStage && self.fetch.aligner {
                let length = peek(next).issue.length;
                fetched.short_after = [length == 2, peek(next.wrapping_add(length.into())).issue.length == 2];
            }
            *slot = Some(fetched);
            if position == depth {
                break;
            }
            peeked = peek(peeked.target.filter(|_| fetched.is_predicted).unwrap_or(next));
        }
        if self.stages.model == Model::ThreeStage {
            let backward_target = own_target.filter(|_| path[0].is_some_and(|own| own.is_backward_branch));
            return Lookahead { place: address, backward_target, path, successors };
        }
        let place = self.icache.as_ref().map_or(0, |cache| address % cache.line);
        Lookahead { place, backward_target: None, path, successors }
    }

    /// How many instructions can be decoded behind one of `class` before it flushes them.
    fn wrong_path_depth(&self, class: Class) -> usize {
        match class {
            _ if self.stages.model != Model::FiveStage => 0,
            Class::Load | Class::Store | Class::Atomic => 2 + usize::from(self.dcache.is_some()),
            Class::Branch | Class::JumpRegister => 2 - usize::from(self.branches.in_execute),
            Class::Jump => 2 * usize::from(self.branches.prediction == Prediction::None),
            Class::Csr | Class::EnvironmentCall | Class::TrapReturn => 1,
            _ => 0,
        }
    }

    /// Which line holds the code at `offset` from `issue`, counted from its own.
    pub(crate) fn line_of(&self, issue: &Issue, offset: i32) -> i32 {
        let start = issue.lookahead.map_or(0, |lookahead| lookahead.place.cast_signed());
        self.icache.as_ref().map_or(0, |cache| offset.wrapping_add(start) >> cache.line.ilog2())
    }
}
