//! A three-stage pipeline on AHB, as Hazard3 builds it: fetch, execute and memory.
//!
//! The control logic is run cycle by cycle. A step lasts until its instruction has left the execute stage, or has sent
//! the fetch elsewhere. The predictor acts on fetch addresses, several instructions ahead, so its one entry is part of
//! the state, which therefore holds whole addresses.

mod fetch;

use tickrv_isa::{Class, register};

use self::fetch::{Entry, FrontEnd};
use crate::description::Prediction;
use crate::{Cause, Core, Cost, DataAccess, Issue, Milestones, Outcome, Register};

/// The control state at the start of a cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    front: FrontEnd,
    /// The wait states that the memory stage has yet to sit out.
    waiting: u16,
    /// The register whose value the memory stage has yet to deliver.
    late_result: Option<(Register, Cause)>,
    /// The halfwords of a jump that has been made, and that stays in the execute stage until the memory stage is free.
    finished_jump: u8,
    /// `cm.popret` adjusts `sp` after its jump, in what would be a bubble. That micro-operation has been charged its
    /// cycle, and has yet to execute.
    is_adjustment_due: bool,
    /// How many cycles from here on have been charged already.
    charged: i32,
    /// The cycles from reset until the first instruction executed, which are not charged. `None` until then.
    before_start: Option<u16>,
}

struct Run<'a> {
    core: &'a Core,
    fetch_wait: u8,
    state: State,
    now: i32,
    cost: Cost,
}

/// What the execute stage does in one cycle.
#[derive(Clone, Copy, Default)]
struct Execute {
    /// The halfwords that it is done with.
    used: u8,
    asks_to_jump: bool,
    /// What it keeps of the instruction buffer if it jumps.
    kept: u8,
}

pub(crate) fn step(core: &Core, state: &mut State, issue: &Issue, outcome: &Outcome) -> Cost {
    let place = issue.lookahead.map_or(issue.address, |lookahead| lookahead.place);
    let mut run = Run { core, fetch_wait: issue.fetch_wait, state: *state, now: 0, cost: Cost::default() };
    run.state.front.resume(place);
    let halfwords = issue.length / 2;
    while run.state.finished_jump > 0 || run.state.front.level < halfwords {
        let is_odd_target = issue.fetch_wait == 0 && run.state.finished_jump == 0;
        run.stall(if is_odd_target { Cause::Jump } else { Cause::MemoryWait }, Execute::default());
    }
    if run.state.before_start.is_none() {
        (run.state.before_start, run.state.charged, run.cost) = (Some(run.now as u16), run.now, Cost::default());
    }
    while let Some((_, cause)) = run.state.late_result.filter(|&(register, _)| reads_early(core, issue, register)) {
        run.stall(cause, Execute::default());
    }
    if issue.is_partial && issue.destination == Some(register::SP) {
        run.cost.charge(Cause::Issue, 1);
        (run.state.charged, run.state.is_adjustment_due) = (run.state.charged + 1, true);
        return run.finish(state);
    }
    let started = run.now;
    let cycles = if outcome.trapped || issue.class == Class::Branch { 1 } else { core.cycles(issue, outcome) };
    (1..cycles).for_each(|_| run.stall(issue.cause(), Execute::default()));

    let is_predicted = run.state.front.is_predicted() && issue.class == Class::Branch;
    let leaves_by_trap = outcome.trapped || issue.class == Class::TrapReturn;
    let jumps = !leaves_by_trap && (outcome.taken != is_predicted || issue.class == Class::FenceI);
    let used = if issue.is_partial && !outcome.trapped { 0 } else { halfwords };
    let left = if jumps { run.jump(issue, place, is_predicted) } else { run.leave(used) };
    let accesses = matches!(issue.class, Class::Load | Class::Store | Class::Atomic);
    if !jumps {
        let is_made = accesses && !outcome.trapped && outcome.side.data != DataAccess::None;
        run.state.waiting = if is_made { outcome.data_wait.into() } else { 0 };
        let cause = if accesses { Cause::LoadUse } else { issue.cause() };
        let is_late = |&register: &Register| register != 0 && !outcome.trapped && core.result_delay(issue) > 0;
        run.state.late_result = issue.destination.filter(is_late).map(|register| (register, cause));
    }
    let retired = left + 1 + i32::from(run.state.waiting) * i32::from(!jumps);
    let origin = if state.before_start.is_none() { started } else { state.charged };
    run.charge_until(left, Cause::MemoryWait);
    run.cost.stalled = (left - origin).max(0).unsigned_abs();
    run.cost.charge(Cause::Issue, 1);
    run.state.charged += 1;
    if leaves_by_trap {
        run.enter_trap();
    } else if jumps {
        let cause = if core.predicts(issue.class) { Cause::Mispredict } else { issue.cause() };
        run.charge_until(run.now + 1, cause);
    }
    let [started, executed, retired] = [started, left, retired].map(|cycle| cycle - origin);
    run.cost.milestones = Milestones { decoded: started, started, executed, retired };
    run.finish(state)
}

