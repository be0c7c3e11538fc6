//! Drives the interpreter: chooses between its fast path and its slow path, and pauses where the JIT wants it to.

use tickrv_timing::{Cost, Outcome};

use crate::execute::{Effects, Execution};
use crate::graph::{EdgeId, EdgeLabel, InsnId, flag};
use crate::interpreter::{self, FastExit, Stretch};
use crate::{Budget, Machine, Retired, Stop};

/// Code that a run, an interrupt or compiled code comes to is hot this many times sooner than an edge, since each such
/// arrival costs far more.
const ARRIVAL_WEIGHT: u32 = 8;

/// Where [`Machine::interpret`] is to pause.
#[derive(Clone, Copy, Debug)]
pub struct Pauses {
    /// The time that compiled code needs in hand. With less, it does not pause.
    pub margin: Budget,
    /// Each time that an edge has been taken this often: a power of two, or 0 for never.
    pub threshold: u32,
    /// Whether to run the first instruction by the slow path, whatever begins there.
    pub must_advance: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    Stopped(Stop),
    /// Compiled code begins at the pc.
    Entry,
    /// The pc is at this instruction, which is worth compiling.
    Hot(InsnId),
    /// Some or all compiled code is out of date.
    Stale,
}

/// How the interpreter came to the pc.
#[derive(Clone, Copy)]
enum Arrival {
    Along(EdgeId),
    /// The fast path has stopped before this instruction.
    At(InsnId),
    Unknown,
}

impl Machine {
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

    /// Whether some of an instruction's micro-operations have run, and not all.
    #[inline]
    pub(crate) fn is_mid_instruction(&self) -> bool {
        self.graph.context(self.key).micro_op != 0
    }

    /// Whether to handle events before anything more runs. Only a stop comes between micro-operations.
    #[inline]
    pub(crate) fn has_events(&self) -> bool {
        (!self.system.clock.budget.has_time() || self.graph.is_full())
            && (!self.is_mid_instruction() || self.system.stop.is_some())
    }

    /// Runs the instruction at the pc, for which there is time, by the slow path.
    #[inline]
    pub fn run_slow(&mut self, id: InsnId) -> Option<EdgeId> {
        let flags = self.graph.row(id).flags;
        let is_stopped = flags & flag::BREAKPOINT != 0 && self.system.stops_at_breakpoint()
            || flags & flag::MAY_IDLE != 0 && !self.arrive_at_loop(id, !self.system.has_stops());
        if is_stopped { None } else { self.repeat_device_access(id).or_else(|| self.execute(id, None)) }
    }

    pub fn interpret(&mut self, Pauses { margin, threshold, mut must_advance }: Pauses) -> Pause {
        let (generation, hot_mask) = (self.generation, threshold.wrapping_sub(1));
        let mut arrival = Arrival::Unknown;
        loop {
            if self.has_events() {
                let key = self.key;
                if let Err(stop) = self.handle_events(None) {
                    return Pause::Stopped(stop);
                }
                if self.key != key || self.generation != generation {
                    arrival = Arrival::Unknown;
                }
            }
            let (id, is_hot) = match arrival {
                Arrival::Along(edge) => (self.target(edge), self.graph.edges[edge.index()].count & hot_mask == 0),
                Arrival::At(id) if self.graph.row(id).flags & flag::STALE == 0 => (id, false),
                Arrival::At(_) => {
                    self.graph.note_stale_arrival();
                    arrival = Arrival::Unknown;
                    continue;
                }
                Arrival::Unknown => {
                    let id = self.insn_for(self.key);
                    let arrivals = &mut self.graph.insns[id.index()].arrivals;
                    *arrivals = arrivals.wrapping_add((!must_advance).into());
                    (id, u32::from(*arrivals) & (hot_mask / ARRIVAL_WEIGHT) == 0)
                }
            };
            if std::mem::take(&mut self.system.memory.outdates_compiled_code) {
                self.forget_code();
            }
            if self.generation != generation || !self.graph.rewritten.is_empty() {
                return Pause::Stale;
            }
            let (row, budget) = (self.graph.row(id), self.system.clock.budget);
            if !must_advance && threshold != 0 && (budget + margin).has_time() {
                if row.flags & flag::ENTRY != 0 {
                    return Pause::Entry;
                } else if is_hot {
                    return Pause::Hot(id);
                }
            }
            // An instruction that the fast path has just left is not for it to try again.
            let is_refused = std::mem::take(&mut must_advance) || matches!(arrival, Arrival::At(_)) && row.is_fast();
            let stretch = Stretch { first: id, misaligned_pc: self.system.misaligned_pc, hot_mask };
            arrival = if row.is_fast() && !is_refused && (budget + row.ahead()).has_time() {
                self.run_fast(stretch)
            } else if row.flags & flag::HAS_HANDLER != 0
                && !is_refused
                && let Some(edge) = self.run_one(id)
            {
                Arrival::Along(edge)
            } else {
                self.run_slow(id).map_or(Arrival::Unknown, Arrival::Along)
            };
        }
    }

