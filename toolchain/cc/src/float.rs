//! Floating constants, computed in software so that they are the same on every host.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float as _, FloatConvert, Round};

use crate::syntax::BinaryOp;
use crate::types::{FloatKind, IntKind};

/// The bits of a value in its own format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    pub kind: FloatKind,
    pub bits: u128,
}

/// Evaluates `$body` with `$format` naming the format of `$kind`.
macro_rules! in_format {
    ($kind:expr, $format:ident => $body:expr) => {
        match $kind {
            FloatKind::Float => {
                type $format = Single;
                $body
            }
            FloatKind::Double => {
                type $format = Double;
                $body
            }
            FloatKind::LongDouble => {
                type $format = Quad;
                $body
            }
        }
    };
}

impl Float {
    pub fn parse(text: &str, kind: FloatKind) -> Option<Self> {
        // The standard library rounds as correctly and far sooner, but knows neither hexadecimal nor binary128.
        let bits = match kind {
            FloatKind::Float if let Ok(value) = text.parse::<f32>() => value.to_bits().into(),
            FloatKind::Double if let Ok(value) = text.parse::<f64>() => value.to_bits().into(),
            _ => in_format!(kind, F => F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits()),
        };
        Some(Self { kind, bits })
    }

    pub fn from_integer(value: i128, kind: FloatKind) -> Self {
        Self { kind, bits: in_format!(kind, F => F::from_i128(value).value.to_bits()) }
    }

    pub fn infinity(kind: FloatKind) -> Self {
        Self { kind, bits: in_format!(kind, F => F::INFINITY.to_bits()) }
    }

    pub fn smallest_normal(kind: FloatKind) -> Self {
        Self { kind, bits: in_format!(kind, F => F::smallest_normalized().to_bits()) }
    }

    pub fn nan(kind: FloatKind, payload: Option<u128>, is_quiet: bool) -> Self {
        Self { kind, bits: in_format!(kind, F => if is_quiet { F::qnan(payload) } else { F::snan(payload) }.to_bits()) }
    }

    fn widen(self) -> Quad {
        in_format!(self.kind, F => F::from_bits(self.bits).convert(&mut false).value)
    }

    pub fn convert(self, kind: FloatKind) -> Self {
        if kind == self.kind {
            return self;
        }
        Self { kind, bits: in_format!(kind, F => FloatConvert::<F>::convert(self.widen(), &mut false).value.to_bits()) }
    }

    /// Rounds towards zero, and saturates.
    pub fn to_integer(self, kind: IntKind) -> i128 {
        let bits = kind.size() as usize * 8;
        if kind.is_signed() { self.widen().to_i128(bits).value } else { self.widen().to_u128(bits).value as i128 }
    }

    pub fn is_zero(self) -> bool {
        self.widen().is_zero()
    }

    pub fn sign_mask(self) -> u128 {
        1 << (self.kind.size() * 8 - 1)
    }

    pub fn negate(self) -> Self {
        Self { bits: self.bits ^ self.sign_mask(), ..self }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        self.widen().partial_cmp(&other.widen())
    }

    pub fn arithmetic(self, op: BinaryOp, other: Self) -> Option<Self> {
        let bits = in_format!(self.kind, F => {
            let (left, right) = (F::from_bits(self.bits), F::from_bits(other.bits));
            let result = match op {
                BinaryOp::Add => left + right,
                BinaryOp::Subtract => left - right,
                BinaryOp::Multiply => left * right,
                BinaryOp::Divide => left / right,
                _ => return None,
            };
            // RISC-V gives the canonical NaN, whatever the operands carry.
            if result.value.is_nan() { F::NAN } else { result.value }.to_bits()
        });
        Some(Self { bits, ..self })
    }
}
