//! What is said once a guest has stopped: the short report, the values asked for, the JSON file and the exit status.

use std::fmt::Write as _;
use std::io;
use std::path::Path;

use serde_json::{Map, Value, json};
use tickrv_debug::profile::Recorder;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::Program;
use tickrv_machine::{Ending, Machine, Stop, exit_status};

use super::values::Print;
use super::{Options, Target, diagnosis};
use crate::status::{BAD_INPUT, CANNOT_GO_ON, CHECK_FAILED, CYCLE_LIMIT, INTERRUPTED, OUTPUT_CLOSED};
use crate::{files, render, streams};

/// A stopped machine, with all that it takes to report on it.
pub struct Finished {
    pub machine: Machine,
    pub program: Program,
    pub target: Target,
    pub stop: Stop,
    /// Further keys for the JSON report.
    pub json: Map<String, Value>,
    pub(super) options: Options,
    /// What a profile calls the program.
    pub(super) title: String,
    pub(super) recorder: Option<Box<Recorder>>,
    pub(super) stdout_is_mid_line: bool,
    pub(super) is_output_closed: bool,
}

/// One way of stopping, in each of the forms that a report needs.
pub struct Outcome {
    pub key: &'static str,
    pub words: String,
    pub status: u8,
}

impl Finished {
    pub fn read(&self, address: u32, length: u32) -> Option<&[u8]> {
        self.machine.read(address, length)
    }

    pub fn cycles(&self) -> u64 {
        self.machine.cycles()
    }

    pub fn instructions(&self) -> u64 {
        self.machine.instructions()
    }

    /// The guest's exit code, if it ended by its own choice.
    pub fn exit_code(&self) -> Option<i32> {
        match self.stop {
            Stop::Exited { code, .. } => Some(code),
            Stop::Idle { handling: None } if self.target.board.idle_is_end => Some(0),
            _ => None,
        }
    }

    pub fn succeeded(&self) -> bool {
        self.exit_code() == Some(0)
    }

    /// Prints and writes all that the options ask for, and gives the exit status.
    pub fn report(&self) -> Result<u8> {
        let outcome = self.outcome();
        let printed = self.print_values();
        let failures = self.failed_expectations()?;
        let diagnosis = if self.succeeded() && failures.is_empty() { None } else { diagnosis::of(self) };
        diagnosis.iter().for_each(render::print);
        if !self.options.quiet {
            streams::tell(self.summary(&outcome));
        }
        let profile = self.profile();
        let profiled = profile.as_ref().map_or(Ok(()), |profile| self.write_profile(profile));
        failures.iter().for_each(|failure| render::print(&Diagnostic::error(failure)));

        let lost_output = self.machine.host().console.failure().filter(|it| it.kind() != io::ErrorKind::BrokenPipe);
        let written = lost_output
            .map_or(printed.and(profiled), |it| Err(Diagnostic::io("write", Path::new("standard output"), it)));
        let status = match written {
            Err(_) => BAD_INPUT,
            Ok(()) if self.exit_code().is_some() && !failures.is_empty() => CHECK_FAILED,
            Ok(()) => outcome.status,
        };
        if let Some(path) = &self.options.json {
            let mut report = self.to_json(&outcome);
            report["diagnosis"] = diagnosis.iter().map(Diagnostic::to_string).collect();
            report["failed_expectations"] = failures.into();
            if let Some(profile) = &profile {
                report["profile"] = super::profile::to_json(profile);
            }
            files::write(path, format!("{report:#}\n").as_bytes())?;
        }
        written.map(|()| status)
    }

    pub fn outcome(&self) -> Outcome {
        let place = diagnosis::place(&self.program, self.machine.pc());
        let (key, words, status) = match self.stop {
            Stop::Exited { code, ending } => {
                ("exit", format!("exit code {code}, through {}", ending_names(ending).1), exit_status(code))
            }
            Stop::Idle { .. } if self.succeeded() => ("idle", format!("idle loop at {place}"), 0),
            Stop::Idle { .. } => ("hang", format!("hang in an idle loop at {place}"), CANNOT_GO_ON),
            Stop::Trapped(_) => ("trap", format!("trap at {place}"), CANNOT_GO_ON),
            Stop::Breakpoint => ("interrupted", format!("breakpoint at {place}"), INTERRUPTED),
            Stop::CycleLimit => ("cycle-limit", format!("cycle limit at {place}"), CYCLE_LIMIT),
            Stop::Interrupted if self.is_output_closed => {
                ("output-closed", format!("output closed at {place}"), OUTPUT_CLOSED)
            }
            Stop::Interrupted => ("interrupted", format!("interrupted at {place}"), INTERRUPTED),
        };
        Outcome { key, words, status }
    }

    fn bytes_of(&self, print: &Print) -> Result<&[u8]> {
        print.bytes(&self.program, self.machine.memory())
    }

