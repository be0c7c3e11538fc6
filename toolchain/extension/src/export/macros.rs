//! Macros that teach an unmodified GNU as the instructions, aliases and CSRs, in their own syntax.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use tickrv_isa::{Argument, Isa, Operand, OperandKind, Piece, Syntax, Template, register};

use crate::described::{Described, constant_name, fits, same_layout, scattered, standard_operand};

/// The macros that read operands. It opens a `.rept`, which keeps a second extension from defining them again.
const READERS: &str = include_str!("macros.s");
const VALUE: &str = ".Ltickrv.value";
const OFFSET: &str = ".Ltickrv.offset";
const WORD: &str = ".Ltickrv.word";

const RELOCATIONS: [(&str, &str); 4] = [
    ("branch", "R_RISCV_BRANCH"),
    ("jump", "R_RISCV_JAL"),
    ("c_branch", "R_RISCV_RVC_BRANCH"),
    ("c_jump", "R_RISCV_RVC_JUMP"),
];

pub fn write(out: &mut Formatter<'_>, described: Described) -> fmt::Result {
    let (isa, guard) = (described.isa, format!(".Ltickrv.{}", constant_name(&described.extension.name)));
    write!(out, "/* GNU as macros for {} */\n{READERS}", described.title())?;
    write_tables(out)?;
    writeln!(out, ".endr\n\n.ifndef {guard}\n.set {guard}, 1\n")?;
    described.csrs().try_for_each(|csr| writeln!(out, ".set {}, {:#x}\n", csr.name, csr.number))?;
    for (id, instruction) in described.instructions() {
        let arguments = (0..instruction.syntax.operands.len() as u8).map(Argument::Operand).collect();
        Form { isa, syntax: &instruction.syntax, template: &Template { id, arguments } }.write(out)?;
    }
    let mut names: BTreeSet<&str> = isa.instructions.iter().map(|instruction| instruction.name()).collect();
    for alias in &isa.aliases {
        match (alias.extension == described.id, names.insert(&alias.syntax.mnemonic)) {
            (false, _) => {}
            (true, true) => Form { isa, syntax: &alias.syntax, template: &alias.template }.write(out)?,
            (true, false) => writeln!(out, "/* A macro cannot give {} a second form. */\n", alias.syntax.mnemonic)?,
        }
    }
    writeln!(out, ".endif")
}

fn write_tables(out: &mut Formatter<'_>) -> fmt::Result {
    for (file, first) in [('x', register::ZERO), ('f', register::F0)] {
        let numeric: Vec<String> = (first..first + 32).map(register::numeric_name).collect();
        writeln!(out, "__tickrv_table {file}, {}", numeric.join(","))?;
        writeln!(out, "__tickrv_table {file}, {}", register::NAMES[first.into()..][..32].join(","))?;
    }
    writeln!(out, ".set .Ltickrv.x.fp, 8")?;
    for (mode, name) in OperandKind::ROUNDING_NAMES.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        writeln!(out, ".set .Ltickrv.rounding.{name}, {mode}")?;
    }
    let letters = |set: usize| "iorw".char_indices().filter(|it| set & 8 >> it.0 != 0).map(|it| it.1).collect();
    writeln!(out, "__tickrv_table fence, 0,{}", (1..16).map(letters).collect::<Vec<String>>().join(","))
}

/// A way to write an instruction.
struct Form<'a> {
    isa: &'a Isa,
    syntax: &'a Syntax,
    template: &'a Template,
}

