//! The stack frame: what lies where in it, and where in the code it is set up and taken down.
//!
//! From the top: variable arguments that came in registers, saved registers, slots with the largest first, spills, and
//! outgoing arguments. If `alloca` moves `sp`, slots and spills are reached from `s0` instead, and change places.

use tickrv_isa::register::{RA, Register, T0};

use crate::liveness::{LiveIn, defs_of, uses_of};
use crate::mir::*;
use crate::opcode::Opcode;
use crate::registers::{self, RegisterSet, S0};
use crate::target::Target;

/// The most that one `addi` can move `sp` by, both ways.
const ONE_STEP: u64 = 2032;
/// The farthest that a compressed instruction reaches from `sp`.
const COMPRESSED_REACH: u32 = 256;
/// What aligning the parts of a frame may add to it.
const MOST_PADDING: u32 = 64;
const MOST_PROLOGUES: usize = 3;
/// `cm.push` moves `sp` by a multiple of this: what its registers need, and up to three more.
const PUSH_UNIT: u32 = 16;

/// A `cm.push`, which saves `ra` and the first few of `s0` to `s11`, the last of them at the top.
#[derive(Clone, Copy)]
pub struct Push {
    pub registers: RegisterSet,
    pub bytes: u32,
}

pub struct Frame {
    /// From the caller's `sp` down to this function's, before any `alloca`.
    pub size: u32,
    /// How much of that is taken before registers are saved.
    pub first_step: u32,
    /// Each with its distance below the caller's `sp`.
    pub saved: Vec<(Register, u32)>,
    /// What saves the integers among them, under Zcmp.
    pub push: Option<Push>,
    /// Where an interrupt handler keeps `fcsr`, likewise.
    pub float_status: Option<u32>,
    /// How far below the caller's `sp` the frame pointer points.
    pub pointer_depth: u32,
    /// From `sp`, as the next two are.
    slots: PrimaryMap<Slot, Option<u32>>,
    spills: u32,
    outgoing_bytes: u32,
}

/// What a slot takes, with room to align it at run time, and the alignment of that.
fn extent(f: &Function, slot: Slot) -> (u64, u64) {
    let tickrv_ir::SlotData { size, align } = f.slots[slot];
    (u64::from(size) + u64::from(align.saturating_sub(f.stack_align)), align.clamp(1, f.stack_align).into())
}

/// Whether some place in the frame, or in the code, may be too far for an immediate.
pub fn may_need_scratch(f: &Function) -> bool {
    let slots: u64 = f.slots.keys().map(|slot| extent(f, slot)).map(|(size, align)| size + align - 1).sum();
    let saved = (if f.interrupt.is_some() { 33 } else { 13 }) * (4 + f.register_bytes(true));
    let areas = [f.incoming_bytes, f.variadic_bytes, f.outgoing_bytes, f.spill_bytes, saved, MOST_PADDING];
    // An address may lie outside its slot, as that of `&a[-1]` does.
    let excess = |inst: &Inst| match inst.imm {
        Imm::Frame(Area::Slot(slot), offset) if offset > 0 => (offset as u32).saturating_sub(f.slots[slot].size),
        Imm::Frame(_, offset) => offset.unsigned_abs(),
        _ => 0,
    };
    let bytes = slots + areas.into_iter().map(u64::from).sum::<u64>();
    bytes + u64::from(f.insts().map(excess).max().unwrap_or(0)) > ONE_STEP || is_huge(f)
}

/// Whether `j` may not reach across it.
pub fn is_huge(f: &Function) -> bool {
    f.size() > 60_000
}

