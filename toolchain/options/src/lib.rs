//! The command line of a tool that stands in for one of GNU's. One [`Table`] says of each option that it is implemented,
//! accepted because it cannot change the result, or refused, and why. The parser and `--help` both read that table.
//!
//! A row lists its spellings as help shows them, separated by `, `:
//!
//! | Spelling | Matches |
//! |---|---|
//! | `-v`, `--verbose` | That word |
//! | `-o FILE`, `--output FILE` | A value in the next word, or attached: `-oFILE`, `--output=FILE` |
//! | `-march=ISA` | A value after `=` |
//! | `--demangle[=STYLE]` | With or without a value after `=` |
//! | `--build-id=none` | That value alone, if it has no capital. It wins over a spelling that takes any |
//! | `-W*` | Any word that begins so; the rest is the value. The longest such spelling wins |
//! | `--[no-]relax` | Both; [`Given::is_on`] tells them apart |
//!
//! ```
//! use tickrv_options::{Dialect, Table, heading, ignore, refuse, set};
//!
//! static OPTIONS: Table<Vec<String>> = Table {
//!     tool: "demo",
//!     dialect: Dialect::Getopt,
//!     operand: |seen, word| seen.push(word.display().to_string()),
//!     rows: &[
//!         heading("Options"),
//!         set("-o FILE, --output FILE", "Where to write", |seen, given| seen.push(given.text())),
//!         ignore("-p, --pipe", "There are no temporary files"),
//!         refuse("--shared", "there is no dynamic linking"),
//!     ],
//! };
//! let mut seen = Vec::new();
//! OPTIONS.parse(&mut seen, ["-poa", "b", "--out=c"])?;
//! assert_eq!(seen, ["a", "b", "c"]);
//! assert!(OPTIONS.parse(&mut seen, ["--shared"]).is_err());
//! # Ok::<(), tickrv_diagnostic::Diagnostic>(())
//! ```

mod given;
mod help;
mod parser;
mod spelling;

use std::ffi::OsString;

pub use given::{Given, parse_number};
use tickrv_diagnostic::Result;

/// How words are split into options.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// As `getopt_long`: letters may be grouped after one dash, and a long option may be cut to a unique prefix.
    Getopt,
    /// As `getopt_long_only`: the same, but a long option may also begin with one dash or two.
    GetoptLongOnly,
    /// As GCC: each word is one option, spelt in full.
    Gcc,
}

/// The options of a tool, which fill in a `T`.
pub struct Table<T: 'static> {
    /// The subcommand's name, for messages.
    pub tool: &'static str,
    pub dialect: Dialect,
    /// Takes each word that is no option.
    pub operand: fn(&mut T, OsString),
    pub rows: &'static [Row<T>],
}

pub struct Row<T: 'static> {
    spellings: &'static str,
    /// What it does, or why it does not.
    text: &'static str,
    action: Action<T>,
}

enum Action<T: 'static> {
    Include(&'static [Row<T>]),
    Heading,
    Set(fn(&mut T, &Given)),
    TrySet(fn(&mut T, &Given) -> Result<()>),
    Ignore,
    Refuse,
}

impl<T> Table<T> {
    fn all_rows(&self) -> Vec<&Row<T>> {
        let expand = |row: &'static Row<T>| {
            if let Action::Include(rows) = row.action { rows } else { std::slice::from_ref(row) }
        };
        self.rows.iter().flat_map(expand).collect()
    }
}

/// Rows that another tool shares. They include no others.
pub const fn include<T>(rows: &'static [Row<T>]) -> Row<T> {
    Row { spellings: "", text: "", action: Action::Include(rows) }
}

/// Stands over the rows that follow, in the help.
pub const fn heading<T>(text: &'static str) -> Row<T> {
    Row { spellings: "", text, action: Action::Heading }
}

pub const fn set<T>(spellings: &'static str, help: &'static str, action: fn(&mut T, &Given)) -> Row<T> {
    Row { spellings, text: help, action: Action::Set(action) }
}

/// For an option whose value can be wrong.
pub const fn try_set<T>(
    spellings: &'static str,
    help: &'static str,
    action: fn(&mut T, &Given) -> Result<()>,
) -> Row<T> {
    Row { spellings, text: help, action: Action::TrySet(action) }
}

/// Options that cannot change the result. `reason` is a sentence.
pub const fn ignore<T>(spellings: &'static str, reason: &'static str) -> Row<T> {
    Row { spellings, text: reason, action: Action::Ignore }
}

/// `reason` follows "is not supported:".
pub const fn refuse<T>(spellings: &'static str, reason: &'static str) -> Row<T> {
    Row { spellings, text: reason, action: Action::Refuse }
}
