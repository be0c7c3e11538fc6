//! Takes the instructions that the guest has overwritten out of the graph, and leaves the rest.

use std::ops::Range;

use super::{Graph, InsnId, NO_INSN, UNLINKED, flag};

/// How far before changed bytes an instruction can lie whose decoding has looked at them: a branch asks what follows
/// it, and the head of a short loop asks whether the loop can be idle.
const REACH: u64 = 64;

impl Graph {
    pub(crate) fn invalidate(&mut self, addresses: Range<u64>) {
        for pc in (addresses.start.saturating_sub(REACH) & !1..addresses.end).step_by(2) {
            loop {
                let Some(id) = self.insns_at(pc as u32).next() else { break };
                self.invalidate_insn(id);
            }
        }
    }

    /// The fast path pays for a block as it enters it, so the part of the block before the instruction goes too.
    pub(crate) fn invalidate_insn(&mut self, mut id: InsnId) {
        while self.row(id).flags & flag::STALE == 0 {
            self.remove_from_index(id);
            self.set_flag(id, flag::STALE, true);
            self.rewritten.extend(self.has_entries.then_some(self.row(id).key.pc()));
            if self.row(id).flags & flag::FOLLOWS != 0 {
                id = InsnId(id.0 - 1);
            }
        }
    }

    /// Call when the fast path has run into such an instruction. Nothing records the edges that lead to one, so all are
    /// searched, once that has become cheaper than going on like this.
    pub(crate) fn note_stale_arrival(&mut self) {
        const EDGES_PER_ARRIVAL: usize = 32;
        self.stale_arrivals += 1;
        if self.stale_arrivals > self.edges.len() / EDGES_PER_ARRIVAL {
            let is_stale = |id: InsnId| self.insns.get(id.index()).is_some_and(|row| row.flags & flag::STALE != 0);
            for edge in self.edges.iter_mut().filter(|edge| is_stale(edge.target)) {
                (edge.link_cost, edge.target) = (UNLINKED, NO_INSN);
            }
            self.stale_arrivals = 0;
        }
    }
}
