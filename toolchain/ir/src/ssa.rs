//! Turns variables into values, by the method of Cytron and others, pruned by liveness.
//!
//! This serves the promotion of C's variables, and also every pass that copies blocks or merges values: such a pass
//! keeps the values in variables while it works, and so need not know where parameters belong.

use crate::analysis::{Cfg, Dominators};
use crate::debug::Binding;
use crate::edit::{self, Replacements};
use crate::entity::entity;
use crate::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::mem::take;

entity!(Variable);

/// Slots that are only ever read and written whole.
#[derive(Default)]
pub struct Variables {
    addresses: PrimaryMap<Variable, (Value, Type)>,
    by_address: SecondaryMap<Value, Option<Variable>>,
    /// The part of a source variable that each stands for, if a debugger is to know.
    pub bindings: SecondaryMap<Variable, Option<Binding>>,
}

impl Variables {
    pub fn add(&mut self, f: &mut Function, ty: Type) -> Variable {
        let slot = f.add_slot(ty.bytes(), ty.bytes());
        let address = f.intern(Op::SlotAddr(slot, 0), Type::I32);
        let variable = self.addresses.push((address, ty));
        self.by_address[address] = Some(variable);
        variable
    }

    pub fn get(&self, b: &mut Builder, variable: Variable) -> Value {
        let read = self.read(&mut b.function, variable);
        b.place(read);
        read
    }

    pub fn set(&self, b: &mut Builder, variable: Variable, value: Value) {
        let write = self.write(&mut b.function, variable, value);
        b.place(write);
    }

    /// An instruction, not yet in a block, that reads `variable`.
    fn read(&self, f: &mut Function, variable: Variable) -> Value {
        let (address, ty) = self.addresses[variable];
        f.values.push(Inst::new(Op::Load(Access::new(Scalar::of(ty))), ty, &[address]))
    }

    /// An instruction, not yet in a block, that sets `variable`.
    fn write(&self, f: &mut Function, variable: Variable, value: Value) -> Value {
        let (address, ty) = self.addresses[variable];
        f.values.push(Inst::new(Op::Store(Access::new(Scalar::of(ty))), Type::Void, &[address, value]))
    }

    /// The variable that `inst` reads or writes.
    fn accessed(&self, f: &Function, inst: Value) -> Option<Variable> {
        matches!(f[inst].op, Op::Load(_) | Op::Store(_)).then(|| self.by_address[f[inst].args[0]])?
    }

    /// Carries in variables the values that leave a region. `region` gives the region that a block is in, if any. Each
    /// region can then be copied.
    pub fn demote(&mut self, f: &mut Function, region: impl Fn(Block) -> Option<u32>) {
        if f.blocks.keys().all(|block| region(block).is_none()) {
            return;
        }
        let defining_blocks = f.defining_blocks();
        let mut demoted: FxHashMap<Value, Variable> = FxHashMap::default();
        let mut writes = Vec::new();
        for block in f.blocks.keys() {
            let own = region(block);
            let mut reads: Vec<Value> = Vec::new();
            let mut local = FxHashMap::default();
            let mut map = |f: &mut Function, value: Value| {
                let Some(home) =
                    defining_blocks[value].filter(|&home| region(home).is_some_and(|home| Some(home) != own))
                else {
                    return value;
                };
                *local.entry(value).or_insert_with(|| {
                    let variable = *demoted.entry(value).or_insert_with(|| {
                        let variable = self.add(f, f.ty(value));
                        writes.push((home, self.write(f, variable, value)));
                        variable
                    });
                    reads.push(self.read(f, variable));
                    reads[reads.len() - 1]
                })
            };
            let (insts, mut terminator) = (take(&mut f[block].insts), take(&mut f[block].terminator));
            for &inst in &insts {
                for index in 0..f[inst].args.len() {
                    f[inst].args[index] = map(f, f[inst].args[index]);
                }
            }
            terminator.map_uses(|value| map(f, value));
            f[block].terminator = terminator;
            // A binding may share a read, but must not cause one.
            let is_carried = |value: Value| defining_blocks[value].and_then(&region).is_some_and(|it| Some(it) != own);
            for &inst in &insts {
                f[inst].map_bound(|value| if is_carried(value) { local.get(&value).copied() } else { Some(value) });
            }
            f[block].insts = if reads.is_empty() { insts } else { [reads, insts].concat() };
        }
        writes.into_iter().for_each(|(block, write)| f[block].insts.push(write));
    }

