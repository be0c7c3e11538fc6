//! What `tickrv nbody` adds to the report of a run.

use serde_json::{Value, json};
use tickrv_diagnostic::Diagnostic;
use tickrv_models::{Check, Reference, Worst};

use super::job::{Job, Results};

/// A drift above this gets advice.
const LARGE_DRIFT: f64 = 1e-3;

pub struct Report<'a> {
    pub job: &'a Job<'a>,
    pub reference: &'a Reference,
    pub results: &'a Results,
    pub check: Check,
}

impl Report<'_> {
    /// Times, with the change of the total energy, relative to its first value.
    pub fn drift(&self) -> Vec<(f64, f64)> {
        let first = self.results.energies.first().map_or(0.0, |&(_, energy)| energy);
        // A system that is only just bound has no total to compare with.
        let parts = self.reference.kinetic_energy - self.reference.potential_energy;
        let size = if first.abs() > 1e-3 * parts { first.abs() } else { parts.max(f64::MIN_POSITIVE) };
        self.results.energies.iter().map(|&(time, energy)| (time, (energy - first) / size)).collect()
    }

    /// The drift at the end, and its largest size; none without steps.
    fn drift_figures(&self) -> Option<(f64, f64)> {
        let drift = self.drift();
        Some((drift.last()?.1, drift.iter().map(|(_, change)| change.abs()).max_by(f64::total_cmp)?))
    }

    fn number(&self, value: f64) -> String {
        self.job.model.precision.shortest(value)
    }

    fn errors(&self) -> [(&'static str, Worst); 2] {
        [("accelerations", self.check.accelerations), ("potentials", self.check.potentials)]
    }

    fn expectation(&self) -> String {
        let Check { is_standard, expected_energy, energy_tolerance, .. } = self.check;
        let source = if is_standard { "" } else { "the host's " };
        format!("{source}{} within {energy_tolerance:.1e}", self.number(expected_energy))
    }

    pub fn summary(&self) -> String {
        let Job { model, softening, steps, time_step } = *self.job;
        let units = match softening > 0.0 {
            true => format!("softened by {}", self.number(softening)),
            false if self.check.is_standard => "in standard units".to_owned(),
            false => format!("not in standard units (total mass {})", self.number(self.reference.mass)),
        };
        let count = model.bodies.len();
        let bodies = if count == 1 { "body" } else { "bodies" };
        let mut rows = vec![("model", format!("{}: {count} {bodies}, {units}", model.name))];
        for (name, worst) in self.errors() {
            rows.push((name, format!("off by at most {:.1e}; {:.1e} allowed", worst.error, self.check.tolerance)));
        }
        let energy = self.number(self.results.field.potential_energy);
        rows.push(("energy", format!("potential energy {energy}; expected {}", self.expectation())));
        if let Some((last, largest)) = self.drift_figures() {
            let steps = format!("{steps} step{} of {}", if steps == 1 { "" } else { "s" }, self.number(time_step));
            rows.push(("drift", format!("{last:.1e} of the total energy after {steps}; at most {largest:.1e}")));
            if largest > LARGE_DRIFT {
                rows.push(("", "a shorter `--time-step`, or `--softening`, would reduce it".to_owned()));
            }
        }
        rows.push(("check", if self.failures().is_empty() { "passed" } else { "FAILED" }.to_owned()));
        rows.into_iter().map(|(label, text)| format!("{label:<13} {text}\n")).collect()
    }

    pub fn failures(&self) -> Vec<Diagnostic> {
        let mut failures = Vec::new();
        for (name, Worst { body, error, failures: count }) in self.errors() {
            if count > 0 {
                let (all, body) = (self.job.model.bodies.len(), body + 1);
                let worst =
                    if error.is_finite() { format!("is off by {error:.1e}") } else { "is not finite".to_owned() };
                failures.push(format!("{count} of {all} {name} differ from the host's; that of body {body} {worst}"));
            }
        }
        if !self.check.energy_holds {
            let energy = self.number(self.results.field.potential_energy);
            failures.push(format!("the potential energy is {energy}, not {}", self.expectation()));
        }
        if let Some((time, _)) = self.results.energies.iter().find(|(_, energy)| !energy.is_finite()) {
            failures.push(format!("the total energy is no longer finite at time {}", self.number(*time)));
        }
        failures.into_iter().map(Diagnostic::error).collect()
    }

    pub fn json(&self) -> impl Iterator<Item = (String, Value)> {
        let drift = self.drift_figures();
        let entries = [
            ("bodies", json!(self.job.model.bodies.len())),
            ("precision", json!(self.job.model.precision.to_string())),
            ("softening", json!(self.job.softening)),
            ("standard_units", json!(self.check.is_standard)),
            ("potential_energy", json!(self.results.field.potential_energy)),
            ("host_potential_energy", json!(self.reference.potential_energy)),
            ("energy_tolerance", json!(self.check.energy_tolerance)),
            ("acceleration_error", json!(self.check.accelerations.error)),
            ("potential_error", json!(self.check.potentials.error)),
            ("tolerance", json!(self.check.tolerance)),
            ("steps", json!(self.job.steps)),
            ("energy_drift", json!(drift.map(|(last, _)| last))),
            ("largest_energy_drift", json!(drift.map(|(_, largest)| largest))),
            ("passed", json!(self.failures().is_empty())),
        ];
        entries.into_iter().map(|(key, value)| (key.to_owned(), value))
    }
}
