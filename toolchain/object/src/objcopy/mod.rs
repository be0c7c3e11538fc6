//! `objcopy` to the raw formats, equal to GNU's byte for byte.
//!
//! That takes following its model. The unit is the section, at its load address. Padding lengthens the section before
//! it, and is written in blocks of its own; and a record never spans two sections or blocks, even adjacent ones.

mod input;
mod records;

use std::io::{self, Write};

use tickrv_diagnostic::{Diagnostic, Result};

pub use input::Input;

use crate::layout::{self, MAX_GAP, Piece};
use crate::wildcard_matches;

/// The most that `pad_to` adds. More than this is a size given for an address, or the reverse.
const MAX_PADDING: u64 = 4 * MAX_GAP;
/// GNU pads in blocks of this many bytes, which shows in where records break.
const PADDING_BLOCK: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    Binary,
    IntelHex,
    SRecord,
    Verilog,
}

#[derive(Clone, Copy, Debug)]
pub enum AddressChange {
    Set(u32),
    /// Wraps, so it also subtracts.
    Add(u32),
}

#[derive(Clone, Debug)]
pub struct Options {
    /// Patterns of `-j`. One that starts with `!` makes an exception to the others.
    pub only: Vec<String>,
    /// Patterns of `-R`, likewise.
    pub remove: Vec<String>,
    pub gap_fill: Option<u8>,
    pub pad_to: Option<u32>,
    /// Added to the start address, and to each load address that no pattern of `section_addresses` matches.
    pub address_change: u32,
    pub section_addresses: Vec<(String, AddressChange)>,
    pub start: Option<u32>,
    /// Reverse each group of this many bytes.
    pub reverse_bytes: Option<usize>,
    /// 1, 2, 4, 8 or 16 bytes.
    pub verilog_width: usize,
    pub srec_length: usize,
    pub srec_force_s3: bool,
    /// The text of the S0 record: the output's name.
    pub srec_header: Vec<u8>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            only: Vec::new(),
            remove: Vec::new(),
            gap_fill: None,
            pad_to: None,
            address_change: 0,
            section_addresses: Vec::new(),
            start: None,
            reverse_bytes: None,
            verilog_width: 1,
            srec_length: 16,
            srec_force_s3: false,
            srec_header: Vec::new(),
        }
    }
}

/// A checked conversion, ready to write.
pub struct Conversion<'a> {
    pub warnings: Vec<Diagnostic>,
    format: OutputFormat,
    options: &'a Options,
    /// By address, each with the count of padding bytes that follow it.
    sections: Vec<(Piece<'a>, u64)>,
    padding: [u8; PADDING_BLOCK],
    start: u32,
    /// Only ELF input tells GNU that words are little-endian.
    little_endian: bool,
}

impl<'a> Conversion<'a> {
    pub fn new(input: &'a Input, format: OutputFormat, options: &'a Options) -> Result<Self> {
        let mut warnings = Vec::new();
        let mut pieces = select(input.sections(), options, &mut warnings)?;
        pieces.iter_mut().try_for_each(|piece| transform(piece, options))?;
        pieces.sort_by_key(|piece| (piece.address, piece.bytes.len()));
        if format == OutputFormat::Binary || options.gap_fill.is_some() {
            // An empty section takes no room in a flat file, but gaps are filled up to it.
            let spanned = pieces.iter().filter(|it| options.gap_fill.is_some() || !it.bytes.is_empty());
            check_one_region(&spanned.cloned().collect::<Vec<_>>())?;
        }
        let mut conversion = Self {
            warnings,
            format,
            options,
            sections: pad(pieces, options)?,
            padding: [options.gap_fill.unwrap_or(0); PADDING_BLOCK],
            start: options.start.unwrap_or(input.start()).wrapping_add(options.address_change),
            little_endian: input.is_elf(),
        };
        conversion.check()?;
        Ok(conversion)
    }

    fn check(&mut self) -> Result<()> {
        if self.sections.is_empty() {
            self.warnings.push(Diagnostic::warning("no section has contents to copy, so the image is empty"));
        }
        if let Some([(before, _), (after, _)]) = self.sections.array_windows().find(|[a, b]| a.0.end() > b.0.address) {
            let message = format!("`{}` and `{}` both load at {:#x}", before.name, after.name, after.address);
            if self.format == OutputFormat::Binary {
                return Err(Diagnostic::error(message).with_note("choose one with `-j` or `-R`"));
            }
            self.warnings.push(Diagnostic::warning(message));
        }
        let width = self.options.verilog_width;
        if self.format != OutputFormat::Verilog || width == 1 {
            return Ok(());
        }
        if let Some((address, _)) = self.blocks().find(|(address, _)| !address.is_multiple_of(width as u64)) {
            let message = format!("a section or its padding starts at {address:#x}, inside a word of {width} bytes");
            return Err(Diagnostic::error(message).with_note("`tickrv image --format readmemh` packs such words"));
        }
        if !self.little_endian && self.options.reverse_bytes.is_none() {
            let message = "as with GNU objcopy, words from an input that is not ELF come out byte-swapped";
            let advice = "`tickrv image --format readmemh` writes words as the CPU reads them";
            self.warnings.push(Diagnostic::warning(message).with_note(advice));
        }
        Ok(())
    }

