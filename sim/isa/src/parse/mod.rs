//! The parser of descriptions and formulas. docs/extensions.md has the language.

mod behaviour;
mod declaration;
mod example;
mod expression;
mod instruction;
mod tokens;

use std::ops::Range;

pub(crate) use behaviour::formula;
pub(crate) use declaration::description;

/// A mistake, and the bytes of the text that hold it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub message: String,
    pub span: Range<usize>,
}

type Parsed<T> = Result<T, SyntaxError>;
