//! What the command line and the target tell the passes.

use crate::Type;
use crate::entity::named;

named! {
    #[derive(Default)]
    Level {
        #[default]
        O0 = "0",
        O1 = "1", O2 = "2", O3 = "3", Os = "s",
    }
}

/// The operations that the target has instructions for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub multiply: bool,
    pub divide: bool,
    /// Single precision.
    pub float: bool,
    /// Double precision too.
    pub double: bool,
    /// Whether floats have registers of their own, which under Zfinx they do not.
    pub float_registers: bool,
    /// Division and square roots too.
    pub float_divide: bool,
    /// Whether a `switch` may read a table.
    pub tables: bool,
    /// Zbb
    pub bit_manipulation: bool,
    /// Zbb or Zbkb: rotations and byte swaps.
    pub rotate: bool,
    /// Zicond
    pub conditional_zero: bool,
    /// RV32E
    pub few_registers: bool,
}

impl Target {
    /// For an ISA that `has` some extensions, and those that they imply.
    pub fn new(has: impl Fn(&str) -> bool) -> Self {
        Self {
            multiply: has("zmmul"),
            divide: has("m"),
            float: has("f") || has("zfinx"),
            double: has("d"),
            float_registers: has("f"),
            float_divide: has("f") || has("zfinx"),
            tables: true,
            bit_manipulation: has("zbb"),
            rotate: has("zbb") || has("zbkb"),
            conditional_zero: has("zicond"),
            few_registers: has("e"),
        }
    }

    /// Whether `ty` is a float that it has instructions for.
    pub fn is_hard_float(self, ty: Type) -> bool {
        ty == Type::F32 && self.float || ty == Type::F64 && self.double
    }

    /// Whether a value of type `ty` takes two registers.
    pub(crate) fn is_wide(self, ty: Type) -> bool {
        ty.bytes() == 8 && !self.is_hard_float(ty)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub level: Level,
    pub target: Target,
}
