//! RISC-V's operations in terms of SoftFloat, built with its RISC-V specialisation.
#![expect(unsafe_code, reason = "SoftFloat is a C library")]

use std::num::FpCategory;

use softfloat_sys as soft;

use super::{Answer, Operation};

const SIGN: u32 = 1 << 31;
const CANONICAL_NAN: u32 = 0x7fc0_0000;

/// SoftFloat numbers its modes and flags as RISC-V does.
pub fn answer(operation: Operation, [a, b, c]: [u32; 3], mode: u8) -> Answer {
    let float = |v: u32| soft::float32_t { v };
    let (x, y) = (float(a), float(b));
    // SAFETY: these functions take plain values, and the state that they share is local to the thread.
    unsafe {
        soft::softfloat_roundingMode_write_helper(mode);
        soft::softfloat_exceptionFlags_write_helper(0);
        let bits = match operation {
            Operation::Add => soft::f32_add(x, y).v,
            Operation::Sub => soft::f32_sub(x, y).v,
            Operation::Mul => soft::f32_mul(x, y).v,
            Operation::Div => soft::f32_div(x, y).v,
            Operation::Sqrt => soft::f32_sqrt(x).v,
            Operation::MulAdd => soft::f32_mulAdd(x, y, float(c)).v,
            Operation::MulSub => soft::f32_mulAdd(x, y, float(c ^ SIGN)).v,
            Operation::NegatedMulSub => soft::f32_mulAdd(float(a ^ SIGN), y, float(c)).v,
            Operation::NegatedMulAdd => soft::f32_mulAdd(float(a ^ SIGN), y, float(c ^ SIGN)).v,
            Operation::ToI32 => soft::f32_to_i32(x, mode, true) as u32,
            Operation::ToU32 => soft::f32_to_ui32(x, mode, true) as u32,
            Operation::FromI32 => soft::i32_to_f32(a.cast_signed()).v,
            Operation::FromU32 => soft::ui32_to_f32(a).v,
            Operation::Min => choose(a, b, soft::f32_lt_quiet(x, y) || (soft::f32_eq(x, y) && a >= SIGN)),
            Operation::Max => choose(a, b, soft::f32_lt_quiet(y, x) || (soft::f32_eq(x, y) && a < SIGN)),
            Operation::Eq => soft::f32_eq(x, y).into(),
            Operation::Lt => soft::f32_lt(x, y).into(),
            Operation::Le => soft::f32_le(x, y).into(),
            Operation::Classify => classify(a, soft::f32_isSignalingNaN(x)),
        };
        Answer { bits, flags: soft::softfloat_exceptionFlags_read_helper().into() }
    }
}

/// SoftFloat has no minimum or maximum; its quiet comparisons raise the flags that they should.
fn choose(a: u32, b: u32, a_wins: bool) -> u32 {
    match (f32::from_bits(a).is_nan(), f32::from_bits(b).is_nan()) {
        (true, true) => CANONICAL_NAN,
        (false, b_is_nan) if a_wins || b_is_nan => a,
        _ => b,
    }
}

/// Nor does it classify, so the host does.
fn classify(a: u32, signalling: bool) -> u32 {
    let (if_negative, if_positive) = match f32::from_bits(a).classify() {
        FpCategory::Infinite => (0, 7),
        FpCategory::Normal => (1, 6),
        FpCategory::Subnormal => (2, 5),
        FpCategory::Zero => (3, 4),
        FpCategory::Nan if signalling => (8, 8),
        FpCategory::Nan => (9, 9),
    };
    1 << if a >= SIGN { if_negative } else { if_positive }
}
