//! The formats that hold only bytes at load addresses, equal to GNU's byte for byte.
//!
//! That takes following its model. The unit is the section, at its load address. Padding lengthens the section before
//! it, and is written in blocks of its own; and a record never spans two sections or blocks, even adjacent ones.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use tickrv_diagnostic::{Diagnostic, Result};

use super::{Options, OutputFormat, records};
use crate::editable::{Contents, EditableElf};
use crate::layout::{self, MAX_GAP, Piece};

/// The most that `pad_to` adds. More than this is a size given for an address, or the reverse.
const MAX_PADDING: u64 = 4 * MAX_GAP;
/// GNU pads in blocks of this many bytes, which shows in where records break.
const PADDING_BLOCK: usize = 8192;

pub struct RawImage<'a> {
    format: OutputFormat,
    options: &'a Options,
    /// By address, each with the count of padding bytes that follow it.
    sections: Vec<(Piece<'a>, u64)>,
    padding: Vec<u8>,
    start: u32,
    /// Only ELF input tells GNU that words are little-endian.
    little_endian: bool,
}

impl<'a> RawImage<'a> {
    pub fn new(elf: EditableElf<'a>, format: OutputFormat, options: &'a Options, little_endian: bool) -> Result<Self> {
        let loaded = elf.sections.into_iter().filter(|section| section.is_loaded());
        let pieces = loaded.filter_map(|section| match section.contents {
            Contents::Bytes(bytes) => Some(Piece { name: section.name, address: section.load_address.into(), bytes }),
            _ => None,
        });
        let sections = lay_out(pieces.collect(), format == OutputFormat::Binary, options)?;
        let padding = vec![options.gap_fill.unwrap_or(0); PADDING_BLOCK];
        Ok(Self { format, options, sections, padding, start: elf.entry, little_endian })
    }

    pub fn check(&self, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        if self.sections.is_empty() {
            warnings.push(Diagnostic::warning("no section has contents to copy, so the image is empty"));
        }
        if let Some([(before, _), (after, _)]) = self.sections.array_windows().find(|[a, b]| a.0.end() > b.0.address) {
            let message = format!("`{}` and `{}` both load at {:#x}", before.name, after.name, after.address);
            if self.format == OutputFormat::Binary {
                return Err(Diagnostic::error(message).with_note("choose one with `-j` or `-R`"));
            }
            warnings.push(Diagnostic::warning(message));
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
            warnings.push(Diagnostic::warning(message).with_note(advice));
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
            OutputFormat::Binary | OutputFormat::Elf => self.write_binary(out),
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

/// Lengthens sections as `--gap-fill` and `--pad-to` ask.
pub fn pad_sections(elf: &mut EditableElf<'_>, options: &Options) -> Result<()> {
    let loaded = elf.sections.iter().filter(|section| section.is_loaded());
    let pieces = loaded.map(|it| Piece {
        name: it.name.as_ref().into(),
        address: it.load_address.into(),
        bytes: it.bytes().into(),
    });
    let padded = lay_out(pieces.collect(), false, options)?.into_iter().filter(|&(_, padding)| padding > 0);
    let mut paddings: FxHashMap<_, _> =
        padded.map(|(piece, padding)| ((piece.address, piece.bytes.len()), padding)).collect();
    for section in elf.sections.iter_mut().filter(|section| section.is_loaded()) {
        if let Contents::Bytes(bytes) = &mut section.contents
            && let Some(padding) = paddings.remove(&(section.load_address.into(), bytes.len()))
        {
            bytes.to_mut().extend(std::iter::repeat_n(options.gap_fill.unwrap_or(0), padding as usize));
        }
    }
    Ok(())
}

/// Sorts the pieces, and gives each its padding.
fn lay_out<'a>(mut pieces: Vec<Piece<'a>>, is_flat: bool, options: &Options) -> Result<Vec<(Piece<'a>, u64)>> {
    pieces.sort_by_key(|piece| (piece.address, piece.bytes.len()));
    if is_flat || options.gap_fill.is_some() {
        // An empty section takes no room in a flat file, but gaps are filled up to it.
        let spanned = pieces.iter().filter(|it| options.gap_fill.is_some() || !it.bytes.is_empty());
        check_one_region(&spanned.cloned().collect::<Vec<_>>())?;
    }
    pad(pieces, options)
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
