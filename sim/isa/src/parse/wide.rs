//! The types of values, and 64-bit integer arithmetic. That is broken into words here, so no engine needs any.

use super::Parsed;
use super::behaviour::Builder;
use super::tokens::Token;
use crate::{Binary, Node, OperandKind, Precision, Size, Value, Wide};

impl<'a> Builder<'a, '_> {
    pub fn is_wide(&self, value: Value) -> bool {
        match self.nodes[usize::from(value)] {
            Node::Read(index) => {
                self.operands.get(usize::from(index)).is_some_and(|it| it.kind == OperandKind::FloatRegister)
            }
            Node::Wide(op, ..) => op.gives_wide(),
            Node::Float { op, precision, .. } => op.gives_float() && precision == Precision::Double,
            Node::Load { size, .. } => size == Size::Double,
            _ => false,
        }
    }

    pub fn check_word(&self, place: Token<'a>, value: Value) -> Parsed<()> {
        match self.is_wide(value) {
            true => place.error("this needs a word, and the value has 64 bits: `low(x)` and `high(x)` give its words"),
            false => Ok(()),
        }
    }

    /// `value` with the wanted width. Only a number that no sign could be meant by changes its width unasked.
    pub fn of_width(&mut self, place: Token<'a>, value: Value, is_wide: bool) -> Parsed<Value> {
        match self.nodes[usize::from(value)] {
            _ if !is_wide => self.check_word(place, value).map(|()| value),
            _ if self.is_wide(value) => Ok(value),
            Node::Constant(number @ ..=0x7fff_ffff) if !self.is_float(value) => self.wide_constant(number.into()),
            _ if self.is_float(value) => place.error("this needs a double: write `1.5d`, or convert with `f32_to_f64`"),
            _ => place.error("this needs 64 bits, and the value is a word: `u64(x)` and `i64(x)` extend it"),
        }
    }

    /// Gives the values one width, and says whether that is 64 bits.
    pub fn unify(&mut self, place: Token<'a>, values: &mut [Value]) -> Parsed<bool> {
        let is_wide = values.iter().any(|&value| self.is_wide(value));
        for value in values {
            *value = self.of_width(place, *value, is_wide)?;
        }
        Ok(is_wide)
    }

    pub fn wide_constant(&mut self, number: u64) -> Parsed<Value> {
        let (high, low) = (self.constant((number >> 32) as u32)?, self.constant(number as u32)?);
        self.wide(Wide::Join, high, low)
    }

    pub fn wide(&mut self, op: Wide, a: Value, b: Value) -> Parsed<Value> {
        match (op, self.nodes[usize::from(a)]) {
            (Wide::High, Node::Wide(Wide::Join, high, _)) => Ok(high),
            (Wide::High, Node::Wide(Wide::Box, ..)) => self.constant(u32::MAX),
            (Wide::Low, Node::Wide(Wide::Join | Wide::Box, _, low)) | (Wide::Unbox, Node::Wide(Wide::Box, _, low)) => {
                Ok(low)
            }
            _ => self.pure(Node::Wide(op, a, b)),
        }
    }

    /// The high word and the low one.
    pub fn halves(&mut self, value: Value) -> Parsed<(Value, Value)> {
        Ok((self.wide(Wide::High, value, value)?, self.wide(Wide::Low, value, value)?))
    }

    /// A choice between two values of one width.
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Parsed<Value> {
        if !self.is_wide(then) {
            return self.pure(Node::Select { condition, then, otherwise });
        }
        let (then, otherwise) = (self.halves(then)?, self.halves(otherwise)?);
        let (high, low) = (self.select(condition, then.0, otherwise.0)?, self.select(condition, then.1, otherwise.1)?);
        self.wide(Wide::Join, high, low)
    }

    /// An operator or a function of two values, of either width.
    pub fn typed_op(&mut self, place: Token<'a>, op: Binary, a: Value, b: Value) -> Parsed<Value> {
        use Binary::*;
        if matches!(op, ShiftLeft | ShiftRight | ShiftRightSigned) {
            self.check_word(place, b)?;
            return if self.is_wide(a) { self.wide_shift(op, a, b) } else { self.word_op(op, a, b) };
        }
        let mut both = [a, b];
        if !self.unify(place, &mut both)? {
            return self.word_op(op, a, b);
        }
        let [a, b] = both;
        match op {
            CopySign => return self.wide(Wide::CopySign, a, b),
            XorSign => return self.wide(Wide::XorSign, a, b),
            Min | Max | MinSigned | MaxSigned => {
                let is_less = self.typed_op(place, if matches!(op, Min | Max) { Less } else { LessSigned }, a, b)?;
                return if matches!(op, Min | MinSigned) {
                    self.select(is_less, a, b)
                } else {
                    self.select(is_less, b, a)
                };
            }
            _ => {}
        }
        let ((a_high, a_low), (b_high, b_low)) = (self.halves(a)?, self.halves(b)?);
        let unsigned = match op {
            LessSigned => Less,
            LessOrEqualSigned => LessOrEqual,
            _ => op,
        };
        let low = self.word_op(unsigned, a_low, b_low)?;
        let high = match op {
            And | Or | Xor => self.word_op(op, a_high, b_high)?,
            Add | Subtract => {
                let carry = if op == Add { self.word_op(Less, low, a_low)? } else { self.word_op(Less, a_low, b_low)? };
                let high = self.word_op(op, a_high, b_high)?;
                self.word_op(op, high, carry)?
            }
            Multiply => {
                let crossed = (self.word_op(Multiply, a_high, b_low)?, self.word_op(Multiply, a_low, b_high)?);
                let (sum, carry) =
                    (self.word_op(Add, crossed.0, crossed.1)?, self.word_op(MultiplyHigh, a_low, b_low)?);
                self.word_op(Add, sum, carry)?
            }
            _ if op.is_comparison() => {
                let (is_tied, high) = (self.word_op(Equal, a_high, b_high)?, self.word_op(op, a_high, b_high)?);
                return self.select(is_tied, low, high);
            }
            _ => return place.error(format!("`{}` takes words, and not 64-bit values", place.text)),
        };
        self.wide(Wide::Join, high, low)
    }

    /// By the low six bits of `count`.
    fn wide_shift(&mut self, op: Binary, value: Value, count: Value) -> Parsed<Value> {
        use Binary::*;
        let (high, low) = self.halves(value)?;
        // Bits leave the near word and enter the far one.
        let (near, far, forwards, backwards) =
            if op == ShiftLeft { (low, high, ShiftLeft, ShiftRight) } else { (high, low, ShiftRight, ShiftLeft) };
        let (one, last, word) = (self.constant(1)?, self.constant(31)?, self.constant(32)?);
        // Two shifts, since a count of 0 must pass nothing on.
        let (started, rest) = (self.word_op(backwards, near, one)?, self.word_op(Xor, count, last)?);
        let (passed, kept) = (self.word_op(backwards, started, rest)?, self.word_op(forwards, far, count)?);
        let (new_far, new_near) = (self.word_op(Or, kept, passed)?, self.word_op(op, near, count)?);
        let fill = if op == ShiftRightSigned { self.word_op(op, near, last)? } else { self.constant(0)? };
        let is_long = self.word_op(And, count, word)?;
        let (far, near) = (self.select(is_long, new_near, new_far)?, self.select(is_long, fill, new_near)?);
        if op == ShiftLeft { self.wide(Wide::Join, far, near) } else { self.wide(Wide::Join, near, far) }
    }

    /// `join`, `high`, `low`, `u64` or `i64`, if `name` is one of them.
    pub fn conversion(&mut self, name: Token<'a>) -> Parsed<Option<Value>> {
        Ok(Some(match name.text {
            "high" | "low" => {
                let value = match self.whole_register()? {
                    Some(register) => register,
                    None => self.arguments(name, 1)?[0],
                };
                let value = self.of_width(name, value, true)?;
                self.wide(if name.text == "high" { Wide::High } else { Wide::Low }, value, value)?
            }
            "join" => {
                let [high, low, _] = self.word_arguments(name, 2)?;
                self.wide(Wide::Join, high, low)?
            }
            "u64" | "i64" => {
                let ([low, ..], last) = (self.word_arguments(name, 1)?, self.constant(31)?);
                let high = if name.text == "u64" {
                    self.constant(0)?
                } else {
                    self.word_op(Binary::ShiftRightSigned, low, last)?
                };
                self.wide(Wide::Join, high, low)?
            }
            _ => return Ok(None),
        }))
    }
}
