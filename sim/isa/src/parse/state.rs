//! Hidden state: its declarations, and the elements of its arrays in behaviours.

use super::Parsed;
use super::behaviour::Builder;
use super::declaration::Parser;
use super::tokens::Token;
use crate::{Array, Binary, MAX_ELEMENTS, MAX_STATE, Node, State, Value};

impl<'a> Parser<'a, '_> {
    /// `state NAME [u64] [reset N]`, or `state NAME[LENGTH]`
    pub(super) fn state(&mut self) -> Parsed<()> {
        let name = self.tokens.name()?;
        if self.tokens.eat("[") {
            return self.array(name);
        }
        let is_wide = !self.tokens.at_line_end() && self.tokens.eat("u64");
        self.add_state(name, is_wide).map(drop)
    }

    fn check_unused(&self, name: Token<'a>) -> Parsed<()> {
        let words = self.isa.state[self.first_slot..].iter().map(|state| &state.name);
        let mut names = words.chain(self.isa.arrays[self.first_array..].iter().map(|array| &array.0));
        if names.any(|known| known == name.text) {
            name.error(format!("`{}` is declared already", name.text))
        } else {
            Ok(())
        }
    }

    pub(super) fn add_state(&mut self, name: Token<'a>, is_wide: bool) -> Parsed<u8> {
        let slot = self.isa.state.len();
        if slot + usize::from(is_wide) >= MAX_STATE {
            return name.error(format!("there are more than {MAX_STATE} words of state"));
        }
        self.check_unused(name)?;
        let has_reset = !self.tokens.at_line_end() && self.tokens.eat("reset");
        let reset = if has_reset { self.tokens.number_of(if is_wide { 64 } else { 32 })? } else { 0 };
        self.isa.state.push(State { name: name.text.to_owned(), reset: reset as u32, is_wide });
        let high = || State { name: format!("{}.high", name.text), reset: (reset >> 32) as u32, is_wide: false };
        self.isa.state.extend(is_wide.then(high));
        Ok(slot as u8)
    }

    fn array(&mut self, name: Token<'a>) -> Parsed<()> {
        self.check_unused(name)?;
        let (token, length) = (self.tokens.next, self.tokens.number()?);
        self.tokens.expect("]")?;
        let first = self.isa.elements() as u32;
        if !length.is_power_of_two() {
            return token.error("an array's length is a power of two, so that an index can wrap around");
        } else if length > MAX_ELEMENTS - first {
            return token.error(format!("all arrays together can have at most {MAX_ELEMENTS} words, which is 1 MiB"));
        }
        self.isa.arrays.push((name.text.to_owned(), Array { first, mask: length - 1 }));
        Ok(())
    }
}

impl<'a> Builder<'a, '_> {
    /// `[INDEX]` after the name of an array.
    pub(super) fn element(&mut self, name: Token<'a>) -> Parsed<(Array, Value)> {
        let Some(&(_, array)) = self.isa.arrays.iter().rfind(|array| array.0 == name.text) else {
            return name.error(format!("`{0}` is not an array; `state {0}[LENGTH]` declares one", name.text));
        };
        self.tokens.expect("[")?;
        let index = self.word_expression()?;
        self.tokens.expect("]").map(|()| (array, index))
    }

    /// What an element holds, after the assignments so far.
    pub(super) fn read_element(&mut self, array: Array, index: Value) -> Parsed<Value> {
        let mut value = self.pure(Node::ReadElement(array, index))?;
        for at in 0..self.deferred.len() {
            if let Node::WriteElement { array: written, index: other, value: then } = self.deferred[at]
                && written == array
            {
                let (difference, mask) = (self.word_op(Binary::Xor, index, other)?, self.constant(array.mask)?);
                let condition = self.word_op(Binary::And, difference, mask)?;
                value = self.pure(Node::Select { condition, then: value, otherwise: then })?;
            }
        }
        Ok(value)
    }

    /// `NAME[INDEX] = VALUE`, or `+=` and its kind.
    pub(super) fn assign_element(&mut self) -> Parsed<()> {
        let name = self.tokens.advance();
        let (array, index) = self.element(name)?;
        let mut value = self.assigned_value(|this| this.read_element(array, index))?;
        self.check_word(name, value)?;
        if let Some(condition) = self.guard {
            let otherwise = self.read_element(array, index)?;
            value = self.pure(Node::Select { condition, then: value, otherwise })?;
        }
        self.defer(Node::WriteElement { array, index, value })
    }
}
