//! The `steps` of a test, which drive its guest as a person at its console and its pins would.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tickrv_sim::{Diagnostic, Expectation, InputQueue, OutputWatcher, PlaceName, Result, Simulator, Stop};

use super::forms::{CycleCounts, Written};
use crate::run::{RunOutcome, parse_awaited};

/// A step as a manifest has it.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepTable {
    wait: Option<String>,
    wait_symbol: Option<String>,
    wait_cycle: Option<CycleCounts>,
    delay: Option<CycleCounts>,
    send: Option<String>,
    set: Option<Written<Expectation>>,
    expect: Option<Written<Expectation>>,
    load: Option<PathBuf>,
    base: Option<u32>,
    budget: Option<CycleCounts>,
}

/// A step on one core.
#[derive(Serialize, Deserialize)]
pub struct Step {
    action: StepAction,
    /// In cycles from the step's start.
    budget: Option<u64>,
}

#[derive(Serialize, Deserialize)]
enum StepAction {
    Wait(String),
    WaitSymbol(String),
    WaitCycle(u64),
    Delay(u64),
    Send(String),
    Set(Written<Expectation>),
    Expect(Written<Expectation>),
    Load { path: PathBuf, base: Option<u32> },
}

impl StepTable {
    pub fn on(&self, core: Option<&str>) -> Result<Step, String> {
        let actions = [
            self.wait.as_deref().map(parse_awaited).transpose()?.map(StepAction::Wait),
            self.wait_symbol.clone().map(StepAction::WaitSymbol),
            CycleCounts::for_key("wait_cycle", &self.wait_cycle, core)?.map(StepAction::WaitCycle),
            CycleCounts::for_key("delay", &self.delay, core)?.map(StepAction::Delay),
            self.send.clone().map(StepAction::Send),
            self.set.clone().map(StepAction::Set),
            self.expect.clone().map(StepAction::Expect),
            self.load.clone().map(|path| StepAction::Load { path, base: self.base }),
        ];
        if self.base.is_some() && self.load.is_none() {
            return Err("in a step, `base` goes with `load`".into());
        }
        let mut actions = actions.into_iter().flatten();
        let (Some(action), None) = (actions.next(), actions.next()) else {
            return Err(
                "a step has one of `wait`, `wait_symbol`, `wait_cycle`, `delay`, `send`, `set`, `expect` and `load`"
                    .into(),
            );
        };
        Ok(Step { action, budget: CycleCounts::for_key("budget", &self.budget, core)? })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.action {
            StepAction::Wait(text) => write!(f, "wait = {text:?}"),
            StepAction::WaitSymbol(name) => write!(f, "wait_symbol = {name:?}"),
            StepAction::WaitCycle(cycle) => write!(f, "wait_cycle = {cycle}"),
            StepAction::Delay(cycles) => write!(f, "delay = {cycles}"),
            StepAction::Send(text) => write!(f, "send = {text:?}"),
            StepAction::Set(it) => write!(f, "set = {:?}", it.text),
            StepAction::Expect(it) => write!(f, "expect = {:?}", it.text),
            StepAction::Load { path, .. } => write!(f, "load = {path:?}"),
        }
    }
}

impl Step {
    /// Whether it gives the guest something that the guest has yet to act on.
    pub fn is_stimulus(&self) -> bool {
        matches!(self.action, StepAction::Send(_) | StepAction::Set(_) | StepAction::Load { .. })
    }

    /// The file that it reads, if any.
    pub fn input(&self) -> Option<&PathBuf> {
        if let StepAction::Load { path, .. } = &self.action { Some(path) } else { None }
    }
}

/// How far a guest got.
pub struct Progress {
    /// The cycle at which each step ended, for those that did.
    pub cycles: Vec<u64>,
    /// What stopped the next, and how to say so.
    pub failure: Option<(Stop, String)>,
}

pub struct Script<'a> {
    pub steps: &'a [Step],
    pub input: &'a InputQueue,
    /// The test's own limit.
    pub max_cycles: u64,
}

