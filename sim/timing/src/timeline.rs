//! The automaton's transitions: one instruction's way through the pipeline.
//!
//! An instruction is *taken* from the fetch queue, *starts* in the execute stage once its operands are there, and
//! *ends* when it leaves that stage. Each of these cycles is the latest of a few bounds, and a clock that follows them
//! charges every cycle to the bound that it waited for. The clock stops at the instruction's end or, after a jump, just
//! before the target would start on zero-wait memory. All that is left in flight is then counted from there, and
//! dropped if it can no longer matter.

use tickrv_isa::Class;

use crate::description::Unit;
use crate::fetch::{Fetch, Queue};
use crate::pipeline::{Operation, Result, Time};
use crate::{Cause, Core, Cost, Issue, Outcome, Pipeline, Register};

impl Core {
    /// Runs one instruction, retired or trapping. It costs at least a cycle.
    pub fn step(&self, pipeline: &mut Pipeline, issue: &Issue, outcome: &Outcome) -> Cost {
        let mut timeline = Timeline::new(self, *pipeline, issue.fetch_wait);
        // A float instruction traps in the decoder, before its operands are looked at.
        let issue = &if outcome.trapped && uses_float(issue) {
            Issue { class: Class::Illegal, sources: [None; 3], unused_source: None, destination: None, ..*issue }
        } else {
            *issue
        };
        timeline.begin(issue);
        timeline.execute(issue, outcome);
        timeline.finish(pipeline)
    }

    /// Takes an interrupt, or the trap of a fetch that failed.
    pub fn interrupt(&self, pipeline: &mut Pipeline) -> Cost {
        let mut timeline = Timeline::new(self, *pipeline, pipeline.fetch_wait);
        timeline.interrupt(pipeline.woke);
        timeline.finish(pipeline)
    }

    /// A read of `mcycle` by `issue` sees the cycles before that instruction, plus this. A write takes effect a cycle
    /// later.
    pub fn counter_delay(&self, pipeline: &Pipeline, issue: &Issue) -> u32 {
        let mut timeline = Timeline::new(self, *pipeline, issue.fetch_wait);
        timeline.begin(issue);
        // With no queue, a fetch is charged to the instruction before it, so the count is always one fetch short.
        let uncharged = if timeline.has_queue() { 0 } else { issue.fetch_wait };
        timeline.cost.stalled + u32::from(self.stages.counter_offset) + u32::from(uncharged)
    }
}

/// Whether an instruction of `class` that takes several cycles spends them emptying the pipeline.
pub(crate) fn drains(class: Class) -> bool {
    use Class::*;
    matches!(class, Csr | Fence | FenceI | EnvironmentCall | Breakpoint | TrapReturn | Wait | Illegal)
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

/// What an instruction's cycles beyond issue are charged to.
fn cause_of(issue: &Issue) -> Cause {
    use Class::*;
    match issue.class {
        _ if issue.own_latency => Cause::Custom,
        Load | Store | Atomic => Cause::LoadStore,
        Branch => Cause::Branch,
        Jump | JumpRegister => Cause::Jump,
        Multiply | MultiplyHigh => Cause::Multiply,
        Divide | DivideUnsigned => Cause::Divide,
        FloatAdd | FloatMultiply | FloatFused | FloatDivide | FloatRoot | FloatConvert | FloatOther => Cause::Float,
        class if drains(class) => Cause::System,
        _ => Cause::Issue,
    }
}

struct Timeline<'a> {
    core: &'a Core,
    /// Its results and operations are kept up to date; the rest is as the last instruction left it.
    state: Pipeline,
    /// 1 if there is a decode stage, else 0.
    decode: Time,
    fetch: Fetch,
    now: Time,
    cost: Cost,
    /// The first cycle in which the instruction could jump, if it did so from the decode stage.
    decoded: Time,
    start: Time,
    /// The first cycle in which the decode stage has room: for this instruction, and later for the next.
    room: Time,
    /// The cycle in which the execute stage falls empty.
    end: Time,
    answer: Time,
    /// The instruction's stale copy in the decode stage holds that stage up in cycle `end`.
    echoes: bool,
    /// If it jumped: when the bus is free for the target's first two words.
    redirect: Option<(Time, Time)>,
    /// Its destination, the first cycle in which a reader of it can start, and what a wait for it is charged to.
    produced: Option<(Register, Time, Cause)>,
}

