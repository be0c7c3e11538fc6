//! A program on a machine.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tickrv_board::MachineFile;
use tickrv_debug::Functions;
use tickrv_diagnostic::{Diagnostic, Result, files};
use tickrv_host::Console;
use tickrv_image::{Program, Prototype, Symbol};
use tickrv_isa::{Isa, Style, length_of};
use tickrv_machine::{Retired, Stop};
use tickrv_timing::Core;

use crate::diagnosis::stack::DeclaredStack;
use crate::extensions;
use crate::machine::{Engine, Inner, Machine};
use crate::platform::{Platform, PlatformSpec};
use crate::setup::{self, Guest};

/// What a program is to run on. The default is that of `tickrv run`, but for the guest's streams.
#[derive(Default)]
pub struct Config {
    /// The memory map and devices. None leaves the choice to the program's addresses.
    pub board: Option<MachineFile>,
    /// The timing model. Giving one narrows the ISA to that core's.
    pub core: Option<Core>,
    /// The standard instructions, and any from [`Isa::with_extension`], which every core then has. None is [`Isa::standard`].
    pub isa: Option<Isa>,
    /// Where a flat image loads. None is the machine's reset address.
    pub base: Option<u32>,
    /// The guest's standard streams. By default it has no input, and its output is dropped.
    pub console: Console,
    /// The guest's name, then its arguments. If there are none, [`Simulator::load`] gives the file's name.
    pub arguments: Vec<OsString>,
    /// The folder in which the guest may open files. By default it may open none.
    pub allow_dir: Option<PathBuf>,
}

/// A program on a machine.
pub struct Simulator {
    /// Registers, memory, counts, interrupts, devices, breakpoints and snapshots.
    pub machine: Machine,
    /// Symbols and source lines.
    pub program: Program,
    /// What [`Self::run`] runs on.
    pub engine: Engine,
    platform: Platform,
    pub(crate) stack: Option<DeclaredStack>,
    functions: OnceLock<Arc<Functions>>,
    /// The functions that have been called, with their addresses.
    pub(crate) callees: HashMap<String, (u32, Option<Prototype>)>,
}

