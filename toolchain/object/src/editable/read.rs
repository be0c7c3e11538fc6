//! Takes a file apart, and checks every index in it.

use elf::abi;
use elf::endian::LittleEndian;
use elf::file::Class;
use elf::relocation::RelaIterator;
use elf::section::SectionHeader;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{ElfFile, MAX_SHARING, damaged_elf, open_elf};

use super::{Contents, Definition, EditableElf, Relocation, Section, Symbol};

fn damaged(cause: &str) -> Diagnostic {
    Diagnostic::error(format!("the ELF file is damaged: {cause}"))
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

impl<'a> EditableElf<'a> {
    /// Only the sections, which is all that an image needs.
    pub fn read_sections(file: &'a ElfFile) -> Result<Self> {
        let raw = open_elf(file.bytes())?;
        let headers: Vec<SectionHeader> = raw.section_headers().into_iter().flatten().collect();
        let symbol_names = headers.iter().find(|it| it.sh_type == abi::SHT_SYMTAB).map(|it| it.sh_link as usize);
        let sections = file.sections().iter().zip(&headers).enumerate().map(|(index, (section, header))| Section {
            name: section.name.as_str().into(),
            kind: section.kind,
            flags: section.flags,
            address: section.address,
            load_address: section.load_address,
            alignment: header.sh_addralign as u32,
            entry_size: header.sh_entsize as u32,
            contents: match section.kind {
                abi::SHT_NOBITS => Contents::Zeros(section.size),
                _ => Contents::Bytes(file.contents(section).into()),
            },
            relocations: Vec::new(),
            link: Some(header.sh_link as usize).filter(|link| (1..headers.len()).contains(link)),
            is_removed: match section.kind {
                abi::SHT_NULL | abi::SHT_SYMTAB | abi::SHT_SYMTAB_SHNDX => true,
                abi::SHT_RELA => !section.is_allocated(),
                abi::SHT_STRTAB => Some(index) == symbol_names || section.name == ".shstrtab",
                _ => false,
            },
        });
        let sections: Vec<Section<'a>> = sections.collect();
        if sections.iter().map(|it| it.bytes().len()).sum::<usize>() / MAX_SHARING > file.bytes().len() {
            return Err(damaged("its sections claim the same bytes many times"));
        }
        Ok(Self {
            kind: file.kind,
            entry: file.entry,
            flags: file.flags,
            os_abi: raw.ehdr.osabi,
            sections,
            ..Self::default()
        })
    }

    /// The whole file, but for the relocations of sections that will be removed.
    pub fn read(file: &'a ElfFile, will_be_removed: impl Fn(&Section<'_>) -> bool) -> Result<Self> {
        let (mut elf, raw) = (Self::read_sections(file)?, open_elf(file.bytes())?);
        let headers: Vec<SectionHeader> = raw.section_headers().into_iter().flatten().collect();
        elf.read_symbols(file)?;
        for (index, header) in headers.iter().enumerate() {
            let bytes = file.contents(&file.sections()[index]);
            match header.sh_type {
                abi::SHT_RELA if elf.sections.get(header.sh_info as usize).is_some_and(&will_be_removed) => {}
                abi::SHT_RELA if elf.sections[index].is_removed => {
                    elf.read_relocations(header.sh_info as usize, bytes)?
                }
                abi::SHT_GROUP => elf.sections[index].contents = elf.read_group(header.sh_info, bytes)?,
                _ => {}
            }
        }
        elf.read_segments(raw.segments().into_iter().flatten().collect(), &headers)?;
        Ok(elf)
    }

    /// What is subtracted to make a symbol's value or a relocation's offset count from the start of a section.
    pub(super) fn base(&self, section: usize) -> u32 {
        if self.kind == abi::ET_REL { 0 } else { self.sections[section].address }
    }

    fn read_symbols(&mut self, file: &'a ElfFile) -> Result<()> {
        let Some((entries, names)) = open_elf(file.bytes())?.symbol_table().map_err(damaged_elf)? else {
            return Ok(());
        };
        let wide = self.sections.iter().find(|it| it.kind == abi::SHT_SYMTAB_SHNDX);
        let wide_indices: Vec<u32> = wide.map_or(Vec::new(), |it| words(it.bytes()).collect());
        let mut room = file.bytes().len() * MAX_SHARING;
        self.symbols.reserve_exact(entries.len());
        for (index, entry) in entries.iter().enumerate().skip(1) {
            let definition = match entry.st_shndx {
                abi::SHN_UNDEF => Definition::Undefined,
                abi::SHN_ABS => Definition::Absolute,
                abi::SHN_COMMON => Definition::Common,
                abi::SHN_XINDEX => Definition::Section(wide_indices.get(index).map_or(usize::MAX, |&it| it as usize)),
                section => Definition::Section(section.into()),
            };
            let base = match definition {
                Definition::Section(section) if section < self.sections.len() => self.base(section),
                Definition::Section(_) => return Err(damaged("a symbol lies in a section that the file lacks")),
                _ => 0,
            };
            let name = names.get_raw(entry.st_name as usize).map_err(damaged_elf)?;
            room = room.checked_sub(name.len()).ok_or_else(|| damaged("its symbols' names overlap too much"))?;
            self.symbols.push(Symbol {
                name: name.into(),
                value: (entry.st_value as u32).wrapping_sub(base),
                size: entry.st_size as u32,
                kind: entry.st_symtype(),
                binding: entry.st_bind(),
                other: entry.st_other,
                definition,
                is_removed: false,
            });
        }
        Ok(())
    }

    fn symbol_numbered(&self, number: u32) -> Result<Option<usize>> {
        match number as usize <= self.symbols.len() {
            true => Ok((number as usize).checked_sub(1)),
            false => Err(damaged("it refers to a symbol that it lacks")),
        }
    }

    fn read_relocations(&mut self, section: usize, bytes: &[u8]) -> Result<()> {
        if section >= self.sections.len() {
            return Err(damaged("it has relocations for a section that it lacks"));
        }
        self.sections[section].relocations.reserve(bytes.len() / 12);
        for entry in RelaIterator::new(LittleEndian, Class::ELF32, bytes) {
            let (offset, symbol) = (
                (entry.r_offset as u32).wrapping_sub(self.base(section)),
                self.symbol_numbered(entry.r_sym)?.map(|index| index as u32),
            );
            let relocation = Relocation { offset, kind: entry.r_type, symbol, addend: entry.r_addend as i32 };
            self.sections[section].relocations.push(relocation);
        }
        Ok(())
    }

    fn read_group(&self, signature: u32, bytes: &[u8]) -> Result<Contents<'a>> {
        let signature = self.symbol_numbered(signature)?.ok_or_else(|| damaged("a group has no name"))?;
        let members = words(bytes).skip(1).map(|index| index as usize);
        let members = members.filter(|&index| self.sections.get(index).is_some_and(|it| !it.is_removed)).collect();
        Ok(Contents::Group { flags: words(bytes).next().unwrap_or(0), signature, members })
    }
}