impl<'a> Timeline<'a> {
    fn new(core: &'a Core, state: Pipeline, fetch_wait: u8) -> Self {
        let decode = Time::from(core.stages.decode_stage);
        let room = -decode - Time::from(state.lead);
        Self {
            core,
            state: Pipeline { fetch_wait, woke: false, ..state },
            decode,
            fetch: Fetch::resume(core.fetch, state.queue, room, fetch_wait),
            now: 0,
            cost: Cost::default(),
            decoded: 0,
            start: 0,
            room,
            end: 0,
            answer: state.answer.into(),
            echoes: state.closed,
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
    /// can as it falls empty; after that, not while memory owes an answer.
    fn execute_ready(&self, time: Time) -> Time {
        if time <= self.end || self.decode == 0 { time.max(self.end) } else { time.max(self.answer) }
    }

    /// The first cycle, from `time` on, in which the decode stage can take an instruction: as the last one leaves it,
    /// and then only when the whole pipeline moves.
    fn decode_ready(&self) -> impl Fn(Time) -> Time + use<> {
        let (room, end, decode) = (self.room, self.end, self.decode);
        let (echoes, answer) = (self.echoes, self.answer);
        move |time| match time {
            _ if time <= room => room,
            _ if decode == 0 => time,
            _ if time <= end && !echoes => end,
            _ => time.max(end + 1).max(answer),
        }
    }

    fn operations(&self) -> impl Iterator<Item = (&'a Unit, Operation)> + use<'a> {
        self.core.units.iter().zip(self.state.operations).filter_map(|(unit, operation)| Some((unit, operation?)))
    }

    /// Brings the instruction to the cycle before it starts.
    fn begin(&mut self, issue: &Issue) {
        let straddles = self.fetch.at_target() && issue.address & 2 != 0 && issue.length == 4;
        // A target that straddles two words comes late, and leaves the jump in the decode stage meanwhile.
        self.settle_write_port(
            |last_is_jalr| if straddles { last_is_jalr } else { issue.class == Class::JumpRegister },
        );
        let mut taken = self.room;
        if self.has_queue() {
            taken = self.fetch.take(issue.address, issue.length, self.decode_ready());
            self.wait_until((taken + self.decode).min(self.now + Time::from(straddles)), Cause::Jump);
            self.wait_until(taken + self.decode, Cause::MemoryWait);
        }
        self.decoded = taken + 1;
        self.await_operands(issue);
        self.wait_until(self.execute_ready(self.now), Cause::MemoryWait);
        self.cost.stalled = self.now.unsigned_abs();
        self.start = self.now + 1;
    }

    /// If a unit finished in the last cycle of an instruction that needs the write port, that instruction stays a cycle
    /// longer. But while `jalr` is in the decode stage, it is the unit that holds its result back.
    fn settle_write_port(&mut self, jalr_in_decode: impl Fn(bool) -> bool) {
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

    fn await_operands(&mut self, issue: &Issue) {
        let reads = |register: Register| register != 0 && issue.sources.contains(&Some(register));
        let early = Time::from(self.core.hazards.early_jump_source && issue.class == Class::JumpRegister);
        let overwrites = self.core.hazards.load_overwrite && writes_from_execute(issue);
        let unused_source = issue.unused_source.filter(|_| self.core.hazards.unused_source);
        let need = |timeline: &mut Self, time: Time, cause| {
            timeline.decoded = timeline.decoded.max(time);
            timeline.wait_until(time, cause);
        };
        for result in self.state.results.into_iter().flatten() {
            let ready = Time::from(result.ready);
            if reads(result.register) {
                need(self, ready - 1 + early, result.cause);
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

    fn execute(&mut self, issue: &Issue, outcome: &Outcome) {
        let class = issue.class;
        let cycles = Time::from(self.core.cycles(issue, outcome));
        let cause = if outcome.trapped { Cause::System } else { cause_of(issue) };
        let jumps = outcome.trapped
            || outcome.taken
            || matches!(class, Class::Jump | Class::JumpRegister | Class::TrapReturn | Class::FenceI)
            || class == Class::Fence && cycles > self.core.events.issue.into();
        for (_, operation) in self.operations().filter(|(unit, _)| unit.stalls(class)) {
            self.wait_until(operation.finish, operation.cause);
        }
        let first = self.now + 1;
        self.spend(cycles.min(self.core.events.issue.into()), Cause::Issue);
        self.echoes = false;
        self.state.woke = class == Class::Wait;
        let last_answer = self.answer;
        let unit = self.core.unit_of(class);
        let mut started = None;
        // When a result could be used, were there no delay; and when the class's cycles are over.
        let (mut done, mut over) = (None, first + cycles - 1);
        if outcome.trapped || drains(class) {
            self.wait_until(self.answer, Cause::MemoryWait);
            over = over.max(self.answer + cycles - 1);
            // An unknown opcode leaves the execute stage idle, and its trap waits a cycle for any work there.
            let alive = self.operations().any(|(unit, operation)| unit.shares_write_port && operation.finish == first);
            over -= Time::from(class == Class::Illegal && alive && over > self.now);
        } else if let Some(unit) = unit {
            started = Some((unit, self.start_operation(&self.core.units[unit], first, cycles, issue)));
        } else if accesses_memory(class) {
            done = Some(self.access(over, outcome, cause));
        } else {
            if !jumps {
                self.wait_until(over, cause);
            }
            // A branch has no use for the write-back stage, and passes an access that waits there.
            if class != Class::Branch || self.decode == 0 {
                self.wait_until(self.answer, Cause::MemoryWait);
            }
        }
        self.end = self.now;
        self.room = if self.decode == 1 { self.start - 1 } else { self.end };
        self.share_write_port(issue, outcome, last_answer, jumps);
        if let Some((unit, operation)) = started {
            self.state.operations[unit] = Some(operation);
        } else if !outcome.trapped {
            let done = done.unwrap_or(self.end);
            self.produce(issue, done);
        }
        if !self.has_queue() {
            if jumps || drains(class) {
                self.wait_until(over, cause);
            }
            self.fetch_next(issue, jumps, over - first + 1);
        } else if jumps {
            self.jump(issue, over, cause);
        } else if drains(class) && over > self.now {
            self.wait_until(over, cause);
            self.room = over - self.decode;
        }
    }

    fn start_operation(&mut self, unit: &Unit, mut first: Time, mut cycles: Time, issue: &Issue) -> Operation {
        let cause = cause_of(issue);
        let mut delay = 0;
        if unit.start_delays && !issue.own_latency {
            (delay, cycles) = (cycles / 256, (cycles % 256).max(1));
        }
        if unit.reruns_behind_memory && self.answer > first + delay {
            first += delay + cycles;
        }
        self.wait_until(first + delay, cause);
        self.wait_until(self.answer, Cause::MemoryWait);
        Operation { destination: issue.destination, finish: first + delay + cycles - 1, contested: None, cause }
    }

    /// A load or store whose own cycles are over in cycle `over`. Returns when its value is there, on a par with the
    /// end of a zero-wait access.
    fn access(&mut self, over: Time, outcome: &Outcome, cause: Cause) -> Time {
        let wait = Time::from(outcome.data_wait);
        let split = if outcome.split { self.core.events.split_access } else { 0 };
        self.wait_until(over, cause);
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
        self.answer - 1
    }

    /// Sends a request, and stays in the execute stage until the one before it is answered.
    fn request(&mut self, wait: Time) {
        let answer = (self.now + 1 + wait).max(self.answer + 1);
        self.wait_until(self.answer, Cause::MemoryWait);
        self.answer = answer;
    }

    /// Settles the write-back of each unit whose result comes while this instruction executes.
    fn share_write_port(&mut self, issue: &Issue, outcome: &Outcome, last_answer: Time, jumps: bool) {
        let writes = writes_from_execute(issue) && !outcome.trapped;
        // A jump that did not leave early has nothing behind it in the decode stage but its own stale copy.
        let alone = jumps && self.decoded >= self.start - 1;
        let start = self.start;
        // The unit's result waits in a register during these cycles.
        let held = |cycle: Time| {
            outcome.split
                || writes && (cycle == last_answer || alone && issue.class == Class::JumpRegister)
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

    /// Notes the instruction's result, which it has in cycle `done`.
    fn produce(&mut self, issue: &Issue, done: Time) {
        let Some(register) = issue.destination else { return };
        let delay = Time::from(self.core.timing(issue.class).result_delay);
        let loads = matches!(issue.class, Class::Load | Class::Atomic);
        let cause = match cause_of(issue) {
            _ if loads => Cause::LoadUse,
            _ if delay == 0 => Cause::Jump,
            cause => cause,
        };
        self.echoes = self.core.hazards.stale_decode
            && (loads || issue.class == Class::JumpRegister)
            && register != 0
            && issue.sources[0] == Some(register);
        self.produced = Some((register, done + 1 + delay, cause));
    }

    /// With no queue, an instruction pays for fetching the next.
    fn fetch_next(&mut self, issue: &Issue, jumps: bool, cycles: Time) {
        let leaves_word = (issue.address & 2) + u32::from(issue.length) >= 4;
        let ahead = self.core.fetch.ahead;
        let wasted = ahead && jumps && issue.class == Class::Branch;
        let overlaps = ahead && !jumps && !accesses_memory(issue.class) && self.core.unit_of(issue.class).is_none();
        let hidden = if overlaps { (cycles - Time::from(self.core.events.issue)).max(0) } else { 0 };
        let waits = Time::from(issue.fetch_wait) * (Time::from(jumps || leaves_word) + Time::from(wasted));
        self.spend(waits - hidden, Cause::MemoryWait);
        self.room = self.now - self.decode;
    }

    /// Sends the fetch queue elsewhere, such that the target starts after cycle `over` if nothing else holds it up.
    fn jump(&mut self, issue: &Issue, mut over: Time, cause: Cause) {
        if cause == Cause::Jump && self.decode == 1 && over == self.start + 1 {
            // It jumped from the decode stage, and did not wait there for its turn to execute.
            over = self.decoded + 2;
        }
        self.refetch(over, cause);
        // The instruction behind a taken branch reaches the decode stage, if it has been fetched in time.
        if self.core.hazards.stale_decode && issue.class == Class::Branch && self.fetch.next_arrival() < self.start {
            let stalls = |unit: &Unit| issue.fall_through.is_some_and(|class| unit.blocks_decode.contains(&class));
            for (_, operation) in self.operations().filter(|(unit, _)| stalls(unit)) {
                self.room = self.room.max(operation.finish + 1);
                self.wait_until(self.room + self.decode, operation.cause);
            }
        }
    }

    fn refetch(&mut self, over: Time, cause: Cause) {
        let arrival = over - self.decode;
        self.redirect = Some(self.fetch.bus_free(arrival - 1));
        self.room = self.decode_ready()(arrival);
        let memory_bound = self.room == self.answer && self.room > arrival;
        self.wait_until(over, cause);
        self.wait_until(self.room + self.decode, if memory_bound { Cause::MemoryWait } else { cause });
    }

    fn interrupt(&mut self, woke: bool) {
        self.settle_write_port(|_| false);
        let mut cycles = Time::from(self.core.events.interrupt);
        // It takes the place of an instruction in the decode stage. A core that wakes does not wait to have one there.
        if woke {
            cycles = (cycles - self.decode).max(1);
        } else if self.has_queue() && self.decode == 1 {
            self.wait_until(self.decode_ready()(self.fetch.next_arrival()) + 1, Cause::MemoryWait);
        }
        let over = self.now + cycles;
        if self.has_queue() {
            self.refetch(over, Cause::System);
        } else {
            self.wait_until(over, Cause::System);
            self.spend(self.state.fetch_wait, Cause::MemoryWait);
            self.room = self.now - self.decode;
        }
    }

    /// Counts what is still in flight from the present cycle, and forgets what cannot matter.
    fn finish(self, pipeline: &mut Pipeline) -> Cost {
        let now = self.now;
        let lead = (now - self.decode - self.room).clamp(0, self.fetch.horizon());
        let room = now - self.decode - lead;
        // A longer stall than the horizon is cut short in its middle, so the queue keeps its own count.
        let queue = match self.redirect {
            Some(bus_free) => self.fetch.redirect(bus_free, self.room),
            None if self.has_queue() => self.fetch.suspend(self.room),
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
        let closed = self.echoes && may_be_late && self.end == now || self.end < now && self.answer > now;
        let busy = operations.iter().any(Option::is_some);
        let answer = if self.answer > now + 1 || busy || closed { (self.answer - now).max(0) } else { 0 };
        *pipeline = Pipeline {
            queue,
            fetch_wait: if self.has_queue() { self.state.fetch_wait } else { 0 },
            lead: lead as i16,
            answer: answer as i16,
            closed,
            woke: self.state.woke,
            results: Default::default(),
            operations,
        };
        for (slot, result) in pipeline.results.iter_mut().zip(self.live_results(room)) {
            *slot = Some(result);
        }
        self.cost
    }

    /// The results that can hold up an instruction which enters the decode stage from cycle `room` on.
    fn live_results(&self, room: Time) -> impl Iterator<Item = Result> {
        let hazards = self.core.hazards;
        let replaced = self.produced.map(|(register, ..)| register);
        let older = self.state.results.into_iter().flatten().filter(move |result| Some(result.register) != replaced);
        let all = self.produced.into_iter().chain(older.map(|old| (old.register, old.ready.into(), old.cause)));
        all.filter_map(move |(register, ready, cause)| {
            let delays_any =
                ready > self.now + 1 && (register != 0 || hazards.load_overwrite && cause == Cause::LoadUse);
            let delays_jump = hazards.early_jump_source && register != 0 && is_integer(register) && ready > room + 1;
            (delays_any || delays_jump).then(|| Result { register, ready: (ready - self.now) as i16, cause })
        })
    }
}
