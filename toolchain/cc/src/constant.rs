//! Constant expressions (C17 6.6), and the bytes of initialised objects.

use std::cmp::Ordering;

use tickrv_ir::Unary;

use crate::float::Float;
use crate::limits;
use crate::syntax::{BinaryOp, UnaryOp};
use crate::tree::{Address, Base, Builtin, Definition, Expr, ExprKind, Initializer, StaticData, Store, Unit};
use crate::types::{IntKind, Qualifiers, Type, TypeKind};

#[derive(Clone, Debug)]
pub enum Constant {
    Integer(i128),
    Float(Float),
    Complex(Float, Float),
    Address(Address),
}

fn holds(op: BinaryOp, order: Option<Ordering>) -> bool {
    match (op, order) {
        (BinaryOp::NotEqual, _) => order != Some(Ordering::Equal),
        (_, None) => false,
        (BinaryOp::Less, Some(order)) => order.is_lt(),
        (BinaryOp::Greater, Some(order)) => order.is_gt(),
        (BinaryOp::LessEqual, Some(order)) => order.is_le(),
        (BinaryOp::GreaterEqual, Some(order)) => order.is_ge(),
        (_, Some(order)) => order.is_eq(),
    }
}

/// The result for operands of type `kind`, unless it divides by zero or shifts too far.
pub fn integer_operation(op: BinaryOp, left: i128, right: i128, kind: IntKind) -> Option<i128> {
    Some(kind.wrap(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Subtract => left - right,
        BinaryOp::Multiply => left.wrapping_mul(right),
        BinaryOp::Divide => left.checked_div(right)?,
        BinaryOp::Remainder => left.checked_rem(right)?,
        _ if op.is_shift() && !(0..8 * i128::from(kind.size())).contains(&right) => return None,
        BinaryOp::ShiftLeft => left << right,
        BinaryOp::ShiftRight => left >> right,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::LogicalAnd => (left != 0 && right != 0).into(),
        BinaryOp::LogicalOr => (left != 0 || right != 0).into(),
        _ => holds(op, Some(left.cmp(&right))).into(),
    }))
}

impl Constant {
    fn moved(self, bytes: i128) -> Option<Self> {
        match self {
            Self::Integer(value) => Some(Self::Integer(IntKind::UnsignedInt.wrap(value + bytes))),
            Self::Address(address) => {
                Some(Self::Address(Address { offset: address.offset.wrapping_add(bytes as i32), ..address }))
            }
            _ => None,
        }
    }

    fn parts(&self) -> Option<(Float, Float)> {
        match *self {
            Self::Float(real) => Some((real, Float { bits: 0, ..real })),
            Self::Complex(real, imaginary) => Some((real, imaginary)),
            _ => None,
        }
    }
}

impl Unit {
    /// The value, if it is known before the program runs. As in GCC, that of a `const` variable is.
    pub fn evaluate(&self, expr: &Expr) -> Option<Constant> {
        match &expr.kind {
            &ExprKind::Integer(value) => Some(Constant::Integer(value)),
            &ExprKind::Float(value) => Some(Constant::Float(value)),
            &ExprKind::LabelAddress(label) => {
                Some(Constant::Address(Address { base: Base::Label(label), offset: 0, minus: None }))
            }
            ExprKind::Address(operand) => self.address(operand),
            ExprKind::Load(operand) => self.stored(operand),
            ExprKind::Convert(operand) => match self.evaluate(operand)? {
                // As in GCC, a pointer widens by its sign.
                Constant::Integer(bits) if self.types.is_pointer(operand.ty) => {
                    self.converted(Constant::Integer(IntKind::Int.wrap(bits)), expr.ty)
                }
                value => self.converted(value, expr.ty),
            },
            ExprKind::Unary(UnaryOp::Not, operand) => Some(Constant::Integer((!self.truth(operand)?).into())),
            ExprKind::Unary(op, operand) => Some(match (op, self.evaluate(operand)?) {
                (UnaryOp::Negate, Constant::Integer(value)) => self.converted(Constant::Integer(-value), expr.ty)?,
                (_, Constant::Integer(value)) => self.converted(Constant::Integer(!value), expr.ty)?,
                (_, Constant::Float(value)) => Constant::Float(value.negate()),
                (UnaryOp::Negate, Constant::Complex(real, imaginary)) => {
                    Constant::Complex(real.negate(), imaginary.negate())
                }
                (_, Constant::Complex(real, imaginary)) => Constant::Complex(real, imaginary.negate()),
                (_, Constant::Address(_)) => return None,
            }),
            ExprKind::Binary(op, operands) if op.is_logical() => {
                let first = self.truth(&operands[0])?;
                let is_decided = first == (*op == BinaryOp::LogicalOr);
                Some(Constant::Integer(if is_decided { first } else { self.truth(&operands[1])? }.into()))
            }
            ExprKind::Binary(op, operands) => self.binary(*op, &operands[0], &operands[1]),
            ExprKind::Conditional(parts) => {
                let chosen = if self.truth(&parts.0)? { parts.1.as_ref().unwrap_or(&parts.0) } else { &parts.2 };
                self.converted(self.evaluate(chosen)?, expr.ty)
            }
            ExprKind::Builtin(builtin, arguments) => self.converted(self.builtin(*builtin, arguments)?, expr.ty),
            _ => None,
        }
    }

