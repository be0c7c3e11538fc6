//! The primitives on floats, which may raise the accrued exception flags.

use tickrv_float::{self as soft, Binary32, Binary64, Format, Rounding};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    #[must_use]
    pub fn other(self) -> Self {
        if self == Self::Single { Self::Double } else { Self::Single }
    }
}

/// Each comes with a [`Precision`]: that of its float result, or else of its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    SquareRoot,
    MultiplyAdd,
    ToSigned,
    ToUnsigned,
    FromSigned,
    FromUnsigned,
    /// From the other precision.
    Convert,
    Min,
    Max,
    Equal,
    Less,
    LessOrEqual,
    Classify,
}

impl FloatOp {
    pub const ALL: [Self; 17] = {
        use FloatOp::*;
        [
            Add,
            Subtract,
            Multiply,
            Divide,
            SquareRoot,
            MultiplyAdd,
            ToSigned,
            ToUnsigned,
            FromSigned,
            FromUnsigned,
            Convert,
            Min,
            Max,
            Equal,
            Less,
            LessOrEqual,
            Classify,
        ]
    };

    /// A conversion's name says its precision. Any other takes that of its arguments.
    pub(crate) fn from_name(name: &str) -> Option<(Self, Option<Precision>)> {
        use Precision::*;
        Some(match name {
            "fadd" => (Self::Add, None),
            "fsub" => (Self::Subtract, None),
            "fmul" => (Self::Multiply, None),
            "fdiv" => (Self::Divide, None),
            "fsqrt" => (Self::SquareRoot, None),
            "fma" => (Self::MultiplyAdd, None),
            "fmin" => (Self::Min, None),
            "fmax" => (Self::Max, None),
            "feq" => (Self::Equal, None),
            "flt" => (Self::Less, None),
            "fle" => (Self::LessOrEqual, None),
            "fclass" => (Self::Classify, None),
            "f32_to_i32" => (Self::ToSigned, Some(Single)),
            "f32_to_u32" => (Self::ToUnsigned, Some(Single)),
            "i32_to_f32" => (Self::FromSigned, Some(Single)),
            "u32_to_f32" => (Self::FromUnsigned, Some(Single)),
            "f64_to_f32" => (Self::Convert, Some(Single)),
            "f64_to_i32" => (Self::ToSigned, Some(Double)),
            "f64_to_u32" => (Self::ToUnsigned, Some(Double)),
            "i32_to_f64" => (Self::FromSigned, Some(Double)),
            "u32_to_f64" => (Self::FromUnsigned, Some(Double)),
            "f32_to_f64" => (Self::Convert, Some(Double)),
            _ => return None,
        })
    }

    pub fn arity(self) -> usize {
        use FloatOp::*;
        match self {
            SquareRoot | ToSigned | ToUnsigned | FromSigned | FromUnsigned | Convert | Classify => 1,
            Add | Subtract | Multiply | Divide | Min | Max | Equal | Less | LessOrEqual => 2,
            MultiplyAdd => 3,
        }
    }

    pub fn gives_float(self) -> bool {
        use FloatOp::*;
        !matches!(self, ToSigned | ToUnsigned | Equal | Less | LessOrEqual | Classify)
    }

    /// The precision of its arguments, unless they are integers.
    pub fn takes(self, precision: Precision) -> Option<Precision> {
        match self {
            Self::FromSigned | Self::FromUnsigned => None,
            Self::Convert => Some(precision.other()),
            _ => Some(precision),
        }
    }

    /// Leaves the host's FPU alone.
    #[inline(always)]
    pub fn apply(self, precision: Precision, arguments: [u64; 3], rounding: Rounding, flags: &mut u32) -> u64 {
        match precision {
            Precision::Single => self.apply_in::<Binary32, Binary64>(arguments, rounding, flags),
            Precision::Double => self.apply_in::<Binary64, Binary32>(arguments, rounding, flags),
        }
    }

    #[inline(always)]
    fn apply_in<F: Format, Other: Format>(self, [a, b, c]: [u64; 3], rounding: Rounding, flags: &mut u32) -> u64 {
        match self {
            Self::Add => soft::add::<F>(a, b, rounding, flags),
            Self::Subtract => soft::sub::<F>(a, b, rounding, flags),
            Self::Multiply => soft::mul::<F>(a, b, rounding, flags),
            Self::Divide => soft::div::<F>(a, b, rounding, flags),
            Self::SquareRoot => soft::sqrt::<F>(a, rounding, flags),
            Self::MultiplyAdd => soft::mul_add::<F>(a, b, c, rounding, flags),
            Self::ToSigned => soft::to_i32::<F>(a, rounding, flags).into(),
            Self::ToUnsigned => soft::to_u32::<F>(a, rounding, flags).into(),
            Self::FromSigned => soft::from_i32::<F>(a as u32, rounding, flags),
            Self::FromUnsigned => soft::from_u32::<F>(a as u32, rounding, flags),
            Self::Convert => soft::convert::<Other, F>(a, rounding, flags),
            Self::Min => soft::min::<F>(a, b, flags),
            Self::Max => soft::max::<F>(a, b, flags),
            Self::Equal => soft::eq::<F>(a, b, flags).into(),
            Self::Less => soft::lt::<F>(a, b, flags).into(),
            Self::LessOrEqual => soft::le::<F>(a, b, flags).into(),
            Self::Classify => soft::classify::<F>(a).into(),
        }
    }

    pub fn rounds(self) -> bool {
        use FloatOp::*;
        !matches!(self, Min | Max | Equal | Less | LessOrEqual | Classify)
    }

    /// Whether every result fits, so that the rounding mode changes none.
    pub fn is_exact(self, precision: Precision) -> bool {
        precision == Precision::Double && matches!(self, Self::FromSigned | Self::FromUnsigned | Self::Convert)
    }
}
