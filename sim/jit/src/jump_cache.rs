//! A direct-mapped table from keys to compiled code, which indirect jumps look in without leaving it.

use tickrv_machine::graph::Key;

use crate::backend::EntryPoint;

/// Each slot is a key and an entry point.
pub const SLOT_BYTES: u32 = 16;
const SLOTS: u32 = 1 << 16;
pub const OFFSET_MASK: u32 = (SLOTS - 1) * SLOT_BYTES;
/// A key's slot is `pc * PC_SCALE + context * CONTEXT_SCALE` bytes in, so those of one context collide only if they are
/// 128 KiB apart.
pub const PC_SCALE: u32 = SLOT_BYTES / 2;
pub const CONTEXT_SCALE: u32 = 0x9e37 * SLOT_BYTES;

/// Compiled code never jumps to an odd address.
const EMPTY: [u64; 2] = [1, 0];

pub struct JumpCache(Vec<[u64; 2]>);

fn slot_of(key: Key) -> usize {
    let offset = key.pc().wrapping_mul(PC_SCALE).wrapping_add(key.context_number().wrapping_mul(CONTEXT_SCALE));
    ((offset & OFFSET_MASK) / SLOT_BYTES) as usize
}

impl JumpCache {
    pub fn new() -> Self {
        // Zeros take no host memory until they are touched, and match no key but in the first slot.
        let mut slots = vec![[0; 2]; SLOTS as usize];
        slots[0] = EMPTY;
        Self(slots)
    }

    pub fn address(&self) -> u64 {
        self.0.as_ptr().expose_provenance() as u64
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<EntryPoint> {
        let [found, entry] = self.0[slot_of(key)];
        (found == key.0 && entry != 0).then_some(EntryPoint(entry))
    }

    pub fn insert(&mut self, key: Key, entry: EntryPoint) {
        self.0[slot_of(key)] = [key.0, entry.0];
    }

    pub fn remove(&mut self, key: Key) {
        if self.get(key).is_some() {
            self.0[slot_of(key)] = EMPTY;
        }
    }
}
