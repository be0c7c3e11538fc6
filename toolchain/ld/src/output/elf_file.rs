//! Writes the executable: headers, then the segments' sections, then the rest, then the tables.

use cranelift_entity::SecondaryMap;
use elf::abi;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, SectionHeader};
use object::{LittleEndian, elf as raw};
use tickrv_diagnostic::{Diagnostic, Result};

use super::problems::Problem;
use super::segments::{Segment, headers_size};
use super::symbols::Strings;
use super::{MAX_FILE_SIZE, MAX_SECTIONS, too_many_sections};
use crate::input::Properties;
use crate::layout::{Output, OutputId, Part};
use crate::script::Fill;
use crate::{Link, Paging, Strip, flags};

pub fn encoder() -> Encoder<LittleEndian> {
    Encoder::new(LittleEndian, false, raw::EM_RISCV)
}

fn stored_size(output: &Output<'_>) -> u64 {
    if output.properties.has(Properties::CONTENTS) { output.size } else { 0 }
}

/// Where things lie in the file.
struct Offsets {
    of_output: SecondaryMap<OutputId, Option<u64>>,
    end: u64,
}

impl<'a> Link<'a> {
    pub(crate) fn write_elf(&mut self, abi_flags: u32) -> Result<Vec<u8>> {
        let segments = self.segments()?;
        let outputs: Vec<OutputId> = self.layout.in_file().map(|(id, _)| id).collect();
        if outputs.len().max(segments.len()) > MAX_SECTIONS {
            return Err(too_many_sections());
        }
        let offsets = self.file_offsets(&segments, &outputs)?;
        let entry = self.entry_address();

        let mut file = vec![0; offsets.end as usize];
        let mut problems = Vec::new();
        for &id in &outputs {
            let (start, size) = (offsets.of_output[id].unwrap_or(0), stored_size(&self.layout.outputs[id]));
            if size > 0 {
                self.write_section(id, &mut file[start as usize..][..size as usize], &mut problems)?;
            }
        }
        let layout = FileHeaderLayout {
            e_phoff: if segments.is_empty() { 0 } else { headers_size(0) },
            segment_num: segments.len() as u32,
            ..self.append_tables(&mut file, &outputs, &offsets, !problems.is_empty())?
        };
        let header = FileHeader {
            e_type: raw::ET_EXEC,
            e_machine: raw::EM_RISCV,
            e_entry: entry,
            e_flags: raw::FileFlags(abi_flags),
            os_abi: raw::ELFOSABI_NONE,
            abi_version: 0,
        };
        let mut headers = Vec::new();
        encoder().file_header(&mut headers, &header, &layout).map_err(|cause| Diagnostic::error(cause.to_string()))?;
        for segment in &segments {
            encoder().program_header(&mut headers, &self.program_header(segment, &segments, &offsets));
        }
        file[..headers.len()].copy_from_slice(&headers);

        if !problems.is_empty() {
            self.exempt(&problems);
            return self.report(problems, file).map(|()| Vec::new());
        }
        self.fill_build_id(&mut file, |id| offsets.of_output[id].filter(|_| stored_size(&self.layout.outputs[id]) > 0));
        Ok(file)
    }

    fn entry_address(&mut self) -> u64 {
        let name = self.entry.unwrap_or("start");
        if let Some(address) = self.named_target(name).address().or(flags::parse_integer(name).map(u64::from)) {
            return address;
        }
        let text = self.layout.in_file().find(|(_, output)| output.name == ".text");
        let code = text.or_else(|| self.layout.in_file().find(|(_, output)| output.properties.has(Properties::CODE)));
        let address = code.map_or(0, |(_, output)| output.address);
        if self.entry.is_some() {
            let message = format!("cannot find the entry symbol `{name}`, so the program starts at {address:#x}");
            self.warnings.push(Diagnostic::warning(message));
        }
        address
    }

    fn alignment_of(&self, segment: &Segment<'_>) -> u64 {
        let is_paged = segment.kind == abi::PT_LOAD && self.options.paging == Paging::Paged;
        let least = if is_paged { self.options.page_size() } else { 1 };
        let needed = segment.sections.iter().fold(least, |most, &id| self.layout.outputs[id].alignment.max(most));
        // More than a page would only pad the file.
        if segment.kind == abi::PT_LOAD { needed.min(self.options.page_size()) } else { needed }
    }

