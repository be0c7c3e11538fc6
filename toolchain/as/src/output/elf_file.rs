//! Writes the relocatable file. Groups come first, and each section is followed by its relocations.

use object::LittleEndian;
use object::elf;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use rustc_hash::FxHashMap;

use super::relocate::Image;
use super::symbol_table::SymbolTable;
use crate::Fallible;
use crate::assembler::Assembler;
use crate::sections::Section;
use crate::source::shown;
use crate::symbols::SymbolId;

/// Enough for any table. A section's place in an object has no bearing on its address.
const FILE_ALIGNMENT: u64 = 16;

struct File {
    encoder: Encoder<LittleEndian>,
    bytes: Vec<u8>,
    /// Without the null one.
    headers: Vec<SectionHeader>,
    names: Vec<u8>,
}

impl File {
    fn add(&mut self, name: &[&[u8]], mut header: SectionHeader, fill: impl FnOnce(&mut Self)) {
        header.sh_name = self.names.len() as u32;
        self.names.extend(name.iter().copied().flatten().chain(&[0]));
        self.align(header.sh_addralign);
        header.sh_offset = self.bytes.len() as u64;
        fill(self);
        header.sh_size += self.bytes.len() as u64 - header.sh_offset;
        self.headers.push(header);
    }

    fn align(&mut self, alignment: u64) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment.clamp(1, FILE_ALIGNMENT) as usize), 0);
    }

    fn words(&mut self, words: impl IntoIterator<Item = u32>) {
        self.bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
    }

    fn finish(mut self, header: &FileHeader) -> Fallible<Vec<u8>> {
        let encoder = self.encoder;
        self.add(&[b".shstrtab"], encoder.strtab_section_header(), |file| file.bytes.append(&mut file.names));
        self.align(4);
        let last = self.headers.len() as u32;
        let e_shoff = self.bytes.len() as u64;
        let layout =
            FileHeaderLayout { e_phoff: 0, segment_num: 0, e_shoff, section_num: last + 1, shstrtab_index: last };
        encoder.null_section_header(&mut self.bytes, &layout);
        self.headers.iter().for_each(|header| encoder.section_header(&mut self.bytes, header));
        let mut start = Vec::new();
        encoder.file_header(&mut start, header, &layout).map_err(|error| error.to_string())?;
        self.bytes[..start.len()].copy_from_slice(&start);
        Ok(self.bytes)
    }
}

