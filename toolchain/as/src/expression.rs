//! Expressions. Constants are folded as they are read; what must wait for addresses becomes a nameless symbol.

use crate::assembler::Assembler;
use crate::sections::Distances;
use crate::source::{Cursor, shown};
use crate::symbols::{Definition, LocalLabel, SymbolId};
use crate::{Fallible, limits};

/// `plus - minus + offset`: the most that a relocation can express.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub offset: i64,
}

impl Value {
    pub fn number(offset: i64) -> Self {
        Self { offset, ..Self::default() }
    }

    pub fn symbol(symbol: SymbolId) -> Self {
        Self { plus: Some(symbol), ..Self::default() }
    }

    pub fn difference(plus: SymbolId, minus: SymbolId) -> Self {
        Self { plus: Some(plus), minus: Some(minus), offset: 0 }
    }

    pub fn constant(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.offset)
    }

    #[must_use]
    pub fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg() }
    }

    /// The sum, unless it has two symbols of one sign.
    pub fn sum(self, other: Self) -> Option<Self> {
        let one = |a: Option<SymbolId>, b: Option<SymbolId>| (a.is_none() || b.is_none()).then_some(a.or(b));
        let offset = self.offset.wrapping_add(other.offset);
        Some(Self { plus: one(self.plus, other.plus)?, minus: one(self.minus, other.minus)?, offset })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Or,
    And,
    Xor,
    OrNot,
    Add,
    Subtract,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Both,
    Either,
}

impl Operator {
    /// The operator that `text` begins with, its length and its rank. The ranks are not those of C.
    fn read(text: &[u8]) -> Option<(Self, usize, u8)> {
        Some(match text {
            [b'|', b'|', ..] => (Self::Either, 2, 1),
            [b'&', b'&', ..] => (Self::Both, 2, 2),
            [b'<', b'<', ..] => (Self::ShiftLeft, 2, 6),
            [b'>', b'>', ..] => (Self::ShiftRight, 2, 6),
            [b'=', b'=', ..] => (Self::Equal, 2, 3),
            [b'!', b'=', ..] | [b'<', b'>', ..] => (Self::NotEqual, 2, 3),
            [b'<', b'=', ..] => (Self::LessOrEqual, 2, 3),
            [b'>', b'=', ..] => (Self::GreaterOrEqual, 2, 3),
            [b'<', ..] => (Self::Less, 1, 3),
            [b'>', ..] => (Self::Greater, 1, 3),
            [b'+', ..] => (Self::Add, 1, 4),
            [b'-', ..] => (Self::Subtract, 1, 4),
            [b'|', ..] => (Self::Or, 1, 5),
            [b'&', ..] => (Self::And, 1, 5),
            [b'^', ..] => (Self::Xor, 1, 5),
            [b'!', ..] => (Self::OrNot, 1, 5),
            [b'*', ..] => (Self::Multiply, 1, 6),
            [b'/', ..] => (Self::Divide, 1, 6),
            [b'%', ..] => (Self::Remainder, 1, 6),
            _ => return None,
        })
    }

    pub fn compares(self) -> bool {
        use Operator::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }

    /// A comparison that holds gives -1, but `&&` and `||` give 1.
    pub fn apply(self, left: i64, right: i64) -> Fallible<i64> {
        let count = u32::try_from(right).unwrap_or(u32::MAX);
        Ok(match self {
            Self::Divide | Self::Remainder if right == 0 => return Err("division by zero".to_owned()),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::ShiftLeft => left.unbounded_shl(count),
            Self::ShiftRight => (left as u64).unbounded_shr(count) as i64,
            Self::Or => left | right,
            Self::And => left & right,
            Self::Xor => left ^ right,
            Self::OrNot => left | !right,
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Equal => -i64::from(left == right),
            Self::NotEqual => -i64::from(left != right),
            Self::Less => -i64::from(left < right),
            Self::LessOrEqual => -i64::from(left <= right),
            Self::Greater => -i64::from(left > right),
            Self::GreaterOrEqual => -i64::from(left >= right),
            Self::Both => i64::from(left != 0 && right != 0),
            Self::Either => i64::from(left != 0 || right != 0),
        })
    }
}

