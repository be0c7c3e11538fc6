//! Decides what a program runs on: the machine, the core and the ISA.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tickrv_board::{BUILTIN_NAMES, MachineFile, Picorv32Interrupts};
use tickrv_diagnostic::{Place, Result, files};
use tickrv_image::Program;
use tickrv_isa::{Extensions, Isa};
use tickrv_timing::Core;

use crate::extensions;

/// These were part of I until 2019, and people still leave them out of ISA strings.
const ALWAYS_PRESENT: &str = "rv32i_zicsr_zifencei_zicntr";

/// What a program runs on.
#[derive(Clone)]
pub struct Platform {
    /// The memory map and devices.
    pub board: MachineFile,
    /// The timing model.
    pub core: Core,
    /// Every instruction that is described.
    pub isa: Arc<Isa>,
    /// What the guest may execute.
    pub extensions: Extensions,
    /// What the core has; the cost of anything else is an estimate.
    pub core_extensions: Extensions,
    /// Whether neither the machine nor the core has chosen the ISA.
    pub is_open: bool,
}

impl Platform {
    /// Giving a core narrows the ISA to that core's. With none, it is the machine's, or else the default.
    pub fn new(board: MachineFile, core: Option<Core>, isa: Isa) -> Result<Self> {
        let (file, text) = Picorv32Interrupts::EXTENSION;
        let needs_own = board.picorv32.is_some() && isa.extensions.iter().all(|it| it.file != file);
        let mut isa = if needs_own { isa.with_extension(file, text)? } else { isa };
        let narrows = core.is_some() || board.core.is_some() && board.isa.is_none();
        let core = core.map_or_else(|| board.core.as_deref().map_or_else(|| Ok(Core::default()), find_core), Ok)?;
        let parse = |arch: &str, place: Place| {
            let parsed = isa.parse_arch(arch).map_err(|error| error.at(place))?;
            isa.parse_arch(ALWAYS_PRESENT).map(|always| parsed | always)
        };
        let of_core = parse(&core.isa, Place::file(&core.name))?;
        let place = board.isa_place.clone().unwrap_or_else(|| Place::file(&board.name));
        let of_board = board
            .isa
            .as_ref()
            .map_or_else(|| Ok(isa.most_extensions_with(isa.custom_extensions())), |arch| parse(arch, place))?;
        let is_open = !narrows && board.isa.is_none();
        // E takes registers away, so it holds if either has it.
        let base = isa.extension_named("e").map(Extensions::only).unwrap_or_default();
        let standard = match (narrows, &board.isa) {
            (true, Some(_)) => of_board & (of_core | base) | of_core & base,
            (true, None) => of_core,
            (false, _) => of_board,
        };
        let extensions = isa.completed(standard | isa.custom_extensions());
        isa.check_conflicts(extensions)?;
        isa.prefer(extensions);
        // A description gives its own instructions' costs.
        let core_extensions = isa.custom().fold(of_core, |set, (id, _)| set | Extensions::only(id));
        Ok(Self { board, core, extensions, core_extensions, is_open, isa: Arc::new(isa) })
    }

    /// Where the choice is open, takes E, Zfinx or Zcmp in place of what they exclude, if the program was built for them.
    #[must_use]
    pub fn for_program(mut self, program: &Program) -> Self {
        let stated = program.arch().and_then(|arch| arch.parse().ok()).map(|arch| self.isa.described_in(&arch));
        let Some(stated) = stated.filter(|&stated| !self.isa.preferred().includes(stated)) else { return self };
        let wanted =
            self.isa.completed(stated | if self.is_open { self.isa.custom_extensions() } else { self.extensions });
        if self.isa.check_conflicts(wanted).is_ok() {
            Arc::make_mut(&mut self.isa).prefer(wanted);
            self.extensions = if self.is_open { self.isa.preferred() } else { self.extensions };
        }
        self
    }

