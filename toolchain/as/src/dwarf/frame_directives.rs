//! The `.cfi_` directives, each encoded as it is read.

use gimli::*;

use super::Encode;
use super::frames::{DATA_ALIGNMENT, Frame, Pointer, Step};
use crate::Fallible;
use crate::assembler::Assembler;
use crate::source::{Cursor, shown};

/// The registers that fit in an opcode's low bits.
const NEAR_REGISTERS: u32 = 64;

fn factored(offset: i64) -> Fallible<i64> {
    if offset % DATA_ALIGNMENT != 0 {
        return Err(format!("the offset {offset} is not a multiple of {}", -DATA_ALIGNMENT));
    }
    Ok(offset / DATA_ALIGNMENT)
}

fn encoded(opcode: DwCfa, registers: &[u32]) -> Vec<u8> {
    let mut bytes = vec![opcode.0];
    registers.iter().for_each(|&register| bytes.unsigned(register));
    bytes
}

/// The first opcode takes `plain` as it is. If that is negative, the second takes `offset`, factored and signed.
fn with_offset([usual, signed]: [DwCfa; 2], registers: &[u32], plain: i64, offset: i64) -> Fallible<Vec<u8>> {
    let mut bytes = encoded(if plain < 0 { signed } else { usual }, registers);
    if plain < 0 {
        bytes.signed(factored(offset)?)
    } else {
        bytes.unsigned(plain as u64)
    }
    Ok(bytes)
}

fn saved_at(register: u32, offset: i64) -> Fallible<Vec<u8>> {
    let steps = factored(offset)?;
    if register < NEAR_REGISTERS && steps >= 0 {
        return with_offset([DwCfa(DW_CFA_offset.0 | register as u8); 2], &[], steps, offset);
    }
    with_offset([DW_CFA_offset_extended, DW_CFA_offset_extended_sf], &[register], steps, offset)
}

