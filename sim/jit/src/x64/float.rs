//! Float operations, in AVX's scalar forms.

use tickrv_float::Rounding;
use tickrv_isa::{FloatOp, Precision};

use super::Emitter;
use super::allocator::regs_in;
use super::assembler::{BASE, FLOAT_SCRATCH, Memory, Place, R8, RAX, RCX, RDX, RSI, Source, at, emit, xmm};
use crate::backend::Helpers;
use crate::frame::in_frame;
use crate::ir::{Condition, Operand, SignChange, Var};

/// Encodes the first of two instructions for singles, and the second for doubles.
macro_rules! scalar {
    ($asm:expr, $precision:expr, $single:ident $double:ident($($operand:expr),*)) => {
        match $precision {
            Precision::Single => emit!($asm, $single($($operand),*)),
            Precision::Double => emit!($asm, $double($($operand),*)),
        }
    };
}

/// One of [`crate::frame::Frame::MASKS`].
fn mask(index: i32) -> Memory {
    at(BASE, in_frame!(masks) + 8 * index)
}

impl Emitter<'_> {
    pub(super) fn compare_floats(&mut self, precision: Precision, a: Var, b: Var) {
        let (a, b) = (self.reg_or_scratch(a), self.place(b));
        scalar!(self.asm, precision, vucomiss_a vucomisd_a(xmm(a), b));
    }

    pub(super) fn change_sign(&mut self, change: SignChange, precision: Precision, to: Var, a: Var) {
        let (a, sign, scratch) = (xmm(self.reg(a)), mask(precision as i32), xmm(FLOAT_SCRATCH));
        let (SignChange::Copy(b) | SignChange::Xor(b)) = change else {
            let reg = self.result(to, true);
            emit!(self.asm, vxorps_b(xmm(reg), a, sign));
            return self.define(to, reg);
        };
        let mut flips = xmm(self.reg(b));
        let reg = self.result(to, true);
        if let SignChange::Copy(_) = change {
            emit!(self.asm, vxorps_b(scratch, a, flips));
            flips = scratch;
        }
        emit!(self.asm, vandps_b(scratch, flips, sign));
        emit!(self.asm, vxorps_b(xmm(reg), a, scratch));
        self.define(to, reg);
    }

    pub(super) fn join(&mut self, to: Var, high: Operand, low: Operand) {
        const BOX: i32 = 2;
        let (high, low) = (self.source(high), self.source(low));
        let reg = self.result(to, true);
        let from = if let Source::Place(Place::Reg(from @ FLOAT_SCRATCH..)) = low { from } else { reg };
        self.asm.mov(from, low);
        match high {
            Source::Immediate(u32::MAX) => emit!(self.asm, vorps_b(xmm(reg), xmm(from), mask(BOX))),
            Source::Immediate(_) => {
                self.asm.mov(RAX, high);
                emit!(self.asm, vpinsrd_b(xmm(reg), xmm(from), RAX, 1));
            }
            Source::Place(high) => emit!(self.asm, vpinsrd_b(xmm(reg), xmm(from), high, 1)),
        }
        self.define(to, reg);
    }

    pub(super) fn high(&mut self, to: Var, a: Var) {
        let a = self.place(a);
        let reg = self.result(to, true);
        match a {
            Place::Reg(a) => emit!(self.asm, vpextrd_a(reg, xmm(a), 1)),
            Place::Home(offset) | Place::WideHome(offset) => self.asm.mov(reg, Source::Place(Place::Home(offset + 4))),
        }
        self.define(to, reg);
    }

    pub(super) fn float(
        &mut self,
        op: FloatOp,
        precision: Precision,
        to: Var,
        [a, b, c]: [Var; 3],
        negates: [bool; 2],
        truncates: bool,
    ) {
        use FloatOp::*;
        let scratch = xmm(FLOAT_SCRATCH);
        let reg = match op {
            MultiplyAdd => return self.multiply_add(precision, to, [a, b, c], negates),
            Add | Subtract | Multiply | Divide => {
                let (a, b) = (xmm(self.reg_or_scratch(a)), self.place(b));
                let reg = self.result(to, true);
                match op {
                    Add => scalar!(self.asm, precision, vaddss_b vaddsd_b(xmm(reg), a, b)),
                    Subtract => scalar!(self.asm, precision, vsubss_b vsubsd_b(xmm(reg), a, b)),
                    Multiply => scalar!(self.asm, precision, vmulss_b vmulsd_b(xmm(reg), a, b)),
                    _ => scalar!(self.asm, precision, vdivss_b vdivsd_b(xmm(reg), a, b)),
                }
                reg
            }
            SquareRoot | Convert => {
                let a = xmm(self.reg_or_scratch(a));
                let reg = self.result(to, true);
                match op {
                    SquareRoot => scalar!(self.asm, precision, vsqrtss_b vsqrtsd_b(xmm(reg), a, a)),
                    _ => scalar!(self.asm, precision, vcvtsd2ss_b vcvtss2sd_b(xmm(reg), a, a)),
                }
                reg
            }
            // Of two zeros the host gives the second, so both orders together give the right sign.
            Min | Max => {
                let (a, b) = (xmm(self.reg(a)), xmm(self.reg(b)));
                let reg = self.result(to, false);
                if op == Min {
                    scalar!(self.asm, precision, vminss_b vminsd_b(scratch, a, b));
                    scalar!(self.asm, precision, vminss_b vminsd_b(xmm(reg), b, a));
                    emit!(self.asm, vorps_b(xmm(reg), xmm(reg), scratch));
                } else {
                    scalar!(self.asm, precision, vmaxss_b vmaxsd_b(scratch, a, b));
                    scalar!(self.asm, precision, vmaxss_b vmaxsd_b(xmm(reg), b, a));
                    emit!(self.asm, vandps_b(xmm(reg), xmm(reg), scratch));
                }
                reg
            }
            Equal | Less | LessOrEqual => {
                self.compare_floats(precision, a, b);
                let reg = self.result(to, true);
                let condition = match op {
                    Equal => Condition::Equal,
                    Less => Condition::Below,
                    _ => Condition::BelowOrEqual,
                };
                self.asm.set(condition, reg);
                reg
            }
            ToSigned | ToUnsigned => {
                let a = self.place(a);
                let reg = self.result(to, true);
                match (op, truncates) {
                    (ToSigned, true) => scalar!(self.asm, precision, vcvttss2si_a vcvttsd2si_a(reg, a)),
                    (ToSigned, false) => scalar!(self.asm, precision, vcvtss2si_a vcvtsd2si_a(reg, a)),
                    (_, true) => scalar!(self.asm, precision, vcvttss2si_aq vcvttsd2si_aq(reg, a)),
                    (_, false) => scalar!(self.asm, precision, vcvtss2si_aq vcvtsd2si_aq(reg, a)),
                }
                reg
            }
            FromSigned | FromUnsigned => {
                let a = self.reg_or_scratch(a);
                let reg = self.result(to, true);
                // The conversion keeps the rest of its register, and would wait for it.
                self.asm.mov(reg, Source::Immediate(0));
                if op == FromSigned {
                    scalar!(self.asm, precision, vcvtsi2ssl_b vcvtsi2sdl_b(xmm(reg), xmm(reg), a));
                } else {
                    scalar!(self.asm, precision, vcvtsi2ssq_b vcvtsi2sdq_b(xmm(reg), xmm(reg), a));
                }
                reg
            }
            Classify => unreachable!("lowering leaves it to software"),
        };
        self.define(to, reg);
    }

    fn multiply_add(&mut self, precision: Precision, to: Var, [a, b, c]: [Var; 3], negates: [bool; 2]) {
        let (a, b, c) = (self.reg(a), self.place(b), self.place(c));
        let result = self.result(to, true);
        let overwrites_factor = result == a || b == Place::Reg(result);
        let reg = if overwrites_factor && c != Place::Reg(result) { FLOAT_SCRATCH } else { result };
        self.asm.mov(reg, Source::Place(c));
        match negates {
            [false, false] => scalar!(self.asm, precision, vfmadd231ss_a vfmadd231sd_a(xmm(reg), xmm(a), b)),
            [false, true] => scalar!(self.asm, precision, vfmsub231ss_a vfmsub231sd_a(xmm(reg), xmm(a), b)),
            [true, false] => scalar!(self.asm, precision, vfnmadd231ss_a vfnmadd231sd_a(xmm(reg), xmm(a), b)),
            [true, true] => scalar!(self.asm, precision, vfnmsub231ss_a vfnmsub231sd_a(xmm(reg), xmm(a), b)),
        }
        self.asm.mov(result, reg.into());
        self.define(to, result);
    }

    pub(super) fn soft_float(
        &mut self,
        op: FloatOp,
        precision: Precision,
        rounding: Rounding,
        to: Var,
        arguments: [Var; 3],
    ) {
        regs_in(self.assignment.used).for_each(|reg| self.evict(reg));
        self.locked = 0;
        self.asm.mov(RSI, Source::Immediate(Helpers::float_operation(op, precision, rounding)));
        for (reg, &var) in [RDX, RCX, R8].into_iter().zip(&arguments[..op.arity()]) {
            match self.home(var) {
                home @ Place::WideHome(_) => emit!(self.asm, movq_rm(reg, home)),
                home => self.asm.mov(reg, Source::Place(home)),
            }
        }
        self.asm.call(self.stubs.soft_float);
        let reg = self.result(to, false);
        if to.is_float() {
            emit!(self.asm, vmovq_a(xmm(reg), RAX))
        } else {
            self.asm.mov(reg, RAX.into())
        }
        self.define(to, reg);
    }
}
