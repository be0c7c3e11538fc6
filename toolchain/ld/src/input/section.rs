//! An input section, and how its offsets change as bytes are taken out of it.

use std::borrow::Cow;
use std::ops::{BitAnd, BitOr, BitOrAssign, Range};

use cranelift_entity::entity_impl;
use elf::abi;

use super::merge::Piece;
use super::relocation::Relocation;
use super::{CiePointer, ObjectId};
use crate::layout::OutputId;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(u32);
entity_impl!(SectionId);

/// The qualities by which scripts and the placing of orphans tell sections apart.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Properties(u8);

impl Properties {
    pub const NONE: Self = Self(0);
    pub const ALLOCATED: Self = Self(1);
    pub const LOADED: Self = Self(2);
    pub const CONTENTS: Self = Self(4);
    pub const READ_ONLY: Self = Self(8);
    pub const CODE: Self = Self(16);
    pub const DATA: Self = Self(32);
    pub const THREAD_LOCAL: Self = Self(64);
    pub const DEBUGGING: Self = Self(128);
    /// What an image holds.
    pub const STORED: Self = Self(Self::ALLOCATED.0 | Self::LOADED.0 | Self::CONTENTS.0);

    pub fn of(name: &str, kind: u32, flags: u32) -> Self {
        let (allocated, contents) = (flags & abi::SHF_ALLOC != 0, kind != abi::SHT_NOBITS);
        let code = flags & abi::SHF_EXECINSTR != 0;
        let debugging = !allocated && [".debug", ".zdebug", ".line", ".stab"].iter().any(|it| name.starts_with(it));
        Self::ALLOCATED.when(allocated)
            | Self::LOADED.when(allocated && contents)
            | Self::CONTENTS.when(contents)
            | Self::READ_ONLY.when(flags & abi::SHF_WRITE == 0)
            | Self::CODE.when(code)
            | Self::DATA.when(allocated && contents && !code)
            | Self::THREAD_LOCAL.when(flags & abi::SHF_TLS != 0)
            | Self::DEBUGGING.when(debugging)
    }

    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    /// Whether it has any of `properties`.
    pub fn has(self, properties: Self) -> bool {
        self.0 & properties.0 != 0
    }

    pub fn without(self, properties: Self) -> Self {
        Self(self.0 & !properties.0)
    }

    pub fn agrees(self, other: Self, in_properties: Self) -> bool {
        self & in_properties == other & in_properties
    }
}

impl BitOr for Properties {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Properties {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Properties {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Placement {
    /// It describes the object, as a symbol table does, and is no input.
    #[default]
    Metadata,
    Undecided,
    Placed(OutputId),
    /// Another object's copy of its COMDAT group is used.
    Duplicate,
    Discarded,
}

/// Bytes that are left out, in offsets of the object file.
#[derive(Clone, Copy)]
struct Cut {
    start: u32,
    end: u32,
    /// The size of this cut and all before it.
    total: u32,
}

#[derive(Default)]
pub struct Section<'a> {
    pub name: &'a str,
    pub object: ObjectId,
    /// `SHT_*` and `SHF_*`.
    pub kind: u32,
    pub flags: u32,
    pub properties: Properties,
    pub alignment: u64,
    pub entry_size: u32,
    pub data: Cow<'a, [u8]>,
    /// Before any cuts.
    pub full_size: u32,
    pub raw_relocations: &'a [u8],
    /// By offset. Those of a section that is not allocated are read only when it is written.
    pub relocations: Vec<Relocation>,
    /// The next member of its group, in a ring.
    pub next_in_group: Option<SectionId>,
    /// The section that it describes, and lives or dies with.
    pub linked_to: Option<SectionId>,
    pub placement: Placement,
    pub keep: bool,
    /// Within its output section.
    pub offset: u64,
    /// Where its strings or constants went, if it was merged.
    pub pieces: Vec<Piece>,
    pub cie_pointers: Vec<CiePointer>,
    /// All of it was merged into other sections, so not even its alignment counts.
    pub emptied: bool,
    /// Its padding has been trimmed, so taking out more bytes would undo an alignment.
    pub aligned: bool,
    cuts: Vec<Cut>,
}

impl<'a> Section<'a> {
    pub fn new(name: &'a str, object: ObjectId, kind: u32, flags: u32) -> Self {
        let properties = Properties::of(name, kind, flags);
        Self { name, object, kind, flags, properties, alignment: 1, placement: Placement::Undecided, ..Self::default() }
    }

    pub fn set_data(&mut self, data: Vec<u8>) {
        self.full_size = data.len() as u32;
        self.data = Cow::Owned(data);
    }

    pub fn output(&self) -> Option<OutputId> {
        if let Placement::Placed(output) = self.placement { Some(output) } else { None }
    }

    /// Whether it may refer to a section that is not in the output.
    pub fn may_describe_removed(&self) -> bool {
        !self.properties.has(Properties::ALLOCATED) || matches!(self.name, ".eh_frame" | ".gcc_except_table")
    }

    pub fn size(&self) -> u64 {
        u64::from(self.full_size - self.cuts.last().map_or(0, |cut| cut.total))
    }

    /// Where the byte at `offset` in the object file now is.
    #[inline]
    pub fn shifted(&self, offset: u32) -> u32 {
        match self.cuts[..self.cuts.partition_point(|cut| cut.start < offset)].last() {
            Some(cut) => offset.max(cut.end) - cut.total,
            None => offset,
        }
    }

    /// Leaves out more bytes. False if any are out already, which only a damaged object can cause.
    #[must_use]
    pub fn cut(&mut self, ranges: impl IntoIterator<Item = Range<u32>>) -> bool {
        let ranges = ranges.into_iter().filter(|range| !range.is_empty());
        self.cuts.extend(ranges.map(|Range { start, end }| Cut { start, end, total: 0 }));
        self.cuts.sort_by_key(|cut| cut.start);
        let (mut total, mut end) = (0, 0);
        self.cuts.iter_mut().all(|cut| {
            let apart = cut.start >= end;
            (total, end) = (total + if apart { cut.end - cut.start } else { 0 }, cut.end);
            cut.total = total;
            apart
        })
    }

    pub fn restore_cuts(&mut self) {
        self.cuts.clear();
        self.aligned = false;
    }

    /// Copies what is left into `out`, which has its size.
    pub fn copy_to(&self, out: &mut [u8]) {
        let (mut from, mut to) = (0, 0);
        let ends = self.cuts.iter().map(|cut| (cut.start as usize, cut.end as usize));
        for (stop, next) in ends.chain([(self.data.len(), 0)]) {
            let run = &self.data[from..stop];
            out[to..to + run.len()].copy_from_slice(run);
            (from, to) = (next, to + run.len());
        }
    }
}
