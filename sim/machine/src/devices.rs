//! A machine's devices as a test bench or a debugger sees them: registers by name, pins, and interrupt lines.

use tickrv_host::{Signal, SignalRecorder};
use tickrv_isa::Width;

use crate::Machine;
use crate::memory::RegionKind;
use crate::system::Route;

/// A guest that has read one register this often in a row, and lately, is polling it.
const POLLING_READS: u32 = 8;
const POLLING_CYCLES: u64 = 10_000;

impl Machine {
    /// The address and size of a register such as `uart.lsr`.
    pub fn device_register(&self, name: &str) -> Option<(u32, u8)> {
        self.board.register_named(name)
    }

    pub fn device_register_name(&self, address: u32) -> Option<String> {
        self.board.register_name(address)
    }

    fn device_route(&self, address: u32, size: u8, writing: bool) -> Option<(Route, Width)> {
        let width = [Width::Byte, Width::Half, Width::Word].into_iter().find(|width| width.bytes() == size.into())?;
        Some((self.system.route_on_bus(address, width, writing).ok().filter(Route::is_device)?, width))
    }

    /// What the guest would read from a device, with none of the effects. `size` is 1, 2 or 4.
    pub fn peek_device(&self, address: u32, size: u8) -> Option<u32> {
        let (Route { region, .. }, width) = self.device_route(address, size, false)?;
        let RegionKind::Device(index) = region.kind else { return None };
        self.system.devices.peek(index, address - region.start, width, self.cycles(), &self.system.memory)
    }

    /// A byte of memory or of a device, as a debugger sees it.
    pub fn peek_byte(&self, address: u32) -> Option<u8> {
        let in_word = || Some(self.peek_device(address & !3, 4)? >> (8 * (address & 3)));
        let in_device = || self.peek_device(address, 1).or_else(in_word).map(|value| value as u8);
        self.read(address, 1).map(|bytes| bytes[0]).or_else(in_device)
    }

    /// Writes to a device as the guest would, but in no time.
    pub fn write_device(&mut self, address: u32, size: u8, value: u32) -> Option<()> {
        let (route, width) = self.device_route(address, size, true)?;
        self.resume_after_change();
        self.system.store(route, address, width, value);
        self.system.devices.requests().stall = 0;
        Some(())
    }

    /// The address of the device register that the guest is polling, if it is.
    pub fn polled_register(&self) -> Option<u32> {
        let polling = self.system.polling;
        (polling.reads >= POLLING_READS && self.cycles() <= polling.last_cycle + POLLING_CYCLES)
            .then_some(polling.address)
    }

    /// The pins and interrupt lines. The other methods take an index into this.
    pub fn signals(&self) -> Vec<Signal> {
        self.system.devices.signals()
    }

    pub fn signal(&self, index: usize) -> Option<u32> {
        self.system.devices.signal(index, self.cycles())
    }

    /// Gives `None` unless the signal is an input.
    pub fn set_signal(&mut self, index: usize, value: u32) -> Option<()> {
        self.resume_after_change();
        self.system.with_devices(|devices, outside| devices.set_signal(index, value, outside))
    }

    /// From now on, tells `recorder` of each change of a signal.
    pub fn record_signals(&mut self, recorder: SignalRecorder) {
        self.system.host.signal_recorder = Some(recorder);
        self.system.clock.set_deadline(0);
    }

    /// While a bench may still send input or set a pin, the guest is never idle, and its input is never waited for.
    pub fn set_driven(&mut self, is_driven: bool) {
        self.system.is_driven = is_driven;
        if is_driven {
            self.system.host.console.set_live();
            self.resume_after_change();
        }
    }
}
