//! Lvalues: where they lie, what may alias them, and loads and stores, of bit-fields too.

use tickrv_ir::{self as ir, Access, AliasClass, Binary, Bulk, Op, Order, Scalar, Unary, Value};

use super::abi::integer_scalar;
use super::function::Lowering;
use crate::syntax::BinaryOp;
use crate::tree::{Definition, Expr, ExprKind};
use crate::types::{Bits, Field, Qualifiers, Type};

#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub offset: u32,
    pub ty: Type,
    /// Of `address + offset`.
    pub align: u32,
    pub bits: Option<Bits>,
    /// It lies within a union or a `may_alias` type.
    aliases_all: bool,
    /// See [`Access::member`].
    member: Option<u16>,
    /// It is this register, and not in memory at all.
    register: Option<&'static str>,
}

impl Place {
    pub fn new(address: Value, ty: Type, align: u32) -> Self {
        Self { address, offset: 0, ty, align, bits: None, aliases_all: false, member: None, register: None }
    }

    pub fn aliasing_all(self) -> Self {
        Self { aliases_all: true, ..self }
    }

    /// The `ty` that lies `offset` bytes into this.
    pub fn part(&self, offset: u32, ty: Type) -> Self {
        let align = aligned_after(self.align, offset);
        Self { offset: self.offset.wrapping_add(offset), ty, align, bits: None, ..*self }
    }
}

/// The alignment that is left after moving by a multiple of `step`.
fn aligned_after(align: u32, step: u32) -> u32 {
    1 << (align | step).trailing_zeros()
}

/// The part of a bit-field that one load or store reaches.
struct Piece {
    unit: Place,
    size: u32,
    /// The first bit in the unit, the first bit of the field's value, and how many there are.
    shift: u32,
    done: u32,
    width: u32,
}

impl Lowering<'_, '_> {
    /// For a value that is not an lvalue, the memory that holds it.
    pub fn place(&mut self, expr: &Expr) -> Place {
        let ty = expr.ty;
        match &expr.kind {
            &ExprKind::Local(id) => Place { ty, ..self.local(id) },
            &ExprKind::Global(id) => {
                let global = &self.unit.globals[id];
                if let Definition::Register(register) = global.definition {
                    return Place { register: Some(register), ..Place::new(self.builder.i32(0), ty, 4) };
                }
                let symbol = self.module.symbol(id);
                Place::new(
                    self.builder.address(symbol, 0),
                    ty,
                    self.types.align(ty).max(global.attributes.align.unwrap_or(1)),
                )
            }
            ExprKind::String(bytes) => {
                let symbol = self.module.string(bytes);
                Place::new(self.builder.address(symbol, 0), ty, self.module.module[symbol].align)
            }
            ExprKind::Dereference(pointer) => self.pointee(pointer, ty),
            ExprKind::Member(member) => {
                let object = self.place(&member.0);
                self.member(&object, &member.1, ty)
            }
            ExprKind::CompoundLiteral(local, initializer) => {
                let place = self.local(*local);
                self.initialize(&place, initializer);
                place
            }
            _ => Place::new(self.value(expr), ty, self.types.value_align(ty)),
        }
    }

    fn member(&self, object: &Place, field: &Field, ty: Type) -> Place {
        let record = self.types.record(object.ty);
        let aliases_all =
            object.aliases_all || self.types.may_alias(object.ty) || record.is_some_and(|record| record.is_union);
        let member = record.and_then(|_| u16::try_from(field.offset).ok());
        Place { bits: field.bits, aliases_all, member, ..object.part(field.offset, ty) }
    }

    /// An element of an array keeps what is known of the array: that it is packed, say, or within a union.
    fn pointee(&mut self, pointer: &Expr, ty: Type) -> Place {
        let (base, index) = match &pointer.kind {
            ExprKind::Binary(BinaryOp::Add, operands) => (&operands[0], Some(&operands[1])),
            _ => (pointer, None),
        };
        let ExprKind::Address(array) = &base.kind else {
            return Place::new(self.value(pointer), ty, self.types.align(ty));
        };
        let (Some(size), true) =
            (self.types.size(ty), self.types.is_array(array.ty) && self.types.pointee(base.ty) == Some(ty))
        else {
            return Place::new(self.value(pointer), ty, self.types.align(ty));
        };
        let array = self.place(array);
        if let Some(index) = index.map_or(Some(0), Expr::integer) {
            return array.part(size.wrapping_mul(index as u32), ty);
        }
        let (start, index) = (self.address(&array), self.value(index.expect("it is not a constant")));
        let address = self.offset_pointer(Binary::Add, start, index, ty);
        Place { address, offset: 0, ty, align: aligned_after(array.align, size), ..array }
    }

