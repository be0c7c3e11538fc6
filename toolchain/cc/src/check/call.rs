//! Function calls (C17 6.5.2.2).

use super::expression::integer;
use super::{Binding, Checker};
use crate::context::Result;
use crate::names::Name;
use crate::source::Span;
use crate::syntax;
use crate::tree::{Expr, ExprKind};
use crate::types::{FunctionType, Type};

impl Checker<'_> {
    pub(super) fn call(&mut self, callee: &syntax::Expr, arguments: &[syntax::Expr], span: Span) -> Result<Expr> {
        if let syntax::ExprKind::Name(name) = callee.kind {
            if let Some(result) = self.builtin_call(name, arguments, span)? {
                return Ok(result);
            }
            if self.names.get(name).is_none() && self.library_builtin(name, span).is_none() {
                self.declare_implicitly(name, span)?;
            }
        }
        let callee = self.value(callee);
        let arguments = self.values(arguments)?;
        self.checked_call(callee?, arguments, span)
    }

    /// Reports the errors of them all.
    pub(super) fn values(&mut self, expressions: &[syntax::Expr]) -> Result<Vec<Expr>> {
        let values: Vec<_> = expressions.iter().map(|expr| self.value(expr)).collect();
        values.into_iter().collect()
    }

    fn declare_implicitly(&mut self, name: Name, span: Span) -> Result<()> {
        let text = self.spell(name);
        if text.starts_with("__builtin_") {
            return Err(self.unknown(name, span, "is a builtin that the built-in compiler does not support"));
        }
        if self.invalid_names.contains(&name) {
            self.context.fail_if_errors()?;
        }
        let id = match self.linked.get(&name) {
            Some(&id) => id,
            None => {
                if self.context.options.standard.year >= 1999 {
                    self.context.warn(
                        span,
                        "implicit-function-declaration",
                        format!("`{text}` is called without a declaration"),
                    );
                }
                let known = self.library_type(&text).filter(|_| self.context.options.knows_library_function(&text));
                let guess = FunctionType { result: Type::INT, parameters: None, is_variadic: false };
                let ty = known.unwrap_or_else(|| self.unit.types.function_of(guess));
                let id = self.add_linked(name, ty, span);
                self.unit.globals[id].is_implicit = true;
                self.recognise_library(id);
                id
            }
        };
        self.names.declare(name, (Binding::Global(id), span));
        Ok(())
    }

    pub(super) fn require_count(&self, given: usize, wanted: usize, allows_more: bool, span: Span) -> Result<()> {
        if given == wanted || (given > wanted && allows_more) {
            return Ok(());
        }
        let (least, plural) = (if allows_more { "at least " } else { "" }, if wanted == 1 { "" } else { "s" });
        self.context.fail(span, format!("this function takes {least}{wanted} argument{plural}, not {given}"))
    }

    pub(super) fn checked_call(&mut self, callee: Expr, arguments: Vec<Expr>, span: Span) -> Result<Expr> {
        let types = self.types();
        let Some(function) = types.pointee(callee.ty).and_then(|pointee| types.function(pointee)) else {
            return self.wrong_type(&callee, "a function");
        };
        let (result, parameters) = (function.result, function.parameters.as_deref());
        let global = callee.function().map(|id| &self.unit.globals[id]);
        if let Some(parameters) = parameters {
            self.require_count(arguments.len(), parameters.len(), function.is_variadic, span).inspect_err(|_| {
                global.iter().for_each(|global| self.context.note(global.span, "it is declared here"));
            })?;
        }
        if !types.is_void(result) {
            self.require_size(result, span)?;
        }
        let convert = |(index, argument): (usize, Expr)| match parameters.and_then(|parameters| parameters.get(index)) {
            Some(&ty) => {
                self.require_size(ty, argument.span).and_then(|()| self.assigned(argument, ty, "this argument"))
            }
            None if types.is_void(argument.ty) => self.wrong_type(&argument, "a value"),
            None => {
                let ty = types.argument_promoted(self.promoted(&argument));
                Ok(self.convert(argument, ty))
            }
        };
        let arguments = arguments.into_iter().enumerate().map(convert).collect::<Result<Vec<_>>>()?;
        if let Some(format) =
            global.and_then(|it| it.attributes.format).filter(|_| self.context.warnings.wants_optional())
        {
            self.check_format(format, &arguments);
        }
        match (global.filter(|global| global.is_library).map(|global| global.symbol.as_str()), &arguments[..]) {
            (Some("strlen"), [text]) if let Some(length) = self.unit.literal_length(text) => {
                return Ok(integer(length as i128, result, span));
            }
            (Some(name), _) if let Some(builtin) = self.library_operation(name, &arguments) => {
                return self.builtin(builtin, arguments, result, span);
            }
            _ => {}
        }
        Ok(Expr { kind: ExprKind::Call(Box::new(callee), arguments), ty: result, span })
    }
}
