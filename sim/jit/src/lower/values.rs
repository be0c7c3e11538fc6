//! The pure primitives, with the folding that makes moves, addresses and comparisons cost no operation of their own.

use tickrv_isa::register::{self, Register};
use tickrv_isa::{Binary, Precision, Unary};

use super::{Lowering, Truth};
use crate::ir::{Condition, Op, Operand, SignChange, Test, Var, VarSet};

/// How far back to look for the shift that an operation can absorb.
const PEEPHOLE: usize = 12;

/// The result of a node. The last four kinds are worked out only where they are used, and often never.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Constant(u32),
    Var(Var),
    Sum(Var, u32),
    Test(Test),
    NegatedFloat(Precision, Var),
    /// The high word and the low one.
    Pair(Operand, Operand),
}

impl Value {
    pub fn vars(self) -> VarSet {
        match self {
            Self::Constant(_) => 0,
            Self::Var(var) | Self::Sum(var, _) | Self::NegatedFloat(_, var) => var.bit(),
            Self::Pair(high, low) => Self::from(high).vars() | Self::from(low).vars(),
            Self::Test(test) => {
                let mut set = 0;
                test.each_use(|var| set |= var.bit());
                set
            }
        }
    }

    /// Whether it belongs in a float variable.
    pub fn is_float(self) -> bool {
        matches!(self, Self::NegatedFloat(..) | Self::Pair(..)) || matches!(self, Self::Var(var) if var.is_float())
    }

    pub fn as_sum(self) -> Option<(Var, u32)> {
        match self {
            Self::Var(var) => Some((var, 0)),
            Self::Sum(var, constant) => Some((var, constant)),
            _ => None,
        }
    }
}

impl From<Operand> for Value {
    fn from(operand: Operand) -> Self {
        match operand {
            Operand::Var(var) => Self::Var(var),
            Operand::Constant(constant) => Self::Constant(constant),
        }
    }
}

