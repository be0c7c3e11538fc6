//! Merges equal strings and constants. Each stays in the first section that has it, and a string that is the end of
//! another shares its bytes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use elf::abi;
use rustc_hash::FxHashMap;

use super::{Properties, Section, SectionId};
use crate::Link;

/// Where a stretch of a merged section went.
#[derive(Clone, Copy)]
pub struct Piece {
    start: u32,
    /// The offset within it of its last character, to which any padding after it maps.
    last: u32,
    section: SectionId,
    offset: u32,
}

impl<'a> Section<'a> {
    /// Where the byte at `offset` of this merged section now is.
    pub fn merged(&self, offset: u32) -> (SectionId, u32) {
        let piece = self.pieces[self.pieces.partition_point(|piece| piece.start <= offset) - 1];
        (piece.section, piece.offset.wrapping_add((offset - piece.start).min(piece.last)))
    }

    /// Its strings or constants. A section that the linker has rewritten or cut is not merged, whatever its flags say.
    fn mergeable_data(&self) -> Option<&'a [u8]> {
        let Cow::Borrowed(data) = self.data else { return None };
        let (unit, strings) = (u64::from(self.entry_size), self.flags & abi::SHF_STRINGS != 0);
        let is_mergeable = self.flags & abi::SHF_MERGE != 0
            && unit != 0
            && !data.is_empty()
            && self.size() == data.len() as u64
            && self.size().is_multiple_of(unit)
            && self.raw_relocations.is_empty()
            && (unit.is_multiple_of(self.alignment) || strings && unit.is_power_of_two())
            && (!strings || is_zero(&data[data.len() - unit as usize..]))
            && self.alignment <= MAX_ALIGNMENT;
        is_mergeable.then_some(data)
    }
}

/// Padding strings to more than this could make a section much larger than it was.
const MAX_ALIGNMENT: u64 = 4096;

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Stored,
    /// A later copy that needs more alignment stands for it.
    ReplacedBy(usize),
    EndOf(usize),
}

struct Entry<'a> {
    /// With a string's terminator.
    bytes: &'a [u8],
    alignment: usize,
    section: SectionId,
    offset: u32,
    state: State,
}

/// The entries of sections that can be merged with each other.
struct Pool<'a> {
    unit: usize,
    entries: Vec<Entry<'a>>,
    by_bytes: FxHashMap<&'a [u8], usize>,
}

impl<'a> Pool<'a> {
    fn add(&mut self, bytes: &'a [u8], alignment: usize, section: SectionId) -> usize {
        let next = self.entries.len();
        let known = self.by_bytes.entry(bytes).or_insert(next);
        if *known != next && self.entries[*known].alignment < alignment {
            self.entries[std::mem::replace(known, next)].state = State::ReplacedBy(next);
        }
        if *known == next {
            self.entries.push(Entry { bytes, alignment, section, offset: 0, state: State::Stored });
        }
        *known
    }

    /// Returns where each string starts, and its entry. Zeros after a string are padding, but where they are aligned
    /// they may be an empty string.
    fn add_strings(&mut self, data: &'a [u8], alignment: usize, section: SectionId) -> Vec<(usize, usize)> {
        let unit = self.unit;
        let mut starts = Vec::new();
        let mut at = 0;
        while at < data.len() {
            let rest = &data[at..];
            let characters = match unit {
                1 => std::ffi::CStr::from_bytes_until_nul(rest).map_or(0, |string| string.count_bytes()),
                _ => rest.chunks_exact(unit).take_while(|character| !is_zero(character)).count(),
            };
            let length = (characters + 1) * unit;
            if characters > 0 || at.is_multiple_of(alignment) {
                starts.push((at, self.add(&rest[..length], 1 << (at | alignment).trailing_zeros(), section)));
            }
            at += length;
        }
        starts
    }