    fn file_offsets(&self, segments: &[Segment<'_>], outputs: &[OutputId]) -> Result<Offsets> {
        let mut offsets = Offsets { of_output: SecondaryMap::with_default(None), end: headers_size(segments.len()) };
        let put = |offsets: &mut Offsets, id: OutputId, offset: u64| {
            let output = &self.layout.outputs[id];
            offsets.of_output[id] = Some(offset);
            if stored_size(output) > 0 {
                offsets.end = offsets.end.max(offset + output.size);
            }
            if offsets.end <= MAX_FILE_SIZE {
                return Ok(());
            }
            let (name, address, limit) = (output.name, output.load_address, MAX_FILE_SIZE >> 20);
            Err(Diagnostic::error(format!(
                "with section `{name}` at {address:#x}, the output would be larger than {limit} MiB"
            )))
        };
        let mut loads: Vec<&Segment<'_>> = segments.iter().filter(|segment| segment.kind == abi::PT_LOAD).collect();
        loads.sort_by_key(|segment| segment.headers_from.is_none());
        for segment in loads {
            let Some(first) = segment.sections.first().map(|&id| &self.layout.outputs[id]) else { continue };
            let start = offsets.end + first.address.wrapping_sub(offsets.end) % self.alignment_of(segment);
            if let Some(name) =
                segment.name.filter(|_| segment.headers_from.is_some_and(|from| start - from > first.address))
            {
                return Err(name.error(format!("there is no room for the headers below section `{}`", first.name)));
            }
            for &id in &segment.sections {
                if offsets.of_output[id].is_none() {
                    put(&mut offsets, id, start + self.layout.outputs[id].load_address - first.load_address)?;
                }
            }
        }
        for &id in outputs {
            if offsets.of_output[id].is_none() {
                let offset = offsets.end.next_multiple_of(self.layout.outputs[id].alignment.min(16));
                put(&mut offsets, id, offset)?;
            }
        }
        Ok(offsets)
    }

    fn program_header(&self, segment: &Segment<'_>, all: &[Segment<'_>], offsets: &Offsets) -> ProgramHeader {
        // A segment of headers alone lies wherever the one that loads them puts them.
        let loader = all.iter().find(|it| it.headers_from.is_some() && !it.sections.is_empty());
        let anchor = segment.sections.first().or(segment.headers_from.and(loader).map(|it| &it.sections[0]));
        let (mut offset, mut address, mut load_address) = anchor.map_or((0, 0, 0), |&id| {
            let output = &self.layout.outputs[id];
            (offsets.of_output[id].unwrap_or(0), output.address, output.load_address)
        });
        let mut file_size = 0;
        if let Some(from) = segment.headers_from {
            let back = offset.saturating_sub(from);
            (offset, address, load_address) = (from, address.wrapping_sub(back), load_address.wrapping_sub(back));
            file_size = headers_size(all.len()) - from;
        }
        let (mut memory_size, mut flags) = (0, abi::PF_R);
        for (&id, output) in segment.sections.iter().map(|id| (id, &self.layout.outputs[*id])) {
            let size = if segment.kind == abi::PT_TLS { output.size } else { output.footprint() };
            if stored_size(output) > 0 {
                file_size = file_size.max((offsets.of_output[id].unwrap_or(0) + size).saturating_sub(offset));
            }
            if output.is_allocated() && size > 0 {
                memory_size = memory_size.max((output.address + size).saturating_sub(address));
            }
            flags |= if output.properties.has(Properties::CODE) { abi::PF_X } else { 0 };
            flags |= if output.properties.has(Properties::READ_ONLY) { 0 } else { abi::PF_W };
        }
        ProgramHeader {
            p_type: raw::ProgramType(segment.kind),
            p_flags: raw::ProgramFlags(segment.flags.unwrap_or(flags)),
            p_offset: offset,
            p_vaddr: address,
            p_paddr: segment.load_address.unwrap_or(load_address),
            p_filesz: file_size,
            p_memsz: if segment.kind == abi::PT_RISCV_ATTRIBUTES { 0 } else { memory_size.max(file_size) },
            p_align: self.alignment_of(segment),
        }
    }

