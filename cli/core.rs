//! `tickrv core check`, `probes` and `fit`.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::panic;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use encoding_rs_io::DecodeReaderBytesBuilder;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_fit::check::{self, Problem};
use tickrv_fit::fit::{self, Recording};
use tickrv_fit::{Trace, probes};
use tickrv_isa::{Arch, Isa};
use tickrv_ld::Input;
use tickrv_sim::numbers::parse_address;
use tickrv_sim::{Guest, PlatformSpec, Program, Simulator, find_board, load_program};

use crate::{files, render, status};

const PROBE_MACHINE: &str = "fpga";

/// Check a core file against a trace of its RTL, or fit one to traces
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Compare each instruction's cycle with a trace of the RTL; the status is 1 if any differs
    Check(Check),
    /// Write programs that show each key of a core file, to be run on the RTL
    Probes(Probes),
    /// Make a core file from the probes' traces
    Fit(Fit),
}

#[derive(clap::Args)]
struct Check {
    /// The program that the RTL ran
    program: PathBuf,
    /// A line for each instruction: its cycle in decimal, then its address in hexadecimal; - is stdin
    trace: PathBuf,
    /// The bench's memories and their wait states: a built-in machine or a machine file
    #[arg(long, value_name = "NAME|FILE")]
    machine: Option<String>,
    /// The core to check: a built-in one or a core file
    #[arg(long, value_name = "NAME|FILE")]
    core: Option<String>,
    /// Load custom instructions
    #[arg(long = "extension", value_name = "FILE")]
    extensions: Vec<PathBuf>,
    /// Where a flat image loads [default: the machine's reset address]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    base: Option<u32>,
    /// Show this many differences with their instructions
    #[arg(long, value_name = "N", default_value_t = 3)]
    show: usize,
    /// Accept a trace that ends before the program does
    #[arg(long)]
    partial: bool,
    /// Read TRACE as a VCD or FST file, in which this signal is high for a cycle for each instruction
    #[arg(long, value_name = "SIGNAL", requires = "pc")]
    valid: Option<String>,
    /// The waveform's signal that then has the instruction's address
    #[arg(long, value_name = "SIGNAL", requires = "valid")]
    pc: Option<String>,
    /// The waveform's clock
    #[arg(long, value_name = "SIGNAL", default_value = "clk")]
    clock: String,
}

#[derive(clap::Args)]
struct Probes {
    /// What the core has, such as rv32im
    #[arg(long)]
    isa: String,
    /// The bench's memories and reset address: a built-in machine or a machine file
    #[arg(long, value_name = "NAME|FILE", default_value = PROBE_MACHINE)]
    machine: String,
    /// Also time reads of this CSR, such as 0xb00 or 0xc00
    #[arg(long, value_name = "NUMBER", value_parser = parse_csr)]
    csr: Option<u16>,
    /// The folder for each NAME.elf, and the flat NAME.bin that loads at the reset address
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

#[derive(clap::Args)]
struct Fit {
    /// The probes' folder, with a NAME.trace beside each NAME.elf
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The bench's memories and their wait states: a built-in machine or a machine file
    #[arg(long, value_name = "NAME|FILE", default_value = PROBE_MACHINE)]
    machine: String,
    /// The core file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

fn parse_csr(text: &str) -> Result<u16, &'static str> {
    parse_address(text)
        .ok()
        .filter(|&number| number <= 0xfff)
        .map(|it| it as u16)
        .ok_or("expected a number up to 0xfff")
}

pub fn main(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::Check(args) => check(args),
        Action::Probes(args) => write_probes(&args).map(|()| ExitCode::SUCCESS),
        Action::Fit(args) => fit(&args).map(|()| ExitCode::SUCCESS),
    }
}

/// `signals` are those of a waveform.
fn open_trace(path: &Path, signals: Option<[&str; 3]>) -> Result<Trace> {
    let name = path.display().to_string();
    let open = || File::open(path).map_err(|cause| Diagnostic::io("read", path, &cause));
    match (path.extension().map(|it| it.to_ascii_lowercase()).as_ref().and_then(|it| it.to_str()), signals) {
        (Some("fst"), Some(signals)) => return read_fst(name, open()?, signals),
        (Some("fst" | "vcd"), None) => {
            return Err(Diagnostic::error("name the waveform's signals with `--valid` and `--pc`").in_file(name));
        }
        _ => {}
    }
    let source: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(io::stdin()),
        false => Box::new(open()?),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let text = BufReader::with_capacity(1 << 16, text);
    match signals {
        Some(signals) => Trace::from_vcd(name, text, signals),
        None => Ok(Trace::from_text(name, text)),
    }
}

