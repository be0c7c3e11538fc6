//! Carries each `I64` and each soft `F64` in two words, and each soft `F32` in one.

use super::Libcalls;
use super::floats::is_soft;
use crate::debug::Binding;
use crate::*;
use Binary::*;
use Type::{I32, Void};
use smallvec::smallvec;
use std::mem::take;

type Pair = [Value; 2];

struct TypeSplitter {
    target: Target,
    /// The words that stand for a value. One without an entry stands for itself.
    words: SecondaryMap<Value, Values>,
}

/// It first runs the lowerings that it depends on, which find nothing to do if they have run already.
pub fn split(f: &mut Function, libcalls: &mut Libcalls) {
    let mut splitter = TypeSplitter { target: libcalls.options.target, words: SecondaryMap::new() };
    if !f.values.values().any(|inst| splitter.changes(inst.ty) || is_misaligned_double(&inst.op)) {
        return;
    }
    crate::passes::hints::settle(f);
    super::floats::lower(f, libcalls);
    super::arithmetic::lower(f, libcalls);
    edit::remove_unreachable(f);
    // Rotations are said in terms of shifts, which are then split like any others.
    edit::rewrite(f, |b, inst| {
        let (x, count) = b.function.as_binary(inst, RotR).filter(|_| b.ty(inst) == Type::I64)?;
        Some(rule("wide-rotate", super::bits::rotate(b, x, count)))
    });
    let words_before = |&index: &u32| f.params().iter().take(index as usize).map(|&it| splitter.count(f.ty(it))).sum();
    f.attributes.restrict = f.attributes.restrict.iter().map(words_before).collect();
    for block in f.blocks.keys() {
        for param in take(&mut f[block].params) {
            if splitter.changes(f.ty(param)) {
                let words = (0..f.ty(param).bytes() / 4).map(|_| f.add_param(block, I32)).collect();
                splitter.set(param, words);
            } else {
                f[block].params.push(param);
            }
        }
    }
    for block in f.blocks.keys() {
        let insts = take(&mut f[block].insts);
        edit::build_in(f, block, |b| insts.into_iter().for_each(|inst| splitter.inst(b, inst)));
        let mut terminator = take(&mut f[block].terminator);
        terminator.edges_mut().iter_mut().for_each(|edge| edge.args = splitter.flatten(f, &edge.args));
        match &mut terminator {
            Terminator::Return(values) => *values = splitter.flatten(f, values),
            other => other.operands_mut().iter_mut().for_each(|value| *value = splitter.words(f, *value)[0]),
        }
        f[block].terminator = terminator;
    }
}

impl TypeSplitter {
    fn changes(&self, ty: Type) -> bool {
        ty == Type::I64 || is_soft(ty, self.target)
    }

    /// How many values stand for one of type `ty`.
    fn count(&self, ty: Type) -> u32 {
        u32::from(ty != Void) + u32::from(self.target.is_wide(ty))
    }

    /// The value or values of type `ty` that have the bits of `parts`.
    fn reinterpret(&self, b: &mut Builder, parts: &[Value], ty: Type) -> Values {
        match *parts {
            [low, high] if self.count(ty) == 1 => smallvec![rule("join-words", b.inst(Op::Join, ty, &[low, high]))],
            [double] if self.count(ty) == 2 => {
                rule("split-double", [Unary::LowWord, Unary::HighWord]).map(|op| b.unary(op, I32, double))[..].into()
            }
            _ => parts.into(),
        }
    }

    fn set(&mut self, value: Value, words: Values) {
        self.words[value] = words;
    }

    fn words(&self, f: &mut Function, value: Value) -> Values {
        match (self.words.get(value), f.bits(value)) {
            (Some(words), _) if !words.is_empty() => words.clone(),
            (_, Some(bits)) if self.changes(f.ty(value)) => {
                (0..f.ty(value).bytes() / 4).map(|index| f.constant(I32, bits >> (32 * index))).collect()
            }
            _ => smallvec![value],
        }
    }

    fn flatten(&self, f: &mut Function, values: &[Value]) -> Values {
        values.iter().flat_map(|&value| self.words(f, value)).collect()
    }