    pub(super) fn write_section(&mut self, id: OutputId, out: &mut [u8], problems: &mut Vec<Problem>) -> Result<()> {
        let mut fill = match &self.layout.outputs[id].description.fill {
            Some(Fill::Bytes(bytes)) => bytes.clone(),
            Some(Fill::Word(value)) => (self.constant(value)? as u32).to_be_bytes().to_vec(),
            None => Vec::new(),
        };
        for item in &self.layout.outputs[id].items {
            let (before, rest) = out.split_at_mut(item.offset as usize);
            before[item.start as usize..].iter_mut().zip(fill.iter().cycle()).for_each(|(byte, with)| *byte = *with);
            match item.part {
                Part::Input(input) => {
                    let bytes = &mut rest[..self.sections[input].size() as usize];
                    self.sections[input].copy_to(bytes);
                    self.relocate(input, bytes, problems)?;
                }
                Part::Data { width, .. } => {
                    rest[..width.into()].copy_from_slice(&item.value.to_le_bytes()[..width.into()])
                }
                Part::Fill(Fill::Bytes(bytes)) => fill.clone_from(bytes),
                Part::Fill(Fill::Word(_)) => fill = (item.value as u32).to_be_bytes().to_vec(),
                Part::Rule(_) | Part::Statement(_) => {}
            }
        }
        Ok(())
    }

    /// Appends the symbols, the names and the section headers. Messages need the symbols even if the user does not.
    fn append_tables(
        &self,
        file: &mut Vec<u8>,
        outputs: &[OutputId],
        offsets: &Offsets,
        for_messages: bool,
    ) -> Result<FileHeaderLayout> {
        let mut names = Strings::default();
        let mut headers: Vec<SectionHeader> = Vec::new();
        for (&id, output) in outputs.iter().map(|id| (id, &self.layout.outputs[*id])) {
            let sh_offset = offsets.of_output[id].unwrap_or(0).min(offsets.end);
            headers.push(SectionHeader {
                sh_name: names.add(output.name.as_bytes()),
                sh_offset,
                ..self.section_header(output)
            });
        }
        let mut append = |header: SectionHeader, bytes: &[u8]| {
            file.resize(file.len().next_multiple_of(4), 0);
            headers.push(SectionHeader { sh_offset: file.len() as u64, sh_size: bytes.len() as u64, ..header });
            file.extend_from_slice(bytes);
        };
        if self.options.strip != Strip::All || for_messages {
            let table = self.symbol_table(outputs)?;
            let header = encoder().symtab_section_header(outputs.len() as u32 + 2, table.locals);
            append(SectionHeader { sh_name: names.add(b".symtab"), ..header }, &table.entries);
            append(
                SectionHeader { sh_name: names.add(b".strtab"), ..encoder().strtab_section_header() },
                &table.names.0,
            );
        }
        append(SectionHeader { sh_name: names.add(b".shstrtab"), ..encoder().strtab_section_header() }, &names.0);

        file.resize(file.len().next_multiple_of(4), 0);
        let (e_shoff, last) = (file.len() as u64, headers.len() as u32);
        let layout =
            FileHeaderLayout { e_phoff: 0, segment_num: 0, e_shoff, section_num: last + 1, shstrtab_index: last };
        encoder().null_section_header(file, &layout);
        headers.iter().for_each(|header| encoder().section_header(file, header));
        Ok(layout)
    }

    pub(super) fn section_header(&self, output: &Output<'_>) -> SectionHeader {
        let has = |properties, flag| if output.properties.has(properties) { flag } else { 0 };
        let mut flags = has(Properties::ALLOCATED, abi::SHF_ALLOC)
            | has(Properties::CODE, abi::SHF_EXECINSTR)
            | has(Properties::THREAD_LOCAL, abi::SHF_TLS)
            | has(Properties::READ_ONLY, abi::SHF_WRITE) ^ abi::SHF_WRITE;
        let merging =
            |id| (self.sections[id].flags & (abi::SHF_MERGE | abi::SHF_STRINGS), self.sections[id].entry_size);
        let shared = output.inputs().map(merging).reduce(|all, next| if all == next { all } else { (0, 0) });
        let (merge_flags, entry_size) = shared.unwrap_or_default();
        flags |= merge_flags;
        let kind = match output.kind {
            _ if !output.properties.has(Properties::CONTENTS) => abi::SHT_NOBITS,
            abi::SHT_NULL | abi::SHT_NOBITS => abi::SHT_PROGBITS,
            kind => kind,
        };
        SectionHeader {
            sh_name: 0,
            sh_type: raw::SectionType(kind),
            sh_flags: raw::SectionFlags(flags.into()),
            sh_addr: output.address,
            sh_offset: 0,
            sh_size: output.size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: output.alignment,
            sh_entsize: entry_size.into(),
        }
    }
}
