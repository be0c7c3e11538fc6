//! Removes branches that arithmetic can replace for less: two tests of one range, and short conditional assignments.
//! What both arms of a branch compute is done once, before it.

use super::Context;
use crate::analysis::facts::PathConditions;
use crate::analysis::interval::Interval;
use crate::analysis::{Cfg, Dominators};
use crate::*;
use std::mem::take;

/// About what a branch costs, taken or not, with the instruction that it guards.
const BRANCH_COST: u32 = 3;
/// How far into each arm of a branch the search for a common instruction goes.
const COMMON_REACH: usize = 6;

pub fn convert_branches(f: &mut Function, context: &Context) {
    edit::remove_unreachable(f);
    let cfg = Cfg::new(f);
    let mut entries: PrimaryMap<Block, usize> = cfg.preds.values().map(|preds| preds.len()).collect();
    let (dominators, mut changed) = (Dominators::new(&cfg), false);
    for &block in cfg.order.iter().rev() {
        // Only blocks after this one have changed, so its dominators and their tests still stand.
        let conditions = |f: &mut Function| PathConditions::at(f, &cfg, &dominators, block);
        while let Some(shared) = [0, 1].into_iter().find_map(|side| merge_tests(f, &entries, block, side, &conditions))
        {
            entries[shared] -= 1;
            changed = true;
        }
    }
    let mut replacements = edit::Replacements::default();
    for &block in cfg.order.iter().rev() {
        changed |= hoist_common(f, context.module, &entries, block, &mut replacements);
    }
    replacements.apply(f);
    for &block in &cfg.order {
        changed |= make_selects(f, context.options.target, &entries, block).is_some();
    }
    if changed {
        super::simplify::simplify(f, context);
    }
}

/// Moves above a branch what both of its arms start by computing. Says whether there was any.
fn hoist_common(
    f: &mut Function,
    module: &Module,
    entries: &PrimaryMap<Block, usize>,
    block: Block,
    replacements: &mut edit::Replacements,
) -> bool {
    let Terminator::Branch { ref edges, .. } = f[block].terminator else { return false };
    let arms = edges.each_ref().map(|edge| edge.block);
    if arms.iter().any(|&arm| entries[arm] != 1 || !f[arm].params.is_empty()) {
        return false;
    }
    let [first, second] = arms.map(|arm| {
        let start = f.code(arm).take(COMMON_REACH).take_while(|&inst| f.effects(module, inst) != Effects::Any);
        // A branch compares words for nothing, and an access adds a number for nothing.
        let can_move = |&inst: &Value| {
            matches!(f[inst].op, Op::Unary(_) | Op::Binary(_) | Op::Load(_))
                && f.as_binary_imm(inst, Binary::Add).is_none()
        };
        start.filter(can_move).collect::<Vec<_>>()
    });
    let before = f[block].insts.len();
    for kept in first {
        second.iter().chain([&kept]).for_each(|&inst| replacements.resolve_args(&mut f[inst]));
        // Operands that both arms can see are defined above them.
        let is_same = |&&other: &&Value| {
            !replacements.contains(other)
                && (&f[other].op, f.ty(other), &f[other].args) == (&f[kept].op, f.ty(kept), &f[kept].args)
        };
        let Some(&gone) = second.iter().find(is_same) else { continue };
        if f[gone].flags != f[kept].flags {
            f[kept].flags = Flags::NONE;
        }
        arms.iter().for_each(|&arm| f[arm].insts.retain(|&inst| inst != kept && inst != gone));
        f[block].insts.push(kept);
        replacements.insert(gone, rule("hoist-common", kept));
    }
    f[block].insts.len() > before
}

/// The block behind an edge, if nothing else leads there and it only does a little arithmetic on words.
fn arm(f: &Function, entries: &PrimaryMap<Block, usize>, edge: &Edge) -> Option<Block> {
    let is_quick = |inst: Value| {
        f.ty(inst) == Type::I32
            && match f[inst].op {
                Op::Binary(op) => {
                    op.is_shift() || matches!(op, Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor)
                }
                Op::Compare(_) => f.ty(f[inst].args[0]) == Type::I32,
                _ => false,
            }
    };
    (entries[edge.block] == 1
        && edge.args.is_empty()
        && f.code(edge.block).nth(2).is_none()
        && f.code(edge.block).all(is_quick))
    .then_some(edge.block)
}

/// Moves an arm's instructions above its branch, where its assignments may or may not have happened.
fn speculate(f: &mut Function, arm: Block, block: Block) {
    let insts = take(&mut f[arm]).insts;
    insts.iter().for_each(|&inst| f[inst].map_bound(|_| None));
    f[block].insts.extend(insts);
}

