//! Numbers, strings and files as data.

use gimli::leb128::write::Leb128;
use object::elf::{self, RelocationType};

use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::{Value, integer};
use crate::sections::{Content, Distances, Fixup, FixupKind, Variable};
use crate::source::{Cursor, Origin, shown};

impl Assembler<'_> {
    pub fn data(&mut self, bytes: &[u8]) -> Fallible {
        self.begin(Content::Data);
        self.sections.append(bytes, 1)
    }

    /// A number or an address of `size` bytes.
    pub fn datum(&mut self, value: Value, size: u8) -> Fallible {
        let number = value.constant().unwrap_or_else(|| {
            self.sections.add_fixup(FixupKind::Data(size), value, self.input.origin);
            0
        });
        self.warn_if_cut(number, size, self.input.origin);
        self.data(&number.to_le_bytes()[..size.into()])
    }

    pub fn warn_if_cut(&mut self, number: i64, size: u8, origin: Origin) {
        let bits = 8 * u32::from(size);
        if number.unsigned_abs().unbounded_shr(bits) != 0 {
            self.warn(format!("{number:#x} is cut to its low {bits} bits"), origin);
        }
    }

    pub(super) fn integers(&mut self, cursor: &mut Cursor, size: u8) -> Fallible {
        self.numbers(cursor, size.into(), |this, cursor| {
            // `.byte "text"` gives the text's bytes.
            if size == 1 && cursor.peek() == b'"' {
                return this.data(&cursor.string()?);
            }
            let value = this.expression(cursor)?;
            this.datum(value, size)
        })
    }

    pub(super) fn wide_integer(&mut self, cursor: &mut Cursor) -> Fallible {
        let mut ahead = *cursor;
        let value = match integer(ahead.word()).filter(|_| matches!(ahead.peek(), b',' | 0)) {
            Some(value) => {
                *cursor = ahead;
                value
            }
            None if is_unsigned(*cursor) => u128::from(self.constant(cursor)? as u64),
            None => self.constant(cursor)? as u128,
        };
        self.data(&value.to_le_bytes())
    }

    pub(super) fn thread_offset(&mut self, cursor: &mut Cursor) -> Fallible {
        let value = self.expression(cursor)?;
        self.sections.add_fixup(FixupKind::Raw(elf::R_RISCV_TLS_DTPREL32), value, self.input.origin);
        self.data(&[0; 4])
    }

    pub(super) fn leb128(&mut self, cursor: &mut Cursor, signed: bool) -> Fallible {
        let (is_unsigned, value) = (is_unsigned(*cursor), self.expression(cursor)?);
        match self.known(value, Distances::Final) {
            Some(number) if signed && (number >= 0 || !is_unsigned) => self.data(Leb128::signed(number).bytes()),
            Some(number) => self.data(Leb128::unsigned(number as u64).bytes()),
            None => {
                self.begin(Content::Data);
                self.sections.add_fragment(Variable::Leb128 { value, signed }, self.input.origin);
                Ok(())
            }
        }
    }

    pub(super) fn float(&mut self, cursor: &mut Cursor, double: bool) -> Fallible {
        let written = cursor.take_until(|byte| byte == b',').trim_ascii_end();
        let digits = match written {
            [b'0', b'f' | b'F' | b'd' | b'D' | b'e' | b'E' | b'r' | b'R', digits @ ..] if !digits.is_empty() => digits,
            digits => digits,
        };
        let text = String::from_utf8_lossy(digits);
        if let Some(bits) = text.strip_prefix(':') {
            // The bits in hexadecimal, from the most significant on.
            let size = if double { 8 } else { 4 };
            let padded = format!("{:0<1$}", bits.replace('_', ""), 2 * size);
            let bits = u64::from_str_radix(&padded, 16).ok().filter(|_| padded.len() == 2 * size);
            let bits = bits.ok_or_else(|| format!("`{}` is not {size} bytes in hexadecimal", shown(written)))?;
            return self.data(&bits.to_le_bytes()[..size]);
        }
        let (Ok(wide), Ok(narrow)) = (text.parse::<f64>(), text.parse::<f32>()) else {
            return Err(format!("`{}` is not a decimal floating-point number", shown(written)));
        };
        if (wide.is_infinite() || !double && narrow.is_infinite()) && text.contains(|it: char| it.is_ascii_digit()) {
            return Err(format!("`{}` is too large", shown(written)));
        }
        // GNU's NaN has every bit of its fraction set.
        let fraction = if wide.is_nan() { u64::MAX >> 1 } else { 0 };
        if double {
            self.data(&(wide.to_bits() | fraction).to_le_bytes())
        } else {
            self.data(&(narrow.to_bits() | (fraction >> 32) as u32).to_le_bytes())
        }
    }

    /// Each character takes `width` bytes. Strings with no comma between them are one.
    pub(super) fn strings(&mut self, cursor: &mut Cursor, width: usize, terminated: bool) -> Fallible {
        self.list(cursor, |this, cursor| {
            let mut text = cursor.string()?;
            while cursor.peek() == b'"' {
                text.extend(cursor.string()?);
            }
            text.extend(terminated.then_some(0));
            match width {
                1 => this.data(&text),
                _ => text.iter().try_for_each(|&byte| this.data(&u64::from(byte).to_le_bytes()[..width])),
            }
        })
    }

    pub(super) fn binary_file(&mut self, cursor: &mut Cursor) -> Fallible {
        let file = self.find_file(cursor)?;
        let length = file.bytes.len() as i64;
        let skip = self.optional_constant(cursor)?.unwrap_or(0);
        // As in GNU as, a count of 0 takes the rest.
        let count = self.optional_constant(cursor)?.filter(|&count| count != 0).unwrap_or(length.saturating_sub(skip));
        if skip < 0 || count < 0 || skip.saturating_add(count) > length {
            return Err(format!("`{}` has {length} bytes, so it has no {count} after the first {skip}", file.name));
        }
        self.data(&file.bytes[skip as usize..][..count as usize])
    }

    /// `.reloc PLACE, TYPE[, VALUE]`
    pub(super) fn relocation(&mut self, cursor: &mut Cursor) -> Fallible {
        let mut place = self.expression(cursor)?;
        if place.constant().is_some() {
            place.plus = Some(self.sections.section().symbol);
        }
        cursor.expect(b',')?;
        let name = cursor.word();
        let kind = match name {
            b"BFD_RELOC_NONE" => Some(elf::R_RISCV_NONE),
            b"BFD_RELOC_32" => Some(elf::R_RISCV_32),
            _ => (0..=u8::MAX.into()).map(RelocationType).find(|&kind| {
                elf::NAMES_R_RISCV.name(kind).is_some_and(|known| known.as_bytes().eq_ignore_ascii_case(name))
            }),
        };
        let kind = FixupKind::Raw(kind.ok_or_else(|| format!("unknown relocation `{}`", shown(name)))?);
        let value = if cursor.eat(b',') { self.expression(cursor)? } else { Value::default() };
        let fixup = Fixup { position: self.sections.here(), kind, value, origin: self.input.origin };
        self.placed_fixups.push((place, fixup));
        Ok(())
    }
}

/// Whether the operand that comes next has only numbers and operators that cannot make it negative, so that its top bit
/// is no sign.
fn is_unsigned(mut cursor: Cursor) -> bool {
    let mut parts = cursor.take_until(|byte| byte == b',').split(|byte| b"+*|& ()".contains(byte));
    parts.all(|part| part.is_empty() || integer(part).is_some())
}
