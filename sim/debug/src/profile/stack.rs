//! Follows the guest's call stack from its transfers alone, and charges cycles to the stack as it stands.
//!
//! | Transfer | Meaning |
//! |---|---|
//! | A jump into another function | A tail call: the callee stands on its caller, and one return leaves both |
//! | A second call of a function that never saves `ra` | A loop: back to that function's frame |
//! | A return to somewhere unforeseen | `longjmp`, if that function is on the stack; otherwise a change of task |
//! | An interrupt | A stack of its own, so that the code it cuts into is not charged |
//! | Any other trap | A call of the handler |
//! | `mret` with another `sp` than the trap had | A change of task. The old stack is kept until its `sp` comes back |

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickrv_machine::{Transfer, TransferKind};

use super::tree::{Callee, NO_SITE, NodeId, ROOT, Tree};
use crate::{FunctionId, Functions};

/// No return goes to an odd address, and no stack lies at this one.
const NEVER: u32 = 1;
/// Threaded code tail-calls for ever. Past this many in a row, each takes the place of the last.
const MOST_TAIL_CALLS: usize = 8;
/// How many functions a loop may pass through, if it is made of calls.
const LONGEST_CALL_LOOP: usize = 64;
/// Code that uses calls as jumps never returns, so the oldest frames must go at some point.
const MOST_FRAMES: usize = 1 << 22;
const MOST_PARKED_FRAMES: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Frame {
    node: NodeId,
    return_to: u32,
    /// How many frames its return leaves: itself, and those that it was tail-called by.
    span: u32,
    /// For a handler, `sp` at the trap; otherwise [`NEVER`].
    trap_sp: u32,
}

/// What a task that is not running will come back with.
#[derive(PartialEq, Eq, Hash)]
enum TaskKey {
    Sp(u32),
    ReturnTo(u32),
}

pub struct CallStack {
    functions: Arc<Functions>,
    /// The functions that jumps have gone to.
    known: FxHashMap<u32, FunctionId>,
    pub tree: Tree,
    top: Frame,
    below: Vec<Frame>,
    parked: FxHashMap<TaskKey, Vec<Frame>>,
    parked_frames: usize,
    charged: u64,
    pub deepest: usize,
    pub has_switched: bool,
}

impl CallStack {
    pub fn new(functions: Arc<Functions>, pc: u32, cycles: u64) -> Self {
        let mut tree = Tree::new(functions.clone());
        let top = Frame { node: tree.enter(ROOT, NO_SITE, pc).node, return_to: NEVER, span: 1, trap_sp: NEVER };
        let (known, parked) = (FxHashMap::default(), FxHashMap::default());
        let below = Vec::new();
        Self {
            functions,
            known,
            tree,
            top,
            below,
            parked,
            parked_frames: 0,
            charged: cycles,
            deepest: 0,
            has_switched: false,
        }
    }

    #[inline(always)]
    pub fn charge_until(&mut self, cycles: u64) {
        self.tree.charge(self.top.node, cycles - self.charged);
        self.charged = cycles;
    }

    #[inline(always)]
    pub fn follow(&mut self, Transfer { kind, from, to, cycles, sp }: Transfer) {
        self.charge_until(cycles);
        match kind {
            TransferKind::Call { return_to } => {
                let Callee { node, may_return, is_loop } = self.tree.enter(self.top.node, from, to);
                if is_loop && self.loop_back(node) {
                    return;
                }
                self.push(Frame {
                    node,
                    return_to: if may_return { return_to } else { NEVER },
                    span: 1,
                    trap_sp: NEVER,
                });
            }
            TransferKind::Return | TransferKind::Jump if to == self.top.return_to && self.pop() => {}
            TransferKind::Return => self.return_elsewhere(to),
            TransferKind::Jump => self.jump(from, to),
            TransferKind::Trap => self.trap(self.top.node, from, to, sp),
            TransferKind::TrapReturn => self.leave_trap(from, to, sp),
        }
    }

    pub fn interrupt(&mut self, Transfer { to, sp, .. }: Transfer) {
        let root = self.tree.interrupts();
        self.trap(root, NO_SITE, to, sp);
    }

    #[cold]
    fn trap(&mut self, parent: NodeId, site: u32, to: u32, sp: u32) {
        let node = self.tree.enter(parent, site, to).node;
        self.push(Frame { node, return_to: NEVER, span: 1, trap_sp: sp });
    }

    #[inline(always)]
    fn push(&mut self, frame: Frame) {
        self.below.push(std::mem::replace(&mut self.top, frame));
        if self.below.len() > self.deepest {
            self.go_deeper();
        }
    }

