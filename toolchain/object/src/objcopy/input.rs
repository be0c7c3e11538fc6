//! An input file as GNU objcopy sees it: sections with contents, and a start address.

use elf::abi;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{ElfFile, Format, Program};

use super::sections::is_stripped;
use super::{Options, OutputFormat};
use crate::editable::{EditableElf, Section};

pub enum Input {
    Elf(ElfFile),
    /// The file's name, of which its symbols are made, and its bytes.
    Flat(String, Vec<u8>),
    Records(Program),
}

impl Input {
    /// Without a `format`, the content decides; but as any bytes are a valid flat file, that has to be asked for.
    pub fn parse(file: &str, bytes: Vec<u8>, format: Option<Format>) -> Result<Self> {
        match format.or_else(|| Format::of(&bytes).filter(|&format| format != Format::Flat)) {
            Some(Format::Elf) => ElfFile::parse(bytes).map(Self::Elf),
            _ if bytes.is_empty() => Err(Diagnostic::error("the file is empty")),
            Some(Format::Flat) => Ok(Self::Flat(file.to_owned(), bytes)),
            Some(format) => Program::parse_as(format, file, bytes).map(Self::Records),
            None => Err(Diagnostic::error("this is not an ELF, Intel HEX, S-record or $readmemh file")
                .with_note("for a flat image, give `-I binary`")),
        }
        .map_err(|error| error.in_file(file))
    }

    /// The format that writes it as it was read.
    pub fn output_format(&self) -> OutputFormat {
        match self {
            Self::Elf(_) => OutputFormat::Elf,
            Self::Flat(..) => OutputFormat::Binary,
            Self::Records(program) if program.format == Format::IntelHex => OutputFormat::IntelHex,
            Self::Records(program) if program.format == Format::SRecord => OutputFormat::SRecord,
            Self::Records(_) => OutputFormat::Verilog,
        }
    }

    pub fn is_program(&self) -> bool {
        matches!(self, Self::Elf(elf) if elf.kind != abi::ET_REL)
    }

    /// Under the names that GNU gives the parts of a file that is not ELF. Without `whole`, symbols may be left out.
    pub(super) fn editable(&self, whole: bool, options: &Options) -> Result<EditableElf<'_>> {
        match self {
            Self::Elf(elf) if whole => EditableElf::read(elf, |section| is_stripped(section, options)),
            Self::Elf(elf) => EditableElf::read_sections(elf),
            Self::Flat(name, bytes) => Ok(EditableElf::of_flat_file(name, bytes)),
            Self::Records(program) => Ok(numbered_sections(program)),
        }
    }
}

fn numbered_sections(program: &Program) -> EditableElf<'_> {
    // Intel HEX needs an address record every 64 KiB, and GNU starts a section at each.
    let page: u64 = if program.format == Format::IntelHex { 1 << 16 } else { 1 << 32 };
    let mut elf = EditableElf::relocatable();
    elf.entry = program.entry.unwrap_or(0);
    for segment in &program.segments {
        let (mut address, mut rest) = (segment.address, &segment.bytes[..]);
        while !rest.is_empty() {
            let bytes;
            (bytes, rest) = rest.split_at((page - u64::from(address) % page).min(rest.len() as u64) as usize);
            let section =
                Section::new(format!(".sec{}", elf.sections.len() + 1), abi::SHF_ALLOC | abi::SHF_WRITE, bytes);
            elf.sections.push(Section { address, load_address: address, ..section });
            address = address.wrapping_add(bytes.len() as u32);
        }
    }
    elf
}
