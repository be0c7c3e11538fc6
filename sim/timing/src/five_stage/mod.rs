//! A five-stage pipeline on Wishbone, as VexRiscv builds it: fetch, decode, execute, memory and write-back. A stall
//! freezes its stage and all behind it, bubbles too.
//!
//! The control logic is run cycle by cycle. A step lasts until its instruction has left the decode stage for good or,
//! if it sends the fetch elsewhere, until it has done so; the wrong path comes from [`Issue::lookahead`]. What is then
//! still in flight is the next state. The clock, though, follows retirement: a copy of the state runs on until the
//! instruction retires, which no later one can delay unless the bus is shared. After a jump the copy runs on further,
//! to just before its target could retire, so that the jump is charged for its own bubbles.

mod back_end;
mod bus;
mod front_end;
mod slot;

use tickrv_isa::Class;

use self::bus::Buses;
use self::front_end::FrontEnd;
use self::slot::{Action, Age, Slot, Stage};
use crate::side::Lookups;
use crate::{Cause, Core, Cost, DataAccess, Issue, Lookup, Milestones, Outcome, Register};

/// The control state at the start of a cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    front: FrontEnd,
    buses: Buses,
    execute: Option<Slot>,
    memory: Option<Slot>,
    write_back: Option<Slot>,
    /// With no bypass: the register whose write has yet to reach the register file.
    written: Option<(Register, Cause)>,
    /// Where the bubble is that stands for a trap. It must pass write-back before the handler is fetched.
    trap: Option<Stage>,
    /// The cycles until the data cache has cleared its tags.
    data_flush: u32,
    /// The cycles until the custom function unit has responded.
    cfu_busy: u32,
    /// How many cycles from here on have been charged already.
    charged: i32,
    /// The cycles from reset until the first instruction retired, which are not charged.
    before_start: u32,
}

impl State {
    pub fn stores_in_flight(&self) -> usize {
        [self.execute, self.memory].into_iter().flatten().filter(Slot::is_store).count()
    }
}

/// One step's run through the pipeline.
#[derive(Clone)]
struct Run<'a> {
    core: &'a Core,
    issue: &'a Issue,
    outcome: Outcome,
    state: State,
    /// Cycles since the step began.
    now: i32,
    /// Which instruction of the predicted path is in the decode stage, or is the next to arrive. 0 is the step's own.
    position: usize,
    lookups: Lookups,
    /// The age of whichever instruction leaves the decode stage next.
    age: Age,
    /// The instruction has made its jump.
    has_redirected: bool,
    /// The cycles in which it left the decode, execute and write-back stages.
    left: [Option<i32>; 3],
    next_retired: Option<i32>,
    /// Why it was held up, oldest first.
    delays: Vec<(Cause, u32)>,
}

/// What a step comes to.
pub(crate) struct Transition {
    pub state: State,
    pub cost: Cost,
    pub lookups: Lookups,
}

/// `state` is `None` at reset.
pub(crate) fn step(core: &Core, state: Option<State>, issue: &Issue, outcome: &Outcome) -> Transition {
    let mut run = Run::new(core, state, issue, *outcome);
    loop {
        run.until(|run| run.position > 0 || run.has_redirected);
        if run.will_redirect() {
            run.until(|run| run.position == 0 || run.has_redirected);
        }
        // A replay starts the instruction again.
        if run.position > 0 {
            break;
        }
    }
    let cause = match outcome {
        Outcome { trapped: true, .. } => Cause::System,
        _ if run.has_redirected && core.predicts(issue.class) => Cause::Mispredict,
        _ => issue.cause(),
    };
    let jumps = run.has_redirected || outcome.taken;
    run.finish(state.is_none(), jumps.then_some(cause))
}

/// An interrupt holds the next instruction in the decode stage until those before it have retired.
pub(crate) fn interrupt(core: &Core, state: Option<State>, issue: &Issue) -> Transition {
    let mut run = Run::new(core, state, issue, Outcome::default());
    (run.age, run.position) = (Age::Interrupted, front_end::UNKNOWN);
    run.until(|run| run.has_redirected);
    run.finish(state.is_none(), Some(Cause::System))
}

/// What `mcycle` has counted, beyond the cycles charged, when `issue` reads it in the execute stage.
pub(crate) fn counter_delay(core: &Core, state: Option<State>, issue: &Issue, outcome: &Outcome) -> u32 {
    let Transition { state, cost, .. } = step(core, state, issue, outcome);
    state.before_start.saturating_add_signed(cost.milestones.executed)
}

/// The cycles from those charged until the last store in flight has been acknowledged.
pub(crate) fn store_delay(core: &Core, state: State) -> u32 {
    let issue = Issue::new(Class::Alu, 0);
    let mut run = Run::new(core, Some(state), &issue, Outcome::default()).ahead();
    let has_store = |state: &State| {
        state.stores_in_flight() > 0 || state.write_back.is_some_and(|it| it.is_store()) || state.buses.data.len() > 0
    };
    while has_store(&run.state) {
        // With no cache, the unbroken run of fetches that stands for the code ahead would keep a shared bus for ever.
        if core.shared_bus && core.icache.is_none() {
            run.state.buses.prefer_data();
        }
        run.cycle();
        run.now += 1;
    }
    (run.now - state.charged).max(0).unsigned_abs()
}

