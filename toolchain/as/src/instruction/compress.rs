//! Choosing 16-bit forms.
//!
//! An instruction can become any enabled 16-bit one that is described as expanding to it. The rest of this file is
//! where GNU as does more than that, or less.

use smallvec::SmallVec;
use tickrv_isa::{Decoded, Instruction, InstructionId, Meaning, OperandKind, Syntax};

use crate::assembler::Assembler;

/// What the way in which an instruction was written allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Any,
    Never,
    /// `mv` is `c.mv` or nothing.
    Move,
    /// `li` is never `c.nop`.
    Load,
    /// `add` with a number is never `c.li`, `c.mv` or `c.nop`.
    Sum,
    /// `unimp` becomes the halfword of zeros, which the manual keeps illegal for ever.
    Illegal,
}

impl Compression {
    pub fn of(syntax: &Syntax) -> Self {
        match (syntax.mnemonic.as_str(), &syntax.operands[..]) {
            ("jal", _) | ("jr" | "jalr", [_, _, ..]) => Self::Never,
            ("mv" | "move", _) => Self::Move,
            ("li", _) => Self::Load,
            ("add", [.., last]) if last.kind == OperandKind::Signed => Self::Sum,
            ("unimp", _) => Self::Illegal,
            _ => Self::Any,
        }
    }
}

/// Instructions whose operands are a destination, a source and one more, and that have rules of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    AddImmediate,
    Commutative,
    Shift,
    Upper,
    Other,
}

pub struct Shorter {
    family: Family,
    /// The 16-bit instructions that expand to this one.
    pub candidates: SmallVec<[InstructionId; 8]>,
}

impl Shorter {
    pub fn new(instruction: &Instruction) -> Self {
        let family = match instruction.name() {
            "addi" => Family::AddImmediate,
            "add" | "and" | "or" | "xor" | "mul" => Family::Commutative,
            "slli" | "srli" | "srai" => Family::Shift,
            "lui" => Family::Upper,
            _ => Family::Other,
        };
        Self { family, candidates: SmallVec::new() }
    }
}

impl Assembler<'_> {
    /// The 16 bits to emit in place of `long`, if any.
    pub(super) fn compressed(&self, mut long: Decoded, compression: Compression) -> Option<u32> {
        let shorter = &self.forms.shorter[usize::from(long.id)];
        if shorter.candidates.is_empty() || !self.arch().compressed {
            return None;
        }
        let [rd, rs1, last, ..] = long.operands;
        match (shorter.family, compression) {
            (_, Compression::Never) => return None,
            (Family::Other, _) => {}
            (Family::AddImmediate, Compression::Any) if [rd, rs1, last] == [0; 3] => {}
            // The 16-bit forms of these are hints, to which a core may give other meanings.
            _ if rd == 0 => return None,
            (Family::Shift, _) if last == 0 => return None,
            (Family::AddImmediate, Compression::Move | Compression::Sum) if rs1 == 0 => return None,
            (Family::AddImmediate, Compression::Sum) if last == 0 && rd != rs1 => return None,
            (Family::AddImmediate, Compression::Sum) => {}
            (Family::AddImmediate, _) if rs1 != 0 && last == 0 => {
                long = Decoded { id: self.forms.id("add"), operands: [rd, 0, rs1, 0, 0, 0], ..long };
            }
            (Family::Commutative, _) if last == rd && rs1 != 0 => long.operands.swap(1, 2),
            _ => {}
        }
        self.forms.shorter[usize::from(long.id)].candidates.iter().filter(|&&id| self.is_enabled(id)).find_map(|&id| {
            let short = self.forms.isa.instruction(id);
            let Meaning::Expands(template) = &short.meaning else { return None };
            short.encode(&template.unapply(&short.syntax, &long)?).ok()
        })
    }
}
