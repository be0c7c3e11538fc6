//! The hart's timer and software interrupt. `mtime` is a function of the cycle count, so nothing has to tick.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timer {
    pub mtimecmp: u64,
    pub msip: bool,
    /// Cycles for each tick of `mtime`.
    divisor: u64,
    /// What the guest's writes have added to `mtime`.
    offset: u64,
}

impl Timer {
    /// It never fires until a device sets `mtimecmp`.
    pub fn new(divisor: u32) -> Self {
        Self { mtimecmp: u64::MAX, msip: false, divisor: divisor.max(1).into(), offset: 0 }
    }

    pub(crate) fn reset(&mut self, cycles: u64) {
        (self.mtimecmp, self.msip) = (u64::MAX, false);
        self.set_mtime(0, cycles);
    }

    pub fn mtime(&self, cycles: u64) -> u64 {
        (cycles / self.divisor).wrapping_add(self.offset)
    }

    pub fn set_mtime(&mut self, value: u64, cycles: u64) {
        self.offset = value.wrapping_sub(cycles / self.divisor);
    }

    /// `mip.MTIP`.
    pub fn is_pending(&self, cycles: u64) -> bool {
        self.mtime(cycles) >= self.mtimecmp
    }

    /// The first cycle, from `cycles` on, at which the timer interrupt is pending. `None` is never: programs turn the
    /// timer off by setting `mtimecmp` (or only its high word) to all ones, which is centuries away.
    pub fn fires_at(&self, cycles: u64) -> Option<u64> {
        const HORIZON: u64 = 1 << 62;
        match self.mtimecmp.saturating_sub(self.mtime(cycles)) {
            0 => Some(cycles),
            ticks => (cycles / self.divisor).checked_add(ticks)?.checked_mul(self.divisor).filter(|&at| at < HORIZON),
        }
    }
}
