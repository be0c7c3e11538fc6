//! `tickrv build`.

use std::process::ExitCode;

use tickrv_diagnostic::{Diagnostic, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn main(_: Args) -> Result<ExitCode> {
    Err(Diagnostic::error("`build` is not built yet"))
}
