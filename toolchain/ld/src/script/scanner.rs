//! Reads a script's words. What makes a word depends on where it stands, so the parser asks for each kind by name.

use tickrv_diagnostic::{Diagnostic, Result};

use super::{Includer, Source, Span};

const MAX_NESTING: usize = 100;
const MAX_INCLUDE_DEPTH: usize = 32;

pub struct Parser<'a, 'i> {
    source: &'a Source,
    /// Always past any blanks and comments.
    pub at: usize,
    /// Where the last word ended.
    previous_end: usize,
    nesting: usize,
    include_depth: usize,
    pub includer: &'i mut dyn Includer<'a>,
}

pub fn in_symbol(c: char) -> bool {
    c.is_alphanumeric() || "_.$".contains(c)
}

pub fn in_section_name(c: char) -> bool {
    in_symbol(c) || "/\\~-+[]".contains(c)
}

pub fn in_file_name(c: char) -> bool {
    in_section_name(c) || ":=@".contains(c)
}

pub fn in_pattern(c: char) -> bool {
    in_file_name(c) || "*?^!".contains(c)
}

/// GNU ld takes the comma of `*(.a, .b)` as part of the first name, and layouts depend on that.
pub fn in_section_pattern(c: char) -> bool {
    in_pattern(c) || c == ','
}

impl<'a, 'i> Parser<'a, 'i> {
    pub fn new(source: &'a Source, includer: &'i mut dyn Includer<'a>) -> Self {
        let mut parser = Self { source, at: 0, previous_end: 0, nesting: 0, include_depth: 0, includer };
        parser.advance(0);
        parser
    }

    pub fn rest(&self) -> &'a str {
        &self.source.text[self.at..]
    }

    /// Takes `length` bytes. A comment that never closes stays, for the next error to name.
    pub fn advance(&mut self, length: usize) -> Span<'a> {
        let taken = self.next_bytes(length);
        self.previous_end = taken.end;
        let mut rest = &self.source.text[taken.end..];
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\x1a');
            rest = match rest.as_bytes() {
                [b'/', b'*', ..] if let Some((_, after)) = rest[2..].split_once("*/") => after,
                [b'#', ..] => rest.trim_start_matches(|c| !matches!(c, '\n' | '\r')),
                _ => break,
            };
        }
        self.at = self.source.text.len() - rest.len();
        taken
    }

    fn next_bytes(&self, length: usize) -> Span<'a> {
        Span { source: self.source, start: self.at, end: self.at + length }
    }

    /// From `start` to the end of the last word.
    pub fn since(&self, start: usize) -> Span<'a> {
        Span { source: self.source, start, end: self.previous_end.max(start) }
    }

    pub fn peek(&self, belongs: fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let end = rest.char_indices().find(|&(at, c)| !belongs(c) || at == 0 && rest.starts_with("/*"));
        let word = &rest[..end.map_or(rest.len(), |(at, _)| at)];
        // A comment may follow a name directly.
        if rest[word.len()..].starts_with('*') { word.strip_suffix('/').unwrap_or(word) } else { word }
    }

    pub fn eat(&mut self, punctuation: &str) -> bool {
        let found = self.rest().starts_with(punctuation);
        if found {
            self.advance(punctuation.len());
        }
        found
    }

    pub fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{punctuation}`"))) }
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek(in_symbol) == keyword && self.eat(keyword)
    }

    /// A run of characters that belong, or anything in double quotes.
    pub fn word(&mut self, belongs: fn(char) -> bool, what: &str) -> Result<Span<'a>> {
        if let Some(quoted) = self.rest().strip_prefix('"') {
            let length = quoted.find('"').ok_or_else(|| self.next_bytes(1).error("this string never ends"))?;
            let span = self.advance(length + 2);
            return Ok(Span { start: span.start + 1, end: span.end - 1, ..span });
        }
        match self.peek(belongs).len() {
            0 => Err(self.expected(what)),
            length => Ok(self.advance(length)),
        }
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let Some(next) = self.rest().chars().next() else {
            return self.since(self.previous_end).error(format!("expected {what}, but the script ends"));
        };
        if self.rest().starts_with("/*") {
            return self.next_bytes(2).error("this comment never ends");
        }
        let found = self.next_bytes(self.peek(in_symbol).len().max(next.len_utf8()));
        let error = found.error(format!("expected {what}, not `{}`", found.text().escape_debug()));
        if self.rest().starts_with("//") {
            error.with_note("a script's comments are written `/* ... */`")
        } else {
            error
        }
    }

    /// The result of `parse`, or none, with nothing taken.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = (self.at, self.previous_end);
        let parsed = parse(self);
        if parsed.is_none() {
            (self.at, self.previous_end) = before;
        }
        parsed
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.next_bytes(0).error(format!("this is nested more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    pub fn in_parentheses<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let parsed = self.nested(parse)?;
        self.expect(")")?;
        Ok(parsed)
    }

    /// The argument of `keyword(...)`, if that comes next.
    pub fn call<T>(&mut self, keyword: &str, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let is_call = self.attempt(|it| (it.eat_keyword(keyword) && it.rest().starts_with('(')).then_some(()));
        is_call.map(|()| self.in_parentheses(parse)).transpose()
    }

    /// Words up to a closing parenthesis, with or without commas.
    pub fn words(&mut self, belongs: fn(char) -> bool, what: &str) -> Result<Vec<Span<'a>>> {
        let mut words = Vec::new();
        while !self.rest().starts_with(')') {
            words.push(self.word(belongs, what)?);
            self.eat(",");
        }
        Ok(words)
    }

    pub fn in_braces(&mut self, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect("{")?;
        self.items(item)?;
        self.expect("}")
    }

    pub fn whole_file(&mut self, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.items(item)?;
        if self.rest().is_empty() { Ok(()) } else { Err(self.next_bytes(1).error("this `}` closes nothing")) }
    }

    /// Items up to a closing brace or the end of the file, with those of included files.
    fn items(&mut self, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.rest().is_empty() && !self.rest().starts_with('}') {
            if self.eat_keyword("INCLUDE") {
                self.include(item)?;
            } else if !self.eat(";") && !self.eat(",") {
                item(self)?;
            }
        }
        Ok(())
    }

    fn include(&mut self, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let name = self.word(in_file_name, "a file name")?;
        if self.include_depth == MAX_INCLUDE_DEPTH {
            return Err(name.error(format!("files include each other more than {MAX_INCLUDE_DEPTH} deep")));
        }
        let outer = (self.source, self.at, self.previous_end);
        (self.source, self.at) = (self.includer.include(name)?, 0);
        self.include_depth += 1;
        self.advance(0);
        self.whole_file(item)?;
        self.include_depth -= 1;
        (self.source, self.at, self.previous_end) = outer;
        Ok(())
    }
}
