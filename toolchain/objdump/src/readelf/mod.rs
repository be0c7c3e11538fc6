//! Lists the parts of an ELF file as GNU readelf 2.40 does, column for column.

mod contents;
mod headers;
mod tables;

use std::borrow::Cow;
use std::io::{self, Write};

use elf::abi;
use elf::endian::LittleEndian;
use elf::file::FileHeader;
use elf::section::SectionHeader;
use tickrv_diagnostic::Result;
use tickrv_image::{ElfFile, open_elf};

use crate::File;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub file_header: bool,
    pub sections: bool,
    pub section_details: bool,
    pub groups: bool,
    pub segments: bool,
    pub dynamic: bool,
    pub relocations: bool,
    pub unwind: bool,
    pub symbols: bool,
    pub versions: bool,
    pub notes: bool,
    pub attributes: bool,
    /// Sections, by name or number.
    pub hex_dumps: Vec<String>,
    pub string_dumps: Vec<String>,

    pub wide: bool,
    /// Cut long names without marking them.
    pub silent_truncation: bool,
    pub demangle: bool,
}

/// A file that has been checked, so that only the output device can make [`Listing::write`] fail.
pub struct Listing<'a> {
    file: File<'a>,
    header: FileHeader<LittleEndian>,
    sections: Vec<SectionHeader>,
    elf: &'a ElfFile,
    options: &'a Options,
}

impl<'a> Listing<'a> {
    pub fn new(elf: &'a ElfFile, options: &'a Options) -> Result<Self> {
        let raw = open_elf(elf.bytes())?;
        let file = File::of_elf(elf, &crate::Options::default())?;
        Ok(Self {
            file,
            header: raw.ehdr,
            sections: raw.section_headers().into_iter().flatten().collect(),
            elf,
            options,
        })
    }

    /// The sections to dump that the file lacks.
    pub fn missing_sections(&self) -> impl Iterator<Item = &str> {
        let wanted = self.options.hex_dumps.iter().chain(&self.options.string_dumps).map(String::as_str);
        wanted.filter(|name| !(0..self.sections.len()).any(|index| self.is_named(index, name)))
    }

    fn is_named(&self, index: usize, name: &str) -> bool {
        name.parse().map_or(self.name(index) == name, |number: usize| number == index)
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        type Part<'a> = fn(&Listing<'a>, &mut dyn Write) -> io::Result<()>;
        let options = self.options;
        let parts: [(bool, Part<'a>); 12] = [
            (options.file_header, Self::file_header),
            (options.sections, Self::section_headers),
            (options.groups, Self::groups),
            (options.segments, Self::segments),
            (options.dynamic, Self::dynamic),
            (options.relocations, Self::relocations),
            (options.unwind, |_, out| {
                writeln!(out, "\nThe decoding of unwind sections for machine type RISC-V is not currently supported.")
            }),
            (options.symbols, Self::symbols),
            (options.versions, |_, out| writeln!(out, "\nNo version information found in this file.")),
            (true, Self::dumps),
            (options.notes, Self::notes),
            (options.attributes, Self::attributes),
        ];
        parts.into_iter().filter(|(is_wanted, _)| *is_wanted).try_for_each(|(_, part)| part(self, out))
    }

    fn dynamic(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.of_kind(abi::SHT_DYNAMIC).next() {
            Some(_) => writeln!(out, "\nThe dynamic section is not decoded: tickrv is for static programs."),
            None => writeln!(out, "\nThere is no dynamic section in this file."),
        }
    }

    fn name(&self, section: usize) -> &str {
        self.file.sections.get(section).map_or("<corrupt>", |section| &section.name)
    }

    fn bytes(&self, section: usize) -> &[u8] {
        self.file.sections[section].bytes
    }

    fn of_kind(&self, kind: u32) -> impl Iterator<Item = usize> {
        (0..self.sections.len()).filter(move |&index| self.sections[index].sh_type == kind)
    }

    fn symbol_name<'n>(&self, name: &'n str, width: usize) -> Cow<'n, str> {
        match self.options.demangle.then(|| tickrv_image::demangle(name)).flatten() {
            Some(plain) => self.fitted(&plain, width).into_owned().into(),
            None => self.fitted(name, width),
        }
    }

    /// `name`, cut to `width` unless the listing is wide.
    fn fitted<'n>(&self, name: &'n str, width: usize) -> Cow<'n, str> {
        let mark = if self.options.silent_truncation { "" } else { "[...]" };
        match self.options.wide || name.len() <= width {
            true => name.into(),
            false => format!("{name:.0$}{mark}", width - mark.len()).into(),
        }
    }
}

/// Such as `1 entry` and `2 entries`.
fn entries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "entry" } else { "entries" })
}
