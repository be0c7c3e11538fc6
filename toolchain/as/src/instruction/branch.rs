//! Branches and jumps, which take the shortest form that reaches.

use std::sync::Arc;

use object::elf::{self, RelocationType};
use tickrv_isa::{Decoded, InstructionId, MAX_OPERANDS, Operand, OperandKind, length_of};

use super::compress::Compression;
use super::forms::{Forms, Layout};
use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::FixupKind;

/// A branch or jump of the base ISA. Its bits have a distance of zero.
pub struct Branch {
    pub long: u32,
    pub short: Option<u16>,
    pub conditional: bool,
    pub target: Value,
}

/// What decides a branch's length, besides its distance.
#[derive(Clone, Copy)]
pub struct Choices {
    conditional: bool,
    can_be_short: bool,
}

impl Choices {
    /// The bytes that it takes to go `distance`, which is `None` if only the linker will know it.
    #[inline]
    pub fn length(self, distance: Option<i64>, forms: &Forms) -> u32 {
        let reaches = |layout: Layout| {
            let (least, greatest) = forms.ranges[layout as usize];
            distance.is_some_and(|distance| (least..=greatest + 1).contains(&distance))
        };
        match (self.conditional, self.can_be_short) {
            (false, true) if reaches(Layout::ShortJump) => 2,
            (false, _) => 4,
            (true, true) if reaches(Layout::ShortBranch) => 2,
            (true, _) if reaches(Layout::Branch) => 4,
            (true, true) if distance.is_some() => 6,
            (true, _) => 8,
        }
    }
}

impl Branch {
    pub fn choices(&self) -> Choices {
        Choices { conditional: self.conditional, can_be_short: self.short.is_some() }
    }

    /// Appends its form of `length` bytes. Gives the relocation of the last instruction, and that one's length.
    pub fn write(&self, length: u32, forms: &Forms, out: &mut Vec<u8>) -> (RelocationType, u32) {
        let mut put = |bits: u32| out.extend_from_slice(&bits.to_le_bytes()[..length_of(bits).into()]);
        let short = self.short.map_or(0, u32::from);
        // A branch that cannot reach becomes the opposite branch over a jump.
        let skip = |bits: u32, [one, opposite]: [&str; 2], layout| {
            bits ^ forms.pattern(one) ^ forms.pattern(opposite) | forms.field(layout).scatter(length)
        };
        match length {
            2 => put(short),
            4 => put(self.long),
            6 => {
                [skip(short, ["c.beqz", "c.bnez"], Layout::ShortBranch), forms.pattern("jal")].into_iter().for_each(put)
            }
            _ => [skip(self.long, ["beq", "bne"], Layout::Branch), forms.pattern("jal")].into_iter().for_each(put),
        }
        match (length, self.conditional) {
            (2, true) => (elf::R_RISCV_RVC_BRANCH, 2),
            (2, false) => (elf::R_RISCV_RVC_JUMP, 2),
            (4, true) => (elf::R_RISCV_BRANCH, 4),
            _ => (elf::R_RISCV_JAL, 4),
        }
    }
}

impl Assembler<'_> {
    pub(super) fn emit_relative(
        &mut self,
        id: InstructionId,
        operands: [u32; MAX_OPERANDS],
        target: Value,
        compression: Compression,
    ) -> Fallible {
        let isa = self.forms.isa;
        let (written, given) = (isa.instruction(id), Decoded { id, length: 4, operands });
        let bits = super::encode(written, &operands)?;
        let expanded = isa.expand(&given);
        let long = isa.instruction(expanded.id);
        let is_relative = |operand: &&Arc<Operand>| operand.kind == OperandKind::Relative;
        let Some(operand) = written.syntax.operands.iter().find(is_relative) else {
            return Err("the description of this alias makes no use of its address".to_owned());
        };
        // Only the base ISA's branches are known to have opposites.
        let layout = self.forms.layout_of(operand);
        if long.extension != super::BASE || layout.is_none() {
            return self.emit_with_distance(bits, operand, target);
        }
        let short = if written.length() == 2 { Some(bits) } else { self.compressed(given, compression) };
        self.emit_branch(Branch {
            long: super::encode(long, &expanded.operands)?,
            short: short.map(|bits| bits as u16),
            conditional: matches!(layout, Some(Layout::Branch | Layout::ShortBranch)),
            target,
        })
    }

    /// An instruction that keeps its length however far its target is.
    pub(super) fn emit_with_distance(&mut self, bits: u32, operand: &Arc<Operand>, target: Value) -> Fallible {
        let relocation = match self.forms.layout_of(operand) {
            Some(Layout::Branch) => elf::R_RISCV_BRANCH,
            Some(Layout::Jump) => elf::R_RISCV_JAL,
            Some(Layout::ShortBranch) => elf::R_RISCV_RVC_BRANCH,
            Some(Layout::ShortJump) => elf::R_RISCV_RVC_JUMP,
            _ => {
                self.sections.add_fixup(FixupKind::Distance(operand.clone()), target, self.input.origin);
                return self.emit_bits(bits);
            }
        };
        self.emit_with(bits, Some((relocation, target)))
    }
}
