//! Chooses what to compile: the instructions that have been seen to follow a root, with small callees copied in.
//!
//! A region stands apart from the machine, so another thread can compile it.

use std::collections::{BinaryHeap, hash_map::Entry};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tickrv_float::Rounding;
use tickrv_isa::register::{RA, Register, T0};
use tickrv_isa::{Body, Class, Decoded, Node};
use tickrv_machine::graph::{EdgeId, Insn, InsnId, Key, Shape};
use tickrv_machine::memory::{TraceBuffer, permission};
use tickrv_machine::{Budget, Machine, PlainCsr};
use tickrv_timing::Outcome;

use crate::choices::{self, Choice};

const MAX_VERTICES: usize = 2500;
const MAX_EAGER_VERTICES: usize = 200;
/// The bodies of custom instructions can be far longer than the standard ones.
const MAX_NODES: usize = 16 * MAX_VERTICES;
const MAX_INLINED: usize = 70;
const MAX_INLINE_DEPTH: usize = 3;
/// A region that is this large is jumped to, and not copied into others.
const SHARED_SIZE: usize = 400;
const MAX_ARCS: usize = 256;
const MAX_RETURNS: usize = 4;
/// A row of twins shares one checkpoint, whose old values take up host registers.
const MAX_TWINS: u8 = 4;
/// After this many unusual accesses, an instruction gets a way to make them without leaving compiled code.
const IRREGULAR: u32 = 8;

pub struct Region {
    /// The root comes first.
    pub vertices: Vec<Vertex>,
    /// Whether to make checks early and wide, at the risk of leaving when there was no need.
    pub bold: bool,
}

