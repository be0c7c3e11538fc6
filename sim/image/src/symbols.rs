//! Symbols, read in place from the file when they are asked for: a run that needs none pays for none.

use std::fmt;

use elf::abi;
use elf::endian::LittleEndian;
use elf::file::Class;
use elf::symbol::SymbolTable;

use crate::{ElfFile, demangle};

/// Longer names count as damage. This bounds the search for a name's end.
const MAX_NAME_BYTES: usize = 4096;
/// Past this total, names stay mangled.
const MAX_DEMANGLED_BYTES: usize = 64 << 20;

/// In rising order of how well the symbol names its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolKind {
    Label,
    Object,
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    /// As the source spells it: demangled, if it is from C++ or Rust.
    pub name: &'a str,
    /// As the file has it.
    pub linkage_name: &'a str,
    pub address: u32,
    pub size: u32,
    pub kind: SymbolKind,
    /// Global or weak.
    pub global: bool,
    /// An index of [`ElfFile::sections`]; none for an absolute symbol.
    pub section: Option<usize>,
}

/// An address, as a symbol and the distance from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub symbol: Symbol<'a>,
    pub offset: u32,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            0 => f.write_str(self.symbol.name),
            offset => write!(f, "{}+{offset:#x}", self.symbol.name),
        }
    }
}

struct Table<'a> {
    elf: &'a ElfFile,
    entries: SymbolTable<'a, LittleEndian>,
    names: &'a [u8],
}

impl<'a> Table<'a> {
    fn of(elf: &'a ElfFile) -> Self {
        let section = elf.symbol_section.map(|index| &elf.sections()[index]);
        let names = section.and_then(|section| elf.sections().get(section.link as usize));
        let [entries, names] = [section, names].map(|section| section.map_or(&[][..], |it| elf.contents(it)));
        Self { elf, entries: SymbolTable::new(LittleEndian, Class::ELF32, entries), names }
    }

    /// The bytes from a symbol's name to the end of the string table.
    fn name_onwards(&self, entry: &elf::symbol::Symbol) -> &'a [u8] {
        self.names.get(entry.st_name as usize..).unwrap_or_default()
    }

    fn get(&self, index: usize) -> Option<Symbol<'a>> {
        let symbol = self.get_mangled(index)?;
        if !symbol.name.starts_with("_Z") && !symbol.name.starts_with("_R") {
            return Some(symbol);
        }
        let plain = self.elf.demangled.get_or_init(|| {
            let names = (0..self.entries.len()).filter_map(|it| Some((it, demangle(self.get_mangled(it)?.name)?)));
            let mut room = MAX_DEMANGLED_BYTES;
            names.take_while(|(_, name)| room.checked_sub(name.len()).map(|left| room = left).is_some()).collect()
        });
        Some(Symbol { name: plain.get(&index).map_or(symbol.name, String::as_str), ..symbol })
    }

    /// None for what has no address or no name. A thread-local symbol's value is an offset, not an address.
    fn get_mangled(&self, index: usize) -> Option<Symbol<'a>> {
        let entry = self.entries.get(index).ok().filter(|entry| !entry.is_undefined())?;
        let kind = match entry.st_symtype() {
            abi::STT_NOTYPE => SymbolKind::Label,
            abi::STT_OBJECT => SymbolKind::Object,
            abi::STT_FUNC => SymbolKind::Function,
            _ => return None,
        };
        let name = self.name_onwards(&entry);
        let name = std::ffi::CStr::from_bytes_until_nul(&name[..name.len().min(MAX_NAME_BYTES)]).ok()?;
        let name = name.to_str().ok().filter(|name| !name.is_empty())?;
        Some(Symbol {
            name,
            linkage_name: name,
            address: entry.st_value as u32,
            size: entry.st_size as u32,
            kind,
            global: entry.st_bind() != abi::STB_LOCAL,
            section: (entry.st_shndx != abi::SHN_ABS).then_some(entry.st_shndx.into()),
        })
    }
}

impl ElfFile {
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        let table = Table::of(self);
        (0..table.entries.len()).filter_map(move |index| table.get(index))
    }

    /// By its name in the file or, if it has `::` or `(`, in the source.
    pub fn symbol(&self, name: &str) -> Option<Symbol<'_>> {
        let (table, may_be_mangled) = (Table::of(self), name.contains([':', '(']));
        (table.entries.iter().enumerate())
            .filter(|(_, entry)| may_be_mangled || table.name_onwards(entry).starts_with(name.as_bytes()))
            .filter_map(|(index, _)| table.get(index).filter(|it| it.name == name || it.linkage_name == name))
            .min_by_key(|symbol| !symbol.global)
    }

    /// The nearest symbol at or below `address` in the same section, unless that symbol's size says that it ends sooner.
    pub fn symbol_at(&self, address: u32) -> Option<Location<'_>> {
        let table = Table::of(self);
        let sorted = self.by_address.get_or_init(|| self.sort_by_address(&table));
        let &(_, index) = sorted[..sorted.partition_point(|&(start, _)| start <= address)].last()?;
        let symbol = table.get(index)?;
        let offset = address - symbol.address;
        let in_section = self.sections()[symbol.section?].range().contains(&address.into());
        (in_section && (symbol.size == 0 || offset < symbol.size)).then_some(Location { symbol, offset })
    }

    /// Of symbols at one address, the best comes last.
    fn sort_by_address(&self, table: &Table<'_>) -> Vec<(u32, usize)> {
        let mut places: Vec<(Symbol<'_>, usize)> = (0..table.entries.len())
            .filter_map(|index| Some((table.get(index).filter(|symbol| self.names_a_place(symbol))?, index)))
            .collect();
        // Linker scripts' marks, such as `__data_start`, share addresses with the names that people chose.
        // Of a function's aliases, such as `printf` and `iprintf`, the shortest is the plain one.
        places.sort_by_key(|(it, _)| {
            let brevity = (it.kind == SymbolKind::Function).then_some(std::cmp::Reverse(it.name.len()));
            (it.address, it.size > 0, it.kind, !it.name.starts_with("__"), it.global, brevity)
        });
        places.into_iter().map(|(symbol, index)| (symbol.address, index)).collect()
    }

    fn names_a_place(&self, symbol: &Symbol<'_>) -> bool {
        let is_mapping = symbol.name == "$d" || symbol.name.starts_with("$d.") || symbol.name.starts_with("$x");
        let section = symbol.section.and_then(|index| self.sections().get(index));
        !is_mapping
            && !symbol.name.starts_with(".L")
            && symbol.name != "__global_pointer$"
            && section.is_some_and(|it| it.occupies_memory() && it.range().contains(&symbol.address.into()))
    }
}
