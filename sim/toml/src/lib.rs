//! TOML files with a format number, and errors that point into them.

mod size;

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

use serde::Deserialize;
use tickrv_diagnostic::{Diagnostic, Place, Result, check_format};
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

pub use size::Size;

/// Any integer, so that the message for one out of range is ours and not a Rust type's name.
pub type Number = Spanned<i64>;

#[derive(Clone, Copy)]
pub struct TomlFile<'a> {
    /// Names the file in diagnostics.
    pub name: &'a str,
    pub text: &'a str,
}

impl<'a> TomlFile<'a> {
    /// Gives the file's format, and the rest of its keys. The format is checked first, because a later one may have
    /// keys that `T` refuses. `kind` is such as "machine file".
    pub fn read<T: Deserialize<'a>>(&self, kind: &str, latest_format: u32) -> Result<(u32, T)> {
        let mut table = DeTable::parse(self.text).map_err(|error| self.syntax_error(&error))?;
        let format = match table.get_mut().remove("format") {
            Some(value) => {
                let digits = value.get_ref().as_integer();
                let found = digits.and_then(|it| i64::from_str_radix(it.as_str(), it.radix()).ok()).unwrap_or(0);
                check_format(kind, found, latest_format).map_err(|message| self.error(value.span(), message))?
            }
            None => 1,
        };
        Ok((format, T::deserialize(Deserializer::from(table)).map_err(|error| self.syntax_error(&error))?))
    }

    pub fn place(&self, span: Range<usize>) -> Place {
        Place::span(self.name, self.text, span)
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.place(span))
    }

    /// The value of `key`, if it is given, which must lie in `range`.
    pub fn number<T>(&self, key: &str, number: &Option<Number>, range: RangeInclusive<T>) -> Result<Option<T>>
    where
        T: TryFrom<i64> + PartialOrd + Display,
    {
        let Some(number) = number else { return Ok(None) };
        match T::try_from(*number.get_ref()) {
            Ok(value) if range.contains(&value) => Ok(Some(value)),
            _ => Err(self.error(number.span(), format!("`{key}` must be from {} to {}", range.start(), range.end()))),
        }
    }

    /// As [`Self::number`], for a power of two.
    pub fn power_of_two(&self, key: &str, number: &Option<Number>, range: RangeInclusive<u32>) -> Result<Option<u32>> {
        match (self.number(key, number, range)?, number) {
            (Some(value), Some(number)) if !value.is_power_of_two() => {
                Err(self.error(number.span(), format!("`{key}` must be a power of two")))
            }
            (value, _) => Ok(value),
        }
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Diagnostic {
        let message =
            error.message().replace("expected a sequence", "expected a list, or a table in [[double brackets]]");
        match error.span() {
            Some(span) => self.error(span, message),
            None => Diagnostic::error(message).in_file(self.name),
        }
    }
}
