//! Float operations.
//!
//! With the host's flags, the host does the arithmetic and accrues the flags, which agree with RISC-V's unless a NaN is
//! involved. So a NaN result is a failed guard, and the slow path runs the instruction again. Its flags are raised
//! twice, which does no harm.
//!
//! Without them, the host's result stands if it is safely normal and the inexact flag is set already, so that no flag
//! can be missed. All other cases call the software arithmetic.

use tickrv_float::{INEXACT, Rounding};
use tickrv_isa::{Binary, FloatOp};

use super::Lowering;
use super::values::Value;
use crate::frame::FLAGS;
use crate::ir::{Op, Predicate, Target, Test, Var};

impl Lowering<'_> {
    /// The mode that the host's FPU is in.
    fn host_rounding(&self) -> Rounding {
        let frm = self.machine.graph().context(self.vertex().key).float.rounding();
        frm.filter(|&mode| self.floats.host_flags && mode != Rounding::NearestMaxMagnitude)
            .unwrap_or(Rounding::NearestEven)
    }

    pub(super) fn float_operation(&mut self, op: FloatOp, values: [Value; 3]) -> Value {
        use FloatOp::*;
        let (rounding, has_flags) = (self.insn().rounding, self.floats.host_flags);
        let is_host_mode = rounding == self.host_rounding();
        let to = self.temporary(op.gives_float());
        match op {
            Equal | Less | LessOrEqual | Min | Max => {
                // Without NaNs, these raise no flag and need no rounding.
                let [a, b] = [0, 1].map(|index| self.float(values[index]));
                self.fail_if(Predicate::Unordered(a, b));
                self.on_host(op, to, [a, b, a].map(Value::Var));
            }
            ToSigned | ToUnsigned if has_flags && (is_host_mode || rounding == Rounding::TowardZero) => {
                let (shift, limit) = if op == ToSigned { (1, 2f32.powi(31)) } else { (0, 2f32.powi(32)) };
                let magnitude = self.binary(Binary::ShiftLeft, values[0], Value::Constant(shift));
                let fits = self.binary(Binary::Less, magnitude, Value::Constant(limit.to_bits() << shift));
                self.require(fits, true);
                self.on_host(op, to, values);
            }
            ToSigned | ToUnsigned | Classify => self.in_software(op, to, values),
            _ if !is_host_mode || op == MultiplyAdd && !self.floats.has_fma => self.in_software(op, to, values),
            FromSigned | FromUnsigned if has_flags => self.on_host(op, to, values),
            _ if has_flags => {
                self.on_host(op, to, values);
                self.fail_if(Predicate::Unordered(to, to));
            }
            _ => self.portably(op, to, values),
        }
        Value::Var(to)
    }

    fn on_host(&mut self, op: FloatOp, to: Var, values: [Value; 3]) {
        let (mut arguments, mut negates) = ([to; 3], [false; 2]);
        for (index, &value) in values[..op.arity()].iter().enumerate() {
            arguments[index] = match (op, value) {
                (FloatOp::FromSigned | FloatOp::FromUnsigned, _) => self.integer_var(value),
                (FloatOp::MultiplyAdd, Value::NegatedFloat(var)) => {
                    negates[index / 2] ^= true;
                    var
                }
                _ => self.float(value),
            };
        }
        self.function.uses_host_flags |= self.floats.host_flags;
        let truncates = self.insn().rounding == Rounding::TowardZero;
        self.push(Op::Float { op, to, arguments, negates, truncates });
    }

    fn in_software(&mut self, op: FloatOp, to: Var, values: [Value; 3]) {
        let mut arguments = [to; 3];
        for (argument, &value) in arguments.iter_mut().zip(&values[..op.arity()]) {
            *argument = if let Value::Var(var) = value { var } else { self.integer_var(value) };
        }
        self.push(Op::SoftFloat { op, rounding: self.insn().rounding, to, arguments });
    }

    fn portably(&mut self, op: FloatOp, to: Var, values: [Value; 3]) {
        const MIN_NORMAL: u32 = f32::MIN_POSITIVE.to_bits();
        let [software, done] = [(); 2].map(|()| self.function.new_label());
        let flags = self.load_word(FLAGS);
        let is_exact = Test::Bits { value: self.integer_var(flags), mask: INEXACT, any: false };
        self.branch(Predicate::Test(is_exact), Target::Label(software));
        self.on_host(op, to, values);
        let magnitude = self.binary(Binary::And, Value::Var(to), Value::Constant(i32::MAX as u32));
        // The smallest normal number may have been rounded up from a tiny one.
        let (start, last) = (MIN_NORMAL + 1, f32::MAX.to_bits() - MIN_NORMAL - 1);
        let is_safe = Test::Range { value: self.integer_var(magnitude), start, shift: 0, last, inside: true };
        self.branch(Predicate::Test(is_safe), Target::Label(done));
        self.bind(software);
        self.in_software(op, to, values);
        self.bind(done);
    }
}
