//! Splits a description into tokens, one ahead of the parser.

use std::ops::Range;

use super::{Parsed, SyntaxError};

const MAX_NAME_BYTES: usize = 64;
const MAX_REREAD_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    /// Digits on both sides of a point, and perhaps an exponent.
    Float,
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

/// A place in the text.
#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a str,
    pub next: Token<'a>,
    /// How many bytes loops have made the parser read again.
    reread: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, next: Token { starts_line: true, ..scan(text, 0) }, reread: 0 }
    }

    /// Goes back to an earlier token.
    pub fn rewind(&mut self, to: Token<'a>) -> Parsed<()> {
        self.reread += self.next.offset - to.offset;
        self.next = to;
        if self.reread > MAX_REREAD_BYTES {
            return to.error("this is too long: unrolling a file's loops may add at most 1 MiB of text");
        }
        Ok(())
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
            _ => self.next.error(format!("expected {what}, found `{}`", self.next.text.escape_debug())),
        }
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn expect_line_end(&self) -> Parsed<()> {
        if self.at_line_end() { Ok(()) } else { self.expected("the end of the line") }
    }

    pub fn name(&mut self) -> Parsed<Token<'a>> {
        match self.next.kind {
            Kind::Name if self.next.text.len() <= MAX_NAME_BYTES => Ok(self.advance()),
            Kind::Name => self.next.error(format!("a name can have at most {MAX_NAME_BYTES} characters")),
            _ => self.expected("a name"),
        }
    }

    /// `format N`, if the text opens with it.
    pub fn format(&mut self, kind: &str, latest: u32) -> Parsed<u32> {
        if !self.eat("format") {
            return Ok(1);
        }
        self.eat("=");
        let (token, found) = (self.next, self.number()?);
        tickrv_diagnostic::check_format(kind, (found as i32).into(), latest).or_else(|message| token.error(message))
    }

    pub fn at_float(&self) -> bool {
        self.next.kind == Kind::Float || self.next.text == "-" && self.second().kind == Kind::Float
    }

    /// The bits of the nearest binary32 value. Call it [`Self::at_float`].
    pub fn float(&mut self) -> Parsed<u32> {
        let sign = u32::from(self.eat("-")) << 31;
        let token = self.advance();
        match token.text.strip_suffix('f').unwrap_or(token.text).parse::<f32>() {
            Ok(value) if value.is_finite() => Ok(sign | value.to_bits()),
            _ => token.error(format!("`{}` is not a single-precision number", token.text)),
        }
    }

    /// The bits of the nearest binary64 value. Call it [`Self::at_float`].
    pub fn double(&mut self) -> Parsed<u64> {
        let sign = u64::from(self.eat("-")) << 63;
        let token = self.advance();
        match token.text.strip_suffix('d').unwrap_or(token.text).parse::<f64>() {
            Ok(value) if value.is_finite() => Ok(sign | value.to_bits()),
            _ => token.error(format!("`{}` is not a double-precision number", token.text)),
        }
    }

    /// Whether a float with the suffix `d` comes next.
    pub fn at_double(&self) -> bool {
        self.at_float() && (if self.next.kind == Kind::Float { self.next } else { self.second() }).text.ends_with('d')
    }

    /// A decimal, `0x` or `0b` number, which may be negative.
    pub fn number(&mut self) -> Parsed<u32> {
        self.number_of(32).map(|value| value as u32)
    }

    /// The same with this many bits.
    pub fn number_of(&mut self, bits: u32) -> Parsed<u64> {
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
        let append =
            |value: u64, digit: char| value.checked_mul(radix.into())?.checked_add(digit.to_digit(radix)?.into());
        let all = u64::MAX >> (64 - bits);
        match digits.peek().is_some().then(|| digits.try_fold(0, append)).flatten() {
            Some(value) if !negative && value <= all => Ok(value),
            Some(value) if negative && value <= all / 2 + 1 => Ok(value.wrapping_neg() & all),
            _ => token.error(format!("`{}` is not a {bits}-bit number", token.text)),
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
            [b'\n' | b'\r' | b';', ..] => (starts_line, offset) = (true, offset + 1),
            [b' ' | b'\t', ..] => offset += 1,
            [b'#', ..] | [b'/', b'/', ..] => offset += run(offset, |byte| !matches!(byte, b'\n' | b'\r')),
            [b'0'..=b'9', ..] => {
                let end_of_word = |from: usize| from + run(from, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
                let point = end_of_word(offset);
                let [b'.', b'0'..=b'9', ..] = bytes[point..] else { break (Kind::Number, point - offset) };
                let end = end_of_word(point + 1);
                let has_signed_exponent = matches!(bytes[end - 1..], [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]);
                break (Kind::Float, if has_signed_exponent { end_of_word(end + 1) } else { end } - offset);
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let length = run(offset, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
                break (
                    Kind::Name,
                    bytes[offset..offset + length].windows(2).position(|it| it == b"..").unwrap_or(length),
                );
            }
            [first @ (b'.' | b'<' | b'>' | b'&' | b'|'), second, ..] if first == second => break (Kind::Symbol, 2),
            [b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'&' | b'|' | b'^', b'=', ..] => break (Kind::Symbol, 2),
            _ => {
                let mark = &text[offset..text.ceil_char_boundary(offset + 1)];
                // Text that was pasted from a page brings spaces of other kinds.
                if !mark.starts_with(|mark: char| mark.is_whitespace() || mark == '\u{200b}') {
                    break (Kind::Symbol, mark.len());
                }
                offset += mark.len();
            }
        }
    };
    Token { kind, text: &text[offset..offset + length], offset, starts_line }
}
