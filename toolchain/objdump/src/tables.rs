//! `-t`, `-r` and `-s`.

use std::io::{self, Write};

use elf::abi;
use elf::relocation::Rela;
use object::elf::{NAMES_R_RISCV, RelocationType};

use crate::Options;
use crate::file::{File, Symbol};

const ABSOLUTE: &str = "*ABS*";

pub fn symbols(out: &mut dyn Write, file: &File, options: &Options) -> io::Result<()> {
    writeln!(out, "SYMBOL TABLE:{}", if file.symbols.len() > 1 { "" } else { "\nno symbols" })?;
    for symbol in file.symbols.iter().skip(1) {
        let entry = &symbol.entry;
        let is_common = entry.st_shndx == abi::SHN_COMMON;
        let section = match symbol.section {
            Some(index) => &file.sections[index].name,
            None if entry.is_undefined() => "*UND*",
            None if is_common => "*COM*",
            None => ABSOLUTE,
        };
        let is_special = symbol.name.is_empty() || symbol.is_mapping() || symbol.is_private();
        if !options.selects(section) || is_special && !options.special_symbols {
            continue;
        }
        // A common symbol's value is its alignment.
        let (value, size) =
            if is_common { (entry.st_size, entry.st_value) } else { (symbol.address.into(), entry.st_size) };
        write!(out, "{value:08x} {} {section}\t{size:08x}", String::from_iter(letters(symbol)))?;
        match ["", " .internal", " .hidden", " .protected"].get(usize::from(entry.st_other)) {
            Some(visibility) => writeln!(out, "{visibility} {}", symbol.name)?,
            None => writeln!(out, " {:#04x} {}", entry.st_other, symbol.name)?,
        }
    }
    writeln!(out, "\n")
}

fn letters(symbol: &Symbol) -> [char; 7] {
    let entry = &symbol.entry;
    let scope = match entry.st_bind() {
        abi::STB_LOCAL => 'l',
        abi::STB_GLOBAL if !entry.is_undefined() && entry.st_shndx != abi::SHN_COMMON => 'g',
        abi::STB_GNU_UNIQUE => 'u',
        _ => ' ',
    };
    let [indirect, debugging, kind] = match entry.st_symtype() {
        abi::STT_FUNC => [' ', ' ', 'F'],
        abi::STT_OBJECT | abi::STT_COMMON => [' ', ' ', 'O'],
        abi::STT_FILE => [' ', 'd', 'f'],
        abi::STT_SECTION => [' ', 'd', ' '],
        abi::STT_GNU_IFUNC => ['i', ' ', ' '],
        _ => [' '; 3],
    };
    [scope, if entry.st_bind() == abi::STB_WEAK { 'w' } else { ' ' }, ' ', ' ', indirect, debugging, kind]
}

/// A relocation's type, its symbol, and the sign and size of its addend if it has one.
pub fn describe<'a>(file: &'a File, relocation: &Rela) -> (&'static str, &'a str, Option<(char, u64)>) {
    let kind = NAMES_R_RISCV.name(RelocationType(relocation.r_type)).unwrap_or("*unknown*");
    let symbol = file.symbols.get(relocation.r_sym as usize).filter(|_| relocation.r_sym != 0);
    let addend = relocation.r_addend;
    let addend = (addend != 0).then_some((if addend < 0 { '-' } else { '+' }, addend.unsigned_abs()));
    (kind, symbol.map_or(ABSOLUTE, |symbol| &symbol.name), addend)
}

pub fn relocations(out: &mut dyn Write, file: &File, options: &Options) -> io::Result<()> {
    let (start, stop) = (options.start_address.unwrap_or(0), options.stop_address.unwrap_or(u32::MAX));
    for (index, section) in file.selected(options).filter(|(_, section)| section.has_relocations()) {
        writeln!(out, "RELOCATION RECORDS FOR [{}]:\nOFFSET   TYPE              VALUE", section.name)?;
        for relocation in file.relocations(index).filter(|it| (start..=stop).contains(&(it.r_offset as u32))) {
            let (kind, symbol, addend) = describe(file, &relocation);
            write!(out, "{:08x} {kind:16}  {symbol}", relocation.r_offset)?;
            match addend {
                Some((sign, size)) => writeln!(out, "{sign}{size:#010x}")?,
                None => writeln!(out)?,
            }
        }
        writeln!(out, "\n")?;
    }
    Ok(())
}

/// Appends the low `count` hexadecimal digits of `value`. Most of a listing is these, and `write!` is slow at them.
pub fn push_hex(line: &mut Vec<u8>, value: u64, count: u32) {
    line.extend((0..count).rev().map(|place| b"0123456789abcdef"[(value >> (4 * place)) as usize & 15]));
}

pub fn hex_digits(value: u32) -> u32 {
    value.checked_ilog2().unwrap_or(0) / 4 + 1
}

pub fn as_text(bytes: &[u8]) -> impl Iterator<Item = u8> {
    bytes.iter().map(|&byte| if (b' '..=b'~').contains(&byte) { byte } else { b'.' })
}

pub fn contents(out: &mut dyn Write, file: &File, options: &Options) -> io::Result<()> {
    const ROW: usize = 16;
    let mut line = Vec::new();
    for (_, section) in file.selected(options) {
        let range = options.selected_range(section);
        let Some(bytes) = section.bytes.get(range.clone()).filter(|bytes| !bytes.is_empty()) else { continue };
        writeln!(out, "Contents of section {}:", section.name)?;
        let digits = hex_digits(section.at(range.start).max(section.at(range.end - 1))).max(4);
        for (row, offset) in bytes.chunks(ROW).zip(range.step_by(ROW)) {
            line.clear();
            line.push(b' ');
            push_hex(&mut line, section.at(offset).into(), digits);
            for column in 0..ROW {
                line.extend((column == 0 || (offset + column) % 4 == 0).then_some(b' '));
                match row.get(column) {
                    Some(&byte) => push_hex(&mut line, byte.into(), 2),
                    None => line.extend(b"  "),
                }
            }
            line.extend(if offset % 4 == 0 { &b"  "[..] } else { b" " });
            line.extend(as_text(row).chain(std::iter::repeat(b' ')).take(ROW));
            line.push(b'\n');
            out.write_all(&line)?;
        }
    }
    Ok(())
}
