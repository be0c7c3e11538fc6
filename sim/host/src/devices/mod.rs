//! A machine's devices, with the hart's timer and the wires between them.
//!
//! Nothing ticks. A device runs when it is accessed, when one of its inputs changes, and at the cycles of the events
//! that it has scheduled, the first of which bounds the machine's deadline.

mod attached;
mod environment;
mod receiver;
mod signals;

use std::sync::Arc;

use tickrv_board::{InterruptTarget, MachineFile, MappedDevice};
use tickrv_device::{Instance, Stability, Trigger};
use tickrv_isa::Width;

pub use attached::{Bus, Device};
pub use environment::Requests;
pub use receiver::StatusRead;
pub use signals::{Signal, SignalRecorder};

use self::environment::{Connected, Isolated, Shared};
use self::receiver::Receiver;
use crate::{GuestMemory, Host, Timer};

const NEVER: u64 = u64::MAX;

/// What devices can reach, at a cycle.
pub struct Surroundings<'a> {
    pub cycles: u64,
    pub host: &'a mut Host,
    pub memory: &'a mut dyn GuestMemory,
}

/// They are numbered as in the machine file, and then as they were attached.
#[derive(Clone)]
pub struct Devices {
    described: Vec<Described>,
    attached: Vec<Box<dyn Device>>,
    shared: Shared,
    /// The bits of `mip` that the library's user holds high. A reset leaves them.
    pub raised: u32,
    /// The interrupt lines that devices hold high: bits of `mip`, and of the core's array of external lines.
    mip: u32,
    external: u32,
    next_event: u64,
    /// The hart's own interrupts, as they were last recorded.
    recorded: [bool; 2],
    status_read: Option<StatusRead>,
}

#[derive(Clone)]
struct Described {
    mapped: Arc<MappedDevice>,
    instance: Instance,
    receiver: Option<Receiver>,
    /// The instance's version when [`Devices::propagate`] last saw it, and the first cycle at which it has work.
    version: u64,
    due: u64,
    /// The number of its first signal.
    first_signal: usize,
}

impl Devices {
    /// Follow it with [`Self::reset`].
    pub fn new(board: &MachineFile) -> Self {
        let mut next_signal = signals::HART_SIGNALS.len();
        let described = board.devices.iter().map(|mapped| {
            let first_signal = next_signal;
            next_signal += mapped.description.signals.len();
            Described {
                mapped: mapped.clone(),
                instance: Instance::new(&mapped.description),
                receiver: mapped.description.handles(Trigger::Receive).then(Receiver::default),
                version: 0,
                due: NEVER,
                first_signal,
            }
        });
        Self {
            described: described.collect(),
            attached: Vec::new(),
            shared: Shared::new(Timer::new(board.timer_divisor)),
            raised: 0,
            mip: 0,
            external: 0,
            next_event: NEVER,
            recorded: [false; 2],
            status_read: None,
        }
    }

    /// Input pins keep their levels.
    pub fn reset(&mut self, outside: &mut Surroundings<'_>) {
        self.shared.timer.reset(outside.cycles);
        (self.mip, self.external, self.status_read) = (0, 0, None);
        for device in &mut self.described {
            device.instance.reset(&device.mapped.description);
            device.receiver = device.receiver.map(Receiver::at_reset);
        }
        for index in 0..self.described.len() {
            self.trigger(index, Trigger::Reset, &[], outside);
        }
        self.attached.iter_mut().for_each(|device| device.reset());
        self.shared.requests.reset = false;
    }

    /// Gives the device's number.
    pub fn attach(&mut self, device: Box<dyn Device>) -> usize {
        self.attached.push(device);
        self.count() - 1
    }

    pub fn count(&self) -> usize {
        self.described.len() + self.attached.len()
    }

    #[inline]
    pub fn timer(&self) -> &Timer {
        &self.shared.timer
    }

    /// The bits of `mip` that devices hold high.
    #[inline]
    pub fn mip(&self) -> u32 {
        self.mip
    }

    /// The core's external interrupt lines that devices hold high.
    #[inline]
    pub fn external_lines(&self) -> u32 {
        self.external
    }

    /// What devices have asked of the machine, which clears what it has done.
    #[inline]
    pub fn requests(&mut self) -> &mut Requests {
        &mut self.shared.requests
    }

