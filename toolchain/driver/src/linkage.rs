//! Follows a link's symbols ahead of the linker, to learn which of the runtime's files it will need.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Read};

use elf::ElfBytes;
use elf::abi::{PT_LOAD, STB_GLOBAL, STB_LOCAL};
use elf::endian::LittleEndian;
use tickrv_diagnostic::{Diagnostic, Result};

/// The global symbols of one object. A file that cannot be read has none: the linker will say what is wrong with it.
#[derive(Clone, Default)]
pub struct Symbols {
    pub defined: Vec<String>,
    needed: Vec<String>,
    weakly_needed: Vec<String>,
}

impl Symbols {
    pub fn of(object: &[u8]) -> Self {
        let mut symbols = Self::default();
        for (name, symbol) in global_symbols(object) {
            if !symbol.is_undefined() {
                symbols.defined.push(name.to_owned());
            } else if symbol.st_bind() == STB_GLOBAL {
                // `--wrap=malloc` turns `__real_malloc` into `malloc`.
                symbols.needed.push(name.strip_prefix("__real_").unwrap_or(name).to_owned());
            } else {
                symbols.weakly_needed.push(name.to_owned());
            }
        }
        symbols
    }

    /// Every name in it, defined or not.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.defined, &self.needed, &self.weakly_needed].into_iter().flatten().map(String::as_str)
    }
}

fn global_symbols(file: &[u8]) -> impl Iterator<Item = (&str, elf::symbol::Symbol)> {
    let table = ElfBytes::<LittleEndian>::minimal_parse(file).ok().and_then(|elf| elf.symbol_table().ok()?);
    table.into_iter().flat_map(|(symbols, names)| {
        let globals = symbols.into_iter().filter(|symbol| symbol.st_bind() != STB_LOCAL);
        globals.filter_map(move |symbol| Some((names.get(symbol.st_name as usize).ok()?, symbol)))
    })
}

/// The members of some archives, each linked only if it defines a symbol that is needed.
#[derive(Default)]
pub struct Archives {
    members: Vec<Symbols>,
    member_defining: BTreeMap<String, usize>,
    names: OnceCell<BTreeSet<String>>,
}

impl Archives {
    pub fn add(&mut self, archive: &[u8]) {
        let mut archive = ar::Archive::new(Cursor::new(archive));
        while let Some(Ok(mut member)) = archive.next_entry() {
            let mut object = Vec::new();
            let symbols = member.read_to_end(&mut object).map(|_| Symbols::of(&object)).unwrap_or_default();
            for name in &symbols.defined {
                self.member_defining.entry(name.clone()).or_insert(self.members.len());
            }
            self.members.push(symbols);
        }
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.names
            .get_or_init(|| self.members.iter().flat_map(Symbols::names).map(String::from).collect())
            .contains(name)
    }
}

#[derive(Default)]
pub struct Linkage {
    defined: BTreeSet<String>,
    undefined: BTreeSet<String>,
    /// Names that may be needed. It is no fault if nothing defines them.
    wanted: BTreeSet<String>,
}

impl Linkage {
    pub fn add(&mut self, object: &Symbols) {
        for name in &object.defined {
            self.undefined.remove(name);
            self.defined.insert(name.clone());
        }
        object.needed.iter().for_each(|name| self.need(name));
    }

    pub fn need(&mut self, name: &str) {
        if !self.defines(name) {
            self.undefined.insert(name.to_owned());
        }
    }

    pub fn want(&mut self, name: &str) {
        self.wanted.insert(name.to_owned());
    }

    pub fn want_all_that_members_need(&mut self, archives: &Archives) {
        self.wanted.extend(archives.members.iter().flat_map(|member| &member.needed).cloned());
    }

    /// Adds the members that define what is now undefined, but for what `is_taken` by another. True if it added any.
    pub fn search(&mut self, archives: &Archives, is_taken: impl Fn(&str) -> bool) -> bool {
        let wanted = self.sought().filter(|name| !is_taken(name));
        let members: BTreeSet<usize> = wanted.filter_map(|name| archives.member_defining.get(name).copied()).collect();
        members.iter().for_each(|&member| self.add(&archives.members[member]));
        !members.is_empty()
    }

    pub fn defines(&self, name: &str) -> bool {
        self.defined.contains(name)
    }

    pub fn sought(&self) -> impl Iterator<Item = &str> {
        self.undefined().chain(self.wanted.difference(&self.defined).map(String::as_str))
    }

    pub fn undefined(&self) -> impl Iterator<Item = &str> {
        self.undefined.iter().map(String::as_str)
    }
}

fn stored_segments(executable: &[u8]) -> impl Iterator<Item = elf::segment::ProgramHeader> {
    let segments = ElfBytes::<LittleEndian>::minimal_parse(executable).ok().and_then(|elf| elf.segments());
    segments.into_iter().flatten().filter(|it| it.p_type == PT_LOAD && it.p_filesz > 0)
}

/// One past the last address that loading writes to.
pub fn stored_end(executable: &[u8]) -> u64 {
    stored_segments(executable).map(|it| it.p_paddr + it.p_filesz).max().unwrap_or(0)
}

/// Refuses a program with data that loads in one place and runs in another, where our start-up code does not copy it.
pub fn check_data_is_copied(executable: &[u8]) -> Result<()> {
    let value =
        |wanted: &str| global_symbols(executable).find(|(name, _)| *name == wanted).map_or(0, |it| it.1.st_value);
    let (source, start, end) = (value("__data_source"), value("__data_start"), value("__data_end"));
    let mut moved = stored_segments(executable).filter(|it| it.p_paddr != it.p_vaddr);
    let Some(segment) =
        moved.find(|it| !(start..end).contains(&it.p_vaddr) || it.p_paddr + start != it.p_vaddr + source)
    else {
        return Ok(());
    };
    Err(Diagnostic::error(format!(
        "the bytes that load at {:#x} run at {:#x}, and the start-up code would not copy them there",
        segment.p_paddr, segment.p_vaddr
    ))
    .with_note("it copies from `__data_source` to the range from `__data_start` to `__data_end`")
    .with_note("define these in the linker script, or use start-up code of your own, with `_start` or `-nostartfiles`"))
}
