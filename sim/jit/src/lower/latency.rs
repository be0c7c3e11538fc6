//! Instructions whose edge depends on a latency: their own, or that of the core's formula.

use smallvec::{SmallVec, smallvec};
use tickrv_isa::{Formula, Node};
use tickrv_machine::Budget;
use tickrv_machine::graph::Source;

use super::instruction::{Effects, Values};
use super::values::Value;
use super::{Lowering, Truth};
use crate::ir::{Label, Op, Predicate, Target, Test, Var};
use crate::region::{Arc, VertexId, When};

fn bounds(arc: &Arc) -> (u32, u32) {
    let When::Latency(low, high) = arc.when else { unreachable!("a timed instruction has only such arcs") };
    (low.into(), high.into())
}

impl Lowering<'_> {
    pub(super) fn timed(&mut self, effects: &Effects) -> Option<VertexId> {
        let arcs = &self.vertex().arcs;
        let labels: SmallVec<[Label; 4]> = arcs.iter().map(|_| self.function.new_label()).collect();
        self.pinned = effects.vars() | Var::LATENCY.bit();
        let division = self.state.facts.division;
        match effects.latency {
            Some(latency) => self.choose_arc(latency, Predicate::Always, &labels),
            None => self.formula(effects, &labels),
        }
        // A formula may divide on some of its paths.
        self.state.facts.division.take_if(|it| Some(*it) != division);
        let before = self.state.clone();
        for (index, (arc, &label)) in arcs.iter().zip(&labels).enumerate().rev() {
            let (low, high) = bounds(arc);
            self.state.clone_from(&before);
            self.bind(label);
            self.collect_temporaries(|| 0);
            self.require_fetches(arc.outcome);
            self.commit(effects);
            let mut arc = *arc;
            if low < high {
                self.push(Op::ChargeVar { amount: Var::LATENCY, shift: Budget::CYCLE_SHIFT as u8 });
                arc.cost = arc.cost - Budget::cost(low, 0);
                self.state.used += i64::from(high);
            }
            if index == 0 {
                return self.take(&arc, Value::Var(Var::LATENCY));
            }
            self.spend(arc.cost);
            self.note(arc.note, Value::Var(Var::LATENCY));
            let rest = self.defer(Arc { to: arc.to, ..Arc::free(When::Always, arc.next) });
            self.branch(Predicate::Always, Target::Label(rest));
        }
        None
    }

    fn formula(&mut self, effects: &Effects, labels: &[Label]) {
        let (insn, isa) = (self.insn(), self.machine.isa());
        let formula: &Formula = self.machine.latency_formula(&insn).expect("a timed instruction has a latency");
        let sources = insn.formula_sources(isa).map(|source| match source {
            Source::Register(register) => self.read(register),
            Source::Immediate(immediate) => Value::Constant(immediate),
        });
        let result = effects.writes.iter().rfind(|it| Some(it.0) == insn.issue.destination && it.0 != 0);
        let inputs = [sources[0], sources[1], sources[2], result.map_or(Value::Constant(0), |it| it.1)];
        let nodes = &formula.body().nodes;
        let mut values: Values = smallvec![];
        for (index, &node) in nodes.iter().enumerate() {
            self.collect_temporaries(|| {
                let inputs = nodes[index..].iter().flat_map(Node::inputs);
                inputs.filter_map(|it| values.get(usize::from(it))).fold(0, |set, value| set | value.vars())
            });
            let value = match node {
                Node::Read(input) => self.integer(inputs[usize::from(input)]).into(),
                Node::Return { value, guard } => {
                    let value = values[usize::from(value)];
                    match self.truth(guard.map_or(Value::Constant(1), |guard| values[usize::from(guard)])) {
                        Truth::Known(true) => return self.choose_arc(value, Predicate::Always, labels),
                        Truth::Known(false) => {}
                        Truth::If(test) => self.choose_arc(value, Predicate::Test(test), labels),
                    }
                    value
                }
                _ => self.pure(node, &values),
            };
            values.push(value);
        }
    }

    /// If `when` holds, goes to the label of the arc for `latency`, which it leaves in [`Var::LATENCY`].
    fn choose_arc(&mut self, latency: Value, when: Predicate, labels: &[Label]) {
        let arcs = self.vertex().arcs.iter().map(bounds).zip(labels);
        if let Value::Constant(constant) = latency {
            let arc = arcs.into_iter().find(|((low, high), _)| (*low..=*high).contains(&constant));
            let to = arc.map_or_else(|| self.failure(), |(_, &label)| Target::Label(label));
            self.assign(Var::LATENCY, latency);
            return self.branch(when, to);
        }
        let skip = self.function.new_label();
        if let Predicate::Test(test) = when {
            self.branch(Predicate::Test(test.negated()), Target::Label(skip));
        }
        self.assign(Var::LATENCY, latency);
        for ((start, high), &label) in arcs {
            let test = Test::Range { value: Var::LATENCY, start, shift: 0, last: high - start, inside: true };
            self.branch(Predicate::Test(test), Target::Label(label));
        }
        self.fail_if(Predicate::Always);
        if when != Predicate::Always {
            self.bind(skip);
        }
    }
}
