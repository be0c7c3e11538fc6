//! Copies the bodies of small innermost loops.
//!
//! A loop of a few known trips disappears. Any other keeps the exit test in each copy unless the number of trips
//! divides evenly, so there is no remainder to run: a branch that is not taken is the cheap kind.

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

#[derive(Clone, Copy, PartialEq)]
enum Tests {
    Every,
    OnlyLast,
    /// The last copy leaves the loop.
    None,
}

/// Unrolls the loops that then disappear, and removes those that do nothing.
pub fn flatten(f: &mut Function, context: &Context) {
    let limit = match context.options.level {
        Level::O3 => 240,
        Level::O2 => 100,
        _ => 0,
    };
    let mut live_out = None;
    unroll_where(f, |f, nest, id, size| {
        let live_out = &live_out.get_or_insert_with(|| nest.live_out(f))[id];
        let recurrences = Recurrences::new(f, nest, id);
        let test = recurrences.exit_test(f, nest);
        let trips = test.as_ref().and_then(|test| recurrences.trips(f, test));
        let ends = trips.is_some()
            || test.is_some_and(|test| test.step.unsigned_abs() == 1 && recurrences.distance(f, nest, &test).is_some());
        if ends && live_out.is_empty() && is_idle(f, context.module, nest, id) {
            return Some((1, Tests::None));
        }
        let trips = trips.or_else(|| (size <= limit).then(|| simulate(f, nest, id))?)?;
        // A call takes much longer than the branch.
        let limit = if nest.calls_often(f, id) { limit / 4 } else { limit };
        (trips <= MAX_TRIPS && (trips - 1) * size.saturating_sub(2) <= limit.max(2)).then_some((trips, Tests::None))
    });
}

/// Unrolls the loops that stay.
pub fn unroll(f: &mut Function, context: &Context) {
    let limit = if context.options.level == Level::O3 { 96 } else { 48 };
    let is_cold = f.attributes.cold;
    unroll_where(f, |f, nest, id, size| {
        // A loop that waits for a device or calls a function gains nothing, and one that counts time must stay as it is.
        let waits = nest.insts(f, id).any(|inst| f.is_call(inst) || f.may_stop(context.module, inst));
        if is_cold || waits || nest.frequency[nest.preheader(id)] < 0.05 || nest.insts(f, id).next().is_none() {
            return None;
        }
        if nest.loops[id].blocks[1..].iter().any(|&block| nest.cfg.preds[block].len() > 1) {
            return None;
        }
        let recurrences = Recurrences::new(f, nest, id);
        let test = recurrences.exit_test(f, nest);
        let trips = test.as_ref().and_then(|test| recurrences.trips(f, test));
        // The less is known of the trips, the more tests the copies keep, and the less they gain.
        let limit = match (trips, test) {
            (Some(_), _) => limit,
            (None, Some(_)) if nest.exits(f, id).len() == 1 => 32,
            _ => 16,
        };
        let most = (limit / size.max(1)).min(if trips.is_some() { 8 } else { 4 });
        match (2..=most).rev().find(|copies| trips.is_some_and(|trips| trips % copies == 0)) {
            Some(copies) => Some((copies, Tests::OnlyLast)),
            None => (most >= 2).then_some((most.min(4), Tests::Every)),
        }
    });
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

/// `choose` is given a loop and its size, and says how many copies of the body there should be.
fn unroll_where(
    f: &mut Function,
    mut choose: impl FnMut(&mut Function, &LoopNest, LoopId, u32) -> Option<(u32, Tests)>,
) {
    LoopNest::with(f, |f, nest| {
        let mut chosen = filled(nest.loops.loops.len(), None);
        let mut growth = 0;
        for (id, it) in nest.loops.loops.iter() {
            if it.is_innermost && it.blocks.iter().all(|&block| f.can_copy(block)) {
                let size = nest.size(f, id);
                chosen[id] = choose(f, nest, id, size).filter(|(copies, _)| growth + (copies - 1) * size <= MAX_GROWTH);
                growth += chosen[id].map_or(0, |(copies, _)| (copies - 1) * size);
            }
        }
        let mut variables = Variables::default();
        variables.demote(f, |block| nest.loops.innermost[block].filter(|&id| chosen[id].is_some()).map(|id| id.0));
        for (id, (copies, tests)) in chosen.iter().filter_map(|(id, plan)| Some((id, (*plan)?))) {
            repeat(f, nest, id, copies, tests);
        }
        variables.promote(f);
    });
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