impl Script<'_> {
    /// The error is for a step that names what does not exist.
    pub fn play(&self, simulator: &mut Simulator) -> Result<Progress> {
        let in_step = |index: usize, text: &str| format!("step {} ({}): {text}", index + 1, self.steps[index]);
        let locate = |index: usize, error: Diagnostic| Diagnostic { message: in_step(index, &error.message), ..error };
        // A mistyped name is better found before a long run than after it.
        for (index, step) in self.steps.iter().enumerate() {
            let found = match &step.action {
                StepAction::WaitSymbol(name) => PlaceName(name.clone()).address(&simulator.program).map(drop),
                StepAction::Set(it) | StepAction::Expect(it) => simulator.query(&it.value.query).map(drop),
                _ => Ok(()),
            };
            found.map_err(|error| locate(index, error))?;
        }
        if !self.steps.is_empty() {
            simulator.machine.host_mut().console.set_live();
        }
        let waits = self.steps.iter().any(|step| matches!(step.action, StepAction::Wait(_)));
        let watcher = if waits { OutputWatcher::attach(&mut simulator.machine) } else { OutputWatcher::default() };
        let mut cycles = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let start = simulator.machine.cycles();
            if let Err(stop) = self.take(step, simulator, &watcher).map_err(|error| locate(index, error))? {
                let problem = in_step(index, &self.explain(step, simulator, start, stop)?);
                return Ok(Progress { cycles, failure: Some((stop, problem)) });
            }
            cycles.push(simulator.machine.cycles());
        }
        Ok(Progress { cycles, failure: None })
    }

    fn take(&self, step: &Step, simulator: &mut Simulator, watcher: &OutputWatcher) -> Result<Result<(), Stop>> {
        let now = simulator.machine.cycles();
        let limit = |default: u64| now.saturating_add(step.budget.unwrap_or(default)).min(self.max_cycles);
        let mut run_to = |cycle: u64| {
            simulator.run_until_cycle(cycle.min(limit(u64::MAX)))?;
            if cycle <= limit(u64::MAX) { Ok(()) } else { Err(Stop::CycleLimit) }
        };
        Ok(match &step.action {
            StepAction::WaitCycle(cycle) => run_to(*cycle),
            StepAction::Delay(cycles) => run_to(now.saturating_add(*cycles)),
            StepAction::Wait(text) => simulator.run_until_output(watcher, text.as_bytes(), limit(u64::MAX)),
            StepAction::WaitSymbol(name) => {
                simulator.run_until_address(PlaceName(name.clone()).address(&simulator.program)?, limit(u64::MAX))
            }
            StepAction::Send(text) => {
                self.input.send(text.as_bytes());
                simulator.run_until(limit(0), |_| step.budget.is_none() || self.input.is_empty())
            }
            StepAction::Load { path, base } => Ok(simulator.load_also(path, *base)?),
            StepAction::Set(it) => Ok(simulator.set(&it.value)?),
            StepAction::Expect(it) => simulator.run_until_value(&it.value, limit(0))?,
        })
    }

    fn explain(&self, step: &Step, simulator: &Simulator, start: u64, stop: Stop) -> Result<String> {
        let (now, words) = (simulator.machine.cycles(), RunOutcome::of(simulator, stop).words);
        let why = match (stop, step.budget) {
            (Stop::CycleLimit, Some(budget)) if now - start >= budget => {
                let place = simulator.describe(simulator.machine.pc());
                format!("not within its budget of {budget} cycles from cycle {start}; the guest is at {place}")
            }
            _ if matches!(step.action, StepAction::Expect(_)) && step.budget.is_none() => format!("at cycle {now}"),
            _ => format!("the run stopped first, at cycle {now}: {words}"),
        };
        let value = if let StepAction::Expect(it) = &step.action { simulator.check(&it.value)? } else { None };
        let starved = "the guest called `read` before a `send`, which ended its input: send first, then wait";
        let parts = value.into_iter().chain([why]).chain(self.input.was_starved().then(|| starved.into()));
        Ok(parts.collect::<Vec<_>>().join("; "))
    }
}
