//! PicoRV32's own interrupt unit, which takes the place of the privileged architecture's. Its instructions are
//! described in sim/board/extensions/xpicoirq.isa, and reach it as CSRs.

use tickrv_board::Picorv32Interrupts;
use tickrv_isa::length_of;

use crate::decode::fetch;
use crate::system::System;
use crate::{Trap, cause};

const MASK: u16 = 0x7f0;
const TIMER: u16 = 0x7f1;
const PENDING: u16 = 0x7f2;
const RETURN: u16 = 0x7f3;
const Q0: u16 = 0x7f4;
const Q3: u16 = 0x7f7;
/// Those that depend on when interrupts come. A handler finds its interrupts in q1.
pub(crate) const OUTSIDE_CSRS: [u16; 3] = [TIMER, PENDING, Q0 + 1];

const TIMER_BIT: u32 = 1;
const ILLEGAL_BIT: u32 = 2;
const MISALIGNED_BIT: u32 = 4;
/// With no q registers, x3 and x4 stand for q0 and q1.
const GP: usize = 3;

#[derive(Clone, Copy)]
pub(crate) struct InterruptUnit {
    settings: Picorv32Interrupts,
    mask: u32,
    latched: u32,
    timer_due: Option<u64>,
    q: [u32; 4],
    pub is_in_handler: bool,
    /// One instruction runs after `retirq` before the next interrupt: the count once it has.
    held_until: u64,
    /// The destination of the last `waitirq`.
    waiter: u8,
}

impl InterruptUnit {
    pub fn new(settings: Picorv32Interrupts) -> Self {
        Self {
            settings,
            mask: u32::MAX,
            latched: 0,
            timer_due: None,
            q: [0; 4],
            is_in_handler: false,
            held_until: 0,
            waiter: 0,
        }
    }

    pub fn may_interrupt_to(&self, handler: u32) -> bool {
        self.settings.handler == handler && self.is_unmasked()
    }

    pub fn is_unmasked(&self) -> bool {
        self.mask != u32::MAX
    }
}

impl System {
    fn pending_in(&self, unit: &InterruptUnit) -> u32 {
        let has_expired = unit.timer_due.is_some_and(|due| due <= self.clock.cycles());
        unit.latched | self.devices.external_lines() | self.devices.raised | (u32::from(has_expired) * TIMER_BIT)
    }

    /// Call whenever the lines may have changed, and as a handler begins: a line that is high by then counts again.
    pub fn latch_picorv32_lines(&mut self) {
        let Some(unit) = &mut self.csrs.picorv32 else { return };
        unit.latched |= (self.devices.external_lines() | self.devices.raised) & unit.settings.latched;
        if unit.timer_due.take_if(|due| *due <= self.clock.cycles()).is_some() {
            unit.latched |= TIMER_BIT;
        }
    }

    /// The first cycle at which an interrupt can be taken. A masked one ends a `waitirq` too.
    pub fn next_picorv32_interrupt(&self, unit: &InterruptUnit) -> Option<u64> {
        let (now, enabled) = (self.clock.cycles(), if self.sleeping { u32::MAX } else { !unit.mask });
        let due = match self.pending_in(unit) & enabled {
            0 => unit.timer_due.filter(|_| enabled & TIMER_BIT != 0)?,
            _ => now,
        };
        Some(due.max(now + u64::from(self.clock.instructions() < unit.held_until)))
    }

    /// The cycles from the end of a sleep to the next instruction. `waitirq` has one of them, if it did not wait.
    pub fn picorv32_wake_up(&self, has_waited: bool) -> u64 {
        self.csrs.picorv32.as_ref().map_or(0, |_| 2 + u64::from(has_waited))
    }

    /// Call when a sleep ends.
    pub fn finish_waitirq(&mut self) {
        if let Some(unit) = self.csrs.picorv32.filter(|unit| unit.waiter != 0) {
            self.memory.registers_mut().words[usize::from(unit.waiter)] = self.pending_in(&unit);
        }
    }

    /// Gives the handler's address, or `None` if the core halts.
    pub fn enter_picorv32_handler(&mut self, trap: &Trap) -> Option<u32> {
        self.latch_picorv32_lines();
        let mut unit = self.csrs.picorv32?;
        let own = match trap.cause {
            cause::INTERRUPT.. => 0,
            cause::ILLEGAL_INSTRUCTION | cause::BREAKPOINT | cause::ENVIRONMENT_CALL => ILLEGAL_BIT,
            cause::MISALIGNED_FETCH | cause::MISALIGNED_LOAD | cause::MISALIGNED_STORE => MISALIGNED_BIT,
            _ => return None,
        };
        if unit.is_in_handler || own & unit.mask != 0 || fetch(&self.memory, unit.settings.handler).is_err() {
            return None;
        }
        // An exception returns to the next instruction, and bit 0 tells the handler how long its own was.
        let length = fetch(&self.memory, trap.pc).ok().filter(|_| own != 0).map_or(0, |(bits, _)| length_of(bits));
        let saved =
            [trap.pc.wrapping_add(length.into()) | u32::from(length == 2), (self.pending_in(&unit) | own) & !unit.mask];
        let place = if unit.settings.q_registers {
            &mut unit.q[..2]
        } else {
            &mut self.memory.registers_mut().words[GP..GP + 2]
        };
        place.copy_from_slice(&saved);
        self.csrs.picorv32 = Some(InterruptUnit { latched: unit.latched & unit.mask, is_in_handler: true, ..unit });
        Some(unit.settings.handler)
    }

    #[inline]
    pub fn read_picorv32_csr(&self, number: u16) -> Option<u32> {
        let unit = self.csrs.picorv32.as_ref()?;
        Some(match (number, unit.settings.q_registers) {
            (MASK, _) => unit.mask,
            (TIMER, _) => unit.timer_due.map_or(0, |due| due.saturating_sub(self.clock.cycles()) as u32),
            (PENDING, _) => self.pending_in(unit),
            (RETURN, true) => unit.q[0] & !1,
            (RETURN, false) => self.memory.registers().words[GP] & !1,
            (Q0..=Q3, true) => unit.q[usize::from(number - Q0)],
            _ => return None,
        })
    }

    #[inline]
    pub fn write_picorv32_csr(&mut self, number: u16, value: u32) -> Option<()> {
        self.read_picorv32_csr(number)?;
        self.latch_picorv32_lines();
        let unit = self.csrs.picorv32.as_mut()?;
        match number {
            MASK => unit.mask = value,
            // It is loaded in the instruction's second cycle.
            TIMER => unit.timer_due = (value != 0).then(|| self.clock.cycles() + u64::from(value) + 2),
            // `waitirq` is served in the fetch state, and never launched.
            PENDING => {
                unit.waiter = value as u8 & 31;
                self.csrs.leave_uncounted();
            }
            RETURN => {
                (unit.is_in_handler, unit.held_until, self.handling) = (false, self.clock.instructions() + 2, None)
            }
            _ => unit.q[usize::from(number - Q0)] = value,
        }
        Some(())
    }
}
