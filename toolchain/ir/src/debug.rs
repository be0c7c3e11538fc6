//! Source locations, and what `-g` tells a debugger of types and variables. The shapes follow DWARF's.

use crate::entity::entity;
use crate::{PrimaryMap, Slot, Value};
use serde::{Deserialize, Serialize};

/// A place in the source. Line 0 is no place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loc {
    pub line: u32,
    pub column: u16,
    /// An index into `Module::files`.
    pub file: u16,
    /// An index into [`FunctionInfo::scope_parents`]; 0 is the function's body.
    pub scope: u16,
}

entity!(TypeId);

/// `None` is `void`.
pub type TypeRef = Option<TypeId>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnitInfo {
    /// Where relative file names start, or empty.
    pub directory: String,
    /// They may refer to each other in any order, so push a structure before its members' types and fill it in later.
    #[serde(with = "as_list")]
    pub types: PrimaryMap<TypeId, TypeInfo>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Encoding {
    Bool,
    Signed,
    Unsigned,
    SignedChar,
    UnsignedChar,
    Float,
    Complex,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TypeInfo {
    Base {
        name: String,
        size: u32,
        encoding: Encoding,
    },
    Pointer(TypeRef),
    Const(TypeRef),
    Volatile(TypeRef),
    Typedef {
        name: String,
        ty: TypeRef,
    },
    Array {
        element: TypeId,
        count: Option<u32>,
    },
    /// It has no size if it is incomplete.
    Record {
        name: Option<String>,
        is_union: bool,
        size: Option<u32>,
        members: Vec<Member>,
    },
    Enum {
        name: Option<String>,
        size: u32,
        signed: bool,
        values: Vec<(String, i64)>,
    },
    Function {
        result: TypeRef,
        params: Vec<TypeId>,
        variadic: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub name: Option<String>,
    pub ty: TypeId,
    pub bit_offset: u64,
    /// Of a bit-field.
    pub bit_size: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VariableInfo {
    /// As in the source.
    pub name: String,
    pub ty: TypeId,
    /// Its `scope` is the one that declares the variable.
    pub loc: Loc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storage {
    Slot(Slot),
    /// The slot holds the variable's address: a variable-length array, or an aggregate parameter.
    Indirect(Slot),
    /// A static local, whose symbol then has no `debug` of its own.
    Static(crate::SymbolId),
    /// In values, which [`Binding`]s name. They hold its `size` bytes, or its address.
    Promoted {
        size: u32,
        is_address: bool,
    },
    OptimisedOut,
}

/// From here on, some bytes of a local variable are a value, or are unknown.
///
/// This is no use of the value, and passes look past it, so that `-g` changes no code. The value may since have been
/// removed, or moved to a later place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// An index into [`FunctionInfo::locals`].
    pub local: u16,
    pub offset: u16,
    pub bytes: u8,
    pub value: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Local {
    pub variable: VariableInfo,
    pub storage: Storage,
    pub is_parameter: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionInfo {
    /// As in the source.
    pub name: String,
    pub result: TypeRef,
    /// Parameters first, in order.
    pub locals: Vec<Local>,
    /// For each lexical scope, the one around it. Scope 0 is the body, and its own parent.
    pub scope_parents: Vec<u16>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlined: Vec<InlinedCall>,
}

/// A scope that is the body of another function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InlinedCall {
    pub scope: u16,
    pub name: String,
    pub call: Loc,
}

impl FunctionInfo {
    /// Takes in the scopes and variables of a function that is inlined at `call`, with its slots renamed, and says how
    /// far the numbers of each have moved.
    pub(crate) fn adopt(
        &mut self,
        callee: &Self,
        call: Loc,
        slots: &PrimaryMap<Slot, Option<Slot>>,
    ) -> Option<(u16, u16)> {
        u16::try_from(self.scope_parents.len() + callee.scope_parents.len()).ok()?;
        u16::try_from(self.locals.len() + callee.locals.len()).ok()?;
        let first = self.scope_parents.len() as u16;
        self.scope_parents.push(call.scope);
        self.scope_parents.extend(callee.scope_parents.iter().skip(1).map(|parent| parent.saturating_add(first)));
        self.inlined.push(InlinedCall { scope: first, name: callee.name.clone(), call });
        let moved = |inner: &InlinedCall| InlinedCall { scope: inner.scope.saturating_add(first), ..inner.clone() };
        self.inlined.extend(callee.inlined.iter().map(moved));
        let first_local = self.locals.len() as u16;
        for mut local in callee.locals.iter().cloned() {
            local.variable.loc.scope = local.variable.loc.scope.saturating_add(first);
            local.storage = match local.storage {
                Storage::Slot(slot) => slots[slot].map_or(Storage::OptimisedOut, Storage::Slot),
                Storage::Indirect(slot) => slots[slot].map_or(Storage::OptimisedOut, Storage::Indirect),
                other => other,
            };
            self.locals.push(local);
        }
        Some((first, first_local))
    }
}

/// The text form has the types as a plain list.
mod as_list {
    use super::*;

    pub fn serialize<S: serde::Serializer>(types: &PrimaryMap<TypeId, TypeInfo>, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(types.values())
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>>(input: D) -> Result<PrimaryMap<TypeId, TypeInfo>, D::Error> {
        Vec::deserialize(input).map(PrimaryMap::from)
    }
}
