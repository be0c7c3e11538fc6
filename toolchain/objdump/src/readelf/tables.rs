//! `-g`, `-r` and `-s`.

use std::io::{self, Write};

use elf::abi;
use elf::endian::LittleEndian;
use elf::file::Class;
use elf::relocation::RelaIterator;
use object::elf::{NAMES_R_RISCV, RelocationType};

use super::{Listing, entries};

const KINDS: [&str; 7] = ["NOTYPE", "OBJECT", "FUNC", "SECTION", "FILE", "COMMON", "TLS"];
const BINDINGS: [&str; 3] = ["LOCAL", "GLOBAL", "WEAK"];
const VISIBILITIES: [&str; 4] = ["DEFAULT", "INTERNAL", "HIDDEN", "PROTECTED"];
/// The number of both GNU's indirect functions and its unique binding.
const GNU_EXTENSION: u8 = 10;
const VARIANT_CC: u8 = 0x80;

impl Listing<'_> {
    pub(super) fn groups(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.of_kind(abi::SHT_GROUP).next().is_none() {
            return writeln!(out, "\nThere are no section groups in this file.");
        }
        for index in self.of_kind(abi::SHT_GROUP) {
            let mut words = self.bytes(index).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            let kind = if words.next() == Some(1) { "COMDAT " } else { "" };
            let signature =
                self.file.symbols.get(self.sections[index].sh_info as usize).map_or("<corrupt>", |it| &it.name);
            let (name, count) = (self.name(index), words.len());
            writeln!(out, "\n{kind}group section [{index:5}] `{name}' [{signature}] contains {count} sections:")?;
            writeln!(out, "   [Index]    Name")?;
            words.try_for_each(|member| writeln!(out, "   [{member:5}]   {}", self.name(member as usize)))?;
        }
        Ok(())
    }

    pub(super) fn relocations(&self, out: &mut dyn Write) -> io::Result<()> {
        let tables: Vec<usize> = self.of_kind(abi::SHT_RELA).filter(|&index| !self.bytes(index).is_empty()).collect();
        if tables.is_empty() {
            return writeln!(out, "\nThere are no relocations in this file.");
        }
        let (heading, width, most) = match self.options.wide {
            true => (" Offset     Info    Type                Sym. Value  Symbol's Name + Addend", 22, 64),
            false => (" Offset     Info    Type            Sym.Value  Sym. Name + Addend", 17, 17),
        };
        for index in tables {
            let (name, offset, count) =
                (self.name(index), self.sections[index].sh_offset, entries(self.bytes(index).len() / 12));
            writeln!(out, "\nRelocation section '{name}' at offset {offset:#x} contains {count}:\n{heading}")?;
            for it in RelaIterator::new(LittleEndian, Class::ELF32, self.bytes(index)) {
                write!(out, "{:08x}  {:08x} ", it.r_offset, it.r_sym << 8 | it.r_type)?;
                match NAMES_R_RISCV.name(RelocationType(it.r_type)) {
                    Some(kind) => write!(out, "{kind:width$.most$}")?,
                    None => write!(out, "unrecognized: {:<7x}", it.r_type)?,
                }
                let (is_negative, addend) = (it.r_addend < 0, it.r_addend.unsigned_abs());
                match self.file.symbols.get(it.r_sym as usize).filter(|_| it.r_sym != 0) {
                    Some(symbol) => {
                        let name = self.symbol_name(if symbol.name.is_empty() { "<null>" } else { &symbol.name }, 22);
                        let sign = if is_negative { '-' } else { '+' };
                        writeln!(out, " {:08x}   {name} {sign} {addend:x}", symbol.entry.st_value)?;
                    }
                    None => writeln!(out, "{:12}{}{addend:x}", "", if is_negative { "-" } else { "" })?,
                }
            }
        }
        Ok(())
    }

    pub(super) fn symbols(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(table) = self.of_kind(abi::SHT_SYMTAB).next() else { return Ok(()) };
        writeln!(out, "\nSymbol table '{}' contains {}:", self.name(table), entries(self.file.symbols.len()))?;
        writeln!(out, "   Num:    Value  Size Type    Bind   Vis      Ndx Name")?;
        for (number, symbol) in self.file.symbols.iter().enumerate() {
            let entry = &symbol.entry;
            let name_in = |names: &[&'static str], value: u8, gnu| {
                names.get(usize::from(value)).copied().unwrap_or(if value == GNU_EXTENSION { gnu } else { "<unknown>" })
            };
            let (kind, binding) =
                (name_in(&KINDS, entry.st_symtype(), "IFUNC"), name_in(&BINDINGS, entry.st_bind(), "UNIQUE"));
            write!(out, "{number:6}: {:08x} ", entry.st_value)?;
            match entry.st_size {
                size @ ..100_000 => write!(out, "{size:5}")?,
                size => write!(out, "{size:#x}")?,
            }
            let convention = if entry.st_other & VARIANT_CC == 0 { "" } else { " [VARIANT_CC] " };
            write!(out, " {kind:7} {binding:6} {:7}{convention} ", VISIBILITIES[usize::from(entry.st_vis())])?;
            match (entry.st_shndx, symbol.section) {
                (abi::SHN_UNDEF, _) => write!(out, " UND")?,
                (abi::SHN_ABS, _) => write!(out, " ABS")?,
                (abi::SHN_COMMON, _) => write!(out, " COM")?,
                (index, section) => write!(out, "{:4}", section.unwrap_or(index.into()))?,
            }
            writeln!(out, " {}", self.symbol_name(&symbol.name, 21))?;
        }
        Ok(())
    }
}
