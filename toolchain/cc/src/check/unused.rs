//! `-Wunused`: names that nothing uses, and values that nothing takes.

use super::{Binding, Checker};
use crate::names::Name;
use crate::source::Span;
use crate::syntax::{self, ExprKind as Syntax};
use crate::tree::{Definition, Expr, ExprKind, Global, LocalId};
use crate::types::{Qualifiers, Type};

impl Checker<'_> {
    /// Counts a use of a name, which may lie in an operand that is not checked.
    pub(super) fn mention(&mut self, name: Name) {
        match self.names.get(name) {
            Some((Binding::Local(id), _)) => self.unit.locals[id].usage.mentions += 1,
            Some((Binding::Global(id), _)) => self.unit.globals[id].is_mentioned = true,
            _ => {}
        }
    }

    /// Looks at an expression statement, as written and as checked.
    pub(super) fn check_discarded(&mut self, written: &syntax::Expr, checked: &Expr) {
        match (&written.kind, &checked.kind) {
            (Syntax::Assign(None, _), ExprKind::Assign(operands)) if let ExprKind::Local(id) = operands[0].kind => {
                self.unit.locals[id].usage.assignments += 1;
            }
            // A macro that does nothing in some configuration often leaves such a statement.
            (Syntax::Name(_) | Syntax::Binary(..) | Syntax::Unary(..), _)
                if checked.is_pure(self.types())
                    && !checked.is_literal()
                    && !checked.ty.is_atomic()
                    && self.types().is_scalar(checked.ty)
                    && written.span.expansion == 0 =>
            {
                self.context.warn(checked.span, "unused-value", "this statement has no effect");
            }
            _ => {}
        }
    }

    fn may_be_unused(&self, ty: Type) -> bool {
        [ty, self.types().innermost(ty)].into_iter().any(|ty| {
            self.types().variant(ty).may_be_unused || self.types_that_may_be_unused.contains(&self.types().kind(ty))
        })
    }

    /// At the end of a function.
    pub(super) fn warn_of_unused_local(&self, id: LocalId) {
        let local = &self.unit.locals[id];
        let usage = local.usage;
        let is_unread = usage.mentions == usage.assignments && !usage.may_be_unused && !self.may_be_unused(local.ty);
        let Some(name) = local.name.filter(|_| is_unread) else { return };
        match (usage.is_parameter, usage.assignments) {
            (true, 0) => self.warn_unused(name, local.span, "unused-parameter", "is never used"),
            (true, _) => {}
            (false, 0) => self.warn_unused(name, local.span, "unused-variable", "is never used"),
            (false, _) => self.warn_unused(name, local.span, "unused-but-set-variable", "is set, but never read"),
        }
    }

    /// At the end of the file, for a definition that is not needed.
    pub(super) fn warn_of_unused_global(&self, global: &Global) {
        let Some(name) = global.name.filter(|_| !global.attributes.may_be_unused && !self.may_be_unused(global.ty))
        else {
            return;
        };
        let is_in_header = self.context.sources.region(global.span).included_at.is_some()
            || self.context.sources.region(global.span).line_shift != 0;
        let warning = match global.definition {
            Definition::Function(_) if !global.is_inline => "unused-function",
            Definition::Data(_) | Definition::Tentative if !self.types().has(global.ty, Qualifiers::VOLATILE) => {
                match self.types().has(global.ty, Qualifiers::CONST) {
                    true if is_in_header && !global.is_block_local => return,
                    true => "unused-const-variable",
                    false => "unused-variable",
                }
            }
            _ => return,
        };
        self.warn_unused(name, global.span, warning, "is never used");
    }

    pub(super) fn warn_unused(&self, name: Name, span: Span, warning: &str, complaint: &str) {
        self.context.warn(span, warning, format!("`{}` {complaint}", self.spell(name)));
    }
}
