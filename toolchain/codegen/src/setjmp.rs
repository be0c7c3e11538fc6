//! Functions that `longjmp` can come back into.
//!
//! The allocator does not see that way back, and would reuse the register or spill slot of a value that is only read
//! after it. So every value that outlasts a call or a block gets a slot of its own.

use tickrv_ir::SlotData;

use crate::mir::*;

pub fn returns_twice(source: &tickrv_ir::Function) -> bool {
    source.insts().any(|inst| matches!(&source[inst].op, tickrv_ir::Op::Call(call) if call.returns_twice))
}

pub fn keep_in_memory(f: &mut Function) {
    let slots = choose_slots(f);
    let slot_of = |reg: Reg| reg.number().and_then(|number| *slots.get(number)?);
    let store = |f: &Function, reg: Reg| {
        let [_, opcode] = f.transfers(reg);
        slot_of(reg).map(|area| Inst::store(opcode, reg, f.base_of(area), Imm::Frame(area, 0)))
    };
    let reload = |f: &mut Function, reg: &mut Reg, insts: &mut Vec<Inst>| {
        let Some(area) = slot_of(*reg) else { return };
        *reg = f.new_reg(reg.is_float());
        let [opcode, _] = f.transfers(*reg);
        insts.push(Inst::machine(opcode, *reg, &[f.base_of(area)], Imm::Frame(area, 0)));
    };
    for block in f.order.clone() {
        let mut insts: Vec<Inst> = f[block].params.iter().filter_map(|&param| store(f, param)).collect();
        let mut args = std::mem::take(&mut f[block].args);
        for mut inst in std::mem::take(&mut f[block].insts) {
            let passed = if inst.op == Op::Jump { &mut args[..] } else { &mut [] };
            inst.uses_mut().chain(passed).for_each(|reg| reload(f, reg, &mut insts));
            let stores: Vec<Inst> = inst.defs().filter_map(|reg| store(f, reg)).collect();
            insts.push(inst);
            insts.extend(stores);
        }
        (f[block].insts, f[block].args) = (insts, args);
    }
}

fn choose_slots(f: &mut Function) -> Vec<Option<Area>> {
    // Each register's stretch of code without a call or a label.
    let (mut stretch, mut defining_blocks) = (0, vec![None; f.virtuals.len()]);
    let mut slots = vec![None; f.virtuals.len()];
    for &block in &f.order {
        let data = &f.blocks[block];
        stretch += 1;
        data.params
            .iter()
            .filter_map(|param| param.number())
            .for_each(|number| defining_blocks[number] = Some(stretch));
        for inst in &data.insts {
            let passed = data.args.iter().copied().filter(|_| inst.op == Op::Jump);
            for (reg, number) in inst.uses().chain(passed).filter_map(|reg| Some((reg, reg.number()?))) {
                if defining_blocks[number].is_some_and(|home| home != stretch) && slots[number].is_none() {
                    let size = f.register_bytes(reg.is_float());
                    slots[number] = Some(Area::Slot(f.slots.push(SlotData { size, align: size })));
                }
            }
            stretch += u32::from(inst.op == Op::Call);
            inst.defs().filter_map(Reg::number).for_each(|number| defining_blocks[number] = Some(stretch));
        }
    }
    slots
}
