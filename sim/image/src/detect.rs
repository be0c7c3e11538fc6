//! Tells formats apart by content. Machine code nearly always holds a control byte in its first few instructions and
//! text never does; among text formats, the first line that is not a comment decides.

use std::borrow::Cow;

use crate::{Format, readmemh, records};

/// How much of a file is searched for control bytes.
const SAMPLE_BYTES: usize = 512;

/// What DOS tools put at the end of a text file.
const END_OF_FILE_MARK: char = '\x1a';

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == END_OF_FILE_MARK
}

/// Lines with their numbers. They end in LF, CRLF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')))
}

pub fn format(bytes: &[u8]) -> Option<Format> {
    if bytes.starts_with(b"\x7fELF") {
        return Some(Format::Elf);
    }
    let sample = text(&bytes[..bytes.len().min(SAMPLE_BYTES)]);
    if sample.chars().any(|c| c.is_ascii_control() && !is_blank(c)) {
        return Some(Format::Flat);
    }
    let text = text(bytes);
    let is_hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
    match records::lines(&text).next().map(|(_, line)| line.as_bytes()) {
        Some([b':', a, b, c, ..]) if is_hex(&[*a, *b, *c]) => Some(Format::IntelHex),
        Some([b'S' | b's', b'0'..=b'9', a, b, ..]) if is_hex(&[*a, *b]) => Some(Format::SRecord),
        _ if readmemh::begins(&text) => Some(Format::Readmemh),
        _ if sample.contains(['\n', '\r']) => None,
        _ => Some(Format::Flat),
    }
}
