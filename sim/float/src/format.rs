//! The fields of a value in either format, and the wider form that arithmetic works in.

use num_traits::{Float, PrimInt};

use crate::INVALID;

/// An unsigned integer with room for the product of two significands.
pub trait Significand: PrimInt + From<u64> {
    const BITS: u32;

    fn low_bits(self) -> u64;
    fn root(self) -> Self;

    #[inline]
    fn bit(is_set: bool) -> Self {
        u64::from(is_set).into()
    }

    /// Shifts a value whose top bit is clear right by any distance, keeping a sticky bit.
    #[inline]
    fn shift_right_sticky(self, distance: u32) -> Self {
        let distance = distance.min(Self::BITS - 1) as usize;
        let kept = self >> distance;
        kept | Self::bit(kept << distance != self)
    }
}

/// An interchange format of IEEE 754.
pub trait Format: Copy {
    type Significand: Significand;
    /// The host's type for it.
    type Host: Float;

    const BITS: u32;
    const FRACTION_BITS: u32;
    const SIGN: u64 = 1 << (Self::BITS - 1);
    /// The smallest normal magnitude. As a bit, it is also a significand's implicit leading one.
    const MIN_NORMAL: u64 = 1 << Self::FRACTION_BITS;
    const INFINITY: u64 = Self::SIGN - Self::MIN_NORMAL;
    const BIAS: i32 = (Self::INFINITY >> (Self::FRACTION_BITS + 1)) as i32;
    /// The only NaN that arithmetic produces.
    const CANONICAL_NAN: u64 = Self::INFINITY | Self::MIN_NORMAL >> 1;

    fn to_host(bits: u64) -> Self::Host;
    fn from_host(value: Self::Host) -> u64;

    #[inline]
    fn magnitude(a: u64) -> u64 {
        a & (Self::SIGN - 1)
    }

    #[inline]
    fn is_negative(a: u64) -> bool {
        a & Self::SIGN != 0
    }

    #[inline]
    fn sign(is_negative: bool) -> u64 {
        u64::from(is_negative) * Self::SIGN
    }

    #[inline]
    fn is_zero(a: u64) -> bool {
        Self::magnitude(a) == 0
    }

    #[inline]
    fn is_infinite(a: u64) -> bool {
        Self::magnitude(a) == Self::INFINITY
    }

    #[inline]
    fn is_nan(a: u64) -> bool {
        Self::magnitude(a) > Self::INFINITY
    }

    #[inline]
    fn is_signalling(a: u64) -> bool {
        Self::is_nan(a) && Self::magnitude(a) < Self::CANONICAL_NAN
    }

    /// Whether `a` is finite and not zero.
    #[inline]
    fn is_ordinary(a: u64) -> bool {
        (1..Self::INFINITY).contains(&Self::magnitude(a))
    }

    /// Raises the invalid flag if an operand is a signalling NaN, and tells whether any is a NaN at all.
    #[inline]
    fn check_nans<const N: usize>(operands: [u64; N], flags: &mut u32) -> bool {
        let found = operands.into_iter().any(Self::is_nan);
        if found && operands.into_iter().any(Self::is_signalling) {
            *flags |= INVALID;
        }
        found
    }

    /// The outcome of an operation that has no meaningful result.
    #[inline]
    fn invalid(flags: &mut u32) -> u64 {
        *flags |= INVALID;
        Self::CANONICAL_NAN
    }
}

macro_rules! format {
    ($name:ident, $host:ty, $bits:ty, $significand:ty) => {
        #[derive(Clone, Copy)]
        pub enum $name {}

        impl Format for $name {
            type Significand = $significand;
            type Host = $host;

            const BITS: u32 = <$bits>::BITS;
            const FRACTION_BITS: u32 = <$host>::MANTISSA_DIGITS - 1;

            #[inline(always)]
            fn to_host(bits: u64) -> $host {
                <$host>::from_bits(bits as $bits)
            }

            #[inline(always)]
            fn from_host(value: $host) -> u64 {
                value.to_bits() as u64
            }
        }

        impl Significand for $significand {
            const BITS: u32 = <$significand>::BITS;

            #[inline(always)]
            fn low_bits(self) -> u64 {
                self as u64
            }

            fn root(self) -> Self {
                self.isqrt()
            }
        }
    };
}
format!(Binary32, f32, u32, u64);
format!(Binary64, f64, u64, u128);

/// The number ±`significand` × 2^`exponent`.
///
/// Where bits have been lost below the significand, its lowest bit is set. That "sticky" bit is all that rounding
/// needs to know about them, provided that it lies at least two places below the bits that are kept.
#[derive(Clone, Copy)]
pub struct Unpacked<F: Format> {
    pub is_negative: bool,
    pub exponent: i32,
    pub significand: F::Significand,
}

impl<F: Format> Unpacked<F> {
    /// Unpacks a finite, non-zero value so that its leading one is the implicit one, even if it is subnormal.
    #[inline]
    pub fn new(a: u64) -> Self {
        let (biased, fraction) = (F::magnitude(a) >> F::FRACTION_BITS, a & (F::MIN_NORMAL - 1));
        let (biased, significand) = if biased == 0 {
            let shift = fraction.leading_zeros() - F::MIN_NORMAL.leading_zeros();
            (1 - shift as i32, fraction << shift)
        } else {
            (biased as i32, fraction | F::MIN_NORMAL)
        };
        let exponent = biased - F::BIAS - F::FRACTION_BITS as i32;
        Self { is_negative: F::is_negative(a), exponent, significand: significand.into() }
    }

    /// The same number with `bits` more zeros at the bottom of its significand.
    #[inline]
    pub fn widen(self, bits: u32) -> Self {
        Self { exponent: self.exponent - bits as i32, significand: self.significand << bits as usize, ..self }
    }
}
