//! A short in-order pipeline, described by what each instruction takes. Each kind of hazard has a module.
//!
//! An instruction is *taken* from the fetch queue, *starts* in the execute stage once its operands are there, and
//! *ends* when it leaves that stage. Each of these cycles is the latest of a few bounds, and a clock that follows them
//! charges every cycle to the bound that it waited for. The clock stops at the instruction's end or, after a jump, just
//! before the target would start on zero-wait memory. All that is left in flight is then counted from there, and
//! dropped if it can no longer matter.

mod caches;
mod control;
mod fetch;
mod memory;
mod operands;
mod state;
mod units;
mod unqueued;
mod write_port;

use tickrv_isa::Class;

pub(crate) use self::caches::lookups;
use self::fetch::{Fetch, Queue};
pub(crate) use self::state::State;
use self::state::{Operation, Time};
use crate::event::drains;
use crate::lookahead::Successor;
use crate::{Cause, Core, Cost, Issue, Milestones, Outcome, Register};

pub(crate) fn step(core: &Core, state: &mut State, issue: &Issue, outcome: &Outcome) -> Cost {
    let (mut issue, mut outcome) = (*issue, *outcome);
    let misses = caches::filter(core, &mut issue, &mut outcome);
    // A float instruction traps in the decoder, before its operands are looked at.
    if outcome.trapped && uses_float(&issue) {
        issue = Issue { class: Class::Illegal, sources: [None; 3], unused_source: None, destination: None, ..issue };
    }
    let mut schedule = Schedule::new(core, *state, issue.fetch_wait);
    schedule.begin(&issue);
    schedule.execute(&issue, &outcome);
    let (early, all) = (misses.stalled.cast_signed() - 1, misses.total().cast_signed() - 1);
    let milestones = Milestones {
        decoded: schedule.decoded + early,
        started: schedule.start + early,
        executed: schedule.end + all,
        retired: schedule.end.max(schedule.response - 1) + all,
    };
    let mut cost = schedule.finish(state);
    cost += misses;
    (cost.stalled, cost.milestones) = (cost.stalled + misses.stalled, milestones);
    state.is_mid_sequence = issue.is_partial && !outcome.trapped;
    state.is_line_known = caches::is_next_line_known(core, &issue, &outcome);
    cost
}

pub(crate) fn interrupt(core: &Core, state: &mut State) -> Cost {
    let mut schedule = Schedule::new(core, *state, state.fetch_wait);
    schedule.interrupt(state.after_wfi);
    schedule.finish(state)
}

pub(crate) fn counter_delay(core: &Core, state: &State, issue: &Issue, outcome: &Outcome) -> u32 {
    let mut issue = *issue;
    let misses = caches::filter(core, &mut issue, &mut outcome.clone());
    let mut schedule = Schedule::new(core, *state, issue.fetch_wait);
    schedule.begin(&issue);
    // With no queue, a fetch is charged to the instruction before it, so the count is always one fetch short.
    let uncharged = if schedule.has_queue() { 0 } else { issue.fetch_wait };
    schedule.cost.stalled + misses.stalled + u32::from(uncharged)
}

fn accesses_memory(class: Class) -> bool {
    matches!(class, Class::Load | Class::Store | Class::Atomic)
}

fn is_integer(register: Register) -> bool {
    register < 32
}

fn uses_float(issue: &Issue) -> bool {
    issue.sources.iter().chain([&issue.destination]).flatten().any(|&register| !is_integer(register))
}

/// Whether the execute stage itself writes the instruction's result.
fn writes_from_execute(issue: &Issue) -> bool {
    issue.destination.is_some() && !uses_float(issue) && !matches!(issue.class, Class::Load | Class::Atomic)
}

struct Schedule<'a> {
    core: &'a Core,
    /// Its results and operations are kept up to date; the rest is as the last instruction left it.
    state: State,
    /// 1 if there is a decode stage, else 0.
    decode_cycles: Time,
    fetch: Fetch,
    now: Time,
    cost: Cost,
    /// The first cycle in which the instruction could jump, if it did so from the decode stage.
    decoded: Time,
    start: Time,
    /// The first cycle in which the decode stage has room: for this instruction, and later for the next.
    decode_free: Time,
    /// The cycle in which the execute stage falls empty.
    end: Time,
    response: Time,
    /// The instruction's stale copy in the decode stage holds that stage up in cycle `end`.
    stale_interlock: bool,
    /// If it jumped: when the bus is free for the target's first two words.
    redirect: Option<(Time, Time)>,
    /// Its destination, the first cycle in which a reader of it can start, and what a wait for it is charged to.
    produced: Option<(Register, Time, Cause)>,
}

