//! Loads, stores, their addresses, and the stack.

use rustc_hash::FxHashMap;
use tickrv_ir::{self as ir, Access, Binary, Module, Scalar, SlotData, SymbolId, Unary, Value, rule};

use super::Selector;
use crate::mir::*;
use crate::opcode::Opcode::{self, *};
use crate::target::Target;

/// That of what `alloca` gives, whatever the stack's is.
const ALLOCA_ALIGN: i32 = 16;

/// Whether `%hi(symbol + offset)` is sure to be `%hi(symbol)`.
fn shares_high_part(module: &Module, symbol: SymbolId, offset: i32) -> bool {
    u32::try_from(offset).is_ok_and(|offset| offset < module[symbol].align.clamp(1, 2048))
}

pub fn count_far_accesses(f: &ir::Function, module: &Module) -> FxHashMap<SymbolId, u32> {
    let mut counts = FxHashMap::default();
    for inst in f.insts() {
        if let ir::Op::Load(access) | ir::Op::Store(access) = f[inst].op
            && let ir::Op::Addr(symbol, offset) = f[f[inst].args[0]].op
            && !shares_high_part(module, symbol, offset.wrapping_add(access.offset))
        {
            *counts.entry(symbol).or_default() += 1;
        }
    }
    counts
}

/// The IR's slots. One whose address only loads and stores see needs no more alignment than they do, which under ilp32e
/// saves rounding the address of each `long long`.
pub fn slots_for(f: &ir::Function, target: &Target) -> PrimaryMap<Slot, SlotData> {
    let (mut slots, stack_align) = (f.slots.clone(), target.options.abi.stack_align());
    if slots.values().all(|slot| slot.align <= stack_align) {
        return slots;
    }
    let mut other_uses = f.use_counts();
    for inst in f.insts().filter(|&inst| matches!(f[inst].op, ir::Op::Load(_) | ir::Op::Store(_))) {
        other_uses[f[inst].args[0]] -= 1;
    }
    slots.values_mut().for_each(|slot| slot.align = slot.align.min(stack_align));
    for (value, inst) in f.values.iter() {
        if let (ir::Op::SlotAddr(slot, _), 1..) = (&inst.op, other_uses[value]) {
            slots[*slot].align = f.slots[*slot].align;
        }
    }
    slots
}

fn memory_of(access: Access) -> Memory {
    Memory { volatile: access.volatile, class: access.class, member: access.member }
}

/// Memory with a known alignment.
#[derive(Clone, Copy)]
pub struct Bytes {
    pub base: Reg,
    pub offset: u32,
    /// Of `base`.
    pub align: u32,
}

impl Bytes {
    fn suits_double(self) -> bool {
        (self.align | self.offset).is_multiple_of(8)
    }

    fn word(self, index: u32) -> Self {
        Self { offset: self.offset + 4 * index, ..self }
    }

    /// The aligned pieces of `size` bytes: the distance of each from the start, and its size.
    fn pieces(self, size: u32) -> impl Iterator<Item = (u32, u32)> {
        let mut done = 0;
        std::iter::from_fn(move || {
            let is_aligned = |unit: u32| (self.align | (self.offset + done)).is_multiple_of(unit);
            let unit = [4, 2, 1].into_iter().find(|&unit| unit <= size - done && is_aligned(unit))?;
            done += unit;
            Some((done - unit, unit))
        })
    }
}

