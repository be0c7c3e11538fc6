//! Control hazards: jumps, traps and interrupts, and what it costs to fetch from somewhere else.

use tickrv_isa::Class;

use super::Schedule;
use super::state::Time;
use crate::description::Unit;
use crate::{Cause, Issue};

impl Schedule<'_> {
    /// Sends the fetch queue elsewhere, such that the target starts after `last_cycle` if nothing else holds it up.
    pub(super) fn jump(&mut self, issue: &Issue, mut last_cycle: Time, cause: Cause) {
        if cause == Cause::Jump && self.decode_cycles == 1 && last_cycle == self.start + 1 {
            // It jumped from the decode stage, and did not wait there for its turn to execute.
            last_cycle = self.decoded + 2;
        }
        self.refetch(last_cycle, cause);
        // The instruction behind a taken branch reaches the decode stage, if it has been fetched in time.
        if self.core.hazards.stale_decode && issue.class == Class::Branch && self.fetch.next_arrival() < self.start {
            let stalls = |unit: &Unit| issue.fall_through.is_some_and(|class| unit.blocks_decode.contains(&class));
            for (_, operation) in self.operations().filter(|(unit, _)| stalls(unit)) {
                self.decode_free = self.decode_free.max(operation.finish + 1);
                self.wait_until(self.decode_free + self.decode_cycles, operation.cause);
            }
        }
    }

    pub(super) fn refetch(&mut self, last_cycle: Time, cause: Cause) {
        let arrival = last_cycle - self.decode_cycles;
        self.redirect = Some(self.fetch.bus_free(arrival - 1));
        self.decode_free = self.decode_ready()(arrival);
        let memory_bound = self.decode_free == self.response && self.decode_free > arrival;
        self.wait_until(last_cycle, cause);
        self.wait_until(self.decode_free + self.decode_cycles, if memory_bound { Cause::MemoryWait } else { cause });
    }

    pub(super) fn interrupt(&mut self, after_wfi: bool) {
        self.settle_write_port(|_| false);
        let mut cycles = Time::from(self.core.events.interrupt);
        // It takes the place of an instruction in the decode stage. A core that wakes does not wait to have one there.
        if after_wfi {
            cycles = (cycles - self.decode_cycles).max(1);
        } else if self.has_queue() && self.decode_cycles == 1 {
            self.wait_until(self.decode_ready()(self.fetch.next_arrival()) + 1, Cause::MemoryWait);
        }
        let last_cycle = self.now + cycles;
        if self.has_queue() {
            self.refetch(last_cycle, Cause::System);
        } else {
            self.wait_until(last_cycle, Cause::System);
            self.spend(self.state.fetch_wait, Cause::MemoryWait);
            self.state.is_half_fetched = self.core.fetch.high_half.is_some();
            self.decode_free = self.now - self.decode_cycles;
        }
    }
}
