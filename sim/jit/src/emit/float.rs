//! Float operations.
//!
//! On x86-64 the host does the arithmetic and accrues the flags, which agree with RISC-V's unless a NaN is involved.
//! A NaN spreads through arithmetic, so only the ends of chains are tested, before anything can see them, and the
//! interpreter redoes the stretch. Its flags are raised twice, which does no harm. The test also keeps an operation
//! alive whose result is never used.
//!
//! Elsewhere the host's result stands if it is safely normal and the inexact flag is set already, so that no flag can
//! be missed. All other cases call the software arithmetic.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use tickrv_float::{INEXACT, Rounding};
use tickrv_isa::FloatOp;

use super::state::{FLAGS, Test, Word, offset_of};
use super::{Emitter, arguments};

impl Emitter<'_> {
    pub fn test_for_nans(&mut self) {
        for pair in std::mem::take(&mut self.untested).chunks(2) {
            self.retreat_if(Test::Float(FloatCC::Unordered, pair[0], pair[pair.len() - 1]));
        }
    }

    pub fn float_operation(&mut self, op: FloatOp, words: [Word; 3]) -> Word {
        let vertex = &self.region.vertices[self.at];
        let rounding = vertex.step.rounding;
        let host_rounding = if self.environment.host_flags { vertex.host_rounding } else { Rounding::NearestEven };
        let is_possible = op != FloatOp::MultiplyAdd || self.environment.has_fma;
        let is_fast = is_possible && rounding == host_rounding;
        match op {
            FloatOp::Equal | FloatOp::Less | FloatOp::LessOrEqual | FloatOp::Min | FloatOp::Max => {
                self.compare(op, words)
            }
            FloatOp::ToSigned | FloatOp::ToUnsigned
                if self.environment.host_flags && rounding == Rounding::TowardZero =>
            {
                self.truncate(op == FloatOp::ToSigned, words[0])
            }
            FloatOp::ToSigned | FloatOp::ToUnsigned | FloatOp::Classify => self.in_software(op, words),
            _ if !is_fast => self.in_software(op, words),
            _ if self.environment.host_flags => {
                let result = self.on_host(op, words);
                self.untested.retain(|value| !words[..op.arity()].contains(&Word::Float(*value)));
                self.untested.push(result);
                self.uses_host_flags = true;
                Word::Float(result)
            }
            _ => self.portably(op, words),
        }
    }

    fn on_host(&mut self, op: FloatOp, words: [Word; 3]) -> Value {
        if matches!(op, FloatOp::FromSigned | FloatOp::FromUnsigned) {
            let value = self.integer(words[0]);
            let value = if op == FloatOp::FromSigned { value } else { self.cursor.ins().uextend(I64, value) };
            return self.cursor.ins().fcvt_from_sint(F32, value);
        }
        let [a, b, c] = words.map(|word| self.float(word));
        let ins = self.cursor.ins();
        match op {
            FloatOp::Add => ins.fadd(a, b),
            FloatOp::Subtract => ins.fsub(a, b),
            FloatOp::Multiply => ins.fmul(a, b),
            FloatOp::Divide => ins.fdiv(a, b),
            FloatOp::SquareRoot => ins.sqrt(a),
            _ => ins.fma(a, b, c),
        }
    }

    /// Without NaNs, these raise no flag and need no rounding.
    fn compare(&mut self, op: FloatOp, words: [Word; 3]) -> Word {
        let (a, b) = (self.float(words[0]), self.float(words[1]));
        self.retreat_if(Test::Float(FloatCC::Unordered, a, b));
        self.untested.retain(|value| *value != a && *value != b);
        match op {
            FloatOp::Equal => Word::Test(Test::Float(FloatCC::UnorderedOrEqual, a, b)),
            FloatOp::Less => Word::Test(Test::Float(FloatCC::LessThan, a, b)),
            FloatOp::LessOrEqual => Word::Test(Test::Float(FloatCC::LessThanOrEqual, a, b)),
            FloatOp::Min => Word::Float(self.cursor.ins().fmin(a, b)),
            _ => Word::Float(self.cursor.ins().fmax(a, b)),
        }
    }

    fn truncate(&mut self, is_signed: bool, word: Word) -> Word {
        let value = self.float(word);
        let (below, above) = if is_signed { (-(2f32.powi(31)), 2f32.powi(31)) } else { (-1.0, 2f32.powi(32)) };
        for (condition, bound) in
            [(FloatCC::UnorderedOrLessThanOrEqual, below), (FloatCC::UnorderedOrGreaterThanOrEqual, above)]
        {
            let bound = self.cursor.ins().f32const(bound);
            self.retreat_if(Test::Float(condition, value, bound));
        }
        self.untested.retain(|known| *known != value);
        self.uses_host_flags = true;
        // This form could trap, so Cranelift keeps it, and its flag, even if the result is not used.
        let result = self.cursor.ins().fcvt_to_sint(I64, value);
        Word::Integer(self.cursor.ins().ireduce(I32, result))
    }

    fn portably(&mut self, op: FloatOp, words: [Word; 3]) -> Word {
        const MIN_NORMAL: i64 = f32::MIN_POSITIVE.to_bits() as i64;
        const INFINITY: i64 = f32::INFINITY.to_bits() as i64;
        let (unsafe_block, done) = (self.cold_block(), self.block());
        let result = self.cursor.func.dfg.append_block_param(done, F32);
        self.in_block(unsafe_block, |this| {
            let word = this.in_software(op, words);
            let value = this.float(word);
            this.cursor.ins().jump(done, &arguments(&[value]));
        });
        let flags = self.cursor.ins().load(I32, MemFlagsData::trusted(), self.base, offset_of(FLAGS));
        let (inexact, zero) = (self.cursor.ins().band_imm_u(flags, i64::from(INEXACT)), self.narrow(0));
        self.leave_if(Test::Integer(IntCC::Equal, inexact, zero), unsafe_block);
        let quick = self.on_host(op, words);
        // The smallest normal number may have been rounded up from a tiny one.
        let bits = self.integer(Word::Float(quick));
        let magnitude = self.cursor.ins().band_imm_u(bits, i64::from(i32::MAX));
        let excess = self.cursor.ins().iadd_imm_s(magnitude, -MIN_NORMAL - 1);
        let limit = self.narrow((INFINITY - MIN_NORMAL - 1) as u32);
        self.leave_if(Test::Integer(IntCC::UnsignedGreaterThanOrEqual, excess, limit), unsafe_block);
        self.cursor.ins().jump(done, &arguments(&[quick]));
        self.cursor.goto_bottom(done);
        Word::Float(result)
    }

    fn in_software(&mut self, op: FloatOp, words: [Word; 3]) -> Word {
        let [a, b, c] = words.map(|word| self.integer(word));
        let flags = self.cursor.ins().iadd_imm_s(self.base, i64::from(offset_of(FLAGS)));
        let (op, rounding) = (self.narrow(op as u32), self.narrow(self.region.vertices[self.at].step.rounding as u32));
        Word::Integer(self.call_helper(self.environment.helpers.float, &[flags, op, rounding, a, b, c], I32))
    }
}
