//! Loads and stores: waiting for the data bus.

use super::Schedule;
use super::state::Time;
use crate::{Cause, Outcome};

impl Schedule<'_> {
    /// A load or store whose own cycles end with `last_cycle`. Returns when its value is there, on a par with the
    /// end of a zero-wait access.
    pub(super) fn access(&mut self, last_cycle: Time, outcome: &Outcome, cause: Cause) -> Time {
        let wait = Time::from(outcome.data_wait);
        let split = if outcome.split { self.core.events.split_access } else { 0 };
        self.wait_until(last_cycle, cause);
        if !self.core.stages.write_back_stage {
            self.spend(split, cause);
            self.spend(wait, Cause::MemoryWait);
            return self.now;
        }
        self.request(wait);
        if outcome.split {
            self.spend(split, cause);
            self.request(wait);
        }
        self.response - 1
    }

    /// Sends a request, and stays in the execute stage until the one before it has its response.
    pub(super) fn request(&mut self, wait: Time) {
        let response = (self.now + 1 + wait).max(self.response + 1);
        self.wait_until(self.response, Cause::MemoryWait);
        self.response = response;
    }
}
