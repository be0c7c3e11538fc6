//! Labels, branches, exits, and the ways between regions.

use tickrv_machine::Budget;
use tickrv_machine::graph::{InsnId, Key};

use super::allocator::Assignment;
use super::assembler::{BUDGET, Fixup, Jump, RAX, RDX, RELATIVE, Source, at, emit};
use super::links::Links;
use super::{Emitter, ExitSite};
use crate::ir::{Condition, Label, Linkage, Op, Predicate, Target, Var};
use crate::jump_cache::CONTEXT_SCALE;

const LOOP_ALIGNMENT: usize = 32;

#[derive(Clone, Copy, Default)]
pub struct LabelState {
    /// What the code there expects, and its address once it has been emitted.
    assignment: Option<Assignment>,
    address: Option<usize>,
    /// What the first branch to it has, in case nothing falls through into it.
    first: Option<Assignment>,
}

/// A branch that is to be aimed when all else has been emitted, through a stub if it needs one.
pub struct PendingBranch {
    fixup: Fixup,
    to: Target,
    assignment: Assignment,
}

impl Emitter<'_> {
    pub(super) fn label(&mut self, label: Label, heads_loop: bool) {
        let function = self.function;
        if !function.ops[self.index - 1].falls_through() {
            self.adopt(self.labels[label.0 as usize].first.unwrap_or(Assignment::CONVENTION));
            // Only now is it known which of the variables that were live at the branch are live here.
            self.drop_dead(self.live | Var::GUEST);
        }
        if let Some(end) = self.next_uses.loop_end(label).filter(|_| heads_loop) {
            self.next = *self.next_uses.table_after(self.index, &function.ops[self.index]).expect("a label has one");
            self.prepare_loop(&function.ops[self.index..=end]);
            self.asm.align(LOOP_ALIGNMENT);
        }
        let state = &mut self.labels[label.0 as usize];
        (state.assignment, state.address) = (Some(self.assignment), Some(self.asm.address()));
    }

    pub(super) fn branch(&mut self, predicate: Predicate, to: Target, is_likely: bool) {
        let when = match predicate {
            Predicate::Always => Jump::Always,
            Predicate::Test(test) => Jump::Is(self.test(test)),
            Predicate::Unordered(precision, a, b) => {
                self.compare_floats(precision, a, b);
                Jump::Parity
            }
            Predicate::Holds { key, mask, stride, offset, is_held } => {
                self.compare_with_table(key, mask, stride, offset);
                Jump::Is(if is_held { Condition::Equal } else { Condition::NotEqual })
            }
            Predicate::OutOfBudget => {
                if !matches!(self.function.ops[self.index - 1], Op::Charge(_)) {
                    emit!(self.asm, testq_mr(BUDGET, BUDGET));
                }
                Jump::NotNegative
            }
            Predicate::Hot(key) => {
                let counter = self.links.slot(key) + Links::COUNTER;
                emit!(self.asm, subl_mi_sxb(RELATIVE, 1));
                self.asm.aim(counter, 1);
                Jump::Is(Condition::Equal)
            }
            Predicate::Arrived(key, has_arrived) => {
                self.asm.move_wide(RDX, key.0);
                emit!(self.asm, cmpq_rm(RAX, RDX));
                Jump::Is(if has_arrived { Condition::Equal } else { Condition::NotEqual })
            }
        };
        match to {
            Target::Dispatch => return self.asm.jump_to(when, self.stubs.dispatch),
            Target::Label(label) => {
                let state = &mut self.labels[label.0 as usize];
                state.first.get_or_insert(self.assignment);
                if let (Some(target), Some(address)) = (state.assignment, state.address)
                    && (is_likely || when == Jump::Always)
                {
                    self.conform(&target);
                    return self.asm.jump_to(when, address);
                }
            }
            Target::Exit(_) => {}
        }
        let fixup = self.asm.jump(when);
        self.pending.push(PendingBranch { fixup, to, assignment: self.assignment });
    }

    pub(super) fn finish_branches(&mut self) {
        for index in 0..self.pending.len() {
            let PendingBranch { fixup, to, assignment } = self.pending[index];
            let mut address = self.asm.address();
            match to {
                Target::Label(label) => {
                    let state = self.labels[label.0 as usize];
                    let (target, there) = state.assignment.zip(state.address).expect("every label is bound");
                    self.adopt(assignment);
                    self.drop_dead(self.function.live_at[label.0 as usize] | Var::GUEST);
                    self.conform(&target);
                    if self.asm.address() == address {
                        address = there;
                    } else {
                        self.asm.jump_to(Jump::Always, there);
                    }
                }
                Target::Exit(exit) => {
                    self.asm.move_wide(RAX, u64::from(self.unit.0) | (self.sites.len() as u64) << 16);
                    self.asm.jump_to(Jump::Always, self.stubs.exit);
                    self.sites.push(ExitSite { exit, holders: assignment.holders, dirty: assignment.dirty });
                }
                Target::Dispatch => unreachable!("it is aimed at once"),
            }
            self.asm.patch(fixup, address);
        }
    }

    pub(super) fn transfer(&mut self, linkage: Linkage, key: Key, pc: Option<Var>, cost: Budget) {
        match pc {
            Some(pc) if key.0 == 0 => {
                let pc = self.place(pc);
                self.asm.mov(RAX, Source::Place(pc));
            }
            Some(pc) => {
                let pc = self.reg(pc);
                self.asm.move_wide(RAX, key.0);
                emit!(self.asm, orq_rm(RAX, pc));
            }
            None => self.asm.move_wide(RAX, key.0),
        }
        self.drop_dead(Var::GUEST);
        self.conform(&Assignment::CONVENTION);
        self.asm.add_wide(BUDGET.into(), cost.0);
        self.asm.jump_to(Jump::NotNegative, self.stubs.leave);
        let code = match pc {
            _ if linkage == Linkage::Return => return emit!(self.asm, plain retq_zo()),
            Some(_) => {
                self.asm.mov(RDX, Source::Immediate(key.context_number().wrapping_mul(CONTEXT_SCALE)));
                self.asm.look_up(self.stubs.leave);
                at(RDX, 8)
            }
            None => RELATIVE,
        };
        if linkage == Linkage::Call {
            emit!(self.asm, callq_m(code))
        } else {
            emit!(self.asm, jmpq_m(code))
        }
        if pc.is_none() {
            self.asm.aim(self.links.slot(key), 0);
        }
    }

    pub(super) fn slow_path(&mut self, insn: InsnId) {
        self.conform(&Assignment::CONVENTION);
        self.asm.mov(RAX, Source::Immediate(insn.index() as u32));
        self.asm.call(self.stubs.slow_path);
    }
}
