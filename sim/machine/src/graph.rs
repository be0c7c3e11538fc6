//! Decoded code, as a graph that both engines run on.
//!
//! A [`Insn`] is an instruction in one [`Context`]: the pipeline's state and the float mode. An [`Edge`] is one
//! outcome of an instruction, with its cost and the key that comes next. The timing model is asked once for each edge.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickrv_float::Rounding;
use tickrv_isa::register::Register;
use tickrv_isa::{Decoded, Instruction};
use tickrv_timing::{Core, Issue, Outcome, Pipeline};

use crate::float::FloatMode;
use crate::interpreter::{Link, Op};
use crate::{Budget, TransferKind, Trap};

pub type InsnId = u32;
pub type EdgeId = u32;

/// An edge that is never linked, for an indirect jump that has not yet run.
pub(crate) const NO_EDGE: EdgeId = 0;

/// An address and the number of a [`Context`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(pub u64);

impl Key {
    pub fn pc(self) -> u32 {
        self.0 as u32
    }

    #[must_use]
    pub fn at(self, pc: u32) -> Self {
        Self(self.0 >> 32 << 32 | u64::from(pc))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Context {
    pub pipeline: Pipeline,
    pub float: FloatMode,
}

/// How an instruction usually ends. Any instruction can also trap, or make an unusual access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// By its first edge.
    Straight,
    /// By its first edge if it does not jump, and its second if it does, to an address known in advance.
    Branch,
    /// By an edge for each target.
    Indirect,
    /// At the next instruction, by an edge for each latency.
    Timed,
    /// In a way that only the slow path knows.
    Slow,
}

#[derive(Clone, Debug)]
pub struct Insn {
    pub key: Key,
    pub bits: u32,
    /// The expanded instruction, or the trap that it always takes.
    pub decoded: Result<Decoded, Trap>,
    pub issue: Issue,
    pub shape: Shape,
    pub rounding: Rounding,
    /// In the order in which they were first needed.
    pub edges: SmallVec<[EdgeId; 2]>,
    /// How often it made an aligned access to plain memory outside the fast range.
    pub off_range: u32,
    /// How often it made an access that only the slow path can.
    pub irregular: u32,
    /// Set by the JIT where it has code that begins here: its number, and the time that it needs in hand.
    pub entry: Option<(u32, Budget)>,
    /// Whether an idle loop may begin here.
    pub(crate) may_idle: bool,
    pub(crate) is_breakpoint: bool,
    pub(crate) op: u32,
    /// The cost from here to the start of the last instruction of its run.
    pub(crate) ahead: Budget,
}

impl Insn {
    /// Whether the machine must look at it before it runs.
    pub fn may_stop(&self) -> bool {
        self.may_idle || self.is_breakpoint
    }

    /// Whether it is a jump that leaves a return address.
    pub fn is_call(&self) -> bool {
        matches!(self.shape, Shape::Branch | Shape::Indirect) && self.issue.destination.is_some_and(|link| link != 0)
    }

    /// Whether its going to `pc` makes that the head of a loop, a function or a case.
    pub(crate) fn leads_to_anchor(&self, pc: u32) -> bool {
        pc <= self.key.pc() || self.shape == Shape::Indirect || self.is_call()
    }

    /// The registers, or else the values, that a latency formula has as rs1, rs2 and rs3. An immediate stands in for a
    /// missing rs2.
    pub fn formula_sources(&self, instruction: &Instruction) -> [Result<Register, u32>; 3] {
        let immediate = || {
            let index = instruction.syntax.operands.iter().position(|operand| operand.kind.is_number())?;
            Some(self.decoded.as_ref().ok()?.operands[index])
        };
        let [rs1, rs2, rs3] = self.issue.sources;
        [rs1.ok_or(0), rs2.ok_or_else(|| immediate().unwrap_or(0)), rs3.ok_or(0)]
    }
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub from: InsnId,
    pub outcome: Outcome,
    pub cost: Budget,
    pub next: Key,
    /// What the observer is told, and the address that it is told of.
    pub transfer: Option<(TransferKind, u32)>,
    pub(crate) target: Option<InsnId>,
}

/// All that decides which edge an instruction takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct EdgeLabel {
    pub outcome: Outcome,
    pub next_pc: u32,
    pub float: FloatMode,
}

