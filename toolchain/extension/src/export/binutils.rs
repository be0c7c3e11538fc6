//! What a patch of binutils needs: definitions for include/opcode/riscv-opc.h, and rows for opcodes/riscv-opc.c.

use std::fmt::{self, Formatter};

use tickrv_isa::{Operand, OperandKind, Piece, Syntax};

use crate::described::{
    Described, Run, constant_name, fits, identifier, piece_after, runs, same_layout, scattered, standard_operand,
    written,
};

/// The standard operands, with the letters that binutils has for them.
const LETTERS: [(&str, &str); 30] = [
    ("rd", "d"),
    ("rs1", "s"),
    ("rs2", "t"),
    ("rs3", "r"),
    ("frd", "D"),
    ("frs1", "S"),
    ("frs2", "T"),
    ("frs3", "R"),
    ("imm", "j"),
    ("simm", "q"),
    ("shamt", "<"),
    ("uimm", "u"),
    ("branch", "p"),
    ("jump", "a"),
    ("pred", "P"),
    ("succ", "Q"),
    ("csr", "E"),
    ("zimm", "Z"),
    ("rm", "m"),
    ("no_offset", "0"),
    ("c_high", "Cs"),
    ("c_low", "Ct"),
    ("c_flow", "CD"),
    ("c_rs2", "CV"),
    ("c_frs2", "CT"),
    ("c_sp", "Cc"),
    ("c_imm", "Co"),
    ("c_offset", "Ck"),
    ("c_branch", "Cp"),
    ("c_jump", "Ca"),
];

/// The letters for an operand, unless binutils must be taught it.
fn letters(described: Described, operand: &Operand) -> Option<String> {
    let standard = LETTERS.iter().find(|(name, _)| same_layout(operand, standard_operand(described.isa, name)));
    match (standard, &operand.bits[..]) {
        (Some((_, letters)), _) => Some((*letters).to_owned()),
        (None, [(_, low)]) if operand.kind.is_number() && (operand.shift, operand.bias) == (0, 0) => {
            Some(format!("X{}{}@{low}", if operand.kind.is_signed() { 's' } else { 'u' }, operand.width()))
        }
        _ => None,
    }
}

/// The operands that binutils must be taught, each with the end of its macros' names.
fn new_operands(described: Described<'_>) -> Vec<(String, &Operand)> {
    let is_new = |operand: &Operand| operand.kind != OperandKind::Ordering && letters(described, operand).is_none();
    let new = described.operands().into_iter().filter(|(_, operand)| is_new(operand));
    new.map(|(name, operand)| (constant_name(&format!("{}_{name}", described.extension.name)), operand)).collect()
}

pub fn write_header(out: &mut Formatter<'_>, described: Described) -> fmt::Result {
    writeln!(out, "/* For include/opcode/riscv-opc.h: {} */", described.title())?;
    for (_, instruction) in described.instructions() {
        let name = constant_name(instruction.name());
        writeln!(out, "#define MATCH_{name} {:#x}\n#define MASK_{name} {:#x}", instruction.pattern, instruction.mask)?;
    }
    described.csrs().try_for_each(|csr| writeln!(out, "#define CSR_{} {:#x}", constant_name(&csr.name), csr.number))?;
    for (name, operand) in new_operands(described) {
        let part = |Run { in_value, in_word, ones }| format!("((((x) >> {in_word}) & {ones:#x}LL) << {in_value})");
        let mut value = runs(operand).map(part).reduce(|low, high| format!("{high} | {low}")).unwrap_or("0".into());
        if operand.kind.is_signed() && operand.width() > 0 {
            let sign = 1u64 << (operand.width() + u32::from(operand.shift) - 1);
            value = format!("(({value}) ^ {sign:#x}LL) - {sign:#x}LL");
        }
        writeln!(out, "#define EXTRACT_{name}(x) (({value}) + {})", operand.bias as i32)?;
        writeln!(out, "#define ENCODE_{name}(x) ({})", scattered(operand, "(unsigned)(x)", "u"))?;
        writeln!(out, "#define VALID_{name}(x) ({})", fits(operand, "(long long)(x)"))?;
    }
    writeln!(out, "#ifdef DECLARE_INSN")?;
    for (_, instruction) in described.instructions() {
        let name = constant_name(instruction.name());
        writeln!(out, "DECLARE_INSN({}, MATCH_{name}, MASK_{name})", identifier(instruction.name()))?;
    }
    writeln!(out, "#endif\n#ifdef DECLARE_CSR")?;
    for csr in described.csrs() {
        let classes = "CSR_CLASS_NONE, PRIV_SPEC_CLASS_NONE, PRIV_SPEC_CLASS_NONE";
        writeln!(out, "DECLARE_CSR({}, CSR_{}, {classes})", csr.name, constant_name(&csr.name))?;
    }
    writeln!(out, "#endif")
}

pub fn write_table(out: &mut Formatter<'_>, described: Described) -> fmt::Result {
    let (class, new) = (format!("INSN_CLASS_{}", constant_name(&described.extension.name)), new_operands(described));
    writeln!(out, "/* For riscv_opcodes[] in opcodes/riscv-opc.c: {}", described.title())?;
    writeln!(out, "   The operands' letters are those of binutils 2.40.  Add {class} to riscv_insn_class.  */")?;
    for (name, _) in &new {
        writeln!(out, "/* X{{{name}}} needs a new letter, whose code can use EXTRACT_, ENCODE_ and VALID_{name}.  */")?;
    }
    let format = |syntax: &Syntax, with_rounding: bool| {
        written(syntax, ",", |index| {
            let operand = &*syntax.operands[index];
            let placeholder = || new.iter().find(|(_, it)| *it == operand).map(|(name, _)| format!("X{{{name}}}"));
            match letters(described, operand).or_else(placeholder).unwrap_or_default() {
                _ if operand.kind == OperandKind::Rounding && !with_rounding => String::new(),
                letters if letters == "j" && piece_after(syntax, index) == Some(Piece::Open) => "o".to_owned(),
                letters => letters,
            }
        })
    };
    for (_, instruction) in described.instructions() {
        let (syntax, name) = (&instruction.syntax, constant_name(instruction.name()));
        // An ordering goes into the mnemonic, and a rounding mode may be left out: each fixes more bits.
        let mut spellings = vec![("", 0, 0)];
        if let Some(ordering) = syntax.operands.first().filter(|operand| operand.kind == OperandKind::Ordering) {
            let spell = |(order, suffix)| Some((suffix, ordering.insert(order)?, ordering.mask()));
            spellings = (0..).zip(OperandKind::ORDERING_SUFFIXES).filter_map(spell).collect();
        }
        let rounding = instruction.rounding_operand().map(|index| &syntax.operands[index]);
        let dynamic = rounding.and_then(|it| Some((false, it.insert(OperandKind::DYNAMIC_ROUNDING)?, it.mask())));
        for (suffix, order, order_mask) in spellings {
            for (with_rounding, mode, mode_mask) in dynamic.into_iter().chain([(true, 0, 0)]) {
                let more = |bits: u32| if bits == 0 { String::new() } else { format!("|{bits:#x}") };
                let (pattern, mask) = (more(order | mode), more(order_mask | mode_mask));
                write!(out, "{{\"{}{suffix}\", 0, {class}, \"{}\", ", syntax.mnemonic, format(syntax, with_rounding))?;
                writeln!(out, "MATCH_{name}{pattern}, MASK_{name}{mask}, match_opcode, 0 }},")?;
            }
        }
    }
    Ok(())
}
