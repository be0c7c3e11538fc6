//! The slots through which regions jump to each other. With them no code is patched, and dropping a region takes one
//! store for each of its entry points.

#![allow(unsafe_code)]

use rustc_hash::FxHashMap;
use tickrv_machine::graph::Key;

use crate::arena::DATA_BYTES;

/// The address to jump to, and how many more runs make the code there hot.
type Slot = [u64; 2];

pub struct Links {
    /// The address of the arena's data.
    start: usize,
    /// Where a jump goes while its key has no code.
    unlinked: usize,
    hot: u32,
    numbers: FxHashMap<Key, u32>,
    pub is_full: bool,
}

impl Links {
    /// The counter's offset in a slot.
    pub const COUNTER: usize = 8;

    pub fn new(start: usize, unlinked: usize, hot: u32) -> Self {
        Self { start, unlinked, hot, numbers: FxHashMap::default(), is_full: false }
    }

    fn address(&self, number: u32) -> usize {
        self.start + number as usize * size_of::<Slot>()
    }

    fn write(&mut self, number: u32, code: Option<usize>, is_hot: bool) {
        let slot = std::ptr::with_exposed_provenance_mut::<Slot>(self.address(number));
        // SAFETY: `slot` hands out only numbers that lie within the arena's data, which outlives this and is writable.
        unsafe { slot.write([code.unwrap_or(self.unlinked) as u64, if is_hot { 1 } else { self.hot.into() }]) };
    }

    fn number(&mut self, key: Key) -> Option<u32> {
        let next = self.numbers.len();
        self.numbers.get(&key).copied().or_else(|| {
            self.is_full |= next == DATA_BYTES / size_of::<Slot>();
            (!self.is_full).then_some(())?;
            self.numbers.insert(key, next as u32);
            self.write(next as u32, None, false);
            Some(next as u32)
        })
    }

    /// The address of the slot for `key`. If there is no room for one, the code that asked must not be used.
    pub fn slot(&mut self, key: Key) -> usize {
        let number = self.number(key).unwrap_or(0);
        self.address(number)
    }

    pub fn link(&mut self, key: Key, code: Option<usize>, is_hot: bool) {
        if let Some(number) = self.number(key) {
            self.write(number, code, is_hot);
        }
    }

    pub fn clear(&mut self) {
        self.numbers.clear();
        self.is_full = false;
    }
}
