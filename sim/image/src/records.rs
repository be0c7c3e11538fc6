//! Intel HEX and Motorola S-records: a line is a mark, then bytes in hexadecimal that end in a checksum.

use tickrv_diagnostic::{Diagnostic, Place, Result};

use crate::runs::Runs;
use crate::{Format, Program, detect};

/// What is wrong with a line.
type Fault = String;

/// The lines that are neither blank nor comments, trimmed.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    detect::lines(text)
        .map(|(number, line)| (number, line.trim_matches(detect::is_blank)))
        .filter(|(_, line)| !is_comment(line))
}

fn is_comment(text: &str) -> bool {
    text.is_empty() || text.starts_with(['#', ';']) || text.starts_with("//")
}

/// What has been read so far, in either format.
#[derive(Default)]
struct Reader {
    runs: Runs,
    entry: Option<u32>,
    /// Whether the last record was an end record. Files joined with `cat` carry on after one.
    ended: bool,
    /// Intel HEX: what the last address record adds to each offset.
    base: u64,
    /// Intel HEX: what the last record of type 02, and of type 04, would add.
    bases: [u64; 2],
    /// S-records: data records since the last end record.
    data_records: u32,
    /// The bytes of the current record.
    record: Vec<u8>,
}

pub fn intel_hex(file: &str, text: &str) -> Result<Program> {
    read(Format::IntelHex, file, text, Reader::intel_record)
}

pub fn s_records(file: &str, text: &str) -> Result<Program> {
    read(Format::SRecord, file, text, Reader::s_record)
}

fn read(
    format: Format,
    file: &str,
    text: &str,
    record: impl Fn(&mut Reader, &str, usize) -> Result<(), Fault>,
) -> Result<Program> {
    let error = |line: usize, fault: Fault| Diagnostic::error(fault).at(Place::line(file, line));
    let mut reader = Reader::default();
    let mut last_line = 1;
    for (number, line) in lines(text) {
        record(&mut reader, line, number).map_err(|fault| error(number, fault))?;
        last_line = number;
    }
    if !reader.ended {
        return Err(error(last_line, format!("the {format} file has no end record, so it may be cut short")));
    }
    let segments = reader.runs.consistent().map_err(|conflict| {
        error(conflict.line, format!("a later record gives address {:#x} another value", conflict.address))
    })?;
    // An S-record file must end in a start address, and writers that know of none put 0.
    let loads_at_zero = segments.first().is_some_and(|first| first.address == 0);
    Ok(Program::new(format, segments, reader.entry.filter(|&entry| entry != 0 || loads_at_zero)))
}

impl Reader {
    /// Decodes a record whose first byte counts all but `uncounted` of its bytes, and whose bytes add up to `sum`.
    /// The checksum is dropped.
    fn decode(&mut self, text: &str, uncounted: usize, sum: u8) -> Result<(), Fault> {
        let digits = text.bytes().take_while(u8::is_ascii_hexdigit).count();
        let rest = text[digits..].trim_start_matches(detect::is_blank);
        if !is_comment(rest) {
            return Err(format!("{:?} is not a hexadecimal digit", text[digits..].chars().next().unwrap_or(' ')));
        }
        let (pairs, _) = text.as_bytes()[..digits].as_chunks();
        self.record.clear();
        self.record.extend(pairs.iter().map(|&[high, low]| digit_value(high) << 4 | digit_value(low)));
        let wanted = 2 * (self.record.first().map_or(0, |&count| usize::from(count)) + uncounted);
        if digits != wanted {
            return Err(format!("the record has {digits} digits, but its count calls for {wanted}"));
        }
        let found = self.record.pop().unwrap_or(0);
        let right = self.record.iter().fold(sum, |left, &byte| left.wrapping_sub(byte));
        if found != right {
            return Err(format!("the checksum is {found:02X}, but the record's bytes give {right:02X}"));
        }
        Ok(())
    }

    fn intel_record(&mut self, line: &str, number: usize) -> Result<(), Fault> {
        self.decode(line.strip_prefix(':').ok_or("an Intel HEX record starts with `:`")?, 5, 0)?;
        let (offset, kind, data) = (big_endian(&self.record[1..3]), self.record[3], &self.record[4..]);
        self.ended = kind == 1;
        match (kind, data.len()) {
            // Some readers add the two kinds, GNU's among them, and others heed only the later one.
            (0, _) if self.base != self.bases[0] + self.bases[1] => {
                let [later, sum] = [self.base, self.bases[0] + self.bases[1]].map(|base| base + u64::from(offset));
                return Err(format!(
                    "address records of types 02 and 04 are both in force, so this may load at {later:#x} or at {sum:#x}"
                ));
            }
            (0, _) => self.runs.add(self.base + u64::from(offset), data, number)?,
            (1, 0) => {
                // The oldest files give the start address here.
                self.entry = self.entry.or(Some(offset).filter(|&start| start != 0));
                (self.base, self.bases) = (0, [0; 2]);
            }
            (2 | 4, 2) => {
                self.base = u64::from(big_endian(data)) << if kind == 2 { 4 } else { 16 };
                self.bases[usize::from(kind == 4)] = self.base;
            }
            (3, 4) => self.entry = Some((big_endian(&data[..2]) << 4) + big_endian(&data[2..])),
            (5, 4) => self.entry = Some(big_endian(data)),
            (1..=5, length) => return Err(format!("a record of type {kind:02X} cannot hold {length} bytes")),
            _ => return Err(format!("Intel HEX has no record type {kind:02X}")),
        }
        Ok(())
    }

    fn s_record(&mut self, line: &str, number: usize) -> Result<(), Fault> {
        let (kind, address_bytes) = match line.as_bytes() {
            [b'S' | b's', kind @ (b'0' | b'1' | b'5' | b'9'), ..] => (*kind, 2),
            [b'S' | b's', kind @ (b'2' | b'6' | b'8'), ..] => (*kind, 3),
            [b'S' | b's', kind @ (b'3' | b'7'), ..] => (*kind, 4),
            _ => return Err("an S-record starts with S0 to S3 or S5 to S9".into()),
        };
        self.decode(&line[2..], 1, 0xff)?;
        let (address, data) = (self.record.get(1..).and_then(|fields| fields.split_at_checked(address_bytes)))
            .ok_or("the record is too short for its address")?;
        let address = big_endian(address);
        // Writers with no start address may end on the count, which shows just as well that nothing is missing.
        self.ended = kind >= b'5';
        match kind {
            b'0' => self.data_records = 0,
            b'1'..=b'3' => {
                self.runs.add(address.into(), data, number)?;
                self.data_records = self.data_records.wrapping_add(1);
            }
            b'5' | b'6' if address != self.data_records => {
                return Err(format!("this counts {address} data records, but {} precede it", self.data_records));
            }
            b'5' | b'6' => {}
            _ => (self.entry, self.data_records) = (Some(address), 0),
        }
        Ok(())
    }
}

/// The value of a hexadecimal digit of either case.
pub fn digit_value(digit: u8) -> u8 {
    (digit & 0xf) + 9 * (digit >> 6)
}

fn big_endian(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u32::from(byte))
}