    /// Sorted by their ends, strings stand right before those that they are the end of.
    fn share_ends(&mut self) {
        let entries = &mut self.entries;
        let mut order: Vec<usize> = (0..entries.len()).filter(|&it| entries[it].state == State::Stored).collect();
        let Some(alignment) = order.first().map(|&first| entries[first].alignment) else { return };
        let is_uniform = alignment > self.unit && order.iter().all(|&it| entries[it].alignment == alignment);
        let phase = |bytes: &[u8]| if is_uniform { (bytes.len() - self.unit) % alignment } else { 0 };
        order.sort_unstable_by(|&a, &b| {
            let (a, b) = (entries[a].bytes, entries[b].bytes);
            phase(a).cmp(&phase(b)).then_with(|| a.iter().rev().cmp(b.iter().rev()))
        });
        let mut host = order[order.len() - 1];
        for &index in order.iter().rev().skip(1) {
            let (long, short) = (&entries[host], &entries[index]);
            let fits = long.alignment >= short.alignment
                && long.bytes.ends_with(short.bytes)
                && (long.bytes.len() - short.bytes.len()).is_multiple_of(short.alignment);
            if fits {
                entries[index].state = State::EndOf(host);
            } else {
                host = index;
            }
        }
    }

    fn piece(&self, start: usize, mut index: usize) -> Piece {
        let length = self.entries[index].bytes.len();
        while let State::ReplacedBy(other) | State::EndOf(other) = self.entries[index].state {
            index = other;
        }
        let host = &self.entries[index];
        let offset = host.offset + (host.bytes.len() - length) as u32;
        Piece { start: start as u32, last: length as u32 - 1, section: host.section, offset }
    }
}

impl Link<'_> {
    pub(crate) fn merge_constants(&mut self) {
        let mut families = BTreeMap::<_, Vec<(SectionId, &[u8])>>::new();
        for (id, section) in self.sections.iter() {
            if let Some((data, output)) = section.mergeable_data().zip(section.output()) {
                let family = (output, section.flags & abi::SHF_STRINGS, section.entry_size, section.alignment);
                families.entry(family).or_default().push((id, data));
            }
        }
        families.values().for_each(|family| self.merge_family(family));
    }

    fn merge_family(&mut self, family: &[(SectionId, &[u8])]) {
        let first = &self.sections[family[0].0];
        let (unit, alignment) = (first.entry_size as usize, first.alignment as usize);
        let (strings, allocated) = (first.flags & abi::SHF_STRINGS != 0, first.properties.has(Properties::ALLOCATED));
        let mut pool = Pool { unit, entries: Vec::new(), by_bytes: FxHashMap::default() };
        let starts: Vec<Vec<(usize, usize)>> = (family.iter())
            .map(|&(id, data)| {
                if strings {
                    pool.add_strings(data, alignment, id)
                } else {
                    (0..).step_by(unit).zip(data.chunks(unit).map(|it| pool.add(it, 1, id))).collect()
                }
            })
            .collect();
        // Debugging strings are many, and take no room on the target.
        if strings && allocated {
            pool.share_ends();
        }

        let mut contents = FxHashMap::<SectionId, Vec<u8>>::default();
        for entry in pool.entries.iter_mut().filter(|entry| entry.state == State::Stored) {
            let data = contents.entry(entry.section).or_default();
            data.resize(data.len().next_multiple_of(entry.alignment), 0);
            entry.offset = data.len() as u32;
            data.extend_from_slice(entry.bytes);
        }
        // If every section was padded to its alignment, so is the last one to bring a new entry.
        if family.iter().all(|(_, data)| data.len().is_multiple_of(alignment))
            && let Some(data) = pool.entries.last().and_then(|last| contents.get_mut(&last.section))
        {
            data.resize(data.len().next_multiple_of(alignment), 0);
        }
        for (&(id, _), starts) in family.iter().zip(starts) {
            let section = &mut self.sections[id];
            let data = contents.remove(&id).unwrap_or_default();
            let end = Piece { start: section.full_size, last: u32::MAX, section: id, offset: data.len() as u32 };
            section.pieces = starts.into_iter().map(|(start, entry)| pool.piece(start, entry)).chain([end]).collect();
            section.emptied = data.is_empty();
            section.set_data(data);
        }
    }
}
