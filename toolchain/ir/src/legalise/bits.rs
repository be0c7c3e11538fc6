//! Counting, swapping and rotating the bits of a word without Zbb or Zbkb.

use super::Libcalls;
use crate::*;
use Binary::*;

pub fn lower(f: &mut Function, libcalls: &mut Libcalls) {
    let target = libcalls.options.target;
    if target.bit_manipulation {
        return;
    }
    edit::rewrite(f, |b, inst| {
        let &x = b.function[inst].args.first()?;
        Some(match b.function[inst].op {
            Op::Unary(Unary::ByteSwap) | Op::Binary(RotR) if target.rotate => return None,
            Op::Unary(Unary::PopCount) => rule("count-ones", count_ones(b, x)),
            Op::Unary(Unary::Ctz) => {
                let (less, inverse) = (b.binary_imm(Add, x, -1), b.binary_imm(Xor, x, -1));
                let below = b.binary(And, less, inverse);
                rule("count-trailing", count_ones(b, below))
            }
            Op::Unary(Unary::Clz) => rule("count-leading", libcalls.call(b, "__clzsi2", Type::I32, &[x])),
            Op::Unary(Unary::ByteSwap) => {
                let (top, bottom) = (b.binary_imm(Shl, x, 24), b.binary_imm(LShr, x, 24));
                let (second, third) = (b.binary_imm(And, x, 0xff00), b.binary_imm(LShr, x, 8));
                let (second, third) = (b.binary_imm(Shl, second, 8), b.binary_imm(And, third, 0xff00));
                rule("swap-bytes", [bottom, second, third].into_iter().fold(top, |sum, byte| b.binary(Or, sum, byte)))
            }
            Op::Binary(RotR) => rule("rotate-by-shifts", rotate(b, x, b.function[inst].args[1])),
            _ => return None,
        })
    });
}

pub fn rotate(b: &mut Builder, x: Value, count: Value) -> Value {
    let zero = b.i32(0);
    let rest = b.binary(Sub, zero, count);
    let (low, high) = (b.binary(LShr, x, count), b.binary(Shl, x, rest));
    b.binary(Or, low, high)
}

/// Sums neighbouring bits, then pairs, and so on.
fn count_ones(b: &mut Builder, x: Value) -> Value {
    let add_shifted = |b: &mut Builder, x: Value, count: i64| {
        let shifted = b.binary_imm(LShr, x, count);
        b.binary(Add, x, shifted)
    };
    let odd = b.binary_imm(LShr, x, 1);
    let odd = b.binary_imm(And, odd, 0x5555_5555);
    let pairs = b.binary(Sub, x, odd);
    let high = b.binary_imm(LShr, pairs, 2);
    let [low, high] = [pairs, high].map(|it| b.binary_imm(And, it, 0x3333_3333));
    let nibbles = b.binary(Add, low, high);
    let bytes = add_shifted(b, nibbles, 4);
    let bytes = b.binary_imm(And, bytes, 0x0f0f_0f0f);
    let sum = [8, 16].into_iter().fold(bytes, |sum, count| add_shifted(b, sum, count));
    b.binary_imm(And, sum, 0x3f)
}
