//! Multiplication and division: by constants, of 64 bits, and without the M extension.

use super::{Libcalls, mode};
use crate::passes::Context;
use crate::*;
use Binary::*;
use rustc_hash::FxHashSet;

pub fn lower(f: &mut Function, libcalls: &mut Libcalls) {
    edit::rewrite(f, |b, inst| {
        let (&Op::Binary(op), &[x, y]) = (&b.function[inst].op, &b.function[inst].args[..]) else { return None };
        match op {
            Mul => multiply(b, libcalls, x, y),
            SMulHigh | UMulHigh if !libcalls.options.target.multiply => {
                let extend = if op == SMulHigh { Unary::SExt } else { Unary::ZExt };
                let args = [x, y].map(|arg| b.unary(extend, Type::I64, arg));
                let product = libcalls.call(b, "__muldi3", Type::I64, &args);
                let high = b.binary_imm(LShr, product, 32);
                Some(rule("multiply-high-by-call", b.unary(Unary::Trunc, Type::I32, high)))
            }
            _ if op.is_division() => divide(b, libcalls, op, x, y),
            _ => None,
        }
    });
}

/// A block that needs both a quotient and its remainder divides only once.
pub fn share_divisions(f: &mut Function, context: &Context) {
    let defining_blocks = f.defining_blocks();
    let key = |f: &Function, inst: Value, op: Binary| (op, f[inst].args[0], f[inst].args[1], defining_blocks[inst]);
    let is_quick = |divisor: Value| f.int(divisor).is_some_and(|it| f.ty(divisor) == Type::I32 || it.count_ones() == 1);
    let quotients: FxHashSet<_> = (f.insts())
        .filter_map(|inst| match f[inst].op {
            Op::Binary(op @ (SDiv | UDiv)) if !is_quick(f[inst].args[1]) => Some(key(f, inst, op)),
            _ => None,
        })
        .collect();
    if quotients.is_empty() || !context.options.target.multiply || context.options.level == Level::Os {
        return;
    }
    edit::rewrite(f, |b, inst| {
        let op = [(SRem, SDiv), (URem, UDiv)].into_iter().find(|it| b.function[inst].op == Op::Binary(it.0))?.1;
        let &(_, x, y, _) = quotients.get(&key(&b.function, inst, op))?;
        let quotient = b.binary(op, x, y);
        let whole = b.binary(Mul, quotient, y);
        Some(rule("remainder-from-quotient", b.binary(Sub, x, whole)))
    });
    crate::passes::simplify::simplify(f, context);
}

/// `None` if the target's own multiplication is best.
fn multiply(b: &mut Builder, libcalls: &mut Libcalls, x: Value, y: Value) -> Option<Value> {
    let (x, y) = if b.function.int(x).is_some() { (y, x) } else { (x, y) };
    let (ty, Options { level, target }) = (b.ty(x), *libcalls.options);
    let terms = b.function.int(y).map(signed_digits);
    let is_cheap = |terms: &Vec<(u32, bool)>| match terms[..] {
        _ if !target.multiply => terms.len() <= if level == Level::Os { 3 } else { 8 },
        [] | [(_, false)] => true,
        [(0, _), (_, false)] | [(0, false), (_, true)] => ty == Type::I32,
        _ => false,
    };
    let Some(mut terms) = terms.filter(is_cheap) else {
        return (!target.multiply)
            .then(|| rule("multiply-by-call", libcalls.call(b, &format!("__mul{}3", mode(ty)), ty, &[x, y])));
    };
    terms.sort_by_key(|&(_, is_negative)| is_negative);
    let zero = rule("multiply-by-shifts", b.constant(ty, 0));
    Some(terms.into_iter().fold(zero, |sum, (shift, is_negative)| {
        let term = if shift == 0 { x } else { b.binary_imm(Shl, x, shift.into()) };
        if sum == zero && !is_negative { term } else { b.binary(if is_negative { Sub } else { Add }, sum, term) }
    }))
}

/// `number` as the fewest powers of two, each with whether it is subtracted.
fn signed_digits(number: i64) -> Vec<(u32, bool)> {
    let (mut rest, mut digits) = (i128::from(number), Vec::new());
    while rest != 0 {
        let shift = rest.trailing_zeros();
        let is_negative = rest >> shift & 3 == 3;
        rest -= if is_negative { -1 << shift } else { 1 << shift };
        digits.push((shift, is_negative));
    }
    digits
}

