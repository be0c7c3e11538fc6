//! Splits a description into tokens, one ahead of the parser.

use std::ops::Range;

use super::{Parsed, SyntaxError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    offset: usize,
    /// Whether a line break or a `;` comes before it.
    pub starts_line: bool,
}

impl Token<'_> {
    pub fn span(&self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError { message: message.into(), span: self.span() })
    }
}

/// A place in the text. A copy of it lets the parser read a loop's body again.
#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a str,
    pub next: Token<'a>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, next: Token { starts_line: true, ..scan(text, 0) } }
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.next;
        self.next = scan(self.text, token.span().end);
        token
    }

    pub fn second(&self) -> Token<'a> {
        scan(self.text, self.next.span().end)
    }

    pub fn at_end(&self) -> bool {
        self.next.kind == Kind::End
    }

    pub fn at_line_end(&self) -> bool {
        self.next.starts_line || self.at_end() || self.next.text == "}"
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.next.text == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        match self.next.kind {
            Kind::End => self.next.error(format!("expected {what}, but the text ends")),
            _ => self.next.error(format!("expected {what}, found `{}`", self.next.text)),
        }
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn expect_line_end(&self) -> Parsed<()> {
        if self.at_line_end() { Ok(()) } else { self.expected("the end of the line") }
    }

    pub fn name(&mut self) -> Parsed<Token<'a>> {
        if self.next.kind == Kind::Name { Ok(self.advance()) } else { self.expected("a name") }
    }

    /// A decimal, `0x` or `0b` number, which may be negative.
    pub fn number(&mut self) -> Parsed<u32> {
        let negative = self.eat("-");
        if self.next.kind != Kind::Number {
            return self.expected("a number");
        }
        let token = self.advance();
        let (digits, radix) = match token.text.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => (digits, 16),
            Some(("0b" | "0B", digits)) => (digits, 2),
            _ => (token.text, 10),
        };
        let mut digits = digits.chars().filter(|&digit| digit != '_').peekable();
        let append = |value: u32, digit: char| value.checked_mul(radix)?.checked_add(digit.to_digit(radix)?);
        match digits.peek().is_some().then(|| digits.try_fold(0, append)).flatten() {
            Some(value) => Ok(if negative { value.wrapping_neg() } else { value }),
            None => token.error(format!("`{}` is not a 32-bit number", token.text)),
        }
    }
}

fn scan(text: &str, mut offset: usize) -> Token<'_> {
    let bytes = text.as_bytes();
    let run = |from: usize, keep: fn(u8) -> bool| bytes[from..].iter().take_while(|&&byte| keep(byte)).count();
    let mut starts_line = false;
    let (kind, length) = loop {
        match bytes[offset..] {
            [] => break (Kind::End, 0),
            [b'\n' | b';', ..] => (starts_line, offset) = (true, offset + 1),
            [b' ' | b'\t' | b'\r', ..] => offset += 1,
            [b'#', ..] | [b'/', b'/', ..] => offset += run(offset, |byte| byte != b'\n'),
            [b'0'..=b'9', ..] => {
                break (Kind::Number, run(offset, |byte| byte.is_ascii_alphanumeric() || byte == b'_'));
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                break (Kind::Name, run(offset, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')));
            }
            [first @ (b'.' | b'<' | b'>' | b'&' | b'|'), second, ..] if first == second => break (Kind::Symbol, 2),
            [b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'&' | b'|' | b'^', b'=', ..] => break (Kind::Symbol, 2),
            _ => break (Kind::Symbol, text.ceil_char_boundary(offset + 1) - offset),
        }
    };
    Token { kind, text: &text[offset..offset + length], offset, starts_line }
}
