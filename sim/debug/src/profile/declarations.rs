//! Where DWARF says that each function is declared. The line table cannot tell: a function's first instruction may
//! come from another that was inlined into it.

use std::ops::Range;
use std::path::PathBuf;

use tickrv_image::gimli::{self, AttributeValue, DebuggingInformationEntry, EndianSlice, LittleEndian, UnitRef};
use tickrv_image::{Program, SourceLine};

use crate::{Functions, printable};

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = UnitRef<'a, Reader<'a>>;
type Entry<'a> = DebuggingInformationEntry<Reader<'a>>;

/// Damaged DWARF can refer to itself in a circle.
const MOST_REFERENCES: usize = 8;

/// One copy of a function's code.
pub struct Instance {
    /// As the linker knows it.
    pub name: String,
    /// A compiler may leave it out for an inlined copy.
    pub declared: Option<SourceLine>,
    pub is_inlined: bool,
    /// Never empty. The first holds the entry.
    pub ranges: Vec<Range<u32>>,
}

/// Damaged DWARF only means fewer of them.
pub fn instances(program: &Program, functions: &Functions) -> Vec<Instance> {
    let Some(dwarf) = program.elf().map(|elf| elf.dwarf()) else { return Vec::new() };
    let mut headers = dwarf.units();
    let units: Vec<_> = std::iter::from_fn(|| headers.next().ok()?).filter_map(|it| dwarf.unit(it).ok()).collect();
    let units: Vec<Unit> = units.iter().map(|unit| unit.unit_ref(&dwarf)).collect();
    // The linker leaves what it drops at address 0.
    let is_linked = |start: u32| start != 0 && functions.begins_at(start);
    let mut instances = Vec::new();
    for &unit in &units {
        let (mut entries, mut is_in_linked) = (unit.entries(), false);
        while let Ok(Some(entry)) = entries.next_dfs() {
            let is_inlined = entry.tag() == gimli::DW_TAG_inlined_subroutine;
            if !is_inlined && entry.tag() != gimli::DW_TAG_subprogram {
                continue;
            }
            let ranges = ranges(unit, entry);
            if !is_inlined && entry.attr(gimli::DW_AT_declaration).is_none() {
                is_in_linked = ranges.first().is_some_and(|range| is_linked(range.start));
            }
            if is_in_linked
                && !ranges.is_empty()
                && let Some((name, declared)) = declaration(&units, unit, entry)
            {
                instances.push(Instance { name, declared, is_inlined, ranges });
            }
        }
    }
    instances
}

fn ranges<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> Vec<Range<u32>> {
    let Ok(mut ranges) = unit.die_ranges(entry) else { return Vec::new() };
    let ranges = std::iter::from_fn(|| ranges.next().ok()?).map(|range| range.begin as u32..range.end as u32);
    ranges.filter(|range| !range.is_empty()).collect()
}

fn declaration<'a>(units: &[Unit<'a>], unit: Unit<'a>, entry: &Entry<'a>) -> Option<(String, Option<SourceLine>)> {
    // An entry leaves out what the one that it refers to says.
    let origin = |(unit, entry): &(Unit<'a>, Entry<'a>)| {
        let reference = entry.attr_value(gimli::DW_AT_abstract_origin).or(entry.attr_value(gimli::DW_AT_specification));
        let (unit, offset) = match reference? {
            AttributeValue::UnitRef(offset) => (*unit, offset),
            AttributeValue::DebugInfoRef(at) => {
                units.iter().find_map(|it| Some((*it, at.to_unit_offset(&it.header)?)))?
            }
            _ => return None,
        };
        Some((unit, unit.entry(offset).ok()?))
    };
    let chain: Vec<_> = std::iter::successors(Some((unit, entry.clone())), origin).take(MOST_REFERENCES).collect();
    let find = |name| chain.iter().find_map(|(unit, entry)| Some((*unit, entry.attr_value(name)?)));
    let (unit, name) = find(gimli::DW_AT_linkage_name).or_else(|| find(gimli::DW_AT_name))?;
    let name = printable(&unit.attr_string(name).ok()?.to_string_lossy());
    let declared = || {
        let line = find(gimli::DW_AT_decl_line)?.1.udata_value()?.try_into().ok()?;
        let (unit, AttributeValue::FileIndex(index)) = find(gimli::DW_AT_decl_file)? else { return None };
        Some(SourceLine { file: file_name(unit, index)?, line })
    };
    Some((name, declared()))
}

/// As the line table's reader spells it.
fn file_name(unit: Unit<'_>, index: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let parts = folder.into_iter().chain([file.path_name()]).filter_map(|part| unit.attr_string(part).ok());
    let path: PathBuf =
        unit.comp_dir.into_iter().chain(parts).map(|part| part.to_string_lossy().into_owned()).collect();
    Some(path.display().to_string())
}
