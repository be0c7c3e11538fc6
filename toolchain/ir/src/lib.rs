//! The typed SSA form between the C front end and the back end.
//!
//! A [`Module`] is a list of [`Symbol`]s, some of which are [`Function`]s. The front end writes each with a
//! [`Builder`], keeping every variable in a stack [`Slot`]; the passes promote them to values.

mod builder;
pub mod debug;
mod entity;
mod function;
mod inst;
mod module;
mod signature;

pub use builder::Builder;
pub use entity::{Block, Entity, Slot, SymbolId, Table, Value};
pub use function::*;
pub use inst::*;
pub use module::*;
pub use signature::*;
