//! `tickrv build`, and the builds that the other commands make.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_driver::{Input, Language, Mode, Options};
use tickrv_sim::Platform;

mod args;
mod outputs;

pub use args::{Args, FIRMWARE, Steps, separate};
pub use outputs::{write_program, write_translations};

pub fn main(args: Args) -> Result<ExitCode> {
    let line = args.command_line(Mode::Cc)?;
    if line.stage.is_some() || line.query.is_some() {
        return Err(Diagnostic::error("`tickrv build` always links").with_note("`tickrv cc` takes -E, -S and -c"));
    }
    write_program(&args, &line).map(|()| ExitCode::SUCCESS)
}

pub fn is_source(path: &Path) -> bool {
    Language::of(path).is_some()
}

/// Builds for `machine` what `words` say, which are as on the command line of `tickrv build`. Returns the ELF file.
pub fn elf(words: Vec<OsString>, machine: &Platform) -> Result<Vec<u8>> {
    let args = Args::from_words(words)?;
    Ok(args.with_build(&args.command_line(Mode::Cc)?, machine, |build| build.run())?.bytes)
}

/// Builds one source, optimised and with debug information, and returns the ELF file.
pub fn elf_from_source(source: &Path, machine: &Platform) -> Result<Vec<u8>> {
    let options = Options { compile_flags: ["-O2", "-g"].map(OsString::from).into(), ..Options::default() };
    Ok(Steps::default().run(vec![Input::file(source.to_owned())], options, machine)?.bytes)
}
