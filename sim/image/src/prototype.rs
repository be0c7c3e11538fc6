//! The types of a function's parameters and result, from DWARF or as C writes them.

use std::fmt;
use std::str::FromStr;

use tickrv_diagnostic::{Diagnostic, Result};

use crate::gimli::{self, AttributeValue, EndianSlice, LittleEndian, UnitOffset, constants as dw};
use crate::{Dwarf, ElfFile, Symbol};

/// How many typedefs and qualifiers are looked through. Damaged DWARF may have them in a circle.
const MOST_ALIASES: usize = 64;

/// A number of so many bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Signed(u8),
    Unsigned(u8),
    Float(u8),
}

impl Scalar {
    pub fn bytes(self) -> u8 {
        let (Self::Signed(bytes) | Self::Unsigned(bytes) | Self::Float(bytes)) = self;
        bytes
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Signed(bytes) => write!(f, "int{}_t", 8 * u32::from(bytes)),
            Self::Unsigned(bytes) => write!(f, "uint{}_t", 8 * u32::from(bytes)),
            Self::Float(4) => f.write_str("float"),
            Self::Float(8) => f.write_str("double"),
            Self::Float(bytes) => write!(f, "_Float{}", 8 * u32::from(bytes)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    /// An integer of at most eight bytes, a `float` or a `double`.
    Scalar(Scalar),
    /// To such a scalar, or to anything else.
    Pointer(Option<Scalar>),
    /// A structure, a complex number or the like.
    Other,
}

impl Type {
    fn scalar(self) -> Option<Scalar> {
        if let Self::Scalar(scalar) = self { Some(scalar) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prototype {
    pub result: Type,
    pub parameters: Vec<Type>,
    pub is_variadic: bool,
}

impl FromStr for Prototype {
    type Err = Diagnostic;

    /// Such as `float(const float *, int)`.
    fn from_str(text: &str) -> Result<Self> {
        let parts = text.trim().strip_suffix(')').and_then(|text| text.split_once('('));
        let (result, list) =
            parts.ok_or_else(|| Diagnostic::error("a signature is written like `float(float *, int)`"))?;
        let names = list.split(',').filter(|_| !matches!(list.trim(), "" | "void"));
        Ok(Self { result: named(result)?, parameters: names.map(named).collect::<Result<_>>()?, is_variadic: false })
    }
}

fn named(text: &str) -> Result<Type> {
    if let Some((target, _)) = text.rsplit_once('*') {
        return Ok(Type::Pointer(named(target).ok().and_then(Type::scalar)));
    }
    let words = text.split_whitespace().filter(|word| !matches!(*word, "const" | "volatile"));
    let (signs, words): (Vec<&str>, Vec<&str>) = words.partition(|word| word.ends_with("signed"));
    let integer = if signs.contains(&"unsigned") { Scalar::Unsigned } else { Scalar::Signed };
    Ok(Type::Scalar(match (&words[..], signs.is_empty()) {
        (["void"], true) => return Ok(Type::Void),
        (["float"], true) => Scalar::Float(4),
        (["double"], true) => Scalar::Float(8),
        (["char" | "bool" | "_Bool" | "uint8_t"], true) => Scalar::Unsigned(1),
        (["uint16_t"], true) => Scalar::Unsigned(2),
        (["uint32_t" | "size_t" | "uintptr_t"], true) => Scalar::Unsigned(4),
        (["uint64_t"], true) => Scalar::Unsigned(8),
        (["char" | "int8_t"], _) => integer(1),
        (["short" | "int16_t"] | ["short", "int"], _) => integer(2),
        (["int" | "long" | "int32_t"] | ["long", "int"], _) | ([], false) => integer(4),
        (["int64_t"] | ["long", "long"] | ["long", "long", "int"], _) => integer(8),
        _ => {
            let message = format!("`{}` is no integer, float or pointer type", text.trim().escape_debug());
            return Err(Diagnostic::error(message).with_note("a signature has only types, as in `float(float *, int)`"));
        }
    }))
}

type Unit<'a> = gimli::Unit<EndianSlice<'a, LittleEndian>>;
type Entry<'a> = gimli::DebuggingInformationEntry<EndianSlice<'a, LittleEndian>>;

impl ElfFile {
    /// That of the function's definition or, if it is written in assembly, of a declaration.
    pub fn prototype(&self, function: &Symbol<'_>) -> Option<Prototype> {
        let (dwarf, mut declared) = (self.dwarf(), None);
        let mut headers = dwarf.units();
        while let Some(header) = headers.next().ok()? {
            let unit = dwarf.unit(header).ok()?;
            let mut entries = unit.entries();
            let language = entries.next_dfs().ok()??.attr_value(dw::DW_AT_language);
            while language != Some(AttributeValue::Language(dw::DW_LANG_Mips_Assembler))
                && let Some(entry) = entries.next_dfs().ok()?
            {
                if entry.tag() != dw::DW_TAG_subprogram || !is_named(&dwarf, &unit, entry, function.linkage_name) {
                    continue;
                } else if !entry.has_attr(dw::DW_AT_declaration) {
                    return prototype_of(&unit, entry);
                } else if entry.has_attr(dw::DW_AT_prototyped) {
                    declared = prototype_of(&unit, entry);
                }
            }
        }
        declared
    }
}

fn is_named<'a>(dwarf: &Dwarf<'a>, unit: &Unit<'a>, entry: &Entry<'a>, name: &str) -> bool {
    let own = entry.attr_value(dw::DW_AT_linkage_name).or_else(|| entry.attr_value(dw::DW_AT_name));
    let own = own.and_then(|value| dwarf.attr_string(unit, value).ok());
    entry.has_attr(dw::DW_AT_external) && own.is_some_and(|own| own.slice() == name.as_bytes())
}

fn prototype_of(unit: &Unit<'_>, function: &Entry<'_>) -> Option<Prototype> {
    let mut prototype =
        Prototype { result: type_of(unit, function, true)?, parameters: Vec::new(), is_variadic: false };
    let mut tree = unit.entries_tree(Some(function.offset())).ok()?;
    let mut children = tree.root().ok()?.children();
    while let Some(child) = children.next().ok()? {
        match child.entry().tag() {
            dw::DW_TAG_formal_parameter => prototype.parameters.push(type_of(unit, child.entry(), true)?),
            dw::DW_TAG_unspecified_parameters => prototype.is_variadic = true,
            _ => {}
        }
    }
    Some(prototype)
}

/// The type that an entry has. What a pointer leads to is looked at only if it `is_outermost`.
fn type_of(unit: &Unit<'_>, entry: &Entry<'_>, is_outermost: bool) -> Option<Type> {
    let mut reference = entry.attr_value(dw::DW_AT_type);
    for _ in 0..MOST_ALIASES {
        let offset: UnitOffset = match reference {
            None => return Some(Type::Void),
            Some(AttributeValue::UnitRef(offset)) => offset,
            Some(_) => return None,
        };
        let entry = unit.entry(offset).ok()?;
        match entry.tag() {
            dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type => {
                let target = is_outermost.then(|| type_of(unit, &entry, false)).flatten();
                return Some(Type::Pointer(target.and_then(Type::scalar)));
            }
            dw::DW_TAG_enumeration_type if entry.has_attr(dw::DW_AT_type) => {}
            dw::DW_TAG_base_type | dw::DW_TAG_enumeration_type => {
                return Some(scalar_of(&entry).map_or(Type::Other, Type::Scalar));
            }
            dw::DW_TAG_typedef
            | dw::DW_TAG_const_type
            | dw::DW_TAG_volatile_type
            | dw::DW_TAG_restrict_type
            | dw::DW_TAG_atomic_type => {}
            dw::DW_TAG_array_type if !is_outermost => {}
            _ => return Some(Type::Other),
        }
        reference = entry.attr_value(dw::DW_AT_type);
    }
    None
}

fn scalar_of(entry: &Entry<'_>) -> Option<Scalar> {
    let bytes = entry.attr_value(dw::DW_AT_byte_size)?.u8_value().filter(|bytes| matches!(bytes, 1 | 2 | 4 | 8))?;
    let AttributeValue::Encoding(encoding) = entry.attr_value(dw::DW_AT_encoding)? else { return None };
    match encoding {
        dw::DW_ATE_float if bytes >= 4 => Some(Scalar::Float(bytes)),
        dw::DW_ATE_signed | dw::DW_ATE_signed_char => Some(Scalar::Signed(bytes)),
        dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_boolean | dw::DW_ATE_UTF => {
            Some(Scalar::Unsigned(bytes))
        }
        _ => None,
    }
}
