//! Preprocessing tokens (C17 6.4), read on demand so that skipped groups cost only a scan.

use std::rc::Rc;

use crate::constant_list;
use crate::context::Context;
use crate::names::{Name, s};
use crate::source::{Span, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Identifier,
    Number,
    Character,
    String,
    Punctuator,
    /// A character that starts no token, or a quotation mark with no partner.
    Stray,
    /// A `#` that starts a line.
    Directive,
    /// Many items and the commas between them, as [`crate::constant_list`] explains. It has no spelling.
    ConstantList,
    /// A whole `#pragma`: the spelling is what follows that word.
    Pragma,
    /// The end of a file, of a directive, or of a macro's argument.
    End,
    /// Marks where the expansion of the named macro ends.
    EndOfMacro,
    /// An empty argument beside `##`.
    Placemarker,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub name: Name,
    pub span: Span,
    pub follows_space: bool,
    pub starts_line: bool,
    /// It named a macro within that macro's own expansion, and so is never expanded (6.10.3.4).
    pub is_painted: bool,
}

impl Token {
    pub fn new(kind: TokenKind, name: Name, span: Span) -> Self {
        Self { kind, name, span, follows_space: false, starts_line: false, is_painted: false }
    }
}

pub struct Lexer {
    text: Rc<Text>,
    base: u32,
    position: usize,
    at_line_start: bool,
    /// No constant list starts before this position.
    searched: usize,
}

impl Lexer {
    pub fn new(text: Rc<Text>, base: u32) -> Self {
        Self { text, base, position: 0, at_line_start: true, searched: 0 }
    }

    pub fn span(&self) -> Span {
        Span { offset: self.base + self.position.min(self.text.bytes.len() - 1) as u32, expansion: 0 }
    }

    fn rest(&self) -> &[u8] {
        &self.text.bytes[self.position..]
    }

    /// Skips blanks and comments, and line ends unless `within_line`. Returns whether there were any.
    fn skip_space(&mut self, context: &Context, within_line: bool) -> bool {
        let start = self.position;
        loop {
            let rest = self.rest();
            self.position += match (rest, space_length(rest)) {
                ([b'\n', ..], _) if within_line => return self.position != start,
                ([b'\n', ..], _) => {
                    self.at_line_start = true;
                    1
                }
                (_, Some(length)) => length,
                ([b'/', b'*', ..], None) => {
                    context.fatal(self.span(), "this comment has no end");
                    rest.len()
                }
                _ => return self.position != start,
            };
        }
    }

    /// Reads a long list of numbers as one token, if one is next.
    pub fn constant_list(&mut self, context: &mut Context) -> Option<Token> {
        if self.position < self.searched {
            return None;
        }
        let length = constant_list::find(self.rest()).map_err(|clear| self.searched = self.position + clear).ok()?;
        let end = self.position + length;
        self.skip_space(context, false);
        let starts_line = std::mem::take(&mut self.at_line_start);
        let token = Token { starts_line, ..Token::new(TokenKind::ConstantList, s::CONSTANT_LIST, self.span()) };
        context.sources.add_constant_list(token.span, end - self.position);
        self.position = end;
        Some(token)
    }

    /// The next token. If `within_line`, the end of the line is `End`, and stays unread.
    pub fn next(&mut self, context: &mut Context, within_line: bool) -> Token {
        let follows_space = self.skip_space(context, within_line);
        let starts_line = std::mem::take(&mut self.at_line_start);
        let (span, rest) = (self.span(), self.rest());
        let (mut kind, length, fixed) = scan(rest);
        let name = match fixed {
            Some(name) => name,
            None if kind == TokenKind::Identifier && rest[..length].contains(&b'\\') => {
                context.names.intern(crate::literal::replace_universal_names(&rest[..length]))
            }
            None => context.names.intern(&rest[..length]),
        };
        self.position += length;
        if starts_line && name == s::HASH {
            kind = TokenKind::Directive;
        }
        Token { kind, name, span, follows_space, starts_line, is_painted: false }
    }

    /// Reads `<name>` or `"name"`, in which a backslash is no escape. Gives the name and whether it is in quotes.
    pub fn header_name(&mut self, context: &Context) -> Option<(Vec<u8>, bool)> {
        self.skip_space(context, true);
        let (&open, rest) = self.rest().split_first().filter(|(open, _)| matches!(open, b'<' | b'"'))?;
        let close = if open == b'<' { b'>' } else { open };
        let end = memchr::memchr2(close, b'\n', rest).filter(|&end| rest[end] == close)?;
        let name = rest[..end].to_vec();
        self.position += end + 2;
        Some((name, open == b'"'))
    }

