//! Float operations, in AVX's scalar forms.

use tickrv_float::Rounding;
use tickrv_isa::{Binary, FloatOp};

use super::Emitter;
use super::allocator::regs_in;
use super::assembler::{BASE, FLOAT_SCRATCH, Memory, Place, R8, R9, RAX, RCX, RDX, RSI, Source, at, emit, xmm};
use crate::frame::in_frame;
use crate::ir::{Condition, Var};

pub fn sign_mask() -> Memory {
    at(BASE, in_frame!(sign_mask))
}

impl Emitter<'_> {
    pub(super) fn compare_floats(&mut self, a: Var, b: Var) {
        let (a, b) = (self.reg_or_scratch(a), self.place(b));
        emit!(self.asm, vucomiss_a(xmm(a), b));
    }

    pub(super) fn inject_sign(&mut self, op: Binary, to: Var, a: Var, b: Var) {
        let (a, b, scratch) = (xmm(self.reg(a)), xmm(self.reg(b)), xmm(FLOAT_SCRATCH));
        let reg = self.result(to, true);
        if op == Binary::CopySign {
            emit!(self.asm, vxorps_b(scratch, a, b));
        }
        emit!(self.asm, vandps_b(scratch, if op == Binary::CopySign { scratch } else { b }, sign_mask()));
        emit!(self.asm, vxorps_b(xmm(reg), a, scratch));
        self.define(to, reg);
    }

    pub(super) fn float(&mut self, op: FloatOp, to: Var, [a, b, c]: [Var; 3], negates: [bool; 2], truncates: bool) {
        use FloatOp::*;
        let scratch = xmm(FLOAT_SCRATCH);
        let reg = match op {
            MultiplyAdd => return self.multiply_add(to, [a, b, c], negates),
            Add | Subtract | Multiply | Divide => {
                let (a, b) = (xmm(self.reg_or_scratch(a)), self.place(b));
                let reg = self.result(to, true);
                match op {
                    Add => emit!(self.asm, vaddss_b(xmm(reg), a, b)),
                    Subtract => emit!(self.asm, vsubss_b(xmm(reg), a, b)),
                    Multiply => emit!(self.asm, vmulss_b(xmm(reg), a, b)),
                    _ => emit!(self.asm, vdivss_b(xmm(reg), a, b)),
                }
                reg
            }
            SquareRoot => {
                let a = xmm(self.reg_or_scratch(a));
                let reg = self.result(to, true);
                emit!(self.asm, vsqrtss_b(xmm(reg), a, a));
                reg
            }
            // Of two zeros the host gives the second, so both orders together give the right sign.
            Min | Max => {
                let (a, b) = (xmm(self.reg(a)), xmm(self.reg(b)));
                let reg = self.result(to, false);
                if op == Min {
                    emit!(self.asm, vminss_b(scratch, a, b));
                    emit!(self.asm, vminss_b(xmm(reg), b, a));
                    emit!(self.asm, vorps_b(xmm(reg), xmm(reg), scratch));
                } else {
                    emit!(self.asm, vmaxss_b(scratch, a, b));
                    emit!(self.asm, vmaxss_b(xmm(reg), b, a));
                    emit!(self.asm, vandps_b(xmm(reg), xmm(reg), scratch));
                }
                reg
            }
            Equal | Less | LessOrEqual => {
                self.compare_floats(a, b);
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
                    (ToSigned, true) => emit!(self.asm, vcvttss2si_a(reg, a)),
                    (ToSigned, false) => emit!(self.asm, vcvtss2si_a(reg, a)),
                    (_, true) => emit!(self.asm, vcvttss2si_aq(reg, a)),
                    (_, false) => emit!(self.asm, vcvtss2si_aq(reg, a)),
                }
                reg
            }
            FromSigned | FromUnsigned => {
                let a = self.reg_or_scratch(a);
                let reg = self.result(to, true);
                // The conversion keeps the rest of its register, and would wait for it.
                self.asm.mov(reg, Source::Immediate(0));
                if op == FromSigned {
                    emit!(self.asm, vcvtsi2ssl_b(xmm(reg), xmm(reg), a));
                } else {
                    emit!(self.asm, vcvtsi2ssq_b(xmm(reg), xmm(reg), a));
                }
                reg
            }
            Classify => unreachable!("lowering leaves it to software"),
        };
        self.define(to, reg);
    }

    fn multiply_add(&mut self, to: Var, [a, b, c]: [Var; 3], negates: [bool; 2]) {
        let (a, b, c) = (self.reg(a), self.place(b), self.place(c));
        let result = self.result(to, true);
        let overwrites_factor = result == a || b == Place::Reg(result);
        let reg = if overwrites_factor && c != Place::Reg(result) { FLOAT_SCRATCH } else { result };
        self.asm.mov(reg, Source::Place(c));
        match negates {
            [false, false] => emit!(self.asm, vfmadd231ss_a(xmm(reg), xmm(a), b)),
            [false, true] => emit!(self.asm, vfmsub231ss_a(xmm(reg), xmm(a), b)),
            [true, false] => emit!(self.asm, vfnmadd231ss_a(xmm(reg), xmm(a), b)),
            [true, true] => emit!(self.asm, vfnmsub231ss_a(xmm(reg), xmm(a), b)),
        }
        self.asm.mov(result, reg.into());
        self.define(to, result);
    }

    pub(super) fn soft_float(&mut self, op: FloatOp, rounding: Rounding, to: Var, arguments: [Var; 3]) {
        regs_in(self.assignment.used).for_each(|reg| self.evict(reg));
        self.locked = 0;
        self.asm.mov(RSI, Source::Immediate(op as u32));
        self.asm.mov(RDX, Source::Immediate(rounding as u32));
        for (reg, var) in [RCX, R8, R9].into_iter().zip(&arguments[..op.arity()]) {
            self.asm.mov(reg, Source::Place(Place::Home(var.home())));
        }
        self.asm.call(self.stubs.soft_float);
        let reg = self.result(to, false);
        self.asm.mov(reg, RAX.into());
        self.define(to, reg);
    }
}
