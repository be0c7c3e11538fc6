//! The stack frame: what lies where in it, and where in the code it is set up and taken down.
//!
//! From the top: variable arguments that came in registers, saved registers, slots with the largest first, spills, and
//! outgoing arguments. If `alloca` moves `sp`, slots and spills are reached from `s0` instead, and change places.

use tickrv_isa::register::{RA, Register, T0};

use crate::abi::STACK_ALIGN;
use crate::liveness::{LiveIn, defs_of, uses_of};
use crate::mir::*;
use crate::registers::{self, RegisterSet, S0};
use crate::target::Target;

/// The most that one `addi` can move `sp` by, both ways.
const ONE_STEP: u64 = 2032;
/// The farthest that a compressed instruction reaches from `sp`.
const COMPRESSED_REACH: u32 = 256;
const MOST_PROLOGUES: usize = 3;

pub struct Frame {
    /// From the caller's `sp` down to this function's, before any `alloca`.
    pub size: u32,
    /// How much of that is taken before registers are saved.
    pub first_step: u32,
    /// Each with its distance below the caller's `sp`.
    pub saved: Vec<(Register, u32)>,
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
fn extent(slot: &tickrv_ir::SlotData) -> (u64, u64) {
    (u64::from(slot.size) + u64::from(slot.align.saturating_sub(STACK_ALIGN)), slot.align.clamp(1, STACK_ALIGN).into())
}

/// Whether some place in the frame, or in the code, may be too far for an immediate.
pub fn may_need_scratch(f: &Function) -> bool {
    let slots: u64 = f.slots.values().map(extent).map(|(size, align)| size + align - 1).sum();
    let saved = if f.interrupt.is_some() { 260 } else { 100 };
    let areas = [f.incoming_bytes, f.variadic_bytes, f.outgoing_bytes, f.spill_bytes, saved, 4 * STACK_ALIGN];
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
        let pointer_depth = f.variadic_bytes.next_multiple_of(STACK_ALIGN);
        let saved: Vec<_> = to_save.iter().zip((pointer_depth + 4..).step_by(4)).collect();
        let mut top = pointer_depth + 4 * to_save.len();
        let float_status = (f.interrupt.is_some() && to_save.meets(registers::FLOATS)).then(|| {
            top += 4;
            top
        });

        // Without optimisation, a debugger can show even a variable that nothing uses.
        let mut is_used = filled(f.slots.len(), !target.optimises() && !f.is_naked);
        let mut spill_bytes = 0;
        for inst in f.insts() {
            match inst.imm {
                Imm::Frame(Area::Slot(slot), _) => is_used[slot] = true,
                Imm::Frame(Area::Spills, offset) => spill_bytes = spill_bytes.max(offset as u64 + 4),
                _ => {}
            }
        }
        // `None` stands for the spills.
        let mut parts: Vec<(Option<Slot>, (u64, u64))> =
            f.slots.keys().filter(|&slot| is_used[slot]).map(|slot| (Some(slot), extent(&f.slots[slot]))).collect();
        parts.sort_by_key(|&(_, (size, align))| (size.max(8), std::cmp::Reverse(align)));
        parts.insert(0, (None, (spill_bytes, 4)));
        if f.is_dynamic {
            parts.reverse();
        }
        let outgoing_bytes = f.outgoing_bytes.next_multiple_of(if f.is_dynamic { STACK_ALIGN } else { 4 });
        let (mut end, mut slots, mut spills) = (u64::from(outgoing_bytes), filled(f.slots.len(), None), 0);
        for (slot, (size, align)) in parts {
            let start = end.next_multiple_of(align);
            *slot.map_or(&mut spills, |slot| slots[slot].insert(0)) = start as u32;
            end = start + size;
        }
        let size = (end + u64::from(top)).next_multiple_of(STACK_ALIGN.into());
        if size >= 1 << 31 {
            return Err("this function's variables take more than 2 GiB of stack".into());
        } else if f.is_naked && size > 0 {
            return Err("a naked function has no stack frame, but this one needs one: use only `asm` in it".into());
        }
        let in_two_steps = size > ONE_STEP || target.compressed && size as u32 > COMPRESSED_REACH && saved.len() > 2;
        let first_step = if in_two_steps { top.next_multiple_of(STACK_ALIGN) } else { size as u32 };
        Ok(Self { size: size as u32, first_step, saved, float_status, pointer_depth, slots, spills, outgoing_bytes })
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

    /// About how many instructions the epilogue has.
    pub fn epilogue_length(&self) -> usize {
        self.saved.len() + usize::from(self.size > 0)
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
                && (target.wants_small_code() || self.epilogue_length() > if block.frequency < 0.1 { 3 } else { 5 })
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
    let written = f.insts().fold(RegisterSet::EMPTY, |written, inst| written | defs_of(f, inst));
    let mut saved = written & if f.interrupt.is_some() { target.allocatable } else { target.callee_saved };
    if f.has_frame_pointer {
        saved.insert(S0);
    }
    if f.has_frame_pointer || written.contains(RA) || f.insts().any(|inst| inst.op == Op::Call) {
        saved.insert(RA);
    }
    if f.interrupt.is_some() {
        saved |= f.scratch.into_iter().chain(saved.meets(registers::FLOATS).then_some(T0)).collect();
    }
    saved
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
