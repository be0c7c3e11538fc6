//! Changes that many passes make: replacing values, rewriting instructions, and copying and removing blocks.

use crate::analysis::{Cfg, Incoming};
use crate::debug::Storage;
use crate::*;
use rustc_hash::FxHashMap;
use std::mem::take;

/// Values that stand for others. There are no use lists: a pass collects these, and applies them in one sweep.
#[derive(Default)]
pub struct Replacements(SecondaryMap<Value, Option<Value>>);

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if new != old {
            self.0[old] = Some(new);
        }
    }

    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.0[value] {
            value = next;
        }
        value
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, value: Value) -> bool {
        self.0[value].is_some()
    }

    #[inline]
    pub fn resolve_args(&self, inst: &mut Inst) {
        inst.args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
    }

    pub fn apply(&self, f: &mut Function) {
        if !self.is_empty() {
            f.map_uses(|value| self.resolve(value));
        }
    }
}

/// Lends `f` to a builder that appends to `block`, before its terminator.
pub fn build_in<T>(f: &mut Function, block: Block, build: impl FnOnce(&mut Builder) -> T) -> T {
    let loc = f[block].terminator_loc;
    let mut builder = Builder::resume(take(f), block);
    builder.loc = loc;
    let result = build(&mut builder);
    *f = builder.function;
    result
}

/// Offers each instruction to `lower`, definitions before uses. It may build others in its place, even new blocks, and
/// then gives the value that stands for it (any value, if it has no result). `None` keeps the instruction.
pub fn rewrite(f: &mut Function, mut lower: impl FnMut(&mut Builder, Value) -> Option<Value>) {
    let order = Cfg::new(f).order;
    let mut replacements = Replacements::default();
    build_in(f, Function::ENTRY, |b| {
        for block in order {
            let data = &mut b.function[block];
            let (insts, terminator, loc) = (take(&mut data.insts), take(&mut data.terminator), data.terminator_loc);
            data.insts.reserve(insts.len());
            b.switch_to(block);
            for inst in insts {
                replacements.resolve_args(&mut b.function[inst]);
                b.loc = b.function[inst].loc;
                match lower(b, inst) {
                    Some(value) => replacements.insert(inst, value),
                    None => b.place(inst),
                }
            }
            b.loc = loc;
            b.terminate(terminator);
        }
    });
    replacements.apply(f);
}

/// Drops the blocks that nothing reaches, and numbers the rest in reverse post-order.
pub fn remove_unreachable(f: &mut Function) {
    let cfg = Cfg::new(f);
    if cfg.order.iter().copied().eq(f.blocks.keys()) {
        return;
    }
    f.blocks = cfg.order.iter().map(|&block| take(&mut f.blocks[block])).collect();
    for edge in f.blocks.values_mut().flat_map(|block| block.terminator.edges_mut()) {
        edge.block = Block(cfg.position[edge.block]);
    }
}

/// Removes the parameters that `keep` rejects, and the arguments for them. The function's own stay.
pub fn retain_params(f: &mut Function, keep: impl Fn(Value) -> bool) {
    for block in f.blocks.keys() {
        let mut terminator = take(&mut f[block].terminator);
        for edge in terminator.edges_mut().iter_mut().filter(|edge| !edge.args.is_empty()) {
            let mut params = f[edge.block].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        f[block].terminator = terminator;
    }
    f.blocks.values_mut().skip(1).for_each(|block| block.params.retain(|&param| keep(param)));
}

/// Sends `edges`, which all lead to `target`, through a new block.
pub fn merge_edges(f: &mut Function, edges: &[Incoming], target: Block) -> Block {
    let block = f.add_block();
    let mut args = edges[0].edge(f).args.clone();
    let differs = |index: usize| edges.iter().any(|edge| edge.edge(f).args[index] != args[index]);
    let differing: Vec<usize> = (0..args.len()).filter(|&index| differs(index)).collect();
    differing.iter().for_each(|&index| args[index] = f.add_param(block, f.ty(args[index])));
    for edge in edges {
        let edge = edge.edge_mut(f);
        *edge = Edge { block, args: differing.iter().map(|&index| edge.args[index]).collect() };
    }
    f[block].terminator = Terminator::Jump(Edge { block: target, args });
    f[block].terminator_loc = f[edges[0].block].terminator_loc;
    block
}

/// Copies `blocks`, and gives the copies in the same order. Edges and uses within them lead to the copies. Nothing
/// outside may use their values: see [`crate::ssa::Variables::demote`].
pub fn copy_blocks(f: &mut Function, blocks: &[Block]) -> Vec<Block> {
    let mut values = FxHashMap::default();
    let mut copies = Vec::with_capacity(blocks.len());
    for &block in blocks {
        let mut data = f[block].clone();
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let copy = f.values.push(f[*value].clone());
            values.insert(std::mem::replace(value, copy), copy);
        }
        copies.push(f.blocks.push(data));
    }
    let targets: FxHashMap<Block, Block> = blocks.iter().copied().zip(copies.iter().copied()).collect();
    let map = |value: Value| values.get(&value).copied().unwrap_or(value);
    for &copy in &copies {
        let data = &mut f.blocks[copy];
        data.insts.iter().for_each(|&inst| f.values[inst].args.iter_mut().for_each(|arg| *arg = map(*arg)));
        data.insts.iter().for_each(|&inst| f.values[inst].map_bound(|value| Some(map(value))));
        data.terminator.map_uses(map);
        for edge in data.terminator.edges_mut() {
            edge.block = targets.get(&edge.block).copied().unwrap_or(edge.block);
        }
    }
    copies
}

