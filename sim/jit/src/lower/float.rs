//! Float operations.
//!
//! With the host's flags, the host does the arithmetic and accrues the flags, which agree with RISC-V's unless a NaN is
//! involved. So a NaN result is a failed guard, and the slow path runs the instruction again. Its flags are raised
//! twice, which does no harm.
//!
//! Without them, the host's result stands if it is safely normal and the inexact flag is set already, so that no flag
//! can be missed. All other cases call the software arithmetic.

use tickrv_float::{INEXACT, Rounding};
use tickrv_isa::{Binary, FloatOp, Precision, Wide};

use super::Lowering;
use super::values::Value;
use crate::frame::FLAGS;
use crate::ir::{Op, Predicate, Target, Test, Var};

impl Lowering<'_> {
    /// The mode that the host's FPU is in.
    fn host_rounding(&self) -> Rounding {
        let frm = self.machine.graph().context(self.vertex().key).flags.float.rounding();
        frm.filter(|&mode| self.floats.host_flags && mode != Rounding::NearestMaxMagnitude)
            .unwrap_or(Rounding::NearestEven)
    }

    pub(super) fn float_operation(&mut self, op: FloatOp, precision: Precision, values: [Value; 3]) -> Value {
        use FloatOp::*;
        let (rounding, has_flags) = (self.insn().rounding, self.floats.host_flags);
        let is_host_mode = rounding == self.host_rounding() || op.is_exact(precision);
        let to = self.temporary(op.gives_float());
        match op {
            Equal | Less | LessOrEqual | Min | Max => {
                // Without NaNs, these raise no flag and need no rounding.
                let [a, b] = [0, 1].map(|index| self.float(values[index]));
                self.fail_if(Predicate::Unordered(precision, a, b));
                self.on_host(op, precision, to, [a, b, a].map(Value::Var));
            }
            ToSigned | ToUnsigned if has_flags && (is_host_mode || rounding == Rounding::TowardZero) => {
                let (shift, limit) = if op == ToSigned { (1, 2f64.powi(31)) } else { (0, 2f64.powi(32)) };
                // A double just below the limit may round up to it.
                let limit = if precision == Precision::Single {
                    (limit as f32).to_bits()
                } else {
                    (limit.to_bits() >> 32) as u32 - 1
                };
                let top = self.top_word(precision, values[0]);
                let magnitude = self.binary(Binary::ShiftLeft, top, Value::Constant(shift));
                let fits = self.binary(Binary::Less, magnitude, Value::Constant(limit << shift));
                self.require(fits, true);
                self.on_host(op, precision, to, values);
            }
            ToSigned | ToUnsigned | Classify => self.in_software(op, precision, to, values),
            _ if !is_host_mode || op == MultiplyAdd && !self.floats.has_fma => {
                self.in_software(op, precision, to, values)
            }
            FromSigned | FromUnsigned if has_flags || op.is_exact(precision) => self.on_host(op, precision, to, values),
            _ if has_flags => {
                self.on_host(op, precision, to, values);
                self.fail_if(Predicate::Unordered(precision, to, to));
            }
            _ => self.portably(op, precision, to, values),
        }
        Value::Var(to)
    }

    /// The word that has a float's sign and exponent.
    fn top_word(&mut self, precision: Precision, value: Value) -> Value {
        if precision == Precision::Single { value } else { self.wide(Wide::High, value, value) }
    }

    fn on_host(&mut self, op: FloatOp, precision: Precision, to: Var, values: [Value; 3]) {
        let (mut arguments, mut negates) = ([to; 3], [false; 2]);
        for (index, &value) in values[..op.arity()].iter().enumerate() {
            arguments[index] = match (op, value) {
                (FloatOp::FromSigned | FloatOp::FromUnsigned, _) => self.integer_var(value),
                (FloatOp::MultiplyAdd, Value::NegatedFloat(_, var)) => {
                    negates[index / 2] ^= true;
                    var
                }
                _ => self.float(value),
            };
        }
        self.function.uses_host_flags |= self.floats.host_flags;
        let truncates = self.insn().rounding == Rounding::TowardZero;
        self.push(Op::Float { op, precision, to, arguments, negates, truncates });
    }

    fn in_software(&mut self, op: FloatOp, precision: Precision, to: Var, values: [Value; 3]) {
        let mut arguments = [to; 3];
        for (argument, &value) in arguments.iter_mut().zip(&values[..op.arity()]) {
            *argument = if value.is_float() { self.float(value) } else { self.integer_var(value) };
        }
        self.push(Op::SoftFloat { op, precision, rounding: self.insn().rounding, to, arguments });
    }

    fn portably(&mut self, op: FloatOp, precision: Precision, to: Var, values: [Value; 3]) {
        let (least, greatest) = match precision {
            Precision::Single => (f32::MIN_POSITIVE.to_bits(), f32::MAX.to_bits()),
            Precision::Double => [f64::MIN_POSITIVE, f64::MAX].map(|it| (it.to_bits() >> 32) as u32).into(),
        };
        let [software, done] = [(); 2].map(|()| self.function.new_label());
        let flags = self.load_word(FLAGS);
        let is_exact = Test::Bits { value: self.integer_var(flags), mask: INEXACT, any: false };
        self.branch(Predicate::Test(is_exact), Target::Label(software));
        self.on_host(op, precision, to, values);
        let top = self.top_word(precision, Value::Var(to));
        let magnitude = self.binary(Binary::And, top, Value::Constant(i32::MAX as u32));
        // The smallest normal number may have been rounded up from a tiny one.
        let (start, last) = (least + 1, greatest - least - 1);
        let is_safe = Test::Range { value: self.integer_var(magnitude), start, shift: 0, last, inside: true };
        self.branch(Predicate::Test(is_safe), Target::Label(done));
        self.bind(software);
        self.in_software(op, precision, to, values);
        self.bind(done);
    }
}
