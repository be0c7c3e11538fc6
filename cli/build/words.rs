//! One command line holds tickrv's options, which clap reads, and GCC's flags, which it cannot.

use std::ffi::OsString;

use clap::{CommandFactory, Parser};
use tickrv_diagnostic::{Diagnostic, Result};

use super::Args;

/// Puts tickrv's options first, and all other words after a `--`, in their order.
pub fn separate(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let command = Args::command();
    let (mut words, mut own, mut others) = (words.into_iter(), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let name = text.strip_prefix("--").and_then(|rest| rest.split('=').next());
        let option = command.get_arguments().find(|option| name.is_some() && option.get_long() == name);
        let has_value_next = option.is_some_and(|option| option.get_action().takes_values() && !text.contains('='));
        if text == "--" {
            others.extend(words.by_ref().map(|file| tickrv_driver::as_operand(file.as_ref()).into()));
        } else if option.is_some() || ["-v", "-h", "--help"].contains(&&*text) {
            own.push(word);
            own.extend(words.by_ref().take(has_value_next.into()));
        } else {
            others.push(word);
        }
    }
    [own, vec!["--".into()], others].concat()
}

impl Args {
    pub fn from_words(words: impl IntoIterator<Item = OsString>) -> Result<Self> {
        Self::try_parse_from(["build".into()].into_iter().chain(separate(words))).map_err(|error| {
            let text = error.to_string();
            Diagnostic::error(text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default())
        })
    }
}
