//! The psABI's calling conventions for RV32.

use std::fmt;

/// `-mabi`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Abi {
    #[default]
    Ilp32,
    Ilp32f,
    Ilp32d,
    Ilp32e,
}

impl fmt::Display for Abi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Abi {
    pub const ALL: [Self; 4] = [Self::Ilp32, Self::Ilp32f, Self::Ilp32d, Self::Ilp32e];

    pub fn name(self) -> &'static str {
        ["ilp32", "ilp32f", "ilp32d", "ilp32e"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|abi| abi.name() == name)
    }

    /// The one that makes the most of the extensions that an ISA `has`.
    pub fn widest(has: impl Fn(&str) -> bool) -> Self {
        let choices = [("e", Self::Ilp32e), ("d", Self::Ilp32d), ("f", Self::Ilp32f)];
        choices.into_iter().find(|(extension, _)| has(extension)).map_or(Self::Ilp32, |(_, abi)| abi)
    }

    /// Why it cannot be used with the extensions that an ISA `has`.
    pub fn conflict(self, has: impl Fn(&str) -> bool) -> Option<String> {
        match self {
            Self::Ilp32e if has("d") => Some("the ABI ilp32e cannot be used with the extension `d`".into()),
            Self::Ilp32e => None,
            _ if has("e") => Some(format!("RV32E needs the ABI ilp32e, not {self}")),
            Self::Ilp32f if !has("f") => Some("the ABI ilp32f needs the extension `f`".into()),
            Self::Ilp32d if !has("d") => Some("the ABI ilp32d needs the extension `d`".into()),
            _ => None,
        }
    }

    /// The size of the widest float that passes in a float register.
    pub fn float_bytes(self) -> u32 {
        match self {
            Self::Ilp32f => 4,
            Self::Ilp32d => 8,
            Self::Ilp32 | Self::Ilp32e => 0,
        }
    }

    /// Of `sp`, and the most that an argument gets.
    pub fn stack_align(self) -> u32 {
        if self == Self::Ilp32e { 4 } else { 16 }
    }

    /// How many integer registers pass arguments, from `a0` up.
    pub fn argument_registers(self) -> u8 {
        if self == Self::Ilp32e { 6 } else { 8 }
    }
}
