//! Promotes stack slots to values. A slot qualifies if its address is only used to load, store, copy or fill at fixed
//! offsets. It is cut into pieces of at most eight bytes, between accesses, and each piece becomes a variable. Where
//! accesses of different shapes overlap, as in a union, the piece is an integer, and they shift and mask it.

use crate::analysis::known::low_bits;
use crate::debug::{Binding, Storage};
use crate::ssa::{Variable, Variables};
use crate::*;

/// A longer copy or fill keeps its slot in memory.
const MAX_BULK_BYTES: u64 = 64;
/// A larger `alloca` stays, as its stack may be given back before the function ends.
const MAX_FIXED_ALLOCA: u64 = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    start: u32,
    scalar: Scalar,
}

impl Span {
    fn end(self) -> u32 {
        self.start + self.scalar.bytes()
    }
}

/// For each slot that qualifies, its loads and stores.
type Accesses = PrimaryMap<Slot, Option<Vec<Span>>>;

pub fn promote(f: &mut Function, module: &Module) {
    fix_allocas(f);
    if f.slots.is_empty() {
        return;
    }
    fold_offsets(f);
    // A member's address that was only a step to another's must not count as a use.
    super::dead_code::remove_dead_code(f, module);
    let (mut accesses, has_bulk) = find_accesses(f);
    if has_bulk {
        split_bulk(f, &accesses);
        accesses = find_accesses(f).0;
    }
    let mut variables = Variables::default();
    let pieces: PrimaryMap<Slot, Option<Vec<(Span, Variable)>>> = (Vec::from(accesses).into_iter())
        .map(|spans| Some(cut(spans?)?.into_iter().map(|it| (it, variables.add(f, it.scalar.ty()))).collect()))
        .collect();
    edit::rewrite(f, |b, inst| {
        let (slot, span) = accessed(&b.function, inst)?;
        let pieces = pieces.get(slot)?.as_ref()?;
        let (piece, variable) = pieces[pieces.partition_point(|(piece, _)| piece.end() <= span.start)];
        let Some(&value) = b.function[inst].args.get(1) else {
            let whole = variables.get(b, variable);
            return Some(extract(b, whole, piece, span));
        };
        let whole = if span.scalar.bytes() == piece.scalar.bytes() {
            let value = reinterpret(b, value, piece.scalar.ty());
            b.narrow(piece.scalar, value)
        } else {
            let whole = variables.get(b, variable);
            insert(b, whole, piece, span, value)
        };
        variables.set(b, variable, whole);
        Some(inst)
    });
    for (index, local) in f.debug.iter_mut().flat_map(|debug| &mut debug.locals).enumerate() {
        let (Storage::Slot(slot) | Storage::Indirect(slot)) = local.storage else { continue };
        let Some(pieces) = &pieces[slot] else { continue };
        local.storage =
            Storage::Promoted { size: f.slots[slot].size, is_address: local.storage != Storage::Slot(slot) };
        for &(span, variable) in pieces {
            let place = u16::try_from(index).ok().zip(u16::try_from(span.start).ok());
            let bytes = span.scalar.bytes() as u8;
            variables.bindings[variable] = place.map(|(local, offset)| Binding { local, offset, bytes, value: None });
        }
    }
    variables.promote(f);
}

/// An `alloca` of a known size that always runs just once is a slot, and the function then needs no frame pointer.
fn fix_allocas(f: &mut Function) {
    for inst in f[Function::ENTRY].insts.clone() {
        if f[inst].op == Op::Alloca
            && let Some(size @ ..=MAX_FIXED_ALLOCA) = f.bits(f[inst].args[0])
        {
            let slot = f.slots.push(SlotData { size: size as u32, align: 16 });
            (f[inst].op, f[inst].args[0]) = (Op::Copy, f.intern(Op::SlotAddr(slot, 0), Type::I32));
        }
    }
}

/// Passes a copy of each local structure that goes in registers, so that the call does not keep the variable in memory.
/// The back end keeps the copy out of it.
pub fn copy_small_arguments(f: &mut Function, target: Target) {
    let suits_registers =
        |it: &Aggregate| matches!(it.size, 4 | 8) || target.double && it.size == 16 && it.fields.len() == 2;
    let is_small = |ty: &AbiType| matches!(ty, AbiType::Aggregate(it) if suits_registers(it) && it.align >= 4);
    if !f.insts().any(|inst| matches!(&f[inst].op, Op::Call(call) if call.signature.params.iter().any(is_small))) {
        return;
    }
    edit::rewrite(f, |b, inst| {
        let Op::Call(call) = b.function[inst].op.clone() else { return None };
        // Wide arguments that have been split no longer line up with the signature.
        if b.function[inst].args.len() != 1 + call.signature.argument_types().count() {
            return None;
        }
        let params = (1 + usize::from(call.signature.returns_aggregate())..).zip(&call.signature.params);
        for (index, ty) in params {
            let address = b.function[inst].args[index];
            if is_small(ty) && matches!(b.function[address].op, Op::SlotAddr(..)) {
                let slot = b.new_slot(ty.size(), ty.align());
                let (copy, size) = (b.slot_address(slot, 0), b.i32(ty.size() as i32));
                b.mem_copy(Bulk { align: ty.align().min(8) as u8, volatile: false }, copy, address, size);
                b.function[inst].args[index] = copy;
            }
        }
        None
    });
}

