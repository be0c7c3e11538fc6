//! Where in its pipeline a bench notes an instruction.
//!
//! A bench may note it as it is fetched, as it starts or as it retires, and each gives other intervals for the same
//! run. So every milestone of the model is tried. A kind of instruction may also be noted a constant number of cycles
//! from that milestone, as a jump is that retires before its bubbles. Such an offset is given back at the next
//! instruction, so it cannot hide a wrong cost.

use std::collections::BTreeMap;

use tickrv_isa::Class;

use super::Row;

/// Instructions that a bench treats alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind {
    pub class: Class,
    pub jumps: bool,
    pub is_split: bool,
    /// The length of an indirect jump's target, if that begins in the middle of a word. The model charges the rest of its
    /// fetch to the target, and a bench may count it as the jump's.
    pub odd_target: Option<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Milestone {
    Started,
    Retired,
    Executed,
    /// When its cycles have all been counted.
    Ended,
    Decoded,
    /// While the instruction before it executes.
    Prefetched,
}

pub(super) struct Stamp {
    milestone: Milestone,
    offsets: BTreeMap<Kind, i64>,
}

impl Stamp {
    /// The one that explains most of `rows`.
    pub fn learn(rows: &[Row]) -> Self {
        use Milestone::*;
        let all = [Started, Retired, Executed, Ended, Decoded, Prefetched]
            .map(|milestone| Self::with_offsets(milestone, rows));
        all.into_iter().min_by_key(|(misfits, stamp)| (*misfits, stamp.offsets.len())).expect("six of them").1
    }

    /// Also gives how many intervals it leaves unexplained.
    fn with_offsets(milestone: Milestone, rows: &[Row]) -> (u64, Self) {
        let mut stamp = Self { milestone, offsets: BTreeMap::new() };
        let lag = stamp.lag();
        let mut excesses: BTreeMap<(Kind, Kind, i64), u64> = BTreeMap::new();
        for index in 0..rows.len() {
            if let Some([theirs, ours]) = stamp.interval(|back| rows.get(index.checked_sub(back)?)) {
                *excesses.entry((rows[index - lag - 1].kind, rows[index - lag].kind, theirs - ours)).or_default() += 1;
            }
        }
        let misfits = |stamp: &Self| {
            let wrong =
                excesses.iter().filter(|((from, to, excess), _)| *excess != stamp.offset(*to) - stamp.offset(*from));
            wrong.map(|(_, count)| count).sum::<u64>()
        };
        let mut commonest: Vec<_> = excesses.iter().filter(|((_, to, _), _)| to.class != Class::Alu).collect();
        commonest.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        commonest.truncate(200);
        let mut fewest = misfits(&stamp);
        for &(&(from, to, excess), _) in commonest.iter().chain(&commonest) {
            let old = stamp.offsets.insert(to, stamp.offset(from) + excess);
            match (misfits(&stamp), old) {
                (count, _) if count < fewest => fewest = count,
                (_, Some(old)) => _ = stamp.offsets.insert(to, old),
                (_, None) => _ = stamp.offsets.remove(&to),
            }
        }
        (fewest, stamp)
    }

    fn offset(&self, kind: Kind) -> i64 {
        self.offsets.get(&kind).copied().unwrap_or(0)
    }

    /// How many instructions before the noted one is that whose milestone it is.
    fn lag(&self) -> usize {
        (self.milestone == Milestone::Prefetched).into()
    }

    /// The same for the instruction whose own cycles an interval holds.
    pub fn owner_distance(&self) -> usize {
        self.lag()
            + usize::from(matches!(self.milestone, Milestone::Started | Milestone::Decoded | Milestone::Prefetched))
    }

    fn time(&self, row: &Row) -> i64 {
        let milestones = row.cost.milestones();
        let within = match self.milestone {
            Milestone::Started | Milestone::Prefetched => milestones.started.into(),
            Milestone::Retired => milestones.retired.into(),
            Milestone::Executed => milestones.executed.into(),
            Milestone::Ended => i64::from(row.cost.total()),
            Milestone::Decoded => milestones.decoded.into(),
        };
        row.before.cast_signed() + within + self.offset(row.kind)
    }

    /// The cycles between the stamps of `row(1)` and `row(0)`, on the RTL and in tickrv. `row` counts backwards.
    pub fn interval<'a>(&self, row: impl Fn(usize) -> Option<&'a Row>) -> Option<[i64; 2]> {
        let ours = self.time(row(self.lag())?) - self.time(row(self.lag() + 1)?);
        Some([(row(0)?.cycle - row(1)?.cycle).min(1 << 40).cast_signed(), ours])
    }

    pub fn name(&self) -> &'static str {
        match self.milestone {
            Milestone::Started => "as they start",
            Milestone::Retired | Milestone::Ended => "as they retire",
            Milestone::Executed => "as they finish executing",
            Milestone::Decoded => "as they are decoded",
            Milestone::Prefetched => "as they are fetched",
        }
    }
}
