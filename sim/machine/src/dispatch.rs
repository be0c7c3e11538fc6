//! Drives the interpreter: chooses between its fast path and the slow path, and pauses where the JIT wants it to.

use std::sync::atomic::{AtomicU64, Ordering};

use tickrv_timing::{Cost, Outcome};

use crate::execute::{Effects, Execution};
use crate::graph::{EdgeId, EdgeLabel, Graph, InsnId, Key, Shape};
use crate::interpreter::{self, Exit, Stretch};
use crate::{Budget, Machine, Retired, Stop};

/// Where [`Machine::interpret`] is to pause.
#[derive(Clone, Copy, Debug)]
pub struct Leg {
    /// On arrival here by an indirect jump. An odd address never comes.
    pub return_to: u32,
    /// At the first backward jump, call or indirect jump from this cycle on.
    pub sample_at: u64,
    /// Whether to pass by compiled code that begins at the very first instruction.
    pub must_advance: bool,
    /// Whether to pause at every instruction, and not only after jumps, from `sample_at` on.
    pub sample_anywhere: bool,
}

impl Leg {
    pub const ENDLESS: Self = Self { return_to: 1, sample_at: u64::MAX, must_advance: false, sample_anywhere: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    Stopped(Stop),
    /// The compiled code with this number begins at the pc, and there is time to enter it.
    Entry(u32),
    Returned,
    /// The pc is at this instruction, a good place for compiled code to begin.
    Sample(InsnId),
    /// All compiled code is out of date.
    Stale,
}

/// How the interpreter came to the pc.
enum Way {
    Along(EdgeId),
    At(InsnId),
    Unknown,
}

/// What the JIT needs of a machine.
impl Machine {
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn graph_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }

    /// Changes whenever code compiled from the graph or the fast range becomes out of date.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// A number that no other machine has had, and that changes when another JIT takes this one over.
    pub fn lease(&self) -> u64 {
        self.lease
    }

    pub fn renew_lease(&mut self) -> u64 {
        static LEASES: AtomicU64 = AtomicU64::new(1);
        self.lease = LEASES.fetch_add(1, Ordering::Relaxed);
        self.lease
    }

    /// The cycles that were not skipped over.
    #[inline]
    pub fn awake_cycles(&self) -> u64 {
        self.cycles() - self.slept - self.skipped
    }

    #[inline]
    pub fn position(&self) -> (Key, Budget) {
        (self.key, self.system.clock.budget)
    }

    /// Takes over from compiled code.
    #[inline]
    pub fn set_position(&mut self, key: Key, budget: Budget) {
        (self.key, self.system.clock.budget) = (key, budget);
        if self.tally.is_some() {
            self.drain_trace();
        }
    }

    /// The cost and the next key if an instruction that does not jump were to end in `outcome`.
    pub fn transition(&mut self, id: InsnId, outcome: Outcome) -> (Budget, Key) {
        let insn = self.graph.insn(id);
        let next_pc = insn.key.pc().wrapping_add(insn.issue.length.into());
        self.graph.transition(&self.core, id, EdgeLabel { outcome, next_pc, float: self.graph.context(insn.key).float })
    }

    /// The bits that must be clear in a jump's target.
    pub fn misaligned_pc(&self) -> u32 {
        self.system.misaligned_pc
    }

    /// Call before a run of [`Self::interpret`]s.
    pub fn begin_run(&mut self, max_cycles: u64) {
        self.max_cycles = max_cycles;
        self.system.clock.set_deadline(0);
    }

    /// Call after it.
    pub fn end_run(&mut self) {
        self.system.stop = self.system.stop.filter(|&stop| stop != Stop::Breakpoint);
        self.settle_tally();
        if let Some((cycles, instructions)) = self.system.htif.as_mut().and_then(|htif| htif.exit_counts.take()) {
            self.system.clock.set(cycles, instructions);
            self.tally.iter_mut().for_each(|tally| tally.date_back());
            self.observer.iter_mut().for_each(|observer| observer.ended_earlier());
        }
        self.system.host.flush();
    }

    /// Runs the instruction at the pc, for which there is time, by the slow path.
    #[inline]
    pub fn run_slow(&mut self, id: InsnId) {
        if !self.graph.insn(id).may_stop() || self.may_pass(id) {
            self.execute(id, None);
        }
    }

    /// Whether an instruction that `may_stop` is to run now.
    fn may_pass(&mut self, id: InsnId) -> bool {
        let insn = self.graph.insn(id);
        if insn.is_breakpoint && self.system.stops_at_breakpoint() {
            return false;
        }
        !insn.may_idle || self.arrive_at_loop(id, !self.system.has_stops())
    }

