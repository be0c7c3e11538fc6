//! Instructions whose edge depends on a latency: their own, or that of the core's formula.

use smallvec::{SmallVec, smallvec};
use tickrv_isa::{Binary, Formula, Node};
use tickrv_machine::Budget;
use tickrv_machine::graph::FormulaInput;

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
        let (start, division) = (self.function.ops.len(), self.state.facts.division);
        match effects.latency {
            Some(latency) => self.choose_arc(latency, &[], &labels),
            None => self.formula(effects, &labels),
        }
        // A formula may divide on some of its paths.
        self.state.facts.division.take_if(|it| Some(*it) != division);
        let before = self.state.clone();
        for (index, (arc, &label)) in arcs.iter().zip(&labels).enumerate().rev() {
            let (low, high) = bounds(arc);
            self.state.clone_from(&before);
            self.bind_arc(label, start);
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

    /// A formula's first return is its usual case. If nothing falls through from a later one, registers stay where
    /// the first left them.
    fn bind_arc(&mut self, label: Label, start: usize) {
        let leads_here = |op: &&Op| matches!(op, Op::Branch { to, .. } if *to == Target::Label(label));
        if self.function.ops[start..].iter().filter(leads_here).count() > 1 {
            self.push(Op::Label { label, heads_loop: false });
        } else {
            self.bind(label);
        }
    }

    fn formula(&mut self, effects: &Effects, labels: &[Label]) {
        let (insn, isa) = (self.insn(), self.machine.isa());
        let formula: &Formula = self.machine.latency_formula(&insn).expect("a timed instruction has a latency");
        let sources = insn.formula_sources(isa).map(|source| match source {
            FormulaInput::Register(register) => self.read(register),
            FormulaInput::Immediate(immediate) => Value::Constant(immediate),
        });
        let result = effects.writes.iter().rfind(|it| Some(it.0) == insn.issue.destination && it.0 != 0);
        let inputs = [sources[0], sources[1], sources[2], result.map_or(Value::Constant(0), |it| it.1)];
        let nodes = &formula.body().nodes;
        let mut values: Values = smallvec![];
        let mut has_collected = false;
        for (index, &node) in nodes.iter().enumerate() {
            self.collect_temporaries(|| {
                has_collected = true;
                let inputs = nodes[index..].iter().flat_map(Node::inputs);
                inputs.filter_map(|it| values.get(usize::from(it))).fold(0, |set, value| set | value.vars())
            });
            let value = match node {
                Node::Read(input) => self.integer(inputs[usize::from(input)]).into(),
                Node::Return { value, guard } => {
                    let value = values[usize::from(value)];
                    // `a && b` is quicker as two branches, for as long as the operands of both are still there.
                    let mut tests = SmallVec::new();
                    if guard.is_some_and(|guard| !has_collected && conjuncts(nodes, &values, guard, &mut tests)) {
                        self.choose_arc(value, &tests, labels);
                        values.push(value);
                        continue;
                    }
                    match self.truth(guard.map_or(Value::Constant(1), |guard| values[usize::from(guard)])) {
                        Truth::Known(true) => return self.choose_arc(value, &[], labels),
                        Truth::Known(false) => {}
                        Truth::If(test) => self.choose_arc(value, &[test], labels),
                    }
                    value
                }
                _ => self.pure(node, &values),
            };
            values.push(value);
        }
    }

    /// If all the tests hold, goes to the label of the arc for `latency`, which it leaves in [`Var::LATENCY`].
    fn choose_arc(&mut self, latency: Value, tests: &[Test], labels: &[Label]) {
        let (skip, mut arcs) = (self.function.new_label(), self.vertex().arcs.iter().map(bounds).zip(labels));
        tests.iter().for_each(|test| self.branch(Predicate::Test(test.negated()), Target::Label(skip)));
        let otherwise = if let Value::Constant(constant) = latency {
            let arc = arcs.find(|((low, high), _)| (*low..=*high).contains(&constant));
            if arc.is_some_and(|((low, high), _)| low < high) {
                self.assign(Var::LATENCY, latency);
            }
            arc.map(|(_, &label)| Target::Label(label))
        } else {
            self.assign(Var::LATENCY, latency);
            for ((start, high), &label) in arcs {
                let test = Test::Range { value: Var::LATENCY, start, shift: 0, last: high - start, inside: true };
                self.branch(Predicate::Test(test), Target::Label(label));
            }
            None
        };
        let otherwise = otherwise.unwrap_or_else(|| self.failure());
        self.branch(Predicate::Always, otherwise);
        if !tests.is_empty() {
            self.bind(skip);
        }
    }
}

/// Gives whether a node is a conjunction of tests, and adds them to `tests`.
fn conjuncts(nodes: &[Node], values: &[Value], node: u16, tests: &mut SmallVec<[Test; 4]>) -> bool {
    match (nodes[usize::from(node)], values[usize::from(node)]) {
        _ if tests.len() == tests.inline_size() => false,
        (Node::Binary(Binary::And, a, b), _) => {
            conjuncts(nodes, values, a, tests) && conjuncts(nodes, values, b, tests)
        }
        (_, Value::Test(test)) => {
            tests.push(test);
            true
        }
        _ => false,
    }
}
