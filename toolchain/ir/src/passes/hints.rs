//! `__builtin_expect` and `__builtin_constant_p`.

use crate::*;

/// Moves each expectation to the branches that test it.
pub fn apply_expectations(f: &mut Function) {
    if !f.insts().any(|inst| matches!(f[inst].op, Op::Expect(_))) {
        return;
    }
    for block in f.blocks.keys() {
        if let Terminator::Branch { condition, .. } = f[block].terminator
            && let Some(expected) = expectation(f, condition)
            && let Terminator::Branch { likely, .. } = &mut f[block].terminator
        {
            *likely = Some(expected);
        }
    }
    edit::rewrite(f, |b, inst| matches!(b.function[inst].op, Op::Expect(_)).then(|| b.function[inst].args[0]));
}

fn expectation(f: &Function, mut value: Value) -> Option<bool> {
    let mut inverted = false;
    loop {
        match f[value].op {
            Op::Expect(expected) => return Some(expected ^ inverted),
            Op::Compare(cond @ (Cond::Eq | Cond::Ne)) if f.bits(f[value].args[1]) == Some(0) => {
                inverted ^= cond == Cond::Eq
            }
            _ => return None,
        }
        value = f[value].args[0];
    }
}

/// What is not a number after inlining never will be.
pub fn settle(f: &mut Function) {
    apply_expectations(f);
    edit::rewrite(f, |b, inst| {
        let is_number = |f: &Function| f.bits(f[inst].args[0]).is_some();
        (b.function[inst].op == Op::IsConstant).then(|| b.i32(is_number(&b.function).into()))
    });
}
