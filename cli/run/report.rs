//! What is said once a guest has stopped: the short report, the values asked for, the JSON file and the exit status.

use std::fmt::Write as _;
use std::io;
use std::path::Path;

use serde_json::{Map, Value};
use tickrv_sim::extensions::display_name;
use tickrv_sim::profile::Recording;
use tickrv_sim::{Diagnostic, Platform, Result, Simulator, cause};

use super::options::Options;
use super::outcome::{self, RunOutcome};
use super::profile;
use crate::status::{BAD_INPUT, CHECK_FAILED};
use crate::{files, render, streams};

/// A simulator that has stopped, with all that it takes to report on it.
pub struct Finished<'a> {
    pub simulator: Simulator,
    pub outcome: RunOutcome,
    /// Further keys for the JSON report.
    pub json: Map<String, Value>,
    pub(super) options: &'a Options,
    /// What a profile calls the program.
    pub(super) title: String,
    /// The text of `--until`, if it was not shown.
    pub(super) unseen: Option<&'a str>,
    pub(super) recording: Option<Recording>,
    pub(super) stdout_is_mid_line: bool,
}

impl Finished<'_> {
    /// Prints and writes all that the options ask for, and gives the exit status.
    pub fn report(&self) -> Result<u8> {
        let Self { simulator, outcome, options, .. } = self;
        let printed = self.print_values();
        let failures = options.expect.iter().filter_map(|expectation| simulator.check(expectation).transpose());
        let mut failures = failures.collect::<Result<Vec<String>>>()?;
        failures.extend(self.unseen.map(|text| format!("the console never showed {text:?}")));
        let diagnosis = match outcome.status {
            0 if failures.is_empty() => simulator.diagnose_success(outcome.stop),
            _ => simulator.diagnose(outcome.stop),
        };
        diagnosis.iter().for_each(render::print);
        if !options.quiet {
            streams::tell(self.summary());
        }
        let profile = self.recording.as_ref().map(|recording| simulator.profile(recording, &self.title));
        let profiled = profile.as_ref().map_or(Ok(()), |profile| {
            profile::write(profile, &options.inspection.profile, options.quiet, self.stdout_is_mid_line)
        });
        failures.iter().for_each(|failure| render::print(&Diagnostic::error(failure)));

        let lost_output =
            simulator.machine.host().console.failure().filter(|it| it.kind() != io::ErrorKind::BrokenPipe);
        let written = lost_output
            .map_or(printed.and(profiled), |it| Err(Diagnostic::io("write", Path::new("standard output"), it)));
        let has_ended = outcome.exit_code.is_some() || outcome.status == 0;
        let status = match written {
            Err(_) => BAD_INPUT,
            Ok(()) if has_ended && !failures.is_empty() => CHECK_FAILED,
            Ok(()) => outcome.status,
        };
        if let Some(path) = &options.json {
            let mut report = outcome.to_json(simulator);
            self.json.iter().for_each(|(key, value)| report[key] = value.clone());
            report["diagnosis"] = diagnosis.iter().map(Diagnostic::to_string).collect();
            report["failed_expectations"] = failures.into();
            if let Some(profile) = &profile {
                report["profile"] = profile::to_json(profile);
            }
            files::write(path, format!("{report:#}\n").as_bytes())?;
        }
        written.map(|()| status)
    }

    fn print_values(&self) -> Result<()> {
        if self.options.print.is_empty() {
            return Ok(());
        }
        let mut text = String::from(if self.stdout_is_mid_line { "\n" } else { "" });
        for query in &self.options.print {
            let _ = writeln!(text, "{} = {}", query.place, self.simulator.show(query)?);
        }
        files::print(text.as_bytes())
    }

    fn summary(&self) -> String {
        let (machine, Platform { board, core, .. }) = (&self.simulator.machine, self.simulator.platform());
        let mut rows = vec![
            ("stopped", self.outcome.words.clone()),
            ("machine", format!("{}, core {}", board.name, core.name)),
            ("instructions", machine.instructions().to_string()),
            ("cycles", machine.cycles().to_string()),
        ];
        let parts = machine.breakdown().filter(|_| self.options.breakdown).into_iter().flatten();
        let width = machine.cycles().to_string().len();
        for (cause, cycles) in parts.filter(|&(_, cycles)| cycles > 0) {
            let share = 100.0 * cycles as f64 / machine.cycles() as f64;
            rows.push(("", format!("{cycles:width$} {share:5.1}% {}", cause.name())));
        }
        rows.extend(outcome::cpi(machine).map(|cpi| ("CPI", format!("{cpi:.3}"))));
        let (time, clock) = (with_prefix(outcome::seconds(machine)), with_prefix(board.clock_hz as f64));
        rows.push(("time", format!("{time}s at {clock}Hz")));
        if let Some((first, _)) = machine.first_exception() {
            let (name, place) = (cause::name(first.cause), self.simulator.describe(first.pc));
            rows.push((
                "exceptions",
                format!("{} went to the guest's handler; first, {name} at {place}", machine.exceptions()),
            ));
        }
        rows.extend((machine.resets() > 0).then(|| ("resets", machine.resets().to_string())));
        let estimated = self.simulator.estimated_extensions();
        if !estimated.is_empty() {
            let names = estimated.into_iter().map(display_name).collect::<Vec<_>>().join(", ");
            rows.push(("note", format!("{} lacks {names}: the costs of those instructions are estimates", core.name)));
        }
        if let Some(name) = machine.host().refused_file() {
            rows.push((
                "note",
                format!("the guest was refused the file {name:?}; `--allow-dir` says what it may open"),
            ));
        }
        rows.into_iter().map(|(label, text)| format!("{label:13} {text}\n")).collect()
    }
}

/// Up to three decimals, a space and an SI prefix, for the unit to follow.
fn with_prefix(value: f64) -> String {
    const PREFIXES: [(f64, &str); 6] = [(1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""), (1e-3, "m"), (1e-6, "µ")];
    let (scale, prefix) = PREFIXES.into_iter().find(|&(scale, _)| value >= scale).unwrap_or((1e-9, "n"));
    format!("{} {prefix}", (value / scale * 1e3).round() / 1e3)
}
