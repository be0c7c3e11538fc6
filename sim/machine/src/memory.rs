//! Guest memory, and the registers beside it.
//!
//! One mapping holds `[trace buffer | permission map | cache tags | registers | guest memory]`, so that compiled code
//! reaches all from one host register. The guest part spans the machine's memories from the lowest address to the
//! highest; the host gives it pages only as they are touched.
//!
//! Most accesses need one test: whether they lie in a [`FastRange`]. Stores must also lie above all code in it. For
//! other places the permission map has a byte for each word, which says whether a plain access will do.

mod code;
mod debugging;
mod ranges;
mod registers;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use memmap2::{MmapMut, MmapOptions};
use tickrv_board::MachineFile;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_host::GuestMemory;
use tickrv_image::{ADDRESS_SPACE, Program};
use tickrv_isa::Width;
use tickrv_timing::Tags;

pub use self::ranges::{AccessKinds, FastRange};
pub use self::registers::{FIRST_STATE, Registers, SINK};
use crate::clock::SLICE;
use crate::graph::EdgeId;
use crate::{RightsId, Watchpoint};

/// An edge that compiled code has taken.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct TraceRecord {
    /// The budget at its end.
    pub budget: i64,
    /// The edge; or an instruction, with [`TraceBuffer::BY_INSN`] set and its target or latency in `value`.
    pub id: u32,
    pub value: u32,
}

/// What compiled code leaves for the tally: a count for each edge, then trace records. The pages' marks follow.
pub struct TraceBuffer;

impl TraceBuffer {
    pub const BY_INSN: u32 = 1 << 31;
    /// An edge with a higher number must leave a trace record.
    pub const COUNTS: usize = 1 << 20;
    pub const RECORDS_OFFSET: usize = 4 * Self::COUNTS;
    /// There is at most one trace record for each instruction before a deadline.
    const MARKS_OFFSET: usize = Self::RECORDS_OFFSET + (SLICE as usize + PAGE) * size_of::<TraceRecord>();
    const BYTES: usize = Self::MARKS_OFFSET + (ADDRESS_SPACE / PAGE as u64) as usize;
}

/// The permission map is filled in this many guest bytes at a time.
const CHUNK: u64 = 0x4000;
pub const PAGE: usize = 4096;
/// How far below the first guest byte the registers lie. Their place in the page keeps them from sharing cache sets
/// and store-forwarding tags with the top of a stack.
pub const REGISTERS_BELOW: usize = PAGE - 512;
/// Just below the first guest byte, for compiled code's own use.
pub const SCRATCH_BYTES: usize = 2048;

