//! Executable memory. No page is writable and executable at once.

#![allow(unsafe_code)]

use std::ops::Range;

use ::region::{Allocation, Protection};

/// The arena is a ring of this many segments. When it is full, the code in the oldest is evicted.
const SEGMENTS: usize = 16;
const CODE_ALIGNMENT: usize = 32;
/// Room for a back end's own routines, and for data that its code addresses relative to itself.
const STUB_BYTES: usize = 1 << 16;
pub const DATA_BYTES: usize = 16 << 20;

/// `[data | stubs | segments]`
pub struct Arena {
    allocation: Allocation,
    segment_bytes: usize,
    /// The offset of the first free byte, and of the end of its segment.
    next: usize,
    end: usize,
    /// Pages from this offset on are writable, and have held no code.
    untouched: usize,
    /// The code that has been added since pages were last made executable.
    unsealed: Option<Range<usize>>,
}

// SAFETY: it alone owns the allocation.
unsafe impl Send for Arena {}

impl Arena {
    const FIRST_SEGMENT: usize = DATA_BYTES + STUB_BYTES;

    pub fn new(code_bytes: usize) -> Option<Self> {
        let segment_bytes = (code_bytes / SEGMENTS).next_multiple_of(::region::page::size());
        let allocation =
            ::region::alloc(Self::FIRST_SEGMENT + SEGMENTS * segment_bytes, Protection::READ_WRITE).ok()?;
        Some(Self {
            allocation,
            segment_bytes,
            next: DATA_BYTES,
            end: Self::FIRST_SEGMENT,
            untouched: DATA_BYTES,
            unsealed: None,
        })
    }

    /// The address of [`DATA_BYTES`] of zeros that stay writable.
    pub fn data(&self) -> usize {
        self.allocation.as_ptr::<u8>().expose_provenance()
    }

    /// Where the next code will go.
    pub fn address(&self) -> usize {
        self.data() + self.next
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        self.next + bytes <= self.end
    }

    /// Moves on to the next segment, and gives its addresses. The caller must drop all code there.
    pub fn advance(&mut self) -> Range<usize> {
        let is_last = self.end == Self::FIRST_SEGMENT + SEGMENTS * self.segment_bytes;
        self.next = if is_last { Self::FIRST_SEGMENT } else { self.end };
        self.end = self.next + self.segment_bytes;
        self.address()..self.data() + self.end
    }

    /// Call when all code but the stubs has been dropped.
    pub fn rewind(&mut self) {
        (self.next, self.end) = (Self::FIRST_SEGMENT, Self::FIRST_SEGMENT + self.segment_bytes);
    }

    fn pointer(&mut self, offset: usize) -> *mut u8 {
        self.allocation.as_mut_ptr::<u8>().wrapping_add(offset)
    }

    /// Puts code at [`Self::address`], unless there is no room or the host forbids it. No code may run until
    /// [`Self::seal`] has been called. Each change of protection costs as much as compiling a few instructions.
    pub fn add(&mut self, bytes: &[u8]) -> Option<()> {
        self.has_room(bytes.len()).then_some(())?;
        if self.unsealed.as_ref().is_some_and(|unsealed| unsealed.end != self.next) {
            self.seal()?;
        }
        let (start, end) = (self.next, (self.next + bytes.len()).next_multiple_of(CODE_ALIGNMENT));
        let writable_end = self.unsealed.as_ref().map_or(start, |it| it.end.next_multiple_of(::region::page::size()));
        // SAFETY: the bytes lie in the allocation, and hold no code that is in use. Compiled code runs on this thread
        // alone, so none runs while its page is not executable.
        unsafe {
            if writable_end < end.min(self.untouched) {
                ::region::protect(self.pointer(start), end - start, Protection::READ_WRITE).ok()?;
            }
            self.pointer(start).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        (self.next, self.unsealed) = (end, Some(self.unsealed.take().map_or(start, |it| it.start)..end));
        Some(())
    }

    /// Makes the code that has been added executable.
    pub fn seal(&mut self) -> Option<()> {
        let Some(Range { start, end }) = self.unsealed.take() else { return Some(()) };
        self.untouched = self.untouched.max(end.next_multiple_of(::region::page::size()));
        // SAFETY: the bytes lie in the allocation.
        unsafe {
            icache::clear_cache(self.pointer(start).cast(), end - start).ok()?;
            ::region::protect(self.pointer(start), end - start, Protection::READ_EXECUTE).ok()?;
        }
        icache::pipeline_flush_mt().ok()
    }
}