    /// Replaces all reads and writes. A variable that was never written reads as zero.
    pub fn promote(self, f: &mut Function) {
        if self.addresses.is_empty() {
            return;
        }
        edit::remove_unreachable(f);
        let cfg = Cfg::new(f);
        let dominators = Dominators::new(&cfg);
        let merges = self.place_params(f, &cfg, &dominators);
        let mut current: PrimaryMap<Variable, Value> =
            self.addresses.values().map(|&(_, ty)| f.constant(ty, 0)).collect();
        let mut undo: Vec<(Variable, Value)> = Vec::new();
        let mut marks: Vec<usize> = Vec::new();
        let mut replacements = Replacements::default();
        for &block in &dominators.preorder {
            if let Some(mark) = marks.drain(dominators.depth[block] as usize..).next() {
                undo.drain(mark..).rev().for_each(|(variable, value)| current[variable] = value);
            }
            marks.push(undo.len());
            for &(variable, param) in &merges[block] {
                undo.push((variable, std::mem::replace(&mut current[variable], param)));
            }
            let bind = |variable: Variable, value: Value| {
                let binding = Binding { value: Some(value), ..self.bindings[variable]? };
                Some(Inst::new(Op::Bind(binding), Type::Void, &[]))
            };
            let merged = merges[block].iter().filter_map(|&(variable, param)| bind(variable, param));
            let mut insts: Vec<Value> = merged.map(|binding| f.values.push(binding)).collect();
            for inst in take(&mut f[block].insts) {
                match self.accessed(f, inst).map(|variable| (variable, f[inst].args.get(1).copied())) {
                    Some((variable, Some(value))) => {
                        undo.push((variable, std::mem::replace(&mut current[variable], value)));
                        insts.extend(bind(variable, value).map(|binding| f.values.push(binding)));
                    }
                    Some((variable, None)) => replacements.insert(inst, current[variable]),
                    None => insts.push(inst),
                }
            }
            f[block].insts = insts;
            for edge in f[block].terminator.edges_mut() {
                edge.args.extend(merges[edge.block].iter().map(|&(variable, _)| current[variable]));
            }
        }
        replacements.apply(f);
    }

    /// Adds a parameter wherever different writes of a live variable meet.
    fn place_params(
        &self,
        f: &mut Function,
        cfg: &Cfg,
        dominators: &Dominators,
    ) -> PrimaryMap<Block, Vec<(Variable, Value)>> {
        type Blocks = SmallVec<[Block; 4]>;
        let mut writers: PrimaryMap<Variable, Blocks> = filled(self.addresses.len(), Blocks::new());
        let mut readers = writers.clone();
        let mut frontier: PrimaryMap<Block, Blocks> = filled(f.blocks.len(), Blocks::new());
        for &block in &cfg.order {
            for &inst in &f[block].insts {
                if let Some(variable) = self.accessed(f, inst).filter(|&it| writers[it].last() != Some(&block)) {
                    let list = if f.ty(inst) == Type::Void { &mut writers } else { &mut readers };
                    list[variable].push(block);
                }
            }
            for pred in &cfg.preds[block] {
                let mut runner = pred.block;
                while runner != dominators.parent[block] && frontier[runner].last() != Some(&block) {
                    frontier[runner].push(block);
                    runner = dominators.parent[runner];
                }
            }
        }
        let mut merges = filled(f.blocks.len(), Vec::new());
        let mut writes = filled(f.blocks.len(), None);
        let (mut live, mut seen) = (writes.clone(), writes.clone());
        for variable in self.addresses.keys() {
            if let [only] = writers[variable][..]
                && readers[variable].iter().all(|&reader| reader != only && dominators.dominates(only, reader))
            {
                continue;
            }
            let stamp = Some(variable);
            writers[variable].iter().for_each(|&block| writes[block] = stamp);
            let mut work = take(&mut readers[variable]);
            while let Some(block) = work.pop() {
                if std::mem::replace(&mut live[block], stamp) != stamp {
                    work.extend(cfg.preds[block].iter().map(|pred| pred.block).filter(|&pred| writes[pred] != stamp));
                }
            }
            let mut work = take(&mut writers[variable]);
            while let Some(block) = work.pop() {
                for &merge in &frontier[block] {
                    if live[merge] == stamp && std::mem::replace(&mut seen[merge], stamp) != stamp {
                        merges[merge].push((variable, f.add_param(merge, self.addresses[variable].1)));
                        work.push(merge);
                    }
                }
            }
        }
        merges
    }
}