/// An instruction, in one chain of inlined calls.
pub struct Vertex {
    pub id: InsnId,
    pub step: Insn,
    pub kind: Kind,
    /// Whether it is outside all inlined calls, so that other code can enter here.
    pub is_outermost: bool,
    /// Its accesses are checked in the permission map, for memory with these wait states, and not against the fast range.
    pub shadowed: Option<u8>,
    pub csr: Option<PlainCsr>,
    /// The mode that the host's FPU is in when it runs.
    pub host_rounding: Rounding,
    /// For a branch that has one arc, to where its two arms meet.
    pub choice: Option<Box<Choice>>,
    /// It stands for two instructions, so the code has no key to stop at before it.
    pub is_twin: bool,
    /// The likeliest first. In any other case, the code leaves.
    pub arcs: SmallVec<[Arc; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Compiled in place.
    Inline,
    /// Goes back to the host function's caller. `next` has the context to arrive in.
    Return { cost: Budget, next: Key },
    /// Calls the code for its target, which is to come back to the next instruction.
    Call { cost: Budget, next: Key },
    /// Calls the interpreter for this one instruction.
    General,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Always,
    Taken(bool),
    Target(u32),
    /// The latency is within these bounds, and each cycle above the first costs one more.
    Latency(u32, u32),
    /// A call has come back with the arc's key.
    Arrived,
    /// A check has failed, so the instruction has not run.
    Refused,
    /// Always, from a choice to its own copy of a twin.
    ToTwin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Note {
    /// The interpreter has counted it, or the count follows from others.
    Nothing,
    Count(EdgeId),
    TraceRecord(EdgeId),
    /// Its edge depends on the target or the latency.
    ByStep,
}

#[derive(Clone, Copy, Debug)]
pub struct Arc {
    pub when: When,
    pub cost: Budget,
    pub next: Key,
    /// `None` if it leads out of the region.
    pub to: Option<usize>,
    pub probability: f32,
    /// How to tell the tally of it, if there is one.
    pub note: Note,
}

impl Arc {
    fn free(when: When, next: Key) -> Self {
        Self { when, cost: Budget(0), next, to: None, probability: 1.0, note: Note::Nothing }
    }
}

pub fn decoded(step: &Insn) -> &Decoded {
    step.decoded.as_ref().expect("only the general path takes an instruction that does not decode")
}

impl Vertex {
    pub fn decoded(&self) -> &Decoded {
        decoded(&self.step)
    }

    pub fn goes_straight_on(&self) -> bool {
        self.arcs.len() == 1 && !self.is_barrier()
    }

    /// Whether all registers must be in memory when it has run.
    pub fn is_barrier(&self) -> bool {
        self.kind != Kind::Inline
    }
}

/// Edge counts. Once an instruction is compiled, the interpreter sees only its rare edges, so later counts weigh less.
#[derive(Default)]
pub struct Profile {
    when_first_compiled: FxHashMap<EdgeId, u32>,
}

impl Profile {
    fn weight(&mut self, machine: &Machine, edge: EdgeId) -> f32 {
        let count = machine.graph().count(edge);
        let first = *self.when_first_compiled.entry(edge).or_insert(count);
        first as f32 + count.saturating_sub(first) as f32 / 8.0
    }
}

/// The addresses that inlined calls return to, the innermost last.
type Returns = SmallVec<[u32; MAX_INLINE_DEPTH]>;

/// Where an arc leads, before it has a vertex.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Place {
    key: Key,
    returns: Returns,
    /// The copy of the instruction that calls the interpreter.
    general: bool,
    twin: Option<Twin>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Twin {
    /// The instruction that it also stands for.
    other: InsnId,
    /// The vertex that alone leads to it, and how many twins in a row it makes.
    from: usize,
    count: u8,
}

pub struct Explorer<'a> {
    pub machine: &'a mut Machine,
    pub profile: &'a mut Profile,
    pub eager: bool,
    /// The size of each region that has been compiled; 0 for the one that is being made again.
    pub size_of: &'a dyn Fn(u32) -> usize,
}

fn is_return(step: &Insn, inlined: bool) -> bool {
    let is_link = |register: Register| register == RA || inlined && register == T0;
    step.shape == Shape::Indirect && !step.is_call() && step.issue.sources[0].is_some_and(is_link)
}

impl Explorer<'_> {
    /// Whether code in place would do better than a call of the interpreter.
    fn is_lowerable(&self, step: &Insn) -> bool {
        let Some(body) = self.body(step) else { return false };
        // The host's float flags cannot be taken back, so nothing may trap once a float operation has run.
        let (marks, is_indirect) = (body.after_floats(), step.shape == Shape::Indirect);
        let can_trap = |node: &Node| matches!(node, Node::Load { .. } | Node::Store { .. } | Node::System { .. });
        if body.nodes.iter().zip(marks).any(|(node, is_late)| is_late && (is_indirect || can_trap(node))) {
            return false;
        }
        let is_conditional =
            |node: &Node| matches!(node, Node::Load { guard: Some(_), .. } | Node::Store { guard: Some(_), .. });
        if body.nodes.iter().any(is_conditional) {
            // An access that is not made must cost the same as one that is.
            return step.off_range == 0
                && step.irregular < IRREGULAR
                && self.machine.memory().fast_range().data_wait == 0;
        }
        // Its arcs are all for the fast range.
        step.shape != Shape::Timed || step.off_range.max(step.irregular) < IRREGULAR
    }

    /// Takes the likeliest places first, so that a full region loses only cold ones.
    pub fn explore(&mut self, root: Key) -> Vec<Vertex> {
        let limit = if self.eager { MAX_EAGER_VERTICES } else { MAX_VERTICES };
        let mut vertices: Vec<Vertex> = Vec::new();
        let mut nodes = 0;
        let mut numbers: FxHashMap<Place, usize> = FxHashMap::default();
        let mut places = vec![(Place { key: root, returns: Returns::new(), general: false, twin: None }, None)];
        let mut queue = BinaryHeap::from([(1f32.to_bits(), 0)]);
        while let Some((likelihood, index)) = queue.pop() {
            let (place, from): (Place, Option<(usize, usize)>) = places[index].clone();
            let number = match numbers.entry(place.clone()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(vacant) => {
                    let is_forced = from.is_none() || place.general || place.twin.is_some();
                    if !is_forced && (vertices.len() >= limit || nodes >= MAX_NODES || !self.is_worth_copying(&place)) {
                        continue;
                    }
                    let (vertex, targets) = self.vertex(&place, vertices.len());
                    for (position, (arc, target)) in vertex.arcs.iter().zip(targets).enumerate() {
                        // A loop's exit is unlikely on each turn, but sure to come.
                        let likelihood = f32::from_bits(likelihood) * arc.probability.max(0.1);
                        queue.push((likelihood.to_bits(), places.len()));
                        places.push((target, Some((vertices.len(), position))));
                    }
                    nodes += self.body(&vertex.step).map_or(0, |body| body.nodes.len());
                    vertices.push(vertex);
                    *vacant.insert(vertices.len() - 1)
                }
            };
            if let Some((vertex, position)) = from {
                vertices[vertex].arcs[position].to = Some(number);
            }
        }
        vertices
    }