    fn inst(&mut self, b: &mut Builder, inst: Value) {
        let Inst { op, ty, args: old, loc, .. } = b.function[inst].clone();
        b.loc = loc;
        let args = self.flatten(&mut b.function, &old);
        let is_touched =
            self.changes(ty) || is_misaligned_double(&op) || old.iter().any(|&arg| self.changes(b.ty(arg)));
        let words: Values = match op {
            Op::Call(_) | Op::Asm(_) | Op::Result(_) => return self.with_results(b, inst, args),
            Op::Bind(binding) => return self.bind(b, binding),
            _ if !is_touched => {
                b.function[inst].args = args;
                return b.place(inst);
            }
            Op::Copy | Op::Unary(Unary::Bitcast) | Op::Join => self.reinterpret(b, &args, ty),
            Op::Unary(op @ (Unary::LowWord | Unary::HighWord)) => smallvec![args[usize::from(op == Unary::HighWord)]],
            Op::Select => {
                let (if_set, if_clear) = args[1..].split_at(args.len() / 2);
                if_set.iter().zip(if_clear).map(|(&x, &y)| rule("wide-select", b.select(args[0], x, y))).collect()
            }
            Op::Load(access) => {
                let words: Values = rule("wide-load", word_accesses(access)).map(|it| b.load(it, args[0])).collect();
                self.reinterpret(b, &words, ty)
            }
            Op::Store(access) => {
                let words = self.reinterpret(b, &args[1..], if access.scalar.bytes() == 8 { Type::I64 } else { I32 });
                return rule("wide-store", word_accesses(access))
                    .zip(words)
                    .for_each(|(access, word)| b.store(access, args[0], word));
            }
            Op::Unary(op) => rule("wide-unary", unary(b, op, &args)),
            Op::Compare(cond) => smallvec![compare(b, cond, [args[0], args[1]], [args[2], args[3]])],
            Op::Binary(op) if op.is_shift() => Values::from_slice(&shift(b, op, [args[0], args[1]], args[2])),
            Op::Binary(op) => Values::from_slice(&binary(b, op, [args[0], args[1]], [args[2], args[3]])),
            _ => unreachable!("`{op}` is lowered before values are split"),
        };
        self.set(inst, words);
    }

    fn bind(&self, b: &mut Builder, whole: Binding) {
        let words = whole.value.map(|value| self.words(&mut b.function, value)).unwrap_or_default();
        // One without a value does not say whether the variable was a double, so it ends both kinds.
        if self.target.double && whole.bytes == 8 && whole.value.is_none_or(|value| b.ty(value) == Type::F64) {
            b.inst(Op::Bind(Binding { value: words.first().copied(), ..whole }), Void, &[]);
            if whole.value.is_some() {
                return;
            }
        }
        for index in 0..whole.bytes.div_ceil(4) {
            let value = words.get(usize::from(index)).copied().filter(|&word| !self.changes(b.ty(word)));
            let offset = whole.offset.saturating_add(4 * u16::from(index));
            b.inst(Op::Bind(Binding { offset, bytes: whole.bytes.min(4), value, ..whole }), Void, &[]);
        }
    }

    /// Calls and `asm`, whose results are numbered afresh.
    fn with_results(&mut self, b: &mut Builder, inst: Value, args: Values) {
        let ty = b.ty(inst);
        let words = |ty: Type| self.count(ty);
        let pick = |b: &mut Builder, source: Value, first: u32| {
            let word = if self.changes(ty) { I32 } else { ty };
            (first..first + words(ty)).map(|index| b.inst(Op::Result(index), word, &[source])).collect()
        };
        let results: Values = if let Op::Result(index) = b.function[inst].op {
            let first = match &b.function[args[0]].op {
                Op::Asm(asm) => asm.result_types().take(index as usize).map(words).sum(),
                _ => index,
            };
            pick(b, args[0], first)
        } else {
            b.function[inst].args = args;
            let new_ty = if words(ty) == 2 {
                Void
            } else if self.changes(ty) {
                I32
            } else {
                ty
            };
            if new_ty == ty {
                return b.place(inst);
            }
            // The old instruction keeps its type, by which its users know that it was split.
            let new = b.function.values.push(Inst { ty: new_ty, ..b.function[inst].clone() });
            b.place(new);
            if new_ty == Void { pick(b, new, 0) } else { smallvec![new] }
        };
        self.set(inst, results);
    }
}

/// `fld` and `fsd` need more alignment than a pair of words does.
fn is_misaligned_double(op: &Op) -> bool {
    matches!(op, Op::Load(access) | Op::Store(access) if access.scalar == Scalar::F64 && access.align < 8)
}

fn word_accesses(access: Access) -> impl Iterator<Item = Access> {
    let word = Access { scalar: Scalar::I32, align: access.align.min(4), ..access };
    (0..access.scalar.bytes() as i32)
        .step_by(4)
        .map(move |at| Access { offset: access.offset.wrapping_add(at), ..word })
}

