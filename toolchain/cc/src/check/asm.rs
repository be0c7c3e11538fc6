//! GNU's `asm` statement: which operands are values and which are memory, and the names in the template.

use tickrv_ir::{self as ir, AsmOperandKind, InlineAsm};

use super::Checker;
use super::expression::integer;
use crate::constant::Constant;
use crate::context::Result;
use crate::syntax;
use crate::tree::{Asm, Definition, Expr, ExprKind};
use crate::types::Type;

const MOST_OPERANDS: usize = 30;
const REGISTER_LETTERS: &str = "rfgXpjl0123456789";
const MEMORY_LETTERS: &str = "moVAg";
const IMMEDIATE_LETTERS: &str = "inIJKLGsS";

/// Writes `register` for each mention of an operand, with or without a modifier.
fn with_register(mut rest: &str, operand: usize, register: &str) -> String {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        let number = after.strip_prefix(|modifier: char| modifier.is_ascii_alphabetic()).unwrap_or(after);
        let tail = number.trim_start_matches(|next: char| next.is_ascii_digit());
        let (written, tail) = match after.strip_prefix('%') {
            Some(tail) => ("%%", tail),
            None if number[..number.len() - tail.len()].parse() != Ok(operand) => ("%", after),
            // `%i` is an `i` for an immediate, and nothing for a register.
            None => (if after.starts_with('i') { "" } else { register }, tail),
        };
        text.extend([before, written]);
        rest = tail;
    }
    text + rest
}