    pub fn truth(&self, expr: &Expr) -> Option<bool> {
        Some(matches!(self.converted(self.evaluate(expr)?, Type::BOOL)?, Constant::Integer(1)))
    }

    /// `strlen` of a pointer into a string literal.
    pub fn literal_length(&self, pointer: &Expr) -> Option<usize> {
        let Constant::Address(Address { base: Base::String(bytes), offset, .. }) = self.evaluate(pointer)? else {
            return None;
        };
        memchr::memchr(0, bytes.get(usize::try_from(offset).ok()?..)?)
    }

    /// Where an lvalue lies.
    pub fn address(&self, lvalue: &Expr) -> Option<Constant> {
        let base = match &lvalue.kind {
            &ExprKind::Global(id) if !self.globals[id].is_thread_local => Base::Global(id),
            ExprKind::String(bytes) => Base::String(bytes.clone()),
            ExprKind::Dereference(pointer) => return self.evaluate(pointer),
            ExprKind::Member(member) => return self.address(&member.0)?.moved(member.1.offset.into()),
            _ => return None,
        };
        Some(Constant::Address(Address { base, offset: 0, minus: None }))
    }

    /// The content of an object that never changes, and the lvalue's offset in it.
    fn content(&self, lvalue: &Expr) -> Option<(std::borrow::Cow<'_, StaticData>, u32)> {
        let Constant::Address(Address { base, offset, .. }) = self.address(lvalue)? else { return None };
        let image = match base {
            Base::String(bytes) => std::borrow::Cow::Owned(StaticData {
                size: bytes.len() as u32,
                bytes: bytes.to_vec(),
                ..StaticData::default()
            }),
            Base::Global(id) => {
                let global = &self.globals[id];
                let Definition::Data(image) = &global.definition else { return None };
                let is_fixed = self.types.has(global.ty, Qualifiers::CONST) && !global.attributes.is_weak;
                let is_the_literal = global.name.is_none() && matches!(lvalue.kind, ExprKind::Global(_));
                Some(std::borrow::Cow::Borrowed(image)).filter(|_| is_fixed || is_the_literal)?
            }
            Base::Label(_) => return None,
        };
        let offset = u32::try_from(offset).ok()?;
        let is_within = offset.checked_add(self.types.size(lvalue.ty)?)? <= image.size;
        (is_within && lvalue.bits().is_none() && !self.types.has(lvalue.ty, Qualifiers::VOLATILE))
            .then_some((image, offset))
    }

    fn stored(&self, lvalue: &Expr) -> Option<Constant> {
        let (image, offset) = self.content(lvalue)?;
        let size = self.types.size(lvalue.ty)?;
        if let Some((&start, address)) = image.addresses.range(offset.saturating_sub(3)..offset + size).next() {
            return (start == offset && size == 4 && self.types.bits_kind(lvalue.ty).is_some())
                .then(|| Constant::Address(address.clone()));
        }
        let byte = |index: u32| u128::from(image.bytes.get(index as usize).copied().unwrap_or(0));
        let bits = || (offset..offset + size).rev().fold(0, |bits, index| bits << 8 | byte(index));
        match self.types.kind(lvalue.ty) {
            TypeKind::Float(kind) => Some(Constant::Float(Float { kind, bits: bits() })),
            _ => self.types.bits_kind(lvalue.ty).map(|kind| Constant::Integer(kind.wrap(bits() as i128))),
        }
    }

    fn converted(&self, value: Constant, ty: Type) -> Option<Constant> {
        if let Some(kind) = self.types.float_kind(ty) {
            let (real, imaginary) = match value {
                Constant::Integer(value) => Constant::Float(Float::from_integer(value, kind)).parts()?,
                _ => value.parts()?,
            };
            let (real, imaginary) = (real.convert(kind), imaginary.convert(kind));
            return Some(if self.types.is_complex(ty) {
                Constant::Complex(real, imaginary)
            } else {
                Constant::Float(real)
            });
        }
        let kind = self.types.bits_kind(ty)?;
        Some(Constant::Integer(match value {
            Constant::Integer(value) => kind.wrap(value),
            Constant::Address(_) if kind.size() == 4 => return Some(value),
            Constant::Address(address) if kind == IntKind::Bool && self.is_never_null(&address) => 1,
            _ if kind == IntKind::Bool => {
                value.parts().map(|(real, imaginary)| !real.is_zero() || !imaginary.is_zero())?.into()
            }
            _ => value.parts()?.0.to_integer(kind),
        }))
    }

