//! C's types (C17 6.2.5). A [`Type`] is an index into [`Types`] with qualifiers, so it is cheap to copy.

mod compatible;
mod display;
mod record;
mod scalar;

use rustc_hash::FxHashMap;

use crate::names::Name;
use crate::tree::LocalId;
pub use record::{Bits, Field, FieldRequest, Layout, Record, RecordRequest};
pub use scalar::{FloatKind, IntKind, Qualifiers};

/// The qualifiers of an array are always on its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    index: u32,
    pub qualifiers: Qualifiers,
}

impl Type {
    pub const VOID: Self = Self::at(0);
    pub const BOOL: Self = Self::integer(IntKind::Bool);
    pub const INT: Self = Self::integer(IntKind::Int);
    pub const UNSIGNED: Self = Self::integer(IntKind::UnsignedInt);
    pub const FLOAT: Self = Self::float(FloatKind::Float);
    pub const DOUBLE: Self = Self::float(FloatKind::Double);
    pub const VOID_POINTER: Self = Self::at(Self::complex(FloatKind::LongDouble).index + 1);
    /// `const volatile void *`, to which any object pointer converts.
    pub const ANY_POINTER: Self = Self::at(Self::VOID_POINTER.index + 1);

    const fn at(index: u32) -> Self {
        Self { index, qualifiers: Qualifiers::NONE }
    }

    pub const fn integer(kind: IntKind) -> Self {
        Self::at(1 + kind as u32)
    }

    pub const fn float(kind: FloatKind) -> Self {
        Self::at(1 + IntKind::ALL.len() as u32 + kind as u32)
    }

    pub const fn complex(kind: FloatKind) -> Self {
        Self::at(Self::float(kind).index + FloatKind::ALL.len() as u32)
    }

    pub fn unqualified(self) -> Self {
        Self::at(self.index)
    }