fn fold_offsets(f: &mut Function) {
    edit::rewrite(f, |b, inst| {
        let f = &mut b.function;
        match f.as_binary_imm(inst, Binary::Add).map(|(base, step)| (&f[base].op, step as i32)) {
            Some((&Op::SlotAddr(slot, offset), step)) => Some(b.slot_address(slot, offset.wrapping_add(step))),
            _ => super::evaluate::evaluate_inst(f, inst),
        }
    });
}

/// The slot and offset of `address`, if `size` bytes from there are within the slot.
fn within(f: &Function, address: Value, offset: i32, size: u64) -> Option<(Slot, u32)> {
    let Op::SlotAddr(slot, base) = f[address].op else { return None };
    let start = u32::try_from(base.checked_add(offset)?).ok()?;
    (u64::from(start) + size <= f[slot].size.into()).then_some((slot, start))
}

fn accessed(f: &Function, inst: Value) -> Option<(Slot, Span)> {
    let (Op::Load(access) | Op::Store(access)) = f[inst].op else { return None };
    let (slot, start) = within(f, f[inst].args[0], access.offset, access.scalar.bytes().into())?;
    (!access.volatile).then_some((slot, Span { start, scalar: access.scalar }))
}

/// The size of a short copy or fill, and how many of its arguments are addresses.
fn short_bulk(f: &Function, inst: Value) -> Option<(Bulk, u32, usize)> {
    let (bulk, addresses) = match f[inst].op {
        Op::MemCopy(bulk) => (bulk, 2),
        Op::MemSet(bulk) if f.bits(f[inst].args[1]).is_some() => (bulk, 1),
        _ => return None,
    };
    let size = f.bits(f[inst].args[2]).filter(|&size| size <= MAX_BULK_BYTES && !bulk.volatile)?;
    Some((bulk, size as u32, addresses))
}

fn find_accesses(f: &Function) -> (Accesses, bool) {
    let mut accesses: Accesses = filled(f.slots.len(), Some(Vec::new()));
    let mut has_bulk = false;
    let escape = |accesses: &mut Accesses, value: Value| {
        if let Op::SlotAddr(slot, _) = f[value].op {
            accesses[slot] = None;
        }
    };
    for block in f.blocks.values() {
        for &inst in &block.insts {
            let mut args = &f[inst].args[..];
            if let Some((slot, span)) = accessed(f, inst) {
                accesses[slot].iter_mut().for_each(|spans| spans.push(span));
                args = &args[1..];
            } else if let Some((_, size, addresses)) = short_bulk(f, inst) {
                let outside = args[..addresses].iter().filter(|&&arg| within(f, arg, 0, size.into()).is_none());
                outside.for_each(|&arg| escape(&mut accesses, arg));
                (args, has_bulk) = (&[], true);
            }
            args.iter().for_each(|&arg| escape(&mut accesses, arg));
        }
        block.terminator.for_each_use(|value| escape(&mut accesses, value));
    }
    for spans in accesses.values_mut().flatten() {
        spans.sort_unstable();
        spans.dedup();
    }
    (accesses, has_bulk)
}

fn unsigned(bytes: u32) -> Option<Scalar> {
    [Scalar::U8, Scalar::U16, Scalar::I32, Scalar::I64].into_iter().find(|scalar| scalar.bytes() == bytes)
}

/// Merges sorted spans that overlap.
fn cut(spans: Vec<Span>) -> Option<Vec<Span>> {
    let mut pieces: Vec<Span> = Vec::new();
    for span in spans {
        match pieces.last_mut() {
            Some(last) if span.start == last.start && span.end() == last.end() => {}
            Some(last) if span.start < last.end() => last.scalar = unsigned(span.end().max(last.end()) - last.start)?,
            _ => pieces.push(span),
        }
    }
    Some(pieces)
}

