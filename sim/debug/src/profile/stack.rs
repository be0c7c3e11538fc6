//! Follows the guest's call stack from its transfers alone, and charges cycles to the stack as it stands.
//!
//! | Transfer | Meaning |
//! |---|---|
//! | A jump into another function | A tail call: the callee stands on its caller, and one return leaves both |
//! | A second call of a function, if neither it nor its caller ever saves `ra` | A loop: back to that function's frame |
//! | A return to somewhere unforeseen | `longjmp`, if that function is on the stack; otherwise a change of task |
//! | An interrupt | A stack of its own, so that the code it cuts into is not charged |
//! | Any other trap | A call of the handler |
//! | `mret` with another `sp` than the trap had | A change of task. The old stack is kept until its `sp` comes back |

mod memo;
mod replay;
mod sequences;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickrv_machine::{Transfer, TransferKind};

use super::tree::{Callee, Counts, NO_SITE, NodeId, ROOT, Tree};
use crate::{FunctionId, Functions};
use memo::{Action, Effect, Memo};
use sequences::Sequences;

/// No return goes to an odd address, and no stack lies at this one.
const NEVER: u32 = 1;
/// Threaded code tail-calls for ever. Past this many in a row, each takes the place of the last.
const MOST_TAIL_CALLS: u32 = 8;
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

impl Frame {
    fn of_call(node: NodeId, return_to: u32) -> Self {
        Self { node, return_to, span: 1, trap_sp: NEVER }
    }

    /// For a comparison without branches.
    #[inline(always)]
    fn bits(&self) -> u128 {
        [self.trap_sp, self.span, self.return_to, self.node]
            .into_iter()
            .fold(0, |bits, word| bits << 32 | u128::from(word))
    }

    fn tail_calling(self, node: NodeId) -> Self {
        Self { node, span: self.span + 1, trap_sp: NEVER, ..self }
    }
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
    memo: Memo,
    sequences: Sequences,
    /// Never empty. The innermost is last.
    frames: Vec<Frame>,
    parked: FxHashMap<TaskKey, Vec<Frame>>,
    parked_frames: usize,
    charged: Counts,
    /// The most frames that there have been above the first.
    pub deepest: usize,
    pub has_switched: bool,
}

impl CallStack {
    pub fn new(functions: Arc<Functions>, pc: u32, counts: Counts) -> Self {
        let (tree, (known, parked, frames)) = (Tree::new(functions.clone()), Default::default());
        let mut stack = Self {
            functions,
            known,
            tree,
            memo: Memo::default(),
            sequences: Sequences::default(),
            frames,
            parked,
            parked_frames: 0,
            charged: counts,
            deepest: 0,
            has_switched: false,
        };
        stack.begin_at(pc);
        stack
    }

    fn top(&self) -> &Frame {
        self.frames.last().expect("there is always a frame")
    }

    pub fn charge_until(&mut self, counts: Counts) {
        self.tree.charge(self.top().node, [counts[0] - self.charged[0], counts[1] - self.charged[1]]);
        self.charged = counts;
    }

    pub fn follow(&mut self, transfer: Transfer) {
        self.apply(transfer);
    }

    /// Gives what it did, if [`Self::follow_known`] can do that again.
    fn apply(&mut self, Transfer { kind, from, to, cycles, instructions, sp }: Transfer) -> Option<Effect> {
        self.charge_until([cycles, instructions]);
        let top = *self.top();
        match kind {
            TransferKind::Call { return_to } => return self.call(from, to, return_to),
            TransferKind::Return | TransferKind::Jump if to == top.return_to && self.pop() => {
                return Some(Effect { action: Action::Return, address: to, ..Effect::NOTHING });
            }
            TransferKind::Jump => return self.jump(from, to),
            TransferKind::Return => self.return_elsewhere(to),
            TransferKind::Trap => self.trap(top.node, from, to, sp),
            TransferKind::TrapReturn => self.leave_trap(from, to, sp),
        }
        None
    }

    fn call(&mut self, from: u32, to: u32, return_to: u32) -> Option<Effect> {
        let Callee { node, call, may_return, is_loop } = self.tree.enter(self.top().node, from, to);
        let address = if may_return { return_to } else { NEVER };
        if !(is_loop && self.loop_back(node)) {
            self.push(Frame::of_call(node, address));
        }
        (!is_loop).then_some(Effect { action: Action::Call, callee: node, address, call: Some(call) })
    }

    pub fn interrupt(&mut self, Transfer { to, sp, .. }: Transfer) {
        let root = self.tree.interrupts();
        self.trap(root, NO_SITE, to, sp);
    }

    fn trap(&mut self, parent: NodeId, site: u32, to: u32, sp: u32) {
        let node = self.tree.enter(parent, site, to).node;
        self.push(Frame { node, return_to: NEVER, span: 1, trap_sp: sp });
    }

