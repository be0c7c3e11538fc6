//! What the branches on the way to a place say about integers there.

use super::known::{KnownBits, signed};
use super::{Cfg, Dominators, Incoming};
use crate::*;
use rustc_hash::FxHashMap;

/// The ways in which two integers can stand to each other, as bits: equal, or less or greater when signed and when
/// unsigned.
fn outcomes(cond: Cond) -> u8 {
    const EQUAL: u8 = 1;
    let [less_less, less_greater, greater_less, greater_greater] = [2, 4, 8, 16];
    match cond {
        Cond::Eq => EQUAL,
        Cond::SLt => less_less | less_greater,
        Cond::SGt => greater_less | greater_greater,
        Cond::ULt => less_less | greater_less,
        Cond::UGt => less_greater | greater_greater,
        _ => cond.negated().filter(|_| !cond.is_float()).map_or(31, |opposite| 31 ^ outcomes(opposite)),
    }
}

/// Inclusive bounds, on a value read as signed and as unsigned.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub signed: (i128, i128),
    pub unsigned: (i128, i128),
}

impl Range {
    pub fn of(f: &Function, value: Value, known: KnownBits) -> Self {
        let ty = f.ty(value);
        if let Some(bits) = f.bits(value) {
            let number = signed(ty, bits).into();
            return Self { signed: (number, number), unsigned: (bits.into(), bits.into()) };
        }
        let half = 1 << (ty.bits() - known.sign_bits);
        Self { signed: (-half, half - 1), unsigned: (0, known.ones.into()) }.reconciled(ty)
    }

    /// The bounds after adding `step`. With `no_signed_wrap`, the sums that would overflow do not count.
    pub fn plus(self, ty: Type, step: i64, no_signed_wrap: bool) -> Self {
        let (half, step) = (1 << (ty.bits() - 1), i128::from(step));
        let moved = |own: (i128, i128), all: (i128, i128), clips: bool| {
            let (low, high) = (own.0 + step, own.1 + step);
            if clips || all.0 <= low && high <= all.1 { (low.max(all.0), high.min(all.1)) } else { all }
        };
        let signed = moved(self.signed, (-half, half - 1), no_signed_wrap);
        Self { signed, unsigned: moved(self.unsigned, (0, 2 * half - 1), false) }.reconciled(ty)
    }

    pub fn meet(self, other: Self) -> Self {
        let meet = |a: (i128, i128), b: (i128, i128)| (a.0.max(b.0), a.1.min(b.1));
        Self { signed: meet(self.signed, other.signed), unsigned: meet(self.unsigned, other.unsigned) }
    }

    /// The two readings agree on a number that is not negative.
    fn reconciled(self, ty: Type) -> Self {
        let non_negative = self.signed.0 >= 0 || self.unsigned.1 < 1 << (ty.bits() - 1);
        if non_negative { self.meet(Self { signed: self.unsigned, unsigned: self.signed }) } else { self }
    }

    /// Those of its numbers that can stand in `cond` to one of `other`'s.
    fn given(mut self, cond: Cond, other: Self) -> Self {
        let (own, bound) =
            if cond.is_signed() { (&mut self.signed, other.signed) } else { (&mut self.unsigned, other.unsigned) };
        match cond {
            Cond::Eq => return self.meet(other),
            Cond::SLt | Cond::ULt => own.1 = own.1.min(bound.1 - 1),
            Cond::SLe | Cond::ULe => own.1 = own.1.min(bound.1),
            Cond::SGt | Cond::UGt => own.0 = own.0.max(bound.0 + 1),
            Cond::SGe | Cond::UGe => own.0 = own.0.max(bound.0),
            _ => {
                for (own, bound) in [(&mut self.signed, other.signed), (&mut self.unsigned, other.unsigned)] {
                    own.0 += i128::from(bound == (own.0, own.0));
                    own.1 -= i128::from(bound == (own.1, own.1));
                }
            }
        }
        self
    }

    fn is_empty(self) -> bool {
        self.signed.0 > self.signed.1 || self.unsigned.0 > self.unsigned.1
    }
}

enum Undo {
    Range(Value, Option<Range>),
    Relation((Value, Value), u8),
}

/// A stack of assumptions.
#[derive(Default)]
pub struct PathConditions {
    ranges: FxHashMap<Value, Range>,
    relations: FxHashMap<(Value, Value), u8>,
    undo: Vec<Undo>,
    /// Where in `undo` each open scope starts.
    scopes: Vec<usize>,
}

impl PathConditions {
    /// What holds in `block`, as far as its nearest dominators tell.
    pub fn at(f: &mut Function, cfg: &Cfg, dominators: &Dominators, block: Block) -> Self {
        let mut facts = Self::default();
        for dominator in dominators.ancestors(block).take(24) {
            if let Some(pred) = dominators.only_entry(dominator, &cfg.preds[dominator]) {
                facts.assume_edge(f, pred);
            }
        }
        facts
    }

