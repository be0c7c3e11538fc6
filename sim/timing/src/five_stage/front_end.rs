//! One cycle of fetching. An address goes out, its word is in the fetch stage in the next cycle, and the instruction is
//! in the decode stage in the one after. There are three arrangements:
//!
//! - With no cache, the word comes from the bus, and waits in the fetch stage for its acknowledgement.
//! - With a cache, a miss shows only in the decode stage.
//! - With a cache and an aligner for compressed instructions, it shows in the fetch stage.

use super::Run;
use super::bus::{Read, Signals};
use crate::{Core, Fetched, Issue, LOOKAHEAD, Lookup};

/// A place on the predicted path of which nothing is known. What is there hits, and stalls nothing.
pub(super) const UNKNOWN: usize = LOOKAHEAD;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum FetchProgress {
    #[default]
    None,
    /// Asked for in the last cycle. Its wait states are not known until the step of its instruction.
    Requested,
    OnBus,
    Present,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct FrontEnd {
    /// In the fetch stage.
    word: FetchProgress,
    decode_is_full: bool,
    /// The aligner has the low half of the next instruction, if that straddles two words.
    has_low_half: bool,
    /// The line that was looked up last, counted from that of the step's instruction.
    known_line: Option<i32>,
    is_refilling: bool,
    wants_flush: bool,
    /// The cycles until the cache has cleared its tags, or else until the first fetch.
    flush: u32,
}

/// What the later stages tell the front end.
pub(super) struct Control {
    pub in_decode: bool,
    pub decode_stuck: bool,
    pub decode_removed: bool,
    /// Some stage sends the fetch elsewhere, if only by a guess.
    pub flushes: bool,
    pub halts: bool,
    pub flushes_cache: bool,
}

impl FrontEnd {
    pub fn at_reset(core: &Core) -> Self {
        Self { wants_flush: core.icache.is_some(), flush: 1, ..Self::default() }
    }

    pub fn is_refilling(&self) -> bool {
        self.is_refilling
    }

    pub fn is_flushing(&self) -> bool {
        self.wants_flush || self.flush > 0
    }

    /// Counts from the next instruction's line.
    pub fn move_on(&mut self, core: &Core, issue: &Issue, is_sequential: bool) {
        let next_line = core.line_of(issue, if issue.is_partial { 0 } else { issue.length.into() });
        self.known_line = self.known_line.filter(|_| is_sequential).map(|line| line - next_line).filter(|&it| it >= 0);
        self.has_low_half &= core.fetch.aligner;
    }
}

impl Run<'_> {
    pub(super) fn fetched(&self, position: usize) -> Option<Fetched> {
        match self.issue.lookahead {
            Some(lookahead) => lookahead.path.get(position).copied().flatten(),
            None => (position == 0).then(|| Fetched::alone(self.core, self.issue)),
        }
    }

    /// Looks up the word at `offset` from the step's instruction, and starts a refill if it is missing.
    fn hits(&mut self, offset: i32) -> bool {
        let (Some(cache), line) = (&self.core.icache, Some(self.core.line_of(self.issue, offset))) else { return true };
        let front = &mut self.state.front;
        if std::mem::replace(&mut front.known_line, line) == line {
            return true;
        }
        let side = self.outcome.side;
        let misses = side.misses(self.lookups.len());
        self.lookups.push(Lookup::Fetch(offset));
        if misses {
            self.state.buses.fetch.send_read(cache.refill(self.issue.fetch_wait, side.fetch_burst_wait));
        }
        !misses
    }

    /// Whether the decode stage has an instruction in this cycle.
    pub(super) fn arrive_in_decode(&mut self) -> bool {
        let offset = self.fetched(self.position).map(|it| it.offset).filter(|_| !self.core.fetch.aligner);
        self.state.front.decode_is_full && offset.is_none_or(|offset| self.hits(offset))
    }

    pub(super) fn fetch(&mut self, signals: Signals, control: Control) {
        let before = self.state.front;
        let (is_ready, delivers, flushes) = if self.core.icache.is_some() && !self.core.fetch.aligner {
            let misses = before.decode_is_full && !control.in_decode;
            let flushes = misses || control.decode_removed || control.flushes && !control.decode_stuck;
            (!control.decode_stuck && !misses, before.word == FetchProgress::Present, flushes)
        } else {
            self.align(signals, &control)
        };
        let bus_is_free = signals.before.fetch.len() == 0 || signals.fetch_acknowledged;
        let flushes_cache = control.flushes_cache && self.core.icache.is_some();
        let is_busy = signals.before.fetch.read != Read::None || before.is_flushing() || flushes_cache;
        let asks = is_ready && !control.halts && !is_busy && bus_is_free;
        let misses_in_decode = before.decode_is_full && !control.in_decode;
        let front = &mut self.state.front;
        front.decode_is_full = match control.decode_stuck {
            true => control.in_decode && !control.decode_removed,
            false => delivers && !flushes && !misses_in_decode,
        };
        if asks {
            front.word = if self.core.icache.is_some() { FetchProgress::Present } else { FetchProgress::Requested };
        } else if is_ready || flushes {
            front.word = FetchProgress::None;
        }
        front.is_refilling = self.state.buses.fetch.read != Read::None;
        self.flush_cache(before, signals, control.flushes_cache);
    }

    /// A word that was asked for in the last cycle goes on the bus. Call before the buses advance.
    pub(super) fn start_transfer(&mut self) {
        if self.state.front.word == FetchProgress::Requested {
            let wait = if self.age == super::Age::Next { 0 } else { self.issue.fetch_wait };
            self.state.buses.fetch.send(u16::from(wait) + 1);
            self.state.front.word = FetchProgress::OnBus;
        }
    }

    /// Makes the next instruction out of the fetch stage's word. Gives whether that stage can take another word,
    /// whether there is an instruction for the decode stage, and whether the stage is flushed.
    fn align(&mut self, signals: Signals, control: &Control) -> (bool, bool, bool) {
        let front = &mut self.state.front;
        if front.word == FetchProgress::OnBus && signals.fetch_acknowledged {
            front.word = FetchProgress::Present;
        }
        let (word, had_low_half) = (front.word, front.has_low_half);
        front.has_low_half &= !control.flushes;
        if word != FetchProgress::Present {
            return (word == FetchProgress::None && !control.decode_stuck, false, control.flushes);
        }
        // The offset and the length of the instruction being put together, and whether the one after it is short.
        let (offset, length, next_is_short) = match self.fetched(self.position) {
            Some(it) if control.in_decode => {
                (it.offset + i32::from(it.length), if it.short_after[0] { 2 } else { 4 }, it.short_after[1])
            }
            Some(it) => (it.offset, i32::from(it.length), it.short_after[0]),
            None => return (!control.decode_stuck, true, control.flushes),
        };
        let is_odd = self.issue.address.wrapping_add_signed(offset) & 2 != 0;
        let is_half = is_odd && length == 4 && !had_low_half;
        if !self.hits(if is_half { offset } else { offset + length - 2 }) {
            return (false, false, true);
        }
        let ends_in_word = !is_half && is_odd == (length == 4);
        let keeps_word = ends_in_word && next_is_short;
        if !control.decode_stuck && !control.flushes {
            self.state.front.has_low_half = is_half || ends_in_word && !next_is_short;
        }
        (!control.decode_stuck && !keeps_word, !is_half, control.flushes)
    }

    /// The cache clears its tags, a set a cycle, once the fetch stage and the refill are done.
    fn flush_cache(&mut self, before: FrontEnd, signals: Signals, is_asked: bool) {
        let front = &mut self.state.front;
        front.flush = front.flush.saturating_sub(1);
        let Some(cache) = &self.core.icache else { return };
        if before.wants_flush && before.word == FetchProgress::None && signals.before.fetch.read == Read::None {
            (front.wants_flush, front.flush) = (false, cache.sets() + 1);
            let last = self.lookups.last().copied();
            if last != Some(Lookup::FlushInstructions) {
                self.lookups.push(Lookup::FlushInstructions);
            }
            // A refill that has begun in this very cycle keeps its tag, if it ends after the last set is cleared.
            let outlasts = self.state.buses.fetch.cycles_left() >= cache.sets();
            self.lookups.extend(last.filter(|_| outlasts));
        } else {
            front.wants_flush |= is_asked;
        }
        // An instruction that waits in the decode stage keeps its hit.
        front.known_line = front.known_line.filter(|_| front.flush == 0 || front.decode_is_full);
    }
}
