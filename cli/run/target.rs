//! Decides what a program runs on (the machine, the core and the ISA) and where it loads and starts.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use tickrv_board::{BUILTIN_NAMES, Board};
use tickrv_diagnostic::{Diagnostic, Place, Result};
use tickrv_image::{Placement, Program};
use tickrv_isa::{Extensions, Isa};
use tickrv_timing::Core;

use super::Options;
use crate::{extensions, files};

const DEFAULT_CORE: &str = "cv32e40p";
/// These were part of I until 2019, and people still leave them out of ISA strings.
const ALWAYS_PRESENT: &str = "rv32i_zicsr_zifencei_zicntr";

#[derive(Clone)]
pub struct Target {
    pub board: Board,
    pub core: Core,
    pub isa: Arc<Isa>,
    /// What the guest may execute.
    pub extensions: Extensions,
    /// What the core has; the cost of anything else is an estimate.
    pub core_extensions: Extensions,
}

impl Options {
    /// The target, on the machine that the options name, or else on `default_machine`.
    pub fn target(&self, default_machine: &str) -> Result<Target> {
        self.target_on(find_board(self.machine.as_deref().unwrap_or(default_machine))?)
    }

    pub fn target_on(&self, mut board: Board) -> Result<Target> {
        let machine_file = self.machine.clone().unwrap_or_else(|| board.name.clone());
        let core = match (&self.core, &board.core) {
            (Some(name), _) => find_core(name, Path::new(""))?,
            (None, Some(name)) => find_core(name, Path::new(&machine_file).parent().unwrap_or(Path::new("")))?,
            (None, None) => find_core(DEFAULT_CORE, Path::new(""))?,
        };
        let (isa, custom) = extensions::load(&self.extensions)?;
        let isa = Arc::new(isa);
        let always = isa.parse_arch(ALWAYS_PRESENT)?;
        let parse = |arch: &str, place: Place| isa.parse_arch(arch).map(|set| set | always).map_err(|it| it.at(place));
        let core_extensions =
            parse(&core.isa, Place::file(self.core.as_ref().or(board.core.as_ref()).unwrap_or(&core.name)))?;
        let mut extensions = match &board.isa {
            Some(arch) => parse(arch, board.isa_place.clone().unwrap_or_else(|| Place::file(&machine_file)))?,
            None => isa.all_extensions(),
        };
        if self.core.is_some() || board.core.is_some() && board.isa.is_none() {
            extensions = extensions.without(extensions.without(core_extensions));
        }
        // A description gives its own instructions' costs.
        let core_extensions = isa.custom().fold(core_extensions, |set, (id, _)| set | Extensions::only(id));
        let extensions = extensions | custom;
        board.clock_hz = self.clock.unwrap_or(board.clock_hz);
        Ok(Target { board, core, isa, extensions, core_extensions })
    }
}

impl Target {
    /// The `-march` to build for: as much of the machine's ISA as may be executed. A machine that states none is taken
    /// for RV32IMF, so that naming the default core changes no count.
    pub fn arch(&self) -> String {
        let wanted = if self.board.isa.is_some() { "imafc" } else { "imf" };
        let letters = wanted.chars().filter(|letter| self.isa.has(self.extensions, &letter.to_string()));
        format!("rv32{}", letters.collect::<String>())
    }
}

/// A built-in machine, or else a machine file.
pub fn find_board(name: &str) -> Result<Board> {
    match Board::builtin(name) {
        Some(board) => Ok(board),
        None => Board::parse(name, &read_description(Path::new(name), "machines", BUILTIN_NAMES)?),
    }
}

pub fn find_core(name: &str, folder: &Path) -> Result<Core> {
    let path = folder.join(name);
    match Core::builtin(name) {
        Some(core) => Ok(core),
        None => Core::parse(&path.display().to_string(), &read_description(&path, "cores", Core::BUILTIN_NAMES)?),
    }
}

fn read_description(path: &Path, kind: &str, builtin: &[&str]) -> Result<String> {
    files::read_text(path).map_err(|error| error.with_note(format!("the built-in {kind} are {}", builtin.join(", "))))
}

/// Reads a program, finds or chooses its machine, moves it to where it loads there, and sets its entry point.
pub fn load(path: &Path, machine: Option<&str>, base: Option<u32>) -> Result<(Program, Board)> {
    let name = path.display().to_string();
    let mut program = Program::parse(&name, files::read(path)?)?;
    if base.is_some() && !program.is_movable() {
        let message = format!("`--base` moves a flat image, and this {} file has its own addresses", program.format);
        return Err(Diagnostic::error(message).in_file(name));
    }
    let board = match machine {
        Some(machine) => find_board(machine)?,
        None => choose_board(&program, base),
    };
    let reset = board.reset.pc;
    let memory_base = board.memory_at(reset).map_or(reset, |memory| memory.base);
    program.place(Placement { base, reset, memory_base }).map_err(|error| error.in_file(name))?;

    // The reset address of a machine that the user did not ask for yields to code that begins elsewhere.
    let begins_with_code = program.segments[0].bytes.iter().take(2).any(|&byte| byte != 0);
    let starts_at_reset = holds(&program, reset) && (machine.is_some() || !begins_with_code);
    let start = if starts_at_reset { reset } else { program.lowest_address() };
    program.entry = Some(stated_entry(&program).unwrap_or(start));
    Ok((program, board))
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
