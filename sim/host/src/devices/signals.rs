//! Pins and interrupt lines, by number, for test benches and waveforms.

use tickrv_device::SignalKind;

use super::{Described, Devices, Surroundings};
use crate::Host;

/// They come first.
pub(super) const HART_SIGNALS: [&str; 2] = ["hart.msip", "hart.mtip"];

/// A pin, a group of pins or an interrupt line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    /// Such as `gpio.out`.
    pub name: String,
    pub bits: u8,
    pub is_input: bool,
}

/// Is given a cycle, a signal's number and its value, in the order of time. A value may repeat the one before.
pub type SignalRecorder = Box<dyn FnMut(u64, usize, u32) + Send>;

impl Host {
    pub(super) fn record_signal(&mut self, cycles: u64, signal: usize, value: u32) {
        self.signal_recorder.iter_mut().for_each(|recorder| recorder(cycles, signal, value));
    }
}

impl Devices {
    pub fn signals(&self) -> Vec<Signal> {
        let own = HART_SIGNALS.map(|name| Signal { name: name.into(), bits: 1, is_input: false });
        let described = self.described.iter().flat_map(|Described { mapped, .. }| {
            mapped.description.signals.iter().map(|signal| Signal {
                name: format!("{}.{}", mapped.name, signal.name),
                bits: signal.bits,
                is_input: signal.kind == SignalKind::Input,
            })
        });
        own.into_iter().chain(described).collect()
    }

    /// The device that has a signal, and its number there.
    fn owner(&self, signal: usize) -> Option<(usize, usize)> {
        let index = self.described.iter().rposition(|device| device.first_signal <= signal)?;
        let device = &self.described[index];
        Some((index, signal - device.first_signal)).filter(|&(_, own)| own < device.mapped.description.signals.len())
    }

    fn hart_signals(&self, cycles: u64) -> [bool; 2] {
        [self.timer().msip, self.timer().is_pending(cycles)]
    }

    pub fn signal(&self, signal: usize, cycles: u64) -> Option<u32> {
        let Some((index, own)) = self.owner(signal) else {
            return self.hart_signals(cycles).get(signal).map(|&it| it.into());
        };
        Some(self.described[index].instance.signal(&self.described[index].mapped.description, own))
    }

    /// Gives `None` unless it is an input.
    pub fn set_signal(&mut self, signal: usize, value: u32, outside: &mut Surroundings<'_>) -> Option<()> {
        let (index, own) = self.owner(signal)?;
        (self.described[index].mapped.description.signals[own].kind == SignalKind::Input).then(|| {
            self.operate(index, outside, |device, environment| {
                device.instance.set_input(&device.mapped.description, own, value, environment);
            })
        })
    }

    /// Records the changes of the hart's own interrupts, and gives the cycle of the next that needs no access.
    pub fn record_hart_signals(&mut self, cycles: u64, host: &mut Host) -> Option<u64> {
        let levels = self.hart_signals(cycles);
        for (signal, (old, new)) in std::mem::replace(&mut self.recorded, levels).into_iter().zip(levels).enumerate() {
            if old != new {
                host.record_signal(cycles, signal, new.into());
            }
        }
        self.timer().fires_at(cycles).filter(|&due| due > cycles)
    }
}
