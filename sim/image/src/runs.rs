//! Gathers the pieces of data in a text image, which may come in any order, into segments.

use std::ops::Range;

use crate::{ADDRESS_SPACE, Segment};

/// Stretches of consecutive bytes in the file's order, each with the line on which it begins.
#[derive(Default)]
pub struct Runs(Vec<(Segment, usize)>);

/// Two different values for one address.
pub struct Conflict {
    pub address: u32,
    /// Where the run with the earlier value begins.
    pub line: usize,
}

impl Runs {
    pub fn add(&mut self, address: u64, bytes: &[u8], line: usize) -> Result<(), &'static str> {
        if address.saturating_add(bytes.len() as u64) > ADDRESS_SPACE {
            return Err("the data runs past the end of the 32-bit address space");
        }
        match self.0.last_mut() {
            _ if bytes.is_empty() => {}
            Some((last, _)) if last.stored().end == address => last.bytes.extend_from_slice(bytes),
            _ => self.0.push((segment(address, bytes.to_vec()), line)),
        }
        Ok(())
    }

    /// Where runs overlap, the later one stands.
    pub fn last_wins(self) -> Vec<Segment> {
        if self.is_in_order() { self.0.into_iter().map(|(run, _)| run).collect() } else { self.merge() }
    }

    /// Runs may overlap only where they agree.
    pub fn consistent(self) -> Result<Vec<Segment>, Conflict> {
        if self.is_in_order() {
            return Ok(self.last_wins());
        }
        let merged = self.merge();
        for (run, line) in &self.0 {
            let (index, within) = locate(&merged, run);
            if let Some(offset) = run.bytes.iter().zip(&merged[index].bytes[within]).position(|(a, b)| a != b) {
                return Err(Conflict { address: run.address + offset as u32, line: *line });
            }
        }
        Ok(merged)
    }

    fn is_in_order(&self) -> bool {
        self.0.is_sorted_by(|(a, _), (b, _)| a.stored().end < b.stored().start)
    }

    fn merge(&self) -> Vec<Segment> {
        let mut ranges: Vec<Range<u64>> = self.0.iter().map(|(run, _)| run.stored()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        let mut merged: Vec<Segment> =
            ranges.iter().map(|range| segment(range.start, vec![0; (range.end - range.start) as usize])).collect();
        for (run, _) in &self.0 {
            let (index, within) = locate(&merged, run);
            merged[index].bytes[within].copy_from_slice(&run.bytes);
        }
        merged
    }
}

fn segment(address: u64, bytes: Vec<u8>) -> Segment {
    Segment { address: address as u32, bytes, zero_fill: 0, executable: true }
}

/// The merged segment that holds `run`, and which of its bytes those are.
fn locate(merged: &[Segment], run: &Segment) -> (usize, Range<usize>) {
    let index = merged.partition_point(|segment| segment.address <= run.address) - 1;
    let start = (run.address - merged[index].address) as usize;
    (index, start..start + run.bytes.len())
}
