//! Macros and operators whose value the preprocessor works out: `__LINE__`, `__has_include`, `_Pragma` and the like.

use std::rc::Rc;

use super::Preprocessor;
use super::define::Macro;
use crate::context::Result;
use crate::lexer::{Token, TokenKind};
use crate::names::{Name, s};
use crate::{check, literal};

#[derive(Clone, Copy)]
pub enum Special {
    File,
    FileName,
    BaseFile,
    Line,
    Counter,
    IncludeLevel,
    HasInclude { next: bool },
    HasEmbed,
    HasAttribute,
    HasCAttribute,
    HasBuiltin,
    Pragma,
}

impl Preprocessor<'_, '_> {
    pub(super) fn define_special_macros(&mut self) {
        for (name, special, takes_operand) in [
            ("__FILE__", Special::File, false),
            ("__FILE_NAME__", Special::FileName, false),
            ("__BASE_FILE__", Special::BaseFile, false),
            ("__LINE__", Special::Line, false),
            ("__COUNTER__", Special::Counter, false),
            ("__INCLUDE_LEVEL__", Special::IncludeLevel, false),
            ("__has_include", Special::HasInclude { next: false }, true),
            ("__has_include_next", Special::HasInclude { next: true }, true),
            ("__has_attribute", Special::HasAttribute, true),
            ("__has_embed", Special::HasEmbed, true),
            ("__has_c_attribute", Special::HasCAttribute, true),
            ("__has_builtin", Special::HasBuiltin, true),
            ("_Pragma", Special::Pragma, true),
        ] {
            let parameters = takes_operand.then(|| vec![s::VA_ARGS]);
            let definition = Macro { parameters, special: Some(special), ..Macro::default() };
            self.macros.entry(self.context.names.intern(name)).definition = Some(Rc::new(definition));
        }
    }

    /// The one token, if any, that the macro stands for.
    pub(super) fn expand_special(
        &mut self,
        special: Special,
        token: Token,
        operand: &[Token],
    ) -> Result<Option<(TokenKind, Name)>> {
        let position = self.context.sources.position(self.context.sources.use_site(token.span));
        let (file, line) = (position.region.file.clone(), position.line);
        let number = |value: u32| (TokenKind::Number, value.to_string().into_bytes());
        let string = |text: &str| (TokenKind::String, literal::quote(text.as_bytes()));
        let prefix_map = &self.context.options.macro_prefix_map;
        let path = |path: &str| {
            let renamed =
                prefix_map.iter().rev().find_map(|(old, new)| Some(format!("{new}{}", path.strip_prefix(old)?)));
            string(renamed.as_deref().unwrap_or(path))
        };
        let (kind, text) = match special {
            Special::File => path(&file),
            Special::FileName => string(file.rsplit('/').next().unwrap_or(&file)),
            Special::BaseFile => path(&self.files[0].path.to_string_lossy()),
            Special::Line => number(line),
            Special::Counter => {
                self.counter += 1;
                number(self.counter - 1)
            }
            Special::IncludeLevel => number(self.files.len() as u32 - 1),
            Special::HasInclude { next } => {
                let header = self.header_from_tokens(operand, token.span)?;
                number(self.find(&header, next, token.span)?.is_some().into())
            }
            Special::HasAttribute => {
                number(check::has_attribute(&String::from_utf8_lossy(&self.spell(operand))).into())
            }
            Special::HasEmbed => number(self.has_embed(operand, token.span)?),
            Special::HasCAttribute => {
                let operand = self.expand_all(operand)?;
                let name = String::from_utf8_lossy(&self.spell(&operand)).replace(' ', "");
                number(check::c_attribute_version(&name).unwrap_or(0))
            }
            Special::HasBuiltin => number(
                check::has_builtin(&String::from_utf8_lossy(&self.spell(operand)), &self.context.options.target).into(),
            ),
            Special::Pragma => {
                let [Token { kind: TokenKind::String, name, .. }] = self.expand_all(operand)?[..] else {
                    return self.context.fail(token.span, "`_Pragma` takes one string literal");
                };
                let text = String::from_utf8_lossy(literal::split_prefix(self.context.names.bytes(name)).1);
                let text = text.replace("\\\"", "\"").replace("\\\\", "\\");
                return Ok(self.pragma(text.trim(), token.span)?.map(|name| (TokenKind::Pragma, name)));
            }
        };
        Ok(Some((kind, self.context.names.intern(text))))
    }
}