    fn is_worth_copying(&self, place: &Place) -> bool {
        let graph = self.machine.graph();
        match graph.insn_at(place.key).map(|id| graph.insn(id).entry) {
            None => self.eager,
            Some(Some((code, _))) if place.returns.is_empty() => !self.eager && (self.size_of)(code) < SHARED_SIZE,
            Some(_) => true,
        }
    }

    /// The edges that have been taken, with their weights.
    fn live_edges(&mut self, step: &Insn, twin: Option<Twin>) -> SmallVec<[(EdgeId, f32); 4]> {
        let mut edges: SmallVec<[_; 4]> =
            step.edges.iter().map(|&it| (it, self.profile.weight(self.machine, it))).collect();
        if step.shape == Shape::Branch {
            let others = twin.iter().flat_map(|twin| &self.machine.graph().insn(twin.other).edges);
            for ((_, weight), &other) in edges.iter_mut().zip(others).take(2) {
                *weight += self.profile.weight(self.machine, other);
            }
            let always_jumps = self.body(step).and_then(Body::jump).is_some_and(|(_, guard)| guard.is_none());
            if always_jumps {
                edges[1].1 += 1.0;
            } else if self.eager {
                edges.iter_mut().for_each(|(_, weight)| *weight += 1.0);
            }
        }
        edges.retain(|(_, weight)| *weight > 0.0);
        edges.sort_by(|a, b| b.1.total_cmp(&a.1));
        edges.truncate(MAX_ARCS);
        edges
    }

    fn body(&self, step: &Insn) -> Option<&Body> {
        Some(self.machine.isa().behaviour(step.decoded.as_ref().ok()?.id).1)
    }

    fn arc(&self, edge: EdgeId, when: When, weight: f32) -> Arc {
        let (id, edge) = (edge, self.machine.graph().edge(edge));
        let step = self.machine.graph().insn(edge.from);
        let note = match when {
            When::Arrived => return Arc { probability: weight, ..Arc::free(when, edge.next) },
            _ if edge.transfer.is_some() => Note::TraceRecord(id),
            _ if step.shape == Shape::Straight && step.edges[0] == id => Note::Nothing,
            _ if (id as usize) < TraceBuffer::COUNTS => Note::Count(id),
            _ => Note::TraceRecord(id),
        };
        Arc { cost: edge.cost, probability: weight, note, ..Arc::free(when, edge.next) }
    }

    fn vertex(&mut self, place: &Place, number: usize) -> (Vertex, Vec<Place>) {
        let id = self.machine.insn_for(place.key);
        let step = self.machine.graph().insn(id).clone();
        let frm = self.machine.graph().context(step.key).float.rounding();
        let host_rounding = frm.filter(|&mode| mode != Rounding::NearestMaxMagnitude).unwrap_or(Rounding::NearestEven);
        let mut vertex = Vertex {
            id,
            step,
            kind: Kind::Inline,
            is_outermost: place.returns.is_empty() && !place.general && place.twin.is_none(),
            shadowed: None,
            csr: None,
            host_rounding,
            choice: None,
            is_twin: place.twin.is_some(),
            arcs: SmallVec::new(),
        };
        let mut returns = place.returns.clone();
        let step = &vertex.step;
        let mut edges = self.live_edges(step, place.twin);
        let is_lowerable = self.is_lowerable(step);
        let is_plain_csr = self.is_plain_csr_access(step, &edges);
        if is_plain_csr {
            vertex.csr = self.machine.plain_csr(step);
            vertex.arcs.push(self.arc(edges[0].0, When::Always, 1.0));
        } else if place.general || step.shape == Shape::Slow || step.may_stop() || !is_lowerable {
            vertex.kind = Kind::General;
            vertex.arcs = self.arrivals(step, &edges);
        } else {
            edges.retain(|&mut (edge, _)| !self.machine.graph().edge(edge).outcome.trapped);
            match step.shape {
                Shape::Straight => self.straight(&mut vertex, &edges),
                Shape::Timed => self.timed(&mut vertex, &edges),
                _ => self.jump(&mut vertex, &edges, &mut returns),
            }
        }
        let total: f32 = vertex.arcs.iter().map(|arc| arc.probability).sum();
        vertex.arcs.iter_mut().for_each(|arc| arc.probability /= total);
        let twins = place.twin.map_or(0, |twin| twin.count);
        self.merge_arms(&mut vertex, twins < MAX_TWINS);
        let target = |arc: &Arc| Place {
            key: arc.next,
            returns: returns.clone(),
            general: arc.when == When::Refused,
            twin: vertex.choice.as_ref().and_then(|it| it.twin).map(|other| Twin {
                other,
                from: number,
                count: twins + 1,
            }),
        };
        let targets = vertex.arcs.iter().map(target).collect();
        (vertex, targets)
    }