#[derive(Default)]
pub struct Graph {
    pub(crate) insns: Vec<Insn>,
    pub(crate) edges: Vec<Edge>,
    /// What the interpreter needs of each edge.
    pub(crate) links: Vec<Link>,
    /// The instructions' fast-path handlers, in runs that end with a jump, and the instruction of each. A spare one comes last, so that
    /// every handler has a next.
    pub(crate) ops: Vec<Op>,
    pub(crate) op_insns: Vec<InsnId>,
    pub(crate) index: FxHashMap<Key, InsnId>,
    /// The edges after each instruction's first two.
    later_edges: FxHashMap<(InsnId, EdgeLabel), EdgeId>,
    /// The edges of indirect jumps by their targets, for the fast path.
    jump_edges: FxHashMap<(InsnId, u32), EdgeId>,
    /// The keys that indirect jumps have gone to, by address.
    landings: FxHashMap<u32, SmallVec<[Key; 1]>>,
    /// What the timing model has said. Many instructions differ only in their addresses and immediates.
    transitions: FxHashMap<(Key, Issue, Outcome, FloatMode), (Budget, Key)>,
    has_entries: bool,
    contexts: Vec<Context>,
    context_numbers: FxHashMap<Context, u32>,
}

impl Graph {
    pub(crate) fn new() -> Self {
        let no_edge =
            Edge { from: 0, outcome: Outcome::default(), cost: Budget(0), next: Key(0), transfer: None, target: None };
        Self { edges: vec![no_edge], links: vec![Link::UNLINKED], ops: vec![Op::LEAVE], ..Self::default() }
    }

    #[inline]
    pub fn insn(&self, id: InsnId) -> &Insn {
        &self.insns[id as usize]
    }

    #[inline]
    pub fn edge(&self, id: EdgeId) -> &Edge {
        &self.edges[id as usize]
    }

    #[inline]
    pub fn insn_at(&self, key: Key) -> Option<InsnId> {
        self.index.get(&key).copied()
    }

    /// How often the interpreter has taken an edge. It does not count a straight instruction's first edge.
    pub fn count(&self, edge: EdgeId) -> u32 {
        self.links[edge as usize].count
    }

    /// The keys at which indirect jumps, such as returns, have arrived at `pc`.
    pub fn landings(&self, pc: u32) -> &[Key] {
        self.landings.get(&pc).map_or(&[], |keys| keys)
    }

    #[inline]
    pub fn context(&self, key: Key) -> &Context {
        &self.contexts[(key.0 >> 32) as usize]
    }

    pub(crate) fn key(&mut self, pc: u32, context: Context) -> Key {
        let number = *self.context_numbers.entry(context).or_insert_with(|| {
            self.contexts.push(context);
            self.contexts.len() as u32 - 1
        });
        Key(u64::from(number) << 32).at(pc)
    }

    /// Makes the interpreter hand over to compiled code number `code` at this instruction.
    pub fn set_entry(&mut self, id: InsnId, code: u32, margin: Budget) {
        let insn = &mut self.insns[id as usize];
        insn.entry = Some((code, margin));
        self.has_entries = true;
        let op = insn.op as usize;
        self.ops[op] = Op::LEAVE;
        self.ops[..op].last_mut().into_iter().for_each(|before| before.pair_with(&Op::LEAVE));
    }

    pub(crate) fn has_entries(&self) -> bool {
        self.has_entries
    }