impl Frame {
    pub fn new(f: &Function, target: &Target) -> Result<Self, String> {
        let to_save = registers_to_save(f, target);
        let pushed = registers_to_push(f, target, to_save);
        let pointer_depth = f.variadic_bytes.next_multiple_of(f.stack_align);
        let mut top = pointer_depth + 4 * pushed.len();
        let mut saved: Vec<_> = pushed.iter().zip((1..=pushed.len()).rev().map(|place| 4 * place)).collect();
        let mut take = |bytes: u32| {
            top = top.next_multiple_of(bytes) + bytes;
            top
        };
        saved.extend((to_save - pushed).iter().map(|it| (it, take(f.register_bytes(Reg::machine(it).is_float())))));
        let float_status = keeps_float_status(f, target, to_save).then(|| take(4));

        // Without optimisation, a debugger can show even a variable that nothing uses.
        let mut is_used = filled(f.slots.len(), !target.optimises() && !f.is_naked);
        let mut spill_bytes = 0;
        for inst in f.insts() {
            match inst.imm {
                Imm::Frame(Area::Slot(slot), _) => is_used[slot] = true,
                Imm::Frame(Area::Spills, offset) => {
                    spill_bytes = spill_bytes.max(offset as u64 + u64::from(f.register_bytes(inst.reg(0).is_float())))
                }
                _ => {}
            }
        }
        // `None` stands for the spills.
        let mut parts: Vec<(Option<Slot>, (u64, u64))> =
            f.slots.keys().filter(|&slot| is_used[slot]).map(|slot| (Some(slot), extent(f, slot))).collect();
        parts.sort_by_key(|&(_, (size, align))| (size.max(8), std::cmp::Reverse(align)));
        parts.insert(0, (None, (spill_bytes, if spill_bytes > 0 { f.register_bytes(true).into() } else { 4 })));
        if f.is_dynamic {
            parts.reverse();
        }
        let outgoing_bytes = f.outgoing_bytes.next_multiple_of(if f.is_dynamic { f.stack_align } else { 4 });
        let (mut end, mut slots, mut spills) = (u64::from(outgoing_bytes), filled(f.slots.len(), None), 0);
        for (slot, (size, align)) in parts {
            let start = end.next_multiple_of(align);
            *slot.map_or(&mut spills, |slot| slots[slot].insert(0)) = start as u32;
            end = start + size;
        }
        let align = if pushed.is_empty() { f.stack_align } else { PUSH_UNIT };
        let size = (end + u64::from(top)).next_multiple_of(align.into());
        if size >= 1 << 31 {
            return Err("this function's variables take more than 2 GiB of stack".into());
        } else if f.is_naked && size > 0 {
            return Err("a naked function has no stack frame, but this one needs one: use only `asm` in it".into());
        }
        let in_two_steps = size > ONE_STEP || target.compressed && size as u32 > COMPRESSED_REACH && saved.len() > 2;
        let (size, most_pushed) = (size as u32, (4 * pushed.len()).next_multiple_of(PUSH_UNIT) + 3 * PUSH_UNIT);
        let first_step = match in_two_steps {
            _ if !pushed.is_empty() && (to_save - pushed).is_empty() => size.min(most_pushed),
            true => top.next_multiple_of(align),
            false => size,
        };
        let push = (!pushed.is_empty()).then(|| Push { registers: pushed, bytes: first_step.min(most_pushed) });
        Ok(Self { size, first_step, saved, push, float_status, pointer_depth, slots, spills, outgoing_bytes })
    }

    pub fn has(&self, area: Area) -> bool {
        !matches!(area, Area::Slot(slot) if self.slots[slot].is_none())
    }

    /// From the caller's `sp`.
    pub fn depth_of(&self, area: Area) -> i32 {
        self.above_sp(area) as i32 - self.size as i32
    }

    fn above_sp(&self, area: Area) -> u32 {
        match area {
            Area::Incoming => self.size,
            Area::Slot(slot) => self.slots[slot].expect("a slot in use has a place"),
            Area::Spills => self.spills,
            Area::Dynamic => self.outgoing_bytes,
            Area::Outgoing => 0,
        }
    }

    /// From [`Function::base_of`].
    pub fn offset_of(&self, f: &Function, area: Area) -> i32 {
        if f.base_of(area) == Reg::SP {
            self.above_sp(area) as i32
        } else {
            self.depth_of(area) + self.pointer_depth as i32
        }
    }

    /// About how many instructions the epilogue adds to a return.
    pub fn epilogue_length(&self) -> usize {
        let (popped, bytes) = self.push.map_or((0, 0), |push| (push.registers.len() as usize, push.bytes));
        self.saved.len() - popped + usize::from(self.size > bytes)
    }

