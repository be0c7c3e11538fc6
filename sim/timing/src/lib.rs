//! Core files and the pipeline model that they describe.
//!
//! The model is a deterministic finite automaton. [`Core::step`] takes a [`Pipeline`] state, the static facts of one
//! instruction ([`Issue`]) and what only its execution could tell ([`Outcome`]), and gives the next state and a
//! [`Cost`]. The engines memoise these transitions, so the model need not be fast, but its state must be small and
//! forgetful: each distinct state at an address is another copy of compiled code.
//! Caches and predictors are kept beside it, in a [`SideState`].

mod cost;
mod description;
mod event;
mod file;
mod five_stage;
mod hart;
mod in_order;
mod lookahead;
mod pipeline;
mod privileges;
mod side;
mod three_stage;

pub use cost::{Cause, Cost, Milestones};
pub use description::Core;
pub use event::{CsrAccess, Issue, Outcome, Register, Role};
pub use hart::{CsrKind, Hart, Response};
use lookahead::{Fetched, LOOKAHEAD, Stalls};
pub use lookahead::{Lookahead, Peeked};
pub use pipeline::Pipeline;
pub use privileges::{PrivilegeTable, Privileges};
pub use side::{DataAccess, Lookup, Lookups, MemoryAccess, SideChecks, SideOutcome, SideState, Tags};
