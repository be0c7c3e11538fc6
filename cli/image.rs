//! `tickrv image`.

use std::process::ExitCode;

use tickrv_diagnostic::{Diagnostic, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn main(_: Args) -> Result<ExitCode> {
    Err(Diagnostic::error("`image` is not built yet"))
}
