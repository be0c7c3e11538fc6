//! `#embed` (C23 6.10.4). The bytes become a text of numbers that is read like a header, and so, within braces, as a
//! constant list. Files are searched for as headers are.

use std::path::PathBuf;
use std::rc::Rc;

use super::Preprocessor;
use super::include::Header;
use crate::context::Result;
use crate::lexer::Token;
use crate::limits;
use crate::names::s;
use crate::source::{Span, Text};

/// The longest spelling of a byte, with its comma.
const TEXT_PER_BYTE: usize = 4;

#[derive(Default)]
struct Parameters {
    offset: usize,
    limit: Option<usize>,
    prefix: Vec<u8>,
    suffix: Vec<u8>,
    if_empty: Vec<u8>,
    /// The first that is not supported.
    unknown: Option<(String, Span)>,
}

impl Preprocessor<'_, '_> {
    pub(super) fn embed(&mut self, span: Span) -> Result<()> {
        let literal = self.literal_header();
        let line = self.rest_of_line();
        let (header, parameters) = self.embed_operands(literal, &line, span)?;
        if let Some((name, span)) = parameters.unknown {
            return self.context.fail(span, format!("`{name}` is not a parameter of `#embed`"));
        }
        let Some((path, bytes)) = self.resource(&header, &parameters, span)? else {
            return self.missing(&header, "the file", span);
        };
        self.depend_on(&path, false);
        if self.context.sources.total_bytes() + TEXT_PER_BYTE * bytes.len() > limits::SOURCE_BYTES {
            return Err(self.too_much_source(span));
        }
        let text = if bytes.is_empty() { parameters.if_empty } else { list(&bytes, parameters) };
        self.open(path, Rc::new(Text::new(&text, false)), 0, false, Some(span))
    }

    /// The value of `__has_embed`: not found, found or empty.
    pub(super) fn has_embed(&mut self, operand: &[Token], span: Span) -> Result<u32> {
        let (header, parameters) = self.embed_operands(None, operand, span)?;
        let found = self.resource(&header, &parameters, span)?.filter(|_| parameters.unknown.is_none());
        Ok(found.map_or(0, |(_, bytes)| 1 + u32::from(bytes.is_empty())))
    }

    fn embed_operands(
        &mut self,
        literal: Option<Header>,
        tokens: &[Token],
        span: Span,
    ) -> Result<(Header, Parameters)> {
        let is_bracketed = |tokens: &[Token]| tokens.first().is_some_and(|first| first.name == s::LESS);
        let tokens = if literal.is_none() && is_bracketed(tokens) { tokens.to_vec() } else { self.expand_all(tokens)? };
        if let Some(header) = literal {
            return Ok((header, self.embed_parameters(&tokens)?));
        }
        let close = tokens.iter().position(|token| token.name == s::GREATER).filter(|_| is_bracketed(&tokens));
        let (name, parameters) = tokens.split_at(close.map_or(tokens.len().min(1), |close| close + 1));
        Ok((self.header_from_tokens(name, span)?, self.embed_parameters(parameters)?))
    }

    fn embed_parameters(&mut self, mut tokens: &[Token]) -> Result<Parameters> {
        let mut parameters = Parameters::default();
        while let Some(&Token { span, .. }) = tokens.first() {
            let open = tokens.iter().position(|token| token.name == s::OPEN_PAREN).unwrap_or(tokens.len());
            let name = String::from_utf8_lossy(&self.spell(&tokens[..open])).replace("__", "").replace(' ', "");
            let mut depth = 0;
            let close = tokens[open..].iter().position(|token| {
                depth += i32::from(token.name == s::OPEN_PAREN) - i32::from(token.name == s::CLOSE_PAREN);
                depth == 0
            });
            let Some(close) = close else {
                parameters.unknown = Some((name, span));
                break;
            };
            let operand = &tokens[open + 1..open + close];
            match &name[..] {
                "limit" => parameters.limit = Some(self.embed_count(operand, span)?),
                "gnu::offset" | "clang::offset" => parameters.offset = self.embed_count(operand, span)?,
                "prefix" => parameters.prefix = self.spell(operand),
                "suffix" => parameters.suffix = self.spell(operand),
                "if_empty" => parameters.if_empty = self.spell(operand),
                _ => parameters.unknown = parameters.unknown.or(Some((name, span))),
            }
            tokens = &tokens[open + close + 1..];
        }
        Ok(parameters)
    }

    fn embed_count(&mut self, tokens: &[Token], span: Span) -> Result<usize> {
        let count = self.evaluate(tokens, span)?;
        usize::try_from(count).map_err(|_| self.context.error(span, "this parameter cannot be negative"))
    }

    /// The file's path, and the part of it that the parameters choose.
    fn resource(&mut self, header: &Header, parameters: &Parameters, span: Span) -> Result<Option<(PathBuf, Vec<u8>)>> {
        for (path, ..) in self.candidates(header, false) {
            if let Some(mut bytes) = self.read_bytes(&path, span)? {
                let end = parameters.limit.map_or(usize::MAX, |limit| limit.saturating_add(parameters.offset));
                // Reading stops just past the limit.
                if bytes.len().min(end) > limits::SOURCE_BYTES {
                    return Err(self.too_much_source(span));
                }
                bytes.truncate(end);
                bytes.drain(..parameters.offset.min(bytes.len()));
                return Ok(Some((path, bytes)));
            }
        }
        Ok(None)
    }
}

fn list(bytes: &[u8], parameters: Parameters) -> Vec<u8> {
    let spellings: Vec<String> = (0..=u8::MAX).map(|byte| format!("{byte},")).collect();
    let mut text = parameters.prefix;
    text.push(b' ');
    bytes.iter().for_each(|&byte| text.extend_from_slice(spellings[usize::from(byte)].as_bytes()));
    *text.last_mut().expect("a comma is last") = b' ';
    text.extend(parameters.suffix);
    text
}
