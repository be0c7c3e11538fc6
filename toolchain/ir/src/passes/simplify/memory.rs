//! Loads and stores: their addresses, and values that memory is known to hold.
//!
//! A table has the latest dominating access at each address. Only when a load finds one there do we search the paths
//! between the two for a write that may overlap, and that search has a budget.

use super::Simplifier;
use crate::analysis::alias::{Aliases, Location};
use crate::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many blocks and writes one load may look at.
const SEARCH_BUDGET: u32 = 300;
/// How many writes back a load looks for a copy or fill that covers it.
const BULK_DISTANCE: usize = 12;

#[derive(Clone, Copy)]
struct Available {
    inst: Value,
    block: Block,
    /// How many of the block's writes came before it, or are it.
    writes: usize,
}

pub struct MemoryState<'a> {
    pub aliases: Aliases<'a>,
    writes: PrimaryMap<Block, SmallVec<[Value; 4]>>,
    /// The current block's writes as they were before the walk.
    later: SmallVec<[Value; 4]>,
    /// A stack for each address, whose top entries may have gone out of scope.
    available: FxHashMap<(Value, i32), SmallVec<[Available; 1]>>,
    searched: PrimaryMap<Block, u32>,
    search: u32,
}

impl<'a> MemoryState<'a> {
    pub fn new(f: &Function, module: &Module, aliases: Aliases<'a>) -> Self {
        let writes = |block: &BlockData| block.insts.iter().copied().filter(|&inst| f.writes(module, inst)).collect();
        let (writes, searched) = (f.blocks.values().map(writes).collect(), filled(f.blocks.len(), 0));
        Self { aliases, writes, later: SmallVec::new(), available: FxHashMap::default(), searched, search: 0 }
    }

    pub fn enter(&mut self, block: Block) {
        self.later = std::mem::take(&mut self.writes[block]);
    }
}

