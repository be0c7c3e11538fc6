//! What follows from the options: the instructions and registers that the code may use.

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::{Abi, Level, Symbol, Type};
use tickrv_isa::register::{self, A0};

use crate::Options;
use crate::registers::{self, RegisterSet};
use crate::timing::Timing;

pub struct Target<'a> {
    pub options: &'a Options<'a>,
    pub timing: Timing,
    /// Zaamo
    pub atomic_updates: bool,
    /// Zalrsc
    pub reservations: bool,
    /// Whether floats have registers of their own.
    pub float_registers: bool,
    pub double: bool,
    pub zfinx: bool,
    pub compressed: bool,
    pub zba: bool,
    pub zbb: bool,
    pub zbkb: bool,
    pub zbs: bool,
    pub zcb: bool,
    pub zcmp: bool,
    /// All the registers that there are.
    pub present: RegisterSet,
    /// Of those, all but the ones with a fixed job and the ones that the user keeps.
    pub allocatable: RegisterSet,
    /// Of those, the ones that a function must preserve.
    pub callee_saved: RegisterSet,
}

impl<'a> Target<'a> {
    pub fn new(options: &'a Options<'a>, reserved: &[String]) -> Result<Self> {
        if let Some(conflict) = options.abi.conflict(|name| options.has(name)) {
            return Err(Diagnostic::error(conflict));
        }
        let (abi, float_registers) = (options.abi, options.has("f"));
        let integers = if options.has("e") { registers::LOWER_INTEGERS } else { registers::INTEGERS };
        let present = if float_registers { integers | registers::FLOATS } else { integers };
        let reserved: RegisterSet = reserved.iter().filter_map(|name| register::from_name(name)).collect();
        let fixed = reserved | options.fixed_registers.iter().copied().collect();
        let arguments =
            (A0..A0 + abi.argument_registers()).collect::<RegisterSet>() | registers::ARGUMENTS & registers::FLOATS;
        let refusals = [(fixed & arguments, "passes arguments"), (reserved - present, "is not in this ISA")];
        if let Some((register, reason)) = refusals.into_iter().find_map(|(set, reason)| Some((set.first()?, reason))) {
            let name = register::NAMES[usize::from(register)];
            return Err(Diagnostic::error(format!("`{name}` {reason}, so it cannot be reserved")));
        }
        let allocatable = present - registers::SPECIAL - fixed;
        let saved = match abi {
            Abi::Ilp32e => registers::SAVED & registers::LOWER_INTEGERS,
            Abi::Ilp32 => registers::SAVED & registers::INTEGERS,
            Abi::Ilp32f | Abi::Ilp32d => registers::SAVED,
        };
        Ok(Self {
            options,
            timing: Timing::measure(options.isa, options.core),
            atomic_updates: options.has("zaamo"),
            reservations: options.has("zalrsc"),
            float_registers,
            double: options.has("d"),
            zfinx: options.has("zfinx"),
            compressed: options.has("zca"),
            zba: options.has("zba"),
            zbb: options.has("zbb"),
            zbkb: options.has("zbkb"),
            zbs: options.has("zbs"),
            zcb: options.has("zcb"),
            zcmp: options.has("zcmp"),
            present,
            allocatable,
            callee_saved: saved & allocatable,
        })
    }

    /// The registers that cannot keep a value through a call. Under ilp32f, a callee preserves only half of a double.
    pub fn call_clobbers(&self) -> RegisterSet {
        let loses_doubles = self.double && self.options.abi == Abi::Ilp32f;
        self.caller_saved() | if loses_doubles { self.allocatable & registers::FLOATS } else { RegisterSet::EMPTY }
    }

    /// Whether a value of type `ty` lives in a float register.
    pub fn is_in_float_register(&self, ty: Type) -> bool {
        ty == Type::F32 && self.float_registers || self.is_double(ty)
    }

    /// Whether `ty` is a double that legalisation has left whole.
    pub fn is_double(&self, ty: Type) -> bool {
        ty == Type::F64 && self.double
    }

    /// Whether it has `andn`, `orn` and `xnor`.
    pub fn has_inverted_logic(&self) -> bool {
        self.zbb || self.zbkb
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
