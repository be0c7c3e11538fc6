//! Values that edges carry to block parameters. The next value of a variable can only take the register of the old one
//! if that is dead by then, and a value that only a rare edge wants is best computed on it.

use crate::liveness::{use_counts, virtual_live_out};
use crate::mir::*;
use crate::opcode::Opcode;

/// How many instructions one is moved past, at most.
const REACH: usize = 48;
/// An instruction on an edge may cost that edge a jump, so it pays only if the edge is rarer than this.
const RARE_EDGE: f32 = 0.3;

pub struct Carried {
    is_param: Vec<bool>,
    is_arg: Vec<bool>,
}

impl Carried {
    pub fn new(f: &Function) -> Self {
        let mark = |regs: fn(&Block) -> &Vec<Reg>| {
            let mut marks = vec![false; f.virtuals.len()];
            let regs = f.order.iter().flat_map(|&block| regs(&f[block]));
            regs.filter_map(|reg| reg.number()).for_each(|number| marks[number] = true);
            marks
        };
        Self { is_param: mark(|block| &block.params), is_arg: mark(|block| &block.args) }
    }

    /// The parameter whose next value `inst` probably computes.
    pub fn replaced_by(&self, inst: &Inst) -> Option<Reg> {
        let is = |marks: &[bool], reg: Reg| reg.number().is_some_and(|number| marks[number]);
        let is_update = is_arithmetic(inst) && is(&self.is_arg, inst.reg(0));
        inst.uses().find(|&reg| is_update && is(&self.is_param, reg))
    }
}

fn is_arithmetic(inst: &Inst) -> bool {
    inst.is_pure() && !inst.is_load() && inst.reg(0).is_virtual() && inst.uses().all(|reg| reg != Reg::SP)
}

/// Has each block finish with a variable's old value before it computes the next.
pub fn update_late(f: &mut Function) {
    let carried = Carried::new(f);
    for &block in &f.order {
        let insts = &mut f.blocks[block].insts;
        for index in (0..insts.len() - 1).rev() {
            let Some(old) = carried.replaced_by(&insts[index]) else { continue };
            let (new, end) = (insts[index].reg(0), (insts.len() - 1).min(index + REACH));
            let reads = |inst: &Inst, reg: Reg| inst.uses().any(|used| used == reg);
            let unneeded = insts[index + 1..end].iter().take_while(|inst| !reads(inst, new) && inst.op != Op::Call);
            let distance = (1..).zip(unneeded).filter(|(_, inst)| reads(inst, old)).last().map_or(0, |(at, _)| at);
            // It does not go between a call and the copies that fill the call's registers.
            let distance = if insts[index + distance].op == Op::Move { 0 } else { distance };
            insts[index..=index + distance].rotate_left(1);
            // Accesses that come later still can count from the new value.
            let update = &insts[index + distance];
            let (Op::Machine(Opcode::Addi), Imm::Int(step)) = (update.op, update.imm) else { continue };
            for inst in &mut insts[index + distance + 1..end] {
                if let Imm::Int(offset) = inst.imm
                    && (inst.is_load() || inst.is_store())
                    && inst.reg(1) == old
                    && fits_immediate(offset - step)
                {
                    (inst.operands[1].reg, inst.imm) = (new, Imm::Int(offset - step));
                }
            }
        }
    }
}

/// Moves onto an edge what only that edge carries: if the edge is rare, or if it would otherwise need a copy because
/// the variable's old value is still wanted at the branch.
pub fn compute_on_edges(f: &mut Function) {
    let (counts, carried, mut live_out) = (use_counts(f), Carried::new(f), None);
    for block in f.order.clone() {
        for edge in f[block].succs.clone().into_iter().filter(|edge| edge.probability < 1.0) {
            for arg in f[edge.to].args.clone() {
                let defines = |inst: &Inst| is_arithmetic(inst) && inst.reg(0) == arg;
                let distance = f[block].insts.iter().rev().take(REACH).position(defines);
                let is_sole = arg.number().is_some_and(|number| counts[number] == 1);
                let Some(index) = distance.filter(|_| is_sole).map(|it| f[block].insts.len() - 1 - it) else {
                    continue;
                };
                let mut outlives = |old: Reg| {
                    let next = &f[f[edge.to].succs[0].to];
                    next.params.iter().zip(&f[edge.to].args).any(|pair| pair == (&old, &arg))
                        && (f[block].terminator().uses().any(|reg| reg == old)
                            || live_out.get_or_insert_with(|| virtual_live_out(f))[block].contains(&old))
                };
                if edge.probability < RARE_EDGE
                    || carried.replaced_by(&f[block].insts[index]).is_some_and(&mut outlives)
                {
                    let inst = f[block].insts.remove(index);
                    f[edge.to].insts.insert(0, inst);
                }
            }
        }
    }
}
