//! A region: the part of the machine's graph that is compiled as one piece. It stands apart from any back end.

mod cache_variants;
mod if_conversion;
mod selection;
mod traits;
mod variants;

use smallvec::SmallVec;
use tickrv_isa::Size;
use tickrv_isa::register::Register;
use tickrv_machine::graph::{EdgeId, InsnId, Key};
use tickrv_machine::{Budget, PlainCsr};
use tickrv_timing::{Outcome, SideChecks};

pub use self::if_conversion::{Conversion, Surcharge};
pub use self::selection::Selector;
pub use self::traits::TraitTable;
use crate::ir::Linkage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Small regions that copy nothing, and count their branches.
    Baseline,
    /// Large ones, laid out by those counts, with calls inlined and branches if-converted.
    Optimised,
}

pub type VertexId = usize;

pub struct Region {
    pub tier: Tier,
    /// The root comes first. Where it can, the likeliest successor of each comes next.
    pub vertices: Vec<Vertex>,
}

/// One way to run a decoded instruction, in one chain of inlined calls.
pub struct Vertex {
    pub insn: InsnId,
    pub key: Key,
    pub kind: Kind,
    /// The likeliest first.
    pub arcs: SmallVec<[Arc; 2]>,
    /// The next way to run the same instruction, if a guard of this one fails. Without one, the code takes a side exit.
    pub fallback: Option<VertexId>,
    /// Whether checks may be made early and wide for it, at the risk of a needless side exit.
    pub may_speculate: bool,
    pub join: Option<JoinKind>,
    pub is_entry: bool,
    /// If it heads a loop, the vertex that closes it.
    pub loop_end: Option<VertexId>,
    pub summary: Summary,
    /// What it must ask the core's caches and predictor.
    pub side: Option<Box<SideChecks>>,
    /// For each outcome of its arcs, in order: an address that is fetched, and whether that hits.
    pub fetches: Vec<(Outcome, u32, bool)>,
    /// Otherwise only a line in its set's first way counts as a hit.
    pub searches_all_ways: bool,
}

/// What leads to a vertex, besides its first predecessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum JoinKind {
    /// Only short detours round a cache's unusual cases. They run the same instructions, so what is known stays so.
    Detours,
    Any,
}

impl Vertex {
    pub fn surcharge(&self) -> Option<&Surcharge> {
        match &self.kind {
            Kind::Converted(conversion) => Some(&conversion.surcharge),
            Kind::Inline(AccessPath::Anywhere(surcharge)) => Some(surcharge),
            _ => None,
        }
    }
}

pub enum Kind {
    /// Compiled in place.
    Inline(AccessPath),
    Csr(PlainCsr),
    /// A branch and its two arms, with one arc to where they meet.
    Converted(Box<Conversion>),
    /// A jump that goes out of the region. Its arc has the context that it arrives in.
    Transfer(Linkage, Arc),
    /// Handed to the interpreter's slow path.
    Slow,
}

/// How an instruction's accesses are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessPath {
    /// Aligned, in the fast range with this index.
    Aligned(u8),
    /// The same, but misaligned: across a word boundary, or within a word.
    Misaligned { range: u8, is_split: bool },
    /// In the main RAM, at any alignment. The split access's extra cost is selected, with no branch.
    Anywhere(Surcharge),
    /// Aligned, in memory that the permission map shows to have these wait states.
    Mapped(u8),
}

/// What the search for shared checks needs to know of an instruction.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub access: Option<BasedAccess>,
    /// The integer registers that it changes.
    pub writes: u32,
    /// If it only adds a constant to one of them, that constant.
    pub increment: Option<i16>,
}

#[derive(Clone, Copy)]
pub struct BasedAccess {
    pub base: Register,
    pub offset: i16,
    pub size: Size,
    pub is_store: bool,
    /// The index of its fast range.
    pub range: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    Taken(bool),
    /// An indirect jump goes to the arc's key.
    Target,
    /// The latency is within these bounds, and each cycle above the first costs one more.
    Latency(u16, u16),
    /// A call or the slow path has come back at the arc's key.
    Arrived,
}

/// How compiled code tells the machine that it has taken an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// Nobody asks, or the count follows from others.
    Nothing,
    Count(EdgeId),
    Record(EdgeId),
    /// A trace record with the target or the latency, on which the edge depends.
    RecordValue,
}

#[derive(Clone, Copy, Debug)]
pub struct Arc {
    pub when: When,
    pub outcome: Outcome,
    pub cost: Budget,
    pub next: Key,
    /// The instruction there, if that is known without a search.
    pub successor: Option<InsnId>,
    /// `None` if it leads out of the region.
    pub to: Option<VertexId>,
    pub probability: f32,
    pub note: Note,
}

impl Arc {
    pub fn free(when: When, next: Key) -> Self {
        Self {
            when,
            outcome: Outcome::default(),
            cost: Budget(0),
            next,
            successor: None,
            to: None,
            probability: 1.0,
            note: Note::Nothing,
        }
    }
}
