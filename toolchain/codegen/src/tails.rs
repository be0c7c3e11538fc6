//! Blocks that end alike share one copy of that ending: all under `-Os`, and otherwise those that seldom run.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::mir::*;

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
