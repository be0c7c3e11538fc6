//! The fields of a binary32 value, and the wider form that arithmetic works in.

use crate::{CANONICAL_NAN, INVALID};

pub const SIGN: u32 = 1 << 31;
pub const INFINITY: u32 = 0x7f80_0000;
pub const FRACTION_BITS: u32 = 23;
/// The smallest normal magnitude. As a bit, it is also a significand's implicit leading one.
pub const MIN_NORMAL: u32 = 1 << FRACTION_BITS;
pub const BIAS: i32 = 127;
const QUIET: u32 = MIN_NORMAL >> 1;

#[inline]
pub fn magnitude(a: u32) -> u32 {
    a & !SIGN
}

#[inline]
pub fn is_negative(a: u32) -> bool {
    a & SIGN != 0
}

#[inline]
pub fn is_zero(a: u32) -> bool {
    magnitude(a) == 0
}

#[inline]
pub fn is_infinite(a: u32) -> bool {
    magnitude(a) == INFINITY
}

#[inline]
pub fn is_nan(a: u32) -> bool {
    magnitude(a) > INFINITY
}

#[inline]
pub fn is_signalling(a: u32) -> bool {
    is_nan(a) && a & QUIET == 0
}

/// Whether `a` is finite and not zero: what [`Unpacked::new`] accepts.
#[inline]
pub fn is_ordinary(a: u32) -> bool {
    (1..INFINITY).contains(&magnitude(a))
}

/// Raises the invalid flag if an operand is a signalling NaN, and tells whether any is a NaN at all.
#[inline]
pub fn check_nans<const N: usize>(operands: [u32; N], flags: &mut u32) -> bool {
    let found = operands.into_iter().any(is_nan);
    if found && operands.into_iter().any(is_signalling) {
        *flags |= INVALID;
    }
    found
}

/// The outcome of an operation that has no meaningful result.
#[inline]
pub fn invalid(flags: &mut u32) -> u32 {
    *flags |= INVALID;
    CANONICAL_NAN
}

/// The number ±`significand` × 2^`exponent`.
///
/// Where bits have been lost below the significand, its lowest bit is set. That "sticky" bit is all that rounding
/// needs to know about them, provided that it lies at least two places below the 24 bits that are kept.
#[derive(Clone, Copy)]
pub struct Unpacked {
    /// [`SIGN`] or 0.
    pub sign: u32,
    pub exponent: i32,
    pub significand: u64,
}

impl Unpacked {
    /// Unpacks a finite, non-zero value so that its significand has exactly 24 bits, even if it is subnormal.
    #[inline]
    pub fn new(a: u32) -> Self {
        let (biased, fraction) = (magnitude(a) >> FRACTION_BITS, a & (MIN_NORMAL - 1));
        let (biased, significand) = if biased == 0 {
            let shift = fraction.leading_zeros() - MIN_NORMAL.leading_zeros();
            (1 - shift as i32, fraction << shift)
        } else {
            (biased as i32, fraction | MIN_NORMAL)
        };
        Self { sign: a & SIGN, exponent: biased - BIAS - FRACTION_BITS as i32, significand: significand.into() }
    }

    /// The same number with `bits` more zeros at the bottom of its significand.
    #[inline]
    pub fn widen(self, bits: u32) -> Self {
        Self { exponent: self.exponent - bits as i32, significand: self.significand << bits, ..self }
    }
}

/// Shifts a value below 2^63 right by any distance, keeping a sticky bit.
#[inline]
pub fn shift_right_sticky(value: u64, distance: u32) -> u64 {
    let distance = distance.min(63);
    let kept = value >> distance;
    kept | u64::from(kept << distance != value)
}
