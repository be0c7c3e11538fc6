//! `-g`, `-r` and `-s`.

use std::io::{self, Write};

use elf::abi;
use elf::endian::LittleEndian;
use elf::file::Class;
use elf::relocation::RelaIterator;
use object::elf::{NAMES_R_RISCV, RelocationType};

use super::{Listing, entries};
use crate::tables::{hex_digits, push_hex};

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
        let mut line = Line::default();
        for index in tables {
            let (name, offset, count) =
                (self.name(index), self.sections[index].sh_offset, entries(self.bytes(index).len() / 12));
            writeln!(out, "\nRelocation section '{name}' at offset {offset:#x} contains {count}:\n{heading}")?;
            for it in RelaIterator::new(LittleEndian, Class::ELF32, self.bytes(index)) {
                line.hex(it.r_offset, 8).text("  ").hex((it.r_sym << 8 | it.r_type).into(), 8).text(" ");
                match NAMES_R_RISCV.name(RelocationType(it.r_type)) {
                    Some(kind) => line.left(&kind[..kind.len().min(most)], width),
                    None => line.left(&format!("unrecognized: {:x}", it.r_type), 21),
                };
                match self.file.symbols.get(it.r_sym as usize).filter(|_| it.r_sym != 0) {
                    Some(symbol) => {
                        let name = self.symbol_name(if symbol.name.is_empty() { "<null>" } else { &symbol.name }, 22);
                        line.text(" ").hex(symbol.entry.st_value, 8).text("   ").text(&name);
                        line.text(if it.r_addend < 0 { " - " } else { " + " })
                    }
                    None => line.left("", 12).text(if it.r_addend < 0 { "-" } else { "" }),
                };
                let addend = it.r_addend.unsigned_abs();
                line.hex(addend, hex_digits(addend as u32)).end(out)?;
            }
        }
        Ok(())
    }

    pub(super) fn symbols(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(table) = self.of_kind(abi::SHT_SYMTAB).next() else { return Ok(()) };
        writeln!(out, "\nSymbol table '{}' contains {}:", self.name(table), entries(self.file.symbols.len()))?;
        writeln!(out, "   Num:    Value  Size Type    Bind   Vis      Ndx Name")?;
        let mut line = Line::default();
        for (number, symbol) in self.file.symbols.iter().enumerate() {
            let entry = &symbol.entry;
            let name_in = |names: &[&'static str], value: u8, gnu| {
                names.get(usize::from(value)).copied().unwrap_or(if value == GNU_EXTENSION { gnu } else { "<unknown>" })
            };
            let (kind, binding) =
                (name_in(&KINDS, entry.st_symtype(), "IFUNC"), name_in(&BINDINGS, entry.st_bind(), "UNIQUE"));
            line.decimal(number as u64, 6).text(": ").hex(entry.st_value, 8).text(" ");
            match entry.st_size {
                size @ ..100_000 => line.decimal(size, 5),
                size => line.text("0x").hex(size, hex_digits(size as u32)),
            };
            line.text(" ")
                .left(kind, 7)
                .text(" ")
                .left(binding, 6)
                .text(" ")
                .left(VISIBILITIES[usize::from(entry.st_vis())], 7);
            line.text(if entry.st_other & VARIANT_CC == 0 { " " } else { " [VARIANT_CC]  " });
            match (entry.st_shndx, symbol.section) {
                (abi::SHN_UNDEF, _) => line.text(" UND"),
                (abi::SHN_ABS, _) => line.text(" ABS"),
                (abi::SHN_COMMON, _) => line.text(" COM"),
                (index, section) => line.decimal(section.unwrap_or(index.into()) as u64, 4),
            };
            line.text(" ").text(&self.symbol_name(&symbol.name, 21)).end(out)?;
        }
        Ok(())
    }
}

/// A row of a long table, where `write!` would take most of the time.
#[derive(Default)]
struct Line(Vec<u8>);

impl Line {
    fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    fn left(&mut self, text: &str, width: usize) -> &mut Self {
        let end = self.0.len() + width.max(text.len());
        self.text(text).0.resize(end, b' ');
        self
    }

    fn hex(&mut self, value: u64, digits: u32) -> &mut Self {
        push_hex(&mut self.0, value, digits);
        self
    }

    fn decimal(&mut self, mut value: u64, width: usize) -> &mut Self {
        let digits = value.checked_ilog10().unwrap_or(0) as usize + 1;
        for digit in self.left("", width.max(digits)).0.iter_mut().rev().take(digits) {
            (*digit, value) = (b'0' + (value % 10) as u8, value / 10);
        }
        self
    }

    fn end(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.0.push(b'\n');
        out.write_all(&self.0).map(|()| self.0.clear())
    }
}
