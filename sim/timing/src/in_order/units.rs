//! Structural hazards: units that work on while later instructions execute, one operation at a time.

use super::Schedule;
use super::state::{Operation, Time};
use crate::description::Unit;
use crate::{Cause, Issue};

impl<'a> Schedule<'a> {
    pub(super) fn operations(&self) -> impl Iterator<Item = (&'a Unit, Operation)> + use<'a> {
        self.core.units.iter().zip(self.state.operations).filter_map(|(unit, operation)| Some((unit, operation?)))
    }

    pub(super) fn start_operation(
        &mut self,
        unit: &Unit,
        mut first: Time,
        mut cycles: Time,
        issue: &Issue,
    ) -> Operation {
        let cause = issue.cause();
        let mut delay = 0;
        if unit.delayed.contains(&issue.class) && !issue.own_latency && !self.core.has_own_cycles(issue.row) {
            (delay, cycles) = (cycles / 256, (cycles % 256).max(1));
        }
        if unit.reruns_behind_memory && self.response > first + delay {
            first += delay + cycles;
        }
        self.wait_until(first + delay, cause);
        self.wait_until(self.response, Cause::MemoryWait);
        Operation { destination: issue.destination, finish: first + delay + cycles - 1, contested: None, cause }
    }
}
