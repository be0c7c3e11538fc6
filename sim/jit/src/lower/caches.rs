//! Lookups in the core's caches and predictor. Each vertex is for one pattern of hits and misses, and any other is a
//! failed guard. A hit in a set's first way changes nothing. What other lookups change is stored once all guards have
//! passed.

use smallvec::SmallVec;
use tickrv_isa::{Binary, Size};
use tickrv_timing::{DataAccess, Outcome, SideState, Tags};

use super::Lowering;
use super::facts::Lines;
use super::instruction::Effects;
use super::values::Value;
use crate::frame::{LAST_TAKEN, MEMORY, RECENT_SIZES, RECENT_STORES};
use crate::ir::{Address, ExitReason, Predicate, Test, Var};
use crate::region::{AccessPath, Kind};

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

    fn is_in_first_way(&mut self, tags: &Tags, line: Value, is_held: bool) -> Predicate {
        let (key, stride) = (self.integer(line), (tags.ways * size_of::<u32>()) as u16);
        Predicate::Holds { key, mask: tags.set_mask, stride, offset: MEMORY - self.tags_below(tags) as i32, is_held }
    }

    /// Requires `line` to hit, or else to miss. Gives whether it then has its set's first way.
    fn look_up(&mut self, tags: &Tags, line: Value, hits: bool) -> bool {
        let is_constant = matches!(line, Value::Constant(_));
        let set = is_constant.then(|| self.tag_of(tags, line));
        let has_changed = self.refills.iter().any(|it| Some(it.0) == set);
        if has_changed || tags.ways > 1 && self.vertex().searches_all_ways {
            return self.search_set(tags, line, hits);
        }
        let fails = self.is_in_first_way(tags, line, !hits);
        self.fail_if(fails);
        if !hits {
            let set = self.tag_of(tags, line);
            self.change_tag(set, line);
        }
        true
    }

    /// The same for any way, and after this instruction's earlier lookups.
    fn search_set(&mut self, tags: &Tags, line: Value, hits: bool) -> bool {
        let (free, set) = (self.free_temporaries, self.tag_of(tags, line));
        let reorders = !hits || tags.is_lru();
        let (mut is_found, mut newer) = (Value::Constant(0), line);
        let mut changes: SmallVec<[(Address, Value); 4]> = SmallVec::new();
        for way in 0..tags.ways {
            let place = Address { offset: set.offset + (way * size_of::<u32>()) as i64, ..set };
            let changed = self.refills.iter().find(|it| it.0 == place).map(|it| it.1);
            let tag = changed.unwrap_or_else(|| self.load(place, Size::Word, false, false));
            if reorders {
                changes.push((place, if hits { self.select(is_found, tag, newer) } else { newer }));
            }
            let is_here = self.binary(Binary::Equal, tag, line);
            (is_found, newer) = (self.binary(Binary::Or, is_found, is_here), tag);
        }
        self.require(is_found, hits);
        changes.into_iter().for_each(|(place, tag)| self.change_tag(place, tag));
        self.free_temporaries = free & !self.pinned;
        reorders
    }

    fn change_tag(&mut self, place: Address, tag: Value) {
        self.pinned |= tag.vars() | place.index.map_or(0, Var::bit);
        self.refills.insert(0, (place, tag));
    }

    fn fetch(&mut self, address: u32, hits: bool) {
        let Some(tags) = &self.machine.side_state().instructions else { return };
        let line = address >> tags.line_bits;
        if hits && self.state.facts.holds_line(line) || self.look_up(tags, Value::Constant(line), hits) {
            self.state.facts.hold_line(line, tags.set_mask);
        }
    }

    /// Call before the instruction changes anything, once it is known to end in `outcome`.
    #[inline]
    pub(super) fn require_fetches(&mut self, outcome: Outcome) {
        for &(_, address, hits) in self.vertex().fetches.iter().filter(|it| it.0 == outcome) {
            self.fetch(address, hits);
        }
    }

    /// Requires fetches from these addresses to change nothing, so that it does not matter which are made.
    pub(super) fn require_first_ways(&mut self, addresses: &[u32]) {
        addresses.iter().for_each(|&address| self.fetch(address, true));
    }

    /// Checks those of the lines that are not known to be held, before the instruction of this vertex.
    pub(super) fn establish_lines(&mut self, lines: Lines) {
        let Some(tags) = &self.machine.side_state().instructions else { return };
        for line in lines.into_iter().flatten() {
            if !self.state.facts.holds_line(line) {
                let (fails, exit) =
                    (self.is_in_first_way(tags, Value::Constant(line), false), self.exit(ExitReason::Guard));
                self.branch(fails, exit);
            }
        }
    }

    fn require_uncached(&mut self, address: Value, is_uncached: bool) {
        let (vertex, machine) = (self.vertex(), self.machine);
        if matches!(vertex.kind, Kind::Inline(AccessPath::Aligned(range)) if is_uncached && machine.is_uncached(vertex.key, range.into()))
        {
            return;
        }
        let mut is_inside = Value::Constant(0);
        for range in machine.core().uncached() {
            let (value, start, last) = (self.integer_var(address), *range.start(), range.end() - range.start());
            let is_here = Value::Test(Test::Range { value, start, shift: 0, last, inside: true });
            is_inside = self.binary(Binary::Or, is_inside, is_here);
        }
        self.require(is_inside, is_uncached);
    }

    /// Call at the instruction's access.
    pub(super) fn consult_data_cache(&mut self, address: Value, size: Size, effects: &mut Effects) {
        let (vertex, machine) = (self.vertex(), self.machine);
        let Some(checks) = &vertex.side else { return };
        // The slow path looks up only the last word of a double.
        let (address, width) = (self.add_constant(address, size.bytes().saturating_sub(4)), size.width());
        let address = self.integer(address).into();
        let side = vertex.arcs[0].outcome.side;
        if let Some(tags) = machine.side_state().data.as_ref().filter(|_| checks.load) {
            // Uncached ranges are of whole lines, which are never held.
            if side.data != DataAccess::Hit {
                self.require_uncached(address, side.data == DataAccess::Uncached);
            }
            if side.data != DataAccess::Uncached {
                let line = self.binary(Binary::ShiftRight, address, Value::Constant(tags.line_bits));
                self.look_up(tags, line, side.data == DataAccess::Hit);
            }
            for index in (0..checks.overlaps as i32).filter(|_| side.data == DataAccess::Hit) {
                let [stored, size] = [RECENT_STORES, RECENT_SIZES].map(|first| self.load_word(first + 4 * index));
                let distance = self.binary(Binary::Subtract, address, stored);
                let [distance, reach] = [distance, size].map(|it| self.add_constant(it, width.bytes() - 1));
                let overlaps = self.binary(Binary::Less, distance, reach);
                self.require(overlaps, side.overlaps >> index & 1 != 0);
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
