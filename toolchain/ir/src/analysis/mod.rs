//! What can be worked out about a function without changing it.

pub(crate) mod alias;
mod cfg;
pub(crate) mod facts;
pub(crate) mod known;
mod loops;

pub use cfg::{Cfg, Dominators, Incoming};
pub use loops::{Loop, LoopId, Loops};
