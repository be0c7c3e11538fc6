//! Macro definitions (C17 6.10.3).

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::special::Special;
use crate::context::Result;
use crate::lexer::{Token, TokenKind};
use crate::names::{Name, s};
use crate::source::Span;

#[derive(Default)]
pub struct Macro {
    pub span: Span,
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Name>>,
    pub is_variadic: bool,
    pub body: Vec<Piece>,
    pub special: Option<Special>,
}

/// A token of a replacement list.
#[derive(Clone, Copy)]
pub struct Piece {
    pub token: Token,
    pub parameter: Option<usize>,
}

impl Macro {
    /// 6.10.3p2.
    fn is_same_as(&self, other: &Self) -> bool {
        let spelling = |(index, piece): (usize, &Piece)| (piece.token.name, index > 0 && piece.token.follows_space);
        self.parameters == other.parameters
            && self.body.iter().enumerate().map(spelling).eq(other.body.iter().enumerate().map(spelling))
    }
}

impl Preprocessor<'_, '_> {
    pub(super) fn macro_name(&mut self) -> Result<Token> {
        match self.lex(true) {
            token if token.kind == TokenKind::Identifier && token.name != s::DEFINED => Ok(token),
            token => self.context.fail(token.span, "expected the name of a macro"),
        }
    }

    pub(super) fn define(&mut self) -> Result<()> {
        let name = self.macro_name()?;
        let line = self.rest_of_line();
        let mut body = &line[..];
        let mut definition = Macro { span: name.span, ..Macro::default() };
        if let [open, rest @ ..] = body
            && open.name == s::OPEN_PAREN
            && !open.follows_space
        {
            body = self.parameters(open.span, rest, &mut definition)?;
        }
        let indices: FxHashMap<Name, usize> = definition.parameters.iter().flatten().copied().zip(0..).collect();
        if indices.len() != definition.parameters.as_ref().map_or(0, Vec::len) {
            return self.context.fail(name.span, "two parameters of this macro have the same name");
        }
        definition.body =
            body.iter().map(|&token| Piece { token, parameter: indices.get(&token.name).copied() }).collect();
        self.check_operators(&definition)?;
        if let Some(previous) = self.definition(name.name).filter(|previous| !previous.is_same_as(&definition)) {
            let message = format!("`{}` is redefined", self.context.names.text(name.name));
            self.context.warn(name.span, "macro-redefined", message);
            self.context.note(previous.span, "the previous definition is here");
        }
        self.macros.entry(name.name).definition = Some(Rc::new(definition));
        Ok(())
    }

    /// Reads what follows the `(`, and returns the tokens after the `)`.
    fn parameters<'t>(&self, open: Span, tokens: &'t [Token], definition: &mut Macro) -> Result<&'t [Token]> {
        let Some(close) = tokens.iter().position(|token| token.name == s::CLOSE_PAREN) else {
            return self.context.fail(open, "this parameter list has no `)`");
        };
        let parameters = definition.parameters.insert(Vec::new());
        for parameter in tokens[..close].split(|token| token.name == s::COMMA).filter(|_| close > 0) {
            let (name, is_variadic) = match parameter {
                _ if definition.is_variadic => return self.context.fail(open, "`...` must be the last parameter"),
                [dots] if dots.name == s::ELLIPSIS => (s::VA_ARGS, true),
                [name] if name.kind == TokenKind::Identifier => (name.name, false),
                [name, dots] if name.kind == TokenKind::Identifier && dots.name == s::ELLIPSIS => (name.name, true),
                _ => {
                    return self
                        .context
                        .fail(parameter.last().map_or(open, |last| last.span), "expected a parameter name");
                }
            };
            parameters.push(name);
            definition.is_variadic = is_variadic;
        }
        Ok(&tokens[close + 1..])
    }

    fn check_operators(&self, definition: &Macro) -> Result<()> {
        let body = &definition.body;
        if let Some(end) = [body.first(), body.last()].into_iter().flatten().find(|end| end.token.name == s::PASTE) {
            return self.context.fail(end.token.span, "`##` needs a token on each side");
        }
        if definition.parameters.is_some() && !self.is_assembly() {
            for (index, hash) in body.iter().enumerate().filter(|(_, piece)| piece.token.name == s::HASH) {
                if !body.get(index + 1).is_some_and(|next| next.parameter.is_some() || next.token.name == s::VA_OPT) {
                    return self.context.fail(hash.token.span, "`#` must be followed by a parameter of the macro");
                }
            }
        }
        Ok(())
    }

    /// What `-dM` prints.
    pub(super) fn list_macros(&self) -> Vec<u8> {
        let names = &self.context.names;
        let mut text = Vec::new();
        for name in names.all() {
            let Some(definition) = self.definition(name).filter(|found| found.special.is_none()) else { continue };
            text.extend(format!("#define {}", names.text(name)).bytes());
            if let Some(parameters) = &definition.parameters {
                let spell = |&name| if name == s::VA_ARGS { "".into() } else { names.text(name) };
                let list: Vec<_> = parameters.iter().map(spell).collect();
                text.extend(format!("({}{})", list.join(","), if definition.is_variadic { "..." } else { "" }).bytes());
            }
            text.push(b' ');
            text.extend(self.spell(&definition.body.iter().map(|piece| piece.token).collect::<Vec<_>>()));
            text.push(b'\n');
        }
        text
    }
}
