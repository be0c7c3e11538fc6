//! Sets of machine registers, and the psABI's use of them.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use tickrv_isa::register::{self, A0, F0, Register};

pub const TP: Register = 4;
/// `tail` overwrites it anyway.
pub const T1: Register = 6;
/// The frame pointer, if there is one.
pub const S0: Register = 8;
pub const FA0: Register = F0 + A0;
pub const FLOAT_ARGUMENT_COUNT: u8 = 8;

pub const ALL: RegisterSet = RegisterSet(u64::MAX);
pub const INTEGERS: RegisterSet = RegisterSet(0xffff_ffff);
/// Those that RV32E has.
pub const LOWER_INTEGERS: RegisterSet = RegisterSet(0xffff);
pub const FLOATS: RegisterSet = RegisterSet(0xffff_ffff << 32);
/// zero, ra, sp, gp and tp.
pub const SPECIAL: RegisterSet = RegisterSet(0x1f);
pub const ARGUMENTS: RegisterSet = RegisterSet::in_both_files(0xff << 10);
pub const SAVED: RegisterSet = RegisterSet::in_both_files(0x3 << 8 | 0x3ff << 18);
/// `s0` to `s7`, which Zcmp's pairs of copies can name.
pub const PAIRED: RegisterSet = RegisterSet(0x3 << 8 | 0x3f << 18);
/// Those that a three-bit field of a compressed instruction can name.
pub const COMPRESSIBLE: RegisterSet = RegisterSet::in_both_files(0xff << 8);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet(u64);

impl RegisterSet {
    pub const EMPTY: Self = Self(0);

    const fn in_both_files(numbers: u64) -> Self {
        Self(numbers | numbers << 32)
    }

    pub fn only(register: Register) -> Self {
        Self(1 << register)
    }

    pub fn file_of(register: Register) -> Self {
        if register::is_float(register) { FLOATS } else { INTEGERS }
    }

    pub fn contains(self, register: Register) -> bool {
        self.0 >> register & 1 != 0
    }

    pub fn insert(&mut self, register: Register) {
        self.0 |= 1 << register;
    }

    pub fn remove(&mut self, register: Register) {
        self.0 &= !(1 << register);
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn first(self) -> Option<Register> {
        (self.0 != 0).then(|| self.0.trailing_zeros() as Register)
    }

    pub fn last(self) -> Option<Register> {
        self.0.checked_ilog2().map(|index| index as Register)
    }

    pub fn iter(mut self) -> impl Iterator<Item = Register> + use<> {
        std::iter::from_fn(move || self.first().inspect(|&register| self.remove(register)))
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        registers.into_iter().fold(Self::EMPTY, |set, register| set | Self::only(register))
    }
}

macro_rules! operator {
    ($name:ident $method:ident $assign_name:ident $assign_method:ident, $bits:expr) => {
        impl $name for RegisterSet {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self($bits(self.0, other.0))
            }
        }

        impl $assign_name for RegisterSet {
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}
operator!(BitOr bitor BitOrAssign bitor_assign, u64::bitor);
operator!(BitAnd bitand BitAndAssign bitand_assign, u64::bitand);
operator!(Sub sub SubAssign sub_assign, |a: u64, b: u64| a & !b);
