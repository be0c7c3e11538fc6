//! Shifts by numbers, masks and extensions. Any chain of them moves one field of bits, often in two instructions.

use tickrv_ir::analysis::KnownBits;
use tickrv_ir::{self as ir, Binary, Unary, Value, rule};

use super::Selector;
use crate::mir::Reg;
use crate::opcode::Opcode::{self, *};
use tickrv_ir::fits_immediate;

/// The number of ones in a mask of the low bits.
pub fn low_mask_width(mask: i32) -> Option<i32> {
    (mask > 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.count_ones() as i32)
}

pub fn single_bit(mask: i32) -> Option<i32> {
    (mask.count_ones() == 1).then(|| mask.trailing_zeros() as i32)
}

/// To the left if `distance` is positive, and otherwise logically to the right.
fn moved(bits: u32, distance: i32) -> u32 {
    if distance >= 0 { bits.unbounded_shl(distance as u32) } else { bits.unbounded_shr(distance.unsigned_abs()) }
}

/// `moved(source, distance) & mask`. The mask has none of the bits that the move clears.
#[derive(Clone, Copy)]
struct Field {
    source: Value,
    distance: i32,
    mask: u32,
}

type Steps = [Option<(Opcode, i32)>; 2];

impl Field {
    /// The same in terms of `x`, if its source is `x op number`.
    fn through(self, op: Binary, x: Value, number: i32) -> Option<Self> {
        let kept = |bits: u32| self.mask & moved(bits, self.distance);
        let (distance, mask) = match op {
            Binary::And => (0, kept(number as u32)),
            Binary::Shl => (number, kept(!0 << number)),
            Binary::AShr if kept(!0 >> number) != self.mask => return None,
            _ => (-number, kept(!0 >> number)),
        };
        (mask != 0).then_some(Self { source: x, distance: self.distance + distance, mask })
    }

    /// At most two instructions with immediates that compute it, if there are such.
    fn steps(self) -> Option<Steps> {
        let Self { distance, mask, .. } = self;
        let shift = |distance: i32| (distance != 0).then(|| (if distance > 0 { Slli } else { Srli }, distance.abs()));
        // Bits that the shift clears or drops may be set in the immediate or not.
        let and = |mask: u32, unseen: u32| {
            [mask, mask | unseen]
                .map(|mask| mask as i32)
                .into_iter()
                .find(|&mask| fits_immediate(mask))
                .map(|mask| (Andi, mask))
        };
        if mask == moved(!0, distance) {
            return Some(rule("field-shift", [shift(distance), None]));
        } else if let Some(and) = and(mask, !moved(!0, distance)) {
            return Some(rule("field-shift-and-mask", [shift(distance), Some(and)]));
        } else if let Some(and) = and(moved(mask, -distance), !moved(!0, -distance)) {
            return Some(rule("field-mask-and-shift", [Some(and), shift(distance)]));
        }
        let (below, above) = (mask.trailing_zeros() as i32, mask.leading_zeros() as i32);
        let (source_below, source_above) = (below - distance, above + distance);
        match mask.count_ones() as i32 + below + above {
            32 if below == 0 || source_below == 0 => {
                Some(rule("field-up-and-down", [shift(source_above), shift(-above)]))
            }
            32 if above == 0 || source_above == 0 => {
                Some(rule("field-down-and-up", [shift(-source_below), shift(below)]))
            }
            _ => None,
        }
    }
}