impl Selector<'_> {
    /// The base and offset with which to reach `value + offset`.
    pub(super) fn address(&mut self, mut value: Value, mut offset: i32) -> (Reg, Imm) {
        // Reaching past the next value of a loop's variable would keep the old one alive beside it.
        while !self.is_edge_argument[value]
            && let Some((base, step)) = self.as_binary_imm(value, Binary::Add)
            && (fits_immediate(offset.wrapping_add(step)) || self.use_counts[value] == 1)
        {
            (value, offset) = rule("fold-offset", (base, offset.wrapping_add(step)));
        }
        if let Some((a, b)) = self.source.as_binary(value, Binary::Add).filter(|_| !self.target.zba) {
            for (array, index) in [(a, b), (b, a)] {
                let (array, index) = (self.reg(array), self.reg(index));
                if let Some(Constant::Frame(area @ Area::Slot(slot), start)) = self.f.constant_of(array)
                    && self.f.excess_alignment(area).is_none()
                    && self.f.slots[slot].size < 1024
                    && self.use_counts[value] == 1
                {
                    let base = self.op(Add, &[index, self.f.base_of(area)]);
                    return rule("index-frame", (base, Imm::Frame(area, start.wrapping_add(offset))));
                }
            }
        }
        let base = self.reg(value);
        self.displaced(base, offset)
    }

    pub(super) fn displaced(&mut self, base: Reg, offset: i32) -> (Reg, Imm) {
        match self.f.constant_of(base) {
            Some(Constant::Frame(area, start)) if self.f.excess_alignment(area).is_none() => {
                rule("access-frame", (self.f.base_of(area), Imm::Frame(area, start.wrapping_add(offset))))
            }
            Some(Constant::Address(Name::Symbol(symbol), start)) => self.in_symbol(symbol, start.wrapping_add(offset)),
            Some(Constant::Int(start)) => {
                let (high, low) = tickrv_isa::Operand::split_hi_lo(start.wrapping_add(offset));
                rule("access-number", (self.number(high), Imm::Int(low)))
            }
            _ => match tickrv_isa::Operand::split_hi_lo(offset) {
                (0, _) => (base, Imm::Int(offset)),
                (high, low) => rule("access-far", (self.far_base(base, high), Imm::Int(low))),
            },
        }
    }

    /// `base + distance`, which all the far members of a large structure share.
    fn far_base(&mut self, base: Reg, distance: i32) -> Reg {
        let earlier = self.far_bases.get(&(base, distance)).into_iter().flatten().rev().take(8);
        let mut usable = earlier.filter(|(block, _)| self.estimate.dominators.dominates(*block, self.source_block));
        if let Some(&(_, sum)) = usable.next() {
            return sum;
        }
        let sum = self.add_number(base, distance);
        if self.target.optimises() {
            self.far_bases.entry((base, distance)).or_default().push((self.source_block, sum));
        }
        sum
    }

    fn in_symbol(&mut self, symbol: SymbolId, offset: i32) -> (Reg, Imm) {
        let name = Name::Symbol(symbol);
        let is_busy = self.target.optimises()
            && self.far_accesses.get(&symbol).is_some_and(|&count| count > 2)
            && !self.target.is_small_data(&self.module[symbol]);
        if is_busy || self.target.options.any_address {
            let (high, low) = tickrv_isa::Operand::split_hi_lo(offset);
            return rule("access-from-symbol", (self.constant(Constant::Address(name, high)), Imm::Int(low)));
        }
        let anchor = if shares_high_part(self.module, symbol, offset) { 0 } else { offset };
        rule("access-symbol", (self.constant(Constant::High(name, anchor)), Imm::Low(name, offset)))
    }

    pub(super) fn load(&mut self, access: Access, address: Value) -> Reg {
        let opcode = match access.scalar {
            Scalar::I8 => Lb,
            Scalar::U8 => Lbu,
            Scalar::I16 => Lh,
            Scalar::U16 => Lhu,
            Scalar::F32 if self.target.float_registers => Flw,
            Scalar::F64 => Fld,
            _ => Lw,
        };
        let (base, offset) = self.address(address, access.offset);
        let result = self.f.new_reg(opcode.gives_float());
        self.push(Inst { memory: memory_of(access), ..Inst::machine(opcode, result, &[base], offset) });
        result
    }

    pub(super) fn store(&mut self, access: Access, address: Value, value: Value) {
        let size = access.scalar.bytes();
        let value = self.source.as_unary(value, Unary::Bitcast).filter(|_| size == 4).unwrap_or(value);
        let (base, offset) = self.address(address, access.offset);
        let value = self.reg(value);
        let (opcode, value) = self.storable(value, size);
        self.push(Inst { memory: memory_of(access), ..Inst::store(opcode, value, base, offset) });
    }

    fn storable(&mut self, value: Reg, size: u32) -> (Opcode, Reg) {
        match size {
            8 => (Fsd, value),
            4 if value.is_float() && self.f.constant_of(value).is_none() => (Fsw, value),
            4 => (Sw, self.in_file(value, false)),
            _ => (if size == 2 { Sh } else { Sb }, self.in_file(value, false)),
        }
    }

    /// Up to four bytes or a double, however they are aligned.
    pub(super) fn load_bytes(&mut self, from: Bytes, size: u32, is_float: bool) -> Reg {
        if size == 8 && from.suits_double() {
            let (base, offset) = self.displaced(from.base, from.offset as i32);
            return self.emit(Fld, &[base], offset);
        } else if size == 8 {
            let words = [0, 1].map(|index| self.load_bytes(from.word(index), 4, false));
            return self.join(words);
        }
        let mut word = Reg::ZERO;
        for (at, unit) in from.pieces(size) {
            let opcode = match unit {
                4 if is_float => Flw,
                4 => Lw,
                2 => Lhu,
                _ => Lbu,
            };
            let (base, offset) = self.displaced(from.base, (from.offset + at) as i32);
            let piece = self.emit(opcode, &[base], offset);
            word = if at == 0 {
                piece
            } else {
                let raised = self.op_imm(Slli, piece, 8 * at as i32);
                self.op(Or, &[word, raised])
            };
        }
        self.in_file(word, is_float)
    }

    pub(super) fn store_bytes(&mut self, to: Bytes, size: u32, value: Reg) {
        if size == 8 && to.suits_double() {
            let (base, offset) = self.displaced(to.base, to.offset as i32);
            return self.push(Inst::store(Fsd, value, base, offset));
        } else if size == 8 {
            return (0..).zip(self.split(value)).for_each(|(index, word)| self.store_bytes(to.word(index), 4, word));
        }
        for (at, unit) in to.pieces(size) {
            let (opcode, mut piece) = self.storable(value, unit);
            if at > 0 {
                piece = self.op_imm(Srli, piece, 8 * at as i32);
            }
            let (base, offset) = self.displaced(to.base, (to.offset + at) as i32);
            self.push(Inst::store(opcode, piece, base, offset));
        }
    }

    /// `to` is at least as well aligned as `from`.
    pub(super) fn copy_bytes(&mut self, to: Bytes, from: Bytes, size: u32) {
        let most_pieces = if self.target.wants_small_code() { 4 } else { 16 };
        if from.pieces(size).nth(most_pieces).is_some() {
            let to = self.add_number(to.base, to.offset as i32);
            let from = self.add_number(from.base, from.offset as i32);
            let size = self.number(size as i32);
            self.libcall("memcpy", &[to, from, size]);
            return;
        }
        for (at, unit) in from.pieces(size) {
            let piece = self.load_bytes(Bytes { offset: from.offset + at, ..from }, unit, false);
            self.store_bytes(Bytes { offset: to.offset + at, ..to }, unit, piece);
        }
    }

    pub(super) fn in_frame(&mut self, area: Area, offset: u32) -> Bytes {
        let align = if let Area::Slot(slot) = area { self.f.slots[slot].align } else { self.f.stack_align };
        Bytes { base: self.constant(Constant::Frame(area, 0)), offset, align }
    }

    /// A slot of whole words.
    pub(super) fn new_slot(&mut self, size: u32, align: u32) -> Slot {
        self.f.slots.push(SlotData { size: size.next_multiple_of(4), align: align.max(4) })
    }

    pub(super) fn alloca(&mut self, size: Value) -> Reg {
        let step = self.f.stack_align as i32;
        let slack = ALLOCA_ALIGN - step;
        let size = if let Some(size) = self.int(size) {
            self.number(size.wrapping_add(slack + step - 1) & -step)
        } else {
            let size = self.reg(size);
            let padded = self.op_imm(Addi, size, slack + step - 1);
            self.op_imm(Andi, padded, -step)
        };
        self.push(Inst::machine(Sub, Reg::SP, &[Reg::SP, size], Imm::None));
        let start = self.emit(Addi, &[Reg::SP], Imm::Frame(Area::Dynamic, slack));
        if slack == 0 { start } else { self.op_imm(Andi, start, -ALLOCA_ALIGN) }
    }
}
