//! `.insn`: an instruction that has no description, given field by field or as one number.

use tickrv_isa::{Operand, OperandKind, Piece, Syntax, length_of};

use super::Branch;
use super::forms::{Layout, operand_named};
use super::operands::Mismatch;
use crate::Fallible;
use crate::assembler::Assembler;
use crate::source::{Cursor, shown};

/// Each format's fields after the opcode. `funct2` and the like are fixed bits; the rest are described operands.
const FORMATS: [(&str, &[&str], &str); 19] = [
    ("r", &["funct3", "funct7"], "rd , rs1 , rs2"),
    ("r", &["funct3", "funct2"], "rd , rs1 , rs2 , frs3"),
    ("r4", &["funct3", "funct2"], "rd , rs1 , rs2 , frs3"),
    ("i", &["funct3"], "rd , rs1 , imm"),
    ("i", &["funct3"], "rd , imm ( rs1 )"),
    ("s", &["funct3"], "rs2 , simm ( rs1 )"),
    ("b", &["funct3"], "rs1 , rs2 , branch"),
    ("u", &[], "rd , uimm"),
    ("j", &[], "rd , jump"),
    ("cr", &["c_funct4"], "c_rd , c_rs2"),
    ("ci", &["c_funct3"], "c_rd , c_imm"),
    ("ciw", &["c_funct3"], "c_low , c_raw8"),
    ("css", &["c_funct3"], "c_rs2 , c_raw6"),
    ("cl", &["c_funct3"], "c_low , c_raw5 ( c_high )"),
    ("cs", &["c_funct3"], "c_low , c_raw5 ( c_high )"),
    ("ca", &["c_funct6", "c_funct2"], "c_high , c_low"),
    ("cb", &["c_funct3"], "c_high , c_branch"),
    ("cj", &["c_funct3"], "c_jump"),
    ("sb", &["funct3"], "rs2 , simm ( rs1 )"),
];

/// The manual's names for major opcodes, in rows of eight by bits 6..5 and 4..2.
const OPCODES: [[&str; 8]; 4] = [
    ["LOAD", "LOAD_FP", "CUSTOM_0", "MISC_MEM", "OP_IMM", "AUIPC", "OP_IMM_32", ""],
    ["STORE", "STORE_FP", "CUSTOM_1", "AMO", "OP", "LUI", "OP_32", ""],
    ["MADD", "MSUB", "NMSUB", "NMADD", "OP_FP", "OP_V", "CUSTOM_2", ""],
    ["BRANCH", "JALR", "", "JAL", "SYSTEM", "", "CUSTOM_3", ""],
];
const QUADRANTS: [&str; 3] = ["C0", "C1", "C2"];

fn opcode_named(word: &[u8]) -> Option<u32> {
    let place = |names: &[&str]| names.iter().position(|name| !word.is_empty() && name.as_bytes() == word);
    place(OPCODES.as_flattened()).map(|major| major << 2 | 3).or(place(&QUADRANTS)).map(|opcode| opcode as u32)
}

/// The length that an instruction's lowest bits give it, up to 64 bits.
fn stated_length(bits: u64) -> Option<usize> {
    [(0x03, 2), (0x1f, 4), (0x3f, 6), (0x7f, 8)].into_iter().find(|(ones, _)| bits & ones != *ones).map(|it| it.1)
}