impl Simulator {
    /// Loads an ELF, flat, Intel HEX, S-record or `$readmemh` file, and leaves the machine at reset.
    pub fn load(path: impl AsRef<Path>, mut config: Config) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        if config.arguments.is_empty() {
            config.arguments.push(path.into());
        }
        Self::new(Program::parse(&name, files::read(path)?)?, config).map_err(|error| error.in_file(name))
    }

    /// As [`Self::load`], for a program that [`Program::parse`] has read.
    pub fn new(mut program: Program, config: Config) -> Result<Self> {
        let Config { board, core, isa, base, console, arguments, allow_dir } = config;
        let board = setup::place(&mut program, board, base)?;
        let platform = Platform::new(board, core, isa.unwrap_or_else(Isa::standard))?;
        let folder = allow_dir.as_deref().map(setup::open_folder).transpose()?;
        Self::on(platform, program, Guest { console, arguments, folder })
    }

    /// As [`Self::load`], with the machine, the core and the descriptions named as the command names them. `base` is
    /// where a flat image loads.
    pub fn open(path: &Path, spec: &PlatformSpec, base: Option<u32>, guest: Guest) -> Result<Self> {
        let (program, board) = setup::load_program(path, spec.machine.as_deref(), base)?;
        Self::on(spec.platform_on(board)?, program, guest).map_err(|error| error.in_file(path.display().to_string()))
    }

    /// For a program that is at its addresses already, as one from [`load_program`](crate::load_program) is. Many
    /// short runs are quicker so, with clones of one platform.
    pub fn on(platform: Platform, program: Program, guest: Guest) -> Result<Self> {
        let platform = platform.for_program(&program);
        let mut machine = Machine::new(setup::new_machine(&platform, &program, guest.into_host(&platform, &program))?);
        let stack = DeclaredStack::of(&program);
        if stack.as_ref().is_some_and(DeclaredStack::is_tracked) {
            machine.inner.track_stack();
        }
        let (functions, callees) = (OnceLock::new(), HashMap::new());
        Ok(Self { machine, program, engine: Engine::default(), platform, stack, functions, callees })
    }

    /// Writes another program into memory, as a debugger or a boot loader would, and leaves the hart where it is. A file
    /// with no addresses of its own needs `base`. Symbols stay those of the first program.
    pub fn load_also(&mut self, path: impl AsRef<Path>, base: Option<u32>) -> Result<()> {
        let name = path.as_ref().display().to_string();
        let mut program = Program::parse(&name, files::read(path.as_ref())?)?;
        setup::write_program(&mut self.machine.inner, &mut program, base).map_err(|error| error.in_file(name))
    }

    /// Runs at full speed until the guest stops or the cycle count reaches `max_cycles`. Runs and steps can be mixed.
    pub fn run(&mut self, max_cycles: u64) -> Stop {
        let (machine, mut run) = self.machine.with_engine(self.engine);
        run(machine, max_cycles)
    }

    /// Runs one instruction, or takes one interrupt, and says what it did. The instruction that ends the run is given
    /// as usual, and the stop comes from the next call.
    pub fn step(&mut self) -> Result<Retired, Stop> {
        let mut retired = Retired::default();
        self.step_into(&mut retired).map(|()| retired)
    }

    /// As [`Self::step`], and quicker: it overwrites one record.
    pub fn step_into(&mut self, retired: &mut Retired) -> Result<(), Stop> {
        self.machine.inner.step_into(u64::MAX, retired)
    }

    /// The machine, the core and the ISA that were chosen.
    pub fn platform(&self) -> &Platform {
        &self.platform
    }

    /// What may keep the program from running as its author meant, such as an extension that is not loaded.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        extensions::mismatches(&self.platform.isa, &self.program)
    }

    /// The guest's exit code, if `stop` is an end that it chose.
    pub fn exit_code(&self, stop: Stop) -> Option<i32> {
        match stop {
            Stop::Exited { code, .. } => Some(code),
            Stop::Idle { handling: None } if self.platform.board.idle_is_end => Some(0),
            _ => None,
        }
    }

    /// The extensions that have run and that the core lacks, so that their costs are estimates.
    pub fn estimated_extensions(&self) -> Vec<&str> {
        let mut lacking = self.platform.isa.lacking(self.machine.extensions_used(), self.platform.core_extensions);
        lacking.sort_unstable();
        lacking.dedup();
        lacking.into_iter().map(|id| self.platform.isa.extensions[usize::from(id)].name.as_str()).collect()
    }

    /// The symbol of this name.
    pub fn symbol(&self, name: &str) -> Result<Symbol<'_>> {
        self.program
            .symbol(name)
            .ok_or_else(|| Diagnostic::error(format!("the program has no symbol `{}`", name.escape_debug())))
    }

    /// [`Machine::read`], with an error to show.
    pub fn read(&self, address: u32, length: usize) -> Result<&[u8]> {
        let bytes = length.try_into().ok().and_then(|length| self.machine.read(address, length));
        bytes.ok_or_else(|| self.no_memory(address, length))
    }

    /// [`Machine::write`], with an error to show.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        self.machine.write(address, bytes).ok_or_else(|| self.no_memory(address, bytes.len()))
    }

    fn no_memory(&self, address: u32, length: usize) -> Diagnostic {
        let name = &self.platform.board.name;
        Diagnostic::error(format!("the {length} bytes at {address:#x} are not all memory on the machine `{name}`"))
    }

    /// An address, with its symbol if it has one.
    pub fn describe(&self, address: u32) -> String {
        let register = self.platform.board.register_name(address);
        match register.or_else(|| Some(self.program.symbol_at(address)?.to_string())) {
            Some(name) => format!("{address:#x} ({})", name.escape_debug()),
            None => format!("{address:#x}"),
        }
    }

    /// The instruction at `pc`, in backquotes, and its place.
    pub(crate) fn describe_instruction(&self, pc: u32) -> String {
        let Some(bits) = self.machine.fetch(pc) else { return self.describe(pc) };
        let text = match self.platform.isa.decode(bits) {
            Some(decoded) => {
                let text = self.platform.isa.disassemble(&decoded, pc, Style::default());
                format!("{} {}", text.mnemonic, text.operands)
            }
            None => format!("{bits:#0width$x}", width = 2 + 2 * usize::from(length_of(bits))),
        };
        format!("`{}` at {}", text.trim_end(), self.describe(pc))
    }

    /// The program's code, divided into functions.
    pub fn functions(&self) -> &Arc<Functions> {
        self.functions.get_or_init(|| Arc::new(Functions::of(&self.program, &self.platform.isa)))
    }

    /// Another machine like this one, at reset, with no input, output or files.
    pub(crate) fn spare_machine(&self) -> Option<Inner> {
        setup::spare_machine(&self.platform, &self.program, &self.machine.inner)
    }
}
