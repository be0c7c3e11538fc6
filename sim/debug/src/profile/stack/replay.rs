//! Follows compiled code's trace records by doing again what each did before: a whole [sequence](super::sequences) at
//! a time if it can, and else one by one, from the [memo](super::memo).

use tickrv_machine::graph::EdgeId;
use tickrv_machine::memory::TraceRecord;
use tickrv_machine::{Budget, Records, Transfer};

use super::memo::{self, Action, Effect};
use super::sequences::{Found, LENGTH, Sequence};
use super::{CallStack, Frame, MOST_TAIL_CALLS};
use crate::profile::tree::{NodeId, Tree};

/// No sequence looks further down the stack.
const REACH: usize = (LENGTH + 1) * (MOST_TAIL_CALLS as usize + 2);

impl CallStack {
    pub fn follow_record(&mut self, key: u64, edge: EdgeId, transfer: Option<Transfer>) {
        let node = self.top().node;
        if let Some(effect) = transfer.map_or(Some(Effect::NOTHING), |transfer| self.apply(transfer)) {
            self.memo.insert(key, node, edge, effect);
        }
    }

    /// Follows records for as long as each does what it did before at that node. Gives their number.
    pub fn follow_known(&mut self, records: &Records<'_>) -> usize {
        let Some(first) = records.all.first().filter(|_| !self.memo.slots.is_empty()) else { return 0 };
        self.charge_until(records.counts_at(first));
        let (mut taken, mut node, mut last) = (0, self.top().node, first.budget);
        while let Some(next) = records.all[taken..].first_chunk() {
            let followed =
                match self.sequences.replay(next, (node, last), &mut self.frames, self.deepest, &mut self.memo) {
                    Found::Replayed(end) => {
                        (taken, node, last) = (taken + LENGTH, end, next[LENGTH - 1].budget);
                        continue;
                    }
                    Found::Frequent(slot) => self.learn(slot, next, last),
                    Found::Nothing => self.follow_each(next, last),
                };
            taken += followed;
            if followed < LENGTH {
                self.charged = records.counts_at(&records.all[taken.saturating_sub(1)]);
                return taken;
            }
            (node, last) = (self.top().node, next[LENGTH - 1].budget);
        }
        taken += self.follow_each(&records.all[taken..], last);
        self.charged = records.counts_at(&records.all[taken.saturating_sub(1)]);
        taken
    }

    /// Hands on all that [`Self::follow_known`] has counted.
    pub fn settle(&mut self, count: &mut dyn FnMut(EdgeId, u32)) {
        std::mem::take(&mut self.sequences).settle(&mut self.memo);
        for entry in std::mem::take(&mut self.memo).into_entries() {
            self.tree.charge(entry.node, [entry.cycles, entry.instructions.into()]);
            entry.effect.call.into_iter().for_each(|call| self.tree.count(call, entry.count));
            count(entry.edge, entry.count);
        }
    }

    /// `last` is the budget at the record before. Gives how many it has followed.
    #[inline(never)]
    fn follow_each(&mut self, records: &[TraceRecord], mut last: i64) -> usize {
        // As locals, these stay in registers.
        let (mut node, deepest, mut rest) = (self.top().node, self.deepest, records.iter());
        let (mut frames, slots) = (std::mem::take(&mut self.frames), &mut self.memo.slots[..]);
        while let Some(record) = rest.as_slice().first() {
            let Ok(slot) = memo::find(slots, record.key(), node) else { break };
            let Some(next) = repeat(&slots[slot].effect, node, &mut frames, deepest, &self.tree) else { break };
            slots[slot].charge(1, Budget(record.budget - last));
            (node, last) = (next, record.budget);
            rest.next();
        }
        self.frames = frames;
        records.len() - rest.len()
    }

    /// As [`Self::follow_each`], and keeps what they did as a sequence.
    #[cold]
    fn learn(&mut self, slot: usize, records: &[TraceRecord; LENGTH], mut last: i64) -> usize {
        let floor = self.frames.len().saturating_sub(REACH);
        let before = self.frames[floor..].to_vec();
        let (mut nodes, mut lowest, mut highest) = ([0; LENGTH], self.frames.len(), self.frames.len());
        for (index, record) in records.iter().enumerate() {
            let (top, length) = (*self.top(), self.frames.len());
            if self.follow_each(&[*record], std::mem::replace(&mut last, record.budget)) == 0 {
                return index;
            }
            let action = self.memo.get(record.key(), top.node).map(|entry| entry.effect.action);
            // A jump looks at the whole chain of tail calls.
            let is_jump = matches!(action, Some(Action::TailCall | Action::JumpBack(_)));
            let untouched = if is_jump { length.saturating_sub(top.span as usize) } else { self.frames.len() };
            (nodes[index], lowest, highest) = (top.node, lowest.min(untouched), highest.max(self.frames.len()));
        }
        if lowest > floor {
            let (base, popped) = (self.frames[lowest - 1].node, &before[lowest - floor..]);
            let sequence = Sequence::new(records, nodes, base, [popped, &self.frames[lowest..]], highest - lowest);
            self.sequences.insert(slot, sequence, &mut self.memo);
        }
        LENGTH
    }
}

/// Does to `frames`, of which the top one is `node`, what a transfer did before. Gives the node that is then on top; or
/// none, with nothing changed, if it might do something else this time.
#[inline(always)]
fn repeat(effect: &Effect, node: NodeId, frames: &mut Vec<Frame>, deepest: usize, tree: &Tree) -> Option<NodeId> {
    let (&Effect { action, callee, address, .. }, length) = (effect, frames.len());
    let has_room = |frames: &Vec<Frame>| length <= deepest && length < frames.capacity();
    if action == Action::Call {
        has_room(frames).then(|| frames.push(Frame::of_call(callee, address)))?;
        return Some(callee);
    }
    let top = frames.last()?;
    // Any jump to the return address is a return.
    if (top.return_to == address) != (action == Action::Return) {
        return None;
    }
    if action == Action::Return {
        // A branch, where a subtraction would make each return wait for the load of the last one's span.
        let mut caller = length.wrapping_sub(2);
        if top.span != 1 {
            std::hint::cold_path();
            caller = (length - 1).checked_sub(top.span as usize)?;
        }
        let node = frames.get(caller)?.node;
        frames.truncate(caller + 1);
        return Some(node);
    }
    std::hint::cold_path();
    match action {
        Action::TailCall => {
            let (frame, mut chain) = (top.tail_calling(callee), frames.iter().rev().take(top.span as usize));
            let is_new = chain.all(|frame| tree.function(frame.node) != tree.function(callee));
            (is_new && top.span <= MOST_TAIL_CALLS && has_room(frames)).then(|| frames.push(frame))?;
            Some(callee)
        }
        // A function is in a chain only once.
        Action::JumpBack(depth) => {
            let index = (length - 1).checked_sub(depth.into()).filter(|_| u32::from(depth) < top.span)?;
            (frames[index].node == callee).then(|| frames.truncate(index + 1))?;
            Some(callee)
        }
        _ => Some(node),
    }
}
