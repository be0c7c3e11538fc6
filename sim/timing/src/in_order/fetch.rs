//! The fetch queue: when each word of code arrives.
//!
//! The queue asks for a word whenever it has room, one a cycle, with at most two requests outstanding. Responses come
//! in order, a cycle after the request plus the wait states. Every word that the queue has room for thus has a known
//! time of arrival, and the queue is just the list of those times.

use super::state::Time;
use crate::Core;
use crate::description::{Fetcher, MAX_QUEUE_WORDS};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Queue {
    /// Control has jumped. The target's wait states are not known yet: only the cycles from which the bus is free for
    /// its first and its second word, the former counted from a cycle earlier so that both are usually 0.
    Redirected { first: Time, second: Time },
    /// The arrival of each word, oldest first.
    Running([Time; MAX_QUEUE_WORDS]),
}

impl Default for Queue {
    fn default() -> Self {
        Self::Redirected { first: 0, second: 0 }
    }
}

/// A queue, with what is needed to move it on.
pub(crate) struct Fetch {
    fetcher: Fetcher,
    wait: Time,
    /// The least time between two arrivals.
    interval: Time,
    arrivals: [Time; MAX_QUEUE_WORDS],
    /// No instruction has been taken since the jump.
    at_target: bool,
}

impl Fetch {
    /// Takes up `queue`, whose times count from `origin`, on memory with `wait` wait states.
    pub fn resume(core: &Core, queue: Queue, origin: Time, wait: u8) -> Self {
        let wait = Time::from(wait);
        let interval = if core.stages.one_outstanding { 1 + wait } else { 1 };
        let (arrivals, at_target) = match queue {
            Queue::Running(arrivals) => (arrivals, false),
            Queue::Redirected { first, second } => {
                let target = (first + wait).max(second);
                let mut arrivals = [target, (second + 1 + wait).max(target + interval), 0, 0];
                for word in 2..MAX_QUEUE_WORDS {
                    arrivals[word] = (arrivals[word - 2] + 2 + wait).max(arrivals[word - 1] + interval);
                }
                (arrivals, true)
            }
        };
        Self { fetcher: core.fetch, wait, interval, arrivals: arrivals.map(|arrival| arrival + origin), at_target }
    }

    pub fn at_target(&self) -> bool {
        self.at_target
    }

    pub fn next_arrival(&self) -> Time {
        self.arrivals[0]
    }

    /// Hands over the instruction at `address`, and says in which cycle. `accept` gives the first cycle, from a given
    /// one on, in which the next stage is ready.
    pub fn take(&mut self, address: u32, length: u8, accept: impl Fn(Time) -> Time) -> Time {
        let (odd, long) = (address & 2 != 0, length == 4);
        let (taken, frees_word) = if !self.fetcher.aligner {
            (accept(self.arrivals[usize::from(odd && long)]), odd || long)
        } else if self.at_target && odd && long {
            let low_half = accept(self.arrivals[0]);
            self.free_word(low_half);
            (accept(self.arrivals[0].max(low_half + 1)), true)
        } else {
            // A short instruction in the aligner's register waits for the next word, but leaves it in the queue.
            (accept(self.arrivals[0]), self.at_target || !odd || long)
        };
        if frees_word {
            self.free_word(taken);
        }
        self.at_target = false;
        taken
    }

    fn free_word(&mut self, now: Time) {
        let last = self.fetcher.queue - 1;
        let request = (now + 1).max(self.arrivals[last - 1] + 1);
        let arrival = (request + 1 + self.wait).max(self.arrivals[last] + self.interval);
        self.arrivals.copy_within(1..=last, 0);
        self.arrivals[last] = arrival;
    }

    /// The queue as it stands, with times that count from `origin`, the first cycle in which it can be read again.
    pub fn suspend(&self, origin: Time) -> Queue {
        let mut arrivals = [0; MAX_QUEUE_WORDS];
        // Zero-wait memory keeps up whatever the queue holds, so it might as well be full.
        if self.wait > 0 {
            for (left, arrival) in arrivals.iter_mut().zip(&self.arrivals[..self.fetcher.queue]) {
                *left = (arrival - origin).max(0);
            }
        }
        Queue::Running(arrivals)
    }

    /// The cycles from which the bus can take the first and the second request that follow a jump in cycle `now`.
    /// Words that were asked for before it still have to arrive.
    pub fn bus_free(&self, now: Time) -> (Time, Time) {
        let asked = self.arrivals[..self.fetcher.queue].iter().filter(|&&arrival| arrival - 1 - self.wait < now);
        let mut free = asked.rev().map(|arrival| arrival + 1).filter(|_| self.wait > 0);
        if self.interval > 1 {
            let first = free.next().map_or(now, |free| (free - 1).max(now));
            return (first, first + 1);
        }
        let (later, earlier) = (free.next().unwrap_or(now), free.next().unwrap_or(now));
        let first = earlier.max(now);
        (first, later.max(first + 1))
    }

    /// The queue after a jump, given [`Self::bus_free`], with times that count from `origin`.
    pub fn redirect(&self, (first, second): (Time, Time), origin: Time) -> Queue {
        // An aligner takes a word a cycle, so it gains nothing if the second one is there early.
        let earliest = 1 - self.settling_time() - Time::from(!self.fetcher.aligner);
        let first = (first + 1 - origin).max(earliest);
        Queue::Redirected { first, second: (second - origin).max(first) }
    }

    /// After a stall this long, the queue has settled: a longer one leaves it the same.
    pub fn settling_time(&self) -> Time {
        if self.wait == 0 { 1 } else { 2 * (self.wait + self.interval) + 2 }
    }
}
