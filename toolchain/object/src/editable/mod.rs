//! An ELF file taken apart, so that it can be changed and written again. objcopy and strip edit one, and `ld -r` makes one.
//!
//! Sections and symbols refer to each other by their indices here, so they are marked as removed and never taken out.
//! The writer numbers what is left, and lays the file out as GNU's tools do.

mod read;
mod segments;
mod strings;
mod write;

use std::borrow::Cow;

use elf::abi;
use elf::segment::ProgramHeader;
pub use segments::segment_holds;

pub const SHF_EXCLUDE: u32 = 1 << 31;

#[derive(Default)]
pub struct EditableElf<'a> {
    /// `ET_*`.
    pub kind: u16,
    pub entry: u32,
    /// `EF_RISCV_*`.
    pub flags: u32,
    pub os_abi: u8,
    /// The tables of symbols, names and relocations are not among them, or count as removed.
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    segments: Vec<Segment>,
}

#[derive(Clone, Default)]
pub struct Section<'a> {
    pub name: Cow<'a, str>,
    /// `SHT_*` and `SHF_*`.
    pub kind: u32,
    pub flags: u32,
    pub address: u32,
    pub load_address: u32,
    pub alignment: u32,
    pub entry_size: u32,
    pub contents: Contents<'a>,
    pub relocations: Vec<Relocation>,
    /// The section that `sh_link` names.
    pub link: Option<usize>,
    pub is_removed: bool,
}

#[derive(Clone)]
pub enum Contents<'a> {
    Bytes(Cow<'a, [u8]>),
    /// This many, which the file does not hold.
    Zeros(u32),
    Group {
        /// `GRP_*`.
        flags: u32,
        signature: usize,
        members: Vec<usize>,
    },
}

impl Default for Contents<'_> {
    fn default() -> Self {
        Self::Bytes(Cow::default())
    }
}

#[derive(Clone, Copy)]
pub struct Relocation {
    /// From the start of its section.
    pub offset: u32,
    pub kind: u32,
    /// Narrow, since debug information has very many.
    pub symbol: Option<u32>,
    pub addend: i32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Definition {
    #[default]
    Undefined,
    Absolute,
    /// The symbol's value is its alignment.
    Common,
    /// The symbol's value counts from the start of this section.
    Section(usize),
}

#[derive(Clone, Default)]
pub struct Symbol<'a> {
    pub name: Cow<'a, [u8]>,
    pub value: u32,
    pub size: u32,
    /// `STT_*`, `STB_*` and `st_other`.
    pub kind: u8,
    pub binding: u8,
    pub other: u8,
    pub definition: Definition,
    pub is_removed: bool,
}

/// A program header as it was read, and its sections, each with the run and load addresses that it had then.
struct Segment {
    header: ProgramHeader,
    members: Vec<(usize, [u32; 2])>,
}

impl<'a> Section<'a> {
    pub fn new(name: impl Into<Cow<'a, str>>, flags: u32, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        let contents = Contents::Bytes(bytes.into());
        Self { name: name.into(), kind: abi::SHT_PROGBITS, flags, alignment: 1, contents, ..Self::default() }
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn bytes(&self) -> &[u8] {
        if let Contents::Bytes(bytes) = &self.contents { bytes } else { &[] }
    }

    pub fn size(&self) -> u32 {
        if let Contents::Zeros(size) = self.contents { size } else { self.bytes().len() as u32 }
    }

    /// Whether an image holds its bytes.
    pub fn is_loaded(&self) -> bool {
        !self.is_removed && self.has(abi::SHF_ALLOC) && matches!(self.contents, Contents::Bytes(_))
    }
}

impl<'a> EditableElf<'a> {
    pub fn relocatable() -> Self {
        Self { kind: abi::ET_REL, ..Self::default() }
    }

    /// An object with `bytes` in `.data`, and the symbols `_binary_FILE_start`, `_end` and `_size`.
    pub fn of_flat_file(file: &str, bytes: &'a [u8]) -> Self {
        let stem: String =
            file.bytes().map(|it| if it.is_ascii_alphanumeric() { char::from(it) } else { '_' }).collect();
        let (size, data) = (bytes.len() as u32, Definition::Section(0));
        let symbols = [("start", 0, data), ("end", size, data), ("size", size, Definition::Absolute)];
        let symbols = symbols.map(|(suffix, value, definition)| {
            let name = format!("_binary_{stem}_{suffix}").into_bytes().into();
            Symbol { name, value, definition, binding: abi::STB_GLOBAL, ..Symbol::default() }
        });
        let sections = vec![Section::new(".data", abi::SHF_ALLOC | abi::SHF_WRITE, bytes)];
        Self { sections, symbols: symbols.into(), ..Self::relocatable() }
    }

    /// The index of the first section of this name.
    pub fn section_named(&self, name: &str) -> Option<usize> {
        self.sections.iter().position(|it| !it.is_removed && it.name == name)
    }
}
