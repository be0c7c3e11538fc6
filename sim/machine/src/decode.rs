//! Fetches code and adds it to the graph, a straight run at a time.

use smallvec::SmallVec;
use tickrv_float::Rounding;
use tickrv_isa::{Class, Decoded, length_of};
use tickrv_timing::{Issue, Outcome};

use crate::float::FloatMode;
use crate::graph::{EdgeId, EdgeLabel, Insn, InsnId, Key, NO_EDGE, Shape};
use crate::interpreter::Op;
use crate::memory::{Memory, RegionKind};
use crate::words::{DecodedWord, direct_target};
use crate::{AccessFault, Budget, Illegal, Machine, Trap, TrapDetail, cause};

/// A run is paid for in advance, so near a deadline a long one would have to go by the slow path.
const MAX_BLOCK: usize = 48;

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
    /// The instruction for `key`, decoded if need be.
    pub fn insn_for(&mut self, key: Key) -> InsnId {
        self.graph.insn_at(key).unwrap_or_else(|| self.decode_block(key))
    }

    fn decode_block(&mut self, mut key: Key) -> InsnId {
        let first = self.graph.insns.len();
        let loop_heads = self.short_loop_heads(key, MAX_BLOCK);
        loop {
            let id = self.graph.insns.len() as InsnId;
            let op = self.add_insn(key, loop_heads.contains(&key.pc()));
            self.graph.push_op(op, id);
            let insn = self.graph.insn(id);
            if insn.shape != Shape::Straight || !op.is_fast {
                break;
            }
            key = self.graph.edge(insn.edges[0]).next;
            let is_observed = self.graph.edge(insn.edges[0]).transfer.is_some();
            if is_observed || self.graph.insn_at(key).is_some() || self.graph.insns.len() - first == MAX_BLOCK {
                self.graph.push_op(Op::goto(insn.edges[0]), id);
                break;
            }
        }
        for index in (first..self.graph.insns.len() - 1).rev() {
            let (edge, next) = (self.graph.insns[index].edges[0], index as InsnId + 1);
            self.graph.insns[index].ahead = self.graph.edge(edge).cost + self.graph.insn(next).ahead;
            self.graph.link(edge, next);
        }
        if self.system.memory.fast_range_changed {
            // Compiled code must not run on with the old fast range.
            self.system.clock.set_deadline(0);
        }
        first as InsnId
    }

    /// Fetches an instruction that the graph will depend on.
    fn fetch_as_code(&mut self, pc: u32) -> Result<(u32, u8), Trap> {
        let (bits, wait) = fetch(&self.system.memory, pc)?;
        for offset in (0..length_of(bits)).step_by(2) {
            self.system.memory.mark_code(pc.wrapping_add(offset.into()));
        }
        Ok((bits, wait))
    }

    /// Adds one instruction, with the edges that it usually takes, and gives its fast-path handler.
    fn add_insn(&mut self, key: Key, heads_loop: bool) -> Op {
        let (pc, float) = (key.pc(), self.graph.context(key).float);
        let fetched = self.fetch_as_code(pc);
        let (bits, fetch_wait) = fetched.unwrap_or_default();
        let result = fetched.and_then(|_| self.word(bits, float).copied().map_err(|why| illegal(pc, bits, why)));
        let mut insn = Insn {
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
            shape: Shape::Slow,
            rounding: result.map_or(Rounding::NearestEven, |word| word.rounding),
            edges: SmallVec::new(),
            off_range: 0,
            irregular: 0,
            entry: None,
            may_idle: heads_loop && self.may_idle(pc, float),
            is_breakpoint: self.system.watch.breakpoints.contains(&pc),
            op: self.graph.op_insns.len() as u32,
            ahead: Budget(0),
        };
        let mut op = None;
        let mut labels: SmallVec<[EdgeLabel; 2]> = SmallVec::new();
        if let Ok(word) = &result {
            self.extensions_used = self.extensions_used | word.needs;
            self.describe(&mut insn.issue, word, float);
            let target = (word.shape == Shape::Branch).then(|| direct_target(&self.isa, &word.decoded, pc)).flatten();
            let is_misaligned = target.is_some_and(|target| target & self.system.misaligned_pc != 0);
            insn.shape = if is_misaligned { Shape::Slow } else { word.shape };
            let is_watched = insn.may_idle || insn.is_breakpoint || self.tracks_stack() && insn.moves_stack();
            let usual = EdgeLabel {
                outcome: self.outcome_in_fast_range(word.accesses_memory),
                next_pc: pc.wrapping_add(word.decoded.length.into()),
                float,
            };
            if matches!(insn.shape, Shape::Straight | Shape::Branch) {
                labels.push(usual);
            }
            if let (Shape::Branch, Some(next_pc)) = (insn.shape, target) {
                labels.push(EdgeLabel { outcome: Outcome { taken: true, ..usual.outcome }, next_pc, float });
            }
            if matches!(insn.shape, Shape::Straight | Shape::Branch | Shape::Indirect) && !is_watched {
                op = word.op.map(|op| op.at(pc));
            }
        }
        let id = self.graph.insns.len() as InsnId;
        self.graph.insns.push(insn);
        self.graph.index.insert(key, id);
        let mut op = op.unwrap_or(Op::LEAVE);
        op.edge = if labels.is_empty() { NO_EDGE } else { self.graph.edges.len() as EdgeId };
        for label in labels {
            self.add_edge(id, label);
        }
        op
    }

    /// The outcome of an instruction that does not jump, and whose accesses fall in the fast range.
    pub fn usual_outcome(&self, decoded: &Decoded) -> Outcome {
        let body = self.isa.behaviour(decoded.id).1;
        self.outcome_in_fast_range(body.loads() || body.stores())
    }

    fn outcome_in_fast_range(&self, accesses_memory: bool) -> Outcome {
        let data_wait = if accesses_memory { self.system.memory.fast_range().data_wait } else { 0 };
        Outcome { data_wait, ..Outcome::default() }
    }

    /// Fills in what the timing model wants to know of a legal instruction.
    fn describe(&mut self, issue: &mut Issue, word: &DecodedWord, float: FloatMode) {
        let DecodedWord { class, sources, unused_source, destination, csr, own_latency, .. } = *word;
        *issue = Issue { class, sources, unused_source, destination, csr, own_latency, ..*issue };
        if class == Class::Branch {
            let next = self.fetch_as_code(issue.address.wrapping_add(issue.length.into()));
            let next = next.ok().and_then(|(bits, _)| Some(self.word(bits, float).ok()?.class));
            issue.fall_through = Some(next.unwrap_or(Class::Illegal));
        }
    }
}
