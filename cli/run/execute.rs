//! Makes a machine, connects it with the user, and runs it until it stops.

use std::ffi::OsString;

use serde_json::{Map, Value, json};
use tickrv_board::Board;
use tickrv_diagnostic::Result;
use tickrv_host::{AllowedFolder, Console, Host};
use tickrv_image::Program;
use tickrv_jit::{Jit, Statistics};
use tickrv_machine::{Machine, Poll, Setup, Stop};

use super::options::Engine;
use super::terminal::{self, Terminal};
use super::{Finished, Options, Target};

/// How far below a stack that the machine provides the heap stops.
const STACK_ROOM: u32 = 1 << 20;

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

    let max_cycles = options.max_cycles.unwrap_or(u64::MAX);
    if options.breakdown {
        machine.count_causes();
    }
    let mut json = Map::new();
    let stop = if options.engine == Engine::Interp {
        machine.run(max_cycles)
    } else {
        run_compiling(&mut machine, options, max_cycles, &mut json)
    };
    terminal.finish();
    Ok(Finished {
        machine,
        program,
        target,
        // Ctrl-C ends a wait for input as the input's end would, and the guest may have exited on seeing that.
        stop: if terminal::interrupted() { Stop::Interrupted } else { stop },
        json,
        options: options.clone(),
        stdout_is_mid_line: terminal.stdout_is_mid_line(),
    })
}

fn run_compiling(machine: &mut Machine, options: &Options, limit: u64, json: &mut Map<String, Value>) -> Stop {
    let (eager, portable_floats) = (options.engine == Engine::Jit, options.portable_floats);
    let mut jit = Jit::new(tickrv_jit::Options { eager, portable_floats, ..Default::default() });
    let stop = jit.run(machine, limit);
    // They depend on how the host schedules the compiler, so they stay out of the usual report, which never varies.
    if options.jit_statistics {
        let Statistics { regions, instructions, code_bytes, side_exits, interpreted_cycles } = jit.statistics();
        let statistics = json!({
            "regions": regions,
            "instructions": instructions,
            "code_bytes": code_bytes,
            "side_exits": side_exits,
            "interpreted_cycles": interpreted_cycles,
        });
        json.insert("jit".into(), statistics);
    }
    stop
}

/// A machine at reset, with the heap and the stack that newlib's start-up code expects.
pub fn new_machine(target: &Target, program: &Program, mut host: Host) -> Result<Machine> {
    let Target { board, core, isa, extensions, .. } = target.clone();
    (host.heap_start, host.heap_limit) = heap(&board, program);
    // Only a program that knows no machine looks for `argc` at `sp`; on any other, that memory is the program's own.
    let arguments =
        board.reset.sp.filter(|_| board.memories[0].size == 1 << 32).map(|sp| (sp, host.argument_block(sp)));
    let mut machine = Machine::new(Setup { board, isa, extensions, core, host }, program)?;
    if let Some((sp, block)) = arguments {
        let end = u64::from(sp) + block.len() as u64;
        if program.segments.iter().map(|it| it.range()).all(|range| range.end <= sp.into() || range.start >= end) {
            machine.write(sp, &block);
        }
    }
    Ok(machine)
}

/// From the end of the program's data to the end of that memory, or to the stack.
fn heap(board: &Board, program: &Program) -> (u32, u32) {
    let is_ram = |address: u32| board.memory_at(address).is_some_and(|memory| memory.writable);
    let segments = program.segments.iter().map(|segment| segment.range());
    let sections = program.sections().iter().filter(|it| it.occupies_memory()).map(|section| section.range());
    let in_ram = segments.chain(sections).filter(|range| is_ram(range.start as u32));
    let start = in_ram.map(|range| range.end.next_multiple_of(16)).max();
    let start = start.or_else(|| board.memories.iter().find(|it| it.writable).map(|memory| memory.base.into()));
    let start = start.map_or(0, |start| start.try_into().unwrap_or(u32::MAX));
    let end = board.memory_at(start).map_or(start, |memory| memory.end().try_into().unwrap_or(u32::MAX));
    match board.reset.sp.filter(|sp| (start..=end).contains(sp)) {
        Some(sp) => (start, sp - STACK_ROOM.min((sp - start) / 4)),
        None => (start, end),
    }
}
