//! Conversions between the formats, and to and from 32-bit integers.

use crate::format::{Format, Significand, Unpacked};
use crate::round::{Rounding, round};
use crate::{INEXACT, INVALID};

/// `fcvt.s.d` and `fcvt.d.s`.
pub fn convert<From: Format, To: Format>(a: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    if From::is_ordinary(a) {
        let Unpacked { is_negative, exponent, significand } = Unpacked::<From>::new(a);
        round::<To>(Unpacked { is_negative, exponent, significand: significand.low_bits().into() }, rounding, flags)
    } else if From::check_nans([a], flags) {
        To::CANONICAL_NAN
    } else {
        To::sign(From::is_negative(a)) | if From::is_zero(a) { 0 } else { To::INFINITY }
    }
}

/// `fcvt.w`. A result out of range saturates and is invalid; a NaN counts as positive infinity.
pub fn to_i32<F: Format>(a: u64, rounding: Rounding, flags: &mut u32) -> u32 {
    to_integer::<F>(a, i32::MIN.into(), i32::MAX.into(), rounding, flags)
}

/// `fcvt.wu`. It saturates as [`to_i32`] does; a negative number that rounds to zero is only inexact.
pub fn to_u32<F: Format>(a: u64, rounding: Rounding, flags: &mut u32) -> u32 {
    to_integer::<F>(a, 0, u32::MAX.into(), rounding, flags)
}

/// `fcvt.s.w` and `fcvt.d.w`.
pub fn from_i32<F: Format>(a: u32, rounding: Rounding, flags: &mut u32) -> u64 {
    from_integer::<F>(a.cast_signed() < 0, a.cast_signed().unsigned_abs(), rounding, flags)
}

/// `fcvt.s.wu` and `fcvt.d.wu`.
pub fn from_u32<F: Format>(a: u32, rounding: Rounding, flags: &mut u32) -> u64 {
    from_integer::<F>(false, a, rounding, flags)
}

#[inline]
fn to_integer<F: Format>(a: u64, lowest: i64, highest: i64, rounding: Rounding, flags: &mut u32) -> u32 {
    if F::is_zero(a) {
        return 0;
    }
    match round_to_whole::<F>(a, rounding) {
        Some((whole, raised)) if (lowest..=highest).contains(&whole) => {
            *flags |= raised;
            whole as u32
        }
        _ => {
            *flags |= INVALID;
            (if F::is_negative(a) && !F::is_nan(a) { lowest } else { highest }) as u32
        }
    }
}

/// A non-zero value as a whole number, with the flags of that rounding, if its magnitude is below 2^32.
#[inline]
fn round_to_whole<F: Format>(a: u64, rounding: Rounding) -> Option<(i64, u32)> {
    /// The bits kept below the binary point.
    const POINT: u32 = 24;
    // With this exponent, the leading one is worth 2^31.
    let largest_exponent = 31 - F::FRACTION_BITS as i32;
    let a = F::is_ordinary(a).then(|| Unpacked::<F>::new(a)).filter(|a| a.exponent <= largest_exponent)?;
    let widest = a.significand.low_bits() << POINT.wrapping_add_signed(largest_exponent);
    let fixed = widest.shift_right_sticky((largest_exponent - a.exponent) as u32);
    let whole = rounding.shorten(a.is_negative, fixed, POINT) as i64;
    let raised = if fixed & ((1 << POINT) - 1) == 0 { 0 } else { INEXACT };
    Some((if a.is_negative { -whole } else { whole }, raised))
}

#[inline]
fn from_integer<F: Format>(is_negative: bool, magnitude: u32, rounding: Rounding, flags: &mut u32) -> u64 {
    if magnitude == 0 {
        return 0;
    }
    round::<F>(Unpacked { is_negative, exponent: 0, significand: u64::from(magnitude).into() }, rounding, flags)
}