    pub fn address(&mut self, place: &Place) -> Value {
        let offset = place.offset as i32;
        match self.builder.function[place.address].op {
            _ if offset == 0 => place.address,
            Op::Addr(symbol, start) => self.builder.address(symbol, start.wrapping_add(offset)),
            Op::SlotAddr(slot, start) => self.builder.slot_address(slot, start.wrapping_add(offset)),
            _ => self.builder.binary_imm(Binary::Add, place.address, offset.into()),
        }
    }

    fn access(&self, place: &Place, scalar: ir::Scalar) -> Access {
        let is_typed = self.unit.strict_aliasing && !place.aliases_all && !self.types.may_alias(place.ty);
        Access {
            scalar,
            offset: place.offset as i32,
            align: place.align.min(scalar.bytes()) as u8,
            volatile: place.ty.qualifiers.contains(Qualifiers::VOLATILE) || self.is_all_volatile,
            class: if is_typed { self.types.alias_class(place.ty) } else { AliasClass::Any },
            member: place.member.filter(|_| is_typed),
        }
    }

    pub fn load(&mut self, place: &Place) -> Value {
        if place.ty.is_atomic() {
            let address = self.address(place);
            let bits = self.atomic_load(address, place.ty, Order::SeqCst);
            return self.value_of_bits(bits, place.ty);
        }
        match (self.types.scalar(place.ty), place.bits, place.register) {
            (_, _, Some(register)) => self.instruction(format!("mv %0, {register}"), None, true),
            (_, Some(bits), _) => self.load_bits(place, bits),
            (Some(scalar), ..) => self.builder.load(self.access(place, scalar), place.address),
            _ if place.align >= self.types.value_align(place.ty) && !self.types.has_volatile_part(place.ty) => {
                self.address(place)
            }
            _ => {
                let copy = self.temporary(place.ty);
                self.copy(&copy, place, self.types.bytes(place.ty));
                copy.address
            }
        }
    }

    pub fn store(&mut self, place: &Place, value: Value) {
        if !place.ty.is_atomic() {
            return self.store_plain(place, value);
        }
        let (address, bits) = (self.address(place), self.bits_of_value(value, place.ty));
        self.atomic_store(address, bits, place.ty, Order::SeqCst);
    }

    /// Stores as initialisation does, which is never atomic.
    pub fn store_plain(&mut self, place: &Place, value: Value) {
        match (self.types.scalar(place.ty), place.bits, place.register) {
            (_, _, Some(register)) => _ = self.instruction(format!("mv {register}, %0"), Some(value), false),
            (_, Some(bits), _) => self.store_bits(place, bits, value),
            (Some(scalar), ..) => self.builder.store(self.access(place, scalar), place.address, value),
            _ => {
                let from = Place::new(value, Type::VOID, self.types.value_align(place.ty));
                self.copy(place, &from, self.types.bytes(place.ty));
            }
        }
    }

    pub fn bulk(&self, places: &[&Place]) -> Bulk {
        let align = places.iter().fold(16, |align, place| place.align.min(align)) as u8;
        Bulk { align, volatile: places.iter().any(|place| self.types.has_volatile_part(place.ty)) }
    }

    pub fn copy(&mut self, to: &Place, from: &Place, size: u32) {
        if size > 0 {
            let (target, source, bytes) = (self.address(to), self.address(from), self.builder.i32(size as i32));
            let (bulk, options) = (self.bulk(&[to, from]), self.module.context.options);
            let is_short = size <= if options.small_code { 24 } else { 64 } && size == self.types.bytes(to.ty);
            if !(options.target.has_floats(8)
                && is_short
                && bulk.align >= 8
                && !bulk.volatile
                && self.types.is_all_doubles(to.ty))
            {
                return self.builder.mem_copy(bulk, target, source, bytes);
            }
            // Copying them as doubles takes half the instructions, and tells the optimiser not to carry them in integer registers.
            let accesses = (0..size as i32).step_by(8).map(|offset| Access { offset, ..Access::new(Scalar::F64) });
            let doubles: Vec<_> = accesses.map(|access| (access, self.builder.load(access, source))).collect();
            doubles.into_iter().for_each(|(access, double)| self.builder.store(access, target, double));
        }
    }

