//! What this model remembers between instructions.

use super::fetch::Queue;
use crate::description::{MAX_RESULT_DELAY, MAX_UNITS};
use crate::{Cause, Register};

/// A cycle. The last one that was charged is 0, so an instruction that nothing holds up executes in cycle 1.
pub(crate) type Time = i32;

/// A result that is on its way to a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct PendingResult {
    pub register: Register,
    /// The first cycle in which an instruction that reads it can execute.
    pub ready: i16,
    /// What a wait for it is charged to.
    pub cause: Cause,
}

/// An operation that a unit is working on.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Operation {
    pub destination: Option<Register>,
    /// The cycle in which it writes its result. One that has just passed is kept while the next instruction can tell.
    pub finish: Time,
    /// If it finished while the last instruction was using the write port: whether that instruction is `jalr`. Which of
    /// the two had to wait depends on the next one.
    pub contested: Option<bool>,
    pub cause: Cause,
}

/// What earlier instructions leave behind that can still delay a later one. The default is the state at reset, and
/// after nearly every jump.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub(crate) struct State {
    pub queue: Queue,
    /// The wait states of the memory that the queue reads.
    pub fetch_wait: u8,
    /// How many cycles sooner than it needs to the next instruction can enter the decode stage.
    pub decode_slack: i16,
    /// The cycle in which memory responds to the last access, or 0 if that no longer matters.
    pub response: i16,
    /// Whether an instruction that is late for its turn must also wait for `response`, though it is ready in cycle 0.
    pub decode_blocked: bool,
    /// The last instruction was `wfi`.
    pub after_wfi: bool,
    /// The last step was a micro-operation, and the next is of the same instruction.
    pub is_mid_sequence: bool,
    /// With no queue: only the word in which the next instruction begins has been paid for.
    pub is_half_fetched: bool,
    /// The next instruction begins in the cache line that was looked up last.
    pub is_line_known: bool,
    /// Newest first.
    pub results: [Option<PendingResult>; MAX_RESULT_DELAY + 2],
    /// By unit.
    pub operations: [Option<Operation>; MAX_UNITS],
}
