//! Devices that have no state: a write does something, and a read gives zero.

use super::{Bus, Device, size_mask};
use crate::Stream;

/// Holds what to do with a value written at an offset.
#[derive(Clone, Copy)]
pub struct WriteOnly(fn(u32, u32, &mut Bus));

pub const CONSOLE: WriteOnly = WriteOnly(|offset, value, bus| {
    if offset == 0 {
        bus.console.write(Stream::Output, &[value as u8]);
    }
});

pub const EXIT: WriteOnly = WriteOnly(|offset, value, bus| {
    if offset == 0 {
        bus.exit = Some(value as i32);
    }
});

/// SiFive's test finisher, as on QEMU's `virt`. A failure with code 0 is still a failure.
pub const FINISHER: WriteOnly = WriteOnly(|offset, value, bus| match (offset, value & 0xffff) {
    (0, 0x5555) => bus.exit = Some(0),
    (0, 0x7777) => bus.reset = true,
    (0, 0x3333) => bus.exit = Some((value >> 16).max(1) as i32),
    _ => {}
});

pub const IGNORE: WriteOnly = WriteOnly(|_, _, _| {});

/// After `simulator_ctrl.sv`, which has no way to report a failure.
pub const IBEX_CONTROL: WriteOnly = WriteOnly(|offset, value, bus| match offset {
    0 => bus.console.write(Stream::Output, &[value as u8]),
    8 if value & 1 == 1 => bus.exit = Some(0),
    _ => {}
});

/// After `mm_ram.sv`: a pass or a failure, an exit code, the two bounds of a signature, and "dump it and stop".
pub const CV32E40P_STATUS: WriteOnly = WriteOnly(|offset, value, bus| match (offset, value) {
    (0, 123_456_789) | (0x10, _) => bus.exit = Some(0),
    (0, 1) | (4, _) => bus.exit = Some(value as i32),
    _ => {}
});

impl Device for WriteOnly {
    fn read(&mut self, _: u32, _: u8, _: &mut Bus) -> u32 {
        0
    }

    fn write(&mut self, offset: u32, size: u8, value: u32, bus: &mut Bus) {
        self.0(offset, value & size_mask(size), bus);
    }

    fn snapshot(&self) -> Box<dyn Device> {
        Box::new(*self)
    }
}
