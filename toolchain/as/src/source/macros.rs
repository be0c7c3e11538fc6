//! `.macro`, `.rept`, `.irp` and `.irpc`: stored text, read again with parameters replaced.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::cursor::{in_name, word_length};
use super::input::{Body, quoted_length};
use super::{Cursor, shown};
use crate::Fallible;
use crate::assembler::Assembler;

const REPETITIONS: [&str; 4] = [".rept", ".rep", ".irp", ".irpc"];

struct Parameter {
    name: Vec<u8>,
    default: Vec<u8>,
    required: bool,
    takes_rest: bool,
}

pub struct Macro {
    parameters: Vec<Parameter>,
    body: Body,
}

#[derive(Default)]
pub struct Macros {
    /// By lower-case name.
    defined: FxHashMap<Vec<u8>, Rc<Macro>>,
    /// The value of `\@`.
    uses: u32,
    locals: u32,
    /// After `.altmacro`, parameters need no backslash, and `%`, `<>` and `LOCAL` have meanings.
    pub alternate: bool,
}

type Bindings<'a> = FxHashMap<&'a [u8], Vec<u8>>;

impl Macros {
    pub fn named(&self, name: &[u8]) -> Option<Rc<Macro>> {
        self.defined.get(name).cloned()
    }

    pub fn purge(&mut self, name: &[u8]) -> Fallible {
        let removed = self.defined.remove(&name.to_ascii_lowercase());
        removed.map(|_| ()).ok_or_else(|| format!("there is no macro `{}`", shown(name)))
    }

    /// `text` with its parameters replaced. It stops early once it is longer than `allowance`.
    fn substitute(&self, mut text: &[u8], bindings: &Bindings, allowance: u64) -> Vec<u8> {
        let mut out = Vec::with_capacity(text.len() + 32);
        while !text.is_empty() && out.len() as u64 <= allowance {
            let marker = usize::from(text[0] == b'\\' || self.alternate && text[0] == b'&');
            let end = marker + word_length(&text[marker..]);
            let value = (marker == 1 || self.alternate).then(|| bindings.get(&text[marker..end])).flatten();
            text = match (text, value) {
                (_, Some(value)) => {
                    out.extend_from_slice(value);
                    text[end..].strip_prefix(b"&").filter(|_| self.alternate).unwrap_or(&text[end..])
                }
                ([b'\\', b'(', b')', rest @ ..], _) => rest,
                ([b'\\', b'@', rest @ ..], _) => {
                    out.extend_from_slice(self.uses.to_string().as_bytes());
                    rest
                }
                _ => {
                    out.extend_from_slice(&text[..end.max(1)]);
                    &text[end.max(1)..]
                }
            };
        }
        out
    }
}

fn in_word(byte: u8) -> bool {
    in_name(byte) || matches!(byte, b'"' | b'\'' | b'\\')
}

/// The length of an argument. A space ends it only between words or strings, so `a + b` is one and `a b` two.
fn argument_length(text: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0usize);
    while let Some(&byte) = text.get(at) {
        match byte {
            b',' => break,
            b'"' | b'\'' => at += quoted_length(&text[at..]) - 1,
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            _ if byte.is_ascii_whitespace() => {
                let next = text[at..].trim_ascii_start();
                if depth == 0 && in_word(text[at - 1]) && next.first().is_some_and(|&next| in_word(next)) {
                    break;
                }
                at = text.len() - next.len() - 1;
            }
            _ => {}
        }
        at += 1;
    }
    at
}

/// `text` as GNU as sees it: with white space only in strings, and one space where it parts two words.
pub fn squeezed(mut text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    while let Some(&byte) = text.first() {
        let length = if matches!(byte, b'"' | b'\'') { quoted_length(text) } else { 1 };
        if !byte.is_ascii_whitespace() {
            out.extend_from_slice(&text[..length]);
        } else if [out.last(), text.get(1)].into_iter().all(|byte| byte.is_some_and(|&byte| in_word(byte))) {
            out.push(b' ');
        }
        text = &text[length..];
    }
    out
}

/// What stands between `<` and its `>`, where `!` takes the next byte as it is.
fn bracketed(cursor: &mut Cursor) -> Fallible<Vec<u8>> {
    let (mut value, mut depth) = (Vec::new(), 0);
    let mut bytes = cursor.rest()[1..].iter();
    loop {
        match bytes.next() {
            None => return Err("the argument has no closing `>`".to_owned()),
            Some(b'!') => value.extend(bytes.next()),
            Some(b'>') if depth == 0 => break,
            Some(&byte) => {
                depth += i32::from(byte == b'<') - i32::from(byte == b'>');
                value.push(byte);
            }
        }
    }
    *cursor = Cursor::new(bytes.as_slice());
    Ok(value)
}

