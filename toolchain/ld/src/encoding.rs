//! The instruction fields and opcodes that relocations touch. The build script takes them from `tickrv-isa`.

pub struct Field {
    /// How far to rotate left, and the value's bits that move so.
    moves: &'static [(u32, u32)],
    mask: u32,
    pub least: i64,
    pub greatest: i64,
    pub step: i64,
}

impl Field {
    /// `instruction` with the field set to `value`, cut to the field's width.
    #[inline]
    pub fn set(&self, instruction: u32, value: u32) -> u32 {
        self.moves.iter().fold(instruction & !self.mask, |bits, &(by, moved)| bits | (value & moved).rotate_left(by))
    }

    /// The field's value, not sign-extended.
    #[inline]
    pub fn get(&self, instruction: u32) -> u32 {
        self.moves.iter().fold(0, |value, &(by, moved)| value | instruction.rotate_right(by) & moved)
    }

    #[inline]
    pub fn holds(&self, value: i64) -> bool {
        (self.least..=self.greatest).contains(&value) && value % self.step == 0
    }
}

include!(concat!(env!("OUT_DIR"), "/encodings.rs"));

pub const OPCODE_MASK: u32 = 0x7f;

pub const ZERO: u32 = 0;
pub const RA: u32 = 1;
pub const SP: u32 = 2;
pub const GP: u32 = 3;
pub const TP: u32 = 4;

/// `%hi`, in its place in the word.
pub fn high_part(value: u64) -> u32 {
    tickrv_isa::Operand::split_hi_lo(value as i32).0 as u32
}

/// The little-endian word at `offset`, with zeros for bytes past the end.
#[inline]
pub fn word_at(bytes: &[u8], offset: u32) -> u32 {
    let rest = bytes.get(offset as usize..).unwrap_or_default();
    match rest.first_chunk() {
        Some(&word) => u32::from_le_bytes(word),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)),
    }
}
