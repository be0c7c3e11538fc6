//! Reads a relocatable object, and checks it so that later steps can index freely.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use cranelift_entity::{EntityRef, entity_impl};
use elf::endian::LittleEndian;
use elf::section::SectionHeader;
use elf::string_table::StringTable;
use elf::{ElfBytes, abi};
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{MAX_SHARING, damaged_elf, open_elf};
use tickrv_object::editable::SHF_EXCLUDE;

use super::{GlobalId, Placement, Properties, Section, SectionId, SymbolRef, relocation};
use crate::encoding::word_at;
use crate::{Link, Strip};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(u32);
entity_impl!(ObjectId);

pub const SHF_GNU_RETAIN: u32 = 1 << 21;
const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;
const GRP_COMDAT: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolSection {
    Undefined,
    Absolute,
    /// The symbol's value is its alignment.
    Common,
    Section(SectionId),
}

#[derive(Clone, Copy)]
pub struct Symbol {
    name: u32,
    pub value: u32,
    pub size: u32,
    pub section: SymbolSection,
    /// `STT_*`, `STB_*` and `st_other`.
    pub kind: u8,
    pub binding: u8,
    pub other: u8,
    pub global: Option<GlobalId>,
}

/// Sections that are kept or dropped together.
pub struct Group {
    /// The one that lists them.
    pub section: SectionId,
    /// `GRP_*`.
    pub flags: u32,
    pub signature: SymbolRef,
    pub members: Vec<SectionId>,
}

#[derive(Default)]
pub struct Object<'a> {
    /// Its path, or its name in `archive`.
    pub name: &'a str,
    pub archive: Option<&'a str>,
    /// The symbol for which it was taken from its archive.
    pub wanted_for: Option<GlobalId>,
    /// `EF_RISCV_*`.
    pub flags: u32,
    /// Indices of the link's sections, in the order of the object's own.
    pub sections: Range<usize>,
    pub symbols: Vec<Symbol>,
    pub strings: StringTable<'a>,
    pub attributes: &'a [u8],
    /// What its `.note.GNU-stack` says.
    pub executable_stack: Option<bool>,
    /// It is a program of which only the symbols' addresses are used.
    pub only_symbols: bool,
}

impl<'a> Object<'a> {
    pub fn symbol_name(&self, symbol: &Symbol) -> &'a [u8] {
        self.strings.get_raw(symbol.name as usize).unwrap_or_default()
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.archive {
            Some(archive) => write!(f, "{archive}({})", self.name),
            None => f.write_str(self.name),
        }
    }
}

fn damaged(cause: &str) -> Diagnostic {
    Diagnostic::error(format!("the ELF file is damaged: {cause}"))
}

impl<'a> Link<'a> {
    /// `object` has only its names so far.
    pub(crate) fn add_object(&mut self, object: Object<'a>, bytes: &'a [u8]) -> Result<()> {
        let id = self.objects.push(object);
        self.read_object(id, bytes).map_err(|error| error.in_file(self.objects[id].to_string()))
    }

    fn read_object(&mut self, id: ObjectId, bytes: &'a [u8]) -> Result<()> {
        let file = open_elf(bytes)?;
        if self.objects[id].only_symbols {
            self.read_symbols(id, &file, &[])?;
            return self.add_symbols(id);
        }
        if file.ehdr.e_type != abi::ET_REL {
            return Err(Diagnostic::error("this is a linked program or library, not a relocatable object")
                .with_note("`--just-symbols` takes the addresses of its symbols"));
        }
        self.objects[id].flags = file.ehdr.e_flags;
        let (headers, names) = file.section_headers_with_strtab().map_err(damaged_elf)?;
        let headers: Vec<SectionHeader> = headers.into_iter().flatten().collect();
        let first = self.sections.len();
        self.objects[id].sections = first..first + headers.len();
        let mut claimed = 0;
        for header in &headers {
            let section = self.read_section(id, &file, header, names.unwrap_or_default())?;
            claimed += section.data.len() + section.name.len();
            if claimed / MAX_SHARING > bytes.len() {
                return Err(damaged("its sections claim the same bytes many times"));
            }
            self.sections.push(section);
        }
        self.read_symbols(id, &file, &headers)?;
        for (section, header) in (first..).map(SectionId::new).zip(&headers) {
            self.connect_section(id, section, header)?;
        }
        self.add_symbols(id)
    }

