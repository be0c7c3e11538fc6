//! One described instruction, and one occurrence of it.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::register::Register;
use crate::{Body, Class, ExtensionId, Extensions, Node, Operand, OperandKind};

pub const MAX_OPERANDS: usize = 6;

/// An index into [`crate::Isa::instructions`].
pub type InstructionId = u16;

/// The length in bytes of the instruction that begins with these bits.
pub fn length_of(bits: u32) -> u8 {
    if bits & 3 == 3 { 4 } else { 2 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Operand(u8),
    Comma,
    Open,
    Close,
}

/// How an instruction or an alias is written.
#[derive(Clone, Debug)]
pub struct Syntax {
    pub mnemonic: String,
    /// In the order in which they are written.
    pub operands: SmallVec<[Arc<Operand>; 4]>,
    pub pieces: SmallVec<[Piece; 8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The value of the operand with this index in the shorter form.
    Operand(u8),
    Constant(u32),
}

/// An instruction with its operands filled in from those of a shorter form.
#[derive(Clone, Debug)]
pub struct Template {
    pub id: InstructionId,
    pub arguments: SmallVec<[Argument; MAX_OPERANDS]>,
}

impl Template {
    /// The instruction's operands, given the shorter form's.
    pub fn apply(&self, values: &[u32; MAX_OPERANDS]) -> [u32; MAX_OPERANDS] {
        std::array::from_fn(|index| match self.arguments.get(index) {
            Some(&Argument::Operand(operand)) => values[usize::from(operand)],
            Some(&Argument::Constant(constant)) => constant,
            None => 0,
        })
    }

    /// The operands with which the shorter form `syntax` means `decoded`, if there are any.
    pub fn unapply(&self, syntax: &Syntax, decoded: &Decoded) -> Option<[u32; MAX_OPERANDS]> {
        if decoded.id != self.id {
            return None;
        }
        // An operand that the template does not use has no bits, and so only one value.
        let mut values = std::array::from_fn(|index| syntax.operands.get(index).map_or(0, |operand| operand.bias));
        for (argument, &value) in self.arguments.iter().zip(&decoded.operands) {
            if let Argument::Operand(operand) = *argument {
                values[usize::from(operand)] = value;
            }
        }
        let all_fit = syntax.operands.iter().zip(values).all(|(operand, value)| operand.insert(value).is_some());
        (all_fit && self.apply(&values) == decoded.operands).then_some(values)
    }
}

#[derive(Clone, Debug)]
pub enum Meaning {
    Behaviour {
        class: Class,
        body: Body,
    },
    /// The same as another instruction, which has a behaviour, but for its length.
    Expands(Template),
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub syntax: Syntax,
    pub extension: ExtensionId,
    /// It exists when all of these are enabled.
    pub needs: Extensions,
    /// The bits that the encoding fixes, and their values.
    pub mask: u32,
    pub pattern: u32,
    pub meaning: Meaning,
    /// Where its mnemonic stands in its extension's text.
    pub span: std::ops::Range<usize>,
}

impl Instruction {
    pub fn name(&self) -> &str {
        &self.syntax.mnemonic
    }

    pub fn length(&self) -> u8 {
        length_of(self.pattern)
    }

    /// The instruction's bits, or the index of the first operand that cannot take its value.
    pub fn encode(&self, values: &[u32]) -> Result<u32, usize> {
        let mut operands = self.syntax.operands.iter().zip(values).enumerate();
        operands
            .try_fold(self.pattern, |bits, (index, (operand, &value))| Ok(bits | operand.insert(value).ok_or(index)?))
    }

    /// The operands' values, if `bits` are this instruction.
    pub fn decode(&self, bits: u32) -> Option<[u32; MAX_OPERANDS]> {
        if bits & self.mask != self.pattern {
            return None;
        }
        let mut values = [0; MAX_OPERANDS];
        for (operand, value) in self.syntax.operands.iter().zip(&mut values) {
            *value = operand.extract(bits);
            if operand.except.contains(value) {
                return None;
            }
        }
        Some(values)
    }

    /// The class and body, unless it expands to another instruction.
    pub fn behaviour(&self) -> Option<(Class, &Body)> {
        match &self.meaning {
            Meaning::Behaviour { class, body } => Some((*class, body)),
            Meaning::Expands(_) => None,
        }
    }

    /// The register that a behaviour's `Read` or `Write` of this operand means.
    #[inline]
    pub fn register(&self, operand: u8, decoded: &Decoded) -> Register {
        let index = usize::from(operand);
        self.syntax.operands[index].register(decoded.operands[index]).expect("only registers are read and written")
    }

    /// How many register operands are written before this one.
    #[inline]
    pub fn register_rank(&self, operand: u8) -> usize {
        self.syntax.operands[..operand.into()].iter().filter(|it| it.kind.is_register()).count()
    }

    pub fn rounding_operand(&self) -> Option<usize> {
        self.syntax.operands.iter().position(|operand| operand.kind == OperandKind::Rounding)
    }

    pub fn has_double_operand(&self) -> bool {
        self.syntax.operands.iter().any(|operand| operand.is_double)
    }

    /// Whether it is illegal while `mstatus.FS` is off, on a hart that has float registers.
    pub fn uses_fpu(&self) -> bool {
        self.syntax.operands.iter().any(|operand| operand.kind == OperandKind::FloatRegister)
            || self
                .behaviour()
                .is_some_and(|(_, body)| body.nodes.iter().any(|node| matches!(node, Node::Float { .. })))
    }

    fn register_operands(&self, keep: impl Fn(&Body, usize) -> bool) -> SmallVec<[u8; MAX_OPERANDS]> {
        let Some((_, body)) = self.behaviour() else { return SmallVec::new() };
        let operands = &self.syntax.operands;
        let is_kept = |&index: &u8| operands[usize::from(index)].kind.is_register() && keep(body, index.into());
        let mut kept: SmallVec<[u8; MAX_OPERANDS]> = (0..operands.len() as u8).filter(is_kept).collect();
        // By position in the encoding, which puts rs1 before rs2 however they are written, and a read rd last.
        kept.sort_by_key(|&index| operands[usize::from(index)].mask().trailing_zeros().wrapping_sub(8));
        kept
    }

    /// The operands that the behaviour reads: rs1, rs2, rs3, then the destination if it is also a source.
    pub fn source_operands(&self) -> SmallVec<[u8; MAX_OPERANDS]> {
        self.register_operands(Body::reads)
    }

    pub fn destination_operands(&self) -> SmallVec<[u8; MAX_OPERANDS]> {
        self.register_operands(Body::writes)
    }

    fn registers(&self, operands: &[u8], values: &[u32]) -> SmallVec<[Register; MAX_OPERANDS]> {
        operands
            .iter()
            .map(|&it| usize::from(it))
            .filter_map(|it| self.syntax.operands[it].register(values[it]))
            .collect()
    }

    /// The registers that [`Self::source_operands`] name.
    pub fn sources(&self, values: &[u32]) -> SmallVec<[Register; MAX_OPERANDS]> {
        self.registers(&self.source_operands(), values)
    }

    pub fn destinations(&self, values: &[u32]) -> SmallVec<[Register; MAX_OPERANDS]> {
        self.registers(&self.destination_operands(), values)
    }
}

/// Another way to write an instruction.
#[derive(Clone, Debug)]
pub struct Alias {
    pub syntax: Syntax,
    pub template: Template,
    /// Whether the disassembler prefers it. The assembler accepts all.
    pub printed: bool,
    pub extension: ExtensionId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub id: InstructionId,
    /// In bytes. An expanded instruction keeps its compressed length.
    pub length: u8,
    pub operands: [u32; MAX_OPERANDS],
}
