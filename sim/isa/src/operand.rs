//! Operands: where their bits lie in an instruction, and what they stand for.

use std::ops::Range;

use smallvec::SmallVec;

use crate::register::{self, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    IntegerRegister,
    FloatRegister,
    Signed,
    Unsigned,
    /// A signed distance from the instruction, written as the address that it reaches.
    Relative,
    /// A signed value whose low 12 bits are zero, written as its upper 20 bits.
    Upper,
    Csr,
    /// A rounding mode, left out when it is [`Operand::default`].
    Rounding,
    /// The `iorw` set of a fence.
    FenceSet,
    /// Acquire and release bits, written as a suffix of the mnemonic.
    Ordering,
    /// The registers that `cm.push` saves: see [`register::saved_by`].
    RegisterList,
    /// The room that a push makes, or a pop gives back, beyond what the list before it needs. It is written as the whole
    /// change of `sp`: see [`Operand::stack_adjustment`].
    PushSize,
    PopSize,
}

impl OperandKind {
    pub(crate) const NAMES: [(&str, Self); 11] = [
        ("x", Self::IntegerRegister),
        ("f", Self::FloatRegister),
        ("d", Self::FloatRegister),
        ("signed", Self::Signed),
        ("unsigned", Self::Unsigned),
        ("relative", Self::Relative),
        ("upper", Self::Upper),
        ("csr", Self::Csr),
        ("rounding", Self::Rounding),
        ("fence", Self::FenceSet),
        ("ordering", Self::Ordering),
    ];

    /// Only the standard descriptions have a use for these.
    pub(crate) const SEQUENCE_NAMES: [(&str, Self); 3] =
        [("register_list", Self::RegisterList), ("push_size", Self::PushSize), ("pop_size", Self::PopSize)];

    /// The names of a rounding operand's values; 5 and 6 are reserved.
    pub const ROUNDING_NAMES: [&str; 8] = ["rne", "rtz", "rdn", "rup", "rmm", "", "", "dyn"];
    pub const DYNAMIC_ROUNDING: u32 = 7;
    pub const ORDERING_SUFFIXES: [&str; 4] = ["", ".rl", ".aq", ".aqrl"];

    pub fn is_register(self) -> bool {
        matches!(self, Self::IntegerRegister | Self::FloatRegister)
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Signed | Self::Unsigned)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed | Self::Relative | Self::Upper)
    }
}

/// The value is `(field << shift) + bias`, where the field is sign-extended if the kind is signed. A register
/// operand's value is its number within its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    pub name: String,
    pub kind: OperandKind,
    /// The field's runs of instruction bits as (highest, lowest), most significant first.
    pub bits: SmallVec<[(u8, u8); 8]>,
    pub shift: u8,
    pub bias: u32,
    /// Values that make the encoding another instruction, or none.
    pub except: SmallVec<[u32; 2]>,
    /// Whether the disassembler writes it in hexadecimal.
    pub hexadecimal: bool,
    /// A float register that holds a double.
    pub is_double: bool,
    /// Values from the first of these on are that many higher, so that a few bits reach both s1 and s2.
    pub skipped: Range<u32>,
    /// What a rounding mode is if it is left out.
    pub default: u32,
}

pub(crate) fn low_bits(count: u32) -> u32 {
    ((1u64 << count) - 1) as u32
}

impl Operand {
    /// `value` as `%hi` and `%lo` split it: what `lui` loads, and the signed 12-bit immediate to add to that.
    pub const fn split_hi_lo(value: i32) -> (i32, i32) {
        let low = value << 20 >> 20;
        (value.wrapping_sub(low), low)
    }

    fn runs(&self) -> impl DoubleEndedIterator<Item = (u32, u32)> {
        self.bits.iter().map(|&(high, low)| (u32::from(low), u32::from(high - low) + 1))
    }

    pub fn width(&self) -> u32 {
        self.runs().map(|(_, count)| count).sum()
    }

    /// The instruction bits that it occupies.
    pub fn mask(&self) -> u32 {
        self.runs().fold(0, |mask, (low, count)| mask | low_bits(count) << low)
    }

    pub fn extract(&self, bits: u32) -> u32 {
        let gather = |field: u32, (low, count)| field.unbounded_shl(count) | bits >> low & low_bits(count);
        let mut field = self.runs().fold(0, gather);
        if self.kind.is_signed() {
            let spare = 32 - self.width();
            field = (field.wrapping_shl(spare) as i32).wrapping_shr(spare) as u32;
        }
        let value = (field << self.shift).wrapping_add(self.bias);
        value.wrapping_add(self.skipped_below(value))
    }

    fn skipped_below(&self, value: u32) -> u32 {
        if value >= self.skipped.start { self.skipped.end - self.skipped.start } else { 0 }
    }

    /// The instruction bits for `value`, cut to the field's width.
    pub fn scatter(&self, value: u32) -> u32 {
        let mut field =
            (value.wrapping_sub(self.bias).wrapping_sub(self.skipped_below(value)) as i32 >> self.shift) as u32;
        self.runs().rev().fold(0, |bits, (low, count)| {
            let run = field & low_bits(count);
            field = field.unbounded_shr(count);
            bits | run << low
        })
    }

    /// The instruction bits for `value`, if the operand can take it.
    pub fn insert(&self, value: u32) -> Option<u32> {
        let bits = self.scatter(value);
        (self.extract(bits) == value && !self.except.contains(&value)).then_some(bits)
    }

    /// The least and greatest values. Those between go in steps of `1 << shift`.
    pub fn range(&self) -> (i64, i64) {
        let count = 1i64 << self.width();
        let least = if self.kind.is_signed() { -count / 2 } else { 0 };
        let value = |field: i64| (field << self.shift) + i64::from(self.bias as i32);
        (value(least), value(least + count - 1) + self.skipped.len() as i64)
    }

    /// The values that it can take, in words: "from 0 to 124 in steps of 4".
    pub fn values(&self) -> String {
        let (least, greatest) = self.range();
        let step = if self.shift == 0 { String::new() } else { format!(" in steps of {}", 1u64 << self.shift) };
        let exceptions: String = self.except.iter().map(|&value| format!(", and not {}", value as i32)).collect();
        format!("from {least} to {greatest}{step}{exceptions}")
    }

    /// What a push or a pop of the register list `list` adds to `sp`, if this is its size and has this value.
    pub fn stack_adjustment(&self, list: u32, value: u32) -> i32 {
        let bytes = ((4 * register::saved_by(list).len() as u32).next_multiple_of(16) + value) as i32;
        if self.kind == OperandKind::PushSize { -bytes } else { bytes }
    }

    /// The register that `value` names, if this is a register operand.
    pub fn register(&self, value: u32) -> Option<Register> {
        match self.kind {
            OperandKind::IntegerRegister => Some(value as Register),
            OperandKind::FloatRegister => Some(register::F0 + value as Register),
            _ => None,
        }
    }
}
