//! Program files read into one type, with symbols and source lines.
//!
//! [`Program::parse`] tells ELF, Intel HEX, S-record, `$readmemh` and flat files apart by their content. The last two
//! do not say where they load: once the machine is chosen, [`Program::place`] moves them there.

pub mod attributes;
mod demangle;
mod detect;
mod elf_file;
mod elf_load;
mod lines;
mod partial;
mod prototype;
mod readmemh;
mod records;
mod runs;
mod symbols;

use std::fmt;
use std::ops::Range;

use tickrv_diagnostic::{Diagnostic, Result};

pub use addr2line::gimli;
pub use demangle::{demangle, demangled};
pub use elf_file::{ElfFile, MAX_SHARING, Section, damaged_elf, open_elf};
pub use lines::{Dwarf, SourceLine, SourceLines};
pub use partial::read_needed;
pub use prototype::{Prototype, Scalar, Type};
pub use symbols::{Location, Symbol, SymbolKind};

/// One past the highest address.
pub const ADDRESS_SPACE: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
    Flat,
    IntelHex,
    SRecord,
    Readmemh,
}

impl Format {
    /// The format that [`Program::parse`] would take `bytes` for; none for text that is no image.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        detect::format(bytes)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Elf => "ELF",
            Self::Flat => "flat",
            Self::IntelHex => "Intel HEX",
            Self::SRecord => "S-record",
            Self::Readmemh => "$readmemh",
        })
    }
}

/// Bytes to load, then zeros. The whole lies within the address space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub address: u32,
    pub bytes: Vec<u8>,
    pub zero_fill: u32,
    /// True wherever the format does not say.
    pub executable: bool,
}

impl Segment {
    /// The addresses of the bytes alone.
    pub fn stored(&self) -> Range<u64> {
        u64::from(self.address)..u64::from(self.address) + self.bytes.len() as u64
    }

    /// The addresses of the bytes and the zeros.
    pub fn range(&self) -> Range<u64> {
        u64::from(self.address)..self.stored().end + u64::from(self.zero_fill)
    }
}

/// What [`Program::place`] needs to know of the user's wish and the machine.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The address of the file's first byte or word 0, if the user gave one.
    pub base: Option<u32>,
    pub reset: u32,
    /// The first address of the memory that holds `reset`.
    pub memory_base: u32,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub format: Format,
    /// At their load addresses, in rising order, none overlapping and none empty. There is at least one.
    pub segments: Vec<Segment>,
    pub entry: Option<u32>,
    elf: Option<ElfFile>,
    /// Whether the file has addresses of any kind; a `$readmemh` file may or may not.
    addressed: bool,
}

impl Program {
    /// Reads a file of any format. `file` is its name, for errors.
    pub fn parse(file: &str, bytes: Vec<u8>) -> Result<Self> {
        match Format::of(&bytes) {
            Some(format) => Self::parse_as(format, file, bytes),
            None => Err(Diagnostic::error("this is text, but not an Intel HEX, S-record or $readmemh image")
                .in_file(file)
                .with_note("a program is one of those, an ELF executable or a flat binary")),
        }
    }

    pub fn parse_as(format: Format, file: &str, bytes: Vec<u8>) -> Result<Self> {
        let program = match format {
            Format::Elf => ElfFile::parse(bytes).and_then(elf_load::load),
            Format::Flat => Self::flat(bytes),
            Format::IntelHex => records::intel_hex(file, &detect::text(&bytes)),
            Format::SRecord => records::s_records(file, &detect::text(&bytes)),
            Format::Readmemh => readmemh::read(file, &detect::text(&bytes)),
        }
        .map_err(|error| error.in_file(file))?;
        if program.segments.is_empty() {
            return Err(Diagnostic::error("the file holds nothing to load").in_file(file));
        }
        Ok(program)
    }

