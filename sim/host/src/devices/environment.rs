//! All that a described device can reach: the console, guest memory, the hart's timer, and the end of the run.

use tickrv_device::{Environment, HartRegister, Request};
use tickrv_isa::Width;

use super::Surroundings;
use crate::{GuestMemory, Stream, Timer};

/// Devices together earn this many operations for each cycle, and can save up to the second number.
const OPERATIONS_A_CYCLE: u64 = 256;
const MOST_OPERATIONS: u64 = 1 << 24;
/// For a `fault if` condition, or a debugger's read.
const ISOLATED_OPERATIONS: u32 = 1 << 12;

/// What devices have asked of the machine.
#[derive(Clone, Default)]
pub struct Requests {
    /// Set with any of the others, and when an interrupt line, the timer or the next event has changed.
    pub attention: bool,
    pub exit: Option<i32>,
    pub reset: bool,
    /// Cycles for which to stall the hart.
    pub stall: u32,
    /// A device has written to memory.
    pub has_stored: bool,
    /// The base of a device that has run out of operations.
    pub runaway: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Shared {
    pub timer: Timer,
    pub requests: Requests,
    /// What was left at a cycle.
    operations: u64,
    counted_at: u64,
}

impl Shared {
    pub fn new(timer: Timer) -> Self {
        Self { timer, requests: Requests::default(), operations: MOST_OPERATIONS, counted_at: 0 }
    }
}

pub(super) struct Connected<'a, 'b> {
    pub shared: &'a mut Shared,
    pub outside: &'a mut Surroundings<'b>,
    pub base: u32,
    pub has_sent: bool,
}

impl Environment for Connected<'_, '_> {
    fn cycles(&self) -> u64 {
        self.outside.cycles
    }

    fn ask(&mut self, request: Request, [first, second]: [u32; 2]) -> u32 {
        let (Shared { timer, requests, .. }, cycles) = (&mut *self.shared, self.outside.cycles);
        let with_half = |old: u64, high: bool| {
            let shift = 32 * u32::from(high);
            old & !(0xffff_ffff << shift) | u64::from(first) << shift
        };
        match request {
            Request::Send => {
                let console = &mut self.outside.host.console;
                console.write(Stream::Output, &[first as u8]);
                self.has_sent = true;
                requests.attention |= console.asks_to_stop();
                return 0;
            }
            Request::Exit => requests.exit = requests.exit.or(Some(first as i32)),
            Request::Reset => requests.reset = true,
            Request::Wait if first == 0 => return 0,
            Request::Wait => requests.stall = requests.stall.saturating_add(first),
            Request::Store(width) => {
                self.outside.memory.write(first, &second.to_le_bytes()[..width.bytes() as usize]);
                requests.has_stored = true;
            }
            Request::Write(HartRegister::Mtime { high }) => {
                timer.set_mtime(with_half(timer.mtime(cycles), high), cycles)
            }
            Request::Write(HartRegister::Mtimecmp { high }) => timer.mtimecmp = with_half(timer.mtimecmp, high),
            Request::Write(HartRegister::Msip) => timer.msip = first & 1 == 1,
            _ => return Isolated::new(timer, cycles, self.outside.memory).ask(request, [first, second]),
        }
        requests.attention = true;
        0
    }

    #[inline]
    fn charge(&mut self, operations: u32) -> bool {
        let shared = &mut *self.shared;
        let elapsed = self.outside.cycles.saturating_sub(shared.counted_at);
        let saved = (shared.operations + elapsed.min(MOST_OPERATIONS) * OPERATIONS_A_CYCLE).min(MOST_OPERATIONS);
        (shared.operations, shared.counted_at) = (saved.saturating_sub(operations.into()), shared.counted_at + elapsed);
        if shared.operations == 0 {
            shared.requests.runaway.get_or_insert(self.base);
            shared.requests.attention = true;
        }
        shared.operations > 0
    }
}

/// For a copy of a device: it can look, and nothing that it does has any effect.
pub(super) struct Isolated<'a> {
    timer: &'a Timer,
    cycles: u64,
    memory: &'a dyn GuestMemory,
    operations: u32,
}

impl<'a> Isolated<'a> {
    pub fn new(timer: &'a Timer, cycles: u64, memory: &'a dyn GuestMemory) -> Self {
        Self { timer, cycles, memory, operations: ISOLATED_OPERATIONS }
    }

    fn load(&self, address: u32, width: Width) -> u32 {
        let bytes = self.memory.read(address, width.bytes()).unwrap_or_default();
        bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))
    }
}

impl Environment for Isolated<'_> {
    fn cycles(&self) -> u64 {
        self.cycles
    }

    fn ask(&mut self, request: Request, [first, second]: [u32; 2]) -> u32 {
        let half = |count: u64, high: bool| (count >> (32 * u32::from(high))) as u32;
        match request {
            Request::IsMemory => self.memory.read(first, second).is_some().into(),
            Request::Load(width) => self.load(first, width),
            Request::Read(HartRegister::Mtime { high }) => half(self.timer.mtime(self.cycles), high),
            Request::Read(HartRegister::Mtimecmp { high }) => half(self.timer.mtimecmp, high),
            Request::Read(HartRegister::Msip) => self.timer.msip.into(),
            Request::Read(HartRegister::Mtip) => self.timer.is_pending(self.cycles).into(),
            _ => 0,
        }
    }

    fn charge(&mut self, operations: u32) -> bool {
        self.operations = self.operations.saturating_sub(operations);
        self.operations > 0
    }
}
