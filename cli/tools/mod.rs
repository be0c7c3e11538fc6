//! The tools that take GNU's flags.

use std::ffi::OsString;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Tool {}

pub fn run_if_named(_: impl Iterator<Item = OsString>) -> Option<ExitCode> {
    None
}

pub fn main(tool: Tool) -> ExitCode {
    match tool {}
}
