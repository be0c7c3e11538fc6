//! Finds loops that change nothing.
//!
//! A short loop that carries no register from one turn to the next is marked as it is decoded. On each arrival at it,
//! one turn is tried in a dry run. If that changes nothing, the guest is waiting: its turns are skipped up to the
//! deadline or, if nothing can end the wait, it is idle from this cycle on. Longer idle loops are caught by the same
//! dry run now and then.

use smallvec::SmallVec;
use tickrv_isa::{Class, Width, length_of};

use crate::decode::fetch;
use crate::dry_run::NotIdle;
use crate::float::FloatMode;
use crate::graph::{InsnId, Key, flag};
use crate::memory::{Region, RegionKind};
use crate::picorv32::InterruptUnit;
use crate::words::DecodedWord;
use crate::{Machine, Stop};

/// In instructions.
const SHORT_LOOP: usize = 16;
const LONG_LOOP: usize = 256;

/// Counts in [`Machine::working_loops`]. A loop that has left at its first look at a device this often in a row is not
/// worth further dry runs.
const WORKS: u8 = 32;

/// One turn of a loop that changes nothing.
struct Turn {
    instructions: u64,
    sleeps: bool,
    polls: bool,
}

/// An arrival at a loop that waits for an interrupt.
#[derive(Clone, Copy)]
pub(crate) struct Iteration {
    key: Key,
    cycles: u64,
    instructions: u64,
    /// The cycles of the turn that led to it, if that is known.
    period: Option<u64>,
}

impl Machine {
    /// The targets of short backward jumps that lie in, or just after, a block of `length` instructions from `start`.
    pub(crate) fn short_loop_heads(&mut self, start: Key, length: usize) -> SmallVec<[u32; 4]> {
        let (mut heads, float, start) = (SmallVec::new(), self.graph.context(start).flags.float, start.pc());
        // The rest of the memory that holds `start`. A loop that runs on into the next is no short one.
        let is_memory = |region: &&Region| matches!(region.kind, RegionKind::Memory { .. });
        let end = self.system.memory.region_at(start).filter(is_memory).map_or(0, |region| region.end);
        let (mut pc, mut left) = (start, length + SHORT_LOOP);
        while left > 0 && u64::from(pc) + 2 <= end {
            left -= 1;
            let bits = self.system.peek(pc, if u64::from(pc) + 4 <= end { Width::Word } else { Width::Half });
            let bits = if length_of(bits) == 4 { bits } else { bits & 0xffff };
            let is_jump = self.jump_opcodes >> (bits & 0x7f) & 1 != 0
                && self.jump_patterns.iter().any(|&(mask, pattern)| bits & mask == pattern);
            if is_jump && let Ok(id) = self.word_id(bits, float, 0) {
                let word = &self.graph.words[id];
                heads.extend(word.direct_target(&self.isa, pc).filter(|target| (start..=pc).contains(target)));
                if word.issue.class != Class::Branch {
                    break;
                }
                left = left.min(SHORT_LOOP);
            }
            pc = pc.wrapping_add(length_of(bits).into());
        }
        heads
    }

    /// Whether a short loop begins at `head` that carries no register from one turn to the next.
    pub(crate) fn may_idle(&self, head: u32, float: FloatMode) -> bool {
        if self.system.following.is_some() {
            return false;
        }
        let (mut pc, mut inputs, mut written) = (head, 0u64, 0u64);
        for _ in 0..SHORT_LOOP {
            let Some(word @ DecodedWord { decoded, .. }) = self.decode_at(pc, float) else { break };
            let (instruction, (class, body)) = (self.isa.instruction(decoded.id), self.isa.behaviour(decoded.id));
            let set = |registers: &[u8]| registers.iter().fold(0u64, |set, register| set | 1 << register) & !1;
            inputs |= set(&instruction.sources(&decoded.operands)) & !written;
            written |= set(&instruction.destinations(&decoded.operands));
            if inputs & written != 0 || body.writes_state() || body.is_system() && class != Class::Wait {
                break;
            }
            match (word.direct_target(&self.isa, pc), body.jump()) {
                (Some(target), _) if target == head => return self.working_loops.get(&head) != Some(&WORKS),
                (_, Some((_, None))) => break,
                _ => pc = pc.wrapping_add(decoded.length.into()),
            }
        }
        false
    }

    pub(crate) fn decode_at(&self, pc: u32, float: FloatMode) -> Option<DecodedWord> {
        let (bits, _) = fetch(&self.system.memory, pc).ok()?;
        // A call to the host has effects that its description does not show.
        self.decode(bits, float).ok().filter(|_| bits != tickrv_host::SEMIHOSTING_HINT)
    }

