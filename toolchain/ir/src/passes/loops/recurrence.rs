//! The words that change by the same amount on each trip round a loop, and how many trips there are.
//!
//! All of this is arithmetic modulo 2^32, so it holds whether or not anything overflows.

use super::LoopNest;
use crate::analysis::LoopId;
use crate::analysis::facts::PathConditions;
use crate::*;
use Binary::*;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

const MAX_TERMS: usize = 4;

/// A sum of multiples of values that the loop does not change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AffineSum {
    /// In order of value, and none with a factor of zero.
    pub terms: SmallVec<[(Value, i32); 2]>,
    pub constant: i32,
}

impl AffineSum {
    pub fn of(f: &mut Function, value: Value) -> Self {
        match f.int(value) {
            Some(number) => Self::from(number as i32),
            None => {
                let (base, offset) = f.base_and_offset(value);
                Self { terms: smallvec![(base, 1)], constant: offset as i32 }
            }
        }
    }

    pub fn number(&self) -> Option<i32> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + factor * other`
    pub fn plus(&self, factor: i32, other: &Self) -> Self {
        let mut terms = self.terms.clone();
        for &(value, own) in &other.terms {
            match terms.binary_search_by_key(&value, |term| term.0) {
                Ok(at) => terms[at].1 = terms[at].1.wrapping_add(own.wrapping_mul(factor)),
                Err(at) => terms.insert(at, (value, own.wrapping_mul(factor))),
            }
        }
        terms.retain(|term| term.1 != 0);
        Self { terms, constant: self.constant.wrapping_add(other.constant.wrapping_mul(factor)) }
    }

    pub fn times(&self, factor: i32) -> Self {
        Self::default().plus(factor, self)
    }

    /// Subtractions come last, or alias analysis could take `(to - from) + p` for an address in `p`'s object.
    pub fn build(&self, b: &mut Builder) -> Value {
        let mut terms = self.terms.clone();
        terms.sort_by_key(|term| term.1 < 0);
        let zero = b.i32(0);
        let sum = terms.into_iter().fold(zero, |sum, (value, factor)| {
            let term =
                if factor.unsigned_abs() == 1 { value } else { b.binary_imm(Mul, value, i64::from(factor).abs()) };
            if sum == zero && factor > 0 { term } else { b.binary(if factor > 0 { Add } else { Sub }, sum, term) }
        });
        match self.constant {
            0 => sum,
            constant if sum == zero => b.i32(constant),
            constant => b.binary_imm(Add, sum, constant.into()),
        }
    }
}

impl From<i32> for AffineSum {
    fn from(constant: i32) -> Self {
        Self { terms: SmallVec::new(), constant }
    }
}

/// On trip `k`, counted from 0, the value is `start + k * step`.
#[derive(Clone, Default)]
pub struct Recurrence {
    pub start: AffineSum,
    pub step: AffineSum,
    /// The header's parameters that it is computed from, as bits.
    pub sources: u64,
    /// How many instructions compute it from those, but for additions of numbers.
    pub cost: u32,
}

/// The branch at the end of the latch, which goes round again while `counter` stands in `cond` to `bound`.
pub struct ExitTest {
    pub cond: Cond,
    pub counter: Value,
    pub bound: Value,
    pub step: i32,
}

pub struct Recurrences {
    id: LoopId,
    all: FxHashMap<Value, Recurrence>,
    /// Products of two invariants, made in the preheader in case they are needed.
    products: FxHashMap<(AffineSum, Value), AffineSum>,
}

impl Recurrences {
    pub fn new(f: &mut Function, nest: &LoopNest, id: LoopId) -> Self {
        let mut this = Self { id, all: FxHashMap::default(), products: FxHashMap::default() };
        for (index, param) in f[nest.loops[id].header].params.clone().into_iter().enumerate().take(64) {
            let (first, next) = (nest.entry(id).edge(f).args[index], nest.back_edge(id).edge(f).args[index]);
            let (sign, step) = match (&f[next].op, &f[next].args[..]) {
                (Op::Binary(Add), &[a, step] | &[step, a]) if a == param => (1, step),
                (Op::Binary(Sub), &[a, step]) if a == param => (-1, step),
                _ => continue,
            };
            if f.ty(param) == Type::I32 && nest.is_invariant(id, step) {
                let (start, step) = (AffineSum::of(f, first), AffineSum::of(f, step).times(sign));
                this.all.insert(param, Recurrence { start, step, sources: 1 << index, cost: 0 });
            }
        }
        for block in nest.own_blocks(id) {
            for index in 0..f[block].insts.len() {
                let inst = f[block].insts[index];
                let derived =
                    this.derive(f, nest, inst).filter(|it| it.start.terms.len().max(it.step.terms.len()) <= MAX_TERMS);
                this.all.extend(derived.map(|it| (inst, it)));
            }
        }
        this
    }

    pub fn get(&self, value: Value) -> Option<&Recurrence> {
        self.all.get(&value)
    }

    fn derive(&mut self, f: &mut Function, nest: &LoopNest, inst: Value) -> Option<Recurrence> {
        let (&Op::Binary(op @ (Add | Sub | Mul | Shl)), &[a, b]) = (&f[inst].op, &f[inst].args[..]) else {
            return None;
        };
        let (a, b) = if op.is_commutative() && self.get(a).is_none() { (b, a) } else { (a, b) };
        if f.ty(inst) != Type::I32 || self.get(a).or(self.get(b)).is_none() {
            return None;
        }
        let mut operand = |value: Value| match self.get(value) {
            Some(changing) => Some(changing.clone()),
            None if nest.is_invariant(self.id, value) => {
                Some(Recurrence { start: AffineSum::of(f, value), ..Recurrence::default() })
            }
            None => None,
        };
        let (x, y) = (operand(a)?, operand(b)?);
        let (start, step) = match (op, f.int(b).map(|number| number as i32)) {
            (Add, _) => (x.start.plus(1, &y.start), x.step.plus(1, &y.step)),
            (Sub, _) => (x.start.plus(-1, &y.start), x.step.plus(-1, &y.step)),
            (Shl, Some(count)) => (x.start.times(1 << (count & 31)), x.step.times(1 << (count & 31))),
            (Mul, Some(factor)) => (x.start.times(factor), x.step.times(factor)),
            (Mul, None) if y.sources == 0 => (self.product(f, nest, x.start, b), self.product(f, nest, x.step, b)),
            _ => return None,
        };
        let cost = (x.cost + y.cost + u32::from(op != Add || f.int(b).is_none())).min(100);
        Some(Recurrence { start, step, sources: x.sources | y.sources, cost })
    }

    fn product(&mut self, f: &mut Function, nest: &LoopNest, sum: AffineSum, factor: Value) -> AffineSum {
        if let Some(number) = sum.number() {
            return AffineSum::of(f, factor).times(number);
        }
        let product = self.products.entry((sum, factor)).or_insert_with_key(|(sum, _)| {
            let product = edit::build_in(f, nest.preheader(self.id), |b| {
                let sum = sum.build(b);
                b.binary(Mul, sum, factor)
            });
            AffineSum::of(f, product)
        });
        product.clone()
    }

    pub fn exit_test(&self, f: &Function, nest: &LoopNest) -> Option<ExitTest> {
        let (cond, a, b) = f.as_compare(latch_condition(f, nest, self.id)?)?;
        let cond = if nest.back_edge(self.id).index == 0 { cond } else { cond.negated()? };
        let (cond, counter, bound) = if self.get(a).is_some() { (cond, a, b) } else { (cond.swapped(), b, a) };
        let step = self.get(counter)?.step.number().filter(|&step| step != 0)?;
        nest.is_invariant(self.id, bound).then_some(ExitTest { cond, counter, bound, step })
    }

    /// How many trips the test allows, if that is a number.
    pub fn trips(&self, f: &mut Function, test: &ExitTest) -> Option<u32> {
        let (first, bound) = (&self.get(test.counter)?.start, AffineSum::of(f, test.bound));
        // Addresses within one object do not wrap, and are in the order of their offsets.
        let is_object = matches!(first.terms[..], [(base, 1)] if f.is_constant(base))
            && !test.cond.is_signed()
            && first.constant.min(bound.constant) >= 0;
        let read = |number: i32| if test.cond.is_signed() { i64::from(number) } else { i64::from(number as u32) };
        let (step, gap) = (i64::from(test.step), read(bound.constant) - read(first.constant));
        let rounds = match test.cond.unsigned() {
            _ if first.terms != bound.terms => return None,
            Cond::Ne => Some(i64::from(gap as i32)).filter(|gap| gap % step == 0)? / step,
            _ if !first.terms.is_empty() && !is_object => return None,
            Cond::ULt if step > 0 => (gap + step - 1).div_euclid(step),
            Cond::ULe if step > 0 => gap.div_euclid(step) + 1,
            Cond::UGt if step < 0 => (-gap - step - 1).div_euclid(-step),
            Cond::UGe if step < 0 => (-gap).div_euclid(-step) + 1,
            _ => return None,
        };
        let last = read(first.constant) + rounds * step;
        let wraps = test.cond != Cond::Ne && read(last as i32) != last;
        u32::try_from(rounds + 1).ok().filter(|_| rounds >= 0 && !wraps)
    }

    /// How far the counter moves in all the trips that the test allows: their number times its step.
    pub fn distance(&self, f: &mut Function, nest: &LoopNest, test: &ExitTest) -> Option<AffineSum> {
        let before = self.get(test.counter)?.start.plus(-1, &test.step.into());
        let to_bound = AffineSum::of(f, test.bound).plus(-1, &before);
        let cannot_wrap = test.cond.is_signed() && f[test.counter].flags.no_signed_wrap;
        let beyond = match (test.cond.unsigned(), test.step) {
            (Cond::Ne, _) => return Some(to_bound),
            (Cond::ULt, 1) | (Cond::UGt, -1) => 0,
            (Cond::ULe, 1) | (Cond::UGe, -1) if cannot_wrap && self.is_next(f, nest, test.counter) => test.step,
            _ => return None,
        };
        // The counter must not start beyond its bound, which a test before the loop usually shows.
        let entry_args = nest.entry(self.id).edge(f).args.clone();
        let known = entry_args.into_iter().find(|&arg| f.ty(arg) == Type::I32 && AffineSum::of(f, arg) == before);
        let before = known.or_else(|| Some(f.i32(before.number()?)))?;
        let facts = PathConditions::at(f, &nest.cfg, &nest.dominators, nest.preheader(self.id));
        facts.decide_plain(f, test.cond, before, test.bound)?.then(|| to_bound.plus(1, &beyond.into()))
    }

    /// Whether `value` is what one of the header's parameters will be on the next trip.
    fn is_next(&self, f: &Function, nest: &LoopNest, value: Value) -> bool {
        let mut pairs = f[nest.loops[self.id].header].params.iter().zip(&nest.back_edge(self.id).edge(f).args);
        pairs.any(|(&param, &arg)| arg == value && f[value].args.first() == Some(&param))
    }
}

/// The condition of the latch's branch, if that either goes round again or leaves the loop.
pub fn latch_condition(f: &Function, nest: &LoopNest, id: LoopId) -> Option<Value> {
    let Terminator::Branch { condition, ref edges, .. } = f[nest.latch(id)].terminator else { return None };
    edges.iter().any(|edge| !nest.loops.contains(id, edge.block)).then_some(condition)
}