    fn is_never_null(&self, address: &Address) -> bool {
        address.minus.is_none() && !matches!(address.base, Base::Global(id) if self.globals[id].attributes.is_weak)
    }

    fn binary(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<Constant> {
        use Constant::{Address as At, Integer};
        let scale = self.types.pointee(left.ty).map_or(Some(1), |pointee| self.types.size(pointee)).map(i128::from);
        let is_difference = op == BinaryOp::Subtract && self.types.is_pointer(right.ty);
        let is_offset = self.types.is_pointer(left.ty) && !self.types.is_pointer(right.ty);
        let elements = |bytes: i128| IntKind::Int.wrap(bytes).checked_div(scale?).map(Integer);
        match (op, self.evaluate(left)?, self.evaluate(right)?) {
            (_, Integer(first), Integer(second)) if is_difference => elements(first - second),
            (_, Integer(first), Integer(second)) if !is_offset => {
                integer_operation(op, first, second, self.types.bits_kind(left.ty)?).map(Integer)
            }
            (BinaryOp::Add, base, Integer(count)) | (BinaryOp::Add, Integer(count), base) => base.moved(count * scale?),
            (BinaryOp::Subtract, base, Integer(count)) if !is_difference => base.moved(-count * scale?),
            (_, At(address), Integer(0)) | (_, Integer(0), At(address))
                if op.is_equality() && self.is_never_null(&address) =>
            {
                Some(Integer((op == BinaryOp::NotEqual).into()))
            }
            (_, At(first), At(second)) if first.minus.is_none() && second.minus.is_none() => {
                let distance = i128::from(first.offset) - i128::from(second.offset);
                match (op, &first.base, &second.base) {
                    (BinaryOp::Subtract, base, other) if base == other => elements(distance),
                    (_, base, other) if base == other && op.is_comparison() => {
                        Some(Integer(holds(op, Some(distance.cmp(&0))).into()))
                    }
                    (BinaryOp::Subtract, Base::Label(_), &Base::Label(label)) if scale == Some(1) => {
                        Some(At(Address { offset: distance as i32, minus: Some(label), ..first }))
                    }
                    _ => None,
                }
            }
            (_, Constant::Float(first), Constant::Float(second)) if op.is_comparison() => {
                Some(Integer(holds(op, first.compare(second)).into()))
            }
            (_, Constant::Float(first), Constant::Float(second)) => first.arithmetic(op, second).map(Constant::Float),
            (_, first, second) => complex_operation(op, &first, &second),
        }
    }

    fn builtin(&self, builtin: Builtin, arguments: &[Expr]) -> Option<Constant> {
        use Constant::Integer;
        if builtin == Builtin::IsConstant {
            // Where a constant is needed, there is no optimiser to wait for.
            return Some(Integer(0));
        }
        let values: Vec<Constant> = arguments.iter().map(|argument| self.evaluate(argument)).collect::<Option<_>>()?;
        let signed =
            |value: Float, sign: u128| Constant::Float(Float { bits: value.bits & !value.sign_mask() | sign, ..value });
        let is_negative = |value: Float| value.bits & value.sign_mask() != 0;
        Some(match (builtin, &values[..]) {
            (Builtin::Expect(_), [value]) => value.clone(),
            (Builtin::Abs, &[Integer(value)]) => Integer(value.abs()),
            (_, &[Integer(value)]) => {
                let width = 8 * self.types.size(arguments[0].ty)?;
                let top = |value: i128| (value as u64) << (64 - width);
                Integer(match builtin {
                    Builtin::Unary(Unary::Clz) => top(value).leading_zeros().min(width).into(),
                    Builtin::Unary(Unary::Ctz) => value.trailing_zeros().min(width).into(),
                    Builtin::Unary(Unary::PopCount) => top(value).count_ones().into(),
                    Builtin::Unary(Unary::ByteSwap) => top(value).swap_bytes().into(),
                    Builtin::Parity => (top(value).count_ones() & 1).into(),
                    Builtin::FirstSet => ((value.trailing_zeros() + 1) * u32::from(value != 0)).into(),
                    Builtin::RedundantSignBits => (top(value.max(!value)).leading_zeros().min(width) - 1).into(),
                    _ => return None,
                })
            }
            (Builtin::Abs, &[Constant::Float(value)]) => signed(value, 0),
            (Builtin::SignBit, &[Constant::Float(value)]) => Integer(is_negative(value).into()),
            (Builtin::CopySign, &[Constant::Float(value), Constant::Float(sign)]) => {
                signed(value, sign.bits & sign.sign_mask())
            }
            (Builtin::Complex, &[Constant::Float(real), Constant::Float(imaginary)]) => {
                Constant::Complex(real, imaginary)
            }
            _ => return None,
        })
    }

    /// The bytes that an initialiser gives to `size` bytes, or the value that is not constant. `None` for that value
    /// means that the object is too large.
    pub fn image<'i>(&self, initializer: &'i Initializer, size: u32) -> Result<StaticData, Option<&'i Expr>> {
        let mut image = StaticData { size: size.max(initializer.extent), ..StaticData::default() };
        if initializer.extent as usize > limits::INITIALISED_BYTES {
            return Err(None);
        }
        image.bytes.resize(initializer.extent as usize, 0);
        for store in &initializer.stores {
            self.write(&mut image, store, store.value.map(|index| &initializer.values[index]))
                .ok_or_else(|| store.value.map(|index| &initializer.values[index]))?;
        }
        Ok(image)
    }

    fn write(&self, image: &mut StaticData, store: &Store, value: Option<&Expr>) -> Option<()> {
        let Store { offset, size, .. } = *store;
        if let (Some(bits), Some(value)) = (store.bits, value) {
            let Constant::Integer(value) = self.evaluate(value)? else { return None };
            for index in 0..bits.width {
                let position = bits.position + u64::from(index);
                let (byte, shift) = (&mut image.bytes[offset as usize + (position / 8) as usize], position % 8);
                *byte = *byte & !(1 << shift) | ((value >> index) as u8 & 1) << shift;
            }
            return Some(());
        }
        while let Some((&start, _)) = image.addresses.range(offset..offset + size).next() {
            image.addresses.remove(&start);
        }
        let bytes = &mut image.bytes[offset as usize..][..size as usize];
        bytes.fill(0);
        let mut put =
            |at: u32, source: &[u8]| bytes[at as usize..].iter_mut().zip(source).for_each(|(to, from)| *to = *from);
        let Some(value) = value else { return Some(()) };
        match &value.kind {
            ExprKind::String(text) => put(0, text),
            ExprKind::Load(lvalue) if !self.types.is_scalar(value.ty) || self.types.is_complex(value.ty) => {
                let literal = if let ExprKind::CompoundLiteral(_, inner) = &lvalue.kind {
                    Some(self.image(inner, size).ok()?)
                } else {
                    None
                };
                let (source, start) =
                    literal.map_or_else(|| self.content(lvalue), |image| Some((std::borrow::Cow::Owned(image), 0)))?;
                put(0, source.bytes.get(start as usize..).unwrap_or(&[]));
                let addresses = source.addresses.range(start..start + size);
                image.addresses.extend(addresses.map(|(at, address)| (offset + at - start, address.clone())));
            }
            _ => match self.evaluate(value)? {
                Constant::Integer(value) => put(0, &value.to_le_bytes()),
                Constant::Float(value) => put(0, &value.bits.to_le_bytes()),
                Constant::Complex(real, imaginary) => {
                    put(0, &real.bits.to_le_bytes());
                    put(size / 2, &imaginary.bits.to_le_bytes());
                }
                Constant::Address(address) => _ = image.addresses.insert(offset, address),
            },
        }
        Some(())
    }
}

/// What the constants of real programs need: sums, and scaling by a real number.
fn complex_operation(op: BinaryOp, first: &Constant, second: &Constant) -> Option<Constant> {
    let ((a, b), (c, d)) = (first.parts()?, second.parts()?);
    let (first_is_real, second_is_real) = (matches!(first, Constant::Float(_)), matches!(second, Constant::Float(_)));
    let imaginary = match op {
        BinaryOp::Add | BinaryOp::Subtract if second_is_real => b,
        BinaryOp::Add if first_is_real => d,
        BinaryOp::Subtract if first_is_real => d.negate(),
        BinaryOp::Add | BinaryOp::Subtract => b.arithmetic(op, d)?,
        BinaryOp::Multiply | BinaryOp::Divide if second_is_real => b.arithmetic(op, c)?,
        BinaryOp::Multiply if first_is_real => a.arithmetic(op, d)?,
        _ => return None,
    };
    Some(Constant::Complex(a.arithmetic(op, c)?, imaginary))
}
