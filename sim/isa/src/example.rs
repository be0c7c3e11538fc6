//! The examples that a description gives of its instructions.

use std::ops::Range;

use crate::{InstructionId, Width};

/// Something that has a value before or after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// An immediate, or what a register holds.
    Operand(u8),
    State(u8),
    /// By its index in [`crate::Isa::elements`].
    Element(u32),
    Memory(Width, u32),
    /// `fflags`
    Flags,
    /// `frm`
    Rounding,
    Pc,
    Latency,
    /// The cause of the trap that it takes.
    Trap,
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub subject: Subject,
    /// Only a double's register has more than a word. Other 64-bit values are two facts.
    pub value: u64,
    /// Where it stands in its extension's text.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Example {
    pub instruction: InstructionId,
    pub before: Vec<Fact>,
    pub after: Vec<Fact>,
    pub span: Range<usize>,
}
