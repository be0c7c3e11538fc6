//! Reads only those sections of an ELF file that a tool will look at. Most of a program is often debug information.

use std::ffi::CStr;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use elf::abi;
use elf::section::SectionHeader;
use tickrv_diagnostic::{Result, files};

use crate::open_elf;

/// Reading less than this costs no more than passing over it.
const BLOCK: u64 = 8 << 10;
const SMALLEST_FILE: u64 = 8 * BLOCK;
/// A section with a longer name is read.
const LONGEST_NAME: usize = 256;

/// A file of any kind. If it is ELF, the `SHT_PROGBITS` sections that `is_needed` declines, given their names and
/// `SHF_*` flags, may read as zeros.
pub fn read_needed(path: &Path, is_needed: impl Fn(&str, u32) -> bool) -> Result<Vec<u8>> {
    // Reading the whole is what finds and words any fault.
    read_parts(path, is_needed).map_or_else(|| files::read(path), Ok)
}

fn read_parts(path: &Path, is_needed: impl Fn(&str, u32) -> bool) -> Option<Vec<u8>> {
    let metadata = path.metadata().ok()?;
    let length =
        Some(metadata.len()).filter(|it| metadata.is_file() && (SMALLEST_FILE..=files::LARGEST_FILE).contains(it))?;
    // The pages that are never written cost nothing.
    let (mut file, mut bytes) = (File::open(path).ok()?, vec![0; length as usize]);
    let mut fill = |bytes: &mut [u8], range: Range<u64>| {
        file.seek(SeekFrom::Start(range.start)).ok()?;
        file.read_exact(bytes.get_mut(range.start as usize..range.end as usize)?).ok()
    };
    let in_file = |header: &SectionHeader| header.sh_offset..header.sh_offset + header.sh_size;

    fill(&mut bytes, 0..BLOCK / 2)?;
    let header = open_elf(&bytes).ok().map(|elf| elf.ehdr).filter(|it| it.e_shnum > 0)?;
    fill(&mut bytes, header.e_shoff..header.e_shoff + u64::from(header.e_shnum) * u64::from(header.e_shentsize))?;
    fill(&mut bytes, header.e_phoff..header.e_phoff + u64::from(header.e_phnum) * u64::from(header.e_phentsize))?;
    let names = open_elf(&bytes).ok()?.section_headers()?.get(header.e_shstrndx.into()).ok()?;
    fill(&mut bytes, in_file(&names))?;

    let (sections, names) = (open_elf(&bytes).ok()?.section_headers()?, &bytes[in_file(&names).start as usize..]);
    let is_read = |section: &SectionHeader| match section.sh_type {
        abi::SHT_NULL | abi::SHT_NOBITS => false,
        abi::SHT_PROGBITS => {
            let name = names.get(section.sh_name as usize..).map(|rest| &rest[..rest.len().min(LONGEST_NAME)]);
            let name = name.and_then(|name| CStr::from_bytes_until_nul(name).ok()?.to_str().ok());
            name.is_none_or(|name| is_needed(name, section.sh_flags as u32))
        }
        _ => true,
    };
    let mut ranges: Vec<Range<u64>> = sections.iter().filter(is_read).map(|it| in_file(&it)).collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| (next.start <= last.end + BLOCK).then(|| last.end = last.end.max(next.end)).is_some());
    ranges.into_iter().try_for_each(|range| fill(&mut bytes, range))?;
    Some(bytes)
}
