//! When a UART gets a byte from the console.
//!
//! Live input, from a terminal or a test's steps, is handed over as it comes. A stream, such as a pipe, has no timing of
//! its own, so for counts to be repeatable the simulation must wait for its next byte. But a program that only prints
//! must never wait, and one that prompts must finish its prompt first. So a stream is read only when the guest shows
//! that it wants a byte:
//!
//! - it polls the status register several times running, without sending;
//! - it polls between its own characters, and its next instructions depend on whether a byte has come;
//! - it listens for an interrupt and has nothing else to do, or has been listening for the device's `patience`.

use tickrv_device::{Instance, Trigger};
use tickrv_isa::Width;

use super::environment::Isolated;
use super::{Devices, Surroundings};
use crate::console::Polled;

const POLLS_BEFORE_INPUT: u8 = 8;
/// The cycles between looks at live input. Those at a stream grow further apart while the guest is busy.
const LOOK_INTERVAL: u64 = 1 << 12;
const MOST_DOUBLINGS: u8 = 8;
/// How many polls in a row are offered as a [`StatusRead`].
const POLLS_TO_EXAMINE: u16 = 256;

#[derive(Clone, Copy, Default)]
pub(super) struct Receiver {
    has_ended: bool,
    is_live: bool,
    /// Since the last byte went either way.
    polls: u8,
    fruitless_looks: u8,
    next_look: Option<u64>,
    /// Since when the guest has been ready for a byte.
    ready_since: u64,
    /// A busy guest has had the start of a line, and gets the rest with no more delay.
    is_mid_line: bool,
    /// Since the last byte came: how many characters the guest has sent after more than one poll, how many of its polls
    /// are still to be examined, and whether one of them was for input.
    interleavings: u32,
    to_examine: u16,
    tests_for_input: bool,
}

/// A read of a UART's status, which the instruction just retired has made. If the guest would go another way with the
/// other value, call [`Devices::note_test_for_input`].
#[derive(Clone, Copy)]
pub struct StatusRead {
    device: usize,
    pub value: u32,
    /// What it would have been had a byte come.
    pub value_with_input: u32,
}

impl Receiver {
    pub fn at_reset(self) -> Self {
        Self { has_ended: self.has_ended, is_live: self.is_live, ..Self::default() }
    }

    fn is_polled(&self) -> bool {
        self.polls == POLLS_BEFORE_INPUT || self.tests_for_input
    }

    #[inline]
    pub fn notices_polls(&self, instance: &Instance) -> bool {
        !self.has_ended && (self.polls < POLLS_BEFORE_INPUT || instance.has_room() && self.next_look.is_none())
    }

    #[inline]
    pub fn note_output(&mut self) {
        if (2..POLLS_BEFORE_INPUT).contains(&self.polls) {
            self.interleavings = self.interleavings.saturating_add(1);
            if self.interleavings >= 8 && self.interleavings.is_power_of_two() {
                self.to_examine = POLLS_TO_EXAMINE;
            }
        }
        (self.polls, self.fruitless_looks) = (0, 0);
    }

    /// Starts or ends the series of looks that a listening guest needs, and gives the cycle of the next.
    pub fn plan(&mut self, instance: &Instance, now: u64) -> Option<u64> {
        if self.has_ended || !instance.has_room() {
            self.next_look = None;
        } else if instance.listens() && self.next_look.is_none() {
            (self.next_look, self.ready_since) = (Some(now + if self.is_live { 1 } else { LOOK_INTERVAL }), now);
        }
        self.next_look
    }
}

impl Devices {
    /// The guest is about to read a register that tells whether a byte has come.
    pub(super) fn poll(&mut self, index: usize, outside: &mut Surroundings<'_>) {
        let device = &mut self.described[index];
        let Some(receiver) = &mut device.receiver else { return };
        receiver.polls = (receiver.polls + 1).min(POLLS_BEFORE_INPUT);
        if receiver.is_polled() && device.instance.has_room() && receiver.next_look.is_none() {
            receiver.ready_since = outside.cycles;
            self.look_for_input(index, false, outside);
        }
    }

    /// Whether the next event depends on the hart having nothing to do but wait.
    pub fn asks_if_waiting(&self) -> bool {
        let mut receivers = self.described.iter().filter_map(|device| device.receiver.as_ref());
        receivers.any(|receiver| receiver.next_look == Some(self.next_event) && !receiver.is_live)
    }

    pub(super) fn look_for_input(&mut self, index: usize, is_waiting: bool, outside: &mut Surroundings<'_>) {
        let (device, now) = (&mut self.described[index], outside.cycles);
        let Some(receiver) = &mut device.receiver else { return };
        receiver.next_look = None;
        if !receiver.is_polled() && !device.instance.listens() {
            return self.update_schedule(index, now);
        }
        // A device with an event to come may still be sending a prompt.
        let is_wanted = (receiver.is_polled() || is_waiting) && device.instance.next_event().is_none();
        let is_overdue =
            receiver.is_mid_line || now - receiver.ready_since >= device.mapped.description.patience.into();
        match outside.host.console.poll(is_wanted || is_overdue) {
            Polled::Byte(byte) => {
                *receiver =
                    Receiver { is_mid_line: !is_wanted && !matches!(byte, b'\n' | b'\r'), ..receiver.at_reset() };
                self.trigger(index, Trigger::Receive, &[byte.into()], outside);
            }
            Polled::Ended => receiver.has_ended = true,
            Polled::NotYet => (receiver.is_live, receiver.next_look) = (true, Some(now + LOOK_INTERVAL)),
            Polled::Unread => {
                receiver.next_look = Some(now + (LOOK_INTERVAL << receiver.fruitless_looks));
                receiver.fruitless_looks = (receiver.fruitless_looks + 1).min(MOST_DOUBLINGS);
            }
        }
        self.update_schedule(index, now);
    }

    #[inline]
    pub(super) fn offer_status_read(
        &mut self,
        index: usize,
        (offset, width): (u32, Width),
        value: u32,
        outside: &Surroundings<'_>,
    ) {
        let device = &mut self.described[index];
        let Some(receiver) = device.receiver.as_mut().filter(|it| it.to_examine > 0 && !it.is_polled()) else { return };
        receiver.to_examine -= 1;
        let (mut copy, description) = (device.instance.clone(), &device.mapped.description);
        let environment = &mut Isolated::new(&self.shared.timer, outside.cycles, outside.memory);
        copy.trigger(description, Trigger::Receive, &[b' '.into()], environment);
        let value_with_input = copy.read(description, offset, width, environment);
        self.status_read = Some(StatusRead { device: index, value, value_with_input });
        self.shared.requests.attention = true;
    }

    pub fn take_status_read(&mut self) -> Option<StatusRead> {
        self.status_read.take()
    }

    pub fn note_test_for_input(&mut self, read: StatusRead) {
        self.described[read.device].receiver.iter_mut().for_each(|receiver| receiver.tests_for_input = true);
    }
}
