//! `tickrv run`, and the parts of it that other subcommands share: choosing a machine, running on it, and reporting.

mod diagnosis;
mod execute;
mod inspection;
mod options;
mod profile;
mod replay;
mod report;
mod signature;
mod target;
mod terminal;
mod values;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_host::AllowedFolder;
use tickrv_image::Program;

pub use diagnosis::of as diagnose;
pub use execute::{Guest, execute};
pub use options::{Engine, Options, parse_address, parse_count, parse_frequency};
pub use report::Finished;
pub use target::{Target, find_board, find_core, load};
pub use values::Expect;

use crate::{build, extensions, files, render};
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
    let path = Path::new(&args.command[0]);
    args.options.check_outputs(&[path])?;
    if let Some(output) = &args.signature {
        args.options.check_output(output, &[path])?;
    }
    let folder = args.allow_dir.as_deref().map(open_folder).transpose()?;

    let (program, target) = args.program_and_target(path)?;
    for warning in extensions::mismatches(&target.isa, &program) {
        render::print(&warning.in_file(path.display().to_string()));
    }
    let in_program = |error: Diagnostic| error.in_file(path.display().to_string());
    let signature = args.signature.as_ref().map(|_| Signature::of(&program, &target.board));
    let signature = signature.transpose().map_err(in_program)?;
    let guest = Guest { arguments: args.command.clone(), folder, ..Guest::default() };
    let finished = execute(&args.options, target, program, guest).map_err(in_program)?;
    let status = finished.report()?;
    if let (Some(output), Some(signature)) = (&args.signature, signature) {
        files::write_with(output, |out| signature.write(&finished, args.signature_granularity.into(), out))?;
    }
    Ok(ExitCode::from(status))
}

impl Args {
    fn program_and_target(&self, path: &Path) -> Result<(Program, Target)> {
        if !build::is_source(path) {
            let (program, board) = load(path, self.options.machine.as_deref(), self.base)?;
            return Ok((program, self.options.target_on(board)?));
        }
        let name = path.display().to_string();
        if self.base.is_some() {
            return Err(Diagnostic::error("`--base` moves a flat image, and this is a source file").in_file(name));
        }
        let target = self.options.target("virt")?;
        let elf = build::elf_from_source(path, &target)?;
        Ok((Program::parse(&name, elf)?, target))
    }
}

pub fn open_folder(path: &Path) -> Result<AllowedFolder> {
    AllowedFolder::open(path).map_err(|cause| Diagnostic::io("open the folder", path, &cause))
}
