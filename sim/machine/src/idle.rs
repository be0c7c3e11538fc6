//! Finds loops that change nothing.
//!
//! A short loop that carries no register from one turn to the next is marked as it is decoded. On each arrival at it,
//! one turn is rehearsed on a copy of the registers: if that changes nothing, the guest is idle from this cycle on.
//! Longer idle loops are caught by the same rehearsal now and then.

use smallvec::SmallVec;
use tickrv_float::Rounding;
use tickrv_isa::{Class, Context, Decoded, FloatOp, Instruction, Node, SystemCall, Width, length_of, register};

use crate::decode::fetch;
use crate::float::FloatMode;
use crate::graph::{Key, StepId};
use crate::memory::{FIRST_STATE, Registers};
use crate::system::System;
use crate::words::{Word, direct_target};
use crate::{Machine, Stop};

/// In instructions.
const SHORT_LOOP: usize = 16;
const LONG_LOOP: usize = 256;

/// Why a rehearsal did not come back to where it began.
#[derive(PartialEq)]
enum Busy {
    /// It stores new values or uses a device, so it is no use rehearsing it again.
    Working,
    Leaving,
}

/// An arrival at a loop that waits for an interrupt.
#[derive(Clone, Copy)]
pub(crate) struct Lap {
    key: Key,
    cycles: u64,
    instructions: u64,
}

impl Machine {
    /// The targets of short backward jumps that lie in, or just after, a run of `length` instructions from `start`.
    pub(crate) fn short_loop_heads(&mut self, start: Key, length: usize) -> SmallVec<[u32; 4]> {
        let (mut heads, float, start) = (SmallVec::new(), self.graph.context(start).float, start.pc());
        let (mut pc, mut left) = (start, length + SHORT_LOOP);
        while let (1.., Ok((bits, _))) = (left, fetch(&self.system.memory, pc)) {
            left -= 1;
            let is_jump = self.jump_patterns.iter().any(|&(mask, pattern)| bits & mask == pattern);
            if is_jump && let Ok(&Word { decoded, class, .. }) = self.word(bits, float) {
                let target = direct_target(&self.isa, &decoded, pc);
                heads.extend(target.filter(|target| (start..=pc).contains(target)));
                if class != Class::Branch {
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
        let (mut pc, mut inputs, mut written) = (head, 0u64, 0u64);
        for _ in 0..SHORT_LOOP {
            let Some(Word { decoded, .. }) = self.decode_at(pc, float) else { break };
            let (instruction, (class, body)) = (self.isa.instruction(decoded.id), self.isa.behaviour(decoded.id));
            let set = |registers: &[u8]| registers.iter().fold(0u64, |set, register| set | 1 << register) & !1;
            inputs |= set(&instruction.sources(&decoded.operands)) & !written;
            written |= set(&instruction.destinations(&decoded.operands));
            let keeps_state = body.nodes.iter().any(|node| matches!(node, Node::WriteState { .. }));
            if inputs & written != 0 || keeps_state || body.is_system() && class != Class::Wait {
                break;
            }
            match (direct_target(&self.isa, &decoded, pc), body.jump()) {
                (Some(target), _) if target == head => return !self.working_loops.contains(&head),
                (_, Some((_, None))) => break,
                _ => pc = pc.wrapping_add(decoded.length.into()),
            }
        }
        false
    }

    fn decode_at(&self, pc: u32, float: FloatMode) -> Option<Word> {
        let (bits, _) = fetch(&self.system.memory, pc).ok()?;
        // A call to the host has effects that its description does not show.
        self.decode(bits, float).ok().filter(|_| bits != tickrv_host::SEMIHOSTING_HINT)
    }

    /// The number of instructions in a turn of the idle loop at the pc, and whether one of them is `wfi`.
    fn rehearse(&self, longest: usize) -> Result<(u64, bool), Busy> {
        let before = self.system.memory.registers();
        let (mut registers, mut pc, mut sleeps) = (*before, self.key.pc(), false);
        for count in 1..=longest as u64 {
            let Word { decoded, rounding, .. } = self.decode_at(pc, self.system.csrs.float).ok_or(Busy::Leaving)?;
            let (instruction, (class, body)) = (self.isa.instruction(decoded.id), self.isa.behaviour(decoded.id));
            let target = pc.wrapping_add(decoded.length.into());
            let mut rehearsal = Rehearsal {
                system: &self.system,
                registers: &mut registers,
                instruction,
                decoded,
                rounding,
                pc,
                target,
            };
            body.run(&mut rehearsal)?;
            (pc, sleeps) = (rehearsal.target, sleeps || class == Class::Wait);
            if pc == self.key.pc() && registers.words == before.words && registers.fflags == before.fflags {
                return Ok((count, sleeps));
            }
        }
        Err(Busy::Leaving)
    }

    fn interrupt_can_come(&self) -> bool {
        self.system.interrupts_enabled() && self.system.next_interrupt().is_some()
    }

    /// Ends the run, unless the guest is only waiting for the host to answer.
    pub(crate) fn fall_idle(&mut self) {
        if !self.system.finish_htif() {
            self.system.stop = Some(Stop::Idle { handling: self.system.handling });
        }
    }

    pub(crate) fn look_for_long_idle_loop(&mut self) {
        if !self.system.sleeping && !self.interrupt_can_come() && self.rehearse(LONG_LOOP).is_ok() {
            self.fall_idle();
        }
    }

    /// Call before a step that `may_idle`. Gives whether the step is still to run now.
    pub(crate) fn arrive_at_loop(&mut self, id: StepId, may_skip: bool) -> bool {
        let previous = self.last_lap.take();
        match self.rehearse(SHORT_LOOP) {
            Err(Busy::Working) => {
                self.working_loops.insert(self.key.pc());
                self.graph.steps[id as usize].may_idle = false;
            }
            Err(Busy::Leaving) => {}
            Ok(_) if !self.interrupt_can_come() => {
                self.fall_idle();
                self.system.clock.set_deadline(0);
                return false;
            }
            Ok((length, false)) if may_skip && self.tally.is_none() => self.skip_laps(previous, length),
            Ok(_) => {}
        }
        true
    }

    /// If the last turn left the pipeline as it found it, so will every turn before the deadline.
    fn skip_laps(&mut self, previous: Option<Lap>, length: u64) {
        let clock = &mut self.system.clock;
        let (cycles, instructions) = (clock.cycles(), clock.instructions());
        if let Some(lap) = previous.filter(|lap| lap.key == self.key && lap.instructions + length == instructions) {
            let (period, time_left) = (cycles - lap.cycles, -clock.meter.cycles() as u64);
            let laps = time_left.saturating_sub(1) / period;
            clock.set(cycles + laps * period, instructions + laps * length);
            clock.set_deadline(cycles + time_left);
            self.skipped += laps * period;
        }
        self.last_lap = Some(Lap { key: self.key, cycles: clock.cycles(), instructions: clock.instructions() });
    }
}

struct Rehearsal<'a> {
    system: &'a System,
    registers: &'a mut Registers,
    instruction: &'a Instruction,
    decoded: Decoded,
    rounding: Rounding,
    pc: u32,
    target: u32,
}

impl Rehearsal<'_> {
    fn peek(&self, width: Width, address: u32, writing: bool) -> Result<u32, Busy> {
        let route = self.system.route(address, width, writing).map_err(|_| Busy::Leaving)?;
        let is_watched = writing && self.system.htif.is_some_and(|htif| htif.is_touched_by(address, width));
        if route.is_device() || is_watched { Err(Busy::Working) } else { Ok(self.system.peek(address, width)) }
    }
}

impl Context for Rehearsal<'_> {
    type Trap = Busy;

