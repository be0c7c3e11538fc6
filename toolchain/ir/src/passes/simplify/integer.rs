//! Algebra on integers. A number is always the right operand of a commutative operation by now.

use super::Simplifier;
use crate::analysis::known::{low_bits, signed};
use crate::passes::evaluate::integer_binary;
use crate::*;
use Binary::*;

impl Simplifier<'_> {
    pub fn integer_binary(&mut self, op: Binary, flags: Flags, a: Value, b: Value) -> Option<Value> {
        let with_number = self.f.int(b).and_then(|number| match op {
            _ if op.is_shift() => self.shift(op, a, number as u32),
            And | Or | Xor => self.logic(op, a, number),
            _ => self.arithmetic(op, flags, a, number),
        });
        with_number.or_else(|| match op {
            Add => self.add(a, b).or_else(|| self.add(b, a)),
            Sub => self.subtract(a, b),
            And | Or | Xor => self.logic_of_values(op, a, b).or_else(|| self.logic_of_values(op, b, a)),
            SDiv | SRem | UDiv | URem => self.divide(op, a, b),
            _ if op.is_shift() && self.f.bits(a) == Some(0) => Some(rule("shift-of-zero", a)),
            _ if op.is_shift() => {
                let all = i64::from(self.f.ty(a).bits() - 1);
                let (count, _) = self.f.as_binary_imm(b, And).filter(|(_, mask)| mask & all == all)?;
                Some(rule("shift-by-masked-count", self.binary(op, a, count)))
            }
            _ => None,
        })
    }

    fn is_non_negative(&self, value: Value) -> bool {
        self.range(value).signed.0 >= 0
    }

    fn negated(&self, value: Value) -> Option<Value> {
        self.f.as_binary(value, Sub).filter(|&(zero, _)| self.f.int(zero) == Some(0)).map(|(_, x)| x)
    }

    /// `(x op inner) op number`, as one operation.
    fn combine(&mut self, op: Binary, flags: Flags, a: Value, number: i64) -> Option<Value> {
        let (x, inner) = self.f.as_binary_imm(a, op)?;
        let ty = self.f.ty(a);
        let combined = self.f.constant(ty, integer_binary(op, ty, inner as u64, number as u64)?);
        // Two instructions with immediates are no worse than one and the loading of a large number.
        if fits_immediate(inner) && fits_immediate(number) && !fits_immediate(self.f.int(combined)?) && op != Mul {
            return None;
        }
        let is_exact = op == Add && inner.checked_add(number) == self.f.int(combined);
        let no_signed_wrap = flags.no_signed_wrap && self.f[a].flags.no_signed_wrap && is_exact;
        Some(rule(
            "combine-numbers",
            self.emit(Op::Binary(op), ty, Flags { no_signed_wrap, ..Flags::NONE }, &[x, combined]),
        ))
    }

    fn arithmetic(&mut self, op: Binary, flags: Flags, a: Value, number: i64) -> Option<Value> {
        let ty = self.f.ty(a);
        let bits = number as u64 & ty.mask();
        Some(match (op, number) {
            (Add | Sub, 0) | (Mul | SDiv | UDiv, 1) => rule("arithmetic-identity", a),
            (Mul | SMulHigh | UMulHigh, 0) | (SRem | URem | UMulHigh, 1) | (SRem, -1) => {
                rule("arithmetic-zero", self.number(ty, 0))
            }
            (Mul | SDiv, -1) => {
                let zero = self.number(ty, 0);
                rule("times-minus-one", self.binary(Sub, zero, a))
            }
            (Sub, _) => {
                let negated = self.number(ty, number.wrapping_neg());
                let flags = if self.f.int(negated) == Some(number) { Flags::NONE } else { flags };
                rule("subtract-number", self.emit(Op::Binary(Add), ty, flags, &[a, negated]))
            }
            (Add, _) => match self.f[a].op {
                Op::Addr(symbol, offset) => {
                    rule("symbol-offset", self.f.intern(Op::Addr(symbol, offset.wrapping_add(number as i32)), ty))
                }
                Op::SlotAddr(slot, offset) => {
                    rule("slot-offset", self.f.intern(Op::SlotAddr(slot, offset.wrapping_add(number as i32)), ty))
                }
                Op::Binary(Sub) if self.has_one_use(a) && self.f.int(self.f[a].args[0]).is_some_and(|it| it != 0) => {
                    let minuend = self.binary_imm(Add, self.f[a].args[0], number);
                    rule("add-to-minuend", self.binary(Sub, minuend, self.f[a].args[1]))
                }
                _ => return self.combine(op, flags, a, number),
            },
            (Mul, _) if let Some((x, count)) = self.f.as_binary_imm(a, Shl).filter(|_| !bits.is_power_of_two()) => {
                rule("multiply-shifted", self.binary_imm(Mul, x, number.wrapping_shl(count as u32)))
            }
            (Mul, _) if bits.is_power_of_two() => {
                rule("multiply-by-power", self.binary_imm(Shl, a, bits.ilog2().into()))
            }
            (Mul, _) => return self.combine(op, flags, a, number),
            (UDiv, _) if bits.is_power_of_two() => {
                rule("divide-by-power", self.binary_imm(LShr, a, bits.ilog2().into()))
            }
            (URem, _) if bits.is_power_of_two() => {
                rule("remainder-by-power", self.binary_imm(And, a, number.wrapping_sub(1)))
            }
            (UDiv, _) if self.known(a).ones < bits => rule("divide-smaller", self.number(ty, 0)),
            (URem, _) if self.known(a).ones < bits => rule("remainder-of-smaller", a),
            _ => return None,
        })
    }

    fn add(&mut self, a: Value, b: Value) -> Option<Value> {
        if let Some(x) = self.negated(b).filter(|_| self.f.int(a).is_none()) {
            return Some(rule("add-negated", self.binary(Sub, a, x)));
        }
        self.f.as_binary(a, Sub).filter(|&(_, y)| y == b).map(|(x, _)| rule("add-back", x))
    }

    fn subtract(&mut self, a: Value, b: Value) -> Option<Value> {
        let ty = self.f.ty(a);
        let ((a_base, a_offset), (b_base, b_offset)) = (self.f.base_and_offset(a), self.f.base_and_offset(b));
        if a_base == b_base {
            return Some(rule("subtract-same-base", self.number(ty, a_offset.wrapping_sub(b_offset))));
        }
        if let Some(x) = self.negated(b) {
            return Some(rule("subtract-negated", self.binary(Add, a, x)));
        }
        if let Some((x, y)) = self.f.as_binary(a, Add).filter(|&(x, y)| x == b || y == b) {
            return Some(rule("subtract-addend", if x == b { y } else { x }));
        }
        if let Some((x, y)) = self.f.as_binary(b, Sub).filter(|&(x, _)| x == a || self.f.int(a) == Some(0)) {
            if x == a {
                return Some(rule("subtract-own-difference", y));
            }
            return self.has_one_use(b).then(|| rule("negate-difference", self.binary(Sub, y, x)));
        }
        let is_own_sum = |value: Value| self.has_one_use(value) && !self.f.is_constant(value);
        if b_offset != 0 && is_own_sum(b) && (self.f.int(a).is_some() || a_offset != 0 && is_own_sum(a)) {
            let difference = self.binary(Sub, a_base, b_base);
            return Some(rule("subtract-offsets", self.binary_imm(Add, difference, a_offset.wrapping_sub(b_offset))));
        }
        None
    }

    fn divide(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        if matches!(op, SDiv | SRem) && self.is_non_negative(a) && self.is_non_negative(b) {
            return Some(rule("divide-non-negative", self.binary(if op == SDiv { UDiv } else { URem }, a, b)));
        }
        let (x, y) = (self.known(a), self.known(b));
        // One spare bit keeps out the least number, whose quotient by -1 would not fit.
        let (fits, extend) = match op {
            SDiv | SRem => (x.sign_bits > 33 && y.sign_bits > 32, Unary::SExt),
            _ => ((x.ones | y.ones) >> 32 == 0, Unary::ZExt),
        };
        if self.f.ty(a) == Type::I64 && fits {
            let (a, b) = (self.unary(Unary::Trunc, Type::I32, a), self.unary(Unary::Trunc, Type::I32, b));
            let narrow = self.binary(op, a, b);
            return Some(rule("divide-as-words", self.unary(extend, Type::I64, narrow)));
        }
        None
    }

    fn logic(&mut self, op: Binary, a: Value, number: i64) -> Option<Value> {
        let ty = self.f.ty(a);
        let (bits, ones) = (number as u64 & ty.mask(), self.known(a).ones);
        match (op, number) {
            (Or | Xor, 0) => return Some(rule("logic-with-zero", a)),
            (Or, _) if ones & !bits == 0 => return Some(rule("or-covers", self.number(ty, number))),
            (And, _) if ones & !bits == 0 => return Some(rule("mask-keeps-all", a)),
            (And, _) if bits & bits.wrapping_add(1) == 0 && self.range(a).unsigned.1 <= bits.into() => {
                return Some(rule("mask-above-range", a));
            }
            (Xor, 1) if let Some(opposite) = self.opposite(a) => return Some(rule("negate-comparison", opposite)),
            (And, _) if !fits_immediate(number) && fits_immediate(signed(ty, bits & ones)) => {
                return Some(rule("shrink-mask", self.binary_imm(And, a, (bits & ones) as i64)));
            }
            (And, _) if let Some(x) = self.without_effect_on(a, bits) => {
                return Some(rule("mask-hides", self.binary_imm(And, x, number)));
            }
            _ => {}
        }
        self.combine(op, Flags::NONE, a, number)
    }

    /// An operand of `value` that has the same `bits` as `value` itself.
    pub fn without_effect_on(&self, value: Value, bits: u64) -> Option<Value> {
        match (&self.f[value].op, &self.f[value].args[..]) {
            (Op::Unary(Unary::SExt8), &[x]) if bits <= 0xff => Some(x),
            (Op::Unary(Unary::SExt16), &[x]) if bits <= 0xffff => Some(x),
            (Op::Binary(And), &[x, mask]) if self.f.bits(mask).is_some_and(|mask| bits & !mask == 0) => Some(x),
            (Op::Binary(Or | Xor), &[x, y]) if self.known(y).ones & bits == 0 => Some(x),
            (Op::Binary(Or | Xor), &[x, y]) if self.known(x).ones & bits == 0 => Some(y),
            _ => None,
        }
    }

    fn logic_of_values(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let ty = self.f.ty(a);
        if a == b {
            return Some(rule("logic-with-self", if op == Xor { self.number(ty, 0) } else { a }));
        }
        if let Some(merged) = self.merge_tests(op, a, b) {
            return Some(merged);
        }
        if let Some((x, y)) = self.f.as_binary(a, op).filter(|&(x, y)| x == b || y == b) {
            let other = if x == b { y } else { x };
            return Some(rule("logic-repeats-operand", if op == Xor { other } else { a }));
        }
        if let (Some((x, mask)), Some((y, other))) = (self.f.as_binary_imm(a, And), self.f.as_binary_imm(b, And))
            && mask == other
            && self.has_one_use(a)
            && self.has_one_use(b)
        {
            let both = self.binary(op, x, y);
            return Some(rule("common-mask", self.binary_imm(And, both, mask)));
        }
        let ((x, left), (y, right)) = (self.f.as_binary(a, Shl)?, self.f.as_binary(b, LShr)?);
        let is_rest = |count: Value, other: Value| match (self.f.int(count), self.f.int(other)) {
            (Some(count), Some(other)) => count + other == 32,
            _ => {
                op == Or
                    && self
                        .f
                        .as_binary(count, Sub)
                        .is_some_and(|(all, it)| it == other && matches!(self.f.int(all), Some(0 | 32)))
            }
        };
        let rotates = op != And && x == y && (is_rest(left, right) || is_rest(right, left));
        (rotates && ty == Type::I32 && self.target.rotate).then(|| rule("rotation", self.binary(RotR, x, right)))
    }

    fn shift(&mut self, op: Binary, a: Value, count: u32) -> Option<Value> {
        let ty = self.f.ty(a);
        let width = ty.bits();
        if count == 0 || op == AShr && self.known(a).sign_bits == width {
            return Some(rule("shift-changes-nothing", a));
        }
        if count >= width {
            return Some(rule("shift-count-wraps", self.binary_imm(op, a, (count % width).into())));
        }
        if op == AShr && self.known(a).is_non_negative(ty) {
            return Some(rule("shift-non-negative", self.binary_imm(LShr, a, count.into())));
        }
        let kept = if op == Shl { low_bits(width - count) } else { ty.mask() & !low_bits(count) };
        if let Some(x) = self.without_effect_on(a, kept).filter(|_| op != RotR) {
            return Some(rule("shift-hides", self.binary_imm(op, x, count.into())));
        }
        let Op::Binary(inner_op) = self.f[a].op else { return None };
        let (x, inner) = self.f.as_binary_imm(a, inner_op)?;
        let total = i64::from(count).wrapping_add(inner);
        Some(match (op, inner_op) {
            (Shl, Mul) if self.has_one_use(a) => rule("shift-product", self.binary_imm(Mul, x, inner << count)),
            (Shl, Shl) | (LShr, LShr) if total >= width.into() => rule("shift-all-out", self.number(ty, 0)),
            (Shl, Shl) | (LShr, LShr) | (AShr, AShr) => {
                rule("shift-twice", self.binary_imm(op, x, total.min(i64::from(width) - 1)))
            }
            (LShr, AShr) if count == width - 1 => rule("sign-of-shifted", self.binary_imm(LShr, x, count.into())),
            (Shl, LShr | AShr) | (LShr, Shl) if inner == i64::from(count) => {
                let mask = signed(ty, if op == Shl { u64::MAX << count } else { ty.mask() >> count });
                let is_free = self.known(x).ones & !(mask as u64) == 0;
                (fits_immediate(mask) || is_free || mask == 0xffff || ty == Type::I64)
                    .then(|| rule("shift-and-back", self.binary_imm(And, x, mask)))?
            }
            (LShr, Shl)
                if inner < count.into()
                    && self.known(x).ones >> (i64::from(width) - inner).clamp(0, 63) == 0
                    && inner > 0 =>
            {
                rule("shift-further-back", self.binary_imm(LShr, x, i64::from(count) - inner))
            }
            (AShr, Shl) if inner == i64::from(count) => match (ty, count) {
                _ if self.known(x).sign_bits > count => rule("shift-keeps-sign", x),
                (Type::I32, 24) => rule("shifts-extend-byte", self.unary(Unary::SExt8, ty, x)),
                (Type::I32, 16) => rule("shifts-extend-half", self.unary(Unary::SExt16, ty, x)),
                _ => return None,
            },
            // A field that is taken out and then scaled needs only one shift.
            (Shl, And) if self.has_one_use(a) && inner > 0 && inner < 2048 >> count.min(12) => {
                let (y, right) = self.f.as_binary_imm(x, LShr).filter(|&(_, right)| right >= count.into())?;
                let shifted = self.binary_imm(LShr, y, right - i64::from(count));
                rule("scale-field", self.binary_imm(And, shifted, inner << count))
            }
            _ => return None,
        })
    }
}
