//! The output's symbol table.

use cranelift_entity::SecondaryMap;
use elf::abi;
use object::elf as raw;
use object::write::elf::Sym;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_object::is_temporary;

use super::MAX_FILE_SIZE;
use super::elf_file::encoder;
use crate::Link;
use crate::input::{GlobalId, Properties, Symbol, SymbolRef, SymbolSection};
use crate::layout::{OutputId, Target};
use crate::script::{Expression, Unary};

/// A string table.
pub struct Strings(pub Vec<u8>);

impl Default for Strings {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Strings {
    pub fn add(&mut self, name: &[u8]) -> u32 {
        let offset = self.0.len() as u32;
        self.0.extend_from_slice(name);
        self.0.push(0);
        offset
    }
}

#[derive(Default)]
pub struct SymbolTable {
    pub entries: Vec<u8>,
    pub names: Strings,
    pub locals: u32,
    count: u32,
    /// The header index of each output section; 0 if it is not in the file.
    indices: SecondaryMap<OutputId, u32>,
    /// The allocated sections by address.
    by_address: Vec<(u64, u32)>,
}

struct Entry<'n> {
    name: &'n [u8],
    address: u64,
    size: u32,
    kind: u8,
    binding: u8,
    other: u8,
    section: Option<u32>,
}

impl SymbolTable {
    fn add(&mut self, entry: &Entry<'_>) -> Result<()> {
        let symbol = Sym {
            section: entry.section,
            st_name: if entry.name.is_empty() { 0 } else { self.names.add(entry.name) },
            st_info: raw::SymbolInfo(entry.binding << 4 | entry.kind),
            st_other: raw::SymbolOther(entry.other),
            st_shndx: raw::SHN_ABS,
            st_value: entry.address & u64::from(u32::MAX),
            st_size: entry.size.into(),
        };
        encoder().symbol(&mut self.entries, &symbol);
        self.count += 1;
        if self.names.0.len() as u64 > MAX_FILE_SIZE {
            return Err(Diagnostic::error(format!("the symbols' names come to more than {} MiB", MAX_FILE_SIZE >> 20)));
        }
        Ok(())
    }

    /// The section in or after which an address lies, for a symbol that has none of its own.
    fn section_near(&self, address: u64) -> Option<u32> {
        let after = self.by_address.partition_point(|&(start, _)| start <= address);
        self.by_address.get(after.saturating_sub(1)).map(|&(_, index)| index)
    }
}

impl Link<'_> {
    pub(super) fn is_retained(&self, name: &[u8]) -> bool {
        self.retained_symbols.as_ref().is_none_or(|names| names.contains(name))
    }

    pub(super) fn symbol_table(&self, outputs: &[OutputId]) -> Result<SymbolTable> {
        let mut table = SymbolTable { count: 1, ..SymbolTable::default() };
        encoder().null_symbol(&mut table.entries);
        let blank = Entry {
            name: b"",
            address: 0,
            size: 0,
            kind: abi::STT_FILE,
            binding: abi::STB_LOCAL,
            other: 0,
            section: None,
        };
        for (index, &id) in (1..).zip(outputs) {
            let output = &self.layout.outputs[id];
            table.indices[id] = index;
            if output.is_allocated() && !output.properties.has(Properties::THREAD_LOCAL) {
                table.by_address.push((output.address, index));
            }
            table.add(&Entry { address: output.address, kind: abi::STT_SECTION, section: Some(index), ..blank })?;
        }
        table.by_address.sort_unstable();

        for (object, file) in self.objects.iter().filter(|_| !self.options.discard_locals) {
            let mut file_name = Some(file.name.rsplit('/').next().unwrap_or_default().as_bytes());
            for (index, symbol) in file.symbols.iter().enumerate().filter(|(_, symbol)| symbol.global.is_none()) {
                let name = file.symbol_name(symbol);
                if symbol.kind == abi::STT_FILE {
                    file_name = None;
                } else if symbol.kind == abi::STT_SECTION
                    || symbol.section == SymbolSection::Undefined
                    || !self.is_retained(name)
                    || name.is_empty()
                    || is_temporary(name) && !self.options.keep_temporaries
                {
                    continue;
                }
                let Some(entry) =
                    self.entry_for(name, Some(symbol), self.target(SymbolRef { object, index }, 0), &table)
                else {
                    continue;
                };
                if let Some(name) = file_name.take() {
                    table.add(&Entry { name, ..blank })?;
                }
                table.add(&entry)?;
            }
        }
        let globals = self.globals.all.keys().filter_map(|id| self.global_entry(id, &table));
        let globals = globals.filter(|entry| self.is_retained(entry.name));
        let (locals, globals): (Vec<_>, Vec<_>) = globals.partition(|entry| entry.binding == abi::STB_LOCAL);
        locals.first().map(|_| &blank).into_iter().chain(&locals).try_for_each(|entry| table.add(entry))?;
        table.locals = table.count;
        globals.iter().try_for_each(|entry| table.add(entry))?;
        Ok(table)
    }

    fn entry_for<'n>(
        &self,
        name: &'n [u8],
        symbol: Option<&Symbol>,
        target: Target,
        table: &SymbolTable,
    ) -> Option<Entry<'n>> {
        let Target::At { address, output, .. } = target else { return None };
        let section =
            output.and_then(|id| Some(table.indices[id]).filter(|&it| it != 0).or(table.section_near(address)));
        let (size, kind, binding, other) = symbol.map_or((0, abi::STT_NOTYPE, abi::STB_GLOBAL, 0), |symbol| {
            (
                self.size_of(symbol),
                if symbol.kind == abi::STT_COMMON { abi::STT_OBJECT } else { symbol.kind },
                symbol.binding,
                symbol.other,
            )
        });
        let address = if kind == abi::STT_TLS { self.thread_offset(address) } else { address };
        Some(Entry { name, address, size, kind, binding, other, section })
    }

    fn global_entry(&self, id: GlobalId, table: &SymbolTable) -> Option<Entry<'_>> {
        let global = &self.globals[id];
        let definition = global.definition.map(|it| self.symbol(it));
        let mut entry = self.entry_for(global.name.as_bytes(), definition, self.global_target(id), table)?;
        if let Some(script) = global.script {
            entry.binding = abi::STB_GLOBAL;
            entry.kind = script.alias_of.map_or(entry.kind, |it| self.symbol(it).kind);
            if entry.section.is_none() && script.by.is_some_and(|it| follows_dot(&it.value)) {
                entry.section = table.section_near(entry.address);
            }
        }
        if global.is_hidden && global.script.is_some() {
            entry.binding = abi::STB_LOCAL;
        }
        Some(entry)
    }
}

/// A symbol set from the location counter between output sections is an address in the program, not a constant.
fn follows_dot(value: &Expression<'_>) -> bool {
    let (mut dot, mut absolute) = (false, false);
    value.visit(&mut |part| {
        dot |= matches!(part, Expression::Dot | Expression::Unary(Unary::AlignDot, _));
        absolute |= matches!(part, Expression::Unary(Unary::Absolute, _));
    });
    dot && !absolute
}