    #[cold]
    fn go_deeper(&mut self) {
        if self.below.len() > MOST_FRAMES {
            self.below.drain(..MOST_FRAMES / 2);
        } else {
            self.deepest = self.below.len();
        }
    }

    /// Gives false if there is no caller.
    #[inline(always)]
    fn pop(&mut self) -> bool {
        let Some(index) = self.below.len().checked_sub(self.top.span as usize) else { return false };
        self.cut_to(index);
        true
    }

    #[inline(always)]
    fn cut_to(&mut self, index: usize) {
        self.top = self.below[index];
        self.below.truncate(index);
    }

    fn function_at(&mut self, address: u32) -> FunctionId {
        *self.known.entry(address).or_insert_with(|| self.functions.at(address))
    }

    /// Goes back to the latest frame of `function`, among the top one and `reach` more. Gives false if there is none.
    fn unwind_to(&mut self, function: FunctionId, reach: usize) -> bool {
        let is_its = |frame: &Frame| self.tree.function(frame.node) == function;
        if is_its(&self.top) {
            return true;
        }
        let depth = self.below.iter().rev().take(reach).position(is_its);
        depth.map(|depth| self.cut_to(self.below.len() - 1 - depth)).is_some()
    }

    /// Goes back to the frame that has `callee`'s function, unless a handler has cut in since. Gives false if not.
    #[cold]
    fn loop_back(&mut self, callee: NodeId) -> bool {
        let frames = std::iter::once(&self.top).chain(self.below.iter().rev());
        let reach = frames.take(LONGEST_CALL_LOOP).take_while(|frame| frame.trap_sp == NEVER).count();
        self.unwind_to(self.tree.function(callee), reach)
    }

    #[inline(never)]
    fn jump(&mut self, from: u32, to: u32) {
        let function = self.function_at(to);
        let is_start = self.functions.get(function).range.start == u64::from(to);
        let is_escape = !is_start && self.tree.is_on_path(self.top.node, function);
        if self.unwind_to(function, if is_escape { usize::MAX } else { self.top.span as usize - 1 }) {
            return self.tree.count_again(self.top.node, from, is_start);
        }
        if self.top.span as usize > MOST_TAIL_CALLS && !self.below.is_empty() {
            self.cut_to(self.below.len() - 1);
        }
        let node = self.tree.enter(self.top.node, from, to).node;
        self.push(Frame { node, span: self.top.span + 1, trap_sp: NEVER, ..self.top });
    }

    #[cold]
    fn return_elsewhere(&mut self, to: u32) {
        let function = self.function_at(to);
        if self.tree.is_on_path(self.top.node, function) && self.unwind_to(function, usize::MAX) {
            return;
        }
        let is_resumed = self.switch(TaskKey::ReturnTo(self.top.return_to), &TaskKey::ReturnTo(to));
        if !(is_resumed && self.pop()) {
            self.begin_at(to);
        }
    }

    #[cold]
    fn leave_trap(&mut self, from: u32, to: u32, sp: u32) {
        let mut handlers = std::iter::once(&self.top).chain(self.below.iter().rev()).take(self.below.len()).zip(1..);
        let Some((old_sp, depth)) =
            handlers.find_map(|(frame, depth)| (frame.trap_sp != NEVER).then_some((frame.trap_sp, depth)))
        else {
            return self.jump(from, to);
        };
        self.cut_to(self.below.len() - depth);
        if old_sp != sp && !self.switch(TaskKey::Sp(old_sp), &TaskKey::Sp(sp)) {
            return self.begin_at(to);
        }
        if self.function_at(to) != self.tree.function(self.top.node) {
            self.jump(from, to);
        }
    }

    /// Parks the stack, and takes up the one that has the key `wanted`. Gives false if none has.
    fn switch(&mut self, key: TaskKey, wanted: &TaskKey) -> bool {
        self.has_switched = true;
        let next = self.parked.remove(wanted).unwrap_or_default();
        self.parked_frames -= next.len();
        let mut frames = std::mem::replace(&mut self.below, next);
        frames.push(self.top);
        if self.parked_frames > MOST_PARKED_FRAMES {
            (self.parked, self.parked_frames) = (FxHashMap::default(), 0);
        }
        self.parked_frames += frames.len();
        self.parked_frames -= self.parked.insert(key, frames).map_or(0, |old| old.len());
        self.below.pop().map(|top| self.top = top).is_some()
    }

    fn begin_at(&mut self, pc: u32) {
        self.below.clear();
        self.top = Frame { node: self.tree.enter(ROOT, NO_SITE, pc).node, return_to: NEVER, span: 1, trap_sp: NEVER };
    }
}
