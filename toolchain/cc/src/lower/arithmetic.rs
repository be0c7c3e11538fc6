//! Operators and conversions on values.

use tickrv_ir::{self as ir, Access, Binary, Cond, Flags, Op, Scalar, Unary, Value};

use super::abi::integer_scalar;
use super::function::Lowering;
use crate::syntax::{BinaryOp, UnaryOp};
use crate::types::{FloatKind, IntKind, Type, TypeKind};

/// A value and its C type.
pub type Typed = (Value, Type);

/// The test for signed, unsigned and floating operands.
pub fn conditions(op: BinaryOp) -> [Cond; 3] {
    match op {
        BinaryOp::Less => [Cond::SLt, Cond::ULt, Cond::FLt],
        BinaryOp::Greater => [Cond::SGt, Cond::UGt, Cond::FGt],
        BinaryOp::LessEqual => [Cond::SLe, Cond::ULe, Cond::FLe],
        BinaryOp::GreaterEqual => [Cond::SGe, Cond::UGe, Cond::FGe],
        BinaryOp::Equal => [Cond::Eq, Cond::Eq, Cond::FEq],
        _ => [Cond::Ne, Cond::Ne, Cond::FNe],
    }
}

pub fn integer_operation(op: BinaryOp, is_signed: bool) -> Binary {
    match (op, is_signed) {
        (BinaryOp::Add, _) => Binary::Add,
        (BinaryOp::Subtract, _) => Binary::Sub,
        (BinaryOp::Multiply, _) => Binary::Mul,
        (BinaryOp::Divide, true) => Binary::SDiv,
        (BinaryOp::Divide, false) => Binary::UDiv,
        (BinaryOp::Remainder, true) => Binary::SRem,
        (BinaryOp::Remainder, false) => Binary::URem,
        (BinaryOp::ShiftLeft, _) => Binary::Shl,
        (BinaryOp::ShiftRight, true) => Binary::AShr,
        (BinaryOp::ShiftRight, false) => Binary::LShr,
        (BinaryOp::And, _) => Binary::And,
        (BinaryOp::Xor, _) => Binary::Xor,
        _ => Binary::Or,
    }
}

impl Lowering<'_, '_> {
    fn signed_flags(&self) -> Flags {
        if self.unit.wrapping { Flags::NONE } else { Flags::NO_SIGNED_WRAP }
    }

    /// If the program uses the floating-point environment, passes an operand or a result through volatile memory. The
    /// optimiser can then neither fold the operation, nor drop it, nor move it past a call.
    fn pinned(&mut self, value: Value) -> Value {
        if !self.unit.float_environment {
            return value;
        }
        let scalar = match self.builder.function[value].ty {
            ir::Type::F32 => Scalar::F32,
            ir::Type::F64 => Scalar::F64,
            ir::Type::I64 => Scalar::I64,
            _ => Scalar::I32,
        };
        let slot = self.builder.new_slot(scalar.bytes(), scalar.bytes());
        let (access, address) = (Access { volatile: true, ..Access::new(scalar) }, self.builder.slot_address(slot, 0));
        self.builder.store(access, address, value);
        self.builder.load(access, address)
    }

    /// 0 or 1.
    pub fn truth(&mut self, value: Value, ty: Type) -> Value {
        match self.types.scalar(ty) {
            _ if matches!(self.builder.function[value].op, Op::Compare(_)) => value,
            Some(scalar) => self.compare_with(if scalar.ty().is_float() { Cond::FNe } else { Cond::Ne }, value, 0),
            None => {
                let zero = self.builder.i32(0);
                let zero = self.convert(zero, Type::INT, ty);
                self.binary(BinaryOp::NotEqual, (value, ty), (zero, ty))
            }
        }
    }

    pub fn convert(&mut self, value: Value, from: Type, to: Type) -> Value {
        let types = self.types;
        if types.kind(from) == types.kind(to) || types.is_void(to) {
            return value;
        }
        if types.int_kind(to) == Some(IntKind::Bool) {
            return self.truth(value, from);
        }
        let (Some(source), Some(target)) = (types.scalar(from), types.scalar(to)) else {
            return self.convert_wide(value, from, to);
        };
        let op = match (source.ty(), target.ty()) {
            (ir::Type::I32, ir::Type::I64) if types.is_signed(from) || types.is_pointer(from) => Some(Unary::SExt),
            (ir::Type::I32, ir::Type::I64) => Some(Unary::ZExt),
            (ir::Type::I64, ir::Type::I32) => Some(Unary::Trunc),
            (source, target) if source == target => None,
            (source, target) if source.is_float() && target.is_float() => Some(Unary::FConvert),
            (source, _) if source.is_float() => {
                Some(if types.is_signed(to) || target.bytes() < 4 { Unary::FToS } else { Unary::FToU })
            }
            _ => Some(if types.is_signed(from) || source.bytes() < 4 { Unary::SToF } else { Unary::UToF }),
        };
        let value = match op {
            Some(op) if source.ty().is_float() || target.ty().is_float() => {
                let operand = self.pinned(value);
                let result = self.builder.unary(op, target.ty(), operand);
                self.pinned(result)
            }
            Some(op) => self.builder.unary(op, target.ty(), value),
            None => value,
        };
        let fits =
            source == target || (source.bytes() < target.bytes() && (types.is_signed(to) || !types.is_signed(from)));
        if fits { value } else { self.builder.narrow(target, value) }
    }