    pub fn skip_line(&mut self, context: &Context) {
        loop {
            let rest = self.rest();
            self.position += rest.iter().position(|byte| b"\n/\"'".contains(byte)).unwrap_or(rest.len());
            self.skip_space(context, true);
            self.position += match (scan(self.rest()), self.rest()) {
                ((TokenKind::End, ..), _) => return,
                // As in GCC, no comment starts after the apostrophe of a `don't`.
                ((TokenKind::Stray, ..), rest @ [b'"' | b'\'', ..]) => {
                    memchr::memchr(b'\n', rest).unwrap_or(rest.len())
                }
                ((_, length, _), _) => length,
            };
        }
    }

    /// Skips to just after the `#` of the next directive. Returns false at the end of the file.
    pub fn skip_to_directive(&mut self, context: &Context) -> bool {
        loop {
            self.skip_line(context);
            self.skip_space(context, false);
            self.at_line_start = false;
            match scan(self.rest()) {
                (TokenKind::End, ..) => return false,
                (_, length, Some(s::HASH)) => {
                    self.position += length;
                    return true;
                }
                _ => {}
            }
        }
    }
}

/// The length of the blank, line end or whole comment that starts `text`.
#[inline]
pub fn space_length(text: &[u8]) -> Option<usize> {
    match text {
        // DOS editors end a file with Ctrl-Z, 0x1a.
        [b' ' | b'\t' | b'\n' | 0x0b | 0x0c | 0x1a, ..] => Some(1),
        [b'/', b'/', ..] => Some(memchr::memchr(b'\n', text).unwrap_or(text.len())),
        [b'/', b'*', rest @ ..] => Some(memchr::memchr_iter(b'/', rest).find(|&at| rest[..at].ends_with(b"*"))? + 3),
        // A byte-order mark in the middle is left by joining files; a no-break space by pasting from a page.
        [0xef, 0xbb, 0xbf, ..] => Some(3),
        [0xc2, 0xa0, ..] => Some(2),
        _ => None,
    }
}

pub fn token_length(text: &[u8]) -> usize {
    scan(text).1
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// The length of the letter beyond ASCII, or the universal character name, that starts `text`.
fn extended_letter(text: &[u8]) -> Option<usize> {
    let digits = match text {
        [b'\\', b'u', ..] => 4,
        [b'\\', b'U', ..] => 8,
        _ => return first_character(text).filter(|letter| letter.is_alphanumeric()).map(char::len_utf8),
    };
    text.get(2..2 + digits)?.iter().all(u8::is_ascii_hexdigit).then_some(2 + digits)
}

pub fn first_character(text: &[u8]) -> Option<char> {
    text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next()
}

fn word_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        match text.get(length) {
            Some(&byte) if is_word_byte(byte) => length += 1,
            Some(b'\\' | 0x80..) => match extended_letter(&text[length..]) {
                Some(letter) => length += letter,
                None => return length,
            },
            _ => return length,
        }
    }
}

pub fn number_length(text: &[u8]) -> usize {
    let mut length = 1;
    loop {
        match text[length - 1..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => length += 1,
            [_, byte, ..] if is_word_byte(byte) || byte == b'.' => length += 1,
            _ => return length,
        }
    }
}

/// The literal whose opening quotation mark is at `start`, if the line closes it.
fn quoted(text: &[u8], start: usize) -> Option<(TokenKind, usize, Option<Name>)> {
    let quote = *text.get(start).filter(|quote| matches!(quote, b'"' | b'\''))?;
    let mut length = start + 1;
    loop {
        match text.get(length..)? {
            [] | [b'\n', ..] | [b'\\', b'\n', ..] => return None,
            [b'\\', ..] => length += 2,
            [byte, ..] if *byte == quote => break,
            _ => length += 1,
        }
    }
    Some((if quote == b'"' { TokenKind::String } else { TokenKind::Character }, length + 1, None))
}