impl Assembler<'_> {
    pub fn raw_instruction(&mut self, cursor: &mut Cursor) -> Fallible {
        let mut fields = *cursor;
        let written = fields.word();
        let names: &[&[u8]] = match written {
            b"sb" => &[b"b", b"sb"],
            b"uj" => &[b"j"],
            _ => &[written],
        };
        let formats = FORMATS.iter().filter(|(name, ..)| names.contains(&name.as_bytes()));
        let mut closest: Option<(usize, String)> = None;
        for (name, fixed, operands) in formats.filter(|_| !fields.at_end()) {
            let mut rest = fields;
            let pattern = self.fixed_bits(name.starts_with('c'), fixed, &mut rest);
            let syntax = self.raw_syntax(operands, rest);
            let failure = match pattern.map(|pattern| (pattern, self.operands(&syntax, rest))) {
                Ok((pattern, Ok(operands))) => {
                    cursor.take_rest();
                    return self.emit_raw(pattern, &syntax, &operands);
                }
                Ok((_, Err(mismatch))) => mismatch,
                Err(message) => Mismatch::other(message, rest),
            };
            if closest.as_ref().is_none_or(|&(unread, _)| failure.unread() < unread) {
                closest = Some((failure.unread(), failure.message(self)));
            }
        }
        match closest {
            Some((_, message)) => Err(message),
            None => self.raw_number(cursor),
        }
    }

    /// `.insn [LENGTH,] BITS`
    fn raw_number(&mut self, cursor: &mut Cursor) -> Fallible {
        let first = self.constant(cursor)?;
        let (length, bits) = if cursor.eat(b',') { (Some(first), self.constant(cursor)?) } else { (None, first) };
        let stated = stated_length(bits as u64).ok_or("instructions of more than 64 bits are not supported")?;
        if length.is_some_and(|length| length != stated as i64) || (bits as u64).unbounded_shr(8 * stated as u32) != 0 {
            return Err(format!("the lowest bits of {bits:#x} give it a length of {stated} bytes"));
        }
        self.emit_bytes(&bits.to_le_bytes()[..stated])
    }

    fn fixed_bits(&mut self, short: bool, fields: &[&str], cursor: &mut Cursor) -> Fallible<u32> {
        let start = *cursor;
        let mut bits = match opcode_named({ start }.word()) {
            Some(opcode) => {
                cursor.word();
                opcode
            }
            None => self.number(cursor, "an opcode")?,
        };
        if bits > if short { 2 } else { 0x7f } || !short && length_of(bits) == 2 {
            let written = { start }.take_until(|byte| byte == b',');
            return Err(format!("`{}` is not an opcode of this format", shown(written)));
        }
        cursor.expect(b',')?;
        for name in fields {
            let (field, value) = (operand_named(self.forms.isa, name), self.constant(cursor)?);
            let inserted = u32::try_from(value).ok().and_then(|value| field.insert(value));
            bits |= inserted.ok_or_else(|| super::operands::out_of_range(field, value))?;
            cursor.expect(b',')?;
        }
        Ok(bits)
    }

    /// Each register field takes a register of either file, so its kind follows what `text` has in its place.
    fn raw_syntax(&self, names: &str, text: Cursor) -> Syntax {
        let mut syntax = Syntax { mnemonic: String::new(), operands: Default::default(), pieces: Default::default() };
        let mut groups = text.rest().split(|&byte| byte == b',');
        let mut group = groups.next();
        for name in names.split(' ') {
            syntax.pieces.push(match name {
                "," => {
                    group = groups.next();
                    Piece::Comma
                }
                "(" => Piece::Open,
                ")" => Piece::Close,
                _ => {
                    let mut operand = operand_named(self.forms.isa, name).clone();
                    if operand.kind.is_register() {
                        let is_float = self.register(&mut Cursor::new(group.unwrap_or_default()), true).is_ok();
                        let kind = if is_float { OperandKind::FloatRegister } else { OperandKind::IntegerRegister };
                        operand = Operand { kind, ..Operand::clone(&operand) }.into();
                    }
                    syntax.operands.push(operand);
                    Piece::Operand(syntax.operands.len() as u8 - 1)
                }
            });
        }
        syntax
    }

    fn emit_raw(&mut self, pattern: u32, syntax: &Syntax, operands: &super::Operands) -> Fallible {
        let fields = syntax.operands.iter().zip(operands.values);
        let bits = fields.fold(pattern, |bits, (operand, value)| bits | operand.scatter(value));
        let (Some(target), Some(last)) = (operands.target, syntax.operands.last()) else {
            return self.emit_with(bits, operands.fixup);
        };
        let opcode = |bits: u32| bits & 0x7f;
        if self.forms.layout_of(last) == Some(Layout::Branch) && opcode(bits) == opcode(self.forms.pattern("beq")) {
            return self.emit_branch(Branch { long: bits, short: None, conditional: true, target });
        }
        self.emit_with_distance(bits, last, target)
    }
}