fn divide(b: &mut Builder, libcalls: &mut Libcalls, op: Binary, x: Value, y: Value) -> Option<Value> {
    let (ty, Options { level, target }) = (b.ty(x), *libcalls.options);
    let (is_signed, has_instruction) = (matches!(op, SDiv | SRem), target.divide && ty == Type::I32);
    let divisor = b.function.int(y).filter(|&divisor| divisor > 1 || is_signed && divisor < -1 && divisor != i64::MIN);
    let quotient = match divisor.map(i64::unsigned_abs) {
        _ if level == Level::Os && has_instruction => None,
        Some(size) if size.is_power_of_two() => Some(divide_by_power(b, is_signed, x, size.ilog2())),
        Some(size) if ty == Type::I32 && target.multiply && level != Level::O0 => {
            Some(divide_by_multiplying(b, is_signed, x, size))
        }
        _ => None,
    };
    let (Some(quotient), Some(divisor)) = (quotient, divisor) else {
        let name = [(SDiv, "div"), (UDiv, "udiv"), (SRem, "mod"), (URem, "umod")].into_iter().find(|it| it.0 == op)?.1;
        return (!has_instruction)
            .then(|| rule("divide-by-call", libcalls.call(b, &format!("__{name}{}3", mode(ty)), ty, &[x, y])));
    };
    let (zero, size) = (b.constant(ty, 0), b.constant(ty, divisor.unsigned_abs()));
    Some(match op {
        SDiv | UDiv if divisor > 0 => quotient,
        SDiv | UDiv => rule("divide-by-negative", b.binary(Sub, zero, quotient)),
        _ => {
            let whole = match divisor.unsigned_abs() {
                size if size.is_power_of_two() => b.binary_imm(Shl, quotient, size.ilog2().into()),
                _ => multiply(b, libcalls, quotient, size).unwrap_or_else(|| b.binary(Mul, quotient, size)),
            };
            rule("remainder-by-number", b.binary(Sub, x, whole))
        }
    })
}

fn divide_by_power(b: &mut Builder, is_signed: bool, x: Value, power: u32) -> Value {
    if !is_signed {
        return rule("unsigned-by-power", b.binary_imm(LShr, x, power.into()));
    }
    let width = i64::from(b.ty(x).bits());
    let sign = b.binary_imm(AShr, x, width - 1);
    let bias = b.binary_imm(LShr, sign, width - i64::from(power));
    let biased = b.binary(Add, x, bias);
    rule("signed-by-power", b.binary_imm(AShr, biased, power.into()))
}

/// After Granlund and Montgomery: a multiplier just above 2^(32 + shift) / divisor, with the least shift at which its
/// error stays below one part in the dividend's range.
fn divide_by_multiplying(b: &mut Builder, is_signed: bool, x: Value, divisor: u64) -> Value {
    let multiplier = |shift: u32| (1u128 << (32 + shift)).div_ceil(divisor.into());
    let error = |shift: u32| multiplier(shift) * u128::from(divisor) - (1 << (32 + shift));
    let shift = (0..32).find(|&shift| error(shift) <= 1 << (shift + u32::from(is_signed))).unwrap_or(32);
    let multiplier = multiplier(shift) as i64;
    let mut high = b.binary_imm(if is_signed { SMulHigh } else { UMulHigh }, x, multiplier);
    if is_signed {
        if multiplier >= 1 << 31 {
            high = rule("signed-by-large-multiplier", b.binary(Add, high, x));
        }
        let (floor, sign) = (b.binary_imm(AShr, high, shift.into()), b.binary_imm(AShr, x, 31));
        rule("signed-by-multiplier", b.binary(Sub, floor, sign))
    } else if multiplier < 1 << 32 {
        rule("unsigned-by-multiplier", b.binary_imm(LShr, high, shift.into()))
    } else {
        // The multiplier's 33rd bit adds `x`, and the sum is halved before it can overflow.
        let rest = b.binary(Sub, x, high);
        let half = b.binary_imm(LShr, rest, 1);
        let sum = b.binary(Add, half, high);
        rule("unsigned-by-large-multiplier", b.binary_imm(LShr, sum, i64::from(shift) - 1))
    }
}
