//! Instructions that belong to two extensions. The second gets a copy, so that each has its own name and needs.

use std::sync::Arc;

use super::Parsed;
use super::declaration::Parser;
use crate::{Extensions, InstructionId, Meaning, Node, Operand, OperandKind, Syntax, Wide};

fn use_integer_registers(syntax: &mut Syntax) {
    for operand in syntax.operands.iter_mut().filter(|operand| operand.kind == OperandKind::FloatRegister) {
        *operand = Arc::new(Operand { kind: OperandKind::IntegerRegister, ..Operand::clone(operand) });
    }
}

impl Parser<'_, '_> {
    /// `shares NAME...`, or `shares_in_x` for copies that keep their floats in integer registers.
    pub(super) fn share(&mut self, in_x: bool) -> Parsed<()> {
        while !self.tokens.at_line_end() {
            let (name, extension) = (self.tokens.name()?, self.extension);
            let Some(original) = self.isa.instruction_named(name.text) else {
                return name.error(format!("unknown instruction `{}`", name.text));
            };
            let mut copy = self.isa.instruction(original).clone();
            (copy.extension, copy.needs, copy.span) = (extension, Extensions::only(extension), name.span());
            let mut aliases: Vec<_> =
                self.isa.aliases.iter().filter(|it| it.template.id == original).cloned().collect();
            for alias in &mut aliases {
                (alias.template.id, alias.extension) = (self.isa.instructions.len() as InstructionId, extension);
            }
            if let (true, Meaning::Behaviour { body, .. }) = (in_x, &mut copy.meaning) {
                aliases.iter_mut().map(|it| &mut it.syntax).chain([&mut copy.syntax]).for_each(use_integer_registers);
                // An integer register holds a single as it is.
                for node in &mut body.nodes {
                    if let Node::Wide(op @ (Wide::Box | Wide::Unbox), ..) = node {
                        *op = Wide::Low;
                    }
                }
            }
            self.isa.instructions.push(copy);
            self.isa.aliases.extend(aliases);
        }
        Ok(())
    }
}
