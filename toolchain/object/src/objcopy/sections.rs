//! Removes, adds, moves and rewrites sections. Patterns match the names that the input has.

use elf::abi;
use tickrv_diagnostic::{Diagnostic, Result};

use super::{AddressChange, Interleave, Options, SectionFlags, Strip};
use crate::editable::{Contents, EditableElf, SHF_EXCLUDE, Section};
use crate::wildcard::verdict;
use crate::wildcard_matches;

/// The flags that `--set-section-flags` replaces.
const SETTABLE: u32 = abi::SHF_ALLOC
    | abi::SHF_WRITE
    | abi::SHF_EXECINSTR
    | abi::SHF_MERGE
    | abi::SHF_STRINGS
    | abi::SHF_TLS
    | SHF_EXCLUDE;
/// The most zeros that a section may gain as contents.
const MAX_ZEROS: u32 = 256 << 20;

fn find(elf: &EditableElf<'_>, name: &str) -> Result<usize> {
    let with_bytes = elf.section_named(name).filter(|&it| matches!(elf.sections[it].contents, Contents::Bytes(_)));
    with_bytes.ok_or_else(|| Diagnostic::error(format!("there is no section `{name}` with contents")))
}

pub fn dump(elf: &EditableElf<'_>, name: &str) -> Result<Vec<u8>> {
    find(elf, name).map(|index| elf.sections[index].bytes().to_vec())
}

pub fn edit<'a>(
    elf: &mut EditableElf<'a>,
    options: &'a Options,
    is_elf: bool,
    warnings: &mut Vec<Diagnostic>,
) -> Result<()> {
    let changes = options.run_addresses.iter().chain(&options.load_addresses).map(|(pattern, _)| pattern);
    let names = || elf.sections.iter().map(|it| &*it.name).chain(options.additions.iter().map(|it| &*it.0));
    let mut unused: Vec<_> =
        changes.filter(|it| !options.no_change_warnings && !names().any(|name| wildcard_matches(it, name))).collect();
    unused.dedup();
    warnings.extend(unused.iter().map(|it| Diagnostic::warning(format!("no section matches `{it}`, so none moves"))));

    select(&mut elf.sections, options, is_elf, warnings)?;
    for (name, bytes) in &options.updates {
        let index = find(elf, name)?;
        elf.sections[index].contents = Contents::Bytes(bytes.into());
    }
    for section in elf.sections.iter_mut().filter(|section| !section.is_removed) {
        let rename = options.renames.iter().find(|(old, ..)| *old == section.name);
        change(section, rename.and_then(|it| it.2), options, is_elf)?;
        rearrange_bytes(section, options, is_elf)?;
        let prefix = match &options.allocated_prefix {
            prefix if section.has(abi::SHF_ALLOC) && !prefix.is_empty() => prefix,
            _ => &options.section_prefix,
        };
        if rename.is_some() || !prefix.is_empty() {
            section.name = format!("{prefix}{}", rename.map_or(&*section.name, |it| &it.1)).into();
        }
    }
    let added = options.additions.iter().map(|(name, bytes)| Section {
        kind: if name.starts_with(".note") { abi::SHT_NOTE } else { abi::SHT_PROGBITS },
        ..Section::new(name, 0, bytes)
    });
    for mut section in added.chain(options.debug_link.as_ref().map(|(name, bytes)| debug_link(name, bytes))) {
        if elf.section_named(&section.name).is_some() {
            return Err(Diagnostic::error(format!("there is a section `{}` already", section.name)));
        }
        change(&mut section, None, options, is_elf)?;
        elf.sections.push(section);
    }
    Ok(())
}

fn is_debugging(section: &Section<'_>) -> bool {
    let prefixes = [".debug", ".zdebug", ".gnu.debuglto_.debug_", ".gnu.linkonce.wi.", ".line", ".stab", ".gdb_index"];
    !section.has(abi::SHF_ALLOC) && prefixes.iter().any(|prefix| section.name.starts_with(prefix))
}

pub fn is_stripped(section: &Section<'_>, options: &Options) -> bool {
    match options.strip {
        _ if verdict(&options.keep, &section.name) == Some(true) => false,
        Strip::Dwo => section.name.ends_with(".dwo"),
        Strip::AllButDwo => !section.name.ends_with(".dwo"),
        Strip::Debug | Strip::Unneeded | Strip::All => is_debugging(section),
        _ => options.symbols.discard_locals && is_debugging(section),
    }
}

impl Options {
    /// Whether a section of this name, with these `SHF_*` flags, may be copied or dumped.
    pub fn needs_contents(&self, name: &str, flags: u32) -> bool {
        let is_named = verdict(&self.only, name).is_some() || self.dumps.iter().any(|dumped| dumped == name);
        is_named || !is_stripped(&Section::new(name, flags, &[]), self)
    }
}

