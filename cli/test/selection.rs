//! Which of a manifest's tests to run.

use std::str::FromStr;

use tickrv_diagnostic::{Diagnostic, Result};

use super::manifest::Test;

#[derive(clap::Args)]
pub struct Selection {
    /// Run only the tests whose name contains TEXT. May be repeated
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Run only the I-th of N parts of the suite; I counts from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

#[derive(Clone, Copy)]
struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(index, count)| (index.trim().parse(), count.trim().parse())) {
            Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("a shard is I/N with I from 1 to N, as in 1/4 to 4/4"),
        }
    }
}

impl Selection {
    /// Tests are dealt out in turn, so that neighbours, which tend to be alike in length, go to different shards.
    pub fn of(&self, mut tests: Vec<Test>) -> Result<Vec<Test>> {
        let matches = |test: &Test, text: &String| test[0].name.contains(text);
        if let Some(text) = self.filter.iter().find(|text| !tests.iter().any(|test| matches(test, text))) {
            return Err(Diagnostic::error(format!("no test's name contains `{text}`")).with_note("`--list` names them"));
        }
        tests.retain(|test| self.filter.is_empty() || self.filter.iter().any(|text| matches(test, text)));
        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 1, count: 1 });
        Ok(tests.into_iter().skip(index - 1).step_by(count).collect())
    }
}
