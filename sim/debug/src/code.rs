//! What can be told of an instruction without running it.

use std::ops::Range;

use smallvec::SmallVec;
use tickrv_isa::register::{Register, ZERO};
use tickrv_isa::{Class, Isa, MAX_OPERANDS, Node, Style, length_of};
use tickrv_machine::Machine;

/// An instruction, expanded if it was compressed.
pub struct StaticInstruction<'a> {
    pub mnemonic: &'a str,
    pub class: Class,
    pub length: u8,
    /// None for x0.
    pub destination: Option<Register>,
    pub sources: SmallVec<[Register; MAX_OPERANDS]>,
    pub immediate: i32,
    pub jumps: bool,
    /// Where it jumps to, if that is known in advance.
    pub target: Option<u32>,
}

impl<'a> StaticInstruction<'a> {
    pub fn decode(isa: &'a Isa, bits: u32, pc: u32) -> Option<Self> {
        let decoded = isa.expand(&isa.decode(bits)?);
        let (instruction, (class, body)) = (isa.instruction(decoded.id), isa.behaviour(decoded.id));
        let immediate = body.nodes.iter().find_map(|node| match *node {
            Node::Field(operand) => Some(decoded.operands[usize::from(operand)] as i32),
            _ => None,
        });
        let next_pc = pc.wrapping_add(decoded.length.into());
        Some(Self {
            mnemonic: instruction.name(),
            class,
            length: decoded.length,
            destination: instruction.destinations(&decoded.operands).into_iter().find(|&register| register != ZERO),
            sources: instruction.sources(&decoded.operands),
            immediate: immediate.unwrap_or(0),
            jumps: body.jump().is_some(),
            target: body.jump().and_then(|(target, _)| body.constant(target, &decoded.operands, pc, next_pc)),
        })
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
