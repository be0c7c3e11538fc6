//! Conversions (C17 6.3), what assignment and casts allow, and the folding of constants.

use super::Checker;
use crate::constant::Constant;
use crate::context::Result;
use crate::source::Span;
use crate::syntax;
use crate::tree::{Expr, ExprKind};
use crate::types::{IntKind, Qualifiers, Type, TypeKind};

impl Checker<'_> {
    /// An operation, or its value if all its operands are literals.
    pub(super) fn folded(&self, kind: ExprKind, ty: Type, span: Span) -> Expr {
        let is_constant = match &kind {
            // The address in a home-made `offsetof` is a constant too.
            ExprKind::Convert(operand) => operand.is_literal() || matches!(operand.kind, ExprKind::Address(_)),
            ExprKind::Unary(_, operand) => operand.is_literal(),
            ExprKind::Binary(op, operands) => {
                operands[0].is_literal()
                    && (operands[1].is_literal() || op.is_logical() && self.decides(*op, &operands[0]))
            }
            ExprKind::Builtin(_, arguments) => arguments.iter().all(Expr::is_literal),
            _ => false,
        };
        let expr = Expr { kind, ty, span };
        match (is_constant && !self.rounds_at_run_time(&expr)).then(|| self.unit.evaluate(&expr)).flatten() {
            Some(Constant::Integer(value)) => Expr { kind: ExprKind::Integer(value), ty, span },
            Some(Constant::Float(value)) => Expr { kind: ExprKind::Float(value), ty, span },
            _ => expr,
        }
    }

    /// Whether an operation on literals must wait for the rounding mode. That of a static initialiser is the default.
    fn rounds_at_run_time(&self, expr: &Expr) -> bool {
        let Some(kind) = self.types().float_kind(expr.ty).filter(|_| self.unit.float_environment) else { return false };
        match &expr.kind {
            ExprKind::Convert(operand) => match operand.integer() {
                Some(whole) => whole.abs() > 1 << f32::MANTISSA_DIGITS,
                None => self.types().float_kind(operand.ty) > Some(kind),
            },
            kind => matches!(kind, ExprKind::Binary(..)),
        }
    }

    pub(super) fn decides(&self, op: syntax::BinaryOp, first: &Expr) -> bool {
        self.unit.truth(first) == Some(op == syntax::BinaryOp::LogicalOr)
    }

    /// Checks an operand, without warnings about its value if it is never evaluated.
    pub(super) fn maybe_unevaluated<T>(&mut self, is_unevaluated: bool, check: impl FnOnce(&mut Self) -> T) -> T {
        let was_unevaluated = self.is_unevaluated;
        self.is_unevaluated |= is_unevaluated;
        let result = check(self);
        self.is_unevaluated = was_unevaluated;
        result
    }

    /// Checks an expression whose value is used.
    pub(super) fn value(&mut self, expr: &syntax::Expr) -> Result<Expr> {
        let expr = self.expression(expr)?;
        self.loaded(expr)
    }

    /// Checks an expression whose value is not used.
    pub(super) fn discarded(&mut self, expr: &syntax::Expr) -> Result<Expr> {
        let expr = self.expression(expr)?;
        if self.types().is_complete(expr.ty) { self.loaded(expr) } else { Ok(expr) }
    }

    pub(super) fn integer_value(&mut self, expr: &syntax::Expr) -> Result<Expr> {
        let value = self.value(expr)?;
        if self.types().is_integer(value.ty) { Ok(value) } else { self.wrong_type(&value, "an integer") }
    }

    pub(super) fn condition(&mut self, expr: &syntax::Expr) -> Result<Expr> {
        let value = self.value(expr)?;
        if self.types().is_scalar(value.ty) { Ok(value) } else { self.wrong_type(&value, "a number or a pointer") }
    }

    pub(super) fn wrong_type<T>(&self, value: &Expr, wanted: &str) -> Result<T> {
        self.context.fail(value.span, format!("expected {wanted}, but this has the type `{}`", self.show(value.ty)))
    }

    pub(super) fn integer_constant(&mut self, expr: &syntax::Expr) -> Result<i128> {
        let value = self.integer_value(expr)?;
        self.constant_value(&value)
    }

    pub(super) fn constant_value(&self, value: &Expr) -> Result<i128> {
        match self.unit.evaluate(value) {
            Some(Constant::Integer(value)) => Ok(value),
            _ => self.context.fail(value.span, "this must be an integer constant"),
        }
    }

    /// The value of an lvalue, or the pointer that an array or function decays to (6.3.2.1).
    pub(super) fn loaded(&mut self, expr: Expr) -> Result<Expr> {
        let (ty, span) = (expr.ty, expr.span);
        match self.types().kind(ty) {
            TypeKind::Array(element, _) => {
                Ok(Expr { ty: self.unit.types.pointer_to(element), ..self.address_of(expr) })
            }
            TypeKind::Function(_) => Ok(self.address_of(expr)),
            TypeKind::Void => Ok(expr),
            _ if !self.types().is_complete(ty) => {
                self.context.fail(span, format!("this has the incomplete type `{}`", self.show(ty)))
            }
            _ if expr.is_lvalue() || matches!(expr.kind, ExprKind::Member(_)) => {
                self.require_atomic_size(ty, span)?;
                self.operations += 1;
                Ok(Expr { kind: ExprKind::Load(Box::new(expr)), ty: ty.unqualified(), span })
            }
            _ => Ok(expr),
        }
    }

    pub(super) fn address_of(&mut self, lvalue: Expr) -> Expr {
        Expr { ty: self.unit.types.pointer_to(lvalue.ty), span: lvalue.span, kind: ExprKind::Address(Box::new(lvalue)) }
    }

    /// A conversion that is known to be allowed.
    pub(super) fn convert(&self, value: Expr, ty: Type) -> Expr {
        let (ty, span) = (ty.unqualified(), value.span);
        if self.types().kind(value.ty) == self.types().kind(ty) && value.bits().is_none() && !value.is_lvalue() {
            return Expr { ty, ..value };
        }
        self.folded(ExprKind::Convert(Box::new(value)), ty, span)
    }

    /// The type after the integer promotions (6.3.1.1). A bit-field's width counts, rather than its declared type.
    pub(super) fn promoted(&self, value: &Expr) -> Type {
        let Some(kind) = self.types().int_kind(value.ty) else { return value.ty.unqualified() };
        match value.bits().map(|bits| bits.width) {
            Some(..32) => Type::INT,
            Some(32) if kind.size() > 4 => {
                if kind.is_signed() {
                    Type::INT
                } else {
                    Type::UNSIGNED
                }
            }
            _ => Type::integer(kind.max(IntKind::Int)),
        }
    }

    pub(super) fn promote(&self, value: Expr) -> Expr {
        let ty = self.promoted(&value);
        self.convert(value, ty)
    }

    /// The result of the usual arithmetic conversions (6.3.1.8).
    pub(super) fn common_type(&self, left: &Expr, right: &Expr) -> Type {
        let types = self.types();
        match types.float_kind(left.ty).max(types.float_kind(right.ty)) {
            Some(kind) if types.is_complex(left.ty) || types.is_complex(right.ty) => Type::complex(kind),
            Some(kind) => Type::float(kind),
            None => {
                let [left, right] =
                    [left, right].map(|value| types.int_kind(self.promoted(value)).unwrap_or(IntKind::Int));
                Type::integer(left.common(right))
            }
        }
    }

    pub(super) fn is_null(&self, value: &Expr) -> bool {
        let is_void_pointer = |pointee: Type| self.types().is_void(pointee) && pointee.qualifiers == Qualifiers::NONE;
        value.integer() == Some(0) && self.types().pointee(value.ty).is_none_or(is_void_pointer)
    }

    /// Converts as assignment does (6.5.16.1). What GCC 12 only warns of is a warning.
    pub(super) fn assigned(&self, value: Expr, ty: Type, place: &str) -> Result<Expr> {
        let types = self.types();
        let describe = || format!("{place} converts `{}` to `{}`", self.show(value.ty), self.show(ty.unqualified()));
        match (types.pointee(ty), types.pointee(value.ty)) {
            _ if types.is_arithmetic(ty) && types.is_arithmetic(value.ty) => self.warn_of_lost_bits(&value, ty),
            (Some(to), Some(from)) => {
                let as_unsigned = |ty| types.int_kind(ty).map(IntKind::to_unsigned);
                let differs_in_sign = as_unsigned(to).is_some() && as_unsigned(to) == as_unsigned(from);
                let lost = types
                    .innermost(from)
                    .qualifiers
                    .without(types.innermost(to).qualifiers)
                    .without(Qualifiers::ATOMIC);
                if !(types.is_void(to)
                    || types.is_void(from)
                    || differs_in_sign
                    || types.compatible_unqualified(to, from))
                {
                    self.context.warn(value.span, "incompatible-pointer-types", describe());
                } else if lost != Qualifiers::NONE {
                    self.context.warn(
                        value.span,
                        "discarded-qualifiers",
                        format!("{}, dropping `{}`", describe(), lost.spelling().trim_end()),
                    );
                }
            }
            (Some(_), None) if self.is_null(&value) => {}
            (None, Some(_)) if types.int_kind(ty) == Some(IntKind::Bool) => {}
            _ if types.bits_kind(ty).is_some() && types.bits_kind(value.ty).is_some() => {
                self.context.warn(value.span, "int-conversion", describe() + " without a cast");
            }
            _ if types.record(ty).is_some() && types.kind(ty) == types.kind(value.ty) => return Ok(value),
            _ => {
                return self.context.fail(
                    value.span,
                    format!("{place} cannot convert `{}` to `{}`", self.show(value.ty), self.show(ty.unqualified())),
                );
            }
        }
        Ok(self.convert(value, ty))
    }

    fn warn_of_lost_bits(&self, value: &Expr, ty: Type) {
        let (Some(number), Some(kind)) = (value.integer(), self.types().int_kind(ty)) else { return };
        let limit = 1 << (8 * kind.size());
        if !self.is_unevaluated && kind != IntKind::Bool && !(-limit..limit).contains(&number) {
            self.context.warn(
                value.span,
                "overflow",
                format!("{number} becomes {} as `{}`", kind.wrap(number), self.show(ty)),
            );
        }
    }

    /// 6.5.4, and GNU's cast to a union.
    pub(super) fn cast(&mut self, value: Expr, ty: Type, span: Span) -> Result<Expr> {
        let types = self.types();
        let both = |holds: &dyn Fn(Type) -> bool| holds(ty) && holds(value.ty);
        if types.is_void(ty) || both(&|ty| types.is_arithmetic(ty)) || both(&|ty| types.bits_kind(ty).is_some()) {
            return Ok(Expr { span, ..self.convert(value, ty) });
        }
        if types.record(ty).is_some() && types.kind(ty) == types.kind(value.ty) {
            return Ok(value);
        }
        let members = types.layout(ty).filter(|_| types.record(ty).is_some_and(|record| record.is_union));
        if members
            .is_some_and(|layout| layout.fields.iter().any(|field| types.compatible_unqualified(field.ty, value.ty)))
        {
            let kind =
                ExprKind::CompoundLiteral(self.add_local(None, ty, span), Box::new(self.whole_initializer(value)));
            return self.loaded(Expr { kind, ty, span });
        }
        self.context.fail(span, format!("`{}` cannot be cast to `{}`", self.show(value.ty), self.show(ty)))
    }

    /// `last`, after evaluating `effects`.
    pub(super) fn sequence(effects: Vec<Expr>, last: Expr) -> Expr {
        let join =
            |last: Expr, effect| Expr { ty: last.ty, span: last.span, kind: ExprKind::Comma(Box::new([effect, last])) };
        effects.into_iter().rev().fold(last, join)
    }
}
