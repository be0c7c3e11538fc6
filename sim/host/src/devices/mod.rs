//! Memory-mapped devices. None does anything between accesses, so the machine never has to poll one.

mod clint;
mod countdown;
mod simple;
mod uart;

use tickrv_board::DeviceKind;

use crate::{Console, Timer};

/// What a device can reach during an access.
pub struct Bus<'a> {
    pub cycles: u64,
    pub console: &'a mut Console,
    pub timer: &'a mut Timer,
    /// A device sets this to end the run with an exit code.
    pub exit: Option<i32>,
    /// A device sets this to reset the machine.
    pub reset: bool,
}

/// `offset` counts from the device's base, and `size` is 1, 2 or 4 bytes. Bits above `size` are ignored in what `read`
/// returns, and may be set in what `write` is given. A register that does not exist reads as zero.
pub trait Device: Send {
    fn read(&mut self, offset: u32, size: u8, bus: &mut Bus) -> u32;
    fn write(&mut self, offset: u32, size: u8, value: u32, bus: &mut Bus);
    /// A copy of the device's state, for a checkpoint.
    fn snapshot(&self) -> Box<dyn Device>;
}

impl Clone for Box<dyn Device> {
    fn clone(&self) -> Self {
        self.snapshot()
    }
}

/// A device of `kind`, at reset.
pub fn device(kind: DeviceKind) -> Box<dyn Device> {
    match kind {
        DeviceKind::Uart16550 => Box::new(uart::Uart::default()),
        DeviceKind::Clint => Box::new(clint::CLINT),
        DeviceKind::Finisher => Box::new(simple::FINISHER),
        DeviceKind::Console => Box::new(simple::CONSOLE),
        DeviceKind::Exit => Box::new(simple::EXIT),
        DeviceKind::Ignore => Box::new(simple::IGNORE),
        DeviceKind::IbexControl => Box::new(simple::IBEX_CONTROL),
        DeviceKind::IbexTimer => Box::new(clint::IBEX_TIMER),
        DeviceKind::Cv32e40pStatus => Box::new(simple::CV32E40P_STATUS),
        DeviceKind::Cv32e40pTimer => Box::new(countdown::Countdown::default()),
    }
}

/// The bits that an access of `size` bytes carries.
fn size_mask(size: u8) -> u32 {
    u32::MAX >> (32 - 8 * u32::from(size))
}
