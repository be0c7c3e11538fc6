//! Moves a loop's test to its end, and puts a copy before the loop. A trip then takes one branch and no jump, and the
//! body is sure to run once the loop is entered.

use super::LoopNest;
use crate::passes::Context;
use crate::ssa::Variables;
use crate::*;

pub fn rotate(f: &mut Function, context: &Context) {
    // A lone branch is as large as the jump that it replaces.
    let limit = if context.options.level == Level::Os { 1 } else { 16 };
    LoopNest::with(f, |f, nest| {
        let mut chosen = filled(f.blocks.len(), None);
        for id in nest.ids() {
            let header = nest.loops[id].header;
            let leaves = |block: Block| {
                matches!(&f[block].terminator, Terminator::Branch { edges, .. }
                    if edges.iter().any(|edge| !nest.loops.contains(id, edge.block)))
            };
            if leaves(header) && !leaves(nest.latch(id)) && f.size_of_block(header) <= limit && f.can_copy(header) {
                chosen[header] = Some(id);
            }
        }
        let mut variables = Variables::default();
        variables.demote(f, |block| chosen[block].map(|_| block.0));
        // An inner loop's preheader may be an outer one's header, but then it has no test and was not chosen.
        for (header, id) in chosen.iter().filter_map(|(header, id)| Some((header, (*id)?))) {
            nest.entry(id).edge_mut(f).block = edit::copy_block(f, header);
        }
        variables.promote(f);
    });
}
