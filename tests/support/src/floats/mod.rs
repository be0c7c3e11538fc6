//! Float test cases, and what Berkeley SoftFloat says of them.

mod cases;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod softfloat;

pub use cases::cases;

/// An instruction of the F extension that computes something.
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
    Min,
    Max,
    Eq,
    Lt,
    Le,
    Classify,
}

impl Operation {
    pub const ALL: [Self; 19] = {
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
    pub bits: u32,
    pub flags: u32,
}

/// SoftFloat's answer in the rounding mode that has this number in `frm`. Spare operands are ignored.
pub fn expected(operation: Operation, operands: [u32; 3], mode: u8) -> Answer {
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    return softfloat::answer(operation, operands, mode);
    #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
    panic!("no oracle for {operation:?} {operands:x?} in mode {mode}: softfloat-sys builds only on x86-64 Linux");
}
