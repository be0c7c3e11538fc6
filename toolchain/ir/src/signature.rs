//! Function types, with what the psABI needs to know to place arguments.

use crate::{Scalar, Type};

/// A structure, union, complex number or `long double` that passes by value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    pub size: u32,
    pub align: u32,
    /// Its scalars with their offsets, flattened through nested structures and arrays, if there are just one or two.
    /// Empty if there are more, or if it is or holds a union, a `long double` or a pointer: it then passes as
    /// integers. A bit-field counts as the smallest integer that holds it, and one of no width is left out.
    pub fields: Vec<(u32, Scalar)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AbiType {
    /// A narrow integer is already extended when it is passed or returned.
    Scalar(Scalar),
    /// As an argument: the address of the bytes, which the call copies. As a parameter: the address of the callee's
    /// own copy. As a result: see [`Signature::result`].
    Aggregate(Aggregate),
}

impl AbiType {
    /// The type of the value that stands for it.
    pub fn ty(&self) -> Type {
        match self {
            Self::Scalar(scalar) => scalar.ty(),
            Self::Aggregate(_) => Type::I32,
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.bytes(),
            Self::Aggregate(aggregate) => aggregate.size,
        }
    }

    pub fn align(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.bytes(),
            Self::Aggregate(aggregate) => aggregate.align,
        }
    }
}

/// Legalisation leaves signatures as they are, but changes the values: an `I64` or a soft `F64` becomes two `I32`s,
/// the low one first, and a soft `F32` becomes one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<AbiType>,
    /// An aggregate result is no value. The caller gives, as an extra first argument, the address of a temporary that
    /// nothing else can reach. The callee gets an address as an extra first parameter, writes there, and returns
    /// nothing. If the psABI wants the result in registers, the back end moves it.
    pub result: Option<AbiType>,
    /// For a variadic function, how many of `params` are named.
    pub variadic: Option<u32>,
}

impl Signature {
    pub fn scalars(params: &[Scalar], result: Option<Scalar>) -> Self {
        let params = params.iter().copied().map(AbiType::Scalar).collect();
        Self { params, result: result.map(AbiType::Scalar), variadic: None }
    }

    pub fn returns_aggregate(&self) -> bool {
        matches!(self.result, Some(AbiType::Aggregate(_)))
    }

    /// The types of a call's arguments and of the entry block's parameters, before legalisation.
    pub fn argument_types(&self) -> impl Iterator<Item = Type> {
        self.returns_aggregate().then_some(Type::I32).into_iter().chain(self.params.iter().map(AbiType::ty))
    }

    /// The type of a call's value, before legalisation.
    pub fn result_type(&self) -> Type {
        match self.result {
            Some(AbiType::Scalar(scalar)) => scalar.ty(),
            _ => Type::Void,
        }
    }
}
