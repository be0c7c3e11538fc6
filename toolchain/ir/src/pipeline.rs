//! The passes by name, and the order in which each level runs them.

use crate::legalise::{self, Libcalls};
use crate::passes::*;
use crate::*;
use Level::*;
use Run::*;
use tickrv_diagnostic::{Diagnostic, Result};

const ALWAYS: &[Level] = &[O0, O1, O2, O3, Os];
const OPTIMISED: &[Level] = &[O1, O2, O3, Os];
const FAST: &[Level] = &[O2, O3];

/// What [`optimise`] runs.
const OPTIMISE: &[(&str, &[Level])] = &[
    ("prune", ALWAYS),
    ("unused", ALWAYS),
    ("inline", ALWAYS),
    ("inline-only", ALWAYS),
    ("unused", ALWAYS),
    ("arguments", OPTIMISED),
    ("read-only", OPTIMISED),
    ("simplify", OPTIMISED),
    ("settle", ALWAYS),
    ("branches", OPTIMISED),
    ("thread", OPTIMISED),
    ("rotate", OPTIMISED),
    ("simplify", OPTIMISED),
    ("flatten", OPTIMISED),
    ("tidy", OPTIMISED),
    ("hoist", OPTIMISED),
    ("unswitch", FAST),
    ("scalars", OPTIMISED),
    ("flatten", FAST),
    ("tidy", OPTIMISED),
    ("thread", OPTIMISED),
    ("branches", OPTIMISED),
    ("dead-stores", OPTIMISED),
    ("prune", ALWAYS),
    ("unused", ALWAYS),
    ("compact", ALWAYS),
];

/// What [`legalise`] runs.
const LEGALISE: &[(&str, &[Level])] = &[
    ("settle", ALWAYS),
    ("tables", OPTIMISED),
    ("remainders", OPTIMISED),
    ("fuse", OPTIMISED),
    ("strength", OPTIMISED),
    ("lower-bulk", ALWAYS),
    ("lower-switches", ALWAYS),
    ("lower-floats", ALWAYS),
    ("lower-arithmetic", ALWAYS),
    ("lower-wide", ALWAYS),
    ("lower-misaligned", ALWAYS),
    ("lower-bits", ALWAYS),
    ("simplify", OPTIMISED),
    ("narrow", OPTIMISED),
    ("hoist", OPTIMISED),
    ("unroll", FAST),
    ("simplify", OPTIMISED),
    ("lower-selects", ALWAYS),
    ("thread", OPTIMISED),
    ("lower-selects", OPTIMISED),
    ("dead-code", OPTIMISED),
    ("sink", OPTIMISED),
    ("tail-calls", &[O2, O3, Os]),
    ("compact", ALWAYS),
];

enum Run {
    /// On each function that may be optimised.
    Optimise(fn(&mut Function, &Context)),
    /// On every function.
    Lower(fn(&mut Function, &Context)),
    /// On every function, with leave to call support routines.
    LowerToCalls(fn(&mut Function, &mut Libcalls)),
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
    pass("tidy", "`cleanup`, `promote` and `simplify`", Optimise(tidy)),
    pass("dead-stores", "Remove stores that nothing can read", Optimise(dead_stores::remove_dead_stores)),
    pass("narrow", "Remove extensions and masks that no use can see", Optimise(|f, _| narrow::narrow(f))),
    pass("branches", "Merge tests and common work; replace short branches", Optimise(branches::convert_branches)),
    pass("thread", "Copy the paths on which a branch is decided", Optimise(thread::thread)),
    pass("rotate", "Move each loop's test to its end", Optimise(loops::rotate::rotate)),
    pass("hoist", "Move invariant work out of loops", Optimise(loops::hoist::hoist)),
    pass("unswitch", "Make two loops of one with an invariant test", Optimise(loops::unswitch::unswitch)),
    pass("scalars", "Keep memory in registers through loops", Optimise(loops::scalars::promote_scalars)),
    pass("flatten", "Unroll short loops away; remove idle ones", Whole(loops::unroll::flatten)),
    pass("strength", "Step pointers in place of indices, and test those", Optimise(loops::strength::reduce_strength)),
    pass("unroll", "Repeat the bodies of small loops", Whole(loops::unroll::unroll)),
    pass("sink", "Move work down to where it is needed", Optimise(sink::sink)),
    pass("tail-calls", "Mark the calls that can be jumps", Optimise(tail_calls::mark_tail_calls)),
    pass("settle", "Resolve `expect` and `is_constant`", Lower(|f, _| hints::settle(f))),
    pass("inline", "Inline calls, loop tail recursion, and find pure functions", Whole(inline::inline)),
    pass("inline-only", "Drop the bodies that were only there to inline", Whole(|it, _| symbols::drop_inline_only(it))),
    pass("unused", "Drop internal symbols that nothing refers to", Whole(symbols::remove_unused)),
    pass("read-only", "Find internal variables that never change", Whole(|it, _| symbols::find_constants(it))),
    pass("arguments", "Propagate constants that every call passes", Whole(|it, _| symbols::propagate_arguments(it))),
    pass("tables", "Look up the constants that a switch chooses among", LowerToCalls(legalise::tables::look_up)),
    pass("remainders", "Get a remainder from the quotient beside it", Optimise(legalise::arithmetic::share_divisions)),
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
    /// The passes that `names` lists, with commas between them. `optimise` and `legalise` stand for the level's lists.
    pub fn list(names: &str, level: Level) -> Result<Vec<&'static Self>> {
        let unknown = |name| Diagnostic::error(format!("there is no pass `{name}`; `tickrv opt --list` names them"));
        let mut passes = Vec::new();
        for name in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            match name {
                "optimise" => passes.extend(Self::listed(OPTIMISE, level)),
                "legalise" => passes.extend(Self::listed(LEGALISE, level)),
                _ => passes.push(Self::named(name).ok_or_else(|| unknown(name))?),
            }
        }
        Ok(passes)
    }

    fn named(name: &str) -> Option<&'static Self> {
        PASSES.iter().find(|pass| pass.name == name)
    }

    fn listed(list: &'static [(&str, &[Level])], level: Level) -> impl Iterator<Item = &'static Self> {
        let steps = list.iter().filter(move |(_, levels)| levels.contains(&level));
        steps.map(|(name, _)| Self::named(name).expect("the lists name only passes"))
    }

    pub fn run(&self, module: &mut Module, options: &Options) {
        match self.run {
            Optimise(run) => edit::each_function(module, |f, module| {
                if !f.is_unoptimisable() {
                    run(f, &Context { module, options });
                }
            }),
            Lower(run) => edit::each_function(module, |f, module| run(f, &Context { module, options })),
            LowerToCalls(run) => Libcalls::lower(module, options, run),
            Whole(run) => run(module, options),
        }
    }
}

/// Optimises the front end's output. Every level needs this, `O0` too.
pub fn optimise(module: &mut Module, options: &Options) {
    run_all(module, options, Pass::listed(OPTIMISE, options.level));
}

/// Leaves only what the target has instructions for. docs/internals/ir.md lists what that is.
pub fn legalise(module: &mut Module, options: &Options) {
    run_all(module, options, Pass::listed(LEGALISE, options.level));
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
