//! The fast ranges: memory that an access can be shown to lie in by one comparison.

use std::ops::{BitOr, Range};

use tickrv_isa::Width;
use tickrv_isa::register::SP;

use super::{Memory, Region, RegionKind, permission};
use crate::{Rights, RightsId};

/// Any further memories are reached through the permission map.
const MAX_MEMORIES: usize = 5;
/// The PMP can cut them into more parts than that.
const MAX_PARTS: usize = 24;

/// Part of one memory. Its bounds are multiples of 4.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FastRange {
    pub start: u64,
    /// From here to the end it is writable, and nothing in it is code or is watched by the host.
    pub store_start: u64,
    pub end: u64,
    pub data_wait: u8,
}

impl FastRange {
    pub fn addresses(&self, is_store: bool) -> Range<u64> {
        (if is_store { self.store_start } else { self.start })..self.end
    }

    #[inline(always)]
    pub(crate) fn holds(&self, addresses: Range<u64>, is_store: bool) -> bool {
        self.addresses(is_store).start <= addresses.start && addresses.end <= self.end
    }

    /// The part around `address` in which `rights` are the same, if that can be read.
    fn part_at(&self, address: u32, rights: &Rights) -> Option<Self> {
        let (span, is_writable) =
            rights.data_at(address).filter(|_| self.addresses(false).contains(&address.into()))?;
        let (start, end) = (self.start.max(span.start), self.end.min(span.end));
        Some(Self {
            start,
            store_start: if is_writable { self.store_start.clamp(start, end) } else { end },
            end,
            ..*self
        })
    }

    /// Leaves out `addresses` and all below them, for stores, and for loads too if `loads`.
    fn raise(&mut self, addresses: &Range<u64>, loads: bool) {
        if addresses.start < self.end {
            let floor = addresses.end.next_multiple_of(4).min(self.end);
            self.store_start = self.store_start.max(floor);
            self.start = if loads { self.start.max(floor) } else { self.start };
        }
    }
}

/// The kinds of access that compiled code needs a check of its own for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AccessKinds(pub(crate) u8);

impl AccessKinds {
    /// Only aligned ones to the main range, if any.
    pub const NONE: Self = Self(0);
    /// Aligned, and allowed by the permission map.
    pub const MAPPED: Self = Self(1);
    /// In a fast range: across a word boundary, or misaligned within a word.
    pub const SPLIT: Self = Self(2);
    pub const MISALIGNED: Self = Self(4);
    /// Only the slow path can make it.
    pub const SLOW: Self = Self(8);

    /// In the fast range with this index. Those from the fourth on share a bit.
    #[inline(always)]
    pub fn range(index: usize) -> Self {
        Self(16 << index.min(3))
    }

    #[inline(always)]
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The main range counts only beside another kind, as nothing but the slow path reports it.
    #[inline]
    pub(crate) fn with(self, new: Self) -> Self {
        Some(self | new).filter(|&all| all != Self::range(0)).unwrap_or(Self::NONE)
    }
}

impl BitOr for AccessKinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Memory {
    /// The first lies in the main RAM. It may be empty.
    #[inline]
    pub(crate) fn fast_ranges(&self, rights: RightsId) -> &[FastRange] {
        &self.fast_ranges[rights.index()]
    }

    /// The wait states of the main RAM.
    #[inline]
    pub(crate) fn main_wait(&self) -> u8 {
        self.fast_ranges[0][0].data_wait
    }

    #[inline]
    pub(crate) fn rights(&self) -> RightsId {
        self.rights
    }

    /// Rights that are new begin with one range, for the stack. [`Self::classify`] adds those that they turn out to need.
    pub(crate) fn set_rights(&mut self, id: RightsId, rights: &Rights) {
        self.rights = id;
        self.fast_ranges.resize_with(self.fast_ranges.len().max(id.index() + 1), Vec::new);
        if self.fast_ranges[id.index()].is_empty() {
            let (main, stack) = (self.fast_ranges[0][0], self.registers().get(SP).wrapping_sub(4));
            let lowest = rights.spans(true).map(|span| span.start.max(main.store_start) as u32);
            let first = [stack].into_iter().chain(lowest).find_map(|address| main.part_at(address, rights));
            self.fast_ranges[id.index()].push(first.unwrap_or(FastRange {
                store_start: main.start,
                end: main.start,
                ..main
            }));
        }
    }

