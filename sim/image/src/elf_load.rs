//! Turns an ELF executable's program headers into segments, such that it loads as its flat image would.

use std::ops::Range;

use elf::abi;
use elf::segment::ProgramHeader;
use tickrv_diagnostic::{Diagnostic, Result};

use crate::elf_file::{MAX_SHARING, physical_addresses_are_unset};
use crate::{ADDRESS_SPACE, ElfFile, Format, Program, Segment};

pub fn load(elf: ElfFile) -> Result<Program> {
    check_kind(&elf)?;
    let mut section_offsets: Vec<usize> =
        elf.sections().iter().filter(|section| section.is_loaded()).map(|section| section.in_file.start).collect();
    section_offsets.sort_unstable();
    let by_run_address = physical_addresses_are_unset(&elf.program_headers);

    let mut segments = Vec::new();
    let mut copied = 0;
    for header in elf.program_headers.iter().filter(|header| header.p_type == abi::PT_LOAD) {
        let stored_at = if by_run_address { header.p_vaddr } else { header.p_paddr };
        if (stored_at + header.p_filesz).max(header.p_vaddr + header.p_memsz) > ADDRESS_SPACE {
            return Err(Diagnostic::error(format!(
                "the segment at {stored_at:#x} runs past the end of the address space"
            )));
        }
        let executable = header.p_flags & abi::PF_X != 0;
        let in_file = contents(header, &section_offsets);
        copied += in_file.len();
        if copied / MAX_SHARING > elf.bytes().len() {
            return Err(Diagnostic::error("the ELF file is damaged: its segments claim the same bytes many times"));
        }
        if !in_file.is_empty() {
            let address = (stored_at + in_file.start as u64 - header.p_offset) as u32;
            segments.push(Segment { address, bytes: elf.bytes()[in_file].to_vec(), zero_fill: 0, executable });
        }
        // Nothing is stored for `.bss`, so it belongs at its run address even when `.data` is stored in ROM.
        if header.p_memsz > header.p_filesz {
            let (address, zero_fill) = (header.p_vaddr + header.p_filesz, header.p_memsz - header.p_filesz);
            segments.push(Segment {
                address: address as u32,
                bytes: Vec::new(),
                zero_fill: zero_fill as u32,
                executable,
            });
        }
    }
    let program = Program::new(Format::Elf, arrange(segments)?, Some(elf.entry));
    Ok(Program { elf: Some(elf), ..program })
}

fn check_kind(elf: &ElfFile) -> Result<()> {
    if elf.kind == abi::ET_REL {
        return Err(Diagnostic::error("this is a relocatable object, not a program").with_note("link it first"));
    }
    if elf.program_headers.iter().any(|header| header.p_type == abi::PT_INTERP) {
        return Err(Diagnostic::error("this program needs a dynamic linker").with_note("link it with `-static`"));
    }
    if !matches!(elf.kind, abi::ET_EXEC | abi::ET_DYN) {
        return Err(Diagnostic::error(format!("this ELF file is of type {}, not an executable", elf.kind)));
    }
    Ok(())
}

/// A segment's bytes from its first section on. Linkers put the ELF headers before that, at addresses just below the
/// program, where a board may have no memory.
fn contents(header: &ProgramHeader, section_offsets: &[usize]) -> Range<usize> {
    let Range { start, end } = header.p_offset as usize..(header.p_offset + header.p_filesz) as usize;
    if section_offsets.is_empty() {
        return start..end;
    }
    let first = section_offsets.get(section_offsets.partition_point(|&offset| offset < start));
    first.map_or(end, |&offset| offset.min(end))..end
}

/// Sorts the segments and joins zeros to the bytes before them. Stored bytes win over zeros.
fn arrange(mut segments: Vec<Segment>) -> Result<Vec<Segment>> {
    segments.sort_by_key(|segment| (segment.address, segment.bytes.is_empty()));
    let mut arranged: Vec<Segment> = Vec::new();
    for mut next in segments {
        let Some(last) = arranged.last_mut().filter(|last| last.range().end >= next.range().start) else {
            arranged.push(next);
            continue;
        };
        let end = last.range().end.max(next.range().end);
        let zeros_up_to = |segment: &Segment, end: u64| u32::try_from(end - segment.stored().end).unwrap_or(u32::MAX);
        if next.bytes.is_empty() {
            last.zero_fill = zeros_up_to(last, end);
        } else if last.stored().end <= next.stored().start {
            last.zero_fill = zeros_up_to(last, next.stored().start);
            next.zero_fill = zeros_up_to(&next, end);
            arranged.push(next);
        } else if (last.address, &last.bytes) != (next.address, &next.bytes) {
            return Err(Diagnostic::error(format!("two segments both load at {:#x}", next.address)));
        }
    }
    Ok(arranged)
}