    fn field(&self, operand: u8) -> u32 {
        self.decoded.operands[usize::from(operand)]
    }

    fn read(&self, operand: u8) -> u32 {
        self.registers.words[usize::from(self.instruction.register(operand, &self.decoded))]
    }

    fn read_state(&self, slot: u8) -> u32 {
        self.registers.words[usize::from(FIRST_STATE + slot)]
    }

    fn pc(&self) -> u32 {
        self.pc
    }

    fn next_pc(&self) -> u32 {
        self.pc.wrapping_add(self.decoded.length.into())
    }

    fn float(&mut self, op: FloatOp, arguments: [u32; 3]) -> u32 {
        op.apply(arguments, self.rounding, &mut self.registers.fflags)
    }

    fn load(&mut self, width: Width, address: u32) -> Result<u32, Busy> {
        self.peek(width, address, false)
    }

    fn system(&mut self, call: SystemCall, _: [u32; 2]) -> Result<u32, Busy> {
        if call == SystemCall::Wait { Ok(0) } else { Err(Busy::Leaving) }
    }

    fn jump(&mut self, target: u32) -> Result<(), Busy> {
        self.target = target;
        if target & self.system.misaligned_pc == 0 { Ok(()) } else { Err(Busy::Leaving) }
    }

    fn latency(&mut self, _: u32) {}

    fn store(&mut self, width: Width, address: u32, value: u32) -> Result<(), Busy> {
        if self.peek(width, address, true)? == width.truncate(value) { Ok(()) } else { Err(Busy::Working) }
    }

    fn write(&mut self, operand: u8, value: u32) {
        let register = self.instruction.register(operand, &self.decoded);
        if register != register::ZERO {
            self.registers.words[usize::from(register)] = value;
        }
    }

    fn write_state(&mut self, slot: u8, value: u32) {
        self.registers.words[usize::from(FIRST_STATE + slot)] = value;
    }
}
