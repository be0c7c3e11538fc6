//! Float operations: fusing them, and calling routines for those that the target lacks.

use super::{Libcalls, mode};
use crate::passes::Context;
use crate::passes::evaluate::sign_bit;
use crate::*;
use Binary::*;

/// Fuses a product into the sums that use it, if they are all that do.
pub fn fuse(f: &mut Function, context: &Context) {
    let target = context.options.target;
    let can_fuse = |f: &Function, value: Value| f[value].flags.contract && target.is_hard_float(f.ty(value));
    let is_sum = |f: &Function, value: Value| matches!(f[value].op, Op::Binary(FAdd | FSub)) && can_fuse(f, value);
    if !target.float || !f.insts().any(|inst| is_sum(f, inst)) {
        return;
    }
    let (mut other_uses, defining_blocks) = (f.use_counts(), f.defining_blocks());
    f.insts().filter(|&inst| is_sum(f, inst)).for_each(|sum| f[sum].args.iter().for_each(|&arg| other_uses[arg] -= 1));
    edit::rewrite(f, |b, sum| {
        let f = &b.function;
        let is_product =
            |&arg: &Value| f[arg].op == Op::Binary(FMul) && can_fuse(f, arg) && other_uses.get(arg) == Some(&0);
        // A product made elsewhere may have been hoisted, and then costs nothing here.
        let products = f[sum].args.iter().enumerate().filter(|(_, arg)| is_sum(f, sum) && is_product(arg));
        let (side, _) = products.min_by_key(|&(_, &arg)| defining_blocks[arg] != defining_blocks[sum])?;
        let (product, addend) = (f[sum].args[side], f[sum].args[1 - side]);
        let ty = f.ty(sum);
        let mut args = [f[product].args[0], f[product].args[1], addend];
        if f[sum].op == Op::Binary(FSub) {
            let negated = &mut args[if side == 0 { 2 } else { 0 }];
            *negated = b.unary(Unary::FNeg, ty, *negated);
        }
        Some(rule("fuse", b.inst(Op::Fma, ty, &args)))
    });
}

pub fn is_soft(ty: Type, target: Target) -> bool {
    ty.is_float() && !target.is_hard_float(ty)
}

/// After this, a soft float is only ever moved, cast, passed and returned.
pub fn lower(f: &mut Function, libcalls: &mut Libcalls) {
    let target = libcalls.options.target;
    edit::rewrite(f, |b, inst| {
        let from = b.ty(*b.function[inst].args.first()?);
        if !from.is_float() && !b.ty(inst).is_float() {
            return None;
        }
        let Inst { op, ty, args, .. } = b.function[inst].clone();
        let divides = matches!(op, Op::Binary(FDiv) | Op::Unary(Unary::Sqrt));
        let needs_routine =
            divides && !target.float_divide || [from, ty].into_iter().any(|ty| is_soft(ty, target) || ty == Type::I64);
        let suffix = if ty == Type::F32 { "f" } else { "" };
        let name = match op {
            Op::Compare(cond) if needs_routine => {
                return Some(rule("soft-compare", soft_compare(b, libcalls, cond, &args)));
            }
            Op::Compare(cond) => return hard_compare(b, cond, args[0], args[1]),
            _ if !needs_routine => return None,
            Op::Unary(Unary::FNeg | Unary::FAbs) | Op::Binary(CopySign) => {
                return Some(rule("soft-sign", set_sign(b, &op, ty, &args)));
            }
            Op::Unary(Unary::Sqrt) => format!("sqrt{suffix}"),
            Op::Fma => format!("fma{suffix}"),
            Op::Binary(op @ (FMin | FMax)) => format!("{op}{suffix}"),
            Op::Binary(op) => format!("__{}{}3", &op.name()[1..], mode(ty)),
            Op::Unary(Unary::FConvert) => if ty == Type::F64 { "__extendsfdf2" } else { "__truncdfsf2" }.into(),
            Op::Unary(Unary::SToF) => format!("__float{}{}", mode(from), mode(ty)),
            Op::Unary(Unary::UToF) => format!("__floatun{}{}", mode(from), mode(ty)),
            Op::Unary(Unary::FToS) => format!("__fix{}{}", mode(from), mode(ty)),
            Op::Unary(Unary::FToU) => format!("__fixuns{}{}", mode(from), mode(ty)),
            _ => return None,
        };
        Some(rule("soft-arithmetic", libcalls.call(b, &name, ty, &args)))
    });
}

fn set_sign(b: &mut Builder, op: &Op, ty: Type, args: &[Value]) -> Value {
    let (integer, sign) = (if ty == Type::F32 { Type::I32 } else { Type::I64 }, sign_bit(ty) as i64);
    let x = b.unary(Unary::Bitcast, integer, args[0]);
    let mut bits = if *op == Op::Unary(Unary::FNeg) { b.binary_imm(Xor, x, sign) } else { b.binary_imm(And, x, !sign) };
    if let Some(&y) = args.get(1) {
        let y = b.unary(Unary::Bitcast, integer, y);
        let y = b.binary_imm(And, y, sign);
        bits = b.binary(Or, bits, y);
    }
    b.unary(Unary::Bitcast, ty, bits)
}

fn soft_compare(b: &mut Builder, libcalls: &mut Libcalls, cond: Cond, args: &[Value]) -> Value {
    let (name, test) = match cond {
        Cond::FEq => ("eq", Cond::Eq),
        Cond::FNe => ("ne", Cond::Ne),
        Cond::FLt => ("lt", Cond::SLt),
        Cond::FLe => ("le", Cond::SLe),
        Cond::FGt => ("gt", Cond::SGt),
        Cond::FGe => ("ge", Cond::SGe),
        _ => ("unord", Cond::Ne),
    };
    let order = libcalls.call(b, &format!("__{name}{}2", mode(b.ty(args[0]))), Type::I32, args);
    b.compare_imm(test, order, 0)
}

fn hard_compare(b: &mut Builder, cond: Cond, x: Value, y: Value) -> Option<Value> {
    let opposite = match cond {
        Cond::FGt | Cond::FGe => return Some(rule("float-compare-swapped", b.compare(cond.swapped(), y, x))),
        Cond::FNe => b.compare(Cond::FEq, x, y),
        Cond::FUnordered => {
            let (x, y) = (b.compare(Cond::FEq, x, x), b.compare(Cond::FEq, y, y));
            b.binary(And, x, y)
        }
        _ => return None,
    };
    Some(rule("float-compare-negated", b.binary_imm(Xor, opposite, 1)))
}
