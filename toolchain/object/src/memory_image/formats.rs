//! Writes a memory's words in each format.

use std::io::{self, Write};
use std::ops::Range;

use super::{ImageFormat, MemoryImage, Shape};
use crate::hex::{self, LOWER, UPPER};
use crate::layout::Piece;

/// Formats that have addresses skip gaps of more bytes than this. A simulator leaves the words that `$readmemh` skips
/// undefined, so smaller gaps are written out.
const MAX_WRITTEN_GAP: u64 = 1 << 20;
/// How many words are gathered for each write.
const BATCH_WORDS: u64 = 4096;

pub fn write(out: &mut dyn Write, image: &MemoryImage<'_>, shape: Shape) -> io::Result<()> {
    let words = Words { pieces: &image.pieces, base: image.memory.base.into(), shape };
    let mut spans = words.spans();
    let count = shape.depth.unwrap_or(spans.last().map_or(0, |span| span.end));
    match shape.format {
        ImageFormat::Binary => words.write(out, 0..count, |text, _, word| text.extend_from_slice(word)),
        ImageFormat::Readmemh => {
            if shape.depth.is_some() {
                spans = std::iter::once(0..count).collect();
            }
            readmemh(out, &words, spans)
        }
        ImageFormat::Coe => coe(out, &words, count),
        ImageFormat::Mif => {
            mif(out, &words, spans, shape.depth.unwrap_or(image.memory.size.div_ceil(shape.word_bytes as u64)))
        }
    }
}

fn readmemh(out: &mut dyn Write, words: &Words<'_>, spans: Vec<Range<u64>>) -> io::Result<()> {
    for span in spans {
        // Even `@0` is written: it tells `tickrv run` that this is a memory's image and not a flat file in hex.
        writeln!(out, "@{:08x}", span.start)?;
        words.write(out, span, |text, _, word| {
            hex::push(text, LOWER, word.iter().rev());
            text.push(b'\n');
        })?;
    }
    Ok(())
}

fn coe(out: &mut dyn Write, words: &Words<'_>, count: u64) -> io::Result<()> {
    writeln!(out, "memory_initialization_radix=16;\nmemory_initialization_vector=")?;
    words.write(out, 0..count, |text, index, word| {
        hex::push(text, LOWER, word.iter().rev());
        text.extend_from_slice(if index + 1 == count { b";\n" } else { b",\n" });
    })
}

fn mif(out: &mut dyn Write, words: &Words<'_>, spans: Vec<Range<u64>>, depth: u64) -> io::Result<()> {
    let bytes = if words.shape.lane.is_some() { 1 } else { words.shape.word_bytes };
    writeln!(out, "DEPTH = {depth};\nWIDTH = {};\nADDRESS_RADIX = HEX;\nDATA_RADIX = HEX;\nCONTENT\nBEGIN", 8 * bytes)?;
    let mut next = 0;
    for span in spans.into_iter().chain(std::iter::once(depth..depth)) {
        if next < span.start {
            writeln!(out, "[{next:08X}..{:08X}] : {};", span.start - 1, "00".repeat(bytes))?;
        }
        next = span.end;
        words.write(out, span, |text, index, word| {
            hex::push(text, UPPER, &(index as u32).to_be_bytes());
            text.extend_from_slice(b" : ");
            hex::push(text, UPPER, word.iter().rev());
            text.extend_from_slice(b";\n");
        })?;
    }
    writeln!(out, "END;")
}

/// A memory's contents as numbered words. What no piece covers is zero.
struct Words<'a> {
    pieces: &'a [Piece<'a>],
    base: u64,
    shape: Shape,
}

impl Words<'_> {
    /// The stretches of words to write out. The first starts at word 0, and has at least that.
    fn spans(&self) -> Vec<Range<u64>> {
        let size = self.shape.word_bytes as u64;
        let (mut spans, mut current) = (Vec::new(), 0..1);
        for piece in self.pieces {
            let (start, end) = ((piece.address - self.base) / size, (piece.end() - self.base).div_ceil(size));
            if start > current.end + MAX_WRITTEN_GAP / size {
                spans.push(std::mem::replace(&mut current, start..end));
            }
            current.end = end;
        }
        spans.push(current);
        spans
    }

    /// Writes what `spell` makes of each word's index and bytes.
    fn write(&self, out: &mut dyn Write, span: Range<u64>, spell: impl Fn(&mut Vec<u8>, u64, &[u8])) -> io::Result<()> {
        let size = self.shape.word_bytes;
        let lanes = self.shape.lane.map_or(0..size, |lane| lane..lane + 1);
        let (mut bytes, mut text) = (Vec::new(), Vec::new());
        for first in span.clone().step_by(BATCH_WORDS as usize) {
            bytes.clear();
            bytes.resize(BATCH_WORDS.min(span.end - first) as usize * size, 0);
            self.read(self.base + first * size as u64, &mut bytes);
            text.clear();
            (first..).zip(bytes.chunks(size)).for_each(|(index, word)| spell(&mut text, index, &word[lanes.clone()]));
            out.write_all(&text)?;
        }
        Ok(())
    }

    /// Copies the pieces' bytes from `start` on over `bytes`.
    fn read(&self, start: u64, bytes: &mut [u8]) {
        let end = start + bytes.len() as u64;
        let from_start = &self.pieces[self.pieces.partition_point(|piece| piece.end() <= start)..];
        for piece in from_start.iter().take_while(|piece| piece.address < end) {
            let (low, high) = (piece.address.max(start), piece.end().min(end));
            let within = |base: u64| (low - base) as usize..(high - base) as usize;
            bytes[within(start)].copy_from_slice(&piece.bytes[within(piece.address)]);
        }
    }
}
