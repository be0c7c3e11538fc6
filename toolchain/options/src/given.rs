//! One option as the user gave it, and the ways to read its value.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use tickrv_diagnostic::{Diagnostic, Result};

pub struct Given {
    /// The table's spelling, up to its value: `-o`, `--no-relax`, `-march`, `-W`.
    pub name: String,
    /// False for the `no-` form of a `[no-]` spelling.
    pub is_on: bool,
    pub value: Option<OsString>,
    /// The word, or the two, that it came from.
    pub words: Vec<OsString>,
}

impl Given {
    /// The value; empty if there is none.
    pub fn text(&self) -> String {
        self.value.as_deref().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn path(&self) -> PathBuf {
        self.value.clone().unwrap_or_default().into()
    }

    pub fn invalid(&self, reason: impl Display) -> Diagnostic {
        Diagnostic::error(format!("`{}` cannot be `{}`: {reason}", self.name, self.text()))
    }

    pub fn parse<V, E: Display>(&self, parse: impl FnOnce(&str) -> Result<V, E>) -> Result<V> {
        parse(&self.text()).map_err(|reason| self.invalid(reason))
    }

    pub fn number<N: TryFrom<u64>>(&self) -> Result<N> {
        self.parse(parse_number)
    }

    /// What the value stands for among `choices`.
    pub fn choice<V: Copy>(&self, choices: &[(&str, V)]) -> Result<V> {
        let text = self.text();
        choices.iter().find(|(name, _)| *name == text).map(|&(_, value)| value).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|&(name, _)| name).filter(|name| !name.is_empty()).collect();
            self.invalid(format_args!("it takes {}", names.join(", ")))
        })
    }

    /// Checks a value that changes nothing.
    pub fn one_of(&self, names: &[&str]) -> Result<()> {
        self.choice(&names.iter().map(|&name| (name, ())).collect::<Vec<_>>())
    }

    /// The two sides of a value such as `OLD=NEW`, of which the first is not empty.
    pub fn pair(&self) -> Result<(String, String)> {
        let text = self.text();
        let sides = text.split_once('=').filter(|(left, _)| !left.is_empty());
        sides.map(|(left, right)| (left.into(), right.into())).ok_or_else(|| self.invalid("write NAME=VALUE"))
    }
}

/// A number as C writes it: `0x` is hexadecimal, and a leading `0` octal.
pub fn parse_number<N: TryFrom<u64>>(text: &str) -> Result<N, &'static str> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    let value = u64::from_str_radix(digits, radix).map_err(|_| "not a number")?;
    N::try_from(value).map_err(|_| "too large")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_in_c() {
        let read = ["0", "010", "10", "0xfF", "256", "1k"].map(parse_number::<u8>);
        assert_eq!(read, [Ok(0), Ok(8), Ok(10), Ok(255), Err("too large"), Err("not a number")]);
    }
}
