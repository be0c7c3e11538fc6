//! The builtins, other than atomics.

use tickrv_ir::{self as ir, Binary, Cond, Op, Terminator, Unary, Value};

use super::arithmetic::{Typed, integer_operation};
use super::function::Lowering;
use super::place::Place;
use crate::float::Float;
use crate::syntax::BinaryOp;
use crate::tree::{Builtin, Expr};
use crate::types::{FloatKind, IntKind, Type};

const LONG_LONG: Type = Type::integer(IntKind::LongLong);

/// A number of up to 64 bits, as whether it is negative and an `I64` magnitude.
type Magnitude = (Value, Value);

impl Lowering<'_, '_> {
    pub fn builtin(&mut self, builtin: Builtin, arguments: &[Expr], expr: &Expr) -> Value {
        // With the conversion last, the optimiser can often drop it.
        if builtin == Builtin::Abs
            && let Some(single) = self.before_widening(&arguments[0])
        {
            let value = self.value(single);
            let magnitude = self.absolute(value, single.ty);
            return self.convert(magnitude, single.ty, expr.ty);
        }
        let values: Vec<Typed> = arguments.iter().map(|argument| (self.value(argument), argument.ty)).collect();
        let operands: ir::Values = values.iter().map(|&(value, _)| value).collect();
        let (types, ty) = (self.types, expr.ty);
        let word = |this: &mut Self, op: Op| this.builder.inst(op, ir::Type::I32, &operands);
        match (builtin, &values[..]) {
            (Builtin::Unary(_) | Builtin::Parity | Builtin::FirstSet | Builtin::RedundantSignBits, &[(value, own)]) => {
                let result = self.bit_operation(builtin, value, types.bytes(own));
                self.convert(result, own, ty)
            }
            (Builtin::Abs, &[(value, _)]) => self.absolute(value, ty),
            (Builtin::CopySign, &[(value, _), sign]) if types.scalar(ty).is_none() => {
                self.with_top_word(value, |this, top| {
                    let sign = this.top_word(sign);
                    let (sign, rest) = (
                        this.builder.binary_imm(Binary::And, sign, 1 << 31),
                        this.builder.binary_imm(Binary::And, top, i32::MAX.into()),
                    );
                    this.builder.binary(Binary::Or, sign, rest)
                })
            }
            (Builtin::CopySign, &[(value, _), (sign, _)]) => self.builder.binary(Binary::CopySign, value, sign),
            (Builtin::SignBit, &[number]) => {
                let top = self.top_word(number);
                self.compare_with(Cond::SLt, top, 0)
            }
            (Builtin::Unordered, &[first, second]) => self.unordered(first, second),
            (Builtin::QuietCompare(op), &[first, second]) => {
                let unordered = self.unordered(first, second);
                let branch = |this: &mut Self, if_true, if_false| this.builder.branch(unordered, if_true, if_false);
                let arm = |this: &mut Self, is_unordered| {
                    Some(if is_unordered { this.builder.i32(0) } else { this.binary(op, first, second) })
                };
                self.split(branch, Some(ir::Type::I32), arm).expect("it has a type")
            }
            (Builtin::Classify, &[.., number]) => self.classify(&operands[..5], number),
            (Builtin::InfinitySign, &[number]) => {
                let (top, zero) = (self.top_word(number), self.builder.i32(0));
                let sign = self.builder.binary_imm(Binary::AShr, top, 31);
                let sign = self.builder.binary_imm(Binary::Or, sign, 1);
                self.classify(&[zero, sign, zero, zero, zero], number)
            }
            (Builtin::Complex, &[(real, _), (imaginary, _)]) => {
                self.complex(real, Some(imaginary), types.float_kind(ty).expect("it is complex"))
            }
            (Builtin::Overflow(op), &[left, right, (pointer, third)]) => {
                let target = types.pointee(third).unwrap_or(third);
                let width = arguments[2]
                    .bits()
                    .filter(|_| !types.is_pointer(third))
                    .map_or(8 * types.bytes(target), |bits| bits.width);
                let (result, overflowed) = self.overflowing(op, left, right, target, width);
                if types.is_pointer(third) {
                    self.store(&Place::new(pointer, target, types.align(target)), result);
                }
                overflowed
            }
            (Builtin::Expect(likely), _) => word(self, Op::Expect(likely)),
            (Builtin::IsConstant, _) => word(self, Op::IsConstant),
            (Builtin::Alloca, _) => word(self, Op::Alloca),
            (Builtin::FrameAddress, _) => word(self, Op::FrameAddress),
            (Builtin::ReturnAddress, _) => word(self, Op::ReturnAddress),
            (Builtin::Instruction(template), _) => {
                self.locate_always(expr.span);
                self.instruction(template.into(), operands.first().copied(), !types.is_void(ty))
            }
            (Builtin::Arithmetic(mnemonic), _) => self.pure_instruction(mnemonic, &operands),
            (Builtin::Rotate { is_left }, &[(value, _), (count, own)]) => {
                let count = self.convert(count, own, Type::UNSIGNED);
                self.rotate(value, count, types.bytes(ty), is_left)
            }
            (Builtin::VaStart, _) => {
                self.builder.va_start(operands[0]);
                self.nothing()
            }
            (Builtin::VaArg, _) => {
                let align = types.value_align(ty).min(self.module.context.options.target.abi.stack_align());
                let address = self.builder.va_arg(operands[0], types.bytes(ty), align);
                self.load(&Place::new(address, ty, align.min(8)).aliasing_all())
            }
            (Builtin::Trap | Builtin::Unreachable, _) => {
                self.builder.terminate(if builtin == Builtin::Trap {
                    Terminator::Trap
                } else {
                    Terminator::Unreachable
                });
                self.nothing()
            }

            _ => self.atomic_builtin(builtin, &values),
        }
    }

