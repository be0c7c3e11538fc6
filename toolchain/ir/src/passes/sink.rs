//! Moves instructions down to blocks that run less often, and increments down to their first use, where the old value
//! and the new can share a register.

use super::Context;
use crate::analysis::{Cfg, Dominators, Loops, frequencies};
use crate::*;
use std::mem::take;

/// How far up the dominator tree the search for a place goes.
const MAX_CLIMB: usize = 48;
/// How many increments may wait for their first use.
const MAX_WAITING: usize = 16;

pub fn sink(f: &mut Function, context: &Context) {
    edit::remove_unreachable(f);
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let frequency = frequencies(f, &cfg, &loops);
    // A block that dominates all the uses seen so far.
    let mut latest: PrimaryMap<Value, Option<Block>> = filled(f.values.len(), None);
    let note = |latest: &mut PrimaryMap<Value, Option<Block>>, f: &Function, value: Value, user: Block| {
        if !f.is_constant(value) {
            let mut above = dominators.ancestors(latest[value].unwrap_or(user)).take(MAX_CLIMB);
            latest[value] = Some(above.find(|&it| dominators.dominates(it, user)).unwrap_or(Function::ENTRY));
        }
    };
    // Each block's instructions, last first.
    let mut placed: PrimaryMap<Block, Vec<Value>> = filled(f.blocks.len(), Vec::new());
    for &block in cfg.order.iter().rev() {
        f[block].terminator.for_each_use(|value| note(&mut latest, f, value, block));
        let mut is_written_later = false;
        for &inst in f[block].insts.iter().rev() {
            let can_go = |to: Block| match f[inst].op {
                Op::Load(access) => {
                    !access.volatile && !is_written_later && matches!(cfg.preds[to][..], [only] if only.block == block)
                }
                ref op => op.is_arithmetic() && loops.innermost[to].is_none_or(|id| loops.contains(id, block)),
            };
            let below = dominators.ancestors(latest[inst].unwrap_or(block)).take(MAX_CLIMB);
            let below = below.take_while(|&it| it != block && dominators.dominates(block, it));
            let best = below.filter(|&it| can_go(it)).min_by(|&a, &b| frequency[a].total_cmp(&frequency[b]));
            let margin = if is_increment(f, inst) { 1.01 } else { 0.8 };
            let home = best.filter(|&it| frequency[it] < margin * frequency[block]).unwrap_or(block);
            f[inst].args.iter().for_each(|&arg| note(&mut latest, f, arg, home));
            is_written_later |= f.writes(context.module, inst);
            placed[home].push(inst);
        }
    }
    for block in f.blocks.keys() {
        let mut waiting: Vec<Value> = Vec::new();
        let mut insts = Vec::with_capacity(placed[block].len());
        for inst in take(&mut placed[block]).into_iter().rev() {
            if is_increment(f, inst) && waiting.len() < MAX_WAITING {
                waiting.push(inst);
            } else {
                insts.extend(waiting.extract_if(.., |it| f[inst].args.contains(it)));
                insts.push(inst);
            }
        }
        insts.append(&mut waiting);
        f[block].insts = insts;
    }
}

fn is_increment(f: &Function, inst: Value) -> bool {
    f.as_binary_imm(inst, Binary::Add).is_some_and(|(old, _)| f[old].op == Op::Param)
}