    fn flat(bytes: Vec<u8>) -> Result<Self> {
        let mut runs = runs::Runs::default();
        runs.add(0, &bytes, 0).map_err(Diagnostic::error)?;
        Ok(Self { addressed: false, ..Self::new(Format::Flat, runs.last_wins(), None) })
    }

    fn new(format: Format, segments: Vec<Segment>, entry: Option<u32>) -> Self {
        Self { format, segments, entry, elf: None, addressed: true }
    }

    /// Whether the addresses can choose a machine: false for a flat file, and for `$readmemh` counted from word 0.
    pub fn has_addresses(&self) -> bool {
        !matches!(self.format, Format::Flat | Format::Readmemh) || self.lowest_address() != 0
    }

    /// Whether [`Placement::base`] means anything for this format.
    pub fn is_movable(&self) -> bool {
        matches!(self.format, Format::Flat | Format::Readmemh)
    }

    pub fn lowest_address(&self) -> u32 {
        self.segments.first().map_or(0, |segment| segment.address)
    }

    /// Moves a flat or `$readmemh` image to where it loads, and leaves other formats alone. Call it once.
    pub fn place(&mut self, placement: Placement) -> Result<()> {
        if !self.is_movable() {
            return Ok(());
        }
        let base = placement.base.unwrap_or_else(|| self.default_base(placement));
        let end = self.segments.last().map_or(0, |last| last.range().end) + u64::from(base);
        if end > ADDRESS_SPACE {
            let excess = end - ADDRESS_SPACE;
            return Err(Diagnostic::error(format!(
                "at {base:#x}, the image runs {excess} bytes past the end of the address space"
            )));
        }
        self.segments.iter_mut().for_each(|segment| segment.address += base);
        Ok(())
    }

    fn default_base(&self, Placement { reset, memory_base, .. }: Placement) -> u32 {
        if self.addressed {
            // GNU objcopy writes CPU addresses; a memory initialisation file counts from its memory's first word.
            return if self.lowest_address() >= memory_base { 0 } else { memory_base };
        }
        // No program starts with zeros, which are an illegal instruction. This is an image of the whole memory.
        let below_reset = reset.saturating_sub(memory_base) as usize;
        let padded = self.segments.first().is_some_and(|first| {
            first.bytes.len() > below_reset && first.bytes[..below_reset].iter().all(|&byte| byte == 0)
        });
        if padded && below_reset > 0 { memory_base } else { reset }
    }

    pub fn elf(&self) -> Option<&ElfFile> {
        self.elf.as_ref()
    }

    /// Every section of an ELF file, by index; none for other formats.
    pub fn sections(&self) -> &[Section] {
        self.elf().map_or(&[], ElfFile::sections)
    }

    /// The allocated section that holds `address` at run time.
    pub fn section_at(&self, address: u32) -> Option<&Section> {
        self.sections().iter().find(|section| section.occupies_memory() && section.range().contains(&address.into()))
    }

    /// The defined symbols, in the file's order.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.elf().into_iter().flat_map(ElfFile::symbols)
    }

    /// The symbol of this name; a global one wins over a local one.
    pub fn symbol(&self, name: &str) -> Option<Symbol<'_>> {
        self.elf()?.symbol(name)
    }

    /// The function, object or label that `address` lies in. Prints as `main+0x1c`.
    pub fn symbol_at(&self, address: u32) -> Option<Location<'_>> {
        self.elf()?.symbol_at(address)
    }

    /// The ISA that an ELF file was built for, such as `rv32i2p1_m2p0`.
    pub fn arch(&self) -> Option<&str> {
        self.elf()?.arch()
    }

    /// The source line of one address. For many addresses, keep a [`SourceLines`].
    pub fn source_line(&self, address: u32) -> Option<SourceLine> {
        self.source_lines()?.at(address)
    }

    pub fn source_lines(&self) -> Option<SourceLines<'_>> {
        SourceLines::new(self.elf()?)
    }
}