    #[inline]
    pub(crate) fn find_edge(&self, id: InsnId, label: EdgeLabel) -> Option<EdgeId> {
        let edges = &self.insn(id).edges;
        let is_chosen = |&edge: &EdgeId| {
            let Edge { outcome, next, .. } = *self.edge(edge);
            outcome == label.outcome && next.pc() == label.next_pc && self.context(next).float == label.float
        };
        (edges.iter().take(2).copied().find(is_chosen)).or_else(|| self.later_edges.get(&(id, label)).copied())
    }

    /// The edge of an indirect jump to `pc`, or else the label that it needs one for.
    #[inline]
    pub(crate) fn jump_edge(&self, id: InsnId, pc: u32) -> Result<EdgeId, EdgeLabel> {
        self.jump_edges.get(&(id, pc)).copied().ok_or_else(|| {
            let outcome = Outcome { taken: true, ..Outcome::default() };
            EdgeLabel { outcome, next_pc: pc, float: self.context(self.insn(id).key).float }
        })
    }

    pub(crate) fn push_op(&mut self, op: Op, id: InsnId) {
        self.ops[..self.op_insns.len()].last_mut().into_iter().for_each(|before| before.pair_with(&op));
        self.ops.insert(self.op_insns.len(), op);
        self.op_insns.push(id);
    }

    pub(crate) fn add_edge(&mut self, core: &Core, id: InsnId, label: EdgeLabel) -> EdgeId {
        let (cost, next) = self.transition(core, id, label);
        let edge = self.edges.len() as EdgeId;
        self.edges.push(Edge { from: id, outcome: label.outcome, cost, next, transfer: None, target: None });
        self.links.push(Link::UNLINKED);
        let insn = &mut self.insns[id as usize];
        if insn.edges.len() >= 2 {
            self.later_edges.insert((id, label), edge);
        }
        insn.edges.push(edge);
        if insn.shape == Shape::Indirect && !label.outcome.trapped {
            self.jump_edges.insert((id, label.next_pc), edge);
            let keys = self.landings.entry(label.next_pc).or_default();
            if !keys.contains(&next) {
                keys.push(next);
            }
        }
        edge
    }

    /// What the timing model says of one outcome of an instruction.
    pub(crate) fn transition(&mut self, core: &Core, id: InsnId, label: EdgeLabel) -> (Budget, Key) {
        let Insn { key, issue, .. } = *self.insn(id);
        let question = (key.at(0), issue.without_place(), label.outcome, label.float);
        let (cost, next) = self.transitions.get(&question).copied().unwrap_or_else(|| {
            let mut context = Context { float: label.float, ..*self.context(key) };
            let cycles = core.step(&mut context.pipeline, &question.1, &label.outcome).total();
            let answer = (Budget::cost(cycles, (!label.outcome.trapped).into()), self.key(0, context));
            *self.transitions.entry(question).or_insert(answer)
        });
        (cost, next.at(label.next_pc))
    }

    pub(crate) fn link(&mut self, edge: EdgeId, target: InsnId) {
        let Insn { op, ahead, .. } = *self.insn(target);
        let Edge { cost, next, transfer, .. } = *self.edge(edge);
        self.edges[edge as usize].target = Some(target);
        // The fast path stops at an edge that is not linked.
        let cost = if transfer.is_some() { Link::UNLINKED.cost } else { cost };
        // The edge is followed by its instruction's operation, or by the one that ends the run after that.
        let from = self.insn(self.edge(edge).from).op as usize;
        for follower in &mut self.ops[from..from + 2] {
            if let Some(target) = follower.targets.get_mut(edge.wrapping_sub(follower.edge) as usize) {
                *target = op;
            }
        }
        let link = &mut self.links[edge as usize];
        *link = Link { cost: cost + ahead, op, pc: next.pc(), count: link.count };
    }

    /// Past this, the graph is thrown away and made again as it is needed.
    pub(crate) fn is_full(&self) -> bool {
        const MAX_EDGES: usize = 1 << 21;
        self.edges.len() > MAX_EDGES
    }
}
