//! Hit tests for the core's caches and predictor. A hit changes nothing, so a miss is a failed guard like any other,
//! and the slow path makes the refill and its edge.

use tickrv_isa::{Binary, Width};
use tickrv_timing::{DataAccess, Outcome, SideState, Tags};

use super::Lowering;
use super::instruction::Effects;
use super::values::Value;
use crate::frame::{LAST_TAKEN, MEMORY, RECENT_SIZES, RECENT_STORES};
use crate::ir::{Address, Operand};

impl Lowering<'_> {
    /// Requires the line of `address` to be in the first way of its set.
    fn require_hit(&mut self, tags: &Tags, address: Value) {
        let line = self.binary(Binary::ShiftRight, address, Value::Constant(tags.line_bits));
        let set = self.binary(Binary::And, line, Value::Constant(tags.set_mask));
        let set_bytes = (tags.ways * size_of::<u32>()) as u32;
        let offset = match set_bytes.is_power_of_two() {
            true => self.binary(Binary::ShiftLeft, set, Value::Constant(set_bytes.ilog2())),
            false => self.binary(Binary::Multiply, set, Value::Constant(set_bytes)),
        };
        // The tags never move, so they lie at a fixed distance from the mapping.
        let start = i64::from(MEMORY) + self.machine.memory().distance_to(&tags.lines);
        let place = match self.integer(offset) {
            Operand::Var(index) => Address { index: Some(index), offset: start },
            Operand::Constant(offset) => Address::fixed(start + i64::from(offset)),
        };
        let held = self.load(place, Width::Word, false, false);
        let is_hit = self.binary(Binary::Equal, held, line);
        self.require(is_hit, true);
    }

    /// Call before the instruction changes anything, once it is known to end in `outcome`.
    #[inline]
    pub(super) fn require_fetches(&mut self, outcome: Outcome) {
        let (vertex, machine) = (self.vertex(), self.machine);
        let Some(tags) = vertex.side.as_ref().and(machine.side_state().instructions.as_ref()) else { return };
        for offset in machine.fetches(vertex.insn, outcome) {
            let address = vertex.key.pc().wrapping_add_signed(offset);
            if !self.state.facts.lines.contains(&Some(address >> tags.line_bits)) {
                self.require_hit(tags, Value::Constant(address));
                self.state.facts.lines.rotate_right(1);
                self.state.facts.lines[0] = Some(address >> tags.line_bits);
            }
        }
    }

    /// Call at the instruction's access.
    pub(super) fn consult_data_cache(&mut self, address: Value, width: Width, effects: &mut Effects) {
        let (vertex, machine) = (self.vertex(), self.machine);
        let Some(checks) = &vertex.side else { return };
        let address = self.integer(address).into();
        let is_cached = vertex.arcs[0].outcome.side.data != DataAccess::Uncached;
        if let Some(tags) = machine.side_state().data.as_ref().filter(|_| checks.load && is_cached) {
            self.require_hit(tags, address);
            for offset in (0..4 * checks.overlaps as i32).step_by(4) {
                let (stored, size) = (self.load_word(RECENT_STORES + offset), self.load_word(RECENT_SIZES + offset));
                let distance = self.binary(Binary::Subtract, address, stored);
                let [distance, reach] = [distance, size].map(|it| self.add_constant(it, width.bytes() - 1));
                let overlaps = self.binary(Binary::Less, distance, reach);
                self.require(overlaps, false);
            }
        }
        if checks.store {
            // No load looks further back than the stores that are in flight.
            let keeps_last = machine.graph().context(vertex.key).pipeline.stores_in_flight() > 0;
            for (offset, value) in [(RECENT_STORES, address), (RECENT_SIZES, Value::Constant(width.bytes()))] {
                if keeps_last {
                    effects.stores.push((Address::fixed(offset + 4), Width::Word, self.load_word(offset)));
                }
                effects.stores.push((Address::fixed(offset), Width::Word, value));
            }
        }
    }

    /// Requires the predictor to say of this branch what the vertex's arcs assume.
    pub(super) fn require_prediction(&mut self) {
        let vertex = self.vertex();
        if vertex.side.as_ref().is_some_and(|checks| checks.predictor) {
            let last_taken = self.load_word(LAST_TAKEN);
            let is_predicted = self.binary(Binary::Equal, last_taken, Value::Constant(vertex.key.pc()));
            self.require(is_predicted, vertex.arcs[0].outcome.side.predicted);
        }
    }

    /// Call when a branch has gone its way.
    pub(super) fn train_predictor(&mut self, outcome: Outcome) {
        let vertex = self.vertex();
        let is_trained = vertex.side.as_ref().is_some_and(|checks| checks.predictor);
        if let Some(last_taken) = SideState::training(vertex.key.pc(), &outcome).filter(|_| is_trained) {
            self.store(Address::fixed(LAST_TAKEN), Width::Word, Value::Constant(last_taken));
        }
    }
}