/// A number as C writes it, or in binary after `0b`.
pub fn integer(word: &[u8]) -> Option<u128> {
    let suffix = word.iter().rev().take_while(|byte| matches!(byte, b'u' | b'U' | b'l' | b'L')).count();
    let (digits, radix) = match &word[..word.len() - suffix] {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
        digits @ [b'0', ..] => (digits, 8),
        digits => (digits, 10),
    };
    // Most numbers are short enough not to overflow.
    if (1..=15).contains(&digits.len()) {
        let add_digit =
            |value: u64, &digit: &u8| Some(value * u64::from(radix) + u64::from(char::from(digit).to_digit(radix)?));
        return digits.iter().try_fold(0, add_digit).map(u128::from);
    }
    let add_digit = |value: u128, &digit: &u8| {
        value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    digits.iter().try_fold(0, add_digit).filter(|_| !digits.is_empty())
}

/// The number of a label such as `1:`.
pub fn label_number(digits: &[u8]) -> Option<u64> {
    digits.iter().all(u8::is_ascii_digit).then(|| str::from_utf8(digits).ok()?.parse().ok())?
}

impl Assembler<'_> {
    pub fn expression(&mut self, cursor: &mut Cursor) -> Fallible<Value> {
        self.operations(cursor, 0, 0)
    }

    /// `value` as a number, if what has been read so far decides it.
    pub fn known(&self, value: Value, distances: Distances) -> Option<i64> {
        value.constant().or_else(|| self.symbols.flatten(value, &self.sections, distances).ok()?.constant())
    }

    /// An expression whose value is needed at once.
    pub fn constant(&mut self, cursor: &mut Cursor) -> Fallible<i64> {
        let value = self.expression(cursor)?;
        self.demand(value, Distances::AsWritten)
    }

    pub fn demand(&self, value: Value, distances: Distances) -> Fallible<i64> {
        let flat = self.symbols.flatten(value, &self.sections, distances)?;
        flat.constant().ok_or_else(|| self.symbols.why_unknown(flat))
    }

    /// A constant that `what` must be, and that fits `T`.
    pub fn number<T: TryFrom<i64>>(&mut self, cursor: &mut Cursor, what: &str) -> Fallible<T> {
        let value = self.constant(cursor)?;
        T::try_from(value).map_err(|_| format!("{what} cannot be {value}"))
    }

    /// An operand, and the operations after it that rank above `floor`.
    fn operations(&mut self, cursor: &mut Cursor, floor: u8, depth: usize) -> Fallible<Value> {
        let mut left = self.term(cursor, depth)?;
        while let Some((operator, length, rank)) = Operator::read(cursor.rest()).filter(|&(.., rank)| rank > floor) {
            cursor.take(length);
            let right = self.operations(cursor, rank, depth + 1)?;
            left = self.combine(operator, left, right)?;
        }
        Ok(left)
    }

    fn combine(&mut self, operator: Operator, left: Value, right: Value) -> Fallible<Value> {
        let folded = match (operator, left.constant(), right.constant()) {
            (_, Some(left), Some(right)) => Some(Value::number(operator.apply(left, right)?)),
            (Operator::Add, ..) => left.sum(right),
            (Operator::Subtract, ..) => left.sum(right.negated()),
            _ => None,
        };
        let deferred = || Definition::Operation(Box::new((operator, left, right)));
        Ok(folded.unwrap_or_else(|| Value::symbol(self.symbols.nameless(deferred()))))
    }

    fn term(&mut self, cursor: &mut Cursor, depth: usize) -> Fallible<Value> {
        if depth > limits::EXPRESSION_DEPTH {
            return Err(format!("the expression is nested more than {} deep", limits::EXPRESSION_DEPTH));
        }
        match cursor.peek() {
            b'0'..=b'9' => self.numeral(cursor.word()),
            b'\'' => Ok(Value::number(cursor.character().into())),
            open @ (b'(' | b'[') => {
                cursor.take(1);
                let value = self.operations(cursor, 0, depth + 1)?;
                cursor.expect(if open == b'(' { b')' } else { b']' })?;
                Ok(value)
            }
            sign @ (b'-' | b'+' | b'~' | b'!') => {
                cursor.take(1);
                let value = self.term(cursor, depth + 1)?;
                match sign {
                    b'-' => Ok(value.negated()),
                    b'+' => Ok(value),
                    b'~' => self.combine(Operator::Xor, value, Value::number(-1)),
                    _ => Ok(self.combine(Operator::Equal, value, Value::number(0))?.negated()),
                }
            }
            _ => {
                let name = cursor.name().or_else(|_| cursor.expected("an expression"))?;
                self.symbols_read += 1;
                if *name == *b"." {
                    let number = self.sections.absolute_here().map(Value::number);
                    return Ok(number.unwrap_or_else(|| Value::symbol(self.label_here())));
                }
                let symbol = self.symbols.named(&name, self.input.origin);
                let Some(text) = self.symbols.formula(symbol) else { return Ok(self.symbols.value(symbol)) };
                self.input.charge(text.len(), 1)?;
                self.operations(&mut Cursor::new(&text), 0, depth + 1)
            }
        }
    }

    fn numeral(&mut self, word: &[u8]) -> Fallible<Value> {
        if let [digits @ .., suffix @ (b'b' | b'f' | b'$')] = word
            && let Some(number) = label_number(digits)
        {
            self.symbols_read += 1;
            let label = LocalLabel { number, is_dollar: *suffix == b'$' };
            let forward = *suffix == b'f' || label.is_dollar && !self.symbols.is_in_scope(label);
            return self.symbols.numbered(label, forward, self.input.origin).map(|id| self.symbols.value(id));
        }
        let value = integer(word).ok_or_else(|| format!("`{}` is not a number", shown(word)))?;
        let value = u64::try_from(value).map_err(|_| format!("`{}` does not fit in 64 bits", shown(word)))?;
        Ok(Value::number(value as i64))
    }
}