/// Joins the test of `block` with the one on its `side`. Gives the block that both led to.
fn merge_tests(
    f: &mut Function,
    entries: &PrimaryMap<Block, usize>,
    block: Block,
    side: usize,
    conditions: &dyn Fn(&mut Function) -> PathConditions,
) -> Option<Block> {
    let Terminator::Branch { condition: first, ref edges, likely: None } = f[block].terminator else { return None };
    let (next, shared) = (arm(f, entries, &edges[side])?, edges[1 - side].clone());
    let Terminator::Branch { condition: second, ref edges, likely: None } = f[next].terminator else { return None };
    let onward = 1 - edges.iter().position(|edge| *edge == shared)?;
    let (tests, onward) = ([(first, side == 0), (second, onward == 0)], edges[onward].clone());
    let both = || Interval::of(f, first, tests[0].1)?.meet(Interval::of(f, second, tests[1].1)?);
    let (value, addend, cond, bound) = match both().map(|both| (both.value, both.test())) {
        Some((value, (addend, cond, number))) => rule("merge-branches", (value, addend, cond, f.i32(number as i32))),
        None => {
            let (value, bound) = bounds_check(f, tests).or_else(|| bounds_check(f, [tests[1], tests[0]]))?;
            let zero = f.i32(0);
            conditions(f).decide_plain(f, Cond::SGe, bound, zero).filter(|&holds| holds)?;
            rule("merge-bounds-check", (value, 0, Cond::ULt, bound))
        }
    };
    speculate(f, next, block);
    edit::build_in(f, block, |b| {
        let moved = b.binary_imm(Binary::Add, value, addend);
        let is_within = b.compare(cond, moved, bound);
        b.branch(is_within, onward, shared.clone());
    });
    Some(shared.block)
}

/// `x` and `n`, if the tests, each with whether it is to hold, are `x >= 0` and `x < n`.
fn bounds_check(f: &Function, tests: [(Value, bool); 2]) -> Option<(Value, Value)> {
    let [lower, upper] = tests.map(|(condition, holds)| {
        let (cond, a, b) = f.as_compare(condition).filter(|it| f.ty(it.1) == Type::I32)?;
        Some((if holds { cond } else { cond.negated()? }, a, b))
    });
    match (lower?, upper?) {
        ((Cond::SGe, x, zero), (Cond::SLt, y, n) | (Cond::SGt, n, y)) if x == y && f.bits(zero) == Some(0) => {
            Some((x, n))
        }
        _ => None,
    }
}

fn make_selects(f: &mut Function, target: Target, entries: &PrimaryMap<Block, usize>, block: Block) -> Option<()> {
    let Terminator::Branch { condition, ref edges, likely: None } = f[block].terminator else { return None };
    let [(first, if_set), (second, if_clear)] =
        edges.each_ref().map(|edge| match arm(f, entries, edge).map(|arm| (arm, &f[arm].terminator)) {
            Some((arm, Terminator::Jump(onward))) => (Some(arm), onward.clone()),
            _ => (None, edge.clone()),
        });
    let pairs = || if_set.args.iter().copied().zip(if_clear.args.iter().copied());
    if if_set.block != if_clear.block {
        return None;
    }
    let arms: Vec<Block> = first.into_iter().chain(second).collect();
    let selects = pairs().filter(|(a, b)| a != b).map(|(a, b)| select_cost(f, target, condition, a, b));
    let cost = selects.sum::<Option<u32>>()? + arms.iter().map(|&arm| f.code(arm).count() as u32).sum::<u32>();
    if cost > BRANCH_COST + u32::from(arms.len() == 2) {
        return None;
    }
    arms.into_iter().for_each(|arm| speculate(f, arm, block));
    edit::build_in(f, block, |b| {
        let args: Values = pairs()
            .map(|(x, y)| if x == y { x } else { rule("branch-to-select", b.select(condition, x, y)) })
            .collect();
        b.jump(if_set.block, &args);
    });
    Some(())
}

/// The instructions that choose between two values, if that needs no branch.
fn select_cost(f: &Function, target: Target, condition: Value, a: Value, b: Value) -> Option<u32> {
    let (cond, x, y) = f.as_compare(condition).filter(|_| f.ty(a) == Type::I32)?;
    let is_equality = matches!(cond, Cond::Eq | Cond::Ne);
    let is_with_zero = is_equality && f.bits(y) == Some(0);
    let flag = 1 + u32::from(is_equality && !is_with_zero);
    let steps =
        |from: Value, to: Value| f.as_binary_imm(to, Binary::Add).is_some_and(|it| it == (from, 1) || it == (from, -1));
    match (f.int(a), f.int(b)) {
        (Some(a), Some(b)) if a.abs_diff(b) == 1 => Some(flag + 1),
        _ if steps(a, b) || steps(b, a) => Some(flag),
        _ if target.bit_manipulation && !is_equality && ((x, y) == (a, b) || (x, y) == (b, a)) => Some(1),
        (Some(0), _) | (_, Some(0)) if target.conditional_zero => Some(2 - u32::from(is_with_zero)),
        _ => None,
    }
}
