//! Where the psABI puts arguments and results.

use smallvec::{SmallVec, smallvec};
use tickrv_ir::{Abi, AbiType, Scalar, Signature};
use tickrv_isa::register::{A0, Register};

use crate::registers::{FA0, FLOAT_ARGUMENT_COUNT};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    /// This far above the caller's `sp`.
    Stack(u32),
}

/// Up to four bytes of a value, or a double in a float register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub place: Place,
    pub offset: u32,
    pub size: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passing {
    Parts(SmallVec<[Part; 2]>),
    /// The address of a copy, or of room for a result.
    Reference(Place),
}

pub struct Convention {
    pub params: Vec<Passing>,
    pub result: Passing,
    pub stack_bytes: u32,
    /// How many of a0 to a7 are taken.
    pub integer_registers: u8,
}

impl Convention {
    pub fn new(signature: &Signature, abi: Abi) -> Self {
        let fresh = Materialiser { abi, integers: 0, floats: 0, stack_bytes: 0 };
        let result = signature.result.as_ref().map_or(Passing::Parts(smallvec![]), |ty| { fresh }.place(ty, true));
        let mut materialiser = Materialiser { integers: matches!(result, Passing::Reference(_)).into(), ..fresh };
        let is_named = |index: u32| signature.variadic.is_none_or(|named| index < named);
        let params = (0..).zip(&signature.params).map(|(index, ty)| materialiser.place(ty, is_named(index))).collect();
        Self { params, result, stack_bytes: materialiser.stack_bytes, integer_registers: materialiser.integers }
    }
}

#[derive(Clone, Copy)]
struct Materialiser {
    abi: Abi,
    integers: u8,
    floats: u8,
    stack_bytes: u32,
}

impl Materialiser {
    fn place(&mut self, ty: &AbiType, is_named: bool) -> Passing {
        let (size, align) = (ty.size(), ty.align().min(self.abi.stack_align()));
        let fields = match ty {
            &AbiType::Scalar(scalar) => &[(0, scalar)][..],
            AbiType::Aggregate(aggregate) => &aggregate.fields,
        };
        if is_named && self.suits_float_registers(fields) {
            let part = |&(offset, scalar): &(u32, Scalar)| {
                let place = if scalar.ty().is_float() { self.float_register() } else { self.word() };
                Part { place, offset, size: scalar.bytes().min(size - offset) }
            };
            return Passing::Parts(fields.iter().map(part).collect());
        }
        if size > 8 {
            return Passing::Reference(self.word());
        }
        if !is_named && align > 4 && size > 0 {
            self.integers = self.integers.next_multiple_of(2);
        }
        // As in GCC, even an empty structure is aligned. `va_arg` passes over one, though.
        if self.integers == self.abi.argument_registers() && (size > 0 || is_named) {
            self.stack_bytes = self.stack_bytes.next_multiple_of(align.max(4));
        }
        let part = |offset: u32| Part { place: self.word(), offset, size: (size - offset).min(4) };
        Passing::Parts((0..size).step_by(4).map(part).collect())
    }

    fn suits_float_registers(&self, fields: &[(u32, Scalar)]) -> bool {
        let floats = fields.iter().filter(|field| field.1.ty().is_float()).count() as u8;
        let fits = |scalar: Scalar| scalar.bytes() <= if scalar.ty().is_float() { self.abi.float_bytes() } else { 4 };
        floats > 0
            && fields.iter().all(|field| fits(field.1))
            && self.floats + floats <= FLOAT_ARGUMENT_COUNT
            && self.integers + (fields.len() as u8 - floats) <= self.abi.argument_registers()
    }

    fn float_register(&mut self) -> Place {
        self.floats += 1;
        Place::Register(FA0 + self.floats - 1)
    }

    fn word(&mut self) -> Place {
        if self.integers < self.abi.argument_registers() {
            self.integers += 1;
            return Place::Register(A0 + self.integers - 1);
        }
        self.stack_bytes += 4;
        Place::Stack(self.stack_bytes - 4)
    }
}
