//! Comparisons, minimum and maximum, and classification.

use crate::{Format, INVALID};

/// `feq`. Only a signalling NaN is invalid.
#[inline]
pub fn eq<F: Format>(a: u64, b: u64, flags: &mut u32) -> bool {
    !F::check_nans([a, b], flags) && (a == b || F::is_zero(a | b))
}

/// `flt`. Any NaN is invalid.
#[inline]
pub fn lt<F: Format>(a: u64, b: u64, flags: &mut u32) -> bool {
    check_ordered::<F>(a, b, flags) && rank::<F>(a) < rank::<F>(b) && !F::is_zero(a | b)
}

/// `fle`. Any NaN is invalid.
#[inline]
pub fn le<F: Format>(a: u64, b: u64, flags: &mut u32) -> bool {
    check_ordered::<F>(a, b, flags) && (rank::<F>(a) <= rank::<F>(b) || F::is_zero(a | b))
}

/// `fmin`: a number wins over a NaN, and -0 is less than +0.
#[inline]
pub fn min<F: Format>(a: u64, b: u64, flags: &mut u32) -> u64 {
    choose::<F>(a, b, rank::<F>(a) < rank::<F>(b), flags)
}

/// `fmax`: a number wins over a NaN, and +0 is greater than -0.
#[inline]
pub fn max<F: Format>(a: u64, b: u64, flags: &mut u32) -> u64 {
    choose::<F>(a, b, rank::<F>(a) > rank::<F>(b), flags)
}

/// `fclass`: one of bits 0 to 7, from negative to positive infinity; or bit 8 or 9, for a signalling or quiet NaN.
#[inline]
pub fn classify<F: Format>(a: u64) -> u32 {
    if F::is_nan(a) {
        return if F::is_signalling(a) { 1 << 8 } else { 1 << 9 };
    }
    let steps_from_zero = [1, F::MIN_NORMAL, F::INFINITY].into_iter().filter(|&it| F::magnitude(a) >= it).count();
    1 << if F::is_negative(a) { 3 - steps_from_zero } else { 4 + steps_from_zero }
}

/// An integer that sorts as the value does, with -0 just below +0.
#[inline]
fn rank<F: Format>(a: u64) -> i64 {
    if F::is_negative(a) { !(F::magnitude(a) as i64) } else { a as i64 }
}

#[inline]
fn check_ordered<F: Format>(a: u64, b: u64, flags: &mut u32) -> bool {
    let unordered = F::is_nan(a) || F::is_nan(b);
    if unordered {
        *flags |= INVALID;
    }
    !unordered
}

#[inline]
fn choose<F: Format>(a: u64, b: u64, prefer_a: bool, flags: &mut u32) -> u64 {
    if !F::check_nans([a, b], flags) {
        return if prefer_a { a } else { b };
    }
    [a, b].into_iter().find(|&operand| !F::is_nan(operand)).unwrap_or(F::CANONICAL_NAN)
}
