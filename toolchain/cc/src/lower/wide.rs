//! `long double` and complex numbers, which lie in memory and mostly go to the routines that libgcc names.

use tickrv_ir::{self as ir, Binary, Value};

use super::arithmetic::{Typed, conditions};
use super::function::Lowering;
use super::place::Place;
use crate::float::Float;
use crate::syntax::{BinaryOp, UnaryOp};
use crate::types::{FloatKind, Type, TypeKind};

pub const LONG_DOUBLE: Type = Type::float(FloatKind::LongDouble);

impl Lowering<'_, '_> {
    pub fn float_constant(&mut self, value: Float) -> Value {
        if let Some(scalar) = self.types.scalar(Type::float(value.kind)) {
            return self.builder.constant(scalar.ty(), value.bits as u64);
        }
        let symbol = self.module.constant(
            ir::Data { bytes: value.bits.to_le_bytes().to_vec(), relocations: Vec::new() },
            16,
            16,
        );
        self.builder.address(symbol, 0)
    }

    pub fn convert_wide(&mut self, value: Value, from: Type, to: Type) -> Value {
        let types = self.types;
        // GCC's names for the types in those of its routines.
        let mode = |ty: Type| match (types.is_integer(ty), types.bytes(ty)) {
            (true, 8) => "di",
            (true, _) => "si",
            (false, 8) => "df",
            (false, _) => "sf",
        };
        let whole = |ty: Type| if types.bytes(ty) < 4 { Type::INT } else { ty };
        match (types.kind(from), types.kind(to)) {
            (_, TypeKind::Complex(kind)) => {
                let (real, imaginary) = self.parts((value, from));
                let part = types.float_kind(from).map_or(from, Type::float);
                let (real, imaginary) = (
                    self.convert(real, part, Type::float(kind)),
                    imaginary.map(|value| self.convert(value, part, Type::float(kind))),
                );
                self.complex(real, imaginary, kind)
            }
            (TypeKind::Complex(kind), _) => {
                let real = self.parts((value, from)).0;
                self.convert(real, Type::float(kind), to)
            }
            (TypeKind::Float(FloatKind::LongDouble), TypeKind::Float(_)) => {
                self.call_runtime(&format!("__trunctf{}2", mode(to)), &[(value, from)], to)
            }
            (TypeKind::Float(FloatKind::LongDouble), _) => {
                let name = format!("__fix{}tf{}", if types.is_signed(whole(to)) { "" } else { "uns" }, mode(to));
                let value = self.call_runtime(&name, &[(value, from)], whole(to));
                self.convert(value, whole(to), to)
            }
            (TypeKind::Float(_), _) => self.call_runtime(&format!("__extend{}tf2", mode(from)), &[(value, from)], to),
            _ => {
                let name = format!("__float{}{}tf", if types.is_signed(whole(from)) { "" } else { "un" }, mode(from));
                self.call_runtime(&name, &[(value, whole(from))], to)
            }
        }
    }

