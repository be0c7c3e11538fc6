//! Compatible and composite types (C17 6.2.7).

use rustc_hash::FxHashSet;

use super::{FloatKind, FunctionType, IntKind, Length, Type, TypeKind, Types};

impl Types {
    pub fn compatible(&self, first: Type, second: Type) -> bool {
        self.compare(first, second, &mut FxHashSet::default())
    }

    /// Without the qualifiers, even those that an array has on its elements.
    pub fn compatible_unqualified(&self, first: Type, second: Type) -> bool {
        match (self.kind(first), self.kind(second)) {
            (TypeKind::Array(first, length), TypeKind::Array(second, other)) => {
                lengths_agree(length, other) && self.compatible_unqualified(first, second)
            }
            _ => self.compatible(first.unqualified(), second.unqualified()),
        }
    }

    /// `seen` holds the pairs of function types already compared, which typedefs can repeat exponentially often.
    fn compare(&self, first: Type, second: Type, seen: &mut FxHashSet<(u32, u32)>) -> bool {
        if first.qualifiers != second.qualifiers {
            return false;
        }
        match (self.kind(first), self.kind(second)) {
            (first, second) if first == second => true,
            (TypeKind::Enum(_), TypeKind::Integer(_)) | (TypeKind::Integer(_), TypeKind::Enum(_)) => {
                self.int_kind(first) == self.int_kind(second)
            }
            (TypeKind::Pointer(first), TypeKind::Pointer(second)) => self.compare(first, second, seen),
            (TypeKind::Array(first, length), TypeKind::Array(second, other)) => {
                lengths_agree(length, other) && self.compare(first, second, seen)
            }
            (TypeKind::Function(first), TypeKind::Function(second)) => {
                !seen.insert((first, second))
                    || self.compare_functions(&self.functions[first as usize], &self.functions[second as usize], seen)
            }
            _ => false,
        }
    }

    fn compare_functions(&self, first: &FunctionType, second: &FunctionType, seen: &mut FxHashSet<(u32, u32)>) -> bool {
        first.is_variadic == second.is_variadic
            && self.compare(first.result, second.result, seen)
            && match (&first.parameters, &second.parameters) {
                (Some(first), Some(second)) => {
                    first.len() == second.len()
                        && first.iter().zip(second).all(|(&first, &second)| self.compare(first, second, seen))
                }
                (Some(parameters), None) | (None, Some(parameters)) => {
                    parameters.iter().all(|&ty| self.argument_promoted(ty) == ty)
                }
                (None, None) => true,
            }
    }

    /// After the default argument promotions (6.5.2.2).
    pub fn argument_promoted(&self, ty: Type) -> Type {
        match self.kind(ty) {
            TypeKind::Float(FloatKind::Float) => Type::DOUBLE,
            _ if self.int_kind(ty).is_some_and(|kind| kind < IntKind::Int) => Type::INT,
            _ => ty,
        }
    }

    /// What two compatible types say together.
    pub fn composite(&mut self, first: Type, second: Type) -> Type {
        let merged = match (self.kind(first), self.kind(second)) {
            (kind, other) if kind == other => return first,
            (TypeKind::Pointer(first), TypeKind::Pointer(second)) => TypeKind::Pointer(self.composite(first, second)),
            (TypeKind::Array(first, length), TypeKind::Array(second, other)) => {
                let is_better = matches!(other, Length::Fixed(_)) || length == Length::Unknown;
                TypeKind::Array(self.composite(first, second), if is_better { other } else { length })
            }
            (TypeKind::Function(index), TypeKind::Function(_))
                if self.functions[index as usize].parameters.is_none() =>
            {
                return second;
            }
            _ => return first,
        };
        if merged == self.kind(first) { first } else { Type { qualifiers: first.qualifiers, ..self.intern(merged) } }
    }
}

fn lengths_agree(first: Length, second: Length) -> bool {
    !matches!((first, second), (Length::Fixed(first), Length::Fixed(second)) if first != second)
}
