//! What a JIT needs of a machine, besides [`Machine::interpret`].

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;
use tickrv_isa::Formula;
use tickrv_timing::{DataAccess, Lookup, Outcome, SideState};

use crate::graph::{EdgeId, EdgeLabel, Graph, Insn, InsnId, Key, flag};
use crate::memory::FastRange;
use crate::{Budget, Machine};

impl Machine {
    #[inline]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Changes whenever all code compiled from the graph and the fast ranges becomes out of date.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// A number that no other machine has had, and that changes when another JIT takes this one over.
    pub fn owner(&self) -> u64 {
        self.owner
    }

    pub fn change_owner(&mut self) -> u64 {
        static OWNERS: AtomicU64 = AtomicU64::new(1);
        self.owner = OWNERS.fetch_add(1, Ordering::Relaxed);
        self.owner
    }

    /// The cycles that were not skipped over.
    #[inline]
    pub fn awake_cycles(&self) -> u64 {
        self.cycles() - self.slept - self.skipped
    }

    #[inline]
    pub fn position(&self) -> (Key, Budget) {
        (self.key, self.system.clock.budget)
    }

    /// Prepares for compiled code to go on, and gives the position.
    #[inline]
    pub fn hand_over(&mut self) -> (Key, Budget) {
        if self.core.has_side_state() {
            let (side, to) = (&self.system.side, self.system.memory.registers_mut());
            (to.recent_stores, to.recent_sizes, to.last_taken) =
                (side.recent_stores, side.recent_sizes, side.last_taken);
        }
        self.position()
    }

    /// Takes over from compiled code.
    #[inline]
    pub fn take_over(&mut self, key: Key, budget: Budget) {
        if self.core.has_side_state() {
            let (side, from) = (&mut self.system.side, self.system.memory.registers());
            (side.recent_stores, side.recent_sizes) = (from.recent_stores, from.recent_sizes);
            side.last_taken = from.last_taken;
        }
        (self.key, self.system.clock.budget) = (key, budget);
        if self.tally.is_some() {
            self.drain_trace();
        }
    }

    /// The cost and the next key if an instruction were to end in `outcome`, at the next address.
    pub fn transition(&mut self, id: InsnId, outcome: Outcome) -> (Budget, Key) {
        let (cost, context) = self.graph.transition(&self.core, id, outcome);
        (cost, context.at(self.graph.insn(id).end()))
    }

    /// The edge for `outcome`, of an instruction that is no indirect jump.
    pub fn edge_for(&mut self, id: InsnId, outcome: Outcome) -> EdgeId {
        let insn = self.graph.insn(id);
        let next_pc = if outcome.taken { self.graph.edge(insn.usual_edge(true)).next.pc() } else { insn.end() };
        let label = EdgeLabel { outcome, next_pc, flags: self.graph.context(insn.key).flags };
        self.graph.find_edge(id, label).unwrap_or_else(|| self.add_edge(id, label))
    }

    /// How often the interpreter, and compiled code that counts, have taken an edge.
    pub fn edge_count(&self, edge: EdgeId) -> u32 {
        self.graph.edges[edge.index()].count.saturating_add(self.system.memory.count(edge))
    }

    /// The core's formula for an instruction's latency, unless it has none or its description gives its own.
    pub fn latency_formula(&self, insn: &Insn) -> Option<&Formula> {
        self.core.formula(&insn.placed_issue())
    }

    pub fn side_state(&self) -> &SideState {
        &self.system.side
    }

    /// The code that an instruction looks up in the cache, if it ends in `outcome`: the number of each lookup, and its
    /// offset from the instruction.
    pub fn fetches(&mut self, id: InsnId, outcome: Outcome) -> SmallVec<[(usize, i32); 4]> {
        let fetch = |(index, &lookup)| if let Lookup::Fetch(offset) = lookup { Some((index, offset)) } else { None };
        self.graph.lookups(&self.core, id, outcome).iter().enumerate().filter_map(fetch).collect()
    }

    /// Those for the code at `key`. The first is the main one, and may be empty.
    pub fn fast_ranges(&self, key: Key) -> &[FastRange] {
        self.system.memory.fast_ranges(self.graph.context(key).flags.rights)
    }

    /// The usual outcome of an aligned access to the fast range with this index.
    pub fn outcome_in(&self, key: Key, range: usize, is_cached_load: bool) -> Outcome {
        let mut outcome = Outcome { data_wait: self.fast_ranges(key)[range].data_wait, ..Outcome::default() };
        if is_cached_load && self.is_uncached(key, range) {
            outcome.side.data = DataAccess::Uncached;
        }
        outcome
    }

    /// Whether all loads from the fast range with this index pass the data cache by.
    pub fn is_uncached(&self, key: Key, range: usize) -> bool {
        let range = self.fast_ranges(key)[range];
        let holds =
            |it: &RangeInclusive<u32>| u64::from(*it.start()) <= range.start && range.end <= u64::from(*it.end()) + 1;
        self.core.uncached().iter().any(holds)
    }

    /// Whether that range has the wait states of this outcome.
    pub fn can_end_in(&self, key: Key, range: usize, outcome: Outcome) -> bool {
        let range = self.fast_ranges(key)[range];
        let burst_wait = crate::caches::burst_wait(&self.board, range.start as u32).unwrap_or(range.data_wait);
        outcome.data_wait == range.data_wait
            && (outcome.side.data != DataAccess::Miss || outcome.side.data_burst_wait == burst_wait)
    }

    /// Whether a float register may hold anything but a single. The generation changes with it.
    pub fn has_doubles(&self) -> bool {
        self.has_doubles
    }

    /// The bits that must be clear in a jump's target.
    pub fn misaligned_pc(&self) -> u32 {
        self.system.misaligned_pc
    }

    /// Has the interpreter pause at `key`, or no longer.
    pub fn set_entry(&mut self, key: Key, is_entry: bool) {
        self.graph.has_entries = true;
        self.graph.insn_at(key).into_iter().for_each(|id| self.graph.set_flag(id, flag::ENTRY, is_entry));
    }

    pub fn note_side_exit(&mut self, id: InsnId) {
        let count = &mut self.graph.insns[id.index()].side_exits;
        *count = count.saturating_add(1);
    }

    /// The addresses of the instructions that the guest has overwritten since this was last asked.
    #[inline]
    pub fn take_rewritten(&mut self) -> Vec<u32> {
        std::mem::take(&mut self.graph.rewritten)
    }
}
