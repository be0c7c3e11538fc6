//! The primitives that behaviour is written in, but for [those on floats](crate::FloatOp). The pure ones are total.

use tickrv_float::{Binary32, Binary64, Format};

const SIGN: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    SwapBytes,
    SignExtend8,
    SignExtend16,
    /// Flips a float's sign bit, and raises no flag.
    FloatNegate,
}

impl Unary {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "clz" => Self::LeadingZeros,
            "ctz" => Self::TrailingZeros,
            "popcount" => Self::CountOnes,
            "bswap" => Self::SwapBytes,
            "sext8" => Self::SignExtend8,
            "sext16" => Self::SignExtend16,
            "fneg" => Self::FloatNegate,
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn apply(self, a: u32) -> u32 {
        match self {
            Self::LeadingZeros => a.leading_zeros(),
            Self::TrailingZeros => a.trailing_zeros(),
            Self::CountOnes => a.count_ones(),
            Self::SwapBytes => a.swap_bytes(),
            Self::SignExtend8 => a as i8 as u32,
            Self::SignExtend16 => a as i16 as u32,
            Self::FloatNegate => a ^ SIGN,
        }
    }
}

/// Shifts and rotations use the low five bits of their count. Comparisons give 0 or 1. Division by zero and signed
/// overflow give what the M extension specifies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    RotateLeft,
    RotateRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    LessSigned,
    LessOrEqualSigned,
    Min,
    Max,
    MinSigned,
    MaxSigned,
    MultiplyHigh,
    MultiplyHighSigned,
    MultiplyHighSignedUnsigned,
    Divide,
    DivideSigned,
    Remainder,
    RemainderSigned,
    /// The first float with the second's sign.
    CopySign,
    /// The first float, negated if the second is negative.
    XorSign,
}

impl Binary {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "sra" => Self::ShiftRightSigned,
            "rol" => Self::RotateLeft,
            "ror" => Self::RotateRight,
            "slt" => Self::LessSigned,
            "sle" => Self::LessOrEqualSigned,
            "min" => Self::Min,
            "max" => Self::Max,
            "smin" => Self::MinSigned,
            "smax" => Self::MaxSigned,
            "mulhu" => Self::MultiplyHigh,
            "mulh" => Self::MultiplyHighSigned,
            "mulhsu" => Self::MultiplyHighSignedUnsigned,
            "divu" => Self::Divide,
            "div" => Self::DivideSigned,
            "remu" => Self::Remainder,
            "rem" => Self::RemainderSigned,
            "copysign" => Self::CopySign,
            "xorsign" => Self::XorSign,
            _ => return None,
        })
    }

    pub fn is_comparison(self) -> bool {
        use Binary::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | LessSigned | LessOrEqualSigned)
    }

    #[inline(always)]
    pub fn apply(self, a: u32, b: u32) -> u32 {
        let (signed_a, signed_b) = (a as i32, b as i32);
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.wrapping_shl(b),
            Self::ShiftRight => a.wrapping_shr(b),
            Self::ShiftRightSigned => signed_a.wrapping_shr(b) as u32,
            Self::RotateLeft => a.rotate_left(b),
            Self::RotateRight => a.rotate_right(b),
            Self::Equal => (a == b).into(),
            Self::NotEqual => (a != b).into(),
            Self::Less => (a < b).into(),
            Self::LessOrEqual => (a <= b).into(),
            Self::LessSigned => (signed_a < signed_b).into(),
            Self::LessOrEqualSigned => (signed_a <= signed_b).into(),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::MinSigned => signed_a.min(signed_b) as u32,
            Self::MaxSigned => signed_a.max(signed_b) as u32,
            Self::MultiplyHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Self::MultiplyHighSigned => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
            Self::MultiplyHighSignedUnsigned => ((i64::from(signed_a) * i64::from(b)) >> 32) as u32,
            Self::Divide => a.checked_div(b).unwrap_or(u32::MAX),
            Self::DivideSigned if b == 0 => u32::MAX,
            Self::DivideSigned => signed_a.wrapping_div(signed_b) as u32,
            Self::Remainder => a.checked_rem(b).unwrap_or(a),
            Self::RemainderSigned if b == 0 => a,
            Self::RemainderSigned => signed_a.wrapping_rem(signed_b) as u32,
            Self::CopySign => a & !SIGN | b & SIGN,
            Self::XorSign => a ^ b & SIGN,
        }
    }
}

