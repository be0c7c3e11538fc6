//! A recursive-descent parser for C17 and GNU C. All that it knows of meaning is which names are types.
//!
//! After a syntax error it skips to the end of the statement or declaration, so that one run reports several.

mod attributes;
mod declaration;
mod expression;
mod parentheses;
mod specifiers;
mod statement;
mod tokens;

use crate::context::{Context, Reported, Result};
use crate::lexer::{Token, TokenKind};
use crate::limits;
use crate::names::{Name, Scoped, s};
use crate::source::Span;
use crate::syntax::{Declaration, External, Identifier};
use tokens::Settings;
pub use tokens::{Pragmas, Tokens, prepare, turns_optimisation_off};

pub struct Parser<'c> {
    context: &'c Context<'c>,
    tokens: Vec<Token>,
    settings: Vec<(usize, Settings)>,
    position: usize,
    is_typedef: Scoped<bool>,
    /// How deep the parser has recursed.
    depth: usize,
    /// The height of the tree read so far at this depth, which a chain of operators raises without recursion.
    height: usize,
    /// The latest expression in parentheses, and the position after them.
    last_parenthesised: (Span, usize),
    declarators: usize,
}

impl<'c> Parser<'c> {
    pub fn new(context: &'c Context<'c>, tokens: Tokens) -> Self {
        let mut is_typedef = Scoped::new();
        is_typedef.declare(s::BUILTIN_VA_LIST, true);
        Self {
            context,
            tokens: tokens.tokens,
            settings: tokens.settings,
            position: 0,
            is_typedef,
            depth: 0,
            height: 0,
            declarators: 0,
            last_parenthesised: (Span::default(), 0),
        }
    }

    pub fn next_external(&mut self) -> Option<External> {
        while self.accept(s::SEMICOLON) {}
        if self.at_end() {
            return None;
        }
        let start = self.position;
        let external = self.external().unwrap_or_else(|_| {
            self.is_typedef.leave_to(0);
            let invalid = self.recover(start);
            self.position = self.position.max(start + 1).min(self.tokens.len() - 1);
            External::Declaration(invalid)
        });
        self.free_read_tokens();
        Some(external)
    }

    /// Makes room for the checker, in a file that is large enough to need it. The last token read is kept for messages.
    fn free_read_tokens(&mut self) {
        if self.position > self.tokens.len() / 2 + (1 << 16) {
            let freed = std::mem::replace(&mut self.position, 1) - 1;
            self.tokens.drain(..freed);
            self.tokens.shrink_to_fit();
            self.settings.iter_mut().for_each(|(index, _)| *index = index.saturating_sub(freed));
        }
    }

    /// Those in force at the last token read.
    fn settings(&self) -> Settings {
        let changes = self.settings.partition_point(|&(index, _)| index < self.position);
        self.settings[..changes].last().map(|&(_, settings)| settings).unwrap_or_default()
    }

    fn at_end(&self) -> bool {
        self.peek().kind == TokenKind::End || self.context.gave_up()
    }

    fn peek(&self) -> &Token {
        &self.tokens[self.position]
    }

