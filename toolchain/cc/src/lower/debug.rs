//! What `-g` records of types, variables and functions.

use rustc_hash::FxHashMap;
use tickrv_ir::debug::{Encoding, FunctionInfo, Member, TypeId, TypeInfo, TypeRef, UnitInfo, VariableInfo};
use tickrv_ir::{PrimaryMap, SymbolId};

use super::ModuleLowering;
use crate::names::{Name, Names};
use crate::source::Span;
use crate::tree::{Global, Unit};
use crate::types::{IntKind, Length, Qualifiers, Type, TypeKind, Types};

/// Numbers types as they are mentioned, and describes them at the end, which needs no recursion.
#[derive(Default)]
pub struct TypeTable {
    ids: FxHashMap<Type, TypeId>,
    types: Vec<Type>,
}

impl TypeTable {
    fn id(&mut self, mut ty: Type) -> TypeId {
        ty.qualifiers = ty.qualifiers.without(Qualifiers::RESTRICT | Qualifiers::ATOMIC);
        *self.ids.entry(ty).or_insert_with(|| {
            self.types.push(ty);
            TypeId(self.types.len() as u32 - 1)
        })
    }

    fn reference(&mut self, ty: Type) -> TypeRef {
        (ty != Type::VOID).then(|| self.id(ty))
    }

    pub fn finish(&mut self, unit: &Unit, names: &Names) -> UnitInfo {
        let mut types = PrimaryMap::new();
        while let Some(&ty) = self.types.get(types.len()) {
            types.push(self.describe(ty, &unit.types, names));
        }
        UnitInfo { directory: String::new(), types }
    }

    fn describe(&mut self, ty: Type, types: &Types, names: &Names) -> TypeInfo {
        let text = |name: Name| names.text(name).into_owned();
        let typedef = types.variant(ty).typedef;
        let own = ty.qualifiers.without(typedef.map_or(Qualifiers::NONE, |(_, target)| target.qualifiers));
        for (qualifier, wrap) in
            [(Qualifiers::CONST, TypeInfo::Const as fn(_) -> _), (Qualifiers::VOLATILE, TypeInfo::Volatile)]
        {
            if own.contains(qualifier) {
                let mut inner = ty;
                inner.qualifiers = ty.qualifiers.without(qualifier);
                return wrap(self.reference(inner));
            }
        }
        if let Some((name, target)) = typedef {
            return TypeInfo::Typedef { name: text(name), ty: self.reference(target) };
        }
        let base = |encoding| TypeInfo::Base { name: types.show(ty, names), size: types.bytes(ty), encoding };
        match types.kind(ty) {
            TypeKind::Void => base(Encoding::Unsigned),
            TypeKind::Integer(IntKind::Bool) => base(Encoding::Bool),
            TypeKind::Integer(kind) if kind.size() == 1 => {
                base(if kind.is_signed() { Encoding::SignedChar } else { Encoding::UnsignedChar })
            }
            TypeKind::Integer(kind) => base(if kind.is_signed() { Encoding::Signed } else { Encoding::Unsigned }),
            TypeKind::Float(_) => base(Encoding::Float),
            TypeKind::Complex(_) => base(Encoding::Complex),
            TypeKind::Pointer(pointee) => TypeInfo::Pointer(self.reference(pointee)),
            TypeKind::Array(element, length) => TypeInfo::Array {
                element: self.id(element),
                count: if let Length::Fixed(count) = length { Some(count) } else { None },
            },
            TypeKind::Enum(index) => {
                let enumeration = &types.enums[index as usize];
                let values = enumeration.values.iter().map(|&(name, value)| (text(name), value as i64)).collect();
                TypeInfo::Enum {
                    name: enumeration.tag.map(text),
                    size: types.bytes(ty),
                    signed: types.is_signed(ty),
                    values,
                }
            }
            TypeKind::Function(_) => {
                let function = types.function(ty).expect("it is one");
                let params = function.parameters.iter().flatten().map(|&parameter| self.id(parameter)).collect();
                TypeInfo::Function { result: self.reference(function.result), params, variadic: function.is_variadic }
            }
            TypeKind::Record(index) => {
                let record = &types.records[index as usize];
                let fields = record.layout.iter().flat_map(|layout| &layout.fields);
                let members = fields.filter(|field| field.name.is_some() || field.bits.is_none()).map(|field| Member {
                    name: field.name.map(text),
                    ty: self.id(field.ty),
                    bit_offset: field.bits.map_or(8 * u64::from(field.offset), |bits| bits.position),
                    bit_size: field.bits.map(|bits| bits.width),
                });
                TypeInfo::Record {
                    name: record.tag.map(text),
                    is_union: record.is_union,
                    size: types.size(ty),
                    members: members.collect(),
                }
            }
        }
    }
}

impl ModuleLowering<'_> {
    pub(super) fn variable_info(&mut self, name: Name, ty: Type, span: Span, scope: u16) -> VariableInfo {
        VariableInfo {
            name: self.context.names.text(name).into_owned(),
            ty: self.debug_types.id(ty),
            loc: self.loc(span, scope),
        }
    }

    pub(super) fn describe_global(&mut self, global: &Global, symbol: SymbolId) {
        if self.context.options.debug && !global.is_block_local {
            self.module[symbol].debug =
                global.name.map(|name| Box::new(self.variable_info(name, global.ty, global.span, 0)));
        }
    }

    pub(super) fn function_info(&mut self, function: &Global, result: Type) -> FunctionInfo {
        let name = function.name.map_or(String::new(), |name| self.context.names.text(name).into_owned());
        FunctionInfo {
            name,
            result: self.debug_types.reference(result),
            scope_parents: vec![0],
            ..FunctionInfo::default()
        }
    }
}
