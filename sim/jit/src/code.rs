//! Executable memory, and the table through which regions find each other.

#![allow(unsafe_code)]

use ::region::{Allocation, Protection};
use tickrv_machine::graph::Key;

/// When it is full, all code is thrown away.
const ARENA_BYTES: usize = 64 << 20;
const CODE_ALIGNMENT: usize = 64;
pub const TABLE_SLOTS: usize = 1 << 18;
pub const TABLE_BYTES: usize = 4 * TABLE_SLOTS;

/// Keys in one context collide only if they are far apart.
pub fn slot_of(key: Key) -> usize {
    const SPREAD: usize = 0x9e37;
    ((key.pc() / 2) as usize + ((key.0 >> 32) as usize).wrapping_mul(SPREAD) % TABLE_SLOTS) % TABLE_SLOTS
}

/// `[table | arena]`. A slot holds a region's distance from the start of the arena; the code at distance 0 declines
/// every key.
pub struct Code {
    allocation: Allocation,
    used: usize,
    /// The end of the code that outlives a reset.
    kept: usize,
    filled_slots: Vec<usize>,
}

impl Code {
    pub fn new() -> Option<Self> {
        let allocation = ::region::alloc(TABLE_BYTES + ARENA_BYTES, Protection::READ_WRITE).ok()?;
        Some(Self { allocation, used: 0, kept: 0, filled_slots: Vec::new() })
    }

    pub fn arena(&self) -> usize {
        self.allocation.as_ptr::<u8>().expose_provenance() + TABLE_BYTES
    }

    /// Gives the code's address, unless there is no room or the host forbids it.
    pub fn add(&mut self, bytes: &[u8]) -> Option<usize> {
        let start = self.used.next_multiple_of(CODE_ALIGNMENT);
        self.used = Some(start + bytes.len()).filter(|&end| end <= ARENA_BYTES)?;
        let place = self.allocation.as_mut_ptr::<u8>().wrapping_add(TABLE_BYTES + start);
        // SAFETY: the bytes lie in the allocation, past all code that is in use. Compiled code runs on this thread
        // alone, so none runs while its page is not executable.
        unsafe {
            ::region::protect(place, bytes.len(), Protection::READ_WRITE).ok()?;
            place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            icache::clear_cache(place.cast(), bytes.len()).ok()?;
            ::region::protect(place, bytes.len(), Protection::READ_EXECUTE).ok()?;
        }
        icache::pipeline_flush_mt().ok()?;
        Some(self.arena() + start)
    }

    pub fn keep_what_is_there(&mut self) {
        self.kept = self.used;
    }

    pub fn publish(&mut self, key: Key, address: usize) {
        self.filled_slots.push(slot_of(key));
        self.set_slot(slot_of(key), (address - self.arena()) as u32);
    }

    fn set_slot(&mut self, slot: usize, distance: u32) {
        assert!(slot < TABLE_SLOTS);
        // SAFETY: the table is the start of the allocation, which is aligned to a page and always writable.
        unsafe { self.allocation.as_mut_ptr::<u32>().add(slot).write(distance) };
    }

    /// No compiled code may be on the stack.
    pub fn reset(&mut self) {
        while let Some(slot) = self.filled_slots.pop() {
            self.set_slot(slot, 0);
        }
        self.used = self.kept;
    }
}
