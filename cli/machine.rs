//! `tickrv machine`: make a machine file from a SoC's own description.

use std::path::PathBuf;
use std::process::ExitCode;

use tickrv_diagnostic::files::read_text_within;
use tickrv_diagnostic::{Diagnostic, Result};

use crate::{files, render};

/// Make a machine file
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// Make one from LiteX's csr.json or csr.csv, or from an SVD file, and list what could only be stubbed
    Import {
        #[arg(value_name = "FILE")]
        input: PathBuf,
        /// The machine file to write [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// The baud rate of a LiteX UART; 0 for one that takes no time, as in litex_sim
        #[arg(long, value_name = "N", default_value_t = 115_200)]
        baud: u32,
    },
}

pub fn main(Args { job: Job::Import { input, output, baud } }: Args) -> Result<ExitCode> {
    output.iter().try_for_each(|output| files::check_distinct(output, [&input]))?;
    let text = read_text_within(&input, tickrv_import::LARGEST_INPUT)?;
    let imported = tickrv_import::import(&input.display().to_string(), &text, baud)?;
    match output {
        Some(output) => files::write(&output, imported.text.as_bytes())?,
        None => files::print(imported.text.as_bytes())?,
    }
    imported.gaps.into_iter().for_each(|gap| render::print(&Diagnostic::note(gap)));
    Ok(ExitCode::SUCCESS)
}
