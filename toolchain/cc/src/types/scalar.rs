//! The integer and floating types of ilp32, and type qualifiers.

use std::ops::{BitOr, BitOrAssign};

/// In order of conversion rank, each signed type before its unsigned partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum IntKind {
    Bool,
    /// Plain `char`, which is unsigned on RISC-V.
    Char,
    /// Plain `char` under `-fsigned-char`.
    CharWithSign,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
}

use IntKind::*;

impl IntKind {
    pub const ALL: [Self; 13] = [
        Bool,
        Char,
        CharWithSign,
        SignedChar,
        UnsignedChar,
        Short,
        UnsignedShort,
        Int,
        UnsignedInt,
        Long,
        UnsignedLong,
        LongLong,
        UnsignedLongLong,
    ];

    pub fn size(self) -> u32 {
        match self {
            Bool | Char | CharWithSign | SignedChar | UnsignedChar => 1,
            Short | UnsignedShort => 2,
            Int | UnsignedInt | Long | UnsignedLong => 4,
            LongLong | UnsignedLongLong => 8,
        }
    }

    pub fn of_size(size: u32, is_signed: bool) -> Option<Self> {
        let kind = [SignedChar, Short, Int, LongLong].into_iter().find(|kind| kind.size() == size)?;
        Some(if is_signed { kind } else { kind.to_unsigned() })
    }

    pub fn is_signed(self) -> bool {
        matches!(self, CharWithSign | SignedChar | Short | Int | Long | LongLong)
    }

    pub fn to_unsigned(self) -> Self {
        match self {
            Char | CharWithSign | SignedChar => UnsignedChar,
            Short => UnsignedShort,
            Int => UnsignedInt,
            Long => UnsignedLong,
            LongLong => UnsignedLongLong,
            _ => self,
        }
    }

    /// The type that two promoted operands convert to (C17 6.3.1.8).
    pub fn common(self, other: Self) -> Self {
        let (lower, higher) = (self.min(other), self.max(other));
        if !lower.is_signed() && lower.size() == higher.size() { higher.to_unsigned() } else { higher }
    }

    /// `value` converted to this type.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - 8 * self.size();
        match self {
            Bool => (value != 0).into(),
            _ if self.is_signed() => value << spare >> spare,
            _ => ((value as u128) << spare >> spare) as i128,
        }
    }

    pub fn holds(self, value: i128) -> bool {
        self.wrap(value) == value
    }

    pub fn spelling(self) -> &'static str {
        match self {
            Bool => "_Bool",
            Char | CharWithSign => "char",
            SignedChar => "signed char",
            UnsignedChar => "unsigned char",
            Short => "short",
            UnsignedShort => "unsigned short",
            Int => "int",
            UnsignedInt => "unsigned int",
            Long => "long",
            UnsignedLong => "unsigned long",
            LongLong => "long long",
            UnsignedLongLong => "unsigned long long",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FloatKind {
    Float,
    Double,
    LongDouble,
}

impl FloatKind {
    pub const ALL: [Self; 3] = [Self::Float, Self::Double, Self::LongDouble];

    pub fn size(self) -> u32 {
        4 << self as u32
    }

    pub fn spelling(self) -> &'static str {
        ["float", "double", "long double"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers(u8);

impl Qualifiers {
    pub const NONE: Self = Self(0);
    pub const CONST: Self = Self(1);
    pub const VOLATILE: Self = Self(2);
    pub const RESTRICT: Self = Self(4);
    pub const ATOMIC: Self = Self(8);

    pub fn contains(self, other: Self) -> bool {
        other.without(self) == Self::NONE
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Each keyword, with a space after it.
    pub fn spelling(self) -> String {
        let words = [
            (Self::CONST, "const "),
            (Self::VOLATILE, "volatile "),
            (Self::RESTRICT, "restrict "),
            (Self::ATOMIC, "_Atomic "),
        ];
        words.into_iter().filter(|&(qualifier, _)| self.contains(qualifier)).map(|(_, word)| word).collect()
    }
}

impl BitOr for Qualifiers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Qualifiers {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
