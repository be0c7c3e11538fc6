//! The source line and the function of each address, from DWARF. Damaged DWARF only means fewer lines.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::convert::Infallible;
use std::path::PathBuf;
use std::rc::Rc;

use addr2line::Context;
use addr2line::gimli::{self, DebugInfoOffset, EndianSlice, LittleEndian, Section};
use elf::abi;
use rustc_hash::FxHashMap;
use tickrv_image::Dwarf;

use crate::file::File;
use crate::instructions::little_endian;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// A damaged file may name one large unit many times.
const MAX_SEPARATE_UNITS: usize = 4096;

/// A file's debug sections. In an object they are relocated, as if its other sections lay one after another.
pub struct DebugSections<'a> {
    contents: FxHashMap<&'a str, Cow<'a, [u8]>>,
    /// What to add to an address in each section to make it one that DWARF speaks of.
    shifts: Vec<u32>,
}

impl<'a> DebugSections<'a> {
    /// Whether the bytes of a section bear on lines and functions.
    pub fn has_use_for(name: &str) -> bool {
        name.starts_with(".debug_") && !["frame", "loc", "mac"].iter().any(|it| name[".debug_".len()..].starts_with(it))
    }

    pub fn new(file: &'a File) -> Self {
        // Address 0 is what linkers give to code that they have dropped, so nothing is put there.
        let mut next = 4u32;
        let mut shift = |index: usize| match (&file.sections[index], file.elf) {
            (section, Some(elf)) if !file.is_relocatable() => {
                elf.sections()[index].address.wrapping_sub(section.address)
            }
            (section, _) if section.has(abi::SHF_ALLOC) => {
                let start = next;
                next = next.wrapping_add(section.size);
                start.wrapping_sub(section.address)
            }
            _ => 0,
        };
        let mut debug =
            Self { contents: FxHashMap::default(), shifts: (0..file.sections.len()).map(&mut shift).collect() };
        for (index, section) in file.sections.iter().enumerate().rev() {
            if section.is_debugging() && !section.has(abi::SHF_COMPRESSED) {
                let mut bytes = Cow::Borrowed(section.bytes);
                if file.is_relocatable() {
                    debug.relocate(file, index, bytes.to_mut());
                }
                debug.contents.insert(&section.name, bytes);
            }
        }
        debug
    }

    fn relocate(&self, file: &File, section: usize, bytes: &mut [u8]) {
        use object::elf::*;
        for it in file.relocations(section) {
            // The width, how much of the old value stays, and the sign of the new one.
            let (width, old, new) = match RelocationType(it.r_type) {
                R_RISCV_32 => (4, 0, 1),
                R_RISCV_ADD16 => (2, 1, 1),
                R_RISCV_ADD32 => (4, 1, 1),
                R_RISCV_SUB16 => (2, 1, -1),
                R_RISCV_SUB32 => (4, 1, -1),
                // What other relocations would write is there already, until the linker relaxes code.
                _ => continue,
            };
            let field = bytes.get_mut(it.r_offset as usize..).and_then(|rest| rest.get_mut(..width));
            let (Some(field), Some(symbol)) = (field, file.symbols.get(it.r_sym as usize)) else { continue };
            let address = symbol.address.wrapping_add(symbol.section.map_or(0, |section| self.shifts[section]));
            let value = old * little_endian(field) as i64 + new * (i64::from(address) + it.r_addend);
            field.copy_from_slice(&value.to_le_bytes()[..width]);
        }
    }

    pub fn dwarf(&self) -> Dwarf<'_> {
        let section = |name| EndianSlice::new(self.contents.get(name).map_or(&[][..], |bytes| bytes), LittleEndian);
        let Ok(dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(section(id.name())));
        dwarf
    }
}

/// It holds from `start` up to `end`.
pub struct Row {
    start: u64,
    end: u64,
    pub path: Rc<PathBuf>,
    pub line: u64,
    pub discriminator: u64,
}

/// The rows and the functions of some units.
struct Table<'a> {
    rows: Vec<Row>,
    functions: Option<Context<Reader<'a>>>,
}

impl<'a> Table<'a> {
    fn new(dwarf: Dwarf<'a>, with_functions: bool) -> Self {
        let (mut headers, mut rows) = (dwarf.units(), Vec::new());
        // Units may share a line program, but each is read once.
        let mut seen = rustc_hash::FxHashSet::default();
        while let Ok(Some(header)) = headers.next() {
            if let Ok(unit) = dwarf.unit(header)
                && unit.line_program.as_ref().is_some_and(|program| seen.insert(program.header().offset().0))
            {
                _ = read_rows(unit.unit_ref(&dwarf), &mut rows);
            }
        }
        rows.sort_by_key(|row| row.start);
        Self { rows, functions: with_functions.then(|| Context::from_dwarf(dwarf).ok()).flatten() }
    }

    fn row(&self, address: u64) -> Option<&Row> {
        self.rows[..self.rows.partition_point(|row| row.start <= address)].last().filter(|row| address < row.end)
    }
}