fn unary(b: &mut Builder, op: Unary, x: &[Value]) -> Values {
    let zero = b.i32(0);
    match op {
        Unary::Trunc => smallvec![x[0]],
        Unary::ZExt => smallvec![x[0], zero],
        Unary::SExt => smallvec![x[0], b.binary_imm(AShr, x[0], 31)],
        Unary::ByteSwap => smallvec![b.unary(op, I32, x[1]), b.unary(op, I32, x[0])],
        Unary::PopCount => {
            let (low, high) = (b.unary(op, I32, x[0]), b.unary(op, I32, x[1]));
            smallvec![b.binary(Add, low, high), zero]
        }
        _ => {
            let (first, second) = if op == Unary::Clz { (x[1], x[0]) } else { (x[0], x[1]) };
            let whole_word = b.i32(32);
            let (word, skipped) = (b.select(first, first, second), b.select(first, zero, whole_word));
            let count = b.unary(op, I32, word);
            smallvec![b.binary(Add, count, skipped), zero]
        }
    }
}

fn binary(b: &mut Builder, op: Binary, x: Pair, y: Pair) -> Pair {
    let low = b.binary(op, x[0], y[0]);
    if op != Mul {
        let high = b.binary(op, x[1], y[1]);
        let carry = match op {
            Add => b.compare(Cond::ULt, low, x[0]),
            Sub => b.compare(Cond::ULt, x[0], y[0]),
            _ => return rule("wide-logic", [low, high]),
        };
        return rule("wide-add", [low, b.binary(op, high, carry)]);
    }
    let is_extended = |[low, high]: Pair| {
        let f = &b.function;
        f.as_binary_imm(high, AShr) == Some((low, 31)) || f.int(low).is_some_and(|low| f.int(high) == Some(low >> 31))
    };
    if is_extended(x) && is_extended(y) {
        return rule("wide-multiply-signed", [low, b.binary(SMulHigh, x[0], y[0])]);
    }
    let crossed = [b.binary(Mul, x[0], y[1]), b.binary(Mul, x[1], y[0])];
    let high = b.binary(UMulHigh, x[0], y[0]);
    rule("wide-multiply", [low, crossed.into_iter().fold(high, |sum, term| b.binary(Add, sum, term))])
}

fn shift(b: &mut Builder, op: Binary, x: Pair, count: Value) -> Pair {
    // Bits leave the `source` word for the `sink`.
    let ([source, sink], within, across) = if op == Shl { (x, Shl, LShr) } else { ([x[1], x[0]], LShr, Shl) };
    let fill = if op == AShr { b.binary_imm(AShr, source, 31) } else { b.i32(0) };
    let short = |b: &mut Builder, crossing: Value| {
        let kept = b.binary(within, sink, count);
        b.binary(Or, kept, crossing)
    };
    let [source, sink] = match b.function.bits(count).map(|count| (count % 64) as i64) {
        Some(0) => [source, sink],
        Some(count @ 32..) => rule("wide-shift-long", [fill, b.binary_imm(op, source, count - 32)]),
        Some(number) => {
            let crossing = b.binary_imm(across, source, 32 - number);
            rule("wide-shift-short", [b.binary(op, source, count), short(b, crossing)])
        }
        None => {
            // In two steps, since a count of zero must move nothing across.
            let (halfway, rest) = (b.binary_imm(across, source, 1), b.binary_imm(Xor, count, -1));
            let crossing = b.binary(across, halfway, rest);
            let (moved, sink, is_long) =
                (b.binary(op, source, count), short(b, crossing), b.binary_imm(And, count, 32));
            rule("wide-shift-variable", [b.select(is_long, fill, moved), b.select(is_long, moved, sink)])
        }
    };
    if op == Shl { [source, sink] } else { [sink, source] }
}

fn compare(b: &mut Builder, cond: Cond, x: Pair, y: Pair) -> Value {
    if matches!(cond, Cond::Eq | Cond::Ne) {
        let (low, high) = (b.binary(Xor, x[0], y[0]), b.binary(Xor, x[1], y[1]));
        let difference = b.binary(Or, low, high);
        return rule("wide-equal", b.compare_imm(cond, difference, 0));
    }
    let (low, high) = (b.compare(cond.unsigned(), x[0], y[0]), b.compare(cond, x[1], y[1]));
    let neutral = if matches!(cond.unsigned(), Cond::ULt | Cond::UGe) { 0 } else { -1 };
    if b.function.int(y[0]) == Some(neutral) {
        return rule("wide-order-of-high", high);
    }
    let is_tied = b.compare(Cond::Eq, x[1], y[1]);
    rule("wide-order", b.select(is_tied, low, high))
}
