//! Defining symbols, and giving them attributes.

use object::elf::{self, SymbolBind, SymbolVisibility};

use super::padding::checked_alignment;
use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::Distances;
use crate::source::{Cursor, shown};
use crate::symbols::{Definition, SymbolId};

const VISIBILITY_MASK: u8 = 3;
const VARIANT_CONVENTION: u8 = 0x80;

impl Assembler<'_> {
    fn symbol(&mut self, cursor: &mut Cursor) -> Fallible<SymbolId> {
        Ok(self.symbols.named(&cursor.name()?, self.input.origin))
    }

    pub(super) fn bind(&mut self, cursor: &mut Cursor, binding: SymbolBind) -> Fallible {
        if cursor.at_end() {
            return cursor.expected("a name");
        }
        self.list(cursor, |this, cursor| {
            let id = this.symbol(cursor)?;
            if !this.symbols[id].is_weak() || binding != elf::STB_GLOBAL {
                this.symbols[id].binding = Some(binding);
            }
            Ok(())
        })
    }

    pub(super) fn set_visibility(&mut self, cursor: &mut Cursor, visibility: SymbolVisibility) -> Fallible {
        self.list(cursor, |this, cursor| {
            let id = this.symbol(cursor)?;
            this.symbols[id].other = this.symbols[id].other & !VISIBILITY_MASK | visibility.0;
            Ok(())
        })
    }

    pub(super) fn mark_variant_convention(&mut self, cursor: &mut Cursor) -> Fallible {
        self.symbol(cursor).map(|id| self.symbols[id].other |= VARIANT_CONVENTION)
    }

    pub(super) fn set_type(&mut self, cursor: &mut Cursor) -> Fallible {
        let id = self.symbol(cursor)?;
        cursor.eat(b',');
        _ = cursor.eat(b'@') || cursor.eat(b'%');
        self.symbols[id].kind = match &*cursor.name()? {
            b"function" | b"STT_FUNC" => elf::STT_FUNC,
            b"object" | b"STT_OBJECT" | b"common" | b"STT_COMMON" => elf::STT_OBJECT,
            b"tls_object" | b"STT_TLS" => elf::STT_TLS,
            b"notype" | b"STT_NOTYPE" => elf::STT_NOTYPE,
            b"gnu_indirect_function" | b"STT_GNU_IFUNC" => elf::STT_GNU_IFUNC,
            b"gnu_unique_object" => {
                self.symbols[id].binding = Some(elf::STB_GNU_UNIQUE);
                elf::STT_OBJECT
            }
            other => return Err(format!("unknown symbol type `{}`", shown(other))),
        };
        Ok(())
    }

    pub(super) fn set_size(&mut self, cursor: &mut Cursor) -> Fallible {
        let id = self.symbol(cursor)?;
        cursor.expect(b',')?;
        let size = self.expression(cursor)?;
        self.symbols.sizes.insert(id, (size, self.input.origin));
        Ok(())
    }

    pub(super) fn equate(&mut self, cursor: &mut Cursor, variable: bool) -> Fallible {
        let name = cursor.name()?;
        cursor.expect(b',')?;
        let value = self.expression(cursor)?;
        self.assign(&name, value, variable)
    }

    pub fn assign(&mut self, name: &[u8], value: Value, variable: bool) -> Fallible {
        if name == b"." {
            return self.advance_to(value, 0);
        }
        // Working it out now keeps a counter that is stepped many times from becoming a long chain.
        let settled = |flat: &Value| [flat.plus, flat.minus].iter().flatten().all(|&id| self.symbols[id].is_defined());
        let waits = [value.plus, value.minus].iter().flatten().any(|&id| !self.symbols[id].is_defined());
        let flat = self.symbols.flatten(value, &self.sections, Distances::AsWritten).ok().filter(settled);
        let definition = Definition::Equal(flat.filter(|_| !waits).unwrap_or(value));
        let id = self.symbols.define(name, definition, self.input.origin)?;
        self.symbols[id].variable = variable;
        Ok(())
    }

    pub(super) fn equate_to_formula(&mut self, cursor: &mut Cursor) -> Fallible {
        let name = cursor.name()?;
        cursor.expect(b',')?;
        self.define_formula(&name, cursor)
    }

    pub fn define_formula(&mut self, name: &[u8], cursor: &mut Cursor) -> Fallible {
        let text = cursor.rest();
        let value = self.expression(cursor)?;
        cursor.expect_end()?;
        let id = self.symbols.define(name, Definition::Equal(value), self.input.origin)?;
        self.symbols.set_formula(id, text);
        Ok(())
    }

    /// `.weakref ALIAS, TARGET`: the target is weak unless something else defines it or binds it.
    pub(super) fn weak_reference(&mut self, cursor: &mut Cursor) -> Fallible {
        let alias = cursor.name()?;
        cursor.expect(b',')?;
        let target = self.symbol(cursor)?;
        let id = self.symbols.define(&alias, Definition::Equal(Value::symbol(target)), self.input.origin)?;
        self.symbols[id].superseded = true;
        self.symbols.weak_references.push(id);
        Ok(())
    }

    /// `.comm NAME, SIZE[, ALIGNMENT]`. A local one lies after all else in `.bss`.
    pub(super) fn common(&mut self, cursor: &mut Cursor, local: bool) -> Fallible {
        let name = cursor.name()?;
        cursor.expect(b',')?;
        let size: u32 = self.number(cursor, "a size")?;
        let alignment =
            self.optional_constant(cursor)?.filter(|&bytes| bytes != 0).map(checked_alignment).transpose()?;
        let id = self.symbols.named(&name, self.input.origin);
        let definition = if local || self.symbols[id].binding == Some(elf::STB_LOCAL) {
            let natural = if local { 1 << size.clamp(1, 8).ilog2() } else { 1 };
            let section = self.section_named(".bss", "")?;
            self.in_section(section, 1, |this| {
                this.align(alignment.unwrap_or(natural), None, u32::MAX)?;
                let position = this.sections.here();
                this.sections.append(&[0], size.into()).map(|()| Definition::Label(position))
            })?
        } else if matches!(self.symbols[id].definition, Definition::Common { size: first, .. } if first == size) {
            return Ok(());
        } else {
            Definition::Common { size, alignment: alignment.unwrap_or(size.min(16).next_power_of_two()) }
        };
        let id = self.symbols.define(&name, definition, self.input.origin)?;
        self.symbols[id].kind = elf::STT_OBJECT;
        self.symbols.sizes.insert(id, (Value::number(size.into()), self.input.origin));
        Ok(())
    }
}