impl Simplifier<'_> {
    pub fn record_memory(&mut self, inst: Value) {
        if self.f.writes(self.module, inst) {
            self.memory.writes[self.block].push(inst);
        }
        if let Op::Load(access) | Op::Store(access) = self.f[inst].op
            && !access.volatile
        {
            let available = Available { inst, block: self.block, writes: self.memory.writes[self.block].len() };
            self.memory.available.entry((self.f[inst].args[0], access.offset)).or_default().push(available);
        }
    }

    pub fn access_rules(&mut self, inst: Value) -> Option<Value> {
        let (Op::Load(mut access) | Op::Store(mut access)) = self.f[inst].op else { return None };
        let (base, offset) = self.split_address(self.f[inst].args[0], access.offset);
        let align = 1 << (self.known(base).ones | offset as u64 | u64::from(access.scalar.bytes())).trailing_zeros();
        (access.offset, access.align, self.f[inst].args[0]) = (offset, access.align.max(align), base);
        let Some(&(mut value)) = self.f[inst].args.get(1) else {
            self.f[inst].op = Op::Load(access);
            return if access.volatile { None } else { self.forward(inst, access) };
        };
        if access.scalar.bytes() < 4 {
            let plain = self.without_effect_on(value, (1 << (8 * access.scalar.bytes())) - 1);
            value = plain.map_or(value, |plain| rule("store-hides", plain));
        } else if let Some(x) = self.f.as_unary(value, Unary::Bitcast) {
            (value, access.scalar) = rule("store-through-cast", (x, Scalar::of(self.f.ty(x))));
        }
        (self.f[inst].op, self.f[inst].args[1]) = (Op::Store(access), value);
        // A store of what is there already.
        let (earlier, held) = self.latest(inst, access).filter(|_| !access.volatile)?;
        (held == value && self.is_intact(inst, earlier)).then(|| rule("store-of-same", value))
    }

    /// Moves the numbers that are added to an address into the access's offset.
    fn split_address(&mut self, address: Value, offset: i32) -> (Value, i32) {
        if let Some(number) = self.f.bits(address) {
            let (high, low) = tickrv_isa::Operand::split_hi_lo((number as i32).wrapping_add(offset));
            return rule("address-of-number", (self.f.i32(high), low));
        }
        let (base, step) = self.f.base_and_offset(address);
        let sum = offset.wrapping_add(step as i32);
        if !fits_immediate(sum) && !self.f.is_constant(base) {
            // Members far into one structure then share their base.
            let (high, low) = tickrv_isa::Operand::split_hi_lo(sum);
            return rule("address-far", (self.binary_imm(Binary::Add, base, high.into()), low));
        }
        let Some((a, b)) = self.f.as_binary(base, Binary::Add) else { return (base, sum) };
        let ((a_base, a_shift, a_step), (b_base, b_shift, b_step)) = (self.split_term(a), self.split_term(b));
        let total = i64::from(sum) + a_step + b_step;
        if a_step == 0 && b_step == 0 || !fits_immediate(total) {
            return (base, sum);
        }
        let (a, b) = (self.binary_imm(Binary::Shl, a_base, a_shift), self.binary_imm(Binary::Shl, b_base, b_shift));
        rule("address-of-terms", (self.binary(Binary::Add, a, b), total as i32))
    }

    /// A term as `(base << shift) + step`, where taking it apart makes no new work.
    fn split_term(&mut self, term: Value) -> (Value, i64, i64) {
        let (index, shift) = self.f.as_binary_imm(term, Binary::Shl).filter(|it| it.1 < 12).unwrap_or((term, 0));
        let (base, step) = self.f.base_and_offset(index);
        let is_free = self.f.is_constant(index) || self.has_one_use(index) && self.has_one_use(term);
        if is_free { (base, shift, step << shift) } else { (term, 0, 0) }
    }

    /// The nearest dominating access of the same bytes as `inst`, and the value that it loaded or stored.
    fn latest(&mut self, inst: Value, access: Access) -> Option<(Available, Value)> {
        let stack = self.memory.available.get_mut(&(self.f[inst].args[0], access.offset))?;
        while !self.dominators.dominates(stack.last()?.block, self.block) {
            stack.pop();
        }
        let earlier = *stack.last()?;
        let (Op::Load(its) | Op::Store(its)) = self.f[earlier.inst].op else { return None };
        let held = self.f[earlier.inst].args.get(1).copied().unwrap_or(earlier.inst);
        (its.scalar.bytes() == access.scalar.bytes()).then_some((earlier, held))
    }

    fn forward(&mut self, load: Value, access: Access) -> Option<Value> {
        if let Some(constant) = self.read_constant(self.f[load].args[0], access) {
            return Some(rule("load-constant", constant));
        }
        match self.latest(load, access).filter(|&(earlier, _)| self.is_intact(load, earlier)) {
            Some((_, held)) => Some(rule("load-known", self.as_scalar(held, access.scalar))),
            None => self.forward_bulk(load, access),
        }
    }

    fn as_scalar(&mut self, value: Value, scalar: Scalar) -> Value {
        match scalar {
            Scalar::I8 => self.unary(Unary::SExt8, Type::I32, value),
            Scalar::I16 => self.unary(Unary::SExt16, Type::I32, value),
            Scalar::U8 => self.binary_imm(Binary::And, value, 0xff),
            Scalar::U16 => self.binary_imm(Binary::And, value, 0xffff),
            _ if self.f.ty(value) == scalar.ty() => value,
            _ => self.unary(Unary::Bitcast, scalar.ty(), value),
        }
    }

    fn scalar_constant(&mut self, scalar: Scalar, bytes: [u8; 8]) -> Value {
        let value = self.f.constant(scalar.ty(), u64::from_le_bytes(bytes));
        self.as_scalar(value, scalar)
    }

    /// Reads from a fill, or from the constant source of a copy.
    fn forward_bulk(&mut self, load: Value, access: Access) -> Option<Value> {
        let (aliases, writes) = (&self.memory.aliases, &self.memory.writes[self.block]);
        let recent = &writes[writes.len().saturating_sub(BULK_DISTANCE)..];
        recent.iter().find(|&&write| matches!(self.f[write].op, Op::MemCopy(_) | Op::MemSet(_)))?;
        let location = aliases.location(self.f, load)?;
        let &write = recent.iter().rev().find(|&&write| aliases.may_write(self.f, write, &location))?;
        let offset = aliases.location(self.f, write)?.covers(self.f, &location)?;
        let source = self.f[write].args[1];
        match self.f[write].op {
            Op::MemSet(bulk) if !bulk.volatile => {
                Some(rule("load-from-fill", self.scalar_constant(access.scalar, [self.f.bits(source)? as u8; 8])))
            }
            Op::MemCopy(bulk) if !bulk.volatile => {
                Some(rule("load-from-copy", self.read_constant(source, Access { offset, ..access })?))
            }
            _ => None,
        }
    }

    /// Whether no path from `earlier` to here writes what `inst` accesses.
    fn is_intact(&mut self, inst: Value, earlier: Available) -> bool {
        let memory = &mut self.memory;
        let Some(location) = memory.aliases.location(self.f, inst) else { return false };
        let mut budget = SEARCH_BUDGET;
        let mut is_clear = |writes: &[Value], location: &Location| {
            budget = budget.saturating_sub(1 + writes.len() as u32);
            budget > 0 && !writes.iter().any(|&write| memory.aliases.may_write(self.f, write, location))
        };
        if !is_clear(&memory.writes[earlier.block][earlier.writes..], &location) {
            return false;
        }
        memory.search += 1;
        memory.searched[earlier.block] = memory.search;
        let mut work: SmallVec<[Block; 16]> = SmallVec::from_slice(&[self.block]);
        while let Some(block) = work.pop() {
            if std::mem::replace(&mut memory.searched[block], memory.search) != memory.search {
                let preds = &self.cfg.preds[block];
                // On a cycle through this block, the writes that the walk has yet to reach count too.
                let returns = preds.iter().any(|pred| pred.block == self.block);
                if !is_clear(&memory.writes[block], &location) || returns && !is_clear(&memory.later, &location) {
                    return false;
                }
                work.extend(preds.iter().map(|pred| pred.block));
            }
        }
        true
    }

    /// The data of an object that never changes, and the offset of `address` in it.
    fn constant_data(&self, address: Value, offset: i32) -> Option<(&Symbol, &Data, u32)> {
        let Op::Addr(id, base) = self.f[address].op else { return None };
        let symbol = Some(&self.module[id]).filter(|symbol| symbol.read_only && symbol.is_final())?;
        let Definition::Data(data) = &symbol.definition else { return None };
        Some((symbol, data, u32::try_from(base.checked_add(offset)?).ok()?))
    }

    fn read_constant(&mut self, address: Value, access: Access) -> Option<Value> {
        let (symbol, data, start) = self.constant_data(address, access.offset)?;
        let end = Some(start + access.scalar.bytes()).filter(|&end| end <= symbol.size)?;
        let next = data.relocations.get(data.relocations.partition_point(|it| it.offset + 4 <= start));
        if let Some(&it) = next.filter(|it| it.offset < end) {
            let is_whole = it.offset == start && access.scalar == Scalar::I32 && it.minus.is_none();
            return is_whole
                .then(|| rule("load-constant-address", self.f.intern(Op::Addr(it.symbol, it.addend), Type::I32)));
        }
        let bytes = std::array::from_fn(|index| data.bytes.get(start as usize + index).copied().unwrap_or(0));
        Some(self.scalar_constant(access.scalar, bytes))
    }

    pub fn bulk_rules(&mut self, inst: Value) -> Option<Value> {
        let is_copy = matches!(self.f[inst].op, Op::MemCopy(_));
        let [to, from, size] = self.f[inst].args[..] else { return None };
        let ones = self.known(to).ones | if is_copy { self.known(from).ones } else { 0 };
        let (Op::MemCopy(bulk) | Op::MemSet(bulk)) = &mut self.f[inst].op else { return None };
        bulk.align = bulk.align.max(1 << (ones | 8).trailing_zeros());
        (!bulk.volatile && is_copy && to == from || self.f.bits(size) == Some(0))
            .then(|| rule("bulk-changes-nothing", to))
    }
}
