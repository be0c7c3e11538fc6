//! The choices that `tickrv run` and [`Simulator`](crate::Simulator) make for a program: its machine, where it loads and
//! starts, what it may execute, and its heap.

use std::ops::Range;

use tickrv_board::Board;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_image::{Placement, Program};
use tickrv_isa::{Extensions, Isa};
use tickrv_machine::{Machine, Setup};

/// The core to time by when neither the user nor the machine names one.
pub const DEFAULT_CORE: &str = "cv32e40p";
/// These were part of I until 2019, and people still leave them out of ISA strings.
const ALWAYS_PRESENT: &str = "rv32i_zicsr_zifencei_zicntr";
/// How far below a stack that the machine provides the heap stops.
const STACK_ROOM: u32 = 1 << 20;

/// The extensions of a core or a machine whose ISA string is `arch`.
pub fn parse_arch(isa: &Isa, arch: &str) -> Result<Extensions> {
    Ok(isa.parse_arch(arch)? | isa.parse_arch(ALWAYS_PRESENT)?)
}

/// What a guest may execute. `core` is what the core has, and `is_named` whether the user chose that core.
pub fn permitted_extensions(isa: &Isa, board: &Board, core: Extensions, is_named: bool) -> Result<Extensions> {
    let extensions = board.isa.as_ref().map_or(Ok(isa.all_extensions()), |arch| parse_arch(isa, arch))?;
    let narrows = is_named || board.core.is_some() && board.isa.is_none();
    Ok(if narrows { extensions.without(extensions.without(core)) } else { extensions })
}

/// Chooses a machine unless one is given, moves the program to where it loads there, and sets its entry point.
pub fn place(program: &mut Program, board: Option<Board>, base: Option<u32>) -> Result<Board> {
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

/// Linkers write 0 when they find no entry point.
fn stated_entry(program: &Program) -> Option<u32> {
    program.entry.filter(|&entry| entry != 0 || holds(program, 0))
}

fn holds(program: &Program, address: u32) -> bool {
    program.segments.iter().any(|segment| segment.stored().contains(&address.into()))
}

fn choose_board(program: &Program, base: Option<u32>) -> Board {
    let builtin = |name: &str| Board::builtin(name).expect("a built-in machine");
    let shift = u64::from(base.unwrap_or(0));
    let fits = |board: &Board| {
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
pub fn is_memory(board: &Board, range: Range<u64>) -> bool {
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
pub fn new_machine(mut setup: Setup, program: &Program) -> Result<Machine> {
    let Setup { board, host, .. } = &mut setup;
    (host.heap_start, host.heap_limit) = heap(board, program);
    // Only a program that knows no machine looks for `argc` at `sp`; on any other, that memory is the program's own.
    let arguments =
        board.reset.sp.filter(|_| board.memories[0].size == 1 << 32).map(|sp| (sp, host.argument_block(sp)));
    let mut machine = Machine::new(setup, program)?;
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
