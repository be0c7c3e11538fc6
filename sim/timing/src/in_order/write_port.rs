//! Contention for the register file's write port, between a unit and the execute stage.

use tickrv_isa::Class;

use super::state::{Operation, Time};
use super::{Schedule, writes_from_execute};
use crate::{Issue, Outcome};

impl Schedule<'_> {
    /// Settles the write-back of each unit whose result comes while this instruction executes.
    pub(super) fn share_write_port(&mut self, issue: &Issue, outcome: &Outcome, last_response: Time, jumps: bool) {
        let writes = writes_from_execute(issue) && !outcome.trapped;
        // A jump that did not leave early has nothing behind it in the decode stage but its own stale copy.
        let alone = jumps && self.decoded >= self.start - 1;
        let start = self.start;
        // The unit's result waits in a register during these cycles.
        let held = |cycle: Time| {
            outcome.split
                || writes && (cycle == last_response || alone && issue.class == Class::JumpRegister)
                || issue.class == Class::MultiplyHigh && cycle > start
        };
        for (index, _) in self.core.units.iter().enumerate().filter(|(_, unit)| unit.shares_write_port) {
            let Some(mut operation) = self.state.operations[index] else { continue };
            while (start..=self.end).contains(&operation.finish) && held(operation.finish) {
                operation.finish += 1;
            }
            if writes && alone && operation.finish == self.end {
                self.end += 1;
                self.wait_until(self.end, operation.cause);
            }
            let contested = writes && !alone && (start..=self.end).contains(&operation.finish);
            operation.contested = contested.then_some(issue.class == Class::JumpRegister);
            self.state.operations[index] = Some(operation);
        }
    }

    /// If a unit finished in the last cycle of an instruction that needs the write port, that instruction stays a cycle
    /// longer. But while `jalr` is in the decode stage, it is the unit that holds its result back.
    pub(super) fn settle_write_port(&mut self, jalr_in_decode: impl Fn(bool) -> bool) {
        for unit in 0..self.core.units.len() {
            let Some(operation @ Operation { contested: Some(by_jalr), .. }) = self.state.operations[unit] else {
                continue;
            };
            let finish = if jalr_in_decode(by_jalr) { 1 } else { operation.finish };
            self.state.operations[unit] = Some(Operation { finish, contested: None, ..operation });
            if finish == 0 {
                self.end = 1;
                self.wait_until(1, operation.cause);
            }
        }
    }
}
