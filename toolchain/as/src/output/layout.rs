//! Gives fragments their sizes, and so everything its address.
//!
//! Sizes depend on addresses and addresses on sizes, so each section is swept until nothing changes. A branch near
//! the limit of its reach can be right in either of two lengths, and which one it gets depends on the order of the
//! work. To agree with GNU as, the sweeps follow its order: the first takes a label further on to be near address 0,
//! and the later ones take it to be where the sweep before left it.
//!
//! That order settles only a few kilobytes a sweep. So branches get a fast path, and after `GNU_SWEEPS`, enough for
//! about 3 MB of code in one section, labels further on are taken to have moved as much as the branch has.

use gimli::leb128::write::Leb128;

use crate::assembler::Assembler;
use crate::expression::Value;
use crate::instruction::Choices;
use crate::sections::{Distances, Fragment, Position, Subsection, Variable, too_much_output};
use crate::source::Origin;
use crate::{Fallible, limits};

const GNU_SWEEPS: u32 = 256;
/// After so many sweeps of a section, branches no longer shrink; then they all take their longest form.
const FREE_SWEEPS: u32 = GNU_SWEEPS + 40;
const GROWING_SWEEPS: u32 = FREE_SWEEPS + 40;
const MOST_SWEEPS: u32 = GROWING_SWEEPS + 40;

/// What a sweep needs to know of a fragment, small enough for all of them to stay in the cache.
#[derive(Clone, Copy)]
enum Plan {
    General,
    /// A branch to an undefined symbol.
    Fixed,
    /// A branch to a label of its own subsection, which has `fragments` before it, and lies `bytes` known bytes away.
    Near {
        choices: Choices,
        fragments: u32,
        bytes: i32,
    },
}

/// One fragment in one sweep.
struct Visit {
    section: usize,
    subsection: u32,
    index: usize,
    address: u32,
    /// Its size in the sweep before.
    size: u32,
    /// How far it has moved since then.
    moved: u32,
    sweep: u32,
}