impl Assembler<'_> {
    pub(super) fn elf_file(&self, images: &[Image], symbols: &SymbolTable) -> Fallible<Vec<u8>> {
        let encoder = Encoder::new(LittleEndian, false, elf::EM_RISCV);
        let size = images.iter().map(|image| image.bytes.len() + 12 * image.relocations.len() + 256).sum::<usize>();
        let mut bytes = Vec::with_capacity(size + 16 * symbols.entries.len() + symbols.names.len() + 256);
        bytes.resize(encoder.file_header_size() as usize, 0);
        let mut file = File { encoder, bytes, headers: Vec::new(), names: vec![0] };

        let groups = self.groups();
        let mut next = groups.len() as u32 + 1;
        let mut take_indices = |count: u32| {
            next += count;
            next - count..next
        };
        let indices: Vec<_> = images.iter().map(|it| take_indices(1 + u32::from(!it.relocations.is_empty()))).collect();
        let symbol_section = next;

        for (signature, members) in groups {
            let sh_info = symbols.indices[signature.index()];
            let header = SectionHeader { sh_link: symbol_section, sh_info, ..encoder.comdat_section_header() };
            let comdat = members.iter().any(|&member| self.sections.all[member].attributes.comdat);
            let members = members.iter().flat_map(|&member| indices[member].clone());
            let flags = if comdat { elf::GRP_COMDAT.0 } else { 0 };
            file.add(&[b".group"], header, |file| file.words([flags].into_iter().chain(members)));
        }
        for ((section, image), index) in self.sections.all.iter().zip(images).zip(&indices) {
            let sh_link = self.linked_section(section)?.map_or(0, |linked| indices[linked].start);
            let header = SectionHeader { sh_link, ..section_header(section, image) };
            file.add(&[&section.key.name], header, |file| file.bytes.extend_from_slice(&image.bytes));
            if !image.relocations.is_empty() {
                let mut header = encoder.relocation_section_header(true);
                (header.sh_link, header.sh_info) = (symbol_section, index.start);
                header.sh_flags |= section.attributes.flags & elf::SHF_GROUP;
                file.add(&[b".rela", &section.key.name], header, |file| write_relocations(file, image, symbols));
            }
        }

        // A section index that does not fit in a symbol goes in a table of its own.
        let mut wide_indices = vec![0];
        file.add(&[b".symtab"], encoder.symtab_section_header(symbol_section + 1, symbols.locals), |file| {
            encoder.null_symbol(&mut file.bytes);
            for entry in &symbols.entries {
                let section = entry.section.map(|section| indices[section as usize].start);
                wide_indices.push(encoder.symbol(&mut file.bytes, &Sym { section, ..*entry }).unwrap_or(0));
            }
        });
        file.add(&[b".strtab"], encoder.strtab_section_header(), |file| file.bytes.extend_from_slice(&symbols.names));
        if wide_indices.iter().any(|&index| index != 0) {
            let header = encoder.symtab_shndx_section_header(symbol_section);
            file.add(&[b".symtab_shndx"], header, |file| file.words(wide_indices));
        }

        // GNU's tools heed these extensions only in a file that says that it has them.
        let retains = self.sections.all.iter().any(|section| section.attributes.flags.contains(elf::SHF_GNU_RETAIN));
        let is_gnu =
            |it: &Sym| it.st_info.st_bind() == elf::STB_GNU_UNIQUE || it.st_info.st_type() == elf::STT_GNU_IFUNC;
        let os_abi = if retains || symbols.entries.iter().any(is_gnu) { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
        let (e_type, e_machine, e_flags) = (elf::ET_REL, elf::EM_RISCV, self.header_flags()?);
        file.finish(&FileHeader { os_abi, abi_version: 0, e_type, e_machine, e_entry: 0, e_flags })
    }

    /// Each group's signature and sections.
    fn groups(&self) -> Vec<(SymbolId, Vec<usize>)> {
        let (mut groups, mut places) = (Vec::new(), FxHashMap::default());
        for (index, section) in self.sections.all.iter().enumerate() {
            let Some(signature) = section.key.group else { continue };
            let place = *places.entry(signature).or_insert_with(|| {
                groups.push((signature, Vec::new()));
                groups.len() - 1
            });
            groups[place].1.push(index);
        }
        groups
    }

    fn linked_section(&self, section: &Section) -> Fallible<Option<usize>> {
        let lost = || format!("the section `{}` is linked to a symbol that is in none", shown(&section.key.name));
        section.key.linked_to.map(|symbol| self.place_of(symbol).0.ok_or_else(lost)).transpose()
    }
}

fn section_header(section: &Section, image: &Image) -> SectionHeader {
    SectionHeader {
        sh_type: section.attributes.kind,
        sh_flags: section.attributes.flags,
        sh_size: if section.has_bytes() { 0 } else { image.size.into() },
        sh_addralign: section.alignment.into(),
        sh_entsize: section.attributes.entry_size.into(),
        ..SectionHeader::default()
    }
}

fn write_relocations(file: &mut File, image: &Image, symbols: &SymbolTable) {
    for relocation in &image.relocations {
        let r_sym = relocation.symbol.map_or(0, |symbol| symbols.indices[symbol.index()]);
        let (r_offset, r_addend) = (relocation.offset.into(), relocation.addend.into());
        file.encoder.relocation(&mut file.bytes, true, &Rel { r_offset, r_sym, r_type: relocation.kind, r_addend });
    }
}
