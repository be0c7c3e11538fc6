//! Guest memory, and the registers beside it.
//!
//! One mapping holds `[trail | shadow | registers | guest memory]`, so that compiled code reaches all from one host
//! register. The guest part spans the machine's memories from the lowest address to the highest; the host gives it
//! pages only as they are touched.
//!
//! Most accesses need one test: whether they lie in the [`FastRange`], the machine's main RAM. Stores must also lie above
//! all code in it. For other places the permission map has a byte for each word, which says whether a plain access will do.

mod debugging;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use memmap2::{MmapMut, MmapOptions};
use tickrv_board::Board;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_host::GuestMemory;
use tickrv_image::{ADDRESS_SPACE, Program};
use tickrv_isa::Width;

use crate::Watchpoint;
use crate::clock::SLICE;

/// Where writes to x0 go.
pub const SINK: u8 = 64;
/// The first word of the descriptions' own state.
pub const FIRST_STATE: u8 = 128;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Registers {
    /// x0 to x31, f0 to f31, and state. With 256 of them, a byte indexes them without a test.
    pub words: [u32; 256],
    pub fflags: u32,
    /// Kept only while the machine is observed.
    pub lowest_sp: u32,
    /// How much of the trace buffer has been written.
    pub trace_bytes: u64,
    /// For compiled code's own use.
    pub scratch: [u64; 7],
}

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

/// The main RAM. Its bounds are multiples of 4.
#[derive(Clone, Copy, Debug, Default)]
pub struct FastRange {
    pub start: u32,
    /// Nothing from here to the end is code, or is watched by the host.
    pub store_start: u64,
    pub end: u64,
    pub data_wait: u8,
    /// While snapshots are kept, how far below the first guest byte the marks begin. There is a byte for each page of
    /// the address space, and a store must set that of its own page or of the one before.
    pub marks_below: Option<usize>,
}

impl FastRange {
    fn over(start: u32, end: u64) -> Self {
        Self { start, store_start: start.into(), end, ..Self::default() }
    }

    /// Leaves out all that lies below `address`, for stores, and for loads too if `loads`.
    fn raise(&mut self, address: u64, loads: bool) {
        let address = address.next_multiple_of(4).min(self.end);
        self.store_start = self.store_start.max(address);
        match u32::try_from(address) {
            Ok(address) if loads => self.start = self.start.max(address),
            Err(_) if loads => *self = Self { store_start: self.start.into(), end: self.start.into(), ..*self },
            _ => {}
        }
    }
}

