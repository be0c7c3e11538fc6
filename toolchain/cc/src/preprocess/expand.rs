//! Macro replacement (C17 6.10.3.1 to 6.10.3.4), with GNU's `, ## __VA_ARGS__` and C23's `__VA_OPT__`.

use std::ops::Range;

use super::Preprocessor;
use super::define::{Macro, Piece};
use crate::context::Result;
use crate::lexer::{self, Token, TokenKind};
use crate::names::{Name, s};
use crate::source::Span;
use crate::{limits, literal};

#[derive(Default)]
pub struct Arguments {
    pub tokens: Vec<Token>,
    ranges: Vec<Range<usize>>,
    /// Each argument with its macros replaced, once that has been needed.
    expanded: Vec<Option<Vec<Token>>>,
    omits_variadic: bool,
}

impl Arguments {
    fn raw(&self, index: usize) -> &[Token] {
        &self.tokens[self.ranges[index].clone()]
    }
}

/// One expansion in progress.
struct Call<'m> {
    definition: &'m Macro,
    arguments: Arguments,
    expansion: u32,
}

impl Preprocessor<'_, '_> {
    pub(super) fn next_raw(&mut self) -> Token {
        loop {
            match self.pending.pop() {
                None => return self.lex(false),
                Some(marker) if marker.kind == TokenKind::EndOfMacro => {
                    self.macros.entry(marker.name).is_expanding = false
                }
                Some(mut token) => {
                    token.is_painted |= self.macros.get(token.name).is_some_and(|slot| slot.is_expanding);
                    return token;
                }
            }
        }
    }

    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        loop {
            let mut token = self.next_raw();
            let (follows_space, starts_line) = std::mem::take(&mut self.carried);
            token.follows_space |= follows_space;
            token.starts_line |= starts_line;
            if token.kind != TokenKind::Identifier || token.is_painted {
                return Ok(token);
            }
            if token.name == s::DEFINED && self.in_condition {
                return self.defined_operator(token);
            }
            let Some(definition) = self.definition(token.name).cloned() else { return Ok(token) };
            let mut arguments = Arguments::default();
            if let Some(parameters) = &definition.parameters {
                let next = self.next_raw();
                if next.name != s::OPEN_PAREN {
                    self.pending.push(next);
                    return Ok(token);
                }
                arguments = self.arguments(token, parameters.len(), definition.is_variadic)?;
            }
            if let Some(special) = definition.special {
                let made = self.expand_special(special, token, &arguments.tokens)?;
                let Some((kind, name)) = made else { continue };
                return Ok(Token { kind, name, ..token });
            }
            let expansion = self.context.sources.add_expansion(token.name, token.span);
            let mut replacement = Vec::with_capacity(definition.body.len() + arguments.tokens.len());
            let mut call = Call { definition: &definition, arguments, expansion };
            self.substitute(&definition.body, &mut call, &mut replacement)?;
            self.count_expanded(definition.body.len() + 2, token.span)?;
            replacement.retain(|token| token.kind != TokenKind::Placemarker);
            if let Some(first) = replacement.first_mut() {
                first.follows_space = false;
            }
            self.carried = (token.follows_space, token.starts_line);
            self.macros.entry(token.name).is_expanding = true;
            self.pending.push(Token { kind: TokenKind::EndOfMacro, ..token });
            self.pending.extend(replacement.iter().rev());
        }
    }

    fn count_expanded(&mut self, tokens: usize, span: Span) -> Result<()> {
        self.expanded_tokens += tokens;
        if self.expanded_tokens > limits::EXPANDED_TOKENS {
            let message = format!("macros expand to more than {} tokens, which is the limit", limits::EXPANDED_TOKENS);
            return Err(self.context.fatal(span, message));
        }
        Ok(())
    }

    /// Reads what follows the `(` of a call.
    fn arguments(&mut self, name: Token, wanted: usize, is_variadic: bool) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        let (mut depth, mut start) = (0, 0);
        loop {
            let token = self.next_raw();
            match (token.kind, token.name) {
                (TokenKind::End, _) => {
                    self.pending.push(token);
                    let message = format!("the call of macro `{}` has no `)`", self.context.names.text(name.name));
                    return self.context.fail(name.span, message);
                }
                (TokenKind::Directive, _) => {
                    self.directive(token);
                    continue;
                }
                (_, s::CLOSE_PAREN) if depth == 0 => break,
                (_, s::CLOSE_PAREN) => depth -= 1,
                (_, s::OPEN_PAREN) => depth += 1,
                (_, s::COMMA) if depth == 0 && !(is_variadic && arguments.ranges.len() + 1 == wanted) => {
                    arguments.ranges.push(start..arguments.tokens.len());
                    start = arguments.tokens.len();
                    continue;
                }
                _ => {}
            }
            arguments.tokens.push(Token { starts_line: false, ..token });
        }
        let end = arguments.tokens.len();
        self.count_expanded(end, name.span)?;
        if end > 0 || !arguments.ranges.is_empty() || wanted > usize::from(is_variadic) {
            arguments.ranges.push(start..end);
        }
        if is_variadic && arguments.ranges.len() + 1 == wanted {
            arguments.ranges.push(end..end);
            arguments.omits_variadic = true;
        }
        if arguments.ranges.len() != wanted {
            let (macro_name, given) = (self.context.names.text(name.name), arguments.ranges.len());
            return self.context.fail(name.span, format!("macro `{macro_name}` takes {wanted} arguments, not {given}"));
        }
        arguments.expanded.resize(wanted, None);
        Ok(arguments)
    }

    /// Replaces the macros in `tokens`, as if nothing followed them.
    pub(super) fn expand_all(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        let Some(last) = tokens.last() else { return Ok(Vec::new()) };
        if self.argument_depth >= limits::MACRO_DEPTH {
            let message = format!("macro calls are nested more than {} deep, which is the limit", limits::MACRO_DEPTH);
            return Err(self.context.fatal(last.span, message));
        }
        self.argument_depth += 1;
        let floor = self.pending.len();
        self.pending.push(Token::new(TokenKind::End, s::EMPTY, last.span));
        self.pending.extend(tokens.iter().rev());
        let mut expanded = Vec::with_capacity(tokens.len());
        let outcome = loop {
            match self.next_expanded() {
                Ok(token) if token.kind == TokenKind::End => break Ok(expanded),
                Ok(token) => expanded.push(token),
                Err(reported) => break Err(reported),
            }
        };
        while self.pending.len() > floor {
            self.next_raw();
        }
        self.argument_depth -= 1;
        outcome
    }

    fn expanded_argument<'c>(&mut self, arguments: &'c mut Arguments, index: usize) -> Result<&'c [Token]> {
        let has_macro = |tokens: &[Token]| tokens.iter().any(|token| self.definition(token.name).is_some());
        if arguments.expanded[index].is_none() && has_macro(arguments.raw(index)) {
            arguments.expanded[index] = Some(self.expand_all(arguments.raw(index))?);
        }
        Ok(arguments.expanded[index].as_deref().unwrap_or(arguments.raw(index)))
    }

    fn substitute(&mut self, mut body: &[Piece], call: &mut Call, output: &mut Vec<Token>) -> Result<()> {
        let mut pastes = false;
        while let [piece, rest @ ..] = body {
            let mut token = piece.token;
            token.span.expansion = call.expansion;
            let start = output.len();
            if token.name == s::PASTE {
                (pastes, body) = (true, rest);
                continue;
            }
            let names_argument = |next: &Piece| next.parameter.is_some() || next.token.name == s::VA_OPT;
            if token.name == s::HASH && call.definition.parameters.is_some() && rest.first().is_some_and(names_argument)
            {
                let mut operand = Vec::new();
                body = self.operand(rest, true, call, &mut operand)?;
                output.push(Token { kind: TokenKind::String, name: self.stringify(&operand, token.span)?, ..token });
            } else {
                let is_raw = pastes || rest.first().is_some_and(|next| next.token.name == s::PASTE);
                body = self.operand(body, is_raw, call, output)?;
            }
            let is_variadic = call.definition.is_variadic
                && piece.parameter.is_some_and(|index| index + 1 == call.arguments.ranges.len());
            let pastes = std::mem::take(&mut pastes) && start > 0;
            if pastes && is_variadic && output[start - 1].name == s::COMMA {
                output.truncate(if call.arguments.omits_variadic { start - 1 } else { output.len() });
                continue;
            }
            if output.len() == start {
                output.push(Token { kind: TokenKind::Placemarker, name: s::EMPTY, ..token });
            }
            output[start].follows_space = token.follows_space;
            if pastes {
                self.paste(output, start)?;
            } else if start > 0 && output[start - 1].kind == TokenKind::Placemarker {
                output[start].follows_space |= output[start - 1].follows_space;
            }
        }
        Ok(())
    }

    /// Appends what the first piece of `body` stands for, and returns the rest.
    fn operand<'b>(
        &mut self,
        body: &'b [Piece],
        is_raw: bool,
        call: &mut Call,
        output: &mut Vec<Token>,
    ) -> Result<&'b [Piece]> {
        let (Piece { mut token, parameter }, rest) = (body[0], &body[1..]);
        token.span.expansion = call.expansion;
        if let Some(index) = parameter {
            let tokens =
                if is_raw { call.arguments.raw(index) } else { self.expanded_argument(&mut call.arguments, index)? };
            self.count_expanded(tokens.len(), token.span)?;
            output.extend_from_slice(tokens);
        } else if token.name == s::VA_OPT && call.definition.is_variadic {
            let mut depth = 0;
            let close = rest.iter().position(|piece| {
                depth += i32::from(piece.token.name == s::OPEN_PAREN) - i32::from(piece.token.name == s::CLOSE_PAREN);
                depth <= 0 || piece.token.name == s::VA_OPT
            });
            let Some(close) = close.filter(|&close| close > 0 && depth == 0) else {
                return self.context.fail(token.span, "`__VA_OPT__` needs its tokens in parentheses, and cannot nest");
            };
            let variadic = call.arguments.ranges.len() - 1;
            if !self.expanded_argument(&mut call.arguments, variadic)?.is_empty() {
                self.substitute(&rest[1..close], call, output)?;
            }
            return Ok(&rest[close + 1..]);
        } else {
            output.push(token);
        }
        Ok(rest)
    }

    fn make(&mut self, text: &[u8], span: Span) -> Result<Name> {
        self.made_bytes += text.len();
        if self.made_bytes > limits::MADE_BYTES {
            let message = format!("`#` and `##` make more than {} MiB, which is the limit", limits::MADE_BYTES >> 20);
            return Err(self.context.fatal(span, message));
        }
        Ok(self.context.names.intern(text))
    }

    fn stringify(&mut self, tokens: &[Token], span: Span) -> Result<Name> {
        let mut text = vec![b'"'];
        for token in tokens.iter().filter(|token| token.kind != TokenKind::Placemarker) {
            if text.len() > limits::MADE_BYTES {
                break;
            }
            if token.follows_space && text.len() > 1 {
                text.push(b' ');
            }
            let spelling = self.context.names.bytes(token.name);
            if matches!(token.kind, TokenKind::String | TokenKind::Character) || spelling == b"\"" {
                let quoted = literal::quote(spelling);
                text.extend_from_slice(&quoted[1..quoted.len() - 1]);
            } else {
                text.extend_from_slice(spelling);
            }
        }
        text.push(b'"');
        self.make(&text, span)
    }

    /// Joins the token at `index` to the one before it.
    fn paste(&mut self, output: &mut Vec<Token>, index: usize) -> Result<()> {
        let (left, right) = (output[index - 1], output[index]);
        if left.kind == TokenKind::Placemarker {
            output[index - 1] = Token { follows_space: left.follows_space, ..right };
        } else if right.kind != TokenKind::Placemarker {
            let names = &self.context.names;
            let text = [names.bytes(left.name), names.bytes(right.name)].concat();
            let (kind, length, fixed) = lexer::scan(&text);
            if length != text.len() {
                if self.is_assembly() {
                    output[index].follows_space = false;
                    return Ok(());
                }
                let (first, second) = (names.text(left.name), names.text(right.name));
                return self
                    .context
                    .fail(left.span, format!("pasting `{first}` and `{second}` does not give one token"));
            }
            let name = if let Some(name) = fixed { name } else { self.make(&text, left.span)? };
            output[index - 1] = Token { kind, name, is_painted: false, ..left };
        }
        output.remove(index);
        Ok(())
    }
}
