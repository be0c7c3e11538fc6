//! Lists an ELF file's symbols as GNU nm does.

use std::fmt::Write;

use elf::abi;
use elf::symbol::Symbol;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{ElfFile, MAX_SHARING, Section, damaged_elf, open_elf};

use crate::size::Radix;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Name,
    Address,
    /// Leaves out symbols without a size.
    Size,
    Unsorted,
}

#[derive(Clone, Default)]
pub struct Options {
    pub order: Order,
    pub reverse: bool,
    /// Also file and section symbols.
    pub debugging: bool,
    /// Also the assembler's labels and mapping symbols.
    pub special: bool,
    pub only_external: bool,
    /// Only undefined symbols, or only defined ones.
    pub undefined: Option<bool>,
    pub no_weak: bool,
    pub demangle: bool,
    pub with_size: bool,
    pub only_names: bool,
    pub posix: bool,
    /// By default hexadecimal.
    pub radix: Option<Radix>,
}

struct Row<'a> {
    name: &'a [u8],
    letter: char,
    /// None if it is undefined.
    address: Option<u64>,
    size: u64,
    section: usize,
}

/// Each line begins with `prefix`, and ends with what `suffix` makes of the symbol's section and value. None if the
/// file has no symbols at all.
pub fn list(
    elf: &ElfFile,
    options: &Options,
    prefix: &str,
    suffix: impl Fn(usize, u32) -> String,
) -> Result<Option<String>> {
    let table = open_elf(elf.bytes())?.symbol_table().map_err(damaged_elf)?;
    let Some((symbols, names)) = table.filter(|(symbols, _)| symbols.len() > 1) else { return Ok(None) };
    let mut rows = Vec::new();
    let mut room = elf.bytes().len() * MAX_SHARING;
    for symbol in symbols.iter().skip(1) {
        let section = elf.sections().get(usize::from(symbol.st_shndx)).filter(|_| symbol.st_shndx < abi::SHN_ABS);
        let name = match section {
            Some(section) if symbol.st_symtype() == abi::STT_SECTION => section.name.as_bytes(),
            _ => names.get_raw(symbol.st_name as usize).map_err(damaged_elf)?,
        };
        room = room.checked_sub(name.len()).ok_or_else(|| Diagnostic::error("its symbols' names overlap too much"))?;
        if is_wanted(&symbol, name, options) {
            let base = section.filter(|_| elf.kind == abi::ET_REL).map_or(0, |section| section.address);
            let value =
                if symbol.st_shndx == abi::SHN_COMMON { symbol.st_size } else { symbol.st_value + u64::from(base) };
            let address = (!symbol.is_undefined()).then_some(value);
            rows.push(Row {
                name,
                letter: letter(&symbol, section),
                address,
                size: symbol.st_size,
                section: symbol.st_shndx.into(),
            });
        }
    }
    let compare = |a: &Row<'_>, b: &Row<'_>| match options.order {
        Order::Name => a.name.cmp(b.name),
        Order::Address => (a.address, a.name).cmp(&(b.address, b.name)),
        Order::Size => (a.size, a.name).cmp(&(b.size, b.name)),
        Order::Unsorted => std::cmp::Ordering::Equal,
    };
    rows.sort_by(|a, b| if options.reverse { compare(b, a) } else { compare(a, b) });
    let mut out = String::new();
    for row in &rows {
        // Writing to a string cannot fail.
        let _ = writeln!(
            out,
            "{prefix}{}{}",
            line(row, options),
            row.address.map_or(String::new(), |it| suffix(row.section, it as u32))
        );
    }
    Ok(Some(out))
}

fn is_wanted(symbol: &Symbol, name: &[u8], options: &Options) -> bool {
    let is_special = matches!(name, [] | b"$d" | b"$x") || name.starts_with(b"$xrv") || crate::is_temporary(name);
    let has_size = symbol.st_size > 0 && !symbol.is_undefined() && symbol.st_shndx != abi::SHN_ABS;
    (options.debugging || !matches!(symbol.st_symtype(), abi::STT_FILE | abi::STT_SECTION))
        && (options.special || !is_special)
        && (!options.only_external || symbol.st_bind() != abi::STB_LOCAL)
        && options.undefined.is_none_or(|undefined| undefined == symbol.is_undefined())
        && !(options.no_weak && symbol.st_bind() == abi::STB_WEAK)
        && (options.order != Order::Size || has_size)
}

fn letter(symbol: &Symbol, section: Option<&Section>) -> char {
    let is_object = matches!(symbol.st_symtype(), abi::STT_OBJECT | abi::STT_COMMON);
    let local = match (symbol.st_shndx, symbol.st_bind(), section) {
        (abi::SHN_COMMON, ..) => 'C',
        (abi::SHN_UNDEF, abi::STB_WEAK, _) => return if is_object { 'v' } else { 'w' },
        (abi::SHN_UNDEF, ..) => 'U',
        (_, abi::STB_WEAK, _) => return if is_object { 'V' } else { 'W' },
        (_, abi::STB_GNU_UNIQUE, _) => return 'u',
        (.., None) => 'a',
        (.., Some(section)) if section.is_executable() => 't',
        (.., Some(section)) if section.kind == abi::SHT_NOBITS => 'b',
        (.., Some(section)) if section.is_allocated() && section.is_writable() => 'd',
        (.., Some(section)) if section.is_allocated() => 'r',
        (.., Some(section)) if section.name.starts_with(".debug") => 'N',
        (.., Some(section)) if section.is_writable() => '?',
        _ => 'n',
    };
    if symbol.st_bind() == abi::STB_LOCAL { local } else { local.to_ascii_uppercase() }
}

fn line(row: &Row<'_>, options: &Options) -> String {
    let width = if options.posix { 0 } else { 8 };
    let number = |value: u64| format!("{:0>width$}", options.radix.unwrap_or(Radix::Hexadecimal).digits(value));
    let (name, letter) = (String::from_utf8_lossy(row.name), row.letter);
    let name = options.demangle.then(|| tickrv_image::demangle(&name)).flatten().map_or(name, Into::into);
    let size = if row.size > 0 { number(row.size) } else { String::new() };
    match row.address.map(number) {
        _ if options.only_names => name.into_owned(),
        None if options.posix => format!("{name} {letter}         "),
        None => format!("{:8} {letter} {name}", ""),
        Some(address) if options.posix => format!("{name} {letter} {address} {size}"),
        Some(address) if options.with_size && row.size > 0 => format!("{address} {size} {letter} {name}"),
        Some(_) if options.order == Order::Size => format!("{size} {letter} {name}"),
        Some(address) => format!("{address} {letter} {name}"),
    }
}
