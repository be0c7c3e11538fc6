//! Directives (C17 6.10), other than what `#define` and `#include` do.

use super::{Conditional, Preprocessor};
use crate::context::Result;
use crate::lexer::{Token, TokenKind};
use crate::literal;
use crate::names::Name;
use crate::source::Span;
use crate::types::IntKind;

impl Preprocessor<'_, '_> {
    /// Carries out the directive that `hash` starts. After an error, reading goes on with the next line.
    pub(super) fn directive(&mut self, hash: Token) {
        if self.try_directive(hash).is_err() {
            self.skip_line();
        }
    }

    fn try_directive(&mut self, hash: Token) -> Result<()> {
        let word = self.lex(true);
        match self.context.names.bytes(word.name) {
            b"" => {}
            b"define" => self.define()?,
            b"undef" => {
                let name = self.macro_name()?.name;
                self.macros.entry(name).definition = None;
            }
            b"include" => return self.include(word.span, false),
            b"include_next" => return self.include(word.span, true),
            b"embed" if !self.is_assembly() => return self.embed(word.span),
            b"if" | b"ifdef" | b"ifndef" => {
                self.file().conditionals.push(Conditional { span: word.span, was_taken: false, has_else: false });
                if !self.enter_group(word)? {
                    self.skip_groups()?;
                }
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" => {
                self.enter_group(word)?;
                self.skip_groups()?;
            }
            b"endif" => {
                if self.file().conditionals.pop().is_none() {
                    return self.context.fail(word.span, "`#endif` without `#if`");
                }
            }
            b"line" => {
                let line = self.rest_of_line();
                let line = self.expand_all(&line)?;
                self.renumber(&line, word.span)?;
            }
            b"error" => {
                return Err({
                    let message = self.text_of_line();
                    self.context.error(word.span, format!("#error {message}"))
                });
            }
            b"warning" => {
                let message = self.text_of_line();
                self.context.warn(word.span, "cpp", format!("#warning {message}"));
            }
            b"pragma" => {
                let text = self.text_of_line();
                if let Some(name) = self.pragma(&text, word.span)? {
                    self.output.push(Token { kind: TokenKind::Pragma, name, ..hash });
                }
            }
            b"ident" | b"sccs" => {}
            // In assembly, any other line that starts with `#` is a comment.
            _ if self.is_assembly() => {}
            _ if word.kind == TokenKind::Number => {
                let line = [vec![word], self.rest_of_line()].concat();
                self.renumber(&line, word.span)?;
            }
            _ => {
                return self
                    .context
                    .fail(word.span, format!("`#{}` is not a directive", self.context.names.text(word.name)));
            }
        }
        self.skip_line();
        Ok(())
    }

    fn text_of_line(&mut self) -> String {
        let line = self.rest_of_line();
        String::from_utf8_lossy(&self.spell(&line)).into_owned()
    }

    /// Whether the group that the directive `word` heads is the one to read.
    fn enter_group(&mut self, word: Token) -> Result<bool> {
        let directive = self.context.names.text(word.name).into_owned();
        let Some(conditional) = self.file().conditionals.last_mut() else {
            return self.context.fail(word.span, format!("`#{directive}` without `#if`"));
        };
        if std::mem::replace(&mut conditional.has_else, directive == "else") {
            return self.context.fail(word.span, format!("`#{directive}` after `#else`"));
        }
        if conditional.was_taken {
            return Ok(false);
        }
        let holds = match directive.trim_start_matches("el") {
            "if" => self.condition(word.span),
            "ifdef" => self.macro_name().map(|token| self.definition(token.name).is_some()),
            "ifndef" => self.macro_name().map(|token| self.definition(token.name).is_none()),
            _ => Ok(true),
        };
        // A faulty condition has been reported, and counts as false.
        let holds = holds.unwrap_or(false);
        self.file().conditionals.last_mut().expect("it was there above").was_taken = holds;
        Ok(holds)
    }

