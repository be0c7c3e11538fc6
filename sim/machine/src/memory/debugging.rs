//! What a debugger or a test bench changes in the memory map: watchpoints, devices of its own, and marks on the pages
//! that are stored to.

use std::ops::Range;

use tickrv_image::ADDRESS_SPACE;

use super::{CHUNK, Memory, PAGE, Region, RegionKind, TraceBuffer, permission, without};
use crate::Watchpoint;

impl Memory {
    #[inline]
    pub(crate) fn watchpoints(&self) -> &[Watchpoint] {
        &self.watchpoints
    }

    pub(crate) fn set_watchpoints(&mut self, watchpoints: &[Watchpoint]) {
        let old = std::mem::replace(&mut self.watchpoints, watchpoints.to_vec());
        old.iter().chain(watchpoints).for_each(|it| self.clear_permissions(it.addresses.clone()));
        self.find_fast_ranges();
    }

    /// Has the permission map around these addresses filled in anew.
    fn clear_permissions(&mut self, range: Range<u64>) {
        let start = (range.start / CHUNK * CHUNK).max(self.span.start);
        let end = range.end.next_multiple_of(CHUNK).min(self.span.end);
        if start < end {
            let permissions = self.permission_index(start)..self.permission_index(end);
            let known = self.mapping[permissions].iter_mut().filter(|byte| **byte != 0);
            known.for_each(|byte| *byte &= permission::CODE[0] | permission::CODE[1]);
        }
    }

    pub(crate) fn attach(&mut self, base: u32, size: u32, device: usize) -> Result<(), &'static str> {
        let (start, end) = (u64::from(base), u64::from(base) + u64::from(size));
        let overlaps = |region: &&Region| u64::from(region.start) < end && start < region.end;
        if size == 0 || !(base | size).is_multiple_of(4) || end > ADDRESS_SPACE {
            return Err("a device is a whole number of words within the address space");
        } else if self.regions.iter().filter(overlaps).any(|region| matches!(region.kind, RegionKind::Device(_))) {
            return Err("another device is there");
        }
        self.regions = without(&self.regions, start..end);
        self.regions.push(Region { start: base, end, kind: RegionKind::Device(device) });
        self.clear_permissions(start..end);
        self.find_fast_ranges();
        Ok(())
    }

    /// Has the engines mark pages from now on. If they have run already, any page may have been written.
    pub(crate) fn mark_stores(&mut self, has_run: bool) {
        self.has_marks = true;
        if has_run {
            self.mark_pages(self.span());
        }
    }

    /// While snapshots are kept, how far below the first guest byte the marks begin. There is a byte for each page of
    /// the address space, and a store must set that of its own page or of the one before.
    pub fn marks_below(&self) -> Option<usize> {
        self.has_marks.then_some(self.guest_offset - TraceBuffer::MARKS_OFFSET)
    }

    #[inline]
    pub(super) fn mark_pages(&mut self, range: Range<u64>) {
        for page in range.start / PAGE as u64..range.end.div_ceil(PAGE as u64) {
            self.mapping[TraceBuffer::MARKS_OFFSET + page as usize] = 1;
        }
    }

    /// The numbers of the pages that may have been written since this was last asked.
    pub(crate) fn take_marked_pages(&mut self) -> Vec<usize> {
        const BLOCK: usize = 256;
        let spanned = (self.span.start / PAGE as u64) as usize..self.span.end.div_ceil(PAGE as u64) as usize;
        let (blocks, _) = self.mapping[TraceBuffer::MARKS_OFFSET..TraceBuffer::BYTES].as_chunks_mut::<BLOCK>();
        let mut pages = Vec::new();
        for (index, block) in blocks[..spanned.end.div_ceil(BLOCK)].iter_mut().enumerate().skip(spanned.start / BLOCK) {
            if *block != [0; BLOCK] {
                let marks = std::mem::replace(block, [0; BLOCK]);
                let marked = (index * BLOCK..).zip(marks).filter(|&(_, mark)| mark != 0);
                pages.extend(marked.flat_map(|(page, _)| [page, page + 1]).filter(|page| spanned.contains(page)));
            }
        }
        pages.dedup();
        pages
    }

    /// The address and length of the part of a page that has a place in the mapping.
    pub(crate) fn page(&self, number: usize) -> (u32, u32) {
        let start = number as u64 * PAGE as u64;
        let (start, end) = (start.max(self.span.start), (start + PAGE as u64).min(self.span.end));
        (start as u32, (end - start) as u32)
    }
}
