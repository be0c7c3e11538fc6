//! What a run did: a GDB stub with reverse execution, traces, profiles and backtraces.
//!
//! Each tool drives or watches a [`Machine`], and none changes a run's result or counts.

pub mod backtrace;
mod checkpoints;
mod code;
mod functions;
pub mod gdb;
mod history;
pub mod profile;
pub mod trace;

pub use code::{disassemble, writes_double};
pub use functions::{Function, FunctionId, Functions};
use tickrv_machine::{Machine, Stop};

/// An engine: it runs a machine until the guest stops or the cycle count reaches the limit given.
pub type Runner<'a> = &'a mut dyn FnMut(&mut Machine, u64) -> Stop;

/// Text from a program's file, made fit for one line of a terminal or a report.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