/// A copy of one block, whose edges all lead where the original's do.
pub fn copy_block(f: &mut Function, block: Block) -> Block {
    let copy = copy_blocks(f, &[block])[0];
    f[copy].terminator.edges_mut().iter_mut().filter(|edge| edge.block == copy).for_each(|edge| edge.block = block);
    copy
}

/// Appends the blocks of `from` to `to`, with the values and slots that they use. Gives the slots' new names.
pub fn import(
    to: &mut Function,
    from: &Function,
    symbol: impl Fn(SymbolId) -> SymbolId,
) -> PrimaryMap<Slot, Option<Slot>> {
    let first_block = to.blocks.len() as u32;
    let mut slots = filled(from.slots.len(), None);
    let mut values = filled(from.values.len(), None);
    for &value in from.blocks.values().flat_map(|block| block.params.iter().chain(&block.insts)) {
        values[value] = Some(to.values.push(from[value].clone()));
    }
    let mut map = |to: &mut Function, value: Value| {
        *values[value].get_or_insert_with(|| {
            let op = match from[value].op {
                Op::SlotAddr(slot, offset) => {
                    Op::SlotAddr(*slots[slot].get_or_insert_with(|| to.slots.push(from[slot])), offset)
                }
                Op::Addr(id, offset) => Op::Addr(symbol(id), offset),
                ref op => op.clone(),
            };
            to.intern(op, from.ty(value))
        })
    };
    for block in from.blocks.values() {
        let mut data = block.clone();
        data.params.iter_mut().chain(&mut data.insts).for_each(|value| *value = map(to, *value));
        for &inst in &data.insts {
            for index in 0..to[inst].args.len() {
                to[inst].args[index] = map(to, to[inst].args[index]);
            }
        }
        data.terminator.map_uses(|value| map(to, value));
        data.terminator.edges_mut().iter_mut().for_each(|edge| edge.block.0 += first_block);
        to.blocks.push(data);
    }
    // Bindings come last, since they keep neither a value nor a slot.
    for inst in from.insts().filter(|&inst| from[inst].is_binding()) {
        let mut binding = from[inst].clone();
        binding.map_bound(|value| {
            let op = match from[value].op {
                Op::SlotAddr(slot, offset) => Op::SlotAddr(slots[slot]?, offset),
                Op::Addr(id, offset) => Op::Addr(symbol(id), offset),
                Op::Const(bits) => Op::Const(bits),
                _ => return values[value],
            };
            Some(to.intern(op, from.ty(value)))
        });
        to[values[inst].expect("it is in a block")] = binding;
    }
    slots
}

/// Renumbers the values and slots, without those that are no longer in use.
pub fn compact(f: &mut Function) {
    renumber(f, |symbol| symbol);
}

/// [`compact`], for a function that moves to a module in which symbols have other numbers.
pub fn renumber(f: &mut Function, symbol: impl Fn(SymbolId) -> SymbolId) {
    remove_unreachable(f);
    let mut old = take(f);
    let mut slots = import(f, &old, &symbol);
    (f.signature, f.attributes, f.loc) = (take(&mut old.signature), take(&mut old.attributes), old.loc);
    f.labels = old.labels.iter().map(|&label| symbol(label)).collect();
    f.debug = old.debug.take();
    for local in f.debug.iter_mut().flat_map(|debug| &mut debug.locals) {
        match &mut local.storage {
            Storage::Slot(slot) | Storage::Indirect(slot) => {
                // A variable that nothing uses can still be shown and set.
                *slot = *slots[*slot].get_or_insert_with(|| f.slots.push(old.slots[*slot]));
            }
            Storage::Static(id) => *id = symbol(*id),
            Storage::Promoted { .. } | Storage::OptimisedOut => {}
        }
    }
}

/// Takes each function out of the module in turn, so that `change` can have both.
pub fn each_function(module: &mut Module, mut change: impl FnMut(&mut Function, &mut Module)) {
    module.symbols.keys().for_each(|id| with_function(module, id, &mut change));
}

pub fn with_function(module: &mut Module, id: SymbolId, change: impl FnOnce(&mut Function, &mut Module)) {
    if let Some(mut function) = module[id].function_mut().map(take) {
        change(&mut function, module);
        module[id].definition = Definition::Function(Box::new(function));
    }
}
