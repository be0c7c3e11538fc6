//! Fetches code and adds it to the graph, a straight run at a time.

use smallvec::SmallVec;
use tickrv_float::Rounding;
use tickrv_isa::{Class, Decoded, length_of};
use tickrv_timing::{Issue, Outcome};

use crate::float::FloatMode;
use crate::graph::{Choice, EdgeId, Key, NO_EDGE, Shape, Step, StepId};
use crate::interpreter::Op;
use crate::memory::{Memory, RegionKind};
use crate::words::{Word, direct_target};
use crate::{AccessFault, Illegal, Machine, Meter, Trap, TrapDetail, cause};

/// A run is paid for in advance, so near a deadline a long one would have to go by the general path.
const MAX_RUN: usize = 48;

/// An instruction's bits, and the wait states of the memory that holds it.
pub(crate) fn fetch(memory: &Memory, pc: u32) -> Result<(u32, u8), Trap> {
    let halfword = |address: u32| {
        let fault = match memory.region_at(address).map(|region| region.kind) {
            Some(RegionKind::Memory { fetch_wait, .. }) => {
                let bytes = memory.bytes(address, 2);
                return Ok((u32::from(u16::from_le_bytes([bytes[0], bytes[1]])), fetch_wait));
            }
            Some(RegionKind::Device(_)) => AccessFault::Device,
            None => AccessFault::Unmapped,
        };
        Err(Trap { cause: cause::FETCH_FAULT, pc, value: address, detail: TrapDetail::Access(fault) })
    };
    // Only an entry point or a debugger can make the pc odd.
    if pc & 1 != 0 {
        return Err(Trap { cause: cause::MISALIGNED_FETCH, pc, value: pc, detail: TrapDetail::None });
    }
    let (low, wait) = halfword(pc)?;
    let high = if length_of(low) == 4 { halfword(pc.wrapping_add(2))?.0 } else { 0 };
    Ok((high << 16 | low, wait))
}

pub(crate) fn illegal(pc: u32, bits: u32, why: Illegal) -> Trap {
    Trap { cause: cause::ILLEGAL_INSTRUCTION, pc, value: bits, detail: TrapDetail::Illegal(why) }
}

impl Machine {
    /// The step for `key`, decoded if need be.
    pub fn step_for(&mut self, key: Key) -> StepId {
        self.graph.step_at(key).unwrap_or_else(|| self.decode_run(key))
    }

    fn decode_run(&mut self, mut key: Key) -> StepId {
        let first = self.graph.steps.len();
        let loop_heads = self.short_loop_heads(key, MAX_RUN);
        loop {
            let id = self.graph.steps.len() as StepId;
            let op = self.add_step(key, loop_heads.contains(&key.pc()));
            self.graph.push_op(op, id);
            let step = self.graph.step(id);
            if step.shape != Shape::Straight || !op.is_native {
                break;
            }
            key = self.graph.edge(step.edges[0]).next;
            let is_observed = self.graph.edge(step.edges[0]).transfer.is_some();
            if is_observed || self.graph.step_at(key).is_some() || self.graph.steps.len() - first == MAX_RUN {
                self.graph.push_op(Op::goto(step.edges[0]), id);
                break;
            }
        }
        for index in (first..self.graph.steps.len() - 1).rev() {
            let (edge, next) = (self.graph.steps[index].edges[0], index as StepId + 1);
            self.graph.steps[index].ahead = self.graph.edge(edge).cost + self.graph.step(next).ahead;
            self.graph.link(edge, next);
        }
        if self.system.memory.window_changed {
            // Compiled code must not run on with the old window.
            self.system.clock.set_deadline(0);
        }
        first as StepId
    }

    /// Fetches an instruction that the graph will depend on.
    fn fetch_as_code(&mut self, pc: u32) -> Result<(u32, u8), Trap> {
        let (bits, wait) = fetch(&self.system.memory, pc)?;
        for offset in (0..length_of(bits)).step_by(2) {
            self.system.memory.mark_code(pc.wrapping_add(offset.into()));
        }
        Ok((bits, wait))
    }