    /// Makes a choice of a branch that goes both ways and soon comes together again.
    fn merge_arms(&self, vertex: &mut Vertex, may_have_twin: bool) {
        let is_balanced = matches!(vertex.arcs[..], [Arc { when: When::Taken(_), probability, .. }, _] if probability <= choices::MAX_BIAS);
        // A tally needs to know which way it went.
        if !is_balanced || self.machine.counts_causes() {
            return;
        }
        let can_be_twin = |step: &Insn| may_have_twin && self.is_lowerable(step);
        let Some(choice) = choices::find(self.machine, &vertex.step, can_be_twin) else { return };
        let when = if choice.twin.is_some() { When::ToTwin } else { When::Always };
        let cost = choice.costs[0].max(choice.costs[1]);
        vertex.arcs = [Arc { cost, ..Arc::free(when, choice.next) }].into_iter().collect();
        vertex.choice = Some(Box::new(choice));
    }

    /// Whether the instruction has always done the same, and touches only CSRs that [`Machine::plain_csr`] describes.
    fn is_plain_csr_access(&self, step: &Insn, edges: &[(EdgeId, f32)]) -> bool {
        let has_one_way = matches!(edges, [(edge, _)] if !self.machine.graph().edge(*edge).outcome.trapped);
        has_one_way && step.issue.class == Class::Csr && self.machine.plain_csr(step).is_some()
    }

    /// One arc for each key that the interpreter has gone on to.
    fn arrivals(&self, step: &Insn, edges: &[(EdgeId, f32)]) -> SmallVec<[Arc; 2]> {
        let mut arcs: SmallVec<[Arc; 2]> = SmallVec::new();
        let usual = (step.shape == Shape::Straight).then(|| (step.edges[0], 1.0));
        for (edge, weight) in edges.iter().copied().take(MAX_RETURNS).chain(usual) {
            let arc = self.arc(edge, When::Arrived, weight);
            if arcs.iter().all(|known| known.next != arc.next) {
                arcs.push(arc);
            }
        }
        arcs
    }

    fn straight(&mut self, vertex: &mut Vertex, edges: &[(EdgeId, f32)]) {
        let (step, graph) = (&vertex.step, self.machine.graph());
        let mut usual = step.edges[0];
        if step.off_range > 0 {
            let is_plain = |outcome: Outcome| !outcome.split && outcome.data_wait <= permission::MAX_WAIT;
            if let Some(edge) = edges.iter().map(|&(edge, _)| edge).find(|&edge| is_plain(graph.edge(edge).outcome)) {
                (usual, vertex.shadowed) = (edge, Some(graph.edge(edge).outcome.data_wait));
            }
        }
        vertex.arcs.push(self.arc(usual, When::Always, 1.0));
        let other_memory = step.off_range >= IRREGULAR && (vertex.shadowed.is_none() || edges.len() > 1);
        if step.irregular >= IRREGULAR || other_memory {
            vertex.arcs.push(Arc { probability: 0.25, ..Arc::free(When::Refused, step.key) });
        }
    }

