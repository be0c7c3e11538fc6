//! `tickrv build`, and the builds that `run` and `nbody` make.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use tickrv_board::Board;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_driver::{Build, Event, Firmware, Input, Libc, Options, Target, Toolchain};

use crate::{files, run};

mod flags;

const DEFAULT_MACHINE: &str = "virt";

pub static FIRMWARE: LazyLock<Firmware> = LazyLock::new(|| {
    static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/firmware");
    let mut folders = vec![&FOLDER];
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        files
            .extend(folder.files().filter_map(|file| Some((file.path().display().to_string(), file.contents_utf8()?))));
    }
    Firmware::new(files)
});

/// Compile and link C and assembly, with start-up code and a runtime
#[derive(clap::Args)]
pub struct Args {
    /// C (.c), assembly (.S, .s), objects (.o) and archives (.a)
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The ELF file to write
    #[arg(short, long, value_name = "FILE", default_value = "a.out")]
    output: PathBuf,
    /// The memory map, console and exit: fpga, virt, open or a machine file
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_MACHINE)]
    machine: String,
    /// Build for this core's instruction set
    #[arg(long, value_name = "NAME|FILE")]
    core: Option<String>,
    /// The C library
    #[arg(long, value_enum, default_value_t = LibcName::Builtin)]
    libc: LibcName,
    #[command(flatten)]
    steps: Steps,
    #[command(flatten)]
    flags: flags::Flags,
}

/// The options that `build` shares with `nbody`.
#[derive(clap::Args, Default)]
pub struct Steps {
    /// The compiler and linker [default: the first of these that is installed]
    #[arg(long, value_enum)]
    toolchain: Option<ToolchainName>,
    /// Show each step of the build
    #[arg(short, long)]
    verbose: bool,
    /// Leave the intermediate files in this folder
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ToolchainName {
    Gcc,
    Clang,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LibcName {
    /// tickrv's small library
    Builtin,
    /// The installed picolibc, which is complete
    Picolibc,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let libc = match args.libc {
        LibcName::Builtin => Libc::Builtin,
        LibcName::Picolibc => Libc::Picolibc,
    };
    let flags::Parsed { mut sources, libraries, isa, abi, options } =
        args.flags.parse(Options { libc, ..Options::default() })?;
    sources.extend(args.sources);
    if sources.is_empty() {
        return Err(Diagnostic::error("there is nothing to build").with_note("usage: tickrv build SOURCE... -o FILE"));
    }
    if is_source(&args.output) {
        let error = Diagnostic::error("the output is an ELF file, and this is a source's name");
        return Err(error.in_file(args.output.display().to_string()));
    }
    let choice = run::Options { machine: Some(args.machine), core: args.core, ..run::Options::default() };
    let paths: Vec<&Path> = sources.iter().chain(&options.linker_script).map(PathBuf::as_path).collect();
    choice.check_output(&args.output, &paths)?;
    let machine = choice.target(DEFAULT_MACHINE)?;
    let target = Target::new(&isa.unwrap_or_else(|| machine.arch()), abi.as_deref())?;
    let inputs = sources.into_iter().map(Input::File).chain(libraries.into_iter().map(Input::Library)).collect();
    files::write(&args.output, &args.steps.run(inputs, options, target, &machine.board)?)?;
    Ok(ExitCode::SUCCESS)
}

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["c", "S", "s"].iter().any(|source| extension == *source))
}

/// Builds one source, optimised and with debug information, and returns the ELF file.
pub fn elf_from_source(source: &Path, board: &Board, isa: &str) -> Result<Vec<u8>> {
    let options = Options { compile_flags: ["-O2", "-g"].map(OsString::from).into(), ..Options::default() };
    Steps::default().run(vec![Input::File(source.to_owned())], options, Target::new(isa, None)?, board)
}

impl Steps {
    /// Returns the ELF file.
    pub fn run(&self, inputs: Vec<Input>, options: Options, target: Target, board: &Board) -> Result<Vec<u8>> {
        let toolchain = self.toolchain.map(|name| match name {
            ToolchainName::Gcc => Toolchain::Gcc,
            ToolchainName::Clang => Toolchain::Clang,
        });
        let options = Options { toolchain, keep: self.keep.clone(), cache: cache_folder(), ..options };
        let observer = |event: Event| {
            // A closed stderr leaves nowhere to complain.
            let _ = match event {
                Event::Step(step) if self.verbose => writeln!(std::io::stderr(), "{step}"),
                Event::Step(_) => Ok(()),
                Event::Output(text) => write!(std::io::stderr(), "{text}"),
            };
        };
        Build { inputs, options, target, board, firmware: &FIRMWARE, observer: &observer }.run()
    }
}

fn cache_folder() -> Option<PathBuf> {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    variable("TICKRV_CACHE_DIR").or_else(|| Some(shared()?.join("tickrv")))
}
