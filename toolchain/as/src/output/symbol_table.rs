//! Which symbols the object has, and their final values.

use object::elf::{self, SymbolBind, SymbolInfo, SymbolOther, SymbolSection};
use object::write::elf::Sym;

use super::relocate::Image;
use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::{Content, Distances, FixupKind, Variable};
use crate::symbols::{Definition, SymbolId};

/// What GNU as calls a label that it makes for itself. Tools know it to be of no interest.
const NAMELESS: &[u8] = b".L0 ";

/// A symbol's `section` is an index into the assembler's sections until the file is written.
#[derive(Default)]
pub struct SymbolTable {
    /// Without the null symbol.
    pub entries: Vec<Sym>,
    pub locals: u32,
    /// Each symbol's index in the file.
    pub indices: Vec<u32>,
    pub names: Vec<u8>,
}

impl SymbolTable {
    fn add(&mut self, name: &[u8], mut entry: Sym) -> u32 {
        entry.st_name = match name {
            b"" => 0,
            NAMELESS => 1,
            _ => {
                self.names.extend(name.iter().chain(&[0]));
                (self.names.len() - name.len() - 1) as u32
            }
        };
        self.entries.push(entry);
        self.entries.len() as u32
    }
}

fn local(section: Option<usize>, value: u32) -> Sym {
    Sym {
        section: section.map(|section| section as u32),
        st_name: 0,
        st_info: SymbolInfo::new(elf::STB_LOCAL, elf::STT_NOTYPE),
        st_other: SymbolOther::default(),
        st_shndx: elf::SHN_ABS,
        st_value: value.into(),
        st_size: 0,
    }
}

