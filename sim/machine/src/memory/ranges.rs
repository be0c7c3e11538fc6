//! The fast ranges: memory that an access can be shown to lie in by one comparison.

use std::ops::{BitOr, Range};

use tickrv_isa::Width;

use super::{Memory, Region, RegionKind, permission};

/// Any further memories are reached through the permission map.
pub const MAX_FAST_RANGES: usize = 5;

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

    /// Leaves out `addresses` and all below them, for stores, and for loads too if `loads`.
    fn raise(&mut self, addresses: &Range<u64>, loads: bool) {
        if addresses.start < self.end {
            let floor = addresses.end.next_multiple_of(4).min(self.end);
            self.store_start = self.store_start.max(floor);
            self.start = if loads { self.start.max(floor) } else { self.start };
        }
    }
}

/// The kinds of access that compiled code needs a check of its own for. An aligned one to the main RAM is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AccessKinds(u8);

impl AccessKinds {
    pub const NONE: Self = Self(0);
    /// Aligned, and allowed by the permission map.
    pub const MAPPED: Self = Self(1);
    /// In a fast range: across a word boundary, or misaligned within a word.
    pub const SPLIT: Self = Self(2);
    pub const MISALIGNED: Self = Self(4);
    /// Only the slow path can make it.
    pub const SLOW: Self = Self(8);

    /// In the fast range with this index.
    pub fn range(index: u8) -> Self {
        Self((8 << index) & 0xf0)
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for AccessKinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Memory {
    /// The first is the main RAM. It may be empty.
    #[inline]
    pub fn fast_ranges(&self) -> &[FastRange] {
        &self.fast_ranges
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
        ranges.truncate(MAX_FAST_RANGES);
        let start = self.span.start;
        ranges.extend(ranges.is_empty().then_some(FastRange { start, store_start: start, end: start, data_wait: 0 }));
        for range in &mut ranges {
            self.floors.iter().for_each(|floor| range.raise(floor, false));
            self.watchpoints.iter().for_each(|watchpoint| range.raise(&watchpoint.addresses, watchpoint.loads));
        }
        self.outdates_compiled_code |= ranges != self.fast_ranges;
        (self.fast_ranges, self.second_range) = (ranges, 0);
    }

    /// Whether a fast range lets stores to all of these addresses through, so that none of them holds code.
    #[inline]
    pub(super) fn is_open_to_stores(&self, addresses: Range<u64>) -> bool {
        self.fast_ranges.iter().any(|range| range.store_start <= addresses.start && addresses.end <= range.end)
    }

    /// Keeps the stores of the fast ranges above `addresses`.
    pub(super) fn keep_stores_above(&mut self, addresses: Range<u64>) {
        self.floors.push(addresses);
        self.find_fast_ranges();
    }

    /// The kind of an access that the slow path is making. It prepares the faster ways to make the next like it.
    #[inline]
    pub(crate) fn classify(&mut self, address: u32, width: Width, is_store: bool, region: Region) -> AccessKinds {
        let (start, bytes) = (u64::from(address), width.bytes());
        let holds =
            |range: &FastRange| range.addresses(is_store).start <= start && start + u64::from(bytes) <= range.end;
        let misalignment = match address % 4 {
            offset if offset + bytes > 4 => AccessKinds::SPLIT,
            offset if offset % bytes != 0 => AccessKinds::MISALIGNED,
            _ => AccessKinds::NONE,
        };
        if matches!(region.kind, RegionKind::Device(_)) {
            return AccessKinds::SLOW;
        } else if let Some(index) = self.fast_ranges.iter().position(holds) {
            if index > 0 && self.fast_ranges[index].data_wait == self.fast_ranges[0].data_wait {
                self.second_range = index;
            }
            return AccessKinds::range(index as u8) | misalignment;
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
