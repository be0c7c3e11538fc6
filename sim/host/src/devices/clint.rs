//! The registers through which a guest reaches its `Timer`.

use super::{Bus, Device, size_mask};

/// Holds the registers' offsets.
#[derive(Clone, Copy)]
pub struct TimerRegisters {
    msip: Option<u32>,
    mtimecmp: u32,
    mtime: u32,
    /// Whether the interrupt stays until `mtimecmp` is written.
    latches: bool,
}

/// SiFive's core-local interruptor, for one hart.
pub const CLINT: TimerRegisters = TimerRegisters { msip: Some(0), mtimecmp: 0x4000, mtime: 0xbff8, latches: false };
/// The timer of Ibex's simple system.
pub const IBEX_TIMER: TimerRegisters = TimerRegisters { msip: None, mtimecmp: 8, mtime: 0, latches: true };

impl Device for TimerRegisters {
    fn read(&mut self, offset: u32, _: u8, bus: &mut Bus) -> u32 {
        let register = match offset & !7 {
            start if start == self.mtime => bus.timer.mtime(bus.cycles),
            start if start == self.mtimecmp => bus.timer.mtimecmp,
            start if Some(start) == self.msip => bus.timer.msip.into(),
            _ => 0,
        };
        (register >> (8 * (offset & 7))) as u32
    }

    fn write(&mut self, offset: u32, size: u8, value: u32, bus: &mut Bus) {
        let shift = 8 * (offset & 7);
        let mask = u64::from(size_mask(size)) << shift;
        let merged = |old: u64| old & !mask | u64::from(value) << shift & mask;
        bus.timer.latched = self.latches && offset & !7 != self.mtimecmp && bus.timer.is_pending(bus.cycles);
        match offset & !7 {
            start if start == self.mtime => bus.timer.set_mtime(merged(bus.timer.mtime(bus.cycles)), bus.cycles),
            start if start == self.mtimecmp => bus.timer.mtimecmp = merged(bus.timer.mtimecmp),
            _ if Some(offset) == self.msip => bus.timer.msip = value & 1 == 1,
            _ => {}
        }
    }

    fn snapshot(&self) -> Box<dyn Device> {
        Box::new(*self)
    }
}
