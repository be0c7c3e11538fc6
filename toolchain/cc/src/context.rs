//! What every phase shares: the options, the names, the source text and the diagnostics so far.

use std::cell::{Cell, RefCell};

use tickrv_diagnostic::{Diagnostic, Severity};

use crate::limits;
use crate::names::Names;
use crate::options::Options;
use crate::source::{Sources, Span};
use crate::warnings::{self, WarningStates};

/// Proof that an error has been recorded.
#[derive(Clone, Copy, Debug)]
pub struct Reported(());

pub type Result<T> = std::result::Result<T, Reported>;

/// How many macro expansions or including files a diagnostic lists.
const BACKTRACE_LENGTH: usize = 6;

pub struct Context<'a> {
    pub options: &'a Options<'a>,
    pub names: Names,
    pub sources: Sources,
    pub warnings: WarningStates,
    diagnostics: RefCell<Vec<Diagnostic>>,
    errors: Cell<usize>,
    /// How many of the errors are warnings that the options make so.
    promoted_warnings: Cell<usize>,
    /// Whether the last diagnostic was dropped, and so its notes are too.
    dropped: Cell<bool>,
    gave_up: Cell<bool>,
}

impl<'a> Context<'a> {
    pub fn new(options: &'a Options<'a>) -> Self {
        Self {
            options,
            names: Names::new(),
            sources: Sources::default(),
            warnings: WarningStates::new(&options.warnings),
            diagnostics: RefCell::default(),
            errors: Cell::new(0),
            promoted_warnings: Cell::new(0),
            dropped: Cell::new(false),
            gave_up: Cell::new(false),
        }
    }

    pub fn error(&self, span: Span, message: impl Into<String>) -> Reported {
        self.dropped.set(self.gave_up.get());
        if !self.gave_up.get() {
            self.record(Diagnostic::error(message), span);
            self.errors.set(self.errors.get() + 1);
            self.gave_up.set(self.errors.get() >= limits::ERRORS);
        }
        Reported(())
    }

    pub fn fail<T>(&self, span: Span, message: impl Into<String>) -> Result<T> {
        Err(self.error(span, message))
    }

    /// An error with a note about another place.
    pub fn conflict(&self, span: Span, message: impl Into<String>, other: Span, note: &str) -> Reported {
        let reported = self.error(span, message);
        self.note(other, note);
        reported
    }

    pub fn unsupported<T>(&self, span: Span, what: &str) -> Result<T> {
        self.fail(span, format!("the built-in compiler does not support {what}"))
    }

    /// An error after which nothing more is read.
    pub fn fatal(&self, span: Span, message: impl Into<String>) -> Reported {
        let reported = self.error(span, message);
        self.gave_up.set(true);
        reported
    }

    pub fn too_deep(&self, span: Span) -> Reported {
        self.fatal(span, format!("this is nested more than {} levels deep, which is the limit", limits::NESTING))
    }

    pub fn too_many_operations(&self, span: Span, whole: &str, limit: usize) -> Reported {
        self.fatal(span, format!("this {whole} has more than {limit} operations, which is the limit"))
    }

    /// `name` is one of those in [`crate::warnings`].
    pub fn warn(&self, span: Span, name: &str, message: impl AsRef<str>) {
        self.dropped.set(true);
        if self.sources.region(span).is_system && name != "cpp" {
            return;
        }
        let flag = warnings::flag_of(name);
        match self.warnings.severity(&self.sources.reading_order(span), name) {
            Some(Severity::Error) => {
                self.error(span, format!("{} [-Werror={flag}]", message.as_ref()));
                self.promoted_warnings.set(self.promoted_warnings.get() + 1);
            }
            Some(_) if self.diagnostics.borrow().len() < limits::WARNINGS => {
                self.dropped.set(false);
                self.record(Diagnostic::warning(format!("{} [-W{flag}]", message.as_ref())), span);
            }
            _ => {}
        }
    }

    /// Adds to the last diagnostic.
    pub fn note(&self, span: Span, message: &str) {
        if let Some(last) = self.diagnostics.borrow_mut().last_mut().filter(|_| !self.dropped.get()) {
            last.related.push(Diagnostic::note(message).at(self.sources.place(self.sources.use_site(span))));
        }
    }

    /// Points at the user's own line, then follows the macros from there to the token.
    fn record(&self, diagnostic: Diagnostic, span: Span) {
        let mut backtrace = Vec::new();
        let mut site = span;
        while let Some((name, call)) = self.sources.expansion(site) {
            backtrace.push((name, site));
            site = call;
        }
        if backtrace.len() > BACKTRACE_LENGTH {
            backtrace.drain(BACKTRACE_LENGTH / 2..backtrace.len() - BACKTRACE_LENGTH / 2);
        }
        let mut diagnostic = diagnostic.at(self.sources.place(site));
        for &(name, within) in backtrace.iter().rev() {
            let note = Diagnostic::note(format!("in the expansion of macro `{}`", self.names.text(name)));
            diagnostic.related.push(note.at(self.sources.place(within)));
        }
        let includer = |span: &Span| self.sources.region(*span).included_at;
        for include in std::iter::successors(includer(&site), includer).take(BACKTRACE_LENGTH) {
            diagnostic = diagnostic.with_note(format!("included from {}", self.sources.place(include)));
        }
        self.diagnostics.borrow_mut().push(diagnostic);
    }

    pub fn gave_up(&self) -> bool {
        self.gave_up.get()
    }

    /// Whether there has been an error that is more than a warning.
    pub fn has_faults(&self) -> bool {
        self.errors.get() > self.promoted_warnings.get()
    }

    /// Fails if any error has been recorded.
    pub fn fail_if_errors(&self) -> Result<()> {
        if self.errors.get() > 0 { Err(Reported(())) } else { Ok(()) }
    }

    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        let mut diagnostics = self.diagnostics.into_inner();
        if self.errors.get() >= limits::ERRORS {
            diagnostics.push(Diagnostic::note(format!("stopped after {} errors", limits::ERRORS)));
        }
        diagnostics
    }
}
