//! `-Wparentheses`: code whose grouping readers mistake. Only the parser sees parentheses.

use super::Parser;
use crate::context::Result;
use crate::literal::{self, Number};
use crate::source::Span;
use crate::syntax::{BinaryOp, Expr, ExprKind, Statement, StatementKind, UnaryOp};

/// Whether `inner`, as an operand of `outer`, is easy to misread. The pairs are GCC's.
fn is_confusing(outer: BinaryOp, inner: BinaryOp) -> bool {
    use BinaryOp::*;
    match outer {
        ShiftLeft | ShiftRight => matches!(inner, Add | Subtract),
        LogicalOr => inner == LogicalAnd,
        And | Xor | Or => inner != outer && (inner.is_comparison() || matches!(inner, Add | Subtract | And | Xor)),
        _ => outer.is_comparison() && inner.is_comparison(),
    }
}

impl Parser<'_> {
    pub(super) fn parenthesised_expression(&mut self) -> Result<Expr> {
        let inner = self.in_parentheses(Self::expression)?;
        self.last_parenthesised = (inner.span, self.position);
        Ok(inner)
    }

    /// For the expression that has just been read.
    fn is_parenthesised(&self, expr: &Expr) -> bool {
        self.last_parenthesised == (expr.span, self.position)
    }

    /// Checks the operand that has just been read.
    pub(super) fn warn_of_grouping(&self, outer: BinaryOp, operand: &Expr) {
        if let ExprKind::Binary(inner, _) = operand.kind
            && is_confusing(outer, inner)
            && !self.is_parenthesised(operand)
        {
            self.context.warn(
                operand.span,
                "parentheses",
                "this operator is applied first: show that with parentheses",
            );
        }
    }

    /// Whether the operand that has just been read is a bare `!x`.
    pub(super) fn is_bare_not(&self, operand: &Expr) -> bool {
        matches!(operand.kind, ExprKind::Unary(UnaryOp::Not, _)) && !self.is_parenthesised(operand)
    }

    /// `!x & 4`, where `!(x & 4)` was meant.
    pub(super) fn warn_of_not_with_mask(&self, op: BinaryOp, right: &Expr, span: Span) {
        let is_mask = match right.kind {
            ExprKind::Number(name) => {
                matches!(literal::number(&self.context.names.text(name)), Ok(Number::Integer { value: 2.., .. }))
            }
            ExprKind::Binary(op, _) => op == BinaryOp::ShiftLeft,
            _ => false,
        };
        if op == BinaryOp::And && is_mask {
            self.context.warn(
                span,
                "parentheses",
                "`!` is applied before this `&`: show what is meant with parentheses",
            );
        }
    }

    /// The controlling expression of `if` or of a loop.
    pub(super) fn condition(&mut self) -> Result<Expr> {
        let condition = self.expression()?;
        if matches!(condition.kind, ExprKind::Assign(None, _)) && !self.is_parenthesised(&condition) {
            let message = "this condition assigns: write `==`, or put the assignment in parentheses";
            self.context.warn(condition.span, "parentheses", message);
        }
        Ok(condition)
    }

    /// For the body of an `if` that has no `else`.
    pub(super) fn warn_of_dangling_else(&self, body: &Statement, span: Span) {
        if matches!(body.kind, StatementKind::If(_, _, Some(_))) {
            self.context.warn(span, "dangling-else", "the `else` belongs to the inner `if`: show that with braces");
        }
    }
}
