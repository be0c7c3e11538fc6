//! Reads the pieces of a line. Nothing in the text form nests, so nothing here recurses.

use std::str::FromStr;
use tickrv_diagnostic::{Diagnostic, Place, Result};

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

#[derive(Clone)]
pub struct Lexer<'a> {
    file: &'a str,
    text: &'a str,
    rest: &'a str,
}

impl<'a> Lexer<'a> {
    pub fn new(file: &'a str, text: &'a str) -> Self {
        let mut lexer = Self { file, text, rest: text };
        lexer.skip_blank_lines();
        lexer
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        let start = self.text.len() - self.rest.len();
        Diagnostic::error(message).at(Place::span(self.file, self.text, start..start + self.peek_word().len().max(1)))
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_start_matches([' ', '\t', '\r']);
        taken
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.peek(), None | Some(b'\n' | b';'))
    }

    pub fn rest_of_line(&mut self) -> &'a str {
        self.advance(self.rest.find('\n').unwrap_or(self.rest.len()))
    }

    fn skip_blank_lines(&mut self) {
        self.advance(0);
        while self.peek().is_some() && self.at_line_end() {
            self.rest_of_line();
            self.eat("\n");
        }
    }

    pub fn end_line(&mut self) -> Result<()> {
        if !self.at_line_end() {
            return Err(self.error("expected the end of the line"));
        }
        self.skip_blank_lines();
        Ok(())
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        let found = self.rest.starts_with(mark);
        if found {
            self.advance(mark.len());
        }
        found
    }

    pub fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.error(format!("expected `{mark}`"))) }
    }

    pub fn peek_word(&self) -> &'a str {
        &self.rest[..self.rest.bytes().take_while(|&byte| is_word_byte(byte)).count()]
    }

    pub fn word(&mut self) -> Result<&'a str> {
        self.named("a name", |word| (!word.is_empty()).then_some(word))
    }

    /// The next word, if `meaning` knows it.
    pub fn eat_named<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| _ = self.advance(word.len()))
    }

    pub fn named<T>(&mut self, what: &str, meaning: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.eat_named(meaning).ok_or_else(|| self.error(format!("expected {what}")))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.eat_named(|word| (word == name).then_some(())).is_some()
    }

    /// `name=` and what `read` reads, if it is next.
    pub fn setting<T>(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.flag(name).then(|| self.expect("=").and_then(|()| read(self))).transpose()
    }

    /// A number's text, with any sign, exponent and suffix.
    pub fn literal<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let length = self.rest.bytes().take_while(|&byte| is_word_byte(byte) || byte == b'-' || byte == b'+').count();
        let number = meaning(&self.rest[..length]).ok_or_else(|| self.error("expected a number in range"))?;
        self.advance(length);
        Ok(number)
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.literal(|text| text.parse().ok())
    }

    pub fn offset(&mut self) -> Result<i32> {
        if matches!(self.peek(), Some(b'+' | b'-')) { self.number() } else { Ok(0) }
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let body = self.rest.strip_prefix('"').and_then(|rest| Some(&rest[..rest.find(['"', '\n'])?]));
        let body = body.ok_or_else(|| self.error("expected a string"))?;
        let mut pieces = body.split('\\');
        let mut bytes: Vec<u8> = pieces.next().unwrap_or("").into();
        for piece in pieces {
            let byte = piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
            bytes.push(byte.ok_or_else(|| self.error("expected two hexadecimal digits after `\\`"))?);
            bytes.extend(&piece.as_bytes()[2..]);
        }
        self.advance(1 + body.len());
        self.expect("\"").map(|()| bytes)
    }

    pub fn string(&mut self) -> Result<String> {
        String::from_utf8(self.bytes()?).map_err(|_| self.error("the string before this is not UTF-8"))
    }

    /// Reads `item`s with commas between them, up to and with `close`.
    pub fn list(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        item(self)?;
        while self.eat(",") {
            item(self)?;
        }
        self.expect(close)
    }
}
