//! Lowers a region to [operations](crate::ir), in one pass along its traces.
//!
//! This file has the flow of control and the counting. Costs are summed here, at compile time, and are added to the
//! budget only where paths meet, at the end of a loop, and on the way out.

mod caches;
mod facts;
mod float;
mod instruction;
mod jumps;
mod latency;
mod memory;
mod notes;
mod values;
mod wide;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;
use tickrv_isa::register::Register;
use tickrv_isa::{InstructionId, Size};
use tickrv_machine::graph::Insn;
use tickrv_machine::{Budget, Machine};

use self::facts::{Facts, Lines, Proof};
use self::values::Value;
use crate::ir::{
    Address, Exit, ExitId, ExitReason, Function, Label, Linkage, MARGIN, Op, Predicate, Target, Test, TwinExit, Var,
    VarSet,
};
use crate::region::{Arc, JoinKind, Kind, Region, Tier, Vertex, VertexId, When};

/// What a back end's floats can do.
#[derive(Clone, Copy)]
pub struct FloatSupport {
    /// The host's flags and rounding mode are the guest's while compiled code runs.
    pub host_flags: bool,
    pub has_fma: bool,
}

/// What is known at one point of the code.
#[derive(Clone, Default)]
struct State {
    /// The cost that is still to be added to the budget.
    pending: Budget,
    /// The most cycles that can have been used of the margin. An instruction may begin only while some are left.
    used: i64,
    /// Set for the one instruction after an if-converted branch that stands for two.
    twin: Option<TwinExit>,
    facts: Facts,
}

/// What the code at a vertex with several predecessors assumes.
#[derive(Clone)]
struct Join {
    label: Label,
    pending: Budget,
    used: i64,
    proofs: SmallVec<[(Register, Proof); 4]>,
    lines: Lines,
}

/// A branch whose other side is still to be lowered.
struct Deferred {
    label: Label,
    from: VertexId,
    arc: Arc,
    state: State,
}

struct Lowering<'a> {
    machine: &'a Machine,
    region: &'a Region,
    floats: FloatSupport,
    function: &'a mut Function,
    state: State,
    at: VertexId,
    /// Where a failed guard of this vertex goes, once it has one.
    failure: Option<Target>,
    joins: Vec<Option<Join>>,
    deferred: Vec<Deferred>,
    /// Indices into `deferred`, in the order of the vertices that they lead to.
    queue: BinaryHeap<Reverse<(VertexId, usize)>>,
    free_temporaries: VarSet,
    /// Temporaries that hold values from outside the body that is being lowered.
    pinned: VarSet,
    /// What the arm of an if-converted branch has written so far.
    renamed: SmallVec<[(Register, Value); 4]>,
    /// The registers that a shift may have written last, which spares a search for most.
    shifted: VarSet,
    /// What this instruction costs beyond its arc.
    surcharge: Option<Value>,
    /// The tags that this instruction's lookups change, the last first.
    refills: Vec<(Address, Value)>,
    /// Room for the values of a body's nodes.
    values: Vec<Value>,
    /// An instruction that has needed more temporaries than there are.
    too_large: Option<InstructionId>,
}

/// Fills `function`, or names an instruction that must be left to the slow path.
pub fn lower(
    machine: &Machine,
    region: &Region,
    floats: FloatSupport,
    function: &mut Function,
) -> Result<(), InstructionId> {
    function.clear();
    function.has_doubles = machine.has_doubles();
    let mut lowering = Lowering {
        machine,
        region,
        floats,
        function,
        state: State::default(),
        at: 0,
        failure: None,
        joins: vec![None; region.vertices.len()],
        deferred: Vec::new(),
        queue: BinaryHeap::new(),
        free_temporaries: 0,
        pinned: 0,
        renamed: SmallVec::new(),
        shifted: 0,
        surcharge: None,
        refills: Vec::new(),
        values: Vec::new(),
        too_large: None,
    };
    lowering.all();
    let too_large = lowering.too_large;
    function.finish();
    too_large.map_or(Ok(()), Err)
}

/// The cycles of a difference of costs, whose count of instructions may be negative.
fn cycles(cost: Budget) -> i64 {
    (cost.0 + (1 << (Budget::CYCLE_SHIFT - 1))) >> Budget::CYCLE_SHIFT
}

