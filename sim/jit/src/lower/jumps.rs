//! Branches, jumps and calls.

use smallvec::SmallVec;
use tickrv_isa::Binary;
use tickrv_machine::Budget;
use tickrv_machine::graph::Shape;

use super::instruction::Effects;
use super::values::Value;
use super::{Lowering, Truth, cycles};
use crate::ir::{Linkage, Op, Operand, Predicate, Target, Test, Var};
use crate::region::{Arc, Conversion, Kind, Note, Surcharge, VertexId, When};

/// A branch to code that has been lowered pays in advance if it is at least this likely, and so needs no stub.
const LIKELY: f32 = 0.3;

impl Lowering<'_> {
    pub(super) fn jump(&mut self, effects: &Effects, target: Value, guard: Value) -> Option<VertexId> {
        let vertex = self.vertex();
        if let Kind::Transfer(linkage, Arc { cost, next, note, .. }) = vertex.kind {
            let misaligned = self.binary(Binary::And, target, Value::Constant(self.machine.misaligned_pc()));
            if self.insn().shape == Shape::Indirect && !self.is_even_enough(target) {
                self.require(misaligned, false);
            }
            let target = self.preserved(target, &effects.writes);
            let target = self.integer(target);
            self.pinned |= Value::from(target).vars();
            self.commit(effects);
            self.spend(cost);
            self.note(note, target.into());
            let (key, pc) = match target {
                Operand::Constant(pc) => (next.at(pc), None),
                Operand::Var(pc) => (next.at(0), Some(pc)),
            };
            self.push(Op::Transfer { linkage, key, pc, cost: self.state.pending });
            return (linkage == Linkage::Call).then(|| self.arrive())?;
        }
        let arc = &vertex.arcs[0];
        match (arc.when, vertex.arcs.get(1)) {
            (When::Taken(is_taken), Some(other)) => return self.two_ways(effects, guard, is_taken, [arc, other]),
            (When::Taken(is_taken), None) => self.require(guard, is_taken),
            (When::Target, _) => {
                let is_expected = self.binary(Binary::Equal, target, Value::Constant(arc.next.pc()));
                self.require(is_expected, true);
                self.require(Value::Constant(arc.next.pc() & self.machine.misaligned_pc()), false);
            }
            _ => {}
        }
        self.commit(effects);
        self.take(arc, Value::Constant(arc.next.pc()))
    }

    /// Whether the operation that made a target has cleared all the bits that would misalign it.
    fn is_even_enough(&self, target: Value) -> bool {
        let mut ops = self.function.ops.iter().rev().take(2);
        ops.find(|op| op.defines().map(Value::Var) == Some(target)).is_some_and(|op| {
            matches!(*op, Op::Binary { op: Binary::And, b: Operand::Constant(kept), .. } if kept & self.machine.misaligned_pc() == 0)
        })
    }

    /// `is_taken` is whether the first arc is that of the jump.
    fn two_ways(&mut self, effects: &Effects, guard: Value, is_taken: bool, arcs: [&Arc; 2]) -> Option<VertexId> {
        let guard = self.preserved(guard, &effects.writes);
        let truth = self.truth(guard);
        self.pinned |= if let Truth::If(test) = truth { Value::Test(test).vars() } else { 0 };
        self.commit(effects);
        let take = |this: &mut Self, arc: &Arc| this.take(arc, Value::Constant(arc.next.pc()));
        let test = match truth {
            Truth::Known(holds) => return take(self, arcs[usize::from(holds != is_taken)]),
            Truth::If(test) => [test.negated(), test][usize::from(is_taken)],
        };
        let has_effects = !effects.writes.is_empty() || !effects.stores.is_empty() || self.vertex().side.is_some();
        for (side, test) in [(0, test), (1, test.negated())] {
            if !has_effects && self.branch_back(test, arcs[side]) {
                return take(self, arcs[1 - side]);
            }
        }
        let label = self.defer(*arcs[1]);
        self.branch(Predicate::Test(test.negated()), Target::Label(label));
        take(self, arcs[0])
    }

    /// Branches straight to a join that has been lowered, if the arc is likely and needs no code of its own.
    fn branch_back(&mut self, test: Test, arc: &Arc) -> bool {
        let Some(join) = arc.to.and_then(|to| self.joins[to].as_ref()) else { return false };
        let is_proven = join.proofs.iter().all(|&(register, proof)| self.state.facts.proves(register, proof))
            && join.lines.iter().flatten().all(|&line| self.state.facts.holds_line(line));
        if arc.probability < LIKELY || arc.note != Note::Nothing || !is_proven {
            return false;
        }
        let (label, used) = (join.label, join.used);
        self.pay(join.pending - arc.cost);
        if self.state.used + cycles(arc.cost) > used {
            self.test_budget();
        }
        self.push(Op::Branch { when: Predicate::Test(test), to: Target::Label(label), is_likely: true });
        true
    }

    /// Runs both arms of a branch, and selects their results and their costs.
    pub(super) fn converted(&mut self, conversion: &Conversion) -> Option<VertexId> {
        self.require_first_ways(&conversion.fetches);
        let (_, guard) = self.evaluate(&self.insn()).jump.expect("a branch jumps");
        self.pinned |= guard.vars();
        let written = conversion.arms.each_ref().map(|arm| {
            for &id in arm {
                let effects = self.evaluate(&self.machine.graph().insn(id));
                self.pinned |= effects.vars();
                self.renamed.extend(effects.writes);
            }
            let registers = Var::all_in(conversion.writes.into());
            let values: SmallVec<[Value; 4]> = registers.map(|Var(it)| self.read(it)).collect();
            self.renamed.clear();
            values
        });
        // All values are worked out before the first selection, so that one comparison serves them all.
        let written = written.map(|values| values.into_iter().map(|it| self.integer(it)).collect::<SmallVec<[_; 4]>>());
        let mut effects = Effects::default();
        let amount = self.surcharge_if(guard, &conversion.surcharge);
        for (index, Var(register)) in Var::all_in(conversion.writes.into()).enumerate() {
            effects.writes.push((register, self.select(guard, written[1][index].into(), written[0][index].into())));
        }
        self.commit(&effects);
        self.take_with_surcharge(amount)
    }

    /// The cycles of an if-converted branch with the dearer of its arms.
    pub(super) fn longest_arm(&self) -> i64 {
        let most = self.vertex().surcharge().map_or(0, |it| it.amounts[0].max(it.amounts[1]));
        cycles(self.vertex().arcs[0].cost + Budget(most.into()))
    }

    pub(super) fn surcharge_if(&mut self, is_second: Value, surcharge: &Surcharge) -> Value {
        let [first, second] = surcharge.amounts.map(Value::Constant);
        self.select(is_second, second, first)
    }

    /// Takes the arc of a vertex that stands for two paths.
    pub(super) fn take_with_surcharge(&mut self, amount: Value) -> Option<VertexId> {
        let (arc, surcharge) = (&self.vertex().arcs[0], self.vertex().surcharge()?);
        if amount != Value::Constant(0) || surcharge.twin.is_some() {
            self.assign(Var::SURCHARGE, amount);
            self.push(Op::ChargeVar { amount: Var::SURCHARGE, shift: 0 });
        }
        self.state.used += cycles(Budget(surcharge.amounts[0].max(surcharge.amounts[1]).into()));
        let next = self.take(arc, Value::Constant(0));
        self.state.twin = surcharge.twin;
        next
    }
}
