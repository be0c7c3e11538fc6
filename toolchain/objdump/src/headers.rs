//! `-f`, `-p` and `-h`.

use std::io::{self, Write};

use elf::abi;

use crate::Options;
use crate::file::{File, Section};

const SEGMENT_KINDS: [(u32, &str); 11] = [
    (abi::PT_NULL, "NULL"),
    (abi::PT_LOAD, "LOAD"),
    (abi::PT_DYNAMIC, "DYNAMIC"),
    (abi::PT_INTERP, "INTERP"),
    (abi::PT_NOTE, "NOTE"),
    (abi::PT_SHLIB, "SHLIB"),
    (abi::PT_PHDR, "PHDR"),
    (abi::PT_TLS, "TLS"),
    (abi::PT_GNU_EH_FRAME, "EH_FRAME"),
    (abi::PT_GNU_STACK, "STACK"),
    (abi::PT_GNU_RELRO, "RELRO"),
];

fn list(names: impl IntoIterator<Item = (&'static str, bool)>) -> String {
    names.into_iter().filter_map(|(name, holds)| holds.then_some(name)).collect::<Vec<_>>().join(", ")
}

fn power_of_two(alignment: u64) -> u32 {
    alignment.next_power_of_two().ilog2()
}

pub fn file_header(out: &mut dyn Write, file: &File) -> io::Result<()> {
    let is_misplaced = |section: &Section| {
        let congruent =
            |it: &elf::segment::ProgramHeader| it.p_vaddr.abs_diff(it.p_offset).is_multiple_of(it.p_align.max(1));
        section.has(abi::SHF_ALLOC) && !file.segments.iter().take(1).all(congruent)
    };
    let kind = file.elf.map(|elf| elf.kind);
    let flags = [
        ("HAS_RELOC", 0x1, file.has_relocations()),
        ("EXEC_P", 0x2, kind == Some(abi::ET_EXEC)),
        ("HAS_SYMS", 0x10, !file.symbols.is_empty()),
        ("DYNAMIC", 0x40, kind == Some(abi::ET_DYN)),
        ("D_PAGED", 0x100, !file.segments.is_empty() && !file.sections.iter().any(is_misplaced)),
    ];
    let bits: u32 = flags.iter().filter(|(.., holds)| *holds).map(|(_, bit, _)| bit).sum();
    let architecture = if file.elf.is_some() { "riscv:rv32" } else { "UNKNOWN!" };
    writeln!(out, "architecture: {architecture}, flags {bits:#010x}:")?;
    writeln!(out, "{}\nstart address {:#010x}", list(flags.map(|(name, _, holds)| (name, holds))), file.entry)
}

pub fn segments(out: &mut dyn Write, file: &File) -> io::Result<()> {
    if !file.segments.is_empty() {
        writeln!(out, "\nProgram Header:")?;
    }
    for it in &file.segments {
        let known = SEGMENT_KINDS.iter().find(|(kind, _)| *kind == it.p_type);
        let kind = known.map_or_else(|| format!("{:#x}", it.p_type), |(_, name)| (*name).to_owned());
        let (offset, address, load_address, power) = (it.p_offset, it.p_vaddr, it.p_paddr, power_of_two(it.p_align));
        writeln!(
            out,
            "{kind:>8} off    {offset:#010x} vaddr {address:#010x} paddr {load_address:#010x} align 2**{power}"
        )?;
        let rights = [(abi::PF_R, 'r'), (abi::PF_W, 'w'), (abi::PF_X, 'x')];
        let rights = String::from_iter(rights.map(|(flag, letter)| if it.p_flags & flag == 0 { '-' } else { letter }));
        writeln!(out, "         filesz {:#010x} memsz {:#010x} flags {rights}", it.p_filesz, it.p_memsz)?;
    }
    Ok(())
}

pub fn sections(out: &mut dyn Write, file: &File, options: &Options) -> io::Result<()> {
    const NAME_WIDTH: usize = 13;
    let longest = file.selected(options).map(|(_, section)| section.name.len()).max().filter(|_| options.wide);
    let width = longest.unwrap_or(0).clamp(NAME_WIDTH, u16::MAX.into());
    let (heading, gap) = if options.wide { ("  Flags", "  ") } else { ("", "\n                  ") };
    writeln!(out, "Sections:\nIdx {:width$} Size      VMA       LMA       File off  Algn{heading}", "Name")?;
    let numbered = file.sections.iter().filter(|section| section.listed).enumerate();
    for (number, section) in numbered.filter(|(_, section)| options.selects(&section.name)) {
        let Section { name, size, address, load_address, file_offset, .. } = section;
        write!(out, "{number:3} {name:width$} {size:08x}  {address:08x}  {load_address:08x}  {file_offset:08x}")?;
        writeln!(out, "  2**{}{gap}{}", power_of_two(section.alignment), section_flags(section))?;
    }
    Ok(())
}

fn section_flags(section: &Section) -> String {
    let is_loaded = section.has(abi::SHF_ALLOC) && section.has_contents();
    let is_group = section.kind == abi::SHT_GROUP;
    let is_comdat = is_group && section.bytes.first().is_some_and(|flags| flags & 1 != 0);
    let is_once = section.name.starts_with(".gnu.linkonce") && !section.has(abi::SHF_GROUP);
    list([
        ("CONTENTS", section.has_contents()),
        ("ALLOC", section.has(abi::SHF_ALLOC)),
        ("LOAD", is_loaded),
        ("RELOC", section.has_relocations()),
        ("READONLY", !section.has(abi::SHF_WRITE)),
        ("CODE", section.has(abi::SHF_EXECINSTR)),
        ("DATA", is_loaded && !section.has(abi::SHF_EXECINSTR)),
        ("DEBUGGING", section.is_debugging()),
        ("EXCLUDE", section.has(object::elf::SHF_EXCLUDE.0 as u32)),
        ("THREAD_LOCAL", section.has(abi::SHF_TLS)),
        ("GROUP", is_group),
        ("OCTETS", section.is_debugging() && section.name.contains("debug")),
        ("LINK_ONCE_DISCARD", is_comdat || is_once),
    ])
}