/// Operations that make or take 64-bit values. The parser breaks integer arithmetic on those into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wide {
    /// The high word, then the low one.
    Join,
    High,
    Low,
    /// A single as a float register holds it: below 32 ones.
    Box,
    /// The single in a float register, or the canonical NaN if that holds none.
    Unbox,
    /// As those of words, for doubles.
    FloatNegate,
    CopySign,
    XorSign,
}

impl Wide {
    pub fn gives_wide(self) -> bool {
        !matches!(self, Self::High | Self::Low | Self::Unbox)
    }

    #[inline(always)]
    pub fn apply(self, a: u64, b: u64) -> u64 {
        const LOW: u64 = u32::MAX as u64;
        match self {
            Self::Join => a << 32 | b,
            Self::High => a >> 32,
            Self::Low => a & LOW,
            Self::Box => a | !LOW,
            Self::Unbox if a >= !LOW => a & LOW,
            Self::Unbox => Binary32::CANONICAL_NAN,
            Self::FloatNegate => a ^ Binary64::SIGN,
            Self::CopySign => a & !Binary64::SIGN | b & Binary64::SIGN,
            Self::XorSign => a ^ b & Binary64::SIGN,
        }
    }
}

/// How much a load or a store moves. Memory sees a double as two words, the lower first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    Byte = 1,
    Half = 2,
    Word = 4,
    Double = 8,
}

impl Size {
    #[inline(always)]
    pub fn bytes(self) -> u32 {
        self as u32
    }

    /// That of each of its accesses, to which it must be aligned.
    #[inline(always)]
    pub fn width(self) -> Width {
        match self {
            Self::Byte => Width::Byte,
            Self::Half => Width::Half,
            Self::Word | Self::Double => Width::Word,
        }
    }

    /// The offsets of its accesses.
    #[inline(always)]
    pub fn offsets(self) -> impl Iterator<Item = u32> {
        (0..self.bytes()).step_by(4)
    }
}

/// The size of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Byte = 1,
    Half = 2,
    Word = 4,
}

impl Width {
    #[inline(always)]
    pub fn bytes(self) -> u32 {
        self as u32
    }

    #[inline(always)]
    pub fn truncate(self, value: u32) -> u32 {
        value & u32::MAX >> (32 - 8 * self.bytes())
    }

    #[inline(always)]
    pub fn sign_extend(self, value: u32) -> u32 {
        match self {
            Self::Byte => Unary::SignExtend8.apply(value),
            Self::Half => Unary::SignExtend16.apply(value),
            Self::Word => value,
        }
    }
}

/// What a behaviour asks of the privileged architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SystemCall {
    /// `csr_read(number)`; an illegal instruction if there is no such CSR.
    ReadCsr,
    /// `csr_write(number, value)`; an illegal instruction if it cannot be written.
    WriteCsr,
    /// `trap(cause, value)`.
    Trap,
    /// `leave_trap()` restores the interrupt enable and gives the address to return to.
    LeaveTrap,
    /// `wait_for_interrupt()`.
    Wait,
}

impl SystemCall {
    /// The call and its number of arguments.
    pub(crate) fn from_name(name: &str) -> Option<(Self, usize)> {
        Some(match name {
            "csr_read" => (Self::ReadCsr, 1),
            "csr_write" => (Self::WriteCsr, 2),
            "trap" => (Self::Trap, 2),
            "leave_trap" => (Self::LeaveTrap, 0),
            "wait_for_interrupt" => (Self::Wait, 0),
            _ => return None,
        })
    }
}
