//! The passes over loops, and the form that they share: each loop has a *preheader*, which only jumps to its header, and
//! one edge back, from its *latch*. `cleanup` removes those blocks again if they stay empty.

pub mod hoist;
mod memory;
mod recurrence;
pub mod rotate;
pub mod scalars;
pub mod strength;
pub mod unroll;
pub mod unswitch;

use crate::analysis::{Cfg, Dominators, Incoming, LoopId, Loops, frequencies};
use crate::passes::Context;
use crate::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// A loop with more levels than this inside it is left alone, so that no block is looked at more often.
const MAX_HEIGHT: u32 = 7;
/// The registers of each kind that calls preserve.
const SAVED_REGISTERS: i32 = 12;
/// All registers of each kind, less a few for the values that live only briefly.
const REGISTERS: i32 = 22;
/// The same two for RV32E's integers.
const FEW_SAVED_REGISTERS: i32 = 2;
const FEW_REGISTERS: i32 = 9;

struct LoopNest {
    target: Target,
    cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
    frequency: PrimaryMap<Block, f32>,
    defining_blocks: SecondaryMap<Value, Option<Block>>,
}

impl LoopNest {
    /// Brings the loops into form, and lends the result to `change` if there are any.
    fn with(f: &mut Function, context: &Context, change: impl FnOnce(&mut Function, &mut Self)) {
        let cfg = Cfg::new(f);
        if !cfg.order.iter().any(|&block| cfg.closes_cycle(block)) {
            return;
        }
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        for (id, it) in loops.loops.iter() {
            let (back, entries): (Vec<Incoming>, Vec<Incoming>) =
                cfg.preds[it.header].iter().partition(|pred| loops.contains(id, pred.block));
            if entries.len() > 1 || !matches!(f[entries[0].block].terminator, Terminator::Jump(_)) {
                edit::merge_edges(f, &entries, it.header);
            }
            if back.len() > 1 || loops.innermost[back[0].block] != Some(id) {
                edit::merge_edges(f, &back, it.header);
            }
        }
        edit::remove_unreachable(f);
        let cfg = Cfg::new(f);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let (frequency, defining_blocks) = (frequencies(f, &cfg, &loops), f.defining_blocks());
        change(f, &mut Self { target: context.options.target, cfg, dominators, loops, frequency, defining_blocks });
        super::cleanup::cleanup(f);
    }

    /// The loops to work on, inner ones first.
    fn ids(&self) -> Vec<LoopId> {
        let mut heights = filled(self.loops.loops.len(), 0);
        for (id, parent) in self.loops.loops.iter().filter_map(|(id, it)| Some((id, it.parent?))) {
            heights[parent] = (heights[id] + 1).max(heights[parent]);
        }
        heights.keys().filter(|&id| heights[id] <= MAX_HEIGHT).collect()
    }

    fn entry(&self, id: LoopId) -> Incoming {
        self.cfg.preds[self.loops[id].header][0]
    }

    fn preheader(&self, id: LoopId) -> Block {
        self.entry(id).block
    }

    fn back_edge(&self, id: LoopId) -> Incoming {
        self.cfg.preds[self.loops[id].header][1]
    }

    fn latch(&self, id: LoopId) -> Block {
        self.back_edge(id).block
    }

    /// The blocks that are in no inner loop.
    fn own_blocks(&self, id: LoopId) -> Vec<Block> {
        self.loops[id].blocks.iter().copied().filter(|&block| self.loops.innermost[block] == Some(id)).collect()
    }

    fn insts(&self, f: &Function, id: LoopId) -> impl Iterator<Item = Value> {
        self.loops[id].blocks.iter().flat_map(|&block| f.code(block))
    }

    fn exits(&self, f: &Function, id: LoopId) -> Vec<Incoming> {
        let edges = self.loops[id].blocks.iter().flat_map(|&block| Incoming::leaving(f, block));
        edges.filter(|edge| !self.loops.contains(id, edge.edge(f).block)).collect()
    }

    fn size(&self, f: &Function, id: LoopId) -> u32 {
        self.loops[id].blocks.iter().map(|&block| f.size_of_block(block, self.target)).sum()
    }

    fn is_invariant(&self, id: LoopId, value: Value) -> bool {
        self.defining_blocks[value].is_none_or(|home| !self.loops.contains(id, home))
    }

    /// For each loop, the values of its own blocks that are used after it.
    fn live_out(&self, f: &Function) -> PrimaryMap<LoopId, Vec<Value>> {
        let mut live_out = filled(self.loops.loops.len(), Vec::new());
        for block in f.blocks.keys() {
            f.for_each_use(block, |value| {
                let id = self.defining_blocks[value].and_then(|home| self.loops.innermost[home]);
                id.filter(|&id| !self.loops.contains(id, block)).into_iter().for_each(|id| live_out[id].push(value));
            });
        }
        live_out
    }

    /// Takes note of the values that were added to `block`.
    fn note_definitions(&mut self, f: &Function, block: Block) {
        f[block].params.iter().chain(&f[block].insts).for_each(|&value| self.defining_blocks[value] = Some(block));
    }

    /// How often `block` runs in one trip round the loop.
    fn share(&self, id: LoopId, block: Block) -> f32 {
        self.frequency[block] / self.frequency[self.loops[id].header]
    }

    /// Whether a call is made on a good part of the trips.
    fn calls_often(&self, f: &Function, id: LoopId) -> bool {
        let calling =
            self.loops[id].blocks.iter().filter(|&&block| f[block].insts.iter().any(|&it| f.is_call(it, self.target)));
        calling.map(|&block| self.share(id, block)).sum::<f32>() > 0.1
    }

    /// Roughly how many more values can stay in registers throughout the loop: integers, then floats.
    fn spare_registers(&self, f: &Function, id: LoopId) -> [i32; 2] {
        let mut seen = FxHashSet::default();
        let mut held: FxHashMap<LoopId, [i32; 2]> = FxHashMap::default();
        let mut hold = |owner: LoopId, value: Value| {
            if !f.is_constant(value) && seen.insert((owner, value)) {
                held.entry(owner).or_default()[self.register_kind(f, value)] +=
                    1 + i32::from(self.target.is_wide(f.ty(value)));
            }
        };
        for &block in &self.loops[id].blocks {
            let inner = self.loops.innermost[block].unwrap_or(id);
            if self.loops.is_header(block) {
                f[block].params.iter().for_each(|&param| hold(inner, param));
            }
            f.for_each_use(block, |value| {
                if self.is_invariant(inner, value) {
                    hold(if self.is_invariant(id, value) { id } else { inner }, value);
                }
            });
        }
        let own = held.remove(&id).unwrap_or_default();
        let calls_often = self.calls_often(f, id);
        [0, 1].map(|kind| {
            let is_few = kind == 0 && self.target.few_registers;
            let (all, saved) = if is_few { (FEW_REGISTERS, FEW_SAVED_REGISTERS) } else { (REGISTERS, SAVED_REGISTERS) };
            let across_calls = if calls_often { saved - 1 } else { all };
            across_calls.min(all - held.values().map(|it| it[kind]).max().unwrap_or(0)) - own[kind]
        })
    }

    /// An index into what [`Self::spare_registers`] gives.
    fn register_kind(&self, f: &Function, value: Value) -> usize {
        usize::from(self.target.float_registers && self.target.is_hard_float(f.ty(value)))
    }
}
