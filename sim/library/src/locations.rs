//! What the name of a place stands for.

use std::borrow::Cow;
use std::fmt;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{Format, Program};
use tickrv_isa::register::{self, Register};

use crate::machine::Machine;
use crate::numbers::{parse_integer, parse_signed};
use crate::simulator::Simulator;

/// An address or a symbol, perhaps with an offset; or the name of a register or a pin.
#[derive(Clone)]
pub struct PlaceName(pub String);

/// A place that exists on one machine.
#[derive(Clone)]
pub(crate) enum Location {
    Memory {
        address: u32,
        length: u32,
    },
    /// Its low `length` bytes.
    Word {
        word: WordLocation,
        length: u32,
    },
}

#[derive(Clone)]
pub(crate) enum WordLocation {
    Pc,
    Register(Register),
    Csr(u16),
    Signal { index: usize, bits: u8 },
    Device { address: u32, size: u8 },
}

impl PlaceName {
    /// Where it is in memory.
    pub fn address(&self, program: &Program) -> Result<u32> {
        let text = self.0.trim();
        let (name, offset) = match text.rfind(['+', '-']).filter(|_| program.symbol(text).is_none()) {
            Some(sign) => (text[..sign].trim_end(), parse_signed(&text[sign..])),
            None => (text, Some(0)),
        };
        let start = parse_integer(name).or_else(|| program.symbol(name).map(|symbol| symbol.address.into()));
        let Some(start) = start else {
            let error = Diagnostic::error(format!("there is no symbol `{name}`"));
            return Err(match program.format {
                Format::Elf => error,
                format => error.with_note(format!("{format} files have no symbols: give an address, such as 0x1000")),
            });
        };
        let address = offset.and_then(|offset| u32::try_from(i128::from(start) + offset).ok());
        address.ok_or_else(|| Diagnostic::error(format!("`{text}` is not an address from 0 to 0xffffffff")))
    }

    /// `length` is the bytes wanted, if a type was given. Only then can the name be a symbol, which hides a register.
    pub(crate) fn locate(&self, simulator: &Simulator, length: Option<u32>) -> Result<Location> {
        let (machine, address) = (&simulator.machine, self.address(&simulator.program));
        if let Some(word) = WordLocation::named(machine, self.0.trim()).filter(|_| length.is_none() || address.is_err())
        {
            return match length.unwrap_or(4) {
                length @ ..=4 => Ok(Location::Word { word, length }),
                _ => Err(Diagnostic::error(format!("`{self}` holds one value, of at most 32 bits"))),
            };
        }
        let Some(length) = length else {
            return Err(Diagnostic::error(match address {
                Ok(_) => format!("`{self}` is in memory, so it needs a type, as in `{self}:u32`"),
                Err(_) => format!("there is no register, pin or symbol `{self}`"),
            }));
        };
        let address = address?;
        match machine.read(address, length) {
            Some(_) => Ok(Location::Memory { address, length }),
            None if length <= 4 && machine.peek_device(address, length as u8).is_some() => {
                Ok(Location::Word { word: WordLocation::Device { address, size: length as u8 }, length })
            }
            None => Err(Diagnostic::error(format!(
                "cannot read `{self}`: the {length} bytes at {address:#x} are not memory"
            ))),
        }
    }
}

impl fmt::Display for PlaceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Location {
    pub fn read<'a>(&self, machine: &'a Machine) -> Cow<'a, [u8]> {
        match *self {
            Self::Memory { address, length } => machine.read(address, length).unwrap_or_default().into(),
            Self::Word { ref word, length } => word.read(machine).to_le_bytes()[..length as usize].to_vec().into(),
        }
    }

    pub fn write(&self, machine: &mut Machine, value: u64) -> Result<(), &'static str> {
        match *self {
            Self::Memory { address, length } => {
                machine.write(address, &value.to_le_bytes()[..length as usize]).ok_or("it is not memory")
            }
            Self::Word { ref word, .. } => word.write(machine, value as u32),
        }
    }
}

impl WordLocation {
    fn named(machine: &Machine, name: &str) -> Option<Self> {
        let csr = || machine.isa().csrs.iter().find(|csr| csr.name == name && machine.csr(csr.number).is_some());
        let signal = || machine.signals().into_iter().enumerate().find(|(_, signal)| signal.name == name);
        ((name == "pc").then_some(Self::Pc))
            .or_else(|| register::from_name(name).map(Self::Register))
            .or_else(|| csr().map(|csr| Self::Csr(csr.number)))
            .or_else(|| signal().map(|(index, signal)| Self::Signal { index, bits: signal.bits }))
            .or_else(|| machine.device_register(name).map(|(address, size)| Self::Device { address, size }))
    }

    fn read(&self, machine: &Machine) -> u32 {
        match *self {
            Self::Pc => machine.pc(),
            Self::Register(register) => machine.register(register),
            Self::Csr(number) => machine.csr(number).unwrap_or(0),
            Self::Signal { index, .. } => machine.signal(index).unwrap_or(0),
            Self::Device { address, size } => machine.peek_device(address, size).unwrap_or(0),
        }
    }

    fn write(&self, machine: &mut Machine, value: u32) -> Result<(), &'static str> {
        match *self {
            Self::Pc if !value.is_multiple_of(2) => return Err("no instruction is at an odd address"),
            Self::Pc => machine.set_pc(value),
            Self::Register(register) => machine.set_register(register, value),
            Self::Csr(number) => machine.set_csr(number, value).ok_or("it is read-only")?,
            Self::Signal { bits, .. } if u64::from(value) >> bits != 0 => return Err("it has too few bits for that"),
            Self::Signal { index, .. } => machine.set_signal(index, value).ok_or("it is not an input")?,
            Self::Device { size, .. } if u64::from(value) >> (8 * size) != 0 => {
                return Err("it has too few bits for that");
            }
            Self::Device { address, size } => {
                machine.write_device(address, size, value).ok_or("it cannot be written")?
            }
        }
        Ok(())
    }
}