impl Selector<'_> {
    /// Shifts left, and then right.
    pub(super) fn shift_pair(&mut self, x: Reg, left: i32, right: Opcode, count: i32) -> Reg {
        let raised = if left == 0 { x } else { self.op_imm(Slli, x, left) };
        if count == 0 { raised } else { self.op_imm(right, raised, count) }
    }

    /// The low `width` bits of `x`, extended.
    pub(super) fn extend(&mut self, x: Reg, width: i32, is_signed: bool) -> Reg {
        match (width, is_signed) {
            (8, false) => self.op_imm(Andi, x, 0xff),
            (8, true) if self.target.zbb => self.op(SextB, &[x]),
            (16, _) if self.target.zbb => self.op(if is_signed { SextH } else { ZextH }, &[x]),
            (16, false) if self.target.zbkb => self.op(Pack, &[x, Reg::ZERO]),
            _ => self.shift_pair(x, 32 - width, if is_signed { Srai } else { Srli }, 32 - width),
        }
    }

    /// The low `width` bits of `value` with their sign extended, and then moved left by `distance`, or right.
    pub(super) fn signed_field(&mut self, value: Value, width: i32, distance: i32) -> Reg {
        let shifted = self.as_binary_imm(value, Binary::LShr).or(self.as_binary_imm(value, Binary::AShr));
        // A move to the left would bring the bits below the field back in, so the shift that drops them must stay.
        let (whole, start) = shifted.filter(|&(_, count)| count + width <= 32 && distance <= 0).unwrap_or((value, 0));
        let whole = self.reg(whole);
        if (start, distance) == (0, 0) {
            return rule("extend", self.extend(whole, width, true));
        }
        rule("signed-field", self.shift_pair(whole, 32 - width - start, Srai, 32 - width - distance))
    }

    /// `x op number`, if that takes at most two instructions with as much folded in as can be.
    fn field(&mut self, op: Binary, x: Value, number: i32) -> Option<Reg> {
        let alone = Field { source: x, distance: 0, mask: !0 }.through(op, x, number)?;
        let deeper = |field: &Field| {
            let ir::Op::Binary(op @ (Binary::And | Binary::Shl | Binary::LShr | Binary::AShr)) =
                self.source[field.source].op
            else {
                return None;
            };
            self.as_sole_binary_imm(field.source, op).and_then(|(x, number)| field.through(op, x, number))
        };
        // A wide mask by itself is left, as a loop may keep it in a register.
        let fields = std::iter::successors(Some(alone), deeper).take(5).skip(1);
        let (source, steps) = fields.filter_map(|field| Some((field.source, field.steps()?))).last()?;
        let source = self.reg(source);
        Some(steps.into_iter().flatten().fold(source, |x, (opcode, number)| self.op_imm(opcode, x, number)))
    }

    /// The bits of `value` that may be set, going by the instructions up to `depth` before it.
    fn known(&self, value: Value, depth: u32) -> KnownBits {
        let of =
            |arg: Value| if depth == 0 { KnownBits::nothing(self.source.ty(arg)) } else { self.known(arg, depth - 1) };
        KnownBits::derive(self.source, self.module, value, of)
    }

    /// A value whose bits in `mask` are all of `value`.
    fn within(&self, value: Value, mask: i32) -> Option<Value> {
        let masked = self.as_binary_imm(value, Binary::And).filter(|it| it.1 == mask).map(|it| it.0);
        masked.or_else(|| (self.known(value, 3).ones <= mask as u64).then_some(value))
    }

    /// `low | high` as one of Zbkb's instructions, if those are two halves or two bytes side by side.
    pub(super) fn packed(&mut self, low: Value, high: Value) -> Option<Reg> {
        let (high, count) = self.as_binary_imm(high, Binary::Shl).filter(|_| self.target.zbkb)?;
        Some(match count {
            16 => {
                rule("pack-halves", self.on(Pack, self.within(low, 0xffff)?, self.within(high, 0xffff).unwrap_or(high)))
            }
            8 => rule("pack-bytes", self.on(Packh, self.within(low, 0xff)?, self.within(high, 0xff)?)),
            _ => return None,
        })
    }

    /// `None` if the mask must go in a register.
    pub(super) fn mask(&mut self, x: Value, mask: i32) -> Option<Reg> {
        let (source, target) = (self.source, self.target);
        let shifted = source.as_binary(x, Binary::LShr).or(source.as_binary(x, Binary::AShr));
        if let Some((whole, count)) = shifted.filter(|_| mask == 1 && target.zbs) {
            return Some(match self.int(count) {
                Some(count) => rule("extract-fixed-bit", self.on_imm(Bexti, whole, count & 31)),
                None => rule("extract-bit", self.on(Bext, whole, count)),
            });
        }
        self.field(Binary::And, x, mask).or_else(|| match mask {
            _ if fits_immediate(mask) => Some(rule("mask-immediate", self.on_imm(Andi, x, mask))),
            0xffff if target.zbb || target.zbkb => {
                let x = self.reg(x);
                Some(rule("mask-half", self.extend(x, 16, false)))
            }
            _ => {
                single_bit(!mask).filter(|_| target.zbs).map(|bit| rule("clear-fixed-bit", self.on_imm(Bclri, x, bit)))
            }
        })
    }

    pub(super) fn shift(&mut self, op: Binary, x: Value, count: i32) -> Reg {
        let extension = [(Unary::SExt8, 8), (Unary::SExt16, 16)].into_iter().find_map(|(extension, width)| {
            let fits = op == Binary::Shl && count + width <= 32 || op == Binary::AShr && count < width;
            self.source.as_unary(x, extension).filter(|_| fits && self.use_counts[x] == 1).map(|narrow| (narrow, width))
        });
        if let Some((narrow, width)) = extension {
            return rule(
                "shift-of-extension",
                self.signed_field(narrow, width, if op == Binary::Shl { count } else { -count }),
            );
        }
        self.field(op, x, count).unwrap_or_else(|| match op {
            _ if count == 0 => self.reg(x),
            Binary::Shl => self.on_imm(Slli, x, count),
            Binary::LShr => self.on_imm(Srli, x, count),
            _ => self.on_imm(Srai, x, count),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steps_for_any_chain_of_three_do_what_it_does() {
        let shifts = [Binary::Shl, Binary::LShr, Binary::AShr]
            .into_iter()
            .flat_map(|op| [0, 1, 7, 16, 21, 31].map(|it| (op, it)));
        let masks = [1, 0xff, 0x7f0, 0xff00, 0xffff, 0x0f0f_0f0f, -16, -0x10000, i32::MAX].map(|it| (Binary::And, it));
        let operations: Vec<_> = shifts.chain(masks).collect();
        let apply = |x: u32, (op, number): (Binary, i32)| match op {
            Binary::Shl => x << number,
            Binary::LShr => x >> number,
            Binary::AShr => (x as i32 >> number) as u32,
            _ => x & number as u32,
        };
        let mut folded = 0;
        for index in 0..operations.len().pow(3) {
            let chain = [0, 1, 2].map(|place| operations[index / operations.len().pow(place) % operations.len()]);
            let whole = Field { source: Value(0), distance: 0, mask: !0 };
            let field = chain.iter().rev().try_fold(whole, |field, &(op, number)| field.through(op, Value(0), number));
            let Some(steps) = field.and_then(Field::steps) else { continue };
            let steps = steps.into_iter().flatten().map(|(opcode, number)| match opcode {
                Slli => (Binary::Shl, number),
                Srli => (Binary::LShr, number),
                _ => (Binary::And, number),
            });
            for x in (0..32).map(|bit| 1 << bit).chain([!0]) {
                assert_eq!(steps.clone().fold(x, apply), chain.into_iter().fold(x, apply), "{chain:?} of {x:#x}");
            }
            folded += 1;
        }
        assert!(folded > 5000, "only {folded} chains were folded");
    }
}
