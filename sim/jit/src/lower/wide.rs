//! Values of 64 bits, and the boxes around singles. A box costs nothing until the guest has used a double.

use tickrv_isa::register::{self, Register};
use tickrv_isa::{Binary, Precision, Wide};

use super::Lowering;
use super::values::Value;
use crate::ir::{Op, Operand, SignChange, Var};

pub const BOX: Operand = Operand::Constant(u32::MAX);

fn float_bit(register: Register) -> u32 {
    1 << (register - register::F0)
}

impl Lowering<'_> {
    pub(super) fn read_float(&self, register: Register) -> Value {
        let holds_single = !self.function.has_doubles || self.state.facts.boxed & float_bit(register) != 0;
        if holds_single { Value::Pair(BOX, Operand::Var(Var(register))) } else { Value::Var(Var(register)) }
    }

    /// Notes a write to a float register, and gives as much of the value as must be written.
    pub(super) fn written_float(&mut self, register: Register, value: Value) -> Value {
        self.state.facts.boxed &= !float_bit(register);
        let Value::Pair(BOX, low) = value else { return value };
        self.state.facts.boxed |= float_bit(register);
        if self.function.has_doubles { value } else { low.into() }
    }

    /// A word, in whichever kind of variable it is.
    fn word(&mut self, value: Value) -> Operand {
        match value {
            Value::Var(_) | Value::NegatedFloat(..) if value.is_float() => Operand::Var(self.float(value)),
            _ => self.integer(value),
        }
    }

    pub(super) fn wide(&mut self, op: Wide, a: Value, b: Value) -> Value {
        match (op, a) {
            (Wide::Join, _) => Value::Pair(self.integer(a), self.word(b)),
            (Wide::Box, _) => Value::Pair(BOX, self.word(a)),
            (Wide::High, Value::Pair(high, _)) => high.into(),
            (Wide::High, _) => {
                let a = self.float(a);
                Value::Var(self.define(false, |to| Op::High { to, a }))
            }
            (Wide::Low, Value::Pair(_, low)) | (Wide::Unbox, Value::Pair(BOX, low)) => low.into(),
            (Wide::Low, Value::NegatedFloat(Precision::Double, var)) => Value::Var(var),
            (Wide::Low, _) => a,
            // Compiled programs never read a double as a single, so the slow path gives the NaN.
            (Wide::Unbox, _) => {
                let high = self.wide(Wide::High, a, a);
                let is_boxed = self.binary(Binary::Equal, high, BOX.into());
                self.require(is_boxed, true);
                if let Value::Var(Var(register @ 32..64)) = a {
                    self.state.facts.boxed |= float_bit(register);
                }
                self.wide(Wide::Low, a, a)
            }
            (Wide::FloatNegate, _) => self.negated(Precision::Double, a),
            (Wide::CopySign, _) if a == b => a,
            (Wide::CopySign, _) => self.with_sign(Precision::Double, a, b, SignChange::Copy),
            (Wide::XorSign, _) => self.with_sign(Precision::Double, a, b, SignChange::Xor),
        }
    }

    pub(super) fn negated(&mut self, precision: Precision, value: Value) -> Value {
        match value {
            Value::NegatedFloat(_, var) => Value::Var(var),
            _ => Value::NegatedFloat(precision, self.float(value)),
        }
    }

    pub(super) fn with_sign(
        &mut self,
        precision: Precision,
        a: Value,
        b: Value,
        change: fn(Var) -> SignChange,
    ) -> Value {
        let (a, change) = (self.float(a), change(self.float(b)));
        Value::Var(self.define(true, |to| Op::Sign { change, precision, to, a }))
    }
}
