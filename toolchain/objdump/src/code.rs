//! `-d`: walks each section from symbol to symbol, and lays out its lines.

use std::io::{self, Write};
use std::ops::Range;

use elf::abi;
use elf::relocation::Rela;
use tickrv_isa::Isa;

use crate::Options;
use crate::addresses::Addresses;
use crate::file::{File, Section, Symbol};
use crate::instructions::{Instructions, Item, little_endian};
use crate::locator::{DebugSections, Locator};
use crate::source::Source;
use crate::tables::{as_text, describe, hex_digits, push_hex};

/// So many zeros are shown as `...`, and so are fewer than `LEAST_FINAL_ZEROS` that come last.
const LEAST_ZEROS: usize = 8;
const LEAST_FINAL_ZEROS: usize = 3;
const OBJECT_ROW: usize = 16;

struct Listing<'a> {
    out: &'a mut dyn Write,
    file: &'a File<'a>,
    options: &'a Options,
    addresses: Addresses<'a>,
    instructions: Instructions<'a>,
    source: Option<Source<'a>>,
    section: usize,
    /// Those of the section that have not been shown, the last first.
    relocations: Vec<Rela>,
    /// An object's bytes are grouped as those of the latest instruction were.
    group: usize,
    line: Vec<u8>,
    text: Vec<u8>,
}

pub fn disassemble(out: &mut dyn Write, file: &File, isa: &Isa, options: &Options) -> io::Result<()> {
    let debug = (options.source || options.line_numbers).then(|| DebugSections::new(file));
    let locator = debug.as_ref().map(|debug| Locator::new(file, debug, options.line_numbers, options.demangle));
    let mut listing = Listing {
        out,
        file,
        options,
        addresses: Addresses::new(file, options),
        instructions: Instructions::new(file, isa, options),
        source: locator.map(|locator| Source::new(locator, options)),
        section: 0,
        relocations: Vec::new(),
        group: 1,
        line: Vec::new(),
        text: Vec::new(),
    };
    for (index, section) in file.selected(options) {
        let is_code = section.has(abi::SHF_EXECINSTR) && section.has_contents();
        if (is_code || options.disassemble_all || !options.sections.is_empty())
            && !options.selected_range(section).is_empty()
        {
            listing.section = index;
            listing.section()?;
        }
    }
    Ok(())
}

impl<'a> Listing<'a> {
    fn current(&self) -> &'a Section<'a> {
        &self.file.sections[self.section]
    }

    fn end_line(&mut self) -> io::Result<()> {
        self.line.push(b'\n');
        self.out.write_all(&self.line).map(|()| self.line.clear())
    }

    fn offset_of(&self, symbol: &Symbol) -> usize {
        symbol.address.saturating_sub(self.current().address) as usize
    }

    /// What `--disassemble=NAME` covers in this section.
    fn extent(&self, name: &str) -> Option<Range<usize>> {
        let symbols = self.addresses.in_section(self.section);
        let symbol = symbols.iter().find(|symbol| symbol.name == name)?;
        let (start, is_function) = (self.offset_of(symbol), symbol.is(abi::STT_FUNC));
        if is_function && symbol.entry.st_size > 0 {
            return Some(start..start + symbol.entry.st_size as usize);
        }
        let ends = |next: &Symbol| if is_function { next.is(abi::STT_FUNC) } else { !next.is_private() };
        let next = symbols.iter().find(|next| next.address > symbol.address && ends(next));
        Some(start..next.map_or(usize::MAX, |next| self.offset_of(next)))
    }

    fn section(&mut self) -> io::Result<()> {
        let (section, options) = (self.current(), self.options);
        writeln!(self.out, "\nDisassembly of section {}:", section.name)?;
        let Range { mut start, mut end } = options.selected_range(section);
        if let Some(name) = &options.only_symbol {
            let extent = self.extent(name).unwrap_or_default();
            (start, end) = (start.max(extent.start), end.min(extent.end));
        }
        self.relocations.clear();
        if options.relocations {
            self.relocations.extend(self.file.relocations(self.section).filter(|it| it.r_offset >= start as u64));
            self.relocations.sort_by_key(|relocation| relocation.r_offset);
            self.relocations.reverse();
        }
        while start < end {
            let address = section.at(start);
            let symbol = self.addresses.nearest_in(self.section, address);
            if !options.prefix_addresses {
                self.line.push(b'\n');
                self.addresses.push_with(&mut self.line, self.section, symbol, address, true);
                self.line.push(b':');
                self.end_line()?;
            }
            let symbols = self.addresses.in_section(self.section);
            let next = symbols.get(symbols.partition_point(|symbol| symbol.address <= address));
            let stop = next.map(|next| self.offset_of(next)).filter(|&stop| stop > start).unwrap_or(end).min(end);
            let is_object = symbol.is_some_and(|symbol| symbol.address <= address && symbol.is(abi::STT_OBJECT));
            self.stretch(start..stop, is_object && !options.disassemble_all)?;
            start = stop;
        }
        Ok(())
    }

