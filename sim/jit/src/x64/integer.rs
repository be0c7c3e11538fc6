//! Integer operations, tests and accesses.

use cranelift_assembler_x64::{Fixed, TrapCode};
use tickrv_isa::{Binary, Size, Unary};
use tickrv_machine::Budget;

use super::Emitter;
use super::assembler::{BASE, BUDGET, Memory, Place, RAX, RDX, Reg, SCRATCH, Source, at, emit, indexed, xmm};
use crate::ir::{Address, Condition, Operand, Test, Var};

/// The encoder wants to be told how a division can trap. None that is emitted can.
const NO_TRAP: TrapCode = TrapCode(std::num::NonZeroU8::MIN);

/// Encodes a two-address instruction in the shortest of its three forms.
macro_rules! two_address {
    ($asm:expr, $to:expr, $from:expr, $place:ident $byte:ident $word:ident) => {
        match $from {
            Source::Place(from) => emit!($asm, $place($to, from)),
            Source::Immediate(value) => match i8::try_from(value as i32) {
                Ok(byte) => emit!($asm, $byte($to, byte)),
                Err(_) => emit!($asm, $word($to, value)),
            },
        }
    };
}

impl Emitter<'_> {
    pub(super) fn move_value(&mut self, to: Var, from: Operand) {
        if matches!(from, Operand::Var(from) if self.rename(to, from)) {
            return;
        }
        let from = self.source(from);
        let reg = self.result(to, true);
        match from {
            Source::Immediate(value) if self.reg_of(to).is_none() => {
                emit!(self.asm, movl_mi(at(BASE, to.home()), value))
            }
            Source::Place(Place::Reg(from)) if self.reg_of(to).is_none() => self.asm.save(self.home(to), from),
            _ => {
                self.asm.mov(reg, from);
                self.define(to, reg);
            }
        }
    }

    pub(super) fn unary(&mut self, op: Unary, to: Var, a: Var) {
        let a = self.place(a);
        let reg = self.result(to, true);
        match op {
            Unary::LeadingZeros => emit!(self.asm, lzcntl_rm(reg, a)),
            Unary::TrailingZeros => emit!(self.asm, tzcntl_a(reg, a)),
            Unary::CountOnes => emit!(self.asm, popcntl_rm(reg, a)),
            Unary::SignExtend8 => emit!(self.asm, movsbl_rm(reg, a)),
            Unary::SignExtend16 => emit!(self.asm, movswl_rm(reg, a)),
            Unary::SwapBytes => {
                self.asm.mov(reg, Source::Place(a));
                emit!(self.asm, bswapl_o(reg));
            }
            Unary::FloatNegate => unreachable!("lowering makes it a change of sign"),
        }
        self.define(to, reg);
    }

    pub(super) fn binary(&mut self, op: Binary, to: Var, a: Operand, b: Operand) {
        use Binary::*;
        match (op, a, b) {
            (Divide | DivideSigned, Operand::Var(a), Operand::Var(b)) => return self.divide(op, to, a, b),
            (ShiftLeft | ShiftRight | ShiftRightSigned, _, Operand::Var(count)) => return self.shift(op, to, a, count),
            _ => {}
        }
        let (mut a, mut b) = (self.source(a), self.source(b));
        let is_wide = matches!(op, MultiplyHigh | MultiplyHighSigned | MultiplyHighSignedUnsigned);
        let result = self.result(to, !is_wide);
        if b == result.into() && matches!(op, Add | Multiply | And | Or | Xor) {
            (a, b) = (b, a);
        }
        let asm = &mut *self.asm;
        match (op, a, b) {
            _ if is_wide => {
                for (reg, source, is_signed) in
                    [(SCRATCH, a, op != MultiplyHigh), (result, b, op == MultiplyHighSigned)]
                {
                    match source {
                        Source::Immediate(value) if is_signed => asm.move_wide(reg, value as i32 as u64),
                        Source::Place(place) if is_signed => emit!(asm, movslq_rm(reg, place)),
                        _ => asm.mov(reg, source),
                    }
                }
                emit!(asm, imulq_rm(result, SCRATCH));
                emit!(asm, shrq_mi(result, 32));
            }
            (Add, Source::Place(Place::Reg(a)), Source::Immediate(b)) if a != result => {
                emit!(asm, leal_rm(result, at(a, b as i32)));
            }
            (Add, Source::Place(Place::Reg(a)), Source::Place(Place::Reg(b))) if a != result => {
                emit!(asm, leal_rm(result, indexed(a, b, 0, 0)));
            }
            (And, Source::Place(a), Source::Immediate(0xff)) => emit!(asm, movzbl_rm(result, a)),
            (And, Source::Place(a), Source::Immediate(0xffff)) => emit!(asm, movzwl_rm(result, a)),
            (Multiply, Source::Place(a), Source::Immediate(b)) => emit!(asm, imull_rmi(result, a, b)),
            (RotateRight, Source::Place(a), Source::Immediate(b)) => emit!(asm, rorxl_rmi(result, a, b as u8 % 32)),
            _ => {
                let reg = if b == result.into() && a != b { SCRATCH } else { result };
                asm.mov(reg, a);
                match (op, b) {
                    (Add, _) => two_address!(asm, reg, b, addl_rm addl_mi_sxb addl_mi),
                    (Subtract, _) => two_address!(asm, reg, b, subl_rm subl_mi_sxb subl_mi),
                    (And, _) => two_address!(asm, reg, b, andl_rm andl_mi_sxb andl_mi),
                    (Or, _) => two_address!(asm, reg, b, orl_rm orl_mi_sxb orl_mi),
                    (Xor, _) => two_address!(asm, reg, b, xorl_rm xorl_mi_sxb xorl_mi),
                    (Multiply, Source::Place(b)) => emit!(asm, imull_rm(reg, b)),
                    (Multiply, Source::Immediate(b)) => emit!(asm, imull_rmi(reg, reg, b)),
                    (ShiftLeft, Source::Immediate(count)) => emit!(asm, shll_mi(reg, count as u8 % 32)),
                    (ShiftRight, Source::Immediate(count)) => emit!(asm, shrl_mi(reg, count as u8 % 32)),
                    (ShiftRightSigned, Source::Immediate(count)) => emit!(asm, sarl_mi(reg, count as u8 % 32)),
                    _ => unreachable!("lowering leaves no {op:?} of {a:?} and {b:?}"),
                }
                asm.mov(result, reg.into());
            }
        }
        self.define(to, result);
    }

    /// `operand` as a register or a home. A constant takes the scratch register.
    fn place_or_scratch(&mut self, operand: Operand) -> Place {
        match self.source(operand) {
            Source::Place(place) => place,
            constant => {
                self.asm.mov(SCRATCH, constant);
                Place::Reg(SCRATCH)
            }
        }
    }

    fn shift(&mut self, op: Binary, to: Var, a: Operand, count: Var) {
        let count = if matches!(a, Operand::Constant(_)) { self.reg(count) } else { self.reg_or_scratch(count) };
        let a = self.place_or_scratch(a);
        let reg = self.result(to, true);
        match op {
            Binary::ShiftLeft => emit!(self.asm, shlxl_rmv(reg, a, count)),
            Binary::ShiftRight => emit!(self.asm, shrxl_rmv(reg, a, count)),
            _ => emit!(self.asm, sarxl_rmv(reg, a, count)),
        }
        self.define(to, reg);
    }

    fn divide(&mut self, op: Binary, to: Var, a: Var, b: Var) {
        self.evict(RDX);
        self.locked |= 1 << RDX;
        let (a, b) = (self.place(a), self.place(b));
        self.asm.mov(RAX, Source::Place(a));
        if op == Binary::Divide {
            emit!(self.asm, xorl_rm(RDX, RDX));
            emit!(self.asm, divl_m(Fixed(RAX), Fixed(RDX), b, NO_TRAP));
        } else {
            emit!(self.asm, cltd_zo(Fixed(RDX), Fixed(RAX)));
            emit!(self.asm, idivl_m(Fixed(RAX), Fixed(RDX), b, NO_TRAP));
        }
        self.locked &= !(1 << RDX);
        let reg = self.result(to, true);
        self.asm.mov(reg, RAX.into());
        self.define(to, reg);
    }

    pub(super) fn scaled_add(&mut self, to: Var, base: Operand, index: Var, shift: u8) {
        let index = if self.reg_of(index).is_some() { self.reg(index) } else { self.reg_or_scratch(index) };
        let base = match base {
            Operand::Var(base) if index == SCRATCH => self.reg(base),
            Operand::Var(base) => self.reg_or_scratch(base),
            Operand::Constant(constant) => {
                let reg = self.result(to, true);
                // An address has no form without a base register, so the index serves as both.
                emit!(self.asm, leal_rm(reg, indexed(index, index, 0, if shift == 1 { constant as i32 } else { 0 })));
                if shift > 1 {
                    emit!(self.asm, shll_mi(reg, shift - 1));
                    emit!(self.asm, addl_mi(reg, constant));
                }
                return self.define(to, reg);
            }
        };
        let reg = self.result(to, true);
        emit!(self.asm, leal_rm(reg, indexed(base, index, shift, 0)));
        self.define(to, reg);
    }

    /// Sets the flags, and gives the condition under which the test holds.
    pub(super) fn test(&mut self, test: Test) -> Condition {
        let when = |holds: bool, condition: Condition| if holds { condition } else { condition.negated() };
        match test {
            Test::Compare(condition, a, b) => {
                match (self.place(a), self.source(b)) {
                    (Place::Reg(a), Source::Immediate(0)) => emit!(self.asm, testl_mr(a, a)),
                    (a, Source::Immediate(value)) => match i8::try_from(value as i32) {
                        Ok(byte) => emit!(self.asm, cmpl_mi_sxb(a, byte)),
                        Err(_) => emit!(self.asm, cmpl_mi(a, value)),
                    },
                    (a, Source::Place(Place::Reg(b))) => emit!(self.asm, cmpl_mr(a, b)),
                    (Place::Reg(a), Source::Place(b)) => emit!(self.asm, cmpl_rm(a, b)),
                    (a, Source::Place(b)) => {
                        self.asm.mov(SCRATCH, Source::Place(a));
                        emit!(self.asm, cmpl_rm(SCRATCH, b));
                    }
                }
                condition
            }
            Test::Bits { value, mask, any } => {
                let value = self.place(value);
                emit!(self.asm, testl_mi(value, mask));
                when(any, Condition::NotEqual)
            }
            Test::Range { value, start, shift: 0, last, inside }
                if last == 0 || start.wrapping_add(last) == u32::MAX =>
            {
                let condition = if last == 0 { Condition::Equal } else { Condition::AboveOrEqual };
                self.test(Test::Compare(when(inside, condition), value, Operand::Constant(start)))
            }
            Test::Range { value, start, shift, last, inside } => {
                let mut reg = self.reg_or_scratch(value);
                if start != 0 {
                    emit!(self.asm, leal_rm(SCRATCH, at(reg, start.wrapping_neg() as i32)));
                    reg = SCRATCH;
                }
                let is_mask = last & last.wrapping_add(1) == 0;
                if shift > 0 && !is_mask {
                    emit!(self.asm, rorxl_rmi(SCRATCH, reg, shift));
                    reg = SCRATCH;
                }
                match (is_mask, reg) {
                    (true, SCRATCH) => emit!(self.asm, testl_i(Fixed(SCRATCH), !(last << shift))),
                    (true, _) => emit!(self.asm, testl_mi(reg, !(last << shift))),
                    (false, SCRATCH) => emit!(self.asm, cmpl_i(Fixed(SCRATCH), last)),
                    (false, _) => emit!(self.asm, cmpl_mi(reg, last)),
                }
                when(inside, if is_mask { Condition::Equal } else { Condition::BelowOrEqual })
            }
        }
    }

    pub(super) fn compare_with_table(&mut self, key: Operand, mask: u32, stride: u16, offset: i32) {
        let key = match key {
            Operand::Var(key) => self.reg(key),
            Operand::Constant(key) => {
                return emit!(self.asm, cmpl_mi(at(BASE, offset + (key & mask) as i32 * i32::from(stride)), key));
            }
        };
        self.asm.mov(SCRATCH, key.into());
        emit!(self.asm, andl_mi(SCRATCH, mask));
        let shift = stride.trailing_zeros().min(3) as u8;
        if stride >> shift > 1 {
            emit!(self.asm, imull_rmi(SCRATCH, SCRATCH, u32::from(stride >> shift)));
        }
        emit!(self.asm, cmpl_mr(indexed(BASE, SCRATCH, shift, offset), key));
    }

    pub(super) fn set(&mut self, to: Var, test: Test) {
        let condition = self.test(test);
        let reg = self.result(to, true);
        self.asm.set(condition, reg);
        self.define(to, reg);
    }

    pub(super) fn select(&mut self, to: Var, test: Test, then: Operand, otherwise: Operand) {
        let known = self.flags.filter(|&(last, _)| last == test);
        let mut condition = known.map_or_else(|| self.test(test), |(_, condition)| condition);
        let mut is_intact = true;
        test.each_use(|var| is_intact &= var != to);
        self.flags = is_intact.then_some((test, condition));
        let (mut then, mut otherwise) = (self.source(then), self.source(otherwise));
        let reg = self.result(to, false);
        if then == reg.into() || matches!(then, Source::Immediate(_)) && otherwise != reg.into() {
            (then, otherwise, condition) = (otherwise, then, condition.negated());
        }
        self.asm.mov(reg, otherwise);
        let then = match then {
            Source::Place(place) => place,
            constant => {
                self.asm.mov(SCRATCH, constant);
                Place::Reg(SCRATCH)
            }
        };
        self.asm.move_if(condition, reg, then);
        self.define(to, reg);
    }

    /// It may take the scratch register, and change the flags.
    pub(super) fn memory(&mut self, Address { index, offset }: Address) -> Memory {
        match (index, i32::try_from(offset)) {
            (None, Ok(offset)) => at(BASE, offset),
            (Some(index), Ok(offset)) => indexed(BASE, self.reg_or_scratch(index), 0, offset),
            (_, Err(_)) => {
                let index: Option<Reg> = index.map(|index| self.reg(index));
                self.asm.move_wide(SCRATCH, offset as u64);
                index.into_iter().for_each(|index| emit!(self.asm, addq_rm(SCRATCH, index)));
                indexed(BASE, SCRATCH, 0, 0)
            }
        }
    }

    pub(super) fn load(&mut self, to: Var, size: Size, signed: bool, address: Address) {
        let from = self.memory(address);
        let reg = self.result(to, true);
        match (size, signed) {
            (Size::Double, _) => emit!(self.asm, vmovsd_d(xmm(reg), from)),
            (Size::Word, _) if to.is_float() => emit!(self.asm, vmovss_d(xmm(reg), from)),
            (Size::Word, _) => emit!(self.asm, movl_rm(reg, from)),
            (Size::Half, true) => emit!(self.asm, movswl_rm(reg, from)),
            (Size::Half, false) => emit!(self.asm, movzwl_rm(reg, from)),
            (Size::Byte, true) => emit!(self.asm, movsbl_rm(reg, from)),
            (Size::Byte, false) => emit!(self.asm, movzbl_rm(reg, from)),
        }
        self.define(to, reg);
    }

    /// Whether [`Self::memory`] leaves the scratch register alone.
    fn spares_scratch(&self, address: Address) -> bool {
        address.index.is_none_or(|index| self.reg_of(index).is_some()) && i32::try_from(address.offset).is_ok()
    }

    pub(super) fn store_budget(&mut self, address: Address, extra: Budget) {
        let to = self.memory(address);
        match i32::try_from(extra.0) {
            Ok(extra) if self.spares_scratch(address) => {
                emit!(self.asm, leaq_rm(SCRATCH, at(BUDGET, extra)));
                emit!(self.asm, movq_mr(to, SCRATCH));
            }
            _ => {
                emit!(self.asm, movq_mr(to, BUDGET));
                self.asm.add_wide(to.into(), extra.0);
            }
        }
    }

    pub(super) fn store(&mut self, value: Operand, size: Size, address: Address) {
        let to = self.memory(address);
        let has_scratch = self.spares_scratch(address);
        match (value, size) {
            (Operand::Constant(value), Size::Word) => emit!(self.asm, movl_mi(to, value)),
            (Operand::Constant(value), Size::Half) => emit!(self.asm, movw_mi(to, value as u16)),
            (Operand::Constant(value), Size::Byte) => emit!(self.asm, movb_mi(to, value as u8)),
            (Operand::Constant(value), Size::Double) => emit!(self.asm, movq_mi_sxl(to, value as i32)),
            (Operand::Var(var), _) => {
                let reg = if has_scratch || var.is_float() { self.reg_or_scratch(var) } else { self.reg(var) };
                match size {
                    Size::Double => self.asm.store_wide(to, reg),
                    Size::Word => self.asm.store(to, reg),
                    Size::Half => emit!(self.asm, movw_mr(to, reg)),
                    Size::Byte => emit!(self.asm, movb_mr(to, reg)),
                }
            }
        }
    }
}
