//! Writes the file: headers, the sections that load, the other sections, symbols, relocations, names, section headers.

use std::borrow::Cow;

use elf::abi;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf as raw};
use tickrv_diagnostic::{Diagnostic, Result};

use super::segments::FILE_HEADER_SIZE;
use super::strings::string_table;
use super::{Contents, Definition, EditableElf, Section};

const MAX_FILE_SIZE: u64 = 512 << 20;
/// A section's place in the file has no bearing on its address, so more would only pad the file.
const MAX_FILE_ALIGNMENT: u64 = 1 << 16;

/// `SHN_LORESERVE`
const FIRST_RESERVED_SECTION: u32 = 0xff00;

fn encoder() -> Encoder<LittleEndian> {
    Encoder::new(LittleEndian, false, raw::EM_RISCV)
}

/// In the order in which they lie in the file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Section,
    Symbols,
    Relocations,
    SectionNames,
}

/// A section as the file has it.
struct Entry<'e> {
    name: Cow<'e, str>,
    header: SectionHeader,
    contents: Encoded<'e>,
    role: Role,
    source: Option<usize>,
}

/// The long tables are written straight into the file.
enum Encoded<'e> {
    Bytes(Cow<'e, [u8]>),
    /// Those of this section.
    Relocations(usize),
    /// Each with the offset of its name.
    Symbols(Vec<(u32, u32)>),
}

impl<'e> Entry<'e> {
    fn file_size(&self) -> u64 {
        if let Encoded::Bytes(bytes) = &self.contents { bytes.len() as u64 } else { self.header.sh_size }
    }

    fn table(name: impl Into<Cow<'e, str>>, header: SectionHeader, bytes: Vec<u8>, role: Role) -> Self {
        let header = SectionHeader { sh_size: bytes.len() as u64, ..header };
        Self { name: name.into(), header, contents: Encoded::Bytes(bytes.into()), role, source: None }
    }
}

/// The numbers that sections and symbols have in the file; 0 for those that are left out.
struct Numbering {
    sections: Vec<u32>,
    symbols: Vec<u32>,
    symbol_table: u32,
}

