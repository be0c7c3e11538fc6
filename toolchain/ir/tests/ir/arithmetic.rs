//! Random expressions keep their values through algebra and legalisation. Each is rewritten while its inputs are
//! unknown, then given numbers and folded, and compared with the same expression folded as it was written.

use crate::{FULL, cases, run};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use tickrv_ir::{Binary::*, Cond::*, *};

fn number(rng: &mut ChaCha8Rng) -> u64 {
    let power = 1u64 << rng.random_range(0..64);
    let choices = [
        rng.random_range(0..4),
        rng.random_range(0..40),
        power,
        power - 1,
        0xff,
        0xffff,
        rng.random(),
        rng.random::<u32>().into(),
    ];
    let number = *choices.choose(rng).unwrap();
    if rng.random_ratio(1, 4) { number.wrapping_neg() } else { number }
}

fn expression(b: &mut Builder, rng: &mut ChaCha8Rng, ty: Type, depth: u32) -> Value {
    if depth == 0 {
        return b.function.params()[rng.random_range(0..2) + if ty == Type::I64 { 2 } else { 0 }];
    }
    let mut operand = |b: &mut Builder, ty: Type, may_be_number: bool| match rng.random_range(0..8) {
        0..4 if may_be_number => b.constant(ty, number(rng)),
        7 => expression(b, rng, ty, 0),
        _ => expression(b, rng, ty, depth - 1),
    };
    let (x, y) = (operand(b, ty, false), operand(b, ty, true));
    let other = if ty == Type::I32 { Type::I64 } else { Type::I32 };
    let cond = *[Eq, Ne, SLt, SLe, SGt, SGe, ULt, ULe, UGt, UGe].choose(rng).unwrap();
    match rng.random_range(0..14) {
        0..5 => b.binary(*[Add, Sub, Mul, And, And, Or, Xor].choose(rng).unwrap(), x, y),
        5 => b.binary(Sub, y, x),
        6 | 7 => {
            let count = if rng.random() {
                b.i32(*[1, 8, 16, 24, 31, 32, 40].choose(rng).unwrap())
            } else {
                expression(b, rng, Type::I32, 0)
            };
            b.binary(*[Shl, Shl, LShr, AShr, RotR].choose(rng).unwrap(), x, count)
        }
        8 if ty == Type::I32 => b.binary_imm(
            *[SDiv, UDiv, SRem, URem].choose(rng).unwrap(),
            x,
            (number(rng) as i32).saturating_abs().max(1) as i64 * if rng.random() { 1 } else { -1 },
        ),
        8 => b.binary_imm(*[SDiv, UDiv, SRem, URem].choose(rng).unwrap(), x, 2 << rng.random_range(0..62)),
        9 | 10 => {
            let inner = expression(b, rng, other, depth - 1);
            let extend = *[Unary::SExt, Unary::ZExt].choose(rng).unwrap();
            b.unary(if ty == Type::I32 { Unary::Trunc } else { extend }, ty, inner)
        }
        11 => {
            let ops = [Unary::Ctz, Unary::PopCount, Unary::ByteSwap, Unary::SExt8, Unary::SExt16];
            b.unary(*ops[..if ty == Type::I32 { 5 } else { 3 }].choose(rng).unwrap(), ty, x)
        }
        12 if ty == Type::I32 => b.compare(cond, x, y),
        _ => {
            let (condition, third) = (b.compare(cond, x, y), b.constant(ty, number(rng)));
            b.select(condition, y, third)
        }
    }
}

/// The words that the function returns for the words of `inputs`.
fn result(mut module: Module, inputs: [u32; 6], options: &Options) -> Vec<u32> {
    let f = module[SymbolId(0)].function_mut().unwrap();
    let mut words = inputs.into_iter().map(u64::from);
    for param in f.params().to_vec() {
        let bits = (0..f.ty(param).bytes() / 4).map(|index| words.next().unwrap() << (32 * index)).sum();
        let constant = f.constant(f.ty(param), bits);
        f.map_uses(|value| if value == param { constant } else { value });
    }
    run(&mut module, "prune,simplify", options);
    let f = module[SymbolId(0)].function().unwrap();
    let bits = |value: Value| f.bits(value).unwrap_or_else(|| panic!("not folded:\n{module}"));
    let words = |&value: &Value| (0..f.ty(value).bytes() / 4).map(move |index| (bits(value) >> (32 * index)) as u32);
    f[Function::ENTRY].terminator.operands().iter().flat_map(words).collect()
}

#[test]
fn rewriting_keeps_values() {
    for seed in 0..cases(3000) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let ty = *[Type::I32, Type::I64].choose(rng).unwrap();
        let params = [Scalar::I32, Scalar::I32, Scalar::I64, Scalar::I64];
        let mut b = Builder::new(Signature::scalars(&params, Some(Scalar::of(ty))));
        let depth = rng.random_range(1..5);
        let value = expression(&mut b, rng, ty, depth);
        b.ret(Some(value));
        let mut original = Module::default();
        original.add(Symbol {
            definition: Definition::Function(Box::new(b.finish())),
            ..Symbol::new("f", Linkage::External)
        });
        let (bit_manipulation, conditional_zero) = (rng.random(), rng.random());
        let target = Target { bit_manipulation, rotate: bit_manipulation, conditional_zero, ..FULL };
        let options = Options { level: *[Level::O0, Level::O2, Level::O2, Level::Os].choose(rng).unwrap(), target };
        let mut rewritten = original.clone();
        optimise(&mut rewritten, &options);
        legalise(&mut rewritten, &options);
        for _ in 0..6 {
            let inputs = std::array::from_fn(|_| number(rng) as u32);
            let (expected, found) =
                (result(original.clone(), inputs, &options), result(rewritten.clone(), inputs, &options));
            assert_eq!(found, expected, "seed {seed}, inputs {inputs:?}\n{original}\n{rewritten}");
        }
    }
}
