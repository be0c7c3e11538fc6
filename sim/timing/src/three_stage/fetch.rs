//! Fetching: an address phase, a data phase, a queue of two words, and a buffer of three halfwords.

use super::Execute;

/// The branch that the predictor takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub source: u32,
    pub is_long: bool,
    pub target: u32,
}

/// A word of code, without the halves that a jump has left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct FetchedWord {
    /// 0 for no word.
    halfwords: u8,
    /// A bit for the halfword that begins the predicted branch.
    predicted: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct FrontEnd {
    /// The halfwords in the instruction buffer, and a bit for each that begins the predicted branch.
    pub level: u8,
    predicted: u8,
    queue: [FetchedWord; 2],
    /// A transfer in its data phase, and the wait states that it has had. After a jump its word is empty.
    transfer: Option<(FetchedWord, u8)>,
    /// An address is on the bus, and has not been accepted yet.
    is_held: bool,
    /// Where the next word's code begins. After a jump, that is not known until the next step.
    address: Option<u32>,
    /// The jump's own request was accepted.
    is_target_requested: bool,
    /// The predicted branch straddles two words, and the first has been asked for.
    is_mid_branch: bool,
    pub entry: Option<Entry>,
}

impl FrontEnd {
    /// Call at the start of a step, with its instruction's address.
    pub fn resume(&mut self, pc: u32) {
        if self.address.is_none() && std::mem::take(&mut self.is_target_requested) {
            self.transfer = Some((FetchedWord { halfwords: 2 - u8::from(pc & 2 != 0), predicted: 0 }, 0));
            self.address = Some((pc & !3).wrapping_add(4));
        }
        self.address.get_or_insert(pc);
    }

    pub fn is_predicted(&self) -> bool {
        self.predicted & 1 != 0
    }

    /// Gives whether the jump that `execute` asks for is made. It waits while another address is held.
    pub fn cycle(&mut self, wait: u8, execute: Execute) -> bool {
        let is_ready = self.transfer.is_none_or(|(_, waited)| waited >= wait);
        let queued = self.queue.iter().filter(|word| word.halfwords > 0).count();
        let has_room = queued + usize::from(self.transfer.is_some()) + usize::from(self.is_held) < 2;
        let (jumps, asks) = (execute.asks_to_jump && !self.is_held, self.is_held || has_room);
        let arrived = self.transfer.take_if(|_| is_ready).map(|(word, _)| word).unwrap_or_default();
        self.transfer.iter_mut().for_each(|(_, waited)| *waited += 1);
        if jumps {
            let transfer = self.transfer.map(|(_, waited)| (FetchedWord::default(), waited));
            let (level, entry) = (execute.kept, self.entry);
            *self =
                Self { level, transfer, is_held: !is_ready, is_target_requested: is_ready, entry, ..Self::default() };
            return true;
        }
        (self.level, self.predicted) = (self.level - execute.used, self.predicted >> execute.used);
        let mut words = [self.queue[0], self.queue[1], FetchedWord::default()];
        words[queued] = arrived;
        if words[0].halfwords > 0 && self.level + words[0].halfwords <= 3 {
            self.predicted |= words[0].predicted << self.level;
            self.level += words[0].halfwords;
            words.rotate_left(1);
        }
        self.queue = [words[0], words[1]];
        self.is_held = asks && !is_ready;
        if asks && is_ready {
            self.transfer = Some((self.request(), 0));
        }
        false
    }

    /// Moves on to the next word, or to the predicted branch's target if this word ends that branch.
    fn request(&mut self) -> FetchedWord {
        let first = self.address.unwrap_or_default();
        let mut end = (first & !3).wrapping_add(4);
        let (mut next, mut predicted) = (end, 0);
        let ends_branch = std::mem::take(&mut self.is_mid_branch);
        if let Some(Entry { source, is_long, target }) = self.entry {
            let (length, begins_branch) = (if is_long { 4 } else { 2 }, source & !3 == first & !3 && source >= first);
            self.is_mid_branch = begins_branch && is_long && source & 2 != 0;
            if ends_branch || begins_branch && !self.is_mid_branch {
                (end, next) = (source.wrapping_add(length), target);
            }
            if begins_branch {
                predicted = 1 << ((source - first) / 2);
            }
        }
        self.address = Some(next);
        FetchedWord { halfwords: (end.wrapping_sub(first) / 2).clamp(1, 2) as u8, predicted }
    }
}
