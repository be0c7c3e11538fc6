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
        if operand.kind.is_register() { (10..32).collect() } else { given.map(|fact| fact.value).collect() }
    });
    let (operands, mut hart) = (&isa.instruction(example.instruction).syntax.operands, Hart::at_reset(isa));
    for &Fact { subject, value, .. } in &example.before {
        match subject {
            Subject::Operand(index) => {
                let index = usize::from(index);
                operands[index].register(decoded.operands[index]).inspect(|&it| hart.set_register(it, value));
            }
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
        let (hart, mut expected, mut is_float) = (&trial.after, *value, false);
        let found = match *subject {
            Subject::Operand(index) => {
                let operand = &instruction.syntax.operands[usize::from(index)];
                is_float = operand.kind == OperandKind::FloatRegister;
                Ok(hart.operand(operand, trial.decoded.operands[usize::from(index)]))
            }
            Subject::State(slot) => Ok(hart.state[usize::from(slot)]),
            Subject::Memory(width, address) => {
                expected = width.truncate(expected);
                Ok(hart.peek(width, address))
            }
            Subject::Flags => Ok(hart.flags),
            Subject::Rounding => Ok(hart.frm),
            Subject::Pc => Ok(hart.pc),
            Subject::Latency => trial.latency.ok_or("the behaviour states no latency"),
            Subject::Trap => trial.trap.ok_or("it does not trap"),
        };
        let show = |value: u32| match is_float {
            true => format!("{:?} ({value:#x})", f32::from_bits(value)),
            false => format!("{} ({value:#x})", value as i32),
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
