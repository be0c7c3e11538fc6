//! Fetches code and adds it to the graph, a basic block at a time.

use tickrv_isa::{Class, Decoded, length_of};
use tickrv_timing::Outcome;

use crate::float::FloatMode;
use crate::graph::{Context, EdgeLabel, InsnId, Key, Shape, Surroundings, end_of, flag};
use crate::memory::{Memory, RegionKind};
use crate::words::DecodedWord;
use crate::{AccessFault, Illegal, Machine, RightsId, Trap, TrapDetail, cause};

/// A block is paid for in advance, so near a deadline a long one would have to go by the slow path.
const MAX_BLOCK: usize = 48;

/// An instruction's bits, and the wait states of the memory that holds it.
#[inline]
pub(crate) fn fetch(memory: &Memory, pc: u32) -> Result<(u32, u8), Trap> {
    match memory.region_at(pc).filter(|region| pc & 1 == 0 && u64::from(pc) + 4 <= region.end).map(|it| it.kind) {
        Some(RegionKind::Memory { fetch_wait, .. }) => {
            let word = u32::from_le_bytes(memory.bytes(pc, 4).try_into().expect("four bytes"));
            Ok((if length_of(word) == 4 { word } else { word & 0xffff }, fetch_wait))
        }
        _ => fetch_by_halves(memory, pc),
    }
}

#[cold]
fn fetch_by_halves(memory: &Memory, pc: u32) -> Result<(u32, u8), Trap> {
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
    pub(crate) fn insn_for(&mut self, key: Key) -> InsnId {
        self.graph.insn_at(key).unwrap_or_else(|| self.decode_block(key))
    }

    fn decode_block(&mut self, mut key: Key) -> InsnId {
        let first = InsnId::new(self.graph.insns.len());
        let loop_heads = self.short_loop_heads(key, MAX_BLOCK);
        let last = loop {
            let id = self.add_insn(key, loop_heads.contains(&key.pc()));
            let insn = self.graph.insn(id);
            if insn.shape != Shape::Straight || insn.flags & flag::HAS_HANDLER == 0 {
                break id;
            }
            let edge = self.graph.edge(insn.usual_edge(false));
            key = edge.next;
            let is_long = id.index() + 1 - first.index() == MAX_BLOCK;
            if is_long || edge.transfer.is_some() || self.graph.insn_at(key).is_some() {
                self.graph.end_block();
                break id;
            }
        };
        self.graph.finish_block(first, last);
        if self.system.memory.outdates_compiled_code {
            // Compiled code must not run on with the old bounds.
            self.system.clock.set_deadline(0);
        }
        first
    }

    /// Fetches an instruction that the graph will depend on.
    #[inline]
    pub(crate) fn fetch_as_code(&mut self, pc: u32) -> Result<(u32, u8), Trap> {
        let (bits, wait) = fetch(&self.system.memory, pc)?;
        self.system.memory.mark_code(pc, length_of(bits));
        Ok((bits, wait))
    }

    /// Adds one instruction, with the edges that it usually takes.
    fn add_insn(&mut self, key: Key, heads_loop: bool) -> InsnId {
        let (pc, &Context { flags: translation, micro_op, .. }) = (key.pc(), self.graph.context(key));
        let float = translation.float;
        let fetched = self.fetch_as_code(pc);
        let (bits, fetch_wait) = fetched.unwrap_or_default();
        let lookahead = self.core.looks_ahead().then(|| self.look_ahead(pc, float));
        let mut surroundings = Surroundings { fetch_wait, fall_through: None, lookahead };
        let flag_if = |holds: bool, flag: u8| if holds { flag } else { 0 };
        let mut flags = flag_if(micro_op == 0 && heads_loop && self.may_idle(pc, float), flag::MAY_IDLE)
            | flag_if(micro_op == 0 && self.system.watch.breakpoints.contains(&pc), flag::BREAKPOINT);
        let number =
            match fetched.and_then(|_| self.word_id(bits, float, micro_op).map_err(|why| illegal(pc, bits, why))) {
                Ok(number) => number,
                Err(trap) => return self.graph.add_insn(key, Err((bits, trap)), &surroundings, flags),
            };
        let word = &self.graph.words[number];
        let DecodedWord { issue, written, shape, moves_stack, accesses_memory, uses_doubles, .. } = *word;
        let (has_op, target) =
            (word.op.is_some(), (shape == Shape::Branch).then(|| word.direct_target(&self.isa, pc)).flatten());
        if issue.class == Class::Branch {
            surroundings.fall_through = Some(self.class_at(pc.wrapping_add(issue.length.into()), float));
        }
        let is_misaligned = target.is_some_and(|target| target & self.system.misaligned_pc != 0);
        // The slow path finds which of the PMP's entries refuses the fetch.
        let will_trap = is_misaligned
            || translation.rights != RightsId::default()
                && !self.rights(translation.rights).may_execute(pc, issue.length);
        let shape = if will_trap { Shape::Slow } else { shape };
        let is_watched = flags != 0 || moves_stack && self.tracks_stack();
        let has_handler = has_op && matches!(shape, Shape::Straight | Shape::Branch | Shape::Indirect);
        flags |= flag_if(will_trap, flag::SLOW) | flag_if(has_handler && !is_watched, flag::HAS_HANDLER);
        self.instructions_used[usize::from(written)] = true;
        if uses_doubles {
            self.note_double();
        }
        let id = self.graph.add_insn(key, Ok(number), &surroundings, flags);
        let outcome = self.outcome_in_main_ram(accesses_memory);
        if matches!(shape, Shape::Straight | Shape::Branch) {
            self.add_edge(id, EdgeLabel { outcome, next_pc: end_of(key, &issue), flags: translation });
        }
        if let (Shape::Branch, Some(next_pc)) = (shape, target) {
            self.add_edge(id, EdgeLabel { outcome: Outcome { taken: true, ..outcome }, next_pc, flags: translation });
        }
        if self.core.has_side_state() && self.side_checks(id) != Default::default() {
            let flags = &mut self.graph.insns[id.index()].flags;
            *flags = *flags & !flag::HAS_HANDLER | flag::SIDE_CHECKS;
        }
        id
    }

    /// The outcome of an instruction that does not jump, and whose accesses fall in the main RAM.
    pub fn usual_outcome(&self, decoded: &Decoded) -> Outcome {
        let body = self.isa.behaviour(decoded.id).1;
        self.outcome_in_main_ram(body.loads() || body.stores())
    }

    pub(crate) fn outcome_in_main_ram(&self, accesses_memory: bool) -> Outcome {
        let data_wait = if accesses_memory { self.system.memory.main_wait() } else { 0 };
        Outcome { data_wait, ..Outcome::default() }
    }

    /// The graph then depends on that instruction too.
    fn class_at(&mut self, pc: u32, float: FloatMode) -> Class {
        let bits = self.fetch_as_code(pc).ok().map(|(bits, _)| bits);
        bits.and_then(|bits| Some(self.word(bits, float).ok()?.issue.class)).unwrap_or(Class::Illegal)
    }
}
