//! The automaton: its state and its transitions.

use crate::{Core, Cost, Issue, Outcome, in_order};

/// What earlier instructions leave behind that can still delay a later one. The default is the state at reset.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Pipeline(in_order::State);

impl Core {
    /// Runs one instruction, retired or trapping. It costs at least a cycle.
    pub fn step(&self, pipeline: &mut Pipeline, issue: &Issue, outcome: &Outcome) -> Cost {
        in_order::step(self, &mut pipeline.0, issue, outcome)
    }

    /// Takes an interrupt, or the trap of a fetch that failed.
    pub fn interrupt(&self, pipeline: &mut Pipeline) -> Cost {
        in_order::interrupt(self, &mut pipeline.0)
    }

    /// A read of `mcycle` by `issue` sees the cycles before that instruction, plus this. A write takes effect a cycle
    /// later.
    pub fn counter_delay(&self, pipeline: &Pipeline, issue: &Issue) -> u32 {
        in_order::counter_delay(self, &pipeline.0, issue) + u32::from(self.stages.counter_offset)
    }
}
