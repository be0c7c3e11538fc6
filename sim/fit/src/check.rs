//! Replays a program beside a trace, and compares each instruction's cycle.

mod causes;
mod stamps;

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::{Class, length_of};
use tickrv_sim::{Cost, Retired, Simulator};

use self::stamps::{Kind, Stamp};
use crate::trace::Next;
use crate::{Trace, disassembly};

/// From so many instructions it is worked out where the bench stamps them.
const LEARNING: usize = 200_000;
/// How many instructions are shown before a difference.
const CONTEXT: usize = 3;
/// A bench may stop so many instructions before the program does, as when it acts on the store that ends the run.
const MOST_LEFT: usize = 8;

pub struct Options {
    /// How many differences to show with their instructions.
    pub shown: usize,
    /// The trace may end before the program does.
    pub is_partial: bool,
}

pub struct Report {
    pub text: String,
    pub differences: u64,
    /// Why the comparison stopped early.
    pub problem: Option<Problem>,
}

pub enum Problem {
    CutShort(Diagnostic),
    Parted(Diagnostic),
}

/// An instruction that both have run.
#[derive(Clone, Copy)]
struct Row {
    pc: u32,
    bits: u32,
    kind: Kind,
    /// In the trace; and tickrv's count before it.
    cycle: u64,
    before: u64,
    cost: Cost,
}

#[derive(Default)]
struct Group {
    count: u64,
    cycles: i64,
    example: u32,
}

struct Comparison {
    stamp: Stamp,
    shown: usize,
    recent: VecDeque<Row>,
    instructions: u64,
    /// From the first instruction to the last, on the RTL and in tickrv.
    totals: [i64; 2],
    groups: BTreeMap<String, Group>,
    differences: u64,
    listing: String,
}

pub fn check(simulator: &mut Simulator, mut trace: Trace, options: &Options) -> Result<Report> {
    trace.find_start(simulator)?;
    let (mut retired, mut rows, mut comparison) = (Retired::default(), Vec::new(), None);
    let problem = loop {
        match trace.follow(simulator, &mut retired)? {
            Next::Both(cycle) => rows.push(row(simulator, &retired, cycle)),
            Next::Stopped(_) => break None,
            Next::Parted(why) => break Some(Problem::Parted(why)),
            Next::TraceEnded if options.is_partial || (0..MOST_LEFT).any(|_| simulator.step().is_err()) => break None,
            Next::TraceEnded => {
                let why =
                    trace.cut_short(simulator, retired.pc).with_note("`--partial` compares as far as a trace goes");
                break Some(Problem::CutShort(why));
            }
        }
        if rows.len() == LEARNING {
            comparison.get_or_insert_with(|| Comparison::new(&rows, options)).add(simulator, rows.drain(..));
        }
    };
    let mut comparison = comparison.unwrap_or_else(|| Comparison::new(&rows, options));
    comparison.add(simulator, rows.drain(..));
    if comparison.instructions < 2 && problem.is_none() {
        return Err(trace.error(None, "there is nothing to compare: that takes two instructions".into()));
    }
    Ok(Report { text: comparison.text(simulator), differences: comparison.differences, problem })
}

fn row(simulator: &Simulator, retired: &Retired, cycle: u64) -> Row {
    let isa = simulator.machine.isa();
    let class = isa.decode(retired.bits).map_or(Class::Illegal, |decoded| isa.behaviour(decoded.id).0);
    let kind = Kind {
        class: if retired.trap.is_some() { Class::Illegal } else { class },
        jumps: retired.next_pc != retired.pc.wrapping_add(retired.length.into()),
        is_split: retired.accesses.iter().any(|access| access.address % 4 + access.width.bytes() > 4),
        odd_target: (class == Class::JumpRegister && retired.next_pc & 2 != 0)
            .then(|| simulator.machine.fetch(retired.next_pc).map(length_of))
            .flatten(),
    };
    Row { pc: retired.pc, bits: retired.bits, kind, cycle, before: retired.cycle, cost: retired.cost }
}

impl Comparison {
    fn new(rows: &[Row], options: &Options) -> Self {
        Self {
            stamp: Stamp::learn(rows),
            shown: options.shown,
            recent: VecDeque::new(),
            instructions: 0,
            totals: [0; 2],
            groups: BTreeMap::new(),
            differences: 0,
            listing: String::new(),
        }
    }

    fn add(&mut self, simulator: &Simulator, rows: impl Iterator<Item = Row>) {
        for row in rows {
            self.instructions += 1;
            if self.recent.len() > CONTEXT + 2 {
                self.recent.pop_front();
            }
            self.recent.push_back(row);
            let Some([theirs, ours]) = self.intervals(self.recent.len() - 1) else { continue };
            self.totals = [self.totals[0] + theirs, self.totals[1] + ours];
            if theirs != ours {
                self.note(simulator, theirs - ours);
            }
        }
    }

    /// The cycles from the instruction before a recent one to that one, on the RTL and in tickrv.
    fn intervals(&self, index: usize) -> Option<[i64; 2]> {
        let [theirs, ours] = self.stamp.interval(|back| self.recent.get(index.checked_sub(back)?))?;
        Some([theirs, ours])
    }

    fn note(&mut self, simulator: &Simulator, excess: i64) {
        let rows = self.recent.make_contiguous();
        let (cause, pc) = causes::likely(simulator.machine.isa(), rows, self.stamp.owner_distance(), excess);
        let group = self.groups.entry(cause).or_insert(Group { example: pc, ..Group::default() });
        (group.count, group.cycles) = (group.count + 1, group.cycles + excess);
        self.differences += 1;
        if self.differences > self.shown as u64 {
            return;
        }
        let mut text = format!("instruction {}:\n{:>12} {:>4} {:>6}\n", self.instructions, "cycle", "RTL", "tickrv");
        for index in self.recent.len().saturating_sub(CONTEXT + 1)..self.recent.len() {
            let Row { pc, bits, cycle, .. } = self.recent[index];
            let [theirs, ours] = self.intervals(index).map(|it| it.map(|it| format!("+{it}"))).unwrap_or_default();
            let (place, code) = (simulator.describe(pc), disassembly(simulator.machine.isa(), bits, pc));
            let mark = if theirs == ours { ' ' } else { '!' };
            let _ = writeln!(text, "{cycle:>12} {theirs:>4} {ours:>6} {mark} {place:32} {code}");
        }
        self.listing += &(text + "\n");
    }

    fn text(&self, simulator: &Simulator) -> String {
        let (count, [theirs, ours], stamp) = (self.instructions, self.totals, self.stamp.name());
        if self.differences == 0 {
            return format!("all {count} instructions agree: {theirs} cycles, stamped {stamp}\n");
        }
        let mut groups: Vec<_> = self.groups.iter().collect();
        groups.sort_by_key(|(_, group)| std::cmp::Reverse((group.cycles.abs(), group.count)));
        let mut text = format!("{}{:>9} {:>12}  likely cause\n", self.listing, "times", "RTL - tickrv");
        for (cause, Group { count, cycles, example }) in groups {
            let _ = writeln!(text, "{count:>9} {cycles:>+12}  {cause}, first at {}", simulator.describe(*example));
        }
        let (differences, error) = (self.differences, 100.0 * (ours - theirs) as f64 / theirs.max(1) as f64);
        let totals = format!("the RTL takes {theirs} cycles and tickrv {ours} ({error:+.2}%)");
        text + &format!("\n{differences} of {count} instructions differ, stamped {stamp}: {totals}\n")
    }
}
