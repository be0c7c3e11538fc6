//! The table of global symbols: which definition wins, and space for common ones.

use std::borrow::Cow;
use std::cmp::Reverse;

use cranelift_entity::{PrimaryMap, entity_impl};
use elf::abi;
use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_diagnostic::{Diagnostic, Result};

use super::{ObjectId, Placement, Section, SectionId, Symbol, SymbolSection};
use crate::layout::Value;
use crate::script::Assignment;
use crate::{CommonOrder, Link};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SymbolRef {
    pub object: ObjectId,
    pub index: usize,
}

/// What a script, or the linker itself, has set a symbol to. It overrides an object's definition.
#[derive(Clone, Copy)]
pub struct ScriptValue<'a> {
    pub value: Value,
    pub by: Option<&'a Assignment<'a>>,
    /// The reading of the script in which it was last assigned.
    pub round: u32,
    /// The symbol of which it is a plain alias, and whose type it takes.
    pub alias_of: Option<SymbolRef>,
}

#[derive(Default)]
pub struct Global<'a> {
    pub name: &'a str,
    pub definition: Option<SymbolRef>,
    pub script: Option<ScriptValue<'a>>,
    pub is_referenced: bool,
    /// Something refers to it, and not weakly.
    pub is_needed: bool,
    pub first_needed_by: Option<ObjectId>,
    pub is_hidden: bool,
    /// The greatest that its common definitions ask for.
    pub common_alignment: u32,
}

impl Global<'_> {
    pub fn is_defined(&self) -> bool {
        self.definition.is_some() || self.script.is_some()
    }
}

#[derive(Default)]
pub struct Globals<'a> {
    pub all: PrimaryMap<GlobalId, Global<'a>>,
    by_name: FxHashMap<&'a str, GlobalId>,
    /// Symbols for archives to supply, in the order in which they became needed or common.
    pub wanted: Vec<GlobalId>,
    /// What `--wrap` turns references into.
    pub renamed: FxHashMap<&'a str, &'a str>,
    /// The names of the COMDAT groups seen.
    pub groups: FxHashSet<&'a [u8]>,
    /// Symbols that the command line or a script says to keep.
    pub roots: Vec<GlobalId>,
    /// Symbols defined twice: both definitions.
    clashes: Vec<[SymbolRef; 2]>,
}

impl<'a> std::ops::Index<GlobalId> for Globals<'a> {
    type Output = Global<'a>;

    fn index(&self, id: GlobalId) -> &Global<'a> {
        &self.all[id]
    }
}

impl std::ops::IndexMut<GlobalId> for Globals<'_> {
    fn index_mut(&mut self, id: GlobalId) -> &mut Self::Output {
        &mut self.all[id]
    }
}

impl<'a> Globals<'a> {
    pub fn find(&self, name: &str) -> Option<GlobalId> {
        self.by_name.get(name).copied()
    }

    pub fn intern(&mut self, name: &'a str) -> GlobalId {
        *self.by_name.entry(name).or_insert_with(|| self.all.push(Global { name, ..Global::default() }))
    }

    /// The symbol that a reference to `name` means.
    pub fn intern_wrapped(&mut self, name: &'a str) -> GlobalId {
        self.intern(self.renamed.get(name).copied().unwrap_or(name))
    }

    pub fn need(&mut self, id: GlobalId, by: Option<ObjectId>) {
        let global = &mut self[id];
        global.is_referenced = true;
        if !std::mem::replace(&mut global.is_needed, true) {
            global.first_needed_by = by;
            self.wanted.push(id);
        }
    }

    pub fn add_root(&mut self, name: &'a str) {
        let id = self.intern(name);
        self.need(id, None);
        self.roots.push(id);
    }

