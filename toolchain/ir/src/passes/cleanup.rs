//! Tidies the flow of control: decided branches, empty blocks, needless parameters and chains of jumps.

use crate::analysis::Cfg;
use crate::edit::{self, Replacements};
use crate::*;
use std::mem::take;

pub fn cleanup(f: &mut Function) {
    // Each step can make work for the others, but seldom more than twice.
    for _ in 0..4 {
        fold_terminators(f);
        edit::remove_unreachable(f);
        let changed = remove_needless_params(f) | merge_chains(f) | bypass_empty_blocks(f);
        if !changed {
            return;
        }
    }
    edit::remove_unreachable(f);
}

/// All that is done without optimisation: code under `if (0)` must not reach the linker.
pub fn prune(f: &mut Function) {
    edit::rewrite(f, |b, inst| super::evaluate::evaluate_inst(&mut b.function, inst));
    f.blocks.keys().for_each(|block| take_known_edge(f, block));
    edit::remove_unreachable(f);
}

fn take_known_edge(f: &mut Function, block: Block) {
    let terminator = &f[block].terminator;
    if let Some(index) = terminator.operands().first().and_then(|&value| terminator.edge_for(f.bits(value)?)) {
        f[block].terminator.take_edge(index);
    }
}

fn fold_terminators(f: &mut Function) {
    for block in f.blocks.keys() {
        take_known_edge(f, block);
        let is_dead_end = |edge: &Edge| !f.has_code(edge.block) && f[edge.block].terminator == Terminator::Unreachable;
        if let Terminator::Branch { .. } | Terminator::Switch { .. } = f[block].terminator {
            let mut live = f[block].terminator.edges().iter().filter(|edge| !is_dead_end(edge));
            if let Some(first) = live.next().filter(|&first| live.all(|edge| edge == first)) {
                f[block].terminator = Terminator::Jump(first.clone());
            }
        }
    }
}

/// Removes the parameters that get the same value on every edge.
fn remove_needless_params(f: &mut Function) -> bool {
    let cfg = Cfg::new(f);
    let mut replacements = Replacements::default();
    let mut any = false;
    for _ in 0..8 {
        let mut changed = false;
        for &block in &cfg.order[1..] {
            for (index, &param) in f[block].params.iter().enumerate() {
                let args = cfg.preds[block].iter().map(|pred| replacements.resolve(pred.edge(f).args[index]));
                let mut args = args.filter(|&arg| arg != param);
                if !replacements.contains(param)
                    && let Some(only) = args.next().filter(|&first| args.all(|arg| arg == first))
                {
                    replacements.insert(param, only);
                    changed = true;
                }
            }
        }
        any |= changed;
        if !changed {
            break;
        }
    }
    if any {
        edit::retain_params(f, |param| !replacements.contains(param));
        replacements.apply(f);
    }
    any
}

fn merge_chains(f: &mut Function) -> bool {
    let mut entries = filled(f.blocks.len(), 0);
    f.blocks.values().flat_map(|block| block.terminator.edges()).for_each(|edge| entries[edge.block] += 1);
    let mut changed = false;
    for block in f.blocks.keys() {
        while let Terminator::Jump(Edge { block: next, ref args }) = f[block].terminator
            && entries[next] == 1
            && args.is_empty()
            && next != block
        {
            let next = take(&mut f[next]);
            f[block].insts.extend(next.insts);
            (f[block].terminator, f[block].terminator_loc) = (next.terminator, next.terminator_loc);
            changed = true;
        }
    }
    changed
}

/// Leads edges past the blocks that only jump.
fn bypass_empty_blocks(f: &mut Function) -> bool {
    let uses = f.use_counts();
    let can_bypass = |(block, data): (Block, &BlockData)| match &data.terminator {
        Terminator::Jump(edge) if !f.has_code(block) && edge.block != block => data
            .params
            .iter()
            .all(|&param| edge.args.iter().filter(|&&arg| arg == param).count() == uses[param] as usize),
        _ => false,
    };
    let mut is_empty: PrimaryMap<Block, bool> = f.blocks.iter().map(can_bypass).collect();
    // Without its header, a loop would merge with the one that it starts with.
    for (block, data) in f.blocks.iter() {
        data.terminator.edges().iter().filter(|edge| edge.block <= block).for_each(|edge| is_empty[edge.block] = false);
    }
    let mut changed = false;
    // Later blocks go first, so that a chain of empty blocks takes one step each.
    for block in f.blocks.keys().rev() {
        for index in 0..f[block].terminator.edges().len() {
            let edge = &f[block].terminator.edges()[index];
            if let Terminator::Jump(next) = &f[edge.block].terminator
                && is_empty[edge.block]
                && next.block != edge.block
            {
                let params = &f[edge.block].params;
                let pass = |&arg: &Value| params.iter().position(|&param| param == arg).map_or(arg, |at| edge.args[at]);
                let bypass = Edge { block: next.block, args: next.args.iter().map(pass).collect() };
                carry_bindings(f, block, index, bypass.block);
                f[block].terminator.edges_mut()[index] = bypass;
                changed = true;
            }
        }
    }
    changed
}

/// Keeps the effect of the bindings in the empty block that an edge of `block` is about to skip, on its way to `next`.
fn carry_bindings(f: &mut Function, block: Block, edge: usize, next: Block) {
    let Edge { block: skipped, args } = f[block].terminator.edges()[edge].clone();
    let is_only_way = matches!(f[block].terminator, Terminator::Jump(_));
    for inst in f[skipped].insts.clone() {
        let mut copy = f[inst].clone();
        let passed = |value: Value| f[skipped].params.iter().position(|&it| it == value).map_or(value, |at| args[at]);
        copy.map_bound(|value| is_only_way.then(|| passed(value)));
        if is_only_way {
            f.append(block, copy);
        } else if !f[next].insts.iter().take_while(|&&it| f[it].is_binding()).any(|&it| f[it].op == copy.op) {
            let unknown = f.values.push(copy);
            f[next].insts.insert(0, unknown);
        }
    }
}