    fn peek_at(&self, ahead: usize) -> &Token {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn at(&self, name: Name) -> bool {
        self.peek().name == name
    }

    fn span(&self) -> Span {
        self.peek().span
    }

    fn advance(&mut self) -> Token {
        let token = *self.peek();
        self.position += usize::from(token.kind != TokenKind::End);
        token
    }

    fn accept(&mut self, name: Name) -> bool {
        let found = self.at(name);
        // Not `+= usize::from(found)`: with optimisation, rustc 1.95 drops a comparison that is both cast and
        // branched on (rust-lang/rust#158206).
        if found {
            self.position += 1;
        }
        found
    }

    fn expect(&mut self, name: Name) -> Result<()> {
        if self.accept(name) {
            return Ok(());
        }
        let wanted = self.context.names.text(name);
        if name == s::SEMICOLON && self.peek().starts_line && self.peek().kind != TokenKind::Stray && self.position > 0
        {
            // The line end shows where the semicolon belongs, so parsing can go on.
            self.context.error(self.tokens[self.position - 1].span, "expected `;` after this");
            return Ok(());
        }
        Err(self.expected(&format!("`{wanted}`")))
    }

    fn expected(&self, what: &str) -> Reported {
        let token = self.peek();
        let found = self.context.names.text(token.name);
        let message = match (token.kind, &*found) {
            (TokenKind::End, _) => {
                let last = self.tokens[self.position.saturating_sub(1)].span;
                return self.context.fatal(last, format!("expected {what} after this, but the file ends"));
            }
            _ if self.at_c_attribute() => format!("expected {what}, found `[[`"),
            (TokenKind::Stray, "\"" | "'") => format!("this {found} has no closing {found} on its line"),
            (TokenKind::Stray, "“" | "”" | "‘" | "’") => {
                format!("`{found}` is a typographic quotation mark: type \" or '")
            }
            (TokenKind::Stray, "\u{fffd}") => "a byte that is not UTF-8 stands outside any comment or string".into(),
            (TokenKind::Stray, _) => format!("the character {found:?} has no meaning in C"),
            _ => format!("expected {what}, found `{found}`"),
        };
        self.context.error(token.span, message)
    }

    fn at_identifier(&self) -> bool {
        is_identifier(self.peek())
    }

    fn identifier(&mut self) -> Result<Identifier> {
        if !self.at_identifier() {
            return Err(self.expected("a name"));
        }
        let Token { name, span, .. } = self.advance();
        Ok(Identifier { name, span })
    }

    fn in_parentheses<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(s::OPEN_PAREN)?;
        let inner = read(self)?;
        self.expect(s::CLOSE_PAREN)?;
        Ok(inner)
    }

    /// One or more items with commas between them.
    fn separated<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.accept(s::COMMA) {
            items.push(read(self)?);
        }
        Ok(items)
    }

    /// Items up to and including the `}`, after the last of which a comma is optional.
    fn list_to_brace<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(s::CLOSE_BRACE) {
            items.push(read(self)?);
            if !self.accept(s::COMMA) && !self.at(s::CLOSE_BRACE) {
                return Err(self.expected("`,` or `}`"));
            }
        }
        Ok(items)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::NESTING {
            return Err(self.context.too_deep(self.span()));
        }
        let outer_height = std::mem::take(&mut self.height);
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        self.height = outer_height.max(self.height + 1);
        result
    }

    /// Counts one more operator over what has been read.
    fn chain(&mut self) -> Result<()> {
        self.height += 1;
        if self.depth + self.height > limits::NESTING { Err(self.context.too_deep(self.span())) } else { Ok(()) }
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.is_typedef.enter();
        let result = read(self);
        self.is_typedef.leave();
        result
    }

    /// Skips the statement or declaration that began at `start` and failed at the current token.
    fn recover(&mut self, start: usize) -> Declaration {
        if self.context.gave_up() {
            return Declaration::Invalid(Vec::new());
        }
        let failure = std::mem::replace(&mut self.position, start);
        let is_for = self.at(s::FOR);
        let (mut braces, mut parentheses) = (0, 0);
        while !self.at_end() && (braces > 0 || !self.at(s::CLOSE_BRACE)) {
            let name = self.advance().name;
            match name {
                s::OPEN_BRACE => braces += 1,
                s::CLOSE_BRACE => braces -= 1,
                s::OPEN_PAREN => parentheses += 1,
                s::CLOSE_PAREN => parentheses -= 1,
                _ => {}
            }
            let ends = match name {
                s::SEMICOLON => !(is_for && parentheses > 0),
                s::CLOSE_BRACE => self.peek().starts_line,
                _ => false,
            };
            if ends && braces == 0 && self.position > failure && !self.at(s::ELSE) {
                break;
            }
        }
        Declaration::Invalid(self.names_since(start))
    }

    fn names_since(&self, start: usize) -> Vec<Name> {
        self.tokens[start..self.position].iter().filter(|token| is_identifier(token)).map(|token| token.name).collect()
    }
}

fn is_identifier(token: &Token) -> bool {
    token.kind == TokenKind::Identifier && !token.name.is_keyword()
}