impl EditableElf<'_> {
    pub fn write(&self) -> Result<Vec<u8>> {
        let (mut entries, numbers) = self.entries()?;
        let mut offsets = vec![None; self.sections.len()];
        let (mut segments, mut end) = self.place_segments(&mut offsets);
        let mut in_file_order: Vec<&mut Entry<'_>> = entries.iter_mut().collect();
        in_file_order.sort_by_key(|entry| entry.role);
        for entry in in_file_order {
            entry.header.sh_offset = entry.source.and_then(|index| offsets[index]).unwrap_or_else(|| {
                let start = end.next_multiple_of(entry.header.sh_addralign.clamp(1, MAX_FILE_ALIGNMENT));
                end = start + entry.file_size();
                start
            });
            entry.source.into_iter().for_each(|index| offsets[index] = Some(entry.header.sh_offset));
        }
        self.finish_segments(&mut segments, &offsets);
        if end > MAX_FILE_SIZE {
            return Err(Diagnostic::error(format!("the output would be larger than {} MiB", MAX_FILE_SIZE >> 20)));
        }

        let layout = FileHeaderLayout {
            e_phoff: if segments.is_empty() { 0 } else { FILE_HEADER_SIZE },
            segment_num: segments.len() as u32,
            e_shoff: end.next_multiple_of(4),
            section_num: entries.len() as u32 + 1,
            shstrtab_index: entries.len() as u32,
        };
        let header = FileHeader {
            e_type: raw::FileType(self.kind),
            e_machine: raw::EM_RISCV,
            e_entry: self.entry.into(),
            e_flags: raw::FileFlags(self.flags),
            os_abi: raw::OsAbi(self.os_abi),
            abi_version: 0,
        };
        let mut file = Vec::with_capacity(layout.e_shoff as usize + 64 * (entries.len() + 1));
        encoder().file_header(&mut file, &header, &layout).map_err(|cause| Diagnostic::error(cause.to_string()))?;
        segments.iter().for_each(|segment| encoder().program_header(&mut file, &program_header(&segment.header)));
        let mut in_file_order: Vec<&Entry<'_>> = entries.iter().filter(|entry| entry.file_size() > 0).collect();
        in_file_order.sort_by_key(|entry| entry.role);
        for entry in in_file_order {
            // Only sections that load may lie before the end.
            let start = entry.header.sh_offset as usize;
            file.resize(file.len().max(start), 0);
            match &entry.contents {
                Encoded::Bytes(bytes) => {
                    let (within, beyond) = bytes.split_at(bytes.len().min(file.len() - start));
                    file[start..][..within.len()].copy_from_slice(within);
                    file.extend_from_slice(beyond);
                }
                Encoded::Relocations(section) => self.write_relocations(&mut file, *section, &numbers)?,
                Encoded::Symbols(symbols) => self.write_symbols(&mut file, symbols, &numbers),
            }
        }
        file.resize(layout.e_shoff as usize, 0);
        encoder().null_section_header(&mut file, &layout);
        entries.iter().for_each(|entry| encoder().section_header(&mut file, &entry.header));
        Ok(file)
    }

    /// Groups come first, and each section is followed by its relocations.
    fn entries(&self) -> Result<(Vec<Entry<'_>>, Numbering)> {
        let mut sections: Vec<usize> = (0..self.sections.len()).filter(|&it| !self.sections[it].is_removed).collect();
        sections.sort_by_key(|&index| self.sections[index].kind != abi::SHT_GROUP);
        let kept = (0..self.symbols.len() as u32).filter(|&index| self.is_kept(index as usize));
        let (mut symbols, globals): (Vec<u32>, Vec<u32>) =
            kept.partition(|&index| self.symbols[index as usize].binding == abi::STB_LOCAL);
        let locals = symbols.len() as u32;
        symbols.extend(globals);

        let mut numbers =
            Numbering { sections: vec![0; self.sections.len()], symbols: vec![0; self.symbols.len()], symbol_table: 1 };
        for &index in &sections {
            numbers.sections[index] = numbers.symbol_table;
            numbers.symbol_table += 1 + u32::from(!self.sections[index].relocations.is_empty());
        }
        (1..).zip(&symbols).for_each(|(number, &index)| numbers.symbols[index as usize] = number);

        let mut entries = Vec::new();
        for &index in &sections {
            entries.push(self.section_entry(index, &numbers)?);
            if !self.sections[index].relocations.is_empty() {
                entries.push(self.relocation_entry(index, &numbers));
            }
        }
        if !symbols.is_empty() || entries.len() > sections.len() {
            entries.extend(self.symbol_entries(&symbols, locals, &numbers));
        }
        entries.push(Entry::table(".shstrtab", encoder().strtab_section_header(), Vec::new(), Role::SectionNames));

        let has_symbols = entries.iter().any(|entry| entry.role == Role::Symbols);
        let first: &[&[u8]] = if has_symbols { &[b".symtab", b".strtab", b".shstrtab"] } else { &[b".shstrtab"] };
        let names: Vec<&[u8]> = first.iter().copied().chain(entries.iter().map(|it| it.name.as_bytes())).collect();
        let (table, offsets) = string_table(names);
        entries.iter_mut().zip(&offsets[first.len()..]).for_each(|(entry, &offset)| entry.header.sh_name = offset);
        let last = entries.last_mut().expect("it was just pushed");
        (last.header.sh_size, last.contents) = (table.len() as u64, Encoded::Bytes(table.into()));
        Ok((entries, numbers))
    }

    pub fn has_symbols(&self) -> bool {
        (0..self.symbols.len()).any(|symbol| self.is_kept(symbol))
    }

    fn is_kept(&self, symbol: usize) -> bool {
        let symbol = &self.symbols[symbol];
        !symbol.is_removed
            && !matches!(symbol.definition, Definition::Section(index) if self.sections[index].is_removed)
    }

    fn symbol_number(&self, symbol: usize, user: &Section<'_>, numbers: &Numbering) -> Result<u32> {
        Some(numbers.symbols[symbol]).filter(|&number| number != 0).ok_or_else(|| {
            let name = match self.symbols[symbol].definition {
                Definition::Section(index) if self.symbols[symbol].name.is_empty() => self.sections[index].name.clone(),
                _ => String::from_utf8_lossy(&self.symbols[symbol].name),
            };
            Diagnostic::error(format!("`{name}` would be removed, but `{}` refers to it", user.name))
        })
    }

    fn section_entry(&self, index: usize, numbers: &Numbering) -> Result<Entry<'_>> {
        let section = &self.sections[index];
        let mut header = SectionHeader {
            sh_type: raw::SectionType(section.kind),
            sh_flags: raw::SectionFlags(section.flags.into()),
            sh_addr: section.address.into(),
            sh_size: section.size().into(),
            sh_link: section.link.map_or(0, |link| numbers.sections[link]),
            sh_addralign: section.alignment.max(1).into(),
            sh_entsize: section.entry_size.into(),
            ..SectionHeader::default()
        };
        let mut bytes = Cow::Borrowed(section.bytes());
        if let Contents::Group { flags, signature, members } = &section.contents {
            let members = members.iter().filter(|&&it| numbers.sections[it] != 0).flat_map(|&member| {
                let number = numbers.sections[member];
                number..=number + u32::from(!self.sections[member].relocations.is_empty())
            });
            bytes = [*flags].into_iter().chain(members).flat_map(u32::to_le_bytes).collect();
            header.sh_size = bytes.len() as u64;
            (header.sh_link, header.sh_info) =
                (numbers.symbol_table, self.symbol_number(*signature, section, numbers)?);
        }
        Ok(Entry {
            name: section.name.as_ref().into(),
            header,
            contents: Encoded::Bytes(bytes),
            role: Role::Section,
            source: Some(index),
        })
    }

    fn relocation_entry(&self, index: usize, numbers: &Numbering) -> Entry<'_> {
        let (section, mut header) = (&self.sections[index], encoder().relocation_section_header(true));
        (header.sh_link, header.sh_info) = (numbers.symbol_table, numbers.sections[index]);
        header.sh_flags |= raw::SectionFlags((section.flags & abi::SHF_GROUP).into());
        header.sh_size = header.sh_entsize * section.relocations.len() as u64;
        let (name, contents) = (format!(".rela{}", section.name).into(), Encoded::Relocations(index));
        Entry { name, header, contents, role: Role::Relocations, source: None }
    }

    fn write_relocations(&self, file: &mut Vec<u8>, index: usize, numbers: &Numbering) -> Result<()> {
        let (section, base) = (&self.sections[index], self.base(index));
        for relocation in &section.relocations {
            let entry = Rel {
                r_offset: relocation.offset.wrapping_add(base).into(),
                r_sym: relocation
                    .symbol
                    .map_or(Ok(0), |symbol| self.symbol_number(symbol as usize, section, numbers))?,
                r_type: raw::RelocationType(relocation.kind),
                r_addend: relocation.addend.into(),
            };
            encoder().relocation(file, true, &entry);
        }
        Ok(())
    }

    fn symbol_entries(&self, order: &[u32], locals: u32, numbers: &Numbering) -> Vec<Entry<'_>> {
        let symbols = order.iter().map(|&index| &self.symbols[index as usize]);
        let (names, offsets) = string_table(symbols.clone().map(|symbol| &*symbol.name));
        // A section's number that does not fit in a symbol goes in a table of its own.
        let wide_numbers = symbols.map(|symbol| match symbol.definition {
            Definition::Section(index) if numbers.sections[index] >= FIRST_RESERVED_SECTION => numbers.sections[index],
            _ => 0,
        });
        let is_wide = numbers.symbol_table > FIRST_RESERVED_SECTION && wide_numbers.clone().any(|number| number != 0);
        let wide = is_wide.then(|| {
            let bytes = [0].into_iter().chain(wide_numbers).flat_map(u32::to_le_bytes).collect();
            let header = encoder().symtab_shndx_section_header(numbers.symbol_table);
            Entry::table(".symtab_shndx", header, bytes, Role::Symbols)
        });
        let mut header = encoder().symtab_section_header(numbers.symbol_table + 1 + u32::from(is_wide), locals + 1);
        header.sh_size = header.sh_entsize * (order.len() as u64 + 1);
        let contents = Encoded::Symbols(order.iter().copied().zip(offsets).collect());
        let table = Entry { name: ".symtab".into(), header, contents, role: Role::Symbols, source: None };
        let names = Entry::table(".strtab", encoder().strtab_section_header(), names, Role::Symbols);
        [Some(table), wide, Some(names)].into_iter().flatten().collect()
    }

    fn write_symbols(&self, file: &mut Vec<u8>, symbols: &[(u32, u32)], numbers: &Numbering) {
        encoder().null_symbol(file);
        for &(index, st_name) in symbols {
            let symbol = &self.symbols[index as usize];
            let (section, base, st_shndx) = match symbol.definition {
                Definition::Section(index) => (Some(numbers.sections[index]), self.base(index), raw::SHN_UNDEF),
                Definition::Undefined => (None, 0, raw::SHN_UNDEF),
                Definition::Absolute => (None, 0, raw::SHN_ABS),
                Definition::Common => (None, 0, raw::SHN_COMMON),
            };
            let entry = Sym {
                section,
                st_name,
                st_info: raw::SymbolInfo(symbol.binding << 4 | symbol.kind),
                st_other: raw::SymbolOther(symbol.other),
                st_shndx,
                st_value: symbol.value.wrapping_add(base).into(),
                st_size: symbol.size.into(),
            };
            _ = encoder().symbol(file, &entry);
        }
    }
}

fn program_header(header: &elf::segment::ProgramHeader) -> ProgramHeader {
    let elf::segment::ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align } =
        *header;
    let (p_type, p_flags) = (raw::ProgramType(p_type), raw::ProgramFlags(p_flags));
    ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align }
}
