//! The operands of Zcmp's pushes and pops: `{ra, s0-s2}, -16`.

use tickrv_isa::{Operand, register};

use super::operands::{Matched, Mismatch};
use crate::assembler::Assembler;
use crate::source::Cursor;

fn set_of(registers: &[register::Register]) -> u32 {
    registers.iter().fold(0, |set, register| set | 1 << register)
}

impl Assembler<'_> {
    pub(super) fn register_list<'t>(&self, operand: &Operand, cursor: &mut Cursor<'t>) -> Matched<'t, u32> {
        if !cursor.eat(b'{') {
            return Err(Mismatch::expected("a list of registers, such as `{ra, s0-s2}`", *cursor));
        }
        let longest = operand.range().1 as u32;
        let mut set = 0u32;
        loop {
            let is_numeric = cursor.peek() == b'x';
            let first = self.register(cursor, false)?;
            let last = if cursor.eat(b'-') { self.register(cursor, false)? } else { first };
            let range = (first..=last).fold(0, |range, number| range | 1 << number);
            // Between s1 and s2 lie the argument registers.
            let passed_over =
                if is_numeric { 0 } else { !(set_of(register::saved_by(longest)) | 1 << first | 1 << last) };
            set |= if range == 0 { u32::MAX } else { range & !passed_over };
            if cursor.eat(b'}') {
                break;
            } else if !cursor.eat(b',') {
                return Err(Mismatch::expected("`,` or `}`", *cursor));
            }
        }
        (0..=longest).find(|&list| set_of(register::saved_by(list)) == set).ok_or_else(|| {
            let rule =
                "a list has `ra`, then saved registers from `s0` on with none left out, and `s10` only with `s11`";
            Mismatch::other(rule.to_owned(), *cursor)
        })
    }

    /// The value of a size, which is written as the whole change of `sp`.
    pub(super) fn stack_size<'t>(&mut self, operand: &Operand, list: u32, cursor: &mut Cursor<'t>) -> Matched<'t, u32> {
        let written = self.immediate(cursor)?;
        let values = (0..=operand.range().1 as u32).step_by(1 << operand.shift);
        values.clone().find(|&value| written == i64::from(operand.stack_adjustment(list, value))).ok_or_else(|| {
            let allowed: Vec<String> = values.map(|value| operand.stack_adjustment(list, value).to_string()).collect();
            let allowed = allowed.join(", ");
            Mismatch::other(
                format!("{written} is out of range: with these registers it must be one of {allowed}"),
                *cursor,
            )
        })
    }
}