impl Assembler<'_> {
    /// It can be called again after more has been added.
    pub(super) fn lay_out(&mut self) {
        self.sections.laid_out = true;
        for subsection in &mut self.sections.subsections {
            subsection.shifts.resize(subsection.fragments.len() + 1, subsection.shifts.last().copied().unwrap_or(0));
        }
        let plan_subsection =
            |subsection: &Subsection| Vec::from_iter(subsection.fragments.iter().map(|it| self.plan(subsection, it)));
        let plans: Vec<Vec<Plan>> = self.sections.subsections.iter().map(plan_subsection).collect();
        // A fragment may depend on distances in another section, so it is not enough that its own has settled.
        let mut moved = true;
        while std::mem::take(&mut moved) {
            for section in 0..self.sections.all.len() {
                while let Some(origin) = self.sweep(section, &plans) {
                    moved = true;
                    self.sections.all[section].sweeps += 1;
                    if self.sections.all[section].sweeps == MOST_SWEEPS {
                        return self.fail("this size depends on itself, and never settles".to_owned(), origin);
                    }
                }
            }
        }
        self.check_sizes();
    }

    fn plan(&self, subsection: &Subsection, fragment: &Fragment) -> Plan {
        let Variable::Branch(branch) = &fragment.variable else { return Plan::General };
        let Value { plus: Some(symbol), minus: None, offset: 0 } = branch.target else { return Plan::General };
        let symbol = &self.symbols[symbol];
        let label =
            symbol.position().filter(|label| label.subsection == subsection.end.subsection && !symbol.is_weak());
        let near = |label: Position| Plan::Near {
            choices: branch.choices(),
            fragments: label.fragments,
            bytes: label.offset.wrapping_sub(fragment.offset) as i32,
        };
        label.map_or(if symbol.is_defined() { Plan::General } else { Plan::Fixed }, near)
    }

    /// Tells where a fragment that changed was written. The first sweep only guesses, and so always calls for another.
    fn sweep(&mut self, section: usize, plans: &[Vec<Plan>]) -> Option<Origin> {
        let sweep = self.sections.all[section].sweeps;
        let has_fast_path = (1..GNU_SWEEPS).contains(&sweep);
        let (mut changed, mut start) = (None, 0u32);
        for subsection in self.sections.all[section].subsections.values().copied().collect::<Vec<_>>() {
            let at = subsection as usize;
            let mut old_shift = std::mem::replace(&mut self.sections.subsections[at].shifts[0], start);
            let mut shift = start;
            for (index, &plan) in plans[at].iter().enumerate() {
                let Subsection { shifts, fragments: all, .. } = &self.sections.subsections[at];
                let next = shifts[index + 1];
                let size = next.wrapping_sub(old_shift);
                let new_size = match plan {
                    Plan::Fixed if has_fast_path => size,
                    Plan::Near { choices, fragments, bytes } if has_fast_path => {
                        let between = shifts[fragments as usize].wrapping_sub(shift) as i32;
                        choices.length(Some(i64::from(bytes) + i64::from(between)), self.forms)
                    }
                    _ => {
                        let (address, moved) = (shift.wrapping_add(all[index].offset), shift.wrapping_sub(old_shift));
                        let visit = Visit { section, subsection, index, address, size, moved, sweep };
                        // What is wrong is reported when the bytes are written, by which time addresses are right.
                        self.size(&all[index].variable, &visit).unwrap_or(0)
                    }
                };
                if changed.is_none() && new_size != size {
                    changed = Some(all[index].origin);
                }
                (old_shift, shift) = (next, shift.wrapping_add(new_size));
                self.sections.subsections[at].shifts[index + 1] = shift;
            }
            start = shift.wrapping_add(self.sections.subsections[at].end.offset);
        }
        changed.or((sweep == 0).then(Origin::default))
    }

    fn size(&self, variable: &Variable, visit: &Visit) -> Fallible<u32> {
        Ok(match variable {
            Variable::Branch(branch) => {
                let distance = self.local_target(branch.target, visit.section).map(|(label, offset)| {
                    offset.wrapping_add(self.estimate(label, visit).into()).wrapping_sub(visit.address.into())
                });
                match visit.sweep {
                    ..FREE_SWEEPS => branch.choices().length(distance, self.forms),
                    FREE_SWEEPS..GROWING_SWEEPS => branch.choices().length(distance, self.forms).max(visit.size),
                    _ => branch.choices().length(None, self.forms),
                }
            }
            Variable::Align { alignment, most, .. } => {
                Some(visit.address.wrapping_neg() % alignment).filter(|size| size <= most).unwrap_or(0)
            }
            Variable::Leb128 { .. } if visit.sweep == 0 => 1,
            _ if visit.sweep == 0 => 0,
            Variable::Advance { target, .. } => self.advance(*target, visit.section, visit.address)?,
            Variable::Space { count, pattern } => self.space_size(*count, pattern.len())?,
            Variable::Leb128 { value, signed } => {
                let least = if visit.sweep < FREE_SWEEPS { 0 } else { visit.size };
                least.max(self.leb128_of(*value, *signed)?.len() as u32)
            }
        })
    }

    /// The label and offset that `target` comes to, if nothing can put it outside `section`.
    pub(super) fn local_target(&self, target: Value, section: usize) -> Option<(Position, i64)> {
        let flat = self.symbols.flatten(target, &self.sections, Distances::AsWritten).ok()?;
        let label = self.symbols[flat.plus?].position().filter(|&label| self.sections.index_of(label) == section)?;
        let is_weak = target.plus.is_some_and(|symbol| self.symbols[symbol].is_weak());
        (flat.minus.is_none() && !is_weak).then_some((label, flat.offset))
    }

    fn estimate(&self, label: Position, visit: &Visit) -> u32 {
        let is_ahead = label.subsection == visit.subsection && label.fragments as usize > visit.index;
        match visit.sweep {
            0 if is_ahead => label.offset - label.run_start,
            GNU_SWEEPS.. if is_ahead => self.sections.address(label).wrapping_add(visit.moved),
            _ => self.sections.address(label),
        }
    }

    pub(super) fn advance(&self, target: Value, section: usize, address: u32) -> Fallible<u32> {
        let goal = match self.local_target(target, section) {
            Some((label, offset)) => offset.wrapping_add(self.sections.address(label).into()),
            None => self.demand(target, Distances::AsWritten)?,
        };
        match u32::try_from(goal).map(|goal| goal.checked_sub(address)) {
            Ok(Some(size)) => Ok(size),
            Ok(None) => Err(format!("this would move backwards, from {address:#x} to {goal:#x}")),
            Err(_) => Err(format!("{goal} is not an offset within a section")),
        }
    }

    pub(super) fn space_size(&self, count: Value, item: usize) -> Fallible<u32> {
        let count = self.demand(count, Distances::AsWritten)?;
        u32::try_from(count.saturating_mul(item as i64)).map_err(|_| format!("the count cannot be {count}"))
    }

    pub(super) fn leb128_of(&self, value: Value, signed: bool) -> Fallible<Leb128> {
        let number = self.demand(value, Distances::AsWritten)?;
        Ok(if signed { Leb128::signed(number) } else { Leb128::unsigned(number as u64) })
    }

    /// Sweeps count in 32 bits, so this adds the sizes up again before any memory is asked for.
    fn check_sizes(&mut self) {
        let (mut output, mut sizes) = (self.sections.size, vec![0; self.sections.all.len()]);
        let mut failure = None;
        for subsection in &self.sections.subsections {
            sizes[subsection.section] += u64::from(subsection.end.offset);
            let mut origin = self.input.origin;
            for (fragment, shifts) in subsection.fragments.iter().zip(subsection.shifts.windows(2)) {
                let size = u64::from(shifts[1].wrapping_sub(shifts[0]));
                output += if self.sections.all[subsection.section].has_bytes() { size } else { 0 };
                sizes[subsection.section] += size;
                origin = fragment.origin;
                if output > limits::OUTPUT_SIZE {
                    failure = failure.or(Some((too_much_output(), origin)));
                }
            }
            if sizes[subsection.section] > u32::MAX.into() {
                failure = failure.or(Some((Err("the section would be larger than 4 GiB".to_owned()), origin)));
            }
        }
        if let Some((outcome, origin)) = failure {
            self.check::<()>(outcome, origin);
        }
    }
}
