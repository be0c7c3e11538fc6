//! The options that look into a run: GDB, traces and profiles.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use tickrv_sim::gdb::{Listener, Session};
use tickrv_sim::numbers::parse_count;
use tickrv_sim::trace::{Readable, Scope, Spool, write_commit};
use tickrv_sim::{Diagnostic, Platform, Result, Simulator, Stop, Waveform};

use super::profile::Destination;
use crate::files::{OutputFile, STDOUT};
use crate::{interrupt, streams};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("traces").multiple(true))]
pub struct Inspection {
    /// Wait for GDB on this port of 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "PORT", conflicts_with_all = ["traces", "profile", "breakdown", "vcd"])]
    pub gdb: Option<u16>,
    /// Write Spike's commit log; - is stdout
    #[arg(long, value_name = "FILE", group = "traces")]
    log_commits: Option<PathBuf>,
    /// Write each instruction's cycle, symbol, disassembly, effects and stalls; - is stdout
    #[arg(long, value_name = "FILE", group = "traces")]
    trace: Option<PathBuf>,
    /// Trace only calls of this function, with all that they call
    #[arg(long, value_name = "NAME", requires = "traces")]
    trace_function: Vec<String>,
    /// Trace only what begins in these cycles, such as 1e6..2e6 or 5000..
    #[arg(long, value_name = "FROM..TO", value_parser = parse_range, requires = "traces")]
    trace_cycles: Option<Range<u64>>,
    /// Write the pins and interrupt lines as waveforms, for GTKWave
    #[arg(long, value_name = "FILE")]
    vcd: Option<PathBuf>,
    /// Profile the run, into FILE.html, .folded, .callgrind, .info (lcov) or .txt; - is a table on stdout
    #[arg(long, value_name = "FILE")]
    pub profile: Vec<Destination>,
}

fn parse_range(text: &str) -> Result<Range<u64>, &'static str> {
    let (from, to) = text.split_once("..").ok_or("a range is FROM..TO, and either may be left out")?;
    let bound = |text: &str, open: u64| if text.trim().is_empty() { Ok(open) } else { parse_count(text) };
    let range = bound(from, 0)?..bound(to, u64::MAX)?;
    if range.is_empty() { Err("the range is empty: it ends just before TO") } else { Ok(range) }
}

impl Inspection {
    /// Those that it writes.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let outputs = self.log_commits.iter().chain(&self.trace).chain(self.profile.iter().map(|it| &it.path));
        outputs.chain(&self.vcd).map(PathBuf::as_path).filter(|&path| path != Path::new(STDOUT))
    }

    /// Gives what ends the file, after the run.
    pub fn start_waveform(&self, simulator: &mut Simulator) -> Result<impl FnOnce(&Simulator) -> Result<()> + use<'_>> {
        let out = self.vcd.as_deref().map(open).transpose()?;
        let waveform = out.map(|out| Waveform::start(&mut simulator.machine, out)).zip(self.vcd.as_ref());
        Ok(|simulator: &Simulator| {
            let Some((waveform, path)) = waveform else { return Ok(()) };
            let written = waveform.finish(&simulator.machine).and_then(OutputFile::commit);
            written.map_err(|cause| Diagnostic::io("write", path, &cause))
        })
    }

    pub fn traces(&self) -> bool {
        self.log_commits.is_some() || self.trace.is_some()
    }

    /// Runs the guest and writes the traces. None if their reader went away.
    pub fn run_tracing(&self, simulator: &mut Simulator, max_cycles: u64) -> Result<Option<Stop>> {
        let functions = simulator.functions().clone();
        let mut scope = Scope { functions: Vec::new(), cycles: self.trace_cycles.clone().unwrap_or(0..u64::MAX) };
        for name in &self.trace_function {
            // An alias is not the name that its function goes by.
            let alias =
                simulator.program.symbol(name).map(|symbol| symbol.address).filter(|&it| functions.begins_at(it));
            let starts: Vec<u32> = functions.named(name).chain(alias).collect();
            if starts.is_empty() {
                return Err(Diagnostic::error(format!("there is no function {name:?} to trace"))
                    .with_note("a function that was inlined everywhere has no symbol"));
            }
            scope.functions.extend(starts);
        }
        let spool = |path: &Option<PathBuf>| path.as_deref().map(|path| open(path).map(Spool::new)).transpose();
        let (mut commits, mut trace) = (spool(&self.log_commits)?, spool(&self.trace)?);
        trace.iter_mut().for_each(|spool| spool.buffer.extend(Readable::HEADING.bytes()));
        let isa = simulator.machine.isa().clone();
        let shows_doubles = shows_doubles(simulator);
        let mut readable = Readable::new(isa.clone(), functions, simulator.machine.board().clone());
        let stop = simulator.trace(&scope, max_cycles, |retired| {
            !interrupt::is_pending()
                && commits.as_mut().is_none_or(|spool| {
                    write_commit(&mut spool.buffer, &isa, shows_doubles, retired);
                    spool.pass_on()
                })
                && trace.as_mut().is_none_or(|spool| {
                    readable.write(&mut spool.buffer, retired);
                    spool.pass_on()
                })
        });
        // If one fails, the other is cut short, so neither may replace an older file.
        let (mut written, mut is_closed) = (Vec::new(), false);
        let results = [commits, trace].map(|spool| spool.map(Spool::finish));
        for (result, path) in results.into_iter().flatten().zip(self.log_commits.iter().chain(&self.trace)) {
            match result {
                Ok(output) => written.push((output, path)),
                Err(cause) if cause.kind() == ErrorKind::BrokenPipe => is_closed = true,
                Err(cause) => return Err(Diagnostic::io("write", path, &cause)),
            }
        }
        for (output, path) in written {
            output.commit().map_err(|cause| Diagnostic::io("write", path, &cause))?;
        }
        Ok(Some(stop).filter(|&stop| !is_closed || stop != Stop::Interrupted))
    }
}

fn open(path: &Path) -> Result<OutputFile> {
    if path == Path::new(STDOUT) {
        return Ok(OutputFile::Stream(Box::new(streams::stdout())));
    }
    OutputFile::create(path).map_err(|cause| Diagnostic::io("write", path, &cause))
}

/// `offers_elf` is for a program that the user has no file of.
pub fn serve_gdb(port: u16, simulator: &mut Simulator, max_cycles: u64, offers_elf: bool) -> Result<Stop> {
    let elf = simulator.program.elf().filter(|_| offers_elf).map(|elf| elf.bytes().to_vec());
    let listener = Listener::bind(port)?;
    streams::tell(format!("waiting for GDB: target remote {}\n", listener.address()));
    simulator.serve_gdb(Session {
        shows_doubles: shows_doubles(simulator),
        listener,
        max_cycles,
        elf: elf.as_deref(),
        goes_on: &mut || !interrupt::is_pending(),
    })
}

/// Whether float registers are shown with 64 bits. A hart whose ISA nobody has chosen has D, of which most programs
/// know nothing.
fn shows_doubles(simulator: &Simulator) -> bool {
    let Platform { isa, extensions, is_open, .. } = simulator.platform();
    let stated = simulator.program.arch().and_then(|arch| arch.parse().ok()).map(|arch| isa.described_in(&arch));
    isa.has(*extensions, "d") && (!is_open || stated.is_some_and(|stated| isa.has(stated, "d")))
}
