//! The ways in which compiled code runs one instruction, from what the machine has seen it do.
//!
//! Most have one. A load that has read two memories, or a jump with two usual targets, has a chain of them: each is
//! the fallback of the one before, and the last may be the interpreter's slow path.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use tickrv_isa::register::{RA, T0};
use tickrv_isa::{Class, Decoded};
use tickrv_machine::Budget;
use tickrv_machine::graph::{EdgeId, Insn, InsnId, Key, Shape};
use tickrv_machine::memory::{AccessKinds, TraceBuffer, permission};
use tickrv_timing::{Outcome, SideOutcome};

use super::selection::{FrameId, InlinedCall, Selector, Site, Variant};
use super::traits::Traits;
use super::{AccessPath, Arc, BasedAccess, Kind, Note, Summary, Tier, Vertex, When};
use crate::ir::Linkage;

const MAX_INLINED: usize = 80;
const MAX_INLINE_DEPTH: usize = 3;
const MAX_ARRIVALS: usize = 4;
const MAX_LATENCIES: usize = 24;
/// An indirect jump is compared with this many targets at most, if they make up this share of all that it has had.
const MAX_TARGETS: usize = 3;
const TARGETS_SHARE: f32 = 0.85;
/// After this many side exits, an instruction is given a way that cannot fail.
const MAX_SIDE_EXITS: u8 = 6;
/// The same on a core with caches, where each kind of miss takes some before it is compiled.
const MAX_SIDE_EXITS_WITH_CACHES: u8 = 60;
/// A branch that goes one way more often than this is predicted well enough.
const MAX_BIAS: f32 = 0.9;
const MAX_TWINS: u8 = 4;
/// The first of the [variants for what caches do](super::cache_variants).
pub(super) const FIRST_UNUSUAL: u8 = 128;
/// The variant that is the slow path, whatever others there are.
pub(super) const SLOW: u8 = u8::MAX;

type Weighted = SmallVec<[(EdgeId, f32); 4]>;

fn is_return(insn: &Insn) -> bool {
    insn.shape == Shape::Indirect && !insn.is_call() && matches!(insn.issue.sources[0], Some(RA | T0))
}

