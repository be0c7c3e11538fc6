//! From specifiers and declarators to types (C17 6.7.2, 6.7.6, 6.7.7).

use super::{Binding, Checker};
use crate::context::Result;
use crate::limits;
use crate::names::Name;
use crate::source::Span;
use crate::syntax::{self, BaseType, Declarator, Derivation, Specifiers, StorageClass, TypeName, TypeOrExpr};
use crate::tree::{Attributes, Expr, ExprKind, LocalId, Usage};
use crate::types::{FunctionType, IntKind, Length, Qualifiers, Type, TypeKind, Variant};

/// How the names of GCC's further arithmetic types start.
const EXTRA_TYPES: [&str; 5] = ["_Float", "_Decimal", "_BitInt", "__float128", "__fp16"];

/// What a parameter list declared, which a function's body goes on to see.
#[derive(Default)]
pub struct Prototype {
    pub parameters: Vec<LocalId>,
    pub names: Vec<(Name, (Binding, Span))>,
    pub tags: Vec<(Name, (Type, Span))>,
    pub lengths: Vec<Expr>,
}

/// A type, and what is said of the name that has it.
#[derive(Clone)]
pub struct Declared {
    pub ty: Type,
    pub attributes: Attributes,
}

impl Checker<'_> {
    pub(super) fn specified(&mut self, specifiers: &Specifiers) -> Result<Declared> {
        let mut ty = self.base_type(&specifiers.base, specifiers.span)?;
        let mut attributes = Attributes { is_noreturn: specifiers.is_noreturn, ..Attributes::default() };
        self.read_attributes(&specifiers.attributes, &mut attributes, &mut ty)?;
        for alignment in &specifiers.alignments {
            attributes.align = attributes.align.max(match alignment {
                TypeOrExpr::Type(name) => self.type_name(name).map(|ty| Some(self.types().align(ty)))?,
                TypeOrExpr::Expr(bytes) => self.alignment(bytes)?,
            });
        }
        Ok(Declared { ty: self.unit.types.qualified(ty, specifiers.qualifiers), attributes })
    }

    fn base_type(&mut self, base: &BaseType, span: Span) -> Result<Type> {
        Ok(match base {
            BaseType::Omitted => {
                if self.context.options.standard.year >= 1999 {
                    self.context.warn(span, "implicit-int", "no type is given, so it is `int`");
                }
                Type::INT
            }
            BaseType::Inferred => Type::VOID,
            BaseType::Void => Type::VOID,
            BaseType::Integer(IntKind::Char) => Type::integer(self.plain_char()),
            &BaseType::Integer(kind) => Type::integer(kind),
            &BaseType::Float(kind) => Type::float(kind),
            &BaseType::Complex(kind) => Type::complex(kind),
            BaseType::Typedef(name) => match self.names.get(name.name) {
                Some((Binding::Typedef(ty), _)) => ty,
                _ if EXTRA_TYPES.iter().any(|prefix| self.spell(name.name).starts_with(prefix)) => {
                    return Err(self.unknown(
                        name.name,
                        name.span,
                        "is a type that the built-in compiler does not support",
                    ));
                }
                _ if self.tags.get(name.name).is_some() => {
                    return Err(self.unknown(
                        name.name,
                        name.span,
                        "is a tag: write `struct`, `union` or `enum` before it",
                    ));
                }
                _ => return Err(self.unknown(name.name, name.span, "is not the name of a type")),
            },
            BaseType::Record(record) => self.record_type(record, span)?,
            BaseType::Enum(enumeration) => self.enum_type(enumeration, span)?,
            BaseType::Atomic(name) => {
                self.type_name(name).map(|ty| self.unit.types.qualified(ty, Qualifiers::ATOMIC))?
            }
            BaseType::TypeOf(operand) => match &**operand {
                TypeOrExpr::Type(name) => self.type_name(name)?,
                TypeOrExpr::Expr(expr) => {
                    let expr = self.expression(expr)?;
                    let ty = expr.ty;
                    if self.types().is_variably_modified(ty) {
                        self.lengths.push(expr);
                    }
                    ty
                }
            },
        })
    }

    pub(super) fn type_name(&mut self, name: &TypeName) -> Result<Type> {
        let base = self.specified(&name.specifiers)?;
        let declared = self.declared(&base, &name.declarator)?;
        Ok(self.with_type_attributes(declared.ty, &declared.attributes, None))
    }

    /// A typedef or a type name takes `aligned` and `may_alias` into the type itself.
    pub(super) fn with_type_attributes(&mut self, ty: Type, attributes: &Attributes, typedef: Option<Name>) -> Type {
        if typedef.is_none() && attributes.align.is_none() && !attributes.may_alias {
            return ty;
        }
        let Variant { align, may_alias, may_be_unused, .. } = self.types().variant(ty);
        let typedef = typedef.map(|name| (name, ty));
        let variant = Variant {
            typedef,
            align: attributes.align.or(align),
            may_alias: may_alias || attributes.may_alias,
            may_be_unused: may_be_unused || attributes.may_be_unused,
        };
        self.unit.types.with_variant(ty, variant)
    }

    pub(super) fn declared(&mut self, base: &Declared, declarator: &Declarator) -> Result<Declared> {
        let (Declared { mut ty, mut attributes }, span) = (base.clone(), declarator.span);
        let may_alias = attributes.may_alias;
        self.read_attributes(&declarator.attributes, &mut attributes, &mut ty)?;
        if (may_alias || attributes.may_alias) && !declarator.derivations.is_empty() {
            ty = self.with_type_attributes(ty, &Attributes { may_alias: true, ..Attributes::default() }, None);
        }
        for derivation in &declarator.derivations {
            ty = match derivation {
                &Derivation::Pointer(qualifiers) => {
                    let pointer = self.unit.types.pointer_to(ty);
                    self.unit.types.qualified(pointer, qualifiers)
                }
                Derivation::Array { length, is_star, .. } => self.array_type(ty, length.as_ref(), *is_star, span)?,
                _ if self.types().is_array(ty) || self.types().is_function(ty) => {
                    return self.context.fail(span, "a function cannot return an array or a function");
                }
                Derivation::OldFunction(_) => self.unit.types.function_of(FunctionType {
                    result: ty.unqualified(),
                    parameters: None,
                    is_variadic: false,
                }),
                Derivation::Function { parameters, is_variadic } => {
                    let parameters = Some(self.parameter_list(parameters)?);
                    self.unit.types.function_of(FunctionType {
                        result: ty.unqualified(),
                        parameters,
                        is_variadic: *is_variadic,
                    })
                }
            };
            self.limit_depth(ty, span)?;
        }
        Ok(Declared { ty, attributes })
    }

    pub(super) fn limit_depth(&self, ty: Type, span: Span) -> Result<()> {
        if self.types().depth(ty) > limits::TYPE_DEPTH {
            return self
                .context
                .fail(span, format!("this type is more than {} levels deep, which is the limit", limits::TYPE_DEPTH));
        }
        Ok(())
    }

    fn array_type(&mut self, element: Type, length: Option<&syntax::Expr>, is_star: bool, span: Span) -> Result<Type> {
        if !self.types().is_complete(element) {
            return self
                .context
                .fail(span, format!("an array's elements cannot have the incomplete type `{}`", self.show(element)));
        }
        if self.types().size(element).is_some_and(|size| size % self.types().align(element) != 0) {
            return self.context.fail(span, "the alignment of this array's elements is greater than their size");
        }
        let length = match length {
            None if is_star => Length::Variable(self.add_local(None, Type::UNSIGNED, span)),
            None => Length::Unknown,
            Some(length) => {
                let count = self.integer_value(length)?;
                let may_vary = self.function.is_some() || self.prototype_depth > 0;
                if count.is_literal() || !may_vary {
                    let count = self.constant_value(&count)?;
                    return self.fixed_array(element, count, length.span);
                }
                let local = self.add_local(None, Type::UNSIGNED, span);
                let target = Expr { kind: ExprKind::Local(local), ty: Type::UNSIGNED, span };
                let count = self.convert(count, Type::UNSIGNED);
                self.lengths.push(Expr { kind: ExprKind::Assign(Box::new([target, count])), ty: Type::UNSIGNED, span });
                Length::Variable(local)
            }
        };
        Ok(self.unit.types.array_of(element, length))
    }

    pub(super) fn fixed_array(&mut self, element: Type, count: i128, span: Span) -> Result<Type> {
        if count < 0 {
            return self.context.fail(span, "the length of this array is negative");
        }
        if count * i128::from(self.types().size(element).unwrap_or(1).max(1)) > limits::OBJECT_BYTES.into() {
            return self.too_large(span);
        }
        Ok(self.unit.types.array_of(element, Length::Fixed(count as u32)))
    }

    pub(super) fn too_large<T>(&self, span: Span) -> Result<T> {
        self.context.fail(span, format!("this is larger than {} bytes, which is the limit", limits::OBJECT_BYTES))
    }

    fn parameter_list(&mut self, list: &[TypeName]) -> Result<Vec<Type>> {
        let mark = self.lengths.len();
        self.prototype_depth += 1;
        let prototype = self.scoped(|this| {
            let mut parameters = Vec::with_capacity(list.len());
            for TypeName { specifiers, declarator } in list {
                let base = this.specified(specifiers)?;
                let is_bare = declarator.name.is_none() && declarator.derivations.is_empty();
                if !(list.len() == 1 && is_bare && this.types().is_void(base.ty)) {
                    parameters.push(this.parameter(specifiers, &base, declarator)?);
                }
            }
            Ok(Prototype {
                parameters,
                names: this.names.innermost(),
                tags: this.tags.innermost(),
                lengths: Vec::new(),
            })
        });
        self.prototype_depth -= 1;
        let lengths = self.lengths.split_off(mark);
        self.prototype = Prototype { lengths, ..prototype? };
        Ok(self.prototype.parameters.iter().map(|&local| self.unit.locals[local].ty.unqualified()).collect())
    }

    /// Declares a parameter, with an array or function type adjusted to a pointer.
    pub(super) fn parameter(
        &mut self,
        specifiers: &Specifiers,
        base: &Declared,
        declarator: &Declarator,
    ) -> Result<LocalId> {
        let Declared { ty, attributes } = self.declared(base, declarator)?;
        let types = &mut self.unit.types;
        let ty = match (types.kind(ty), declarator.derivations.last()) {
            (TypeKind::Void, _) => {
                return self.context.fail(declarator.span, "a parameter cannot have the type `void`");
            }
            (TypeKind::Array(element, _), Some(&Derivation::Array { qualifiers, .. })) => {
                let pointer = types.pointer_to(element);
                types.qualified(pointer, qualifiers)
            }
            (TypeKind::Array(element, _), _) => types.pointer_to(element),
            (TypeKind::Function(_), _) => types.pointer_to(ty),
            _ => ty,
        };
        let local = self.add_local(declarator.name, ty, declarator.span);
        self.unit.locals[local].is_register = specifiers.storage == Some(StorageClass::Register);
        self.unit.locals[local].usage =
            Usage { is_parameter: true, may_be_unused: attributes.may_be_unused, ..Usage::default() };
        if let Some(name) = declarator.name {
            self.declare_once(name, Binding::Local(local), declarator.span)?;
        }
        Ok(local)
    }

    /// Checks a construct that holds a type name, and puts the lengths of that type's arrays before it.
    pub(super) fn with_lengths(&mut self, check: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let mark = self.lengths.len();
        let expr = check(self);
        let lengths = self.lengths.split_off(mark);
        Ok(match expr? {
            expr if lengths.is_empty() || expr.is_literal() && !self.types().is_variably_modified(expr.ty) => expr,
            expr if expr.is_lvalue() => {
                let (ty, span) = (expr.ty, expr.span);
                let address = self.address_of(expr);
                Expr { kind: ExprKind::Dereference(Box::new(Self::sequence(lengths, address))), ty, span }
            }
            expr => Self::sequence(lengths, expr),
        })
    }
}
