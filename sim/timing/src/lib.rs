//! Core files and the pipeline model that they describe.
//!
//! The model is a deterministic finite automaton. [`Core::step`] takes a [`Pipeline`] state, the static facts of one
//! instruction ([`Issue`]) and what only its execution could tell ([`Outcome`]), and gives the next state and a
//! [`Cost`]. The engines memoise these transitions, so the model need not be fast, but its state must be small and
//! forgetful: each distinct state at an address is another copy of compiled code.

mod cost;
mod description;
mod event;
mod file;
mod hart;
mod in_order;
mod pipeline;

pub use cost::{Cause, Cost};
pub use description::Core;
pub use event::{CsrAccess, Issue, Outcome, Register};
pub use hart::{CsrKind, Hart, Response};
pub use pipeline::Pipeline;
