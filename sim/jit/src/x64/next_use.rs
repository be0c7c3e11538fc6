//! How soon each variable is next mentioned along the likeliest path. Register allocation evicts the furthest.

use super::stubs::CONVENTION;
use crate::ir::{Function, Label, Op, Predicate, Target, Var};

/// An index into the operations. It only guides the allocator, so it may saturate.
pub type Position = u16;
pub const NEVER: Position = Position::MAX;
/// How much further off the code after a loop seems from within it.
const AFTER_LOOP: Position = 400;

pub type Distances = [Position; Var::COUNT];

#[derive(Default)]
pub struct NextUses {
    /// For each operation, the next mention of its result and then of each operand; or an index into `tables`.
    after: Vec<[Position; 5]>,
    tables: Vec<Distances>,
    labels: Vec<LabelUse>,
}

#[derive(Clone, Copy, Default)]
struct LabelUse {
    /// The index of its table and its position, once it has been passed.
    table: Option<(usize, Position)>,
    /// The first branch back to it.
    loop_end: Option<usize>,
}

pub fn position(index: usize) -> Position {
    index.min(usize::from(NEVER) - 1) as Position
}

/// Whether what follows the operation is not the path that the distances before it were measured along.
fn starts_path(op: &Op) -> bool {
    matches!(
        op,
        Op::Label { .. } | Op::Entry(_) | Op::Transfer { .. } | Op::SlowPath(_) | Op::Branch { is_likely: true, .. }
    )
}

impl NextUses {
    pub fn measure(&mut self, function: &Function) {
        self.after.resize(function.ops.len(), [NEVER; 5]);
        self.labels.clear();
        self.labels.resize(function.aliases.len(), LabelUse::default());
        // What comes after a backward branch is known only once its target has been passed.
        if self.pass(function) {
            self.pass(function);
        }
    }

    /// Gives whether it met a branch back to the head of a loop.
    fn pass(&mut self, function: &Function) -> bool {
        let (mut next, mut tables, mut has_loop) = ([NEVER; Var::COUNT], 0, false);
        for (index, op) in function.ops.iter().enumerate().rev() {
            let here = position(index);
            if starts_path(op) {
                if self.tables.len() == tables {
                    self.tables.push(next);
                }
                self.tables[tables] = next;
                self.after[index][3..].copy_from_slice(&[tables as u16, (tables >> 16) as u16]);
                tables += 1;
            }
            match *op {
                Op::Label { label, heads_loop } => {
                    self.labels[label.0 as usize].table = Some((tables - 1, here));
                    has_loop |= heads_loop;
                }
                Op::Transfer { .. }
                | Op::SlowPath(_)
                | Op::Branch { when: Predicate::Always, to: Target::Dispatch, .. } => {
                    next = [NEVER; Var::COUNT];
                    CONVENTION.iter().for_each(|&(guest, _)| next[usize::from(guest)] = here);
                }
                Op::Branch { when, to: Target::Label(label), is_likely } => {
                    let target = &mut self.labels[label.0 as usize];
                    if target.table.is_none() {
                        target.loop_end = Some(index);
                    }
                    if is_likely || when == Predicate::Always {
                        let (table, start) =
                            target.table.map_or((&[NEVER; _], 0), |(it, start)| (&self.tables[it], start));
                        let delay = if is_likely { AFTER_LOOP } else { NEVER };
                        for (next, &there) in next.iter_mut().zip(table) {
                            let there = if there == NEVER { NEVER } else { (there - start).saturating_add(here) };
                            *next = there.min(next.saturating_add(delay));
                        }
                    }
                }
                _ => {}
            }
            let (after, mut count) = (&mut self.after[index], 1);
            let defined = op.defines();
            if let Some(var) = defined {
                after[0] = next[var.index()];
            }
            op.each_use(|var| {
                after[count] = next[var.index()];
                count += 1;
            });
            op.each_use(|var| next[var.index()] = here);
            defined.into_iter().for_each(|var| next[var.index()] = here);
        }
        has_loop
    }

    /// Moves `next` past the mentions in an operation.
    #[inline]
    pub fn advance(&self, index: usize, op: &Op, next: &mut Distances) {
        let (after, mut count) = (&self.after[index], 1);
        op.each_use(|var| {
            next[var.index()] = after[count];
            count += 1;
        });
        op.defines().into_iter().for_each(|var| next[var.index()] = after[0]);
    }

    /// The distances just after an operation, if it starts a path.
    #[inline]
    pub fn table_after(&self, index: usize, op: &Op) -> Option<&Distances> {
        let [.., low, high] = self.after[index].map(usize::from);
        starts_path(op).then(|| &self.tables[high << 16 | low])
    }

    pub fn loop_end(&self, label: Label) -> Option<usize> {
        self.labels[label.0 as usize].loop_end
    }
}
