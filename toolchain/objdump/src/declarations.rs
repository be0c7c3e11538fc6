//! Where each function and each variable with a fixed address is declared, from DWARF.

use std::path::{Path, PathBuf};

use addr2line::gimli::{self, AttributeValue, DebuggingInformationEntry, Operation, UnitRef};
use rustc_hash::FxHashMap;
use tickrv_image::Dwarf;

use crate::lines::{Reader, path_of};

/// A definition may leave its place to the entry that it completes, and that one to another.
const MAX_REFERENCES: usize = 4;

pub struct Declarations(FxHashMap<u64, (PathBuf, u64)>);

impl Declarations {
    pub fn new(dwarf: &Dwarf<'_>) -> Self {
        let (mut found, mut headers) = (FxHashMap::default(), dwarf.units());
        while let Ok(Some(header)) = headers.next() {
            let Ok(unit) = dwarf.unit(header) else { continue };
            let (unit, mut entries) = (unit.unit_ref(dwarf), unit.entries());
            while let Ok(Some(entry)) = entries.next_dfs() {
                found.extend(address(unit, entry).and_then(|address| Some((address, place(unit, entry)?))));
            }
        }
        Self(found)
    }

    pub fn at(&self, address: u64) -> Option<(&Path, u64)> {
        self.0.get(&address).map(|(path, line)| (path.as_path(), *line))
    }
}

fn address<'a>(unit: UnitRef<Reader<'a>>, entry: &DebuggingInformationEntry<Reader<'a>>) -> Option<u64> {
    match entry.tag() {
        gimli::DW_TAG_subprogram => unit.attr_address(entry.attr_value(gimli::DW_AT_low_pc)?).ok()?,
        gimli::DW_TAG_variable => {
            let location = entry.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
            let mut operations = location.operations(unit.encoding());
            let address = match operations.next().ok()?? {
                Operation::Address { address } => address,
                Operation::AddressIndex { index } => unit.address(index).ok()?,
                _ => return None,
            };
            operations.next().ok()?.is_none().then_some(address)
        }
        _ => None,
    }
}

fn place<'a>(unit: UnitRef<Reader<'a>>, entry: &DebuggingInformationEntry<Reader<'a>>) -> Option<(PathBuf, u64)> {
    let completed = |entry: &DebuggingInformationEntry<Reader<'a>>| match entry
        .attr_value(gimli::DW_AT_specification)
        .or(
        entry.attr_value(gimli::DW_AT_abstract_origin)
    )? {
        AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
        _ => None,
    };
    let inherited = |name| {
        std::iter::successors(Some(entry.clone()), completed).take(MAX_REFERENCES).find_map(|it| it.attr_value(name))
    };
    let AttributeValue::FileIndex(file) = inherited(gimli::DW_AT_decl_file)? else { return None };
    let header = unit.line_program.as_ref()?.header();
    Some((path_of(unit, header, header.file(file)?), inherited(gimli::DW_AT_decl_line)?.udata_value()?))
}
