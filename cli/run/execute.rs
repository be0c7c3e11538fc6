//! Makes a machine, connects it with the user, and runs it until it stops.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use tickrv_debug::Functions;
use tickrv_debug::profile::Recorder;
use tickrv_diagnostic::Result;
use tickrv_host::{AllowedFolder, Console, Host};
use tickrv_image::{ElfFile, Program};
use tickrv_jit::{Jit, Statistics};
use tickrv_machine::{Machine, Poll, Setup, Stop};

use super::options::Engine;
use super::terminal::Terminal;
use super::{Finished, Options, Target, inspection};
use crate::{build, interrupt};

/// What the guest is given beyond its machine.
#[derive(Default)]
pub struct Guest {
    /// Its name, then its arguments.
    pub arguments: Vec<OsString>,
    pub folder: Option<AllowedFolder>,
    /// Its streams, and what says whether it may go on, if these are not the terminal's.
    pub connection: Option<(Console, Poll)>,
}

/// Runs a program that has been placed. The guest's output is printed, and nothing else but a progress bar.
pub fn execute(options: &Options, target: Target, program: Program, guest: Guest) -> Result<Finished> {
    let terminal = Terminal::new(options.max_cycles, !options.quiet);
    let path = guest.arguments.first().map(Path::new);
    let title = path.map_or("nbody".into(), |path| path.display().to_string());
    let is_built = path.is_none_or(build::is_source);
    let watcher = terminal.clone();
    let on_terminal = || (terminal.console(), Box::new(move |cycles, _| watcher.poll(cycles)) as Poll);
    let (console, poll) = guest.connection.unwrap_or_else(on_terminal);
    let mut host = Host::new(console, target.board.clock_hz);
    // picolibc's start-up code makes up an argv[0], and takes the whole command line for arguments.
    let names_itself = program.symbol("sys_semihost_get_cmdline").is_some();
    host.arguments = guest.arguments.into_iter().skip(names_itself.into()).map(OsString::into_encoded_bytes).collect();
    if let Some(folder) = guest.folder {
        host.allow(folder);
    }
    let mut machine = new_machine(&target, &program, host)?;
    // A mistyped place is better found before a long run than after it.
    for print in options.print.iter().chain(options.expect.iter().map(|expect| &expect.print)) {
        print.bytes(&program, machine.memory())?;
    }
    machine.set_poll(poll);

    if options.breakdown {
        machine.count_causes();
    }
    let (inspection, max_cycles) = (&options.inspection, options.max_cycles.unwrap_or(u64::MAX));
    let functions = LazyCell::new(|| Arc::new(Functions::of(&program, &target.isa)));
    if !inspection.profile.is_empty() {
        Recorder::attach(&mut machine, Arc::clone(&functions));
    }
    let mut engine = new_engine(options);
    let stop = if let Some(port) = inspection.gdb {
        let elf = program.elf().filter(|_| is_built).map(ElfFile::bytes);
        inspection::serve_gdb(port, &mut machine, &mut engine, max_cycles, elf).map(Some)
    } else if inspection.traces() {
        inspection.run_tracing(&mut machine, &mut engine, max_cycles, &functions)
    } else {
        Ok(Some(engine.run(&mut machine, max_cycles)))
    };
    terminal.finish();
    let stop = stop?;
    Ok(Finished {
        recorder: Recorder::detach(&mut machine),
        is_output_closed: !interrupt::is_pending() && (stop.is_none() || machine.host().console.failure().is_some()),
        machine,
        program,
        target,
        // Ctrl-C ends a wait for input as the input's end would, and the guest may have exited on seeing that.
        stop: stop.filter(|_| !interrupt::is_pending()).unwrap_or(Stop::Interrupted),
        json: jit_statistics(options, &engine),
        options: options.clone(),
        title,
        stdout_is_mid_line: terminal.stdout_is_mid_line(),
    })
}

fn new_engine(options: &Options) -> tickrv_debug::Engine {
    if options.engine == Engine::Interp {
        return tickrv_debug::Engine::Interpreter;
    }
    let (eager, portable_floats) = (options.engine == Engine::Jit, options.portable_floats);
    tickrv_debug::Engine::Jit(Box::new(Jit::new(tickrv_jit::Options { eager, portable_floats, ..Default::default() })))
}

/// They depend on how the host schedules the compiler, so they stay out of the usual report, which never varies.
fn jit_statistics(options: &Options, engine: &tickrv_debug::Engine) -> Map<String, Value> {
    let (true, tickrv_debug::Engine::Jit(jit)) = (options.jit_statistics, engine) else { return Map::new() };
    let Statistics { regions, instructions, code_bytes, side_exits, interpreted_cycles } = jit.statistics();
    let statistics = json!({
        "regions": regions,
        "instructions": instructions,
        "code_bytes": code_bytes,
        "side_exits": side_exits,
        "interpreted_cycles": interpreted_cycles,
    });
    Map::from_iter([("jit".into(), statistics)])
}

pub fn new_machine(target: &Target, program: &Program, host: Host) -> Result<Machine> {
    let Target { board, core, isa, extensions, .. } = target.clone();
    tickrv_sim::setup::new_machine(Setup { board, isa, extensions, core, host }, program)
}
