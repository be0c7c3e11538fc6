//! What a loop does to memory, and which of its accesses may be made early.

use super::LoopNest;
use crate::analysis::LoopId;
use crate::analysis::alias::{Aliases, Location};
use crate::*;
use rustc_hash::FxHashSet;

/// A loop with more instructions that touch memory is taken to change all of it.
const MAX_ACCESSES: usize = 400;
/// How many instructions before the loop are searched for proof that an address is valid.
const LOOK_BACK: usize = 100;

pub struct LoopMemory {
    /// All that reads or writes memory, unless there is too much.
    pub accesses: Option<Vec<Value>>,
    /// The instructions that run whenever the loop is entered.
    certain: FxHashSet<Value>,
    /// Bytes that are accessed anyway.
    valid: Vec<Location>,
}

impl LoopMemory {
    pub fn new(f: &Function, module: &Module, nest: &LoopNest, aliases: &Aliases, id: LoopId) -> Self {
        let accesses: Vec<Value> = nest.insts(f, id).filter(|&it| f.effects(module, it) != Effects::None).collect();
        let certain = certain(f, module, nest, id);
        let dominators = nest.dominators.ancestors(nest.preheader(id)).take(LOOK_BACK);
        let before = dominators.flat_map(|block| f.code(block).rev()).take(LOOK_BACK);
        let anyway =
            before.chain(certain.iter().copied().take(LOOK_BACK)).filter(|&inst| f.plain_access(inst).is_some());
        let valid = anyway.filter_map(|inst| Some(aliases.location(f, inst)?.with_earlier_members())).collect();
        let accesses = (accesses.len() <= MAX_ACCESSES).then_some(accesses);
        Self { accesses, certain: certain.into_iter().collect(), valid }
    }

    pub fn is_certain(&self, inst: Value) -> bool {
        self.certain.contains(&inst)
    }

    /// Whether what `inst` accesses can be read before the loop without a fault.
    pub fn can_read_early(&self, f: &Function, aliases: &Aliases, inst: Value, location: &Location) -> bool {
        self.is_certain(inst)
            || aliases.is_within_object(f, location)
            || self.valid.iter().any(|valid| valid.covers(f, location).is_some())
    }
}

/// Those on the way to every exit and to the latch, before anything that might not let control go on.
fn certain(f: &Function, module: &Module, nest: &LoopNest, id: LoopId) -> Vec<Value> {
    let exits = nest.exits(f, id);
    let last = exits.iter().fold(nest.latch(id), |common, exit| nest.dominators.common(common, exit.block));
    let may_stop = |inst: Value| f.may_stop(module, inst);
    let mut certain = Vec::new();
    for &block in &nest.loops[id].blocks {
        let inner = nest.loops.innermost[block].filter(|&inner| inner != id && nest.loops.is_header(block));
        if inner.is_some_and(|inner| nest.insts(f, inner).any(may_stop)) {
            break;
        }
        let count = f[block].insts.iter().take_while(|&&inst| !may_stop(inst)).count();
        if nest.dominators.dominates(block, last) {
            certain.extend(f[block].insts[..count].iter().filter(|&&inst| !f[inst].is_binding()));
        }
        if count < f[block].insts.len() {
            break;
        }
    }
    certain
}
