//! What can be told of an instruction without running it.

use std::ops::Range;

use smallvec::SmallVec;
use tickrv_isa::register::{RA, Register, ZERO};
use tickrv_isa::{Class, Decoded, Isa, MAX_OPERANDS, Node, Size, Style, length_of};
use tickrv_machine::Machine;

/// An instruction, expanded if it was compressed; or one of its micro-operations.
pub struct StaticInstruction<'a> {
    pub mnemonic: &'a str,
    pub class: Class,
    pub length: u8,
    /// None for x0.
    pub destination: Option<Register>,
    pub sources: SmallVec<[Register; MAX_OPERANDS]>,
    pub immediate: i32,
    pub jumps: bool,
    /// Whether it jumps to `ra`, and does not link.
    pub is_return: bool,
    /// Where it jumps to, if that is known in advance.
    pub target: Option<u32>,
}

impl<'a> StaticInstruction<'a> {
    pub fn decode(isa: &'a Isa, bits: u32, pc: u32) -> Option<Self> {
        let decoded = isa.expand(&isa.decode(bits)?);
        let mut whole = Self::of(isa, &decoded, pc);
        if isa.behaviour(decoded.id).1.is_sequence() {
            whole.sources.clear();
            for part in Self::micro_ops(isa, bits, pc) {
                whole.sources.extend(part.sources.iter().copied().filter(|_| !part.jumps));
                (whole.jumps, whole.is_return) = (part.jumps, part.is_return);
            }
        }
        Some(whole)
    }

    /// What it comes to, in order.
    pub fn micro_ops(isa: &'a Isa, bits: u32, pc: u32) -> impl Iterator<Item = Self> {
        let all = isa.decode(bits).into_iter().flat_map(|decoded| isa.micro_ops(&decoded));
        all.map(move |decoded| Self::of(isa, &decoded, pc))
    }

    fn of(isa: &'a Isa, decoded: &Decoded, pc: u32) -> Self {
        let (instruction, (class, body)) = (isa.instruction(decoded.id), isa.behaviour(decoded.id));
        let immediate = body.nodes.iter().find_map(|node| match *node {
            Node::Field(operand) => Some(decoded.operands[usize::from(operand)] as i32),
            _ => None,
        });
        let next_pc = pc.wrapping_add(decoded.length.into());
        let destination = instruction.destinations(&decoded.operands).into_iter().find(|&register| register != ZERO);
        let sources = instruction.sources(&decoded.operands);
        Self {
            mnemonic: instruction.name(),
            class,
            length: decoded.length,
            is_return: class == Class::JumpRegister && destination.is_none() && sources[..] == [RA],
            destination,
            sources,
            immediate: immediate.unwrap_or(0),
            jumps: body.jump().is_some(),
            target: body.jump().and_then(|(target, _)| body.constant(target, &decoded.operands, pc, next_pc)),
        }
    }

    pub fn at(machine: &'a Machine, pc: u32) -> Option<Self> {
        Self::decode(machine.isa(), machine.fetch(pc)?, pc)
    }

    pub fn is_call(&self) -> bool {
        self.jumps && self.destination.is_some()
    }
}

/// The addresses and bits of the instructions in `range`, taken one after another.
pub fn sweep(machine: &Machine, range: Range<u64>) -> impl Iterator<Item = (u32, u32)> {
    let mut pc = range.start;
    std::iter::from_fn(move || {
        let address = (pc < range.end).then_some(pc as u32)?;
        let bits = machine.fetch(address)?;
        pc += u64::from(length_of(bits));
        Some((address, bits))
    })
}

/// As `objdump` writes it, with what `name` calls a jump's target.
pub fn disassemble(isa: &Isa, bits: u32, pc: u32, name: impl Fn(u32) -> Option<String>) -> String {
    let Some(decoded) = isa.decode(bits) else { return format!(".insn {bits:#x}") };
    let text = isa.disassemble(&decoded, pc, Style::default());
    match text.target.and_then(name) {
        Some(target) => format!("{text} <{target}>"),
        None => text.to_string(),
    }
}

/// How an instruction's several accesses belong together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessGroup {
    Separate,
    /// Each two are the words of one double.
    Doubles,
    /// They are of a list of registers.
    List,
}

impl AccessGroup {
    pub fn of(isa: &Isa, bits: u32) -> Self {
        let is_double = |node: &Node| {
            matches!(node, Node::Load { size: Size::Double, .. } | Node::Store { size: Size::Double, .. })
        };
        match isa.decode(bits).map(|decoded| isa.behaviour(decoded.id).1) {
            Some(body) if body.is_sequence() => Self::List,
            Some(body) if body.nodes.iter().any(is_double) => Self::Doubles,
            _ => Self::Separate,
        }
    }
}

/// Whether the instruction writes a double to a register.
pub fn writes_double(isa: &Isa, bits: u32) -> bool {
    isa.decode(bits).is_some_and(|decoded| {
        let instruction = isa.instruction(isa.expand(&decoded).id);
        instruction
            .destination_operands()
            .iter()
            .any(|&index| instruction.syntax.operands[usize::from(index)].is_double)
    })
}
