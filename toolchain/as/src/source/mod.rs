//! From files to statements: comments, macros, repetitions and conditionals.

mod conditions;
mod cursor;
mod input;
mod macros;

pub use conditions::Conditions;
pub use cursor::{Cursor, shown};
pub use input::{Input, Origin, check_characters, lines};
pub use macros::Macros;
