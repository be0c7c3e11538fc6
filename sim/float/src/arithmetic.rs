//! The rounded operations. Each computes an exact or sticky result in 64 bits and rounds it once.

use crate::format::{
    INFINITY, SIGN, Unpacked, check_nans, invalid, is_infinite, is_negative, is_ordinary, is_zero, shift_right_sticky,
};
use crate::round::{Rounding, round};
use crate::{CANONICAL_NAN, DIVIDE_BY_ZERO};

/// Widenings that put the leading one of an operand at bit 60, and of a product at bit 60 or 61. A sum of two such
/// fits in 63 bits, and aligning them loses bits only when they are too far apart to cancel.
const WIDEN_OPERAND: u32 = 37;
const WIDEN_PRODUCT: u32 = 14;

/// `fadd.s`
pub fn add(a: u32, b: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    if is_ordinary(a) && is_ordinary(b) {
        sum(Unpacked::new(a).widen(WIDEN_OPERAND), Unpacked::new(b).widen(WIDEN_OPERAND), rounding, flags)
    } else if check_nans([a, b], flags) {
        CANONICAL_NAN
    } else if a ^ b == SIGN {
        if is_zero(a) { rounding.cancelled() } else { invalid(flags) }
    } else if is_infinite(a) || is_zero(b) {
        a
    } else {
        b
    }
}

/// `fsub.s`
#[inline]
pub fn sub(a: u32, b: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    add(a, b ^ SIGN, rounding, flags)
}

/// `fmul.s`
pub fn mul(a: u32, b: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    if is_ordinary(a) && is_ordinary(b) { round(product(a, b), rounding, flags) } else { special_product(a, b, flags) }
}

/// `fdiv.s`
pub fn div(a: u32, b: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    let sign = (a ^ b) & SIGN;
    if is_ordinary(a) && is_ordinary(b) {
        let (a, b) = (Unpacked::new(a).widen(WIDEN_OPERAND), Unpacked::new(b));
        let significand = (a.significand / b.significand) | u64::from(a.significand % b.significand != 0);
        round(Unpacked { sign, exponent: a.exponent - b.exponent, significand }, rounding, flags)
    } else if check_nans([a, b], flags) {
        CANONICAL_NAN
    } else if is_zero(a ^ b) {
        // Two zeros or two infinities.
        invalid(flags)
    } else if is_infinite(a) {
        sign | INFINITY
    } else if is_zero(b) {
        *flags |= DIVIDE_BY_ZERO;
        sign | INFINITY
    } else {
        sign
    }
}

/// `fsqrt.s`
pub fn sqrt(a: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    if check_nans([a], flags) {
        CANONICAL_NAN
    } else if is_zero(a) || a == INFINITY {
        a
    } else if is_negative(a) {
        invalid(flags)
    } else {
        let a = Unpacked::new(a);
        // An even exponent halves exactly, and 54 bits or more give a root of at least 27.
        let a = a.widen(30 + (a.exponent & 1) as u32);
        let root = a.significand.isqrt();
        let significand = root | u64::from(root * root != a.significand);
        round(Unpacked { sign: 0, exponent: a.exponent / 2, significand }, rounding, flags)
    }
}

/// `fmadd.s`: `a * b + c`, rounded once. The other fused instructions are this with signs flipped in `a` and `c`.
///
/// Infinity times zero is invalid even when `c` is a quiet NaN, as RISC-V requires.
pub fn mul_add(a: u32, b: u32, c: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    if !(is_ordinary(a) && is_ordinary(b)) {
        add(special_product(a, b, flags), c, rounding, flags)
    } else if is_ordinary(c) {
        sum(product(a, b).widen(WIDEN_PRODUCT), Unpacked::new(c).widen(WIDEN_OPERAND), rounding, flags)
    } else if is_zero(c) {
        round(product(a, b), rounding, flags)
    } else if check_nans([c], flags) {
        CANONICAL_NAN
    } else {
        c
    }
}

/// The exact product of two finite, non-zero values: 47 or 48 bits.
#[inline]
fn product(a: u32, b: u32) -> Unpacked {
    let (a, b) = (Unpacked::new(a), Unpacked::new(b));
    Unpacked { sign: a.sign ^ b.sign, exponent: a.exponent + b.exponent, significand: a.significand * b.significand }
}

/// The product when an operand is zero, infinite or a NaN, which needs no rounding.
fn special_product(a: u32, b: u32, flags: &mut u32) -> u32 {
    let sign = (a ^ b) & SIGN;
    if check_nans([a, b], flags) {
        return CANONICAL_NAN;
    }
    match (is_infinite(a) || is_infinite(b), is_zero(a) || is_zero(b)) {
        (true, true) => invalid(flags),
        (true, false) => sign | INFINITY,
        (false, _) => sign,
    }
}

/// The rounded sum of two widened numbers.
#[inline]
fn sum(a: Unpacked, b: Unpacked, rounding: Rounding, flags: &mut u32) -> u32 {
    let exponent = a.exponent.max(b.exponent);
    let aligned = |term: Unpacked| {
        let magnitude = shift_right_sticky(term.significand, (exponent - term.exponent) as u32) as i64;
        if term.sign == 0 { magnitude } else { -magnitude }
    };
    let total = aligned(a) + aligned(b);
    if total == 0 {
        return rounding.cancelled();
    }
    let sign = if total < 0 { SIGN } else { 0 };
    round(Unpacked { sign, exponent, significand: total.unsigned_abs() }, rounding, flags)
}