    fn bit_operation(&mut self, builtin: Builtin, value: Value, size: u32) -> Value {
        let (builder, ty) = (&mut self.builder, if size == 8 { ir::Type::I64 } else { ir::Type::I32 });
        match builtin {
            Builtin::Unary(Unary::ByteSwap) if size == 2 => {
                let (low, high) =
                    (builder.binary_imm(Binary::LShr, value, 8), builder.binary_imm(Binary::Shl, value, 8));
                let swapped = builder.binary(Binary::Or, low, high);
                builder.narrow(ir::Scalar::U16, swapped)
            }
            Builtin::Unary(op) => builder.unary(op, ty, value),
            Builtin::Parity => {
                let count = builder.unary(Unary::PopCount, ty, value);
                builder.binary_imm(Binary::And, count, 1)
            }
            Builtin::FirstSet => {
                let zeros = builder.unary(Unary::Ctz, ty, value);
                let position = builder.binary_imm(Binary::Add, zeros, 1);
                let any = self.compare_with(Cond::Ne, value, 0);
                self.builder.select(any, position, value)
            }
            _ => {
                let sign = builder.binary_imm(Binary::AShr, value, i64::from(ty.bits()) - 1);
                let differences = builder.binary(Binary::Xor, value, sign);
                let zeros = builder.unary(Unary::Clz, ty, differences);
                builder.binary_imm(Binary::Sub, zeros, 1)
            }
        }
    }

    fn rotate(&mut self, value: Value, count: Value, size: u32, is_left: bool) -> Value {
        let builder = &mut self.builder;
        let zero = builder.i32(0);
        let count = if is_left { builder.binary(Binary::Sub, zero, count) } else { count };
        if size >= 4 {
            return builder.binary(Binary::RotR, value, count);
        }
        // With a copy above it, the bits that leave on the right are there to come in on the left.
        let width = i64::from(8 * size);
        let (above, count) =
            (builder.binary_imm(Binary::Shl, value, width), builder.binary_imm(Binary::And, count, width - 1));
        let doubled = builder.binary(Binary::Or, above, value);
        let moved = builder.binary(Binary::LShr, doubled, count);
        builder.narrow(super::abi::integer_scalar(size, false), moved)
    }

    fn absolute(&mut self, value: Value, ty: Type) -> Value {
        match self.types.scalar(ty).map(|scalar| scalar.ty()) {
            None => self.with_top_word(value, |this, top| this.builder.binary_imm(Binary::And, top, i32::MAX.into())),
            Some(own) if own.is_float() => self.builder.unary(Unary::FAbs, own, value),
            Some(own) => {
                let sign = self.builder.binary_imm(Binary::AShr, value, i64::from(own.bits()) - 1);
                let flipped = self.builder.binary(Binary::Xor, value, sign);
                self.builder.binary(Binary::Sub, flipped, sign)
            }
        }
    }

    fn unordered(&mut self, first: Typed, second: Typed) -> Value {
        if self.types.scalar(first.1).is_some() {
            return self.builder.compare(Cond::FUnordered, first.0, second.0);
        }
        let result = self.call_runtime("__unordtf2", &[first, second], Type::INT);
        self.compare_with(Cond::Ne, result, 0)
    }

    /// The words of a floating number, the one with the sign last.
    fn words(&mut self, (value, ty): Typed) -> Vec<Value> {
        match self.types.float_kind(ty) {
            Some(FloatKind::LongDouble) => (0..4).map(|index| self.load(&Self::word(value, index))).collect(),
            Some(FloatKind::Double) => {
                let bits = self.bits_of_value(value, ty);
                let high = self.builder.binary_imm(Binary::LShr, bits, 32);
                [bits, high].map(|half| self.builder.unary(Unary::Trunc, ir::Type::I32, half)).into()
            }
            _ => vec![self.bits_of_value(value, ty)],
        }
    }

