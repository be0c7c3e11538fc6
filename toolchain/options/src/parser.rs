//! Splits words into options, and hands each to its row.

use std::ffi::{OsStr, OsString};

use clap_lex::OsStrExt;
use tickrv_diagnostic::{Diagnostic, Result};

use crate::spelling::{Spelling, Takes};
use crate::{Action, Dialect, Given, Row, Table};

/// A spelling, and the value that the same word holds.
type Match<'s, 'w> = (&'s Spelling, Option<&'w OsStr>);

impl<T> Table<T> {
    /// Takes in `words`, after any that `target` has had.
    pub fn parse(&self, target: &mut T, words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<()> {
        let rows = self.all_rows();
        let spellings = rows.iter().enumerate().flat_map(|(index, row)| Spelling::list(index, row.spellings));
        let matcher = Matcher { dialect: self.dialect, spellings: spellings.collect() };
        let mut words = words.into_iter().map(Into::into);
        while let Some(word) = words.next() {
            if word == "--" && self.dialect != Dialect::Gcc {
                words.by_ref().for_each(|word| (self.operand)(target, word));
            } else if word == "-" || !word.starts_with("-") {
                (self.operand)(target, word);
            } else {
                let matches = matcher.split(&word).ok_or_else(|| self.unknown(&word))?;
                matches
                    .into_iter()
                    .try_for_each(|found| self.apply(target, rows[found.0.row], found, &word, &mut words))?;
            }
        }
        Ok(())
    }

    fn apply(
        &self,
        target: &mut T,
        row: &Row<T>,
        (spelling, attached): Match<'_, '_>,
        word: &OsStr,
        rest: &mut impl Iterator<Item = OsString>,
    ) -> Result<()> {
        let name = spelling.name.to_string();
        let mut given =
            Given { name, is_on: spelling.is_on, value: attached.map(Into::into), words: vec![word.into()] };
        if given.value.is_none() && spelling.takes == Takes::Value && !matches!(row.action, Action::Refuse) {
            let value = rest.next().ok_or_else(|| self.usage(format!("`{}` needs a value", given.name)))?;
            given.words.push(value.clone());
            given.value = Some(value);
        }
        match row.action {
            Action::Include(_) | Action::Heading | Action::Ignore => {}
            Action::Set(action) => action(target, &given),
            Action::TrySet(action) => action(target, &given)?,
            Action::Refuse => {
                return Err(Diagnostic::error(format!("`{}` is not supported: {}", word.display(), row.text)));
            }
        }
        Ok(())
    }

    fn unknown(&self, word: &OsStr) -> Diagnostic {
        self.usage(format!("`{}` is not an option of `{}`", word.display(), self.tool))
    }

    /// The error for a bad command line.
    pub fn usage(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).with_note(format!("`tickrv {} --help` lists the options", self.tool))
    }
}

struct Matcher {
    dialect: Dialect,
    spellings: Vec<Spelling>,
}

impl Matcher {
    /// The options in a word that begins with a dash.
    fn split<'w>(&self, word: &'w OsStr) -> Option<Vec<Match<'_, 'w>>> {
        let one = |found| vec![found];
        let has_two_dashes = word.starts_with("--");
        match self.dialect {
            Dialect::Gcc => self.in_full(word).or_else(|| self.with_rest(word)).map(one),
            _ if has_two_dashes => {
                self.in_full(word).or_else(|| self.with_rest(word)).or_else(|| self.abbreviated(word)).map(one)
            }
            Dialect::Getopt => self.letters(word),
            Dialect::GetoptLongOnly => {
                // As in GNU ld, `-lib` names a library and `-out` a file.
                let may_abbreviate = word.len() > 2 && !word.starts_with("-l") && !word.starts_with("-o");
                let long = self.in_full(word).or_else(|| self.abbreviated(word).filter(|_| may_abbreviate));
                long.or_else(|| self.with_rest(word)).map(one).or_else(|| self.letters(word))
            }
        }
    }

    /// What follows the start that is `spelling`'s name.
    fn after_name<'w>(&self, spelling: &Spelling, word: &'w OsStr) -> Option<&'w OsStr> {
        match self.dialect == Dialect::GetoptLongOnly && !spelling.is_letter() {
            true => without_dashes(word).strip_prefix(spelling.name.trim_start_matches('-')),
            false => word.strip_prefix(&spelling.name),
        }
    }

    /// The whole name, alone or before `=`.
    fn in_full<'w>(&self, word: &'w OsStr) -> Option<Match<'_, 'w>> {
        let matches = self.spellings.iter().filter_map(|spelling| {
            let rest = self.after_name(spelling, word)?;
            let value = rest.strip_prefix("=").filter(|_| !spelling.is_letter());
            (accepts(spelling, value) && (rest.is_empty() || value.is_some())).then_some((spelling, value))
        });
        matches.min_by_key(|(spelling, _)| spelling.takes != Takes::Nothing)
    }

    /// The longest name that a value may follow at once.
    fn with_rest<'w>(&self, word: &'w OsStr) -> Option<Match<'_, 'w>> {
        let joins = |it: &&Spelling| {
            let has_one_dash = it.is_letter() || self.dialect == Dialect::Gcc && !it.name.starts_with("--");
            it.takes == Takes::RestOfWord || it.takes == Takes::Value && has_one_dash
        };
        let matches = self.spellings.iter().filter(joins).filter_map(|it| Some((it, self.after_name(it, word)?)));
        matches.min_by_key(|(_, rest)| rest.len()).map(|(spelling, rest)| (spelling, Some(rest)))
    }

    /// The start of only one long name.
    fn abbreviated<'w>(&self, word: &'w OsStr) -> Option<Match<'_, 'w>> {
        let word = without_dashes(word);
        let (start, value) = word.split_once("=").map_or((word, None), |(start, value)| (start, Some(value)));
        let start = start.to_str().filter(|start| !start.is_empty())?;
        let mut matches = self.spellings.iter().filter(|it| {
            !it.is_letter() && !it.name.contains('=') && it.name.trim_start_matches('-').starts_with(start)
        });
        let found = matches.next().filter(|found| accepts(found, value))?;
        matches.next().is_none().then_some((found, value))
    }

    /// Letters after one dash, of which the last may have a value.
    fn letters<'w>(&self, word: &'w OsStr) -> Option<Vec<Match<'_, 'w>>> {
        let (mut rest, mut matches) = (word.strip_prefix("-")?, Vec::new());
        while !rest.is_empty() {
            let mut letters = self.spellings.iter().filter(|it| it.is_letter());
            let (spelling, after) = letters.find_map(|it| Some((it, rest.strip_prefix(&it.name[1..])?)))?;
            let takes_rest = spelling.takes != Takes::Nothing && !after.is_empty();
            matches.push((spelling, takes_rest.then_some(after)));
            rest = if takes_rest { OsStr::new("") } else { after };
        }
        Some(matches)
    }
}