    pub fn is_atomic(self) -> bool {
        self.qualifiers.contains(Qualifiers::ATOMIC)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    Integer(IntKind),
    /// An index into [`Types::enums`].
    Enum(u32),
    Float(FloatKind),
    Complex(FloatKind),
    Pointer(Type),
    Array(Type, Length),
    Function(u32),
    Record(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Unknown,
    Fixed(u32),
    /// The hidden variable that holds it.
    Variable(LocalId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: Type,
    /// `None` if there is no prototype.
    pub parameters: Option<Vec<Type>>,
    pub is_variadic: bool,
}

pub struct Enum {
    pub tag: Option<Name>,
    /// `None` until the list is complete.
    pub kind: Option<IntKind>,
    pub values: Vec<(Name, i128)>,
}

/// What a typedef or an attribute adds to a type without making it a different one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variant {
    /// The name, and the type that it stands for.
    pub typedef: Option<(Name, Type)>,
    pub align: Option<u32>,
    pub may_alias: bool,
    pub may_be_unused: bool,
}

struct Entry {
    kind: TypeKind,
    variant: Variant,
    depth: u32,
    is_variably_modified: bool,
}

pub struct Types {
    entries: Vec<Entry>,
    indices: FxHashMap<TypeKind, Type>,
    functions: Vec<FunctionType>,
    function_indices: FxHashMap<FunctionType, u32>,
    pub records: Vec<Record>,
    pub enums: Vec<Enum>,
}

impl Types {
    pub fn new() -> Self {
        let mut types = Self {
            entries: Vec::new(),
            indices: FxHashMap::default(),
            functions: Vec::new(),
            function_indices: FxHashMap::default(),
            records: Vec::new(),
            enums: Vec::new(),
        };
        let fixed = [TypeKind::Void].into_iter().chain(IntKind::ALL.map(TypeKind::Integer));
        let fixed = fixed.chain(FloatKind::ALL.map(TypeKind::Float)).chain(FloatKind::ALL.map(TypeKind::Complex));
        let anything = Type { qualifiers: Qualifiers::CONST | Qualifiers::VOLATILE, ..Type::VOID };
        for kind in fixed.chain([Type::VOID, anything].map(TypeKind::Pointer)) {
            types.intern(kind);
        }
        types
    }

    fn entry(&self, ty: Type) -> &Entry {
        &self.entries[ty.index as usize]
    }

    pub fn intern(&mut self, kind: TypeKind) -> Type {
        if let Some(&ty) = self.indices.get(&kind) {
            return ty;
        }
        let (depth, is_variably_modified) = match kind {
            TypeKind::Array(inner, Length::Variable(_)) => (self.depth(inner), true),
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => {
                (self.depth(inner), self.is_variably_modified(inner))
            }
            TypeKind::Function(index) => {
                let FunctionType { result, parameters, .. } = &self.functions[index as usize];
                let depths = parameters.iter().flatten().map(|&parameter| self.depth(parameter));
                (depths.fold(self.depth(*result), u32::max), self.is_variably_modified(*result))
            }
            _ => (0, false),
        };
        let ty = Type::at(self.entries.len() as u32);
        self.entries.push(Entry { kind, variant: Variant::default(), depth: depth + 1, is_variably_modified });
        self.indices.insert(kind, ty);
        ty
    }

    pub fn pointer_to(&mut self, ty: Type) -> Type {
        self.intern(TypeKind::Pointer(ty))
    }

    pub fn array_of(&mut self, element: Type, length: Length) -> Type {
        self.intern(TypeKind::Array(element, length))
    }

    pub fn function_of(&mut self, function: FunctionType) -> Type {
        let index = *self.function_indices.entry(function).or_insert_with_key(|function| {
            self.functions.push(function.clone());
            self.functions.len() as u32 - 1
        });
        self.intern(TypeKind::Function(index))
    }

    pub fn with_variant(&mut self, ty: Type, variant: Variant) -> Type {
        self.entries.push(Entry { variant, ..*self.entry(ty) });
        Type { index: self.entries.len() as u32 - 1, ..ty }
    }

    pub fn qualified(&mut self, ty: Type, qualifiers: Qualifiers) -> Type {
        match self.kind(ty) {
            _ if qualifiers == Qualifiers::NONE => ty,
            TypeKind::Array(element, length) => {
                let element = self.qualified(element, qualifiers);
                let (array, variant) = (self.array_of(element, length), self.variant(ty));
                if variant.align.is_some() {
                    self.with_variant(array, Variant { typedef: None, ..variant })
                } else {
                    array
                }
            }
            TypeKind::Function(_) => ty,
            _ => Type { qualifiers: ty.qualifiers | qualifiers, ..ty },
        }
    }

    pub fn kind(&self, ty: Type) -> TypeKind {
        self.entry(ty).kind
    }

    pub fn variant(&self, ty: Type) -> Variant {
        self.entry(ty).variant
    }

    pub fn depth(&self, ty: Type) -> u32 {
        self.layout(ty).map_or(self.entry(ty).depth, |layout| layout.depth)
    }

    pub fn is_variably_modified(&self, ty: Type) -> bool {
        self.entry(ty).is_variably_modified
    }

    /// What is left after taking off every array dimension.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let TypeKind::Array(element, _) = self.kind(ty) {
            ty = element;
        }
        ty
    }

    pub fn has(&self, ty: Type, qualifiers: Qualifiers) -> bool {
        self.innermost(ty).qualifiers.contains(qualifiers)
    }

    /// Of an integer or enumerated type.
    pub fn int_kind(&self, ty: Type) -> Option<IntKind> {
        match self.kind(ty) {
            TypeKind::Integer(kind) => Some(kind),
            TypeKind::Enum(index) => Some(self.enums[index as usize].kind.unwrap_or(IntKind::UnsignedInt)),
            _ => None,
        }
    }

