//! Alignment, and other runs of bytes whose length may depend on addresses.

use object::elf;

use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::{Content, Distances, Fill, FixupKind, Variable};
use crate::source::Cursor;

const MOST_ALIGNMENT_BITS: i64 = 31;

impl Assembler<'_> {
    fn repeated(&mut self, count: Value, pattern: &[u8]) -> Fallible {
        self.begin(Content::Data);
        match self.known(count, Distances::AsWritten) {
            Some(count @ ..0) => Err(format!("the count is negative: {count}")),
            Some(count) => self.sections.append(pattern, count as u64),
            None => {
                self.sections.add_fragment(Variable::Space { count, pattern: pattern.into() }, self.input.origin);
                Ok(())
            }
        }
    }

    /// `.space COUNT[, VALUE]`, where each item has `size` bytes.
    pub(super) fn space(&mut self, cursor: &mut Cursor, size: u8) -> Fallible {
        let count = self.expression(cursor)?;
        let value = self.optional_constant(cursor)?.unwrap_or(0);
        self.warn_if_cut(value, size, self.input.origin);
        self.repeated(count, &value.to_le_bytes()[..size.into()])
    }

    /// `.fill COUNT[, SIZE[, VALUE]]`, of whose value only 4 bytes count.
    pub(super) fn fill(&mut self, cursor: &mut Cursor) -> Fallible {
        let count = self.expression(cursor)?;
        let size = match cursor.eat(b',') {
            true if self.counts_as_zero(*cursor) => 0,
            true => self.constant(cursor)?,
            false => 1,
        };
        let bytes = u64::from(self.optional_constant(cursor)?.unwrap_or(0) as u32).to_le_bytes();
        let pattern = usize::try_from(size).ok().and_then(|size| bytes.get(..size));
        self.repeated(count, pattern.ok_or_else(|| format!("the size must be from 0 to 8, not {size}"))?)
    }

    pub(super) fn origin(&mut self, cursor: &mut Cursor) -> Fallible {
        let target = self.expression(cursor)?;
        let fill = self.optional_constant(cursor)?.unwrap_or(0) as u8;
        self.advance_to(target, fill)
    }

    pub(super) fn advance_to(&mut self, target: Value, fill: u8) -> Fallible {
        if let Some(here) = self.sections.absolute_here() {
            let distance = self.demand(target, Distances::AsWritten)?.wrapping_sub(here);
            return self.repeated(Value::number(distance), &[fill]);
        }
        self.sections.add_fragment(Variable::Advance { target, fill }, self.input.origin);
        Ok(())
    }

    /// `.balign BYTES[, FILL[, MOST]]`, or with a power of two if `in_bits`. The fill has `width` bytes.
    pub(super) fn alignment(&mut self, cursor: &mut Cursor, in_bits: bool, width: u8) -> Fallible {
        let alignment = match if cursor.at_end() { 0 } else { self.constant(cursor)? } {
            bits @ 0..=MOST_ALIGNMENT_BITS if in_bits => 1 << bits,
            bits if in_bits => return Err(format!("this takes a power of two from 0 to 31, not {bits}")),
            bytes => checked_alignment(bytes)?,
        };
        let fill = self.optional_constant(cursor)?.map(|value| Fill::Pattern { value: value as u32, width });
        let most = self.optional_constant(cursor)?.and_then(|most| u32::try_from(most).ok()).filter(|&most| most > 0);
        self.align(alignment, fill, most.unwrap_or(u32::MAX))
    }

    pub fn align(&mut self, alignment: u32, fill: Option<Fill>, most: u32) -> Fallible {
        if let Some(here) = self.sections.absolute_here() {
            let padding = (here as u32).wrapping_neg() % alignment;
            return self.sections.append(&[0], if padding <= most { padding.into() } else { 0 });
        }
        let here = self.sections.here();
        let section = self.sections.section();
        section.alignment = section.alignment.max(alignment);
        let starts_section = here.fragments == 0 && section.subsections[&0] == here.subsection;
        let fill = match fill {
            _ if alignment == 1 => return Ok(()),
            None if section.is_code() && section.has_bytes() => return self.align_code(alignment, most),
            None if starts_section && most == u32::MAX => {
                return self.sections.append(&[0], (here.offset.wrapping_neg() % alignment).into());
            }
            fill => fill.unwrap_or(Fill::Pattern { value: 0, width: 1 }),
        };
        self.begin(Content::Data);
        self.sections.add_fragment(Variable::Align { alignment, fill, most }, self.input.origin);
        Ok(())
    }

    fn align_code(&mut self, alignment: u32, most: u32) -> Fallible {
        let shortest = if self.arch().compressed { 2 } else { 4 };
        if alignment <= shortest {
            return Ok(());
        }
        self.begin(Content::Code(self.mode.arch));
        if !self.mode.relax {
            self.sections.add_fragment(Variable::Align { alignment, fill: Fill::Nops, most }, self.input.origin);
            return Ok(());
        }
        // Only the linker will know the address, so it gets as many bytes as it could need, and removes the rest.
        let length = alignment - shortest;
        self.sections.add_fixup(FixupKind::Raw(elf::R_RISCV_ALIGN), Value::number(length.into()), self.input.origin);
        for (nop, times) in self.forms.nops(length) {
            self.sections.append(&nop, times.into())?;
        }
        self.sections.end_run(self.mode.relax);
        Ok(())
    }
}

pub(super) fn checked_alignment(bytes: i64) -> Fallible<u32> {
    let alignment = u32::try_from(bytes).ok().map(|bytes| bytes.max(1)).filter(|bytes| bytes.is_power_of_two());
    alignment.ok_or_else(|| format!("an alignment must be a power of two, not {bytes}"))
}