impl Form<'_> {
    fn write(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.syntax.operands.first().filter(|operand| operand.kind == OperandKind::Ordering) {
            Some(ordering) => (0..4)
                .filter(|&order| ordering.insert(order).is_some())
                .try_for_each(|order| self.write_macro(out, Some(order))),
            None => self.write_macro(out, None),
        }
    }

    fn write_macro(&self, out: &mut Formatter<'_>, order: Option<u32>) -> fmt::Result {
        let pieces = &self.syntax.pieces[usize::from(order.is_some())..];
        let groups = || pieces.split(|&piece| piece == Piece::Comma).filter(|group| !group.is_empty()).enumerate();
        let parameter = |(number, group): (usize, &[Piece])| match *group {
            [Piece::Operand(index)] if self.operand(index).kind == OperandKind::Rounding => format!(" p{number}=dyn"),
            _ => format!(" p{number}:req"),
        };
        let suffix = OperandKind::ORDERING_SUFFIXES[order.unwrap_or(0) as usize];
        let parameters: Vec<String> = groups().map(parameter).collect();
        writeln!(out, ".macro {}{suffix}{}", self.syntax.mnemonic, parameters.join(","))?;

        let instruction = self.isa.instruction(self.template.id);
        let constant = |(argument, operand): (&Argument, &std::sync::Arc<Operand>)| match (*argument, order) {
            (Argument::Constant(value), _) | (Argument::Operand(0), Some(value)) => operand.scatter(value),
            _ => 0,
        };
        let constants = self.template.arguments.iter().zip(&instruction.syntax.operands).map(constant);
        writeln!(out, "    .set {WORD}, {:#x}", constants.fold(instruction.pattern, |all, bits| all | bits))?;
        for (number, group) in groups() {
            let text = format!("\\p{number}");
            match *group {
                [Piece::Operand(index)] => self.write_operand(out, index, &text)?,
                [Piece::Operand(offset), _, Piece::Operand(base), _] => {
                    writeln!(out, "    __tickrv_address \"{text}\", {}", reader(self.operand(offset)))?;
                    self.write_insertion(out, offset, OFFSET)?;
                    self.write_insertion(out, base, VALUE)?;
                }
                [_, Piece::Operand(base), _] => {
                    writeln!(out, "    __tickrv_address \"{text}\", __tickrv_number")?;
                    self.write_test(out, &format!("{OFFSET} == 0"), "its address has no offset")?;
                    self.write_insertion(out, base, VALUE)?;
                }
                _ => unreachable!("the parser allows no other syntax"),
            }
        }
        writeln!(out, "    .insn {}, {WORD}\n.endm\n", instruction.length())
    }

    fn operand(&self, index: u8) -> &Operand {
        &self.syntax.operands[usize::from(index)]
    }

    fn write_operand(&self, out: &mut Formatter<'_>, index: u8, text: &str) -> fmt::Result {
        let operand = self.operand(index);
        let is_reached = |name: &str| self.filled(index).any(|it| same_layout(it, standard_operand(self.isa, name)));
        if let Some((_, relocation)) = RELOCATIONS.iter().find(|(name, _)| is_reached(name)) {
            return writeln!(out, "    .reloc ., {relocation}, {text}");
        }
        let from = if operand.kind == OperandKind::Relative { " - ." } else { "" };
        writeln!(out, "    {} \"{text}{from}\"", reader(operand))?;
        if operand.kind == OperandKind::Upper {
            let message = format!("{} is out of range: it must be from 0 to 0xfffff", operand.name);
            self.write_test(out, &format!("({VALUE} >= 0) && ({VALUE} <= 0xfffff)"), &message)?;
            writeln!(out, "    .set {VALUE}, (({VALUE} ^ 0x80000) - 0x80000) * 4096")?;
        }
        self.write_insertion(out, index, VALUE)
    }

    /// The instruction's operands that take their value from this one.
    fn filled(&self, index: u8) -> impl Iterator<Item = &Operand> {
        let operands = self.template.arguments.iter().zip(&self.isa.instruction(self.template.id).syntax.operands);
        operands.filter(move |(argument, _)| **argument == Argument::Operand(index)).map(|(_, operand)| &**operand)
    }

    fn write_insertion(&self, out: &mut Formatter<'_>, index: u8, value: &str) -> fmt::Result {
        let own = self.operand(index);
        let limits = std::iter::once(own).chain(self.filled(index).filter(|&it| it != own));
        for operand in limits.filter(|it| !(it.kind.is_register() && it.range() == (0, 31) && it.except.is_empty())) {
            let message = format!("{} is out of range: it must be {}", own.name, operand.values());
            self.write_test(out, &fits(operand, value), &message)?;
        }
        self.filled(index).try_for_each(|it| writeln!(out, "    .set {WORD}, {WORD} | {}", scattered(it, value, "")))
    }

    fn write_test(&self, out: &mut Formatter<'_>, test: &str, message: &str) -> fmt::Result {
        writeln!(out, "    .ifeq {test}\n        .error \"{}: {message}\"\n    .endif", self.syntax.mnemonic)
    }
}

fn reader(operand: &Operand) -> &'static str {
    match operand.kind {
        OperandKind::IntegerRegister => "__tickrv_x",
        OperandKind::FloatRegister => "__tickrv_f",
        OperandKind::Rounding => "__tickrv_rounding",
        OperandKind::FenceSet => "__tickrv_fence",
        _ => "__tickrv_number",
    }
}
