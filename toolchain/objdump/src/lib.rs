//! Lists object files and images as GNU objdump 2.40 does, column for column. docs/assembler.md has the differences.
//! [`readelf`] and [`locator`], which is addr2line, do likewise.
//!
//! A [`File`] is checked when it is made, so [`dump`] streams, and only the output device can make it fail.

mod addresses;
mod code;
mod declarations;
mod file;
mod headers;
mod instructions;
mod lines;
pub mod locator;
mod names;
pub mod readelf;
mod source;
mod tables;

use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

pub use file::File;
use file::Section;
use tickrv_isa::{Extensions, Isa};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The name of the file or the archive's member, on a line of its own.
    pub member_name: bool,
    pub file_header: bool,
    pub segments: bool,
    pub section_headers: bool,
    pub symbols: bool,
    /// Among the instructions, if there is a disassembly.
    pub relocations: bool,
    pub contents: bool,
    pub disassemble: bool,

    /// If there are any, only these sections are shown.
    pub sections: Vec<String>,
    pub start_address: Option<u32>,
    pub stop_address: Option<u32>,
    /// Added to every section's address.
    pub adjustment: u32,
    /// Also the assembler's labels and mapping symbols.
    pub special_symbols: bool,
    pub demangle: bool,
    pub wide: bool,

    /// Every section, and data as if it were code.
    pub disassemble_all: bool,
    pub only_symbol: Option<String>,
    pub keep_zeros: bool,
    /// An ISA string to decode with, whatever the file says.
    pub arch: Option<String>,
    /// By default they are shown, unless `prefix_addresses` is set.
    pub raw_bytes: Option<bool>,
    pub prefix_addresses: bool,
    pub no_addresses: bool,
    pub no_aliases: bool,
    pub numeric: bool,
    /// Decoded whatever the file says of its ISA.
    pub extensions: Extensions,

    pub line_numbers: bool,
    pub source: bool,
    pub source_prefix: String,
    /// Where else to look for source files.
    pub source_folders: Vec<PathBuf>,
}

impl Options {
    pub fn shows_anything(&self) -> bool {
        let Self { member_name, file_header, segments, section_headers, symbols, relocations, contents, .. } = *self;
        [member_name, file_header, segments, section_headers, symbols, relocations, contents, self.disassemble]
            .contains(&true)
    }

    fn selects(&self, section: &str) -> bool {
        self.sections.is_empty() || self.sections.iter().any(|name| name == section)
    }

    /// The offsets within `section` that lie between the start and stop addresses.
    fn selected_range(&self, section: &Section) -> Range<usize> {
        let offset = |address: u32| address.saturating_sub(section.address).min(section.size) as usize;
        self.start_address.map_or(0, offset)..self.stop_address.map_or(section.size as usize, offset)
    }
}

/// Writes all that `options` ask for. `isa` should have its foreign names.
pub fn dump(out: &mut dyn Write, name: &str, file: &File, isa: &Isa, options: &Options) -> io::Result<()> {
    writeln!(out, "\n{}:     file format {}", names::printable(name.as_bytes()), file.format)?;
    if options.member_name {
        writeln!(out, "{}", names::printable(name.as_bytes()))?;
    }
    if options.file_header {
        headers::file_header(out, file)?;
    }
    if options.segments {
        headers::segments(out, file)?;
    }
    writeln!(out)?;
    if options.section_headers {
        headers::sections(out, file, options)?;
    }
    if options.symbols {
        tables::symbols(out, file, options)?;
    }
    if options.relocations && !options.disassemble {
        tables::relocations(out, file, options)?;
    }
    if options.contents {
        tables::contents(out, file, options)?;
    }
    if options.disassemble {
        code::disassemble(out, file, isa, options)?;
    }
    Ok(())
}