impl Assembler<'_> {
    fn argument(&mut self, cursor: &mut Cursor) -> Fallible<Vec<u8>> {
        match cursor.peek() {
            b'%' if self.macros.alternate => {
                cursor.take(1);
                Ok(self.constant(cursor)?.to_string().into_bytes())
            }
            b'<' if self.macros.alternate => bracketed(cursor),
            b'"' if !self.macros.alternate => {
                let quoted = &cursor.take(quoted_length(cursor.rest()))[1..];
                Ok(quoted.strip_suffix(b"\"").ok_or("the string has no closing `\"`")?.to_vec())
            }
            _ => Ok(squeezed(cursor.take(argument_length(cursor.rest())))),
        }
    }

    pub fn define_macro(&mut self, cursor: &mut Cursor) -> Fallible {
        let body = self.input.body(&[".macro"], ".endm")?;
        let name = cursor.name()?.to_ascii_lowercase();
        cursor.eat(b',');
        let mut parameters: Vec<Parameter> = Vec::new();
        while !cursor.at_end() {
            let name = cursor.name()?.into_owned();
            let (required, takes_rest) = match cursor.eat(b':').then(|| cursor.word()) {
                None => (false, false),
                Some(b"req") => (true, false),
                Some(b"vararg") => (false, true),
                Some(other) => return Err(format!("expected `req` or `vararg`, found `{}`", shown(other))),
            };
            let default = if cursor.eat(b'=') { self.argument(cursor)? } else { Vec::new() };
            parameters.push(Parameter { name, default, required, takes_rest });
            cursor.eat(b',');
        }
        if self.macros.defined.contains_key(&name) {
            return Err(format!("the macro `{}` is defined already", shown(&name)));
        }
        self.macros.defined.insert(name, Rc::new(Macro { parameters, body }));
        Ok(())
    }

    pub fn use_macro(&mut self, definition: &Macro, cursor: &mut Cursor) -> Fallible {
        let parameters = &definition.parameters;
        let mut bindings: Bindings = parameters.iter().map(|it| (&it.name[..], it.default.clone())).collect();
        let mut in_order = parameters.iter();
        while !cursor.at_end() {
            let mut ahead = *cursor;
            let keyword = ahead.word();
            let parameter = if !keyword.is_empty() && ahead.eat(b'=') && ahead.peek() != b'=' {
                *cursor = ahead;
                let named = parameters.iter().find(|parameter| parameter.name == keyword);
                named.ok_or_else(|| format!("the macro has no parameter `{}`", shown(keyword)))?
            } else {
                in_order.next().ok_or_else(|| format!("too many arguments: the macro takes {}", parameters.len()))?
            };
            let value = if parameter.takes_rest { squeezed(cursor.take_rest()) } else { self.argument(cursor)? };
            if !value.is_empty() {
                bindings.insert(&parameter.name, value);
            }
            cursor.eat(b',');
        }
        if let Some(missing) = parameters.iter().find(|it| it.required && bindings[&it.name[..]].is_empty()) {
            return Err(format!("the macro needs a value for `{}`", shown(&missing.name)));
        }
        let mut text = Vec::new();
        let mut rest = &definition.body.text[..];
        if self.macros.alternate {
            rest = self.bind_locals(rest, &mut bindings, &mut text);
        }
        text.extend(self.macros.substitute(rest, &bindings, self.input.allowance()));
        self.macros.uses += 1;
        self.input.push_macro(Body { text: text.into(), origin: definition.body.origin }, self.conditions.depth())
    }

    /// Gives new names to those in the `LOCAL` statements that `body` begins with, and keeps only their line breaks.
    fn bind_locals<'t>(&mut self, mut body: &'t [u8], bindings: &mut Bindings<'t>, text: &mut Vec<u8>) -> &'t [u8] {
        loop {
            let end = body.iter().position(|byte| matches!(byte, b'\n' | b';')).unwrap_or(body.len());
            let mut cursor = Cursor::new(&body[..end]);
            if end == body.len() || !cursor.at_end() && !cursor.word().eq_ignore_ascii_case(b"local") {
                return body;
            }
            for name in cursor.rest().split(|&byte| !in_name(byte)).filter(|name| !name.is_empty()) {
                self.macros.locals += 1;
                bindings.insert(name, format!(".LL{:04x}", self.macros.locals).into_bytes());
            }
            text.push(body[end]);
            body = &body[end + 1..];
        }
    }

    pub fn exit_macro(&mut self) -> Fallible {
        let depth = self.input.exit_macro().ok_or("`.exitm` is outside any macro")?;
        self.conditions.truncate(depth);
        Ok(())
    }

    pub fn repeat(&mut self, cursor: &mut Cursor) -> Fallible {
        let body = self.input.body(&REPETITIONS, ".endr")?;
        let times = u64::try_from(self.constant(cursor)?).map_err(|_| "the count is negative")?;
        self.input.push_repetition(body, times)
    }

    /// `.irp`, or `.irpc` if `by_character`.
    pub fn repeat_for_each(&mut self, cursor: &mut Cursor, by_character: bool) -> Fallible {
        let body = self.input.body(&REPETITIONS, ".endr")?;
        let name = cursor.name()?;
        cursor.eat(b',');
        let mut values = Vec::new();
        while !cursor.at_end() {
            let value = self.argument(cursor)?;
            if by_character {
                values.extend(value.iter().map(|&byte| vec![byte]))
            } else {
                values.push(value)
            }
            if cursor.eat(b',') && by_character {
                values.push(b",".into());
            }
        }
        if values.is_empty() {
            values.push(Vec::new());
        }
        let mut texts = Vec::new();
        for value in values {
            let bindings = Bindings::from_iter([(&*name, value)]);
            let text = self.macros.substitute(&body.text, &bindings, self.input.allowance());
            self.input.charge(text.len(), 1)?;
            texts.push(text.into());
        }
        self.input.push_sequence(texts, body.origin)
    }
}
