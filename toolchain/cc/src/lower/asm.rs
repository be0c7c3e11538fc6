//! `asm` statements, and variables that stand for fixed registers.

use tickrv_ir::{self as ir, AsmOperand, AsmOperandKind, InlineAsm, Value};

use super::function::Lowering;
use crate::source::Span;
use crate::tree::Asm;
use crate::types::Type;

impl Lowering<'_, '_> {
    pub fn asm(&mut self, asm: &Asm, span: Span) {
        let mut description = asm.description.clone();
        let (mut arguments, mut outputs) = (Vec::new(), Vec::new());
        for (operand, expr) in description.operands.iter_mut().zip(&asm.operands) {
            if operand.kind == AsmOperandKind::Memory {
                let place = self.place(expr);
                arguments.push(self.address(&place));
                continue;
            }
            operand.ty = self.types.scalar(expr.ty).unwrap_or(self.bits_scalar(expr.ty)).ty();
            let place = (operand.kind != AsmOperandKind::Input).then(|| self.place(expr));
            if operand.kind != AsmOperandKind::Output {
                let value = if let Some(place) = &place { self.load(place) } else { self.value(expr) };
                arguments.push(if self.is_in_memory(expr.ty) { self.bits_of_value(value, expr.ty) } else { value });
            }
            outputs.extend(place);
        }
        self.locate_always(span);
        let (results, taken) = self.builder.asm_goto(description, &arguments, asm.labels.len());
        for (place, value) in outputs.iter().zip(results) {
            let value = if self.is_in_memory(place.ty) { self.value_of_bits(value, place.ty) } else { value };
            self.store(place, value);
        }
        // As in GCC, these jumps run no `cleanup`.
        if let Some(taken) = taken {
            let cases: Vec<_> = (1..).zip(&asm.labels).map(|(case, &label)| (case, self.block_of(label))).collect();
            let next = self.builder.new_block();
            self.builder.switch(taken, &cases, next);
            self.builder.switch_to(next);
        }
    }

    fn is_in_memory(&self, ty: Type) -> bool {
        self.types.scalar(ty).is_none()
    }

    /// A volatile `asm` whose `%0` is a word that it takes or gives.
    pub fn instruction(&mut self, template: String, input: Option<Value>, has_result: bool) -> Value {
        let asm = InlineAsm { volatile: true, ..on_words(template, has_result, input.as_slice()) };
        self.builder.asm(asm, input.as_slice()).first().copied().unwrap_or_else(|| self.nothing())
    }

    /// An instruction that only computes a word from `inputs`.
    pub fn pure_instruction(&mut self, mnemonic: &str, inputs: &[Value]) -> Value {
        let sources: String = (1..=inputs.len()).map(|index| format!(",%{index}")).collect();
        self.builder.asm(on_words(format!("{mnemonic}\t%0{sources}"), true, inputs), inputs)[0]
    }
}

fn on_words(template: String, has_result: bool, inputs: &[Value]) -> InlineAsm {
    let operand =
        |constraint: &str, kind| AsmOperand { constraint: constraint.into(), register: None, kind, ty: ir::Type::I32 };
    let result = has_result.then(|| operand("=r", AsmOperandKind::Output));
    let operands = result.into_iter().chain(inputs.iter().map(|_| operand("r", AsmOperandKind::Input))).collect();
    InlineAsm { template, operands, ..InlineAsm::default() }
}
