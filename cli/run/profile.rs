//! Writes a run's profile to each place that `--profile` names.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde_json::{Map, Value, json};
use tickrv_sim::profile::{Detail, Profile};
use tickrv_sim::{Diagnostic, Result};

use crate::build::FIRMWARE;
use crate::files::{self, STDOUT};
use crate::{render, streams};

/// A larger file is not a source that anyone would read.
const LARGEST_SOURCE: u64 = 32 << 20;

#[derive(Clone, Copy)]
enum ProfileFormat {
    Terminal,
    Table,
    Folded,
    Callgrind,
    Lcov,
    Html,
}

#[derive(Clone)]
pub struct Destination {
    pub path: PathBuf,
    format: ProfileFormat,
}

impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = Path::new(text).file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let format = match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
            _ if text == STDOUT => ProfileFormat::Terminal,
            "txt" => ProfileFormat::Table,
            "folded" => ProfileFormat::Folded,
            "html" | "htm" => ProfileFormat::Html,
            "info" | "lcov" => ProfileFormat::Lcov,
            _ if name.contains("callgrind") => ProfileFormat::Callgrind,
            _ => {
                return Err("the name says the format: end it in .html, .folded, .callgrind, .info or .txt, or give -");
            }
        };
        Ok(Self { path: text.into(), format })
    }
}

pub fn write(
    profile: &Profile<'_>,
    destinations: &[Destination],
    is_quiet: bool,
    stdout_is_mid_line: bool,
) -> Result<()> {
    if !is_quiet && !destinations.iter().any(|it| matches!(it.format, ProfileFormat::Terminal)) {
        streams::tell(table(profile, Detail::Summary, "\n"));
    }
    // One that cannot be written must not cost the others.
    let written = destinations.iter().map(|Destination { path, format }| match format {
        ProfileFormat::Terminal => {
            files::print(&table(profile, Detail::Hottest, if stdout_is_mid_line { "\n" } else { "" }))
        }
        ProfileFormat::Table => files::write_with(path, |out| profile.write_table(out, Detail::Everything)),
        ProfileFormat::Folded => files::write_with(path, |out| profile.write_folded(out)),
        ProfileFormat::Callgrind => files::write_with(path, |out| profile.write_callgrind(out)),
        ProfileFormat::Lcov => files::write_with(path, |out| profile.write_lcov(out)),
        ProfileFormat::Html => files::write_with(path, |out| profile.write_html(out, &read_source)),
    });
    let written: Vec<Result<()>> = written.collect();
    if destinations.iter().any(|it| matches!(it.format, ProfileFormat::Lcov)) && !profile.has_lines() {
        let warning = Diagnostic::warning("the coverage is empty: the program has no source lines");
        render::print(&warning.with_note("build it with `-g`"));
    }
    written.into_iter().collect()
}

fn table(profile: &Profile<'_>, detail: Detail, start: &str) -> Vec<u8> {
    let mut text = Vec::from(start);
    profile.write_table(&mut text, detail).expect("a vector takes any bytes");
    text
}

/// The runtime's sources lie in no folder.
fn read_source(name: &str) -> Option<String> {
    let path = Path::new(name);
    let is_readable = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SOURCE);
    let embedded = || FIRMWARE.source_named(name).map(str::to_owned);
    is_readable.then(|| files::read_text(path).ok()).flatten().or_else(embedded)
}

pub fn to_json(profile: &Profile<'_>) -> Value {
    let functions = profile.rows.iter().map(|row| {
        json!({
            "name": profile.name(row.function),
            "self": row.own.cycles(),
            "inclusive": row.inclusive,
            "calls": row.calls,
            "instructions": row.own.count,
        })
    });
    let mix = profile.mix(false).into_iter().map(|(mnemonic, spent)| (mnemonic.to_owned(), spent.count.into()));
    json!({
        "functions": functions.collect::<Vec<_>>(),
        "mix": mix.collect::<Map<_, _>>(),
        "deepest_stack_bytes": profile.deepest_bytes,
        "deepest_stack_calls": profile.deepest_calls,
    })
}
