//! The hart's registers, laid out for both engines.

use bytemuck::{Pod, Zeroable};
use tickrv_isa::register::{self, Register};

/// Where writes to x0 go.
pub const SINK: u8 = 64;
/// The first word of the descriptions' own state.
pub const FIRST_STATE: u8 = 128;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Registers {
    /// x0 to x31, the float registers at [`Self::word_of`], some CSRs, and state. With 256 of them, a byte indexes them
    /// without a test.
    pub words: [u32; 256],
    pub fflags: u32,
    /// Kept only while the machine is observed.
    pub lowest_sp: u32,
    /// How much of the trace buffer has been written.
    pub trace_bytes: u64,
    /// `mstatus.MIE`, if an interrupt is pending that only that bit holds back.
    pub held_back: u32,
    /// Copies of the [`tickrv_timing::SideState`]'s own, while compiled code runs.
    pub recent_stores: [u32; 2],
    pub recent_sizes: [u32; 2],
    pub last_taken: u32,
}

impl Registers {
    /// Where a register begins. A float register takes two words, and the sixteen that are used most come first, where
    /// compiled code reaches them with a short displacement.
    #[inline(always)]
    pub const fn word_of(register: Register) -> u8 {
        match register {
            32..48 => 2 * register - 32,
            48..64 => 2 * register,
            _ => register,
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self, word: u8) -> u32 {
        self.words[usize::from(word)]
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, word: u8, value: u32) {
        self.words[usize::from(word)] = value;
    }

    #[inline(always)]
    pub(crate) fn double(&self, word: u8) -> u64 {
        let [low, high] = self.words.as_chunks().0[usize::from(word / 2)];
        u64::from(high) << 32 | u64::from(low)
    }

    #[inline(always)]
    pub(crate) fn set_double(&mut self, word: u8, value: u64) {
        self.words.as_chunks_mut().0[usize::from(word / 2)] = [value as u32, (value >> 32) as u32];
    }

    /// All of a register, zero-extended.
    #[inline]
    pub fn read(&self, register: Register) -> u64 {
        if register::is_float(register) { self.double(Self::word_of(register)) } else { self.get(register).into() }
    }

    /// A write to x0 is dropped.
    #[inline]
    pub fn write(&mut self, register: Register, value: u64) {
        if register::is_float(register) {
            self.set_double(Self::word_of(register), value);
        } else if register != register::ZERO {
            self.set(register, value as u32);
        }
    }
}
