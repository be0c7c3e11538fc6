//! Binary, conditional and assignment operators (C17 6.5.5 to 6.5.16).

use super::Checker;
use crate::context::Result;
use crate::source::Span;
use crate::syntax::{self, BinaryOp};
use crate::tree::{Expr, ExprKind};
use crate::types::Type;

/// The types to which an operator converts its operands, and that of its result.
struct Typing {
    left: Type,
    right: Type,
    result: Type,
}

impl Checker<'_> {
    pub(super) fn binary(&mut self, op: BinaryOp, mut left: Expr, mut right: Expr, span: Span) -> Result<Expr> {
        if op == BinaryOp::Add && self.types().is_pointer(right.ty) {
            std::mem::swap(&mut left, &mut right);
        }
        let typing = self.typing(op, &left, &right, span)?;
        let operands = Box::new([self.convert(left, typing.left), self.convert(right, typing.right)]);
        Ok(self.folded(ExprKind::Binary(op, operands), typing.result, span))
    }

    fn typing(&self, op: BinaryOp, left: &Expr, right: &Expr, span: Span) -> Result<Typing> {
        use BinaryOp::*;
        let types = self.types();
        let both = |holds: &dyn Fn(Type) -> bool| holds(left.ty) && holds(right.ty);
        let are_integers = both(&|ty| types.is_integer(ty));
        let is_real = both(&|ty| !types.is_complex(ty));
        let takes_floats =
            matches!(op, Add | Subtract | Multiply | Divide | Equal | NotEqual) || (op.is_comparison() && is_real);
        let typing = |left, right, result| Ok(Typing { left, right, result });
        match (op, types.pointee(left.ty), types.pointee(right.ty)) {
            _ if op.is_logical() && both(&|ty| types.is_scalar(ty)) => typing(left.ty, right.ty, Type::INT),
            _ if op.is_shift() && are_integers => typing(self.promoted(left), Type::INT, self.promoted(left)),
            _ if are_integers || (takes_floats && both(&|ty| types.is_arithmetic(ty))) => {
                if matches!(op, Divide | Remainder)
                    && are_integers
                    && right.integer() == Some(0)
                    && !self.is_unevaluated
                {
                    self.context.warn(span, "div-by-zero", "this divides by zero");
                }
                let common = self.common_type(left, right);
                // A real operand stays real beside a complex one (6.3.1.8).
                let own = |value: &Expr| {
                    types.float_kind(common).filter(|_| !types.is_complex(value.ty)).map_or(common, Type::float)
                };
                typing(own(left), own(right), if op.is_comparison() { Type::INT } else { common })
            }
            (Add | Subtract, Some(pointee), None) if types.is_integer(right.ty) => {
                self.require_size(pointee, span)?;
                typing(left.ty, Type::INT, left.ty.unqualified())
            }
            (Subtract, Some(first), Some(second)) if types.compatible_unqualified(first, second) => {
                self.require_size(first, span)?;
                typing(left.ty, right.ty, Type::INT)
            }
            _ if op.is_comparison() && both(&|ty| types.bits_kind(ty).is_some()) => {
                let pointer = self.common_pointer(left, right, span);
                typing(pointer, pointer, Type::INT)
            }
            _ => self.context.fail(
                span,
                format!("this operator cannot take `{}` and `{}`", self.show(left.ty), self.show(right.ty)),
            ),
        }
    }

    /// For two operands of which at least one is a pointer: the type of one that both convert to, qualifiers aside.
    fn common_pointer(&self, left: &Expr, right: &Expr, span: Span) -> Type {
        let types = self.types();
        let warn = |flag| {
            self.context.warn(span, flag, format!("this mixes `{}` with `{}`", self.show(left.ty), self.show(right.ty)))
        };
        match (types.pointee(left.ty), types.pointee(right.ty)) {
            (Some(_), _) if self.is_null(right) => left.ty,
            (_, Some(_)) if self.is_null(left) => right.ty,
            (Some(first), Some(second)) if types.compatible_unqualified(first, second) => left.ty,
            (Some(first), Some(second)) => {
                if !types.is_void(first) && !types.is_void(second) {
                    warn("incompatible-pointer-types");
                }
                Type::VOID_POINTER
            }
            (first, _) => {
                warn("int-conversion");
                if first.is_some() { left.ty } else { right.ty }
            }
        }
    }

    pub(super) fn conditional(
        &mut self,
        condition: &syntax::Expr,
        then: Option<&syntax::Expr>,
        otherwise: &syntax::Expr,
        span: Span,
    ) -> Result<Expr> {
        let condition = self.condition(condition);
        let known = condition.as_ref().ok().filter(|it| it.is_literal()).and_then(|it| self.unit.truth(it));
        let then = then.map(|then| self.maybe_unevaluated(known == Some(false), |this| this.value(then)));
        let otherwise = self.maybe_unevaluated(known == Some(true), |this| this.value(otherwise));
        let (condition, then, otherwise) = (condition?, then.transpose()?, otherwise?);
        let ty = self.conditional_type(then.as_ref().unwrap_or(&condition), &otherwise, span)?;
        let (then, otherwise) = (then.map(|then| self.convert(then, ty)), self.convert(otherwise, ty));
        match known {
            Some(true) => Ok(then.unwrap_or_else(|| self.convert(condition, ty))),
            Some(false) => Ok(otherwise),
            None => Ok(Expr { kind: ExprKind::Conditional(Box::new((condition, then, otherwise))), ty, span }),
        }
    }

    fn conditional_type(&mut self, first: &Expr, second: &Expr, span: Span) -> Result<Type> {
        let types = self.types();
        if types.is_arithmetic(first.ty) && types.is_arithmetic(second.ty) {
            return Ok(self.common_type(first, second));
        }
        if types.is_void(first.ty) || types.is_void(second.ty) {
            return Ok(Type::VOID);
        }
        if types.record(first.ty).is_some() && types.kind(first.ty) == types.kind(second.ty) {
            return Ok(first.ty);
        }
        if types.bits_kind(first.ty).is_none() || types.bits_kind(second.ty).is_none() {
            return self.context.fail(
                span,
                format!("the two results, `{}` and `{}`, do not match", self.show(first.ty), self.show(second.ty)),
            );
        }
        let pointer = self.common_pointer(first, second, span);
        let (Some(mut pointee), Some(one), Some(other)) =
            (types.pointee(pointer), types.pointee(first.ty), types.pointee(second.ty))
        else {
            return Ok(pointer);
        };
        let qualifiers = types.innermost(one).qualifiers | types.innermost(other).qualifiers;
        if types.compatible(one, other) {
            pointee = self.unit.types.composite(one, other);
        }
        let pointee = self.unit.types.qualified(pointee, qualifiers);
        Ok(self.unit.types.pointer_to(pointee))
    }

    pub(super) fn require_modifiable(&self, target: &Expr) -> Result<()> {
        let complaint = match target.ty {
            _ if !target.is_lvalue() => "this is not an object, so it cannot be assigned to",
            ty if self.types().is_array(ty) => "an array cannot be assigned to",
            ty if !self.types().is_complete(ty) => {
                "this has an incomplete or function type, so it cannot be assigned to"
            }
            ty if self.types().has_const_part(ty) => "this is read-only, so it cannot be assigned to",
            ty => return self.require_atomic_size(ty, target.span),
        };
        self.context.fail(target.span, complaint)
    }

    pub(super) fn assign(&mut self, target: Expr, value: Expr, span: Span) -> Result<Expr> {
        self.require_modifiable(&target)?;
        let ty = target.ty.unqualified();
        let value = self.assigned(value, ty, "assignment")?;
        Ok(Expr { kind: ExprKind::Assign(Box::new([target, value])), ty, span })
    }

    pub(super) fn modify(
        &mut self,
        op: BinaryOp,
        target: Expr,
        value: Expr,
        gives_old: bool,
        span: Span,
    ) -> Result<Expr> {
        self.require_modifiable(&target)?;
        if self.types().is_pointer(value.ty) {
            return self.wrong_type(&value, "a number");
        }
        let typing = self.typing(op, &target, &value, span)?;
        let (ty, value) = (target.ty.unqualified(), self.convert(value, typing.right));
        let kind = ExprKind::Modify {
            op,
            operands: Box::new([target, value]),
            computation: typing.left.unqualified(),
            gives_old,
        };
        Ok(Expr { kind, ty, span })
    }
}
