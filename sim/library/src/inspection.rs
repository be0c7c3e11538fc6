//! Profiles, traces, backtraces and GDB. None changes a run's result or counts.

use tickrv_debug::profile::{ProfileRecorder, stack_top};
use tickrv_diagnostic::Result;
use tickrv_machine::{Retired, Stop};

use crate::simulator::Simulator;

/// Exact profiles: see [`Simulator::start_profile`].
pub mod profile {
    pub use tickrv_debug::profile::{Detail, Profile, Row, Spent};

    /// What a profile is made from.
    pub struct Recording(pub(super) Box<super::ProfileRecorder>);
}

/// Spike's commit log, a trace for people, and the comparison of two logs: see [`Simulator::trace`].
pub mod trace {
    pub use tickrv_debug::trace::{Readable, Scope, Spool, diff, log, write_commit};
}

/// GDB's remote protocol: see [`Simulator::serve_gdb`].
pub mod gdb {
    pub use tickrv_debug::gdb::{Listener, Session};
}

/// The calls that led to where a machine has stopped.
pub mod backtrace {
    use tickrv_image::Program;
    use tickrv_machine::Stop;

    use crate::machine::Machine;

    /// One line for each call, the innermost first. It begins at the trap, if `stop` has one.
    pub fn lines(machine: &Machine, program: &Program, stop: Stop) -> Vec<String> {
        tickrv_debug::backtrace::lines(&machine.inner, program, stop)
    }
}

impl Simulator {
    /// Records every cycle from here on. Call it before the first run.
    pub fn start_profile(&mut self) {
        let functions = self.functions().clone();
        ProfileRecorder::attach(&mut self.machine.inner, functions);
    }

    /// Call it after the last run. None if no profile was started.
    pub fn stop_profile(&mut self) -> Option<profile::Recording> {
        ProfileRecorder::detach(&mut self.machine.inner).map(profile::Recording)
    }

    /// Adds up a recording of this simulator. `title` is what the outputs call the program.
    pub fn profile<'a>(&'a self, recording: &'a profile::Recording, title: &str) -> profile::Profile<'a> {
        let top = self.spare_machine().and_then(stack_top);
        profile::Profile::new(title, &recording.0, &self.machine.inner, &self.program, top)
    }

    /// As [`Self::run`], and gives `sink` each instruction and interrupt in `scope`. If that gives false, the run is
    /// interrupted.
    pub fn trace(&mut self, scope: &trace::Scope, max_cycles: u64, sink: impl FnMut(&Retired) -> bool) -> Stop {
        let (machine, mut run) = self.machine.with_engine(self.engine);
        tickrv_debug::trace::run(scope, machine, &mut run, max_cycles, sink)
    }

    /// Waits for GDB, and does as it asks. If it detaches, the guest runs on to its end. If it kills the guest or goes
    /// away, the run counts as interrupted. It replaces the machine's poll function.
    pub fn serve_gdb(&mut self, session: gdb::Session<'_>) -> Result<Stop> {
        let (machine, mut run) = self.machine.with_engine(self.engine);
        tickrv_debug::gdb::serve(session, machine, &mut run)
    }
}
