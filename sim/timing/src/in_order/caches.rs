//! Caches that block: a hit is zero-wait memory, and a miss stops the whole pipeline until its line is there.

use tickrv_isa::Class;

use crate::side::Lookups;
use crate::{Cause, Core, Cost, DataAccess, Issue, Lookup, Outcome, Role};

/// `is_line_known` says that the instruction begins in the line where the last one ended.
pub(crate) fn lookups(core: &Core, is_line_known: bool, issue: &Issue) -> Lookups {
    let mut lookups = Lookups::new();
    if core.icache.is_some() {
        lookups.extend((!is_line_known).then_some(Lookup::Fetch(0)));
        lookups.extend((issue.length == 4 && core.line_of(issue, 2) != 0).then_some(Lookup::Fetch(2)));
        lookups.extend((issue.class == Class::FenceI).then_some(Lookup::FlushInstructions));
    }
    lookups.extend((issue.role == Role::FlushesData).then_some(Lookup::FlushData));
    lookups
}

pub(super) fn is_next_line_known(core: &Core, issue: &Issue, outcome: &Outcome) -> bool {
    let is_sequential = !outcome.taken && !outcome.trapped && issue.class != Class::FenceI;
    let length = i32::from(issue.length);
    let stays_in_line = issue.is_partial || core.line_of(issue, length) == core.line_of(issue, length - 2);
    core.icache.is_some() && is_sequential && stays_in_line
}

/// Gives the cycles of the instruction's misses, and takes from it the wait states that a cache spares it.
pub(super) fn filter(core: &Core, issue: &mut Issue, outcome: &mut Outcome) -> Cost {
    let (mut cost, side) = (Cost::default(), outcome.side);
    if let Some(cache) = &core.icache {
        let refill = cache.refill(std::mem::take(&mut issue.fetch_wait), side.fetch_burst_wait);
        cost.stalled = side.fetch_misses.count_ones() * (u32::from(refill) + u32::from(cache.miss_penalty));
        cost.charge(Cause::FetchMiss, cost.stalled);
    }
    let loads = matches!(issue.class, Class::Load | Class::Atomic) && side.data != DataAccess::Uncached;
    if let Some(cache) = core.dcache.as_ref().filter(|_| loads) {
        let refill = cache.refill(std::mem::take(&mut outcome.data_wait), side.data_burst_wait);
        if side.data == DataAccess::Miss {
            cost.charge(Cause::DataMiss, u32::from(refill) + u32::from(cache.miss_penalty));
        }
    }
    cost
}