/// The bits of a permission byte. Zero means that nothing is known yet.
pub mod permission {
    pub const READABLE: u8 = 1;
    pub const WRITABLE: u8 = 2;
    /// The low and the high halfword hold decoded code.
    pub const CODE: [u8; 2] = [4, 8];
    pub const WAIT_SHIFT: u32 = 4;
    pub const MAX_WAIT: u8 = 15;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    Memory {
        writable: bool,
        fetch_wait: u8,
        data_wait: u8,
    },
    /// An index into the board's devices, and then those that were attached.
    Device(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub start: u32,
    pub end: u64,
    pub kind: RegionKind,
}

pub struct Memory {
    mapping: MmapMut,
    /// The guest addresses that the mapping covers.
    span: Range<u64>,
    guest_offset: usize,
    /// In the mapping.
    tags: Range<usize>,
    /// No two overlap.
    regions: Vec<Region>,
    /// The address of the program's last writable section.
    last_data: Option<u32>,
    /// What the stores of the fast ranges must stay above: code, and what the host watches.
    floors: Vec<Range<u64>>,
    /// Stores here must take the slow path.
    watched: Range<u64>,
    watchpoints: Vec<Watchpoint>,
    /// By the number of a set of rights. The first are whole memories, and the others are parts of those.
    fast_ranges: Vec<Vec<FastRange>>,
    /// Those that the hart has now.
    rights: RightsId,
    /// Set when compiled code rests on what no longer holds, such as the bounds of old ranges.
    pub(crate) outdates_compiled_code: bool,
    /// Whether the engines mark the pages that they store to.
    has_marks: bool,
    /// The blocks of the permission map that have code bits.
    code_blocks: Vec<usize>,
    /// Where stores have changed decoded code.
    changed_code: Vec<Range<u64>>,
    /// The descriptions' arrays of state. They never move, so compiled code can reach them.
    pub elements: Box<[u32]>,
}

/// The parts of the mapping that the interpreter's fast path works on.
pub(crate) struct Parts<'a> {
    pub registers: &'a mut Registers,
    pub ranges: &'a [FastRange],
    /// The guest's bytes below the first of those, in it, and above it.
    pub bytes: [&'a mut [u8]; 3],
    /// Empty unless they are kept.
    pub marks: &'a mut [u8],
}

fn without(regions: &[Region], hole: Range<u64>) -> Vec<Region> {
    let pieces = |&region: &Region| {
        let above = u64::from(region.start).max(hole.end);
        let below = Region { end: region.end.min(hole.start), ..region };
        let below = (u64::from(below.start) < below.end).then_some(below);
        below.into_iter().chain((above < region.end).then_some(Region { start: above as u32, ..region }))
    };
    regions.iter().flat_map(pieces).collect()
}

/// The machine's memories with the devices and the null guard cut out of them, and the devices.
fn regions(board: &MachineFile, program: &Program) -> Vec<Region> {
    let mut regions: Vec<Region> = (board.memories.iter())
        .map(|it| {
            let kind = RegionKind::Memory { writable: it.writable, fetch_wait: it.fetch_wait, data_wait: it.data_wait };
            Region { start: it.base, end: it.end(), kind }
        })
        .collect();
    let guard = u64::from(board.null_guard);
    let in_guard = |address: u32| u64::from(address) < guard;
    let guard_is_used = in_guard(program.lowest_address())
        || program.sections().iter().any(|section| section.occupies_memory() && in_guard(section.address));
    let holes = board.devices.iter().map(|device| u64::from(device.base)..device.end());
    for hole in holes.chain((!guard_is_used).then_some(0..guard)) {
        regions = without(&regions, hole);
    }
    let devices = board.devices.iter().enumerate();
    regions.extend(devices.map(|(index, it)| Region {
        start: it.base,
        end: it.end(),
        kind: RegionKind::Device(index),
    }));
    regions
}

impl Memory {
    pub(crate) fn new(board: &MachineFile, program: &Program, elements: usize, tags: usize) -> Result<Self> {
        let start = board.memories.iter().map(|memory| u64::from(memory.base)).min().unwrap_or(0);
        let span = start..board.memories.iter().map(|memory| memory.end()).max().unwrap_or(0);
        let size = span.end - span.start;
        let guest_offset = TraceBuffer::BYTES + (size.div_ceil(4) as usize + 4 * tags).next_multiple_of(PAGE) + PAGE;
        let mapping = usize::try_from(guest_offset as u64 + size)
            .map_err(std::io::Error::other)
            .and_then(|length| MmapOptions::new().len(length).no_reserve_swap().map_anon())
            .map_err(|cause| {
                let message =
                    format!("cannot reserve {} MiB of address space for machine `{}`", size >> 20, board.name);
                Diagnostic::error(format!("{message}: {cause}")).with_note("describe a machine with less memory")
            })?;
        let mut data = program.sections().iter().filter(|section| section.is_allocated() && section.is_writable());
        let mut memory = Self {
            mapping,
            span,
            guest_offset,
            tags: guest_offset - PAGE - 4 * tags..guest_offset - PAGE,
            regions: regions(board, program),
            last_data: data.next_back().map(|section| section.address),
            floors: Vec::new(),
            watched: 0..0,
            watchpoints: Vec::new(),
            fast_ranges: vec![Vec::new()],
            rights: RightsId::default(),
            outdates_compiled_code: false,
            has_marks: false,
            code_blocks: Vec::new(),
            changed_code: Vec::new(),
            elements: vec![0; elements].into(),
        };
        memory.tags_mut().fill(Tags::EMPTY);
        memory.load_program(board, program)?;
        Ok(memory)
    }

