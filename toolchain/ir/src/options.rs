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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub level: Level,
    pub target: Target,
}
