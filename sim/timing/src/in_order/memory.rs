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
        if self.core.shared_bus && self.has_queue() && self.core.icache.is_none() {
            // An estimate: the queue loses the bus for a word's time.
            self.spend(Time::from(self.state.fetch_wait) + 1, Cause::MemoryWait);
        }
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
        let begins = if self.core.stages.one_outstanding { self.now.max(self.response) } else { self.now };
        let response = (begins + 1 + wait).max(self.response + 1);
        self.wait_until(self.response, Cause::MemoryWait);
        self.response = response;
    }
}
