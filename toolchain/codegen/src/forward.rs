//! Keeps small aggregates out of memory. The IR passes and returns them by address, so one that travels in registers
//! goes through a slot, which the IR's own passes must leave alone. Here it shows that nothing else can reach it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::mir::*;
use crate::opcode::Opcode;

const LARGEST_SLOT: u32 = 64;

/// A slot, and the index of a word in it.
type Word = (Slot, i32);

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

    fn word(&self, inst: &Inst) -> Option<Word> {
        let Imm::Frame(Area::Slot(slot), offset) = inst.imm else { return None };
        self.0[slot].then_some((slot, offset >> 2))
    }
}

pub fn forward_stores(f: &mut Function) {
    let slots = PrivateSlots::new(f);
    let mut store_counts: FxHashMap<Word, u32> = FxHashMap::default();
    for word in f.insts().filter(|inst| inst.is_store()).filter_map(|inst| slots.word(inst)) {
        *store_counts.entry(word).or_default() += 1;
    }
    if store_counts.is_empty() {
        return;
    }
    // What words hold: in this block, and everywhere, if the entry has the only store.
    let (mut here, mut everywhere): (FxHashMap<Word, Reg>, FxHashMap<Word, Reg>) = Default::default();
    let (mut renamed, mut loaded): (FxHashMap<Reg, Reg>, FxHashSet<Word>) = Default::default();
    for block in f.order.clone() {
        let mut insts = std::mem::take(&mut f[block].insts);
        for inst in &mut insts {
            inst.uses_mut().for_each(|reg| *reg = renamed.get(reg).copied().unwrap_or(*reg));
            let (Some(word), Op::Machine(opcode)) = (slots.word(inst), inst.op) else { continue };
            let (reg, is_whole) = (inst.reg(0), opcode.bytes() == 4);
            if opcode.is_store() {
                let known = if block == f.entry() && store_counts[&word] == 1 { &mut everywhere } else { &mut here };
                known.remove(&word);
                known.extend(is_whole.then_some((word, reg)));
            } else if let Some(&value) = here.get(&word).or(everywhere.get(&word)).filter(|_| is_whole) {
                let transfer = if reg.is_float() { Opcode::FmvWX } else { Opcode::FmvXW };
                let is_same_file = reg.is_float() == value.is_float();
                if is_same_file && value.is_virtual() && f.constant_of(value).is_none() {
                    renamed.insert(reg, value);
                }
                let new = if is_same_file {
                    Inst::copy(reg, value)
                } else {
                    Inst::machine(transfer, reg, &[value], Imm::None)
                };
                *inst = Inst { variables: inst.variables.take(), ..new.at(inst.loc) };
            } else {
                loaded.insert(word);
            }
        }
        f[block].insts = insts;
        f[block].args.iter_mut().for_each(|reg| *reg = renamed.get(reg).copied().unwrap_or(*reg));
        here.clear();
    }
    for &block in &f.order {
        let is_unread = |inst: &Inst| slots.word(inst).is_some_and(|word| !loaded.contains(&word));
        f.blocks[block].insts.retain(|inst| !is_unread(inst));
    }
    crate::liveness::remove_unused(f);
}