    /// Skips to the next group to read, or past the `#endif`.
    fn skip_groups(&mut self) -> Result<()> {
        let mut depth = 0_usize;
        while self.files.last_mut().expect("a file is open").lexer.skip_to_directive(self.context) {
            let word = self.lex(true);
            match self.context.names.bytes(word.name) {
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"endif" if depth > 0 => depth -= 1,
                b"endif" => {
                    self.file().conditionals.pop();
                    break;
                }
                b"elif" | b"elifdef" | b"elifndef" | b"else" if depth == 0 => match self.enter_group(word)? {
                    true => break,
                    false => continue,
                },
                _ => {}
            }
        }
        Ok(())
    }

    /// `#line 12 "file"`, or the `# 12 "file" 3` of preprocessed text.
    fn renumber(&mut self, tokens: &[Token], span: Span) -> Result<()> {
        let names = &self.context.names;
        let line = tokens.first().and_then(|token| names.text(token.name).parse::<u32>().ok());
        let Some(line) = line.filter(|&line| line <= i32::MAX as u32) else {
            return self.context.fail(span, "expected a line number, up to 2147483647");
        };
        let mut file = None;
        if let Some(token) = tokens.get(1) {
            let mut bytes = Vec::new();
            if token.kind != TokenKind::String
                || literal::decode(literal::split_prefix(names.bytes(token.name)).1, IntKind::Char, &mut bytes).is_err()
            {
                return self.context.fail(token.span, "expected a file name in quotation marks");
            }
            file = Some(String::from_utf8_lossy(&bytes).into());
        }
        let is_system = tokens.iter().skip(2).any(|flag| names.bytes(flag.name) == b"3");
        let line_end = self.file().lexer.span().offset;
        self.context.sources.renumber(line_end, line, file, is_system);
        Ok(())
    }

    /// Carries out a pragma of the preprocessor's own, or returns the text for later phases.
    pub(super) fn pragma(&mut self, text: &str, span: Span) -> Result<Option<Name>> {
        let operand = text.split('"').nth(1).unwrap_or("");
        let mut words = text.split([' ', '(']);
        match (words.next(), words.next()) {
            (Some("once"), _) => {
                let text = self.context.sources.region(self.context.sources.use_site(span)).text.bytes.clone();
                self.once.insert(text);
            }
            (Some("push_macro"), _) => {
                let name = self.context.names.intern(operand);
                let definition = self.definition(name).cloned();
                self.pushed_macros.entry(name).or_default().push(definition);
            }
            (Some("pop_macro"), _) => {
                let name = self.context.names.intern(operand);
                if let Some(definition) = self.pushed_macros.get_mut(&name).and_then(Vec::pop) {
                    self.macros.entry(name).definition = definition;
                }
            }
            (Some("GCC"), Some("error")) => return self.context.fail(span, operand),
            (Some("GCC"), Some("warning")) => self.context.warn(span, "cpp", operand),
            (Some("GCC"), Some("system_header")) if self.files.len() > 1 => {
                self.file().is_system = true;
                let line_end = self.file().lexer.span();
                let line = self.context.sources.position(line_end).line;
                self.context.sources.renumber(line_end.offset, line + 1, None, true);
            }
            (Some("GCC"), Some("system_header" | "poison")) => {}
            (Some("GCC"), Some("diagnostic")) => {
                // A macro's tokens all count as lying at its call, so its `pop` must wait for the end of that.
                let action = words.next().unwrap_or("");
                let span = if action == "pop" && span.expansion > 0 { self.file().lexer.span() } else { span };
                let place = self.context.sources.reading_order(span);
                self.context.warnings.change(place, action, operand);
                return Ok(Some(self.context.names.intern(text)));
            }
            _ => return Ok(Some(self.context.names.intern(text))),
        }
        Ok(None)
    }
}
