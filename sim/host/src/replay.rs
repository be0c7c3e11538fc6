//! What the host has told a guest, so that a machine that has gone back can be told the same again.

use std::collections::VecDeque;

use crate::{GuestMemory, Host, Reply};

type Writes = Vec<(u32, Box<[u8]>)>;

/// The results of a guest's requests to the host: its calls, and its devices' use of the console. Before the log's end
/// they come from here, and the host does nothing.
#[derive(Default)]
pub struct ReplayLog {
    position: u64,
    end: u64,
    /// Each entry holds until the next, so printing, or polling in vain, takes no room.
    entries: VecDeque<Entry>,
    bytes: usize,
}

struct Entry {
    from: u64,
    reply: Reply,
    writes: Writes,
}

impl Entry {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.writes.iter().map(|(_, bytes)| 48 + bytes.len()).sum::<usize>()
    }
}

impl ReplayLog {
    /// The number of requests so far.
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
        while let Some(entry) = self.entries.pop_back_if(|entry| entry.from >= self.position) {
            self.bytes -= entry.bytes();
        }
    }

    pub fn forget_before(&mut self, position: u64) {
        while self.entries.get(1).is_some_and(|next| next.from <= position) {
            self.bytes -= self.entries.pop_front().map_or(0, |entry| entry.bytes());
        }
    }

    /// Passes a request that has no result, and gives whether it is new.
    pub(crate) fn advance(&mut self) -> bool {
        self.position += 1;
        let is_new = self.position > self.end;
        self.end = self.end.max(self.position);
        is_new
    }

    /// Passes a request, and gives its result unless it is new. A new one must be given to [`Self::record`].
    pub(crate) fn replay(&mut self) -> Option<(Reply, &Writes)> {
        if self.advance() {
            return None;
        }
        let index = self.entries.partition_point(|entry| entry.from < self.position).checked_sub(1)?;
        Some((self.entries[index].reply, &self.entries[index].writes))
    }

    pub(crate) fn record(&mut self, reply: Reply, writes: Writes) {
        if self.entries.back().is_none_or(|last| last.reply != reply || last.writes != writes) {
            let entry = Entry { from: self.position - 1, reply, writes };
            self.bytes += entry.bytes();
            self.entries.push_back(entry);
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
    /// Serves a call, from the log if it is there.
    pub(crate) fn logged(
        &mut self,
        memory: &mut dyn GuestMemory,
        serve: impl FnOnce(&mut Self, &mut dyn GuestMemory) -> Reply,
    ) -> Reply {
        // With the log taken out, all that the call does counts as one request.
        let Some(mut log) = self.console.replay_log.take() else { return serve(self, memory) };
        let reply = if let Some((reply, writes)) = log.replay() {
            for (address, bytes) in writes {
                memory.write(*address, bytes);
            }
            reply
        } else {
            let mut recorder = Recorder { memory, writes: Writes::new() };
            let reply = serve(self, &mut recorder);
            log.record(reply, recorder.writes);
            reply
        };
        self.console.replay_log = Some(log);
        reply
    }
}
