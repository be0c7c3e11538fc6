//! Saved cycle counts, and the comparison with them.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tickrv_diagnostic::{Diagnostic, Result};

use super::case::{Grade, Run};
use super::forms::{Document, FORMAT};
use crate::files;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: Option<u32>,
    /// By test, then by core.
    #[serde(default)]
    cycles: BTreeMap<String, BTreeMap<String, u64>>,
}

impl Baseline {
    pub fn of(runs: &[Run]) -> Self {
        let mut baseline = Self::default();
        for run in runs.iter().filter(|run| run.verdict.grade == Grade::Passed) {
            if let (Some(core), Some(cycles)) = (run.core(), run.cycles()) {
                baseline.cycles.entry(run.case.name.clone()).or_default().insert(core.to_owned(), cycles);
            }
        }
        baseline
    }

    /// Where files disagree, the last wins.
    pub fn read_all(paths: &[PathBuf]) -> Result<Self> {
        paths.iter().try_fold(Self::default(), |all, path| Ok(all.updated(&Self::read(path)?)))
    }

    pub fn read_if_any(path: &Path) -> Result<Self> {
        if path.is_file() { Self::read(path) } else { Ok(Self::default()) }
    }

    fn read(path: &Path) -> Result<Self> {
        let baseline = Document::read(path).and_then(|document| document.parse("baseline"));
        baseline.map_err(|error| error.with_note("a baseline is a file that `--save-baseline` wrote"))
    }

    pub fn is_empty(&self) -> bool {
        self.cycles.is_empty()
    }

    fn updated(mut self, newer: &Self) -> Self {
        for (test, cores) in &newer.cycles {
            self.cycles.entry(test.clone()).or_default().extend(cores.clone());
        }
        self
    }

    /// What the file holds for other tests stays, so that a shard, a filter or a failure loses nothing.
    pub fn save_into(&self, path: &Path) -> Result<()> {
        // Shards may finish together. The file is replaced by renaming, so the lock is on its folder.
        let target = path.canonicalize().unwrap_or_else(|_| Path::new(".").join(path));
        let _lock = target.parent().map(|folder| File::open(folder).and_then(|folder| folder.lock().map(|()| folder)));
        let whole = Self { format: Some(FORMAT), ..Self::read_if_any(path)?.updated(self) };
        let text = toml::to_string(&whole).map_err(|error| Diagnostic::error(error.to_string()))?;
        files::write(path, text.as_bytes())
    }

    /// Fails a run that has become slower by more than `tolerance` percent.
    pub fn judge(&self, run: &mut Run, tolerance: f64) {
        run.baseline = run.core().and_then(|core| self.cycles.get(&run.case.name)?.get(core).copied());
        let (Some(old), Some(new)) = (run.baseline, run.cycles()) else { return };
        if run.verdict.grade == Grade::Passed && new.saturating_sub(old) as f64 * 100.0 > old as f64 * tolerance {
            run.verdict.grade = Grade::Failed;
            let (excess, change) = (new - old, change(old, new));
            run.verdict.problems.push(format!("{new} cycles are {excess} more than the baseline's {old} ({change})"));
        }
    }
}

/// In percent, or in cycles where that would round to nothing.
pub fn change(old: u64, new: u64) -> String {
    let difference = i128::from(new) - i128::from(old);
    match 100.0 * difference as f64 / old as f64 {
        percent if percent.is_finite() && percent.abs() >= 0.01 => format!("{percent:+.2}%"),
        _ => format!("{difference:+}"),
    }
}

pub fn parse_percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    percent.filter(|percent| (0.0..=1e9).contains(percent)).ok_or("a tolerance is a percentage, such as 0.5%")
}