    fn read_section(
        &mut self,
        id: ObjectId,
        file: &ElfBytes<'a, LittleEndian>,
        header: &SectionHeader,
        names: StringTable<'a>,
    ) -> Result<Section<'a>> {
        if header.sh_type == abi::SHT_NULL {
            return Ok(Section::default());
        }
        let name = names.get(header.sh_name as usize).map_err(damaged_elf)?;
        let mut section = Section::new(name, id, header.sh_type, header.sh_flags as u32);
        let (data, compression) = file.section_data(header).map_err(damaged_elf)?;
        section.data = Cow::Borrowed(data);
        section.full_size = header.sh_size as u32;
        section.entry_size = header.sh_entsize as u32;
        section.alignment = header.sh_addralign.next_power_of_two();
        section.keep = section.flags & SHF_GNU_RETAIN != 0;
        section.placement = match header.sh_type {
            abi::SHT_SYMTAB | abi::SHT_STRTAB | abi::SHT_RELA | abi::SHT_GROUP => Placement::Metadata,
            abi::SHT_SYMTAB_SHNDX | SHT_LLVM_ADDRSIG => Placement::Metadata,
            abi::SHT_REL => return Err(damaged("RISC-V has no `SHT_REL` sections")),
            abi::SHT_RISCV_ATTRIBUTES => {
                self.objects[id].attributes = data;
                Placement::Undecided
            }
            _ if name == ".note.GNU-stack" => {
                self.objects[id].executable_stack = Some(section.properties.has(Properties::CODE));
                Placement::Metadata
            }
            _ if section.flags & SHF_EXCLUDE != 0 || name.starts_with(".gnu.warning") => Placement::Discarded,
            _ if section.properties.has(Properties::DEBUGGING) && self.options.strip >= Strip::Debug => {
                Placement::Discarded
            }
            _ if name.starts_with(".gnu.linkonce.") && !self.globals.groups.insert(name.as_bytes()) => {
                Placement::Duplicate
            }
            _ if compression.is_some() => {
                return Err(Diagnostic::error(format!("`{name}` is compressed, which is not supported"))
                    .with_note("compile with `-gz=none`, or link with `--strip-debug`"));
            }
            _ => Placement::Undecided,
        };
        Ok(section)
    }

    fn read_symbols(
        &mut self,
        id: ObjectId,
        file: &ElfBytes<'a, LittleEndian>,
        headers: &[SectionHeader],
    ) -> Result<()> {
        let Some((table, strings)) = file.symbol_table().map_err(damaged_elf)? else { return Ok(()) };
        let object = &mut self.objects[id];
        let sections = &self.sections.as_values_slice()[object.sections.clone()];
        let long_indices = sections.iter().find(|section| section.kind == abi::SHT_SYMTAB_SHNDX);
        object.strings = strings;
        object.symbols.reserve_exact(table.len());
        for (index, symbol) in (0..).zip(table) {
            let in_section = |index: u32| match (index as usize) < headers.len() {
                true => Ok(SymbolSection::Section(SectionId::new(object.sections.start + index as usize))),
                false => Err(damaged("a symbol lies in a section that the file lacks")),
            };
            if object.only_symbols && (symbol.st_bind() == abi::STB_LOCAL || symbol.is_undefined()) {
                continue;
            }
            let holder = match symbol.st_shndx {
                _ if object.only_symbols => SymbolSection::Absolute,
                abi::SHN_UNDEF => SymbolSection::Undefined,
                abi::SHN_ABS => SymbolSection::Absolute,
                abi::SHN_COMMON => SymbolSection::Common,
                abi::SHN_XINDEX => in_section(long_indices.map_or(u32::MAX, |it| word_at(&it.data, 4 * index)))?,
                index => in_section(index.into())?,
            };
            object.symbols.push(Symbol {
                name: symbol.st_name,
                value: symbol.st_value as u32,
                size: symbol.st_size as u32,
                section: holder,
                kind: symbol.st_symtype(),
                binding: symbol.st_bind(),
                other: symbol.st_other,
                global: None,
            });
        }
        Ok(())
    }

    /// Follows a section's references to others of its object.
    fn connect_section(&mut self, id: ObjectId, section: SectionId, header: &SectionHeader) -> Result<()> {
        let object = &self.objects[id];
        let by_index = |index: u32| {
            let found = object.sections.clone().nth(index as usize).map(SectionId::new);
            found.ok_or_else(|| damaged("a section refers to one that the file lacks"))
        };
        let Cow::Borrowed(data) = self.sections[section].data else { return Ok(()) };
        if header.sh_type == abi::SHT_RELA {
            let target = &mut self.sections[by_index(header.sh_info)?];
            target.raw_relocations = data;
            if target.properties.has(Properties::ALLOCATED) {
                target.relocations = relocation::read(target, object.symbols.len())?;
            }
        } else if header.sh_type == abi::SHT_GROUP {
            let symbol = object.symbols.get(header.sh_info as usize).ok_or_else(|| damaged("a group has no name"))?;
            let name = match symbol.section {
                SymbolSection::Section(holder) if symbol.kind == abi::STT_SECTION => {
                    self.sections[holder].name.as_bytes()
                }
                _ => object.symbol_name(symbol),
            };
            let is_duplicate = word_at(data, 0) & GRP_COMDAT != 0 && !self.globals.groups.insert(name);
            let members = data.chunks_exact(4).skip(1).map(|index| by_index(word_at(index, 0)));
            let members: Vec<SectionId> = members.collect::<Result<_>>()?;
            for (&member, &next) in members.iter().zip(members.iter().cycle().skip(1)) {
                let member = &mut self.sections[member];
                member.next_in_group = Some(next);
                if is_duplicate && member.placement == Placement::Undecided {
                    member.placement = Placement::Duplicate;
                }
            }
            if self.options.relocatable && !self.options.dissolve_groups && !is_duplicate {
                let signature = SymbolRef { object: id, index: header.sh_info as usize };
                self.groups.push(Group { section, flags: word_at(data, 0), signature, members });
            }
        } else if header.sh_flags as u32 & abi::SHF_LINK_ORDER != 0 && header.sh_link != 0 {
            self.sections[section].linked_to = Some(by_index(header.sh_link)?);
        }
        Ok(())
    }

    pub(crate) fn symbol(&self, symbol: SymbolRef) -> &Symbol {
        &self.objects[symbol.object].symbols[symbol.index]
    }

    /// Such as `main.o(.text)`.
    pub(crate) fn describe(&self, section: SectionId) -> String {
        let section = &self.sections[section];
        format!("{}({})", self.objects[section.object], section.name)
    }
}
