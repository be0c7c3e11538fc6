//! A line for each instruction: Spike's commit log, a trace for people, and the comparison of two logs.

mod commits;
pub mod diff;
pub mod log;
mod readable;
mod spool;

use std::ops::Range;

use tickrv_isa::register::{RA, SP};
use tickrv_machine::{Machine, Retired, Stop};

use crate::Runner;
use crate::code::StaticInstruction;
pub use commits::write_commit;
pub use readable::Readable;
pub use spool::Spool;

const MRET: u32 = 0x3020_0073;

/// The part of a run to trace. All the rest runs at full speed.
pub struct Scope {
    /// Only from arrival at one of these addresses until that function returns; or, if there are none, everywhere.
    pub functions: Vec<u32>,
    /// Only instructions that begin in these cycles.
    pub cycles: Range<u64>,
}

/// Runs the guest to its end, and gives `sink` each instruction and interrupt in scope. If that gives false, the
/// run is interrupted.
pub fn run(
    scope: &Scope,
    machine: &mut Machine,
    engine: Runner<'_>,
    max_cycles: u64,
    mut sink: impl FnMut(&Retired) -> bool,
) -> Stop {
    let end = scope.cycles.end.min(max_cycles);
    let mut stop = engine(machine, scope.cycles.start.min(end));
    if stop == Stop::CycleLimit && scope.functions.is_empty() {
        stop = follow(machine, end, &mut sink, |_, _| false).unwrap_or(stop);
    } else if stop == Stop::CycleLimit {
        machine.set_breakpoints(scope.functions.iter().copied());
        stop = loop {
            let stop = engine(machine, end);
            if stop != Stop::Breakpoint || !scope.functions.contains(&machine.pc()) {
                break stop;
            }
            let mut call = Call { return_to: machine.register(RA), sp: machine.register(SP), handlers: 0 };
            if let Some(stop) = follow(machine, end, &mut sink, |machine, last| call.ends_with(machine, last)) {
                break stop;
            }
        };
        machine.set_breakpoints([]);
    }
    if stop == Stop::CycleLimit { engine(machine, max_cycles) } else { stop }
}

/// Steps until the run stops, or with None until `is_done`.
fn follow(
    machine: &mut Machine,
    end: u64,
    sink: &mut impl FnMut(&Retired) -> bool,
    mut is_done: impl FnMut(&Machine, &Retired) -> bool,
) -> Option<Stop> {
    let mut retired = Retired::default();
    loop {
        if let Err(stop) = machine.step_into(end, &mut retired) {
            return Some(stop);
        } else if !sink(&retired) {
            machine.end_run();
            return Some(Stop::Interrupted);
        } else if is_done(machine, &retired) {
            return None;
        }
    }
}

/// A call that is being traced.
struct Call {
    return_to: u32,
    sp: u32,
    /// The traps that have cut in and not yet returned.
    handlers: u32,
}

impl Call {
    fn ends_with(&mut self, machine: &Machine, last: &Retired) -> bool {
        let sp = machine.register(SP);
        if last.trap.is_some() {
            self.handlers += 1;
            return false;
        } else if last.bits == MRET {
            let is_own = self.handlers == 0;
            self.handlers = self.handlers.saturating_sub(1);
            return is_own;
        }
        // `longjmp` returns to somewhere else, on a stack that is above this call's.
        let is_return = || StaticInstruction::decode(machine.isa(), last.bits, last.pc).is_some_and(|it| it.is_return);
        let has_jumped = last.next_pc != last.pc.wrapping_add(last.length.into());
        let has_left = last.next_pc == self.return_to || sp > self.sp && self.sp != 0 && has_jumped && is_return();
        self.handlers == 0 && sp >= self.sp && has_left
    }
}