    fn push(&mut self, frame: Frame) {
        if self.frames.len() > self.deepest {
            self.go_deeper();
        }
        self.frames.push(frame);
    }

    #[cold]
    fn go_deeper(&mut self) {
        if self.frames.len() > MOST_FRAMES {
            self.frames.drain(..MOST_FRAMES / 2);
        } else {
            self.deepest = self.frames.len();
        }
    }

    /// Gives false if there is no caller.
    fn pop(&mut self) -> bool {
        let length = self.frames.len().saturating_sub(self.top().span as usize);
        if length > 0 {
            self.frames.truncate(length);
        }
        length > 0
    }

    fn function_at(&mut self, address: u32) -> FunctionId {
        *self.known.entry(address).or_insert_with(|| self.functions.at(address))
    }

    /// Goes back to the latest frame of `function`, among the top `reach`. Gives false if there is none.
    fn unwind_to(&mut self, function: FunctionId, reach: usize) -> bool {
        let depth = self.frames.iter().rev().take(reach).position(|frame| self.tree.function(frame.node) == function);
        depth.map(|depth| self.frames.truncate(self.frames.len() - depth)).is_some()
    }

    /// Goes back to the frame that has `callee`'s function, unless a handler has cut in since. Gives false if not.
    #[cold]
    fn loop_back(&mut self, callee: NodeId) -> bool {
        let frames = self.frames.iter().rev().take(LONGEST_CALL_LOOP);
        self.unwind_to(self.tree.function(callee), 1 + frames.take_while(|frame| frame.trap_sp == NEVER).count())
    }

    fn jump(&mut self, from: u32, to: u32) -> Option<Effect> {
        let (function, top, length) = (self.function_at(to), *self.top(), self.frames.len());
        let is_start = self.functions.get(function).range.start == u64::from(to);
        let is_escape = !is_start && self.tree.is_on_path(top.node, function);
        if self.unwind_to(function, if is_escape { usize::MAX } else { top.span as usize }) {
            let (callee, depth) = (self.top().node, length - self.frames.len());
            let (action, call) = (Action::JumpBack(depth as u8), self.tree.enter_again(callee, from, is_start));
            return (depth < top.span as usize).then_some(Effect { action, callee, address: to, call: Some(call) });
        }
        let takes_place = top.span > MOST_TAIL_CALLS && length > 1;
        if takes_place {
            self.frames.pop();
        }
        let Callee { node, call, .. } = self.tree.enter(self.top().node, from, to);
        self.push(self.top().tail_calling(node));
        let effect = Effect { action: Action::TailCall, callee: node, address: to, call: Some(call) };
        (!takes_place && !is_escape).then_some(effect)
    }

    #[cold]
    fn return_elsewhere(&mut self, to: u32) {
        let function = self.function_at(to);
        if self.tree.is_on_path(self.top().node, function) && self.unwind_to(function, usize::MAX) {
            return;
        }
        let is_resumed = self.switch(TaskKey::ReturnTo(self.top().return_to), &TaskKey::ReturnTo(to));
        if !(is_resumed && self.pop()) {
            self.begin_at(to);
        }
    }

    fn leave_trap(&mut self, from: u32, to: u32, sp: u32) {
        let Some(handler @ 1..) = self.frames.iter().rposition(|frame| frame.trap_sp != NEVER) else {
            self.jump(from, to);
            return;
        };
        let old_sp = self.frames[handler].trap_sp;
        self.frames.truncate(handler);
        if old_sp != sp && !self.switch(TaskKey::Sp(old_sp), &TaskKey::Sp(sp)) {
            return self.begin_at(to);
        }
        let function = self.tree.function(self.top().node);
        if !self.functions.get(function).range.contains(&to.into()) && self.function_at(to) != function {
            self.jump(from, to);
        }
    }

    /// Parks the stack, and takes up the one that has the key `wanted`. If none has, it gives false and leaves no frames.
    fn switch(&mut self, key: TaskKey, wanted: &TaskKey) -> bool {
        self.has_switched = true;
        let next = self.parked.remove(wanted).unwrap_or_default();
        self.parked_frames -= next.len();
        let frames = std::mem::replace(&mut self.frames, next);
        if self.parked_frames > MOST_PARKED_FRAMES {
            (self.parked, self.parked_frames) = (FxHashMap::default(), 0);
        }
        self.parked_frames += frames.len();
        self.parked_frames -= self.parked.insert(key, frames).map_or(0, |old| old.len());
        !self.frames.is_empty()
    }

    fn begin_at(&mut self, pc: u32) {
        self.frames.clear();
        let node = self.tree.enter(ROOT, NO_SITE, pc).node;
        self.frames.push(Frame::of_call(node, NEVER));
    }
}
