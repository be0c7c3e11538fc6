//! Conversions and float arithmetic. Every rule gives the same number as the code that it replaces.

use super::Simplifier;
use crate::passes::evaluate::{float, float_bits};
use crate::*;
use Binary::*;
use Unary::*;

impl Simplifier<'_> {
    pub fn unary_rules(&mut self, op: Unary, ty: Type, x: Value) -> Option<Value> {
        let inner = if let Op::Unary(inner) = self.f[x].op { Some((inner, self.f[x].args[0])) } else { None };
        Some(match (op, inner) {
            (SExt8 | SExt16, _) => {
                let (half, kept) = if op == SExt8 { (0x80, 0xff) } else { (0x8000, 0xffff) };
                let (least, most) = self.range(x).signed;
                if -half <= least && most < half {
                    return Some(rule("extension-of-narrow", x));
                }
                rule("extension-hides", self.unary(op, ty, self.without_effect_on(x, kept)?))
            }
            (FNeg, Some((FNeg, y))) | (ByteSwap, Some((ByteSwap, y))) | (Bitcast, Some((Bitcast, y))) => {
                rule("involution", y)
            }
            (Trunc, Some((SExt | ZExt, y))) => rule("truncate-extension", y),
            (FAbs, Some((FNeg | FAbs, y))) => rule("absolute-hides-sign", self.unary(FAbs, ty, y)),
            (SExt, _) if self.known(x).is_non_negative(Type::I32) => {
                rule("extend-non-negative", self.unary(ZExt, ty, x))
            }
            (SToF, Some((SExt, y))) => rule("float-of-signed-word", self.unary(SToF, ty, y)),
            (SToF | UToF, Some((ZExt, y))) => rule("float-of-unsigned-word", self.unary(UToF, ty, y)),
            (FToS | FToU, Some((FConvert, y))) if self.f.ty(y) == Type::F32 => {
                rule("integer-of-single", self.unary(op, ty, y))
            }
            (FConvert, _) if ty == Type::F32 => return self.in_single_precision(x),
            _ => return None,
        })
    }

    /// The `F32` that equals an `F64`, if there plainly is one.
    fn single(&mut self, value: Value) -> Option<Value> {
        match self.f[value].op {
            _ if self.f.ty(value) != Type::F64 => None,
            Op::Const(bits) => {
                let narrow = float_bits(Type::F32, f64::from_bits(bits));
                (float(Type::F32, narrow) == f64::from_bits(bits)).then(|| self.f.constant(Type::F32, narrow))
            }
            _ => self.f.as_unary(value, FConvert),
        }
    }

    pub fn both_single(&mut self, a: Value, b: Value) -> Option<(Value, Value)> {
        self.single(a).zip(self.single(b))
    }

    /// One operation on singles, done in double and rounded back, is that operation done in single.
    fn in_single_precision(&mut self, x: Value) -> Option<Value> {
        Some(match (&self.f[x].op, &self.f[x].args[..]) {
            (Op::Unary(FConvert), &[y]) => rule("single-round-trip", y),
            (&Op::Unary(op @ (SToF | UToF)), &[y]) if self.f.ty(y) == Type::I32 => {
                rule("single-of-word", self.unary(op, Type::F32, y))
            }
            (&Op::Unary(op @ (FNeg | FAbs | Sqrt)), &[y]) => {
                let y = self.single(y)?;
                rule("unary-in-single", self.unary(op, Type::F32, y))
            }
            (&Op::Binary(op), &[a, b]) => {
                let (a, b) = self.both_single(a, b)?;
                rule("binary-in-single", self.binary(op, a, b))
            }
            _ => return None,
        })
    }

    pub fn float_binary(&mut self, op: Binary, flags: Flags, a: Value, b: Value) -> Option<Value> {
        let ty = self.f.ty(a);
        if let Some(y) = self.f.as_unary(b, FNeg).filter(|_| matches!(op, FAdd | FSub)) {
            return Some(rule(
                "add-negated-float",
                self.emit(Op::Binary(if op == FAdd { FSub } else { FAdd }), ty, flags, &[a, y]),
            ));
        }
        let number = float(ty, self.f.bits(b)?);
        match op {
            FMul | FDiv if number == 1.0 => Some(rule("float-times-one", a)),
            FMul | FDiv if number == -1.0 => Some(rule("float-times-minus-one", self.unary(FNeg, ty, a))),
            FAdd | FSub if number == 0.0 && number.is_sign_negative() == (op == FAdd) => {
                Some(rule("float-plus-zero", a))
            }
            FDiv if number.to_bits() << 12 == 0 && (1e-30..1e30).contains(&number.abs()) => {
                let reciprocal = self.f.constant(ty, float_bits(ty, number.recip()));
                Some(rule("float-reciprocal", self.binary(FMul, a, reciprocal)))
            }
            _ => None,
        }
    }
}
