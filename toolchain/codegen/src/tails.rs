//! Blocks that end alike share one copy of that ending: all under `-Os`, and otherwise those that seldom run.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::mir::*;

/// How many blocks one is compared with.
const MOST_HOSTS: usize = 32;

/// What a block ends with: its successors, its terminator, and the instruction before that.
type Ending<'a> = (SmallVec<[BlockId; 2]>, Written<'a>, Written<'a>);
type Written<'a> = (Op, &'a [Operand], Imm);

fn written(inst: &Inst) -> Written<'_> {
    (inst.op, &inst.operands, inst.imm)
}

/// Of the blocks that run less often than `frequency`. Says whether it found any.
pub fn share_tails(f: &mut Function, frequency: f32) -> bool {
    let mut groups: Vec<Vec<BlockId>> = Vec::new();
    let mut known: FxHashMap<Ending, usize> = FxHashMap::default();
    for &block in f.order.iter().filter(|&&block| f[block].succs.len() <= 2 && f[block].frequency < frequency) {
        let [.., before, last] = &f[block].insts[..] else { continue };
        let group =
            *known.entry((f[block].successors().collect(), written(last), written(before))).or_insert(groups.len());
        groups.resize_with(groups.len().max(group + 1), Vec::new);
        groups[group].push(block);
    }
    let mut shared = FxHashMap::default();
    for group in groups.into_iter().filter(|group| group.len() > 1) {
        let (model, others) = (&f[group[0]], &group[1..]);
        let in_common = |&other: &BlockId| {
            let pairs = model.body().iter().rev().zip(f[other].body().iter().rev());
            pairs.take_while(|(a, b)| written(a) == written(b) && a.op != Op::Entry).count()
        };
        let length = others.iter().map(in_common).min().unwrap_or(0);
        // The shared copy may need a jump of its own, but a block with nothing left needs none.
        let is_whole = group.iter().any(|&block| f[block].body().len() == length);
        if length > 0 && (length * others.len() > 1 || is_whole) {
            shared.insert(group[group.len() - 1], share(f, &group, length));
        }
    }
    f.order = f.order.iter().flat_map(|block| [block].into_iter().chain(shared.get(block))).copied().collect();
    !shared.is_empty()
}

fn share(f: &mut Function, group: &[BlockId], length: usize) -> BlockId {
    let (succs, innermost_loop) = (f[group[0]].succs.clone(), f[group[0]].innermost_loop);
    let frequency = group.iter().map(|&block| f[block].frequency).sum();
    let tail = f.add_block(Block { succs, frequency, innermost_loop, ..Block::default() });
    for &block in group {
        let start = f[block].body().len() - length;
        f[tail].insts = f[block].insts.split_off(start);
        f[block].succs.clear();
        f[block].jump_to(tail);
    }
    // The copies may have differed in what they knew of variables and memory.
    f[tail].insts.iter_mut().for_each(|inst| inst.variables = None);
    for inst in f[tail].insts.iter_mut().filter(|inst| inst.is_load() || inst.is_store()) {
        inst.memory = Memory { volatile: true, ..Memory::default() };
    }
    tail
}

/// After layout: a block that is only jumped to, and that is the ending of another, takes that ending's place. No way
/// through the code gains an instruction.
pub fn overlap_blocks(f: &mut Function) {
    let falls_out = |position: usize| {
        let block = &f[f.order[position]];
        let can_fall = matches!(block.terminator().op, Op::Jump | Op::Branch(_));
        can_fall && block.successors().any(|to| f.order.get(position + 1) == Some(&to))
    };
    let is_apart = |position: usize| position > 0 && !falls_out(position - 1) && !falls_out(position);
    // Those that must stay come first, and then the longest.
    let mut blocks: Vec<(bool, BlockId)> =
        f.order.iter().enumerate().map(|(at, &block)| (is_apart(at), block)).collect();
    blocks.retain(|&(_, block)| matches!(f[block].terminator().op, Op::Jump | Op::Return | Op::TailCall));
    blocks.sort_by_key(|&(is_apart, block)| (is_apart, std::cmp::Reverse(f[block].insts.len())));
    let mut hosts: FxHashMap<(Option<BlockId>, Written), Vec<BlockId>> = FxHashMap::default();
    let mut guests: FxHashMap<BlockId, Vec<BlockId>> = FxHashMap::default();
    for (is_apart, block) in blocks {
        let insts = &f[block].insts;
        let ends_with_it = |&&host: &&BlockId| {
            let start = f[host].insts.len().checked_sub(insts.len());
            start.is_some_and(|start| f[host].insts[start..].iter().map(written).eq(insts.iter().map(written)))
        };
        let alike = hosts.entry((f[block].successors().next(), written(f[block].terminator()))).or_default();
        match alike.iter().rev().take(if is_apart { MOST_HOSTS } else { 0 }).find(ends_with_it) {
            Some(&host) => guests.entry(host).or_default().push(block),
            None => alike.push(block),
        }
    }
    let mut is_guest = filled(f.blocks.len(), false);
    guests.values().flatten().for_each(|&guest| is_guest[guest] = true);
    for host in std::mem::take(&mut f.order).into_iter().filter(|&block| !is_guest[block]) {
        f.order.push(host);
        for &guest in guests.get(&host).into_iter().flatten() {
            let longer = f.order[f.order.len() - 1];
            let start = f[longer].insts.len() - f[guest].insts.len();
            f[longer].insts.truncate(start);
            f[longer].succs.clear();
            f[longer].jump_to(guest);
            f[guest].insts.iter_mut().for_each(|inst| inst.variables = None);
            f.order.push(guest);
        }
    }
}
