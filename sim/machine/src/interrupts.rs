//! Which interrupts are pending, and which of them comes first.

use crate::system::System;
use crate::{Machine, cause};

const SOFTWARE_BIT: u32 = 1 << 3;
const TIMER_BIT: u32 = 1 << 7;
const EXTERNAL_BIT: u32 = 1 << 11;
pub(crate) const STANDARD_INTERRUPTS: u32 = SOFTWARE_BIT | TIMER_BIT | EXTERNAL_BIT;
/// The bits that the specification leaves to a core's own use.
const FAST_BITS: u32 = 0xffff_0000;
/// VexRiscv's CSRs that mask its external lines, and show those that are high.
pub(crate) const EXTERNAL_MASK: u16 = 0xbc0;
pub(crate) const EXTERNAL_PENDING: u16 = 0xfc0;

impl System {
    /// The external lines that are high and not masked. A core with no mask lets all through.
    pub fn external_interrupts(&self) -> u32 {
        match self.devices.external_lines() {
            0 => 0,
            lines => lines & self.csrs.plain(EXTERNAL_MASK).unwrap_or(u32::MAX),
        }
    }

    /// `mip`
    pub fn pending(&self, cycles: u64) -> u32 {
        let (timer, Lingering { cleared, until, .. }) = (self.devices.timer(), self.csrs.lingering);
        self.devices.raised
            | (u32::from(cycles < until) * cleared)
            | self.devices.mip()
            | (u32::from(self.external_interrupts() != 0) * EXTERNAL_BIT)
            | (u32::from(timer.msip) * SOFTWARE_BIT)
            | (u32::from(timer.is_pending(cycles)) * TIMER_BIT)
    }

    /// The cause of the most urgent interrupt that is pending and enabled in `mie`.
    pub fn pending_interrupt(&self) -> Option<u32> {
        if self.following.is_some() {
            return None;
        } else if let Some(unit) = &self.csrs.picorv32 {
            return (self.next_picorv32_interrupt(unit)? == self.clock.cycles()).then_some(cause::EXTERNAL_INTERRUPT);
        }
        let pending = self.pending(self.clock.cycles()) & self.csrs.mie;
        let bit = match pending & FAST_BITS {
            0 => [EXTERNAL_BIT, SOFTWARE_BIT, TIMER_BIT].into_iter().find(|bit| pending & bit != 0)?.ilog2(),
            fast if self.csrs.hart.lowest_interrupt_first => fast.trailing_zeros(),
            fast => fast.ilog2(),
        };
        Some(cause::INTERRUPT | bit)
    }

    /// The first cycle at which an interrupt that `mie` enables is pending, unless a device acts before.
    pub fn next_interrupt(&self) -> Option<u64> {
        if self.following.is_some() {
            return None;
        } else if let Some(unit) = &self.csrs.picorv32 {
            return self.next_picorv32_interrupt(unit);
        }
        let now = self.clock.cycles();
        if self.csrs.mie != 0 && self.pending_interrupt().is_some() {
            return Some(now);
        }
        (self.csrs.mie & TIMER_BIT != 0).then(|| self.devices.timer().fires_at(now)).flatten()
    }
}

/// An interrupt that a handler has cleared with a posted store stays pending until that store reaches its device. A
/// handler that returns before then is entered again.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lingering {
    /// The bit of `mip` of the last interrupt taken, until a device clears it.
    unanswered: u32,
    /// That bit from then on, and the cycle from which the core sees it clear.
    cleared: u32,
    until: u64,
    /// The handler has just returned.
    has_returned: bool,
}

impl System {
    /// Call as an interrupt is taken. One that only lingered needs no answer.
    pub fn await_answer(&mut self, cause: u32) {
        self.csrs.lingering = Lingering::default();
        self.csrs.lingering.unanswered = self.pending(self.clock.cycles()) & 1 << (cause & 31);
    }

    /// Call at `mret`.
    pub fn note_return(&mut self) {
        let lingering = &mut self.csrs.lingering;
        if lingering.cleared & self.csrs.mie != 0 && lingering.until > self.clock.cycles() {
            (lingering.has_returned, self.devices.requests().attention) = (true, true);
        }
    }
}

impl Machine {
    /// Call when a device has acted, or a handler has returned. Gives the cycles lost to an interrupt that the core
    /// began to take, and that went away.
    pub(crate) fn follow_lingering(&mut self) -> u32 {
        /// The stages that are emptied for an interrupt.
        const DRAIN: u64 = 3;
        let (mut lingering, now) = (self.system.csrs.lingering, self.cycles());
        if lingering.unanswered != 0 && lingering.unanswered & self.system.pending(now) == 0 {
            lingering.cleared = std::mem::take(&mut lingering.unanswered);
            lingering.until = now + u64::from(self.core.interrupt_lag(&self.graph.context(self.key).pipeline));
        }
        let has_gone = std::mem::take(&mut lingering.has_returned) && lingering.until <= now;
        self.system.csrs.lingering = lingering;
        if has_gone && self.system.interrupts_enabled() {
            (lingering.until + DRAIN).saturating_sub(now) as u32
        } else {
            0
        }
    }
}