    /// Puts in the prologue, as late as it can go, and the epilogues.
    pub fn insert(&self, f: &mut Function, target: &Target, optimises: bool) {
        f.blocks.values_mut().for_each(|block| block.has_frame = false);
        if self.size == 0 {
            return;
        }
        let saved: RegisterSet = self.saved.iter().map(|&(register, _)| register).collect();
        let is_late = optimises && mark_framed(f, target, saved);
        if is_late {
            for block in frontier(f) {
                f[block].has_frame = false;
                f[block].insts.insert(0, Inst::bare(Op::Prologue));
            }
        } else {
            let entry = f.entry();
            f.blocks.iter_mut().for_each(|(id, block)| block.has_frame = id != entry);
            f[entry].insts.insert(0, Inst::bare(Op::Prologue));
        }
        let is_framed = |block: &Block| block.has_frame || block.insts[0].op == Op::Prologue;
        let leaves = |block: &Block| matches!(block.terminator().op, Op::Return | Op::TailCall);
        let mut exits: Vec<BlockId> =
            f.order.iter().copied().filter(|&it| is_framed(&f[it]) && leaves(&f[it])).collect();
        // Returns share an epilogue that is long beside a jump, or that they seldom reach.
        let shares = |block: &Block| {
            block.terminator().op == Op::Return
                && self.epilogue_length()
                    > if target.wants_small_code() {
                        0
                    } else if block.frequency < 0.1 {
                        3
                    } else {
                        5
                    }
        };
        let sharers: Vec<BlockId> = exits.iter().copied().filter(|&block| shares(&f[block])).collect();
        if optimises && sharers.len() > 1 {
            exits.retain(|&block| !shares(&f[block]));
            let insts = vec![Inst { variables: None, ..f[sharers[0]].terminator().clone() }];
            let frequency = sharers.iter().map(|&block| f[block].frequency).sum();
            let shared = f.add_block(Block { insts, frequency, has_frame: true, ..Block::default() });
            f.order.push(shared);
            exits.push(shared);
            for block in sharers {
                f[block].insts.pop();
                f[block].jump_to(shared);
            }
        }
        for block in exits {
            let loc = f[block].terminator().loc;
            f[block].append(Inst::bare(Op::Epilogue).at(loc));
        }
    }
}

fn registers_to_save(f: &Function, target: &Target) -> RegisterSet {
    if f.is_naked {
        return RegisterSet::EMPTY;
    }
    // A callee keeps all that this function's own caller counts on, unless that is interrupted code.
    let writers = f.insts().filter(|inst| inst.op != Op::Call || f.interrupt.is_some());
    let written = writers.fold(RegisterSet::EMPTY, |written, inst| written | defs_of(f, inst));
    let mut saved = written & if f.interrupt.is_some() { target.allocatable } else { target.callee_saved };
    if f.has_frame_pointer {
        saved.insert(S0);
    }
    if f.has_frame_pointer || written.contains(RA) || f.insts().any(|inst| inst.op == Op::Call) {
        saved.insert(RA);
    }
    if f.interrupt.is_some() {
        saved |= f.scratch.into_iter().chain(keeps_float_status(f, target, saved).then_some(T0)).collect();
    }
    saved
}

/// Whether it is an interrupt handler that may raise float flags.
fn keeps_float_status(f: &Function, target: &Target, saved: RegisterSet) -> bool {
    let may_raise = |inst: &Inst| inst.op == Op::Call || f.opcode_of(inst).is_some_and(Opcode::is_float_arithmetic);
    f.interrupt.is_some() && !f.is_naked && (saved.meets(registers::FLOATS) || target.zfinx && f.insts().any(may_raise))
}

/// The list of a `cm.push` that saves the integers among `to_save`, or nothing if none suits.
fn registers_to_push(f: &Function, target: &Target, to_save: RegisterSet) -> RegisterSet {
    const S10: Register = 26;
    let needed = to_save & registers::INTEGERS;
    // Its order is not that of a frame record, and it cannot leave room above for variable arguments.
    let has_own_layout = f.has_frame_pointer || f.variadic_bytes > 0 || f.interrupt.is_some();
    let Some(last) = needed.last().filter(|_| target.zcmp && !has_own_layout) else { return RegisterSet::EMPTY };
    // No list ends at `s10`.
    let listed: RegisterSet = registers::SAVED.iter().filter(|&it| it <= last + u8::from(last == S10)).collect();
    let list = listed | RegisterSet::only(RA);
    // Popping would undo a change to a global register variable, and needless saves take time.
    let suits = (listed - target.callee_saved).is_empty() && (list == needed || target.wants_small_code());
    if suits { list } else { RegisterSet::EMPTY }
}