    pub fn unary(&mut self, op: UnaryOp, value: Value, ty: Type) -> Value {
        match (op, self.types.scalar(ty).map(|scalar| scalar.ty())) {
            (UnaryOp::Not, Some(own)) => self.compare_with(if own.is_float() { Cond::FEq } else { Cond::Eq }, value, 0),
            (UnaryOp::Not, None) => {
                let truth = self.truth(value, ty);
                self.compare_with(Cond::Eq, truth, 0)
            }
            (_, None) => self.negate_wide(value, ty, op == UnaryOp::Complement),
            (UnaryOp::Complement, _) => self.builder.binary_imm(Binary::Xor, value, -1),
            (_, Some(own)) if own.is_float() => self.builder.unary(Unary::FNeg, own, value),
            (_, Some(own)) => {
                let zero = self.builder.constant(own, 0);
                self.binary(BinaryOp::Subtract, (zero, ty), (value, ty))
            }
        }
    }

    pub fn binary(&mut self, op: BinaryOp, (left, ty): Typed, (right, right_ty): Typed) -> Value {
        let types = self.types;
        match types.kind(ty) {
            _ if types.is_complex(ty) || types.is_complex(right_ty) => {
                self.complex_binary(op, (left, ty), (right, right_ty))
            }
            TypeKind::Float(FloatKind::LongDouble) => self.long_double_binary(op, left, right),
            TypeKind::Float(_) => {
                let flags = if self.unit.contract { Flags::CONTRACT } else { Flags::NONE };
                let (left, right) = (self.pinned(left), self.pinned(right));
                let result = match op {
                    BinaryOp::Add => self.builder.binary_with(Binary::FAdd, flags, left, right),
                    BinaryOp::Subtract => self.builder.binary_with(Binary::FSub, flags, left, right),
                    BinaryOp::Multiply => self.builder.binary_with(Binary::FMul, flags, left, right),
                    BinaryOp::Divide => self.builder.binary(Binary::FDiv, left, right),
                    _ => self.builder.compare(conditions(op)[2], left, right),
                };
                self.pinned(result)
            }
            _ if op.is_comparison() => {
                self.builder.compare(conditions(op)[usize::from(!types.is_signed(ty))], left, right)
            }
            TypeKind::Pointer(pointee) if types.is_pointer(right_ty) => self.pointer_difference(left, right, pointee),
            TypeKind::Pointer(pointee) => self.offset_pointer(integer_operation(op, false), left, right, pointee),
            _ => {
                let operation = integer_operation(op, types.is_signed(ty));
                let cannot_wrap = types.is_signed(ty) && matches!(operation, Binary::Add | Binary::Sub | Binary::Mul);
                self.builder.binary_with(
                    operation,
                    if cannot_wrap { self.signed_flags() } else { Flags::NONE },
                    left,
                    right,
                )
            }
        }
    }

    pub fn offset_pointer(&mut self, op: Binary, pointer: Value, index: Value, pointee: Type) -> Value {
        let size = self.size_of(pointee);
        let bytes = match (self.builder.function.int(index), self.builder.function.int(size)) {
            (Some(index), Some(size)) => self.builder.i32(index.wrapping_mul(size) as i32),
            (_, Some(1)) => index,
            _ => self.builder.binary_with(Binary::Mul, self.signed_flags(), index, size),
        };
        self.builder.binary(op, pointer, bytes)
    }

    /// The division is exact, so it is a shift and a multiplication by the inverse of the size's odd part.
    fn pointer_difference(&mut self, left: Value, right: Value, pointee: Type) -> Value {
        let mut count = self.builder.binary(Binary::Sub, left, right);
        let Some(size) = self.types.size(pointee).filter(|&size| size > 0) else {
            let size = self.size_of(pointee);
            return self.builder.binary(Binary::SDiv, count, size);
        };
        let odd = size >> size.trailing_zeros();
        if odd != size {
            count = self.builder.binary_imm(Binary::AShr, count, size.trailing_zeros().into());
        }
        // The odd numbers modulo 2^32 are a group whose order divides 2^31.
        if odd == 1 {
            count
        } else {
            self.builder.binary_imm(Binary::Mul, count, odd.wrapping_pow(i32::MAX as u32).into())
        }
    }

    /// The scalar that holds the bytes of an integer, or of anything else as an unsigned one.
    pub fn bits_scalar(&self, ty: Type) -> ir::Scalar {
        integer_scalar(self.types.bytes(ty), self.types.is_signed(ty))
    }
}