    /// As [`Self::int_kind`], but a pointer counts as the unsigned integer of its size.
    pub fn bits_kind(&self, ty: Type) -> Option<IntKind> {
        if self.is_pointer(ty) { Some(IntKind::UnsignedInt) } else { self.int_kind(ty) }
    }

    /// Of a real or complex floating type.
    pub fn float_kind(&self, ty: Type) -> Option<FloatKind> {
        if let TypeKind::Float(kind) | TypeKind::Complex(kind) = self.kind(ty) { Some(kind) } else { None }
    }

    pub fn pointee(&self, ty: Type) -> Option<Type> {
        if let TypeKind::Pointer(pointee) = self.kind(ty) { Some(pointee) } else { None }
    }

    pub fn function(&self, ty: Type) -> Option<&FunctionType> {
        if let TypeKind::Function(index) = self.kind(ty) { Some(&self.functions[index as usize]) } else { None }
    }

    pub fn record(&self, ty: Type) -> Option<&Record> {
        if let TypeKind::Record(index) = self.kind(ty) { Some(&self.records[index as usize]) } else { None }
    }

    /// Of a complete structure or union.
    pub fn layout(&self, ty: Type) -> Option<&Layout> {
        self.record(ty)?.layout.as_ref()
    }

    pub fn is_void(&self, ty: Type) -> bool {
        self.kind(ty) == TypeKind::Void
    }

    pub fn is_integer(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Integer(_) | TypeKind::Enum(_))
    }

    pub fn is_signed(&self, ty: Type) -> bool {
        self.int_kind(ty).is_some_and(IntKind::is_signed)
    }

    pub fn is_complex(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Complex(_))
    }

    pub fn is_arithmetic(&self, ty: Type) -> bool {
        self.is_integer(ty) || self.float_kind(ty).is_some()
    }

    pub fn is_pointer(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Pointer(_))
    }

    pub fn is_scalar(&self, ty: Type) -> bool {
        self.is_arithmetic(ty) || self.is_pointer(ty)
    }

    pub fn is_array(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Array(..))
    }

    pub fn is_function(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Function(_))
    }

    /// Whether it is an object type whose size is known, if only at run time.
    pub fn is_complete(&self, ty: Type) -> bool {
        match self.kind(ty) {
            TypeKind::Void | TypeKind::Function(_) | TypeKind::Array(_, Length::Unknown) => false,
            TypeKind::Record(_) => self.layout(ty).is_some(),
            TypeKind::Enum(index) => self.enums[index as usize].kind.is_some(),
            _ => true,
        }
    }

    /// In bytes, unless the type is incomplete or a variable-length array. As in GNU C, `void` and functions have 1.
    pub fn size(&self, ty: Type) -> Option<u32> {
        match self.kind(ty) {
            TypeKind::Void | TypeKind::Function(_) => Some(1),
            TypeKind::Integer(_) | TypeKind::Enum(_) | TypeKind::Pointer(_) => self.bits_kind(ty).map(IntKind::size),
            TypeKind::Float(kind) => Some(kind.size()),
            TypeKind::Complex(kind) => Some(2 * kind.size()),
            TypeKind::Array(element, Length::Fixed(length)) => Some(self.size(element)?.saturating_mul(length)),
            TypeKind::Array(..) => None,
            TypeKind::Record(_) => self.layout(ty).map(|layout| layout.size),
        }
    }

    pub fn align(&self, ty: Type) -> u32 {
        let natural = self.variant(ty).align.unwrap_or_else(|| match self.kind(ty) {
            TypeKind::Array(element, _) => self.align(element),
            TypeKind::Record(_) => self.layout(ty).map_or(1, |layout| layout.align),
            TypeKind::Complex(kind) => kind.size(),
            _ => self.size(ty).unwrap_or(1),
        });
        let atomic_size = if ty.is_atomic() { self.size(ty) } else { None };
        atomic_size.filter(|size| matches!(size, 2 | 4 | 8 | 16)).map_or(natural, |size| size.max(natural))
    }
}