    pub fn interpret(&mut self, leg: Leg) -> Pause {
        let generation = self.generation;
        let mut may_enter = !leg.must_advance;
        let mut way = Way::Unknown;
        loop {
            if !self.system.clock.budget.has_time() || self.graph.is_full() {
                let key = self.key;
                if let Err(stop) = self.handle_events(None) {
                    return Pause::Stopped(stop);
                }
                if self.key != key || self.generation != generation {
                    way = Way::Unknown;
                }
            }
            let (id, edge) = match way {
                Way::Along(edge) => (self.target(edge), Some(edge)),
                Way::At(id) => (id, None),
                Way::Unknown => (self.insn_for(self.key), None),
            };
            if std::mem::take(&mut self.system.memory.fast_range_changed) {
                self.forget_code();
            }
            if self.generation != generation {
                return Pause::Stale;
            }
            let (insn, budget) = (self.graph.insn(id), self.system.clock.budget);
            let from = edge.map(|edge| self.graph.insn(self.graph.edge(edge).from));
            if insn.key.pc() == leg.return_to && from.is_some_and(|from| from.shape == Shape::Indirect) {
                return Pause::Returned;
            }
            match insn.entry {
                Some((code, margin)) if may_enter && (budget + margin).has_time() => return Pause::Entry(code),
                None if self.cycles() >= leg.sample_at
                    && may_enter
                    && (leg.sample_anywhere || from.is_some_and(|from| from.leads_to_anchor(insn.key.pc()))) =>
                {
                    return Pause::Sample(id);
                }
                _ => may_enter = true,
            }
            // An instruction that the fast path has just left is not for it to try again.
            let is_fast = self.graph.ops[insn.op as usize].is_fast && !matches!(way, Way::At(_));
            way = if is_fast && (budget + insn.ahead).has_time() && !leg.sample_anywhere {
                self.run_fast(id, leg)
            } else if insn.may_stop() && !self.may_pass(id) {
                Way::Unknown
            } else {
                self.execute(id, None).map_or(Way::Unknown, Way::Along)
            };
        }
    }

    /// The instruction that an edge leads to.
    #[inline]
    pub(crate) fn target(&mut self, edge: EdgeId) -> InsnId {
        self.graph.edge(edge).target.unwrap_or_else(|| {
            let target = self.insn_for(self.key);
            self.graph.link(edge, target);
            target
        })
    }

    fn run_fast(&mut self, first: InsnId, leg: Leg) -> Way {
        // The fast path stops at a sample as it would at a deadline.
        let clock = &mut self.system.clock;
        let early = (-clock.budget.cycles() as u64).saturating_sub(leg.sample_at.saturating_sub(clock.cycles()));
        let early = Budget::cost(early as u32, 0);
        let mut budget = clock.budget + early;
        let stretch = Stretch { first, misaligned_pc: self.system.misaligned_pc, return_to: leg.return_to };
        let exit = interpreter::run(&mut self.graph, &mut self.system.memory, &mut budget, stretch);
        self.system.clock.budget = budget - early;
        match exit {
            Exit::Along(edge) => Way::Along(self.follow(edge)),
            Exit::NoEdge(id, label) => {
                let edge = self.add_edge(id, label);
                Way::Along(self.follow(edge))
            }
            Exit::Before(id) => {
                let insn = self.graph.insn(id);
                self.key = insn.key;
                Way::At(id)
            }
        }
    }

    #[inline]
    pub(crate) fn follow(&mut self, id: EdgeId) -> EdgeId {
        let link = &mut self.graph.links[id as usize];
        link.count = link.count.wrapping_add(1);
        let edge = self.graph.edge(id);
        (self.key, self.system.clock.budget) = (edge.next, self.system.clock.budget + edge.cost);
        self.report_edge(id, self.cycles());
        id
    }

    /// Runs one instruction by the slow path, and gives its edge unless the run cannot go on.
    pub(crate) fn execute(&mut self, id: InsnId, mut record: Option<&mut Retired>) -> Option<EdgeId> {
        let Self { system, isa, core, graph, .. } = self;
        let insn = graph.insn(id);
        let mut effects = Effects::default();
        let pipeline = &graph.context(insn.key).pipeline;
        let result = Execution { system, isa, core, insn, pipeline, record: record.as_deref_mut() }.run(&mut effects);
        if self.tracks_stack() && self.graph.insn(id).moves_stack() {
            self.note_stack();
        }
        let insn = &mut self.graph.insns[id as usize];
        insn.off_range = insn.off_range.saturating_add(effects.off_range.into());
        insn.irregular = insn.irregular.saturating_add(effects.irregular.into());
        if let Err(trap) = result {
            let Some(handler) = (!effects.is_watched).then(|| self.enter_handler(trap)).flatten() else {
                self.reschedule();
                return None;
            };
            let outcome = Outcome { trapped: true, taken: false, ..effects.outcome };
            effects = Effects { outcome, next_pc: handler, reschedules: true, ..effects };
        }
        let label = EdgeLabel { outcome: effects.outcome, next_pc: effects.next_pc, float: self.system.csrs.float };
        let edge = self.graph.find_edge(id, label).unwrap_or_else(|| self.add_edge(id, label));
        if let Some(record) = record {
            let insn = self.graph.insn(id);
            let was_fetched = !insn.decoded.is_err_and(|trap| trap.cause <= crate::cause::FETCH_FAULT);
            (record.bits, record.length) = (insn.bits, if was_fetched { insn.issue.length } else { 0 });
            record.trap = result.err();
        }
        self.follow(edge);
        if effects.reschedules || self.system.memory.code_changed {
            self.reschedule();
        }
        Some(edge)
    }

    /// An edge's cycles, by cause.
    pub fn cost_of(&self, edge: EdgeId) -> Cost {
        let edge = self.graph.edge(edge);
        let insn = self.graph.insn(edge.from);
        self.core.step(&mut self.graph.context(insn.key).pipeline.clone(), &insn.issue, &edge.outcome)
    }

    /// Interprets until the guest stops or the cycle count reaches `max_cycles`.
    pub fn run(&mut self, max_cycles: u64) -> Stop {
        self.begin_run(max_cycles);
        if self.graph.has_entries() {
            self.forget_code();
        }
        loop {
            if let Pause::Stopped(stop) = self.interpret(Leg::ENDLESS) {
                self.end_run();
                return stop;
            }
        }
    }
}