impl Assembler<'_> {
    /// What can be decided only when every definition has been read.
    pub(super) fn settle_symbols(&mut self) {
        for section in &self.sections.all {
            let unbound = |&id: &SymbolId| !self.symbols[id].is_defined() && self.symbols[id].binding.is_none();
            if let Some(id) = self.symbols.find(&section.key.name).filter(unbound) {
                self.symbols[id].definition = Definition::Equal(Value::symbol(section.symbol));
                self.symbols[id].superseded = true;
            }
        }
        self.mark_thread_locals();
        if self.symbols.weak_references.is_empty() {
            return;
        }
        let subsections = self.sections.subsections.iter();
        let fixed = subsections.clone().flat_map(|subsection| &subsection.fixups).map(|fixup| fixup.value);
        let branched =
            subsections.flat_map(|subsection| &subsection.fragments).filter_map(|fragment| match &fragment.variable {
                Variable::Branch(branch) => Some(branch.target),
                _ => None,
            });
        let used_directly: rustc_hash::FxHashSet<_> = fixed.chain(branched).filter_map(|value| value.plus).collect();
        for alias in std::mem::take(&mut self.symbols.weak_references) {
            if let Definition::Equal(Value { plus: Some(target), .. }) = self.symbols[alias].definition
                && !self.symbols[target].is_defined()
                && !used_directly.contains(&target)
            {
                self.symbols[target].binding.get_or_insert(elf::STB_WEAK);
            }
        }
    }

    pub(super) fn symbol_table(&mut self, images: &[Image]) -> SymbolTable {
        let count = self.symbols.ids().len();
        let mut needed = vec![false; count];
        let in_relocations = images.iter().flat_map(|image| &image.relocations).filter_map(|it| it.symbol);
        let signatures = self.sections.all.iter().filter_map(|section| section.key.group);
        in_relocations.for_each(|id| needed[id.index()] = true);
        for id in signatures.collect::<Vec<_>>() {
            // A group's name need not be defined, and then must not ask the linker for a definition.
            if !self.symbols[id].is_defined() && !needed[id.index()] && self.symbols[id].binding.is_none() {
                self.symbols[id].definition = Definition::Equal(Value::number(0));
            }
            needed[id.index()] = true;
        }

        let mut table =
            SymbolTable { indices: vec![0; count], names: [b"\0", NAMELESS, b"\0"].concat(), ..SymbolTable::default() };
        for name in &self.lines.object_files {
            table.add(name, Sym { st_info: SymbolInfo::new(elf::STB_LOCAL, elf::STT_FILE), ..local(None, 0) });
        }
        let mut globals = Vec::new();
        for id in self.symbols.ids() {
            let entry = self.entry(id, needed[id.index()]);
            match self.check(entry, self.symbols[id].origin).flatten() {
                Some(entry) if entry.st_info.st_bind() != elf::STB_LOCAL => globals.push((id, entry)),
                Some(entry) => table.indices[id.index()] = table.add(self.name_in_file(id), entry),
                None => {}
            }
        }
        self.add_mapping_symbols(&mut table, images);
        table.locals = table.entries.len() as u32 + 1;
        for (id, entry) in globals {
            table.indices[id.index()] = table.add(self.name_in_file(id), entry);
        }
        table
    }

    fn name_in_file(&self, id: SymbolId) -> &[u8] {
        let symbol = &self.symbols[id];
        symbol.name.as_deref().unwrap_or(if symbol.kind == elf::STT_SECTION { b"" } else { NAMELESS })
    }

    fn entry(&mut self, id: SymbolId, needed: bool) -> Fallible<Option<Sym>> {
        let symbol = &self.symbols[id];
        let is_private = match symbol.name.as_deref() {
            None => symbol.kind != elf::STT_SECTION,
            Some(name) => name.starts_with(b".L") && !self.options.keep_locals || symbol.label_number().is_some(),
        };
        if !needed && (symbol.superseded || is_private && symbol.binding.is_none_or(|it| it == elf::STB_LOCAL)) {
            return Ok(None);
        }
        let (mut kind, mut size) = (symbol.kind, self.symbols.sizes.get(&id).copied());
        let mut binding: SymbolBind = symbol.binding.unwrap_or(elf::STB_LOCAL);
        let mut entry = match symbol.definition {
            Definition::Undefined if symbol.label_number().is_some() => {
                return if needed {
                    Err(format!("there is no label `{}:` after this", symbol.shown()))
                } else {
                    Ok(None)
                };
            }
            Definition::Undefined => {
                let declared = binding == elf::STB_GLOBAL || kind != elf::STT_NOTYPE || symbol.other != 0;
                if !needed && (!declared || symbol.is_weak()) {
                    return Ok(None);
                }
                binding = if symbol.is_weak() { binding } else { elf::STB_GLOBAL };
                Sym { st_shndx: SymbolSection::default(), ..local(None, 0) }
            }
            Definition::Common { alignment, .. } => {
                binding = if symbol.is_weak() { binding } else { elf::STB_GLOBAL };
                Sym { st_shndx: elf::SHN_COMMON, ..local(None, alignment) }
            }
            Definition::Label(label) => local(Some(self.sections.index_of(label)), self.sections.address(label)),
            Definition::Equal(_) | Definition::Operation(_) => {
                let flat = self.symbols.flatten(Value::symbol(id), &self.sections, Distances::AsWritten)?;
                if let Some(base) = flat.plus.filter(|&base| self.symbols[base].kind != elf::STT_SECTION) {
                    kind = if kind == elf::STT_NOTYPE { self.symbols[base].kind } else { kind };
                    size = size.or(self.symbols.sizes.get(&base).copied());
                }
                if flat.minus.is_some() || flat.plus.is_some_and(|base| self.symbols[base].position().is_none()) {
                    // Its uses name what it stands for, but other objects cannot be told that.
                    let unknown = || format!("`{}` has no value: {}", symbol.shown(), self.symbols.why_unknown(flat));
                    return if needed || binding != elf::STB_LOCAL { Err(unknown()) } else { Ok(None) };
                }
                let (section, value) = self.place_of(id);
                local(section, value)
            }
        };
        let in_tls = |section: u32| self.sections.all[section as usize].attributes.flags.contains(elf::SHF_TLS);
        if kind != elf::STT_SECTION && entry.section.is_some_and(in_tls) {
            kind = elf::STT_TLS;
        }
        (entry.st_info, entry.st_other) = (SymbolInfo::new(binding, kind), SymbolOther(symbol.other));
        if let Some((size, origin)) = size {
            let size = self.demand(size, Distances::AsWritten);
            entry.st_size = (self.check(size, origin).unwrap_or(0) as u32).into();
        }
        Ok(Some(entry))
    }

    /// `$d` marks data among code, and `$x` code; the ISA follows the `$x` wherever it changes.
    fn add_mapping_symbols(&self, table: &mut SymbolTable, images: &[Image]) {
        for (index, section) in self.sections.all.iter().enumerate() {
            let mut marks: Vec<_> = section.contents.iter().map(|&(at, it)| (self.sections.address(at), it)).collect();
            marks.sort_by_key(|&(address, _)| address);
            let ends = marks.iter().skip(1).map(|&(address, _)| address).chain([images[index].size]);
            let (mut latest, mut latest_arch) = (None, None);
            for (&(address, content), _) in marks.iter().zip(ends).filter(|((start, _), end)| start < end) {
                let name = match content {
                    _ if latest.replace(content) == Some(content) => continue,
                    Content::Data => "$d".to_owned(),
                    Content::Code(arch) if latest_arch.replace(arch) == Some(arch) => "$x".to_owned(),
                    Content::Code(arch) => format!("$x{}", self.arches[arch]),
                };
                table.add(name.as_bytes(), local(Some(index), address));
            }
        }
    }

    /// An undefined symbol that thread-local relocations name is a thread-local one.
    fn mark_thread_locals(&mut self) {
        use elf::*;
        for fixup in self.sections.subsections.iter().flat_map(|subsection| &subsection.fixups) {
            if let (FixupKind::Operand(kind, _) | FixupKind::Raw(kind), Some(id)) = (&fixup.kind, fixup.value.plus)
                && let R_RISCV_TPREL_HI20 | R_RISCV_TPREL_LO12_I | R_RISCV_TPREL_LO12_S | R_RISCV_TPREL_ADD
                | R_RISCV_TLS_GOT_HI20 | R_RISCV_TLS_GD_HI20 | R_RISCV_TLS_DTPREL32 = *kind
            {
                self.symbols[id].kind = STT_TLS;
            }
        }
    }
}
