//! Where paths meet. The likeliest way in decides what is held where, so that it pays nothing; the others adapt.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use smallvec::SmallVec;
use tickrv_isa::register::{GP, SP};

use super::memory::{Cover, Pointers};
use super::state::{Checkpoint, State, Test, Word, type_of, word_of};
use super::{Emitter, arguments, new_block};
use crate::analysis::{Loop, registers_in};

/// The weight of an arrival from outside the region, but for the root's. It has no say in what a head expects.
pub const SIDE_DOOR: f32 = -1.0;

/// An unfinished block that leads to a vertex.
pub struct Arrival {
    block: Block,
    state: State,
    checkpoint: Option<Checkpoint>,
    untested: SmallVec<[Value; 8]>,
    pointers: Pointers,
    weight: f32,
}

/// A block with several ways in.
#[derive(Clone)]
pub struct Head {
    block: Block,
    /// Its constants and covers are promises, which an arrival that cannot keep them by itself must test.
    state: State,
    /// The registers that are parameters of the block, after the budget.
    parameters: u64,
}

impl Emitter<'_> {
    /// Leaves the current block to be finished when `vertex` is lowered.
    pub fn arrive(&mut self, vertex: usize, weight: f32) {
        let (block, state) = (self.current(), self.state.clone());
        let (checkpoint, untested) = (self.checkpoint.take(), std::mem::take(&mut self.untested));
        let pointers = self.pointers.clone();
        self.arrivals[vertex].push(Arrival { block, state, checkpoint, untested, pointers, weight });
    }

    fn resume(&mut self, arrival: Arrival) {
        self.cursor.goto_bottom(arrival.block);
        self.pointers = arrival.pointers;
        (self.state, self.checkpoint, self.untested) = (arrival.state, arrival.checkpoint, arrival.untested);
    }

    /// Moves to the start of a vertex, unless nothing leads to it after all.
    pub fn enter(&mut self, vertex: usize) -> bool {
        let mut arrivals = std::mem::take(&mut self.arrivals[vertex]);
        arrivals.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        self.at = vertex;
        let repeats = self.analysis.loops[vertex].as_ref();
        if arrivals.len() <= 1 && (repeats.is_none() || arrivals.is_empty()) {
            return arrivals.pop().map(|only| self.resume(only)).is_some();
        }
        let insiders = arrivals.iter().filter(|arrival| arrival.weight != SIDE_DOOR).count();
        let head = self.plan_head(&arrivals[..insiders.max(1)], repeats);
        if arrivals.iter().all(|arrival| self.cursor.func.layout.is_cold(arrival.block)) && repeats.is_none() {
            self.cursor.func.layout.set_cold(head.block);
        }
        for arrival in arrivals {
            self.resume(arrival);
            let values = self.conform(vertex, &head);
            self.cursor.ins().jump(head.block, &arguments(&values));
        }
        self.cursor.goto_bottom(head.block);
        self.state = head.state.clone();
        self.pointers.clear();
        self.heads[vertex] = repeats.map(|_| head);
        true
    }

    fn plan_head(&mut self, arrivals: &[Arrival], repeats: Option<&Loop>) -> Head {
        let (block, budget) = new_block(self.cursor.func, &[I64]);
        self.state = arrivals[0].state.clone();
        let (likeliest, mut state) = (&arrivals[0].state, State::new(budget[0]));
        let changing = repeats.map_or(0, |it| it.writes);
        let (values, constants) = self.held();
        let mut agreed = 0;
        for register in registers_in(constants & !changing) {
            // A promise that turns out to be broken costs a side exit each time.
            let is_safe = repeats.is_none_or(|it| self.region.bold && !it.is_open);
            if is_safe && arrivals.iter().all(|arrival| arrival.state.held[register] == likeliest.held[register]) {
                state.held[register] = likeliest.held[register];
                agreed |= 1 << register;
            }
        }
        let (candidates, dirty) = match repeats.filter(|it| it.is_busy) {
            None => (values | constants, likeliest.dirty),
            Some(_) => {
                let overwritten = &self.analysis.overwritten_soon[self.at];
                (u64::MAX, registers_in(changing).filter(|&it| overwritten[it] > 0.25).fold(0, |set, it| set | 1 << it))
            }
        };
        let parameters = self.worth_keeping(self.at, candidates & !agreed, dirty);
        for register in registers_in(parameters) {
            state.held[register] =
                Some(word_of(register, self.cursor.func.dfg.append_block_param(block, type_of(register))));
        }
        state.dirty = dirty & (parameters | agreed);
        state.unpaid = likeliest.unpaid;
        match repeats.filter(|it| it.is_busy) {
            Some(repeats) => self.promise_covers(&mut state, repeats),
            None => state.covers = std::array::from_fn(|register| self.kept_cover(register, arrivals, repeats)),
        }
        Head { block, state, parameters }
    }

    /// What to go on knowing of a register where paths meet.
    fn kept_cover(&self, register: usize, arrivals: &[Arrival], repeats: Option<&Loop>) -> Option<Cover> {
        let likeliest = arrivals[0].state.covers[register]?;
        let is_steady = |it: &Loop| {
            let is_kept_by_calls = register == SP.into() || register == GP.into();
            self.region.bold && it.writes >> register & 1 == 0 && (!it.is_open || is_kept_by_calls)
        };
        let mut covers = arrivals.iter().map(|arrival| arrival.state.covers[register]);
        let common = covers.try_fold(likeliest, |all, it| all.meet(it?)).filter(|_| repeats.is_none_or(is_steady));
        // The other ways in would have to make this check next in any case.
        let ahead = Cover::spanning(self.analysis.references_ahead(self.region, self.at, register as u8));
        let is_lost = |&ahead: &Cover| likeliest.includes(ahead) && !common.is_some_and(|it| it.includes(ahead));
        ahead.filter(|ahead| self.region.bold && is_lost(ahead)).or(common)
    }

    /// Has the checks that would be the same on every turn of a loop made before it.
    fn promise_covers(&self, state: &mut State, repeats: &Loop) {
        const ALWAYS: f32 = 0.9;
        for base in (1..32).filter(|&base| self.region.bold && !matches!(state.held[base], Some(Word::Constant(_)))) {
            let is_sure = |frequency: f32| frequency >= ALWAYS || base == SP.into() || base == GP.into();
            let wanted =
                repeats.invariant.iter().filter(|&&(it, frequency)| usize::from(it.base) == base && is_sure(frequency));
            state.covers[base] = Cover::spanning(wanted.map(|(reference, _)| *reference));
        }
    }

    /// Puts the state as `head`, at `vertex`, expects it, and gives the block's arguments.
    fn conform(&mut self, vertex: usize, head: &Head) -> SmallVec<[Value; 16]> {
        self.pass_checkpoint();
        for register in 1..head.state.held.len() {
            let key = self.region.vertices[vertex].step.key;
            if let Some(Word::Constant(promised)) = head.state.held[register]
                && self.state.held[register] != head.state.held[register]
            {
                self.mark_boundary(key);
                let word = self.read(register);
                let test = Test::Integer(IntCC::NotEqual, self.integer(word), self.narrow(promised));
                self.retreat_if(test);
            }
            if let Some(&Some(promised)) = head.state.covers.get(register)
                && !self.state.covers[register].is_some_and(|known| known.includes(promised))
            {
                self.mark_boundary(key);
                self.establish(register, promised);
            }
        }
        self.pass_checkpoint();
        self.clean(!head.state.dirty);
        self.pay(head.state.unpaid);
        let mut values = SmallVec::from_elem(self.state.budget, 1);
        for register in registers_in(head.parameters) {
            let word = self.read(register);
            values.push(self.typed(register, word));
        }
        values
    }

    /// Ends the block with another turn of the loop at `vertex`, if there is time for it.
    pub fn go_back(&mut self, vertex: usize) {
        let key = self.region.vertices[vertex].step.key;
        let Some(head) = self.heads[vertex].clone() else { return self.jump_to(key) };
        let values = self.conform(vertex, &head);
        let late = self.cold_block();
        self.in_block(late, |this| this.leave(key, this.exit));
        let has_time = self.is_out_of_time(self.analysis.margin[vertex]).not();
        let has_time = self.condition(has_time);
        self.cursor.ins().brif(has_time, head.block, &arguments(&values), late, &[]);
    }
}
