//! The variants of an instruction for the unusual things that caches have done to it: misses, uncached loads, loads
//! that are replayed behind a store, and hits in a later way. These can come every few instructions, and the slow path
//! would then take most of the time.

use smallvec::SmallVec;
use tickrv_machine::graph::{EdgeId, Insn, InsnId, Shape};
use tickrv_machine::memory::AccessKinds;
use tickrv_timing::{DataAccess, Outcome};

use super::selection::{Selector, Variant};
use super::traits::Traits;
use super::variants::{FIRST_UNUSUAL, SLOW};
use super::{AccessPath, Arc, BasedAccess, Kind, Note, Vertex, When};

const MAX_CASES: usize = 8;
/// Each way of each set that an instruction changes takes a temporary.
const MAX_WAYS: usize = 4;
const MAX_SEARCHED_FETCHES: usize = 4;

/// An edge that has been taken, and a way for its access to be checked.
type Case = (EdgeId, AccessPath);

/// Those of one instruction that its usual variants leave, the likeliest first.
#[derive(Clone, Default)]
pub(super) struct UnusualCases {
    pub cases: SmallVec<[Case; 2]>,
    /// The usual variants are passed over, as for a load from an uncached address, and the cases include theirs.
    pub come_first: bool,
}

impl Selector<'_> {
    fn most_ways(&self) -> usize {
        let side = self.machine.side_state();
        [&side.instructions, &side.data].into_iter().flatten().map(|tags| tags.ways).max().unwrap_or(1)
    }

    /// Whether every set is small enough to be searched and reordered in line.
    fn can_search_all_ways(&self) -> bool {
        self.most_ways() <= MAX_WAYS
    }

    fn can_compile(&mut self, id: InsnId, outcome: Outcome) -> bool {
        let (insn, side) = (self.machine.graph().insn(id), self.machine.side_state());
        let caches =
            [(&side.instructions, outcome.side.fetch_misses != 0), (&side.data, outcome.side.data == DataAccess::Miss)];
        let can_refill = caches.iter().all(|(tags, misses)| !misses || tags.as_ref().is_some_and(|it| it.ways == 1));
        !outcome.trapped
            && !outcome.split
            && !outcome.side.next_is_unusual
            && outcome.side.data != DataAccess::None
            && self.machine.core().guess_behind_replay(&insn.placed_issue(), &outcome).is_none()
            && match self.most_ways() {
                2..=MAX_WAYS => self.machine.fetches(id, outcome).len() <= MAX_SEARCHED_FETCHES,
                _ => can_refill,
            }
    }

    /// Whether the first variants would have taken this edge, had each line been in its set's first way.
    fn is_usual(&self, (edge, path): Case) -> bool {
        let graph = self.machine.graph();
        let (key, side) = (graph.insn(graph.edge(edge).from).key, graph.edge(edge).outcome.side);
        let is_uncached = matches!(path, AccessPath::Aligned(range) if self.machine.is_uncached(key, range.into()));
        !side.has_miss() && side.overlaps == 0 && (side.data != DataAccess::Uncached || is_uncached)
    }

    /// All that has been seen and that compiled code can do, the likeliest first.
    fn cases(&mut self, id: InsnId, traits: Traits) -> SmallVec<[Case; 2]> {
        let Insn { key, shape, accesses, side_exits, .. } = self.machine.graph().insn(id);
        let is_known = match shape {
            Shape::Straight => true,
            Shape::Branch | Shape::Indirect | Shape::Timed => accesses == AccessKinds::NONE,
            _ => false,
        };
        let (mut cases, mut outcomes) = (SmallVec::new(), SmallVec::<[Outcome; MAX_CASES]>::new());
        for (edge, _) in self.taken_edges(id, |_| is_known) {
            let outcome = self.machine.graph().edge(edge).outcome;
            // Every line misses once.
            let is_cold = outcome.side.has_miss() && self.machine.edge_count(edge) == 1 && side_exits == 0;
            // The edges to the targets of an indirect jump have one outcome.
            if is_cold || outcomes.contains(&outcome) || !self.can_compile(id, outcome) {
                continue;
            }
            outcomes.push(outcome);
            let gives_outcome = |path: &AccessPath| match *path {
                AccessPath::Aligned(_) if !traits.accesses_memory => true,
                AccessPath::Aligned(range) => self.machine.can_end_in(key, range.into(), outcome),
                AccessPath::Mapped(wait) => outcome.data_wait == wait && outcome.side.data != DataAccess::Miss,
                _ => false,
            };
            cases.extend(self.paths(id, traits, true).into_iter().filter(gives_outcome).map(|path| (edge, path)));
        }
        cases
    }

    pub(super) fn unusual_cases(&mut self, id: InsnId, traits: Traits) -> UnusualCases {
        if let Some(known) = self.unusual.get(&id) {
            return known.clone();
        }
        let mut cases = self.cases(id, traits);
        let graph = self.machine.graph();
        let is_aligned = !graph.insn(id).accesses.contains(AccessKinds::SPLIT | AccessKinds::MISALIGNED);
        let is_lasting = |&case: &Case| !self.is_usual(case) && !graph.edge(case.0).outcome.side.has_miss();
        let come_first = is_aligned && cases.first().is_some_and(is_lasting);
        let may_be_in_later_way = (2..=MAX_WAYS).contains(&self.most_ways()) && graph.insn(id).side_exits > 0;
        cases.retain(|&mut case| come_first || may_be_in_later_way || !self.is_usual(case));
        cases.truncate(MAX_CASES);
        self.unusual.entry(id).or_insert(UnusualCases { cases, come_first }).clone()
    }

    pub(super) fn list_fetches(&mut self, vertex: &mut Vertex) {
        let arcs = if let Kind::Transfer(_, arc) = &vertex.kind { std::slice::from_ref(arc) } else { &vertex.arcs };
        for outcome in arcs.iter().map(|arc| arc.outcome).filter(|_| !matches!(vertex.kind, Kind::Converted(_))) {
            let fetch =
                |(index, offset)| (outcome, vertex.key.pc().wrapping_add_signed(offset), !outcome.side.misses(index));
            vertex.fetches.extend(self.machine.fetches(vertex.insn, outcome).into_iter().map(fetch));
        }
    }

    pub(super) fn unusual(&mut self, mut chosen: Variant, cases: &[Case], variant: u8, traits: Traits) -> Variant {
        let (id, index) = (chosen.vertex.insn, usize::from(variant - FIRST_UNUSUAL));
        let Some(&(edge, path)) = cases.get(index) else { return self.slow(chosen) };
        let (insn, outcome) = (self.machine.graph().insn(id), self.machine.graph().edge(edge).outcome);
        let when = match insn.shape {
            Shape::Branch if !traits.always_jumps => When::Taken(outcome.taken),
            Shape::Timed => When::Latency(outcome.latency, outcome.latency),
            _ => When::Always,
        };
        let arc = self.arc(edge, when, 1.0);
        let last = insn.accesses.contains(AccessKinds::SLOW).then_some(SLOW);
        chosen.fallback = if index + 1 < cases.len() { Some(variant + 1) } else { last };
        (chosen.vertex.kind, chosen.vertex.searches_all_ways) = (Kind::Inline(path), self.can_search_all_ways());
        chosen.vertex.summary.access = match (path, &self.paths(id, traits, true)[..], last) {
            (AccessPath::Aligned(range), [_], None) if insn.shape == Shape::Straight => {
                chosen.vertex.summary.access.map(|it| BasedAccess { range, ..it })
            }
            _ => None,
        };
        // A trace record names a jump's target, from which only its usual edge can be found.
        if insn.shape == Shape::Indirect && self.machine.counts_causes() {
            chosen.fallback = None;
            return self.slow(chosen);
        } else if insn.shape == Shape::Indirect {
            return self.transfer(chosen, Arc { note: Note::Nothing, ..arc });
        } else if insn.is_call() {
            return self.transfer(chosen, arc);
        }
        chosen.vertex.arcs.push(arc);
        chosen
    }
}