    fn load_program(&mut self, board: &MachineFile, program: &Program) -> Result<()> {
        for segment in &program.segments {
            let range = segment.range();
            if let Some(gap) = self.first_gap(range.clone(), false) {
                let (start, end, name) = (range.start, range.end, &board.name);
                return Err(Diagnostic::error(if gap == start {
                    format!("the program loads at {start:#x}, where machine `{name}` has no memory")
                } else {
                    format!(
                        "the program loads at {start:#x}..{end:#x}, {} bytes past the end of that memory of machine `{name}`",
                        end - gap
                    )
                }));
            }
            let stored = self.in_mapping(segment.stored());
            self.mapping[stored].copy_from_slice(&segment.bytes);
            self.mark_pages(segment.stored());
        }
        // Keeping stores above all likely code from the start spares compiled code from being thrown away.
        let sections = program.sections().iter().filter(|section| section.is_allocated() && section.is_executable());
        let mut code: Vec<Range<u64>> = sections.map(|section| section.range()).collect();
        if code.is_empty() {
            code.extend(program.segments.iter().filter(|segment| segment.executable).map(|segment| segment.stored()));
        }
        self.floors = code;
        self.find_fast_ranges();
        Ok(())
    }

    pub(crate) fn watch(&mut self, range: Range<u64>) {
        self.keep_stores_above(range.clone());
        self.watched = range;
    }

    /// The guest addresses that have a place in the mapping, and a permission.
    pub fn span(&self) -> Range<u64> {
        self.span.clone()
    }

    /// How far below the first guest byte the permission map begins.
    pub fn permissions_below(&self) -> usize {
        self.guest_offset - TraceBuffer::BYTES
    }

    /// How far below the first guest byte the caches' tags begin.
    pub fn tags_below(&self) -> usize {
        self.guest_offset - self.tags.start
    }

    #[inline]
    pub(crate) fn tags(&self) -> &[u32] {
        bytemuck::cast_slice(&self.mapping[self.tags.clone()])
    }

    #[inline]
    pub(crate) fn tags_mut(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.mapping[self.tags.clone()])
    }

    /// How far below the first guest byte the trace buffer begins.
    pub fn trace_below(&self) -> usize {
        self.guest_offset
    }

    #[inline]
    pub(crate) fn trace(&self) -> &[TraceRecord] {
        bytemuck::cast_slice(&self.mapping[TraceBuffer::RECORDS_OFFSET..TraceBuffer::MARKS_OFFSET])
    }

    /// How often compiled code has taken an edge since its count was last taken.
    pub(crate) fn count(&self, edge: EdgeId) -> u32 {
        let counts: &[u32] = bytemuck::cast_slice(&self.mapping[..TraceBuffer::RECORDS_OFFSET]);
        counts.get(edge.index()).copied().unwrap_or(0)
    }

    pub(crate) fn take_count(&mut self, edge: EdgeId) -> u32 {
        let counts: &mut [u32] = bytemuck::cast_slice_mut(&mut self.mapping[..TraceBuffer::RECORDS_OFFSET]);
        counts.get_mut(edge.index()).filter(|count| **count != 0).map_or(0, std::mem::take)
    }

    #[inline]
    pub fn scratch_mut(&mut self) -> &mut [u8] {
        &mut self.mapping[self.guest_offset - SCRATCH_BYTES..self.guest_offset]
    }

    /// How far above the first guest byte `words` lie in the host's memory.
    pub fn distance_to(&self, words: &[u32]) -> i64 {
        words.as_ptr().expose_provenance().wrapping_sub(self.mapping.as_ptr().addr() + self.guest_offset) as isize
            as i64
    }

    /// The host address of the first guest byte. It is valid for the whole mapping, for as long as `self` lives.
    pub fn host_base(&mut self) -> *mut u8 {
        self.mapping.as_mut_ptr().wrapping_add(self.guest_offset)
    }

    #[inline]
    fn registers_range(&self) -> Range<usize> {
        let start = self.guest_offset - REGISTERS_BELOW;
        start..start + size_of::<Registers>()
    }

    #[inline]
    pub fn registers(&self) -> &Registers {
        bytemuck::from_bytes(&self.mapping[self.registers_range()])
    }

    #[inline]
    pub fn registers_mut(&mut self) -> &mut Registers {
        let range = self.registers_range();
        bytemuck::from_bytes_mut(&mut self.mapping[range])
    }

