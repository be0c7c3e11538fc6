#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

pub mod setup;

use std::path::Path;
use std::sync::Arc;

pub use tickrv_board::Board;
pub use tickrv_debug::{Engine, backtrace, gdb, profile, trace};
pub use tickrv_diagnostic::{Diagnostic, Result};
pub use tickrv_host::{Bus, Console, Device, Host};
pub use tickrv_image::Program;
pub use tickrv_isa::{Isa, register};
pub use tickrv_machine::{Access, Machine, Retired, Snapshot, Stop, Trap, Watchpoint, cause};
pub use tickrv_timing::{Cause, Core, Cost};
pub use {tickrv_debug as debug, tickrv_isa as isa, tickrv_machine as machine};

/// What a program is to run on. The default is that of `tickrv run`, but for the guest's streams.
#[derive(Default)]
pub struct Config {
    /// The memory map and devices. None leaves the choice to the program's addresses.
    pub board: Option<Board>,
    /// The timing model. Giving one narrows the ISA to that core's.
    pub core: Option<Core>,
    /// The standard instructions, and any from [`Isa::with_extension`], which every core then has. None is [`Isa::standard`].
    pub isa: Option<Isa>,
    /// Where a flat image loads. None is the machine's reset address.
    pub base: Option<u32>,
    /// The guest's standard streams. By default it has no input, and its output is dropped.
    pub console: Console,
}

/// A program on a machine.
pub struct Simulator {
    /// Registers, memory, counts, interrupts, devices, breakpoints and snapshots.
    pub machine: Machine,
    /// Symbols and source lines.
    pub program: Program,
    /// What [`Self::run`] runs on.
    pub engine: Engine,
}

impl Simulator {
    /// Loads an ELF, flat, Intel HEX, S-record or `$readmemh` file, and leaves the machine at reset.
    pub fn load(path: impl AsRef<Path>, config: Config) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| Diagnostic::io("read", path, &cause))?;
        let name = path.display().to_string();
        Self::new(Program::parse(&name, bytes)?, config).map_err(|error| error.in_file(name))
    }

    /// As [`Self::load`], for a program that [`Program::parse`] has read.
    pub fn new(mut program: Program, Config { board, core, isa, base, console }: Config) -> Result<Self> {
        let board = setup::place(&mut program, board, base)?;
        let standard = Isa::standard();
        let (first_custom, isa) = (standard.extensions.len(), Arc::new(isa.unwrap_or(standard)));
        let (is_named, name) = (core.is_some(), board.core.as_deref().unwrap_or(setup::DEFAULT_CORE));
        let core = core.or_else(|| Core::builtin(name)).ok_or_else(|| {
            Diagnostic::error(format!("the machine's core {name:?} is not built in: read it, and set `Config::core`"))
        })?;
        let extensions = setup::permitted_extensions(&isa, &board, setup::parse_arch(&isa, &core.isa)?, is_named)?;
        let extensions = isa.extensions.iter().skip(first_custom).fold(extensions, |all, custom| all | custom.implies);
        let host = Host::new(console, board.clock_hz);
        let machine = setup::new_machine(tickrv_machine::Setup { board, isa, extensions, core, host }, &program)?;
        Ok(Self { machine, program, engine: Engine::default() })
    }

    /// Runs at full speed until the guest stops or the cycle count reaches `max_cycles`. Runs and steps can be mixed.
    pub fn run(&mut self, max_cycles: u64) -> Stop {
        self.engine.run(&mut self.machine, max_cycles)
    }

    /// Runs one instruction, or takes one interrupt, and says what it did. The instruction that ends the run is given
    /// as usual, and the stop comes from the next call.
    pub fn step(&mut self) -> Result<Retired, Stop> {
        let mut retired = Retired::default();
        self.machine.step_into(u64::MAX, &mut retired).map(|()| retired)
    }
}
