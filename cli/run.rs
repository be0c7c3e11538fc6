//! `tickrv run`, and the parts of it that `nbody` and `test` share: its options, its terminal and its report.

mod execute;
mod inspection;
mod options;
mod outcome;
mod profile;
mod report;
mod signature;
mod terminal;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tickrv_sim::numbers::parse_address;
use tickrv_sim::{Diagnostic, Platform, Program, Result, load_program, open_folder};

pub use execute::PreparedRun;
pub use options::{EngineName, Options, parse_awaited};
pub use outcome::RunOutcome;

use crate::{build, files};
use signature::Signature;

/// Run a program and count its cycles
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Where a flat image loads [default: the machine's reset address]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    base: Option<u32>,
    /// Let the guest open files under DIR, and nowhere else [default: no files]
    #[arg(long, value_name = "DIR")]
    allow_dir: Option<PathBuf>,
    /// After the run, write the memory from `begin_signature` to `end_signature` in hexadecimal
    #[arg(long, value_name = "FILE")]
    signature: Option<PathBuf>,
    /// Bytes on each line of the signature
    #[arg(long, value_name = "BYTES", default_value_t = 4, requires = "signature")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    signature_granularity: u16,
    /// An ELF, flat, Intel HEX, S-record or $readmemh image, or a .c or .S file; what follows it goes to the guest
    #[arg(required = true, num_args = 1.., trailing_var_arg = true, value_names = ["PROGRAM", "ARG"])]
    command: Vec<OsString>,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let path = &PathBuf::from(&args.command[0]);
    args.options.check_outputs(args.signature.as_deref(), &[path])?;
    let folder = args.allow_dir.as_deref().map(open_folder).transpose()?;
    let (program, platform) = args.program_and_platform(path)?;
    let in_program = |error: Diagnostic| error.in_file(path.display().to_string());
    let prepared = PreparedRun::new(&args.options, platform, program, args.command, folder).map_err(in_program)?;
    let signature = args.signature.as_ref().map(|_| Signature::of(&prepared.simulator));
    let signature = signature.transpose().map_err(in_program)?;
    let finished = prepared.run().map_err(in_program)?;
    let status = finished.report()?;
    if let (Some(output), Some(signature)) = (&args.signature, signature) {
        files::write_with(output, |out| signature.write(&finished.simulator, args.signature_granularity.into(), out))?;
    }
    Ok(ExitCode::from(status))
}

impl Args {
    fn program_and_platform(&self, path: &Path) -> Result<(Program, Platform)> {
        let spec = self.options.spec();
        if !build::is_source(path) {
            let (program, board) = load_program(path, spec.machine.as_deref(), self.base)?;
            return Ok((program, spec.platform_on(board)?));
        }
        let name = path.display().to_string();
        if self.base.is_some() {
            return Err(Diagnostic::error("`--base` moves a flat image, and this is a source file").in_file(name));
        }
        let platform = spec.platform("virt")?;
        let elf = build::elf_from_source(path, &platform)?;
        Ok((Program::parse(&name, elf)?, platform))
    }
}
