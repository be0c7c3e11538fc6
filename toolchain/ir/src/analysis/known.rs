//! Which bits of an integer are known, wherever it is used.

use crate::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    /// The bits that may be set.
    pub ones: u64,
    /// How many of the top bits are equal. At least 1.
    pub sign_bits: u32,
}

/// The bits of a `ty` as a signed number.
pub fn signed(ty: Type, bits: u64) -> i64 {
    if ty.bytes() == 8 { bits as i64 } else { (bits as i32).into() }
}

/// The lowest `count` bits.
pub fn low_bits(count: u32) -> u64 {
    1u64.checked_shl(count).map_or(u64::MAX, |bit| bit - 1)
}

impl KnownBits {
    pub fn nothing(ty: Type) -> Self {
        Self { ones: ty.mask(), sign_bits: 1 }
    }

    pub fn non_negative(ty: Type) -> Self {
        Self { ones: ty.mask() >> 1, sign_bits: 1 }
    }

    pub fn of_scalar(scalar: Scalar) -> Self {
        match scalar {
            Scalar::U8 => Self { ones: 0xff, sign_bits: 24 },
            Scalar::U16 => Self { ones: 0xffff, sign_bits: 16 },
            Scalar::I8 => Self { sign_bits: 25, ..Self::nothing(Type::I32) },
            Scalar::I16 => Self { sign_bits: 17, ..Self::nothing(Type::I32) },
            _ => Self::nothing(scalar.ty()),
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self { ones: self.ones | other.ones, sign_bits: self.sign_bits.min(other.sign_bits) }
    }

    pub fn is_non_negative(self, ty: Type) -> bool {
        signed(ty, self.ones) >= 0
    }

    fn length(self) -> u32 {
        64 - self.ones.leading_zeros()
    }

    /// What follows for `value` from what `of` knows of its arguments.
    pub fn derive(f: &Function, module: &Module, value: Value, mut of: impl FnMut(Value) -> Self) -> Self {
        let Inst { ref op, ty, ref args, .. } = f[value];
        let ones = |ones: u64| Self { ones, sign_bits: 1 };
        let aligned = |align: u32, offset: i32| ones(!low_bits((align.max(1) | offset as u32).trailing_zeros()));
        if !ty.is_int() {
            return Self::nothing(ty);
        }
        let known = match *op {
            Op::Const(bits) => {
                let number = signed(ty, bits);
                Self { ones: bits, sign_bits: (number ^ (number >> 63)).leading_zeros() - (64 - ty.bits()) }
            }
            Op::Addr(symbol, offset) if module[symbol].is_final() => aligned(module[symbol].align, offset),
            Op::SlotAddr(slot, offset) => aligned(f[slot].align, offset),
            Op::Compare(_) | Op::IsConstant => ones(1),
            Op::Load(access) => Self::of_scalar(access.scalar),
            Op::Call(ref call) if ty == Type::I32 => match call.signature.result {
                Some(AbiType::Scalar(scalar)) => Self::of_scalar(scalar),
                _ => Self::nothing(ty),
            },
            Op::Select => of(args[1]).union(of(args[2])),
            Op::Unary(Unary::SExt8) => Self::of_scalar(Scalar::I8),
            Op::Unary(Unary::SExt16) => Self::of_scalar(Scalar::I16),
            Op::Unary(Unary::Clz | Unary::Ctz | Unary::PopCount) => ones(0x7f),
            Op::Unary(Unary::ZExt) => ones(of(args[0]).ones),
            Op::Unary(Unary::SExt) => {
                let x = of(args[0]);
                Self { ones: signed(Type::I32, x.ones) as u64, sign_bits: x.sign_bits + 32 }
            }
            Op::Unary(Unary::Trunc) => {
                let x = of(args[0]);
                Self { ones: x.ones, sign_bits: x.sign_bits.saturating_sub(32) }
            }
            Op::Binary(op) => Self::of_binary(op, ty, of(args[0]), of(args[1]), f.bits(args[1])),
            _ => Self::nothing(ty),
        };
        let ones = known.ones & ty.mask();
        Self { ones, sign_bits: known.sign_bits.max(ones.leading_zeros() - (64 - ty.bits())).clamp(1, ty.bits()) }
    }

    fn of_binary(op: Binary, ty: Type, a: Self, b: Self, number: Option<u64>) -> Self {
        let least = a.sign_bits.min(b.sign_bits);
        let count = number.map(|count| count as u32 % ty.bits());
        let below = !low_bits((a.ones | b.ones).trailing_zeros());
        let (ones, sign_bits) = match (op, count) {
            (Binary::And, _) => (a.ones & b.ones, least),
            (Binary::Or | Binary::Xor, _) => (a.ones | b.ones, least),
            (Binary::Add, _) => (low_bits(a.length().max(b.length()) + 1) & below, least - 1),
            (Binary::Sub, _) => (below, least - 1),
            (Binary::Mul, _) => (
                low_bits(a.length() + b.length()) & !low_bits(a.ones.trailing_zeros() + b.ones.trailing_zeros()),
                (a.sign_bits + b.sign_bits).saturating_sub(ty.bits() + 1),
            ),
            (Binary::Shl, Some(count)) => (a.ones << count, a.sign_bits.saturating_sub(count)),
            (Binary::LShr, Some(count)) => (a.ones >> count, 1),
            (Binary::AShr, Some(count)) => ((signed(ty, a.ones) >> count) as u64, a.sign_bits + count),
            (Binary::AShr, None) => (low_bits(a.length()), a.sign_bits),
            (Binary::LShr, None) => (low_bits(a.length()), 1),
            (Binary::UDiv, _) => {
                (low_bits(a.length().saturating_sub(number.and_then(u64::checked_ilog2).unwrap_or(0))), 1)
            }
            (Binary::URem, _) => (low_bits(a.length().min(b.length())), 1),
            _ => (u64::MAX, 1),
        };
        Self { ones, sign_bits }
    }
}
