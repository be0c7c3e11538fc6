//! The source line and the function of each address, from DWARF. Damaged DWARF only means fewer lines.

use std::borrow::Cow;
use std::convert::Infallible;
use std::path::PathBuf;
use std::rc::Rc;

use addr2line::Context;
use addr2line::gimli::{self, EndianSlice, LittleEndian};
use elf::abi;
use rustc_hash::FxHashMap;
use tickrv_image::Dwarf;

use crate::file::File;
use crate::instructions::little_endian;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// A file's debug sections. In an object they are relocated, as if its other sections lay one after another.
pub struct DebugSections<'a> {
    contents: FxHashMap<&'a str, Cow<'a, [u8]>>,
    /// What to add to an address in each section to make it one that DWARF speaks of.
    shifts: Vec<u32>,
}

impl<'a> DebugSections<'a> {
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

pub struct Lines<'a> {
    shifts: &'a [u32],
    rows: Vec<Row>,
    functions: Option<Context<Reader<'a>>>,
}

impl<'a> Lines<'a> {
    pub fn new(debug: &'a DebugSections, with_functions: bool) -> Self {
        let (dwarf, mut rows) = (debug.dwarf(), Vec::new());
        let mut headers = dwarf.units();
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
        Self {
            shifts: &debug.shifts,
            rows,
            functions: with_functions.then(|| Context::from_dwarf(dwarf).ok()).flatten(),
        }
    }

    pub fn shifted(&self, section: usize, address: u32) -> u64 {
        address.wrapping_add(self.shifts[section]).into()
    }

    pub fn row(&self, section: usize, address: u32) -> Option<&Row> {
        let address = self.shifted(section, address);
        self.rows[..self.rows.partition_point(|row| row.start <= address)].last().filter(|row| address < row.end)
    }

    /// The functions that an address lies in, innermost first, each with the place that it has reached.
    pub fn frames(&self, section: usize, address: u32) -> impl Iterator<Item = addr2line::Frame<'_, Reader<'a>>> {
        let found = self.functions.as_ref().map(|it| it.find_frames(self.shifted(section, address)).skip_all_loads());
        let mut frames = found.and_then(Result::ok);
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