    /// How many of the bytes in `range` to show as `...`. Instructions after them must stay aligned.
    fn skipped_zeros(&self, range: Range<usize>) -> usize {
        if self.options.keep_zeros {
            return 0;
        }
        let Some(bytes) = self.current().bytes.get(range.clone()) else { return range.len() };
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            zeros if zeros == bytes.len() && !(LEAST_FINAL_ZEROS..LEAST_ZEROS).contains(&zeros) => zeros,
            zeros @ LEAST_ZEROS.. => zeros & !3,
            _ => 0,
        }
    }

    fn stretch(&mut self, Range { mut start, end }: Range<usize>, is_object: bool) -> io::Result<()> {
        while start < end {
            let zeros = self.skipped_zeros(start..end);
            if zeros > 0 {
                self.line.extend(b"\t...");
                start += zeros;
            } else {
                start += self.item(start..end, is_object)?;
            }
            // A wide listing has an instruction's first relocation beside it.
            let mut gap = if self.options.wide && zeros == 0 { "" } else { "\n" };
            while let Some(relocation) = self.relocations.pop_if(|it| it.r_offset < start as u64) {
                let (kind, symbol, addend) = describe(self.file, &relocation);
                write!(self.line, "{gap}{}", if self.options.wide { "\t" } else { "\t\t\t" })?;
                if !self.options.no_addresses {
                    write!(self.line, "{:x}: ", self.file.sections[self.section].at(relocation.r_offset as usize))?;
                }
                write!(self.line, "{kind}\t{symbol}")?;
                addend.map(|(sign, size)| write!(self.line, "{sign}{size:#x}")).transpose()?;
                self.out.write_all(&self.line)?;
                self.line.clear();
                gap = "\n";
            }
            self.end_line()?;
        }
        Ok(())
    }

    /// Lays out one instruction, or one row of an object, and tells its length.
    fn item(&mut self, range: Range<usize>, is_object: bool) -> io::Result<usize> {
        let (section, options) = (self.current(), self.options);
        let zeros = &[0; OBJECT_ROW][..OBJECT_ROW.min(section.size as usize - range.start)];
        let (address, bytes) =
            (section.at(range.start), if section.has_contents() { &section.bytes[range.start..] } else { zeros });
        if let Some(source) = &mut self.source {
            source.show(self.out, self.section, address)?;
        }
        self.text.clear();
        let item = if is_object {
            let length = range.len().min(OBJECT_ROW);
            self.text.extend(as_text(&bytes[..length]));
            Item { length, group: self.group, line_width: OBJECT_ROW, target: None, comment: None }
        } else {
            self.instructions.push(&mut self.text, bytes, self.section, address, section.has(abi::SHF_EXECINSTR))
        };
        self.group = item.group;

        if options.prefix_addresses {
            self.addresses.push(&mut self.line, self.section, address, true);
            self.line.push(b' ');
        } else {
            self.push_address(address);
        }
        let shows_raw = options.raw_bytes.unwrap_or(!options.prefix_addresses);
        let shown =
            if options.wide || options.prefix_addresses { item.length } else { item.length.min(item.line_width) };
        if shows_raw {
            self.push_raw(&bytes[..shown]);
            let blanks = item.line_width.saturating_sub(shown).div_ceil(item.group) * (2 * item.group + 1);
            self.line.resize(self.line.len() + blanks, b' ');
            self.line.extend(if is_object { &b"    "[..] } else { b"\t" });
        }
        self.line.extend(&self.text);
        for (lead, address) in [("", item.target), (" # ", item.comment)] {
            if let Some(address) = address {
                self.line.extend(lead.as_bytes());
                self.addresses.push(&mut self.line, self.section, address, false);
            }
        }
        for offset in (shown..item.length).step_by(item.line_width).filter(|_| shows_raw) {
            self.line.push(b'\n');
            self.push_address(address.wrapping_add(offset as u32));
            self.push_raw(&bytes[offset..item.length.min(offset + item.line_width)]);
        }
        Ok(item.length)
    }

    fn push_address(&mut self, address: u32) {
        if !self.options.no_addresses {
            let section = self.current();
            let is_small = section.address.checked_add(section.size).is_some_and(|end| hex_digits(end) < 4);
            let (width, digits) = (if is_small { 4 } else { 8 }, hex_digits(address));
            self.line.resize(self.line.len() + u32::saturating_sub(width, digits) as usize, b' ');
            push_hex(&mut self.line, address.into(), digits);
            self.line.push(b':');
        }
        self.line.push(b'\t');
    }

    fn push_raw(&mut self, bytes: &[u8]) {
        for group in bytes.chunks(self.group) {
            // GNU leaves out an object's last bytes if they do not fill a group.
            if group.len() == self.group {
                push_hex(&mut self.line, little_endian(group), 2 * group.len() as u32);
            }
            self.line.push(b' ');
        }
    }
}
