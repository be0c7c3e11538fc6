//! Compares the cycles of records with the simulator's.
//!
//! The two counts may begin anywhere, so what must stay the same is the RTL's lead. Cores differ in when they report an
//! instruction as retired. Most do so a fixed time after its last stage, though for a jump or a load that may be before or
//! after its bubbles; PicoRV32 and its like do so as the next one starts. Both readings are tried, and the first only on
//! instructions that have no cycles of their own. A cycle that any other instruction loses shows at the next of those.

use tickrv_machine::Retired;
use tickrv_timing::Cause;

use super::mismatch::{Aspect, Difference};

/// After a wait that the RTL decided, the pipelines take this many instructions to fall into step.
const SETTLING: u8 = 3;

/// The point at which a bench notes an instruction's cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamp {
    /// As RVFI does.
    Retirement,
    /// As it begins to execute or, in five stages, as it leaves the last.
    Start,
}

#[derive(Clone, Copy, PartialEq)]
enum Lead {
    Unknown,
    Known(u64),
    /// This reading is not the core's.
    Refuted,
}

pub(super) struct Cycles {
    stamp: Stamp,
    /// By the simulator's start, and by its retirement.
    leads: [Lead; 2],
    previous: u64,
    settling: u8,
}

impl Cycles {
    pub fn new(stamp: Stamp) -> Self {
        let (by_retirement, settling) =
            if stamp == Stamp::Start { (Lead::Refuted, 0) } else { (Lead::Unknown, SETTLING) };
        Self { stamp, leads: [Lead::Unknown, by_retirement], previous: 0, settling }
    }

    /// `has_waited` says that the RTL decided how long this instruction, or the way to it, took.
    #[inline]
    pub fn compare(&mut self, cycle: u64, retired: &Retired, has_waited: bool) -> Result<(), Box<Difference>> {
        let previous = std::mem::replace(&mut self.previous, cycle);
        if has_waited {
            self.settling = SETTLING;
            self.leads = self.leads.map(|lead| if lead == Lead::Refuted { lead } else { Lead::Unknown });
        }
        if self.settling > 0 {
            self.settling -= 1;
            return Ok(());
        }
        let cost = &retired.cost;
        let start = if self.stamp == Stamp::Start { cycle } else { previous };
        self.sample(0, start, retired.cycle + u64::from(cost.stalled()))?;
        let is_simple = cost.total() == cost.stalled() + cost.of(Cause::Issue)
            && retired.accesses.is_empty()
            && retired.next_pc == retired.pc.wrapping_add(retired.length.into());
        if is_simple {
            self.sample(1, cycle, retired.cycle.wrapping_add_signed(cost.milestones().retired.into()))?;
        }
        Ok(())
    }

    #[inline]
    fn sample(&mut self, reading: usize, theirs: u64, own: u64) -> Result<(), Box<Difference>> {
        match self.leads[reading] {
            Lead::Unknown => self.leads[reading] = Lead::Known(theirs.wrapping_sub(own)),
            Lead::Known(lead) if own.wrapping_add(lead) != theirs => {
                self.leads[reading] = Lead::Refuted;
                if self.leads == [Lead::Refuted; 2] {
                    let sides = [theirs, own.wrapping_add(lead)].map(|cycle| format!("gets here in cycle {cycle}"));
                    return Err(Difference::of(Aspect::Cycle, sides));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
