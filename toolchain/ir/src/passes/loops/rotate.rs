//! Moves a loop's test to its end, and puts a copy before the loop. A trip then takes one branch and no jump, and the
//! body is sure to run once the loop is entered.

use super::LoopNest;
use crate::passes::Context;
use crate::ssa::Variables;
use crate::*;

pub fn rotate(f: &mut Function, context: &Context) {
    // A lone branch is as large as the jump that it replaces.
    let limit = if context.options.level == Level::Os { 1 } else { 16 };
    LoopNest::with(f, context, |f, nest| {
        let mut chosen = filled(f.blocks.len(), None);
        for id in nest.ids() {
            let header = nest.loops[id].header;
            let leaves = |block: Block| {
                matches!(&f[block].terminator, Terminator::Branch { edges, .. }
                    if edges.iter().any(|edge| !nest.loops.contains(id, edge.block)))
            };
            // A loop that has a test at its end too gains little, unless the copy of the first will fold away.
            let pays = !leaves(nest.latch(id)) || header != nest.latch(id) && is_decided(f, nest.entry(id).edge(f));
            if leaves(header) && pays && f.size_of_block(header, nest.target) <= limit && f.can_copy(header) {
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

/// Whether the block behind `entry` only tests the numbers that it gets that way.
fn is_decided(f: &Function, entry: &Edge) -> bool {
    let bits = |value: Value| {
        f.bits(f[entry.block].params.iter().position(|&it| it == value).map_or(value, |at| entry.args[at]))
    };
    let condition = f[entry.block].terminator.operands().first().copied();
    condition.is_some_and(|test| f.code(entry.block).eq([test]) && evaluate(f, &f[test], bits).is_some())
}
