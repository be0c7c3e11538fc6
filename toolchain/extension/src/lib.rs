//! Checks descriptions of custom instructions, and writes them out for other tools. docs/extensions.md is the manual.
//!
//! All that an export takes from a description is numbers, and names that the parser has limited to letters, digits,
//! `_` and `.`. No comment or file name is copied, so nothing in a description can become code.

mod check;
mod described;
mod examples;
mod export;
mod opcodes;
mod trial;

pub use check::{Report, check};
pub use export::{Format, Spelling, c_header, export};
pub use opcodes::{Skeleton, Text, import};