impl Lowering<'_> {
    pub(super) fn temporary(&mut self, is_float: bool) -> Var {
        let class = if is_float { Var::FLOAT_TEMPORARIES } else { Var::INTEGER_TEMPORARIES };
        let mut free = self.free_temporaries & class;
        if free == 0 {
            (self.too_large, free) = (self.insn().decoded.ok().map(|decoded| decoded.id), class);
        }
        let var = Var(free.trailing_zeros() as u8);
        self.free_temporaries &= !var.bit();
        var
    }

    #[inline]
    pub(super) fn define(&mut self, is_float: bool, op: impl FnOnce(Var) -> Op) -> Var {
        let to = self.temporary(is_float);
        self.push(op(to));
        to
    }

    #[inline]
    pub(super) fn read(&self, register: Register) -> Value {
        match self.renamed.iter().rfind(|it| it.0 == register) {
            _ if register == register::ZERO => Value::Constant(0),
            _ if register::is_float(register) => self.read_float(register),
            Some(&(_, value)) => value,
            None => self.state.facts.constant(register).map_or(Value::Var(Var(register)), Value::Constant),
        }
    }

    /// Works `value` out into `to`.
    pub(super) fn assign(&mut self, to: Var, value: Value) {
        let op = match value {
            Value::Var(from) if from == to => return,
            Value::Var(from) => Op::Move { to, from: Operand::Var(from) },
            Value::Constant(constant) => Op::Move { to, from: Operand::Constant(constant) },
            Value::NegatedFloat(precision, a) if to.is_float() => {
                Op::Sign { change: SignChange::Negate, precision, to, a }
            }
            Value::Pair(high, low) if to.is_float() => Op::Join { to, high, low },
            Value::NegatedFloat(..) | Value::Pair(..) => Op::Move { to, from: Operand::Var(self.float(value)) },
            _ if to.is_float() => Op::Move { to, from: self.integer(value) },
            Value::Sum(a, b) => Op::Binary { op: Binary::Add, to, a: Operand::Var(a), b: Operand::Constant(b) },
            Value::Test(test) => match test {
                // A bit that is already in its place.
                Test::Bits { value, mask: 1, any: true } => {
                    Op::Binary { op: Binary::And, to, a: Operand::Var(value), b: Operand::Constant(1) }
                }
                _ => Op::Set { to, test },
            },
        };
        self.push(op);
    }

    pub(super) fn copy(&mut self, value: Value, is_float: bool) -> Var {
        let to = self.temporary(is_float);
        self.assign(to, value);
        to
    }

    #[inline]
    pub(super) fn integer(&mut self, value: Value) -> Operand {
        match value {
            Value::Constant(constant) => Operand::Constant(constant),
            _ => Operand::Var(self.integer_var(value)),
        }
    }

    #[inline]
    pub(super) fn integer_var(&mut self, value: Value) -> Var {
        match value {
            Value::Var(var) if !var.is_float() => var,
            _ => self.copy(value, false),
        }
    }

    pub(super) fn float(&mut self, value: Value) -> Var {
        match value {
            Value::Var(var) if var.is_float() => var,
            _ => self.copy(value, true),
        }
    }

    pub(super) fn truth(&mut self, value: Value) -> Truth {
        match value {
            Value::Constant(constant) => Truth::Known(constant != 0),
            Value::Test(test) => Truth::If(test),
            _ => match self.compare(Condition::NotEqual, value, Value::Constant(0)) {
                Value::Test(test) => Truth::If(test),
                known => self.truth(known),
            },
        }
    }

    pub(super) fn add_constant(&mut self, value: Value, constant: u32) -> Value {
        self.binary(Binary::Add, value, Value::Constant(constant))
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        match self.truth(condition) {
            Truth::Known(holds) => [otherwise, then][usize::from(holds)],
            Truth::If(_) if then == otherwise => then,
            Truth::If(test) => {
                let (then, otherwise) = (self.integer(then), self.integer(otherwise));
                Value::Var(self.define(false, |to| Op::Select { to, test, then, otherwise }))
            }
        }
    }

    pub(super) fn unary(&mut self, op: Unary, value: Value) -> Value {
        match (op, value) {
            (_, Value::Constant(constant)) => Value::Constant(op.apply(constant)),
            (Unary::FloatNegate, _) => self.negated(Precision::Single, value),
            _ => {
                let a = self.integer_var(value);
                Value::Var(self.define(false, |to| Op::Unary { op, to, a }))
            }
        }
    }

    fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        let is_zero_test = b == Value::Constant(0) && matches!(condition, Condition::Equal | Condition::NotEqual);
        let any = condition == Condition::NotEqual;
        Value::Test(match (a, self.function.ops.last()) {
            (Value::Constant(_), _) => return self.compare(condition.swapped(), b, a),
            (Value::Test(test), _) if is_zero_test => [test.negated(), test][usize::from(any)],
            (
                Value::Var(var),
                Some(&Op::Binary { op: Binary::And, to, a: Operand::Var(value), b: Operand::Constant(mask) }),
            ) if is_zero_test && to == var && !to.is_guest() && self.free_temporaries & value.bit() == 0 => {
                Test::Bits { value, mask, any }
            }
            _ => Test::Compare(condition, self.integer_var(a), self.integer(b)),
        })
    }

    /// The shift by a constant that gave a register its value, if the shift's operand still holds the same. One that
    /// overwrote its operand counts only if nothing has seen its result, and `overwritten` is about to replace that.
    fn shift_of(&self, value: Value, overwritten: Var) -> Option<(usize, Binary, Var, u32)> {
        let Value::Var(var) = value else { return None };
        let (ops, mut written, mut is_seen) = (&self.function.ops, 0, false);
        for (index, op) in ops.iter().enumerate().rev().take(PEEPHOLE) {
            match *op {
                Op::Binary { op, to, a: Operand::Var(a), b: Operand::Constant(count @ 1..32) } if to == var => {
                    let is_intact = if a == to { !is_seen && overwritten == to } else { written & a.bit() == 0 };
                    return (is_intact && a.is_guest()).then_some((index, op, a, count));
                }
                Op::Label { .. } | Op::Entry(_) | Op::Transfer { .. } | Op::SlowPath(_) => break,
                Op::Branch { .. } => is_seen = true,
                _ => match op.defines() {
                    Some(to) if to == var => break,
                    to => written |= to.map_or(0, Var::bit),
                },
            }
            op.each_use(|used| is_seen |= used == var);
        }
        None
    }

    /// One operation for an instruction and the shifts before it, where RV32I needs two or three. `to` is the register
    /// that the result goes to at once.
    pub(super) fn fused(&mut self, op: Binary, a: Value, b: Value, to: Var) -> Option<Op> {
        use Binary::*;
        if !matches!(op, Add | Or | Xor | ShiftRight | ShiftRightSigned) || a == b {
            return None;
        }
        let shift_of = |value: Value| (value.vars() & self.shifted != 0).then(|| self.shift_of(value, to)).flatten();
        let (first, second) = (shift_of(a), shift_of(b));
        let is_integer = |value: Value| matches!(value, Value::Var(var) if !var.is_float());
        let operand = |value: Value| match value {
            Value::Constant(constant) => Some(Operand::Constant(constant)),
            _ => value.as_sum().filter(|_| is_integer(value)).map(|(var, _)| Operand::Var(var)),
        };
        let (absorbed, fused) = match (op, first, second) {
            (Add | Or | Xor, Some(left @ (_, ShiftLeft, ..)), Some(right @ (_, ShiftRight, ..)))
            | (Add | Or | Xor, Some(right @ (_, ShiftRight, ..)), Some(left @ (_, ShiftLeft, ..)))
                if left.2 == right.2 && left.3 + right.3 == 32 && left.2 != to =>
            {
                (None, Op::Binary { op: RotateRight, to, a: Operand::Var(left.2), b: Operand::Constant(right.3) })
            }
            (Add, Some((at, ShiftLeft, index, shift @ ..=3)), _) => {
                (Some(at), Op::ScaledAdd { to, base: operand(b)?, index, shift: shift as u8 })
            }
            (Add, _, Some((at, ShiftLeft, index, shift @ ..=3))) => {
                (Some(at), Op::ScaledAdd { to, base: operand(a)?, index, shift: shift as u8 })
            }
            (ShiftRight, Some((at, ShiftLeft, a, count)), _) if b == Value::Constant(count) => {
                (Some(at), Op::Binary { op: And, to, a: Operand::Var(a), b: Operand::Constant(u32::MAX >> count) })
            }
            (ShiftRightSigned, Some((at, ShiftLeft, a, count @ (16 | 24))), _) if b == Value::Constant(count) => {
                (Some(at), Op::Unary { op: if count == 16 { Unary::SignExtend16 } else { Unary::SignExtend8 }, to, a })
            }
            _ => return None,
        };
        // A shift that is left goes too if nothing else needs it.
        if let Some(shift) = absorbed.map(|at| &mut self.function.ops[at])
            && matches!(*shift, Op::Binary { to, a, .. } if a == Operand::Var(to))
        {
            *shift = Op::Nothing;
        }
        Some(fused)
    }

    /// Code often wants the remainder too, and then divides only once.
    fn quotient(&mut self, a: Value, b: Value, is_signed: bool) -> Value {
        if let Value::Constant(divisor @ 2..0x8000_0000) = b {
            return self.divide_by(a, divisor, is_signed);
        }
        let (dividend, divisor) = (self.integer_var(a), self.integer_var(b));
        let division = Some((dividend, divisor, is_signed));
        if self.state.facts.division != division {
            // The host traps on a divisor of 0 and may on one of -1, so the slow path takes those.
            let start = u32::from(is_signed).wrapping_neg();
            let is_unsafe = Test::Range { value: divisor, start, shift: 0, last: is_signed.into(), inside: true };
            self.require(Value::Test(is_unsafe), false);
            let op = if is_signed { Binary::DivideSigned } else { Binary::Divide };
            self.push(Op::Binary { op, to: Var::QUOTIENT, a: Operand::Var(dividend), b: Operand::Var(divisor) });
            self.state.facts.division = division.filter(|_| dividend.is_guest() && divisor.is_guest());
        }
        Value::Var(self.copy(Value::Var(Var::QUOTIENT), false))
    }

    /// Multiplies by the reciprocal, after Granlund and Montgomery.
    fn divide_by(&mut self, dividend: Value, divisor: u32, is_signed: bool) -> Value {
        use {Binary::*, Value::Constant};
        let (bits, divisor) = (divisor.next_power_of_two().ilog2(), u64::from(divisor));
        let dividend = self.integer(dividend).into();
        if is_signed {
            let reciprocal = Constant(((1 << (31 + bits)) / divisor + 1) as u32);
            let high = self.binary(MultiplyHighSignedUnsigned, dividend, reciprocal);
            let floor = self.binary(ShiftRightSigned, high, Constant(bits - 1));
            let sign = self.binary(ShiftRight, dividend, Constant(31));
            return self.binary(Add, floor, sign);
        }
        let high =
            self.binary(MultiplyHigh, dividend, Constant(((((1 << bits) - divisor) << 32) / divisor + 1) as u32));
        let rest = self.binary(Subtract, dividend, high);
        let half = self.binary(ShiftRight, rest, Constant(1));
        let sum = self.binary(Add, high, half);
        self.binary(ShiftRight, sum, Constant(bits - 1))
    }

    pub(super) fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        use {Binary::*, Value::Constant};
        let mut select = |condition: Condition| {
            let (a, b) = (self.integer(a).into(), self.integer(b).into());
            let holds = self.compare(condition, a, b);
            self.select(holds, a, b)
        };
        match (op, a, b) {
            (_, Constant(a), Constant(b)) => Constant(op.apply(a, b)),
            (Min, ..) => select(Condition::Below),
            (Max, ..) => select(Condition::Above),
            (MinSigned, ..) => select(Condition::Less),
            (MaxSigned, ..) => select(Condition::Greater),
            (Add | Multiply | And | Or | Xor, Constant(_), _) => self.binary(op, b, a),
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, _, Constant(0)) => a,
            (And, _, Constant(0)) => b,
            (And, _, Constant(u32::MAX)) => a,
            (Add, Value::Sum(var, first), Constant(second)) => Value::Sum(var, first.wrapping_add(second)),
            (Add, _, Constant(constant)) => Value::Sum(self.integer_var(a), constant),
            (Subtract, _, Constant(constant)) => self.add_constant(a, constant.wrapping_neg()),
            (CopySign | And | Or, ..) if a == b => a,
            (Equal, ..) => self.compare(Condition::Equal, a, b),
            (NotEqual, ..) => self.compare(Condition::NotEqual, a, b),
            (Less, ..) => self.compare(Condition::Below, a, b),
            (LessOrEqual, ..) => self.compare(Condition::BelowOrEqual, a, b),
            (LessSigned, ..) => self.compare(Condition::Less, a, b),
            (LessOrEqualSigned, ..) => self.compare(Condition::LessOrEqual, a, b),
            (RotateLeft, ..) => {
                let count = self.binary(Subtract, Constant(0), b);
                self.binary(RotateRight, a, count)
            }
            (RotateRight, _, Value::Var(_) | Value::Sum(..) | Value::Test(_) | Value::NegatedFloat(..)) => {
                let rest = self.binary(Subtract, Constant(0), b);
                let (low, high) = (self.binary(ShiftRight, a, b), self.binary(ShiftLeft, a, rest));
                self.binary(Or, low, high)
            }
            (Divide | DivideSigned, ..) => self.quotient(a, b, op == DivideSigned),
            (Remainder | RemainderSigned, ..) => {
                let quotient = self.quotient(a, b, op == RemainderSigned);
                let product = self.binary(Multiply, quotient, b);
                self.binary(Subtract, a, product)
            }
            (CopySign, ..) => self.with_sign(Precision::Single, a, b, SignChange::Copy),
            (XorSign, ..) => self.with_sign(Precision::Single, a, b, SignChange::Xor),
            _ => {
                let (a, b) = (self.integer(a), self.integer(b));
                Value::Var(self.define(false, |to| Op::Binary { op, to, a, b }))
            }
        }
    }
}
