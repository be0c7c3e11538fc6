//! What can be worked out about a function without changing it.

pub(crate) mod alias;
mod cfg;
pub(crate) mod facts;
mod frequency;
pub(crate) mod interval;
pub(crate) mod known;
mod loops;

pub use cfg::{Cfg, Dominators, Incoming};
pub use frequency::frequencies;
pub use known::KnownBits;
pub use loops::{Loop, LoopId, Loops};
