//! Connects a simulator with the user, and runs it until it stops.

use std::ffi::OsString;
use std::path::Path;

use serde_json::{Map, Value, json};
use tickrv_sim::{AllowedFolder, Guest, JitStatistics, OutputWatcher, Platform, Program, Result, Simulator, Stop};

use super::inspection;
use super::options::Options;
use super::outcome::RunOutcome;
use super::report::Finished;
use super::terminal::Terminal;
use crate::keyboard::Typing;
use crate::{build, interrupt, render};

/// A run that is ready to begin.
pub struct PreparedRun<'a> {
    pub simulator: Simulator,
    options: &'a Options,
    terminal: Terminal,
    title: String,
    /// Whether tickrv built the program, so that the user has no file of it.
    is_built: bool,
}

impl<'a> PreparedRun<'a> {
    /// `arguments` begin with the program's name, unless it is the gravity firmware.
    pub fn new(
        options: &'a Options,
        platform: Platform,
        program: Program,
        arguments: Vec<OsString>,
        folder: Option<AllowedFolder>,
    ) -> Result<Self> {
        let terminal = Terminal::new(options.max_cycles, !options.quiet);
        let typing = Typing::choose(options.line_input, &program);
        let path = arguments.first().map(Path::new);
        let title = path.map_or("nbody".into(), |path| path.display().to_string());
        let is_built = path.is_none_or(build::is_source);
        let mut simulator =
            Simulator::on(platform, program, Guest { console: terminal.console(typing), arguments, folder })?;
        simulator.warnings().into_iter().for_each(|warning| render::print(&warning.in_file(&title)));
        // A mistyped place is better found before a long run than after it.
        for query in options.print.iter().chain(options.expect.iter().map(|expectation| &expectation.query)) {
            simulator.query(query)?;
        }
        let watcher = terminal.clone();
        simulator.machine.set_poll(Box::new(move |cycles, _| watcher.poll(cycles)));
        simulator.engine = options.engine.into();
        if options.portable_floats {
            simulator.machine.use_portable_floats();
        }
        if options.breakdown {
            simulator.machine.count_causes();
        }
        if !options.inspection.profile.is_empty() {
            simulator.start_profile();
        }
        Ok(Self { simulator, options, terminal, title, is_built })
    }

    /// The guest's output is printed, and nothing else but a progress bar.
    pub fn run(self) -> Result<Finished<'a>> {
        let Self { mut simulator, options, terminal, title, is_built } = self;
        let (inspection, max_cycles) = (&options.inspection, options.max_cycles.unwrap_or(u64::MAX));
        let until = options.until.as_ref().map(|text| {
            let watcher = OutputWatcher::attach(&mut simulator.machine);
            watcher.wait_for(text.as_bytes());
            watcher
        });
        let finish_waveform = inspection.start_waveform(&mut simulator)?;
        let stop = if let Some(port) = inspection.gdb {
            inspection::serve_gdb(port, &mut simulator, max_cycles, is_built).map(Some)
        } else if inspection.traces() {
            inspection.run_tracing(&mut simulator, max_cycles)
        } else {
            Ok(Some(simulator.run(max_cycles)))
        };
        terminal.finish();
        let is_output_closed = simulator.machine.host().console.failure().is_some();
        let is_awaiting = until.map(|watcher| watcher.is_waiting());
        let outcome = match stop? {
            // Ctrl-C ends a wait for input as the input's end would, and the guest may have exited on seeing that.
            _ if interrupt::is_pending() => RunOutcome::of(&simulator, Stop::Interrupted),
            Some(Stop::Breakpoint) if is_awaiting == Some(false) => {
                RunOutcome::as_asked(&simulator, "until", "the text of `--until` was shown")
            }
            Some(stop) if stop != Stop::Interrupted || !is_output_closed => RunOutcome::of(&simulator, stop),
            _ => RunOutcome::output_closed(&simulator),
        };
        finish_waveform(&simulator)?;
        let statistics = simulator.machine.jit_statistics().filter(|_| options.jit_statistics);
        Ok(Finished {
            recording: simulator.stop_profile(),
            simulator,
            outcome,
            json: Map::from_iter(statistics.map(|statistics| ("jit".into(), jit_json(statistics)))),
            options,
            title,
            unseen: options.until.as_deref().filter(|_| is_awaiting == Some(true)),
            stdout_is_mid_line: terminal.stdout_is_mid_line(),
        })
    }
}

/// They depend on how the host schedules the compiler, so they stay out of the usual report, which never varies.
fn jit_json(statistics: JitStatistics) -> Value {
    let JitStatistics { regions, instructions, code_bytes, side_exits, interpreted_cycles } = statistics;
    json!({
        "regions": regions,
        "instructions": instructions,
        "code_bytes": code_bytes,
        "side_exits": side_exits,
        "interpreted_cycles": interpreted_cycles,
    })
}