fn without_dashes(word: &OsStr) -> &OsStr {
    word.strip_prefix("--").or(word.strip_prefix("-")).unwrap_or(word)
}

/// Whether the name may stand with `value` after `=`, or alone if there is none.
fn accepts(spelling: &Spelling, value: Option<&OsStr>) -> bool {
    match spelling.takes {
        Takes::Nothing => value.is_none(),
        Takes::Value | Takes::OptionalValue => true,
        Takes::ValueAfterEquals => value.is_some(),
        Takes::RestOfWord => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::{Dialect, Given, Row, Table, refuse, set};

    fn record(seen: &mut Vec<String>, given: &Given) {
        seen.push(format!("{}{}:{}", if given.is_on { "" } else { "!" }, given.name, given.text()));
    }

    static ROWS: &[Row<Vec<String>>] = &[
        set("-a, -b, -e SYMBOL, -l NAME, --library NAME, --end-group, --[no-]relax, -isystem DIR", "", record),
        set("-march=ISA, --demangle[=STYLE], --id=none, -W*, -Wl,*", "", record),
        refuse("--id[=STYLE]", "no"),
    ];

    fn parse(dialect: Dialect, line: &str) -> String {
        let table = Table { tool: "t", dialect, operand: |seen: &mut Vec<_>, _| seen.push("file".into()), rows: ROWS };
        let mut seen = Vec::new();
        table.parse(&mut seen, line.split(' ')).map_or_else(|error| error.message, |()| seen.join(" "))
    }

    #[test]
    fn getopt_groups_letters_and_completes_names() {
        assert_eq!(
            parse(Dialect::Getopt, "-abex -e y --lib=m --no-r - -- -a"),
            "-a: -b: -e:x -e:y --library:m !--no-relax: file file"
        );
        assert_eq!(
            parse(Dialect::Getopt, "--demangle x --demangle=y --id=none"),
            "--demangle: file --demangle:y --id=none:"
        );
        assert_eq!(parse(Dialect::Getopt, "--id=x"), "`--id=x` is not supported: no");
        assert_eq!(parse(Dialect::Getopt, "-relax"), "`-relax` is not an option of `t`");
        assert_eq!(parse(Dialect::Getopt, "-e"), "`-e` needs a value");
    }

    #[test]
    fn a_long_name_with_one_dash_wins_over_a_letter() {
        let read = parse(Dialect::GetoptLongOnly, "-end-group -end -emain -lib --march=x -ab");
        assert_eq!(read, "--end-group: --end-group: -e:main -l:ib -march:x -a: -b:");
    }

    #[test]
    fn gcc_takes_the_longest_start() {
        assert_eq!(
            parse(Dialect::Gcc, "-Wl,x -Wlong -W -isystemd -isystem d"),
            "-Wl,:x -W:long -W: -isystem:d -isystem:d"
        );
        assert_eq!(parse(Dialect::Gcc, "-ab"), "`-ab` is not an option of `t`");
    }
}
