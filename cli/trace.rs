//! `tickrv trace diff`.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use encoding_rs_io::DecodeReaderBytesBuilder;
use tickrv_sim::trace::diff::{self, Comparison, Log};
use tickrv_sim::{Diagnostic, Functions, Isa, Result, load_program};

use crate::files;

const STDIN: &str = "-";

/// Work with the logs of runs
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Find the first difference between two commit logs; the status is 1 if there is one
    Diff(Diff),
}

#[derive(clap::Args)]
struct Diff {
    /// A log in Spike's format, such as `--log-commits` writes; - is stdin
    first: PathBuf,
    /// The log to compare it with
    second: PathBuf,
    /// Show this many instructions before the difference
    #[arg(short = 'C', long, value_name = "N", default_value_t = 5)]
    context: u16,
    /// Leave these out of the comparison
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',')]
    ignore: Vec<Ignored>,
    /// Name addresses by this program's symbols, and decode with its ISA
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Ignored {
    /// Writes to CSRs
    Csrs,
    /// Loads' and stores' addresses, and stored values
    Memory,
    /// That one log goes on after the other has ended
    Length,
}

pub fn main(Args { action: Action::Diff(args) }: Args) -> Result<ExitCode> {
    if args.first == Path::new(STDIN) && args.second == args.first {
        return Err(Diagnostic::error("only one of the logs can be stdin"));
    }
    let mut isa = Isa::standard();
    let program = args.program.as_deref().map(|path| load_program(path, None, None)).transpose()?;
    // Zcmp and Zfinx share encodings with what is decoded by default.
    if let Some(arch) = program.as_ref().and_then(|(program, _)| program.arch()?.parse().ok()) {
        isa.prefer(isa.described_in(&arch));
    }
    let functions = program.map(|(program, _)| Functions::of(&program, &isa));
    let options = diff::Options {
        isa: &isa,
        functions: functions.as_ref(),
        context: args.context.into(),
        ignores_csrs: args.ignore.contains(&Ignored::Csrs),
        ignores_memory: args.ignore.contains(&Ignored::Memory),
        ignores_length: args.ignore.contains(&Ignored::Length),
    };
    let (text, status) = match diff::compare([open(&args.first)?, open(&args.second)?], &options)? {
        Comparison::Same { instructions } => {
            (format!("the logs agree on {instructions} instructions\n"), ExitCode::SUCCESS)
        }
        Comparison::Different(report) => (report, ExitCode::FAILURE),
    };
    files::print(text.as_bytes()).map(|()| status)
}

/// As with other text files, a byte-order mark picks the encoding.
fn open(path: &Path) -> Result<Log<impl io::BufRead>> {
    let source: Box<dyn Read> = match path == Path::new(STDIN) {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).map_err(|cause| Diagnostic::io("read", path, &cause))?),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    Ok(Log::new(path.display().to_string(), BufReader::with_capacity(1 << 16, text)))
}
