//! `tickrv model`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tickrv_diagnostic::Result;
use tickrv_models::{Model, Precision};

use crate::files;

/// Room for a kilobyte a body.
const LARGEST_FILE: u64 = 256 << 20;

/// Generate and convert particle models
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: ModelAction,
}

#[derive(clap::Subcommand)]
enum ModelAction {
    /// Generate a Plummer sphere in standard units: mass 1, potential energy -0.5, kinetic energy 0.25
    Plummer {
        /// The number of bodies
        #[arg(short = 'n', long, value_name = "N", default_value_t = 128)]
        bodies: usize,
        /// The same seed gives the same sphere on every host
        #[arg(long, value_name = "S", default_value_t = 1)]
        seed: u64,
        /// The text file to write [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Write a model as four little-endian arrays: every x, then y, z and mass
    Convert {
        /// A text file: three lines a body, one row a body, or CSV with a header
        model: PathBuf,
        /// The binary file to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// The softening length that the kernel will use; above 0, bodies may coincide
        #[arg(long, value_name = "LENGTH", default_value_t = 0.0, value_parser = parse_softening)]
        softening: f64,
        /// The arrays' type: single for float, or double
        #[arg(long, value_name = "single|double", default_value_t)]
        precision: Precision,
    },
}

pub fn main(args: Args) -> Result<ExitCode> {
    match args.action {
        ModelAction::Plummer { bodies, seed, output } => {
            let text = tickrv_models::to_text(&tickrv_models::plummer(bodies, seed)?);
            match output {
                Some(output) => files::write(&output, text.as_bytes())?,
                None => files::print(text.as_bytes())?,
            }
        }
        ModelAction::Convert { model, output, softening, precision } => {
            files::check_distinct(&output, [&model])?;
            files::write(&output, &read(&model, softening, precision)?.pack())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Reads a model that will be run with the given softening length.
pub fn read(path: &Path, softening: f64, precision: Precision) -> Result<Model> {
    let model =
        tickrv_models::read(&path.display().to_string(), &files::read_text_within(path, LARGEST_FILE)?, precision)?;
    if softening == 0.0 {
        model.check_apart()?;
    }
    Ok(model)
}

pub fn parse_softening(text: &str) -> Result<f64, &'static str> {
    // The kernel takes the cube of the inverse.
    let is_usable = |length: &f64| *length == 0.0 || (1e-12..=1e12).contains(length);
    text.parse().ok().filter(is_usable).ok_or("expected 0, or a length from 1e-12 to 1e12")
}
