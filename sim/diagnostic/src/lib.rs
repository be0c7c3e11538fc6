//! Errors and warnings as values that carry a place. Libraries return them; only the command line renders them.

mod format;

pub mod files;

use std::fmt;
use std::ops::Range;
use std::path::Path;

pub use format::check_format;

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A file, or a line of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// Counted from 1.
    pub line: Option<usize>,
    pub excerpt: Option<Excerpt>,
}

/// The text of a line, and the bytes of it to point at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub text: String,
    pub span: Range<usize>,
}

impl Place {
    pub fn file(file: impl Into<String>) -> Self {
        Self { file: file.into(), line: None, excerpt: None }
    }

    pub fn line(file: impl Into<String>, line: usize) -> Self {
        Self { file: file.into(), line: Some(line), excerpt: None }
    }

    /// The line of `source` on which the bytes `span` begin. It scans `source`, so make places only on failure.
    pub fn span(file: impl Into<String>, source: &str, span: Range<usize>) -> Self {
        let start = source.floor_char_boundary(span.start);
        let line_start = source[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let text = source[line_start..].lines().next().unwrap_or("");
        let within = |offset: usize| text.floor_char_boundary(offset.max(start) - line_start);
        Self {
            file: file.into(),
            line: Some(source[..line_start].matches('\n').count() + 1),
            excerpt: Some(Excerpt { text: text.to_owned(), span: within(start)..within(span.end) }),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub place: Option<Box<Place>>,
    /// Advice, further places, or further errors of the same run.
    pub related: Vec<Diagnostic>,
}

impl Diagnostic {
    fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self { severity, message: message.into(), place: None, related: Vec::new() }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub fn note(message: impl Into<String>) -> Self {
        Self::new(Severity::Note, message)
    }

    /// A failure to `action` ("read", "write") the file at `path`.
    pub fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        Self::error(format!("cannot {action}: {cause}")).in_file(path.display().to_string())
    }

    #[must_use]
    pub fn at(mut self, place: Place) -> Self {
        self.place = Some(Box::new(place));
        self
    }

    /// Names the file, unless the diagnostic has a place already.
    #[must_use]
    pub fn in_file(self, file: impl Into<String>) -> Self {
        if self.place.is_some() { self } else { self.at(Place::file(file)) }
    }

    #[must_use]
    pub fn with(mut self, related: Diagnostic) -> Self {
        self.related.push(related);
        self
    }

    #[must_use]
    pub fn with_note(self, message: impl Into<String>) -> Self {
        self.with(Self::note(message))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)?;
        self.related.iter().try_for_each(|related| write!(f, "\n{related}"))
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_is_cut_to_its_first_line() {
        let place = Place::span("f", "one\r\ntwö three\r\nfour", 10..20);
        assert_eq!(place.line, Some(2));
        assert_eq!(place.excerpt, Some(Excerpt { text: "twö three".into(), span: 5..10 }));
    }

    #[test]
    fn a_span_past_the_end_points_at_the_end() {
        assert_eq!(Place::span("f", "ab", 7..9).excerpt.unwrap().span, 2..2);
    }
}
