//! Keeps small aggregates out of memory. The IR passes and returns them by address, so one that travels in registers
//! goes through a slot, which the IR's own passes must leave alone. Here it shows that nothing else can reach it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::mir::*;
use crate::opcode::Opcode;

const LARGEST_SLOT: u32 = 64;

/// A slot, and the index of a word in it.
type Word = (Slot, i32);

/// What was last stored in each word, and the size of that store.
type Contents = FxHashMap<Word, (Reg, i32)>;

/// The slots that are only ever loaded from and stored to, at known offsets.
struct PrivateSlots(PrimaryMap<Slot, bool>);

impl PrivateSlots {
    fn new(f: &Function) -> Self {
        let mut is_private: PrimaryMap<Slot, bool> = f.slots.values().map(|slot| slot.size <= LARGEST_SLOT).collect();
        for inst in f.insts() {
            for constant in inst.uses().filter_map(|reg| f.constant_of(reg)) {
                if let Constant::Frame(Area::Slot(slot), _) = constant {
                    is_private[slot] = false;
                }
            }
            if let (Op::Machine(opcode), Imm::Frame(Area::Slot(slot), offset)) = (inst.op, inst.imm) {
                let is_plain = (inst.is_load() || inst.is_store()) && !inst.memory.volatile;
                is_private[slot] &= is_plain && !inst.reg(1).is_virtual() && offset % opcode.bytes() == 0;
            }
        }
        Self(is_private)
    }

    /// The words that `inst` touches, the lowest first.
    fn words(&self, inst: &Inst) -> impl Iterator<Item = Word> + use<> {
        let touched = match (inst.op, inst.imm) {
            (Op::Machine(opcode), Imm::Frame(Area::Slot(slot), offset)) if self.0[slot] => Some((slot, offset, opcode)),
            _ => None,
        };
        touched.into_iter().flat_map(|(slot, offset, opcode)| {
            (0..opcode.bytes()).step_by(4).map(move |at| (slot, (offset >> 2) + at / 4))
        })
    }
}

pub fn forward_stores(f: &mut Function) {
    let slots = PrivateSlots::new(f);
    let mut store_counts: FxHashMap<Word, u32> = FxHashMap::default();
    for word in f.insts().filter(|inst| inst.is_store()).flat_map(|inst| slots.words(inst)) {
        *store_counts.entry(word).or_default() += 1;
    }
    if store_counts.is_empty() {
        return;
    }
    // In this block, and everywhere, if the entry has the only store.
    let (mut here, mut everywhere): (Contents, Contents) = Default::default();
    let (mut renamed, mut loaded): (FxHashMap<Reg, Reg>, FxHashSet<Word>) = Default::default();
    let mut zeros = FxHashSet::default();
    for block in f.order.clone() {
        let mut insts = std::mem::take(&mut f[block].insts);
        for inst in &mut insts {
            inst.uses_mut().for_each(|reg| *reg = renamed.get(reg).copied().unwrap_or(*reg));
            if inst.is_store() && zeros.contains(&inst.reg(0)) {
                inst.operands[0].reg = Reg::ZERO;
            }
            let (Some(first), Op::Machine(opcode)) = (slots.words(inst).next(), inst.op) else { continue };
            let (reg, size) = (inst.reg(0), opcode.bytes());
            if opcode.is_store() {
                for word in slots.words(inst) {
                    let is_only = block == f.entry() && store_counts[&word] == 1;
                    if is_only { &mut everywhere } else { &mut here }.insert(word, (reg, size));
                }
                continue;
            }
            let held = |word: Word| here.get(&word).or(everywhere.get(&word)).filter(|it| it.1 == size && size >= 4);
            if let Some(&(value, _)) = held(first).filter(|&it| slots.words(inst).all(|word| held(word) == Some(it))) {
                let transfer = if reg.is_float() { Opcode::FmvWX } else { Opcode::FmvXW };
                let is_same_file = reg.is_float() == value.is_float();
                if is_same_file && value.is_virtual() && f.constant_of(value).is_none() {
                    renamed.insert(reg, value);
                } else if is_same_file && value == Reg::ZERO {
                    zeros.insert(reg);
                }
                let new = if is_same_file {
                    Inst::copy(reg, value)
                } else {
                    Inst::machine(transfer, reg, &[value], Imm::None)
                };
                *inst = Inst { variables: inst.variables.take(), ..new.at(inst.loc) };
            } else {
                loaded.extend(slots.words(inst));
            }
        }
        f[block].insts = insts;
        f[block].args.iter_mut().for_each(|reg| *reg = renamed.get(reg).copied().unwrap_or(*reg));
        here.clear();
    }
    for &block in &f.order {
        let is_unread =
            |inst: &Inst| slots.words(inst).map(|word| !loaded.contains(&word)).reduce(|a, b| a && b) == Some(true);
        f.blocks[block].insts.retain(|inst| !is_unread(inst));
    }
    crate::liveness::remove_unused(f);
}
