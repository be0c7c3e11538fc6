//! What the command line and the target tell the passes.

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
    /// Division and square roots too.
    pub float_divide: bool,
    /// Whether a `switch` may read a table.
    pub tables: bool,
    /// Zbb
    pub bit_manipulation: bool,
    /// Zicond
    pub conditional_zero: bool,
}

impl Target {
    /// For an ISA that `has` some extensions, and those that they imply.
    pub fn new(has: impl Fn(&str) -> bool) -> Self {
        Self {
            multiply: has("zmmul"),
            divide: has("m"),
            float: has("f"),
            float_divide: has("f"),
            tables: true,
            bit_manipulation: has("zbb"),
            conditional_zero: has("zicond"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub level: Level,
    pub target: Target,
}
