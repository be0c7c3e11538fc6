//! The tokens of one statement.

use std::borrow::Cow;

use crate::Fallible;

/// The rest of a statement, which never begins with a space. Copy it to look ahead.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'t>(&'t [u8]);

static IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || matches!(byte as u8, b'_' | b'.' | b'$' | 0x80..);
        byte += 1;
    }
    table
};

pub fn in_name(byte: u8) -> bool {
    IN_NAME[usize::from(byte)]
}

/// How many bytes at the start of `text` can be part of a name.
pub fn word_length(text: &[u8]) -> usize {
    text.iter().position(|&byte| !in_name(byte)).unwrap_or(text.len())
}

/// Text for a message, cut short if it is long.
pub fn shown(text: &[u8]) -> String {
    const LONGEST: usize = 80;
    let start = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    if text.len() > LONGEST { format!("{start}...") } else { start.into_owned() }
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Self(text.trim_ascii())
    }

    pub fn rest(self) -> &'t [u8] {
        self.0
    }

    pub fn at_end(self) -> bool {
        self.0.is_empty()
    }

    /// The next byte, or 0 at the end.
    pub fn peek(self) -> u8 {
        self.0.first().copied().unwrap_or(0)
    }

    pub fn take(&mut self, length: usize) -> &'t [u8] {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest.trim_ascii_start();
        taken
    }

    pub fn take_rest(&mut self) -> &'t [u8] {
        self.take(self.0.len())
    }

    pub fn take_until(&mut self, is_end: impl Fn(u8) -> bool) -> &'t [u8] {
        self.take(self.0.iter().position(|&byte| is_end(byte)).unwrap_or(self.0.len()))
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.0.first() == Some(&byte);
        if found {
            self.take(1);
        }
        found
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = { *self }.word() == word.as_bytes();
        if found {
            self.take(word.len());
        }
        found
    }

    /// `mark` and `word`, if both come next.
    pub fn eat_word_after(&mut self, mark: u8, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(mark) && ahead.eat_word(word);
        if found {
            *self = ahead;
        }
        found
    }

    pub fn expected<T>(self, what: &str) -> Fallible<T> {
        Err(match self.0 {
            [] => format!("expected {what} before the end of the statement"),
            rest => format!("expected {what}, found `{}`", shown(rest)),
        })
    }

    pub fn expect(&mut self, byte: u8) -> Fallible {
        if self.eat(byte) { Ok(()) } else { self.expected(&format!("`{}`", char::from(byte))) }
    }

    pub fn expect_end(self) -> Fallible {
        if self.at_end() { Ok(()) } else { self.expected("the end of the statement") }
    }

    /// The letters, digits, `_`, `.` and `$` that come next, which may be none.
    pub fn word(&mut self) -> &'t [u8] {
        self.take(word_length(self.0))
    }

    /// A symbol's name, which may be in quotes.
    pub fn name(&mut self) -> Fallible<Cow<'t, [u8]>> {
        match self.peek() {
            b'"' => Ok(self.c_string()?.into()),
            byte if in_name(byte) && !byte.is_ascii_digit() => Ok(self.word().into()),
            _ => self.expected("a name"),
        }
    }

    /// A string that can stand in an ELF string table.
    pub fn c_string(&mut self) -> Fallible<Vec<u8>> {
        let string = self.string()?;
        if string.contains(&0) { Err("this string cannot hold a zero byte".to_owned()) } else { Ok(string) }
    }

    pub fn text(&mut self) -> Fallible<String> {
        Ok(String::from_utf8_lossy(&self.c_string()?).into_owned())
    }

    pub fn string(&mut self) -> Fallible<Vec<u8>> {
        let Some(mut rest) = self.0.strip_prefix(b"\"") else { return self.expected("a string") };
        let mut string = Vec::with_capacity(rest.len().min(256));
        loop {
            match rest.split_off_first() {
                None => return Err("the string has no closing `\"`".to_owned()),
                Some(b'"') => break,
                Some(b'\\') => string.push(escape(&mut rest)),
                Some(&byte) => string.push(byte),
            }
        }
        self.0 = rest.trim_ascii_start();
        Ok(string)
    }

    /// `'a`, `'a'` or `'\n'`. A space at the end of a statement has been trimmed away.
    pub fn character(&mut self) -> u8 {
        let mut rest = &self.0[1..];
        let value = match rest.split_off_first() {
            Some(b'\\') => escape(&mut rest),
            other => other.copied().unwrap_or(b' '),
        };
        self.0 = rest.strip_prefix(b"'").unwrap_or(rest).trim_ascii_start();
        value
    }

    /// Skips labels, and gives the word after them in lower case if it is a directive. Text that is skipped or
    /// stored is searched with this, so a label may still hold the backslash of a macro's parameter.
    pub fn directive(&mut self) -> Option<Vec<u8>> {
        loop {
            let mut ahead = *self;
            ahead.take_until(|byte| matches!(byte, b':' | b'"') || byte.is_ascii_whitespace());
            if !ahead.eat(b':') {
                return (self.peek() == b'.').then(|| self.word().to_ascii_lowercase());
            }
            *self = ahead;
        }
    }
}

/// The byte that a backslash and the start of `rest` stand for.
fn escape(rest: &mut &[u8]) -> u8 {
    let number = |rest: &mut &[u8], radix: u8, is_digit: fn(&u8) -> bool, longest: usize| {
        let (digits, after) = rest.split_at(rest.iter().take(longest).take_while(|byte| is_digit(byte)).count());
        *rest = after;
        let values = digits.iter().filter_map(|&digit| char::from(digit).to_digit(16));
        values.fold(0u8, |value, digit| value.wrapping_mul(radix).wrapping_add(digit as u8))
    };
    if rest.first().is_some_and(u8::is_ascii_digit) {
        return number(rest, 8, u8::is_ascii_digit, 3);
    }
    match rest.split_off_first().copied().unwrap_or(b'\\') {
        b'b' => 8,
        b't' => 9,
        b'n' => 10,
        b'v' => 11,
        b'f' => 12,
        b'r' => 13,
        b'x' | b'X' => number(rest, 16, u8::is_ascii_hexdigit, usize::MAX),
        other => other,
    }
}