    /// The instruction that the edge just taken leads to.
    #[inline]
    pub(crate) fn target(&mut self, edge: EdgeId) -> InsnId {
        let known = self.graph.edges[edge.index()].target;
        if self.graph.insns.get(known.index()).is_some_and(|row| row.flags & flag::STALE == 0) {
            return known;
        }
        let target = self.insn_for(self.key);
        self.graph.link(edge, target);
        target
    }

    /// Runs one instruction by its handler, unless it needs the slow path.
    #[inline]
    fn run_one(&mut self, id: InsnId) -> Option<EdgeId> {
        let ran = interpreter::run_one(&self.graph, &mut self.system.memory, id, self.system.misaligned_pc)?;
        let edge = ran.unwrap_or_else(|label| self.add_edge(id, label));
        Some(self.follow(edge))
    }

    fn run_fast(&mut self, stretch: Stretch) -> Arrival {
        let system = &mut self.system;
        match interpreter::run(&mut self.graph, &mut system.memory, &mut system.clock.budget, stretch) {
            FastExit::Along(edge) => Arrival::Along(self.follow(edge)),
            FastExit::NoEdge(id, label) => {
                let edge = self.add_edge(id, label);
                Arrival::Along(self.follow(edge))
            }
            FastExit::Before(id) => {
                self.key = self.graph.row(id).key;
                Arrival::At(id)
            }
        }
    }

    #[inline]
    pub(crate) fn follow(&mut self, id: EdgeId) -> EdgeId {
        let count = &mut self.graph.edges[id.index()].count;
        *count = count.wrapping_add(1);
        let edge = self.graph.edge(id);
        (self.key, self.system.clock.budget) = (edge.next, self.system.clock.budget + edge.cost);
        if edge.transfer.is_some() {
            self.report_edge(id, self.cycles());
        }
        id
    }

    /// Runs one instruction by the slow path, and gives its edge unless the run cannot go on.
    pub(crate) fn execute(&mut self, id: InsnId, mut record: Option<&mut Retired>) -> Option<EdgeId> {
        let Self { system, isa, core, board, graph, .. } = self;
        let insn = &graph.insn(id);
        let mut effects = Effects::default();
        let pipeline = &graph.context(insn.key).pipeline;
        let result =
            Execution { system, isa, core, board, insn, pipeline, record: record.as_deref_mut() }.run(&mut effects);
        if insn.moves_stack && self.tracks_stack() {
            self.note_stack();
        }
        self.graph.note_accesses(id, effects.accesses);
        if let Err(trap) = result {
            let is_stopped = effects.is_watched || self.system.stops_at_return(trap.pc);
            let Some(handler) = (!is_stopped).then(|| self.enter_handler(trap)).flatten() else {
                self.reschedule();
                return None;
            };
            let outcome = Outcome { trapped: true, taken: false, ..effects.outcome };
            effects = Effects { outcome, next_pc: handler, reschedules: true, ..effects };
        }
        if self.core.has_side_state() {
            self.consult_side_state(id, effects.access, &mut effects.outcome);
        }
        let label =
            EdgeLabel { outcome: effects.outcome, next_pc: effects.next_pc, flags: self.system.translation_flags() };
        let edge = self.graph.find_edge(id, label).unwrap_or_else(|| self.add_edge(id, label));
        if let Some(record) = record {
            let insn = self.graph.insn(id);
            let was_fetched = !insn.decoded.is_err_and(|trap| trap.cause <= crate::cause::FETCH_FAULT)
                && !result.is_err_and(|trap| trap.cause == crate::cause::FETCH_FAULT);
            (record.bits, record.length) = (insn.bits, if was_fetched { insn.issue.length } else { 0 });
            record.trap = result.err();
        }
        if let Some(access) = effects.device {
            self.note_device_access(id, access, edge);
        }
        self.follow(edge);
        if effects.reschedules || self.system.memory.has_changed_code() {
            self.reschedule();
        }
        Some(edge)
    }

    /// An edge's cycles, by cause.
    pub fn cost_of(&self, edge: EdgeId) -> Cost {
        let edge = self.graph.edge(edge);
        let insn = self.graph.insn(edge.from);
        self.core.step(&mut self.graph.context(insn.key).pipeline.clone(), &insn.placed_issue(), &edge.outcome)
    }

    /// Interprets until the guest stops or the cycle count reaches `max_cycles`.
    pub fn run(&mut self, max_cycles: u64) -> Stop {
        self.begin_run(max_cycles);
        if self.graph.has_entries {
            self.forget_code();
        }
        loop {
            if let Pause::Stopped(stop) =
                self.interpret(Pauses { margin: Budget(0), threshold: 0, must_advance: false })
            {
                self.end_run();
                return stop;
            }
        }
    }
}
