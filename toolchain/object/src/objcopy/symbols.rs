//! Strips, renames and rebinds symbols. The lists match a symbol's new name.

use elf::abi;
use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_diagnostic::{Diagnostic, Result};

use super::{NewSymbol, Options, Strip, SymbolOptions};
use crate::editable::{Contents, Definition, EditableElf, Symbol};
use crate::wildcard::verdict;

enum Names<'o> {
    Exact(FxHashSet<&'o [u8]>),
    Patterns(&'o [String]),
}

impl<'o> Names<'o> {
    fn new(list: &'o [String], options: &SymbolOptions) -> Self {
        match options.has_wildcards && !list.is_empty() {
            true => Self::Patterns(list),
            false => Self::Exact(list.iter().map(String::as_bytes).collect()),
        }
    }

    fn has(&self, symbol: &Symbol<'_>) -> bool {
        match self {
            Self::Exact(names) => names.contains(&*symbol.name),
            Self::Patterns(patterns) => verdict(patterns, &String::from_utf8_lossy(&symbol.name)) == Some(true),
        }
    }
}

pub fn edit<'a>(elf: &mut EditableElf<'a>, options: &'a Options) -> Result<()> {
    rename(elf, &options.symbols);
    strip(elf, options)?;
    rebind(elf, &options.symbols);
    for NewSymbol { name, section, value, kind, binding } in &options.symbols.additions {
        let index =
            |name| elf.section_named(name).ok_or_else(|| Diagnostic::error(format!("there is no section `{name}`")));
        let definition = section.as_deref().map(index).transpose()?.map_or(Definition::Absolute, Definition::Section);
        let (name, value, kind, binding) = (name.as_bytes().into(), *value, *kind, *binding);
        elf.symbols.push(Symbol { name, value, kind, binding, definition, ..Symbol::default() });
    }
    // GNU's tools give this type to every symbol in a thread-local section.
    for symbol in elf.symbols.iter_mut().filter(|symbol| symbol.kind != abi::STT_SECTION) {
        if matches!(symbol.definition, Definition::Section(index) if elf.sections[index].has(abi::SHF_TLS)) {
            symbol.kind = abi::STT_TLS;
        }
    }
    if elf.kind != abi::ET_REL && elf.has_symbols() {
        add_section_symbols(elf);
    }
    Ok(())
}

/// As with GNU's tools, a program that has any symbols has one for each section.
fn add_section_symbols(elf: &mut EditableElf<'_>) {
    let present = elf.symbols.iter().filter(|it| it.kind == abi::STT_SECTION && !it.is_removed);
    let present: FxHashSet<Definition> = present.map(|symbol| symbol.definition).collect();
    let missing = (0..elf.sections.len()).map(Definition::Section).filter(|it| !present.contains(it));
    elf.symbols.extend(missing.map(|definition| Symbol { kind: abi::STT_SECTION, definition, ..Symbol::default() }));
}

fn rename<'a>(elf: &mut EditableElf<'a>, options: &'a SymbolOptions) {
    let renames: FxHashMap<&[u8], &[u8]> =
        options.renames.iter().map(|(old, new)| (old.as_bytes(), new.as_bytes())).collect();
    for symbol in elf.symbols.iter_mut().filter(|symbol| symbol.kind != abi::STT_SECTION) {
        if let Some(&name) = renames.get(&*symbol.name) {
            symbol.name = name.into();
        }
        if !options.prefix.is_empty() {
            symbol.name = [options.prefix.as_bytes(), &symbol.name].concat().into();
        }
    }
}

/// Whether the kind of stripping alone leaves a symbol that nothing refers to.
fn survives(symbol: &Symbol<'_>, is_relocatable: bool, options: &Options) -> bool {
    let (strip, is_global) = (options.strip, symbol.binding != abi::STB_LOCAL);
    match symbol.kind {
        _ if strip == Strip::All => false,
        _ if is_global => {
            strip != Strip::Unneeded
                || is_relocatable && symbol.definition != Definition::Undefined
                || is_relocatable && symbol.binding == abi::STB_WEAK
        }
        abi::STT_SECTION | abi::STT_FILE => !matches!(strip, Strip::Debug | Strip::Unneeded),
        _ => {
            strip != Strip::Unneeded
                && !options.symbols.discard_locals
                && !(options.symbols.discard_temporaries && crate::is_temporary(&symbol.name))
        }
    }
}

fn strip(elf: &mut EditableElf<'_>, options: &Options) -> Result<()> {
    let lists = &options.symbols;
    let [stripped, unneeded, kept] = [&lists.strip, &lists.strip_unneeded, &lists.keep].map(|it| Names::new(it, lists));
    let mut is_needed = vec![false; elf.symbols.len()];
    for index in 0..elf.sections.len() {
        if let Contents::Group { signature, members, .. } = elf.sections[index].contents.clone() {
            let symbol = &elf.symbols[signature];
            let loses_name = options.strip == Strip::All && !kept.has(symbol) || stripped.has(symbol);
            elf.sections[index].is_removed |= loses_name || members.iter().all(|&it| elf.sections[it].is_removed);
            match elf.sections[index].is_removed {
                true => members.iter().for_each(|&member| elf.sections[member].flags &= !abi::SHF_GROUP),
                false => is_needed[signature] = true,
            }
        }
    }
    for section in elf.sections.iter_mut().filter(|section| !section.is_removed) {
        if options.strip == Strip::All {
            section.relocations.retain(|it| it.symbol.is_some_and(|symbol| kept.has(&elf.symbols[symbol as usize])));
        }
        section.relocations.iter().filter_map(|it| it.symbol).for_each(|symbol| is_needed[symbol as usize] = true);
    }
    for (symbol, is_needed) in elf.symbols.iter_mut().zip(is_needed) {
        let is_kept = kept.has(symbol)
            || lists.keep_files && symbol.kind == abi::STT_FILE
            || lists.keep_sections && symbol.kind == abi::STT_SECTION;
        if is_needed && !is_kept && stripped.has(symbol) {
            let name = String::from_utf8_lossy(&symbol.name);
            return Err(Diagnostic::error(format!("`{name}` cannot be stripped: a relocation refers to it")));
        }
        let is_listed = stripped.has(symbol) || unneeded.has(symbol);
        symbol.is_removed =
            !is_needed && !is_kept && (is_listed || !survives(symbol, elf.kind == abi::ET_REL, options));
    }
    Ok(())
}

fn rebind(elf: &mut EditableElf<'_>, options: &SymbolOptions) {
    let lists = [&options.weaken, &options.localize, &options.keep_global, &options.globalize];
    let [weakened, localized, kept_global, globalized] = lists.map(|list| Names::new(list, options));
    for symbol in
        elf.symbols.iter_mut().filter(|it| !it.is_removed && !matches!(it.kind, abi::STT_SECTION | abi::STT_FILE))
    {
        let is_hidden = matches!(symbol.other & 3, abi::STV_HIDDEN | abi::STV_INTERNAL);
        let becomes_local = localized.has(symbol)
            || !options.keep_global.is_empty() && !kept_global.has(symbol)
            || options.localize_hidden && is_hidden;
        symbol.binding = match (symbol.binding, symbol.definition) {
            (abi::STB_LOCAL, _) if globalized.has(symbol) => abi::STB_GLOBAL,
            (binding @ abi::STB_LOCAL, _) | (binding, Definition::Common) => binding,
            (_, Definition::Absolute | Definition::Section(_)) if becomes_local => abi::STB_LOCAL,
            _ if options.weaken_all || weakened.has(symbol) => abi::STB_WEAK,
            (binding, _) => binding,
        };
    }
}
