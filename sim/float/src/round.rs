//! Rounding modes, and the one place where a wide result becomes a value of a format.

use num_traits::PrimInt;

use crate::format::{Format, Significand, Unpacked};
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

    /// Drops the low `bits` of a magnitude whose top bit is clear, rounding as for a number with the given sign.
    #[inline]
    pub(crate) fn shorten(self, is_negative: bool, magnitude: u64, bits: u32) -> u64 {
        let half = 1 << (bits - 1);
        let increment = match self {
            Self::NearestEven => half - 1 + (magnitude >> bits & 1),
            Self::NearestMaxMagnitude => half,
            _ if self.truncates(is_negative) => 0,
            _ => 2 * half - 1,
        };
        (magnitude + increment) >> bits
    }

    /// Whether this mode never raises the magnitude of a number with the given sign.
    #[inline]
    fn truncates(self, is_negative: bool) -> bool {
        self == Self::TowardZero || self == if is_negative { Self::Up } else { Self::Down }
    }

    /// The sum of two numbers that cancel exactly (IEEE 754, 6.3).
    #[inline]
    pub(crate) fn cancelled<F: Format>(self) -> u64 {
        F::sign(self == Self::Down)
    }
}

/// Where [`round`] puts a significand's leading one. The bit above takes the carry.
const TOP: u32 = 62;

/// Rounds a non-zero number whose significand has its top bit clear.
#[inline]
pub fn round<F: Format>(number: Unpacked<F>, rounding: Rounding, flags: &mut u32) -> u64 {
    let Unpacked { is_negative, exponent, significand } = number.widen(number.significand.leading_zeros() - 1);
    let (excess, dropped) = (F::Significand::BITS - u64::BITS, TOP - F::FRACTION_BITS);
    let mut significand = significand.shift_right_sticky(excess).low_bits();
    let mut biased = exponent + (excess + TOP) as i32 + F::BIAS;
    let mut if_rounded = INEXACT;
    if biased < 1 {
        // Tininess is judged after rounding as though the exponent had no lower bound.
        let reaches_normal = biased == 0 && rounding.shorten(is_negative, significand, dropped) >= 2 * F::MIN_NORMAL;
        if !reaches_normal {
            if_rounded |= UNDERFLOW;
        }
        significand = significand.shift_right_sticky((1 - biased) as u32);
        biased = 1;
    }
    if significand & ((1 << dropped) - 1) != 0 {
        *flags |= if_rounded;
    }
    // The leading one, and any carry out of rounding, add themselves to the exponent field.
    let packed = (((biased - 1) as u64) << F::FRACTION_BITS) + rounding.shorten(is_negative, significand, dropped);
    if packed >= F::INFINITY {
        *flags |= OVERFLOW | INEXACT;
        return F::sign(is_negative) | (F::INFINITY - u64::from(rounding.truncates(is_negative)));
    }
    F::sign(is_negative) | packed
}
