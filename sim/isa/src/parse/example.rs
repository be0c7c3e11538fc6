//! `example FACT, ... gives FACT, ...`, in which a fact is `NAME = VALUE`.

use super::Parsed;
use super::tokens::Tokens;
use crate::{Example, Fact, InstructionId, OperandKind, State, Subject, Syntax, Width};

const MAX_FACTS: usize = 256;

pub fn example(
    tokens: &mut Tokens<'_>,
    instruction: InstructionId,
    syntax: &Syntax,
    state: &[State],
) -> Parsed<Example> {
    let span = tokens.advance().span();
    let before = if tokens.next.text == "gives" { Vec::new() } else { facts(tokens, syntax, state, false)? };
    tokens.expect("gives")?;
    let after = facts(tokens, syntax, state, true)?;
    tokens.expect_line_end()?;
    Ok(Example { instruction, before, after, span })
}

fn facts(tokens: &mut Tokens<'_>, syntax: &Syntax, state: &[State], are_results: bool) -> Parsed<Vec<Fact>> {
    let mut facts: Vec<Fact> = Vec::new();
    loop {
        let name = tokens.next;
        let subject = subject(tokens, syntax, state)?;
        tokens.expect("=")?;
        let (written, is_float) = (tokens.next, tokens.at_float());
        let value = if is_float { tokens.float()? } else { tokens.number()? };
        let operand = match subject {
            Subject::Operand(index) => Some(&syntax.operands[usize::from(index)]),
            _ => None,
        };
        let is_decimal = !is_float && value != 0 && !written.text.contains(['x', 'X', 'b', 'B']);
        match (subject, operand) {
            _ if facts.len() == MAX_FACTS => return name.error(format!("there are more than {MAX_FACTS} values")),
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
            _ => facts.push(Fact { subject, value, span: name.span() }),
        }
        if !tokens.eat(",") {
            return Ok(facts);
        }
    }
}

fn subject(tokens: &mut Tokens<'_>, syntax: &Syntax, state: &[State]) -> Parsed<Subject> {
    let name = tokens.name()?;
    if let Some(index) = syntax.operands.iter().position(|operand| operand.name == name.text) {
        return Ok(Subject::Operand(index as u8));
    }
    if let Some(slot) = state.iter().rposition(|state| state.name == name.text) {
        return Ok(Subject::State(slot as u8));
    }
    let mut memory = |width: Width| {
        tokens.expect("[")?;
        let address = tokens.number()?;
        tokens.expect("]").map(|()| Subject::Memory(width, address))
    };
    match name.text {
        "mem8" => memory(Width::Byte),
        "mem16" => memory(Width::Half),
        "mem32" => memory(Width::Word),
        "fflags" => Ok(Subject::Flags),
        "frm" => Ok(Subject::Rounding),
        "pc" => Ok(Subject::Pc),
        "latency" => Ok(Subject::Latency),
        "trap" => Ok(Subject::Trap),
        other => name.error(format!("`{other}` is neither an operand of this instruction nor state")),
    }
}