    fn print_values(&self) -> Result<()> {
        if self.options.print.is_empty() {
            return Ok(());
        }
        let mut text = String::from(if self.stdout_is_mid_line { "\n" } else { "" });
        for print in &self.options.print {
            let _ = writeln!(text, "{} = {}", print.place, print.show(self.bytes_of(print)?));
        }
        files::print(text.as_bytes())
    }

    pub fn failed_expectations(&self) -> Result<Vec<String>> {
        let verdicts = self.options.expect.iter().map(|it| self.bytes_of(&it.print).map(|bytes| it.failure(bytes)));
        verdicts.filter_map(Result::transpose).collect()
    }

    fn cpi(&self) -> Option<f64> {
        (self.instructions() > 0).then(|| self.cycles() as f64 / self.instructions() as f64)
    }

    fn seconds(&self) -> f64 {
        self.cycles() as f64 / self.target.board.clock_hz as f64
    }

    /// The extensions that the run used and the core lacks.
    fn estimated(&self) -> Vec<&str> {
        let lacking = self.machine.extensions_used().without(self.target.core_extensions);
        lacking.iter().map(|id| self.target.isa.extensions[usize::from(id)].name.as_str()).collect()
    }

    fn breakdown(&self) -> Option<Vec<(&'static str, u64)>> {
        let parts = self.machine.breakdown()?;
        Some(parts.into_iter().map(|(cause, cycles)| (cause.name(), cycles)).collect())
    }

    fn summary(&self, outcome: &Outcome) -> String {
        let Target { board, core, .. } = &self.target;
        let mut rows = vec![
            ("stopped", outcome.words.clone()),
            ("machine", format!("{}, core {}", board.name, core.name)),
            ("instructions", self.instructions().to_string()),
            ("cycles", self.cycles().to_string()),
        ];
        let parts = self.breakdown().filter(|_| self.options.breakdown).unwrap_or_default();
        let width = self.cycles().to_string().len();
        for (cause, cycles) in parts.into_iter().filter(|&(_, cycles)| cycles > 0) {
            let share = 100.0 * cycles as f64 / self.cycles() as f64;
            rows.push(("", format!("{cycles:width$} {share:5.1}% {cause}")));
        }
        rows.extend(self.cpi().map(|cpi| ("CPI", format!("{cpi:.3}"))));
        let (time, clock) = (with_prefix(self.seconds()), with_prefix(board.clock_hz as f64));
        rows.push(("time", format!("{time}s at {clock}Hz")));
        let estimated = self.estimated();
        if !estimated.is_empty() {
            let names = estimated.into_iter().map(diagnosis::capitalised).collect::<Vec<_>>().join(", ");
            rows.push(("note", format!("{} lacks {names}: the costs of those instructions are estimates", core.name)));
        }
        if let Some(name) = self.machine.host().refused_file() {
            rows.push((
                "note",
                format!("the guest was refused the file {name:?}; `--allow-dir` says what it may open"),
            ));
        }
        rows.into_iter().map(|(label, text)| format!("{label:13} {text}\n")).collect()
    }

    pub fn to_json(&self, outcome: &Outcome) -> Value {
        let mut report = json!({
            "stop": outcome.key,
            "exit_code": self.exit_code(),
            "pc": self.machine.pc(),
            "instructions": self.instructions(),
            "cycles": self.cycles(),
            "cpi": self.cpi(),
            "clock_hz": self.target.board.clock_hz,
            "seconds": self.seconds(),
            "machine": self.target.board.name,
            "core": self.target.core.name,
            "estimated_extensions": self.estimated(),
        });
        match self.stop {
            Stop::Exited { ending, .. } => report["ending"] = ending_names(ending).0.into(),
            Stop::Trapped(trap) | Stop::Idle { handling: Some(trap) } => {
                report["trap"] = json!({ "cause": trap.cause, "pc": trap.pc, "value": trap.value });
            }
            _ => {}
        }
        if let Some(parts) = self.breakdown() {
            report["breakdown"] = parts.into_iter().collect();
        }
        self.json.iter().for_each(|(key, value)| report[key] = value.clone());
        report
    }
}

/// For JSON, and for people.
fn ending_names(ending: Ending) -> (&'static str, &'static str) {
    match ending {
        Ending::Htif => ("htif", "HTIF (tohost)"),
        Ending::Semihosting => ("semihosting", "semihosting"),
        Ending::SystemCall => ("ecall", "ecall"),
        Ending::Device => ("device", "the finisher device"),
    }
}

/// Up to three decimals, a space and an SI prefix, for the unit to follow.
fn with_prefix(value: f64) -> String {
    const PREFIXES: [(f64, &str); 6] = [(1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""), (1e-3, "m"), (1e-6, "µ")];
    let (scale, prefix) = PREFIXES.into_iter().find(|&(scale, _)| value >= scale).unwrap_or((1e-9, "n"));
    format!("{} {prefix}", (value / scale * 1e3).round() / 1e3)
}
