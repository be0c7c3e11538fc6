//! The results of a suite for people, and as JSON.

use std::collections::HashMap;
use std::fmt::Write as _;

use serde_json::{Value, json};

use super::baseline;
use super::case::{Grade, Run, printable};
use super::forms::FORMAT;
use crate::streams;

/// How many of the last lines of a failed guest's output are shown.
const LAST_LINES: usize = 10;

pub fn count(runs: &[Run], grade: Grade) -> usize {
    runs.iter().filter(|run| run.verdict.grade == grade).count()
}

pub fn print_failures(runs: &[Run]) {
    for Run { case, verdict, .. } in runs.iter().filter(|run| run.verdict.is_bad()) {
        let mut text = format!("{} {}\n", mark(verdict.grade), case.title());
        text.extend(verdict.details().lines().map(|line| format!("    {line}\n")));
        for (stream, output) in [("stdout", &verdict.stdout), ("stderr", &verdict.stderr)] {
            let earlier = output.lines().count().saturating_sub(LAST_LINES);
            text.extend(output.lines().skip(earlier).map(|line| format!("    {stream}| {line}\n")));
        }
        streams::tell(printable(&text) + "\n");
    }
}

fn mark(grade: Grade) -> &'static str {
    match grade {
        Grade::Passed => "ok",
        Grade::Failed => "FAILED",
        Grade::Error => "ERROR",
        Grade::Skipped => "skipped",
    }
}

/// A row for each test, and a column for each core.
pub fn table(runs: &[Run]) -> String {
    let mut columns: HashMap<&str, usize> = HashMap::new();
    let mut heading = vec!["test".to_owned(), "result".to_owned()];
    for core in runs.iter().filter_map(Run::core) {
        columns.entry(core).or_insert_with(|| {
            heading.push(core.to_owned());
            heading.len() - 1
        });
    }
    let mut rows = vec![heading];
    for test in runs.chunk_by(|one, next| one.case.name == next.case.name) {
        let mut row = vec!["-".to_owned(); rows[0].len()];
        let has = |grade: &Grade| count(test, *grade) > 0;
        let worst = [Grade::Error, Grade::Failed, Grade::Skipped].into_iter().find(has).unwrap_or(Grade::Passed);
        (row[0], row[1]) = (test[0].case.name.clone(), mark(worst).to_owned());
        for run in test {
            if let Some(core) = run.core() {
                row[columns[core]] = cell(run);
            }
        }
        rows.push(row);
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(200);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let mut text = String::new();
    for row in &rows {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match column {
            0 | 1 => format!("{cell:width$}"),
            _ => format!("{cell:>width$}"),
        });
        let _ = writeln!(text, "{}", cells.collect::<Vec<_>>().join("  ").trim_end());
    }
    printable(&text)
}

/// The cycles come last, so that their digits line up.
fn cell(run: &Run) -> String {
    let Some(cycles) = run.cycles() else { return mark(run.verdict.grade).to_owned() };
    let change = run.baseline.filter(|&old| old != cycles).map(|old| format!("({}) ", baseline::change(old, cycles)));
    format!("{}{}{cycles}", if run.verdict.is_bad() { "! " } else { "" }, change.unwrap_or_default())
}

pub fn summary(runs: &[Run], has_baseline: bool) -> String {
    let mut text = format!("\n{} passed, {} failed", count(runs, Grade::Passed), count(runs, Grade::Failed));
    for (grade, words) in [(Grade::Error, "could not run"), (Grade::Skipped, "skipped after Ctrl-C")] {
        if count(runs, grade) > 0 {
            let _ = write!(text, ", {} {words}", count(runs, grade));
        }
    }
    if has_baseline {
        let orders = || runs.iter().filter_map(|run| Some(run.cycles()?.cmp(&run.baseline?)));
        let (slower, faster) = (orders().filter(|it| it.is_gt()).count(), orders().filter(|it| it.is_lt()).count());
        let new = runs.iter().filter(|run| run.cycles().is_some() && run.baseline.is_none()).count();
        let _ = write!(text, "; against the baseline, {slower} slower, {faster} faster and {new} new");
    }
    text + "\n"
}

pub fn json(runs: &[Run]) -> Value {
    let entry = |run: &Run| {
        let Run { case, verdict, baseline } = run;
        let mut entry = Value::Object(verdict.report.clone());
        entry["name"] = case.name.as_str().into();
        entry["core"] = run.core().into();
        entry["cycles"] = run.cycles().into();
        entry["baseline_cycles"] = (*baseline).into();
        entry["result"] = json!(verdict.grade);
        entry["problems"] = json!(verdict.problems);
        for (key, text) in [("stdout", &verdict.stdout), ("stderr", &verdict.stderr), ("messages", &verdict.messages)] {
            entry[key] = text.as_str().into();
        }
        entry
    };
    json!({
        "format": FORMAT,
        "passed": count(runs, Grade::Passed),
        "failed": count(runs, Grade::Failed),
        "errors": count(runs, Grade::Error),
        "skipped": count(runs, Grade::Skipped),
        "tests": runs.iter().map(entry).collect::<Vec<_>>(),
    })
}
