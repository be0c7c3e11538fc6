//! Copies the bodies of small innermost loops.
//!
//! A loop of a few known trips disappears. Any other keeps the exit test in each copy unless the number of trips
//! divides evenly, so there is no remainder to run: a branch that is not taken is the cheap kind.
//!
//! Each way to unroll a loop saves some cycles and adds some instructions. A module may only grow by so much, and that
//! goes to the loops where it buys most.

use super::LoopNest;
use super::recurrence::{Recurrences, latch_condition};
use crate::analysis::{Incoming, LoopId};
use crate::passes::Context;
use crate::ssa::Variables;
use crate::*;
use rustc_hash::FxHashMap;

/// The most trips of a loop that disappears.
const MAX_TRIPS: u32 = 16;
/// How much one run of a pass may add to a function.
const MAX_GROWTH: u32 = 2000;
/// How much one run of each pass may add to a module: a share of its size, and a few instructions.
const FLATTEN_SHARE: f32 = 0.17;
const UNROLL_SHARE: f32 = 0.14;
const FREE_GROWTH: f32 = 6.0;
/// The instructions that a loop may grow by as it disappears, for each cycle that this saves.
const MOST_GROWTH_PER_CYCLE: f32 = 2.0;
/// How often a function other than `main` is taken to be called.
const USUAL_CALLS: f32 = 32.0;
/// The trips of a loop whose count is unknown.
const USUAL_TRIPS: u32 = 8;
/// The cycles of a taken branch.
const BRANCH_CYCLES: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
enum Tests {
    Every,
    OnlyLast,
    /// The last copy leaves the loop.
    None,
}

#[derive(Clone, Copy)]
struct Plan {
    copies: u32,
    tests: Tests,
    /// In instructions.
    growth: u32,
    /// In cycles, each time that the loop is entered.
    saving: f32,
}

/// Gives the ways to unroll a loop of the given size. It may fill in the loops' live-out values, for its next call.
type Planner = fn(&mut Function, &Context, &LoopNest, LoopId, u32, &mut LiveOut) -> Vec<Plan>;
type Plans = PrimaryMap<LoopId, Vec<Plan>>;
type LiveOut = Option<PrimaryMap<LoopId, Vec<Value>>>;

/// Unrolls the loops that then disappear, and removes those that do nothing.
pub fn flatten(module: &mut Module, options: &Options) {
    unroll_within_budget(module, options, FLATTEN_SHARE, |f, context, nest, id, size, live_out| {
        plan_to_flatten(f, context, nest, id, size, live_out).into_iter().collect()
    });
}

/// Unrolls the loops that stay.
pub fn unroll(module: &mut Module, options: &Options) {
    unroll_within_budget(module, options, UNROLL_SHARE, plans_to_repeat);
}

/// The instructions of a trip that only step its counters and pointers.
fn steps(f: &Function, nest: &LoopNest, id: LoopId, recurrences: &Recurrences) -> u32 {
    let is_counter = |&&param: &&Value| recurrences.get(param).is_some_and(|it| it.step.number().is_some());
    f[nest.loops[id].header].params.iter().filter(is_counter).count() as u32
}

fn plan_to_flatten(
    f: &mut Function,
    context: &Context,
    nest: &LoopNest,
    id: LoopId,
    size: u32,
    live_out: &mut LiveOut,
) -> Option<Plan> {
    let limit = match context.options.level {
        Level::O3 => 240,
        Level::O2 => 100,
        _ => 0,
    };
    let live_out = &live_out.get_or_insert_with(|| nest.live_out(f))[id];
    let recurrences = Recurrences::new(f, nest, id);
    let test = recurrences.exit_test(f, nest);
    let trips = test.as_ref().and_then(|test| recurrences.trips(f, test));
    let ends = trips.is_some()
        || test.is_some_and(|test| test.step.unsigned_abs() == 1 && recurrences.distance(f, nest, &test).is_some());
    if ends && live_out.is_empty() && is_idle(f, context.module, nest, id) {
        return Some(Plan { copies: 1, tests: Tests::None, growth: 0, saving: 1.0 });
    }
    let trips = trips.or_else(|| (size <= limit).then(|| simulate(f, nest, id))?).filter(|&it| it <= MAX_TRIPS)?;
    // A call takes much longer than the branch.
    let limit = if nest.calls_often(f, id) { limit / 4 } else { limit };
    // What is computed from the counters becomes constant, and the loop needs no setting up.
    let folded = 1 + nest.insts(f, id).filter(|&inst| recurrences.get(inst).is_some()).count() as u32 * 2 / 3;
    let growth = (trips * size.saturating_sub(folded.max(2))).saturating_sub(size + 2);
    let saving = (trips * (BRANCH_CYCLES + folded)) as f32;
    // Beside a long body, the loop's own instructions hardly count.
    let pays = context.options.level == Level::O3 || growth as f32 <= MOST_GROWTH_PER_CYCLE * saving;
    (pays && (trips - 1) * size.saturating_sub(2) <= limit.max(2)).then_some(Plan {
        copies: trips,
        tests: Tests::None,
        growth,
        saving,
    })
}

