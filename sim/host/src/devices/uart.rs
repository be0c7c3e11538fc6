//! A 16550 UART with its registers a byte apart. It sends at once and raises no interrupts.
//!
//! One status register tells both "ready to send" and "a byte has come". For counts to be repeatable, the answer to the
//! second must wait for a slow pipe; but a program that only prints must never wait for input. So input is looked for
//! only once the guest has read the status several times running without sending, which shows that it wants a byte.

use super::{Bus, Device};
use crate::Stream;

const DATA: u32 = 0;
const INTERRUPT_ENABLE: u32 = 1;
/// FIFO control when written.
const INTERRUPT_IDENTITY: u32 = 2;
const LINE_CONTROL: u32 = 3;
const MODEM_CONTROL: u32 = 4;
const LINE_STATUS: u32 = 5;
const MODEM_STATUS: u32 = 6;

const DIVISOR_LATCH_ACCESS: u8 = 0x80;
const LOOPBACK: u8 = 0x10;
const TRANSMITTER_EMPTY: u8 = 0x60;
/// Carrier detect, data set ready and clear to send.
const MODEM_READY: u8 = 0xb0;

const POLLS_BEFORE_INPUT: u8 = 8;

#[derive(Clone, Default)]
pub struct Uart {
    received: Option<u8>,
    /// Reads of the line status since the last byte went either way.
    polls: u8,
    divisor: [u8; 2],
    interrupt_enable: u8,
    fifo_enabled: bool,
    line_control: u8,
    modem_control: u8,
    scratch: u8,
}

impl Uart {
    fn divisor_is_mapped(&self) -> bool {
        self.line_control & DIVISOR_LATCH_ACCESS != 0
    }

    fn line_status(&mut self, bus: &mut Bus) -> u8 {
        self.polls = self.polls.saturating_add(1);
        if self.received.is_none() && self.polls >= POLLS_BEFORE_INPUT {
            self.received = bus.console.poll_byte();
        }
        TRANSMITTER_EMPTY | u8::from(self.received.is_some())
    }
}

impl Device for Uart {
    fn read(&mut self, offset: u32, _: u8, bus: &mut Bus) -> u32 {
        u32::from(match offset & 7 {
            index @ (DATA | INTERRUPT_ENABLE) if self.divisor_is_mapped() => self.divisor[index as usize],
            DATA => {
                self.polls = 0;
                self.received.take().unwrap_or(0)
            }
            INTERRUPT_ENABLE => self.interrupt_enable,
            INTERRUPT_IDENTITY if self.fifo_enabled => 0xc1,
            INTERRUPT_IDENTITY => 0x01,
            LINE_CONTROL => self.line_control,
            MODEM_CONTROL => self.modem_control,
            LINE_STATUS => self.line_status(bus),
            MODEM_STATUS => MODEM_READY,
            _ => self.scratch,
        })
    }

    fn write(&mut self, offset: u32, _: u8, value: u32, bus: &mut Bus) {
        let value = value as u8;
        match offset & 7 {
            index @ (DATA | INTERRUPT_ENABLE) if self.divisor_is_mapped() => self.divisor[index as usize] = value,
            DATA if self.modem_control & LOOPBACK != 0 => self.received = Some(value),
            DATA => {
                self.polls = 0;
                bus.console.write(Stream::Output, &[value]);
            }
            INTERRUPT_ENABLE => self.interrupt_enable = value & 0x0f,
            INTERRUPT_IDENTITY => self.fifo_enabled = value & 1 == 1,
            LINE_CONTROL => self.line_control = value,
            MODEM_CONTROL => self.modem_control = value & 0x1f,
            LINE_STATUS | MODEM_STATUS => {}
            _ => self.scratch = value,
        }
    }

    fn snapshot(&self) -> Box<dyn Device> {
        Box::new(self.clone())
    }
}
