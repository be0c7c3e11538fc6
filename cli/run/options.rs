//! The options that every subcommand that runs a guest takes.

use std::path::{Path, PathBuf};

use tickrv_sim::numbers::{parse_count, parse_frequency};
use tickrv_sim::{Engine, Expectation, PlatformSpec, Query, Result};

use super::inspection::Inspection;
use crate::files;

#[derive(clap::Args)]
pub struct Options {
    /// Memory map, devices and reset state: fpga, virt, open, cv32e40p-bench, ibex-simple-system, picorv32-bench,
    /// picosoc or a machine file
    #[arg(long, value_name = "NAME|FILE")]
    pub machine: Option<String>,
    /// Timing model: cv32e40p (the default), ibex, picorv32, hazard3, vexriscv, one of its variants, or a core file.
    /// Naming one narrows the ISA to that core's
    #[arg(long, value_name = "NAME|FILE")]
    pub core: Option<String>,
    /// What may be executed, and what a source is built for, such as rv32gc [default: the machine's]
    #[arg(long, value_name = "ISA")]
    pub isa: Option<String>,
    /// Load custom instructions and enable them, whatever the machine or the core says
    #[arg(long = "extension", value_name = "FILE")]
    pub extensions: Vec<PathBuf>,
    /// How to execute; results and counts never differ
    #[arg(long, value_enum, default_value_t)]
    pub engine: EngineName,
    /// Stop after N cycles, with status 124
    #[arg(long, value_name = "N", value_parser = parse_count)]
    pub max_cycles: Option<u64>,
    /// Stop, with status 0, once the console has shown TEXT
    #[arg(long, value_name = "TEXT", conflicts_with = "gdb", allow_hyphen_values = true, value_parser = parse_awaited)]
    pub until: Option<String>,
    /// On a terminal, send input a line at a time, with echo and editing, and not key by key
    #[arg(long)]
    pub line_input: bool,
    /// The clock that turns cycles into time, such as 50MHz [default: the machine's]
    #[arg(long, value_name = "FREQUENCY", value_parser = parse_frequency)]
    pub clock: Option<u64>,
    /// After the run, print a value. PLACE is an address, a symbol, symbol+offset, a register or a pin; TYPE is f32, u32, i8, x16, ...
    #[arg(long, value_name = "PLACE[:TYPE[:COUNT]]")]
    pub print: Vec<Query>,
    /// After the run, give status 1 unless the place holds this value
    #[arg(long, value_name = "PLACE[:TYPE]=VALUE[~TOLERANCE]")]
    pub expect: Vec<Expectation>,
    /// Write the report as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Report where the cycles went
    #[arg(long)]
    pub breakdown: bool,
    /// Leave out the report; errors are still printed
    #[arg(short, long)]
    pub quiet: bool,
    /// Compute floats as on a host that is not x86-64; results never differ
    #[arg(long)]
    pub portable_floats: bool,

    /// Add what the JIT did to the JSON report; these figures vary from run to run
    #[arg(long)]
    pub jit_statistics: bool,
    #[command(flatten)]
    pub inspection: Inspection,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum EngineName {
    /// Interpret cold code and compile hot code
    #[default]
    Auto,
    /// Only interpret
    Interp,
    /// Compile all that can be compiled
    Jit,
}

pub fn parse_awaited(text: &str) -> Result<String, &'static str> {
    text.contains(|it| it != '\r').then(|| text.to_owned()).ok_or("there is no text to wait for")
}

impl From<EngineName> for Engine {
    fn from(name: EngineName) -> Self {
        match name {
            EngineName::Auto => Self::Auto,
            EngineName::Interp => Self::Interpreter,
            EngineName::Jit => Self::Jit,
        }
    }
}

impl Options {
    pub fn spec(&self) -> PlatformSpec {
        let (machine, core, extensions) = (self.machine.clone(), self.core.clone(), self.extensions.clone());
        PlatformSpec { machine, core, extensions, clock_hz: self.clock, isa: self.isa.clone() }
    }

    /// Refuses, before a long run, a report or an `other` output that could not be written or would overwrite an input.
    pub fn check_outputs(&self, other: Option<&Path>, inputs: &[&Path]) -> Result<()> {
        let outputs: Vec<&Path> =
            self.json.as_deref().into_iter().chain(self.inspection.files()).chain(other).collect();
        let described = if outputs.is_empty() { Vec::new() } else { self.spec().files() };
        let inputs: Vec<&Path> = described.iter().map(PathBuf::as_path).chain(inputs.iter().copied()).collect();
        files::check_outputs(&outputs, &inputs)
    }
}
