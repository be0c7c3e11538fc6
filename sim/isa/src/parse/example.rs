//! `example FACT, ... gives FACT, ...`, in which a fact is `NAME = VALUE`.

use super::Parsed;
use super::tokens::Tokens;
use crate::{Example, Fact, InstructionId, Isa, OperandKind, Subject, Syntax, Width};

const MAX_FACTS: usize = 256;

pub fn example(tokens: &mut Tokens<'_>, instruction: InstructionId, syntax: &Syntax, isa: &Isa) -> Parsed<Example> {
    let span = tokens.advance().span();
    let before = if tokens.next.text == "gives" { Vec::new() } else { facts(tokens, syntax, isa, false)? };
    tokens.expect("gives")?;
    let after = facts(tokens, syntax, isa, true)?;
    tokens.expect_line_end()?;
    Ok(Example { instruction, before, after, span })
}

fn facts(tokens: &mut Tokens<'_>, syntax: &Syntax, isa: &Isa, are_results: bool) -> Parsed<Vec<Fact>> {
    let mut facts: Vec<Fact> = Vec::new();
    loop {
        let name = tokens.next;
        let subject = subject(tokens, syntax, isa)?;
        tokens.expect("=")?;
        let operand = match subject {
            Subject::Operand(index) => Some(&syntax.operands[usize::from(index)]),
            _ => None,
        };
        let high_word = match subject {
            Subject::State(slot) if isa.state[usize::from(slot)].is_wide => Some(Subject::State(slot + 1)),
            Subject::Memory(width, address) if name.text == "mem64" => {
                Some(Subject::Memory(width, address.wrapping_add(4)))
            }
            _ => None,
        };
        let (written, is_float) = (tokens.next, tokens.at_float());
        let whole = match (is_float, high_word.is_some() || operand.is_some_and(|it| it.is_double)) {
            (true, true) => tokens.double()?,
            (true, false) => tokens.float()?.into(),
            (false, is_wide) => tokens.number_of(if is_wide { 64 } else { 32 })?,
        };
        let value = whole as u32;
        let is_decimal = !is_float && whole != 0 && !written.text.contains(['x', 'X', 'b', 'B']);
        match (subject, operand) {
            _ if facts.len() >= MAX_FACTS => return name.error(format!("there are more than {MAX_FACTS} values")),
            _ if facts.iter().any(|fact| fact.subject == subject) => return name.error("this has a value already"),
            (Subject::Latency | Subject::Trap, _) if !are_results => {
                return name.error(format!("`{}` belongs after `gives`", name.text));
            }
            (Subject::Rounding, _) if value > 4 => return written.error("the rounding modes are 0 to 4"),
            (Subject::Memory(width, _), _) if ![width.truncate(value), width.sign_extend(value)].contains(&value) => {
                return written.error(format!("this does not fit in {} bits", 8 * width.bytes()));
            }
            (_, Some(operand)) if operand.kind == OperandKind::FloatRegister && is_decimal => {
                return written.error("write a float with a point, as in `2.0`, or its bits in hexadecimal");
            }
            (_, Some(operand)) if !operand.kind.is_register() && are_results => {
                return name.error(format!("`{}` is not a register", name.text));
            }
            (_, Some(operand)) if !operand.kind.is_register() && operand.insert(value).is_none() => {
                return written.error(format!("`{}` must be {}", name.text, operand.values()));
            }
            _ => facts.push(Fact {
                subject,
                value: if high_word.is_some() { value.into() } else { whole },
                span: name.span(),
            }),
        }
        facts.extend(high_word.map(|subject| Fact { subject, value: whole >> 32, span: name.span() }));
        if !tokens.eat(",") {
            return Ok(facts);
        }
    }
}

fn subject(tokens: &mut Tokens<'_>, syntax: &Syntax, isa: &Isa) -> Parsed<Subject> {
    let name = tokens.name()?;
    if let Some(index) = syntax.operands.iter().position(|operand| operand.name == name.text) {
        return Ok(Subject::Operand(index as u8));
    }
    if let Some(slot) = isa.state.iter().rposition(|state| state.name == name.text) {
        return Ok(Subject::State(slot as u8));
    }
    let mut index = || {
        tokens.expect("[")?;
        let index = tokens.number()?;
        tokens.expect("]").map(|()| index)
    };
    if let Some((_, array)) = isa.arrays.iter().rfind(|array| array.0 == name.text) {
        return Ok(Subject::Element(array.element(index()?)));
    }
    match name.text {
        "mem8" => Ok(Subject::Memory(Width::Byte, index()?)),
        "mem16" => Ok(Subject::Memory(Width::Half, index()?)),
        "mem32" | "mem64" => Ok(Subject::Memory(Width::Word, index()?)),
        "fflags" => Ok(Subject::Flags),
        "frm" => Ok(Subject::Rounding),
        "pc" => Ok(Subject::Pc),
        "latency" => Ok(Subject::Latency),
        "trap" => Ok(Subject::Trap),
        other => name.error(format!("`{other}` is neither an operand of this instruction nor state")),
    }
}
