//! Which sections each segment holds, and the program headers that follow once sections have moved or gone.

use elf::abi;
use elf::section::SectionHeader;
use elf::segment::ProgramHeader;
use tickrv_diagnostic::{Diagnostic, Result};

use super::{Contents, EditableElf, Section, Segment};

pub const FILE_HEADER_SIZE: u64 = 52;
const PROGRAM_HEADER_SIZE: u64 = 32;
const PAGE: u64 = 0x1000;
/// Each section is tried against each segment.
const MAX_PAIRS: usize = 1 << 27;

/// Whether a section lies in a segment. An empty section at its very end counts only if `with_end`.
pub fn segment_holds(segment: &ProgramHeader, section: &SectionHeader, with_end: bool) -> bool {
    let has = |flag: u32| section.sh_flags & u64::from(flag) != 0;
    let (kind, is_zeros) = (segment.p_type, section.sh_type == abi::SHT_NOBITS);
    let suits = match kind {
        abi::PT_PHDR => false,
        abi::PT_TLS => has(abi::SHF_TLS),
        abi::PT_LOAD | abi::PT_GNU_RELRO => has(abi::SHF_ALLOC),
        abi::PT_DYNAMIC | abi::PT_GNU_EH_FRAME | abi::PT_GNU_STACK => has(abi::SHF_ALLOC) && !has(abi::SHF_TLS),
        _ => !has(abi::SHF_TLS),
    };
    let size = if is_zeros && has(abi::SHF_TLS) && kind != abi::PT_TLS { 0 } else { section.sh_size };
    let only_inside = matches!(kind, abi::PT_DYNAMIC | abi::PT_NOTE) && section.sh_size == 0 && segment.p_memsz > 0;
    let within = |at: u64, start: u64, length: u64| {
        at.checked_sub(start).is_some_and(|offset| {
            let is_at_end = offset == length && length > 0;
            offset + size <= length && (with_end || !is_at_end) && !(only_inside && (offset == 0 || is_at_end))
        })
    };
    suits
        && section.sh_type != abi::SHT_NULL
        && (is_zeros || within(section.sh_offset, segment.p_offset, segment.p_filesz))
        && (!has(abi::SHF_ALLOC) || within(section.sh_addr, segment.p_vaddr, segment.p_memsz))
}

/// The addresses that a section takes up in a segment of this kind. Zeroed thread-local data is only a template's size.
fn extent(section: &Section<'_>, kind: u32) -> u64 {
    let is_template = kind != abi::PT_TLS && section.has(abi::SHF_TLS) && !has_bytes(section);
    if is_template { 0 } else { section.size().into() }
}

fn has_bytes(section: &Section<'_>) -> bool {
    !matches!(section.contents, Contents::Zeros(_))
}

/// A segment to be written.
pub struct Planned {
    pub header: ProgramHeader,
    sections: Vec<usize>,
    /// It begins with the file's own headers.
    has_headers: bool,
}

