//! Float test cases, and what Berkeley SoftFloat says of them.

mod cases;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod softfloat;

pub use cases::cases;

/// That of the float result, or else of the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Single,
    Double,
}

impl Format {
    pub const ALL: [Self; 2] = [Self::Single, Self::Double];

    pub fn other(self) -> Self {
        if self == Self::Single { Self::Double } else { Self::Single }
    }

    pub fn sign(self) -> u64 {
        if self == Self::Single { 1 << 31 } else { 1 << 63 }
    }

    fn fraction_bits(self) -> u32 {
        if self == Self::Single { 23 } else { 52 }
    }

    fn value(self, bits: u64) -> f64 {
        if self == Self::Single { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// The nearest value's bits.
    fn bits(self, value: f64) -> u64 {
        if self == Self::Single { (value as f32).to_bits().into() } else { value.to_bits() }
    }
}

/// An instruction of F or D that computes something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    MulAdd,
    MulSub,
    NegatedMulSub,
    NegatedMulAdd,
    ToI32,
    ToU32,
    FromI32,
    FromU32,
    /// From the other format.
    Convert,
    Min,
    Max,
    Eq,
    Lt,
    Le,
    Classify,
}

impl Operation {
    pub const ALL: [Self; 20] = {
        use Operation::*;
        [
            Add,
            Sub,
            Mul,
            Div,
            Sqrt,
            MulAdd,
            MulSub,
            NegatedMulSub,
            NegatedMulAdd,
            ToI32,
            ToU32,
            FromI32,
            FromU32,
            Convert,
            Min,
            Max,
            Eq,
            Lt,
            Le,
            Classify,
        ]
    };
}

/// A result's bits, and the flags raised, laid out as in `fflags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Answer {
    pub bits: u64,
    pub flags: u32,
}

/// SoftFloat's answer in the rounding mode that has this number in `frm`. Spare operands are ignored.
pub fn expected(format: Format, operation: Operation, operands: [u64; 3], mode: u8) -> Answer {
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    return softfloat::answer(format, operation, operands, mode);
    #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
    panic!(
        "no oracle for {format:?} {operation:?} {operands:x?} in mode {mode}: softfloat-sys builds only on x86-64 Linux"
    );
}
