//! A 32-bit little-endian RISC-V ELF file of any type, checked once so that later look-ups cannot fail.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use elf::endian::LittleEndian;
use elf::section::SectionHeader;
use elf::segment::ProgramHeader;
use elf::{ElfBytes, ParseError, abi};
use tickrv_diagnostic::{Diagnostic, Result};

use crate::attributes;

/// Headers may share bytes of the file, but not so often that copies of them would dwarf it.
pub const MAX_SHARING: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub name: String,
    /// Where the section is at run time.
    pub address: u32,
    /// Where it is stored, which differs for data that start-up code copies.
    pub load_address: u32,
    pub size: u32,
    /// `SHT_*`.
    pub kind: u32,
    /// `SHF_*`.
    pub flags: u32,
    pub(crate) link: u32,
    pub(crate) in_file: Range<usize>,
}

impl Section {
    pub fn is_allocated(&self) -> bool {
        self.flags & abi::SHF_ALLOC != 0
    }

    pub fn is_writable(&self) -> bool {
        self.flags & abi::SHF_WRITE != 0
    }

    pub fn is_executable(&self) -> bool {
        self.flags & abi::SHF_EXECINSTR != 0
    }

    /// Whether an image must hold bytes for it.
    pub fn is_loaded(&self) -> bool {
        self.is_allocated() && !self.in_file.is_empty()
    }

    /// Whether its run addresses are its own: `.tbss` shares those of the next section.
    pub fn occupies_memory(&self) -> bool {
        self.is_allocated() && !(self.kind == abi::SHT_NOBITS && self.flags & abi::SHF_TLS != 0)
    }

    /// Its addresses at run time.
    pub fn range(&self) -> Range<u64> {
        u64::from(self.address)..u64::from(self.address) + u64::from(self.size)
    }
}

#[derive(Clone)]
pub struct ElfFile {
    bytes: Arc<Vec<u8>>,
    /// `ET_*`.
    pub kind: u16,
    /// `EF_RISCV_*`.
    pub flags: u32,
    pub entry: u32,
    sections: Vec<Section>,
    pub(crate) program_headers: Vec<ProgramHeader>,
    /// The index of `.symtab`.
    pub(crate) symbol_section: Option<usize>,
    /// Addresses and indices of the symbols that name places, sorted on first use.
    pub(crate) by_address: OnceLock<Vec<(u32, usize)>>,
    /// By index, the names of the symbols that are mangled, worked out on first use.
    pub(crate) demangled: OnceLock<HashMap<usize, String>>,
}

impl std::fmt::Debug for ElfFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ElfFile").field("sections", &self.sections).finish_non_exhaustive()
    }
}

impl ElfFile {
    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        let file = open_elf(&bytes)?;
        let program_headers: Vec<ProgramHeader> = file.segments().into_iter().flatten().collect();
        for header in program_headers.iter().filter(|header| header.p_type == abi::PT_LOAD && header.p_filesz > 0) {
            file.segment_data(header).map_err(damaged_elf)?;
        }
        let sections = read_sections(&file, bytes.len(), &program_headers)?;
        Ok(Self {
            kind: file.ehdr.e_type,
            flags: file.ehdr.e_flags,
            entry: file.ehdr.e_entry as u32,
            symbol_section: sections.iter().position(|section| section.kind == abi::SHT_SYMTAB),
            sections,
            program_headers,
            by_address: OnceLock::new(),
            demangled: OnceLock::new(),
            bytes: Arc::new(bytes),
        })
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Every section, by index.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The bytes of one of this file's sections; none for `.bss`.
    pub fn contents(&self, section: &Section) -> &[u8] {
        &self.bytes[section.in_file.clone()]
    }

    pub fn arch(&self) -> Option<&str> {
        attributes::arch(self.contents(self.sections.iter().find(|it| it.kind == abi::SHT_RISCV_ATTRIBUTES)?))
    }
}

/// For tools that read a file in place, and check each part as they come to it.
pub fn open_elf(bytes: &[u8]) -> Result<ElfBytes<'_, LittleEndian>> {
    check_target(bytes)?;
    ElfBytes::minimal_parse(bytes).map_err(damaged_elf)
}

