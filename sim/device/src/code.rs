//! The code that behaviours are compiled to.

use tickrv_isa::{Binary, Unary, Width};

/// The index of a word of an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot(pub u32);

impl Slot {
    /// A handler's arguments. For a register they are `value`, `index`, `old` and `mask`.
    pub const ARGUMENTS: [Self; 4] = [Self(0), Self(1), Self(2), Self(3)];
    /// Whether it has room for a byte from the console, and whether the guest would hear of one by an interrupt.
    pub const HAS_ROOM: Self = Self(4);
    pub const LISTENS: Self = Self(5);
    pub const FIXED: usize = 6;

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn plus(self, words: u32) -> Self {
        Self(self.0 + words)
    }
}

/// Consecutive words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Array {
    pub first: Slot,
    pub length: u32,
}

/// A ring of words, after two that hold how many there are and where the oldest is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fifo {
    pub length: Slot,
    pub capacity: u32,
}

/// A range of the code. One that has a value leaves it in `result`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Routine {
    pub start: u32,
    pub end: u32,
    pub result: Slot,
}

/// Only `Set` and the operations from `SetElement` on can change what outlasts a handler. Targets count from the
/// start of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Copy {
        to: Slot,
        from: Slot,
    },
    Unary {
        op: Unary,
        to: Slot,
        a: Slot,
    },
    Binary {
        op: Binary,
        to: Slot,
        a: Slot,
        b: Slot,
    },
    /// `from >> shift & mask`
    Extract {
        to: Slot,
        from: Slot,
        shift: u8,
        mask: u32,
    },
    Jump {
        target: u32,
    },
    JumpIf {
        condition: Slot,
        target: u32,
    },
    JumpUnless {
        condition: Slot,
        target: u32,
    },
    /// Adds 1 to the counter, and goes back while that is less than the end.
    Repeat {
        counter: Slot,
        end: Slot,
        target: u32,
    },
    Call {
        start: u32,
        end: u32,
    },
    Return,
    /// Replaces the bits of `mask` with those of `from << shift`.
    Set {
        to: Slot,
        from: Slot,
        shift: u8,
        mask: u32,
    },
    Element {
        to: Slot,
        array: Array,
        index: Slot,
    },
    SetElement {
        array: Array,
        index: Slot,
        from: Slot,
    },
    /// Sets a signal. One that is `repeated` is passed on even if it has not changed.
    Drive {
        signal: u8,
        from: Slot,
        repeated: bool,
    },
    Push {
        fifo: Fifo,
        from: Slot,
    },
    Front {
        to: Slot,
        fifo: Fifo,
        pops: bool,
    },
    Schedule {
        event: u8,
        delay: Slot,
    },
    Cancel {
        event: u8,
    },
    Scheduled {
        to: Slot,
        event: u8,
    },
    Remaining {
        to: Slot,
        event: u8,
    },
    Cycles {
        to: Slot,
        shift: u8,
    },
    Ask {
        request: Request,
        to: Slot,
        arguments: [Slot; 2],
    },
}

/// What a behaviour can ask of the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// `send(byte)`, to the console.
    Send,
    /// `exit(code)`
    Exit,
    /// `reset()`
    Reset,
    /// `wait(cycles)`, which stalls the hart.
    Wait,
    /// `is_memory(address, length)`
    IsMemory,
    Load(Width),
    Store(Width),
    Read(HartRegister),
    Write(HartRegister),
}

/// The hart's timer and software interrupt, which a device such as a CLINT maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HartRegister {
    Mtime {
        high: bool,
    },
    Mtimecmp {
        high: bool,
    },
    Msip,
    /// Whether `mtime` has reached `mtimecmp`.
    Mtip,
}
