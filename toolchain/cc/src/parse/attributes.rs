//! Attributes, in GNU's syntax and in C23's. [`super::prepare`] has respelt the first `[` of `[[` as `__attribute__`,
//! so that one keyword starts both.

use super::Parser;
use crate::check::c_attribute_version;
use crate::context::Result;
use crate::lexer::{Token, TokenKind};
use crate::names::s;
use crate::syntax::{Attribute, Identifier};

impl Parser<'_> {
    pub(super) fn at_c_attribute(&self) -> bool {
        self.at(s::ATTRIBUTE) && self.peek_at(1).name == s::OPEN_BRACKET
    }

    /// Appends from any number of `__attribute__((...))` and `[[...]]`.
    pub(super) fn attributes(&mut self, attributes: &mut Vec<Attribute>) -> Result<()> {
        while self.at(s::ATTRIBUTE) {
            self.gnu_attributes(attributes)?;
            self.c_attributes(attributes)?;
        }
        Ok(())
    }

    pub(super) fn gnu_attributes(&mut self, attributes: &mut Vec<Attribute>) -> Result<()> {
        while !self.at_c_attribute() && self.accept(s::ATTRIBUTE) {
            let list = self.in_parentheses(|this| this.in_parentheses(|this| this.separated(Self::attribute)))?;
            attributes.extend(list.into_iter().flatten());
        }
        Ok(())
    }

    pub(super) fn c_attributes(&mut self, attributes: &mut Vec<Attribute>) -> Result<()> {
        while self.at_c_attribute() {
            self.position += 2;
            attributes.extend(self.separated(Self::c_attribute)?.into_iter().flatten());
            self.expect(s::CLOSE_BRACKET)?;
            self.expect(s::CLOSE_BRACKET)?;
        }
        Ok(())
    }

    /// How many tokens from `ahead` on are attributes.
    pub(super) fn attribute_length(&self, ahead: usize) -> usize {
        let mut end = ahead;
        while self.peek_at(end).name == s::ATTRIBUTE {
            let is_c = self.peek_at(end + 1).name == s::OPEN_BRACKET;
            end += 1 + self.group_length(end + 1) + usize::from(is_c);
        }
        end - ahead
    }

    /// How many tokens there are from the opening bracket at `ahead` through its partner.
    fn group_length(&self, ahead: usize) -> usize {
        let mut depth = 0;
        let closes = |length: &usize| {
            let token = self.peek_at(ahead + length - 1);
            depth += i32::from(matches!(token.name, s::OPEN_PAREN | s::OPEN_BRACKET));
            depth -= i32::from(matches!(token.name, s::CLOSE_PAREN | s::CLOSE_BRACKET));
            depth <= 0 || token.kind == TokenKind::End
        };
        (1..).find(closes).expect("the tokens end")
    }

    fn c_attribute(&mut self) -> Result<Option<Attribute>> {
        let Token { kind: TokenKind::Identifier, name, span, .. } = *self.peek() else { return Ok(None) };
        let mut name = self.context.names.text(name).into_owned();
        if self.peek_at(1).name == s::COLON && self.peek_at(2).name == s::COLON {
            self.position += 3;
            name = format!("{name}::{}", self.context.names.text(self.peek().name));
        }
        if c_attribute_version(&name).is_some() {
            return self.attribute();
        }
        self.context.warn(span, "attributes", format!("the attribute `{name}` is unknown, and ignored"));
        self.advance();
        if self.at(s::OPEN_PAREN) {
            (0..self.group_length(0)).for_each(|_| _ = self.advance());
        }
        Ok(None)
    }

    fn attribute(&mut self) -> Result<Option<Attribute>> {
        if self.peek().kind != TokenKind::Identifier {
            return Ok(None);
        }
        let Token { name, span, .. } = self.advance();
        let mut arguments = Vec::new();
        if self.accept(s::OPEN_PAREN) {
            // A word such as the `byte` of `mode(byte)` is no type, even if a typedef has that name.
            arguments = self.scoped(|this| {
                if this.at_identifier() {
                    this.is_typedef.declare(this.peek().name, false);
                }
                this.arguments()
            })?;
        }
        Ok(Some(Attribute { name: Identifier { name, span }, arguments }))
    }
}
