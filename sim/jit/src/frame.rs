//! Where compiled code finds things. One host register, the base pointer, reaches all of the machine's mapping.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use tickrv_isa::{Wide, register};
use tickrv_machine::Machine;
use tickrv_machine::memory::{REGISTERS_BELOW, Registers, SCRATCH_BYTES};

use crate::ir::Var;

/// How far the base pointer is above the first register, so that the busiest 48 are within a one-byte displacement.
const BASE_ABOVE_REGISTERS: i32 = 128;
/// How far the first guest byte is above the base pointer.
pub const MEMORY: i32 = REGISTERS_BELOW as i32 - BASE_ABOVE_REGISTERS;

/// What compiled code and the runtime pass each other. It lies in the mapping's scratch bytes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Frame {
    pub budget: i64,
    /// The first argument of the slow path's helper.
    pub runtime: u64,
    pub host_stack: u64,
    pub return_stack: u64,
    pub jump_cache: u64,
    /// Which exit was taken, in the back end's own numbering; or [`Self::NO_EXIT`].
    pub exit: u64,
    /// What [`Self::MASKS`] has, as operands of vector instructions.
    pub masks: [u64; 4],
    pub temporaries: [u64; Var::COUNT - register::COUNT],
    /// The host's integer and float registers at an exit.
    pub host_registers: [u64; 32],
}

/// The distance of a field of [`Frame`] from the base pointer.
macro_rules! in_frame {
    ($field:ident) => {
        $crate::frame::Frame::OFFSET + std::mem::offset_of!($crate::frame::Frame, $field) as i32
    };
}
pub(crate) use in_frame;

impl Frame {
    pub const OFFSET: i32 = MEMORY - SCRATCH_BYTES as i32;
    /// The sign of a single and of a double, and the box around a single.
    pub const MASKS: [u64; 4] = [1 << 31, 1 << 63, u64::MAX << 32, 0];
    pub const NO_EXIT: u64 = u64::MAX;

    #[inline]
    pub fn of(machine: &mut Machine) -> &mut Self {
        bytemuck::from_bytes_mut(&mut machine.memory_mut().scratch_mut()[..size_of::<Self>()])
    }
}

/// The distance from the base pointer of a word of [`Registers::words`].
pub const fn word(index: usize) -> i32 {
    4 * index as i32 - BASE_ABOVE_REGISTERS
}

pub const FLAGS: i32 = word(offset_of!(Registers, fflags) / 4);
pub const HELD_BACK: i32 = word(offset_of!(Registers, held_back) / 4);
pub const RECENT_STORES: i32 = word(offset_of!(Registers, recent_stores) / 4);
pub const RECENT_SIZES: i32 = word(offset_of!(Registers, recent_sizes) / 4);
pub const LAST_TAKEN: i32 = word(offset_of!(Registers, last_taken) / 4);
pub const LOWEST_SP: i32 = word(offset_of!(Registers, lowest_sp) / 4);
pub const TRACE_BYTES: i32 = word(offset_of!(Registers, trace_bytes) / 4);

impl Var {
    pub fn home(self) -> i32 {
        match self.index().checked_sub(register::COUNT) {
            None => word(Registers::word_of(self.0).into()),
            Some(index) => in_frame!(temporaries) + 8 * index as i32,
        }
    }

    /// Whether all 64 bits of it are kept.
    pub fn is_wide(self, has_doubles: bool) -> bool {
        self.is_float() && (has_doubles || !self.is_guest())
    }

    pub fn put_home(self, machine: &mut Machine, value: u64) {
        let value = if self.is_wide(machine.has_doubles()) { value } else { Wide::Box.apply(value, value) };
        match self.index().checked_sub(register::COUNT) {
            None => machine.memory_mut().registers_mut().write(self.0, value),
            Some(index) => Frame::of(machine).temporaries[index] = value,
        }
    }
}

impl Frame {
    pub fn surcharge(&self) -> u32 {
        self.temporaries[Var::SURCHARGE.index() - register::COUNT] as u32
    }
}