    fn top_word(&mut self, number: Typed) -> Value {
        *self.words(number).last().expect("a number has words")
    }

    /// Chooses among the answers for a NaN, an infinity, a normal number, a subnormal one and zero.
    fn classify(&mut self, answers: &[Value], number: Typed) -> Value {
        let kind = self.types.float_kind(number.1).expect("the checker saw a floating number");
        let mut words = self.words(number);
        let top = words.pop().expect("a number has words");
        // The top word without its sign, and with its last bit set if any lower word has one, sorts as the number does.
        let mut magnitude = self.builder.binary_imm(Binary::And, top, i32::MAX.into());
        if let Some(rest) = words.into_iter().reduce(|all, word| self.builder.binary(Binary::Or, all, word)) {
            let any = self.compare_with(Cond::Ne, rest, 0);
            magnitude = self.builder.binary(Binary::Or, magnitude, any);
        }
        let [infinity, normal] = [Float::infinity(kind), Float::smallest_normal(kind)]
            .map(|bound| (bound.bits >> (8 * kind.size() - 32)) as u64);
        let mut result = answers[4];
        for (index, least) in [infinity + 1, infinity, normal, 1].into_iter().enumerate().rev() {
            if answers[index] != answers[index + 1] {
                let reaches = self.compare_with(Cond::UGe, magnitude, least);
                result = self.builder.select(reaches, answers[index], result);
            }
        }
        result
    }

    /// The exact result cut to `target`, and whether it needed more than `width` bits of that type.
    fn overflowing(&mut self, op: BinaryOp, left: Typed, right: Typed, target: Type, width: u32) -> (Value, Value) {
        let (types, is_signed) = (self.types, self.types.is_signed(target));
        let fits = |(value, ty): Typed| match (types.is_signed(ty), is_signed) {
            _ if matches!(self.builder.function.int(value), Some(0..=0x7fff_ffff)) => true,
            (true, false) => false,
            (false, true) => types.bytes(ty) < types.bytes(target),
            _ => types.bytes(ty) <= types.bytes(target),
        };
        if width >= 32 && width == 8 * types.bytes(target) && fits(left) && fits(right) {
            let [left, right] = [left, right].map(|(value, ty)| self.convert(value, ty, target));
            return self.builder.overflowing(integer_operation(op, false), is_signed, left, right);
        }
        let (left, right) = (self.magnitude(left), self.magnitude(right));
        let ((is_negative, size), carried) = self.exact(op, left, right);
        let most = u64::MAX >> (64 - width) >> u32::from(is_signed);
        let [above, below] =
            [most, if is_signed { most + 1 } else { 0 }].map(|limit| self.builder.constant(ir::Type::I64, limit));
        let limit = self.builder.select(is_negative, below, above);
        let exceeds = self.builder.compare(Cond::UGt, size, limit);
        let result = self.negated_if(is_negative, size);
        (self.convert(result, LONG_LONG, target), self.builder.binary(Binary::Or, carried, exceeds))
    }

    fn negated_if(&mut self, condition: Value, value: Value) -> Value {
        let zero = self.builder.constant(ir::Type::I64, 0);
        let negated = self.builder.binary(Binary::Sub, zero, value);
        self.builder.select(condition, negated, value)
    }

    fn magnitude(&mut self, (value, ty): Typed) -> Magnitude {
        let is_negative =
            if self.types.is_signed(ty) { self.compare_with(Cond::SLt, value, 0) } else { self.builder.i32(0) };
        let value = self.convert(value, ty, LONG_LONG);
        (is_negative, self.negated_if(is_negative, value))
    }

    /// The result, and whether its magnitude needs more than 64 bits.
    fn exact(
        &mut self,
        op: BinaryOp,
        (first_sign, first): Magnitude,
        (second_sign, second): Magnitude,
    ) -> (Magnitude, Value) {
        let second_sign = self.builder.binary_imm(Binary::Xor, second_sign, (op == BinaryOp::Subtract).into());
        let signs_differ = self.builder.binary(Binary::Xor, first_sign, second_sign);
        if op == BinaryOp::Multiply {
            let (product, carried) = self.builder.overflowing(Binary::Mul, false, first, second);
            return ((signs_differ, product), carried);
        }
        let (sum, carried) = self.builder.overflowing(Binary::Add, false, first, second);
        let (difference, second_is_larger) = self.builder.overflowing(Binary::Sub, false, first, second);
        let (distance, never) = (self.negated_if(second_is_larger, difference), self.builder.i32(0));
        let sign = self.builder.select(second_is_larger, second_sign, first_sign);
        ((sign, self.builder.select(signs_differ, distance, sum)), self.builder.select(signs_differ, never, carried))
    }
}
