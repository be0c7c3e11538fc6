//! Where the cycles went, at nearly full speed.
//!
//! The engines count every edge that they take but a straight instruction's usual one. That count follows from the
//! others, as what arrives at an instruction must leave it. Each edge's cost, by cause, is then asked for once.

use std::collections::BTreeMap;

use tickrv_timing::{Cause, Cost};

use crate::Machine;
use crate::graph::{EdgeId, Key, Shape};

/// Cycles by cause, in the order of [`Cause::ALL`].
pub type Breakdown = [(Cause, u64); Cause::ALL.len()];

/// No edge's count can overflow in this many instructions and a slice more.
const SETTLE_EVERY: u64 = 1 << 30;

pub(crate) struct Tally {
    totals: Breakdown,
    /// The totals when the guest last wrote what may be an HTIF exit, to which the run's end may be dated back.
    at_tohost: Breakdown,
    /// Arrivals less departures that took no edge. Keys sort by address, so a straight edge leads to a later one.
    balance: BTreeMap<(u32, Key), i64>,
    settled_at: u64,
}

impl Tally {
    fn arrive(&mut self, key: Key, times: i64) {
        *self.balance.entry((key.pc(), key)).or_default() += times;
    }

    pub fn charge(&mut self, cost: &Cost, times: u64) {
        self.totals.iter_mut().zip(cost.parts()).for_each(|(total, part)| total.1 += times * u64::from(part.1));
    }

    pub fn sleep(&mut self, cycles: u64) {
        self.totals[Cause::Sleep as usize].1 += cycles;
    }

    pub fn date_back(&mut self) {
        self.totals = self.at_tohost;
    }
}

impl Machine {
    /// From now on, keeps what [`Self::breakdown`] needs.
    pub fn count_causes(&mut self) {
        self.forget_code();
        let totals = Cause::ALL.map(|cause| (cause, 0));
        self.tally = Some(Box::new(Tally { totals, at_tohost: totals, balance: BTreeMap::new(), settled_at: 0 }));
        self.tally_arrival();
    }

    pub fn counts_causes(&self) -> bool {
        self.tally.is_some()
    }

    /// Where the cycles have gone from [`Self::count_causes`] to the end of the last run.
    pub fn breakdown(&self) -> Option<Breakdown> {
        self.tally.as_ref().map(|tally| tally.totals)
    }

    /// Moves the pc otherwise than by an edge.
    pub(crate) fn set_key(&mut self, key: Key) {
        if let Some(tally) = &mut self.tally {
            tally.arrive(self.key, -1);
            tally.arrive(key, 1);
        }
        self.key = key;
    }

    /// Forgets arrivals at keys that are no more, and notes the one at the pc.
    pub(crate) fn tally_arrival(&mut self) {
        if let Some(tally) = &mut self.tally {
            tally.balance.clear();
            tally.arrive(self.key, 1);
        }
    }

    /// Call between instructions, at least once a slice.
    pub(crate) fn keep_tally(&mut self) {
        let Some(tally) = &self.tally else { return };
        let may_exit = self.system.has_new_odd_low_word();
        if may_exit || self.instructions().saturating_sub(tally.settled_at) > SETTLE_EVERY {
            self.settle_tally();
        }
        if let Some(tally) = self.tally.as_mut().filter(|_| may_exit) {
            tally.at_tohost = tally.totals;
        }
        match &mut self.observer {
            Some(observer) if may_exit => observer.may_end(),
            Some(observer) if !self.system.may_have_exited() => observer.goes_on(),
            _ => {}
        }
    }

    /// Adds the edges' counts to the totals, and clears them.
    pub(crate) fn settle_tally(&mut self) {
        let Some(mut tally) = self.tally.take() else { return };
        self.count_records();
        tally.arrive(self.key, -1);
        for id in (1..self.graph.edges.len()).map(EdgeId::new) {
            let times = std::mem::take(&mut self.graph.edges[id.index()].count) + self.system.memory.take_count(id);
            let edge = self.graph.edge(id);
            if times > 0 && self.usual_edge(self.graph.insn(edge.from).key) != Some(id) {
                tally.arrive(self.graph.insn(edge.from).key, -i64::from(times));
                tally.arrive(edge.next, times.into());
                self.charge_edge(&mut tally, id, times.into());
            }
        }
        // The micro-operations of one instruction come in any order, so a departure may be seen before its arrival.
        let mut early: BTreeMap<Key, i64> = BTreeMap::new();
        while let Some(((_, key), times)) = tally.balance.pop_first() {
            let times = times + early.remove(&key).unwrap_or(0);
            early.extend((times < 0).then_some((key, times)));
            if let Some(id) = self.usual_edge(key).filter(|_| times > 0) {
                self.charge_edge(&mut tally, id, times as u64);
                tally.arrive(self.graph.edge(id).next, times);
            }
        }
        tally.settled_at = self.instructions();
        self.tally = Some(tally);
        self.tally_arrival();
    }

    fn charge_edge(&mut self, tally: &mut Tally, id: EdgeId, times: u64) {
        let (edge, cost) = (self.graph.edge(id), self.cost_of(id));
        tally.charge(&cost, times);
        if let Some(observer) = &mut self.observer {
            let insn = self.graph.insn(edge.from);
            let outcome = Some(edge.outcome).filter(|it| it.trapped || !insn.issue.is_partial);
            observer.spent(insn.key.pc(), outcome, &cost, times);
        }
    }

    fn usual_edge(&self, key: Key) -> Option<EdgeId> {
        let insn = self.graph.insn(self.graph.insn_at(key)?);
        (insn.shape == Shape::Straight).then(|| insn.usual_edge(false))
    }
}
