//! Strength reduction. An address that is worked out from a counter becomes a pointer that steps by itself, shared by
//! all accesses at fixed distances. If the counter is then left only for the exit test, a pointer takes that over,
//! or else it counts down.

use super::LoopNest;
use super::recurrence::{AffineSum, Recurrence, Recurrences};
use crate::analysis::LoopId;
use crate::passes::Context;
use crate::*;
use rustc_hash::FxHashSet;

/// How many different pointers one loop may weigh up.
const MAX_POINTERS: usize = 32;

/// A recurrence, and the uses that differ from it by a small number.
struct InductionVariable {
    start: AffineSum,
    step: AffineSum,
    /// The header's parameter that holds it, if there is one.
    param: Option<Value>,
    /// Each is an instruction, the position of its argument, and the number.
    uses: Vec<(Value, usize, i32)>,
    /// Instructions saved on each trip.
    gain: f32,
    /// Whether every trip accesses memory there, so that it cannot wrap all the way round.
    walks_memory: bool,
}

pub fn reduce_strength(f: &mut Function, context: &Context) {
    LoopNest::with(f, context, |f, nest| {
        let live_out = nest.live_out(f);
        for id in nest.ids() {
            let recurrences = Recurrences::new(f, nest, id);
            let mut pointers = find_pointers(f, nest, id, &recurrences);
            let mut spare = nest.spare_registers(f, id);
            pointers.sort_by(|a, b| b.gain.total_cmp(&a.gain));
            pointers.retain(|it| {
                let is_new = it.param.is_none()
                    && it.gain > 0.95
                    && (spare[0] > 0 || nest.loops[id].is_innermost && spare[0] > -4);
                spare[0] -= i32::from(is_new);
                is_new || it.param.is_some()
            });
            if context.options.level == Level::Os {
                pointers.iter_mut().filter(|it| it.param.is_none()).for_each(|pointer| start_lowest(f, pointer));
            }
            pointers.iter_mut().for_each(|pointer| materialise(f, nest, id, pointer));
            let needed = needed(f, nest, id, &recurrences, &live_out[id]);
            replace_test(f, context.module, nest, id, &recurrences, &pointers, needed);
            [nest.preheader(id), nest.latch(id), nest.loops[id].header]
                .into_iter()
                .for_each(|it| nest.note_definitions(f, it));
        }
    });
}

fn find_pointers(f: &Function, nest: &LoopNest, id: LoopId, recurrences: &Recurrences) -> Vec<InductionVariable> {
    let new = |it: &Recurrence, param: Option<Value>| {
        let (start, step) = (it.start.clone(), it.step.clone());
        InductionVariable { start, step, param, uses: Vec::new(), gain: 0.0, walks_memory: false }
    };
    let params = f[nest.loops[id].header].params.iter();
    let mut pointers: Vec<InductionVariable> =
        params.filter_map(|&it| Some(new(recurrences.get(it)?, Some(it)))).collect();
    let mut counted = FxHashSet::default();
    for block in nest.own_blocks(id) {
        for &inst in f[block].insts.iter().filter(|&&inst| recurrences.get(inst).is_none()) {
            for (index, &arg) in f[inst].args.iter().enumerate() {
                let Some(own) = recurrences.get(arg).filter(|it| it.step.number() != Some(0)) else { continue };
                let offset = match f[inst].op {
                    Op::Load(access) | Op::Store(access) if index == 0 => Some(access.offset),
                    _ if own.cost >= 2 || f[arg].op == Op::Binary(Binary::Mul) => None,
                    _ => continue,
                };
                let distance = |it: &InductionVariable| own.start.constant.wrapping_sub(it.start.constant);
                let is_near = |it: &InductionVariable| {
                    let reaches = |offset: i32| fits_immediate(i64::from(distance(it)) + i64::from(offset));
                    it.step == own.step
                        && it.start.terms == own.start.terms
                        && offset.map_or(distance(it) == 0, reaches)
                };
                let at = match pointers.iter().position(is_near) {
                    Some(at) => at,
                    None if pointers.len() >= MAX_POINTERS => continue,
                    None => {
                        pointers.push(new(own, None));
                        pointers.len() - 1
                    }
                };
                let distance = distance(&pointers[at]);
                let pointer = &mut pointers[at];
                pointer.uses.push((inst, index, distance));
                pointer.walks_memory |= offset.is_some() && nest.dominators.dominates(block, nest.latch(id));
                if let Some(home) = nest.defining_blocks[arg].filter(|_| counted.insert(arg)) {
                    // The guessed share of a block behind several tests is usually too low.
                    pointer.gain += own.cost as f32 * nest.share(id, home).max(0.5);
                }
            }
        }
    }
    pointers
}

