//! Breakpoints and watchpoints. Both stop a run before an instruction, with [`Stop::Breakpoint`].
//!
//! A breakpoint sends its instruction to the slow path. A watchpoint takes its words out of the fast range and the
//! permission map, so only the slow path can reach them.

use std::ops::Range;

use rustc_hash::FxHashSet;
use tickrv_isa::Width;

use crate::system::System;
use crate::{Machine, Stop};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watchpoint {
    pub addresses: Range<u64>,
    pub loads: bool,
    pub stores: bool,
}

impl Watchpoint {
    pub fn is_hit_by(&self, address: u32, width: Width, is_store: bool) -> bool {
        let (start, is_watched) = (u64::from(address), if is_store { self.stores } else { self.loads });
        is_watched && start < self.addresses.end && self.addresses.start < start + u64::from(width.bytes())
    }
}

#[derive(Default)]
pub(crate) struct Watch {
    pub breakpoints: FxHashSet<u32>,
    /// That of a call from outside.
    pub return_address: Option<u32>,
    is_muted: bool,
    /// The cycles at which a breakpoint and a watchpoint last stopped a run. The next run passes them.
    broke_at: Option<u64>,
    hit: Option<(u64, usize)>,
}

impl Watch {
    pub fn forget_stops(&mut self) {
        (self.broke_at, self.hit) = (None, None);
    }
}

impl System {
    fn pause(&mut self) -> bool {
        self.stop = Some(Stop::Breakpoint);
        self.clock.set_deadline(0);
        true
    }

    /// Call on arrival at a breakpoint. Gives whether the run is to stop.
    pub fn stops_at_breakpoint(&mut self) -> bool {
        let now = self.clock.cycles();
        !self.watch.is_muted && self.watch.broke_at.replace(now) != Some(now) && self.pause()
    }

    /// Call when the instruction at `pc` traps. Gives whether that is the end of a call from outside.
    pub fn stops_at_return(&mut self, pc: u32) -> bool {
        self.watch.return_address == Some(pc) && self.pause()
    }

    /// Call before an access. Gives whether the run is to stop.
    #[inline]
    pub fn stops_at_access(&mut self, address: u32, width: Width, is_store: bool) -> bool {
        let hit = self.memory.watchpoints().iter().position(|it| it.is_hit_by(address, width, is_store));
        let Some(index) = hit.filter(|_| !self.watch.is_muted) else { return false };
        let now = self.clock.cycles();
        self.watch.hit.replace((now, index)).is_none_or(|(then, _)| then != now) && self.pause()
    }

    pub fn has_stops(&self) -> bool {
        !self.watch.breakpoints.is_empty() || !self.memory.watchpoints().is_empty()
    }
}

impl Machine {
    /// A run stops before an instruction at any of these addresses, and the next run goes on from there.
    /// [`Self::step`] does not stop. A change throws all decoded and compiled code away.
    pub fn set_breakpoints(&mut self, addresses: impl IntoIterator<Item = u32>) {
        let addresses = addresses.into_iter().collect();
        if self.system.watch.breakpoints != addresses {
            self.system.watch.breakpoints = addresses;
            self.forget_code();
        }
    }

    /// A run or a step stops before an instruction that would hit one of these, and the next goes on from there. What
    /// the host reads and writes for the guest is not watched. A change throws all decoded and compiled code away.
    pub fn set_watchpoints(&mut self, watchpoints: &[Watchpoint]) {
        if self.system.memory.watchpoints() != watchpoints {
            self.system.memory.set_watchpoints(watchpoints);
            self.system.watch.hit = None;
            self.forget_code();
        }
    }

    /// While muted, breakpoints and watchpoints stop nothing. Unlike removing them, this keeps compiled code.
    pub fn mute_stops(&mut self, is_muted: bool) {
        self.system.watch.is_muted = is_muted;
    }

    /// The watchpoint that has stopped the machine where it now is.
    pub fn watchpoint_hit(&self) -> Option<&Watchpoint> {
        let (_, index) = self.system.watch.hit.filter(|&(then, _)| then == self.cycles())?;
        self.system.memory.watchpoints().get(index)
    }
}