    /// The `-march` to build for: as much of the machine's ISA as may be executed. A machine that states none is taken
    /// for RV32IMF, so that naming the default core changes no count, but with the core's own registers and floats.
    pub fn arch(&self) -> String {
        let has = |name: &str| self.isa.has(self.extensions, name);
        let mut arch = self.isa.arch_of(self.extensions.without(self.isa.custom_extensions())).without_versions();
        arch.retain(|name| match name {
            "i" | "e" | "m" | "f" | "zfinx" => true,
            "zicsr" | "zifencei" | "zicntr" => false,
            "zmmul" => !has("m"),
            _ => self.board.isa.is_some() || name == "d" && self.isa.has(self.core_extensions, name),
        });
        arch.to_string()
    }
}

/// A platform by its names and files, as `tickrv run` takes them.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct PlatformSpec {
    /// A built-in machine or a machine file.
    pub machine: Option<String>,
    /// A built-in core or a core file.
    pub core: Option<String>,
    /// Descriptions of custom instructions.
    pub extensions: Vec<PathBuf>,
    /// In place of the machine's.
    pub clock_hz: Option<u64>,
    /// An ISA string, in place of the machine's.
    pub isa: Option<String>,
}

impl PlatformSpec {
    /// The platform, on the machine that is named, or else on `default_machine`.
    pub fn platform(&self, default_machine: &str) -> Result<Platform> {
        self.platform_on(find_board(self.machine.as_deref().unwrap_or(default_machine))?)
    }

    /// The platform, on a machine that has been found already.
    pub fn platform_on(&self, mut board: MachineFile) -> Result<Platform> {
        board.clock_hz = self.clock_hz.unwrap_or(board.clock_hz);
        if let Some(isa) = &self.isa {
            (board.isa, board.isa_place) = (Some(isa.clone()), Some(Place::file("--isa")));
        }
        Platform::new(board, self.core.as_deref().map(find_core).transpose()?, extensions::load(&self.extensions)?.0)
    }

    /// The files that it names, and those that they name, as far as they can be read: cores, bases and devices.
    pub fn files(&self) -> Vec<PathBuf> {
        let paths = RefCell::new(self.extensions.clone());
        let read = |path: &Path| {
            paths.borrow_mut().push(path.into());
            // A pipe can be read only once.
            if path.is_file() { files::read_text(path) } else { Ok(String::new()) }
        };
        let machine = self.machine.as_deref().filter(|name| !BUILTIN_NAMES.contains(name));
        let of_machine = machine.and_then(|name| read_board(name, &read).ok()?.core);
        for core in self.core.iter().chain(&of_machine).filter(|name| !Core::BUILTIN_NAMES.contains(&name.as_str())) {
            _ = read_core(core, &read);
        }
        paths.into_inner()
    }
}

type Read<'a> = &'a dyn Fn(&Path) -> Result<String>;

/// A built-in machine, or else a machine file. A core file that it names is then found from the working folder.
pub fn find_board(name: &str) -> Result<MachineFile> {
    MachineFile::builtin(name).map_or_else(|| read_board(name, &files::read_text), Ok)
}

fn read_board(name: &str, read: Read) -> Result<MachineFile> {
    let mut board = MachineFile::parse_with(name, &read_description(name, read, "machines", BUILTIN_NAMES)?, read)?;
    if let Some(core) = board.core.as_mut().filter(|core| !Core::BUILTIN_NAMES.contains(&core.as_str())) {
        *core = Path::new(name).with_file_name(&core).display().to_string();
    }
    Ok(board)
}

/// A built-in core, or else a core file.
pub fn find_core(name: &str) -> Result<Core> {
    Core::builtin(name).map_or_else(|| read_core(name, &files::read_text), Ok)
}

fn read_core(name: &str, read: Read) -> Result<Core> {
    Core::parse_with(name, &read_description(name, read, "cores", Core::BUILTIN_NAMES)?, read)
}

fn read_description(path: &str, read: Read, kind: &str, builtin: &[&str]) -> Result<String> {
    read(Path::new(path)).map_err(|error| error.with_note(format!("the built-in {kind} are {}", builtin.join(", "))))
}
