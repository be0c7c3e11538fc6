//! Writes instructions as GNU's disassembler does.

use std::borrow::Cow;
use std::fmt::{self, Write};

use crate::{Decoded, InstructionId, Isa, Operand, OperandKind, Piece, Syntax, register};

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// `addi a0,zero,1` and `c.li a0,1` in place of `li a0,1`.
    pub no_aliases: bool,
    /// `x10` in place of `a0`.
    pub numeric: bool,
    /// As GNU's version 2.40 has them: `add a0,a0,1` for `addi a0,a0,1`, and `cbo.zero (a0)` for `cbo.zero 0(a0)`.
    pub gnu_spelling: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Disassembly {
    pub mnemonic: String,
    /// A relative operand is written as its address in bare hexadecimal.
    pub operands: String,
    /// That address, for a caller that can name it.
    pub target: Option<u32>,
}

impl fmt::Display for Disassembly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.operands.is_empty() { "" } else { " " };
        f.pad(&format!("{}{gap}{}", self.mnemonic, self.operands))
    }
}

fn register_name(register: register::Register, style: Style) -> Cow<'static, str> {
    if style.numeric { register::numeric_name(register).into() } else { register::NAMES[usize::from(register)].into() }
}

impl Isa {
    pub fn disassemble(&self, decoded: &Decoded, pc: u32, style: Style) -> Disassembly {
        let written = &self.instruction(decoded.id).syntax;
        let mut long = self.expand(decoded);
        // To GNU's tools `c.nop` is an alias of `c.addi`, with a number or without, and so is `add a0,a0,0`.
        let named = |mnemonic: &str, operands| Disassembly { mnemonic: mnemonic.to_owned(), operands, target: None };
        match (written.mnemonic.as_str(), style.gnu_spelling, style.no_aliases, decoded.operands) {
            ("c.nop", true, true, _) => {
                return named("c.addi", if style.numeric { "x0,0" } else { "zero,0" }.to_owned());
            }
            ("c.addi", true, false, [0, number, ..]) => return named("c.nop", (number as i32).to_string()),
            ("c.addi", true, false, [_, 0, ..]) => {
                let text = self.write_syntax(&self.instruction(long.id).syntax, &long.operands, pc, style);
                return named("add", text.operands);
            }
            // These two are instructions of their own to them.
            ("fence", true, true, [1, 0, ..]) => return named("pause", String::new()),
            ("csrrw", true, true, [0, 0xc00, 0, ..]) => return named("unimp", String::new()),
            _ => {}
        }
        if style.no_aliases || self.is_hint(written, &long) {
            return self.write_syntax(written, &decoded.operands, pc, style);
        }
        // `c.mv` is described as an `add`, but `mv` as an `addi`.
        if written.mnemonic == "c.mv" {
            let [rd, _, source, ..] = long.operands;
            long.id = self.instruction_named("addi").unwrap_or(long.id);
            long.operands = [rd, source, 0, 0, 0, 0];
        }
        let printed = self.aliases.iter().filter(|alias| alias.template.id == long.id && alias.printed);
        let fitting = printed.filter_map(|alias| Some((&alias.syntax, alias.template.unapply(&alias.syntax, &long)?)));
        // The shortest, and then one that has its CSR in its name.
        let has_csr = |syntax: &Syntax| syntax.operands.iter().any(|operand| operand.kind == OperandKind::Csr);
        let best = fitting.min_by_key(|(syntax, _)| (syntax.operands.len(), has_csr(syntax)));
        let (syntax, values) = best.unwrap_or((&self.instruction(long.id).syntax, long.operands));
        let mut text = self.write_syntax(syntax, &values, pc, style);
        if style.gnu_spelling && self.has_shorthand_without_i(syntax, long.id) {
            text.mnemonic.pop();
        }
        text
    }

