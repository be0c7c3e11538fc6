//! Writes an extension's encodings as riscv-opcodes lines.

use std::fmt::{self, Formatter};

use tickrv_isa::{Instruction, Operand};

use super::{OTHER_FIELDS, STANDARD_FIELDS, bit_range, mask_of, runs_of};
use crate::described::{Described, Names, standard_operand};

pub fn write(out: &mut Formatter<'_>, described: Described) -> fmt::Result {
    writeln!(out, "# {}", described.title())?;
    let mut names = Names::default();
    let standard = STANDARD_FIELDS.iter().flat_map(|(_, fields)| fields.iter().copied());
    standard.chain(OTHER_FIELDS.map(|(name, ..)| name)).for_each(|name| _ = names.fresh(name));
    let (mut fields_of, mut rows) = (Vec::<(&Operand, Vec<String>)>::new(), Vec::new());
    for (name, operand) in described.operands() {
        let is_alike = |other: &Operand| {
            let is_same_kind = other.kind == operand.kind || other.kind.is_register() && operand.kind.is_register();
            is_same_kind && other.bits == operand.bits
        };
        let fields = match STANDARD_FIELDS.iter().find(|(name, _)| is_alike(standard_operand(described.isa, name))) {
            Some((_, fields)) => fields.iter().map(|&field| field.to_owned()).collect(),
            None if OTHER_FIELDS.iter().any(|&(known, _, bits)| known == name && operand.bits[..] == [bits]) => {
                vec![name]
            }
            None => (operand.bits.iter().enumerate())
                .map(|(index, (high, low))| {
                    let field = names.fresh(&match operand.bits.len() {
                        1 => name.clone(),
                        2 => format!("{name}{}", ["hi", "lo"][index]),
                        _ => format!("{name}_part{index}"),
                    });
                    rows.push(format!("# \"{field}\", {high}, {low}\n"));
                    field
                })
                .collect(),
        };
        fields_of.push((operand, fields));
    }
    if !rows.is_empty() {
        write!(out, "# Add to arg_lut.csv:\n{}", rows.concat())?;
    }
    if described.csrs().next().is_some() {
        writeln!(out, "# Add to csrs.csv:")?;
        described.csrs().try_for_each(|csr| writeln!(out, "# {:#05X}, \"{}\"", csr.number, csr.name))?;
    }
    for (_, instruction) in described.instructions() {
        let operands = instruction.syntax.operands.iter();
        let fields = operands.filter_map(|own| fields_of.iter().find(|(operand, _)| **operand == **own));
        let words: Vec<String> = fields.flat_map(|(_, fields)| fields.clone()).chain(fixed_bits(instruction)).collect();
        writeln!(out, "{} {}", instruction.name(), words.join(" "))?;
    }
    Ok(())
}

/// Cut where the manual's formats have the ends of their fields.
fn fixed_bits(instruction: &Instruction) -> Vec<String> {
    let (all, starts): (u32, &[u8]) = match instruction.length() {
        2 => (0xffff, &[13, 2]),
        _ => (u32::MAX, &[25, 20, 15, 12, 7, 2]),
    };
    let assigned = instruction.syntax.operands.iter().fold(instruction.mask, |mask, operand| mask | operand.mask());
    let fixed =
        runs_of(instruction.mask, starts).into_iter().map(|run| match (instruction.pattern & mask_of(run)) >> run.1 {
            value if value > 9 || run == (6, 2) => format!("{}={value:#04x}", bit_range(run)),
            value => format!("{}={value}", bit_range(run)),
        });
    runs_of(all & !assigned, &[]).into_iter().map(|run| format!("{}=ignore", bit_range(run))).chain(fixed).collect()
}
