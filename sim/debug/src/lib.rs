//! What a run did: a GDB stub with reverse execution, traces, profiles and backtraces.
//!
//! Each tool drives or watches a [`Machine`], and none changes a run's result or counts.

pub mod backtrace;
mod checkpoints;
mod code;
mod functions;
pub mod gdb;
pub mod profile;
mod timeline;
pub mod trace;

pub use functions::{Function, FunctionId, Functions};
use tickrv_jit::Jit;
use tickrv_machine::{Machine, Stop};

/// What runs a machine.
pub enum Engine {
    Interpreter,
    Jit(Box<Jit>),
}

impl Engine {
    /// Runs until the guest stops or the cycle count reaches `max_cycles`.
    pub fn run(&mut self, machine: &mut Machine, max_cycles: u64) -> Stop {
        match self {
            Self::Interpreter => machine.run(max_cycles),
            Self::Jit(jit) => jit.run(machine, max_cycles),
        }
    }
}

/// Interprets cold code, and compiles hot code.
impl Default for Engine {
    fn default() -> Self {
        Self::Jit(Box::new(Jit::new(tickrv_jit::Options::default())))
    }
}

/// Text from a program's file, made fit for one line of a terminal or a report.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
