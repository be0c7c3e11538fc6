//! Guest accesses. None is emitted unless a check that dominates it has shown its bytes to lie in guest memory.
//!
//! One check serves all the accesses through a register that follow it along the trace. In a loop, that of a register
//! which the loop leaves alone is made before it.

use std::ops::Range;

use smallvec::SmallVec;
use tickrv_isa::register::{Register, SP};
use tickrv_isa::{Binary, Size};
use tickrv_machine::memory::{PAGE, permission};

use super::Lowering;
use super::facts::Proof;
use super::values::Value;
use crate::frame::MEMORY;
use crate::ir::{Address, ExitReason, Op, Operand, Predicate, Target, Test, Var};
use crate::region::{AccessPath, BasedAccess, Kind, Tier, VertexId};

/// How many instructions ahead a check looks for accesses to share.
const LOOKAHEAD: [usize; 2] = [16, 200];

/// Whether the bytes at `offsets` from `base` lie in `bounds` with no wrapping, and the first is aligned.
fn lies_within(base: Value, offsets: Range<i64>, alignment: u8, bounds: Range<u64>) -> Value {
    let (start, alignment) = ((bounds.start as i64 - offsets.start).max(0), i64::from(alignment));
    let start = start + (-(start + offsets.start)).rem_euclid(alignment);
    let length = (bounds.end as i64 - offsets.end).min(u32::MAX.into()) - start;
    let (start, shift) = (start as u32, alignment.ilog2() as u8);
    match (base, u32::try_from(length).map(|length| length >> shift)) {
        (Value::Var(value), Ok(last)) => Value::Test(Test::Range { value, start, shift, last, inside: true }),
        (Value::Constant(base), Ok(last)) => {
            Value::Constant((base.wrapping_sub(start).rotate_right(shift.into()) <= last).into())
        }
        _ => Value::Constant(0),
    }
}

