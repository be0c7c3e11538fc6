//! An ELF file or an image, as the sections and symbols that objdump speaks of.

use std::borrow::Cow;

use elf::abi;
use elf::endian::LittleEndian;
use elf::file::Class;
use elf::relocation::{Rela, RelaIterator};
use elf::section::SectionHeader;
use elf::segment::ProgramHeader;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{ElfFile, Format, MAX_SHARING, Program, damaged_elf, open_elf};

use crate::{Options, names};

#[derive(Default)]
pub struct Section<'a> {
    pub name: Cow<'a, str>,
    /// Symbol and string tables and relocations are no sections to objdump.
    pub listed: bool,
    pub kind: u32,
    pub flags: u32,
    pub address: u32,
    pub load_address: u32,
    pub size: u32,
    pub file_offset: u64,
    pub alignment: u64,
    /// Empty in a section like `.bss`.
    pub bytes: &'a [u8],
    relocations: &'a [u8],
}

impl Section<'_> {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn has_contents(&self) -> bool {
        self.kind != abi::SHT_NOBITS
    }

    pub fn has_relocations(&self) -> bool {
        !self.relocations.is_empty()
    }

    pub fn is_debugging(&self) -> bool {
        let prefixes = [".debug", ".zdebug", ".stab", ".line"];
        !self.has(abi::SHF_ALLOC) && prefixes.iter().any(|prefix| self.name.starts_with(prefix))
    }

    /// The address of the byte at `offset`.
    pub fn at(&self, offset: usize) -> u32 {
        self.address.wrapping_add(offset as u32)
    }
}

pub struct Symbol<'a> {
    /// As it is to be shown.
    pub name: Cow<'a, str>,
    pub address: u32,
    /// An index into [`File::sections`].
    pub section: Option<usize>,
    pub entry: elf::symbol::Symbol,
}

impl Symbol<'_> {
    pub fn is(&self, kind: u8) -> bool {
        self.entry.st_symtype() == kind
    }

    pub fn is_mapping(&self) -> bool {
        matches!(&*self.name, "$d" | "$x") || ["$xrv", "$d.", "$x."].iter().any(|start| self.name.starts_with(start))
    }

    /// Whether it is a label that an assembler or a compiler made for itself.
    pub fn is_private(&self) -> bool {
        self.name.starts_with(".L") || self.name.starts_with("..")
    }
}

#[derive(Default)]
pub struct File<'a> {
    pub(crate) format: &'static str,
    pub(crate) elf: Option<&'a ElfFile>,
    pub(crate) entry: u32,
    pub(crate) segments: Vec<ProgramHeader>,
    /// Both by their indices in the file.
    pub(crate) sections: Vec<Section<'a>>,
    pub(crate) symbols: Vec<Symbol<'a>>,
}

impl<'a> File<'a> {
    pub fn of_elf(elf: &'a ElfFile, options: &Options) -> Result<Self> {
        let raw = open_elf(elf.bytes())?;
        let headers: Vec<SectionHeader> = raw.section_headers().into_iter().flatten().collect();
        let segments = raw.segments().into_iter().flatten().collect();
        let mut file =
            Self { format: "elf32-littleriscv", elf: Some(elf), entry: elf.entry, segments, ..Self::default() };
        let tables = [abi::SHT_NULL, abi::SHT_SYMTAB, abi::SHT_SYMTAB_SHNDX, abi::SHT_STRTAB, abi::SHT_RELA];
        for (section, header) in elf.sections().iter().zip(&headers) {
            file.sections.push(Section {
                name: names::printable(section.name.as_bytes()),
                listed: section.is_allocated() || !tables.contains(&section.kind),
                kind: section.kind,
                flags: section.flags,
                address: section.address,
                load_address: zeros_load_address(section, &file.segments).unwrap_or(section.load_address),
                size: section.size,
                file_offset: header.sh_offset,
                alignment: header.sh_addralign,
                bytes: elf.contents(section),
                relocations: &[],
            });
        }
        if file.sections.iter().map(|section| section.bytes.len()).sum::<usize>() / MAX_SHARING > elf.bytes().len() {
            return Err(Diagnostic::error("the ELF file is damaged: its sections claim the same bytes many times"));
        }
        for (index, header) in headers.iter().enumerate() {
            let Section { listed: false, kind: abi::SHT_RELA, bytes, .. } = file.sections[index] else { continue };
            if let Some(section) = file.sections.get_mut(header.sh_info as usize) {
                section.relocations = bytes;
            }
        }
        file.read_symbols(elf, options)?;
        Ok(file.adjusted(options))
    }

