//! Intel HEX, S-records and Verilog hex, with GNU's choices: upper case, CRLF, and 16 bytes a line.

use std::io::{self, Write};

use super::Options;
use crate::hex::{self, UPPER};

const LINE_BYTES: usize = 16;
/// The highest address that Intel HEX's 8086 segment records are used for.
const SEGMENTED_LIMIT: u32 = 0xf_ffff;
const MAX_HEADER_BYTES: usize = 40;

struct Lines<'a> {
    out: &'a mut dyn Write,
    line: Vec<u8>,
}

impl<'a> Lines<'a> {
    fn new(out: &'a mut dyn Write) -> Self {
        Self { out, line: Vec::new() }
    }

    fn end_line(&mut self) -> io::Result<()> {
        self.line.extend_from_slice(b"\r\n");
        self.out.write_all(&self.line)?;
        self.line.clear();
        Ok(())
    }

    /// Writes `fields` and then the checksum that makes all of the record's bytes add up to `sum`.
    fn record(&mut self, mark: &[u8], fields: [&[u8]; 3], sum: u8) -> io::Result<()> {
        self.line.extend_from_slice(mark);
        let mut checksum = sum;
        for field in fields {
            hex::push(&mut self.line, UPPER, field);
            checksum = field.iter().fold(checksum, |left, &byte| left.wrapping_sub(byte));
        }
        hex::push(&mut self.line, UPPER, &[checksum]);
        self.end_line()
    }

    fn intel(&mut self, kind: IntelRecord, offset: u16, data: &[u8]) -> io::Result<()> {
        let [high, low] = offset.to_be_bytes();
        self.record(b":", [&[data.len() as u8, high, low], &[kind as u8], data], 0)
    }

    fn motorola(&mut self, kind: u8, address_bytes: usize, address: u32, data: &[u8]) -> io::Result<()> {
        let count = (address_bytes + data.len() + 1) as u8;
        self.record(&[b'S', b'0' + kind], [&[count], &address.to_be_bytes()[4 - address_bytes..], data], 0xff)
    }
}

#[derive(Clone, Copy)]
enum IntelRecord {
    Data,
    End,
    Segment,
    SegmentStart,
    Linear,
    LinearStart,
}

pub fn intel_hex<'a>(out: &mut dyn Write, blocks: impl Iterator<Item = (u64, &'a [u8])>, start: u32) -> io::Result<()> {
    let mut lines = Lines::new(out);
    // The upper half of the address, as set by each kind of record. One of them is always 0.
    let (mut segment, mut linear) = (0u16, 0u16);
    for (mut address, mut bytes) in blocks {
        while !bytes.is_empty() {
            let (page, offset) = ((address >> 16) as u16, address as u16);
            if page != segment + linear && linear == 0 && address <= SEGMENTED_LIMIT.into() {
                segment = page;
                lines.intel(IntelRecord::Segment, 0, &(page << 12).to_be_bytes())?;
            } else if page != segment + linear {
                if std::mem::take(&mut segment) != 0 {
                    lines.intel(IntelRecord::Segment, 0, &[0, 0])?;
                }
                linear = page;
                lines.intel(IntelRecord::Linear, 0, &page.to_be_bytes())?;
            }
            let data;
            (data, bytes) = bytes.split_at(bytes.len().min(LINE_BYTES).min(0x1_0000 - usize::from(offset)));
            lines.intel(IntelRecord::Data, offset, data)?;
            address += data.len() as u64;
        }
    }
    match start {
        0 => {}
        1..=SEGMENTED_LIMIT => {
            lines.intel(IntelRecord::SegmentStart, 0, &(start >> 16 << 28 | start & 0xffff).to_be_bytes())?;
        }
        _ => lines.intel(IntelRecord::LinearStart, 0, &start.to_be_bytes())?,
    }
    lines.intel(IntelRecord::End, 0, &[])
}

/// `end`, which is one past the highest address, picks the width of all addresses, the start address included.
pub fn s_records<'a>(
    out: &mut dyn Write,
    blocks: impl Iterator<Item = (u64, &'a [u8])>,
    end: u64,
    start: u32,
    options: &Options,
) -> io::Result<()> {
    let kind: u8 = match end {
        1.. if options.srec_force_s3 => 3,
        ..=0x1_0000 => 1,
        0x1_0001..=0x100_0000 => 2,
        _ => 3,
    };
    let address_bytes = usize::from(kind) + 1;
    let length = options.srec_length.clamp(1, usize::from(u8::MAX) - address_bytes - 1);
    let mut lines = Lines::new(out);
    lines.motorola(0, 2, 0, &options.srec_header[..options.srec_header.len().min(MAX_HEADER_BYTES)])?;
    for (address, bytes) in blocks {
        for (address, data) in (address..).step_by(length).zip(bytes.chunks(length)) {
            lines.motorola(kind, address_bytes, address as u32, data)?;
        }
    }
    lines.motorola(10 - kind, address_bytes, start, &[])
}

pub fn verilog<'a>(
    out: &mut dyn Write,
    blocks: impl Iterator<Item = (u64, &'a [u8])>,
    width: usize,
    little_endian: bool,
) -> io::Result<()> {
    let mut lines = Lines::new(out);
    for (address, bytes) in blocks {
        write!(lines.line, "@{:08X}", address / width as u64)?;
        lines.end_line()?;
        for row in bytes.chunks(LINE_BYTES) {
            // Digits are written over spaces, so that one is left after each word.
            lines.line.resize(2 * row.len() + row.len().div_ceil(width), b' ');
            for (index, &byte) in row.iter().enumerate() {
                let (word, within) = (index >> width.trailing_zeros(), index & (width - 1));
                let place = if little_endian { width.min(row.len() - word * width) - 1 - within } else { within };
                lines.line[word * (2 * width + 1) + 2 * place..][..2].copy_from_slice(&UPPER[usize::from(byte)]);
            }
            // GNU leaves a space after a whole big-endian word, even the line's last.
            if little_endian || width == 1 || !row.len().is_multiple_of(width) {
                lines.line.pop();
            }
            lines.end_line()?;
        }
    }
    Ok(())
}