    /// The first cycle at which [`Self::run_next_event`] has work. While there is none, no device acts by itself.
    #[inline]
    pub fn next_event(&self) -> Option<u64> {
        Some(self.next_event).filter(|&cycle| cycle != NEVER)
    }

    /// The wait states of an access, or `None` if it is a bus error.
    #[inline]
    pub fn admit(
        &self,
        index: usize,
        access: (u32, Width),
        writing: bool,
        cycles: u64,
        memory: &dyn GuestMemory,
    ) -> Option<u8> {
        let Some(Described { mapped, instance, .. }) = self.described.get(index) else { return Some(0) };
        let faults =
            || instance.faults(&mapped.description, access, writing, &mut Isolated::new(self.timer(), cycles, memory));
        (!mapped.description.may_fault || !faults()).then_some(mapped.wait)
    }

    #[inline]
    pub fn read(&mut self, index: usize, offset: u32, width: Width, outside: &mut Surroundings<'_>) -> u32 {
        let Some(device) = self.described.get(index) else {
            return self.use_attached(index, outside, |device, bus| {
                width.truncate(device.read(offset, width.bytes() as u8, bus))
            });
        };
        let is_poll = device.notices_poll(offset, width);
        if is_poll {
            self.poll(index, outside);
        }
        let value = self.operate(index, outside, |device, environment| {
            device.instance.read(&device.mapped.description, offset, width, environment)
        });
        if is_poll {
            self.offer_status_read(index, (offset, width), value, outside);
        }
        value
    }

    #[inline]
    pub fn write(&mut self, index: usize, offset: u32, width: Width, value: u32, outside: &mut Surroundings<'_>) {
        if index >= self.described.len() {
            return self
                .use_attached(index, outside, |device, bus| device.write(offset, width.bytes() as u8, value, bus));
        }
        self.operate(index, outside, |device, environment| {
            device.instance.write(&device.mapped.description, (offset, width), value, environment);
        });
    }

    /// What a read would give, with none of its effects.
    pub fn peek(&self, index: usize, offset: u32, width: Width, cycles: u64, memory: &dyn GuestMemory) -> Option<u32> {
        let Some(Described { mapped, instance, .. }) = self.described.get(index) else {
            return self.attached[index - self.described.len()]
                .peek(offset, width.bytes() as u8)
                .map(|it| width.truncate(it));
        };
        Some(instance.clone().read(
            &mapped.description,
            offset,
            width,
            &mut Isolated::new(self.timer(), cycles, memory),
        ))
    }

    /// Whether reading this again and again would give the same, and do nothing, until the next event.
    pub fn stability(&self, index: usize, offset: u32, width: Width) -> Stability {
        match self.described.get(index) {
            None => Stability::Volatile,
            Some(device) if device.notices_poll(offset, width) => Stability::Unknown,
            Some(device) => device.instance.stability(&device.mapped.description, offset, width),
        }
    }

    /// Does the first thing that is due, as of its own cycle. `is_waiting` answers [`Self::asks_if_waiting`].
    pub fn run_next_event(&mut self, is_waiting: bool, outside: &mut Surroundings<'_>) {
        let Some(index) = self.described.iter().position(|device| device.due == self.next_event) else { return };
        outside.cycles = self.next_event;
        if self.described[index].instance.next_event() == Some(outside.cycles) {
            self.operate(index, outside, |device, environment| {
                device.instance.run_event(&device.mapped.description, environment)
            });
        } else {
            self.look_for_input(index, is_waiting, outside);
        }
    }

    /// Tells the devices whose interrupts go to this bit of `mip` that the hart has taken it.
    pub fn acknowledge(&mut self, bit: u8, outside: &mut Surroundings<'_>) {
        if self.mip >> bit & 1 == 0 {
            return;
        }
        for index in 0..self.described.len() {
            if self.described[index].holds_high(InterruptTarget::Mip(bit)) {
                self.trigger(index, Trigger::Acknowledge, &[], outside);
            }
        }
    }

    /// Lets the devices pass on what they still hold, once the run has ended.
    pub fn finish(&mut self, outside: &mut Surroundings<'_>) {
        (0..self.described.len()).for_each(|index| self.trigger(index, Trigger::Exit, &[], outside));
    }

    fn trigger(&mut self, index: usize, trigger: Trigger, arguments: &[u32], outside: &mut Surroundings<'_>) {
        self.operate(index, outside, |device, environment| {
            device.instance.trigger(&device.mapped.description, trigger, arguments, environment);
        });
    }

