//! Sequences of trace records that come again and again, each with what it does to the stack as a whole.
//!
//! Only a guest whose calls the host can predict makes them so quickly that they outweigh the run. Its records repeat,
//! so comparing them and adding up their budgets is all that most need.

use smallvec::SmallVec;
use tickrv_machine::memory::TraceRecord;
use tickrv_machine::{Budget, SLICE};

use super::Frame;
use super::memo::Memo;
use crate::profile::tree::NodeId;

pub const LENGTH: usize = 16;
const SLOT_BITS: u32 = 11;
/// Searches are judged so many at a time. If more than a third fail, they cost more than they save, and there is a pause.
const TRIAL: u32 = 256;
/// One comes first too, so that a guest whose counts are settled very often never has the table made.
const PAUSE: u32 = 8 * TRIAL;
/// How often in a row a slot must be asked for one sequence before it takes that, if it is free and if it is not.
const MISSES_TO_FILL: u16 = 4;
const MISSES_TO_REPLACE: u16 = 64;

type Frames = SmallVec<[Frame; 4]>;

pub(super) struct Sequence {
    keys: [u64; LENGTH],
    /// The node that is on top at each record.
    nodes: [NodeId; LENGTH],
    /// It applies where `popped` stands on a frame of this node, and leaves `pushed` there.
    base: NodeId,
    popped: Frames,
    pushed: Frames,
    /// The node that is then on top. Reading it back from the stack would make each search wait for the last copy.
    end: NodeId,
    /// The most frames that it has above the base.
    peak: usize,
    count: u32,
    /// The sums, wrapping, of the budget before it and at each record.
    budgets: [i64; LENGTH + 1],
}

impl Sequence {
    pub fn new(
        records: &[TraceRecord; LENGTH],
        nodes: [NodeId; LENGTH],
        base: NodeId,
        frames: [&[Frame]; 2],
        peak: usize,
    ) -> Self {
        let (keys, [popped, pushed]) = (records.map(|record| record.key()), frames.map(Frames::from_slice));
        let end = pushed.last().map_or(base, |top| top.node);
        Self { keys, nodes, base, popped, pushed, end, peak, count: 0, budgets: [0; LENGTH + 1] }
    }

    /// The number of frames that it would leave alone, if it applies.
    #[inline(always)]
    fn fits(&self, records: &[TraceRecord; LENGTH], frames: &[Frame], deepest: usize) -> Option<usize> {
        let difference = self.keys.iter().zip(records).fold(0, |bits, (key, record)| bits | key ^ record.key());
        let (below, top) = frames.split_at(frames.len().checked_sub(self.popped.len())?);
        let are_same = top.iter().zip(&self.popped).fold(difference == 0, |same, (a, b)| same & (a.bits() == b.bits()));
        (are_same && below.last()?.node == self.base && below.len() + self.peak <= deepest + 1).then_some(below.len())
    }

    fn settle(&mut self, memo: &mut Memo) {
        let (count, budgets) = (std::mem::take(&mut self.count), std::mem::take(&mut self.budgets));
        for (index, &[before, after]) in budgets.array_windows().enumerate() {
            let entry = memo.get(self.keys[index], self.nodes[index]).expect("the sequence was made from the memo");
            entry.charge(count, Budget(after.wrapping_sub(before)));
        }
    }
}

#[derive(Default)]
struct Slot {
    sequence: Option<Box<Sequence>>,
    /// Part of the hash of what was last sought here in vain, and how often in a row.
    wanted: u32,
    misses: u16,
}

#[derive(Default)]
pub(super) struct Sequences {
    slots: Vec<Slot>,
    /// Since the last pause began.
    passed: u32,
    failures: u32,
}

pub enum Found {
    /// With the node that is now on top.
    Replayed(NodeId),
    /// They are worth keeping, in this slot.
    Frequent(usize),
    Nothing,
}

impl Sequences {
    /// `node` is on top, and `last` is the budget at the record before.
    #[inline(always)]
    pub fn replay(
        &mut self,
        records: &[TraceRecord; LENGTH],
        (node, last): (NodeId, i64),
        frames: &mut Vec<Frame>,
        deepest: usize,
        memo: &mut Memo,
    ) -> Found {
        self.passed += 1;
        if self.passed == PAUSE + TRIAL {
            (self.passed, self.failures) = (if 3 * self.failures > TRIAL { 0 } else { PAUSE }, 0);
        }
        if self.passed < PAUSE {
            return Found::Nothing;
        } else if self.slots.is_empty() {
            self.slots.resize_with(1 << SLOT_BITS, Slot::default);
        }
        let keys = (0..)
            .step_by(3)
            .zip(records)
            .fold(0u64, |sum, (by, record)| sum.wrapping_add(record.key().rotate_left(by)));
        let hash = (keys ^ u64::from(node)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let index = (hash >> (64 - SLOT_BITS)) as usize;
        let slot = &mut self.slots[index];
        if let Some(sequence) = &mut slot.sequence
            && let Some(below) = sequence.fits(records, frames, deepest)
        {
            frames.truncate(below);
            frames.extend_from_slice(&sequence.pushed);
            let [before, sums @ ..] = &mut sequence.budgets;
            *before = before.wrapping_add(last);
            sums.iter_mut().zip(records).for_each(|(sum, record)| *sum = sum.wrapping_add(record.budget));
            (sequence.count, slot.misses) = (sequence.count + 1, 0);
            // A budget has room for the instructions of two slices.
            if Budget(sums[LENGTH - 1].wrapping_sub(*before)).instructions() >= SLICE {
                sequence.settle(memo);
            }
            return Found::Replayed(sequence.end);
        }
        self.failures += 1;
        let wanted = (hash >> 20) as u32;
        (slot.wanted, slot.misses) = (wanted, if slot.wanted == wanted { slot.misses + 1 } else { 1 });
        if slot.misses < if slot.sequence.is_some() { MISSES_TO_REPLACE } else { MISSES_TO_FILL } {
            return Found::Nothing;
        }
        slot.misses = 0;
        Found::Frequent(index)
    }

    pub fn insert(&mut self, slot: usize, sequence: Sequence, memo: &mut Memo) {
        self.slots[slot].sequence.replace(Box::new(sequence)).into_iter().for_each(|mut old| old.settle(memo));
    }

    /// Adds what the sequences have counted to the memo's entries.
    pub fn settle(self, memo: &mut Memo) {
        self.slots.into_iter().filter_map(|slot| slot.sequence).for_each(|mut sequence| sequence.settle(memo));
    }
}
