//! Which symbol names an address.

use std::cmp::Reverse;

use elf::abi;

use crate::Options;
use crate::file::{File, Symbol};
use crate::tables::{hex_digits, push_hex};

pub struct Addresses<'a> {
    file: &'a File<'a>,
    options: &'a Options,
    /// By address, and of those at one address the best first.
    all: Vec<&'a Symbol<'a>>,
    by_section: Vec<Vec<&'a Symbol<'a>>>,
    /// Whether any symbol has an address, even one that names nothing.
    has_symbols: bool,
    /// Then sections overlap, and only a section's own symbols can name what is in it.
    overlaps: bool,
}

/// The best of the last symbols at or below `address`, or else the first above it.
fn nearest<'a>(sorted: &[&'a Symbol<'a>], address: u32) -> Option<&'a Symbol<'a>> {
    let below = &sorted[..sorted.partition_point(|symbol| symbol.address <= address)];
    let first = below.last().map_or(0, |last| below.partition_point(|symbol| symbol.address < last.address));
    sorted.get(first).copied()
}

fn rank<'a>(symbol: &'a Symbol) -> impl Ord + 'a {
    let (name, binding) = (&*symbol.name, symbol.entry.st_bind());
    let is_file = name.len() > 2 && (name.ends_with(".o") || name.ends_with(".a"));
    let kinds = [is_file, !symbol.is(abi::STT_FUNC), !symbol.is(abi::STT_OBJECT)];
    let scope = [binding == abi::STB_LOCAL, binding != abi::STB_GLOBAL];
    (kinds, scope, Reverse(symbol.entry.st_size), name.starts_with('.'), name)
}

impl<'a> Addresses<'a> {
    pub fn new(file: &'a File<'a>, options: &'a Options) -> Self {
        let mut placed = file.symbols.iter().filter(|symbol| {
            let has_address = !symbol.entry.is_undefined() && symbol.entry.st_shndx != abi::SHN_COMMON;
            has_address && !symbol.name.is_empty() && !symbol.is(abi::STT_FILE) && !symbol.is(abi::STT_SECTION)
        });
        let mut all: Vec<&Symbol> = placed.clone().filter(|it| !it.is_mapping() && it.name != ".L0 ").collect();
        all.sort_unstable_by(|a, b| a.address.cmp(&b.address).then_with(|| rank(a).cmp(&rank(b))));
        let mut by_section = vec![Vec::new(); file.sections.len()];
        for &symbol in &all {
            symbol.section.into_iter().for_each(|section| by_section[section].push(symbol));
        }
        Self { file, options, all, by_section, has_symbols: placed.next().is_some(), overlaps: file.has_relocations() }
    }

    pub fn in_section(&self, section: usize) -> &[&'a Symbol<'a>] {
        &self.by_section[section]
    }

    pub fn nearest_in(&self, section: usize, address: u32) -> Option<&'a Symbol<'a>> {
        nearest(&self.by_section[section], address)
    }

    /// Appends an address that code in `section` refers to, with its name.
    pub fn push(&self, line: &mut Vec<u8>, section: usize, address: u32, padded: bool) {
        if !self.has_symbols {
            if !self.options.no_addresses {
                line.extend(b"0x");
                push_hex(line, address.into(), if padded { 8 } else { hex_digits(address) });
            }
            return;
        }
        let (own, current) = (self.nearest_in(section, address), &self.file.sections[section]);
        let symbol = match nearest(&self.all, address) {
            _ if self.overlaps && address.wrapping_sub(current.address) < current.size => own,
            any => own.filter(|own| any.is_some_and(|any| any.address == own.address)).or(any),
        };
        self.push_with(line, section, symbol, address, padded);
    }

    /// Appends `address <symbol+offset>`. Without a symbol, the section's name serves.
    pub fn push_with(&self, line: &mut Vec<u8>, section: usize, symbol: Option<&Symbol>, address: u32, padded: bool) {
        if !self.options.no_addresses {
            push_hex(line, address.into(), if padded { 8 } else { hex_digits(address) });
            line.push(b' ');
        }
        let section = &self.file.sections[section];
        let (name, base) = symbol.map_or((&section.name, section.address), |symbol| (&symbol.name, symbol.address));
        line.push(b'<');
        line.extend(name.as_bytes());
        if address != base {
            line.extend(if address > base { b"+0x" } else { b"-0x" });
            push_hex(line, address.abs_diff(base).into(), hex_digits(address.abs_diff(base)));
        }
        line.push(b'>');
    }
}