/// Reads only the unit that `.debug_aranges` gives for an address, so that one answer does not cost the whole file.
pub struct Lines<'a> {
    debug: &'a DebugSections<'a>,
    with_functions: bool,
    /// Sorted, each with an index of `units`, and the greatest end so far.
    ranges: Vec<(gimli::Range, usize, u64)>,
    /// Whether every unit has its ranges there.
    are_all_listed: bool,
    /// None for a unit that cannot be read by itself.
    units: Vec<(DebugInfoOffset, OnceCell<Option<Table<'a>>>)>,
    whole: OnceCell<Table<'a>>,
}

impl<'a> Lines<'a> {
    pub fn new(debug: &'a DebugSections, with_functions: bool) -> Self {
        let (mut headers, mut ranges, mut units) = (debug.dwarf().debug_aranges.headers(), Vec::new(), Vec::new());
        while let Ok(Some(header)) = headers.next() {
            let mut entries = header.entries();
            while let Ok(Some(entry)) = entries.next() {
                ranges.push((entry.range(), units.len(), 0));
            }
            units.push((header.debug_info_offset(), OnceCell::new()));
        }
        if units.len() > MAX_SEPARATE_UNITS {
            (ranges, units) = Default::default();
        }
        ranges.sort_by_key(|(range, ..)| range.begin);
        ranges.iter_mut().fold(0, |greatest: u64, (range, _, reach)| {
            *reach = greatest.max(range.end);
            *reach
        });
        let (mut headers, mut listed) = (debug.dwarf().units(), units.iter());
        let are_all_listed = std::iter::from_fn(|| headers.next().ok()?)
            .all(|header| listed.next().is_some_and(|(offset, _)| offset.0 == header.offset().0));
        Self { debug, with_functions, ranges, are_all_listed, units, whole: OnceCell::new() }
    }

    fn unit_alone(&self, offset: DebugInfoOffset) -> Option<Table<'a>> {
        let mut dwarf = self.debug.dwarf();
        let header = dwarf.debug_info.header_from_offset(offset).ok()?;
        // Link-time optimisation makes units that refer to each other, which each abbreviation shows.
        let abbreviations = dwarf.abbreviations(&header).ok()?;
        let mut attributes = (1..).map_while(|code| abbreviations.get(code)).flat_map(|it| it.attributes());
        if attributes.any(|attribute| attribute.form() == gimli::DW_FORM_ref_addr) {
            return None;
        }
        let bytes = dwarf.debug_info.reader().slice().get(offset.0..)?.get(..header.length_including_self())?;
        (dwarf.debug_info, dwarf.debug_aranges) = (gimli::DebugInfo::new(bytes, LittleEndian), Default::default());
        Some(Table::new(dwarf, self.with_functions))
    }

    /// None if no unit has the address.
    fn table(&self, address: u64) -> Option<&Table<'a>> {
        let before = self.ranges[..self.ranges.partition_point(|(range, ..)| range.begin <= address)].last();
        if self.are_all_listed && before.is_none_or(|&(.., reach)| reach <= address) {
            return None;
        }
        let unit = before.filter(|(range, ..)| address < range.end).map(|&(_, index, _)| &self.units[index]);
        let alone = unit.and_then(|(offset, table)| table.get_or_init(|| self.unit_alone(*offset)).as_ref());
        alone.or_else(|| Some(self.whole.get_or_init(|| Table::new(self.debug.dwarf(), self.with_functions))))
    }

    pub fn shifted(&self, section: usize, address: u32) -> u64 {
        address.wrapping_add(self.debug.shifts[section]).into()
    }

    pub fn row(&self, section: usize, address: u32) -> Option<&Row> {
        let address = self.shifted(section, address);
        self.table(address)?.row(address)
    }

    /// The functions that an address lies in, innermost first, each with the place that it has reached.
    pub fn frames(&self, section: usize, address: u32) -> impl Iterator<Item = addr2line::Frame<'_, Reader<'a>>> {
        let address = self.shifted(section, address);
        let mut frames =
            self.table(address).and_then(|it| it.functions.as_ref()?.find_frames(address).skip_all_loads().ok());
        std::iter::from_fn(move || frames.as_mut()?.next().ok()?)
    }
}

pub fn path_of<'a>(
    unit: gimli::UnitRef<Reader<'a>>,
    header: &gimli::LineProgramHeader<Reader<'a>>,
    file: &gimli::FileEntry<Reader<'a>>,
) -> PathBuf {
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let named = [folder, Some(file.path_name())].map(|part| unit.attr_string(part?).ok());
    [unit.comp_dir].into_iter().chain(named).flatten().map(|part| part.to_string_lossy().into_owned()).collect()
}

fn read_rows(unit: gimli::UnitRef<Reader>, rows: &mut Vec<Row>) -> gimli::Result<()> {
    let Some(program) = unit.line_program.clone() else { return Ok(()) };
    let (mut program, mut paths) = (program.rows(), FxHashMap::<u64, Rc<PathBuf>>::default());
    let mut open: Option<Row> = None;
    while let Some((header, row)) = program.next_row()? {
        rows.extend(open.take().map(|open| Row { end: row.address(), ..open }).filter(|it| it.start < it.end));
        let Some(file) = row.file(header).filter(|_| !row.end_sequence()) else { continue };
        let path = paths.entry(row.file_index()).or_insert_with(|| Rc::new(path_of(unit, header, file)));
        let (start, line) = (row.address(), row.line().map_or(0, u64::from));
        open = Some(Row { start, end: start, path: path.clone(), line, discriminator: row.discriminator() });
    }
    Ok(())
}
