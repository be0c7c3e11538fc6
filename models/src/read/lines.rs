//! Cuts a model's text into lines and fields, and reads its numbers.

use std::borrow::Cow;
use std::collections::VecDeque;

use tickrv_diagnostic::{Diagnostic, Excerpt, Place, Result};

use crate::Precision;

/// Fields past this many are not kept, and their row is then refused for its width.
const MOST_FIELDS: usize = 1000;
/// How many of the comments above a table may describe its columns.
const MOST_COMMENTS: usize = 1000;
const LONGEST_EXCERPT: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Separator {
    Blanks,
    Char(char),
}

impl Separator {
    /// Judged by a row of numbers: titles hold any punctuation, and a comma may be a decimal mark.
    fn of(row: &str) -> Self {
        let outside_quotes: String = row.split('"').step_by(2).collect::<Vec<_>>().join("0");
        let words: Vec<&str> = outside_quotes.split_whitespace().take(MOST_FIELDS).collect();
        let is_bare = |word: &&&str| word.matches(',').count() <= 1 && word.trim_matches(',').len() == word.len();
        let blanks_separate = words.len() >= 3 && words.iter().filter(is_bare).count() == words.len();
        match [';', '|', ','].into_iter().find(|&mark| outside_quotes.contains(mark)) {
            Some(',') if blanks_separate => Self::Blanks,
            Some(mark) => Self::Char(mark),
            None => Self::Blanks,
        }
    }

    fn split(self, text: &str) -> Vec<&str> {
        let mut is_quoted = false;
        let separates = |mark: char| {
            is_quoted ^= mark == '"';
            !is_quoted && self == if mark.is_whitespace() { Self::Blanks } else { Self::Char(mark) }
        };
        let fields = text.split(separates).filter(|field| self != Self::Blanks || !field.is_empty());
        let mut fields: Vec<_> = fields.take(MOST_FIELDS).map(|field| field.trim().trim_matches('"').trim()).collect();
        // Spreadsheets pad short rows with separators.
        fields.truncate(fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1));
        fields
    }
}

/// A line that has at least one field.
pub struct Line<'a> {
    file: &'a str,
    pub number: usize,
    text: &'a str,
    separator: Separator,
    /// Slices of `text`.
    pub fields: Vec<&'a str>,
}

impl Line<'_> {
    pub fn is_delimited(&self) -> bool {
        self.separator != Separator::Blanks
    }

    fn numbers(&self) -> usize {
        self.fields.iter().filter(|field| parse(field).is_some()).count()
    }

    pub fn has_numbers(&self) -> bool {
        self.numbers() >= 3
    }

    /// A title or a header, as opposed to numbers with a slip among them.
    pub fn is_text(&self) -> bool {
        let starts_as_number =
            self.fields[0].starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first));
        let has_word = self.fields.iter().any(|field| field.starts_with(char::is_alphabetic));
        2 * self.numbers() <= self.fields.len()
            && (has_word || !starts_as_number || !self.text.contains(char::is_numeric))
    }

    pub fn expect_fields(&self, count: usize, what: &str) -> Result<()> {
        let (found, numbers) = (self.fields.len(), if count == 1 { "number" } else { "numbers" });
        if found == count {
            Ok(())
        } else {
            Err(self.error(format!("expected {count} {numbers}, {what}, but found {found}")))
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.point_at(self.text.trim(), message)
    }

    pub fn error_in(&self, index: usize, message: impl Into<String>) -> Diagnostic {
        self.point_at(self.fields[index], message)
    }

    fn point_at(&self, part: &str, message: impl Into<String>) -> Diagnostic {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        let excerpt = || Excerpt { text: self.text.to_owned(), span: start..start + part.len() };
        let excerpt = (self.text.len() <= LONGEST_EXCERPT).then(excerpt);
        Diagnostic::error(message).at(Place { excerpt, ..Place::line(self.file, self.number) })
    }
}

pub struct Reader<'a> {
    file: &'a str,
    text: &'a str,
    rest: Box<dyn Iterator<Item = (usize, &'a str)> + 'a>,
    separator: Separator,
    /// The first decimal mark seen, and its line.
    decimal_mark: Option<(char, usize)>,
    pub precision: Precision,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a str, text: &'a str, precision: Precision) -> Self {
        let mut rows = numbered_lines(text).map(|(_, line)| without_comment(line)).filter_map(|text| {
            let separator = Separator::of(text);
            Line { file, number: 0, text, separator, fields: separator.split(text) }.has_numbers().then_some(separator)
        });
        let separator = rows.next().unwrap_or(Separator::Blanks);
        Self { file, text, rest: Box::new(numbered_lines(text)), separator, decimal_mark: None, precision }
    }

    /// The whole-line comments above `line`, where a header may hide; the nearest first.
    pub fn comments_before(&self, line: &Line) -> impl Iterator<Item = Line<'a>> {
        let mut nearest = VecDeque::new();
        for (number, text) in numbered_lines(self.text).take(line.number) {
            nearest.extend(text.trim_start().strip_prefix('#').map(|comment| (number, text, comment)));
            if nearest.len() > MOST_COMMENTS {
                nearest.pop_front();
            }
        }
        nearest.into_iter().rev().map(|(number, text, comment)| {
            let comment = comment.trim_start_matches('#');
            let separator = Separator::of(comment);
            Line { file: self.file, number, text, separator, fields: separator.split(comment) }
        })
    }

    pub fn number(&mut self, line: &Line, index: usize) -> Result<f64> {
        let field = line.fields[index];
        let refuse = |why: &str| line.error_in(index, why);
        let value = parse(field);
        let value = value
            .ok_or_else(|| refuse(if field.is_empty() { "a number is missing" } else { "this is not a number" }))?;
        if let Some(mark) = field.chars().find(|mark| ['.', ','].contains(mark)) {
            let (first, first_line) = *self.decimal_mark.get_or_insert((mark, line.number));
            if first != mark {
                return Err(refuse(&format!(
                    "this number has `{mark}`, but the decimal mark on line {first_line} is `{first}`"
                ))
                .with_note("use one decimal mark, and no thousands separators"));
            }
        }
        match value {
            _ if value.is_nan() => Err(refuse("this value is NaN, and a model needs finite numbers")),
            _ if self.precision.round(value).is_infinite() => {
                Err(refuse(&format!("this value is not finite in {} precision", self.precision)))
            }
            _ => Ok(value),
        }
    }
}

impl<'a> Iterator for Reader<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        self.rest.find_map(|(number, text)| {
            let fields = self.separator.split(without_comment(text));
            (!fields.is_empty()).then_some(Line { file: self.file, number, text, separator: self.separator, fields })
        })
    }
}

/// Lines end with LF, CRLF or CR.
fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// A `#` within a word, as in `1.#INF`, or one that starts a spreadsheet's `#N/A`, must not hide a bad row.
fn without_comment(line: &str) -> &str {
    const SPREADSHEET_ERRORS: [&str; 6] = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"];
    let starts_comment = |&(at, _): &(usize, &str)| {
        !line[..at].ends_with('.') && !SPREADSHEET_ERRORS.iter().any(|error| line[at..].starts_with(error))
    };
    line.match_indices('#').find(starts_comment).map_or(line, |(at, _)| &line[..at])
}

/// Takes Fortran's `D` exponent, a decimal comma and the typeset minus sign.
fn parse(field: &str) -> Option<f64> {
    let mut field = Cow::from(field);
    for (written, plain) in [('D', "e"), ('d', "e"), (',', "."), ('−', "-")] {
        if field.contains(written) {
            field = field.replace(written, plain).into();
        }
    }
    field.parse().ok()
}
