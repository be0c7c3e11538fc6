//! Prints diagnostics on stderr.

use std::io::IsTerminal;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use tickrv_diagnostic::{Diagnostic, Place, Severity};

use crate::streams;

pub fn print(diagnostic: &Diagnostic) {
    let in_colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
    streams::tell(renderer.render(&[group(diagnostic)]) + "\n");
    diagnostic.related.iter().for_each(print);
}

fn group(diagnostic: &Diagnostic) -> Group<'_> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    match diagnostic.place.as_deref() {
        Some(Place { file, line: Some(line), excerpt: Some(excerpt) }) => {
            let source = Snippet::source(&excerpt.text).path(file).line_start(*line);
            let pointer = AnnotationKind::Primary.span(excerpt.span.clone());
            level.primary_title(&diagnostic.message).element(source.annotation(pointer))
        }
        Some(place) => Group::with_title(level.primary_title(format!("{place}: {}", diagnostic.message))),
        None => Group::with_title(level.primary_title(&diagnostic.message)),
    }
}
