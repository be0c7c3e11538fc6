//! The rounded operations again, on the host's FPU where that cannot change a result or a flag.
//!
//! Portable Rust can neither read the host's flags nor set its rounding mode. So the host's answer is taken only when
//! the guest rounds to nearest-even, inexact has already accrued, and the result shows that no other flag was due.
//! Everything else goes the integer route.
//!
//! Call these only while the host is in its default rounding mode. They may raise the host's own flags.

use crate::format::{INFINITY, MIN_NORMAL, magnitude};
use crate::{INEXACT, Rounding};

/// Takes the host's result if it may be used and passes `is_safe`, or else calls `exact`.
#[inline(always)]
fn host_or_exact(
    rounding: Rounding,
    flags: &mut u32,
    is_safe: impl FnOnce(u32) -> bool,
    host: impl FnOnce() -> f32,
    exact: impl FnOnce(&mut u32) -> u32,
) -> u32 {
    if rounding == Rounding::NearestEven && *flags & INEXACT != 0 {
        let result = host().to_bits();
        if is_safe(result) {
            return result;
        }
    }
    std::hint::cold_path();
    exact(flags)
}

/// The test for sums and roots, which cannot underflow: a tiny sum is exact, and no root is tiny.
#[inline(always)]
fn is_finite(result: u32) -> bool {
    magnitude(result) < INFINITY
}

/// The test for products and quotients. The smallest normal number fails it, as a tiny result can round up to that.
#[inline(always)]
fn is_safely_normal(result: u32) -> bool {
    (MIN_NORMAL + 1..INFINITY).contains(&magnitude(result))
}

/// As [`crate::add`].
#[inline]
pub fn add(a: u32, b: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    let host = || f32::from_bits(a) + f32::from_bits(b);
    host_or_exact(rounding, flags, is_finite, host, |flags| crate::add(a, b, rounding, flags))
}

/// As [`crate::sub`].
#[inline]
pub fn sub(a: u32, b: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    let host = || f32::from_bits(a) - f32::from_bits(b);
    host_or_exact(rounding, flags, is_finite, host, |flags| crate::sub(a, b, rounding, flags))
}

/// As [`crate::mul`].
#[inline]
pub fn mul(a: u32, b: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    let host = || f32::from_bits(a) * f32::from_bits(b);
    host_or_exact(rounding, flags, is_safely_normal, host, |flags| crate::mul(a, b, rounding, flags))
}

/// As [`crate::div`].
#[inline]
pub fn div(a: u32, b: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    let host = || f32::from_bits(a) / f32::from_bits(b);
    host_or_exact(rounding, flags, is_safely_normal, host, |flags| crate::div(a, b, rounding, flags))
}

/// As [`crate::sqrt`].
#[inline]
pub fn sqrt(a: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    let host = || f32::from_bits(a).sqrt();
    host_or_exact(rounding, flags, is_finite, host, |flags| crate::sqrt(a, rounding, flags))
}

/// As [`crate::mul_add`].
#[inline]
pub fn mul_add(a: u32, b: u32, c: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    let host = || f32::from_bits(a).mul_add(f32::from_bits(b), f32::from_bits(c));
    host_or_exact(rounding, flags, is_safely_normal, host, |flags| crate::mul_add(a, b, c, rounding, flags))
}
