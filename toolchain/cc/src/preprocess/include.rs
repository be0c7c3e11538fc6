//! Source file inclusion (C17 6.10.2), with GCC's order of search.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{OpenFile, Preprocessor};
use crate::context::{Reported, Result};
use crate::lexer::{Lexer, Token, TokenKind};
use crate::names::s;
use crate::source::{Span, Text};
use crate::{Dependency, limits};

pub struct Header {
    name: String,
    is_quoted: bool,
}

pub struct Found {
    path: PathBuf,
    text: Rc<Text>,
    next_directory: usize,
    is_system: bool,
}

impl Preprocessor<'_, '_> {
    pub(super) fn include(&mut self, span: Span, next: bool) -> Result<()> {
        let header = match self.literal_header() {
            Some(header) => header,
            None => {
                let line = self.rest_of_line();
                self.header_from_tokens(&line, span)?
            }
        };
        self.skip_line();
        self.includes += 1;
        if self.files.len() > limits::INCLUDE_DEPTH {
            let message = format!("`#include` is nested more than {} deep, which is the limit", limits::INCLUDE_DEPTH);
            return Err(self.context.fatal(span, message));
        }
        if self.includes > limits::INCLUDES {
            let message = format!("there are more than {} `#include`s, which is the limit", limits::INCLUDES);
            return Err(self.context.fatal(span, message));
        }
        let Some(found) = self.find(&header, next, span)? else { return self.missing(&header, "the header", span) };
        self.depend_on(&found.path, found.is_system);
        if !self.once.is_empty() && self.once.contains(&found.text.bytes) {
            return Ok(());
        }
        self.open(found.path, found.text, found.next_directory, found.is_system, Some(span))
    }

    /// A name as it stands in the file, if one is next.
    pub(super) fn literal_header(&mut self) -> Option<Header> {
        let (name, is_quoted) = self.files.last_mut().expect("a file is open").lexer.header_name(self.context)?;
        Some(Header { name: String::from_utf8_lossy(&name).into_owned(), is_quoted })
    }

    pub(super) fn missing(&mut self, header: &Header, what: &str, span: Span) -> Result<()> {
        if self.context.options.allows_missing_headers {
            self.depend_on(header.name.as_ref(), false);
            return Ok(());
        }
        let advice = if header.name.contains('\\') { "; write `/` between folders" } else { "" };
        Err(self.context.fatal(span, format!("cannot find {what} `{}`{advice}", header.name)))
    }

    pub(super) fn too_much_source(&self, span: Span) -> Reported {
        self.context.fatal(span, format!("the source is over {} MiB, which is the limit", limits::SOURCE_BYTES >> 20))
    }

    pub(super) fn depend_on(&mut self, path: &Path, is_system: bool) {
        if !self.dependencies.iter().any(|known| known.path.as_os_str() == path.as_os_str()) {
            self.dependencies.push(Dependency { path: path.to_owned(), is_system });
        }
    }

    pub(super) fn open(
        &mut self,
        path: PathBuf,
        text: Rc<Text>,
        next_directory: usize,
        is_system: bool,
        included_at: Option<Span>,
    ) -> Result<()> {
        let base = self.context.sources.add(path.to_string_lossy().into(), text.clone(), is_system, included_at);
        let lexer = Lexer::new(text.clone(), base);
        if self.context.sources.total_bytes() > limits::SOURCE_BYTES {
            return Err(self.too_much_source(included_at.unwrap_or(lexer.span())));
        }
        if text.bytes.iter().take(4).any(|&byte| byte == 0) {
            let message = "this file is binary, or UTF-16 without a byte-order mark: save it as UTF-8";
            return Err(self.context.fatal(lexer.span(), message));
        }
        self.files.push(OpenFile { lexer, path, next_directory, is_system, conditionals: Vec::new() });
        Ok(())
    }

    pub(super) fn header_from_tokens(&mut self, tokens: &[Token], span: Span) -> Result<Header> {
        let is_literal = tokens.first().is_some_and(|first| first.name == s::LESS);
        let tokens = if is_literal { tokens.to_vec() } else { self.expand_all(tokens)? };
        let is_quoted = match tokens[..] {
            [only] if only.kind == TokenKind::String => true,
            [open, .., close] if open.name == s::LESS && close.name == s::GREATER => false,
            _ => return self.context.fail(span, "expected a header's name, as \"file\" or <file>"),
        };
        let text = self.spell(&tokens);
        Ok(Header { name: String::from_utf8_lossy(&text[1..text.len() - 1]).into_owned(), is_quoted })
    }

    pub(super) fn find(&mut self, header: &Header, next: bool, span: Span) -> Result<Option<Found>> {
        for (path, next_directory, is_system) in self.candidates(header, next) {
            if let Some(text) = self.read(&path, span)? {
                return Ok(Some(Found { path, text, next_directory, is_system }));
            }
        }
        Ok(None)
    }

    /// Each path to try, where `#include_next` would go on from it, and whether it is the system's.
    pub(super) fn candidates(&mut self, header: &Header, next: bool) -> Vec<(PathBuf, usize, bool)> {
        let options = self.context.options;
        let current = self.file();
        let beside = current.path.parent().unwrap_or(Path::new("")).to_owned();
        let own = ((header.is_quoted && !next) || Path::new(&header.name).is_absolute()).then_some((
            &beside,
            0,
            current.is_system,
        ));
        let first = match (next, header.is_quoted) {
            (true, _) => current.next_directory,
            (false, true) => 0,
            (false, false) => options.quote_directories.len(),
        };
        let user = options.quote_directories.iter().chain(&options.include_directories).map(|path| (path, false));
        let system = options.system_directories.iter().map(|path| (path, true));
        let listed = user.chain(system).zip(1..).skip(first).map(|((path, is_system), after)| (path, after, is_system));
        let directories = own.into_iter().chain(listed);
        directories.map(|(directory, after, is_system)| (directory.join(&header.name), after, is_system)).collect()
    }

    fn read(&mut self, path: &Path, span: Span) -> Result<Option<Rc<Text>>> {
        if let Some(known) = self.texts.get(path) {
            return Ok(known.clone());
        }
        let trigraphs = self.context.options.standard.is_strict;
        let text = self.read_bytes(path, span)?.map(|bytes| Rc::new(Text::new(&bytes, trigraphs)));
        self.texts.insert(path.to_owned(), text.clone());
        Ok(text)
    }

    /// `None` if there is no such file.
    pub(super) fn read_bytes(&self, path: &Path, span: Span) -> Result<Option<Vec<u8>>> {
        use ErrorKind::{IsADirectory, NotADirectory, NotFound};
        match (self.context.options.read_file)(path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => Ok(None),
            Err(error) => Err(self.context.fatal(span, format!("cannot read {}: {error}", path.display()))),
        }
    }
}