impl Lowering<'_> {
    fn bounds(&self, range: u8, is_store: bool) -> Range<u64> {
        self.machine.fast_ranges(self.vertex().key)[usize::from(range)].addresses(is_store)
    }

    /// Checks an access, and gives its place.
    pub(super) fn access(&mut self, address: Value, size: Size, is_store: bool) -> Address {
        let is_near = |&(base, offset): &(Var, u32)| !base.is_float() && (offset as i32).unsigned_abs() <= 2048;
        let (base, offset) = match address.as_sum().filter(is_near) {
            Some((base, offset)) => (Value::Var(base), offset as i16),
            None => (self.integer(address).into(), 0),
        };
        let offsets = i64::from(offset)..i64::from(offset) + i64::from(size.bytes());
        let Kind::Inline(path) = self.vertex().kind else { unreachable!("only such a vertex makes an access") };
        match (path, base.as_sum().and_then(|(var, _)| var.integer_register())) {
            (AccessPath::Aligned(range), Some(base)) => {
                self.check_shared(BasedAccess { base, offset, size, is_store, range })
            }
            _ => {
                self.check_alone(path, base, offsets.clone(), is_store);
                if is_store {
                    self.mark_pages(base, offsets.clone());
                }
            }
        }
        let origin = i64::from(MEMORY) - self.machine.memory().span().start as i64 + offsets.start;
        self.indexed(origin, base)
    }

    fn check_alone(&mut self, path: AccessPath, base: Value, offsets: Range<i64>, is_store: bool) {
        // A double need only be aligned as its words are.
        let bytes = (offsets.end - offsets.start).min(4) as u8;
        let address = self.add_constant(base, offsets.start as u32);
        match path {
            AccessPath::Aligned(range) => {
                self.require(lies_within(base, offsets, bytes, self.bounds(range, is_store)), true)
            }
            AccessPath::Misaligned { range, is_split } => {
                let crosses = self.crosses_word(address, bytes);
                self.require(crosses, is_split);
                self.require(lies_within(base, offsets, 1, self.bounds(range, is_store)), true);
            }
            AccessPath::Anywhere(surcharge) => {
                self.require(lies_within(base, offsets, 1, self.bounds(0, is_store)), true);
                let crosses = self.crosses_word(address, bytes);
                let amount = self.surcharge_if(crosses, &surcharge);
                self.pinned |= amount.vars();
                self.surcharge = Some(amount);
            }
            AccessPath::Mapped(wait) => {
                self.require(lies_within(base, offsets.clone(), bytes, self.machine.memory().span()), true);
                self.require_rights(base, offsets.clone(), is_store);
                for offset in offsets.step_by(4) {
                    let address = self.add_constant(base, offset as u32);
                    self.require_permission(address, wait, is_store);
                }
            }
        }
    }

    /// The permission map knows nothing of the PMP.
    fn require_rights(&mut self, base: Value, offsets: Range<i64>, is_store: bool) {
        let rights = self.machine.rights(self.machine.graph().context(self.vertex().key).flags.rights);
        if rights.allows_all_data() {
            return;
        }
        let allowed = self.function.new_label();
        for span in rights.spans(is_store) {
            match lies_within(base, offsets.clone(), 1, span) {
                Value::Test(test) => self.branch(Predicate::Test(test), Target::Label(allowed)),
                Value::Constant(0) => {}
                _ => return,
            }
        }
        self.fail_if(Predicate::Always);
        self.bind(allowed);
    }

    /// `address` lies within the mapping.
    fn require_permission(&mut self, address: Value, wait: u8, is_store: bool) {
        let memory = self.machine.memory();
        let distance = self.add_constant(address, (memory.span().start as u32).wrapping_neg());
        let word = self.binary(Binary::ShiftRight, distance, Value::Constant(2));
        let place = self.below_memory(word, memory.permissions_below());
        let found = self.load(place, Size::Byte, false, false);
        let (ignored, needed) = match is_store {
            true => (0, permission::READABLE | permission::WRITABLE),
            false => (permission::WRITABLE | permission::CODE[0] | permission::CODE[1], permission::READABLE),
        };
        let found = self.binary(Binary::Or, found, Value::Constant(ignored.into()));
        let expected = Value::Constant((needed | ignored | wait << permission::WAIT_SHIFT).into());
        let is_allowed = self.binary(Binary::Equal, found, expected);
        self.require(is_allowed, true);
    }

    fn crosses_word(&mut self, address: Value, bytes: u8) -> Value {
        let in_word = self.binary(Binary::And, address, Value::Constant(3));
        match bytes {
            4 => in_word,
            _ => self.binary(Binary::Less, Value::Constant((4 - bytes).into()), in_word),
        }
    }

    /// The byte at `index` in a table that begins this far below the first guest byte.
    pub(super) fn below_memory(&mut self, index: Value, below: usize) -> Address {
        self.indexed(i64::from(MEMORY) - below as i64, index)
    }

    /// The byte at `index` in a table of the machine's that never moves, and so lies at a fixed distance from the mapping.
    pub(super) fn place_in(&mut self, table: &[u32], index: Value) -> Address {
        self.indexed(i64::from(MEMORY) + self.machine.memory().distance_to(table), index)
    }

    fn indexed(&mut self, offset: i64, index: Value) -> Address {
        match self.integer(index) {
            Operand::Var(index) => Address { index: Some(index), offset },
            Operand::Constant(index) => Address::fixed(offset + i64::from(index)),
        }
    }

    /// While snapshots are kept, notes that the bytes at these offsets from `base` may be stored to.
    fn mark_pages(&mut self, base: Value, offsets: Range<i64>) {
        let Some(below) = self.machine.memory().marks_below() else { return };
        for offset in offsets.step_by(PAGE) {
            let address = self.add_constant(base, offset as u32);
            let page = self.binary(Binary::ShiftRight, address, Value::Constant(PAGE.ilog2()));
            let address = self.below_memory(page, below);
            self.push(Op::Store { value: Operand::Constant(1), size: Size::Byte, address });
        }
    }

    fn check_shared(&mut self, access: BasedAccess) {
        let needed = Proof::needed_by(access).expect("the offset is near");
        if self.state.facts.proves(access.base, needed) {
            return;
        }
        let vertex = self.vertex();
        let may_widen = vertex.may_speculate && vertex.summary.access.is_some();
        let end = self.at + LOOKAHEAD[self.region.tier as usize];
        let proof = may_widen.then(|| self.needs(access.base, self.at..end, false)).flatten();
        let proof = proof.filter(|proof| proof.covers(needed)).unwrap_or(needed);
        let holds = self.test_of(access.base, proof);
        self.require(holds, true);
        self.record(access.base, proof);
    }

    fn test_of(&self, register: Register, proof: Proof) -> Value {
        let base = self.read(register);
        if proof.is_empty() {
            return lies_within(base, proof.low.into()..proof.low.into(), proof.alignment, 0..1 << 32);
        }
        let is_aligned = self.state.facts.proves(register, proof.alignment_only());
        let alignment = if is_aligned { 1 } else { proof.alignment };
        lies_within(base, proof.low.into()..proof.high.into(), alignment, self.bounds(proof.range, proof.is_writable))
    }

    /// Call when `proof` has been checked.
    fn record(&mut self, register: Register, proof: Proof) {
        if proof.is_writable {
            self.mark_pages(self.read(register), proof.low.into()..proof.high.into());
        }
        // A range has no holes, so what lies between two proofs is proven too; but its pages have not been marked.
        let has_marks = self.machine.memory().marks_below().is_some();
        let is_alike = |old: &Proof| !old.is_empty() && !proof.is_empty() && old.is_writable == proof.is_writable;
        let merged = self.state.facts.proof(register).filter(is_alike).and_then(|old| old.hull(proof));
        let merged = merged.filter(|_| !has_marks);
        self.state.facts.prove(register, merged.unwrap_or(proof));
    }

    /// What the accesses through `register` need, from the first of these vertices along the trace.
    fn needs(&self, register: Register, vertices: Range<VertexId>, passes_joins: bool) -> Option<Proof> {
        let (mut needs, mut distance): (Option<Proof>, i32) = (None, 0);
        for (id, vertex) in vertices.clone().zip(&self.region.vertices[vertices.start..]) {
            let is_lasting = passes_joins || register == SP || self.state.facts.lasting >> register & 1 != 0;
            let is_lost = vertex.join.is_some() && !is_lasting && !self.keeps_facts(vertex);
            if id > vertices.start && (vertex.loop_end.is_some() || is_lost) && !passes_joins {
                break;
            }
            if let Some(access) = vertex.summary.access.filter(|it| it.base == register && vertex.may_speculate) {
                let needed = Proof::needed_by(access).and_then(|needed| needed.moved(-distance));
                needs = needed.and_then(|needed| needs.map_or(Some(needed), |needs| needs.hull(needed))).or(needs);
            }
            if vertex.summary.writes >> register & 1 != 0 {
                let Some(increment) = vertex.summary.increment else { break };
                distance += i32::from(increment);
            }
            if vertex.arcs.first().is_none_or(|arc| arc.to != Some(id + 1)) {
                break;
            }
        }
        needs
    }

    /// The proofs that the code after this join is to rely on. For a loop, it checks them first.
    pub(super) fn lasting_proofs(&mut self) -> SmallVec<[(Register, Proof); 4]> {
        let (vertex, mut proofs) = (self.vertex(), SmallVec::new());
        if !vertex.may_speculate || self.region.tier == Tier::Baseline {
            return proofs;
        }
        let Some(end) = vertex.loop_end else {
            let kept = if self.keeps_facts(vertex) { u32::MAX } else { self.state.facts.lasting | 1 << SP };
            let registers = Var::all_in(kept.into());
            return registers.filter_map(|Var(it)| Some((it, self.state.facts.proof(it)?))).collect();
        };
        // The registers that are used as bases; those that are changed; and those that may lose their alignment.
        let (mut bases, mut written, mut unaligned) = (0u32, 0, [0; 3]);
        for summary in self.region.vertices[self.at..=end].iter().map(|vertex| vertex.summary) {
            bases |= summary.access.map_or(0, |access| 1 << access.base);
            written |= summary.writes;
            for (shift, lost) in unaligned.iter_mut().enumerate() {
                *lost |= if summary.increment.is_some_and(|it| it % (1 << shift) == 0) { 0 } else { summary.writes };
            }
        }
        for Var(register) in Var::all_in((bases & !1).into()) {
            let Some(needs) = self.needs(register, self.at..end + 1, true) else { continue };
            if written >> register & 1 == 0 {
                proofs.push((register, needs));
            } else if needs.alignment > 1 && unaligned[needs.alignment.ilog2() as usize] >> register & 1 == 0 {
                proofs.push((register, needs.alignment_only()));
            }
        }
        self.state.facts.lasting = proofs.iter().fold(0, |set, (register, _)| set | 1 << register);
        self.establish(&proofs);
        proofs
    }

    /// Checks those of the proofs that are not known to hold, before the instruction of this vertex.
    pub(super) fn establish(&mut self, proofs: &[(Register, Proof)]) {
        for &(register, proof) in proofs {
            if !self.state.facts.proves(register, proof) {
                self.reset_temporaries();
                let fails = match self.test_of(register, proof) {
                    Value::Test(test) => Some(Predicate::Test(test.negated())),
                    known => (known == Value::Constant(0)).then_some(Predicate::Always),
                };
                if let Some(fails) = fails {
                    let exit = self.exit(ExitReason::Guard);
                    self.branch(fails, exit);
                }
                self.record(register, proof);
            }
        }
    }

    pub(super) fn load(&mut self, address: Address, size: Size, signed: bool, is_float: bool) -> Value {
        let to = self.temporary(is_float && size == Size::Word || size == Size::Double);
        self.push(Op::Load { to, size, signed, address });
        Value::Var(to)
    }

    pub(super) fn store(&mut self, address: Address, size: Size, value: Value) {
        let value = match value {
            _ if size == Size::Double => Operand::Var(self.float(value)),
            Value::Var(var) if size == Size::Word => Operand::Var(var),
            _ => self.integer(value),
        };
        self.push(Op::Store { value, size, address });
    }
}