    /// Runs a device's code, and passes on what that has done.
    #[inline]
    fn operate<T>(
        &mut self,
        index: usize,
        outside: &mut Surroundings<'_>,
        operation: impl FnOnce(&mut Described, &mut Connected<'_, '_>) -> T,
    ) -> T {
        let device = &mut self.described[index];
        let mut environment =
            Connected { shared: &mut self.shared, outside, base: device.mapped.base, has_sent: false };
        let result = operation(device, &mut environment);
        if let (true, Some(receiver)) = (environment.has_sent, &mut device.receiver) {
            receiver.note_output();
        }
        let driven = device.instance.take_driven();
        if driven != 0 || device.version != device.instance.version() {
            self.propagate(index, driven, outside);
        }
        result
    }

    fn propagate(&mut self, index: usize, driven: u32, outside: &mut Surroundings<'_>) {
        self.update_schedule(index, outside.cycles);
        let mut left = driven;
        while left != 0 {
            let (signal, device) = (left.trailing_zeros() as usize, &self.described[index]);
            left &= left - 1;
            let value = device.instance.signal(&device.mapped.description, signal);
            outside.host.record_signal(outside.cycles, device.first_signal + signal, value);
            if let Some(&(_, target)) = device.mapped.interrupts.iter().find(|(wired, _)| *wired == signal) {
                self.drive(target, outside);
            }
        }
    }

    fn update_schedule(&mut self, index: usize, now: u64) {
        let device = &mut self.described[index];
        device.version = device.instance.version();
        let look = device.receiver.as_mut().and_then(|receiver| receiver.plan(&device.instance, now));
        let due = device.instance.next_event().unwrap_or(NEVER).min(look.unwrap_or(NEVER));
        if std::mem::replace(&mut device.due, due) != due {
            self.next_event = self.described.iter().map(|device| device.due).fold(NEVER, u64::min);
            self.shared.requests.attention = true;
        }
    }

    /// Lines that share a target are ORed.
    fn drive(&mut self, target: InterruptTarget, outside: &mut Surroundings<'_>) {
        let level = u32::from(self.described.iter().any(|device| device.holds_high(target)));
        let (lines, bit) = match target {
            InterruptTarget::Mip(bit) => (&mut self.mip, bit),
            InterruptTarget::External(bit) => (&mut self.external, bit),
            InterruptTarget::Device { index, line } => {
                return self.trigger(index, Trigger::Request, &[line, level], outside);
            }
        };
        self.shared.requests.attention |= *lines >> bit & 1 != level;
        *lines = *lines & !(1 << bit) | level << bit;
    }

    fn use_attached<T>(
        &mut self,
        index: usize,
        outside: &mut Surroundings<'_>,
        access: impl FnOnce(&mut dyn Device, &mut Bus) -> T,
    ) -> T {
        let Shared { timer, requests, .. } = &mut self.shared;
        let old_timer = *timer;
        let (cycles, console, interrupt_lines) = (outside.cycles, &mut outside.host.console, self.raised);
        let mut bus = Bus { cycles, console, timer, exit: None, reset: false, pause: false, interrupt_lines };
        let result = access(self.attached[index - self.described.len()].as_mut(), &mut bus);
        (requests.exit, requests.reset) = (requests.exit.or(bus.exit), requests.reset || bus.reset);
        bus.console.asks_to_stop |= bus.pause;
        self.raised = bus.interrupt_lines;
        let has_changed_interrupts = *bus.timer != old_timer || self.raised != interrupt_lines;
        requests.attention |= bus.exit.is_some() || bus.reset || has_changed_interrupts || bus.console.asks_to_stop();
        result
    }
}

impl Described {
    fn holds_high(&self, target: InterruptTarget) -> bool {
        let is_high = |signal: usize| self.instance.signal(&self.mapped.description, signal) != 0;
        self.mapped.interrupts.iter().any(|&(signal, wired)| wired == target && is_high(signal))
    }

    /// Whether this read would tell the receiver something new.
    #[inline]
    fn notices_poll(&self, offset: u32, width: Width) -> bool {
        self.receiver.as_ref().is_some_and(|receiver| receiver.notices_polls(&self.instance))
            && Instance::polls_input(&self.mapped.description, offset, width)
    }
}
