//! Removes the instructions and parameters that nothing with an effect depends on.

use crate::analysis::Cfg;
use crate::*;

pub fn remove_dead_code(f: &mut Function, module: &Module) {
    edit::remove_unreachable(f);
    let cfg = Cfg::new(f);
    let mut places = filled(f.values.len(), None);
    let mut work: Vec<Value> = Vec::new();
    for (block, data) in f.blocks.iter() {
        data.params.iter().enumerate().for_each(|(index, &param)| places[param] = Some((block, index as u32)));
        work.extend(data.insts.iter().filter(|&&inst| f.effects(module, inst) == Effects::Any));
        work.extend(data.terminator.operands());
    }
    let mut live = filled(f.values.len(), false);
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut live[value], true) {
            work.extend(f[value].args.iter().filter(|&&arg| !live[arg]));
            if let Some((block, index)) = places[value] {
                work.extend(cfg.preds[block].iter().map(|pred| pred.edge(f).args[index as usize]));
            }
        }
    }
    if f.debug.is_some() {
        keep_bindings(f, &mut live);
    }
    f.blocks.values_mut().for_each(|block| block.insts.retain(|&inst| live[inst]));
    edit::retain_params(f, |param| live[param]);
}

/// Marks those that are not overridden before the next instruction that stays.
fn keep_bindings(f: &Function, live: &mut PrimaryMap<Value, bool>) {
    let mut bound = rustc_hash::FxHashMap::default();
    let mut position = 0;
    for block in f.blocks.values() {
        position += 1;
        for &inst in block.insts.iter().rev() {
            match f[inst].op {
                Op::Bind(it) => live[inst] = bound.insert((it.local, it.offset), position) != Some(position),
                _ => position += usize::from(live[inst]),
            }
        }
    }
}
