//! The instruction description language and the standard RV32 descriptions.
//!
//! An instruction is described once, in a `.isa` file: its syntax, encoding, timing class and behaviour. An [`Isa`]
//! is a set of such files, and every tool is handed one. The standard instructions, in `standard/`, are written in
//! the language that users write theirs in.

mod abi;
mod arch;
mod body;
mod class;
mod disassemble;
mod evaluate;
mod example;
mod extension;
mod float;
mod foreign;
mod formula;
mod instruction;
mod operand;
mod overlap;
mod parse;
mod primitive;
pub mod register;
mod sequence;
mod set;
mod withdrawal;

pub use abi::Abi;
pub use arch::{Arch, Version};
pub use body::{Array, Body, CsrUse, Node, Value};
pub use class::Class;
pub use disassemble::{Disassembly, Style};
pub use evaluate::Context;
pub use example::{Example, Fact, Subject};
pub use extension::{Extension, ExtensionId, Extensions, Rule};
pub use float::{FloatOp, Precision};
pub use formula::Formula;
pub use instruction::{
    Alias, Argument, Decoded, Instruction, InstructionId, MAX_OPERANDS, Meaning, Piece, Syntax, Template, length_of,
};
pub use operand::{Operand, OperandKind};
pub use overlap::Overlap;
pub use parse::{SyntaxError, syntax};
pub use primitive::{Binary, Size, SystemCall, Unary, Wide, Width};
pub use sequence::MicroOps;
pub use set::{Csr, Isa, MAX_ELEMENTS, MAX_STATE, State};