impl EditableElf<'_> {
    pub(super) fn read_segments(&mut self, segments: Vec<ProgramHeader>, sections: &[SectionHeader]) -> Result<()> {
        if segments.len() * sections.len() > MAX_PAIRS {
            return Err(Diagnostic::error("this file has too many segments and sections to be rewritten"));
        }
        let headers_end = FILE_HEADER_SIZE + PROGRAM_HEADER_SIZE * segments.len() as u64;
        let mut is_loaded = vec![false; sections.len()];
        for header in segments {
            let mut members = Vec::new();
            for (index, section) in self.sections.iter_mut().enumerate() {
                if section.is_removed || !segment_holds(&header, &sections[index], true) {
                    continue;
                }
                if header.p_type == abi::PT_LOAD && std::mem::replace(&mut is_loaded[index], true) {
                    continue;
                }
                if header.p_type == abi::PT_LOAD && !has_bytes(section) {
                    section.load_address =
                        section.address.wrapping_add(header.p_paddr.wrapping_sub(header.p_vaddr) as u32);
                }
                members.push((index, [section.address, section.load_address]));
            }
            members.sort_by_key(|&(_, [address, _])| address);
            if header.p_type == abi::PT_LOAD
                && members.is_empty()
                && header.p_filesz > 0
                && header.p_offset + header.p_filesz > headers_end
            {
                return Err(Diagnostic::error("a segment of this file lies in no section, so it cannot be rewritten"));
            }
            self.segments.push(Segment { header, members });
        }
        Ok(())
    }

    /// The segments, with their addresses. One is split where its sections have moved apart.
    fn plan_segments(&self) -> Vec<Planned> {
        let mut planned = Vec::new();
        let mut is_loaded = vec![false; self.sections.len()];
        for Segment { header, members } in &self.segments {
            let is_load = header.p_type == abi::PT_LOAD;
            let stays = |it: &Section<'_>| !it.is_removed && (!is_load || it.has(abi::SHF_ALLOC));
            let left: Vec<_> = members.iter().filter(|it| stays(&self.sections[it.0])).collect();
            let moves = |&(index, [address, load]): &(usize, [u32; 2])| {
                let section = &self.sections[index];
                [section.address.wrapping_sub(address), section.load_address.wrapping_sub(load)]
            };
            let runs = left.chunk_by(|a, b| {
                let (before, after) = (&self.sections[a.0], &self.sections[b.0]);
                let end = u64::from(before.address) + extent(before, abi::PT_LOAD);
                // Zeros are stored nowhere, so their load address does not count.
                let moves_along = moves(a) == moves(b) || !has_bytes(after) && moves(a)[0] == moves(b)[0];
                !is_load || moves_along && (end <= after.address.into() || extent(after, abi::PT_LOAD) == 0)
            });
            let has_headers = header.p_filesz > 0
                && header.p_offset <= FILE_HEADER_SIZE
                && (is_load || header.p_type == abi::PT_PHDR);
            if left.is_empty() {
                let is_emptied = !members.is_empty();
                let header = if is_emptied { ProgramHeader { p_filesz: 0, p_memsz: 0, ..*header } } else { *header };
                planned.push(Planned { header, sections: Vec::new(), has_headers: has_headers && !is_emptied });
            }
            for (number, run) in runs.enumerate() {
                let (first, [moved, _]) = (&self.sections[run[0].0], moves(run[0]));
                let keeps_start = number == 0 && (has_headers || run[0].0 == members[0].0) && first.has(abi::SHF_ALLOC);
                let lead = first.address.wrapping_sub(moved).wrapping_sub(header.p_vaddr as u32);
                let lead = Some(lead).filter(|&lead| keeps_start && lead <= first.address.min(first.load_address));
                let [p_vaddr, p_paddr] =
                    [first.address, first.load_address].map(|it| u64::from(it - lead.unwrap_or(0)));
                let sections: Vec<usize> = run.iter().map(|it| it.0).collect();
                sections.iter().for_each(|&index| is_loaded[index] |= is_load);
                let has_headers = has_headers
                    && lead.is_some()
                    && p_vaddr.abs_diff(header.p_offset).is_multiple_of(header.p_align.max(1));
                planned.push(Planned { header: ProgramHeader { p_vaddr, p_paddr, ..*header }, sections, has_headers });
            }
        }
        if self.segments.is_empty() {
            return planned;
        }
        let strays = self
            .sections
            .iter()
            .enumerate()
            .filter(|&(index, it)| it.is_loaded() && it.size() > 0 && !is_loaded[index]);
        planned.extend(strays.map(|(index, section)| {
            let right = |flag, right| if section.has(flag) { right } else { 0 };
            let header = ProgramHeader {
                p_type: abi::PT_LOAD,
                p_flags: abi::PF_R | right(abi::SHF_WRITE, abi::PF_W) | right(abi::SHF_EXECINSTR, abi::PF_X),
                p_offset: 0,
                p_vaddr: section.address.into(),
                p_paddr: section.load_address.into(),
                p_filesz: 0,
                p_memsz: 0,
                p_align: PAGE,
            };
            Planned { header, sections: vec![index], has_headers: false }
        }));
        planned
    }

    /// Gives the sections that load their places in the file. Returns the segments, and where the rest may begin.
    pub(super) fn place_segments(&self, offsets: &mut [Option<u64>]) -> (Vec<Planned>, u64) {
        let mut planned = self.plan_segments();
        let headers_end = FILE_HEADER_SIZE + PROGRAM_HEADER_SIZE * planned.len() as u64;
        let mut end = headers_end;
        let mut loads: Vec<&mut Planned> = planned.iter_mut().filter(|it| it.header.p_type == abi::PT_LOAD).collect();
        loads.sort_by_key(|it| (!it.has_headers, it.header.p_paddr));
        for Planned { header, sections, has_headers } in loads {
            let within = |index: usize| u64::from(self.sections[index].address).saturating_sub(header.p_vaddr);
            *has_headers &= sections.first().is_none_or(|&first| header.p_offset + within(first) >= end);
            let alignment = header.p_align.max(1);
            let start = if *has_headers { header.p_offset } else { end + header.p_vaddr.wrapping_sub(end) % alignment };
            let mut stored_end = if *has_headers { headers_end } else { start };
            let mut memory_size = stored_end - start;
            let is_bss = |section: &&Section<'_>| !has_bytes(section) && extent(section, abi::PT_LOAD) > 0;
            let last_zeros = sections.iter().map(|&index| &self.sections[index]).rfind(is_bss).map(|it| it.address);
            for &index in &*sections {
                let section = &self.sections[index];
                offsets[index] = Some(match has_bytes(section) {
                    true => start + within(index),
                    // As with GNU's tools, it is aligned only where no other zeros follow it.
                    false if section.has(abi::SHF_TLS) && last_zeros.is_none_or(|last| last < section.address) => {
                        stored_end
                            + u64::from(section.address).wrapping_sub(stored_end) % u64::from(section.alignment.max(1))
                    }
                    false => stored_end.max(start + within(sections[0])),
                });
                if has_bytes(section) {
                    stored_end = stored_end.max(start + within(index) + u64::from(section.size()));
                }
                if has_bytes(section) || extent(section, abi::PT_LOAD) > 0 {
                    memory_size = memory_size.max(within(index) + extent(section, abi::PT_LOAD));
                }
            }
            // A segment of zeros takes no room, so any offset with the right remainder will do.
            let is_stored = *has_headers || sections.iter().any(|&index| has_bytes(&self.sections[index]));
            header.p_offset = if is_stored { start } else { start % alignment };
            (header.p_filesz, header.p_memsz) =
                (stored_end - start, if sections.is_empty() { header.p_memsz } else { memory_size });
            end = if is_stored { end.max(stored_end) } else { end };
        }
        (planned, end)
    }

    /// Completes the segments that only describe sections, once all have their places.
    pub(super) fn finish_segments(&self, planned: &mut [Planned], offsets: &[Option<u64>]) {
        let table_size = PROGRAM_HEADER_SIZE * planned.len() as u64;
        for Planned { header, sections, .. } in planned.iter_mut().filter(|it| it.header.p_type != abi::PT_LOAD) {
            if header.p_type == abi::PT_PHDR {
                (header.p_filesz, header.p_memsz) = (table_size, table_size);
            }
            let Some(&first) = sections.first() else { continue };
            (header.p_offset, header.p_filesz, header.p_memsz) = (offsets[first].unwrap_or(0), 0, 0);
            for (&index, section) in sections.iter().map(|index| (index, &self.sections[*index])) {
                let size = extent(section, header.p_type);
                if has_bytes(section) {
                    header.p_filesz = (offsets[index].unwrap_or(0) + size).saturating_sub(header.p_offset);
                }
                if section.has(abi::SHF_ALLOC) {
                    header.p_memsz = (u64::from(section.address) + size).saturating_sub(header.p_vaddr);
                }
            }
        }
    }
}
