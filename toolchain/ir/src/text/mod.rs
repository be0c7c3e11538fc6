//! The text form, which docs/internals/ir.md describes. What is printed parses back to the same module.

mod lexer;
mod parse;
mod parse_body;
mod print;

pub use parse::parse;

/// The operations that have nothing but a name.
const PLAIN: [(&str, crate::Op); 11] = {
    use crate::Op::*;
    [
        ("copy", Copy),
        ("fma", Fma),
        ("join", Join),
        ("select", Select),
        ("is_constant", IsConstant),
        ("alloca", Alloca),
        ("stack_save", StackSave),
        ("stack_restore", StackRestore),
        ("va_start", VaStart),
        ("frame_address", FrameAddress),
        ("return_address", ReturnAddress),
    ]
};