pub struct Memory {
    mapping: MmapMut,
    /// The guest addresses that the mapping covers.
    span: Range<u64>,
    guest_offset: usize,
    /// No two overlap.
    regions: Vec<Region>,
    whole_fast_range: FastRange,
    /// Stores here must take the slow path.
    watched: Range<u64>,
    watchpoints: Vec<Watchpoint>,
    /// The fast range, less what watchpoints take out of it.
    fast_range: FastRange,
    /// The permission map bytes that have code bits.
    code_words: Vec<u32>,
    /// Set when a store has changed decoded code, or code has been found above `store_start`.
    pub(crate) code_changed: bool,
    pub(crate) fast_range_changed: bool,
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
fn regions(board: &Board, program: &Program) -> Vec<Region> {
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

/// The RAM that holds the program's last writable section, as the stack usually follows it; else the largest.
fn main_fast_range(regions: &[Region], program: &Program) -> FastRange {
    let mut data = program.sections().iter().filter(|section| section.is_allocated() && section.is_writable());
    let data = data.next_back().map(|section| section.address);
    let ranges = regions.iter().filter_map(|region| match region.kind {
        RegionKind::Memory { writable: true, data_wait, .. } => {
            Some(FastRange { data_wait, ..FastRange::over(region.start, region.end) })
        }
        _ => None,
    });
    let rank = |fast_range: &FastRange| {
        let addresses = u64::from(fast_range.start)..fast_range.end;
        (data.is_some_and(|data| addresses.contains(&data.into())), addresses.end - addresses.start)
    };
    let start = regions.first().map_or(0, |region| region.start);
    let empty = FastRange::over(start, start.into());
    ranges.max_by_key(rank).unwrap_or(empty)
}

impl Memory {
    pub(crate) fn new(board: &Board, program: &Program) -> Result<Self> {
        let start = board.memories.iter().map(|memory| u64::from(memory.base)).min().unwrap_or(0);
        let span = start..board.memories.iter().map(|memory| memory.end()).max().unwrap_or(0);
        let size = span.end - span.start;
        let guest_offset = TraceBuffer::BYTES + ((size / 4) as usize).next_multiple_of(PAGE) + PAGE;
        let mapping = usize::try_from(guest_offset as u64 + size)
            .map_err(std::io::Error::other)
            .and_then(|length| MmapOptions::new().len(length).no_reserve_swap().map_anon())
            .map_err(|cause| {
                let message =
                    format!("cannot reserve {} MiB of address space for machine `{}`", size >> 20, board.name);
                Diagnostic::error(format!("{message}: {cause}")).with_note("describe a machine with less memory")
            })?;
        let regions = regions(board, program);
        let mut fast_range = main_fast_range(&regions, program);
        if !span.contains(&fast_range.start.into()) {
            fast_range = FastRange::over(start as u32, start);
        }
        let mut memory = Self {
            mapping,
            span,
            guest_offset,
            regions,
            whole_fast_range: fast_range,
            watched: 0..0,
            watchpoints: Vec::new(),
            fast_range,
            code_words: Vec::new(),
            code_changed: false,
            fast_range_changed: false,
        };
        memory.load_program(board, program)?;
        Ok(memory)
    }

    fn load_program(&mut self, board: &Board, program: &Program) -> Result<()> {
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
        // Keeping stores' fast range above all likely code from the start spares compiled code from being thrown away.
        let sections = program.sections().iter().filter(|section| section.is_allocated() && section.is_executable());
        let mut code: Vec<Range<u64>> = sections.map(|section| section.range()).collect();
        if code.is_empty() {
            code.extend(program.segments.iter().filter(|segment| segment.executable).map(|segment| segment.stored()));
        }
        code.into_iter().for_each(|range| self.keep_stores_above(range));
        Ok(())
    }

    fn keep_stores_above(&mut self, range: Range<u64>) {
        if range.start < self.whole_fast_range.end && range.end > self.whole_fast_range.store_start {
            self.whole_fast_range.raise(range.end, false);
            self.narrow_fast_range();
        }
    }

    pub(crate) fn watch(&mut self, range: Range<u64>) {
        self.keep_stores_above(range.clone());
        self.watched = range;
    }

    pub fn fast_range(&self) -> FastRange {
        self.fast_range
    }

    /// The guest addresses that have a place in the mapping, and a permission.
    pub fn span(&self) -> Range<u64> {
        self.span.clone()
    }

    /// How far below the first guest byte the permission map begins.
    pub fn permissions_below(&self) -> usize {
        self.guest_offset - TraceBuffer::BYTES
    }

    /// How far below the first guest byte the trace buffer begins.
    pub fn trace_below(&self) -> usize {
        self.guest_offset
    }

    #[inline]
    pub(crate) fn trace(&self) -> &[TraceRecord] {
        bytemuck::cast_slice(&self.mapping[TraceBuffer::RECORDS_OFFSET..TraceBuffer::MARKS_OFFSET])
    }

    /// How often compiled code has taken an edge since this was last asked.
    pub(crate) fn take_count(&mut self, edge: u32) -> u32 {
        let counts: &mut [u32] = bytemuck::cast_slice_mut(&mut self.mapping[..TraceBuffer::RECORDS_OFFSET]);
        counts.get_mut(edge as usize).map_or(0, std::mem::take)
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

    /// The registers, the fast range's bytes, and the pages' marks if they are kept.
    #[inline]
    pub(crate) fn split(&mut self) -> (&mut Registers, &mut [u8], &mut [u8]) {
        let FastRange { start, end, marks_below, .. } = self.fast_range;
        let (registers, fast_range) = (self.registers_range(), self.in_mapping(start.into()..end));
        let (below, above) = self.mapping.split_at_mut(fast_range.start);
        let (trace, rest) = below.split_at_mut(registers.start);
        let marks =
            if marks_below.is_some() { &mut trace[TraceBuffer::MARKS_OFFSET..TraceBuffer::BYTES] } else { &mut [] };
        (bytemuck::from_bytes_mut(&mut rest[..registers.len()]), &mut above[..fast_range.len()], marks)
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
        if range.start < self.whole_fast_range.store_start || range.end > self.whole_fast_range.end {
            let is_code = |address: u64| self.mapping[self.permission_index(address)] & code_bit(address) != 0;
            let mut changes = range.clone().zip(bytes.iter().zip(&self.mapping[place.clone()]));
            self.code_changed |= changes.any(|(address, (new, old))| new != old && is_code(address));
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

    /// Notes that the halfword at `address`, which is memory, has been decoded.
    pub(crate) fn mark_code(&mut self, address: u32) {
        let address = u64::from(address);
        let index = self.permission_index(address);
        if self.mapping[index] & (permission::CODE[0] | permission::CODE[1]) == 0 {
            self.code_words.push(index as u32);
        }
        self.mapping[index] |= code_bit(address);
        if (self.whole_fast_range.store_start..self.whole_fast_range.end).contains(&address) {
            // Code that was loaded at run time is found bit by bit, so leave room for more.
            self.keep_stores_above(address..(address + 1).next_multiple_of(0x1_0000));
        }
    }

    pub(crate) fn forget_code(&mut self) {
        for index in self.code_words.drain(..) {
            self.mapping[index as usize] &= !(permission::CODE[0] | permission::CODE[1]);
        }
        self.code_changed = false;
    }

    /// Fills in the permission map around `address`, which lies in `region`, unless that has been done.
    #[inline]
    pub(crate) fn fill_permissions(&mut self, address: u32, region: Region) {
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

fn code_bit(address: u64) -> u8 {
    permission::CODE[(address >> 1 & 1) as usize]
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
