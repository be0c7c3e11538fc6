//! What the host has told a guest, so that a machine that has gone back can be told the same again.

use std::collections::VecDeque;

use crate::{GuestMemory, Host, Reply};

type Writes = Vec<(u32, Box<[u8]>)>;

/// The answers to a guest's dealings with the host: its calls, and its devices' use of the console. Behind the tape's
/// end they come from here, and the host does nothing.
#[derive(Default)]
pub struct Tape {
    position: u64,
    end: u64,
    /// Each answer holds until the next, so printing, or polling in vain, takes no room.
    answers: VecDeque<Answer>,
    bytes: usize,
}

struct Answer {
    from: u64,
    reply: Reply,
    writes: Writes,
}

impl Answer {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.writes.iter().map(|(_, bytes)| 48 + bytes.len()).sum::<usize>()
    }
}

impl Tape {
    /// The number of dealings so far.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn seek(&mut self, position: u64) {
        self.position = position;
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Makes the position the end, for a guest that has been changed and may now ask for other things.
    pub fn forget_later(&mut self) {
        self.end = self.position;
        while let Some(answer) = self.answers.pop_back_if(|answer| answer.from >= self.position) {
            self.bytes -= answer.bytes();
        }
    }

    pub fn forget_before(&mut self, position: u64) {
        while self.answers.get(1).is_some_and(|next| next.from <= position) {
            self.bytes -= self.answers.pop_front().map_or(0, |answer| answer.bytes());
        }
    }

    /// Passes a dealing that has no answer, and gives whether it is new.
    pub(crate) fn advance(&mut self) -> bool {
        self.position += 1;
        let is_new = self.position > self.end;
        self.end = self.end.max(self.position);
        is_new
    }

    /// Passes a dealing, and gives its answer unless it is new. A new one must be given to [`Self::record`].
    pub(crate) fn replay(&mut self) -> Option<(Reply, &Writes)> {
        if self.advance() {
            return None;
        }
        let index = self.answers.partition_point(|answer| answer.from < self.position).checked_sub(1)?;
        Some((self.answers[index].reply, &self.answers[index].writes))
    }

    pub(crate) fn record(&mut self, reply: Reply, writes: Writes) {
        if self.answers.back().is_none_or(|last| last.reply != reply || last.writes != writes) {
            let answer = Answer { from: self.position - 1, reply, writes };
            self.bytes += answer.bytes();
            self.answers.push_back(answer);
        }
    }
}

struct Recorder<'a> {
    memory: &'a mut dyn GuestMemory,
    writes: Writes,
}

impl GuestMemory for Recorder<'_> {
    fn read(&self, address: u32, length: u32) -> Option<&[u8]> {
        self.memory.read(address, length)
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        self.memory.write(address, bytes).map(|()| self.writes.push((address, bytes.into())))
    }
}

impl Host {
    /// Serves a call, from the tape if it is there.
    pub(crate) fn taped(
        &mut self,
        memory: &mut dyn GuestMemory,
        serve: impl FnOnce(&mut Self, &mut dyn GuestMemory) -> Reply,
    ) -> Reply {
        // With the tape taken out, all that the call does counts as one dealing.
        let Some(mut tape) = self.console.tape.take() else { return serve(self, memory) };
        let reply = if let Some((reply, writes)) = tape.replay() {
            for (address, bytes) in writes {
                memory.write(*address, bytes);
            }
            reply
        } else {
            let mut recorder = Recorder { memory, writes: Writes::new() };
            let reply = serve(self, &mut recorder);
            tape.record(reply, recorder.writes);
            reply
        };
        self.console.tape = Some(tape);
        reply
    }
}
