//! `-a`: each line of the source beside the offset and the bytes that it became, in the columns of GNU as.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::assembler::Assembler;
use crate::output::Image;
use crate::sections::Position;
use crate::source::{Origin, lines};

const BYTES_PER_ROW: usize = 4;
/// The rest of a long run of data is left out.
const MOST_ROWS: usize = 5;

/// What a line made. A macro's statements count as the line that uses it.
pub struct Entry {
    origin: Origin,
    start: Position,
    end: Position,
}

impl Assembler<'_> {
    /// Notes the latest statement, which began at `start`.
    pub fn add_to_listing(&mut self, start: Position) {
        let (origin, end) = (self.input.outermost_origin(), self.sections.here());
        let start =
            if start.subsection == end.subsection && self.sections.absolute_here().is_none() { start } else { end };
        match self.listing.last_mut() {
            Some(last) if last.origin == origin && last.end == start => last.end = end,
            _ => self.listing.push(Entry { origin, start, end }),
        }
    }

    pub fn listing_text(&self, images: &[Image]) -> String {
        // For each text, its lines and how many of them have been shown.
        let mut texts = FxHashMap::<*const u8, (Vec<&[u8]>, usize)>::default();
        let mut out = String::new();
        for Entry { origin, start, end } in &self.listing {
            let (text, line) = self.input.stored_line(*origin);
            let (lines, shown) = texts.entry(text.as_ptr()).or_insert_with(|| (lines(text).collect(), 0));
            let source =
                |line: usize| String::from_utf8_lossy(lines.get(line).copied().unwrap_or_default().trim_ascii_end());
            // Writing to a string cannot fail.
            (*shown..line).for_each(|skipped| _ = writeln!(out, "{:4}{:14}\t{}", skipped + 1, "", source(skipped)));
            let (number, is_new) = (line + 1, std::mem::replace(shown, (line + 1).max(*shown)) <= line);
            let [from, to] = [start, end].map(|&position| self.sections.address(position) as usize);
            let bytes = images[self.sections.index_of(*start)].bytes.get(from..to).unwrap_or_default();
            let mut rows = bytes
                .chunks(BYTES_PER_ROW)
                .take(MOST_ROWS)
                .map(|row| row.iter().map(|byte| format!("{byte:02X}")).collect::<String>());
            if from != to {
                _ = writeln!(out, "{number:4} {from:04x} {:8} \t{}", rows.next().unwrap_or_default(), source(line));
            } else if is_new {
                _ = writeln!(out, "{number:4}{:14}\t{}", "", source(line));
            }
            rows.for_each(|row| _ = writeln!(out, "{number:4}      {row} "));
        }
        out
    }
}
