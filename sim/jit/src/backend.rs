//! What a code generator must do. It lowers [operations](crate::ir), and decides nothing about regions or counts.

use tickrv_float::Rounding;
use tickrv_isa::{FloatOp, Precision};
use tickrv_machine::Machine;
use tickrv_machine::graph::Key;

use crate::ir::{ExitId, Function};
use crate::lower::FloatSupport;
use crate::region::Tier;

/// The number of a compiled region. It is used again once the region has been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnitId(pub u16);

/// What a back end needs to run the code for one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryPoint(pub u64);

/// The addresses of the functions that compiled code calls.
#[derive(Clone, Copy)]
pub struct Helpers {
    /// `fn(runtime, insn) -> key`
    pub slow_path: usize,
    /// `fn(&mut flags, operation, a, b, c) -> result`, with 64 bits for each float.
    pub soft_float: usize,
}

impl Helpers {
    pub fn float_operation(op: FloatOp, precision: Precision, rounding: Rounding) -> u32 {
        u32::from_le_bytes([op as u8, precision as u8, rounding as u8, 0])
    }
}

#[derive(Default)]
pub struct Compiled {
    /// To be put at the address that was given.
    pub bytes: Vec<u8>,
    pub entries: Vec<(Key, EntryPoint)>,
}

/// Why compiled code has come back. The guest's registers are in their homes, and the budget in the frame.
pub enum Departure {
    /// It has found no code for this key, or has no time to run it.
    At(Key),
    Exit(UnitId, ExitId),
}

pub trait Backend: Send {
    fn floats(&self) -> FloatSupport;

    /// The tier that code is first compiled in.
    fn first_tier(&self) -> Tier;

    /// Fills `compiled`, or gives `None` if it cannot.
    fn compile(&mut self, function: &Function, unit: UnitId, address: usize, compiled: &mut Compiled) -> Option<()>;

    /// Has direct jumps to `key` go to `entry`, or come back to the runtime. Once it is optimised, baseline code
    /// that runs into `key` finds it hot at once.
    fn link(&mut self, _key: Key, _entry: Option<(EntryPoint, Tier)>) {}

    /// Forgets all code.
    fn reset(&mut self) {}

    /// The function that runs compiled code.
    fn trampoline(&self) -> Trampoline;

    /// Call when compiled code has returned `key`.
    fn depart(&self, machine: &mut Machine, key: Key) -> Departure;
}

/// Runs the code at an entry point, given the machine's base pointer, and gives a key.
pub type Trampoline = unsafe extern "C" fn(base: *mut u8, entry: u64) -> u64;