    /// Adds one step, with the edges that it usually takes, and gives its native form.
    fn add_step(&mut self, key: Key, heads_loop: bool) -> Op {
        let (pc, float) = (key.pc(), self.graph.context(key).float);
        let fetched = self.fetch_as_code(pc);
        let (bits, fetch_wait) = fetched.unwrap_or_default();
        let result = fetched.and_then(|_| self.word(bits, float).copied().map_err(|why| illegal(pc, bits, why)));
        let mut step = Step {
            key,
            bits,
            decoded: result.map(|word| word.decoded),
            issue: Issue {
                class: Class::Illegal,
                sources: [None; 3],
                destination: None,
                address: pc,
                length: length_of(bits),
                fetch_wait,
                csr: None,
                fall_through: None,
                own_latency: false,
                unused_source: None,
            },
            shape: Shape::General,
            rounding: result.map_or(Rounding::NearestEven, |word| word.rounding),
            edges: SmallVec::new(),
            off_window: 0,
            irregular: 0,
            entry: None,
            may_idle: heads_loop && self.may_idle(pc, float),
            is_breakpoint: self.system.watch.breakpoints.contains(&pc),
            op: self.graph.op_steps.len() as u32,
            ahead: Meter(0),
        };
        let mut op = None;
        let mut choices: SmallVec<[Choice; 2]> = SmallVec::new();
        if let Ok(word) = &result {
            self.extensions_used = self.extensions_used | word.needs;
            self.describe(&mut step.issue, word, float);
            let target = (word.shape == Shape::Branch).then(|| direct_target(&self.isa, &word.decoded, pc)).flatten();
            let is_misaligned = target.is_some_and(|target| target & self.system.misaligned_pc != 0);
            step.shape = if is_misaligned { Shape::General } else { word.shape };
            let is_watched = step.may_idle || step.is_breakpoint || self.tracks_stack() && step.moves_stack();
            let usual = Choice {
                outcome: self.outcome_in_window(word.accesses_memory),
                next_pc: pc.wrapping_add(word.decoded.length.into()),
                float,
            };
            if matches!(step.shape, Shape::Straight | Shape::Branch) {
                choices.push(usual);
            }
            if let (Shape::Branch, Some(next_pc)) = (step.shape, target) {
                choices.push(Choice { outcome: Outcome { taken: true, ..usual.outcome }, next_pc, float });
            }
            if matches!(step.shape, Shape::Straight | Shape::Branch | Shape::Indirect) && !is_watched {
                op = word.op.map(|op| op.at(pc));
            }
        }
        let id = self.graph.steps.len() as StepId;
        self.graph.steps.push(step);
        self.graph.index.insert(key, id);
        let mut op = op.unwrap_or(Op::LEAVE);
        op.edge = if choices.is_empty() { NO_EDGE } else { self.graph.edges.len() as EdgeId };
        for choice in choices {
            self.add_edge(id, choice);
        }
        op
    }

    /// The outcome of an instruction that does not jump, and whose accesses fall in the window.
    pub fn usual_outcome(&self, decoded: &Decoded) -> Outcome {
        let body = self.isa.behaviour(decoded.id).1;
        self.outcome_in_window(body.loads() || body.stores())
    }

    fn outcome_in_window(&self, accesses_memory: bool) -> Outcome {
        let data_wait = if accesses_memory { self.system.memory.window().data_wait } else { 0 };
        Outcome { data_wait, ..Outcome::default() }
    }

    /// Fills in what the timing model wants to know of a legal instruction.
    fn describe(&mut self, issue: &mut Issue, word: &Word, float: FloatMode) {
        let Word { class, sources, unused_source, destination, csr, own_latency, .. } = *word;
        *issue = Issue { class, sources, unused_source, destination, csr, own_latency, ..*issue };
        if class == Class::Branch {
            let next = self.fetch_as_code(issue.address.wrapping_add(issue.length.into()));
            let next = next.ok().and_then(|(bits, _)| Some(self.word(bits, float).ok()?.class));
            issue.fall_through = Some(next.unwrap_or(Class::Illegal));
        }
    }
}
