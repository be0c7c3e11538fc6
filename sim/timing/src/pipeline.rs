//! The automaton: its state and its transitions. A core file chooses one of three models.

use tickrv_isa::Class;

use crate::description::Model;
use crate::{Core, Cost, Issue, Lookups, Outcome, Register, five_stage, in_order, three_stage};

/// What earlier instructions leave behind that can still delay a later one. The default is the state at reset.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Pipeline(State);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum State {
    InOrder(in_order::State),
    ThreeStage(three_stage::State),
    FiveStage(five_stage::State),
}

impl Default for State {
    fn default() -> Self {
        Self::InOrder(in_order::State::default())
    }
}

impl Pipeline {
    fn in_order(&self) -> in_order::State {
        if let State::InOrder(state) = self.0 { state } else { in_order::State::default() }
    }

    fn three_stage(&self) -> three_stage::State {
        if let State::ThreeStage(state) = self.0 { state } else { three_stage::State::default() }
    }

    fn five_stage(&self) -> Option<five_stage::State> {
        if let State::FiveStage(state) = self.0 { Some(state) } else { None }
    }

    /// The same with other registers, at most eleven, if the model tells them apart only by their file, by being x0, and
    /// by being the same as one another.
    pub fn with_registers(&self, mut rename: impl FnMut(Register) -> Register) -> Option<Self> {
        let State::InOrder(mut state) = self.0 else { return None };
        let destinations = state.operations.iter_mut().flatten().filter_map(|operation| operation.destination.as_mut());
        for register in state.results.iter_mut().flatten().map(|result| &mut result.register).chain(destinations) {
            *register = rename(*register);
        }
        Some(Self(State::InOrder(state)))
    }

    /// How many of the last stores have yet to write the data cache, up to 2.
    pub fn stores_in_flight(&self) -> usize {
        self.five_stage().map_or(0, |state| state.stores_in_flight())
    }
}

impl Core {
    /// Runs one instruction, retired or trapping. It costs at least a cycle.
    pub fn step(&self, pipeline: &mut Pipeline, issue: &Issue, outcome: &Outcome) -> Cost {
        self.step_with_lookups(pipeline, issue, outcome).0
    }

    /// Also gives what the step does to the caches, in order.
    pub fn step_with_lookups(&self, pipeline: &mut Pipeline, issue: &Issue, outcome: &Outcome) -> (Cost, Lookups) {
        let mut lookups = Lookups::new();
        let cost;
        (cost, pipeline.0) = match self.stages.model {
            Model::InOrder => {
                let mut state = pipeline.in_order();
                lookups = in_order::lookups(self, state.is_line_known, issue);
                (in_order::step(self, &mut state, issue, outcome), State::InOrder(state))
            }
            Model::ThreeStage => {
                let mut state = pipeline.three_stage();
                (three_stage::step(self, &mut state, issue, outcome), State::ThreeStage(state))
            }
            Model::FiveStage => {
                let transition = five_stage::step(self, pipeline.five_stage(), issue, outcome);
                lookups = transition.lookups;
                (transition.cost, State::FiveStage(transition.state))
            }
        };
        (cost, if self.has_caches() { lookups } else { Lookups::new() })
    }

    /// Takes an interrupt, or the trap of a fetch that failed.
    pub fn interrupt(&self, pipeline: &mut Pipeline) -> Cost {
        let cost;
        (cost, pipeline.0) = match self.stages.model {
            Model::InOrder => {
                let mut state = pipeline.in_order();
                (in_order::interrupt(self, &mut state), State::InOrder(state))
            }
            Model::ThreeStage => {
                let mut state = pipeline.three_stage();
                (three_stage::interrupt(self, &mut state), State::ThreeStage(state))
            }
            Model::FiveStage => {
                let transition = five_stage::interrupt(self, pipeline.five_stage(), &Issue::new(Class::Alu, 0));
                (transition.cost, State::FiveStage(transition.state))
            }
        };
        cost
    }

    /// For how many more cycles the core sees an interrupt that its last store has cleared, since that store is posted.
    pub fn interrupt_lag(&self, pipeline: &Pipeline) -> u32 {
        /// The core registers the line, and then its verdict on it.
        const REGISTERS: u32 = 2;
        pipeline.five_stage().map_or(0, |state| five_stage::store_delay(self, state) + REGISTERS)
    }

    /// A read of `mcycle` by `issue` sees the cycles before that instruction, plus this. A write takes effect a cycle
    /// later. Of `outcome`, only the fetch misses matter.
    pub fn counter_delay(&self, pipeline: &Pipeline, issue: &Issue, outcome: &Outcome) -> u32 {
        let delay = match self.stages.model {
            Model::InOrder => in_order::counter_delay(self, &pipeline.in_order(), issue, outcome),
            Model::ThreeStage => three_stage::counter_delay(self, pipeline.three_stage(), issue),
            Model::FiveStage => five_stage::counter_delay(self, pipeline.five_stage(), issue, outcome),
        };
        delay + u32::from(self.stages.counter_offset)
    }
}