impl<'a> Schedule<'a> {
    fn new(core: &'a Core, state: State, fetch_wait: u8) -> Self {
        let decode = Time::from(core.stages.decode_stage);
        let room = -decode - Time::from(state.decode_slack);
        Self {
            core,
            state: State { fetch_wait, after_wfi: false, ..state },
            decode_cycles: decode,
            fetch: Fetch::resume(core, state.queue, room, fetch_wait),
            now: 0,
            cost: Cost::default(),
            decoded: 0,
            start: 0,
            decode_free: room,
            end: 0,
            response: state.response.into(),
            stale_interlock: state.decode_blocked,
            redirect: None,
            produced: None,
        }
    }

    fn wait_until(&mut self, time: Time, cause: Cause) {
        if time > self.now {
            self.cost.charge(cause, time.abs_diff(self.now));
            self.now = time;
        }
    }

    fn spend(&mut self, cycles: impl Into<Time>, cause: Cause) {
        self.wait_until(self.now + cycles.into(), cause);
    }

    fn has_queue(&self) -> bool {
        self.core.fetch.queue > 0
    }

    /// The first cycle, from `time` on, in which the execute stage can take an instruction from the decode stage. It
    /// can as it falls empty; after that, not while memory owes a response.
    fn execute_ready(&self, time: Time) -> Time {
        if time <= self.end || self.decode_cycles == 0 { time.max(self.end) } else { time.max(self.response) }
    }

    /// The first cycle, from `time` on, in which the decode stage can take an instruction: as the last one leaves it,
    /// and then only when the whole pipeline moves.
    fn decode_ready(&self) -> impl Fn(Time) -> Time + use<> {
        let (room, end, decode) = (self.decode_free, self.end, self.decode_cycles);
        let (stale_interlock, response) = (self.stale_interlock, self.response);
        move |time| match time {
            _ if time <= room => room,
            _ if decode == 0 => time,
            _ if time <= end && !stale_interlock => end,
            _ => time.max(end + 1).max(response),
        }
    }

    /// Brings the instruction to the cycle before it starts.
    fn begin(&mut self, issue: &Issue) {
        let straddles = self.fetch.at_target() && issue.address & 2 != 0 && issue.length == 4;
        // A target that straddles two words comes late, and leaves the jump in the decode stage meanwhile.
        self.settle_write_port(
            |last_is_jalr| if straddles { last_is_jalr } else { issue.class == Class::JumpRegister },
        );
        let mut taken = self.decode_free;
        if std::mem::take(&mut self.state.is_half_fetched) {
            self.fetch_second_word(Successor::of(issue), true, issue.fetch_wait);
        } else if self.has_queue() && !self.state.is_mid_sequence {
            taken = self.fetch.take(issue.address, issue.length, self.decode_ready());
            self.wait_until((taken + self.decode_cycles).min(self.now + Time::from(straddles)), Cause::Jump);
            self.wait_until(taken + self.decode_cycles, Cause::MemoryWait);
        }
        self.decoded = taken + 1;
        self.await_operands(issue);
        self.wait_until(self.execute_ready(self.now), Cause::MemoryWait);
        self.cost.stalled = self.now.unsigned_abs();
        self.start = self.now + 1;
    }

