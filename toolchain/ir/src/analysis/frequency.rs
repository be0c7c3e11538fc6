//! A guess at how often each block runs, from the shape of the code alone.

use super::{Cfg, Loops};
use crate::*;

/// How many times a loop is taken to go round.
const TRIPS: f32 = 8.0;

/// Runs of each block for one call of the function. Only the ratio of two nearby blocks means much.
pub fn frequencies(f: &Function, cfg: &Cfg, loops: &Loops) -> PrimaryMap<Block, f32> {
    let mut frequency = filled(f.blocks.len(), 0.0f32);
    frequency[Function::ENTRY] = 1.0;
    for &block in &cfg.order {
        let own = (frequency[block] * if loops.is_header(block) { TRIPS } else { 1.0 }).clamp(1e-20, 1e20);
        frequency[block] = own;
        let edges = f[block].terminator.edges();
        let total: f32 = (0..edges.len()).map(|index| weight(f, cfg, loops, block, index)).sum();
        for (index, edge) in edges.iter().enumerate().filter(|(_, it)| cfg.position[it.block] > cfg.position[block]) {
            frequency[edge.block] += own * weight(f, cfg, loops, block, index) / total;
        }
    }
    frequency
}

fn weight(f: &Function, cfg: &Cfg, loops: &Loops, block: Block, index: usize) -> f32 {
    let target = f[block].terminator.edges()[index].block;
    let means_equal = |condition: Value| match f[condition].op {
        Op::Compare(cond) => cond == [Cond::Eq, Cond::Ne][index],
        _ => false,
    };
    match f[block].terminator {
        _ if matches!(f[target].terminator, Terminator::Unreachable | Terminator::Trap) => 0.005,
        Terminator::Branch { likely: Some(likely), .. } if likely != (index == 0) => 0.04,
        Terminator::Branch { likely: Some(_), .. } => 1.0,
        _ if loops.innermost[block].is_some_and(|id| !loops.contains(id, target)) => 1.0 / (TRIPS - 1.0),
        Terminator::Branch { .. } if cfg.is_bail_out(f, block, index) => 0.25,
        Terminator::Branch { condition, .. } if means_equal(condition) => 0.6,
        _ => 1.0,
    }
}
