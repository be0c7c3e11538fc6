//! Which halfwords have been decoded, so that a store to one is noticed.

use std::ops::Range;

use super::{Memory, permission};

/// The bytes of the permission map whose code bits are cleared together.
const BLOCK: usize = 64;
const CODE_BITS: u8 = permission::CODE[0] | permission::CODE[1];

fn code_bit(address: u64) -> u8 {
    permission::CODE[(address >> 1 & 1) as usize]
}

impl Memory {
    /// Notes that the bytes of an instruction, which are memory, have been decoded.
    #[inline]
    pub(crate) fn mark_code(&mut self, address: u32, length: u8) {
        match (address % 4, length) {
            (0, 4) => self.mark_word(address, CODE_BITS),
            _ => (0..length)
                .step_by(2)
                .map(|it| address.wrapping_add(it.into()))
                .for_each(|it| self.mark_word(it, code_bit(it.into()))),
        }
    }

    #[inline]
    fn mark_word(&mut self, address: u32, bits: u8) {
        let address = u64::from(address);
        let index = self.permission_index(address);
        if self.mapping[index] & CODE_BITS == 0 {
            self.code_blocks.extend(Some(index / BLOCK).filter(|block| self.code_blocks.last() != Some(block)));
            // A watchpoint keeps stores out only until it is removed, but that drops all code.
            if self.is_open_to_stores(address..address + 1) {
                // Code that was loaded at run time is found bit by bit, so leave room for more.
                self.keep_stores_above(address..(address + 1).next_multiple_of(0x1_0000));
            }
        }
        self.mapping[index] |= bits;
    }

    /// Call before `bytes` are written at `start`.
    pub(super) fn note_changed_code(&mut self, start: u64, bytes: &[u8]) {
        for (address, &new) in (start..).zip(bytes) {
            let (index, place) = (self.permission_index(address), self.in_mapping(address..address).start);
            if self.mapping[index] & code_bit(address) != 0 && self.mapping[place] != new {
                self.mapping[index] &= !code_bit(address);
                match self.changed_code.last_mut().filter(|last| (last.start..last.end + 4).contains(&address)) {
                    Some(last) => last.end = last.end.max(address + 1),
                    None => self.changed_code.push(address..address + 1),
                }
            }
        }
    }

    #[inline]
    pub(crate) fn has_changed_code(&self) -> bool {
        !self.changed_code.is_empty()
    }

    pub(crate) fn take_changed_code(&mut self) -> Vec<Range<u64>> {
        std::mem::take(&mut self.changed_code)
    }

    pub(crate) fn forget_code(&mut self) {
        for block in self.code_blocks.drain(..) {
            self.mapping[block * BLOCK..][..BLOCK].iter_mut().for_each(|byte| *byte &= !CODE_BITS);
        }
        self.changed_code.clear();
    }
}
