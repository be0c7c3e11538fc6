//! The expressions of `#if` (C17 6.10.1), in which every integer is 64 bits wide.

use super::Preprocessor;
use crate::context::{Context, Result};
use crate::lexer::{Token, TokenKind};
use crate::literal::{self, Number};
use crate::names::{Name, s};
use crate::source::Span;
use crate::syntax::BinaryOp;
use crate::types::IntKind;
use crate::{constant, limits};

impl Preprocessor<'_, '_> {
    pub(super) fn condition(&mut self, span: Span) -> Result<bool> {
        let line = self.rest_of_line();
        self.in_condition = true;
        let tokens = self.expand_all(&line);
        self.in_condition = false;
        Ok(self.evaluate(&tokens?, span)? != 0)
    }

    /// For tokens whose macros have been replaced.
    pub(super) fn evaluate(&self, tokens: &[Token], span: Span) -> Result<i128> {
        let mut evaluator = Evaluator { context: self.context, tokens, span, depth: 0 };
        let (value, _) = evaluator.expression(true)?;
        match evaluator.tokens.first() {
            Some(extra) => self.context.fail(extra.span, "expected an operator"),
            None => Ok(value),
        }
    }

    pub(super) fn defined_operator(&mut self, defined: Token) -> Result<Token> {
        let mut operand = self.next_raw();
        let is_enclosed = operand.name == s::OPEN_PAREN;
        if is_enclosed {
            operand = self.next_raw();
        }
        if operand.kind != TokenKind::Identifier || (is_enclosed && self.next_raw().name != s::CLOSE_PAREN) {
            return self.context.fail(defined.span, "`defined` takes the name of one macro");
        }
        let name = if self.definition(operand.name).is_some() { s::ONE } else { s::ZERO };
        Ok(Token { kind: TokenKind::Number, name, ..defined })
    }
}

type Value = (i128, IntKind);

fn widened(value: i128, is_signed: bool) -> Value {
    let kind = if is_signed { IntKind::LongLong } else { IntKind::UnsignedLongLong };
    (kind.wrap(value), kind)
}

struct Evaluator<'e> {
    context: &'e Context<'e>,
    tokens: &'e [Token],
    /// The last token read.
    span: Span,
    depth: usize,
}

impl Evaluator<'_> {
    fn advance(&mut self) -> Option<Token> {
        let token = *self.tokens.split_off_first()?;
        self.span = token.span;
        Some(token)
    }

    fn accept(&mut self, name: Name) -> bool {
        self.tokens.first().is_some_and(|token| token.name == name) && self.advance().is_some()
    }

    fn expect(&mut self, name: Name) -> Result<()> {
        if self.accept(name) {
            return Ok(());
        }
        let span = self.tokens.first().map_or(self.span, |token| token.span);
        self.context.fail(span, format!("expected `{}`", self.context.names.text(name)))
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err(self.context.too_deep(self.span));
        }
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// An operand that is not `evaluated` may divide by zero.
    fn expression(&mut self, evaluated: bool) -> Result<Value> {
        let mut value = self.conditional(evaluated)?;
        while self.accept(s::COMMA) {
            value = self.conditional(evaluated)?;
        }
        Ok(value)
    }

    fn conditional(&mut self, evaluated: bool) -> Result<Value> {
        let condition = self.binary(0, evaluated)?;
        if !self.accept(s::QUESTION) {
            return Ok(condition);
        }
        let holds = condition.0 != 0;
        let then = self.nested(|this| this.expression(evaluated && holds))?;
        self.expect(s::COLON)?;
        let otherwise = self.nested(|this| this.conditional(evaluated && !holds))?;
        Ok(widened(if holds { then.0 } else { otherwise.0 }, then.1.is_signed() && otherwise.1.is_signed()))
    }

    fn binary(&mut self, above: u8, evaluated: bool) -> Result<Value> {
        let mut left = self.nested(|this| this.unary(evaluated))?;
        while let Some((op, precedence)) = self.tokens.first().and_then(|token| BinaryOp::from_name(token.name))
            && precedence > above
        {
            self.advance();
            let span = self.span;
            let is_decided = (op == BinaryOp::LogicalAnd && left.0 == 0) || (op == BinaryOp::LogicalOr && left.0 != 0);
            let right = self.binary(precedence, evaluated && !is_decided)?;
            let is_signed = left.1.is_signed() && (op.is_shift() || right.1.is_signed());
            let (first, kind) = widened(left.0, is_signed);
            let second = if op.is_shift() { right.0 } else { kind.wrap(right.0) };
            let value = match constant::integer_operation(op, first, second, kind) {
                Some(value) => value,
                None if op.is_shift() => -i128::from(op == BinaryOp::ShiftRight && first < 0),
                None if evaluated => return self.context.fail(span, "division by zero in `#if`"),
                None => 0,
            };
            left = widened(value, is_signed || op.gives_truth());
        }
        Ok(left)
    }

    fn unary(&mut self, evaluated: bool) -> Result<Value> {
        let Some(token) = self.advance() else {
            return self.context.fail(self.span, "expected an expression after this");
        };
        let mut operand = || self.nested(|this| this.unary(evaluated));
        match (token.kind, token.name) {
            (_, s::PLUS) => operand(),
            (_, s::MINUS) => operand().map(|(value, kind)| (kind.wrap(-value), kind)),
            (_, s::TILDE) => operand().map(|(value, kind)| (kind.wrap(!value), kind)),
            (_, s::BANG) => operand().map(|(value, _)| widened((value == 0).into(), true)),
            (_, s::OPEN_PAREN) => {
                let value = self.expression(evaluated)?;
                self.expect(s::CLOSE_PAREN)?;
                Ok(value)
            }
            (TokenKind::Identifier, _) => Ok(widened(0, true)),
            (TokenKind::Number, name) => {
                let text = self.context.names.text(name);
                match literal::number(&text).map_err(|message| self.context.error(token.span, message))? {
                    Number::Integer { value, .. } => {
                        Ok(widened(value.into(), value as i64 >= 0 && !text.contains(['u', 'U'])))
                    }
                    Number::Float { .. } => self.context.fail(token.span, "`#if` works on integers only"),
                }
            }
            (TokenKind::Character, name) => {
                literal::character(self.context.names.bytes(name), self.context.options.char_is_signed)
                    .map(|(value, kind)| widened(value, kind.is_signed()))
                    .map_err(|message| self.context.error(token.span, message))
            }
            _ => self.context.fail(token.span, "expected an expression"),
        }
    }
}