/// Marks the blocks that use the frame or one of `saved`, and all that follow them. Says whether that leaves enough
/// to make a late prologue worth while.
fn mark_framed(f: &mut Function, target: &Target, saved: RegisterSet) -> bool {
    if f.interrupt.is_some() || f.has_frame_pointer {
        return false;
    }
    let needs_frame = |inst: &Inst| {
        matches!(inst.op, Op::Call | Op::Text(_))
            || matches!(inst.imm, Imm::Frame(..))
            || (defs_of(f, inst) | uses_of(inst)).meets(saved | RegisterSet::only(Reg::SP.register()))
    };
    let mut work: Vec<BlockId> = f.order.iter().copied().filter(|&it| f[it].insts.iter().any(needs_frame)).collect();
    let is_bare = |block: &Block| {
        matches!(block.insts[..], [_, Inst { op: Op::Return, .. }] | [Inst { op: Op::Return, .. }])
            && !block.insts.iter().any(needs_frame)
    };
    let mut bare = filled(f.blocks.len(), false);
    f.order.iter().for_each(|&block| bare[block] = is_bare(&f[block]));
    f.blocks.values_mut().for_each(|block| block.has_frame = false);
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut f[block].has_frame, true) {
            work.extend(f[block].successors());
        }
    }
    if !target.wants_small_code() && !f[f.entry()].has_frame {
        copy_shared_returns(f, bare);
    }
    let early = || f.order.iter().map(|&block| &f[block]).filter(|block| !block.has_frame);
    let mut entered: Vec<BlockId> = early().flat_map(Block::successors).filter(|&next| f[next].has_frame).collect();
    entered.sort_unstable();
    entered.dedup();
    let escapes: f32 = early().filter(|block| block.succs.is_empty()).map(|block| block.frequency).sum();
    !target.wants_small_code() && escapes > 0.02 && entered.len() <= MOST_PROLOGUES
}

/// Gives the blocks before the prologue their own copy of each short return that they share with those after it.
fn copy_shared_returns(f: &mut Function, is_bare: PrimaryMap<BlockId, bool>) {
    let mut copies = filled(f.blocks.len(), None);
    for block in f.order.clone() {
        for index in 0..f[block].succs.len() {
            let Edge { to, probability } = f[block].succs[index];
            if !f[block].has_frame && f[to].has_frame && is_bare[to] {
                let copy: BlockId = *copies[to].get_or_insert_with(|| {
                    let copy = f.add_block(Block { has_frame: false, frequency: 0.0, ..f[to].clone() });
                    f.order.push(copy);
                    copy
                });
                f[copy].frequency += f[block].frequency * probability;
                f[block].succs[index].to = copy;
            }
        }
    }
}

/// The framed blocks that others lead to, after seeing to it that no framed block does.
fn frontier(f: &mut Function) -> Vec<BlockId> {
    let preds = f.predecessors();
    let (mut frontier, mut order) = (Vec::new(), Vec::new());
    for block in std::mem::take(&mut f.order) {
        let early: Vec<BlockId> = preds[block].iter().copied().filter(|&pred| !f[pred].has_frame).collect();
        if f[block].has_frame && !early.is_empty() {
            let mut first = block;
            if early.len() < preds[block].len() {
                first = f.add_block(Block { has_frame: true, ..Block::default() });
                f[first].jump_to(block);
                order.push(first);
                for pred in early {
                    let edges = f[pred].succs.iter_mut().filter(|edge| edge.to == block);
                    let share: f32 = edges.map(|edge| (edge.to = first, edge.probability).1).sum();
                    f[first].frequency += share * f[pred].frequency;
                }
            }
            frontier.push(first);
        }
        order.push(block);
    }
    f.order = order;
    frontier
}

/// If some ways through the function need no frame, copies every register to itself where the others turn off. What
/// comes before can then be recoloured apart from what comes after, into registers that need no saving.
pub fn prepare_late_prologue(f: &mut Function, target: &Target) {
    if !mark_framed(f, target, RegisterSet::EMPTY) {
        return f.blocks.values_mut().for_each(|block| block.has_frame = true);
    }
    let frontier = frontier(f);
    let live = LiveIn::new(f);
    for block in frontier {
        let registers = (live.at_start(block) & f.allocatable).iter().map(Reg::machine);
        f[block].insts.splice(..0, registers.map(|reg| Inst::copy(reg, reg)));
    }
}