impl Checker<'_> {
    pub(super) fn asm(&mut self, asm: &syntax::Asm) -> Result<Asm> {
        let (template, span) = (self.text(&asm.template)?, asm.template.span);
        if asm.outputs.len() + asm.inputs.len() > MOST_OPERANDS {
            return self.context.fail(span, format!("an `asm` can have at most {MOST_OPERANDS} operands"));
        }
        let mut description = InlineAsm {
            template: if asm.is_extended {
                self.numbered(&template, asm, true, span)?
            } else {
                template.replace('%', "%%")
            },
            volatile: asm.is_volatile || asm.outputs.is_empty(),
            // As in GCC, a basic `asm` may touch any memory.
            clobbers_memory: !asm.is_extended,
            ..InlineAsm::default()
        };
        let (mut operands, mut reserved) = (Vec::new(), Vec::new());
        for (index, operand) in asm.outputs.iter().chain(&asm.inputs).enumerate() {
            let (mut described, mut value) = self.asm_operand(operand, index < asm.outputs.len(), asm)?;
            // The template works on a reserved register itself, so nothing is moved in or out.
            if let Some(register) = self.reserved_register(&value) {
                description.template = with_register(&description.template, index, register);
                description.volatile = true;
                reserved.push(index.to_string());
                described = ir::AsmOperand { constraint: "n".into(), kind: AsmOperandKind::Input, ..described };
                value = integer(0, Type::INT, value.span);
            } else if reserved.contains(&described.constraint) {
                return self.context.unsupported(value.span, "an operand that matches a global register variable");
            }
            // An input that shares an output's registers must fill just those.
            let tied = described.constraint.parse().ok().and_then(|output: usize| operands.get(output));
            if let Some(ty) = tied.map(|output: &Expr| output.ty)
                && [ty, value.ty].iter().all(|&ty| self.types().bits_kind(ty).is_some())
                && (self.types().size(ty) == Some(8)) != (self.types().size(value.ty) == Some(8))
            {
                value = self.convert(value, if self.types().size(ty) == Some(8) { ty } else { Type::INT });
            }
            description.operands.push(described);
            operands.push(value);
        }
        for clobber in &asm.clobbers {
            match self.text(clobber)?.as_str() {
                "memory" => description.clobbers_memory = true,
                "cc" => {}
                register => description.clobbers.push(register.trim_start_matches('%').to_owned()),
            }
        }
        let labels = asm.labels.iter().map(|&name| self.use_label(name, true)).collect();
        Ok(Asm { description, operands, labels })
    }

    fn reserved_register(&self, operand: &Expr) -> Option<&'static str> {
        match &operand.kind {
            ExprKind::Load(lvalue) => self.reserved_register(lvalue),
            &ExprKind::Global(id) if let Definition::Register(register) = self.unit.globals[id].definition => {
                Some(register)
            }
            _ => None,
        }
    }

    /// Replaces each `[name]` of an operand with its number; in a template, only after `%` and any modifier.
    fn numbered(
        &self,
        mut rest: &str,
        asm: &syntax::Asm,
        is_template: bool,
        span: crate::source::Span,
    ) -> Result<String> {
        let operands = || asm.outputs.iter().chain(&asm.inputs);
        let mut text = String::new();
        while let Some(at) = rest.find(if is_template { '%' } else { '[' }) {
            let after = &rest[at + 1..];
            let lead = usize::from(is_template)
                * (1 + usize::from(after.starts_with(|next: char| next == '%' || next.is_ascii_alphabetic())));
            text += &rest[..at + lead];
            rest = &rest[at + lead..];
            if is_template && after.starts_with('%') {
                continue;
            }
            let digits = rest.len() - rest.trim_start_matches(|next: char| next.is_ascii_digit()).len();
            if is_template && after.starts_with('l') {
                let (label, tail) = self.asm_label(rest, digits, asm, span)?;
                text += &label.to_string();
                rest = tail;
            } else if let Some((name, tail)) =
                rest.strip_prefix('[').map(|inner| inner.split_once(']').unwrap_or((inner, "")))
            {
                let index =
                    operands().position(|operand| operand.name.is_some_and(|found| self.spell(found.name) == name));
                let Some(index) = index else {
                    return self.context.fail(span, format!("this `asm` has no operand named `{name}`"));
                };
                text += &index.to_string();
                rest = tail;
            } else if digits > 0 && rest[..digits].parse().ok().is_none_or(|index: usize| index >= operands().count()) {
                return self.context.fail(span, format!("this `asm` has no operand {}", &rest[..digits]));
            }
        }
        Ok(text + rest)
    }

    /// The position among the labels of the one that `text` starts by naming, and the rest of `text`.
    fn asm_label<'t>(
        &self,
        text: &'t str,
        digits: usize,
        asm: &syntax::Asm,
        span: crate::source::Span,
    ) -> Result<(usize, &'t str)> {
        let (found, rest) = match text.strip_prefix('[').and_then(|inner| inner.split_once(']')) {
            Some((name, rest)) => (asm.labels.iter().position(|label| self.spell(label.name) == name), rest),
            None => {
                // Labels are numbered after the operands, of which each with a `+` counts twice.
                let mut first = asm.outputs.len() + asm.inputs.len();
                for output in &asm.outputs {
                    first += usize::from(self.text(&output.constraint)?.contains('+'));
                }
                (text[..digits].parse().ok().and_then(|number: usize| number.checked_sub(first)), &text[digits..])
            }
        };
        match found.filter(|&label| label < asm.labels.len()) {
            Some(label) => Ok((label, rest)),
            None => self.context.fail(span, "a `%l` in this `asm` names none of its labels"),
        }
    }

    fn asm_operand(
        &mut self,
        operand: &syntax::AsmOperand,
        is_output: bool,
        asm: &syntax::Asm,
    ) -> Result<(ir::AsmOperand, Expr)> {
        let span = operand.constraint.span;
        let constraint = self.text(&operand.constraint)?;
        let constraint = self.numbered(&constraint, asm, false, span)?;
        let known = [REGISTER_LETTERS, MEMORY_LETTERS, IMMEDIATE_LETTERS, "=+&%,?! "];
        if let Some(letter) = constraint.chars().find(|&letter| !known.iter().any(|letters| letters.contains(letter))) {
            return self.context.unsupported(span, &format!("the constraint `{letter}`"));
        }
        if constraint.contains(['=', '+']) != is_output {
            return self
                .context
                .fail(span, "the constraint of an output, and only of an output, starts with `=` or `+`");
        }
        let allows = |letters: &str| constraint.chars().any(|letter| letters.contains(letter));
        let mut value = self.expression(&operand.value)?;
        if is_output && !self.types().is_array(value.ty) {
            self.require_modifiable(&value)?;
        }
        let fits_register = matches!(self.types().size(value.ty), Some(1 | 2 | 4 | 8));
        let prefers_value =
            (allows(REGISTER_LETTERS) && fits_register) || (allows(IMMEDIATE_LETTERS) && !value.is_lvalue());
        let register = match value.kind {
            ExprKind::Local(local) => self.unit.locals[local].register.clone(),
            _ => None,
        };
        let kind = if allows(MEMORY_LETTERS) && !prefers_value {
            let is_register = self.reserved_register(&value).is_some();
            if !value.is_lvalue() || value.bits().is_some() || is_register {
                return self.context.fail(value.span, "this operand must be an object in memory");
            }
            AsmOperandKind::Memory
        } else if !is_output {
            value = self.loaded(value)?;
            // An immediate must be a constant even without optimisation.
            if let Some(Constant::Integer(number)) = self.unit.evaluate(&value).filter(|_| !allows(REGISTER_LETTERS)) {
                value.kind = ExprKind::Integer(number);
            }
            AsmOperandKind::Input
        } else if constraint.contains('+') {
            AsmOperandKind::InOut
        } else {
            AsmOperandKind::Output
        };
        if kind != AsmOperandKind::Memory
            && (!matches!(self.types().size(value.ty), Some(1 | 2 | 4 | 8)) || self.types().is_void(value.ty))
        {
            return self
                .context
                .fail(value.span, format!("an operand of type `{}` does not fit in registers", self.show(value.ty)));
        }
        Ok((ir::AsmOperand { constraint, register, kind, ty: ir::Type::I32 }, value))
    }
}
