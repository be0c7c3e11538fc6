//! Which registers hold values that are still to be read.

use crate::mir::*;
use crate::registers::RegisterSet;

/// How often each virtual register is read.
pub fn use_counts(f: &Function) -> Vec<u32> {
    let mut counts = vec![0u32; f.virtuals.len()];
    let args = f.order.iter().flat_map(|&block| f[block].args.iter().copied());
    f.insts().flat_map(Inst::uses).chain(args).filter_map(Reg::number).for_each(|number| counts[number] += 1);
    counts
}

/// Removes the instructions whose virtual results nothing reads.
pub fn remove_unused(f: &mut Function) {
    let mut counts = use_counts(f);
    for index in (0..f.order.len()).rev() {
        let block = f.order[index];
        let mut insts = std::mem::take(&mut f[block].insts);
        insts.reverse();
        insts.retain(|inst| {
            let is_read = |reg: Reg| reg.number().is_none_or(|number| counts[number] > 0);
            let stays = inst.defs().any(is_read) || !f.is_removable(inst);
            inst.uses().filter(|_| !stays).filter_map(Reg::number).for_each(|number| counts[number] -= 1);
            stays
        });
        insts.reverse();
        f[block].insts = insts;
    }
}

/// For each block, the virtual registers that are live at its end. Constants that have no place yet are left out.
pub fn virtual_live_out(f: &Function) -> PrimaryMap<BlockId, Vec<Reg>> {
    let mut defining_blocks = vec![None; f.virtuals.len()];
    let mut far_uses = Vec::new();
    for &block in &f.order {
        let data = &f[block];
        let defs = data.params.iter().copied().chain(data.insts.iter().flat_map(Inst::defs));
        defs.filter_map(Reg::number).for_each(|number| defining_blocks[number] = Some(block));
        let uses = data.insts.iter().flat_map(Inst::uses).chain(data.args.iter().copied());
        let home = |reg: Reg| reg.number().and_then(|number| defining_blocks[number]).filter(|&home| home != block);
        far_uses.extend(uses.filter_map(|reg| Some((reg, home(reg)?, block))));
    }
    far_uses.sort_unstable();
    let preds = f.predecessors();
    let mut live_out: PrimaryMap<BlockId, Vec<Reg>> = filled(f.blocks.len(), Vec::new());
    let mut work = Vec::new();
    for (reg, home, block) in far_uses {
        work.push(block);
        while let Some(block) = work.pop() {
            for &pred in &preds[block] {
                if live_out[pred].last() != Some(&reg) {
                    live_out[pred].push(reg);
                    work.extend((pred != home).then_some(pred));
                }
            }
        }
    }
    live_out
}

pub fn defs_of(f: &Function, inst: &Inst) -> RegisterSet {
    inst.defs().map(Reg::register).collect::<RegisterSet>() | f.clobbers(inst)
}

/// The registers that a call of finished code overwrites, unless it has assembly that might count on the convention.
pub fn clobbers_of_function(f: &Function) -> Option<RegisterSet> {
    let written = |inst: &Inst| match inst.op {
        Op::TailCall => f.clobbers_of_callee(inst) | RegisterSet::only(crate::registers::T1),
        _ => defs_of(f, inst),
    };
    let is_opaque = f.is_naked || f.interrupt.is_some() || f.texts.values().any(|text| text.is_from_source);
    (!is_opaque).then(|| {
        f.insts().fold(f.scratch.into_iter().collect(), |all: RegisterSet, it| all | written(it)) & f.call_clobbers
    })
}

pub fn uses_of(inst: &Inst) -> RegisterSet {
    inst.uses().map(Reg::register).collect()
}

/// For each block, the machine registers that are live at its start.
pub struct LiveIn(PrimaryMap<BlockId, RegisterSet>);

impl LiveIn {
    pub fn new(f: &Function) -> Self {
        let mut live = Self(filled(f.blocks.len(), RegisterSet::EMPTY));
        let mut written = filled(f.blocks.len(), RegisterSet::EMPTY);
        for &block in &f.order {
            for inst in &f[block].insts {
                live.0[block] |= uses_of(inst) - written[block];
                written[block] |= defs_of(f, inst);
            }
        }
        let preds = f.predecessors();
        let mut work = f.order.clone();
        while let Some(block) = work.pop() {
            for &pred in &preds[block] {
                let more = live.at_start(block) - written[pred] - live.at_start(pred);
                if !more.is_empty() {
                    live.0[pred] |= more;
                    work.push(pred);
                }
            }
        }
        live
    }

    pub fn at_start(&self, block: BlockId) -> RegisterSet {
        self.0[block]
    }

    pub fn at_end(&self, block: &Block) -> RegisterSet {
        block.successors().fold(RegisterSet::EMPTY, |live, next| live | self.at_start(next))
    }
}
