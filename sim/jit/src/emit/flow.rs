//! Chooses among a vertex's arcs, and follows them.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData};
use smallvec::SmallVec;
use tickrv_isa::{Binary, Formula, Node};
use tickrv_machine::Budget;

use super::Emitter;
use super::instruction::Effects;
use super::state::Word;
use crate::region::{Arc, Kind, When};

/// An arc that is less likely than this is laid out with the exits.
const COLD: f32 = 0.01;
/// With more targets than this, a jump goes through a table.
const MAX_COMPARISONS: usize = 3;

impl Emitter<'_> {
    /// Lowers the current vertex, and ends its block.
    pub fn lower(&mut self) {
        let vertex = &self.region.vertices[self.at];
        if !vertex.is_twin {
            self.make_room(self.at);
        }
        if vertex.kind == Kind::General {
            return self.call_interpreter();
        }
        let refusal = vertex.arcs.iter().find(|arc| arc.when == When::Refused);
        if refusal.is_some() {
            self.pass_checkpoint();
        }
        if !vertex.is_twin {
            self.mark_boundary(vertex.step.key);
        }
        let begins_run =
            !matches!(self.analysis.predecessors[self.at][..], [from] if self.region.vertices[from].goes_straight_on());
        if begins_run && self.region.bold && refusal.is_none() {
            self.check_ahead();
        }
        let refusal = refusal.map(|arc| (arc, self.divert_retreats(), self.state.clone(), self.pointers.clone()));
        let effects = self.prepare();
        if let Some((arc, block, state, pointers)) = refusal {
            self.pass_checkpoint();
            self.in_block(block, |this| {
                (this.state, this.pointers) = (state, pointers);
                this.follow(arc);
            });
        }
        let arcs: SmallVec<[&Arc; 4]> = vertex.arcs.iter().filter(|arc| arc.when != When::Refused).collect();
        if let (Some(choice), Some((_, jumps))) = (&vertex.choice, effects.jump) {
            return self.run_both_arms(choice, jumps, arcs[0]);
        }
        match (vertex.kind, effects.jump) {
            (Kind::Return { cost, next }, Some((target, _))) => self.return_to(&effects, target, cost, next),
            (Kind::Call { cost, next }, Some((target, _))) => self.call(&effects, target, cost, next),
            (_, Some((target, _))) if matches!(arcs[..], [Arc { when: When::Target(_), .. }, ..]) => {
                self.switch(&effects, target, &arcs);
            }
            (_, Some((_, jumps))) if arcs.len() == 2 => {
                let is_second = if arcs[1].when == When::Taken(true) { jumps } else { self.is_equal(jumps, 0) };
                self.branch(is_second, arcs[1].probability, |this| this.take(&effects, arcs[1]));
                self.take(&effects, arcs[0]);
            }
            _ if matches!(arcs[..], [Arc { when: When::Latency(..), .. }, ..]) => self.time(&effects, &arcs),
            (_, jump) => self.choose(&effects, jump.map_or(Word::Constant(0), |(_, jumps)| jumps), &arcs),
        }
    }

    fn is_equal(&mut self, word: Word, constant: u32) -> Word {
        self.binary(Binary::Equal, word, Word::Constant(constant))
    }

    /// Has `fill` make the code for when `condition` holds, and goes on for when it does not.
    pub fn branch(&mut self, condition: Word, probability: f32, fill: impl FnOnce(&mut Self)) {
        let test = match self.truth(condition) {
            Ok(false) => return,
            Ok(true) => self.always(),
            Err(test) => test,
        };
        self.test_for_nans();
        let block = if probability < COLD { self.cold_block() } else { self.block() };
        self.leave_if(test, block);
        self.in_block(block, fill);
    }

    /// Tries the arcs in turn against `selector`: whether it jumps, its target, or its latency.
    fn choose(&mut self, effects: &Effects, selector: Word, arcs: &[&Arc]) {
        for (index, arc) in arcs.iter().enumerate() {
            let (applies, extra) = match arc.when {
                When::Taken(true) => (selector, Word::Constant(0)),
                When::Taken(false) => (self.is_equal(selector, 0), Word::Constant(0)),
                When::Target(pc) => (self.is_equal(selector, pc), Word::Constant(0)),
                When::Latency(low, high) if low == high => (self.is_equal(selector, low), Word::Constant(0)),
                When::Latency(low, high) => {
                    let extra = self.add_constant(selector, low.wrapping_neg());
                    (self.binary(Binary::LessOrEqual, extra, Word::Constant(high - low)), extra)
                }
                _ => (Word::Constant(1), Word::Constant(0)),
            };
            let take = |this: &mut Self| {
                this.spend(extra);
                this.take_by(effects, arc, selector);
            };
            if applies == Word::Constant(1) || index + 1 == arcs.len() && applies != Word::Constant(0) {
                self.require(applies, true);
                return take(self);
            }
            self.branch(applies, arc.probability, take);
        }
        let retreat = self.retreat();
        self.cursor.ins().jump(retreat, &[]);
    }

    /// Adds cycles that only the running code knows.
    fn spend(&mut self, cycles: Word) {
        if let Word::Constant(cycles) = cycles {
            self.state.unpaid = self.state.unpaid + Budget::cost(cycles, 0);
            return;
        }
        let cycles = self.integer(cycles);
        let cycles = self.cursor.ins().uextend(I64, cycles);
        let cost = self.cursor.ins().ishl_imm_u(cycles, i64::from(Budget::CYCLE_SHIFT));
        self.state.budget = self.cursor.ins().iadd(self.state.budget, cost);
    }

    /// An indirect jump to one of the targets that have been seen, through a table that a multiplication indexes.
    fn switch(&mut self, effects: &Effects, target: Word, arcs: &[&Arc]) {
        let needs_table = arcs.len() > MAX_COMPARISONS && !matches!(target, Word::Constant(_));
        let Some((multiplier, bits)) = needs_table.then(|| spread(arcs)).flatten() else {
            return self.choose(effects, target, arcs);
        };
        self.test_for_nans();
        let product = self.binary(Binary::Multiply, target, Word::Constant(multiplier));
        let index = self.binary(Binary::ShiftRight, product, Word::Constant(32 - bits));
        let (index, retreat) = (self.integer(index), self.retreat());
        let mut blocks: Vec<Block> = vec![retreat; 1 << bits];
        for (slot, block) in blocks.iter_mut().enumerate() {
            let is_here = |arc: &&Arc| slot_of(arc, multiplier, bits) == slot;
            let here: SmallVec<[&Arc; 4]> = arcs.iter().copied().filter(is_here).collect();
            if !here.is_empty() {
                *block = self.block();
                let checkpoint = self.checkpoint.clone();
                self.in_block(*block, |this| {
                    this.checkpoint = checkpoint;
                    this.choose(effects, target, &here);
                });
            }
        }
        let dfg = &mut self.cursor.func.dfg;
        let calls: Vec<_> = blocks.iter().map(|&block| dfg.block_call(block, &[])).collect();
        let table = JumpTableData::new(dfg.block_call(retreat, &[]), &calls);
        let table = self.cursor.func.create_jump_table(table);
        self.cursor.ins().br_table(index, table);
    }

    /// Works out the latency, and chooses by it.
    fn time(&mut self, effects: &Effects, arcs: &[&Arc]) {
        let (environment, step) = (self.environment, &self.region.vertices[self.at].step);
        let formula =
            environment.core.latency(step.issue.class).map(Formula::body).filter(|_| effects.latency.is_none());
        let Some(body) = formula else {
            return self.choose(effects, effects.latency.unwrap_or(Word::Constant(1)), arcs);
        };
        let instruction = environment.isa.instruction(self.region.vertices[self.at].decoded().id);
        let sources =
            step.formula_sources(instruction).map(|it| it.map_or_else(Word::Constant, |it| self.read(it.into())));
        let result = effects
            .writes
            .iter()
            .find(|(register, ..)| *register != 0 && step.issue.destination == Some(*register as u8));
        let inputs = [sources[0], sources[1], sources[2], result.map_or(Word::Constant(0), |write| write.1)];
        let mut words: Vec<Word> = Vec::new();
        let mut returns: Vec<(Word, Word)> = Vec::new();
        for &node in &body.nodes {
            let word = match node {
                Node::Read(input) => match inputs[usize::from(input)] {
                    Word::Float(value) => Word::Integer(self.bits(value)),
                    other => other,
                },
                Node::Return { value, guard } => {
                    let (latency, holds) =
                        (words[usize::from(value)], guard.map_or(Word::Constant(1), |it| words[usize::from(it)]));
                    let is_usual = |arc: &Arc| matches!((arc.when, latency), (When::Latency(low, high), Word::Constant(it)) if low == it && high == it);
                    match guard.filter(|_| returns.is_empty() && is_usual(arcs[0])) {
                        // A formula begins with a cheap test for its usual value.
                        Some(guard) if arcs.len() == 1 => {
                            self.require_all(&body.nodes, &words, guard);
                            return self.take(effects, arcs[0]);
                        }
                        Some(_) => self.branch(holds, 1.0, |this| this.take(effects, arcs[0])),
                        None => {}
                    }
                    returns.push((holds, latency));
                    latency
                }
                _ => self.pure(node, &words).expect("a formula has no other kind of node"),
            };
            words.push(word);
        }
        let latency = returns.iter().rev().fold(Word::Constant(0), |later, &(holds, it)| self.select(holds, it, later));
        self.choose(effects, latency, arcs);
    }

    /// Requires a guard, with a branch for each side of an `&&`.
    fn require_all(&mut self, nodes: &[Node], words: &[Word], guard: u16) {
        let mut parts = vec![guard];
        while let Some(part) = parts.pop() {
            match nodes[usize::from(part)] {
                // A guard is 0 or 1, and so is each side of one that joins two.
                Node::Binary(Binary::And, a, b) => parts.extend([b, a]),
                _ => self.require(words[usize::from(part)], true),
            }
        }
    }

    fn take(&mut self, effects: &Effects, arc: &Arc) {
        // Only a range of latencies or a return needs a value, and `choose` takes those.
        self.take_by(effects, arc, Word::Constant(arc.next.pc()));
    }

    fn take_by(&mut self, effects: &Effects, arc: &Arc, selector: Word) {
        self.commit(effects);
        self.note(arc.note, arc.cost, selector);
        self.follow(arc);
    }

    /// Ends the block by going along an arc.
    pub fn follow(&mut self, arc: &Arc) {
        self.state.unpaid = self.state.unpaid + arc.cost;
        let Some(to) = arc.to else { return self.jump_to(arc.next) };
        if self.analysis.leads_back(self.at, to) {
            return self.go_back(to);
        }
        if self.analysis.is_tested(self.at, arc) {
            self.pass_checkpoint();
            let late = self.cold_block();
            self.in_block(late, |this| this.leave(arc.next, this.exit));
            let out_of_time = self.is_out_of_time(self.analysis.margin[to]);
            self.leave_if(out_of_time, late);
        }
        self.arrive(to, self.analysis.weight[self.at] * arc.probability);
    }
}

fn slot_of(arc: &Arc, multiplier: u32, bits: u32) -> usize {
    (arc.next.pc().wrapping_mul(multiplier) >> (32 - bits)) as usize
}

/// A multiplier and a table size that make the likely targets collide least.
fn spread(arcs: &[&Arc]) -> Option<(u32, u32)> {
    const GOLDEN: u32 = 0x9e37_79b9;
    let bits = arcs.len().next_power_of_two().ilog2() + 1;
    let collisions = |&multiplier: &u32| {
        let mut taken = vec![false; 1 << bits];
        let lost = arcs.iter().filter(|arc| std::mem::replace(&mut taken[slot_of(arc, multiplier, bits)], true));
        lost.map(|arc| arc.probability).sum::<f32>().abs().to_bits()
    };
    Some(((1..200u32).map(|index| index.wrapping_mul(index).wrapping_mul(GOLDEN) | 1).min_by_key(collisions)?, bits))
}
