//! Runs a machine forwards and backwards.
//!
//! Runs are repeatable, so a cycle count names a state. Going back is restoring the last checkpoint before that count
//! and running up to it, at full speed. The clock on the wall decides only when checkpoints are taken.

use std::time::{Duration, Instant};

use tickrv_machine::{Machine, Retired, Stop, Watchpoint};

use crate::Runner;
use crate::checkpoints::Checkpoints;

/// How often a run asks whether to go on.
const POLL_INTERVAL: Duration = Duration::from_millis(4);
/// The running time between checkpoints, which is the longest replay; more if they would take over an eighth of it.
const SPACING: Duration = Duration::from_millis(10);
/// So many cycles before the present, a step back goes on one instruction at a time.
const STEPPED_CYCLES: u64 = 2048;

/// Why a move has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StopReason {
    Stepped,
    Breakpoint,
    /// The next instruction in the direction of travel would hit it.
    Watchpoint(Watchpoint),
    /// History goes back no further.
    Beginning,
    Stopped(Stop),
}

/// Asked every few milliseconds whether a move is to go on.
pub type GoesOn<'a> = &'a mut dyn FnMut() -> bool;

pub struct History<'a> {
    machine: &'a mut Machine,
    engine: Runner<'a>,
    max_cycles: u64,
    pub breakpoints: Vec<u32>,
    pub watchpoints: Vec<Watchpoint>,
    checkpoints: Checkpoints,
    is_edited: bool,
    /// The running time since the last checkpoint, and that at which the next is due.
    work: Duration,
    spacing: Duration,
}

impl<'a> History<'a> {
    /// It takes over the machine's poll function.
    pub fn new(machine: &'a mut Machine, engine: Runner<'a>, max_cycles: u64) -> Self {
        let mut last = Instant::now();
        machine.set_poll(Box::new(move |_, _| {
            let goes_on = last.elapsed() < POLL_INTERVAL;
            last = if goes_on { last } else { Instant::now() };
            goes_on
        }));
        Self {
            checkpoints: Checkpoints::new(machine),
            machine,
            engine,
            max_cycles,
            breakpoints: Vec::new(),
            watchpoints: Vec::new(),
            is_edited: false,
            work: Duration::ZERO,
            spacing: SPACING,
        }
    }

    pub fn machine(&self) -> &Machine {
        self.machine
    }

    /// For a change to the machine. History is kept up to here, and whatever came later is lost.
    pub fn edit(&mut self) -> &mut Machine {
        self.is_edited = true;
        self.machine
    }

    pub fn checkpoints(&self) -> &Checkpoints {
        &self.checkpoints
    }

    fn save_edits(&mut self) {
        if std::mem::take(&mut self.is_edited) {
            self.checkpoints.add_edit(self.machine);
        }
    }

    fn checkpoint(&mut self) {
        let started = Instant::now();
        self.checkpoints.add(self.machine);
        (self.work, self.spacing) = (Duration::ZERO, SPACING.max(8 * started.elapsed()));
    }

    /// The cycle to run to, on the way to `until`.
    fn next_stage(&self, until: u64) -> u64 {
        self.checkpoints.after(self.machine.cycles()).map_or(until, |next| next.cycles().min(until))
    }

    /// Takes up the checkpoint at this cycle, if there is one: it may hold edits, and shares its pages with later ones.
    fn rejoin(&mut self) {
        let checkpoint = self.checkpoints.up_to(self.machine.cycles());
        if checkpoint.cycles() == self.machine.cycles() {
            self.machine.restore(checkpoint);
            self.work = Duration::ZERO;
        }
    }

    fn advance(&mut self, until: u64, goes_on: GoesOn<'_>) -> Stop {
        loop {
            let (stage, before, started) = (self.next_stage(until), self.machine.cycles(), Instant::now());
            let stop = (self.engine)(self.machine, stage);
            self.work += started.elapsed();
            if !matches!(stop, Stop::CycleLimit | Stop::Interrupted) {
                return stop;
            } else if self.machine.cycles() > before {
                self.rejoin();
            }
            if self.machine.cycles() >= until {
                return Stop::CycleLimit;
            } else if self.work >= self.spacing {
                self.checkpoint();
            }
            if !goes_on() {
                return Stop::Interrupted;
            }
        }
    }

    /// Goes to the first instruction boundary at or after `cycle`, past any breakpoints.
    pub fn go_to(&mut self, cycle: u64, goes_on: GoesOn<'_>) -> Stop {
        self.save_edits();
        let checkpoint = self.checkpoints.up_to(cycle);
        if self.machine.cycles() > cycle || self.machine.cycles() <= checkpoint.cycles() {
            self.machine.restore(checkpoint);
            self.work = Duration::ZERO;
        }
        self.machine.mute_stops(true);
        self.advance(cycle.min(self.max_cycles), goes_on)
    }

