//! RV32 has no move between a double and a pair of integer registers, so those go through a slot of the frame.
//!
//! Selection leaves them as single instructions, which can be dropped whole if nothing reads them.

use tickrv_ir::SlotData;

use crate::mir::*;
use crate::opcode::Opcode::*;

pub fn expand_transfers(f: &mut Function) {
    let is_transfer = |inst: &Inst| matches!(inst.op, Op::Join | Op::Split);
    if !f.insts().any(is_transfer) {
        return;
    }
    let area = Area::Slot(f.slots.push(SlotData { size: 8, align: 8 }));
    let (base, counts) = (f.base_of(area), crate::liveness::use_counts(f));
    let load = |opcode, reg: Reg, offset: i32| Inst::machine(opcode, reg, &[base], Imm::Frame(area, offset));
    let store = |opcode, reg: Reg, offset: i32| Inst::store(opcode, reg, base, Imm::Frame(area, offset));
    let is_needed = |step: &Inst| step.defs().filter_map(Reg::number).all(|number| counts[number] > 0);
    for &block in &f.order {
        for inst in std::mem::take(&mut f.blocks[block].insts) {
            let steps = match inst.op {
                Op::Join => [store(Sw, inst.reg(1), 0), store(Sw, inst.reg(2), 4), load(Fld, inst.reg(0), 0)],
                Op::Split => [store(Fsd, inst.reg(2), 0), load(Lw, inst.reg(0), 0), load(Lw, inst.reg(1), 4)],
                _ => {
                    f.blocks[block].insts.push(inst);
                    continue;
                }
            };
            let located = |step: Inst| Inst { variables: inst.variables.clone(), ..step.at(inst.loc) };
            f.blocks[block].insts.extend(steps.into_iter().filter(is_needed).map(located));
        }
    }
}
