//! Unswitching. A small innermost loop with a test that it cannot change becomes two loops, and the test chooses between
//! them. A chain of such tests that all bail out the same way, as in `a && b && c`, takes just the one copy.

use super::LoopNest;
use crate::analysis::{Incoming, LoopId};
use crate::passes::Context;
use crate::ssa::Variables;
use crate::*;

/// The most instructions that both loops may need.
const MAX_SHARED: u32 = 12;

pub fn unswitch(f: &mut Function, context: &Context) {
    let limit = if context.options.level == Level::O3 { 4 * MAX_SHARED } else { MAX_SHARED };
    LoopNest::with(f, context, |f, nest| {
        let choose = |(id, it): (LoopId, &analysis::Loop)| {
            let can_copy = it.is_innermost && it.depth > 1 && it.blocks.iter().all(|&block| f.can_copy(block));
            let chain = can_copy.then(|| find_chain(f, nest, id))??;
            let guarded = chain[chain.len() - 1].edge(f).block;
            let shared = it.blocks.iter().filter(|&&block| !nest.dominators.dominates(guarded, block));
            (shared.map(|&block| f.size_of_block(block, nest.target)).sum::<u32>() <= limit + chain.len() as u32)
                .then_some(chain)
        };
        let chains: PrimaryMap<LoopId, Option<Vec<Incoming>>> = nest.loops.loops.iter().map(choose).collect();
        let mut variables = Variables::default();
        variables.demote(f, |block| nest.loops.innermost[block].filter(|&id| chains[id].is_some()).map(|id| id.0));
        for (id, chain) in chains.iter().filter_map(|(id, chain)| Some((id, chain.as_ref()?))) {
            split(f, nest, id, chain);
        }
        variables.promote(f);
    });
}

/// The edges that lead on through the longest chain of invariant tests that each trip starts on.
fn find_chain(f: &Function, nest: &LoopNest, id: LoopId) -> Option<Vec<Incoming>> {
    let test = |block: Block| {
        let Terminator::Branch { condition, ref edges, .. } = f[block].terminator else { return None };
        let (cond, a, b) = f.as_compare(condition)?;
        let stays = edges.iter().all(|edge| nest.loops.contains(id, edge.block));
        (stays && !cond.is_float() && nest.is_invariant(id, a) && nest.is_invariant(id, b))
            .then_some((condition, edges))
    };
    let runs_always = |block: Block| nest.dominators.dominates(block, nest.latch(id));
    let first = nest.loops[id].blocks.iter().copied().find(|&block| runs_always(block) && test(block).is_some())?;
    let chain = |side: usize| {
        let bail_out = &f[first].terminator.edges()[1 - side];
        let next = |onward: &Incoming| {
            let block = onward.edge(f).block;
            let (condition, edges) = test(block)?;
            let is_bare = nest.cfg.preds[block].len() == 1 && f.code(block).all(|inst| inst == condition);
            let out = edges.iter().position(|edge| edge == bail_out).filter(|_| is_bare)?;
            Some(Incoming { block, index: 1 - out as u32 })
        };
        std::iter::successors(Some(Incoming { block: first, index: side as u32 }), next).collect::<Vec<_>>()
    };
    [chain(0), chain(1)]
        .into_iter()
        .max_by_key(|chain| (chain.len(), nest.cfg.preds[chain[0].edge(f).block].len() == 1))
}

fn split(f: &mut Function, nest: &LoopNest, id: LoopId, chain: &[Incoming]) {
    let blocks = &nest.loops[id].blocks;
    let copies = edit::copy_blocks(f, blocks);
    let first = blocks.iter().position(|&block| block == chain[0].block).expect("it is in the loop");
    f[copies[first]].terminator.take_edge(1 - chain[0].index as usize);
    let entry = nest.entry(id).edge(f).clone();
    edit::build_in(f, nest.preheader(id), |b| {
        for onward in chain {
            let test = b.function[b.function[onward.block].terminator.operands()[0]].clone();
            let (condition, next) = (b.inst(test.op, test.ty, &test.args), b.new_block());
            let mut edges = [next.into(), Edge { block: copies[0], ..entry.clone() }];
            edges.rotate_left(onward.index as usize);
            b.terminate(Terminator::Branch { condition, edges, likely: None });
            b.switch_to(next);
            b.function[onward.block].terminator.take_edge(onward.index as usize);
        }
        b.terminate(Terminator::Jump(entry));
    });
}