fn plans_to_repeat(
    f: &mut Function,
    context: &Context,
    nest: &LoopNest,
    id: LoopId,
    size: u32,
    _: &mut LiveOut,
) -> Vec<Plan> {
    // A loop that waits for a device or calls a function gains nothing, and one that counts time must stay as it is.
    let waits = nest.insts(f, id).any(|inst| f.is_call(inst, nest.target) || f.may_stop(context.module, inst));
    let has_merge = nest.loops[id].blocks[1..].iter().any(|&block| nest.cfg.preds[block].len() > 1);
    let is_cold = f.attributes.cold || nest.frequency[nest.preheader(id)] < 0.05;
    if is_cold || waits || has_merge || nest.insts(f, id).next().is_none() {
        return Vec::new();
    }
    let recurrences = Recurrences::new(f, nest, id);
    let test = recurrences.exit_test(f, nest);
    let trips = test.as_ref().and_then(|test| recurrences.trips(f, test));
    let (exits, steps) = (nest.exits(f, id).len() as u32, steps(f, nest, id, &recurrences));
    // The less is known of the trips, the more tests the copies keep, and the less they gain.
    let (limit, likely_trips) = match (trips, test) {
        (Some(trips), _) => (if context.options.level == Level::O3 { 96 } else { 48 }, trips / exits),
        (None, Some(_)) if exits == 1 => (32, USUAL_TRIPS),
        _ => (16, USUAL_TRIPS / 2),
    };
    let plan = |copies: u32| {
        let (tests, each, cycles) = match trips {
            Some(trips) if trips % copies == 0 => {
                (Tests::OnlyLast, size.saturating_sub(steps + 1), BRANCH_CYCLES + steps)
            }
            _ if copies <= 4 => (Tests::Every, size + exits, BRANCH_CYCLES - 1 + steps.saturating_sub(1)),
            _ => return None,
        };
        let saving = likely_trips as f32 * cycles as f32 * (1.0 - 1.0 / copies as f32);
        Some(Plan { copies, tests, growth: (copies - 1) * each, saving })
    };
    (2..=(limit / size.max(1)).min(8)).filter_map(plan).collect()
}

fn is_idle(f: &Function, module: &Module, nest: &LoopNest, id: LoopId) -> bool {
    let is_fixed = |exit: &Incoming| exit.edge(f).args.iter().all(|&arg| nest.is_invariant(id, arg));
    let has_inner_cycle = nest.loops[id].blocks[1..].iter().any(|&block| nest.cfg.closes_cycle(block));
    matches!(&nest.exits(f, id)[..], [exit] if is_fixed(exit))
        && !has_inner_cycle
        && nest.insts(f, id).all(|inst| f.effects(module, inst) != Effects::Any)
}

/// Counts the trips by working out what depends only on numbers.
fn simulate(f: &Function, nest: &LoopNest, id: LoopId) -> Option<u32> {
    let (condition, back) = (latch_condition(f, nest, id)?, nest.back_edge(id));
    let mut known: FxHashMap<Value, u64> = FxHashMap::default();
    let bits = |known: &FxHashMap<Value, u64>, value: Value| f.bits(value).or_else(|| known.get(&value).copied());
    for trip in 1..=MAX_TRIPS {
        let args = &if trip == 1 { nest.entry(id) } else { back }.edge(f).args;
        let pairs = f[nest.loops[id].header].params.iter().zip(args);
        known = pairs.filter_map(|(&param, &arg)| Some((param, bits(&known, arg)?))).collect();
        for inst in nest.insts(f, id) {
            let result = evaluate(f, &f[inst], |arg| bits(&known, arg));
            known.extend(result.map(|result| (inst, result)));
        }
        if f[back.block].terminator.edge_for(bits(&known, condition)?)? != back.index as usize {
            return Some(trip);
        }
    }
    None
}

