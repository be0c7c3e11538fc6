//! Comparisons, minimum and maximum, and classification.

use crate::format::{INFINITY, MIN_NORMAL, check_nans, is_nan, is_negative, is_signalling, is_zero, magnitude};
use crate::{CANONICAL_NAN, INVALID};

/// `feq.s`: 1 or 0. Only a signalling NaN is invalid.
#[inline]
pub fn eq(a: u32, b: u32, flags: &mut u32) -> u32 {
    u32::from(!check_nans([a, b], flags) && (a == b || is_zero(a | b)))
}

/// `flt.s`: 1 or 0. Any NaN is invalid.
#[inline]
pub fn lt(a: u32, b: u32, flags: &mut u32) -> u32 {
    u32::from(check_ordered(a, b, flags) && rank(a) < rank(b) && !is_zero(a | b))
}

/// `fle.s`: 1 or 0. Any NaN is invalid.
#[inline]
pub fn le(a: u32, b: u32, flags: &mut u32) -> u32 {
    u32::from(check_ordered(a, b, flags) && (rank(a) <= rank(b) || is_zero(a | b)))
}

/// `fmin.s`: a number wins over a NaN, and -0 is less than +0.
#[inline]
pub fn min(a: u32, b: u32, flags: &mut u32) -> u32 {
    choose(a, b, rank(a) < rank(b), flags)
}

/// `fmax.s`: a number wins over a NaN, and +0 is greater than -0.
#[inline]
pub fn max(a: u32, b: u32, flags: &mut u32) -> u32 {
    choose(a, b, rank(a) > rank(b), flags)
}

/// `fclass.s`: one of bits 0 to 7, from negative to positive infinity; or bit 8 or 9, for a signalling or quiet NaN.
#[inline]
pub fn classify(a: u32) -> u32 {
    let steps_from_zero = match magnitude(a) {
        0 => 0,
        1..MIN_NORMAL => 1,
        MIN_NORMAL..INFINITY => 2,
        INFINITY => 3,
        _ => return if is_signalling(a) { 1 << 8 } else { 1 << 9 },
    };
    1 << if is_negative(a) { 3 - steps_from_zero } else { 4 + steps_from_zero }
}

/// An integer that sorts as the value does, with -0 just below +0.
#[inline]
fn rank(a: u32) -> i32 {
    if is_negative(a) { !(magnitude(a) as i32) } else { a as i32 }
}

#[inline]
fn check_ordered(a: u32, b: u32, flags: &mut u32) -> bool {
    let unordered = is_nan(a) || is_nan(b);
    if unordered {
        *flags |= INVALID;
    }
    !unordered
}

#[inline]
fn choose(a: u32, b: u32, prefer_a: bool, flags: &mut u32) -> u32 {
    if !check_nans([a, b], flags) {
        return if prefer_a { a } else { b };
    }
    [a, b].into_iter().find(|&operand| !is_nan(operand)).unwrap_or(CANONICAL_NAN)
}
