//! The simulated hart, its memory and devices, and the interpreter.
//!
//! Make a [`Machine`] from a [`Setup`] and a program, then [`Machine::run`] it, or [`Machine::step`] it to see what
//! each instruction does. `tickrv_jit::Jit::run` runs the same machine faster, to the same state and counts.
//!
//! Inside, code is decoded into a [`graph`] with a node for each instruction in each pipeline state that it is
//! reached in. An edge of the graph is one outcome of a node, with its cost in cycles, so the timing model runs once
//! for each edge and both engines only add up numbers.

mod caches;
mod call;
mod clock;
mod csr;
mod decode;
mod devices;
mod dispatch;
mod dry_run;
mod events;
mod execute;
pub mod float;
mod follow;
pub mod graph;
mod htif;
mod idle;
mod interpreter;
mod interrupts;
mod jit_support;
mod machine;
pub mod memory;
mod observe;
mod picorv32;
mod pmp;
mod privilege;
mod repeat;
mod report;
mod reset;
mod rights;
mod snapshot;
mod step;
mod system;
mod tally;
mod trace_buffer;
mod watch;
mod words;

pub use call::Caller;
pub use clock::{Budget, SLICE};
pub use csr::{FCSR, FFLAGS, FRM, MSTATUS, PlainCsr, STATUS_WORD};
pub use dispatch::{Pause, Pauses};
pub use follow::{Followed, NullDevice, Reported};
pub use machine::{Machine, Poll, Setup};
pub use observe::{Observer, Transfer, TransferKind};
pub use pmp::{Permission, Pmp, PmpFault, PmpSpan};
pub use privilege::{MPP_BITS, Mode};
pub use report::{Access, AccessFault, Ending, Illegal, Retired, Stop, Trap, TrapDetail, cause, exit_status};
pub use rights::{Rights, RightsId};
pub use snapshot::Snapshot;
pub use tally::Breakdown;
pub use trace_buffer::Records;
pub use watch::Watchpoint;