    /// Opens a scope at `depth` in a walk down a tree, and forgets what was assumed at that depth or below.
    pub fn enter(&mut self, depth: u32) {
        let mark = self.scopes.drain(depth as usize..).next().unwrap_or(self.undo.len());
        self.scopes.push(mark);
        for undo in self.undo.drain(mark..).rev() {
            match undo {
                Undo::Range(value, Some(range)) => drop(self.ranges.insert(value, range)),
                Undo::Range(value, None) => drop(self.ranges.remove(&value)),
                Undo::Relation(pair, outcomes) => drop(self.relations.insert(pair, outcomes)),
            }
        }
    }

    /// Assumes that `edge` is taken.
    pub fn assume_edge(&mut self, f: &mut Function, edge: Incoming) {
        match f[edge.block].terminator {
            Terminator::Branch { condition, .. } => self.assume_truth(f, condition, edge.index == 0),
            Terminator::Switch { value, ref cases, .. } if edge.index != 0 && cases.len() <= 64 => {
                let mut own = cases.iter().filter(|case| case.1 == edge.index);
                if let (Some(&(bits, _)), None) = (own.next(), own.next()) {
                    let number = f.constant(f.ty(value), bits);
                    self.assume(f, Cond::Eq, value, number);
                }
            }
            _ => {}
        }
    }

    fn assume_truth(&mut self, f: &mut Function, condition: Value, holds: bool) {
        let zero = f.i32(0);
        self.assume(f, if holds { Cond::Ne } else { Cond::Eq }, condition, zero);
        if let Op::Compare(cond) = f[condition].op
            && !cond.is_float()
            && let Some(cond) = if holds { Some(cond) } else { cond.negated() }
        {
            self.assume(f, cond, f[condition].args[0], f[condition].args[1]);
        }
    }

    fn assume(&mut self, f: &Function, cond: Cond, a: Value, b: Value) {
        let (pair, ordered) = if a < b { ((a, b), cond) } else { ((b, a), cond.swapped()) };
        let possible = self.relations.entry(pair).or_insert(31);
        self.undo.push(Undo::Relation(pair, *possible));
        *possible &= outcomes(ordered);
        let nothing = KnownBits::nothing(f.ty(a));
        for (value, cond, other) in [(a, cond, b), (b, cond.swapped(), a)] {
            let range = self.range(f, value, nothing).given(cond, self.range(f, other, nothing));
            self.assume_range(f, value, range);
        }
    }

    pub fn assume_range(&mut self, f: &Function, value: Value, range: Range) {
        if f.bits(value).is_none() {
            self.undo.push(Undo::Range(value, self.ranges.insert(value, range.reconciled(f.ty(value)))));
        }
    }

    pub fn range(&self, f: &Function, value: Value, known: KnownBits) -> Range {
        let range = Range::of(f, value, known);
        self.ranges.get(&value).map_or(range, |assumed| assumed.meet(range).reconciled(f.ty(value)))
    }

    /// The bits of `value`, if it can have no others.
    pub fn bits(&self, f: &Function, value: Value) -> Option<u64> {
        f.bits(value).or_else(|| {
            self.ranges.get(&value).filter(|it| it.unsigned.0 == it.unsigned.1).map(|it| it.unsigned.0 as u64)
        })
    }

    /// The result of comparing two integers with these bounds, if it is certain.
    pub fn decide(&self, cond: Cond, a: (Value, Range), b: (Value, Range)) -> Option<bool> {
        let opposite = cond.negated().filter(|_| !cond.is_float())?;
        let (pair, ordered) = if a.0 < b.0 { ((a.0, b.0), cond) } else { ((b.0, a.0), cond.swapped()) };
        let possible = if a.0 == b.0 { outcomes(Cond::Eq) } else { self.relations.get(&pair).copied().unwrap_or(31) };
        let (a, b) = (a.1, b.1);
        if possible & outcomes(ordered) == 0 || a.given(cond, b).is_empty() {
            Some(false)
        } else if possible & !outcomes(ordered) == 0 || a.given(opposite, b).is_empty() {
            Some(true)
        } else {
            None
        }
    }

    /// [`Self::decide`], with nothing known of the bits.
    pub fn decide_plain(&self, f: &Function, cond: Cond, a: Value, b: Value) -> Option<bool> {
        let nothing = KnownBits::nothing(f.ty(a));
        self.decide(cond, (a, self.range(f, a, nothing)), (b, self.range(f, b, nothing)))
    }

    /// Whether `condition` is not zero, if that is certain.
    pub fn truth(&self, f: &mut Function, condition: Value) -> Option<bool> {
        let zero = f.i32(0);
        self.decide_plain(f, Cond::Ne, condition, zero).or_else(|| match f[condition].op {
            Op::Compare(cond) => self.decide_plain(f, cond, f[condition].args[0], f[condition].args[1]),
            _ => None,
        })
    }
}
