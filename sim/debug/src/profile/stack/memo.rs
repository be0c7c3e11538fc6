//! What a trace record has done to the call stack before, by the node that was on top.
//!
//! Code that calls a lot leaves a record every nanosecond or two. One look-up here says what to do with it, and gives
//! the one place in which to count it and its cycles. The tree and the machine's edges are brought up to date later.

use tickrv_machine::Budget;
use tickrv_machine::graph::EdgeId;

use crate::profile::tree::{CallId, NodeId};

const FEWEST_SLOTS: usize = 1 << 8;
const MOST_SLOTS: usize = 1 << 19;
/// Most searches then end at their first slot.
const SLOTS_PER_ENTRY: usize = 4;
/// One key's entries lie side by side, so a search that goes on leaves their run.
const PROBE_STEP: usize = 0x9e37;
const NO_KEY: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Call,
    Return,
    TailCall,
    /// A jump back to the frame that is so far down a chain of tail calls.
    JumpBack(u8),
    /// It stays within a function.
    Nothing,
}

/// What a transfer did.
#[derive(Clone, Copy)]
pub struct Effect {
    pub action: Action,
    /// The node that is on top afterwards, unless it returns.
    pub callee: NodeId,
    /// Where a call will return to; or else the transfer's target.
    pub address: u32,
    pub call: Option<CallId>,
}

impl Effect {
    pub const NOTHING: Self = Self { action: Action::Nothing, callee: 0, address: 0, call: None };
}

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Entry {
    key: u64,
    pub node: NodeId,
    pub edge: EdgeId,
    pub effect: Effect,
    /// How often it has been used, and what `node` had spent since the record before.
    pub count: u32,
    pub instructions: u32,
    pub cycles: u64,
}

impl Entry {
    fn new(key: u64, node: NodeId, edge: EdgeId, effect: Effect) -> Self {
        Self { key, node, edge, effect, count: 0, instructions: 0, cycles: 0 }
    }

    #[inline(always)]
    pub fn charge(&mut self, times: u32, spent: Budget) {
        self.count += times;
        self.instructions += spent.instructions() as u32;
        self.cycles += spent.cycles() as u64;
    }
}

/// A hash table with open addressing.
#[derive(Default)]
pub struct Memo {
    /// None at all, or a power of two.
    pub slots: Vec<Entry>,
    entries: usize,
}

/// The slot of a key at a node, or else the free one for it. There must be slots.
#[inline(always)]
pub fn find(slots: &[Entry], key: u64, node: NodeId) -> Result<usize, usize> {
    let mut slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize ^ node as usize;
    loop {
        slot &= slots.len() - 1;
        if slots[slot].key == key && slots[slot].node == node {
            return Ok(slot);
        }
        std::hint::cold_path();
        if slots[slot].key == NO_KEY {
            return Err(slot);
        }
        slot += PROBE_STEP;
    }
}

impl Memo {
    /// The first effect stands. Once the table is full it takes no more.
    pub fn insert(&mut self, key: u64, node: NodeId, edge: EdgeId, effect: Effect) {
        if self.entries * SLOTS_PER_ENTRY >= self.slots.len() {
            if self.slots.len() == MOST_SLOTS {
                return;
            }
            let free = vec![Entry::new(NO_KEY, node, edge, effect); FEWEST_SLOTS.max(2 * self.slots.len())];
            std::mem::replace(self, Self { slots: free, entries: 0 }).into_entries().for_each(|it| self.add(it));
        }
        self.add(Entry::new(key, node, edge, effect));
    }

    pub fn get(&mut self, key: u64, node: NodeId) -> Option<&mut Entry> {
        find(&self.slots, key, node).ok().map(|slot| &mut self.slots[slot])
    }

    fn add(&mut self, entry: Entry) {
        if let Err(free) = find(&self.slots, entry.key, entry.node) {
            self.slots[free] = entry;
            self.entries += 1;
        }
    }

    pub fn into_entries(self) -> impl Iterator<Item = Entry> {
        self.slots.into_iter().filter(|entry| entry.key != NO_KEY)
    }
}
