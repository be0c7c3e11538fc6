//! Clears up after allocation: needless instructions, and blocks that only jump.

use crate::liveness::{LiveIn, defs_of, uses_of};
use crate::mir::*;
use crate::opcode::Opcode;
use crate::target::Target;

/// Each round can share the endings of fewer blocks than the last.
const TAIL_ROUNDS: usize = 6;
/// A block that runs less often than this in a call can afford a jump to a shared ending.
const RARE_BLOCK: f32 = 0.01;

pub fn tidy(f: &mut Function, target: &Target, optimises: bool) {
    for &block in &f.order {
        let is_idle = |inst: &Inst| inst.op == Op::Move && inst.reg(0) == inst.reg(1);
        f.blocks[block].insts.retain(|inst| !is_idle(inst));
    }
    if optimises {
        remove_dead(f);
    }
    skip_empty_blocks(f, optimises);
    if optimises {
        lift_short_arms(f);
        skip_empty_blocks(f, true);
        merge_blocks(f);
        for &block in &f.order {
            reuse_spills(&mut f.blocks[block]);
            drop_repeats(&mut f.blocks[block]);
        }
    }
    for _ in (0..TAIL_ROUNDS).take_while(|_| optimises) {
        if !crate::tails::share_tails(f, if target.wants_small_code() { f32::MAX } else { RARE_BLOCK }) {
            break;
        }
        skip_empty_blocks(f, true);
    }
}

pub fn remove_unreachable(f: &mut Function) {
    retain_reachable(f, vec![f.entry()]);
}

pub fn retain_reachable(f: &mut Function, mut roots: Vec<BlockId>) {
    let mut is_reached = filled(f.blocks.len(), false);
    while let Some(block) = roots.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            roots.extend(f[block].successors());
        }
    }
    f.order.retain(|&block| is_reached[block]);
}

fn remove_dead(f: &mut Function) {
    let live_in = LiveIn::new(f);
    for block in f.order.clone() {
        let mut live = live_in.at_end(&f[block]);
        let mut insts = std::mem::take(&mut f[block].insts);
        insts.reverse();
        insts.retain_mut(|inst| {
            let written = defs_of(f, inst);
            let stays = written.meets(live) || !f.is_removable(inst);
            if stays {
                live = (live - written) | uses_of(inst);
                inst.forget(f.allocatable - live);
            }
            stays
        });
        insts.reverse();
        f[block].insts = insts;
    }
}

/// Drops the spills and reloads that only copy what is there already.
fn reuse_spills(block: &mut Block) {
    // Places, each with a register that holds the same.
    let mut equal: Vec<(Imm, Reg)> = Vec::new();
    block.insts.retain_mut(|inst| {
        let spilled = matches!(inst.imm, Imm::Frame(Area::Spills, _)).then(|| (inst.imm, inst.reg(0)));
        if let Some(pair @ (place, reg)) = spilled {
            if equal.contains(&pair) {
                return false;
            } else if inst.is_store() {
                equal.retain(|other| other.0 != place);
            } else if let Some(other) = equal.iter().find(|it| it.0 == place && it.1.is_float() == reg.is_float()) {
                *inst = Inst::copy(reg, other.1);
            }
        }
        equal.retain(|other| !matches!(inst.op, Op::Call | Op::Text(_)) && inst.defs().all(|reg| reg != other.1));
        equal.extend(spilled.filter(|_| equal.len() < 32));
        true
    });
}

/// Drops the copies and small numbers that a register holds already.
fn drop_repeats(block: &mut Block) {
    // Each is a register that equals another plus a number.
    let mut known: Vec<(Reg, Reg, i32)> = Vec::new();
    block.insts.retain(|inst| {
        let fact = match (inst.op, inst.imm) {
            (Op::Move, _) => Some((inst.reg(0), inst.reg(1), 0)),
            (Op::Machine(Opcode::Addi), Imm::Int(number)) if inst.reg(1) == Reg::ZERO => {
                Some((inst.reg(0), Reg::ZERO, number))
            }
            _ => None,
        };
        if fact.is_some_and(|(to, from, number)| known.contains(&(to, from, number)) || known.contains(&(from, to, 0)))
        {
            return false;
        }
        let is_kept = |reg: Reg| !matches!(inst.op, Op::Call | Op::Text(_)) && inst.defs().all(|it| it != reg);
        known.retain(|&(to, from, _)| is_kept(to) && is_kept(from));
        known.extend(fact);
        true
    });
}

/// Without optimisation, a jump that the source has a line for stays, for a debugger to stop at.
fn skip_empty_blocks(f: &mut Function, optimises: bool) {
    let mut targets: PrimaryMap<BlockId, BlockId> = f.blocks.keys().collect();
    let resolve = |targets: &mut PrimaryMap<BlockId, BlockId>, mut block: BlockId| {
        while targets[block] != block {
            targets[block] = targets[targets[block]];
            block = targets[block];
        }
        block
    };
    for &block in &f.order[1..] {
        if let [only] = &f[block].insts[..]
            && only.op == Op::Jump
            && (optimises || only.loc.line == 0)
        {
            targets[block] = resolve(&mut targets, f[block].succs[0].to);
        }
    }
    for &block in &f.order {
        let data = &mut f.blocks[block];
        data.succs.iter_mut().for_each(|edge| edge.to = resolve(&mut targets, edge.to));
        if matches!(data.terminator().op, Op::Branch(_)) && data.succs[0].to == data.succs[1].to {
            let to = data.succs[0].to;
            data.insts.pop();
            data.succs.clear();
            data.jump_to(to);
        }
    }
    remove_unreachable(f);
}

/// Moves an arm of one instruction above its branch, where the other way does not mind, which saves a jump.
fn lift_short_arms(f: &mut Function) {
    let (live_in, preds) = (LiveIn::new(f), f.predecessors());
    for block in f.order.clone() {
        if !matches!(f[block].terminator().op, Op::Branch(_)) {
            continue;
        }
        let likelier = usize::from(f[block].succs[1].probability > f[block].succs[0].probability);
        for side in [likelier, 1 - likelier] {
            let (arm, other) = (f[block].succs[side], f[block].succs[1 - side].to);
            let [inst, Inst { op: Op::Jump, .. }] = &f[arm.to].insts[..] else { continue };
            let is_quick = inst.op == Op::Move || matches!(inst.op, Op::Machine(opcode) if opcode.is_simple());
            let join = f[arm.to].succs[0].to;
            if is_quick
                && f.is_removable(inst)
                && preds[arm.to].len() == 1
                && f[arm.to].has_frame == f[block].has_frame
                && (arm.probability >= 0.3 || f[other].successors().eq([join]) && arm.probability >= 0.2)
                && !defs_of(f, inst).meets(live_in.at_start(other) | uses_of(f[block].terminator()))
            {
                let inst = Inst { variables: None, ..f[arm.to].insts.remove(0) };
                let written = defs_of(f, &inst);
                f[block].insts.last_mut().into_iter().for_each(|branch| branch.forget(written));
                f[block].append(inst);
                break;
            }
        }
    }
}

/// Joins each block to its only successor, if it is the only way there.
fn merge_blocks(f: &mut Function) {
    let preds = f.predecessors();
    for block in f.order.clone() {
        while let Some(Inst { op: Op::Jump, .. }) = f[block].insts.last()
            && let next = f[block].succs[0].to
            && preds[next].len() == 1
            && next != block
        {
            let mut next = std::mem::take(&mut f[next]);
            f[block].insts.pop();
            f[block].insts.append(&mut next.insts);
            f[block].succs = next.succs;
        }
    }
    remove_unreachable(f);
}
