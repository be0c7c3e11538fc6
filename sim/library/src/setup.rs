//! Sets a guest up: its machine if none is given, where it loads and starts, its arguments and its heap.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use tickrv_board::MachineFile;
use tickrv_diagnostic::{Diagnostic, Result, files};
use tickrv_host::{AllowedFolder, Console, Host};
use tickrv_image::{Placement, Program};
use tickrv_machine::{Machine, Setup};

use crate::platform::{Platform, find_board};

/// How far below a stack that the machine provides the heap stops.
const STACK_ROOM: u32 = 1 << 20;

const ZEROS: &[u8] = &[0; 4096];

/// What a guest is given beyond its machine.
#[derive(Default)]
pub struct Guest {
    /// Its standard streams. By default it has no input, and its output is dropped.
    pub console: Console,
    /// Its name, then its arguments.
    pub arguments: Vec<OsString>,
    /// The folder in which it may open files. By default it may open none.
    pub folder: Option<AllowedFolder>,
}

impl Guest {
    pub(crate) fn into_host(self, platform: &Platform, program: &Program) -> Host {
        let mut host = Host::new(self.console, platform.board.clock_hz);
        // picolibc's start-up code makes up an argv[0], and takes the whole command line for arguments.
        let names_itself = program.symbol("sys_semihost_get_cmdline").is_some();
        host.arguments =
            self.arguments.into_iter().skip(names_itself.into()).map(OsString::into_encoded_bytes).collect();
        self.folder.into_iter().for_each(|folder| host.allow(folder));
        host
    }
}

/// A folder in which a guest may open files.
pub fn open_folder(path: &Path) -> Result<AllowedFolder> {
    AllowedFolder::open(path).map_err(|cause| Diagnostic::io("open the folder", path, &cause))
}

/// Reads a program, finds or chooses its machine, moves it to where it loads there, and sets its entry point.
pub fn load_program(path: &Path, machine: Option<&str>, base: Option<u32>) -> Result<(Program, MachineFile)> {
    let name = path.display().to_string();
    let mut program = Program::parse(&name, files::read(path)?)?;
    let board = place(&mut program, machine.map(find_board).transpose()?, base);
    Ok((program, board.map_err(|error| error.in_file(name))?))
}

/// Chooses a machine unless one is given, moves the program to where it loads there, and sets its entry point.
pub fn place(program: &mut Program, board: Option<MachineFile>, base: Option<u32>) -> Result<MachineFile> {
    if base.is_some() && !program.is_movable() {
        let message = format!("`--base` moves a flat image, and this {} file has its own addresses", program.format);
        return Err(Diagnostic::error(message));
    }
    let is_given = board.is_some();
    let board = board.unwrap_or_else(|| choose_board(program, base));
    let reset = board.reset.pc;
    let memory_base = board.memory_at(reset).map_or(reset, |memory| memory.base);
    program.place(Placement { base, reset, memory_base })?;

    // The reset address of a machine that the user did not ask for yields to code that begins elsewhere.
    let begins_with_code = program.segments[0].bytes.iter().take(2).any(|&byte| byte != 0);
    let starts_at_reset = holds(program, reset) && (is_given || !begins_with_code);
    let start = if starts_at_reset { reset } else { program.lowest_address() };
    program.entry = Some(stated_entry(program).unwrap_or(start));
    Ok(board)
}

/// Changes nothing unless all of the program fits.
pub fn write_program(machine: &mut Machine, program: &mut Program, base: Option<u32>) -> Result<()> {
    if base.is_none() && !program.has_addresses() {
        return Err(Diagnostic::error(format!("this {} file has no addresses, so it needs a `base`", program.format)));
    }
    place(program, Some(machine.board().clone()), base)?;
    if let Some(range) = program.segments.iter().map(|it| it.range()).find(|it| !is_memory(machine.board(), it.clone()))
    {
        let (start, end, name) = (range.start, range.end, &machine.board().name);
        return Err(Diagnostic::error(format!(
            "it loads from {start:#x} to {end:#x}, which is not all memory on `{name}`"
        )));
    }
    for segment in &program.segments {
        machine.write(segment.address, &segment.bytes);
        for start in (segment.stored().end..segment.range().end).step_by(ZEROS.len()) {
            let zeros = &ZEROS[..ZEROS.len().min((segment.range().end - start) as usize)];
            // Pages that are zero already stay untouched, and so take no host memory.
            if machine.read(start as u32, zeros.len() as u32) != Some(zeros) {
                machine.write(start as u32, zeros);
            }
        }
    }
    Ok(())
}

/// Linkers write 0 when they find no entry point.
fn stated_entry(program: &Program) -> Option<u32> {
    program.entry.filter(|&entry| entry != 0 || holds(program, 0))
}

fn holds(program: &Program, address: u32) -> bool {
    program.segments.iter().any(|segment| segment.stored().contains(&address.into()))
}

fn choose_board(program: &Program, base: Option<u32>) -> MachineFile {
    let builtin = |name: &str| MachineFile::builtin(name).expect("a built-in machine");
    let shift = u64::from(base.unwrap_or(0));
    let fits = |board: &MachineFile| {
        let sections = program.sections().iter().filter(|it| it.occupies_memory()).map(|section| section.range());
        let mut ranges = program.segments.iter().map(|segment| segment.range()).chain(sections);
        ranges.all(|range| is_memory(board, range.start + shift..range.end + shift))
    };
    let start = stated_entry(program).unwrap_or(program.lowest_address());
    if start == 0x80 || !program.has_addresses() {
        let fpga = builtin("fpga");
        // A flat image that is too large is an error: no other machine would know its addresses either.
        if fits(&fpga) || !program.has_addresses() && base.is_none() {
            return fpga;
        }
    }
    Some(builtin("virt")).filter(fits).unwrap_or_else(|| builtin("open"))
}

/// Whether all of `range` is memory, with no device over it.
fn is_memory(board: &MachineFile, range: Range<u64>) -> bool {
    let mut address = range.start;
    while address < range.end {
        match u32::try_from(address).ok().and_then(|address| board.memory_at(address)) {
            Some(memory) => address = memory.end(),
            None => return false,
        }
    }
    !board.devices.iter().any(|device| u64::from(device.base) < range.end && range.start < device.end())
}

/// A machine at reset, with the heap and the stack that newlib's start-up code expects.
pub fn new_machine(platform: &Platform, program: &Program, mut host: Host) -> Result<Machine> {
    let Platform { board, core, isa, extensions, .. } = platform.clone();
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

/// Another machine like `original`, at reset, with no input, output or files.
pub fn spare_machine(platform: &Platform, program: &Program, original: &Machine) -> Option<Machine> {
    let mut host = Host::new(Console::default(), platform.board.clock_hz);
    host.arguments.clone_from(&original.host().arguments);
    new_machine(platform, program, host).ok()
}

/// From the end of the program's data to the end of that memory, or to the stack.
fn heap(board: &MachineFile, program: &Program) -> (u32, u32) {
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