/// The FST crate asserts that a file's lengths agree.
fn read_fst(name: String, file: File, signals: [&str; 3]) -> Result<Trace> {
    let (usual, damaged) = (panic::take_hook(), Diagnostic::error("this FST file is damaged").in_file(&name));
    panic::set_hook(Box::new(|_| {}));
    let trace = panic::catch_unwind(|| Trace::from_fst(name, BufReader::new(file), signals));
    panic::set_hook(usual);
    trace.unwrap_or(Err(damaged))
}

fn check(args: Check) -> Result<ExitCode> {
    let (program, board) = load_program(&args.program, args.machine.as_deref(), args.base)?;
    let signals = args.valid.as_deref().zip(args.pc.as_deref()).map(|(valid, pc)| [args.clock.as_str(), valid, pc]);
    let trace = open_trace(&args.trace, signals)?;
    let spec =
        PlatformSpec { machine: args.machine, core: args.core, extensions: args.extensions, ..Default::default() };
    let mut simulator = Simulator::on(spec.platform_on(board)?, program, Guest::default())?;
    let report = check::check(&mut simulator, trace, &check::Options { shown: args.show, is_partial: args.partial })?;
    match report.problem {
        None => files::print(report.text.as_bytes())?,
        Some(Problem::CutShort(why)) => return Err(why),
        Some(Problem::Parted(why)) => {
            files::print(if report.differences > 0 { report.text.as_bytes() } else { &[] })?;
            render::print(&why);
            return Ok(status::CHECK_FAILED.into());
        }
    }
    Ok(if report.differences == 0 { ExitCode::SUCCESS } else { status::CHECK_FAILED.into() })
}

fn write_probes(args: &Probes) -> Result<()> {
    let (isa, board) = (Isa::standard(), find_board(&args.machine)?);
    isa.parse_arch(&args.isa)?;
    let mut arch: Arch = args.isa.parse()?;
    args.csr.iter().for_each(|_| arch.insert("zicsr", None));
    let probes = probes::probes(&arch, &board, args.csr)?;
    fs::create_dir_all(&args.output).map_err(|cause| Diagnostic::io("create", &args.output, &cause))?;
    let options = tickrv_as::Options { march: arch.to_string(), relax: false, ..Default::default() };
    let start = board.reset.pc;
    for probe in probes {
        let name = probe.name;
        let source = tickrv_as::Source { name: format!("{name}.s"), bytes: probe.source.into() };
        let object = tickrv_as::assemble(&isa, vec![source], &options, &mut |_, _| Err(Diagnostic::error("no files")))?;
        let text = format!("ENTRY(_start) SECTIONS {{ .text {start:#x} : {{ *(.text) }} }}");
        let script = Input::ScriptText { name: "probe.ld".into(), text };
        let inputs = vec![script, Input::Bytes { name: format!("{name}.o"), bytes: object.bytes }];
        let elf =
            tickrv_ld::link(&tickrv_ld::Options { inputs, paging: tickrv_ld::Paging::Unpaged, ..Default::default() })?
                .elf;
        let path = args.output.join(&name);
        files::write(&path.with_extension("elf"), &elf)?;
        files::write(&path.with_extension("bin"), &Program::parse(&name, elf)?.segments[0].bytes)?;
        files::print(format!("{}\n", path.with_extension("elf").display()).as_bytes())?;
    }
    Ok(())
}

fn fit(args: &Fit) -> Result<()> {
    let entries = fs::read_dir(&args.folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|cause| Diagnostic::io("read", &args.folder, &cause))?;
    files::check_output(
        &args.output,
        paths.iter().filter(|path| **path != args.output).chain([&PathBuf::from(&args.machine)]),
    )?;
    paths.retain(|path| path.extension().is_some_and(|it| it == "elf") && probes::is_probe(&stem(path)));
    // Shorter names first, so that probe 10 comes after probe 9.
    paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    let read = |path: &PathBuf| {
        let program = load_program(path, Some(&args.machine), None)?.0;
        let trace = open_trace(&path.with_extension("trace"), None);
        let trace = trace.map_err(|error| error.with_note(format!("run {} on the RTL to make it", path.display())))?;
        Ok(Recording { name: stem(path), program, trace })
    };
    let recordings = paths.iter().map(read).collect::<Result<_>>()?;
    let fit = fit::fit(&stem(&args.output), find_board(&args.machine)?, recordings);
    let fit = fit.map_err(|error| error.in_file(args.folder.display().to_string()))?;
    files::write(&args.output, fit.core_file.as_bytes())?;
    let (all, left) = (fit.experiments, fit.unexplained);
    let mut text =
        format!("{}: gives the RTL's cycles in {} of {all} experiments\n", args.output.display(), all - left);
    if left > 0 {
        let hint = format!("check that the machine `{}` has the bench's wait states", args.machine);
        text += &format!("could not explain {left}, such as:\n  {}\n{hint}\n", fit.listing.join("\n  "));
    }
    files::print(text.as_bytes())
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
