//! How a run ended, as `run`, `nbody` and `test` all report it.

use serde_json::{Value, json};
use tickrv_sim::{Ending, Machine, Platform, Simulator, Stop, Trap, exit_status};

use crate::status::{CANNOT_GO_ON, CYCLE_LIMIT, INTERRUPTED, OUTPUT_CLOSED};

/// One way of stopping, in each of the forms that a report needs.
pub struct RunOutcome {
    pub stop: Stop,
    /// The guest's, if it ended by its own choice.
    pub exit_code: Option<i32>,
    pub key: &'static str,
    pub words: String,
    pub status: u8,
}

impl RunOutcome {
    pub fn of(simulator: &Simulator, stop: Stop) -> Self {
        let (place, exit_code) = (simulator.describe(simulator.machine.pc()), simulator.exit_code(stop));
        let (key, words, status) = match stop {
            Stop::Exited { code, ending } => {
                ("exit", format!("exit code {code}, through {}", ending_names(ending).1), exit_status(code))
            }
            Stop::Idle { .. } if exit_code.is_some() => ("idle", format!("idle loop at {place}"), 0),
            Stop::Idle { .. } => ("hang", format!("hang in an idle loop at {place}"), CANNOT_GO_ON),
            Stop::Trapped(_) => ("trap", format!("trap at {place}"), CANNOT_GO_ON),
            Stop::Breakpoint => ("interrupted", format!("breakpoint at {place}"), INTERRUPTED),
            Stop::CycleLimit => ("cycle-limit", format!("cycle limit at {place}"), CYCLE_LIMIT),
            Stop::Interrupted => ("interrupted", format!("interrupted at {place}"), INTERRUPTED),
        };
        Self { stop, exit_code, key, words, status }
    }

    /// The run was stopped where the user wanted it to be.
    pub fn as_asked(simulator: &Simulator, key: &'static str, why: &str) -> Self {
        let words = format!("{why}, at {}", simulator.describe(simulator.machine.pc()));
        Self { stop: Stop::Interrupted, exit_code: None, key, words, status: 0 }
    }

    pub fn output_closed(simulator: &Simulator) -> Self {
        let words = format!("output closed at {}", simulator.describe(simulator.machine.pc()));
        Self { stop: Stop::Interrupted, exit_code: None, key: "output-closed", words, status: OUTPUT_CLOSED }
    }

    pub fn to_json(&self, simulator: &Simulator) -> Value {
        let (machine, Platform { board, core, .. }) = (&simulator.machine, simulator.platform());
        let mut report = json!({
            "stop": self.key,
            "exit_code": self.exit_code,
            "pc": machine.pc(),
            "instructions": machine.instructions(),
            "cycles": machine.cycles(),
            "cpi": cpi(machine),
            "clock_hz": board.clock_hz,
            "seconds": seconds(machine),
            "machine": board.name,
            "core": core.name,
            "estimated_extensions": simulator.estimated_extensions(),
        });
        match self.stop {
            Stop::Exited { ending, .. } => report["ending"] = ending_names(ending).0.into(),
            Stop::Trapped(trap) | Stop::Idle { handling: Some(trap) } => {
                report["trap"] = trap_json(trap);
            }
            _ => {}
        }
        if let Some((first, _)) = machine.first_exception() {
            report["exceptions"] = json!({ "count": machine.exceptions(), "first": trap_json(first) });
        }
        if let Some(parts) = machine.breakdown() {
            report["breakdown"] = parts.into_iter().map(|(cause, cycles)| (cause.name(), cycles)).collect();
        }
        report
    }
}

fn trap_json(trap: Trap) -> Value {
    json!({ "cause": trap.cause, "pc": trap.pc, "value": trap.value })
}

pub fn cpi(machine: &Machine) -> Option<f64> {
    (machine.instructions() > 0).then(|| machine.cycles() as f64 / machine.instructions() as f64)
}

pub fn seconds(machine: &Machine) -> f64 {
    machine.cycles() as f64 / machine.board().clock_hz as f64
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
