//! `tickrv test`: runs the tests of a manifest on all host cores, and reports on them.

mod baseline;
mod case;
mod checks;
mod forms;
mod junit;
mod manifest;
mod pool;
mod report;
mod selection;
mod steps;
pub mod worker;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_sim::PlatformSpec;

use crate::run::EngineName;
use crate::{files, render, status};
use baseline::Baseline;
use case::{Case, Grade, Run};
use manifest::Manifest;
use selection::Selection;

/// Run a regression suite, and print a table of cycles for each program and core
#[derive(clap::Args)]
pub struct Args {
    /// A TOML file that lists the tests; the paths in it start from its folder
    manifest: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Name the tests, and run nothing
    #[arg(long, conflicts_with_all = ["junit", "json", "save_baseline"])]
    list: bool,
    /// How many tests run at once [default: one for each host core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// How to execute; results and counts never differ
    #[arg(long, value_enum, default_value_t)]
    engine: EngineName,
    /// Fail a test that takes more cycles than it does in this file. May be repeated
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
    /// How much slower than the baseline a test may be, such as 0.5%
    #[arg(long, value_name = "PERCENT", default_value = "0", requires = "baseline")]
    #[arg(value_parser = baseline::parse_percentage)]
    tolerance: f64,
    /// Record the cycles of the tests that pass their own checks; the file's other entries stay
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// No table and no progress bar; failures are still printed
    #[arg(short, long)]
    quiet: bool,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let manifest = Manifest::read(&args.manifest)?;
    args.check_outputs(&manifest)?;
    let baseline = Baseline::read_all(&args.baseline)?;
    let tests =
        args.selection.of(manifest.tests).map_err(|error| error.in_file(args.manifest.display().to_string()))?;
    let cases: Vec<Case> = tests.into_iter().flatten().collect();
    if args.list {
        files::print(cases.iter().map(|case| case.title() + "\n").collect::<String>().as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }

    let jobs = args.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let verdicts = pool::run(&cases, &manifest.folder, args.engine, jobs, !args.quiet)?;
    let mut runs: Vec<Run> = cases.into_iter().zip(verdicts).map(Run::new).collect();
    let measured = Baseline::of(&runs);
    runs.iter_mut().for_each(|run| baseline.judge(run, args.tolerance));

    report::print_failures(&runs);
    let table = || report::table(&runs) + &report::summary(&runs, !args.baseline.is_empty());
    // One output that cannot be written does not cost the others.
    let written = [
        args.junit.as_deref().map(|path| files::write_with(path, |out| junit::write(&manifest.name, &runs, out))),
        args.json.as_deref().map(|path| files::write(path, format!("{:#}\n", report::json(&runs)).as_bytes())),
        args.save_baseline.as_deref().map(|path| measured.save_into(path)),
        (!args.quiet).then(|| files::print(table().as_bytes())),
    ];
    if let Some(error) = written.into_iter().flatten().filter_map(Result::err).reduce(Diagnostic::with) {
        return Err(error);
    }
    if !args.baseline.is_empty() && !measured.is_empty() && runs.iter().all(|run| run.baseline.is_none()) {
        render::print(&Diagnostic::warning("none of these tests is in the baseline, so nothing was compared"));
    }
    let has = |grade: Grade| runs.iter().any(|run| run.verdict.grade == grade);
    Ok(ExitCode::from(if has(Grade::Skipped) {
        status::INTERRUPTED
    } else {
        u8::from(has(Grade::Failed) || has(Grade::Error))
    }))
}

impl Args {
    /// Refuses, before a long run, an output that could not be written or would destroy something.
    fn check_outputs(&self, manifest: &Manifest) -> Result<()> {
        let outputs = [&self.junit, &self.json, &self.save_baseline].into_iter().flatten();
        let outputs: Vec<&Path> = outputs.map(PathBuf::as_path).collect();
        if outputs.is_empty() {
            return Ok(());
        }
        let named = manifest.tests.iter().flatten().flat_map(Case::inputs).map(|path| manifest.folder.join(path));
        let platforms: BTreeSet<_> = manifest.tests.iter().flatten().map(|case| [&case.machine, &case.core]).collect();
        let described = platforms.into_iter().flat_map(|names| {
            // A built-in name becomes that of a file which is not there.
            let [machine, core] = names.map(|name| Some(manifest.folder.join(name.as_ref()?).display().to_string()));
            PlatformSpec { machine, core, ..PlatformSpec::default() }.files()
        });
        let named: Vec<PathBuf> = named.chain(described).collect();
        let inputs: Vec<&Path> = named.iter().chain([&self.manifest]).map(PathBuf::as_path).collect();
        files::check_outputs(&outputs, &inputs)?;
        self.junit.iter().chain(&self.json).try_for_each(|report| files::check_distinct(report, &self.baseline))?;
        self.save_baseline.iter().try_for_each(|path| Baseline::read_if_any(path).map(drop))
    }
}
