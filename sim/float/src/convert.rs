//! Conversions between binary32 and 32-bit integers.

use crate::format::{SIGN, Unpacked, is_nan, is_negative, is_ordinary, is_zero, shift_right_sticky};
use crate::round::{Rounding, round};
use crate::{INEXACT, INVALID};

/// `fcvt.w.s`. A result out of range saturates and is invalid; a NaN counts as positive infinity.
pub fn to_i32(a: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    to_integer(a, i32::MIN.into(), i32::MAX.into(), rounding, flags)
}

/// `fcvt.wu.s`. It saturates as [`to_i32`] does; a negative number that rounds to zero is only inexact.
pub fn to_u32(a: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    to_integer(a, 0, u32::MAX.into(), rounding, flags)
}

/// `fcvt.s.w`
pub fn from_i32(a: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    from_integer(a & SIGN, a.cast_signed().unsigned_abs(), rounding, flags)
}

/// `fcvt.s.wu`
pub fn from_u32(a: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    from_integer(0, a, rounding, flags)
}

#[inline]
fn to_integer(a: u32, lowest: i64, highest: i64, rounding: Rounding, flags: &mut u32) -> u32 {
    if is_zero(a) {
        return 0;
    }
    match round_to_whole(a, rounding) {
        Some((whole, raised)) if (lowest..=highest).contains(&whole) => {
            *flags |= raised;
            whole as u32
        }
        _ => {
            *flags |= INVALID;
            (if is_negative(a) && !is_nan(a) { lowest } else { highest }) as u32
        }
    }
}

/// A non-zero value as a whole number, with the flags of that rounding, if its magnitude is below 2^32.
#[inline]
fn round_to_whole(a: u32, rounding: Rounding) -> Option<(i64, u32)> {
    /// With this exponent, a 24-bit significand fills 32 bits.
    const LARGEST_EXPONENT: i32 = 8;
    /// The bits kept below the binary point.
    const POINT: u32 = 24;
    let a = is_ordinary(a).then(|| Unpacked::new(a)).filter(|a| a.exponent <= LARGEST_EXPONENT)?;
    let widest = a.significand << (POINT + LARGEST_EXPONENT as u32);
    let fixed = shift_right_sticky(widest, (LARGEST_EXPONENT - a.exponent) as u32);
    let whole = rounding.shorten(a.sign, fixed, POINT) as i64;
    let raised = if fixed & ((1 << POINT) - 1) == 0 { 0 } else { INEXACT };
    Some((if a.sign == 0 { whole } else { -whole }, raised))
}

#[inline]
fn from_integer(sign: u32, magnitude: u32, rounding: Rounding, flags: &mut u32) -> u32 {
    if magnitude == 0 {
        return 0;
    }
    round(Unpacked { sign, exponent: 0, significand: magnitude.into() }, rounding, flags)
}
