//! The passes by name, and the order in which each level runs them.

use crate::legalise::{self, Runtime};
use crate::passes::*;
use crate::*;
use Level::*;
use Run::*;

const ALWAYS: &[Level] = &[O0, O1, O2, O3, Os];
const OPTIMISED: &[Level] = &[O1, O2, O3, Os];

/// What [`optimise`] runs.
const OPTIMISE: &[(&str, &[Level])] = &[
    ("prune", ALWAYS),
    ("unused", ALWAYS),
    ("inline", ALWAYS),
    ("inline-only", ALWAYS),
    ("unused", ALWAYS),
    ("read-only", OPTIMISED),
    ("arguments", OPTIMISED),
    ("simplify", OPTIMISED),
    ("settle", ALWAYS),
    ("simplify", OPTIMISED),
    ("prune", ALWAYS),
    ("unused", ALWAYS),
    ("compact", ALWAYS),
];

/// What [`legalise`] runs.
const LEGALISE: &[(&str, &[Level])] = &[
    ("settle", ALWAYS),
    ("fuse", OPTIMISED),
    ("lower-bulk", ALWAYS),
    ("lower-switches", ALWAYS),
    ("lower-floats", ALWAYS),
    ("lower-arithmetic", ALWAYS),
    ("lower-wide", ALWAYS),
    ("lower-misaligned", ALWAYS),
    ("lower-bits", ALWAYS),
    ("simplify", OPTIMISED),
    ("lower-selects", ALWAYS),
    ("dead-code", OPTIMISED),
    ("compact", ALWAYS),
];

enum Run {
    /// On each function that may be optimised.
    Optimise(fn(&mut Function, &Context)),
    /// On every function.
    Lower(fn(&mut Function, &Context)),
    /// On every function, with leave to call support routines.
    LowerToCalls(fn(&mut Function, &mut Runtime)),
    Whole(fn(&mut Module, &Options)),
}

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    run: Run,
}

const fn pass(name: &'static str, summary: &'static str, run: Run) -> Pass {
    Pass { name, summary, run }
}

#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    pass("prune", "Fold constants, and drop unreachable blocks", Lower(|f, _| cleanup::prune(f))),
    pass("cleanup", "Merge and bypass blocks; drop needless parameters", Optimise(|f, _| cleanup::cleanup(f))),
    pass("promote", "Turn variables and aggregates into values", Optimise(|f, it| promote::promote(f, it.module))),
    pass("simplify", "Constants, algebra, value numbering, known loads and branches", Optimise(simplify::simplify)),
    pass("dead-code", "Remove unused values", Optimise(|f, it| dead_code::remove_dead_code(f, it.module))),
    pass("settle", "Resolve `expect` and `is_constant`", Lower(|f, _| hints::settle(f))),
    pass("inline", "Inline calls, callees first, and find functions without effects", Whole(inline::inline)),
    pass("inline-only", "Drop the bodies that were only there to inline", Whole(|it, _| symbols::drop_inline_only(it))),
    pass("unused", "Drop internal symbols that nothing refers to", Whole(symbols::remove_unused)),
    pass("read-only", "Find internal variables that never change", Whole(|it, _| symbols::find_constants(it))),
    pass("arguments", "Propagate constants that every call passes", Whole(|it, _| symbols::propagate_arguments(it))),
    pass("fuse", "Fuse float multiplications and additions", Optimise(legalise::floats::fuse)),
    pass("lower-bulk", "Expand or call block copies and fills", LowerToCalls(legalise::memory::lower_bulk)),
    pass("lower-switches", "Turn switches into comparisons and dense tables", Lower(legalise::switches::lower)),
    pass("lower-floats", "Call routines for soft float", LowerToCalls(legalise::floats::lower)),
    pass("lower-arithmetic", "Expand or call multiplication and division", LowerToCalls(legalise::arithmetic::lower)),
    pass("lower-wide", "Split 64-bit values into words", LowerToCalls(legalise::wide::split)),
    pass("lower-misaligned", "Split misaligned accesses", Lower(|f, _| legalise::memory::split_misaligned(f))),
    pass("lower-bits", "Expand bit counts, byte swaps and rotations", LowerToCalls(legalise::bits::lower)),
    pass("lower-selects", "Turn selects into branches", Lower(legalise::selects::lower)),
    pass("compact", "Renumber values and slots", Lower(|f, _| edit::compact(f))),
];

impl Pass {
    pub fn named(name: &str) -> Option<&'static Self> {
        PASSES.iter().find(|pass| pass.name == name)
    }

    /// The passes that [`optimise`] runs.
    pub fn optimisation(level: Level) -> impl Iterator<Item = &'static Self> {
        Self::listed(OPTIMISE, level)
    }

    /// The passes that [`legalise`] runs.
    pub fn legalisation(level: Level) -> impl Iterator<Item = &'static Self> {
        Self::listed(LEGALISE, level)
    }

    fn listed(list: &'static [(&str, &[Level])], level: Level) -> impl Iterator<Item = &'static Self> {
        let steps = list.iter().filter(move |(_, levels)| levels.contains(&level));
        steps.map(|(name, _)| Self::named(name).expect("the lists name only passes"))
    }

    pub fn run(&self, module: &mut Module, options: &Options) {
        match self.run {
            Optimise(run) => edit::each_function(module, |f, module| {
                if !f.is_frozen() {
                    run(f, &Context { module, options });
                }
            }),
            Lower(run) => edit::each_function(module, |f, module| run(f, &Context { module, options })),
            LowerToCalls(run) => Runtime::lower(module, options, run),
            Whole(run) => run(module, options),
        }
    }
}

/// Optimises the front end's output. Every level needs this, `O0` too.
pub fn optimise(module: &mut Module, options: &Options) {
    run_all(module, options, Pass::optimisation(options.level));
}

/// Leaves only what the target has instructions for. docs/ir.md lists what that is.
pub fn legalise(module: &mut Module, options: &Options) {
    run_all(module, options, Pass::legalisation(options.level));
}

fn run_all(module: &mut Module, options: &Options, passes: impl Iterator<Item = &'static Pass>) {
    let check = |module: &Module, when: &str| {
        if cfg!(debug_assertions)
            && let Err(fault) = verify(module)
        {
            panic!("after {when}: {fault}");
        }
    };
    check(module, "the phase before");
    for pass in passes {
        pass.run(module, options);
        check(module, pass.name);
    }
}
