//! Devices that a user of the library writes in Rust.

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
    /// A device sets this to stop the run after this instruction, as at a breakpoint.
    pub pause: bool,
    /// The interrupt lines that are held high from outside, laid out as in `mip`. A device may change them.
    pub interrupt_lines: u32,
}

/// `offset` counts from the device's base, and `size` is 1, 2 or 4 bytes. Bits above `size` are ignored in what `read`
/// returns, and may be set in what `write` is given. A register that does not exist reads as zero.
pub trait Device: Send {
    fn read(&mut self, offset: u32, size: u8, bus: &mut Bus) -> u32;
    fn write(&mut self, offset: u32, size: u8, value: u32, bus: &mut Bus);
    /// A copy of the device's state, for a checkpoint.
    fn snapshot(&self) -> Box<dyn Device>;
    /// What `read` would give, for a debugger. `None` keeps the register from it.
    fn peek(&self, _offset: u32, _size: u8) -> Option<u32> {
        None
    }
    /// Called when the machine is reset.
    fn reset(&mut self) {}
}

impl Clone for Box<dyn Device> {
    fn clone(&self) -> Self {
        self.snapshot()
    }
}
