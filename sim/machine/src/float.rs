//! The float primitives, and the part of the hart's state that float instructions are decoded for.

use tickrv_float::{self as soft, Rounding, fast};
use tickrv_isa::FloatOp;

/// `mstatus.FS` and `frm`. They change seldom, so they are part of a step's key and need no test as code runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatMode {
    pub status: u8,
    pub frm: u8,
}

impl FloatMode {
    pub const OFF: u8 = 0;
    pub const INITIAL: u8 = 1;
    pub const DIRTY: u8 = 3;

    pub fn rounding(self) -> Option<Rounding> {
        Rounding::from_bits(self.frm.into())
    }
}

/// Uses the host's FPU where that is safe, which needs the host in its default rounding mode.
#[inline(always)]
pub(crate) fn apply(op: FloatOp, [a, b, c]: [u32; 3], rounding: Rounding, flags: &mut u32) -> u32 {
    match op {
        FloatOp::Add => fast::add(a, b, rounding, flags),
        FloatOp::Subtract => fast::sub(a, b, rounding, flags),
        FloatOp::Multiply => fast::mul(a, b, rounding, flags),
        FloatOp::Divide => fast::div(a, b, rounding, flags),
        FloatOp::SquareRoot => fast::sqrt(a, rounding, flags),
        FloatOp::MultiplyAdd => fast::mul_add(a, b, c, rounding, flags),
        _ => apply_in_software(op, [a, b, c], rounding, flags),
    }
}

/// Leaves the host's FPU alone.
#[inline(always)]
pub fn apply_in_software(op: FloatOp, [a, b, c]: [u32; 3], rounding: Rounding, flags: &mut u32) -> u32 {
    match op {
        FloatOp::Add => soft::add(a, b, rounding, flags),
        FloatOp::Subtract => soft::sub(a, b, rounding, flags),
        FloatOp::Multiply => soft::mul(a, b, rounding, flags),
        FloatOp::Divide => soft::div(a, b, rounding, flags),
        FloatOp::SquareRoot => soft::sqrt(a, rounding, flags),
        FloatOp::MultiplyAdd => soft::mul_add(a, b, c, rounding, flags),
        FloatOp::ToSigned => soft::to_i32(a, rounding, flags),
        FloatOp::ToUnsigned => soft::to_u32(a, rounding, flags),
        FloatOp::FromSigned => soft::from_i32(a, rounding, flags),
        FloatOp::FromUnsigned => soft::from_u32(a, rounding, flags),
        FloatOp::Min => soft::min(a, b, flags),
        FloatOp::Max => soft::max(a, b, flags),
        FloatOp::Equal => soft::eq(a, b, flags),
        FloatOp::Less => soft::lt(a, b, flags),
        FloatOp::LessOrEqual => soft::le(a, b, flags),
        FloatOp::Classify => soft::classify(a),
    }
}
