//! Orders the blocks so that the likeliest edges fall through, after Pettis and Hansen, and then replaces jumps to
//! short blocks with copies of them.

use crate::frame::Frame;
use crate::mir::*;
use crate::target::Target;

pub fn arrange(f: &mut Function, frame: &Frame, target: &Target) {
    let mut positions = filled(f.blocks.len(), 0);
    f.order.iter().enumerate().for_each(|(position, block)| positions[*block] = position);
    let mut chains = chains(f, &positions, target);
    chains.sort_by_cached_key(|chain| {
        let is_cold = chain.iter().all(|&block| f.is_cold(block));
        (is_cold, chain.iter().map(|&block| positions[block]).min())
    });
    f.order = chains.concat();
    // The copy of a loop's last block may well end in a jump to its first.
    (0..2).for_each(|_| copy_short_targets(f, frame, target));
    if target.aligns_code() {
        align_hot_targets(f);
    }
}

/// Marks the blocks that are jumped to so often that it pays to run any padding before them.
fn align_hot_targets(f: &mut Function) {
    let mut gains = filled(f.blocks.len(), 0.0);
    for (index, &block) in f.order.iter().enumerate() {
        for edge in &f[block].succs {
            let weight = if f.order.get(index + 1) == Some(&edge.to) { -2.0 } else { 1.0 };
            gains[edge.to] += weight * f[block].frequency * edge.probability;
        }
    }
    f.blocks.values_mut().zip(gains.values()).for_each(|(block, &gain)| block.is_aligned = gain > 1.0);
}

fn chains(f: &Function, positions: &PrimaryMap<BlockId, usize>, target: &Target) -> Vec<Vec<BlockId>> {
    let (mut edges, preds) = (Vec::new(), f.predecessors());
    for &from in &f.order {
        let saving = match f[from].terminator().op {
            Op::Jump => target.timing.jump,
            Op::Branch(_) => target.timing.taken_branch.max(1),
            _ => continue,
        };
        for edge in &f[from].succs {
            let is_forward = positions[edge.to] > positions[from];
            let cycles = f[from].frequency * edge.probability * saving as f32;
            if !target.wants_small_code() {
                if detour_around(f, &preds, from, edge.to, target) > cycles {
                    continue;
                }
                // Where it is a toss-up, a loop starts with its header.
                edges.push((if is_forward { cycles } else { 0.9 * cycles }, from, edge.to));
            } else if is_forward {
                // A branch has two chances to do without a jump.
                edges.push((cycles.min(1e3) + if f[from].succs.len() == 1 { 1e3 } else { 0.0 }, from, edge.to));
            }
        }
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut next, mut has_previous) = (filled(f.blocks.len(), None), filled(f.blocks.len(), false));
    // For each end of a chain, the other end.
    let mut ends: PrimaryMap<BlockId, BlockId> = f.blocks.keys().collect();
    for (_, from, to) in edges {
        if next[from].is_none() && !has_previous[to] && ends[from] != to {
            (next[from], has_previous[to]) = (Some(to), true);
            let (head, tail) = (ends[from], ends[to]);
            (ends[head], ends[tail]) = (tail, head);
        }
    }
    let heads = f.order.iter().filter(|&&block| !has_previous[block]);
    heads.map(|&head| std::iter::successors(Some(head), |&block| next[block]).collect()).collect()
}

/// If the edge from `from` to `to` skips one block: the cycles that would go on reaching that block and coming back, if
/// the edge fell through.
fn detour_around(f: &Function, preds: &Predecessors, from: BlockId, to: BlockId, target: &Target) -> f32 {
    let is_arm = |edge: &&Edge| {
        let arm = &f[edge.to];
        preds[edge.to].len() == 1 && arm.terminator().op == Op::Jump && arm.succs[0].to == to
    };
    let cycles = (target.timing.taken_branch.max(1) + target.timing.jump) as f32;
    f[from].succs.iter().find(is_arm).map_or(0.0, |edge| f[from].frequency * edge.probability * cycles)
}

fn copy_short_targets(f: &mut Function, frame: &Frame, target: &Target) {
    let mut following = filled(f.blocks.len(), None);
    f.order.windows(2).for_each(|pair| following[pair[0]] = Some(pair[1]));
    // The original of a dispatch stays, to say where its labels are.
    let is_dispatch = |block: &Block| matches!(block.terminator().op, Op::JumpTable(_) | Op::JumpLabel);
    let dispatches = f.order.iter().copied().filter(|&block| is_dispatch(&f[block]) && !f[block].succs.is_empty());
    let roots = dispatches.chain([f.entry()]).collect();
    for block in f.order.clone() {
        if f[block].terminator().op != Op::Jump || Some(f[block].succs[0].to) == following[block] {
            continue;
        }
        let to = f[block].succs[0].to;
        let taken = f[to].succs.iter().filter(|edge| Some(edge.to) != following[to]);
        let is_hot = f[block].frequency >= 0.1;
        let is_slow = |inst: &Inst| f.opcode_of(inst).is_some_and(|opcode| target.timing.of(opcode).busy > 0);
        let most = match f[to].terminator().op {
            Op::Return | Op::Unreachable | Op::Trap if target.wants_small_code() => 1,
            _ if target.wants_small_code() => 0,
            Op::Return | Op::TailCall => 3 + 2 * usize::from(is_hot),
            // Beside a call, a jump is nothing.
            _ if f[block].insts.iter().any(|inst| inst.op == Op::Call) => 1,
            Op::JumpTable(_) | Op::JumpLabel => 12,
            // The scheduler can hide it behind the slow operation.
            _ if is_hot && f[block].insts.iter().any(is_slow) => 10,
            Op::Jump if is_hot => 4,
            Op::Branch(_) if is_hot && f[to].successors().any(|next| Some(next) == following[block]) => 6,
            Op::Branch(_) if is_hot && taken.map(|edge| edge.probability).sum::<f32>() > 0.5 => 5,
            _ => 1,
        };
        let is_popped = frame.push.is_some() && f[to].has_frame && f[to].terminator().op == Op::Return;
        let length = |inst: &Inst| match inst.op {
            // It may define a label.
            Op::Text(_) | Op::Prologue => most + 1,
            Op::Epilogue => frame.epilogue_length(),
            _ if is_popped && crate::zcmp::clears_result(inst) => 0,
            _ => 1,
        };
        let is_pointless = f[to].terminator().op == Op::Jump && Some(f[to].succs[0].to) == following[to];
        if to == block
            || is_pointless
            || f[to].insts.len() > most + 2
            || f[to].insts.iter().map(length).sum::<usize>() > most
        {
            continue;
        }
        let (insts, succs) =
            (f[to].insts.clone(), if is_dispatch(&f[to]) { Default::default() } else { f[to].succs.clone() });
        f[block].insts.pop();
        f[block].insts.extend(insts);
        f[block].succs = succs;
    }
    crate::tidy::retain_reachable(f, roots);
}
