//! Which instructions have a compressed form, given the right registers. The assembler then chooses that form.

use tickrv_ir::Cond;

use crate::mir::*;
use crate::opcode::Opcode::*;

/// What a compressed form asks of an instruction's registers.
#[derive(Clone, Copy)]
pub struct ShortForm {
    /// Whether all of them must be among the eight that three bits can name.
    pub needs_low: bool,
    /// The result must be in the register of one of this many first sources.
    pub in_place: usize,
}

/// `None` if registers make no difference to its length. `zero` and `sp` are as they will stay, and others are virtual.
pub fn short_form(inst: &Inst, zcb: bool) -> Option<ShortForm> {
    let form = |needs_low: bool, in_place: usize| Some(ShortForm { needs_low, in_place });
    let opcode = match (inst.op, inst.imm) {
        (Op::Branch(Cond::Eq | Cond::Ne), _) if inst.uses().any(|reg| reg == Reg::ZERO) => return form(true, 0),
        (Op::Machine(Addi), Imm::Frame(..)) if inst.reg(1) == Reg::SP => return form(true, 0),
        (Op::Machine(opcode), _) if inst.operands.iter().all(|operand| operand.reg.is_virtual()) => opcode,
        _ => return None,
    };
    match (opcode, inst.imm) {
        (Lw | Sw | Flw | Fsw | Fld | Fsd, Imm::Int(offset)) if (0..32 * opcode.bytes()).contains(&offset) => {
            form(true, 0)
        }
        (Lbu | Sb | Lh | Lhu | Sh, Imm::Int(0..4)) if zcb => form(true, 0),
        (Addi, Imm::Int(-32..32)) | (Slli, _) => form(false, 1),
        (Add, Imm::None) => form(false, 2),
        (Andi, Imm::Int(-32..32)) | (Srli | Srai | Sub, _) => form(true, 1),
        (Andi, Imm::Int(0xff)) | (Xori, Imm::Int(-1)) | (SextB | SextH | ZextH, _) if zcb => form(true, 1),
        (And | Or | Xor, _) => form(true, 2),
        (Mul, _) if zcb => form(true, 2),
        _ => None,
    }
}
