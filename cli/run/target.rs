//! Decides what a program runs on (the machine, the core and the ISA) and where it loads and starts.

use std::path::Path;
use std::sync::Arc;

use tickrv_board::{BUILTIN_NAMES, Board};
use tickrv_diagnostic::{Place, Result};
use tickrv_image::Program;
use tickrv_isa::{Extensions, Isa};
use tickrv_sim::setup::{self, DEFAULT_CORE};
use tickrv_timing::Core;

use super::Options;
use crate::{extensions, files};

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
        let core_file = Place::file(self.core.as_ref().or(board.core.as_ref()).unwrap_or(&core.name));
        let core_extensions = setup::parse_arch(&isa, &core.isa).map_err(|error| error.at(core_file))?;
        let extensions = setup::permitted_extensions(&isa, &board, core_extensions, self.core.is_some())
            .map_err(|error| error.at(board.isa_place.clone().unwrap_or_else(|| Place::file(&machine_file))))?;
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
    let board = setup::place(&mut program, machine.map(find_board).transpose()?, base);
    Ok((program, board.map_err(|error| error.in_file(name))?))
}