/// Where a slot is copied to or from another, fills its gaps with the other's floats. One that only passes through
/// a temporary then stays a float.
fn share_shapes(f: &Function, pieces: &mut Accesses) {
    let copy = |inst: Value| {
        let (_, size, _) = short_bulk(f, inst).filter(|&(_, _, addresses)| addresses == 2)?;
        let [to, from] = [0, 1].map(|side| within(f, f[inst].args[side], 0, size.into()));
        Some((to?, from?, size))
    };
    let copies: Vec<_> = f.insts().filter_map(copy).collect();
    let backwards = copies.iter().rev().map(|&(to, from, size)| (from, to, size));
    for ((to, to_start), (from, from_start), size) in copies.iter().copied().chain(backwards) {
        let Some(known) = &pieces[from] else { continue };
        let copied = known[known.partition_point(|it| it.start < from_start)..].iter();
        let copied = copied.take_while(|it| it.end() <= from_start + size);
        let shapes: Vec<Span> = copied.map(|it| Span { start: it.start - from_start + to_start, ..*it }).collect();
        let Some(own) = &mut pieces[to] else { continue };
        for shape in shapes.into_iter().filter(|it| it.scalar.ty().is_float()) {
            let at = own.partition_point(|it| it.end() <= shape.start);
            if own.get(at).is_none_or(|next| next.start >= shape.end()) {
                own.insert(at, shape);
            }
        }
    }
}

/// Turns the copies and fills of qualifying slots into loads and stores, shaped like the slots' other accesses.
fn split_bulk(f: &mut Function, accesses: &Accesses) {
    let mut pieces: Accesses = accesses.values().map(|spans| cut(spans.clone()?)).collect();
    share_shapes(f, &mut pieces);
    edit::rewrite(f, |b, inst| {
        let (bulk, size, addresses) = short_bulk(&b.function, inst)?;
        let args = b.function[inst].args.clone();
        let side = |&address: &Value| {
            let (slot, start) = within(&b.function, address, 0, size.into())?;
            Some((pieces[slot].as_ref()?, start))
        };
        let sides: Vec<(&Vec<Span>, u32)> = args[..addresses].iter().filter_map(side).collect();
        if sides.is_empty() {
            return None;
        }
        let mut moves = Vec::new();
        let mut offset = 0;
        while offset < size {
            let next = sides.iter().filter_map(|&(pieces, start)| {
                let piece = pieces.get(pieces.partition_point(|piece| piece.start < start + offset))?;
                Some(Span { start: piece.start - start, ..*piece }).filter(|piece| piece.end() <= size)
            });
            let next = next.min_by_key(|piece| (piece.start, std::cmp::Reverse(piece.end())));
            let scalar = match next {
                Some(piece) if piece.start == offset => piece.scalar,
                _ => {
                    let gap = next.map_or(size, |piece| piece.start) - offset;
                    unsigned(1 << gap.ilog2().min((offset | 4).trailing_zeros()))?
                }
            };
            let align = (1 << (offset | u32::from(bulk.align)).trailing_zeros()).min(scalar.bytes()) as u8;
            moves.push(Access { offset: offset as i32, align, ..Access::new(scalar) });
            offset += scalar.bytes();
        }
        for access in moves {
            let value = match b.function.bits(args[1]).filter(|_| addresses == 1) {
                Some(byte) => b.constant(access.scalar.ty(), u64::from_le_bytes([byte as u8; 8])),
                None => b.load(access, args[1]),
            };
            b.store(access, args[0], value);
        }
        Some(inst)
    });
}

/// The same bits as another type of the same size.
pub fn reinterpret(b: &mut Builder, value: Value, ty: Type) -> Value {
    if b.ty(value) == ty { value } else { b.unary(Unary::Bitcast, ty, value) }
}

fn extract(b: &mut Builder, whole: Value, piece: Span, span: Span) -> Value {
    if piece == span {
        return whole;
    }
    let mut value = whole;
    if span.start > piece.start {
        value = b.binary_imm(Binary::LShr, value, (8 * (span.start - piece.start)).into());
    }
    if span.scalar.bytes() < 8 && piece.scalar.bytes() == 8 {
        value = b.unary(Unary::Trunc, Type::I32, value);
    }
    let value = reinterpret(b, value, span.scalar.ty());
    b.narrow(span.scalar, value)
}

fn insert(b: &mut Builder, whole: Value, piece: Span, span: Span, value: Value) -> Value {
    let (shift, mask) = (8 * (span.start - piece.start), low_bits(8 * span.scalar.bytes()));
    let mut value = reinterpret(b, value, Type::I32);
    if piece.scalar == Scalar::I64 {
        value = b.unary(Unary::ZExt, Type::I64, value);
    }
    let value = b.binary_imm(Binary::And, value, mask as i64);
    let value = b.binary_imm(Binary::Shl, value, shift.into());
    let rest = b.binary_imm(Binary::And, whole, !(mask << shift) as i64);
    b.binary(Binary::Or, rest, value)
}
