//! Comparisons, and the selects and branches that read them.

use super::Simplifier;
use crate::analysis::interval::Interval;
use crate::analysis::known::signed;
use crate::*;
use Binary::*;
use Cond::*;

impl Simplifier<'_> {
    pub fn compare_rules(&mut self, cond: Cond, a: Value, b: Value) -> Option<Value> {
        if cond.is_float() {
            let (a, b) = self.both_single(a, b)?;
            return Some(rule("compare-as-singles", self.compare(cond, a, b)));
        }
        if self.f.bits(a).is_some() {
            return Some(rule("compare-number-right", self.compare(cond.swapped(), b, a)));
        }
        if let Some(holds) = self.decide(cond, a, b) {
            return Some(rule("compare-decided", self.f.i32(holds.into())));
        }
        let (x, y) = (self.known(a), self.known(b));
        if self.f.ty(a) == Type::I64 && (x.sign_bits.min(y.sign_bits) > 32 || (x.ones | y.ones) >> 32 == 0) {
            let cond = if x.sign_bits.min(y.sign_bits) > 32 { cond } else { cond.unsigned() };
            let (a, b) = (self.unary(Unary::Trunc, Type::I32, a), self.unary(Unary::Trunc, Type::I32, b));
            return Some(rule("compare-as-words", self.compare(cond, a, b)));
        }
        self.compare_with_number(cond, a, self.f.int(b)?)
    }

    fn decide(&mut self, cond: Cond, a: Value, b: Value) -> Option<bool> {
        let ((a_base, a_offset), (b_base, b_offset)) = (self.f.base_and_offset(a), self.f.base_and_offset(b));
        let is_exact = |value: Value, base: Value| value == base || self.f[value].flags.no_signed_wrap;
        let is_equality = matches!(cond, Eq | Ne);
        if a_base == b_base && (is_equality || cond.is_signed() && is_exact(a, a_base) && is_exact(b, b_base)) {
            let (a, b) = (self.number(self.f.ty(a), a_offset), self.number(self.f.ty(a), b_offset));
            return rule("compare-offsets", self.facts.decide_plain(self.f, cond, a, b));
        }
        // An object of this module is not at address zero; a symbol from a linker script may be.
        let is_object = match self.f[a].op {
            Op::Addr(symbol, offset) => {
                self.module[symbol].is_final() && self.module[symbol].section.is_none() && offset >= 0
            }
            Op::SlotAddr(_, offset) => offset >= 0,
            _ => false,
        };
        if is_equality && is_object && self.f.bits(b) == Some(0) {
            return Some(rule("object-is-not-null", cond == Ne));
        }
        let is_inside = |base: Value, offset: i64| {
            self.f.object_size(self.module, base).is_some_and(|size| (0..=size.into()).contains(&offset))
        };
        if a_base == b_base && !cond.is_signed() && is_inside(a_base, a_offset) && is_inside(b_base, b_offset) {
            let (a, b) = (self.number(Type::I32, a_offset), self.number(Type::I32, b_offset));
            return rule("compare-within-object", self.facts.decide_plain(self.f, cond, a, b));
        }
        self.facts.decide(cond, (a, self.range(a)), (b, self.range(b)))
    }

    fn compare_with_number(&mut self, cond: Cond, a: Value, number: i64) -> Option<Value> {
        let ty = self.f.ty(a);
        // Zero is in a register already.
        let with_zero = match (cond, number) {
            (SLt, 1) => Some(SLe),
            (SGe, 1) => Some(SGt),
            (SGt, -1) => Some(SGe),
            (SLe, -1) => Some(SLt),
            (ULt, 1) | (ULe, 0) => Some(Eq),
            (UGe, 1) | (UGt, 0) => Some(Ne),
            _ => None,
        };
        if let Some(cond) = with_zero {
            return Some(rule("compare-with-zero", self.compare_imm(cond, a, 0)));
        }
        if !matches!(cond, Eq | Ne) {
            return None;
        }
        let (bits, ones) = (number as u64 & ty.mask(), self.known(a).ones);
        if bits & !ones != 0 {
            return Some(rule("equal-to-impossible-bits", self.f.i32((cond == Ne).into())));
        }
        if bits == ones && ones.is_power_of_two() {
            return Some(rule("equal-to-only-bit", self.compare_imm(cond.negated()?, a, 0)));
        }
        if ones == 1 && ty == Type::I32 {
            return Some(rule("test-of-flag", if cond == Ne { a } else { self.opposite(a)? }));
        }
        let alone = self.has_one_use(a);
        Some(match (&self.f[a].op, &self.f[a].args[..]) {
            (Op::Binary(Sub | Xor), &[x, y]) if number == 0 && alone => {
                rule("difference-is-zero", self.compare(cond, x, y))
            }
            (&Op::Binary(op @ (Add | Xor)), &[x, y]) if alone && let Some(y) = self.f.int(y) => rule(
                "equal-through-number",
                self.compare_imm(cond, x, if op == Add { number.wrapping_sub(y) } else { number ^ y }),
            ),
            (Op::Binary(And), &[x, mask]) if number == 0 && alone && ty == Type::I32 => {
                let mask = self.f.bits(mask).filter(|&mask| !fits_immediate(signed(ty, mask)))? as u32;
                rule("test-large-mask", self.test_large_mask(cond, x, mask)?)
            }
            (Op::Binary(SRem), &[x, y])
                if number == 0
                    && let Some(y) = self.f.int(y).filter(|&y| y > 0 && y & (y - 1) == 0) =>
            {
                let low = self.binary_imm(And, x, y - 1);
                rule("remainder-is-zero", self.compare_imm(cond, low, 0))
            }
            (Op::Select, &[condition, x, y]) if self.f.bits(x).is_some() && self.f.bits(y).is_some() => {
                let (x, y) = (self.compare_imm(cond, x, number), self.compare_imm(cond, y, number));
                rule("compare-of-select", self.emit(Op::Select, Type::I32, Flags::NONE, &[condition, x, y]))
            }
            _ => return None,
        })
    }

    /// Tests bits with a shift, which needs no mask in a register.
    fn test_large_mask(&mut self, cond: Cond, x: Value, mask: u32) -> Option<Value> {
        let (above, below) = (mask.leading_zeros(), mask.trailing_zeros());
        let (op, count, cond) = match mask.count_ones() {
            1 => (Shl, above, if cond == Eq { SGe } else { SLt }),
            ones if ones + above == 32 => (Shl, above, cond),
            ones if ones + below == 32 => (LShr, below, cond),
            _ => return None,
        };
        let shifted = self.binary_imm(op, x, count.into());
        Some(self.compare_imm(cond, shifted, 0))
    }

    /// Both or either of two tests of one value, as one test.
    pub fn merge_tests(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let both =
            Interval::of(self.f, a, op == And)?.meet(Interval::of(self.f, b, op == And)?).filter(|_| op != Xor)?;
        let (addend, cond, number) = if op == And { both } else { both.complement() }.test();
        let moved = self.binary_imm(Add, both.value, addend);
        Some(rule("merge-tests", self.compare_imm(cond, moved, number)))
    }

    /// The opposite of a comparison of integers.
    pub fn opposite(&mut self, value: Value) -> Option<Value> {
        let (cond, a, b) = self.f.as_compare(value).filter(|(cond, ..)| !cond.is_float())?;
        Some(self.compare(cond.negated()?, a, b))
    }

    /// A simpler value that is zero when `condition` is (`false`), or when it is not (`true`).
    fn bare_condition(&self, mut condition: Value) -> (Value, bool) {
        let mut inverted = false;
        loop {
            match (&self.f[condition].op, &self.f[condition].args[..]) {
                (&Op::Compare(cond @ (Eq | Ne)), &[x, zero])
                    if self.f.ty(x) == Type::I32 && self.f.bits(zero) == Some(0) =>
                {
                    (condition, inverted) = (x, inverted ^ (cond == Eq));
                }
                (Op::Binary(Xor), &[x, one]) if self.f.bits(one) == Some(1) && self.known(x).ones == 1 => {
                    (condition, inverted) = (x, !inverted);
                }
                _ => return (condition, inverted),
            }
        }
    }

    fn truth(&mut self, condition: Value) -> Option<bool> {
        let zero = self.f.i32(0);
        self.decide(Ne, condition, zero).or_else(|| self.facts.truth(self.f, condition))
    }

    pub fn select_rules(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.f.ty(a);
        if let Some(holds) = self.truth(condition).or((a == b).then_some(true)) {
            return Some(rule("select-decided", if holds { a } else { b }));
        }
        let (bare, inverted) = self.bare_condition(condition);
        if bare != condition {
            return Some(rule(
                "select-bare-condition",
                self.emit(Op::Select, ty, Flags::NONE, &if inverted { [bare, b, a] } else { [bare, a, b] }),
            ));
        }
        for (stepped, plain, cond) in [(a, b, Ne), (b, a, Eq)] {
            if let Some((_, step @ (1 | -1))) =
                self.f.as_binary_imm(stepped, Add).filter(|it| it.0 == plain && ty == Type::I32)
            {
                let flag = self.compare_imm(cond, condition, 0);
                return Some(rule("select-step", self.binary(if step == 1 { Add } else { Sub }, plain, flag)));
            }
        }
        let (x, y) = (self.f.int(a).filter(|_| ty == Type::I32)?, self.f.int(b)?);
        let cond = [(1, Ne), (-1, Eq)].into_iter().find(|&(step, _)| x - y == step)?.1;
        let flag = self.compare_imm(cond, condition, 0);
        Some(rule("select-neighbours", self.binary_imm(Add, flag, x.min(y))))
    }

    /// Simplifies the block's terminator, and gives the edge that it takes, if that is certain.
    pub fn terminator(&mut self) -> Option<u32> {
        let block = self.block;
        self.loc = self.f[block].terminator_loc;
        self.f[block].terminator.map_uses(|value| self.replacements.resolve(value));
        match self.f[block].terminator {
            Terminator::Branch { condition, .. } => {
                let condition = self.branch_condition(condition);
                self.f[block].terminator.operands_mut()[0] = condition;
                self.truth(condition).map(|holds| rule("branch-decided", (!holds).into()))
            }
            Terminator::Switch { value, .. } => {
                let (least, most) = self.facts.range(self.f, value, self.known(value)).unsigned;
                self.f[block]
                    .terminator
                    .edge_for(least as u64)
                    .filter(|_| least == most)
                    .map(|index| rule("switch-decided", index as u32))
            }
            _ => None,
        }
    }

    /// The edges cannot change places during the walk, so an inverted condition stays a comparison with zero.
    fn branch_condition(&mut self, condition: Value) -> Value {
        let (bare, inverted) = self.bare_condition(condition);
        let is_flag = self.f.as_compare(bare).is_some();
        if is_flag && !inverted || bare == condition && self.f.is_constant(bare) {
            return bare;
        }
        rule("branch-bare-condition", self.compare_imm(if inverted { Eq } else { Ne }, bare, 0))
    }
}