    /// A flat, Intel HEX or S-record image.
    pub fn of_image(program: &'a Program, options: &Options) -> Self {
        let format = match program.format {
            Format::IntelHex => "ihex",
            Format::SRecord => "srec",
            Format::Readmemh => "verilog",
            Format::Flat | Format::Elf => "binary",
        };
        let sections = program.segments.iter().zip(1..).map(|(segment, number)| Section {
            name: if program.format == Format::Flat { ".data".into() } else { format!(".sec{number}").into() },
            listed: true,
            kind: abi::SHT_PROGBITS,
            flags: abi::SHF_ALLOC | abi::SHF_WRITE,
            address: segment.address,
            load_address: segment.address,
            size: segment.bytes.len() as u32,
            bytes: &segment.bytes,
            ..Section::default()
        });
        Self { format, entry: program.entry.unwrap_or(0), sections: sections.collect(), ..Self::default() }
            .adjusted(options)
    }

    fn read_symbols(&mut self, elf: &'a ElfFile, options: &Options) -> Result<()> {
        let Some((entries, strings)) = open_elf(elf.bytes())?.symbol_table().map_err(damaged_elf)? else {
            return Ok(());
        };
        let wide = self.sections.iter().find(|section| section.kind == abi::SHT_SYMTAB_SHNDX);
        let wide_indices: &[[u8; 4]] = wide.map_or(&[], |section| section.bytes.as_chunks().0);
        let mut room = elf.bytes().len() * MAX_SHARING;
        self.symbols.reserve(entries.len());
        for (index, entry) in entries.iter().enumerate() {
            let section = match entry.st_shndx {
                abi::SHN_XINDEX => wide_indices.get(index).map(|&bytes| u32::from_le_bytes(bytes) as usize),
                abi::SHN_UNDEF | abi::SHN_ABS.. => None,
                index => Some(index.into()),
            };
            let section = section.filter(|&index| index < self.sections.len());
            let name = match section {
                Some(index) if entry.st_symtype() == abi::STT_SECTION => self.sections[index].name.clone(),
                _ => names::printable(strings.get_raw(entry.st_name as usize).map_err(damaged_elf)?),
            };
            room =
                room.checked_sub(name.len()).ok_or_else(|| Diagnostic::error("its symbols' names overlap too much"))?;
            let base = section.filter(|_| elf.kind == abi::ET_REL).map_or(0, |index| self.sections[index].address);
            let name = if options.demangle { names::demangled(name) } else { name };
            self.symbols.push(Symbol { name, address: base.wrapping_add(entry.st_value as u32), section, entry });
        }
        Ok(())
    }

    fn adjusted(mut self, options: &Options) -> Self {
        let is_linked = !self.has_relocations();
        for section in self.sections.iter_mut().filter(|section| !section.is_debugging()) {
            section.address = section.address.wrapping_add(options.adjustment);
            section.load_address = section.load_address.wrapping_add(if is_linked { options.adjustment } else { 0 });
        }
        for symbol in &mut self.symbols {
            if symbol.section.is_some_and(|index| !self.sections[index].is_debugging()) {
                symbol.address = symbol.address.wrapping_add(options.adjustment);
            }
        }
        self
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.listed && section.name == name)
    }

    pub(crate) fn has_relocations(&self) -> bool {
        self.sections.iter().any(Section::has_relocations)
    }

    pub(crate) fn is_relocatable(&self) -> bool {
        self.elf.is_some_and(|elf| elf.kind == abi::ET_REL)
    }

    /// The sections that `options` select, each with its index.
    pub(crate) fn selected(&self, options: &Options) -> impl Iterator<Item = (usize, &Section<'a>)> {
        self.sections.iter().enumerate().filter(|(_, section)| section.listed && options.selects(&section.name))
    }

    /// With offsets that count from the start of `section`, as they do not in a linked file.
    pub(crate) fn relocations(&self, index: usize) -> impl Iterator<Item = Rela> {
        let base = self.elf.filter(|elf| elf.kind != abi::ET_REL).map_or(0, |elf| elf.sections()[index].address);
        RelaIterator::new(LittleEndian, Class::ELF32, self.sections[index].relocations)
            .map(move |it| Rela { r_offset: (it.r_offset as u32).wrapping_sub(base).into(), ..it })
    }
}

/// Where a section like `.bss` would be stored, had it any bytes.
fn zeros_load_address(section: &tickrv_image::Section, segments: &[ProgramHeader]) -> Option<u32> {
    /// Enough for any real file, and keeps the search from taking quadratic time.
    const SEGMENTS_TRIED: usize = 256;
    if section.kind != abi::SHT_NOBITS || !section.is_allocated() {
        return None;
    }
    let kind = if section.flags & abi::SHF_TLS == 0 { abi::PT_LOAD } else { abi::PT_TLS };
    let range = section.range();
    let holds =
        |it: &&ProgramHeader| it.p_type == kind && it.p_vaddr <= range.start && range.end <= it.p_vaddr + it.p_memsz;
    segments.iter().take(SEGMENTS_TRIED).find(holds).map(|it| (it.p_paddr + range.start - it.p_vaddr) as u32)
}