    fn return_to(&mut self, cycle: u64) {
        self.go_to(cycle, &mut || true);
    }

    fn arm(&mut self) {
        self.machine.set_breakpoints(self.breakpoints.iter().copied());
        self.machine.set_watchpoints(&self.watchpoints);
        self.machine.mute_stops(false);
    }

    fn reason_for(&self, stop: Stop) -> StopReason {
        match (stop, self.machine.watchpoint_hit()) {
            (Stop::Breakpoint, Some(watchpoint)) => StopReason::Watchpoint(watchpoint.clone()),
            (Stop::Breakpoint, None) => StopReason::Breakpoint,
            _ => StopReason::Stopped(stop),
        }
    }

    pub fn resume(&mut self, goes_on: GoesOn<'_>) -> StopReason {
        self.save_edits();
        self.arm();
        let stop = self.advance(self.max_cycles, goes_on);
        self.reason_for(stop)
    }

    /// Runs one instruction, or takes one interrupt.
    pub fn step(&mut self) -> Result<Retired, StopReason> {
        self.save_edits();
        // GDB lifts its watchpoints to step over each hit, and that must not cost the compiled code.
        if !self.watchpoints.is_empty() {
            self.machine.set_watchpoints(&self.watchpoints);
        }
        self.machine.mute_stops(self.watchpoints.is_empty());
        self.step_before(self.max_cycles).map_err(|stop| self.reason_for(stop))
    }

    fn step_before(&mut self, until: u64) -> Result<Retired, Stop> {
        loop {
            let (before, result) = (self.machine.cycles(), self.machine.step(self.next_stage(until)));
            self.machine.host_mut().flush();
            if self.machine.cycles() > before && matches!(result, Ok(_) | Err(Stop::Interrupted | Stop::CycleLimit)) {
                self.rejoin();
            }
            match result {
                Err(Stop::Interrupted) => {}
                Err(Stop::CycleLimit) if self.machine.cycles() < until => {}
                _ => return result,
            }
        }
    }

    /// The cycle of the last checkpoint before `end`.
    fn checkpoint_before(&self, end: u64) -> Option<u64> {
        (end > self.checkpoints.beginning()).then(|| self.checkpoints.up_to(end - 1).cycles())
    }

    pub fn step_back(&mut self) -> StopReason {
        self.save_edits();
        let end = self.machine.cycles();
        let Some(start) = self.checkpoint_before(end) else { return StopReason::Beginning };
        let mut distance = STEPPED_CYCLES;
        while self.machine.cycles() >= end {
            self.return_to(end.saturating_sub(distance).max(start));
            distance = distance.saturating_mul(16);
        }
        if self.machine.cycles() - start > STEPPED_CYCLES {
            self.checkpoint();
        }
        let (mut previous, mut last) = (start, Err(Stop::CycleLimit));
        while self.machine.cycles() < end {
            previous = self.machine.cycles();
            last = self.step_before(end);
            if last.is_err() {
                break;
            }
        }
        let accesses = last.map(|retired| retired.accesses).unwrap_or_default();
        let is_hit = |it: &&Watchpoint| accesses.iter().any(|by| it.is_hit_by(by.address, by.width, by.is_store));
        if let Some(watchpoint) = self.watchpoints.iter().find(is_hit) {
            return StopReason::Watchpoint(watchpoint.clone());
        }
        self.return_to(previous);
        if let Some(fell_asleep) = self.machine.asleep_since() {
            self.return_to(fell_asleep);
        }
        StopReason::Stepped
    }

    /// Goes back to the last breakpoint or watchpoint, by searching the stretches between checkpoints, latest first.
    pub fn resume_back(&mut self, goes_on: GoesOn<'_>) -> StopReason {
        self.save_edits();
        let has_stops = !self.breakpoints.is_empty() || !self.watchpoints.is_empty();
        let mut end = self.machine.cycles();
        while let Some(start) = self.checkpoint_before(end).filter(|_| has_stops) {
            self.return_to(start);
            self.arm();
            let mut last = None;
            let stop = loop {
                let stop = self.advance(end, goes_on);
                if stop != Stop::Breakpoint {
                    break stop;
                }
                let halt = self.reason_for(stop);
                // Seen from the future, an access comes just after its instruction.
                if halt == StopReason::Breakpoint || self.step_before(end).is_ok() {
                    last = Some((self.machine.cycles(), halt));
                }
            };
            if stop == Stop::Interrupted || !goes_on() {
                last = Some((end, StopReason::Stopped(Stop::Interrupted)));
            }
            if let Some((cycle, halt)) = last {
                self.return_to(cycle);
                return halt;
            }
            end = start;
        }
        self.return_to(self.checkpoints.beginning());
        StopReason::Beginning
    }
}
