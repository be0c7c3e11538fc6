//! The cycle and instruction counts, kept so that one addition advances both and tests the deadline.

use std::ops::{Add, Sub};

/// Cycles in the high bits and instructions in the low ones. As a cost, both count up from zero. As the clock's
/// reading, the cycles count up to zero at the deadline, so the whole is negative exactly while there is time left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Budget(pub i64);

impl Budget {
    /// Small enough for the cost of a typical block to be a 32-bit immediate.
    pub const CYCLE_SHIFT: u32 = 22;

    pub fn cost(cycles: u32, instructions: u32) -> Self {
        Self((i64::from(cycles) << Self::CYCLE_SHIFT) + i64::from(instructions))
    }

    #[inline]
    pub fn cycles(self) -> i64 {
        self.0 >> Self::CYCLE_SHIFT
    }

    #[inline]
    pub fn instructions(self) -> u64 {
        self.0 as u64 & ((1 << Self::CYCLE_SHIFT) - 1)
    }

    pub fn has_time(self) -> bool {
        self.0 < 0
    }
}

impl Add for Budget {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Budget {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

/// The furthest that a deadline can be. An instruction takes at least a cycle, so its count cannot overflow.
pub const SLICE: u64 = 1 << (Budget::CYCLE_SHIFT - 1);

/// An instruction begins only before the deadline, which is the next cycle at which anything else can happen.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    pub budget: Budget,
    deadline: u64,
    earlier_instructions: u64,
}

impl Clock {
    pub fn cycles(&self) -> u64 {
        self.cycles_at(self.budget)
    }

    #[inline]
    pub fn cycles_at(&self, budget: Budget) -> u64 {
        self.deadline.wrapping_add_signed(budget.cycles())
    }

    pub fn instructions(&self) -> u64 {
        self.instructions_at(self.budget)
    }

    #[inline]
    pub fn instructions_at(&self, budget: Budget) -> u64 {
        self.earlier_instructions + budget.instructions()
    }

    pub fn set_deadline(&mut self, deadline: u64) {
        let now = self.cycles();
        self.earlier_instructions = self.instructions();
        self.deadline = deadline.clamp(now, now + SLICE);
        self.budget = Budget(-((self.deadline - now) as i64) << Budget::CYCLE_SHIFT);
    }

    /// Sets both counts, and leaves no time before the deadline.
    pub fn set(&mut self, cycles: u64, instructions: u64) {
        *self = Self { budget: Budget(0), deadline: cycles, earlier_instructions: instructions };
    }
}