    /// Sorts into the order in which GNU ld gives out common space and GOT slots: that of its hash table's buckets.
    pub fn sort_as_gnu(&self, ids: &mut [GlobalId]) {
        const TABLE_SIZES: [u64; 9] = [4051, 4093, 8191, 16381, 32749, 65521, 131_071, 262_139, 524_287];
        let roomy = TABLE_SIZES.into_iter().find(|size| self.all.len() as u64 <= size * 3 / 4);
        let buckets = roomy.unwrap_or(1_048_573);
        ids.sort_by_cached_key(|&id| {
            let name = self[id].name;
            let hash = name.bytes().map(u32::from).chain([name.len() as u32]).fold(0, |hash: u64, unit| {
                let sum = hash.wrapping_add(unit.wrapping_add(unit << 17).into());
                sum ^ sum >> 2
            });
            (hash % buckets, Reverse(id))
        });
    }
}

/// A stronger definition replaces a weaker one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Weak,
    Common,
    Strong,
}

fn strength(symbol: &Symbol) -> Strength {
    match symbol {
        Symbol { section: SymbolSection::Common, .. } => Strength::Common,
        Symbol { binding: abi::STB_WEAK, .. } => Strength::Weak,
        _ => Strength::Strong,
    }
}

impl<'a> Link<'a> {
    pub(crate) fn add_symbols(&mut self, object: ObjectId) -> Result<()> {
        for index in 0..self.objects[object].symbols.len() {
            let symbol = self.objects[object].symbols[index];
            if symbol.binding == abi::STB_LOCAL {
                continue;
            }
            let name = str::from_utf8(self.objects[object].symbol_name(&symbol));
            let name = name.map_err(|_| Diagnostic::error("a global symbol's name is not UTF-8"))?;
            if name == "__gnu_lto_slim" {
                return Err(Diagnostic::error("this object holds GCC's intermediate code, and no machine code")
                    .with_note("compile it without `-flto`, or with `-ffat-lto-objects`"));
            }
            let id = match symbol.section {
                SymbolSection::Undefined => self.globals.intern_wrapped(name),
                _ => self.globals.intern(name),
            };
            self.objects[object].symbols[index].global = Some(id);
            if self.options.traced.iter().any(|traced| traced == name) {
                let mention = if symbol.section == SymbolSection::Undefined { "reference to" } else { "definition of" };
                self.warnings
                    .push(Diagnostic::note(format!("{mention} {name}")).in_file(self.objects[object].to_string()));
            }
            self.globals[id].is_hidden |= matches!(symbol.other & 3, abi::STV_HIDDEN | abi::STV_INTERNAL);
            match symbol.section {
                SymbolSection::Undefined if symbol.binding == abi::STB_WEAK => self.globals[id].is_referenced = true,
                SymbolSection::Undefined => self.globals.need(id, Some(object)),
                SymbolSection::Section(holder) if self.sections[holder].placement == Placement::Duplicate => {}
                _ => self.define(id, SymbolRef { object, index }),
            }
        }
        Ok(())
    }

    fn define(&mut self, id: GlobalId, new: SymbolRef) {
        let symbol = *self.symbol(new);
        if symbol.section == SymbolSection::Common {
            self.globals[id].common_alignment = self.globals[id].common_alignment.max(symbol.value);
            self.globals.need(id, Some(new.object));
        }
        let replaces = self.globals[id].definition.is_none_or(|old| {
            let earlier = *self.symbol(old);
            let strengths = [strength(&earlier), strength(&symbol)];
            if self.options.warn_common && strengths.contains(&Strength::Common) && !strengths.contains(&Strength::Weak)
            {
                let (name, other) = (self.globals[id].name, &self.objects[old.object]);
                let warning = Diagnostic::warning(format!("`{name}` is common, and is merged with the one in {other}"));
                self.warnings.push(warning.in_file(self.objects[new.object].to_string()));
            }
            let is_same_number =
                [earlier.section, symbol.section] == [SymbolSection::Absolute; 2] && earlier.value == symbol.value;
            match (strength(&earlier), strength(&symbol)) {
                (Strength::Common, Strength::Common) => symbol.size > earlier.size,
                (Strength::Strong, Strength::Strong) if !is_same_number => {
                    let is_imported = self.objects[old.object].only_symbols || self.objects[new.object].only_symbols;
                    self.globals.clashes.extend((!is_imported).then_some([old, new]));
                    false
                }
                (earlier, later) => later > earlier,
            }
        });
        if replaces {
            self.globals[id].definition = Some(new);
            self.globals[id].script = None;
        }
    }