    pub fn long_double_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let name = match op {
            BinaryOp::Add => "__addtf3",
            BinaryOp::Subtract => "__subtf3",
            BinaryOp::Multiply => "__multf3",
            BinaryOp::Divide => "__divtf3",
            BinaryOp::Less => "__lttf2",
            BinaryOp::LessEqual => "__letf2",
            BinaryOp::Greater => "__gttf2",
            BinaryOp::GreaterEqual => "__getf2",
            BinaryOp::Equal => "__eqtf2",
            _ => "__netf2",
        };
        let arguments = [(left, LONG_DOUBLE), (right, LONG_DOUBLE)];
        if !op.is_comparison() {
            return self.call_runtime(name, &arguments, LONG_DOUBLE);
        }
        let order = self.call_runtime(name, &arguments, Type::INT);
        self.compare_with(conditions(op)[0], order, 0)
    }

    /// One of the four words of a `long double`.
    pub fn word(address: Value, index: u32) -> Place {
        Place::new(address, LONG_DOUBLE, 16).aliasing_all().part(4 * index, Type::UNSIGNED)
    }

    /// A copy of a `long double`, with the word that holds its sign changed.
    pub fn with_top_word(&mut self, value: Value, change: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let copy = self.temporary(LONG_DOUBLE);
        self.store_plain(&copy, value);
        let top = self.load(&Self::word(value, 3));
        let top = change(self, top);
        self.store_plain(&Self::word(copy.address, 3), top);
        copy.address
    }

    pub fn negate_wide(&mut self, value: Value, ty: Type, conjugates: bool) -> Value {
        let TypeKind::Complex(kind) = self.types.kind(ty) else {
            return self.with_top_word(value, |this, top| this.builder.binary_imm(Binary::Xor, top, 1 << 31));
        };
        let (real, imaginary) = self.parts((value, ty));
        let mut negate = |value| self.unary(UnaryOp::Negate, value, Type::float(kind));
        let (real, imaginary) = (if conjugates { real } else { negate(real) }, imaginary.map(negate));
        self.complex(real, imaginary, kind)
    }

    /// A real number has no imaginary part.
    fn parts(&mut self, (value, ty): Typed) -> (Value, Option<Value>) {
        let TypeKind::Complex(kind) = self.types.kind(ty) else { return (value, None) };
        let number = Place::new(value, ty, kind.size());
        let [real, imaginary] = [0, kind.size()].map(|offset| self.load(&number.part(offset, Type::float(kind))));
        (real, Some(imaginary))
    }

    fn or_zero(&mut self, part: Option<Value>, kind: FloatKind) -> Value {
        part.unwrap_or_else(|| self.float_constant(Float { kind, bits: 0 }))
    }

    pub fn complex(&mut self, real: Value, imaginary: Option<Value>, kind: FloatKind) -> Value {
        let (number, imaginary) = (self.temporary(Type::complex(kind)), self.or_zero(imaginary, kind));
        self.store_plain(&number.part(0, Type::float(kind)), real);
        self.store_plain(&number.part(kind.size(), Type::float(kind)), imaginary);
        number.address
    }

    pub fn complex_binary(&mut self, op: BinaryOp, left: Typed, right: Typed) -> Value {
        let kind = self.types.float_kind(left.1).expect("both operands are floating");
        let ty = Type::float(kind);
        let ((a, b), (c, d)) = (self.parts(left), self.parts(right));
        let apply = |this: &mut Self, first, second| this.binary(op, (first, ty), (second, ty));
        let imaginary = match (op, b, d) {
            (BinaryOp::Equal | BinaryOp::NotEqual, ..) => {
                let (b, d) = (self.or_zero(b, kind), self.or_zero(d, kind));
                let (reals, imaginaries) = (apply(self, a, c), apply(self, b, d));
                return self.builder.binary(
                    if op == BinaryOp::Equal { Binary::And } else { Binary::Or },
                    reals,
                    imaginaries,
                );
            }
            (BinaryOp::Add | BinaryOp::Subtract, Some(b), Some(d)) => Some(apply(self, b, d)),
            (BinaryOp::Subtract, None, Some(d)) => Some(self.unary(UnaryOp::Negate, d, ty)),
            (BinaryOp::Add | BinaryOp::Subtract, ..) => b.or(d),
            (_, Some(b), None) => Some(apply(self, b, c)),
            (BinaryOp::Multiply, None, Some(d)) => Some(apply(self, a, d)),
            _ => {
                let name = format!(
                    "__{}{}c3",
                    if op == BinaryOp::Multiply { "mul" } else { "div" },
                    ["s", "d", "t"][kind as usize]
                );
                let arguments = [a, self.or_zero(b, kind), c, self.or_zero(d, kind)].map(|part| (part, ty));
                return self.call_runtime(&name, &arguments, Type::complex(kind));
            }
        };
        let real = apply(self, a, c);
        self.complex(real, imaginary, kind)
    }
}
