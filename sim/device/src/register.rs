//! Registers, their fields and access rules, and how an access finds them.

use tickrv_isa::Width;

use crate::Description;
use crate::code::{Routine, Slot};

/// A register, or an array of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    pub name: String,
    pub offset: u32,
    pub width: Width,
    pub fields: Vec<Field>,
    /// `None` if it is not an array.
    pub count: Option<u32>,
    pub(crate) stride: u32,
    pub(crate) slot: Slot,
    pub(crate) masks: AccessMasks,
    /// Bits that the machine file holds constant, and their values.
    pub(crate) forced: (u32, u32),
    /// Whether a guest that reads it may be waiting for console input.
    pub(crate) polls_input: bool,
    /// What it holds, if that follows from other things.
    pub(crate) formula: Option<Routine>,
    pub(crate) on_read: Option<Routine>,
    pub(crate) on_write: Option<Routine>,
    pub(crate) fault: Option<Routine>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub shift: u8,
    /// In place.
    pub mask: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AccessRule {
    ReadWrite,
    ReadOnly,
    WriteOnly,
    ClearOnRead,
    WriteOneToClear,
    WriteOneToSet,
    WriteOneToToggle,
    WriteZeroToClear,
}

impl AccessRule {
    pub const NAMES: [(&str, Self); 8] = [
        ("read_write", Self::ReadWrite),
        ("read_only", Self::ReadOnly),
        ("write_only", Self::WriteOnly),
        ("clear_on_read", Self::ClearOnRead),
        ("write_1_to_clear", Self::WriteOneToClear),
        ("write_1_to_set", Self::WriteOneToSet),
        ("write_1_to_toggle", Self::WriteOneToToggle),
        ("write_0_to_clear", Self::WriteZeroToClear),
    ];
}

/// The bits that follow each rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct AccessMasks([u32; AccessRule::NAMES.len()]);

impl AccessMasks {
    pub fn set(&mut self, rule: AccessRule, bits: u32) {
        self.0.iter_mut().for_each(|mask| *mask &= !bits);
        self.0[rule as usize] |= bits;
    }

    #[inline]
    pub fn of(&self, rule: AccessRule) -> u32 {
        self.0[rule as usize]
    }

    /// What a register holds after the bits `lanes` of `value` are written to it.
    #[inline]
    pub fn written(&self, old: u32, value: u32, lanes: u32) -> u32 {
        use AccessRule::*;
        let (ones, zeros) = (value & lanes, !value & lanes);
        let stored = self.of(ReadWrite) | self.of(WriteOnly);
        let cleared = ones & self.of(WriteOneToClear) | zeros & (stored | self.of(WriteZeroToClear));
        (old & !cleared | ones & (stored | self.of(WriteOneToSet))) ^ ones & self.of(WriteOneToToggle)
    }
}

/// A register, or one of an array, by its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub offset: u32,
    pub width: Width,
    pub register: u32,
    pub index: u32,
}

impl Element {
    #[inline]
    pub fn end(&self) -> u64 {
        u64::from(self.offset) + u64::from(self.width.bytes())
    }

    /// Moves bits from their place in the register to their place in an access at `offset`.
    #[inline]
    pub fn to_bus(self, bits: u32, offset: u32) -> u32 {
        if self.offset >= offset { bits << (8 * (self.offset - offset)) } else { bits >> (8 * (offset - self.offset)) }
    }

    #[inline]
    pub fn off_bus(self, bits: u32, offset: u32) -> u32 {
        self.width.truncate(Self { offset, ..self }.to_bus(bits, self.offset))
    }
}

impl Description {
    /// The registers that an access reaches.
    #[inline]
    pub(crate) fn reached(&self, offset: u32, width: Width) -> &[Element] {
        let rest = &self.elements[self.elements.partition_point(|it| it.end() <= offset.into())..];
        let end = u64::from(offset) + u64::from(if self.rules.first_register_only { 1 } else { width.bytes() });
        &rest[..rest.iter().take_while(|it| u64::from(it.offset) < end).count()]
    }

    /// Such as `lsr`, or `priority[3]`.
    pub fn register_name(&self, offset: u32) -> Option<String> {
        let element = self.reached(offset, Width::Byte).first()?;
        let register = &self.registers[element.register as usize];
        Some(register.count.map_or_else(|| register.name.clone(), |_| format!("{}[{}]", register.name, element.index)))
    }

    /// The offset and width of the register that [`Self::register_name`] calls `name`, in either case.
    pub fn register_named(&self, name: &str) -> Option<(u32, Width)> {
        let (name, index) = match name.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
            Some((name, index)) => (name, Some(index.parse::<u32>().ok()?)),
            None => (name, None),
        };
        let register = self.registers.iter().find(|it| it.name.eq_ignore_ascii_case(name))?;
        let index = Some(index.unwrap_or(0)).filter(|&index| index < register.count.unwrap_or(1))?;
        Some((register.offset + index * register.stride, register.width))
    }

    /// Makes `REGISTER` or `REGISTER.FIELD` always read as `value`.
    pub fn force(&mut self, name: &str, value: u32) -> Result<(), String> {
        let (register, field) = name.split_once('.').map_or((name, None), |(register, field)| (register, Some(field)));
        let Some(register) = self.registers.iter_mut().find(|it| it.name.eq_ignore_ascii_case(register)) else {
            return Err(format!("the device has no register `{register}`"));
        };
        let (shift, mask) =
            match field.map(|name| (name, register.fields.iter().find(|it| it.name.eq_ignore_ascii_case(name)))) {
                None => (0, register.width.truncate(!0)),
                Some((_, Some(field))) => (field.shift, field.mask),
                Some((name, None)) => return Err(format!("`{}` has no field `{name}`", register.name)),
            };
        if value > mask >> shift {
            return Err(format!("`{name}` holds at most {:#x}", mask >> shift));
        }
        register.forced = (register.forced.0 | mask, register.forced.1 & !mask | value << shift);
        Ok(())
    }
}
