//! The parser of descriptions and formulas. docs/extensions.md has the language.

mod behaviour;
mod declaration;
mod example;
mod expression;
mod instruction;
mod operator;
mod sharing;
mod state;
mod tokens;
mod wide;

use std::ops::Range;

pub(crate) use behaviour::formula;
pub(crate) use declaration::description;

/// The words and operators of the language, which device descriptions share.
pub mod syntax {
    pub use super::Parsed;
    pub use super::operator::{binding_power, operation};
    pub use super::tokens::{Kind, Token, Tokens};
}

/// A mistake, and the bytes of the text that hold it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub message: String,
    pub span: Range<usize>,
}

pub type Parsed<T> = Result<T, SyntaxError>;