/// The kind and length of the token that starts `text`, and its name if that is fixed.
pub fn scan(text: &[u8]) -> (TokenKind, usize, Option<Name>) {
    let (length, name) = match text {
        [] | [b'\n', ..] => return (TokenKind::End, 0, Some(s::EMPTY)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => return (TokenKind::Number, number_length(text), None),
        [b'"' | b'\'', ..] => return quoted(text, 0).unwrap_or((TokenKind::Stray, 1, None)),
        [b'(', ..] => (1, s::OPEN_PAREN),
        [b')', ..] => (1, s::CLOSE_PAREN),
        [b'[', ..] => (1, s::OPEN_BRACKET),
        [b']', ..] => (1, s::CLOSE_BRACKET),
        [b'{', ..] => (1, s::OPEN_BRACE),
        [b'}', ..] => (1, s::CLOSE_BRACE),
        [b',', ..] => (1, s::COMMA),
        [b';', ..] => (1, s::SEMICOLON),
        [b'?', ..] => (1, s::QUESTION),
        [b'~', ..] => (1, s::TILDE),
        [b':', b'>', ..] => (2, s::CLOSE_BRACKET),
        [b':', ..] => (1, s::COLON),
        [b'.', b'.', b'.', ..] => (3, s::ELLIPSIS),
        [b'.', ..] => (1, s::DOT),
        [b'-', b'>', ..] => (2, s::ARROW),
        [b'-', b'-', ..] => (2, s::DECREMENT),
        [b'-', b'=', ..] => (2, s::MINUS_ASSIGN),
        [b'-', ..] => (1, s::MINUS),
        [b'+', b'+', ..] => (2, s::INCREMENT),
        [b'+', b'=', ..] => (2, s::PLUS_ASSIGN),
        [b'+', ..] => (1, s::PLUS),
        [b'&', b'&', ..] => (2, s::AND),
        [b'&', b'=', ..] => (2, s::AMPERSAND_ASSIGN),
        [b'&', ..] => (1, s::AMPERSAND),
        [b'|', b'|', ..] => (2, s::OR),
        [b'|', b'=', ..] => (2, s::BAR_ASSIGN),
        [b'|', ..] => (1, s::BAR),
        [b'*', b'=', ..] => (2, s::STAR_ASSIGN),
        [b'*', ..] => (1, s::STAR),
        [b'/', b'=', ..] => (2, s::SLASH_ASSIGN),
        [b'/', ..] => (1, s::SLASH),
        [b'%', b':', b'%', b':', ..] => (4, s::PASTE),
        [b'%', b':', ..] => (2, s::HASH),
        [b'%', b'>', ..] => (2, s::CLOSE_BRACE),
        [b'%', b'=', ..] => (2, s::PERCENT_ASSIGN),
        [b'%', ..] => (1, s::PERCENT),
        [b'^', b'=', ..] => (2, s::CARET_ASSIGN),
        [b'^', ..] => (1, s::CARET),
        [b'!', b'=', ..] => (2, s::NOT_EQUAL),
        [b'!', ..] => (1, s::BANG),
        [b'=', b'=', ..] => (2, s::EQUAL),
        [b'=', ..] => (1, s::ASSIGN),
        [b'<', b'<', b'=', ..] => (3, s::SHIFT_LEFT_ASSIGN),
        [b'<', b'<', ..] => (2, s::SHIFT_LEFT),
        [b'<', b'=', ..] => (2, s::LESS_EQUAL),
        [b'<', b':', ..] => (2, s::OPEN_BRACKET),
        [b'<', b'%', ..] => (2, s::OPEN_BRACE),
        [b'<', ..] => (1, s::LESS),
        [b'>', b'>', b'=', ..] => (3, s::SHIFT_RIGHT_ASSIGN),
        [b'>', b'>', ..] => (2, s::SHIFT_RIGHT),
        [b'>', b'=', ..] => (2, s::GREATER_EQUAL),
        [b'>', ..] => (1, s::GREATER),
        [b'#', b'#', ..] => (2, s::PASTE),
        [b'#', ..] => (1, s::HASH),
        _ => {
            let word = word_length(text);
            return match &text[..word] {
                [] => (TokenKind::Stray, first_character(text).map_or(1, char::len_utf8), None),
                b"L" | b"u" | b"U" | b"u8" => quoted(text, word).unwrap_or((TokenKind::Identifier, word, None)),
                _ => (TokenKind::Identifier, word, None),
            };
        }
    };
    (TokenKind::Punctuator, length, Some(name))
}