impl Selector<'_> {
    pub(super) fn choose(&mut self, place: Site, twins: u8) -> Variant {
        let insn = self.machine.graph().insn(place.insn);
        let vertex = Vertex {
            insn: place.insn,
            key: insn.key,
            kind: Kind::Inline(AccessPath::Aligned(0)),
            arcs: SmallVec::new(),
            fallback: None,
            may_speculate: insn.side_exits
                < if insn.has_side_checks() { MAX_SIDE_EXITS_WITH_CACHES } else { MAX_SIDE_EXITS },
            join: None,
            is_entry: false,
            loop_end: None,
            side: None,
            fetches: Vec::new(),
            searches_all_ways: false,
            summary: Summary { writes: u32::MAX, ..Summary::default() },
        };
        let mut chosen = Variant { vertex, frame: place.frame, fallback: None, falls_back_on_detour: false };
        let (Ok(decoded), false) = (insn.decoded.copied(), insn.may_stop() || place.variant == SLOW) else {
            return self.slow(chosen);
        };
        let (shape, class) = (insn.shape, insn.issue.class);
        // The flag speaks only of the usual edges.
        let is_unusual = shape == Shape::Timed || insn.accesses != AccessKinds::NONE;
        // A twin's lookups have been made at its branch.
        if twins == 0 && (insn.has_side_checks() || is_unusual && self.machine.core().has_side_state()) {
            chosen.vertex.side = Some(Box::new(self.machine.side_checks(place.insn)));
        }
        let traits = *self.traits.get(self.machine.isa(), decoded.id);
        self.nodes += traits.nodes;
        chosen.vertex.summary = traits.summary(self.machine.isa(), &decoded);
        let is_testable = chosen.vertex.side.as_ref().is_none_or(|checks| {
            let is_plain_branch =
                shape != Shape::Branch || traits.always_jumps || traits.is_harmless && class == Class::Branch;
            !checks.always && is_plain_branch && (traits.has_one_access || !checks.load && !checks.store)
        });
        let may_be_unusual = chosen.vertex.side.as_ref().is_some_and(|checks| !checks.predictor);
        let unusual = if may_be_unusual { self.unusual_cases(place.insn, traits) } else { Default::default() };
        let variant = if place.variant == 0 && unusual.come_first { FIRST_UNUSUAL } else { place.variant };
        let mut chosen = match shape {
            _ if !traits.is_lowerable || !is_testable => self.slow(chosen),
            _ if variant >= FIRST_UNUSUAL => self.unusual(chosen, &unusual.cases, variant, traits),
            Shape::Straight => self.straight(chosen, place.variant, traits, twins),
            Shape::Timed => self.timed(chosen, &decoded),
            Shape::Branch if traits.always_jumps => self.direct_jump(chosen),
            Shape::Branch => self.branch(chosen, place.variant, twins),
            Shape::Indirect => self.indirect_jump(chosen, place.variant.into()),
            Shape::Slow if class == Class::Csr => self.csr(chosen),
            _ => self.slow(chosen),
        };
        let is_last_usual = variant < FIRST_UNUSUAL && chosen.fallback.is_none_or(|it| it == SLOW);
        if chosen.vertex.side.is_some() && is_last_usual && !unusual.cases.is_empty() {
            chosen.fallback = Some(FIRST_UNUSUAL);
        }
        chosen.falls_back_on_detour |= chosen.fallback.is_some_and(|it| (FIRST_UNUSUAL..SLOW).contains(&it));
        // A branch's side exits are otherwise for a way that it had not gone, and a new region will have that.
        let is_sure = shape == Shape::Branch || shape == Shape::Straight && traits.is_harmless;
        let can_fail = !is_sure || chosen.vertex.side.is_some();
        if !chosen.vertex.may_speculate && can_fail && !matches!(chosen.vertex.kind, Kind::Slow) {
            chosen.fallback.get_or_insert(SLOW);
        }
        if chosen.vertex.side.is_some() {
            self.list_fetches(&mut chosen.vertex);
        }
        chosen
    }

    fn note(&self, id: EdgeId) -> Note {
        let graph = self.machine.graph();
        let (edge, is_exact) = (graph.edge(id), self.machine.counts_causes());
        let insn = graph.insn(edge.from);
        let can_count = id.index() < TraceBuffer::COUNTS;
        match insn.shape {
            _ if edge.transfer.is_some() => Note::Record(id),
            Shape::Straight if insn.usual_edge(false) == id => Note::Nothing,
            _ if is_exact && !can_count => Note::Record(id),
            _ if is_exact => Note::Count(id),
            Shape::Branch if self.tier == Tier::Baseline && can_count && insn.issue.class == Class::Branch => {
                Note::Count(id)
            }
            _ => Note::Nothing,
        }
    }

    pub(super) fn arc(&self, id: EdgeId, when: When, probability: f32) -> Arc {
        let (edge, successor) = (self.machine.graph().edge(id), self.machine.graph().linked_successor(id));
        Arc {
            when,
            outcome: edge.outcome,
            cost: edge.cost,
            next: edge.next,
            successor,
            to: None,
            probability,
            note: self.note(id),
        }
    }

    /// How often an edge has been taken. A tally clears the counts, so one that has been linked has at least one.
    fn weight(&self, edge: EdgeId) -> f32 {
        self.machine.edge_count(edge).max(self.machine.graph().edge(edge).target.is_some().into()) as f32
    }

    /// The edges that have been taken, the likeliest first, with their probabilities.
    pub(super) fn taken_edges(&self, id: InsnId, keep: impl Fn(Outcome) -> bool) -> Weighted {
        let graph = self.machine.graph();
        let edges = graph.edges_of(id).filter(|&edge| keep(graph.edge(edge).outcome));
        let mut edges: Weighted = edges.map(|edge| (edge, self.weight(edge))).filter(|it| it.1 > 0.0).collect();
        let total: f32 = edges.iter().map(|it| it.1).sum();
        edges.iter_mut().for_each(|it| it.1 /= total);
        edges.sort_by(|a, b| b.1.total_cmp(&a.1));
        edges
    }

    pub(super) fn slow(&self, mut chosen: Variant) -> Variant {
        let (vertex, graph) = (&mut chosen.vertex, self.machine.graph());
        let insn = graph.insn(vertex.insn);
        let usual = (insn.shape == Shape::Straight).then(|| (insn.usual_edge(false), 0.5));
        let after = insn.end();
        for (edge, probability) in self.taken_edges(vertex.insn, |_| true).into_iter().take(MAX_ARRIVALS).chain(usual) {
            let next = graph.edge(edge).next;
            // A handler, and the many places that it returns to, are shared by all who come there.
            let stays = next.pc() == after || insn.shape == Shape::Branch && !insn.is_call();
            if stays && vertex.arcs.iter().all(|known| known.next != next) {
                vertex.arcs.push(Arc { probability, ..Arc::free(When::Arrived, next) });
            }
        }
        (vertex.kind, vertex.summary) = (Kind::Slow, Summary { writes: u32::MAX, ..Summary::default() });
        vertex.side = None;
        chosen
    }

    fn csr(&self, mut chosen: Variant) -> Variant {
        let graph = self.machine.graph();
        let insn = graph.insn(chosen.vertex.insn);
        let flags = graph.context(insn.key).flags;
        let is_usual = |&edge: &EdgeId| {
            graph.edge(edge).outcome == Outcome::default() && graph.context(graph.edge(edge).next).flags == flags
        };
        let Some((edge, csr)) = graph.edges_of(chosen.vertex.insn).find(is_usual).zip(self.machine.plain_csr(&insn))
        else {
            return self.slow(chosen);
        };
        (chosen.vertex.kind, chosen.vertex.arcs) = (Kind::Csr(csr), smallvec![self.arc(edge, When::Always, 1.0)]);
        chosen
    }

    /// The checks that the instruction's accesses have needed.
    pub(super) fn paths(&self, id: InsnId, traits: Traits, may_speculate: bool) -> SmallVec<[AccessPath; 4]> {
        let graph = self.machine.graph();
        let (kinds, mut paths) = (graph.insn(id).accesses, SmallVec::new());
        if traits.sole_size.is_none() {
            return smallvec![AccessPath::Aligned(0)];
        }
        let ranges = (1..self.machine.fast_ranges(graph.insn(id).key).len() as u8)
            .filter(|&range| kinds.contains(AccessKinds::range(range.into())));
        paths.extend(ranges.clone().map(AccessPath::Aligned));
        if kinds.contains(AccessKinds::MAPPED) {
            for outcome in graph.edges_of(id).map(|edge| graph.edge(edge).outcome) {
                let path = AccessPath::Mapped(outcome.data_wait);
                if !outcome.trapped && outcome.data_wait <= permission::MAX_WAIT && !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        // The interpreter's fast path does not report the main range, but a side exit will.
        if paths.is_empty() || !may_speculate || kinds.contains(AccessKinds::range(0) | AccessKinds::SLOW) {
            paths.push(AccessPath::Aligned(0));
        }
        for (kind, is_split) in [(AccessKinds::SPLIT, true), (AccessKinds::MISALIGNED, false)] {
            if kinds.contains(kind) {
                paths.extend(ranges.clone().chain([0]).map(|range| AccessPath::Misaligned { range, is_split }));
            }
        }
        paths
    }

    fn straight(&mut self, mut chosen: Variant, variant: u8, traits: Traits, twins: u8) -> Variant {
        let (id, variant) = (chosen.vertex.insn, usize::from(variant));
        let insn = self.machine.graph().insn(id);
        let (mut edge, kinds) = (insn.usual_edge(false), insn.accesses);
        let is_only_misaligned = kinds.contains(AccessKinds::SPLIT)
            && kinds | AccessKinds::MISALIGNED == AccessKinds::SPLIT | AccessKinds::MISALIGNED | AccessKinds::range(0);
        // A tally needs to know which edge was taken.
        if is_only_misaligned
            && chosen.vertex.may_speculate
            && traits.sole_size.is_some()
            && chosen.vertex.side.is_none()
            && !self.machine.counts_causes()
        {
            let usual = self.machine.graph().edge(edge).outcome;
            let split = self.machine.edge_for(id, Outcome { split: true, ..usual });
            if let Some((arc, surcharge)) = self.merge_edges([edge, split], twins < MAX_TWINS) {
                (chosen.vertex.kind, chosen.vertex.summary.access) =
                    (Kind::Inline(AccessPath::Anywhere(surcharge)), None);
                chosen.vertex.arcs.push(arc);
                return chosen;
            }
        }
        let is_cached_load = chosen.vertex.side.as_ref().is_some_and(|checks| checks.load);
        if kinds != AccessKinds::NONE || is_cached_load {
            let paths = self.paths(id, traits, chosen.vertex.may_speculate);
            let Some(&path) = paths.get(variant) else { return self.slow(chosen) };
            let in_range = |range: u8| self.machine.outcome_in(chosen.vertex.key, range.into(), is_cached_load);
            let outcome = match path {
                AccessPath::Aligned(range) => in_range(range),
                AccessPath::Misaligned { range, is_split } => Outcome { split: is_split, ..in_range(range) },
                AccessPath::Mapped(data_wait) => Outcome { data_wait, ..Outcome::default() },
                AccessPath::Anywhere(_) => unreachable!("it has no fallback"),
            };
            edge = self.machine.edge_for(id, outcome);
            let last = kinds.contains(AccessKinds::SLOW).then_some(SLOW);
            chosen.fallback = if variant + 1 < paths.len() { Some(variant as u8 + 1) } else { last };
            chosen.vertex.kind = Kind::Inline(path);
            chosen.vertex.summary.access = match (path, chosen.fallback, variant) {
                (AccessPath::Aligned(range), None, 0) => {
                    chosen.vertex.summary.access.map(|it| BasedAccess { range, ..it })
                }
                _ => None,
            };
        }
        chosen.vertex.arcs.push(self.arc(edge, When::Always, 1.0));
        chosen
    }

    /// One arc for each latency, or for each stretch of them that differ only in their cost.
    fn timed(&mut self, mut chosen: Variant, decoded: &Decoded) -> Variant {
        const REACH: u16 = 48;
        let (id, usual) = (chosen.vertex.insn, self.machine.usual_outcome(decoded));
        let edges = self.taken_edges(id, |outcome| Outcome { latency: 0, ..outcome } == usual);
        let graph = self.machine.graph();
        let mut seen: SmallVec<[_; 4]> = edges.iter().map(|&(edge, _)| graph.edge(edge).outcome.latency).collect();
        for &(edge, probability) in &edges {
            let (arc, latency) = (self.arc(edge, When::Always, probability), seen.remove(0));
            let covers =
                |arc: &&mut Arc| matches!(arc.when, When::Latency(low, high) if (low..=high).contains(&latency));
            if let Some(known) = chosen.vertex.arcs.iter_mut().find(covers) {
                known.probability += probability;
            } else if chosen.vertex.arcs.len() < MAX_LATENCIES {
                let cost_at = |other: u16| arc.cost + Budget::cost(other.into(), 0) - Budget::cost(latency.into(), 0);
                let fetches = chosen.vertex.side.as_ref().map(|_| self.machine.fetches(id, arc.outcome));
                let mut is_linear = |&latency: &u16| {
                    let outcome = Outcome { latency, ..usual };
                    !seen.is_empty()
                        && self.machine.transition(id, outcome) == (cost_at(latency), arc.next)
                        && fetches.as_ref().is_none_or(|fetches| *fetches == self.machine.fetches(id, outcome))
                };
                let low = (latency.saturating_sub(REACH)..latency).rev().take_while(&mut is_linear).last();
                let high = (latency..latency.saturating_add(REACH)).take_while(&mut is_linear).last();
                let (low, high) = (low.unwrap_or(latency), high.unwrap_or(latency));
                let note = if low == high || arc.note == Note::Nothing { arc.note } else { Note::RecordValue };
                chosen.vertex.arcs.push(Arc { when: When::Latency(low, high), cost: cost_at(low), note, ..arc });
            }
        }
        if chosen.vertex.arcs.is_empty() {
            return self.slow(chosen);
        }
        chosen.vertex.summary.access = None;
        chosen
    }

    fn branch(&mut self, mut chosen: Variant, variant: u8, twins: u8) -> Variant {
        let insn = self.machine.graph().insn(chosen.vertex.insn);
        let (id, mut edges) = (chosen.vertex.insn, [false, true].map(|it| insn.usual_edge(it)));
        let mut weights = edges.map(|edge| self.weight(edge));
        let has_predictor = chosen.vertex.side.as_ref().is_some_and(|checks| checks.predictor);
        if has_predictor {
            let side = SideOutcome { predicted: true, ..SideOutcome::default() };
            let predicted =
                [false, true].map(|taken| self.machine.edge_for(id, Outcome { taken, side, ..Outcome::default() }));
            weights = [0, 1].map(|side| weights[side] + self.weight(predicted[side]));
            (edges, chosen.fallback) = if variant == 0 { (predicted, Some(1)) } else { (edges, None) };
        }
        // A twin's own counts are only a part of those that it stands for, and a miss has an edge of its own.
        let is_partial = twins > 0 || chosen.vertex.side.is_some() && self.machine.graph().edges_of(id).count() > 2;
        let keeps_both = self.tier == Tier::Baseline || is_partial || weights == [0.0; 2];
        let total = (weights[0] + weights[1]).max(1.0);
        let likelier = usize::from(weights[1] > weights[0]);
        for side in [likelier, 1 - likelier].into_iter().filter(|&side| keeps_both || weights[side] > 0.0) {
            let probability = if is_partial { (weights[side] / total).max(0.01) } else { weights[side] / total };
            chosen.vertex.arcs.push(self.arc(edges[side], When::Taken(side == 1), probability));
        }
        // A tally needs to know which way it went.
        let is_balanced = weights[1 - likelier] / total >= 1.0 - MAX_BIAS && !self.machine.counts_causes();
        if self.tier == Tier::Optimised
            && is_balanced
            && variant == 0
            && let Some((arc, conversion)) = self.convert(chosen.vertex.insn, twins < MAX_TWINS)
            // A twin can have no fallback.
            && (twins == 0 || conversion.fetches.is_empty())
        {
            chosen.falls_back_on_detour = !conversion.fetches.is_empty();
            chosen.fallback = chosen.falls_back_on_detour.then_some(1);
            chosen.vertex.arcs = smallvec![arc];
            chosen.vertex.summary.writes = conversion.writes;
            chosen.vertex.kind = Kind::Converted(Box::new(conversion));
        }
        chosen
    }

    fn direct_jump(&mut self, mut chosen: Variant) -> Variant {
        let insn = self.machine.graph().insn(chosen.vertex.insn);
        let (arc, is_call) = (self.arc(insn.usual_edge(true), When::Always, 1.0), insn.is_call());
        if is_call && !self.inline(&mut chosen, arc.next) {
            return self.transfer(chosen, arc);
        }
        chosen.vertex.arcs.push(arc);
        chosen
    }

    fn indirect_jump(&mut self, mut chosen: Variant, variant: usize) -> Variant {
        let id = chosen.vertex.insn;
        // The model is not told a jump's target, so the cost and the context are the same for all.
        let outcome = Outcome { taken: true, ..Outcome::default() };
        let (cost, next) = self.machine.transition(id, outcome);
        let note = if self.machine.counts_causes() { Note::RecordValue } else { Note::Nothing };
        let anywhere = Arc { cost, note, outcome, ..Arc::free(When::Target, next) };
        let (insn, frame) = (self.machine.graph().insn(id), &self.frames[usize::from(chosen.frame)]);
        if is_return(&insn) {
            if frame.depth == 0 || variant > 0 {
                return self.transfer(chosen, anywhere);
            }
            chosen.vertex.arcs.push(Arc { next: next.at(frame.return_to), ..anywhere });
            (chosen.frame, chosen.fallback) = (frame.caller, (!chosen.vertex.may_speculate).then_some(1));
            return chosen;
        }
        let is_call = insn.is_call();
        let mut edges =
            if self.tier == Tier::Optimised { self.taken_edges(id, |it| it == outcome) } else { smallvec![] };
        edges.truncate(MAX_TARGETS);
        let are_few = edges.iter().map(|it| it.1).sum::<f32>() >= TARGETS_SHARE;
        match edges.get(variant).map(|&(edge, _)| self.arc(edge, When::Target, 1.0)) {
            Some(arc) if are_few && (!is_call || self.inline(&mut chosen, arc.next)) => {
                chosen.vertex.arcs.push(arc);
                chosen.fallback = Some(variant as u8 + 1);
                chosen
            }
            _ => self.transfer(chosen, anywhere),
        }
    }

    pub(super) fn transfer(&self, mut chosen: Variant, arc: Arc) -> Variant {
        let graph = self.machine.graph();
        let insn = graph.insn(chosen.vertex.insn);
        let linkage = match (insn.is_call(), is_return(&insn)) {
            (true, _) => Linkage::Call,
            (_, true) => Linkage::Return,
            _ => Linkage::Jump,
        };
        if linkage == Linkage::Call {
            let keys = graph.landings(insn.end()).iter().take(MAX_ARRIVALS);
            chosen.vertex.arcs = keys.map(|&key| Arc::free(When::Arrived, key)).collect();
        }
        chosen.vertex.kind = Kind::Transfer(linkage, arc);
        chosen.vertex.summary.writes = u32::MAX;
        chosen
    }

    /// Enters a new frame for the callee at `entry`, if it is worth copying.
    fn inline(&mut self, chosen: &mut Variant, entry: Key) -> bool {
        let insn = self.machine.graph().insn(chosen.vertex.insn);
        let return_to = insn.end();
        let frame = |id: FrameId| &self.frames[usize::from(id)];
        let depth = frame(chosen.frame).depth + 1;
        let is_recursive = std::iter::successors(Some(frame(chosen.frame)), |it| Some(frame(it.caller)))
            .take(depth)
            .any(|it| it.return_to == return_to);
        let is_worthwhile =
            self.tier == Tier::Optimised && depth <= MAX_INLINE_DEPTH && !is_recursive && self.is_small(entry);
        if is_worthwhile {
            self.frames.push(InlinedCall { caller: chosen.frame, return_to, depth });
            chosen.frame = self.frames.len() as FrameId - 1;
        }
        is_worthwhile
    }

    /// Whether the paths that have been taken through the function at `entry` are short, and its code has stayed put.
    fn is_small(&self, entry: Key) -> bool {
        const CALL_SIZE: usize = 10;
        let graph = self.machine.graph();
        let (mut seen, mut stack, mut size) = (FxHashSet::default(), vec![entry], 0);
        while let Some(key) = stack.pop() {
            let Some(id) = graph.insn_at(key).filter(|_| seen.insert(key)) else { continue };
            let insn = graph.insn(id);
            size += if insn.is_call() { CALL_SIZE } else { 1 };
            if size > MAX_INLINED || self.rewritten.contains(&key.pc()) {
                return false;
            } else if insn.is_call() {
                stack.extend(graph.landings(insn.end()));
            } else if !is_return(&insn) {
                let is_live = |&edge: &EdgeId| insn.shape == Shape::Straight || self.weight(edge) > 0.0;
                stack.extend(graph.edges_of(id).filter(is_live).map(|edge| graph.edge(edge).next));
            }
        }
        size > 0
    }
}
