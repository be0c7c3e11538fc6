//! The timer of CV32E40P's example bench (`mm_ram.sv`). It counts down from the value written, and on reaching zero
//! raises the timer interrupt, if its mask allows, until the core takes it.

use super::{Bus, Device};

const MASK: u32 = 0;
const COUNT: u32 = 4;
const TIMER_INTERRUPT: u32 = 1 << 7;

#[derive(Clone, Default)]
pub struct Countdown {
    enabled: bool,
    /// The value of `mtime` at which the count reaches zero.
    due: u64,
}

impl Device for Countdown {
    fn read(&mut self, _: u32, _: u8, _: &mut Bus) -> u32 {
        0
    }

    fn write(&mut self, offset: u32, _: u8, value: u32, bus: &mut Bus) {
        let now = bus.timer.mtime(bus.cycles);
        match offset {
            MASK => self.enabled = value & TIMER_INTERRUPT != 0,
            COUNT => self.due = now.saturating_add(value.into()),
            _ => return,
        }
        bus.timer.one_shot = true;
        if !bus.timer.is_pending(bus.cycles) {
            bus.timer.mtimecmp = if self.enabled && self.due > now { self.due } else { u64::MAX };
        }
    }

    fn snapshot(&self) -> Box<dyn Device> {
        Box::new(self.clone())
    }
}
