//! The options of a build, and the driver's [`Build`] that they describe.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::{CommandFactory, Parser};
use include_dir::{Dir, include_dir};
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_driver::{Build, CommandLine, Event, Firmware, Input, Libc, Mode, Options, Product, Target, Toolchain};
use tickrv_sim::{Platform, PlatformSpec, find_core};
use tickrv_timing::Core;

use crate::{files, interrupt, render};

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
#[derive(Parser)]
#[command(
    after_help = "GCC's flags, such as -O2, -g, -o FILE, -march=ISA and -T SCRIPT, stand among the sources.\n`tickrv cc --help` lists them."
)]
pub struct Args {
    /// C (.c), assembly (.S, .s), objects (.o) and archives (.a), among GCC's flags
    #[arg(value_name = "SOURCE")]
    words: Vec<OsString>,
    /// The memory map, console and exit: fpga, virt, open or a machine file [default: virt]
    #[arg(long, value_name = "NAME|FILE")]
    pub machine: Option<String>,
    /// Build for this core's instruction set and timing
    #[arg(long, value_name = "NAME|FILE")]
    core: Option<String>,
    /// Load custom instructions and their builtins, and enable them whatever -march says
    #[arg(long = "extension", value_name = "FILE")]
    extensions: Vec<PathBuf>,
    /// The C library
    #[arg(long, value_enum, default_value_t = LibcName::Builtin)]
    libc: LibcName,
    /// If no source defines `main`, link one that returns at once
    #[arg(long)]
    default_main: bool,
    #[command(flatten)]
    pub steps: Steps,
}

/// The options that `build` shares with `nbody`.
#[derive(clap::Args, Default)]
pub struct Steps {
    /// The compiler, assembler and linker
    #[arg(long, value_enum, default_value_t)]
    toolchain: ToolchainName,
    /// Show each step of the build
    #[arg(short, long)]
    pub verbose: bool,
    /// Leave the intermediate files in this folder
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum ToolchainName {
    /// tickrv's own
    #[default]
    Builtin,
    /// An installed GCC, with GNU ld
    Gcc,
    /// An installed Clang, with LLD
    Clang,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LibcName {
    /// tickrv's small library
    Builtin,
    /// The installed picolibc, which is complete
    Picolibc,
}

/// One command line holds tickrv's options, which clap reads, and GCC's flags, which it cannot. This puts the options
/// first, and all other words after a `--`, in their order.
pub fn separate(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let command = Args::command();
    let (mut words, mut own, mut others) = (words.into_iter(), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let name = text.strip_prefix("--").and_then(|rest| rest.split('=').next());
        let option = command.get_arguments().find(|option| name.is_some() && option.get_long() == name);
        let has_value_next = option.is_some_and(|option| option.get_action().takes_values() && !text.contains('='));
        if text == "--" {
            others.extend(words.by_ref().map(|file| tickrv_driver::as_operand(file.as_ref()).into()));
        } else if option.is_some() || ["-v", "-h", "--help"].contains(&&*text) {
            own.push(word);
            own.extend(words.by_ref().take(has_value_next.into()));
        } else {
            others.push(word);
        }
    }
    [own, vec!["--".into()], others].concat()
}

impl Args {
    pub fn from_words(words: impl IntoIterator<Item = OsString>) -> Result<Self> {
        Self::try_parse_from(["build".into()].into_iter().chain(separate(words))).map_err(|error| {
            let text = error.to_string();
            Diagnostic::error(text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default())
        })
    }

    pub fn command_line(&self, mode: Mode) -> Result<CommandLine> {
        CommandLine::parse(mode, self.words.iter().cloned())
    }

    pub fn spec(&self) -> PlatformSpec {
        let (machine, core, extensions) = (self.machine.clone(), self.core.clone(), self.extensions.clone());
        PlatformSpec { machine, core, extensions, ..PlatformSpec::default() }
    }

    /// For the machine that the options name.
    pub fn with_own_build<T>(&self, line: &CommandLine, work: impl FnOnce(&Build) -> Result<T>) -> Result<T> {
        self.with_build(line, &self.spec().platform(DEFAULT_MACHINE)?, work)
    }

    pub fn with_build<T>(
        &self,
        line: &CommandLine,
        machine: &Platform,
        work: impl FnOnce(&Build) -> Result<T>,
    ) -> Result<T> {
        let mut options = Options { default_main: self.default_main, ..line.options.clone() };
        if let LibcName::Picolibc = self.libc {
            options.libc = Libc::Picolibc;
        }
        let core = match &line.tune {
            Some(name) if Core::BUILTIN_NAMES.contains(&name.as_str()) || name.contains(['.', '/']) => find_core(name)?,
            // Any other name is one of GCC's or Clang's.
            other => {
                options.compile_flags.extend(other.iter().map(|name| format!("-mtune={name}").into()));
                machine.core.clone()
            }
        };
        let target = target(machine, line.arch.as_deref(), line.abi.as_deref(), core)?;
        self.steps.with_build(line.inputs.clone(), options, target, machine, work)
    }
}

fn target(machine: &Platform, arch: Option<&str>, abi: Option<&str>, core: Core) -> Result<Target> {
    Target::new(machine.isa.clone(), machine.isa.custom_extensions(), arch.unwrap_or(&machine.arch()), abi, core)
}

impl Steps {
    /// Builds for the machine's own ISA and core.
    pub fn run(&self, inputs: Vec<Input>, options: Options, machine: &Platform) -> Result<Product> {
        self.with_build(inputs, options, target(machine, None, None, machine.core.clone())?, machine, |it| it.run())
    }

    fn with_build<T>(
        &self,
        inputs: Vec<Input>,
        options: Options,
        target: Target,
        machine: &Platform,
        work: impl FnOnce(&Build) -> Result<T>,
    ) -> Result<T> {
        let toolchain = match self.toolchain {
            ToolchainName::Builtin => Toolchain::Builtin,
            ToolchainName::Gcc => Toolchain::Gcc,
            ToolchainName::Clang => Toolchain::Clang,
        };
        let options = Options { toolchain, keep: self.keep.clone(), cache: cache_folder(), ..options };
        // A closed stream leaves nowhere to complain.
        let observer = |event: Event| match event {
            Event::Step(step) if self.verbose => _ = writeln!(std::io::stderr(), "{step}"),
            Event::Step(_) | Event::Printed([]) => {}
            Event::Output(text) => _ = write!(std::io::stderr(), "{text}"),
            Event::Printed(bytes) => _ = files::print(bytes),
            Event::Warning(warning) => render::print(warning),
            Event::TemporaryFolder(folder) => interrupt::remove_on_exit(folder),
        };
        let Platform { board, core, .. } = machine;
        work(&Build { inputs, options, target, board, core, firmware: &FIRMWARE, observer: &observer })
    }
}

fn cache_folder() -> Option<PathBuf> {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    variable("TICKRV_CACHE_DIR").or_else(|| Some(shared()?.join("tickrv")))
}
