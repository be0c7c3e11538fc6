//! The hart's timer and software interrupt. `mtime` is a function of the cycle count, so nothing has to tick.

use tickrv_board::{Board, DeviceKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timer {
    pub mtimecmp: u64,
    pub msip: bool,
    /// Whether taking the interrupt turns the timer off.
    pub(crate) one_shot: bool,
    /// Whether the interrupt is pending whatever `mtime` is.
    pub(crate) latched: bool,
    /// Cycles for each tick of `mtime`.
    divisor: u64,
    /// What the guest's writes have added to `mtime`.
    offset: u64,
}

impl Timer {
    /// The timer at reset. `mtimecmp` is 0, as in QEMU and on most RTL; with no device to set it, it never fires.
    pub fn new(board: &Board) -> Self {
        let is_mapped =
            board.devices.iter().any(|device| matches!(device.kind, DeviceKind::Clint | DeviceKind::IbexTimer));
        let mtimecmp = if is_mapped { 0 } else { u64::MAX };
        Self {
            mtimecmp,
            msip: false,
            one_shot: false,
            latched: false,
            divisor: board.timer_divisor.max(1).into(),
            offset: 0,
        }
    }

    pub fn mtime(&self, cycles: u64) -> u64 {
        (cycles / self.divisor).wrapping_add(self.offset)
    }

    pub fn set_mtime(&mut self, value: u64, cycles: u64) {
        self.offset = value.wrapping_sub(cycles / self.divisor);
    }

    /// The hart calls this when it takes the timer interrupt.
    pub fn acknowledge(&mut self) {
        if self.one_shot {
            self.mtimecmp = u64::MAX;
        }
    }

    /// `mip.MTIP`.
    pub fn is_pending(&self, cycles: u64) -> bool {
        self.latched || self.mtime(cycles) >= self.mtimecmp
    }

    /// The first cycle, from `cycles` on, at which the timer interrupt is pending. `None` is never: programs turn the
    /// timer off by setting `mtimecmp` (or only its high word) to all ones, which is centuries away.
    pub fn fires_at(&self, cycles: u64) -> Option<u64> {
        const HORIZON: u64 = 1 << 62;
        match self.mtimecmp.saturating_sub(self.mtime(cycles)) {
            _ if self.latched => Some(cycles),
            0 => Some(cycles),
            ticks => (cycles / self.divisor).checked_add(ticks)?.checked_mul(self.divisor).filter(|&at| at < HORIZON),
        }
    }
}
