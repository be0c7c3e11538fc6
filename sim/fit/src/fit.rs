//! Finds a core file under which the probes' experiments take the cycles that they took on the RTL.
//!
//! A candidate is judged by running the probes in the simulator itself, so whatever is fitted is what a run will
//! count. The search has four steps: the shape of the pipeline, with each instruction's cycles and delay; the caches;
//! costs that depend on operands; and a last run of everything, to say what is left.

mod experiments;
mod formulas;
mod search;
mod settings;

use std::fmt::Write;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::Arch;
use tickrv_sim::{MachineFile, Program};

use self::experiments::Laboratory;
use crate::Trace;
use crate::probes::Subject;

/// How many unexplained experiments are listed.
const LISTED: usize = 12;

/// A probe, placed on its machine, and its trace.
pub struct Recording {
    pub name: String,
    pub program: Program,
    pub trace: Trace,
}

pub struct Fit {
    pub core_file: String,
    pub experiments: usize,
    pub unexplained: usize,
    /// The worst of those, a line each.
    pub listing: Vec<String>,
}

/// `name` is the core's.
pub fn fit(name: &str, board: MachineFile, recordings: Vec<Recording>) -> Result<Fit> {
    for subject in Subject::ALL.map(Subject::name) {
        if !recordings.iter().any(|recording| recording.name.starts_with(subject)) {
            let error = Diagnostic::error(format!("the probe {subject}.elf is missing"));
            return Err(error.with_note("`tickrv core probes` writes the probes"));
        }
    }
    let arch = recordings[0].program.arch().and_then(|arch| arch.parse::<Arch>().ok());
    let arch =
        arch.ok_or_else(|| Diagnostic::error("this is no probe: it names no ISA").in_file(&recordings[0].name))?;
    let laboratory = Laboratory::new(board, recordings)?;
    let mut settings = search::pipeline(&laboratory)?;
    search::caches(&laboratory, &mut settings)?;
    formulas::fit(&laboratory, &mut settings)?;

    let mut left = Vec::new();
    for subject in Subject::ALL {
        left.extend(laboratory.excesses(&settings, subject)?);
    }
    let experiments = left.len();
    left.retain(|(_, excess)| *excess != 0);
    let unexplained = left.len();
    left.sort_by_key(|(it, excess)| (std::cmp::Reverse(excess.abs() * 8 / it.body.len().max(1) as i64), it.body.len()));
    let mut listing: Vec<String> = Vec::new();
    for (experiment, excess) in left {
        let line = laboratory.describe(experiment, excess);
        if listing.len() < LISTED && !listing.contains(&line) {
            listing.push(line);
        }
    }
    let explained = experiments - unexplained;
    let mut text = format!(
        "# Fitted by `tickrv core fit`: it gives the RTL's cycles in {explained} of {experiments} experiments.\n"
    );
    listing.iter().for_each(|line| _ = writeln!(text, "#   {line}"));
    text += "# The probes do not time traps, fences, atomics, floats or misaligned accesses, nor find what the core refuses.\n";
    text += &settings.to_toml(name, &arch.without_versions().to_string(), &laboratory);
    Ok(Fit { core_file: text, experiments, unexplained, listing })
}
