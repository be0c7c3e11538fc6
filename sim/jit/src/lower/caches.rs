//! Lookups in the core's caches and predictor. Each vertex is for one pattern of hits and misses, and any other is a
//! failed guard. A hit in a set's first way changes nothing, and a miss in a cache of one way replaces one tag.

use smallvec::SmallVec;
use tickrv_isa::{Binary, Size};
use tickrv_timing::{DataAccess, Outcome, SideState, Tags};

use super::Lowering;
use super::instruction::Effects;
use super::values::Value;
use crate::frame::{LAST_TAKEN, MEMORY, RECENT_SIZES, RECENT_STORES};
use crate::ir::{Address, Predicate, Test, Var};

impl Lowering<'_> {
    /// The first way of the set for `line`.
    fn tag_of(&mut self, tags: &Tags, line: Value) -> Address {
        let set = self.binary(Binary::And, line, Value::Constant(tags.set_mask));
        let set_bytes = (tags.ways * size_of::<u32>()) as u32;
        let offset = match set_bytes.is_power_of_two() {
            true => self.binary(Binary::ShiftLeft, set, Value::Constant(set_bytes.ilog2())),
            false => self.binary(Binary::Multiply, set, Value::Constant(set_bytes)),
        };
        self.below_memory(offset, self.tags_below(tags))
    }

    fn tags_below(&self, tags: &Tags) -> usize {
        self.machine.memory().tags_below() - tags.words.start * size_of::<u32>()
    }

    /// Requires the line of `address` to be in the first way of its set, or else not to be.
    fn look_up(&mut self, tags: &Tags, address: Value, hits: bool) {
        let line = self.binary(Binary::ShiftRight, address, Value::Constant(tags.line_bits));
        let (key, stride) = (self.integer(line), (tags.ways * size_of::<u32>()) as u16);
        let offset = MEMORY - self.tags_below(tags) as i32;
        self.fail_if(Predicate::Holds { key, mask: tags.set_mask, stride, offset, is_held: !hits });
        if !hits {
            let (line, place) = (Value::from(key), self.tag_of(tags, key.into()));
            self.pinned |= line.vars() | place.index.map_or(0, Var::bit);
            self.refills.insert(0, (place, line));
        }
    }

    /// Call before the instruction changes anything, once it is known to end in `outcome`.
    #[inline]
    pub(super) fn require_fetches(&mut self, outcome: Outcome) {
        let (vertex, machine) = (self.vertex(), self.machine);
        let Some(tags) = vertex.side.as_ref().and(machine.side_state().instructions.as_ref()) else { return };
        let mut filled: SmallVec<[u32; 4]> = SmallVec::new();
        for (index, offset) in machine.fetches(vertex.insn, outcome) {
            let address = vertex.key.pc().wrapping_add_signed(offset);
            let (line, hits) = (address >> tags.line_bits, !outcome.side.misses(index));
            // The tags change only when all guards have passed, so this instruction's own refills are followed here.
            if let Some(&held) = filled.iter().rfind(|&held| (held ^ line) & tags.set_mask == 0) {
                self.require(Value::Constant((held == line).into()), hits);
                if !hits {
                    let tag = self.tag_of(tags, Value::Constant(line));
                    self.refills.insert(0, (tag, Value::Constant(line)));
                }
            } else if !hits || !self.state.facts.lines.contains(&Some(line)) {
                self.look_up(tags, Value::Constant(address), hits);
            }
            filled.extend((!hits).then_some(line));
            if filled.is_empty() && !self.state.facts.lines.contains(&Some(line)) {
                self.state.facts.lines.rotate_right(1);
                self.state.facts.lines[0] = Some(line);
            }
        }
        if !filled.is_empty() {
            self.state.facts.lines = Default::default();
        }
    }

    /// Call at the instruction's access.
    pub(super) fn consult_data_cache(&mut self, address: Value, size: Size, effects: &mut Effects) {
        let (vertex, machine) = (self.vertex(), self.machine);
        let Some(checks) = &vertex.side else { return };
        // The slow path looks up only the last word of a double.
        let (address, width) = (self.add_constant(address, size.bytes().saturating_sub(4)), size.width());
        let address = self.integer(address).into();
        let access = vertex.arcs[0].outcome.side.data;
        let tags = machine.side_state().data.as_ref().filter(|_| checks.load);
        if let (Some(tags), DataAccess::Miss) = (tags, access) {
            for range in machine.core().uncached() {
                let (value, start, last) = (self.integer_var(address), *range.start(), range.end() - range.start());
                self.require(Value::Test(Test::Range { value, start, shift: 0, last, inside: true }), false);
            }
            self.look_up(tags, address, false);
        } else if let (Some(tags), DataAccess::Hit) = (tags, access) {
            self.look_up(tags, address, true);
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
                    effects.stores.push((Address::fixed(offset + 4), Size::Word, self.load_word(offset)));
                }
                effects.stores.push((Address::fixed(offset), Size::Word, value));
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
            self.store(Address::fixed(LAST_TAKEN), Size::Word, Value::Constant(last_taken));
        }
    }
}