    /// The widest aligned units that stay within the field's reach. A device register, which is volatile, is accessed
    /// at no more than its declared width.
    fn pieces(&self, place: &Place, bits: Bits) -> Vec<Piece> {
        let is_volatile = place.ty.qualifiers.contains(Qualifiers::VOLATILE);
        let widest = place.align.min(if is_volatile { self.types.bytes(place.ty) } else { 4 });
        let (mut pieces, mut done) = (Vec::new(), 0);
        while done < bits.width {
            let position = bits.position + u64::from(done);
            let byte = (position / 8) as u32;
            let fits = |&size: &u32| {
                size <= widest && byte & !(size - 1) >= bits.reach.0 && (byte | (size - 1)) < bits.reach.1
            };
            let size = [4, 2].into_iter().find(fits).unwrap_or(1);
            let shift = (position % u64::from(8 * size)) as u32;
            let width = (8 * size - shift).min(bits.width - done);
            pieces.push(Piece {
                unit: place.part(byte & !(size - 1), place.ty).aliasing_all(),
                size,
                shift,
                done,
                width,
            });
            done += width;
        }
        pieces
    }

    /// `value << count`, or `value >> -count`.
    fn shifted(&mut self, value: Value, count: i64) -> Value {
        match count {
            0 => value,
            1.. => self.builder.binary_imm(Binary::Shl, value, count),
            _ => self.builder.binary_imm(Binary::LShr, value, -count),
        }
    }

    /// The `width` bits at `shift`, extended.
    pub fn extract(&mut self, value: Value, shift: u32, width: u32, is_signed: bool) -> Value {
        let spare = i64::from(self.builder.ty(value).bits() - width);
        if is_signed && spare > 0 {
            let raised = self.shifted(value, spare - i64::from(shift));
            return self.builder.binary_imm(Binary::AShr, raised, spare);
        }
        let lowered = self.shifted(value, -i64::from(shift));
        if spare == i64::from(shift) {
            lowered
        } else {
            self.builder.binary_imm(Binary::And, lowered, (u64::MAX >> (64 - width)) as i64)
        }
    }

    fn load_bits(&mut self, place: &Place, bits: Bits) -> Value {
        let (is_signed, is_long) = (self.types.is_signed(place.ty), self.types.bytes(place.ty) == 8);
        let mut whole = None;
        for Piece { unit, size, shift, done, width } in self.pieces(place, bits) {
            let loaded = self.builder.load(self.access(&unit, integer_scalar(size, false)), unit.address);
            let has_sign = is_signed && done + width == bits.width;
            let mut part = self.extract(loaded, shift, width, has_sign);
            if is_long {
                part = self.builder.unary(if has_sign { Unary::SExt } else { Unary::ZExt }, ir::Type::I64, part);
            }
            let part = self.shifted(part, done.into());
            whole = Some(whole.map_or(part, |lower| self.builder.binary(Binary::Or, lower, part)));
        }
        whole.expect("a named bit-field has bits")
    }

    fn store_bits(&mut self, place: &Place, bits: Bits, value: Value) {
        for Piece { unit, size, shift, done, width } in self.pieces(place, bits) {
            let access = self.access(&unit, integer_scalar(size, false));
            let mut part = self.shifted(value, -i64::from(done));
            if self.builder.ty(part) == ir::Type::I64 {
                part = self.builder.unary(Unary::Trunc, ir::Type::I32, part);
            }
            if width < 8 * size {
                let mask = (1_i64 << width) - 1;
                let (old, new) =
                    (self.builder.load(access, unit.address), self.builder.binary_imm(Binary::And, part, mask));
                let (kept, new) =
                    (self.builder.binary_imm(Binary::And, old, !(mask << shift)), self.shifted(new, shift.into()));
                part = self.builder.binary(Binary::Or, kept, new);
            }
            self.builder.store(access, unit.address, part);
        }
    }

    /// The bytes of a value of at most eight, as an unsigned integer, or as itself if it is an integer.
    pub fn bits_of_value(&mut self, value: Value, ty: Type) -> Value {
        let bits = integer_scalar(self.types.bytes(ty), false);
        match self.types.scalar(ty) {
            Some(scalar) if scalar.ty().is_int() => value,
            Some(_) => self.builder.unary(Unary::Bitcast, bits.ty(), value),
            None => self
                .builder
                .load(Access { align: self.types.value_align(ty).min(bits.bytes()) as u8, ..Access::new(bits) }, value),
        }
    }

    pub fn value_of_bits(&mut self, value: Value, ty: Type) -> Value {
        match self.types.scalar(ty) {
            Some(scalar) if scalar.ty().is_int() => value,
            Some(scalar) => self.builder.unary(Unary::Bitcast, scalar.ty(), value),
            None => {
                let size = self.types.bytes(ty);
                let slot = self.builder.new_slot(size, size);
                let address = self.builder.slot_address(slot, 0);
                self.builder.store(Access::new(integer_scalar(size, false)), address, value);
                address
            }
        }
    }
}