    /// The stretches that records do not span, with their addresses.
    fn blocks(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.sections.iter().flat_map(move |(piece, padding)| {
            let end = piece.end() + padding;
            let padding = (piece.end()..end)
                .step_by(PADDING_BLOCK)
                .map(move |address| (address, &self.padding[..PADDING_BLOCK.min((end - address) as usize)]));
            [(piece.address, &*piece.bytes)].into_iter().filter(|(_, bytes)| !bytes.is_empty()).chain(padding)
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.format {
            OutputFormat::Binary => self.write_binary(out),
            OutputFormat::IntelHex => records::intel_hex(out, self.blocks(), self.start),
            OutputFormat::SRecord => {
                let end = self.sections.iter().map(|(piece, padding)| piece.end() + padding).max().unwrap_or(0);
                records::s_records(out, self.blocks(), end, self.start, self.options)
            }
            OutputFormat::Verilog => {
                records::verilog(out, self.blocks(), self.options.verilog_width, self.little_endian)
            }
        }
    }

    fn write_binary(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut position = None;
        for (address, bytes) in self.blocks() {
            layout::write_padding(out, 0, address - position.unwrap_or(address))?;
            out.write_all(bytes)?;
            position = Some(address + bytes.len() as u64);
        }
        Ok(())
    }
}

/// Whether `patterns` take the name, make an exception of it, or say nothing of it.
fn verdict(patterns: &[String], name: &str) -> Option<bool> {
    let opinion = |pattern: &String| match pattern.strip_prefix('!') {
        Some(exception) => wildcard_matches(exception, name).then_some(false),
        None => wildcard_matches(pattern, name).then_some(true),
    };
    patterns.iter().filter_map(opinion).min()
}

fn select<'a>(sections: Vec<Piece<'a>>, options: &Options, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Piece<'a>>> {
    let mut kept = Vec::new();
    for piece in sections {
        match (verdict(&options.only, &piece.name), verdict(&options.remove, &piece.name) == Some(true)) {
            (Some(true), true) => return Err(Diagnostic::error(format!("`{}` matches both -j and -R", piece.name))),
            (Some(false), _) | (_, true) => {}
            (None, false) if !options.only.is_empty() => {
                if !piece.bytes.is_empty() {
                    let (name, size, address) = (&piece.name, piece.bytes.len(), piece.address);
                    let message = format!("the -j list leaves out `{name}`, {size} bytes that load at {address:#x}");
                    warnings.push(Diagnostic::warning(message));
                }
            }
            _ => kept.push(piece),
        }
    }
    if let Some(last) = warnings.pop() {
        warnings.push(last.with_note("keep a section with `-j`, or drop it without a warning with `-R`"));
    }
    Ok(kept)
}

fn transform(piece: &mut Piece<'_>, options: &Options) -> Result<()> {
    let change = options.section_addresses.iter().rfind(|(pattern, _)| wildcard_matches(pattern, &piece.name));
    piece.address = u64::from(match change.map_or(AddressChange::Add(options.address_change), |&(_, change)| change) {
        AddressChange::Set(address) => address,
        AddressChange::Add(distance) => (piece.address as u32).wrapping_add(distance),
    });
    if piece.end() > tickrv_image::ADDRESS_SPACE {
        return Err(Diagnostic::error(format!("`{}` runs past the end of the address space", piece.name)));
    }
    if let Some(group) = options.reverse_bytes {
        let (name, size) = (&piece.name, piece.bytes.len());
        if !size.is_multiple_of(group) {
            return Err(Diagnostic::error(format!("cannot reverse the {size} bytes of `{name}` in groups of {group}")));
        }
        piece.bytes.to_mut().chunks_mut(group).for_each(<[u8]>::reverse);
    }
    Ok(())
}

fn check_one_region(pieces: &[Piece<'_>]) -> Result<()> {
    let Some(error) = layout::far_apart(pieces) else { return Ok(()) };
    let lists: Vec<String> = layout::regions(pieces)
        .map(|region| region.iter().map(|piece| format!("-j {}", piece.name)).collect::<Vec<_>>().join(" "))
        .collect();
    Err(error
        .with_note(format!("write one file for each region, with `{}`", lists.join("` and `")))
        .with_note("or let `tickrv image --split` write one for each memory of a machine"))
}

/// Pairs each piece with the padding after it, and drops those that are still empty.
fn pad<'a>(pieces: Vec<Piece<'a>>, options: &Options) -> Result<Vec<(Piece<'a>, u64)>> {
    let mut padded = Vec::new();
    let mut pieces = pieces.into_iter().peekable();
    while let Some(piece) = pieces.next() {
        let goal = match pieces.peek() {
            Some(next) => options.gap_fill.map(|_| next.address),
            None => options.pad_to.map(u64::from),
        };
        let padding = goal.map_or(0, |goal| goal.saturating_sub(piece.end()));
        if padding > MAX_PADDING {
            let (name, end, limit) = (&piece.name, piece.end(), MAX_PADDING >> 20);
            let message = format!("--pad-to would add {padding} bytes, and the limit is {limit} MiB");
            return Err(Diagnostic::error(message).with_note(format!("it takes an address; `{name}` ends at {end:#x}")));
        }
        if padding > 0 || !piece.bytes.is_empty() {
            padded.push((piece, padding));
        }
    }
    // Padding that follows an empty section can put that section far from the rest.
    if options.pad_to.is_some() && padded.last().is_some_and(|(last, _)| last.bytes.is_empty()) {
        check_one_region(&padded.iter().map(|(piece, _)| piece.clone()).collect::<Vec<_>>())?;
    }
    Ok(padded)
}
