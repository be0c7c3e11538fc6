//! RISC-V's operations in terms of SoftFloat, built with its RISC-V specialisation.
#![expect(unsafe_code, reason = "SoftFloat is a C library")]

use std::num::FpCategory;

use softfloat_sys as soft;

use super::{Answer, Format, Operation};

/// SoftFloat numbers its modes and flags as RISC-V does.
pub fn answer(format: Format, operation: Operation, [a, b, c]: [u64; 3], mode: u8) -> Answer {
    let (single, double) = (|v: u64| soft::float32_t { v: v as u32 }, |v: u64| soft::float64_t { v });
    // Calls the first function for singles and the second for doubles, on floats and then on other arguments.
    macro_rules! call {
        ($f32:ident $f64:ident($($float:expr),*; $($other:expr),*)$($then:tt)*) => {
            match format {
                Format::Single => u64::from(soft::$f32($(single($float),)* $($other),*)$($then)*),
                Format::Double => (soft::$f64($(double($float),)* $($other),*)$($then)*) as u64,
            }
        };
    }
    let sign = format.sign();
    // SAFETY: these functions take plain values, and the state that they share is local to the thread.
    unsafe {
        soft::softfloat_roundingMode_write_helper(mode);
        soft::softfloat_exceptionFlags_write_helper(0);
        let (equal, less) = (|| call!(f32_eq f64_eq(a, b;)) != 0, |a, b| call!(f32_lt_quiet f64_lt_quiet(a, b;)) != 0);
        let bits = match operation {
            Operation::Add => call!(f32_add f64_add(a, b;).v),
            Operation::Sub => call!(f32_sub f64_sub(a, b;).v),
            Operation::Mul => call!(f32_mul f64_mul(a, b;).v),
            Operation::Div => call!(f32_div f64_div(a, b;).v),
            Operation::Sqrt => call!(f32_sqrt f64_sqrt(a;).v),
            Operation::MulAdd => call!(f32_mulAdd f64_mulAdd(a, b, c;).v),
            Operation::MulSub => call!(f32_mulAdd f64_mulAdd(a, b, c ^ sign;).v),
            Operation::NegatedMulSub => call!(f32_mulAdd f64_mulAdd(a ^ sign, b, c;).v),
            Operation::NegatedMulAdd => call!(f32_mulAdd f64_mulAdd(a ^ sign, b, c ^ sign;).v),
            Operation::ToI32 => call!(f32_to_i32 f64_to_i32(a; mode, true) as u32),
            Operation::ToU32 => call!(f32_to_ui32 f64_to_ui32(a; mode, true) as u32),
            Operation::FromI32 => call!(i32_to_f32 i32_to_f64(; a as i32).v),
            Operation::FromU32 => call!(ui32_to_f32 ui32_to_f64(; a as u32).v),
            Operation::Convert if format == Format::Single => soft::f64_to_f32(double(a)).v.into(),
            Operation::Convert => soft::f32_to_f64(single(a)).v,
            Operation::Min => choose(format, a, b, less(a, b) || equal() && a >= sign),
            Operation::Max => choose(format, a, b, less(b, a) || equal() && a < sign),
            Operation::Eq => equal().into(),
            Operation::Lt => call!(f32_lt f64_lt(a, b;)),
            Operation::Le => call!(f32_le f64_le(a, b;)),
            Operation::Classify => classify(format, a, call!(f32_isSignalingNaN f64_isSignalingNaN(a;)) != 0),
        };
        Answer { bits, flags: soft::softfloat_exceptionFlags_read_helper().into() }
    }
}

/// SoftFloat has no minimum or maximum; its quiet comparisons raise the flags that they should.
fn choose(format: Format, a: u64, b: u64, a_wins: bool) -> u64 {
    match (format.value(a).is_nan(), format.value(b).is_nan()) {
        (true, true) if format == Format::Single => 0x7fc0_0000,
        (true, true) => 0x7ff8 << 48,
        (false, b_is_nan) if a_wins || b_is_nan => a,
        _ => b,
    }
}

/// Nor does it classify, so the host does.
fn classify(format: Format, a: u64, signalling: bool) -> u64 {
    let category =
        if format == Format::Single { f32::from_bits(a as u32).classify() } else { f64::from_bits(a).classify() };
    let (if_negative, if_positive) = match category {
        FpCategory::Infinite => (0, 7),
        FpCategory::Normal => (1, 6),
        FpCategory::Subnormal => (2, 5),
        FpCategory::Zero => (3, 4),
        FpCategory::Nan if signalling => (8, 8),
        FpCategory::Nan => (9, 9),
    };
    1 << if a >= format.sign() { if_negative } else { if_positive }
}
