//! Preprocessed text, as `-E` writes it and as the assembler reads it.

use crate::constant_list::Scanner;
use crate::context::Context;
use crate::lexer::{self, Token, TokenKind};
use crate::literal;
use crate::source::{Position, Span};

/// A gap of more lines than this is written as a line marker.
const MOST_BLANK_LINES: u32 = 8;

pub fn text(context: &Context, tokens: &[Token]) -> Vec<u8> {
    let mut printer = Printer { context, text: Vec::new(), region: None, line: 0 };
    let mut previous: Option<Token> = None;
    for &token in tokens.iter().take_while(|token| token.kind != TokenKind::End) {
        let position = || context.sources.position(context.sources.use_site(token.span));
        match previous.filter(|previous| previous.kind != TokenKind::Pragma && token.kind != TokenKind::Pragma) {
            Some(previous) if !token.starts_line => {
                if token.follows_space || would_join(context, previous, token) {
                    printer.text.push(b' ');
                }
            }
            _ => printer.start_line(&position()),
        }
        if token.kind == TokenKind::Pragma {
            printer.text.extend(b"#pragma ");
        }
        if token.kind == TokenKind::ConstantList {
            printer.constant_list(token.span);
        } else {
            printer.text.extend(context.names.bytes(token.name));
        }
        previous = Some(token);
    }
    printer.end_line();
    printer.text
}

/// Whether two tokens that macros brought together would be read back as others.
fn would_join(context: &Context, left: Token, right: Token) -> bool {
    let (first, second) = (context.names.bytes(left.name), context.names.bytes(right.name));
    if left.kind == TokenKind::ConstantList
        || right.kind == TokenKind::ConstantList
        || left.span.offset + first.len() as u32 == right.span.offset
    {
        return false;
    }
    let joined = [first, second].concat();
    lexer::token_length(&joined) != first.len() || matches!(joined[..], [b'/', b'/' | b'*', ..] | [b'.', b'.'])
}

struct Printer<'p> {
    context: &'p Context<'p>,
    text: Vec<u8>,
    /// The start of the region, and the line, that the output has reached.
    region: Option<u32>,
    line: u32,
}

impl Printer<'_> {
    fn constant_list(&mut self, start: Span) {
        let text = self.context.sources.constant_list(start);
        let (mut scanner, mut end) = (Scanner::new(text), 0);
        while let Some((offset, token)) = scanner.token() {
            if text[end..offset].contains(&b'\n') {
                self.start_line(&self.context.sources.position(Span { offset: start.offset + offset as u32, ..start }));
            } else if offset > end {
                self.text.push(b' ');
            }
            self.text.extend(token);
            end = offset + token.len();
        }
    }

    fn end_line(&mut self) {
        if self.text.last().is_some_and(|&last| last != b'\n') {
            self.text.push(b'\n');
            self.line += 1;
        }
    }

    fn start_line(&mut self, position: &Position) {
        self.end_line();
        if self.context.options.line_markers {
            match position.line.checked_sub(self.line) {
                Some(gap @ ..=MOST_BLANK_LINES) if self.region == Some(position.region.start) => {
                    self.text.extend(std::iter::repeat_n(b'\n', gap as usize));
                }
                _ => {
                    self.text.extend(format!("# {} ", position.line).bytes());
                    self.text.extend(literal::quote(position.region.file.as_bytes()));
                    self.text.extend(if position.region.is_system { " 3\n" } else { "\n" }.bytes());
                }
            }
            (self.region, self.line) = (Some(position.region.start), position.line);
        }
        self.text.extend(std::iter::repeat_n(b' ', position.column.min(80) as usize - 1));
    }
}
