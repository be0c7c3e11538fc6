//! The typed SSA form between the C front end and the back end.
//!
//! A [`Module`] is a list of [`Symbol`]s, some of which are [`Function`]s. The front end writes each with a
//! [`Builder`], keeping every variable in a stack [`Slot`]; the passes promote them to values.

pub mod analysis;
mod builder;
pub mod debug;
mod edit;
mod entity;
mod function;
mod inst;
mod legalise;
mod link;
mod module;
mod options;
mod passes;
mod pipeline;
mod query;
mod reduce;
mod rules;
mod signature;
mod ssa;
mod text;
mod verify;

pub use builder::Builder;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use entity::{Block, Slot, SymbolId, Value, filled};
pub use function::*;
pub use inst::*;
pub use link::{internalise, link, outline};
pub use module::*;
pub use options::{Level, Options, Target};
pub use passes::evaluate::evaluate;
pub use pipeline::{PASSES, Pass, legalise, optimise};
pub use query::fits_immediate;
pub use reduce::{Case, reduce};
pub use rules::{record_rules, rule};
pub use signature::*;
pub use text::parse;
pub use tickrv_isa::Abi;
pub use verify::verify;
