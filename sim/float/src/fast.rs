//! The rounded operations again, on the host's FPU where that cannot change a result or a flag.
//!
//! Portable Rust can neither read the host's flags nor set its rounding mode. So the host's answer is taken only when
//! the guest rounds to nearest-even, inexact has already accrued, and the result shows that no other flag was due.
//! Everything else goes the integer route.
//!
//! Call these only while the host is in its default rounding mode. They may raise the host's own flags.

use num_traits::Float;

use crate::{Format, INEXACT, Rounding};

/// Takes the host's result if it may be used and passes `is_safe`, or else calls `exact`.
#[inline(always)]
fn host_or_exact<F: Format>(
    rounding: Rounding,
    flags: &mut u32,
    is_safe: impl FnOnce(u64) -> bool,
    host: impl FnOnce() -> F::Host,
    exact: impl FnOnce(&mut u32) -> u64,
) -> u64 {
    if rounding == Rounding::NearestEven && *flags & INEXACT != 0 {
        let result = F::from_host(host());
        if is_safe(result) {
            return result;
        }
    }
    std::hint::cold_path();
    exact(flags)
}

/// The test for sums and roots, which cannot underflow: a tiny sum is exact, and no root is tiny.
#[inline(always)]
fn is_finite<F: Format>(result: u64) -> bool {
    F::magnitude(result) < F::INFINITY
}

/// The test for products and quotients. The smallest normal number fails it, as a tiny result can round up to that.
#[inline(always)]
fn is_safely_normal<F: Format>(result: u64) -> bool {
    (F::MIN_NORMAL + 1..F::INFINITY).contains(&F::magnitude(result))
}

/// As [`crate::add`].
#[inline]
pub fn add<F: Format>(a: u64, b: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    let host = || F::to_host(a) + F::to_host(b);
    host_or_exact::<F>(rounding, flags, is_finite::<F>, host, |flags| crate::add::<F>(a, b, rounding, flags))
}

/// As [`crate::sub`].
#[inline]
pub fn sub<F: Format>(a: u64, b: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    let host = || F::to_host(a) - F::to_host(b);
    host_or_exact::<F>(rounding, flags, is_finite::<F>, host, |flags| crate::sub::<F>(a, b, rounding, flags))
}

/// As [`crate::mul`].
#[inline]
pub fn mul<F: Format>(a: u64, b: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    let host = || F::to_host(a) * F::to_host(b);
    host_or_exact::<F>(rounding, flags, is_safely_normal::<F>, host, |flags| crate::mul::<F>(a, b, rounding, flags))
}

/// As [`crate::div`].
#[inline]
pub fn div<F: Format>(a: u64, b: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    let host = || F::to_host(a) / F::to_host(b);
    host_or_exact::<F>(rounding, flags, is_safely_normal::<F>, host, |flags| crate::div::<F>(a, b, rounding, flags))
}

/// As [`crate::sqrt`].
#[inline]
pub fn sqrt<F: Format>(a: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    let host = || F::to_host(a).sqrt();
    host_or_exact::<F>(rounding, flags, is_finite::<F>, host, |flags| crate::sqrt::<F>(a, rounding, flags))
}

/// As [`crate::mul_add`].
#[inline]
pub fn mul_add<F: Format>(a: u64, b: u64, c: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    let host = || F::to_host(a).mul_add(F::to_host(b), F::to_host(c));
    host_or_exact::<F>(rounding, flags, is_safely_normal::<F>, host, |flags| {
        crate::mul_add::<F>(a, b, c, rounding, flags)
    })
}
