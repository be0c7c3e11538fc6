//! IEEE 754 binary32 and binary64 arithmetic as RISC-V's F and D extensions define it.
//!
//! Values are their bit patterns, zero-extended, and each function is generic in their [`Format`]. Every NaN that an
//! operation makes is the canonical one, tininess is detected after rounding, and exceptions are ORed into the `flags`
//! argument, laid out as in `fflags`.
//!
//! The functions at this level use integer arithmetic only, so they may be called while the host's float flags and
//! rounding mode belong to the guest. Those in [`fast`] give the same answers and use the host's FPU where they can.

mod arithmetic;
mod compare;
mod convert;
pub mod fast;
mod format;
mod round;

pub use arithmetic::{add, div, mul, mul_add, sqrt, sub};
pub use compare::{classify, eq, le, lt, max, min};
pub use convert::{convert, from_i32, from_u32, to_i32, to_u32};
pub use format::{Binary32, Binary64, Format};
pub use round::Rounding;

/// `fflags.NX`: the result was rounded.
pub const INEXACT: u32 = 1;
/// `fflags.UF`: the result is tiny and was rounded.
pub const UNDERFLOW: u32 = 2;
/// `fflags.OF`: the rounded result is too large for the format.
pub const OVERFLOW: u32 = 4;
/// `fflags.DZ`: a finite, non-zero number was divided by zero.
pub const DIVIDE_BY_ZERO: u32 = 8;
/// `fflags.NV`: the operation has no meaningful result, or met a signalling NaN.
pub const INVALID: u32 = 16;