    /// Gives the turn of the loop at the pc, or else why there is none and whether a device was read.
    fn try_turn(&self, longest: usize) -> Result<Turn, (NotIdle, bool)> {
        let (before, mut run) = (self.system.memory.registers(), self.begin_dry_run());
        for instructions in 1..=longest as u64 {
            self.step_dry(&mut run).map_err(|why| (why, run.has_read_device))?;
            if run.pc == self.key.pc() && run.registers.words == before.words && run.registers.fflags == before.fflags {
                return Ok(Turn { instructions, sleeps: run.has_slept, polls: run.has_read_device });
            }
        }
        Err((NotIdle::Leaving, run.has_read_device))
    }

    /// Whether the guest has nothing to do until something happens to it.
    pub(crate) fn is_waiting(&self) -> bool {
        self.system.sleeping || self.try_turn(LONG_LOOP).is_ok()
    }

    /// Whether it is in a short loop that changes nothing, and that no interrupt can leave, wherever that came from.
    pub fn is_idle_for_good(&self) -> bool {
        let csrs = &self.system.csrs;
        let is_unmasked = csrs.picorv32.as_ref().map_or(csrs.mie != 0, InterruptUnit::is_unmasked);
        !(is_unmasked && self.system.interrupts_enabled()) && self.try_turn(SHORT_LOOP).is_ok_and(|turn| !turn.polls)
    }

    /// Whether anything could yet end a wait. One that polls a device never counts as endless.
    fn may_end(&self, turn: &Turn) -> bool {
        let system = &self.system;
        let can_be_interrupted = system.interrupts_enabled() && system.next_interrupt().is_some();
        let is_driven = system.is_driven || system.following.is_some();
        turn.polls || can_be_interrupted || is_driven || system.devices.next_event().is_some()
    }

    /// Ends the run, unless the guest is only waiting for the host to answer.
    pub(crate) fn fall_idle(&mut self) {
        if !self.system.finish_htif() {
            self.system.stop = Some(Stop::Idle { handling: self.system.handling });
        }
    }

    pub(crate) fn look_for_long_idle_loop(&mut self) {
        if !self.system.sleeping && self.try_turn(LONG_LOOP).is_ok_and(|turn| !self.may_end(&turn)) {
            self.fall_idle();
        }
    }

    /// Call before an instruction that `may_idle`. Gives whether the instruction is still to run now.
    pub(crate) fn arrive_at_loop(&mut self, id: InsnId, may_skip: bool) -> bool {
        let previous = self.last_iteration.take();
        match self.try_turn(SHORT_LOOP) {
            Err((NotIdle::Leaving, false)) => {}
            Err((why, _)) => {
                let count = self.working_loops.entry(self.key.pc()).or_default();
                *count = if why == NotIdle::Working { WORKS } else { WORKS.min(*count + 1) };
                if *count == WORKS {
                    self.graph.insns[id.index()].flags &= !flag::MAY_IDLE;
                }
            }
            Ok(turn) if !self.may_end(&turn) => {
                self.fall_idle();
                self.system.clock.set_deadline(0);
                return false;
            }
            Ok(turn) => {
                if turn.polls {
                    self.working_loops.remove(&self.key.pc());
                }
                if may_skip && !turn.sleeps && self.tally.is_none() {
                    self.skip_iterations(previous, &turn);
                }
            }
        }
        true
    }

    /// If the last two turns took as long, and left the pipeline as they found it, so will every turn before the
    /// deadline.
    fn skip_iterations(&mut self, previous: Option<Iteration>, turn: &Turn) {
        let clock = &mut self.system.clock;
        let (cycles, instructions) = (clock.cycles(), clock.instructions());
        let previous =
            previous.filter(|last| last.key == self.key && last.instructions + turn.instructions == instructions);
        let period = previous.map(|last| cycles - last.cycles);
        if let Some(period) = period.filter(|_| period == previous.and_then(|last| last.period)) {
            let time_left = -clock.budget.cycles() as u64;
            let iterations = time_left.saturating_sub(1) / period;
            clock.set(cycles + iterations * period, instructions + iterations * turn.instructions);
            clock.set_deadline(cycles + time_left);
            self.skipped += iterations * period;
            if turn.polls {
                let polling = &mut self.system.polling;
                polling.reads = polling.reads.saturating_add(iterations as u32);
                polling.last_cycle += iterations * period;
            }
        }
        self.last_iteration =
            Some(Iteration { key: self.key, cycles: clock.cycles(), instructions: clock.instructions(), period });
    }
}