    pub(crate) fn check_clashes(&self) -> Result<()> {
        let clashes = self.globals.clashes.iter().filter(|_| !self.options.allow_multiple_definition);
        crate::fail_with(clashes.map(|&[first, second]| {
            let object = &self.objects[second.object];
            let name = String::from_utf8_lossy(object.symbol_name(self.symbol(second)));
            let name = self.source_name(&name);
            let message = format!("multiple definition of `{name}`: it is also in {}", self.objects[first.object]);
            Diagnostic::error(message).in_file(object.to_string())
        }))
    }

    /// A symbol's name for messages and the map.
    pub(crate) fn source_name<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if self.options.no_demangle { name.into() } else { tickrv_image::demangled(name) }
    }

    pub(crate) fn is_common(&self, id: GlobalId) -> bool {
        self.globals[id].definition.is_some_and(|it| self.symbol(it).section == SymbolSection::Common)
    }

    /// Moves each common symbol into a `COMMON` section of the object with its largest definition.
    pub(crate) fn allocate_commons(&mut self) -> Result<()> {
        let mut commons: Vec<GlobalId> = self.globals.wanted.iter().copied().filter(|&id| self.is_common(id)).collect();
        self.globals.sort_as_gnu(&mut commons);
        if let Some(order) = self.options.common_order {
            commons.sort_by_key(|&id| match (order, i64::from(self.globals[id].common_alignment)) {
                (CommonOrder::Ascending, alignment) => alignment.min(32),
                (CommonOrder::Descending, alignment) => -alignment.min(16),
            });
        }
        let mut common_sections = FxHashMap::<(ObjectId, bool), SectionId>::default();
        for id in commons {
            let global = &self.globals[id];
            let Some(SymbolRef { object, index }) = global.definition else { continue };
            let symbol = &mut self.objects[object].symbols[index];
            let thread_local = symbol.kind == abi::STT_TLS;
            let holder = *common_sections.entry((object, thread_local)).or_insert_with(|| {
                let (name, flags) = if thread_local { (".tcommon", abi::SHF_TLS) } else { ("COMMON", 0) };
                self.sections.push(Section::new(name, object, abi::SHT_NOBITS, flags | abi::SHF_ALLOC | abi::SHF_WRITE))
            });
            let section = &mut self.sections[holder];
            let alignment = u64::from(global.common_alignment).next_power_of_two();
            let start = u64::from(section.full_size).next_multiple_of(alignment);
            section.alignment = section.alignment.max(alignment);
            section.full_size = u32::try_from(start + u64::from(symbol.size)).map_err(|_| {
                Diagnostic::error(format!("the common symbol `{}` does not fit the address space", global.name))
            })?;
            (symbol.section, symbol.value) = (SymbolSection::Section(holder), start as u32);
        }
        Ok(())
    }

    /// The symbol that stands behind one of an object's, if an object defines it.
    #[inline]
    pub(crate) fn definition(&self, reference: SymbolRef) -> Option<SymbolRef> {
        self.symbol(reference).global.map_or(Some(reference), |id| self.globals[id].definition)
    }

    pub(crate) fn section_of(&self, reference: SymbolRef) -> Option<SectionId> {
        match self.symbol(self.definition(reference)?).section {
            SymbolSection::Section(holder) => Some(holder),
            _ => None,
        }
    }

    /// The sections that are still to be placed, object by object.
    pub(crate) fn undecided_sections(&self) -> Vec<SectionId> {
        let mut ids: Vec<_> =
            self.sections.keys().filter(|&id| self.sections[id].placement == Placement::Undecided).collect();
        ids.sort_by_key(|&id| self.sections[id].object);
        ids
    }
}
