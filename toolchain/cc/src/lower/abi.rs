//! How C's types appear in the IR: as values, in memory, and in signatures.

use tickrv_ir::{AbiType, Aggregate, AliasClass, Scalar};

use crate::types::{FloatKind, IntKind, Length, Type, TypeKind, Types};

pub fn integer_scalar(size: u32, is_signed: bool) -> Scalar {
    match (size, is_signed) {
        (1, true) => Scalar::I8,
        (1, false) => Scalar::U8,
        (2, true) => Scalar::I16,
        (2, false) => Scalar::U16,
        (8, _) => Scalar::I64,
        _ => Scalar::I32,
    }
}

impl Types {
    /// `None` for `void`, and for a type whose values lie in memory.
    pub(super) fn scalar(&self, ty: Type) -> Option<Scalar> {
        match self.kind(ty) {
            TypeKind::Float(FloatKind::Float) => Some(Scalar::F32),
            TypeKind::Float(FloatKind::Double) => Some(Scalar::F64),
            _ => self.bits_kind(ty).map(|kind| integer_scalar(kind.size(), kind.is_signed())),
        }
    }

    /// For a type that is known to have a fixed size.
    pub(super) fn bytes(&self, ty: Type) -> u32 {
        self.size(ty).unwrap_or(0)
    }

    /// The alignment that the address of a value in memory always has, whatever a typedef says.
    pub(super) fn value_align(&self, ty: Type) -> u32 {
        let natural = self.layout(ty).map(|layout| layout.align).or(self.float_kind(ty).map(FloatKind::size));
        natural.unwrap_or_else(|| self.align(ty.unqualified()))
    }

    pub(super) fn may_alias(&self, ty: Type) -> bool {
        self.variant(ty).may_alias || self.layout(ty).is_some_and(|layout| layout.may_alias)
    }

    pub(super) fn alias_class(&self, ty: Type) -> AliasClass {
        match self.scalar(ty) {
            _ if self.is_pointer(ty) => AliasClass::Pointer,
            Some(Scalar::I16 | Scalar::U16) => AliasClass::Short,
            Some(Scalar::I32) => AliasClass::Int,
            Some(Scalar::I64) => AliasClass::LongLong,
            Some(Scalar::F32) => AliasClass::Float,
            Some(Scalar::F64) => AliasClass::Double,
            _ => AliasClass::Any,
        }
    }

    pub(super) fn abi_type(&self, ty: Type) -> AbiType {
        self.scalar(ty).map(AbiType::Scalar).unwrap_or_else(|| {
            let mut fields = Vec::new();
            if self.flatten(self.sole_float(ty).unwrap_or(ty), 0, &mut fields).is_none() {
                fields.clear();
            }
            AbiType::Aggregate(Aggregate { size: self.bytes(ty), align: self.value_align(ty), fields })
        })
    }

    pub(super) fn abi_result(&self, ty: Type) -> Option<AbiType> {
        (!self.is_void(ty)).then(|| self.abi_type(ty))
    }

    /// Whether `ty` holds doubles and nothing else, with no padding.
    pub(super) fn is_all_doubles(&self, ty: Type) -> bool {
        match self.kind(ty) {
            TypeKind::Float(kind) | TypeKind::Complex(kind) => kind == FloatKind::Double,
            TypeKind::Array(element, Length::Fixed(_)) => self.is_all_doubles(element),
            _ => self.layout(ty).is_some_and(|layout| {
                layout.fields.iter().map(|field| u64::from(self.bytes(field.ty))).sum::<u64>() == u64::from(layout.size)
                    && layout.fields.iter().all(|field| self.bytes(field.ty) == 0 || self.is_all_doubles(field.ty))
            }),
        }
    }

    /// The floating member that is all of `ty`, whatever empty members lie beside it.
    fn sole_float(&self, ty: Type) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Float(_) | TypeKind::Complex(_) => Some(ty),
            TypeKind::Array(element, Length::Fixed(1)) => self.sole_float(element),
            _ => {
                let layout = self.record(ty).filter(|record| !record.is_union)?.layout.as_ref()?;
                let is_plain = layout.fields.iter().all(|field| self.is_complete(field.ty));
                let whole =
                    layout.fields.iter().find(|field| field.bits.is_none() && self.bytes(field.ty) == layout.size);
                let is_aligned = |&float: &Type| self.float_kind(float).is_some_and(|it| layout.align >= it.size());
                self.sole_float(whole.filter(|_| is_plain)?.ty).filter(is_aligned)
            }
        }
    }

    /// Appends the scalars of `ty`. Fails if it has more than two, or any that the psABI does not put in float registers.
    /// As in GCC 12, it passes over an empty structure, but fails on an empty array or union.
    fn flatten(&self, ty: Type, offset: u32, fields: &mut Vec<(u32, Scalar)>) -> Option<()> {
        match self.kind(ty) {
            TypeKind::Array(_, Length::Unknown) | TypeKind::Pointer(_) => return None,
            _ if self.size(ty) == Some(0) => return self.layout(ty)?.is_all_structures.then_some(()),
            TypeKind::Array(element, Length::Fixed(length)) => {
                for index in 0..length.min(3) {
                    self.flatten(element, offset + index * self.bytes(element), fields)?;
                }
            }
            TypeKind::Complex(kind) => {
                let part = self.scalar(Type::float(kind))?;
                fields.extend([(offset, part), (offset + kind.size(), part)]);
            }

            TypeKind::Record(_) => {
                for field in &self.record(ty).filter(|record| !record.is_union)?.layout.as_ref()?.fields {
                    match field.bits {
                        None => self.flatten(field.ty, offset + field.offset, fields)?,
                        Some(bits) if bits.width == 0 => {}
                        Some(bits) => {
                            let size = bits.width.div_ceil(8).next_power_of_two();
                            let is_signed = self.int_kind(field.ty).is_some_and(IntKind::is_signed);
                            fields.push((offset + (bits.position / 8) as u32, integer_scalar(size, is_signed)));
                        }
                    }
                }
            }
            _ => fields.push((offset, self.scalar(ty)?)),
        }
        (fields.len() <= 2).then_some(())
    }
}
