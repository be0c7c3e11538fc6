//! Statements (C17 6.8), and GNU's `asm`.

use super::{Parser, is_identifier};
use crate::context::Result;
use crate::lexer::TokenKind;
use crate::names::{Name, s};
use crate::syntax::{Asm, AsmOperand, Expr, Loop, Statement, StatementKind};

impl Parser<'_> {
    /// `{ ... }`, in the current scope.
    pub(super) fn block(&mut self) -> Result<Vec<Statement>> {
        self.expect(s::OPEN_BRACE)?;
        let mut statements = Vec::new();
        while !self.accept(s::CLOSE_BRACE) {
            if self.at_end() {
                return Err(self.expected("`}`"));
            }
            let (start, span) = (self.position, self.span());
            let item = self.nested(Self::block_item);
            statements.push(
                item.unwrap_or_else(|_| Statement { kind: StatementKind::Declaration(self.recover(start)), span }),
            );
        }
        Ok(statements)
    }

    fn block_item(&mut self) -> Result<Statement> {
        let after = self.attribute_length(0);
        if self.at_c_attribute() && !self.starts_declaration(self.peek_at(after)) && !self.at_label(after) {
            self.attributes(&mut Vec::new())?;
        }
        match self.label()? {
            Some(label) => Ok(label),
            None => self.declaration_or_statement(),
        }
    }

    fn declaration_or_statement(&mut self) -> Result<Statement> {
        while self.accept(s::EXTENSION) {}
        let span = self.span();
        let is_unknown_type = self.at_identifier() && is_identifier(self.peek_at(1)) && !self.peek_at(1).starts_line;
        let is_declaration = self.starts_declaration(self.peek()) || is_unknown_type;
        let kind = if is_declaration { StatementKind::Declaration(self.declaration()?) } else { self.unlabelled()? };
        Ok(Statement { kind, span })
    }

    fn at_label(&self, ahead: usize) -> bool {
        let token = self.peek_at(ahead);
        matches!(token.name, s::CASE | s::DEFAULT) || is_identifier(token) && self.peek_at(ahead + 1).name == s::COLON
    }

    fn label(&mut self) -> Result<Option<Statement>> {
        if !self.at_label(self.attribute_length(0)) {
            return Ok(None);
        }
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let span = self.span();
        let kind = if self.accept(s::CASE) {
            let (first, last) = self.range()?;
            StatementKind::Case(first, last)
        } else if self.accept(s::DEFAULT) {
            StatementKind::Default
        } else {
            let name = self.identifier()?;
            self.expect(s::COLON)?;
            self.gnu_attributes(&mut attributes)?;
            return Ok(Some(Statement { kind: StatementKind::Label(name, !attributes.is_empty()), span }));
        };
        self.expect(s::COLON)?;
        Ok(Some(Statement { kind, span }))
    }

    /// The body of an `if`, a loop or a `switch`.
    fn substatement(&mut self) -> Result<Statement> {
        let (span, mut statements) = (self.span(), Vec::new());
        while let Some(label) = self.label()? {
            statements.push(label);
        }
        self.attributes(&mut Vec::new())?;
        let statement = Statement { span: self.span(), kind: self.nested(Self::unlabelled)? };
        if statements.is_empty() {
            return Ok(statement);
        }
        statements.push(statement);
        Ok(Statement { kind: StatementKind::Block(statements), span })
    }

    /// The expression before `end`, if there is one, and the `end`.
    fn optional_expression(&mut self, end: Name) -> Result<Option<Expr>> {
        let expression = if self.at(end) { None } else { Some(self.expression()?) };
        self.expect(end)?;
        Ok(expression)
    }

    fn unlabelled(&mut self) -> Result<StatementKind> {
        if self.at(s::OPEN_BRACE) {
            return self.scoped(Self::block).map(StatementKind::Block);
        }
        let (start, span) = (self.position, self.span());
        let kind = match self.advance().name {
            s::IF => {
                let (condition, then) = (self.in_parentheses(Self::condition)?, self.substatement()?);
                let otherwise = if self.accept(s::ELSE) { Some(Box::new(self.substatement()?)) } else { None };
                if otherwise.is_none() {
                    self.warn_of_dangling_else(&then, span);
                }
                return Ok(StatementKind::If(condition, Box::new(then), otherwise));
            }
            s::SWITCH => {
                return Ok(StatementKind::Switch(
                    self.in_parentheses(Self::expression)?,
                    Box::new(self.substatement()?),
                ));
            }
            keyword @ (s::WHILE | s::DO | s::FOR) => {
                return self.scoped(|this| this.iteration(keyword)).map(StatementKind::Loop);
            }
            s::RETURN => return self.optional_expression(s::SEMICOLON).map(StatementKind::Return),
            s::GOTO if self.accept(s::STAR) => StatementKind::ComputedGoto(self.expression()?),
            s::GOTO => StatementKind::Goto(self.identifier()?),
            s::BREAK => StatementKind::Break,
            s::CONTINUE => StatementKind::Continue,
            s::LABEL => StatementKind::LocalLabels(self.separated(Self::identifier)?),
            s::ASM => StatementKind::Asm(self.asm()?),
            _ => {
                self.position = start;
                return Ok(self.optional_expression(s::SEMICOLON)?.map_or(StatementKind::Empty, StatementKind::Expr));
            }
        };
        self.expect(s::SEMICOLON)?;
        Ok(kind)
    }

    fn iteration(&mut self, keyword: Name) -> Result<Box<Loop>> {
        let (mut start, mut step) = (None, None);
        let (condition, body) = match keyword {
            s::WHILE => (Some(self.in_parentheses(Self::condition)?), self.substatement()?),
            s::DO => {
                let body = self.substatement()?;
                self.expect(s::WHILE)?;
                let condition = self.in_parentheses(Self::condition)?;
                self.expect(s::SEMICOLON)?;
                (Some(condition), body)
            }
            _ => {
                self.expect(s::OPEN_PAREN)?;
                let first = self.nested(Self::declaration_or_statement)?;
                if !matches!(first.kind, StatementKind::Empty | StatementKind::Expr(_) | StatementKind::Declaration(_))
                {
                    return self.context.fail(first.span, "expected an expression or a declaration");
                }
                start = Some(first);
                let condition = if self.at(s::SEMICOLON) { None } else { Some(self.condition()?) };
                self.expect(s::SEMICOLON)?;
                step = self.optional_expression(s::CLOSE_PAREN)?;
                (condition, self.substatement()?)
            }
        };
        Ok(Box::new(Loop { start, condition, step, body, tests_first: keyword != s::DO }))
    }

    fn asm(&mut self) -> Result<Box<Asm>> {
        let (mut is_volatile, mut is_goto) = (false, false);
        while matches!(self.peek().name, s::VOLATILE | s::INLINE | s::GOTO) {
            is_goto |= self.at(s::GOTO);
            is_volatile |= self.advance().name != s::INLINE;
        }
        self.in_parentheses(|this| {
            let template = this.string()?;
            let is_extended = this.at(s::COLON);
            let (outputs, inputs) = (this.asm_section(Self::asm_operand)?, this.asm_section(Self::asm_operand)?);
            let (clobbers, mut labels) = (this.asm_section(Self::string)?, Vec::new());
            if is_goto {
                this.expect(s::COLON)?;
                labels = this.separated(Self::identifier)?;
            }
            Ok(Box::new(Asm { template, is_volatile, is_extended, outputs, inputs, clobbers, labels }))
        })
    }

    fn asm_section<T>(&mut self, read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let has_items = self.accept(s::COLON) && (self.peek().kind == TokenKind::String || self.at(s::OPEN_BRACKET));
        if has_items { self.separated(read) } else { Ok(Vec::new()) }
    }

    fn asm_operand(&mut self) -> Result<AsmOperand> {
        let mut name = None;
        if self.accept(s::OPEN_BRACKET) {
            name = Some(self.identifier()?);
            self.expect(s::CLOSE_BRACKET)?;
        }
        Ok(AsmOperand { name, constraint: self.string()?, value: self.in_parentheses(Self::expression)? })
    }
}
