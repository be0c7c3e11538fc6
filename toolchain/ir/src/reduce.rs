//! Shrinks a module and a list of passes while they still show some fault.
//!
//! Each kind of cut is tried on all of its sites at once, then on halves, quarters and so on, as in delta debugging.
//! Every cut makes the case smaller, so it ends.

use crate::debug::Loc;
use crate::*;
use std::ops::Range;
use tickrv_diagnostic::Result;

#[derive(Clone)]
pub struct Case {
    pub module: Module,
    pub passes: Vec<&'static Pass>,
}

/// Counts the sites that a cut is offered, and says which of them to cut.
struct Sites {
    seen: usize,
    chosen: Range<usize>,
}

impl Sites {
    fn take(&mut self) -> bool {
        self.seen += 1;
        self.chosen.contains(&(self.seen - 1))
    }
}

const CUTS: [fn(&mut Case, &mut Sites); 8] = [
    |case, sites| case.passes.retain(|_| !sites.take()),
    drop_definitions,
    drop_debugging,
    |case, sites| each_function(case, |f| decide_branches(f, sites, |_| 0)),
    |case, sites| each_function(case, |f| decide_branches(f, sites, |count| count - 1)),
    |case, sites| each_function(case, |f| drop_values(f, sites)),
    |case, sites| each_function(case, |f| merge_blocks(f, sites)),
    drop_declarations,
];

/// `shows_fault` is only asked about valid modules. The last case that it accepts is the result.
pub fn reduce(mut case: Case, mut shows_fault: impl FnMut(&Case) -> Result<bool>) -> Result<Case> {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for cut in CUTS {
            let (mut start, mut length) = (0, usize::MAX);
            while length > 0 {
                let (mut smaller, mut sites) = (case.clone(), Sites { seen: 0, chosen: start..start + length });
                cut(&mut smaller, &mut sites);
                length = length.min(sites.seen);
                if start >= sites.seen {
                    (start, length) = (0, length / 2);
                } else if verify(&smaller.module).is_ok() && shows_fault(&smaller)? {
                    (case, changed) = (smaller, true);
                } else {
                    start += length;
                }
            }
        }
    }
    Ok(case)
}

fn each_function(case: &mut Case, mut change: impl FnMut(&mut Function)) {
    edit::each_function(&mut case.module, |f, _| change(f));
}

fn drop_definitions(case: &mut Case, sites: &mut Sites) {
    case.module.asm.retain(|_| !sites.take());
    for symbol in case.module.symbols.values_mut() {
        if !matches!(symbol.definition, Definition::Extern) && sites.take() {
            *symbol = Symbol::new(&symbol.name, Linkage::External);
        }
    }
}

fn drop_debugging(case: &mut Case, sites: &mut Sites) {
    if (case.module.debug.is_some() || !case.module.files.is_empty()) && sites.take() {
        (case.module.debug, case.module.files) = (None, Vec::new());
        case.module.symbols.values_mut().for_each(|symbol| symbol.debug = None);
        each_function(case, |f| {
            (f.debug, f.loc) = (None, Loc::default());
            f.values.values_mut().for_each(|inst| inst.loc = Loc::default());
            f.blocks.values_mut().for_each(|block| block.terminator_loc = Loc::default());
        });
    }
}

fn decide_branches(f: &mut Function, sites: &mut Sites, choose: fn(usize) -> usize) {
    for block in f.blocks.values_mut() {
        let count = block.terminator.edges().len();
        if count > 1 && sites.take() {
            block.terminator.take_edge(choose(count));
        }
    }
    edit::compact(f);
}

/// Zero stands for each value that goes.
fn drop_values(f: &mut Function, sites: &mut Sites) {
    let mut replacements = edit::Replacements::default();
    let all: Vec<Value> =
        f.blocks.values().skip(1).flat_map(|block| block.params.iter().copied()).chain(f.insts()).collect();
    for value in all.into_iter().rev().filter(|_| sites.take()) {
        replacements.insert(value, f.constant(if f.ty(value) == Type::Void { Type::I32 } else { f.ty(value) }, 0));
    }
    f.blocks.values_mut().for_each(|block| block.insts.retain(|&inst| !replacements.contains(inst)));
    edit::retain_params(f, |param| !replacements.contains(param));
    replacements.apply(f);
    edit::compact(f);
}

fn merge_blocks(f: &mut Function, sites: &mut Sites) {
    let mut tidied = f.clone();
    crate::passes::cleanup::cleanup(&mut tidied);
    if tidied.blocks.len() < f.blocks.len() && sites.take() {
        *f = tidied;
    }
}

/// The text form declares again those that are still in use.
fn drop_declarations(case: &mut Case, sites: &mut Sites) {
    let text = case.module.to_string();
    let kept: Vec<&str> = text.lines().filter(|line| !line.starts_with("extern ")).collect();
    if let Ok(module) = parse("", &kept.join("\n"))
        && module.symbols.len() < case.module.symbols.len()
        && module.debug.is_none()
        && sites.take()
    {
        case.module = module;
    }
}
