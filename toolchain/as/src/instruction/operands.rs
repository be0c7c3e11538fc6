//! Reads operands as a described syntax asks for them.

use object::elf::{self, RelocationType};
use tickrv_isa::{MAX_OPERANDS, Operand, OperandKind, Piece, Syntax, register};

use super::forms::Layout;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::Distances;
use crate::source::{Cursor, shown};

/// Each `%operator`, with the layouts that it can fill.
const OPERATORS: [(&str, Layout, RelocationType); 12] = [
    ("lo", Layout::Immediate, elf::R_RISCV_LO12_I),
    ("lo", Layout::Store, elf::R_RISCV_LO12_S),
    ("hi", Layout::Upper, elf::R_RISCV_HI20),
    ("pcrel_lo", Layout::Immediate, elf::R_RISCV_PCREL_LO12_I),
    ("pcrel_lo", Layout::Store, elf::R_RISCV_PCREL_LO12_S),
    ("pcrel_hi", Layout::Upper, elf::R_RISCV_PCREL_HI20),
    ("tprel_lo", Layout::Immediate, elf::R_RISCV_TPREL_LO12_I),
    ("tprel_lo", Layout::Store, elf::R_RISCV_TPREL_LO12_S),
    ("tprel_hi", Layout::Upper, elf::R_RISCV_TPREL_HI20),
    ("got_pcrel_hi", Layout::Upper, elf::R_RISCV_GOT_HI20),
    ("tls_ie_pcrel_hi", Layout::Upper, elf::R_RISCV_TLS_GOT_HI20),
    ("tls_gd_pcrel_hi", Layout::Upper, elf::R_RISCV_TLS_GD_HI20),
];

/// Names that earlier versions of the privileged specification had, and today's.
const OLD_CSR_NAMES: [(&str, &str); 6] = [
    ("mbadaddr", "mtval"),
    ("sbadaddr", "stval"),
    ("ubadaddr", "utval"),
    ("sptbr", "satp"),
    ("dscratch", "dscratch0"),
    ("mucounteren", "mcountinhibit"),
];

#[derive(Default)]
pub struct Operands {
    pub values: [u32; MAX_OPERANDS],
    /// What a `%operator` asks for.
    pub fixup: Option<(RelocationType, Value)>,
    /// The address that a relative operand names.
    pub target: Option<Value>,
    /// A negative number was written as an unsigned one, which GNU as does not compress.
    pub keep_long: bool,
}

/// Why a syntax does not fit. Most are dropped because another syntax does, so the message is made late.
pub struct Mismatch<'t> {
    at: Cursor<'t>,
    reason: Reason<'t>,
}

enum Reason<'t> {
    Expected(&'static str),
    Range(&'t Operand, i64),
    Unknown(Value),
    Other(String),
}

pub type Matched<'t, T> = Result<T, Mismatch<'t>>;

impl<'t> Mismatch<'t> {
    pub fn expected(what: &'static str, at: Cursor<'t>) -> Self {
        Self { at, reason: Reason::Expected(what) }
    }

    pub fn other(message: String, at: Cursor<'t>) -> Self {
        Self { at, reason: Reason::Other(message) }
    }

    /// How many bytes of the statement lay beyond it.
    pub fn unread(&self) -> usize {
        self.at.rest().len()
    }

    /// Whichever got further, and of two equals the earlier.
    pub fn or_closer(self, earlier: Option<Self>) -> Self {
        earlier.filter(|earlier| earlier.unread() <= self.unread()).unwrap_or(self)
    }

    pub fn message(self, assembler: &Assembler) -> String {
        match self.reason {
            Reason::Expected(what) => self.at.expected::<()>(what).err().unwrap_or_default(),
            Reason::Range(operand, value) => out_of_range(operand, value),
            Reason::Unknown(value) => assembler.demand(value, Distances::Final).err().unwrap_or_default(),
            Reason::Other(message) => message,
        }
    }
}

pub fn out_of_range(operand: &Operand, value: i64) -> String {
    let (least, greatest) = operand.range();
    let show = |value: i64| match operand.register(value as u32) {
        Some(number) => format!("`{}`", register::NAMES[usize::from(number)]),
        None => value.to_string(),
    };
    let allowed = match operand.kind {
        _ if least == greatest => show(least),
        OperandKind::Upper if operand.width() == 20 => "from 0 to 0xfffff".to_owned(),
        OperandKind::Upper => format!("up to {:#x}, or from {:#x} to 0xfffff", greatest >> 12, least as u32 >> 12),
        kind if kind.is_register() && !operand.skipped.is_empty() => {
            format!("from {} to {}", show(least), show(greatest))
        }
        kind if kind.is_register() => format!("a register numbered from {least} to {greatest}"),
        _ if operand.shift > 0 => format!("a multiple of {} from {least} to {greatest}", 1u64 << operand.shift),
        _ => format!("from {least} to {greatest}"),
    };
    let exceptions: String = operand.except.iter().map(|&value| format!(", and not {}", show(value.into()))).collect();
    format!("{} is out of range: the operand must be {allowed}{exceptions}", show(value))
}

pub fn punctuation<'t>(cursor: &mut Cursor<'t>, mark: u8) -> Matched<'t, ()> {
    let what = match mark {
        b',' => "`,`",
        b'(' => "`(`",
        _ => "`)`",
    };
    if cursor.eat(mark) { Ok(()) } else { Err(Mismatch::expected(what, *cursor)) }
}

