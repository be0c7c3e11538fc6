//! The routines that all compiled code shares, and the convention between regions.
//!
//! At an entry point the guest's busiest registers are in the host's, as [`CONVENTION`] lists them, and the others are
//! in their homes. A key is passed in rax. A guest call is a host call, so that the host predicts the return; the
//! caller then checks that the guest has come back where it was expected. Those calls go on a stack of their own, which
//! is dropped whenever compiled code leaves.

use tickrv_isa::register::Register;

use super::assembler::{
    Assembler, BASE, BUDGET, Jump, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, Reg, XMM0, at, emit, indexed,
};
use crate::backend::Helpers;
use crate::frame::{FLAGS, in_frame};
use crate::ir::{Condition, Var};
use crate::jump_cache::{CONTEXT_SCALE, OFFSET_MASK, PC_SCALE};

/// a5, a4, a0, a3, a2, a1, sp, s0, s1, s2 and ra. The first four have the host's shorter encodings.
pub const CONVENTION: [(Register, Reg); 11] =
    [(15, RCX), (14, RSI), (10, RDI), (13, RBP), (12, 8), (11, 9), (2, 10), (8, 11), (9, 12), (18, 13), (1, 14)];

const CALLEE_SAVED: [Reg; 6] = [RBX, RBP, 12, 13, 14, 15];

#[derive(Clone, Copy)]
pub struct Stubs {
    /// The [`crate::backend::Trampoline`].
    pub enter: usize,
    /// Comes back to the runtime at the key in rax.
    pub leave: usize,
    /// The same by the exit whose number is in rax, with every host register saved.
    pub exit: usize,
    /// Goes on at the key in rax.
    pub dispatch: usize,
    /// Called with an instruction's number in eax, and gives a key.
    pub slow_path: usize,
    /// Called with the helper's arguments but the first in place, and all registers free.
    pub soft_float: usize,
}

impl Assembler {
    fn save_guest(&mut self) {
        CONVENTION.iter().for_each(|&(guest, host)| self.store(at(BASE, Var(guest).home()), host));
        emit!(self, movq_mr(at(BASE, in_frame!(budget)), BUDGET));
    }

    fn load_guest(&mut self) {
        for (guest, host) in CONVENTION {
            emit!(self, movl_rm(host, at(BASE, Var(guest).home())));
        }
        emit!(self, movq_rm(BUDGET, at(BASE, in_frame!(budget))));
    }

    fn call_on_host_stack(&mut self, helper: usize) {
        emit!(self, movq_mr(at(BASE, in_frame!(return_stack)), RSP));
        emit!(self, movq_rm(RSP, at(BASE, in_frame!(host_stack))));
        self.move_wide(RAX, helper as u64);
        emit!(self, callq_m(RAX));
        emit!(self, movq_rm(RSP, at(BASE, in_frame!(return_stack))));
    }

    /// With the context's share of the hash in edx, has rdx point at the slot for the key in rax, or goes to `miss`.
    pub fn look_up(&mut self, miss: usize) {
        emit!(self, leal_rm(RDX, indexed(RDX, RAX, PC_SCALE.ilog2() as u8, 0)));
        emit!(self, andl_mi(RDX, OFFSET_MASK));
        emit!(self, addq_rm(RDX, at(BASE, in_frame!(jump_cache))));
        emit!(self, cmpq_rm(RAX, at(RDX, 0)));
        self.jump_to(Jump::Is(Condition::NotEqual), miss);
    }

    pub fn stubs(&mut self, helpers: Helpers, stack_top: usize) -> Stubs {
        let exit = self.address();
        emit!(self, movq_mr(at(BASE, in_frame!(exit)), RAX));
        (0..2 * XMM0).for_each(|reg| self.store_wide(at(BASE, in_frame!(host_registers) + 8 * i32::from(reg)), reg));
        emit!(self, movq_mr(at(BASE, in_frame!(budget)), BUDGET));
        let saved = self.jump(Jump::Always);

        let leave = self.address();
        self.save_guest();
        self.patch(saved, self.address());
        emit!(self, movq_rm(RSP, at(BASE, in_frame!(host_stack))));
        emit!(self, popq_o(RCX));
        CALLEE_SAVED.iter().rev().for_each(|&reg| emit!(self, popq_o(reg)));
        emit!(self, plain retq_zo());

        self.align(16);
        let dispatch = self.address();
        emit!(self, rorxq_rmi(RDX, RAX, 32));
        emit!(self, imull_rmi(RDX, RDX, CONTEXT_SCALE));
        self.look_up(leave);
        emit!(self, jmpq_m(at(RDX, 8)));

        self.align(16);
        let enter = self.address();
        // One more push aligns the host's stack for the helpers.
        CALLEE_SAVED.iter().chain(&[RCX]).for_each(|&reg| emit!(self, pushq_o(reg)));
        emit!(self, movq_rm(BASE, RDI));
        emit!(self, movq_rm(RAX, RSI));
        emit!(self, movq_mr(at(BASE, in_frame!(host_stack)), RSP));
        self.move_wide(RSP, stack_top as u64);
        self.load_guest();
        emit!(self, callq_m(RAX));
        // The guest has returned from a call that was made before it entered.
        let underflow = self.address();
        self.call(dispatch);
        self.jump_to(Jump::Always, underflow);

        self.align(16);
        let slow_path = self.address();
        self.save_guest();
        emit!(self, movq_rm(RDI, at(BASE, in_frame!(runtime))));
        emit!(self, movl_rm(RSI, RAX));
        self.call_on_host_stack(helpers.slow_path);
        self.load_guest();
        emit!(self, testq_mr(BUDGET, BUDGET));
        self.jump_to(Jump::NotNegative, leave);
        emit!(self, plain retq_zo());

        let soft_float = self.address();
        emit!(self, leaq_rm(RDI, at(BASE, FLAGS)));
        self.call_on_host_stack(helpers.soft_float);
        emit!(self, plain retq_zo());
        Stubs { enter, leave, exit, dispatch, slow_path, soft_float }
    }
}
