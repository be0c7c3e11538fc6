//! Peripherals as text. docs/devices.md has the language, which shares its words, operators and functions with the one
//! that describes instructions.
//!
//! A [`Description`] is compiled in one pass to three-address code over one array of words, which holds the device's
//! registers and state as well as the constants and temporaries. An [`Instance`] is such an array with its pending
//! events, so a copy of it is a snapshot. Nothing recurses and every loop is charged for, so no description can hang
//! the simulator, and all that it can reach is its [`Environment`].

mod code;
mod compile;
mod instance;
mod interpreter;
mod register;

pub use code::{HartRegister, Request};
pub use instance::{Environment, Instance, Stability};
pub use register::{Field, Register};
pub use tickrv_isa::SyntaxError;

use code::{Op, Routine, Slot};
use register::Element;

macro_rules! builtin {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../builtin/", $name, ".dev")))),*]
    };
}

/// Each kind of built-in device, with its description.
pub const BUILTIN: &[(&str, &str)] = &builtin!(
    "uart16550" "clint" "plic" "finisher" "console" "exit" "ignore" "gpio" "ibex-control" "ibex-timer" "cv32e40p-status"
    "cv32e40p-timer" "litex-control" "litex-uart" "litex-timer" "litex-gpio" "picosoc-uart"
);

/// What a machine file tells a description.
#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    pub clock_hz: u32,
    pub timer_divisor: u32,
    pub parameters: &'a [(&'a str, u32)],
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    /// The bytes that it spans, unless the machine file says otherwise: a multiple of 4.
    pub size: u32,
    pub wait: u8,
    /// Whether any access can be a bus error.
    pub may_fault: bool,
    pub parameters: Vec<String>,
    pub registers: Vec<Register>,
    pub signals: Vec<Signal>,
    /// The most cycles that a guest goes without console input that it is ready for.
    pub patience: u32,
    /// Sorted by offset. No two overlap.
    elements: Vec<Element>,
    rules: BusRules,
    code: Vec<Op>,
    /// The words at reset.
    words: Vec<u32>,
    events: Vec<Option<Routine>>,
    handlers: [Option<Routine>; Trigger::ALL.len()],
    /// They run after every change of state.
    always: Vec<Routine>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct BusRules {
    words_only: bool,
    unlisted_fault: bool,
    first_register_only: bool,
}

/// A pin, a group of pins or an interrupt line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    pub name: String,
    pub bits: u8,
    pub kind: SignalKind,
    slot: Slot,
    /// Runs when an input changes.
    handler: Option<Routine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalKind {
    Input,
    Output,
    /// With the bit of `mip` that it goes to, unless the machine file says otherwise.
    Interrupt(Option<u8>),
}

/// What can happen to any device, other than an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    Reset,
    /// The console has a byte for it.
    Receive,
    /// Another device has driven one of its interrupt inputs.
    Request,
    /// The hart has taken one of its interrupts.
    Acknowledge,
    /// The run has ended.
    Exit,
}

impl Trigger {
    /// With their names, and those of their arguments.
    const ALL: [(Self, &str, &[&str]); 5] = [
        (Self::Reset, "reset", &[]),
        (Self::Receive, "receive", &["value"]),
        (Self::Request, "request", &["line", "level"]),
        (Self::Acknowledge, "acknowledge", &[]),
        (Self::Exit, "exit", &[]),
    ];
}

impl Description {
    pub fn parse(text: &str, settings: Settings<'_>) -> Result<Self, SyntaxError> {
        compile::description(text, settings)
    }

    pub fn handles(&self, trigger: Trigger) -> bool {
        self.handlers[trigger as usize].is_some()
    }

    /// How many words an instance holds.
    pub fn words(&self) -> usize {
        self.words.len()
    }
}
