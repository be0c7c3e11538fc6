//! Runs the examples in a description.

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::{Example, Fact, OperandKind, Subject};

use crate::described::Described;
use crate::trial::{Hart, Trial, occurrence};

pub fn run(described: Described, example: &Example) -> Result<Trial> {
    let isa = described.isa;
    let decoded = occurrence(isa, example.instruction, |index, operand| {
        let given = example.before.iter().filter(|fact| fact.subject == Subject::Operand(index as u8));
        // An expansion may name ra or sp, so registers are taken from a0 on.
        if operand.kind.is_register() { (10..32).collect() } else { given.map(|fact| fact.value as u32).collect() }
    });
    let (operands, mut hart) = (&isa.instruction(example.instruction).syntax.operands, Hart::at_reset(isa));
    for &Fact { subject, value: whole, .. } in &example.before {
        let value = whole as u32;
        match subject {
            Subject::Operand(index) => {
                hart.set_operand(&operands[usize::from(index)], decoded.operands[usize::from(index)], whole)
            }
            Subject::Element(element) => _ = hart.elements.insert(element, value),
            Subject::State(slot) => hart.state[usize::from(slot)] = value,
            Subject::Memory(width, address) => hart.poke(width, address, value),
            Subject::Flags => hart.flags = value & 0x1f,
            Subject::Rounding => hart.frm = value,
            Subject::Pc => hart.pc = value,
            Subject::Latency | Subject::Trap => unreachable!("the parser takes these only as results"),
        }
    }
    Trial::run(isa, decoded, hart).map_err(|csr| {
        let what = csr.map_or("a trap handler".to_owned(), |number| format!("the CSR {number:#x}"));
        Diagnostic::error(format!("this example needs {what}, which only a whole machine has"))
            .at(described.extension.place(&example.span))
    })
}

/// Fails at the first value that is not as the example says.
pub fn check(described: Described, example: &Example) -> Result<()> {
    let (trial, instruction) = (run(described, example)?, described.isa.instruction(example.instruction));
    let fail = |span, what: String| {
        let message = format!("this example of `{}` fails: {what}", instruction.name());
        Err(Diagnostic::error(message).at(described.extension.place(span)))
    };
    if let Some(cause) = trial.trap.filter(|_| example.after.iter().all(|fact| fact.subject != Subject::Trap)) {
        return fail(&example.span, format!("it traps, with cause {cause}"));
    }
    for Fact { subject, value, span } in &example.after {
        let (hart, mut expected, mut register) = (&trial.after, *value, None);
        let word = |value: u32| Ok(u64::from(value));
        let found = match *subject {
            Subject::Operand(index) => {
                let operand = register.insert(&instruction.syntax.operands[usize::from(index)]);
                Ok(hart.operand(operand, trial.decoded.operands[usize::from(index)]))
            }
            Subject::State(slot) => word(hart.state[usize::from(slot)]),
            Subject::Element(element) => word(hart.element(element)),
            Subject::Memory(width, address) => {
                expected = width.truncate(expected as u32).into();
                word(hart.peek(width, address))
            }
            Subject::Flags => word(hart.flags),
            Subject::Rounding => word(hart.frm),
            Subject::Pc => word(hart.pc),
            Subject::Latency => trial.latency.map_or(Err("the behaviour states no latency"), word),
            Subject::Trap => trial.trap.map_or(Err("it does not trap"), word),
        };
        let show = |value: u64| match register.filter(|it| it.kind == OperandKind::FloatRegister) {
            Some(operand) if operand.is_double => format!("{:?} ({value:#x})", f64::from_bits(value)),
            Some(_) => format!("{:?} ({value:#x})", f32::from_bits(value as u32)),
            None => format!("{} ({value:#x})", value as i32),
        };
        match found {
            Ok(found) if found == expected => {}
            Ok(found) => {
                let name = &described.extension.text[span.clone()];
                return fail(span, format!("`{name}` is {}, not {}", show(found), show(expected)));
            }
            Err(why) => return fail(span, why.to_owned()),
        }
    }
    Ok(())
}