    /// Call when the numbers of rights have lost their meanings.
    pub(crate) fn forget_rights(&mut self) {
        self.fast_ranges.truncate(1);
        self.rights = RightsId::default();
    }

    /// Call when the regions, the floors or the watchpoints have changed.
    pub(super) fn find_fast_ranges(&mut self) {
        let range = |region: &Region| {
            let RegionKind::Memory { writable, data_wait, .. } = region.kind else { return None };
            let (start, end) = (u64::from(region.start), region.end);
            Some(FastRange { start, store_start: if writable { start } else { end }, end, data_wait })
        };
        let mut ranges: Vec<FastRange> = self.regions.iter().filter_map(range).collect();
        // The stack usually follows the program's last writable section.
        let holds_data =
            |range: &FastRange| self.last_data.is_some_and(|it| range.addresses(true).contains(&it.into()));
        ranges.sort_by_key(|it| std::cmp::Reverse((holds_data(it), it.end - it.store_start, it.end - it.start)));
        ranges.truncate(MAX_MEMORIES);
        let start = self.span.start;
        ranges.extend(ranges.is_empty().then_some(FastRange { start, store_start: start, end: start, data_wait: 0 }));
        for range in &mut ranges {
            self.floors.iter().for_each(|floor| range.raise(floor, false));
            self.watchpoints.iter().for_each(|watchpoint| range.raise(&watchpoint.addresses, watchpoint.loads));
        }
        self.outdates_compiled_code |= ranges != self.fast_ranges[0];
        if ranges != self.fast_ranges[0] {
            // Until code is forgotten, and the parts are made anew, every access to one takes the slow path.
            self.fast_ranges
                .iter_mut()
                .flatten()
                .for_each(|part| (part.store_start, part.end) = (part.start, part.start));
            self.fast_ranges[0] = ranges;
        }
    }

    /// Whether a fast range lets stores to all of these addresses through, so that none of them holds code.
    #[inline]
    pub(super) fn is_open_to_stores(&self, addresses: Range<u64>) -> bool {
        self.fast_ranges[0].iter().any(|range| range.holds(addresses.clone(), true))
    }

    /// Keeps the stores of the fast ranges above `addresses`.
    pub(super) fn keep_stores_above(&mut self, addresses: Range<u64>) {
        self.floors.push(addresses);
        self.find_fast_ranges();
    }

    /// The kind of an access that the slow path is making. It prepares the faster ways to make the next like it.
    #[inline]
    pub(crate) fn classify(
        &mut self,
        address: u32,
        width: Width,
        is_store: bool,
        region: Region,
        rights: &Rights,
    ) -> AccessKinds {
        let (start, bytes) = (u64::from(address), width.bytes());
        let holds = |range: &FastRange| range.holds(start..start + u64::from(bytes), is_store);
        let misalignment = match address % 4 {
            offset if offset + bytes > 4 => AccessKinds::SPLIT,
            offset if offset % bytes != 0 => AccessKinds::MISALIGNED,
            _ => AccessKinds::NONE,
        };
        if matches!(region.kind, RegionKind::Device(_)) || misalignment == AccessKinds::SPLIT && rights.has_edges {
            return AccessKinds::SLOW;
        }
        let known = &self.fast_ranges[self.rights.index()];
        if let Some(index) = known.iter().position(holds) {
            return AccessKinds::range(index) | misalignment;
        }
        let (index, part) = (known.len(), self.fast_ranges[0].iter().find_map(|whole| whole.part_at(address, rights)));
        if let Some(part) = part.filter(|part| holds(part) && index < MAX_PARTS) {
            self.fast_ranges[self.rights.index()].push(part);
            return AccessKinds::range(index) | misalignment;
        }
        self.fill_permissions(address, region);
        let found = self.mapping[self.permission_index(start)];
        let (needed, forbidden) = match is_store {
            true => (permission::WRITABLE, permission::CODE[0] | permission::CODE[1]),
            false => (permission::READABLE, 0),
        };
        let is_allowed = misalignment == AccessKinds::NONE && found & (needed | forbidden) == needed;
        if is_allowed { AccessKinds::MAPPED } else { AccessKinds::SLOW }
    }
}
