//! What follows from the options: the instructions and registers that the code may use.

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::{Level, Symbol};
use tickrv_isa::register;

use crate::Options;
use crate::registers::{self, RegisterSet};
use crate::timing::Timing;

pub struct Target<'a> {
    pub options: &'a Options<'a>,
    pub timing: Timing,
    pub atomics: bool,
    pub float: bool,
    pub compressed: bool,
    pub zba: bool,
    pub zbb: bool,
    pub zbs: bool,
    /// All that there are, but for those with a fixed job and those that the user keeps.
    pub allocatable: RegisterSet,
    /// Of those, the ones that a call preserves.
    pub callee_saved: RegisterSet,
}

impl<'a> Target<'a> {
    pub fn new(options: &'a Options<'a>, reserved: &[String]) -> Result<Self> {
        let float = options.has("f");
        if let Some(conflict) = options.abi.conflict(|name| options.has(name)) {
            return Err(Diagnostic::error(conflict));
        }
        let reserved = reserved.iter().filter_map(|name| register::from_name(name));
        let fixed: RegisterSet = options.fixed_registers.iter().copied().chain(reserved).collect();
        if let Some(register) = (fixed & registers::ARGUMENTS).iter().next() {
            let name = register::NAMES[usize::from(register)];
            return Err(Diagnostic::error(format!("`{name}` passes arguments, so it cannot be reserved")));
        }
        let present = if float { registers::INTEGERS | registers::FLOATS } else { registers::INTEGERS };
        let allocatable = present - registers::SPECIAL - fixed;
        let saved =
            if options.abi.float_bytes() > 0 { registers::SAVED } else { registers::SAVED & registers::INTEGERS };
        Ok(Self {
            options,
            timing: Timing::measure(options.isa, options.core),
            atomics: options.has("a"),
            float,
            compressed: options.has("c"),
            zba: options.has("zba"),
            zbb: options.has("zbb"),
            zbs: options.has("zbs"),
            allocatable,
            callee_saved: saved & allocatable,
        })
    }

    pub fn caller_saved(&self) -> RegisterSet {
        self.allocatable - self.callee_saved
    }

    pub fn optimises(&self) -> bool {
        self.options.level != Level::O0
    }

    pub fn wants_small_code(&self) -> bool {
        self.options.level == Level::Os
    }

    /// Whether the targets of jumps are best on a word.
    pub fn aligns_code(&self) -> bool {
        self.compressed && self.timing.misaligned_target > 0 && matches!(self.options.level, Level::O2 | Level::O3)
    }

    /// Whether `symbol` goes in a section that `gp` reaches.
    pub fn is_small_data(&self, symbol: &Symbol) -> bool {
        (1..=self.options.small_data_limit).contains(&symbol.size)
            && symbol.section.is_none()
            && !symbol.thread_local
            && !symbol.mergeable
    }
}
