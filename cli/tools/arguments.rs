//! A GNU-style tool's command line with its `@FILE` arguments expanded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_options::Table;

use crate::files;

/// The most `@FILE` arguments that are expanded. It stops a file that names itself.
const MAX_RESPONSE_FILES: usize = 2000;
const MAX_WORDS: usize = 1 << 20;

pub struct Arguments {
    /// Without the tool's name, and with each `@FILE` replaced by its contents.
    pub words: Vec<OsString>,
    response_files: Vec<PathBuf>,
}

impl Arguments {
    /// As in GNU's tools, `@NAME` stays as it is when no such file exists.
    pub fn expand(words: impl Iterator<Item = OsString>) -> Result<Self> {
        let mut pending: Vec<OsString> = words.collect();
        pending.reverse();
        let mut arguments = Self { words: Vec::new(), response_files: Vec::new() };
        while let Some(word) = pending.pop() {
            let path = word.to_str().and_then(|word| word.strip_prefix('@')).map(Path::new);
            let Some(path) = path.filter(|path| path.exists()) else {
                arguments.words.push(word);
                continue;
            };
            if arguments.response_files.len() == MAX_RESPONSE_FILES || arguments.words.len() + pending.len() > MAX_WORDS
            {
                let error = Diagnostic::error("too many arguments come from `@` files; does one name itself?");
                return Err(error.in_file(path.display().to_string()));
            }
            pending.extend(split(&files::read_text(path)?).into_iter().rev().map(OsString::from));
            arguments.response_files.push(path.to_owned());
        }
        Ok(arguments)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.words.iter().take_while(|word| *word != "--").any(|word| word == flag)
    }

    pub fn parse<T: Default>(&self, table: &Table<T>) -> Result<T> {
        let mut request = T::default();
        table.parse(&mut request, &self.words).map(|()| request)
    }

    /// Refuses an output that is one of `inputs` or an `@` file. Call it before the work starts.
    pub fn check_output(&self, output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        files::check_distinct(output, inputs)?;
        files::check_distinct(output, &self.response_files)
    }
}

/// Splits at white space. Either kind of quote groups, and a backslash takes the next character as it is, even in quotes.
fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<String>, None);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\\', _) => word.get_or_insert_default().extend(chars.next()),
            (_, Some(open)) if c == open => quote = None,
            ('"' | '\'', None) => (word, quote) = (Some(word.unwrap_or_default()), Some(c)),
            (_, None) if c.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_group_words() {
        assert_eq!(split("a\r\n 'b c'd \"e'\\\"\" f\\ g ''"), ["a", "b cd", "e'\"", "f g", ""]);
    }
}