impl<'a> Lowering<'a> {
    fn vertex(&self) -> &'a Vertex {
        &self.region.vertices[self.at]
    }

    #[inline(always)]
    fn insn(&self) -> Insn<'a> {
        self.machine.graph().insn(self.vertex().insn)
    }

    #[inline]
    fn push(&mut self, op: Op) {
        self.function.ops.push(op);
    }

    fn branch(&mut self, when: Predicate, to: Target) {
        self.push(Op::Branch { when, to, is_likely: false });
    }

    fn bind(&mut self, label: Label) {
        // A branch over a jump is one branch.
        if let [
            ..,
            Op::Branch { when: Predicate::Test(test), to, .. },
            Op::Branch { when: Predicate::Always, to: other, .. },
        ] = &mut self.function.ops[..]
            && *to == Target::Label(label)
        {
            (*test, *to) = (test.negated(), *other);
            self.function.ops.pop();
        }
        self.push(Op::Label { label, heads_loop: false });
    }

    fn all(&mut self) {
        self.push(Op::Entry(self.vertex().key));
        self.trace(Some(0));
        while let Some(Reverse((_, index))) = self.queue.pop() {
            let Deferred { label, from, arc, ref state } = self.deferred[index];
            (self.at, self.state, self.failure) = (from, state.clone(), None);
            self.reset_temporaries();
            let start = self.function.ops.len();
            self.push(Op::Label { label, heads_loop: false });
            let next = self.take(&arc, Value::Constant(arc.next.pc()));
            if let [_, Op::Branch { when: Predicate::Always, to: Target::Label(to), .. }] = self.function.ops[start..] {
                self.function.aliases[label.0 as usize] = to;
                self.function.ops.truncate(start);
            }
            self.trace(next);
        }
        for (id, vertex) in self.region.vertices.iter().enumerate().skip(1) {
            if vertex.is_entry && self.joins[id].is_some() {
                self.state = State::default();
                self.push(Op::Entry(vertex.key));
                self.jump_to_join(id);
            }
        }
    }

    fn trace(&mut self, mut next: Option<VertexId>) {
        while let Some(id) = next {
            (self.at, self.failure) = (id, None);
            let vertex = self.vertex();
            if vertex.join.is_some() || vertex.is_entry {
                self.open_join();
            }
            // The instructions in the arms of an if-converted branch must begin in time too.
            let arms = if matches!(vertex.kind, Kind::Converted(_)) { self.longest_arm() } else { 0 };
            if self.state.used + arms >= MARGIN {
                self.pay(Budget(0));
                self.test_budget();
            }
            self.reset_temporaries();
            next = match &vertex.kind {
                Kind::Slow => self.slow_path(),
                Kind::Converted(conversion) => self.converted(conversion),
                _ => self.instruction(),
            };
        }
    }

    fn exit(&mut self, reason: ExitReason) -> Target {
        let State { pending, twin, .. } = self.state;
        self.function.exits.push(Exit { insn: self.vertex().insn, pending, reason, twin });
        Target::Exit(ExitId(self.function.exits.len() as u32 - 1))
    }

    /// Where to go if the instruction cannot run in the way of this vertex.
    fn failure(&mut self) -> Target {
        let vertex = self.vertex();
        let target = self.failure.unwrap_or_else(|| match vertex.fallback {
            Some(to) => {
                // A later guard of this instruction may come after another division.
                self.state.facts.division = None;
                Target::Label(self.defer(Arc { to: Some(to), ..Arc::free(When::Always, vertex.key) }))
            }
            None => self.exit(ExitReason::Guard),
        });
        *self.failure.insert(target)
    }

    fn fail_if(&mut self, when: Predicate) {
        let to = self.failure();
        self.branch(when, to);
    }

    fn require(&mut self, condition: Value, holds: bool) {
        match self.truth(condition) {
            Truth::Known(known) if known == holds => {}
            Truth::Known(_) => self.fail_if(Predicate::Always),
            Truth::If(test) => self.fail_if(Predicate::Test(if holds { test.negated() } else { test })),
        }
    }

    /// Adds to the budget all that is pending but `rest`.
    fn pay(&mut self, rest: Budget) {
        let due = std::mem::replace(&mut self.state.pending, rest) - rest;
        if due != Budget(0) {
            self.push(Op::Charge(due));
        }
    }

    fn test_budget(&mut self) {
        let exit = self.exit(ExitReason::Deadline);
        self.branch(Predicate::OutOfBudget, exit);
        self.state.used = cycles(self.state.pending);
    }

    /// Call once all of an instruction's guards have passed.
    fn spend(&mut self, cost: Budget) {
        while let Some((tag, line)) = self.refills.pop() {
            self.store(tag, Size::Word, line);
        }
        self.state.pending = self.state.pending + cost;
        self.state.used += cycles(cost);
        self.state.twin = None;
    }

    /// A label at which the arc will be taken, from the present state.
    fn defer(&mut self, arc: Arc) -> Label {
        let label = self.function.new_label();
        let order = arc.to.filter(|&to| self.joins[to].is_none()).unwrap_or(VertexId::MAX);
        self.queue.push(Reverse((order, self.deferred.len())));
        self.deferred.push(Deferred { label, from: self.at, arc, state: self.state.clone() });
        label
    }

    /// Takes an arc, and gives its vertex if that is still to be lowered. `value` is the target or the latency.
    fn take(&mut self, arc: &Arc, value: Value) -> Option<VertexId> {
        if let When::Taken(_) = arc.when {
            self.require_fetches(arc.outcome);
            self.train_predictor(arc.outcome);
        }
        self.spend(arc.cost);
        self.note(arc.note, value);
        match arc.to {
            Some(to) if self.joins[to].is_none() => return Some(to),
            Some(to) => self.jump_to_join(to),
            None => {
                let cost = self.state.pending;
                self.push(Op::Transfer { linkage: Linkage::Jump, key: arc.next, pc: None, cost });
            }
        }
        None
    }

    /// Whether the code after this join relies on all that its first predecessor has proven.
    fn keeps_facts(&self, vertex: &Vertex) -> bool {
        let is_inner = !vertex.is_entry && vertex.loop_end.is_none();
        vertex.join == Some(JoinKind::Detours)
            && is_inner
            && vertex.may_speculate
            && self.region.tier == Tier::Optimised
    }

    /// Fixes what every way to this vertex must bring about, from the first.
    fn open_join(&mut self) {
        let vertex = self.vertex();
        if vertex.loop_end.is_some() {
            self.pay(Budget(0));
            if self.state.used > MARGIN / 4 {
                self.test_budget();
            }
        }
        let proofs = self.lasting_proofs();
        // One is worth checking again on a detour, since the next instructions are likely to lie in it.
        let lines = [self.state.facts.lines[0].filter(|_| self.keeps_facts(vertex)), None, None, None];
        self.state.facts.keep_only(&proofs, lines);
        self.state.used = self.state.used.max(cycles(self.state.pending)).max(0);
        let label = self.function.new_label();
        self.joins[self.at] = Some(Join { label, pending: self.state.pending, used: self.state.used, proofs, lines });
        self.push(Op::Label { label, heads_loop: vertex.loop_end.is_some() });
        if self.region.tier == Tier::Baseline && (self.at == 0 || vertex.is_entry && vertex.loop_end.is_some()) {
            let exit = self.exit(ExitReason::Hot);
            self.branch(Predicate::Hot(vertex.key), exit);
        }
    }

    fn jump_to_join(&mut self, to: VertexId) {
        let Join { label, pending, used, proofs, lines } = self.joins[to].clone().expect("the vertex has been lowered");
        let from = std::mem::replace(&mut self.at, to);
        self.establish(&proofs);
        self.establish_lines(lines);
        self.pay(pending);
        if self.state.used > used {
            self.test_budget();
        }
        self.branch(Predicate::Always, Target::Label(label));
        self.at = from;
    }

    fn slow_path(&mut self) -> Option<VertexId> {
        self.pay(Budget(0));
        self.push(Op::SlowPath(self.vertex().insn));
        self.arrive()
    }

    /// Goes on after a call or the slow path, which may have changed anything.
    fn arrive(&mut self) -> Option<VertexId> {
        self.state = State::default();
        let mut arcs = self.vertex().arcs.iter().filter(|arc| arc.to.is_some());
        let likeliest = arcs.next();
        for arc in arcs {
            let label = self.defer(*arc);
            self.branch(Predicate::Arrived(arc.next, true), Target::Label(label));
        }
        self.branch(likeliest.map_or(Predicate::Always, |arc| Predicate::Arrived(arc.next, false)), Target::Dispatch);
        self.take(likeliest?, Value::Constant(0))
    }

    fn reset_temporaries(&mut self) {
        (self.free_temporaries, self.pinned) = (Var::INTEGER_TEMPORARIES | Var::FLOAT_TEMPORARIES, 0);
    }
}

/// A condition, as far as it is known at compile time.
#[derive(Clone, Copy)]
enum Truth {
    Known(bool),
    If(Test),
}
