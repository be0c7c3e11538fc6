//! Exit statuses.

pub const CHECK_FAILED: u8 = 1;
/// Bad usage or bad input.
pub const BAD_INPUT: u8 = 2;
pub const CYCLE_LIMIT: u8 = 124;
pub const CANNOT_GO_ON: u8 = 125;
pub const INTERRUPTED: u8 = 130;
/// What a shell shows for a process that a closed pipe killed.
pub const OUTPUT_CLOSED: u8 = 141;
