//! Data hazards: waiting for the result of an earlier instruction.

use tickrv_isa::Class;

use super::state::{Operation, PendingResult, Time};
use super::{Schedule, is_integer, writes_from_execute};
use crate::{Cause, Issue, Register};

impl Schedule<'_> {
    pub(super) fn await_operands(&mut self, issue: &Issue) {
        let reads = |register: Register| register != 0 && issue.sources.contains(&Some(register));
        let early = Time::from(self.core.hazards.early_jump_source && issue.class == Class::JumpRegister);
        let overwrites = self.core.hazards.load_overwrite && writes_from_execute(issue);
        let unused_source = issue.unused_source.filter(|_| self.core.hazards.unused_source);
        let need = |schedule: &mut Self, time: Time, cause| {
            schedule.decoded = schedule.decoded.max(time);
            schedule.wait_until(time, cause);
        };
        for result in self.state.results.into_iter().flatten() {
            let ready = Time::from(result.ready);
            if reads(result.register) {
                let is_only_stored = issue.class == Class::Store && issue.sources[0] != Some(result.register);
                let late = Time::from(self.core.hazards.late_store_data && is_only_stored);
                need(self, ready - 1 + early - late, result.cause);
            } else if overwrites && result.cause == Cause::LoadUse && issue.destination == Some(result.register) {
                self.wait_until(ready - 1, result.cause);
            }
        }
        for (unit, operation) in self.operations() {
            let Operation { destination, finish, cause, .. } = operation;
            if unit.blocks_decode.contains(&issue.class) {
                self.wait_until(finish + 1, cause);
            } else if destination.is_some_and(|it| reads(it) || Some(it) == unused_source) {
                need(self, finish + early, cause);
            } else if destination.is_some() && destination == issue.destination && !unit.stalls(issue.class) {
                self.wait_until(finish, cause);
            }
        }
    }

    /// Notes the instruction's result, which it has in cycle `done`.
    pub(super) fn produce(&mut self, issue: &Issue, done: Time) {
        let Some(register) = issue.destination else { return };
        let delay = Time::from(self.core.result_delay(issue));
        let loads = matches!(issue.class, Class::Load | Class::Atomic);
        let cause = match issue.cause() {
            _ if loads => Cause::LoadUse,
            _ if delay == 0 => Cause::Jump,
            cause => cause,
        };
        self.stale_interlock = self.core.hazards.stale_decode
            && (loads || issue.class == Class::JumpRegister)
            && register != 0
            && issue.sources[0] == Some(register);
        self.produced = Some((register, done + 1 + delay, cause));
    }

    /// The results that can hold up an instruction which enters the decode stage from cycle `room` on.
    pub(super) fn live_results(&self, room: Time) -> impl Iterator<Item = PendingResult> {
        let hazards = self.core.hazards;
        let replaced = self.produced.map(|(register, ..)| register);
        let older = self.state.results.into_iter().flatten().filter(move |result| Some(result.register) != replaced);
        let all = self.produced.into_iter().chain(older.map(|old| (old.register, old.ready.into(), old.cause)));
        all.filter_map(move |(register, ready, cause)| {
            let delays_any =
                ready > self.now + 1 && (register != 0 || hazards.load_overwrite && cause == Cause::LoadUse);
            let delays_jump = hazards.early_jump_source && register != 0 && is_integer(register) && ready > room + 1;
            (delays_any || delays_jump).then(|| PendingResult { register, ready: (ready - self.now) as i16, cause })
        })
    }
}
