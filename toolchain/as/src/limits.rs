//! What the assembler refuses to go past. docs/assembler.md states these.

/// Files, macros and repetitions inside one another.
pub const INPUT_DEPTH: usize = 256;
/// Parentheses and operators inside one another.
pub const EXPRESSION_DEPTH: usize = 256;
/// Symbols and operations that wait on one another for their values.
pub const DEFINITION_DEPTH: usize = 1000;
/// Bytes of text in one file.
pub const FILE_SIZE: usize = 1 << 30;
/// Bytes of text that macros, repetitions and included files yield in all.
pub const EXPANSION_SIZE: u64 = 64 << 20;
/// What one expansion counts for besides its text, so that empty ones also reach the limit soon.
pub const EXPANSION_OVERHEAD: u64 = 16;
/// Bytes in all sections, other than those like `.bss`.
pub const OUTPUT_SIZE: u64 = 256 << 20;
/// Sections and subsections, and the numbers of `.file`.
pub const SECTIONS: usize = 1 << 20;
/// Errors, and likewise warnings, that are reported.
pub const MESSAGES: usize = 50;