    /// Whether it is one of C's hints, which keep their own names: their long forms would assemble to other bits.
    fn is_hint(&self, written: &Syntax, long: &Decoded) -> bool {
        let [rd, _, last, ..] = long.operands;
        match written.mnemonic.as_str() {
            "c.li" | "c.lui" | "c.mv" | "c.add" => rd == 0,
            "c.addi" | "c.slli" | "c.srli" | "c.srai" => rd == 0 || last == 0,
            _ => false,
        }
    }

    fn has_shorthand_without_i(&self, syntax: &Syntax, id: InstructionId) -> bool {
        let Some(bare) = syntax.mnemonic.strip_suffix('i').filter(|&bare| bare != "slt") else { return false };
        self.aliases.iter().any(|alias| alias.template.id == id && alias.syntax.mnemonic == bare)
    }

    fn write_syntax(&self, syntax: &Syntax, values: &[u32], pc: u32, style: Style) -> Disassembly {
        let mut text =
            Disassembly { mnemonic: syntax.mnemonic.clone(), operands: String::with_capacity(32), target: None };
        for piece in &syntax.pieces {
            match *piece {
                Piece::Comma => text.operands.push(','),
                Piece::Open => text.operands.push('('),
                Piece::Close => text.operands.push(')'),
                Piece::Operand(index) => {
                    let index = usize::from(index);
                    let (operand, mut value) = (&syntax.operands[index], values[index]);
                    if matches!(operand.kind, OperandKind::PushSize | OperandKind::PopSize) {
                        value = operand.stack_adjustment(values[0], value) as u32;
                    }
                    self.write_operand(&mut text, operand, value, pc, style).expect("a string takes any text");
                }
            }
        }
        text
    }

    fn write_operand(
        &self,
        text: &mut Disassembly,
        operand: &Operand,
        value: u32,
        pc: u32,
        style: Style,
    ) -> fmt::Result {
        let out = &mut text.operands;
        match operand.kind {
            OperandKind::IntegerRegister | OperandKind::FloatRegister => {
                out.write_str(&register_name(operand.register(value).expect("it is a register operand"), style))
            }
            OperandKind::RegisterList => {
                // `ra` stands alone, and so do x8 and x9 where the names are numbers.
                let is_run = |a: &u8, b: &u8| *a != register::RA && (a + 1 == *b || !style.numeric);
                let runs = register::saved_by(value).chunk_by(is_run).map(|run| match *run {
                    [first, .., last] => format!("{}-{}", register_name(first, style), register_name(last, style)),
                    _ => register_name(run[0], style).into_owned(),
                });
                write!(out, "{{{}}}", runs.collect::<Vec<_>>().join(","))
            }
            OperandKind::PushSize | OperandKind::PopSize => write!(out, "{}", value as i32),
            OperandKind::Unsigned if style.gnu_spelling && operand.name == "no_offset" => Ok(()),
            OperandKind::Unsigned if operand.hexadecimal => write!(out, "{value:#x}"),
            OperandKind::Signed | OperandKind::Unsigned => write!(out, "{}", value as i32),
            OperandKind::Upper => write!(out, "{:#x}", value >> 12),
            OperandKind::Relative => write!(out, "{:x}", text.target.insert(pc.wrapping_add(value))),
            OperandKind::Csr => match self.csr(value as u16) {
                Some(csr) => out.write_str(&csr.name),
                None => write!(out, "{value:#x}"),
            },
            OperandKind::Rounding if value == operand.default => {
                out.pop();
                Ok(())
            }
            OperandKind::Rounding => out.write_str(OperandKind::ROUNDING_NAMES[value as usize & 7]),
            OperandKind::FenceSet if value == 0 => out.write_str("unknown"),
            OperandKind::FenceSet => {
                out.extend(
                    "iorw".char_indices().filter(|(index, _)| value & 8 >> index != 0).map(|(_, letter)| letter),
                );
                Ok(())
            }
            OperandKind::Ordering => text.mnemonic.write_str(OperandKind::ORDERING_SUFFIXES[value as usize & 3]),
        }
    }
}
