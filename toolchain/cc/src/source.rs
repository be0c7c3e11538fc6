//! Source text after translation phases 1 and 2 (C17 5.1.1.2), and the way back from a token to its file and line.

use std::io::Read;
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use rustc_hash::FxHashMap;
use tickrv_diagnostic::{Excerpt, Place};

use crate::names::Name;

/// How many bytes of a line a diagnostic keeps on each side of its place. Generated code has very long lines.
const EXCERPT_REACH: usize = 400;

/// Where a token is spelt, and which macro expansion, if any, put it where it is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// Counted through every reading of every file.
    pub offset: u32,
    /// Counted from 1.
    pub expansion: u32,
}

pub struct Text {
    /// With only `\n` for line ends, one of them last, and no continuation backslashes.
    pub bytes: Vec<u8>,
    /// Where each line of the original starts.
    line_starts: Vec<u32>,
}

impl Text {
    pub fn new(raw: &[u8], trigraphs: bool) -> Self {
        // Bytes that are not UTF-16 pass through, since comments and narrow strings may be in any encoding.
        let mut decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(raw);
        let mut decoded = Vec::with_capacity(raw.len());
        decoder.read_to_end(&mut decoded).expect("reading from memory cannot fail");
        if trigraphs {
            decoded = replace_trigraphs(&decoded);
        }
        let mut rest = &decoded[..];
        let mut bytes = Vec::with_capacity(rest.len() + 1);
        let mut line_starts = vec![0];
        while let Some(end) = memchr::memchr2(b'\n', b'\r', rest) {
            let line = &rest[..end];
            match line.trim_ascii_end().strip_suffix(b"\\") {
                Some(continued) => bytes.extend_from_slice(continued),
                None => {
                    bytes.extend_from_slice(line);
                    bytes.push(b'\n');
                }
            }
            line_starts.push(bytes.len() as u32);
            rest = &rest[end + if rest[end..].starts_with(b"\r\n") { 2 } else { 1 }..];
        }
        bytes.extend_from_slice(rest);
        if bytes.last() != Some(&b'\n') {
            bytes.push(b'\n');
        }
        Self { bytes, line_starts }
    }

    fn line_index(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }
}

fn replace_trigraphs(mut rest: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(rest.len());
    while let [first, ..] = rest {
        let trigraph = rest.strip_prefix(b"??").and_then(|after| memchr::memchr(*after.first()?, b"=(/)'<!>-"));
        bytes.push(trigraph.map_or(*first, |index| b"#[\\]^{|}~"[index]));
        rest = &rest[if trigraph.is_some() { 3 } else { 1 }..];
    }
    bytes
}

/// A stretch of one reading of a file, from its start or from a `#line`.
#[derive(Clone)]
pub struct Region {
    pub start: u32,
    /// The offset of the file's first byte.
    pub base: u32,
    pub text: Rc<Text>,
    pub file: Rc<str>,
    /// What `#line` adds to line numbers.
    pub line_shift: i64,
    pub is_system: bool,
    pub included_at: Option<Span>,
}

pub struct Position<'a> {
    pub region: &'a Region,
    pub line: u32,
    pub column: u32,
}

#[derive(Default)]
pub struct Sources {
    /// In order of `start`.
    regions: Vec<Region>,
    /// The macro, and where it was called.
    expansions: Vec<(Name, Span)>,
    /// The length of each constant list, by its offset.
    constant_lists: FxHashMap<u32, usize>,
    end: u32,
}

impl Sources {
    /// Starts a reading of a file, and returns the offset of its first byte.
    pub fn add(&mut self, file: Rc<str>, text: Rc<Text>, is_system: bool, included_at: Option<Span>) -> u32 {
        let base = self.end;
        self.end += text.bytes.len() as u32 + 1;
        self.regions.push(Region { start: base, base, text, file, line_shift: 0, is_system, included_at });
        base
    }

    pub fn total_bytes(&self) -> usize {
        self.end as usize
    }

    /// Numbers the line after the one that ends at `line_end` as `line`.
    pub fn renumber(&mut self, line_end: u32, line: u32, file: Option<Rc<str>>, is_system: bool) {
        let index = self.region_index(line_end);
        let mut region = self.regions[index].clone();
        region.start = line_end + 1;
        region.line_shift = i64::from(line) - region.text.line_index(line_end - region.base) as i64 - 2;
        region.file = file.unwrap_or(region.file);
        region.is_system |= is_system;
        self.regions.insert(index + 1, region);
    }

    pub fn add_constant_list(&mut self, start: Span, length: usize) {
        self.constant_lists.insert(start.offset, length);
    }

    pub fn constant_list(&self, start: Span) -> &[u8] {
        let region = self.region(start);
        &region.text.bytes[(start.offset - region.base) as usize..][..self.constant_lists[&start.offset]]
    }

    pub fn add_expansion(&mut self, name: Name, call: Span) -> u32 {
        self.expansions.push((name, call));
        self.expansions.len() as u32
    }

    /// The macro whose body spells the token, and its call.
    pub fn expansion(&self, span: Span) -> Option<(Name, Span)> {
        span.expansion.checked_sub(1).map(|index| self.expansions[index as usize])
    }

    /// The outermost macro call that gave the token, or the token itself.
    pub fn use_site(&self, mut span: Span) -> Span {
        while let Some((_, call)) = self.expansion(span) {
            span = call;
        }
        span
    }

    /// A key by which uses sort in the order of reading: the offsets of the `#include`s, then that in the last file.
    pub fn reading_order(&self, span: Span) -> Vec<u32> {
        let includes = std::iter::successors(Some(self.use_site(span)), |&span| self.region(span).included_at);
        let mut offsets: Vec<u32> = includes.map(|span| span.offset).collect();
        // The text that stands for the options is read before the source, but added after it.
        if offsets.last().is_some_and(|&outermost| self.region(Span { offset: outermost, expansion: 0 }).base > 0) {
            offsets.push(0);
        }
        offsets.reverse();
        offsets
    }

    fn region_index(&self, offset: u32) -> usize {
        self.regions.partition_point(|region| region.start <= offset) - 1
    }

    pub fn region(&self, span: Span) -> &Region {
        &self.regions[self.region_index(span.offset)]
    }

    /// Where the token is spelt.
    pub fn position(&self, span: Span) -> Position<'_> {
        let region = self.region(span);
        let offset = span.offset - region.base;
        let index = region.text.line_index(offset);
        let line = (index as i64 + 1 + region.line_shift) as u32;
        Position { region, line, column: offset - region.text.line_starts[index] + 1 }
    }

    pub fn place(&self, span: Span) -> Place {
        let Position { region, line, column } = self.position(span);
        let bytes = &region.text.bytes;
        let offset = ((span.offset - region.base) as usize).min(bytes.len());
        let start = offset.saturating_sub((column as usize - 1).min(EXCERPT_REACH));
        let next_line = region.text.line_starts.get(region.text.line_index(offset as u32) + 1);
        let end = next_line.map_or(bytes.len(), |&next| next as usize).min(offset + EXCERPT_REACH);
        let token_end = (offset + crate::lexer::token_length(&bytes[offset..])).min(end);
        let mut text = String::from_utf8_lossy(&bytes[start..offset]).into_owned();
        let from = text.len();
        text += String::from_utf8_lossy(&bytes[offset..token_end]).trim_end_matches('\n');
        let span = from..text.len();
        text += String::from_utf8_lossy(&bytes[token_end..end]).trim_end_matches('\n');
        Place { file: region.file.to_string(), line: Some(line as usize), excerpt: Some(Excerpt { text, span }) }
    }
}