pub fn end(cursor: Cursor<'_>) -> Matched<'_, ()> {
    if cursor.at_end() { Ok(()) } else { Err(Mismatch::expected("the end of the instruction", cursor)) }
}

impl Assembler<'_> {
    pub(super) fn operands<'t>(&mut self, syntax: &'t Syntax, mut cursor: Cursor<'t>) -> Matched<'t, Operands> {
        let mut operands = Operands::default();
        let kind_at = |place: usize| match syntax.pieces.get(place) {
            Some(&Piece::Operand(index)) => Some(syntax.operands[usize::from(index)].kind),
            _ => None,
        };
        for (place, &piece) in syntax.pieces.iter().enumerate() {
            match piece {
                Piece::Comma if cursor.at_end() && kind_at(place + 1) == Some(OperandKind::Rounding) => {}
                Piece::Comma => punctuation(&mut cursor, b',')?,
                Piece::Open => {
                    // An address that has no offset may be written with one of 0.
                    cursor.eat_word("0");
                    punctuation(&mut cursor, b'(')?;
                }
                Piece::Close => punctuation(&mut cursor, b')')?,
                Piece::Operand(index) => {
                    let operand = &*syntax.operands[usize::from(index)];
                    let is_offset = syntax.pieces.get(place + 1) == Some(&Piece::Open) && operand.kind.is_number();
                    operands.values[usize::from(index)] = match is_offset && self.at_base_register(cursor) {
                        true => fitted(operand, 0, 0, cursor)?,
                        false => self.operand(operand, &mut cursor, &mut operands)?,
                    };
                }
            }
        }
        end(cursor).map(|()| operands)
    }

    fn at_base_register(&self, mut cursor: Cursor) -> bool {
        cursor.eat(b'(') && self.forms.register(cursor.word()).is_some() && cursor.eat(b')') && cursor.peek() != b'('
    }

    /// A register's number within its file.
    pub(super) fn register<'t>(&self, cursor: &mut Cursor<'t>, float: bool) -> Matched<'t, u32> {
        let start = *cursor;
        match self.forms.register(cursor.word()).filter(|&found| register::is_float(found) == float) {
            Some(register::A6..register::F0) if self.arch().is_embedded => {
                let name = shown({ start }.word());
                Err(Mismatch::other(format!("RV32E has no `{name}`: its registers are x0 to x15"), *cursor))
            }
            Some(found) => Ok(u32::from(found % 32)),
            None => Err(Mismatch::expected(if float { "a float register" } else { "an integer register" }, start)),
        }
    }

    pub(super) fn value<'t>(&mut self, cursor: &mut Cursor<'t>) -> Matched<'t, Value> {
        self.expression(cursor).map_err(|message| Mismatch::other(message, *cursor))
    }

    pub(super) fn immediate<'t>(&mut self, cursor: &mut Cursor<'t>) -> Matched<'t, i64> {
        let start = *cursor;
        let value = self.value(cursor)?;
        self.known(value, Distances::Final).ok_or_else(|| match self.forms.register({ start }.word()) {
            Some(_) => Mismatch::expected("a number", start),
            // Placed at the start, so that a misspelt register is reported as one.
            None => Mismatch { at: start, reason: Reason::Unknown(value) },
        })
    }

    fn operand<'t>(&mut self, operand: &'t Operand, cursor: &mut Cursor<'t>, all: &mut Operands) -> Matched<'t, u32> {
        let start = *cursor;
        let value = match operand.kind {
            OperandKind::IntegerRegister => self.register(cursor, false)?,
            OperandKind::FloatRegister => self.register(cursor, true)?,
            OperandKind::Signed | OperandKind::Unsigned | OperandKind::Upper => {
                return self.number_operand(operand, cursor, all);
            }
            OperandKind::Relative => {
                all.target = Some(self.value(cursor)?);
                cursor.eat_word_after(b'@', "plt");
                return Ok(operand.bias);
            }
            OperandKind::Csr => return self.csr(operand, cursor),
            OperandKind::Rounding if cursor.at_end() => operand.default,
            OperandKind::Rounding => {
                let word = cursor.word();
                let mode =
                    OperandKind::ROUNDING_NAMES.iter().position(|name| !name.is_empty() && name.as_bytes() == word);
                mode.ok_or(Mismatch::expected("a rounding mode", start))? as u32
            }
            OperandKind::FenceSet => {
                let mut word = cursor.word();
                let mut take = |letter: &u8| word.first() == Some(letter) && word.split_off_first().is_some();
                let set = b"iorw".iter().fold(0, |set, letter| set << 1 | u32::from(take(letter)));
                // The disassembler calls the empty set `unknown`, as GNU's does.
                if !matches!(word, b"0" | b"unknown") && (set == 0 || !word.is_empty()) {
                    return Err(Mismatch::expected("some of the letters `iorw`, in that order", start));
                }
                set
            }
            OperandKind::Ordering => return Ok(operand.bias),
            OperandKind::RegisterList => self.register_list(operand, cursor)?,
            OperandKind::PushSize | OperandKind::PopSize => self.stack_size(operand, all.values[0], cursor)?,
        };
        fitted(operand, value.into(), value, *cursor)
    }

    fn csr<'t>(&mut self, operand: &'t Operand, cursor: &mut Cursor<'t>) -> Matched<'t, u32> {
        let (start, mut ahead) = (*cursor, *cursor);
        let word = ahead.word();
        let name = OLD_CSR_NAMES.iter().find(|(old, _)| old.as_bytes() == word).map_or(word, |(_, new)| new.as_bytes());
        if let Some(csr) = self.forms.isa.csrs.iter().find(|csr| csr.name.as_bytes() == name) {
            *cursor = ahead;
            return fitted(operand, csr.number.into(), csr.number.into(), ahead);
        }
        let number = self.immediate(cursor).map_err(|_| Mismatch::expected("a CSR's name or number", start))?;
        fitted(operand, number, u32::try_from(number).unwrap_or(u32::MAX), *cursor)
    }

    fn number_operand<'t>(
        &mut self,
        operand: &'t Operand,
        cursor: &mut Cursor<'t>,
        all: &mut Operands,
    ) -> Matched<'t, u32> {
        let (mut ahead, mut parentheses) = (*cursor, 0);
        while ahead.eat(b'(') {
            parentheses += 1;
        }
        if ahead.eat(b'%') {
            *cursor = ahead;
            all.fixup = Some((self.operator(operand, cursor)?, self.value(cursor)?));
            return (0..parentheses).try_for_each(|_| punctuation(cursor, b')')).map(|()| 0);
        }
        let number = self.immediate(cursor)?;
        let value = match operand.kind {
            OperandKind::Upper => (0..1 << 20).contains(&number).then_some((number as u32) << 12),
            _ => u32::try_from(number).ok().or(i32::try_from(number).ok().map(|signed| signed as u32)),
        };
        all.keep_long |= number > i32::MAX.into();
        fitted(operand, number, value.ok_or(Mismatch { at: *cursor, reason: Reason::Range(operand, number) })?, *cursor)
    }

    fn operator<'t>(&self, operand: &Operand, cursor: &mut Cursor<'t>) -> Matched<'t, RelocationType> {
        let (name, layout) = (cursor.word(), self.forms.layout_of(operand));
        let mut named = OPERATORS.iter().filter(|(known, ..)| known.as_bytes().eq_ignore_ascii_case(name)).peekable();
        let problem = if named.peek().is_some() { "does not fit this operand" } else { "is not an operator" };
        let found = named.find(|&&(_, fills, _)| Some(fills) == layout);
        Ok(found.ok_or_else(|| Mismatch::other(format!("`%{}` {problem}", shown(name)), *cursor))?.2)
    }
}

/// `value`, which was written as `written`, if the operand can take it.
fn fitted<'t>(operand: &'t Operand, written: i64, value: u32, at: Cursor<'t>) -> Matched<'t, u32> {
    operand.insert(value).map(|_| value).ok_or(Mismatch { at, reason: Reason::Range(operand, written) })
}