impl<'a> Run<'a> {
    fn new(core: &'a Core, state: Option<State>, issue: &'a Issue, outcome: Outcome) -> Self {
        let mut lookups = Lookups::new();
        let state = state.unwrap_or_else(|| {
            lookups.extend(core.dcache.as_ref().map(|_| Lookup::FlushData));
            State { front: FrontEnd::at_reset(core), ..State::default() }
        });
        Self {
            core,
            issue,
            outcome,
            state,
            now: 0,
            position: 0,
            lookups,
            age: Age::Current,
            has_redirected: false,
            left: [None; 3],
            next_retired: None,
            delays: Vec::new(),
        }
    }

    fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            self.cycle();
            self.now += 1;
        }
    }

    /// Whether the instruction, which has just left the decode stage, will flush those behind it.
    fn will_redirect(&self) -> bool {
        let Some(slot) = self.state.execute.filter(|slot| slot.age == Age::Current) else { return true };
        let side = self.outcome.side;
        if slot.redirects() || side.data == DataAccess::Miss {
            return true;
        }
        side.overlaps != 0 && {
            let mut trial = self.ahead();
            trial.until(|run| run.position == 0 || run.left[2].is_some());
            trial.position == 0
        }
    }

    /// A copy in which the instructions that follow are as quick as any can be.
    fn ahead(&self) -> Self {
        Self { position: front_end::UNKNOWN, age: Age::Next, ..self.clone() }
    }

    fn delay(&mut self, cause: Cause) {
        match self.delays.last_mut() {
            Some((last, cycles)) if *last == cause => *cycles += 1,
            _ => self.delays.push((cause, 1)),
        }
    }

    /// `jump` is what the bubbles after a jump are charged to.
    fn finish(mut self, is_first: bool, jump: Option<Cause>) -> Transition {
        let mut ahead = self.ahead();
        ahead.until(|run| run.left[2].is_some());
        let retired = ahead.left[2].unwrap_or_default();
        if is_first {
            (self.state.charged, self.state.before_start) = (retired, retired.unsigned_abs());
        }
        let mut cost = Cost::default();
        cost.stalled = (retired - self.state.charged).max(0).unsigned_abs();
        cost.charge(if self.age == Age::Interrupted { Cause::System } else { Cause::Issue }, 1);
        // The earliest delays are those that older instructions' stalls hide.
        let mut unexplained = cost.stalled;
        for &(cause, cycles) in ahead.delays.iter().rev() {
            cost.charge(cause, cycles.min(unexplained));
            unexplained -= cycles.min(unexplained);
        }
        cost.charge(jump.filter(|&cause| cause == Cause::System).unwrap_or(Cause::MemoryWait), unexplained);
        if let Some(cause) = jump {
            ahead.until(|run| run.next_retired.is_some());
            let bubbles = (ahead.next_retired.unwrap_or_default() - retired - 1).max(0).unsigned_abs();
            let flushed_stages = if self.core.branches.in_execute { 2 } else { 3 };
            let usual = if self.state.front.is_refilling() { bubbles.min(flushed_stages) } else { bubbles };
            cost.charge(cause, usual);
            cost.charge(Cause::FetchMiss, bubbles - usual);
        }
        let [decoded, executed, _] = ahead.left.map(|cycle| cycle.unwrap_or(retired) - self.state.charged);
        cost.milestones = Milestones { decoded, started: decoded + 1, executed, retired: cost.stalled.cast_signed() };
        self.state.charged += cost.total().cast_signed() - self.now;
        self.forget();
        Transition { state: self.state, cost, lookups: self.lookups }
    }

    /// Drops from the state what cannot delay a later instruction, so that paths meet again soon.
    fn forget(&mut self) {
        let is_sequential = !self.has_redirected && !self.outcome.taken;
        let state = &mut self.state;
        state.front.move_on(self.core, self.issue, is_sequential);
        let waits_for = state.execute.map(|slot| slot.action);
        let next_may_wait = self.core.cfu.is_some() || self.core.dcache.as_ref().is_some_and(|it| it.flush.is_some());
        let awaits_accesses = matches!(waits_for, Some(Action::FlushData | Action::Cfu(_)));
        state.execute = state.execute.map(|slot| slot.reduced(Stage::Execute, next_may_wait));
        state.memory = state.memory.map(|slot| slot.reduced(Stage::Memory, next_may_wait));
        state.write_back = state.write_back.map(|slot| slot.reduced(Stage::WriteBack, awaits_accesses));
        // A CSR access waits for the youngest instruction before it, and so for all.
        if waits_for != Some(Action::Csr) || state.memory.is_some() {
            state.write_back = state.write_back.filter(|&slot| slot != Slot::INERT);
        }
        if waits_for != Some(Action::Csr) && (state.execute.is_some() || state.write_back.is_none()) {
            state.memory = state.memory.filter(|&slot| slot != Slot::INERT);
        }
    }
}
