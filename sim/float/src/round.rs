//! Rounding modes, and the one place where a wide result becomes a binary32 value.

use crate::format::{BIAS, FRACTION_BITS, INFINITY, SIGN, Unpacked, shift_right_sticky};
use crate::{INEXACT, OVERFLOW, UNDERFLOW};

/// A rounding mode, numbered as in `frm` and in an instruction's `rm` field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Rounding {
    #[default]
    NearestEven = 0,
    TowardZero,
    Down,
    Up,
    NearestMaxMagnitude,
}

impl Rounding {
    /// Every mode, in the order of their numbers.
    pub const ALL: [Self; 5] = [Self::NearestEven, Self::TowardZero, Self::Down, Self::Up, Self::NearestMaxMagnitude];

    /// The mode with this number. The reserved numbers, and 7 for "dynamic", name none.
    #[inline]
    pub fn from_bits(bits: u32) -> Option<Self> {
        Self::ALL.get(bits as usize).copied()
    }

    /// Drops the low `bits` of a magnitude below 2^63, rounding as for a number with the given sign.
    #[inline]
    pub(crate) fn shorten(self, sign: u32, magnitude: u64, bits: u32) -> u64 {
        let half = 1 << (bits - 1);
        let increment = match self {
            Self::NearestEven => half - 1 + (magnitude >> bits & 1),
            Self::NearestMaxMagnitude => half,
            _ if self.truncates(sign) => 0,
            _ => 2 * half - 1,
        };
        (magnitude + increment) >> bits
    }

    /// Whether this mode never raises the magnitude of a number with the given sign.
    #[inline]
    fn truncates(self, sign: u32) -> bool {
        self == Self::TowardZero || self == if sign == 0 { Self::Down } else { Self::Up }
    }

    /// The sum of two numbers that cancel exactly (IEEE 754, 6.3).
    #[inline]
    pub(crate) fn cancelled(self) -> u32 {
        if self == Self::Down { SIGN } else { 0 }
    }
}

/// Where [`round`] puts a significand's leading one. The bit above takes the carry.
const TOP: u32 = 62;
const DROPPED: u32 = TOP - FRACTION_BITS;

/// Rounds a non-zero number whose significand is below 2^63.
#[inline]
pub fn round(number: Unpacked, rounding: Rounding, flags: &mut u32) -> u32 {
    let Unpacked { sign, exponent, mut significand } = number.widen(number.significand.leading_zeros() - 1);
    let mut biased = exponent + TOP as i32 + BIAS;
    let mut if_rounded = INEXACT;
    if biased < 1 {
        // Tininess is judged after rounding to 24 bits as though the exponent had no lower bound.
        let reaches_normal = biased == 0 && rounding.shorten(sign, significand, DROPPED) >> (FRACTION_BITS + 1) != 0;
        if !reaches_normal {
            if_rounded |= UNDERFLOW;
        }
        significand = shift_right_sticky(significand, (1 - biased) as u32);
        biased = 1;
    }
    if significand & ((1 << DROPPED) - 1) != 0 {
        *flags |= if_rounded;
    }
    // The leading one, and any carry out of rounding, add themselves to the exponent field.
    let packed = (((biased - 1) as u64) << FRACTION_BITS) + rounding.shorten(sign, significand, DROPPED);
    if packed >= u64::from(INFINITY) {
        *flags |= OVERFLOW | INEXACT;
        return sign | (INFINITY - u32::from(rounding.truncates(sign)));
    }
    sign | packed as u32
}
