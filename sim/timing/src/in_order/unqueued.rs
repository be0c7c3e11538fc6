//! Fetching with no queue: an instruction pays for fetching the next, as far as it can know where that one lies.

use tickrv_isa::Class;

use super::state::Time;
use super::{Schedule, accesses_memory};
use crate::description::HighHalf;
use crate::lookahead::Successor;
use crate::{Cause, Issue, Outcome};

impl Schedule<'_> {
    /// Whether the next instruction in memory begins in a half that the core has kept.
    fn has_kept_half(&self, issue: &Issue) -> bool {
        let ends_mid_word = issue.address.wrapping_add(issue.length.into()) & 2 != 0;
        ends_mid_word && !issue.is_partial && self.core.fetch.high_half == Some(HighHalf::Kept)
    }

    /// How many of its own cycles an instruction is spared, by not having to fetch the next.
    pub(super) fn saved_by_kept_half(&self, issue: &Issue, outcome: &Outcome) -> Time {
        let goes_on = !outcome.taken && !outcome.trapped && self.has_kept_half(issue);
        if goes_on { self.core.fetch.kept_half_saves.into() } else { 0 }
    }

    /// Fetches the word after that in which `next` begins, if the core needs it.
    pub(super) fn fetch_second_word(&mut self, next: Successor, is_target: bool, wait: u8) {
        let fetch = self.core.fetch;
        if next.is_odd && (next.is_long || fetch.high_half == Some(HighHalf::WithNextWord)) {
            let cycles = fetch.second_word_at_target.filter(|_| is_target).unwrap_or(fetch.second_word);
            self.spend(Time::from(cycles) + Time::from(wait), Cause::MemoryWait);
        }
    }

    pub(super) fn fetch_next(&mut self, issue: &Issue, outcome: &Outcome, jumps: bool, cycles: Time) {
        let (ahead, wait) = (self.core.fetch.ahead, Time::from(issue.fetch_wait));
        let wasted = ahead && jumps && issue.class == Class::Branch;
        let overlaps = ahead && !jumps && !accesses_memory(issue.class) && self.core.unit_of(issue.class).is_none();
        let hidden = if overlaps { (cycles - Time::from(self.core.events.issue)).max(0) } else { 0 };
        let knows_halves = self.core.fetch.high_half.is_some();
        let needs_word = match knows_halves {
            true => !self.has_kept_half(issue),
            false => (issue.address & 2) + u32::from(issue.length) >= 4,
        };
        if jumps || !issue.is_partial {
            let words = Time::from(jumps || needs_word) + Time::from(wasted && (needs_word || !knows_halves));
            self.spend(wait * words - hidden, Cause::MemoryWait);
            let [following, target] = issue.lookahead.map_or([None; 2], |lookahead| lookahead.successors);
            let next = if outcome.taken { target } else { following.filter(|_| !outcome.trapped) };
            if let Some(following) = following.filter(|_| wasted) {
                self.fetch_second_word(following, false, issue.fetch_wait);
            }
            if let Some(next) = next {
                self.fetch_second_word(next, jumps, issue.fetch_wait);
            }
            self.state.is_half_fetched = knows_halves && next.is_none();
        }
        self.decode_free = self.now - self.decode_cycles;
    }
}
