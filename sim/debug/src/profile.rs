//! Exact profiles: every cycle of a run, by instruction and by call stack.
//!
//! [`ProfileRecorder`] watches the run. [`Profile`] adds up what it saw, and has a method for each output.

mod callgrind;
mod declarations;
mod html;
mod lcov;
mod listing;
mod recorder;
mod stack;
mod text;
mod tree;

use std::collections::BTreeMap;
use std::ops::AddAssign;

use tickrv_image::Program;
use tickrv_isa::register::SP;
use tickrv_machine::Machine;
use tickrv_timing::Cause;

use crate::code::StaticInstruction;
use crate::{FunctionId, Functions};
pub use recorder::ProfileRecorder;
pub use text::Detail;
use tree::{Calls, MergedStack, Tree};

/// What was spent on an instruction, or on several.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    /// How often it retired, and how often it jumped.
    pub count: u64,
    pub taken: u64,
    /// Cycles, in the order of [`Cause::ALL`].
    pub causes: [u64; Cause::ALL.len()],
}

impl Spent {
    pub fn cycles(&self) -> u64 {
        self.causes.iter().sum()
    }

    /// The causes that took any cycles, the greatest first.
    pub fn by_cause(&self) -> Vec<(Cause, u64)> {
        let mut causes: Vec<_> = Cause::ALL.into_iter().zip(self.causes).filter(|&(_, cycles)| cycles > 0).collect();
        causes.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
        causes
    }

    /// Such as `branch 20, load-use 10`.
    fn stalls(&self) -> String {
        let stalls = self.by_cause().into_iter().filter(|&(cause, _)| cause != Cause::Issue);
        stalls.map(|(cause, cycles)| format!("{} {cycles}", cause.name())).collect::<Vec<_>>().join(", ")
    }
}

impl AddAssign<&Self> for Spent {
    fn add_assign(&mut self, other: &Self) {
        self.count += other.count;
        self.taken += other.taken;
        self.causes.iter_mut().zip(other.causes).for_each(|(sum, cycles)| *sum += cycles);
    }
}

/// One function's part of a run.
#[derive(Clone, Default)]
pub struct Row {
    pub function: FunctionId,
    pub own: Spent,
    /// The cycles during which it was on the stack, however many times.
    pub inclusive: u64,
    pub calls: u64,
}

pub struct Profile<'a> {
    title: String,
    machine: &'a Machine,
    program: &'a Program,
    pub functions: &'a Functions,
    pub total: Spent,
    /// The functions that ran, by their own cycles, the most first.
    pub rows: Vec<Row>,
    /// By address.
    pub instructions: &'a BTreeMap<u32, Spent>,
    /// The greatest number of calls that were under way at once.
    pub deepest_calls: usize,
    /// How far `sp` went below its first value, if the program kept to one stack.
    pub deepest_bytes: Option<u32>,
    tree: &'a Tree,
    stacks: Vec<MergedStack>,
    /// By the calling instruction and the function called.
    calls: BTreeMap<(u32, FunctionId), Calls>,
}

impl<'a> Profile<'a> {
    /// `stack_top` is what [`stack_top`] gives.
    pub fn new(
        title: &str,
        recorder: &'a ProfileRecorder,
        machine: &'a Machine,
        program: &'a Program,
        stack_top: Option<u32>,
    ) -> Self {
        let (functions, tree) = (&*recorder.functions, &recorder.stack.tree);
        let mut rows: Vec<Row> =
            (0..functions.all().len() as FunctionId).map(|function| Row { function, ..Row::default() }).collect();
        let mut total = Spent::default();
        for (&pc, spent) in &recorder.instructions {
            rows[functions.at(pc) as usize].own += spent;
            total += spent;
        }
        let calls = tree.calls();
        for (&(_, function), calls) in &calls {
            rows[function as usize].calls += calls.count;
            rows[function as usize].inclusive += calls.cycles;
        }
        rows.retain(|row| row.inclusive > 0 || row.own.cycles() > 0);
        rows.sort_by_key(|row| std::cmp::Reverse((row.own.cycles(), row.inclusive)));
        let memory = |sp: u32| machine.board().memory_at(sp.wrapping_sub(1)).map(|memory| memory.base);
        let depth = |top: u32| match machine.lowest_sp() {
            Some(lowest) => (memory(top) == memory(lowest)).then(|| top.saturating_sub(lowest)),
            None => Some(0),
        };
        Self {
            title: crate::printable(title),
            machine,
            program,
            functions,
            total,
            rows,
            instructions: &recorder.instructions,
            deepest_calls: recorder.stack.deepest,
            deepest_bytes: stack_top.filter(|_| !recorder.stack.has_switched).and_then(depth),
            tree,
            stacks: tree.stacks(),
            calls,
        }
    }

    pub fn name(&self, function: FunctionId) -> &str {
        &self.functions.get(function).name
    }

    /// What was spent on each timing class, or else on each mnemonic; the most often run first.
    pub fn mix(&self, by_class: bool) -> Vec<(&str, Spent)> {
        let mut mix: BTreeMap<&str, Spent> = BTreeMap::new();
        for (&pc, spent) in self.instructions {
            let name =
                StaticInstruction::at(self.machine, pc).map(|it| if by_class { it.class.name() } else { it.mnemonic });
            *mix.entry(name.unwrap_or("illegal")).or_default() += spent;
        }
        let mut mix: Vec<_> = mix.into_iter().collect();
        mix.sort_by_key(|(_, spent)| std::cmp::Reverse(spent.count));
        mix
    }

    /// Whether any instruction that ran has a source line.
    pub fn has_lines(&self) -> bool {
        self.program.source_lines().is_some_and(|source| self.instructions.keys().any(|&pc| source.at(pc).is_some()))
    }

    /// A percentage of the run's cycles.
    fn share(&self, cycles: u64) -> f64 {
        percentage(cycles, self.total.cycles())
    }

    fn deepest(&self) -> String {
        let calls = format!("{} call{}", self.deepest_calls, if self.deepest_calls == 1 { "" } else { "s" });
        self.deepest_bytes.map_or(calls.clone(), |bytes| format!("{bytes} bytes, {calls}"))
    }
}

fn percentage(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// Where start-up code puts `sp`, found by stepping a spare machine, which is at reset, until it first pushes.
pub fn stack_top(mut machine: Machine) -> Option<u32> {
    const MOST_STEPS: usize = 10_000;
    // An address takes two instructions to load, and the second may well subtract.
    let (mut top, mut is_half_loaded) = (machine.register(SP), false);
    for _ in 0..MOST_STEPS {
        let Ok(retired) = machine.step(u64::MAX) else { break };
        let (sp, was_half_loaded) = (machine.register(SP), std::mem::take(&mut is_half_loaded));
        if sp != top {
            let operation = StaticInstruction::decode(machine.isa(), retired.bits, retired.pc)?;
            if sp < top && operation.sources.contains(&SP) && !was_half_loaded {
                break;
            }
            (top, is_half_loaded) = (sp, operation.sources.is_empty());
        }
    }
    (top != 0).then_some(top)
}
