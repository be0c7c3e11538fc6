//! Turns the selects that the target has no instructions for into branches.

use crate::passes::Context;
use crate::*;
use std::mem::take;

fn is_native(f: &Function, select: Value, target: Target) -> bool {
    let args = &f[select].args;
    let picks_extreme = f.as_compare(args[0]).is_some_and(|(cond, a, b)| {
        !cond.is_float() && !matches!(cond, Cond::Eq | Cond::Ne) && (args[1..] == [a, b] || args[1..] == [b, a])
    });
    f.ty(select) == Type::I32 && (target.conditional_zero || target.bit_manipulation && picks_extreme)
}

/// Whether it compares the low words of two wide numbers if their high words are equal, which is seldom.
fn breaks_tie(f: &Function, select: Value) -> bool {
    let [tie, low, high] = [0, 1, 2].map(|index| f.as_compare(f[select].args[index]));
    matches!((tie, low, high), (Some((Cond::Eq, a, b)), Some(_), Some((_, x, y))) if (a, b) == (x, y) && f.bits(b).is_none())
}

pub fn lower(f: &mut Function, context: &Context) {
    let needs_branch =
        |f: &Function, inst: Value| f[inst].op == Op::Select && !is_native(f, inst, context.options.target);
    for mut block in f.blocks.keys() {
        if !f[block].insts.iter().any(|&inst| needs_branch(f, inst)) {
            continue;
        }
        let (terminator, terminator_loc) = (take(&mut f[block].terminator), f[block].terminator_loc);
        let mut insts = take(&mut f[block].insts).into_iter().peekable();
        while let Some(first) = insts.next() {
            if !needs_branch(f, first) {
                f[block].insts.push(first);
                continue;
            }
            // Neighbours with one condition share a branch.
            let (condition, mut group) = (f[first].args[0], vec![first]);
            let joins = |next: Value, group: &[Value]| {
                f[next].op == Op::Select
                    && f[next].args[0] == condition
                    && !f[next].args.iter().any(|arg| group.contains(arg))
            };
            let mut bindings = Vec::new();
            while let Some(next) = insts.next_if(|&next| f[next].is_binding() || group.len() < 8 && joins(next, &group))
            {
                if f[next].is_binding() { &mut bindings } else { &mut group }.push(next);
            }
            let join = f.add_block();
            f[join].insts = bindings;
            let edges =
                [1, 2].map(|side| Edge { block: join, args: group.iter().map(|&it| f[it].args[side]).collect() });
            let likely = breaks_tie(f, first).then_some(false);
            f[block].terminator = rule("select-by-branch", Terminator::Branch { condition, edges, likely });
            f[block].terminator_loc = f[first].loc;
            group.iter().for_each(|&select| f[select] = Inst::new(Op::Param, f.ty(select), &[]));
            f[join].params = group;
            block = join;
        }
        (f[block].terminator, f[block].terminator_loc) = (terminator, terminator_loc);
    }
}
