//! Works out operations on numbers.

use crate::analysis::known::signed;
use crate::*;

/// The constant that `inst` gives, if its arguments are numbers.
pub fn evaluate_inst(f: &mut Function, inst: Value) -> Option<Value> {
    let bits = evaluate(f, &f[inst], |arg| f.bits(arg))?;
    Some(f.constant(f.ty(inst), bits))
}

/// The bits of `inst`'s result, given those of its arguments. What would raise a float exception other than inexact,
/// or has no specified result, is left to run time.
pub fn evaluate(f: &Function, inst: &Inst, bits: impl Fn(Value) -> Option<u64>) -> Option<u64> {
    let &first = inst.args.first()?;
    let (from, a) = (f.ty(first), bits(first)?);
    let result = match inst.op {
        Op::Copy | Op::Expect(_) => a,
        Op::IsConstant => 1,
        Op::Select => bits(inst.args[if a != 0 { 1 } else { 2 }])?,
        Op::Unary(op) => unary(op, from, inst.ty, a)?,
        Op::Binary(op) if op.is_float() => float_binary(op, from, a, bits(inst.args[1])?)?,
        Op::Binary(op) => integer_binary(op, from, a, bits(inst.args[1])?)?,
        Op::Fma => fused(from, [a, bits(inst.args[1])?, bits(inst.args[2])?])?,
        Op::Join => a | bits(inst.args[1])? << 32,
        Op::Compare(cond) => compare(cond, from, a, bits(inst.args[1])?).into(),
        _ => return None,
    };
    Some(result & inst.ty.mask())
}

pub fn float(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Rounds to `ty`. Double precision is so much wider than single that rounding twice does no harm to one operation.
pub fn float_bits(ty: Type, number: f64) -> u64 {
    if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() }
}

fn finite(ty: Type, number: f64) -> Option<u64> {
    Some(float_bits(ty, number)).filter(|&bits| float(ty, bits).is_finite())
}

pub fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

fn unary(op: Unary, from: Type, to: Type, a: u64) -> Option<u64> {
    let spare = 64 - from.bits();
    let whole = float(from, a).trunc();
    let limit = sign_bit(to) as f64;
    Some(match op {
        Unary::SExt8 => a as i8 as u64,
        Unary::SExt16 => a as i16 as u64,
        Unary::Clz => (a.leading_zeros() - spare).into(),
        Unary::Ctz => a.trailing_zeros().min(from.bits()).into(),
        Unary::PopCount => a.count_ones().into(),
        Unary::ByteSwap => a.swap_bytes() >> spare,
        Unary::FNeg => a ^ sign_bit(from),
        Unary::FAbs => a & !sign_bit(from),
        Unary::Sqrt => finite(to, float(from, a).sqrt())?,
        Unary::SExt => signed(from, a) as u64,
        Unary::ZExt | Unary::Trunc | Unary::Bitcast | Unary::LowWord => a,
        Unary::HighWord => a >> 32,
        Unary::FConvert if float(from, a).is_infinite() => float_bits(to, float(from, a)),
        Unary::FConvert => finite(to, float(from, a))?,
        Unary::SToF if to == Type::F32 => (signed(from, a) as f32).to_bits().into(),
        Unary::UToF if to == Type::F32 => (a as f32).to_bits().into(),
        Unary::SToF => (signed(from, a) as f64).to_bits(),
        Unary::UToF => (a as f64).to_bits(),
        Unary::FToS => (-limit..limit).contains(&whole).then_some(whole as i64 as u64)?,
        Unary::FToU => (0.0..2.0 * limit).contains(&whole).then_some(whole as u64)?,
    })
}

pub fn integer_binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    let (signed_a, signed_b, count) = (signed(ty, a), signed(ty, b), b as u32 % ty.bits());
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::SDiv => signed_a.checked_div(signed_b)? as u64,
        Binary::SRem => signed_a.checked_rem(signed_b)? as u64,
        Binary::UDiv => a.checked_div(b)?,
        Binary::URem => a.checked_rem(b)?,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::LShr => a >> count,
        Binary::AShr => (signed_a >> count) as u64,
        Binary::RotR => a >> count | a << ((ty.bits() - count) % ty.bits()),
        Binary::SMulHigh => ((signed_a * signed_b) >> 32) as u64,
        Binary::UMulHigh => (a * b) >> 32,
        _ => return None,
    })
}

fn float_binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    let (x, y) = (float(ty, a), float(ty, b));
    match op {
        Binary::FAdd => finite(ty, x + y),
        Binary::FSub => finite(ty, x - y),
        Binary::FMul => finite(ty, x * y),
        Binary::FDiv => finite(ty, x / y),
        Binary::CopySign => Some(a & !sign_bit(ty) | b & sign_bit(ty)),
        Binary::FMin | Binary::FMax if x.partial_cmp(&y).is_some_and(|order| order.is_ne()) => {
            Some(if (x < y) == (op == Binary::FMin) { a } else { b })
        }
        _ => None,
    }
}

fn fused(ty: Type, operands: [u64; 3]) -> Option<u64> {
    let [a, b, c] = operands.map(|bits| float(ty, bits));
    finite(ty, if ty == Type::F32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) })
}

fn compare(cond: Cond, ty: Type, a: u64, b: u64) -> bool {
    use std::cmp::Ordering::*;
    let order = match cond {
        _ if cond.is_float() => float(ty, a).partial_cmp(&float(ty, b)),
        _ if cond.is_signed() => Some(signed(ty, a).cmp(&signed(ty, b))),
        _ => Some(a.cmp(&b)),
    };
    match cond {
        Cond::Eq | Cond::FEq => order == Some(Equal),
        Cond::Ne | Cond::FNe => order != Some(Equal),
        Cond::SLt | Cond::ULt | Cond::FLt => order == Some(Less),
        Cond::SGt | Cond::UGt | Cond::FGt => order == Some(Greater),
        Cond::SLe | Cond::ULe | Cond::FLe => matches!(order, Some(Less | Equal)),
        Cond::SGe | Cond::UGe | Cond::FGe => matches!(order, Some(Greater | Equal)),
        Cond::FUnordered => order.is_none(),
    }
}
