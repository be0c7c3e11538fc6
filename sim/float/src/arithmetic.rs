//! The rounded operations. Each computes an exact or sticky result in a wide integer and rounds it once.

use crate::DIVIDE_BY_ZERO;
use crate::format::{Format, Significand, Unpacked};
use crate::round::{Rounding, round};

/// Puts the leading one of an operand three bits below the top, or that of a product of two `factors` there or one
/// higher. A sum of two such leaves the top bit clear, and aligning them loses bits only when they are too far apart to
/// cancel.
#[inline]
fn widened<F: Format>(number: Unpacked<F>, factors: u32) -> Unpacked<F> {
    number.widen(F::Significand::BITS - 4 - factors * F::FRACTION_BITS)
}

/// `fadd`
pub fn add<F: Format>(a: u64, b: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    if F::is_ordinary(a) && F::is_ordinary(b) {
        sum::<F>(widened(Unpacked::new(a), 1), widened(Unpacked::new(b), 1), rounding, flags)
    } else if F::check_nans([a, b], flags) {
        F::CANONICAL_NAN
    } else if a ^ b == F::SIGN {
        if F::is_zero(a) { rounding.cancelled::<F>() } else { F::invalid(flags) }
    } else if F::is_infinite(a) || F::is_zero(b) {
        a
    } else {
        b
    }
}

/// `fsub`
#[inline]
pub fn sub<F: Format>(a: u64, b: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    add::<F>(a, b ^ F::SIGN, rounding, flags)
}

/// `fmul`
pub fn mul<F: Format>(a: u64, b: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    if F::is_ordinary(a) && F::is_ordinary(b) {
        round(product::<F>(a, b), rounding, flags)
    } else {
        special_product::<F>(a, b, flags)
    }
}

/// `fdiv`
pub fn div<F: Format>(a: u64, b: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    let sign = (a ^ b) & F::SIGN;
    if F::is_ordinary(a) && F::is_ordinary(b) {
        let (a, b) = (widened(Unpacked::<F>::new(a), 1), Unpacked::<F>::new(b));
        let quotient = a.significand / b.significand;
        let significand = quotient | Significand::bit(quotient * b.significand != a.significand);
        round::<F>(Unpacked { is_negative: sign != 0, exponent: a.exponent - b.exponent, significand }, rounding, flags)
    } else if F::check_nans([a, b], flags) {
        F::CANONICAL_NAN
    } else if F::is_zero(a ^ b) {
        // Two zeros or two infinities.
        F::invalid(flags)
    } else if F::is_infinite(a) {
        sign | F::INFINITY
    } else if F::is_zero(b) {
        *flags |= DIVIDE_BY_ZERO;
        sign | F::INFINITY
    } else {
        sign
    }
}

/// `fsqrt`
pub fn sqrt<F: Format>(a: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    if F::check_nans([a], flags) {
        F::CANONICAL_NAN
    } else if F::is_zero(a) || a == F::INFINITY {
        a
    } else if F::is_negative(a) {
        F::invalid(flags)
    } else {
        let a = Unpacked::<F>::new(a);
        // An even exponent halves exactly, and the root has three bits more than are kept.
        let a = a.widen((F::FRACTION_BITS + 7).next_multiple_of(2) + (a.exponent & 1) as u32);
        let root = a.significand.root();
        let significand = root | Significand::bit(root * root != a.significand);
        round::<F>(Unpacked { is_negative: false, exponent: a.exponent / 2, significand }, rounding, flags)
    }
}

/// `fmadd`: `a * b + c`, rounded once. The other fused instructions are this with signs flipped in `a` and `c`.
///
/// Infinity times zero is invalid even when `c` is a quiet NaN, as RISC-V requires.
pub fn mul_add<F: Format>(a: u64, b: u64, c: u64, rounding: Rounding, flags: &mut u32) -> u64 {
    if !(F::is_ordinary(a) && F::is_ordinary(b)) {
        add::<F>(special_product::<F>(a, b, flags), c, rounding, flags)
    } else if F::is_ordinary(c) {
        sum::<F>(widened(product(a, b), 2), widened(Unpacked::new(c), 1), rounding, flags)
    } else if F::is_zero(c) {
        round(product::<F>(a, b), rounding, flags)
    } else if F::check_nans([c], flags) {
        F::CANONICAL_NAN
    } else {
        c
    }
}

/// The exact product of two finite, non-zero values.
#[inline]
fn product<F: Format>(a: u64, b: u64) -> Unpacked<F> {
    let (a, b) = (Unpacked::<F>::new(a), Unpacked::<F>::new(b));
    let (exponent, significand) = (a.exponent + b.exponent, a.significand * b.significand);
    Unpacked { is_negative: a.is_negative != b.is_negative, exponent, significand }
}

/// The product when an operand is zero, infinite or a NaN, which needs no rounding.
fn special_product<F: Format>(a: u64, b: u64, flags: &mut u32) -> u64 {
    let sign = (a ^ b) & F::SIGN;
    if F::check_nans([a, b], flags) {
        return F::CANONICAL_NAN;
    }
    match (F::is_infinite(a) || F::is_infinite(b), F::is_zero(a) || F::is_zero(b)) {
        (true, true) => F::invalid(flags),
        (true, false) => sign | F::INFINITY,
        (false, _) => sign,
    }
}

/// The rounded sum of two widened numbers.
#[inline]
fn sum<F: Format>(a: Unpacked<F>, b: Unpacked<F>, rounding: Rounding, flags: &mut u32) -> u64 {
    let exponent = a.exponent.max(b.exponent);
    let [x, y] = [a, b].map(|term| term.significand.shift_right_sticky((exponent - term.exponent) as u32));
    let (is_negative, significand) = match x.cmp(&y) {
        _ if a.is_negative == b.is_negative => (a.is_negative, x + y),
        std::cmp::Ordering::Greater => (a.is_negative, x - y),
        std::cmp::Ordering::Less => (b.is_negative, y - x),
        std::cmp::Ordering::Equal => return rounding.cancelled::<F>(),
    };
    round::<F>(Unpacked { is_negative, exponent, significand }, rounding, flags)
}
