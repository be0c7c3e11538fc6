//! The words for which a comparison with a number holds, so that two such tests can become one.

use crate::*;

/// The words from `first` to `first + span`, wrapping round. It never holds all of them.
#[derive(Clone, Copy)]
pub struct Interval {
    pub value: Value,
    pub first: u32,
    pub span: u32,
}

impl Interval {
    /// Where `condition` is true, or false if `holds` is not set.
    pub fn of(f: &Function, condition: Value, holds: bool) -> Option<Self> {
        let (cond, value, number) = f.as_compare(condition).filter(|it| f.ty(it.1) == Type::I32)?;
        let (number, least) = (f.bits(number)? as u32, if cond.is_signed() { 1 << 31 } else { 0 });
        let (first, end) = match cond.unsigned() {
            Cond::Eq => (number, number.wrapping_add(1)),
            Cond::Ne => (number.wrapping_add(1), number),
            Cond::ULt => (least, number),
            Cond::ULe => (least, number.wrapping_add(1)),
            Cond::UGt => (number.wrapping_add(1), least),
            _ => (number, least),
        };
        let (value, added) = f.as_binary_imm(value, Binary::Add).unwrap_or((value, 0));
        let own =
            Self { value, first: first.wrapping_sub(added as u32), span: end.wrapping_sub(first).checked_sub(1)? };
        Some(if holds { own } else { own.complement() })
    }

    pub fn complement(self) -> Self {
        Self { first: self.first.wrapping_add(self.span).wrapping_add(1), span: u32::MAX - 1 - self.span, ..self }
    }

    /// The words in both, if they are one interval of one value.
    pub fn meet(self, other: Self) -> Option<Self> {
        let from_start_of = |a: Self, b: Self| {
            let room = b.span.checked_sub(a.first.wrapping_sub(b.first))?;
            Some(Self { span: a.span.min(room), ..a })
        };
        match (from_start_of(self, other), from_start_of(other, self)) {
            _ if self.value != other.value => None,
            (Some(both), Some(_)) => (self.first == other.first).then_some(both),
            (one, another) => one.or(another),
        }
    }

    /// A test that `value + addend` stands in `cond` to a number, as `(addend, cond, number)`.
    pub fn test(self) -> (i64, Cond, i64) {
        let (inner, cond) = if self.span < 1 << 31 { (self, Cond::ULt) } else { (self.complement(), Cond::UGe) };
        (inner.first.wrapping_neg().into(), cond, i64::from(inner.span) + 1)
    }
}