impl Assembler<'_> {
    /// `name` is what follows `.cfi_`.
    pub fn frame_directive(&mut self, name: &[u8], cursor: &mut Cursor) -> Fallible {
        let here = self.sections.here();
        match (name, self.frames.open.take()) {
            (b"startproc", None) => {
                self.frames.open = Some(Frame::new(here, self.input.origin, cursor.eat_word("simple")));
                Ok(())
            }
            (b"endproc", Some(frame)) if self.sections.index_of(frame.start) == self.sections.index_of(here) => {
                self.frames.closed.push(Frame { end: here, ..frame });
                Ok(())
            }
            (b"sections", open) => {
                (self.frames.open, self.frames.for_debugger, self.frames.not_for_unwinder) = (open, false, true);
                self.list(cursor, |this, cursor| {
                    match &*cursor.name()? {
                        b".debug_frame" => this.frames.for_debugger = true,
                        b".eh_frame" => this.frames.not_for_unwinder = false,
                        other => return Err(format!("frames cannot be described in `{}`", shown(other))),
                    }
                    Ok(())
                })
            }
            (_, None) => Err("this has no `.cfi_startproc`".to_owned()),
            (_, Some(mut frame)) => {
                let outcome = match name {
                    b"startproc" => Err("the frame before this has no `.cfi_endproc`".to_owned()),
                    _ if self.sections.index_of(frame.start) != self.sections.index_of(here) => {
                        Err("its `.cfi_startproc` is in another section".to_owned())
                    }
                    _ => self.describe_frame(&mut frame, name, cursor),
                };
                self.frames.open = Some(frame);
                outcome
            }
        }
    }

    fn describe_frame(&mut self, frame: &mut Frame, name: &[u8], cursor: &mut Cursor) -> Fallible {
        match name {
            b"signal_frame" => frame.common.is_signal = true,
            b"return_column" => frame.common.return_column = self.frame_register(cursor)?,
            b"personality" => frame.common.personality = self.pointer(cursor)?,
            b"lsda" => frame.language_data = self.pointer(cursor)?,
            _ => {
                let bytes = self.frame_operation(frame, name, cursor)?;
                let can_be_shared = !matches!(name, b"remember_state" | b"escape");
                frame.steps.push(Step { position: self.sections.here(), bytes, can_be_shared });
            }
        }
        Ok(())
    }

    fn frame_operation(&mut self, frame: &mut Frame, name: &[u8], cursor: &mut Cursor) -> Fallible<Vec<u8>> {
        let mut register_and_offset = || {
            let register = self.frame_register(cursor)?;
            cursor.expect(b',')?;
            Fallible::Ok((register, i64::from(self.number::<i32>(cursor, "an offset")?)))
        };
        match name {
            b"offset" => register_and_offset().and_then(|(register, offset)| saved_at(register, offset)),
            b"rel_offset" => {
                register_and_offset().and_then(|(register, offset)| saved_at(register, offset - frame.offset))
            }
            b"val_offset" => {
                let (register, offset) = register_and_offset()?;
                with_offset([DW_CFA_val_offset, DW_CFA_val_offset_sf], &[register], factored(offset)?, offset)
            }
            b"def_cfa" => {
                let (register, offset) = register_and_offset()?;
                frame.offset = offset;
                with_offset([DW_CFA_def_cfa, DW_CFA_def_cfa_sf], &[register], offset, offset)
            }
            b"def_cfa_offset" | b"adjust_cfa_offset" => {
                let base = if name == b"def_cfa_offset" { 0 } else { frame.offset };
                frame.offset = base + i64::from(self.number::<i32>(cursor, "an offset")?);
                with_offset([DW_CFA_def_cfa_offset, DW_CFA_def_cfa_offset_sf], &[], frame.offset, frame.offset)
            }
            b"def_cfa_register" => Ok(encoded(DW_CFA_def_cfa_register, &[self.frame_register(cursor)?])),
            b"register" => {
                let saved = self.frame_register(cursor)?;
                cursor.expect(b',')?;
                Ok(encoded(DW_CFA_register, &[saved, self.frame_register(cursor)?]))
            }
            b"remember_state" => {
                frame.encoding_cache.push(frame.offset);
                Ok(encoded(DW_CFA_remember_state, &[]))
            }
            b"restore_state" => {
                frame.offset = frame.encoding_cache.pop().ok_or("this has no `.cfi_remember_state`")?;
                Ok(encoded(DW_CFA_restore_state, &[]))
            }
            b"restore" | b"undefined" | b"same_value" | b"escape" => {
                let mut bytes = Vec::new();
                self.strict_list(cursor, |this, cursor| {
                    let is_zero = name == b"escape" && this.counts_as_zero(*cursor);
                    bytes.extend(match (name, if is_zero { 0 } else { this.frame_register(cursor)? }) {
                        (b"escape", byte) => vec![u8::try_from(byte).map_err(|_| format!("{byte} is not a byte"))?],
                        (b"undefined", register) => encoded(DW_CFA_undefined, &[register]),
                        (b"same_value", register) => encoded(DW_CFA_same_value, &[register]),
                        (_, register @ ..NEAR_REGISTERS) => vec![DW_CFA_restore.0 | register as u8],
                        (_, register) => encoded(DW_CFA_restore_extended, &[register]),
                    });
                    Ok(())
                })?;
                Ok(bytes)
            }
            _ => Err(format!("unknown directive `.cfi_{}`", shown(name))),
        }
    }

    /// DWARF numbers the integer registers, then the float ones, and the CSRs from 4096.
    fn frame_register(&mut self, cursor: &mut Cursor) -> Fallible<u32> {
        let mut ahead = *cursor;
        let word = ahead.word();
        let csr = || {
            self.forms.isa.csrs.iter().find(|csr| csr.name.as_bytes() == word).map(|csr| 4096 + u32::from(csr.number))
        };
        let is_name = word.first().is_some_and(u8::is_ascii_alphabetic);
        match is_name.then(|| self.forms.register(word).map(u32::from).or_else(csr)).flatten() {
            Some(number) => {
                *cursor = ahead;
                Ok(number)
            }
            None => self.number(cursor, "a register"),
        }
    }

    fn pointer(&mut self, cursor: &mut Cursor) -> Fallible<Option<Pointer>> {
        let encoding = DwEhPe(self.number(cursor, "an encoding")?);
        if encoding == DW_EH_PE_omit {
            return Ok(None);
        }
        let has_four_bytes = [DW_EH_PE_absptr, DW_EH_PE_udata4, DW_EH_PE_sdata4].contains(&encoding.format());
        if !has_four_bytes || ![DW_EH_PE_absptr, DW_EH_PE_pcrel].contains(&encoding.application()) {
            return Err(format!("the encoding {:#x} is not of an address or a distance in 4 bytes", encoding.0));
        }
        cursor.expect(b',')?;
        Ok(Some(Pointer { encoding, value: self.expression(cursor)? }))
    }
}