/// Looks at the raw header, so that a file for another target is named as such and not as damaged.
fn check_target(bytes: &[u8]) -> Result<()> {
    if !bytes.starts_with(&abi::ELFMAGIC) {
        return Err(Diagnostic::error("this is not an ELF file"));
    }
    let Some(&[low, high]) = bytes.get(18..20) else { return Err(cut_short()) };
    let big_endian = bytes[abi::EI_DATA] == abi::ELFDATA2MSB;
    let machine = if big_endian { u16::from_be_bytes([low, high]) } else { u16::from_le_bytes([low, high]) };
    if machine != abi::EM_RISCV {
        let name = elf::to_str::e_machine_to_str(machine)
            .map_or_else(|| format!("machine {machine}"), |name| name.trim_start_matches("EM_").to_owned());
        return Err(Diagnostic::error(format!("this ELF file is for {name}, not RISC-V")));
    }
    if bytes[abi::EI_CLASS] == abi::ELFCLASS64 {
        return Err(Diagnostic::error("this is a 64-bit ELF file, and tickrv is for RV32")
            .with_note("build with, for example, `-march=rv32imf -mabi=ilp32f`, and give ld `-m elf32lriscv`"));
    }
    if big_endian {
        return Err(Diagnostic::error("this ELF file is big-endian, and tickrv is little-endian"));
    }
    Ok(())
}

fn cut_short() -> Diagnostic {
    Diagnostic::error("the ELF file is cut short: its headers describe bytes past its end")
}

pub fn damaged_elf(cause: ParseError) -> Diagnostic {
    match cause {
        ParseError::SliceReadError(_) => cut_short(),
        _ => Diagnostic::error(format!("the ELF file is damaged: {cause}")),
    }
}

fn read_sections(file: &ElfBytes<'_, LittleEndian>, length: usize, segments: &[ProgramHeader]) -> Result<Vec<Section>> {
    let (headers, names) = file.section_headers_with_strtab().map_err(damaged_elf)?;
    let mut loads: Vec<_> = segments.iter().enumerate().filter(|(_, header)| header.p_type == abi::PT_LOAD).collect();
    if physical_addresses_are_unset(segments) {
        loads.clear();
    }
    loads.sort_by_key(|(_, load)| load.p_offset);

    let mut sections = Vec::new();
    let (mut name_bytes, mut loaded_bytes) = (0, 0);
    for header in headers.into_iter().flatten() {
        let name = names.map_or(Ok(&[][..]), |names| names.get_raw(header.sh_name as usize)).map_err(damaged_elf)?;
        let in_file = match header.sh_type {
            _ if header.sh_size == 0 => 0..0,
            abi::SHT_NULL | abi::SHT_NOBITS => 0..0,
            _ if header.sh_offset + header.sh_size > length as u64 => return Err(cut_short()),
            _ => header.sh_offset as usize..(header.sh_offset + header.sh_size) as usize,
        };
        let section = Section {
            name: String::from_utf8_lossy(name).into_owned(),
            address: header.sh_addr as u32,
            load_address: load_address(&header, &loads),
            size: header.sh_size as u32,
            kind: header.sh_type,
            flags: header.sh_flags as u32,
            link: header.sh_link,
            in_file,
        };
        name_bytes += name.len();
        loaded_bytes += if section.is_loaded() { section.in_file.len() } else { 0 };
        if name_bytes.max(loaded_bytes) / MAX_SHARING > length {
            return Err(Diagnostic::error("the ELF file is damaged: its sections claim the same bytes many times"));
        }
        sections.push(section);
    }
    Ok(sections)
}

/// Some linkers leave every `p_paddr` at 0, which cannot be meant once two segments have contents.
pub(crate) fn physical_addresses_are_unset(segments: &[ProgramHeader]) -> bool {
    segments.iter().all(|header| header.p_paddr == 0)
        && segments.iter().filter(|header| header.p_type == abi::PT_LOAD && header.p_memsz > 0).count() > 1
}

/// A section is stored as far into its segment's physical addresses as it is into the segment's bytes in the file.
fn load_address(section: &SectionHeader, loads_by_offset: &[(usize, &ProgramHeader)]) -> u32 {
    /// Segments without contents may share an offset with the one that is wanted.
    const CANDIDATES: usize = 64;
    let holds = |start: u64, size: u64, at: u64| start <= at && at + section.sh_size <= start + size;
    let before = loads_by_offset.partition_point(|(_, load)| load.p_offset <= section.sh_offset);
    let holders = loads_by_offset[..before].iter().rev().take(CANDIDATES).filter(|(_, load)| {
        holds(load.p_offset, load.p_filesz, section.sh_offset) && holds(load.p_vaddr, load.p_memsz, section.sh_addr)
    });
    // An empty section can lie in several. GNU's tools take the first in the table.
    match holders.min_by_key(|(index, _)| index) {
        Some((_, load)) if section.sh_type != abi::SHT_NOBITS && section.sh_flags as u32 & abi::SHF_ALLOC != 0 => {
            (load.p_paddr + section.sh_offset - load.p_offset) as u32
        }
        _ => section.sh_addr as u32,
    }
}
