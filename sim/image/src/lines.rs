//! Source lines from DWARF. Nothing here runs until a line is asked for, and damaged DWARF only means no lines.

use std::convert::Infallible;
use std::fmt;

use addr2line::Context;
use elf::abi;

use crate::gimli::{self, EndianSlice, LittleEndian};
use crate::{ElfFile, demangled};

pub type Dwarf<'a> = gimli::Dwarf<EndianSlice<'a, LittleEndian>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

impl SourceLine {
    fn of(location: addr2line::Location<'_>) -> Option<Self> {
        Some(Self { file: location.file?.to_owned(), line: location.line? })
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl ElfFile {
    /// A section such as `.debug_frame`; empty if it is missing or compressed.
    pub fn debug_section(&self, name: &str) -> EndianSlice<'_, LittleEndian> {
        let section = self.section(name).filter(|section| section.flags & abi::SHF_COMPRESSED == 0);
        EndianSlice::new(section.map_or(&[], |section| self.contents(section)), LittleEndian)
    }

    pub fn dwarf(&self) -> Dwarf<'_> {
        let Ok(dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(self.debug_section(id.name())));
        dwarf
    }
}

/// Finds the source lines of addresses, parsing each unit's table once.
pub struct SourceLines<'a>(Context<EndianSlice<'a, LittleEndian>>);

impl<'a> SourceLines<'a> {
    pub fn new(elf: &'a ElfFile) -> Option<Self> {
        Context::from_dwarf(elf.dwarf()).ok().map(Self)
    }

    pub fn at(&self, address: u32) -> Option<SourceLine> {
        SourceLine::of(self.0.find_location(address.into()).ok()??)
    }

    /// The functions that `address` lies in, each with the line that it has reached: those that were inlined, innermost
    /// first, and then the one that holds them.
    pub fn inlined_calls(&self, address: u32) -> Vec<(String, Option<SourceLine>)> {
        let Ok(mut frames) = self.0.find_frames(address.into()).skip_all_loads() else { return Vec::new() };
        let calls = std::iter::from_fn(|| frames.next().ok()?).map(|frame| {
            let name = frame.function.and_then(|function| Some(demangled(&function.raw_name().ok()?).into_owned()));
            (name.unwrap_or_default(), frame.location.and_then(SourceLine::of))
        });
        calls.collect()
    }
}
