//! Long lists of plain numbers within braces, such as embedded models and images.
//!
//! Tokens and syntax trees would take a hundred times the space of the data. So the preprocessor leaves such a list as
//! one token that points at its text, and the checker reads one item at a time from there. A list holds no name, and
//! so no macro. Its items are numbers, with or without a sign, and short lists of such items in braces.

use crate::context::{Context, Result};
use crate::lexer::{self, TokenKind};
use crate::literal;
use crate::names::s;
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Initializer, UnaryOp};

/// Shorter lists are left as tokens.
const LEAST_BYTES: usize = 1024;
/// A longer item is left as tokens, with a list within it.
const MOST_ITEM_BYTES: usize = 1 << 16;
const MOST_ITEM_DEPTH: usize = 8;

/// Reads the tokens that a list can hold.
pub struct Scanner<'t> {
    text: &'t [u8],
    position: usize,
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Self { text, position: 0 }
    }

    /// The first byte of the next token, or 0 at the end.
    fn peek(&mut self) -> u8 {
        while let Some(length) = lexer::space_length(&self.text[self.position..]) {
            self.position += length;
        }
        self.text.get(self.position).copied().unwrap_or(0)
    }

    /// The next token's offset and spelling.
    pub fn token(&mut self) -> Option<(usize, &'t [u8])> {
        self.peek();
        let (start, length) = (self.position, lexer::token_length(&self.text[self.position..]));
        self.position += length;
        (length > 0).then(|| (start, &self.text[start..self.position]))
    }

    fn accept(&mut self, punctuator: u8) -> bool {
        let is_next = self.peek() == punctuator;
        if is_next {
            self.position += 1;
        }
        is_next
    }

    /// Passes over one item, if there is one and it ends before `limit`.
    fn skip_item(&mut self, depth: usize, limit: usize) -> Option<()> {
        if self.peek().is_ascii_digit() && self.position <= limit {
            self.position += lexer::number_length(&self.text[self.position..]);
            return Some(());
        }
        let (kind, length, name) = lexer::scan(&self.text[self.position..]);
        match name {
            _ if self.position > limit => return None,
            None if kind == TokenKind::Number => self.position += length,
            Some(s::MINUS | s::PLUS) => {
                self.position += 1;
                self.peek();
                let (kind, length, _) = lexer::scan(&self.text[self.position..]);
                self.position += (kind == TokenKind::Number).then_some(length)?;
            }
            Some(s::OPEN_BRACE) if length == 1 && depth < MOST_ITEM_DEPTH => {
                self.position += 1;
                while !self.accept(b'}') {
                    self.skip_item(depth + 1, limit)?;
                    (self.accept(b',') || self.peek() == b'}').then_some(())?;
                }
            }
            _ => return None,
        }
        Some(())
    }
}

/// The length of the list that starts `text`, up to but without a comma after it. If there is none, the error is how
/// far no other can start, which keeps the search linear.
pub fn find(text: &[u8]) -> std::result::Result<usize, usize> {
    let (mut scanner, mut length) = (Scanner::new(text), 0);
    while scanner.skip_item(0, length + MOST_ITEM_BYTES).is_some() && scanner.peek() == b',' {
        length = scanner.position;
        scanner.position += 1;
    }
    if length >= LEAST_BYTES { Ok(length) } else { Err(length) }
}

/// The items of a list that [`find`] found.
pub struct Items<'c> {
    context: &'c Context<'c>,
    scanner: Scanner<'c>,
    start: Span,
}

impl<'c> Items<'c> {
    pub fn new(context: &'c Context<'c>, start: Span) -> Self {
        Self { context, scanner: Scanner::new(context.sources.constant_list(start)), start }
    }

    /// Takes the next item, if it is a plain `int` in decimal or hexadecimal and `take` accepts its value.
    pub fn take_int(&mut self, take: impl FnOnce(i32) -> bool) -> bool {
        self.scanner.accept(b',');
        let is_negative = self.scanner.peek() == b'-';
        let (radix, digits) = match &self.scanner.text[self.scanner.position + usize::from(is_negative)..] {
            [b'0', b'x' | b'X', digits @ ..] => (16, digits),
            [b'0', b'0'..=b'9', ..] => return false,
            digits => (10, digits),
        };
        let mut rest = digits;
        let (magnitude, count) = literal::take_digits(&mut rest, radix, usize::MAX);
        let is_whole = count > 0 && rest.first().is_none_or(|&next| next == b',' || next.is_ascii_whitespace());
        let is_taken = is_whole && i32::try_from(magnitude).is_ok_and(|it| take(if is_negative { -it } else { it }));
        if is_taken {
            self.scanner.position = self.scanner.text.len() - rest.len();
        }
        is_taken
    }

    fn item(&mut self) -> Result<Initializer> {
        let (offset, text) = self.scanner.token().expect("the list has been scanned");
        let span = Span { offset: self.start.offset + offset as u32, ..self.start };
        let kind = match text {
            b"{" => {
                let mut items = Vec::new();
                while !self.scanner.accept(b'}') {
                    items.push((Vec::new(), self.item()?));
                    self.scanner.accept(b',');
                }
                return Ok(Initializer::List(span, items));
            }
            b"-" | b"+" => {
                let Initializer::Expr(operand) = self.item()? else { unreachable!("a sign comes before a number") };
                ExprKind::Unary(if text == b"-" { UnaryOp::Negate } else { UnaryOp::Plus }, Box::new(operand))
            }
            _ => {
                let number = literal::number_in(text, self.context.options);
                ExprKind::Value(Box::new(number.map_err(|message| self.context.error(span, message))?))
            }
        };
        Ok(Initializer::Expr(Expr { kind, span }))
    }
}

impl Iterator for Items<'_> {
    type Item = Result<Initializer>;

    fn next(&mut self) -> Option<Self::Item> {
        self.scanner.accept(b',');
        (self.scanner.peek() != 0).then(|| self.item())
    }
}
