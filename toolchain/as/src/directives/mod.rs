//! The table of directives.

mod data;
mod options;
mod padding;
mod sections;
mod symbols;

use object::elf;

use crate::assembler::Assembler;
use crate::source::{Cursor, shown};
use crate::{Fallible, Source};
pub use options::Attribute;

impl Assembler<'_> {
    pub fn directive(&mut self, name: &[u8], cursor: &mut Cursor) -> Fallible {
        match &name[1..] {
            b"byte" | b"dc.b" => self.integers(cursor, 1),
            b"2byte" | b"half" | b"hword" | b"short" | b"dc" | b"dc.w" => self.integers(cursor, 2),
            b"4byte" | b"word" | b"int" | b"long" | b"dc.l" | b"dc.a" => self.integers(cursor, 4),
            b"8byte" | b"dword" | b"quad" => self.integers(cursor, 8),
            b"octa" => self.numbers(cursor, 16, Self::wide_integer),
            b"dtprelword" => self.strict_list(cursor, Self::thread_offset),
            b"uleb128" => self.strict_list(cursor, |this, cursor| this.leb128(cursor, false)),
            b"sleb128" => self.strict_list(cursor, |this, cursor| this.leb128(cursor, true)),
            b"float" | b"single" | b"dc.s" => self.numbers(cursor, 4, |this, cursor| this.float(cursor, false)),
            b"double" | b"dc.d" => self.numbers(cursor, 8, |this, cursor| this.float(cursor, true)),
            b"ascii" => self.strings(cursor, 1, false),
            b"asciz" | b"string" | b"string8" => self.strings(cursor, 1, true),
            b"string16" => self.strings(cursor, 2, true),
            b"string32" => self.strings(cursor, 4, true),
            b"string64" => self.strings(cursor, 8, true),
            b"incbin" => self.binary_file(cursor),
            b"reloc" => self.relocation(cursor),
            b"insn" => self.raw_instruction(cursor),

            b"zero" | b"space" | b"skip" | b"ds.b" | b"dcb.b" => self.space(cursor, 1),
            b"ds" | b"ds.w" | b"dcb" | b"dcb.w" => self.space(cursor, 2),
            b"ds.l" | b"dcb.l" => self.space(cursor, 4),
            b"fill" => self.fill(cursor),
            b"org" => self.origin(cursor),
            b"nop" => self.instruction(b"nop", cursor),
            b"align" | b"p2align" => self.alignment(cursor, true, 1),
            b"p2alignw" => self.alignment(cursor, true, 2),
            b"p2alignl" => self.alignment(cursor, true, 4),
            b"balign" => self.alignment(cursor, false, 1),
            b"balignw" => self.alignment(cursor, false, 2),
            b"balignl" => self.alignment(cursor, false, 4),

            b"text" | b"data" | b"bss" => self.usual_section(name, cursor),
            b"section" | b"sect" => self.section(cursor, false),
            b"pushsection" => self.section(cursor, true),
            b"popsection" => self.pop_section(),
            b"previous" => self.previous_section(),
            b"subsection" => self.subsection(self.sections.index_of(self.sections.here()), cursor),
            b"struct" | b"offset" => self.absolute_section(cursor),
            b"ident" => self.identify(cursor),

            b"globl" | b"global" => self.bind(cursor, elf::STB_GLOBAL),
            b"local" => self.bind(cursor, elf::STB_LOCAL),
            b"weak" => self.bind(cursor, elf::STB_WEAK),
            b"internal" => self.set_visibility(cursor, elf::STV_INTERNAL),
            b"hidden" => self.set_visibility(cursor, elf::STV_HIDDEN),
            b"protected" => self.set_visibility(cursor, elf::STV_PROTECTED),
            b"variant_cc" => self.mark_variant_convention(cursor),
            b"type" => self.set_type(cursor),
            b"size" => self.set_size(cursor),
            b"set" | b"equ" => self.equate(cursor, true),
            b"equiv" => self.equate(cursor, false),
            b"eqv" => self.equate_to_formula(cursor),
            b"weakref" => self.weak_reference(cursor),
            b"comm" | b"common" => self.common(cursor, false),
            b"lcomm" => self.common(cursor, true),
            // Undefined symbols are external anyway, and without a table of significant addresses all are significant.
            b"extern" | b"addrsig_sym" => self.list(cursor, |_, cursor| cursor.name().map(|_| ())),
            b"addrsig" => Ok(()),

            b"option" => self.option(cursor),
            b"attribute" => self.attribute(cursor),
            b"file" => self.file(cursor),
            b"loc" => self.location(cursor),
            [b'c', b'f', b'i', b'_', rest @ ..] => self.frame_directive(rest, cursor),

            b"include" => self.find_file(cursor).and_then(|source| self.input.push_file(source)),
            b"macro" => self.define_macro(cursor),
            b"exitm" => self.exit_macro(),
            b"purgem" => self.list(cursor, |this, cursor| this.macros.purge(&cursor.name()?)),
            b"rept" | b"rep" => self.repeat(cursor),
            b"irp" => self.repeat_for_each(cursor, false),
            b"irpc" => self.repeat_for_each(cursor, true),
            b"endm" => Err("this has no `.macro`".to_owned()),
            b"endr" => Err("this has no `.rept`, `.irp` or `.irpc`".to_owned()),
            b"altmacro" | b"noaltmacro" => {
                self.macros.alternate = name == b".altmacro";
                Ok(())
            }
            b"end" => {
                self.input.stopped = true;
                Ok(())
            }

            b"err" | b"error" => Err(message(name, cursor)?),
            b"warning" => message(name, cursor).map(|text| self.warn(text, self.input.origin)),
            b"print" => cursor.string().map(|text| self.printed.extend(text.into_iter().chain([b'\n']))),
            // These shape a listing or stabs, and there are none.
            b"func" | b"endfunc" | b"list" | b"nolist" | b"title" | b"sbttl" | b"psize" | b"eject" => {
                cursor.take_rest();
                Ok(())
            }
            _ => self.conditional(name, cursor).unwrap_or_else(|| Err(format!("unknown directive `{}`", shown(name)))),
        }
    }

    /// Any number of items, with commas between them. An item follows every comma, even if it is empty.
    pub fn strict_list(
        &mut self,
        cursor: &mut Cursor,
        mut item: impl FnMut(&mut Self, &mut Cursor) -> Fallible,
    ) -> Fallible {
        let mut more = !cursor.at_end();
        while more {
            item(self, cursor)?;
            more = cursor.eat(b',');
        }
        Ok(())
    }

    /// Numbers of `size` bytes each.
    fn numbers(
        &mut self,
        cursor: &mut Cursor,
        size: usize,
        item: impl Fn(&mut Self, &mut Cursor) -> Fallible,
    ) -> Fallible {
        self.strict_list(cursor, |this, cursor| match this.counts_as_zero(*cursor) {
            true => this.data(&[0; 16][..size]),
            false => item(this, cursor),
        })
    }

    /// Whether an operand is missing here, for which GNU as takes 0.
    pub fn counts_as_zero(&mut self, cursor: Cursor) -> bool {
        let is_missing = matches!(cursor.peek(), b',' | 0);
        if is_missing {
            self.warn("an operand is missing beside a comma, and counts as 0".to_owned(), self.input.origin);
        }
        is_missing
    }

    /// Any number of items, each of which a comma may follow.
    pub fn list(&mut self, cursor: &mut Cursor, mut item: impl FnMut(&mut Self, &mut Cursor) -> Fallible) -> Fallible {
        while !cursor.at_end() {
            item(self, cursor)?;
            if !cursor.eat(b',') {
                break;
            }
        }
        Ok(())
    }

    /// A constant after a comma, either of which may be left out.
    fn optional_constant(&mut self, cursor: &mut Cursor) -> Fallible<Option<i64>> {
        (cursor.eat(b',') && !matches!(cursor.peek(), b',' | 0)).then(|| self.constant(cursor)).transpose()
    }

    fn find_file(&mut self, cursor: &mut Cursor) -> Fallible<Source> {
        (self.files)(&cursor.text()?, self.input.stored_name()).or_else(|error| self.input.stop(error.to_string()))
    }
}

fn message(directive: &[u8], cursor: &mut Cursor) -> Fallible<String> {
    if cursor.at_end() { Ok(format!("`{}` was reached", shown(directive))) } else { cursor.text() }
}