    fn timed(&mut self, vertex: &mut Vertex, edges: &[(EdgeId, f32)]) {
        const RARE: f32 = 1.0 / 256.0;
        const REACH: u16 = 48;
        let usual = self.machine.usual_outcome(vertex.decoded());
        for &(edge, weight) in edges.iter().filter(|(_, weight)| *weight >= edges[0].1 * RARE) {
            let (arc, outcome) = (self.arc(edge, When::Always, weight), self.machine.graph().edge(edge).outcome);
            let seen = outcome.latency;
            let covers =
                |arc: &&mut Arc| matches!(arc.when, When::Latency(low, high) if (low..=high).contains(&seen.into()));
            if let Some(known) = vertex.arcs.iter_mut().find(covers) {
                known.probability += weight;
            } else if outcome == (Outcome { latency: seen, ..usual }) {
                let cost_at = |latency: u16| arc.cost + Budget::cost(latency.into(), 0) - Budget::cost(seen.into(), 0);
                let mut is_linear = |&latency: &u16| {
                    self.machine.transition(vertex.id, Outcome { latency, ..usual }) == (cost_at(latency), arc.next)
                };
                let low = (seen.saturating_sub(REACH)..seen).rev().take_while(&mut is_linear).last().unwrap_or(seen);
                let high = (seen..seen.saturating_add(REACH)).take_while(&mut is_linear).last().unwrap_or(seen);
                let note = if low == high { arc.note } else { Note::ByStep };
                vertex.arcs.push(Arc { when: When::Latency(low.into(), high.into()), cost: cost_at(low), note, ..arc });
            }
        }
    }

    fn jump(&mut self, vertex: &mut Vertex, edges: &[(EdgeId, f32)], returns: &mut Returns) {
        let step = &vertex.step;
        let after = step.key.pc().wrapping_add(step.issue.length.into());
        let mut arcs: SmallVec<[Arc; 2]> = (edges.iter())
            .map(|&(edge, weight)| {
                let taken = self.machine.graph().edge(edge);
                let is_direct = step.shape == Shape::Branch;
                self.arc(
                    edge,
                    if is_direct { When::Taken(taken.outcome.taken) } else { When::Target(taken.next.pc()) },
                    weight,
                )
            })
            .collect();
        let always_jumps = self.body(step).and_then(Body::jump).is_some_and(|(_, guard)| guard.is_none());
        // The model is not told a jump's target, so the cost and the context are the same for all.
        let (cost, next) = self.machine.transition(vertex.id, Outcome { taken: true, ..Outcome::default() });
        if step.is_call() && always_jumps {
            let may_inline = returns.len() < MAX_INLINE_DEPTH && !returns.contains(&after) && !self.eager;
            if may_inline && (1..=2).contains(&arcs.len()) && arcs.iter().all(|arc| self.is_small(arc.next)) {
                returns.push(after);
            } else {
                vertex.kind = Kind::Call { cost, next };
                let keys = self.machine.graph().landings(after).iter().take(MAX_RETURNS);
                arcs = keys.map(|&next| Arc::free(When::Arrived, next)).collect();
            }
        } else if is_return(step, !returns.is_empty()) {
            match returns.pop() {
                Some(to) => {
                    arcs = [Arc { cost, note: Note::ByStep, ..Arc::free(When::Target(to), next.at(to)) }]
                        .into_iter()
                        .collect()
                }
                None => (vertex.kind, arcs) = (Kind::Return { cost, next }, SmallVec::new()),
            }
        }
        vertex.arcs = arcs;
    }

    /// Whether the paths that have been taken through the function at `entry` are short.
    fn is_small(&self, entry: Key) -> bool {
        const CALL_SIZE: usize = 10;
        let graph = self.machine.graph();
        let (mut seen, mut stack, mut size) = (FxHashSet::default(), vec![entry], 0);
        while let Some(key) = stack.pop() {
            let Some(step) = graph.insn_at(key).filter(|_| seen.insert(key)).map(|id| graph.insn(id)) else { continue };
            size += if step.is_call() { CALL_SIZE } else { 1 };
            if size > MAX_INLINED {
                return false;
            } else if step.is_call() {
                stack.extend(graph.landings(key.pc().wrapping_add(step.issue.length.into())));
            } else if !is_return(step, true) {
                let is_live = |&&edge: &&EdgeId| step.shape == Shape::Straight || graph.count(edge) > 0;
                stack.extend(step.edges.iter().filter(is_live).map(|&edge| graph.edge(edge).next));
            }
        }
        size > 0
    }
}
