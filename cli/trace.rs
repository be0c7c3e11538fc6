//! `tickrv trace diff`.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use encoding_rs_io::DecodeReaderBytesBuilder;
use tickrv_sim::lockstep::{self, Checker};
use tickrv_sim::numbers::{parse_address, parse_csr, parse_range};
use tickrv_sim::trace::diff::{self, Comparison, Log};
use tickrv_sim::{Diagnostic, Functions, Guest, PlatformSpec, Result, Simulator, extensions, load_program};

use crate::{files, render};

const STDIN: &str = "-";

/// Work with the logs of runs
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Find the first difference between two commit logs, or between a log and a program; the status is 1 if there is one
    Diff(Diff),
}

#[derive(clap::Args)]
struct Diff {
    /// A log in Spike's format, such as `--log-commits` writes; - is stdin
    first: PathBuf,
    /// The log to compare it with
    #[arg(required_unless_present = "follow")]
    second: Option<PathBuf>,
    /// Run this program in lock-step with the one log, and take interrupts, devices and counters from that
    #[arg(long, value_name = "PROGRAM", conflicts_with_all = ["second", "program"])]
    follow: Option<PathBuf>,
    /// Show this many instructions before the difference
    #[arg(short = 'C', long, value_name = "N", default_value_t = 5)]
    context: u16,
    /// Leave these out of the comparison
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',')]
    ignore: Vec<Ignored>,
    /// Name addresses by this program's symbols, and decode with its ISA
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
    /// Load custom instructions
    #[arg(long = "extension", value_name = "FILE")]
    extensions: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "Following")]
    following: Following,
}

#[derive(Clone, clap::Args)]
#[group(conflicts_with = "second")]
struct Following {
    /// The bench's memory map, as for `tickrv run`
    #[arg(long, value_name = "NAME|FILE")]
    machine: Option<String>,
    /// The core, for its ISA and its CSRs
    #[arg(long, value_name = "NAME|FILE")]
    core: Option<String>,
    /// What may be executed [default: the machine's]
    #[arg(long, value_name = "ISA")]
    isa: Option<String>,
    /// Where a flat image loads [default: the machine's reset address]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    base: Option<u32>,
    /// A device that lies where the machine has memory
    #[arg(long = "device", value_name = "BASE+SIZE", value_parser = parse_range)]
    devices: Vec<(u32, u32)>,
    /// Take this CSR's value from the log too
    #[arg(long = "csr", value_name = "NUMBER", value_parser = parse_csr)]
    csrs: Vec<u16>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Ignored {
    /// Writes to CSRs
    Csrs,
    /// Loads' and stores' addresses, and stored values
    Memory,
    /// That one log, or the program, goes on after the other has ended
    Length,
}

pub fn main(Args { action: Action::Diff(args) }: Args) -> Result<ExitCode> {
    let (comparison, sides) = match (&args.follow, &args.second) {
        (Some(program), _) => (follow(&args, program)?, "the log and the program"),
        (None, second) => (compare(&args, second.as_ref().expect("clap asks for it"))?, "the logs"),
    };
    let (text, status) = match comparison {
        Comparison::Same { instructions } => {
            (format!("{sides} agree on {instructions} instructions\n"), ExitCode::SUCCESS)
        }
        Comparison::Different(report) => (report, ExitCode::FAILURE),
    };
    files::print(text.as_bytes()).map(|()| status)
}

fn follow(args: &Diff, program: &Path) -> Result<Comparison> {
    let Following { machine, core, isa, base, devices, csrs } = args.following.clone();
    let spec = PlatformSpec { machine, core, isa, extensions: args.extensions.clone(), clock_hz: None };
    let guest = Guest { arguments: vec![program.into()], ..Guest::default() };
    let mut simulator = Simulator::open(program, &spec, base, guest)?;
    simulator.warnings().into_iter().for_each(|warning| render::print(&warning.in_file(program.display().to_string())));
    let options = lockstep::Options {
        devices,
        csrs,
        ignores_memory: args.ignore.contains(&Ignored::Memory),
        ignores_csrs: args.ignore.contains(&Ignored::Csrs),
        context: args.context,
        ..lockstep::Options::default()
    };
    let is_partial = args.ignore.contains(&Ignored::Length);
    Checker::new(&mut simulator, options)?.check_log(&mut simulator, open(&args.first)?, is_partial)
}

fn compare(args: &Diff, second: &Path) -> Result<Comparison> {
    if args.first == Path::new(STDIN) && second == args.first {
        return Err(Diagnostic::error("only one of the logs can be stdin"));
    }
    let (mut isa, custom) = extensions::load(&args.extensions)?;
    isa.prefer(custom);
    let program = args.program.as_deref().map(|path| load_program(path, None, None)).transpose()?;
    // Zcmp and Zfinx share encodings with what is decoded by default.
    if let Some(arch) = program.as_ref().and_then(|(program, _)| program.arch()?.parse().ok()) {
        isa.prefer(isa.described_in(&arch) | custom);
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
    diff::compare([open(&args.first)?, open(second)?], &options)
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