pub(crate) fn interrupt(core: &Core, state: &mut State) -> Cost {
    let mut run = Run { core, fetch_wait: 0, state: *state, now: 0, cost: Cost::default() };
    run.state.front.resume(0);
    while run.state.finished_jump > 0 || run.state.waiting > 0 {
        run.stall(Cause::System, Execute::default());
    }
    run.enter_trap();
    run.charge_until(run.state.charged + i32::from(run.cost.total() == 0), Cause::System);
    run.finish(state)
}

pub(crate) fn counter_delay(core: &Core, mut state: State, issue: &Issue) -> u32 {
    step(core, &mut state, issue, &Outcome::default()).stalled + u32::from(state.before_start.unwrap_or(0))
}

/// Whether `issue` needs `register` in the execute stage.
fn reads_early(core: &Core, issue: &Issue, register: Register) -> bool {
    let is_plain_store = issue.class == Class::Store && issue.destination.is_none();
    let early = if core.hazards.late_store_data && is_plain_store { 1 } else { issue.sources.len() };
    issue.sources[..early].contains(&Some(register))
}

impl Run<'_> {
    /// Gives whether the execute stage has jumped.
    fn cycle(&mut self, mut execute: Execute) -> bool {
        let state = &mut self.state;
        if state.waiting == 0 {
            if state.finished_jump == 0 || !std::mem::take(&mut state.is_adjustment_due) {
                execute.used += std::mem::take(&mut state.finished_jump);
            }
            state.late_result = None;
        }
        state.waiting = state.waiting.saturating_sub(1);
        self.now += 1;
        state.front.cycle(self.fetch_wait, execute)
    }

    /// Charges all cycles before `cycle` that have not been yet.
    fn charge_until(&mut self, cycle: i32, cause: Cause) {
        self.cost.charge(cause, (cycle - self.state.charged).max(0).unsigned_abs());
        self.state.charged = self.state.charged.max(cycle);
    }

    fn stall(&mut self, cause: Cause, execute: Execute) {
        self.cycle(execute);
        self.charge_until(self.now, cause);
    }

    /// Gives the cycle in which the instruction leaves the execute stage.
    fn leave(&mut self, halfwords: u8) -> i32 {
        while self.state.waiting > 0 {
            self.stall(Cause::MemoryWait, Execute::default());
        }
        self.cycle(Execute { used: halfwords, ..Execute::default() });
        self.now - 1
    }

    /// The same for a jump, which need not wait for the memory stage before it sends the fetch elsewhere.
    fn jump(&mut self, issue: &Issue, place: u32, is_predicted: bool) -> i32 {
        let target = issue.lookahead.and_then(|lookahead| lookahead.backward_target);
        let entry = match target.filter(|_| self.core.branches.prediction == Prediction::LastTaken) {
            _ if is_predicted || issue.class == Class::FenceI => None,
            Some(target) => Some(Entry { source: place, is_long: issue.length == 4, target }),
            None => self.state.front.entry,
        };
        loop {
            let waiting = self.state.waiting;
            let kept = if waiting > 0 || self.state.is_adjustment_due { issue.length / 2 } else { 0 };
            let has_jumped = self.cycle(Execute { used: 0, asks_to_jump: true, kept });
            self.state.front.entry = entry;
            if has_jumped {
                self.state.finished_jump = kept;
                self.state.is_adjustment_due &= waiting > 0;
                return self.now - 1 + i32::from(waiting);
            }
        }
    }

    /// A trap, or a return from one, jumps from the memory stage.
    fn enter_trap(&mut self) {
        while !self.cycle(Execute { asks_to_jump: true, ..Execute::default() }) {}
        (self.state.front.entry, self.state.is_adjustment_due) = (None, false);
        self.charge_until(self.now + 1, Cause::System);
    }

    fn finish(mut self, next: &mut State) -> Cost {
        self.state.charged -= self.now;
        *next = self.state;
        self.cost
    }
}