    fn execute(&mut self, issue: &Issue, outcome: &Outcome) {
        let class = issue.class;
        let cycles = (Time::from(self.core.cycles(issue, outcome)) - self.saved_by_kept_half(issue, outcome)).max(1);
        let is_predicted = self.core.predicts_taken(issue, outcome);
        let is_mispredicted = self.core.predicts(class) && outcome.taken != is_predicted;
        let cause = match outcome.trapped {
            true => Cause::System,
            false if is_mispredicted => Cause::Mispredict,
            false => issue.cause(),
        };
        // A right guess that costs nothing was made by the fetch queue, which simply goes on at the target.
        let is_followed = is_predicted && cycles <= self.core.events.issue.into();
        let jumps = outcome.trapped
            || is_mispredicted
            || outcome.taken && !is_followed
            || matches!(class, Class::Jump | Class::JumpRegister | Class::TrapReturn | Class::FenceI)
            || class == Class::Fence && cycles > self.core.events.issue.into();
        for (_, operation) in self.operations().filter(|(unit, _)| unit.stalls(class)) {
            self.wait_until(operation.finish, operation.cause);
        }
        let first = self.now + 1;
        self.spend(cycles.min(self.core.events.issue.into()), Cause::Issue);
        self.stale_interlock = false;
        self.state.after_wfi = class == Class::Wait;
        let last_response = self.response;
        let unit = self.core.unit_of(class);
        let mut started = None;
        // When a result could be used, were there no delay; and when the class's cycles are over.
        let (mut done, mut last_cycle) = (None, first + cycles - 1);
        if outcome.trapped || drains(class) {
            self.wait_until(self.response, Cause::MemoryWait);
            last_cycle = last_cycle.max(self.response + cycles - 1);
            // An unknown opcode leaves the execute stage idle, and its trap waits a cycle for any work there.
            let alive = self.operations().any(|(unit, operation)| unit.shares_write_port && operation.finish == first);
            last_cycle -= Time::from(class == Class::Illegal && alive && last_cycle > self.now);
        } else if let Some(unit) = unit {
            started = Some((unit, self.start_operation(&self.core.units[unit], first, cycles, issue)));
        } else if accesses_memory(class) {
            done = Some(self.access(last_cycle, outcome, cause));
        } else {
            if !jumps {
                self.wait_until(last_cycle, cause);
            }
            // A branch has no use for the write-back stage, and passes an access that waits there.
            if class != Class::Branch || self.decode_cycles == 0 {
                self.wait_until(self.response, Cause::MemoryWait);
            }
        }
        self.end = self.now;
        self.decode_free = if self.decode_cycles == 1 { self.start - 1 } else { self.end };
        self.share_write_port(issue, outcome, last_response, jumps);
        if let Some((unit, operation)) = started {
            self.state.operations[unit] = Some(operation);
        } else if !outcome.trapped {
            let done = done.unwrap_or(self.end);
            self.produce(issue, done);
        }
        if !self.has_queue() {
            if jumps || drains(class) {
                self.wait_until(last_cycle, cause);
            }
            self.fetch_next(issue, outcome, jumps, last_cycle - first + 1);
        } else if jumps {
            self.jump(issue, last_cycle, cause);
        } else if drains(class) && last_cycle > self.now {
            self.wait_until(last_cycle, cause);
            self.decode_free = last_cycle - self.decode_cycles;
        }
    }

    /// Counts what is still in flight from the present cycle, and forgets what cannot matter.
    fn finish(self, next: &mut State) -> Cost {
        let now = self.now;
        let decode_slack = (now - self.decode_cycles - self.decode_free).clamp(0, self.fetch.settling_time());
        let room = now - self.decode_cycles - decode_slack;
        // A longer stall than the queue takes to settle is cut short in its middle, so the queue keeps its own count.
        let queue = match self.redirect {
            Some(bus_free) => self.fetch.redirect(bus_free, self.decode_free),
            None if self.has_queue() => self.fetch.suspend(self.decode_free),
            None => Queue::default(),
        };
        let operations = std::array::from_fn(|unit| {
            let operation = self.state.operations[unit]?;
            let finish = operation.finish - now;
            let delays_decode = finish == 0 && !self.core.units[unit].blocks_decode.is_empty();
            let matters = finish > 0 || delays_decode || operation.contested.is_some() && self.end == now;
            matters.then_some(Operation { finish: finish.max(-1), ..operation })
        });
        let may_be_late = self.state.fetch_wait > 0 || self.redirect.is_some();
        let decode_blocked =
            self.stale_interlock && may_be_late && self.end == now || self.end < now && self.response > now;
        let busy = operations.iter().any(Option::is_some);
        let response = if self.response > now + 1 || busy || decode_blocked { (self.response - now).max(0) } else { 0 };
        *next = State {
            queue,
            fetch_wait: if self.has_queue() { self.state.fetch_wait } else { 0 },
            decode_slack: decode_slack as i16,
            response: response as i16,
            decode_blocked,
            after_wfi: self.state.after_wfi,
            results: Default::default(),
            operations,
            is_mid_sequence: false,
            is_half_fetched: self.state.is_half_fetched,
            is_line_known: false,
        };
        for (slot, result) in next.results.iter_mut().zip(self.live_results(room)) {
            *slot = Some(result);
        }
        self.cost
    }
}