fn select(sections: &mut [Section<'_>], options: &Options, is_elf: bool, warnings: &mut Vec<Diagnostic>) -> Result<()> {
    let earlier = warnings.len();
    for section in sections.iter_mut().filter(|it| !it.is_removed && verdict(&options.keep, &it.name) != Some(true)) {
        let (name, size, address) = (&section.name, section.size(), section.load_address);
        section.is_removed = match (verdict(&options.only, name), verdict(&options.remove, name) == Some(true)) {
            (Some(true), true) => return Err(Diagnostic::error(format!("`{name}` matches both -j and -R"))),
            (Some(false), _) | (_, true) => true,
            (None, false) if !options.only.is_empty() => {
                if !is_elf && section.is_loaded() && size > 0 {
                    let message = format!("the -j list leaves out `{name}`, {size} bytes that load at {address:#x}");
                    warnings.push(Diagnostic::warning(message));
                }
                true
            }
            _ => is_stripped(section, options),
        };
    }
    if let Some(last) = warnings[earlier..].last_mut() {
        last.related.push(Diagnostic::note("keep a section with `-j`, or drop it without a warning with `-R`"));
    }
    Ok(())
}

/// What the last pattern that matches `name` is paired with.
fn last_match<V: Copy>(pairs: &[(String, V)], name: &str) -> Option<V> {
    pairs.iter().rfind(|(pattern, _)| wildcard_matches(pattern, name)).map(|&(_, value)| value)
}

/// Addresses, flags and alignment.
fn change(section: &mut Section<'_>, flags: Option<SectionFlags>, options: &Options, is_elf: bool) -> Result<()> {
    let name = section.name.clone();
    for (address, changes) in
        [(&mut section.address, &options.run_addresses), (&mut section.load_address, &options.load_addresses)]
    {
        *address = match last_match(changes, &name).unwrap_or(AddressChange::Add(options.address_change)) {
            AddressChange::Set(address) => address,
            AddressChange::Add(distance) => address.wrapping_add(distance),
        };
    }
    section.alignment = last_match(&options.alignments, &name).unwrap_or(section.alignment);
    if let Some(flags) = last_match(&options.section_flags, &name).or(flags) {
        section.flags = section.flags & !SETTABLE | flags.elf;
        section.is_removed = flags.never_loads && !is_elf;
        match section.contents {
            Contents::Zeros(size) if flags.has_contents && size > MAX_ZEROS => {
                return Err(Diagnostic::error(format!(
                    "`{name}` would hold more than {} MiB of zeros",
                    MAX_ZEROS >> 20
                )));
            }
            Contents::Zeros(size) if flags.has_contents => {
                (section.kind, section.contents) = (abi::SHT_PROGBITS, Contents::Bytes(vec![0; size as usize].into()));
            }
            _ => {}
        }
    } else if options.strip == Strip::AllButDebug && section.has(abi::SHF_ALLOC) && section.kind != abi::SHT_NOTE {
        (section.kind, section.contents) = (abi::SHT_NOBITS, Contents::Zeros(section.size()));
    }
    if options.strip == Strip::AllButSymbols && section.kind != abi::SHT_GROUP {
        section.contents = if section.kind == abi::SHT_NOBITS { Contents::Zeros(0) } else { Contents::default() };
        section.relocations.clear();
    }
    let is_named = |name: &str| verdict(&options.remove_relocations, name) == Some(true);
    if !section.relocations.is_empty()
        && (is_named(&name) || verdict(&options.remove, &format!(".rela{name}")) == Some(true))
    {
        section.relocations.clear();
    }
    if section.is_loaded() && u64::from(section.load_address) + u64::from(section.size()) > tickrv_image::ADDRESS_SPACE
    {
        return Err(Diagnostic::error(format!("`{name}` runs past the end of the address space")));
    }
    Ok(())
}

fn rearrange_bytes(section: &mut Section<'_>, options: &Options, is_elf: bool) -> Result<()> {
    let is_wanted = is_elf || section.is_loaded();
    let (Contents::Bytes(bytes), true) = (&mut section.contents, is_wanted) else { return Ok(()) };
    if let Some(group) = options.reverse_bytes {
        let (name, size) = (&section.name, bytes.len());
        if !size.is_multiple_of(group) {
            return Err(Diagnostic::error(format!("cannot reverse the {size} bytes of `{name}` in groups of {group}")));
        }
        bytes.to_mut().chunks_mut(group).for_each(<[u8]>::reverse);
    }
    if let Some(Interleave { period, first, width }) = options.interleave {
        // A section may begin within a period, and after the bytes that are wanted of it.
        let phase = section.load_address % period;
        let (skip, is_late) = if first < phase { (period - phase + first, true) } else { (first - phase, false) };
        let periods = bytes.get(skip as usize..).unwrap_or_default().chunks(period as usize);
        *bytes = periods.flat_map(|bytes| bytes.iter().take(width as usize)).copied().collect();
        section.load_address = section.load_address / period + u32::from(is_late);
    }
    Ok(())
}

/// The section by which a debugger finds and checks a file of debug information.
fn debug_link<'a>(name: &str, contents: &[u8]) -> Section<'a> {
    let mut bytes = name.as_bytes().to_vec();
    bytes.resize((name.len() + 1).next_multiple_of(4), 0);
    bytes.extend(crc32fast::hash(contents).to_le_bytes());
    Section { alignment: 4, ..Section::new(".gnu_debuglink", 0, bytes) }
}
