//! The variants of an instruction that miss in a cache. Small caches miss every few dozen instructions, and the slow
//! path would then take most of the time.

use smallvec::SmallVec;
use tickrv_machine::graph::{EdgeId, InsnId, Shape};
use tickrv_machine::memory::AccessKinds;
use tickrv_timing::{DataAccess, Outcome, Tags};

use super::selection::{Selector, Variant};
use super::traits::Traits;
use super::variants::FIRST_MISS;
use super::{Arc, Note, When};

const MAX_MISSES: usize = 5;

impl Selector<'_> {
    /// The edges of the misses that have been seen and that compiled code can make, the likeliest first.
    pub(super) fn misses(&self, id: InsnId) -> SmallVec<[EdgeId; MAX_MISSES]> {
        let (graph, side) = (self.machine.graph(), self.machine.side_state());
        let insn = graph.insn(id);
        // With one way, a refill is one store.
        let is_direct = |tags: &Option<Tags>| tags.as_ref().is_some_and(|tags| tags.ways == 1);
        let is_simple = |outcome: Outcome| {
            let is_usual = !outcome.trapped && !outcome.split && outcome.side.overlaps == 0;
            is_usual
                && self.machine.core().guess_behind_replay(&insn.placed_issue(), &outcome).is_none()
                && outcome.side.has_miss()
                && (outcome.side.fetch_misses == 0 || is_direct(&side.instructions))
                && match outcome.side.data {
                    DataAccess::Hit => true,
                    DataAccess::Miss => is_direct(&side.data),
                    DataAccess::Uncached => {
                        self.machine.outcome_in(insn.key, 0, true).side.data == DataAccess::Uncached
                    }
                    DataAccess::None => false,
                }
        };
        let mut edges = SmallVec::new();
        if matches!(insn.shape, Shape::Straight | Shape::Branch | Shape::Indirect) && insn.accesses == AccessKinds::NONE
        {
            for (edge, _) in self.taken_edges(id, is_simple) {
                let is_new = edges.iter().all(|&known| graph.edge(known).outcome != graph.edge(edge).outcome);
                edges.extend((is_new && edges.len() < MAX_MISSES).then_some(edge));
            }
        }
        edges
    }

    pub(super) fn miss(&mut self, mut chosen: Variant, variant: u8, traits: Traits) -> Variant {
        let (misses, index) = (self.misses(chosen.vertex.insn), usize::from(variant - FIRST_MISS));
        let (insn, outcome) =
            (self.machine.graph().insn(chosen.vertex.insn), self.machine.graph().edge(misses[index]).outcome);
        let is_conditional = insn.shape == Shape::Branch && !traits.always_jumps;
        let arc = self.arc(misses[index], if is_conditional { When::Taken(outcome.taken) } else { When::Always }, 1.0);
        chosen.fallback = (index + 1 < misses.len()).then_some(variant + 1);
        // A trace record names a jump's target, from which only its usual edge can be found.
        if insn.shape == Shape::Indirect && self.machine.counts_causes() {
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
