//! An input file as GNU objcopy sees it: sections with contents, and a start address.

use elf::abi;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{ElfFile, Format, Program};

use crate::layout::Piece;

pub enum Input {
    Elf(ElfFile),
    Flat(Vec<u8>),
    Records(Program),
}

impl Input {
    /// Without a `format`, the content decides; but as any bytes are a valid flat file, that has to be asked for.
    pub fn parse(file: &str, bytes: Vec<u8>, format: Option<Format>) -> Result<Self> {
        match format.or_else(|| Format::of(&bytes).filter(|&format| format != Format::Flat)) {
            Some(Format::Elf) => ElfFile::parse(bytes).map(Self::Elf),
            _ if bytes.is_empty() => Err(Diagnostic::error("the file is empty")),
            Some(Format::Flat) => Ok(Self::Flat(bytes)),
            Some(format) => Program::parse_as(format, file, bytes).map(Self::Records),
            None => Err(Diagnostic::error("this is not an ELF, Intel HEX, S-record or $readmemh file")
                .with_note("for a flat image, give `-I binary`")),
        }
        .map_err(|error| error.in_file(file))
    }

    pub fn format(&self) -> Format {
        match self {
            Self::Elf(_) => Format::Elf,
            Self::Flat(_) => Format::Flat,
            Self::Records(program) => program.format,
        }
    }

    pub(super) fn is_elf(&self) -> bool {
        self.format() == Format::Elf
    }

    pub(super) fn start(&self) -> u32 {
        match self {
            Self::Elf(elf) => elf.entry,
            Self::Flat(_) => 0,
            Self::Records(program) => program.entry.unwrap_or(0),
        }
    }

    /// The sections that load, empty ones included, under the names that GNU gives them.
    pub(super) fn sections(&self) -> Vec<Piece<'_>> {
        match self {
            Self::Elf(elf) => (elf.sections().iter())
                .filter(|section| section.is_allocated() && section.kind != abi::SHT_NOBITS)
                .map(|section| Piece {
                    name: section.name.as_str().into(),
                    address: section.load_address.into(),
                    bytes: elf.contents(section).into(),
                })
                .collect(),
            Self::Flat(bytes) => vec![Piece { name: ".data".into(), address: 0, bytes: bytes.into() }],
            Self::Records(program) => numbered_sections(program),
        }
    }
}

fn numbered_sections(program: &Program) -> Vec<Piece<'_>> {
    // Intel HEX needs an address record every 64 KiB, and GNU starts a section at each.
    let page: u64 = if program.format == Format::IntelHex { 1 << 16 } else { 1 << 32 };
    let mut pieces = Vec::new();
    for segment in &program.segments {
        let (mut address, mut rest) = (u64::from(segment.address), &segment.bytes[..]);
        while !rest.is_empty() {
            let bytes;
            (bytes, rest) = rest.split_at((page - address % page).min(rest.len() as u64) as usize);
            pieces.push(Piece { name: format!(".sec{}", pieces.len() + 1).into(), address, bytes: bytes.into() });
            address += bytes.len() as u64;
        }
    }
    pieces
}
