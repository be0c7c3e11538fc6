//! Joins finished instructions into Zcmp's: an epilogue with its return, and pairs of copies around calls.

use tickrv_isa::register::A0;

use crate::frame::Frame;
use crate::liveness::{defs_of, uses_of};
use crate::mir::*;
use crate::opcode::Opcode;
use crate::registers::{self, RegisterSet};
use crate::target::Target;

/// How far apart two instructions may be.
const REACH: usize = 8;

pub fn combine(f: &mut Function, frame: &Frame, target: &Target) {
    for block in f.order.clone() {
        let mut insts = std::mem::take(&mut f[block].insts);
        if frame.push.is_some() {
            pop_and_return(f, &mut insts);
        }
        if target.wants_small_code() {
            pair_moves(f, &mut insts);
        }
        f[block].insts = insts;
    }
}

pub fn clears_result(inst: &Inst) -> bool {
    let is_copy = inst.op == Op::Move || inst.op == Op::Machine(Opcode::Addi) && inst.imm == Imm::Int(0);
    is_copy && inst.reg(0) == Reg::machine(A0) && inst.reg(1) == Reg::ZERO
}

/// Whether the copy `mover` can change places with each of `others`.
fn can_pass(f: &Function, mover: &Inst, others: &[Inst]) -> bool {
    let (written, read) = (defs_of(f, mover), uses_of(mover));
    others.iter().all(|other| {
        matches!(other.op, Op::Machine(_) | Op::Move | Op::LoadAddress)
            && !uses_of(other).meets(written)
            && !defs_of(f, other).meets(written | read)
    })
}

fn pop_and_return(f: &Function, insts: &mut Vec<Inst>) {
    let [body @ .., epilogue @ Inst { op: Op::Epilogue, .. }, Inst { op: Op::Return, .. }] = &insts[..] else { return };
    let is_last_clearing = |&at: &usize| clears_result(&body[at]) && can_pass(f, &body[at], &body[at + 1..]);
    let clearing = (0..body.len()).rev().take(REACH).find(is_last_clearing);
    let result = clearing.map(|_| Operand::result(Reg::machine(A0)));
    // Variables end here, as they do in any epilogue.
    let joined =
        Inst { variables: Some(Default::default()), ..Inst::new(Op::PopReturn, result, Imm::None).at(epilogue.loc) };
    insts.truncate(insts.len() - 2);
    if let Some(at) = clearing {
        insts.remove(at);
        insts[at..].iter_mut().for_each(|inst| inst.forget(RegisterSet::only(A0)));
    }
    insts.push(joined);
}

/// For a copy between `a0` or `a1` and one of `s0` to `s7`: the position of the former among its operands.
fn argument_side(inst: &Inst) -> Option<usize> {
    let is_argument = |index: usize| (A0..A0 + 2).contains(&inst.reg(index).register());
    let is_saved = |index: usize| registers::PAIRED.contains(inst.reg(index).register());
    (0..2).find(|&side| inst.op == Op::Move && is_argument(side) && is_saved(1 - side))
}

fn pair_moves(f: &Function, insts: &mut Vec<Inst>) {
    let mut next = 0;
    while next < insts.len() {
        let (first, side) = (next, argument_side(&insts[next]));
        next += 1;
        let Some(side) = side else { continue };
        let is_partner = |&at: &usize| {
            argument_side(&insts[at]) == Some(side)
                && [0, side].iter().all(|&it| insts[at].reg(it) != insts[first].reg(it))
        };
        let Some(second) = (next..insts.len()).take(REACH).find(is_partner) else { continue };
        let between = &insts[next..second];
        let (kept, gone) = if can_pass(f, &insts[second], between) {
            (first, second)
        } else if can_pass(f, &insts[first], between) {
            (second, first)
        } else {
            continue;
        };
        let mut pair = [&insts[first], &insts[second]];
        pair.sort_by_key(|inst| inst.reg(side));
        let operands = [0, 1].into_iter().flat_map(|index| pair.map(|inst| inst.operands[index])).collect();
        let moved = defs_of(f, &insts[gone]);
        insts[next..=second].iter_mut().for_each(|inst| inst.forget(moved));
        (insts[kept].op, insts[kept].operands) = (Op::MovePair, operands);
        insts.remove(gone);
        next = first + usize::from(kept == first);
    }
}