/// Moves a new pointer down to the lowest of its accesses, as compressed ones have no negative offsets.
fn start_lowest(f: &Function, pointer: &mut InductionVariable) {
    let offset = |&(inst, index, distance): &(Value, usize, i32)| match f[inst].op {
        Op::Load(access) | Op::Store(access) if index == 0 => Some(access.offset.wrapping_add(distance)),
        _ => None,
    };
    let Some(offsets) = pointer.uses.iter().map(offset).collect::<Option<Vec<i32>>>() else { return };
    let lowest = offsets.iter().copied().fold(0, i32::min);
    if offsets.iter().all(|offset| fits_immediate(offset - lowest)) {
        pointer.start.constant = pointer.start.constant.wrapping_add(lowest);
        pointer.uses.iter_mut().for_each(|it| it.2 = it.2.wrapping_sub(lowest));
    }
}

/// Gives a new parameter of the header, and its next value.
fn add_variable(f: &mut Function, nest: &LoopNest, id: LoopId, start: &AffineSum, step: &AffineSum) -> (Value, Value) {
    let (start, step) = edit::build_in(f, nest.preheader(id), |b| (start.build(b), step.build(b)));
    let param = f.add_param(nest.loops[id].header, Type::I32);
    let next = edit::build_in(f, nest.latch(id), |b| b.binary(Binary::Add, param, step));
    nest.entry(id).edge_mut(f).args.push(start);
    nest.back_edge(id).edge_mut(f).args.push(next);
    (param, next)
}

fn materialise(f: &mut Function, nest: &LoopNest, id: LoopId, pointer: &mut InductionVariable) {
    let param = *pointer.param.get_or_insert_with(|| add_variable(f, nest, id, &pointer.start, &pointer.step).0);
    for &(inst, index, distance) in &pointer.uses {
        f[inst].args[index] = param;
        if let (Op::Load(access) | Op::Store(access), 0) = (&mut f[inst].op, index) {
            access.offset = access.offset.wrapping_add(distance);
        }
    }
}

/// The header's parameters, as bits, that are needed for more than the exit test.
fn needed(f: &Function, nest: &LoopNest, id: LoopId, recurrences: &Recurrences, live_out: &[Value]) -> u64 {
    let (latch, header) = (nest.latch(id), nest.loops[id].header);
    let mut needed = 0;
    let mut need = |value: Value| needed |= recurrences.get(value).map_or(0, |it| it.sources);
    live_out.iter().for_each(|&value| need(value));
    for inst in nest.insts(f, id).filter(|&it| recurrences.get(it).is_none() && f[latch].terminator.operands() != [it])
    {
        f[inst].args.iter().for_each(|&arg| need(arg));
    }
    for &block in &nest.loops[id].blocks {
        f[block].terminator.operands().iter().for_each(|&value| need(value));
        for edge in f[block].terminator.edges() {
            let pairs = edge.args.iter().zip(&f[edge.block].params);
            pairs.filter(|it| edge.block != header || recurrences.get(*it.1).is_none()).for_each(|it| need(*it.0));
        }
    }
    needed
}

fn replace_test(
    f: &mut Function,
    module: &Module,
    nest: &LoopNest,
    id: LoopId,
    recurrences: &Recurrences,
    pointers: &[InductionVariable],
    needed: u64,
) -> Option<()> {
    let test = recurrences.exit_test(f, nest)?;
    let sources = recurrences.get(test.counter)?.sources;
    if sources & needed != 0 {
        return None;
    }
    let trips = recurrences.trips(f, &test);
    let distance = recurrences.distance(f, nest, &test);
    // With another way out, the bound may be far beyond the object, and the pointer's end may have wrapped.
    let runs_to_end = nest.exits(f, id).len() == 1 && !nest.insts(f, id).any(|inst| f.may_stop(module, inst));
    let successor = pointers.iter().filter(|it| !it.uses.is_empty()).find_map(|it| {
        let stride = it.step.number();
        let factor = stride.filter(|stride| stride.checked_rem(test.step) == Some(0)).map(|stride| stride / test.step);
        let length = match (trips, factor) {
            (Some(trips), _) => i32::try_from(i64::from(stride?) * i64::from(trips)).ok()?.into(),
            (_, Some(factor))
                if factor.unsigned_abs() == 1 || runs_to_end && it.walks_memory && test.step.unsigned_abs() == 1 =>
            {
                distance.as_ref()?.times(factor)
            }
            _ => return None,
        };
        Some((it, length))
    });
    let (next, end) = if let Some((pointer, length)) = successor {
        let index = f[nest.loops[id].header].params.iter().position(|&param| Some(param) == pointer.param)?;
        let (start, next) = (nest.entry(id).edge(f).args[index], nest.back_edge(id).edge(f).args[index]);
        let end = edit::build_in(f, nest.preheader(id), |b| {
            let length = length.build(b);
            b.binary(Binary::Add, start, length)
        });
        (next, end)
    } else {
        // Counting down to zero needs no register for the bound.
        let trips = trips.and_then(|it| i32::try_from(it).ok()).filter(|_| f.bits(test.bound) != Some(0))?;
        (add_variable(f, nest, id, &trips.into(), &(-1).into()).1, f.i32(0))
    };
    let cond = if nest.back_edge(id).index == 0 { Cond::Ne } else { Cond::Eq };
    f[nest.latch(id)].terminator.operands_mut()[0] = edit::build_in(f, nest.latch(id), |b| b.compare(cond, next, end));
    Some(())
}