    #[inline]
    pub(crate) fn parts(&mut self) -> Parts<'_> {
        let ranges = &self.fast_ranges[self.rights.index()];
        let marks =
            TraceBuffer::MARKS_OFFSET..if self.has_marks { TraceBuffer::BYTES } else { TraceBuffer::MARKS_OFFSET };
        let main = self.in_mapping(ranges[0].addresses(false));
        let places =
            [self.registers_range(), marks, self.guest_offset..main.start, main.clone(), main.end..self.mapping.len()];
        let [registers, marks, bytes @ ..] = self.mapping.get_disjoint_mut(places).expect("they lie apart");
        Parts { registers: bytemuck::from_bytes_mut(registers), ranges, bytes, marks }
    }

    #[inline]
    fn in_mapping(&self, range: Range<u64>) -> Range<usize> {
        let offset = |address: u64| (address - self.span.start) as usize + self.guest_offset;
        offset(range.start)..offset(range.end)
    }

    #[inline]
    fn permission_index(&self, address: u64) -> usize {
        TraceBuffer::BYTES + ((address - self.span.start) / 4) as usize
    }

    #[inline]
    pub fn region_at(&self, address: u32) -> Option<&Region> {
        self.regions.iter().find(|region| address >= region.start && u64::from(address) < region.end)
    }

    /// The first address of `range` that is not memory, or not RAM if `writing`.
    pub(crate) fn first_gap(&self, range: Range<u64>, writing: bool) -> Option<u64> {
        let mut address = range.start;
        while address < range.end {
            match u32::try_from(address).ok().and_then(|address| self.region_at(address)) {
                Some(&Region { kind: RegionKind::Memory { writable, .. }, end, .. }) if writable || !writing => {
                    address = end;
                }
                _ => return Some(address),
            }
        }
        None
    }

    /// Bytes that are known to be memory.
    #[inline]
    pub(crate) fn bytes(&self, address: u32, length: u32) -> &[u8] {
        &self.mapping[self.in_mapping(address.into()..u64::from(address) + u64::from(length))]
    }

    /// Writes bytes that are known to be memory, and notices if that changes code.
    #[inline]
    pub(crate) fn put(&mut self, address: u32, bytes: &[u8]) {
        let range = u64::from(address)..u64::from(address) + bytes.len() as u64;
        let place = self.in_mapping(range.clone());
        if !self.is_open_to_stores(range.clone()) {
            self.note_changed_code(range.start, bytes);
        }
        self.mapping[place].copy_from_slice(bytes);
        self.mark_pages(range);
    }

    /// Writes to any memory, ROM included, as a debugger does.
    pub fn poke(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        self.write_checked(address, bytes, false)
    }

    fn write_checked(&mut self, address: u32, bytes: &[u8], only_ram: bool) -> Option<()> {
        if bytes.is_empty() {
            return Some(());
        }
        let range = u64::from(address)..u64::from(address) + bytes.len() as u64;
        self.first_gap(range, only_ram).is_none().then(|| self.put(address, bytes))
    }

    /// Fills in the permission map around `address`, which lies in `region`, unless that has been done.
    #[inline]
    fn fill_permissions(&mut self, address: u32, region: Region) {
        let RegionKind::Memory { writable, data_wait: wait @ ..=permission::MAX_WAIT, .. } = region.kind else {
            return;
        };
        let is_watched = |watchpoints: &[Watchpoint], word: u64, is_store: bool| {
            watchpoints.iter().any(|it| it.is_hit_by(word as u32 & !3, Width::Word, is_store))
        };
        if self.mapping[self.permission_index(address.into())] & permission::READABLE != 0
            || is_watched(&self.watchpoints, address.into(), false)
        {
            return;
        }
        let chunk = u64::from(address) / CHUNK * CHUNK;
        for word in (chunk.max(region.start.into())..region.end.min(chunk + CHUNK)).step_by(4) {
            if is_watched(&self.watchpoints, word, false) {
                continue;
            }
            let writable = writable
                && (word + 4 <= self.watched.start || word >= self.watched.end)
                && !is_watched(&self.watchpoints, word, true);
            let index = self.permission_index(word);
            self.mapping[index] |=
                permission::READABLE | (u8::from(writable) * permission::WRITABLE) | wait << permission::WAIT_SHIFT;
        }
    }
}

impl GuestMemory for Memory {
    fn read(&self, address: u32, length: u32) -> Option<&[u8]> {
        if length == 0 {
            return Some(&[]);
        }
        let range = u64::from(address)..u64::from(address) + u64::from(length);
        self.first_gap(range, false).is_none().then(|| self.bytes(address, length))
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        self.write_checked(address, bytes, true)
    }
}