/// The plan that gains most, if an instruction is worth `price` cycles.
fn best(plans: &[Plan], price: f32) -> Option<Plan> {
    let gain = |plan: &Plan| plan.saving - price * plan.growth as f32;
    plans.iter().copied().filter(|plan| gain(plan) > 0.0).max_by(|a, b| gain(a).total_cmp(&gain(b)))
}

/// Finds the least price of an instruction at which the module grows by no more than `share` of its size, and unrolls
/// what pays at that price. `-O3` has no such limit.
fn unroll_within_budget(module: &mut Module, options: &Options, share: f32, planner: Planner) {
    let (mut offers, mut size) = (Vec::new(), 0);
    let visit = |module: &mut Module, symbol: SymbolId, act: &mut dyn FnMut(&mut Function, &LoopNest, Plans)| {
        edit::with_function(module, symbol, |f, module| {
            let calls = if module[symbol].name == "main" { 1.0 } else { USUAL_CALLS };
            let context = Context { module, options };
            if !f.is_unoptimisable() {
                LoopNest::with(f, &context, |f, nest| {
                    let plans = plans(f, &context, nest, calls, planner);
                    act(f, nest, plans);
                });
            }
        });
    };
    for symbol in module.symbols.keys() {
        size += module[symbol].function().map_or(0, |f| f.size(options.target));
        visit(module, symbol, &mut |_, _, plans| {
            offers.extend(plans.into_iter().filter(|it| !it.1.is_empty()).map(|it| (symbol, it.1)))
        });
    }
    let budget = if options.level == Level::O3 { f32::MAX } else { share * size as f32 + FREE_GROWTH };
    let growth = |price: f32| offers.iter().filter_map(|it| best(&it.1, price)).map(|it| it.growth as f32).sum::<f32>();
    let mut prices = std::iter::successors(Some(1e-3f32), |price| Some(price * 1.2).filter(|&it| it < 1e30));
    let price = prices.find(|&price| growth(price) <= budget).unwrap_or(1e30);
    offers.retain(|it| best(&it.1, price).is_some());
    offers.dedup_by_key(|it| it.0);
    for (symbol, _) in offers {
        visit(module, symbol, &mut |f, nest, plans| apply(f, nest, &plans, price));
    }
}

/// For each loop, its plans, with their savings over all the `calls` of the function.
fn plans(f: &mut Function, context: &Context, nest: &LoopNest, calls: f32, planner: Planner) -> Plans {
    let (mut all, mut live_out) = (filled(nest.loops.loops.len(), Vec::new()), None);
    for (id, it) in nest.loops.loops.iter() {
        if it.is_innermost && it.blocks.iter().all(|&block| f.can_copy(block)) {
            all[id] = planner(f, context, nest, id, nest.size(f, id), &mut live_out);
            all[id].iter_mut().for_each(|plan| plan.saving *= calls * nest.frequency[nest.preheader(id)]);
        }
    }
    all
}

fn apply(f: &mut Function, nest: &LoopNest, plans: &Plans, price: f32) {
    let mut room = MAX_GROWTH;
    let mut fits = |plan: &Plan| room.checked_sub(plan.growth).map(|left| room = left).is_some();
    let chosen: PrimaryMap<LoopId, Option<Plan>> =
        plans.values().map(|plans| best(plans, price).filter(&mut fits)).collect();
    let mut variables = Variables::default();
    variables.demote(f, |block| nest.loops.innermost[block].filter(|&id| chosen[id].is_some()).map(|id| id.0));
    for (id, plan) in chosen.iter().filter_map(|(id, plan)| Some((id, (*plan)?))) {
        repeat(f, nest, id, plan.copies, plan.tests);
    }
    variables.promote(f);
}

fn repeat(f: &mut Function, nest: &LoopNest, id: LoopId, copies: u32, tests: Tests) {
    let (blocks, back) = (&nest.loops[id].blocks, nest.back_edge(id));
    let Some(latch) = blocks.iter().position(|&block| block == back.block) else { return };
    let mut bodies = vec![blocks.clone()];
    bodies.extend((1..copies).map(|_| edit::copy_blocks(f, blocks)));
    for (index, body) in bodies.iter().enumerate() {
        let terminator = &mut f[body[latch]].terminator;
        terminator.edges_mut()[back.index as usize].block = bodies[(index + 1) % bodies.len()][0];
        let is_last = index + 1 == bodies.len();
        if !is_last && tests != Tests::Every || tests == Tests::None {
            terminator.take_edge((back.index ^ u32::from(is_last)) as usize);
        }
    }
}
