//! The tools that take GNU's flags. Each is one module and one row of [`TOOLS`].
//!
//! They run before clap sees the command line, as `tickrv objcopy` or through a link such as
//! `riscv32-unknown-elf-objcopy`. This frame gives each its `@FILE` arguments, `--help`, `--version` and status 1.

mod addr2line;
mod ar;
mod arguments;
mod r#as;
mod cc;
mod ld;
mod nm;
mod objcopy;
mod objdump;
mod objects;
mod readelf;
mod size;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use tickrv_diagnostic::{Diagnostic, Result};

use crate::{files, render};
use arguments::Arguments;

struct Entry {
    name: &'static str,
    /// Further names, which only links use.
    aliases: &'static [&'static str],
    /// The start of its help. The first line is the summary in `tickrv --help`.
    about: &'static str,
    options: fn() -> String,
    /// Further spellings of `--help` and `--version`.
    help_flags: &'static [&'static str],
    version_flags: &'static [&'static str],
    /// What GNU's tool calls itself, which build systems look for. None if the tool answers `--version` itself.
    gnu_name: Option<&'static str>,
    main: fn(&Arguments) -> Result<()>,
}

impl Entry {
    const fn new(
        name: &'static str,
        about: &'static str,
        options: fn() -> String,
        main: fn(&Arguments) -> Result<()>,
    ) -> Self {
        Self {
            name,
            aliases: &[],
            about,
            options,
            help_flags: &["-h", "-H"],
            version_flags: &["-V"],
            gnu_name: Some(name),
            main,
        }
    }

    fn help(&self) -> String {
        format!("{}{}\n@FILE stands for the arguments in FILE.\n", self.about, (self.options)())
    }

    fn version(&self, gnu_name: &str) -> String {
        format!("GNU {gnu_name} (tickrv) 2.40\ntickrv {} {}\n", self.name, env!("CARGO_PKG_VERSION"))
    }
}

const TOOLS: &[Entry] = &[
    Entry {
        help_flags: &["--target-help"],
        version_flags: &[],
        gnu_name: Some("assembler"),
        ..Entry::new("as", r#as::ABOUT, tickrv_as::Invocation::help, r#as::main)
    },
    Entry { aliases: &["gcc"], help_flags: &[], gnu_name: None, ..Entry::new("cc", cc::ABOUT, cc::options, cc::main) },
    Entry {
        aliases: &["g++"],
        help_flags: &[],
        gnu_name: None,
        ..Entry::new("c++", cc::CXX_ABOUT, cc::see_cc, cc::cxx)
    },
    Entry { help_flags: &[], gnu_name: None, ..Entry::new("cpp", cc::CPP_ABOUT, cc::see_cc, cc::cpp) },
    Entry {
        aliases: &["ld.bfd"],
        help_flags: &[],
        gnu_name: None,
        ..Entry::new("ld", ld::ABOUT, tickrv_ld::Invocation::help, ld::main)
    },
    Entry::new("ar", ar::ABOUT, || ar::OPTIONS.help(), ar::main),
    Entry {
        version_flags: &["-V", "-v"],
        ..Entry::new("ranlib", ar::RANLIB_ABOUT, || ar::RANLIB_OPTIONS.help(), ar::ranlib)
    },
    Entry::new("objcopy", objcopy::ABOUT, || objcopy::OPTIONS.help(), objcopy::main),
    Entry::new("strip", objcopy::STRIP_ABOUT, || objcopy::STRIP_OPTIONS.help(), objcopy::strip),
    Entry {
        help_flags: &["-H"],
        version_flags: &["-V", "-v"],
        ..Entry::new("objdump", objdump::ABOUT, || objdump::OPTIONS.help(), objdump::main)
    },
    Entry {
        help_flags: &["-H"],
        version_flags: &["-v"],
        ..Entry::new("readelf", readelf::ABOUT, || readelf::OPTIONS.help(), readelf::main)
    },
    Entry {
        version_flags: &["-V", "-v"],
        ..Entry::new("addr2line", addr2line::ABOUT, || addr2line::OPTIONS.help(), addr2line::main)
    },
    Entry::new("nm", nm::ABOUT, || nm::OPTIONS.help(), nm::main),
    Entry { version_flags: &["-V", "-v"], ..Entry::new("size", size::ABOUT, || size::OPTIONS.help(), size::main) },
];

/// Runs the tool that the program's own name or its first argument names, if either does.
pub fn run_if_named(mut words: impl Iterator<Item = OsString>) -> Option<ExitCode> {
    let program = words.next()?;
    let program = Path::new(&program).file_name().and_then(OsStr::to_str).unwrap_or_default();
    let program = program.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(program);
    let last_part = program.rsplit('-').next().unwrap_or(program);
    let entry = match TOOLS.iter().find(|entry| entry.name == last_part || entry.aliases.contains(&last_part)) {
        Some(entry) => entry,
        None if program.starts_with("riscv") && program.contains("-elf-") => {
            return Some(fail(&Diagnostic::error(format!("this is a link to tickrv, which has no `{last_part}`"))));
        }
        None => find(words.next()?.to_str()?)?,
    };
    Some(run(entry, words))
}

fn find(name: &str) -> Option<&'static Entry> {
    TOOLS.iter().find(|entry| entry.name == name)
}

fn run(entry: &Entry, words: impl Iterator<Item = OsString>) -> ExitCode {
    let outcome = Arguments::expand(words).and_then(|arguments| {
        let asks =
            |flag: &str, others: &[&str]| arguments.has_flag(flag) || others.iter().any(|it| arguments.has_flag(it));
        match entry.gnu_name {
            _ if asks("--help", entry.help_flags) => files::print(entry.help().as_bytes()),
            Some(name) if asks("--version", entry.version_flags) => files::print(entry.version(name).as_bytes()),
            _ => (entry.main)(&arguments),
        }
    });
    outcome.map_or_else(|error| fail(&error), |()| ExitCode::SUCCESS)
}

fn fail(error: &Diagnostic) -> ExitCode {
    render::print(error);
    ExitCode::FAILURE
}

/// The tools as clap sees them, so that `tickrv --help` lists them and `tickrv help objcopy` works.
pub struct Tool {
    entry: &'static Entry,
    words: Vec<OsString>,
}

const WORDS: &str = "words";

impl clap::Subcommand for Tool {
    fn augment_subcommands(command: clap::Command) -> clap::Command {
        command.subcommands(TOOLS.iter().map(|entry| {
            let words = clap::Arg::new(WORDS).num_args(0..).allow_hyphen_values(true);
            clap::Command::new(entry.name)
                .about(entry.about.lines().next().unwrap_or_default())
                // Every run of tickrv makes these commands, and few need a tool's help.
                .defer(|command| {
                    let help = find(command.get_name()).map(Entry::help);
                    command.override_help(help.unwrap_or_default())
                })
                .arg(words.value_parser(clap::value_parser!(OsString)))
        }))
    }

    fn augment_subcommands_for_update(command: clap::Command) -> clap::Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        find(name).is_some()
    }
}

impl clap::FromArgMatches for Tool {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        let (entry, matches) = (matches.subcommand().and_then(|(name, matches)| Some((find(name)?, matches))))
            .ok_or_else(|| clap::Error::new(clap::error::ErrorKind::InvalidSubcommand))?;
        Ok(Self { entry, words: matches.get_many(WORDS).into_iter().flatten().cloned().collect() })
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|tool| *self = tool)
    }
}

pub fn main(tool: Tool) -> ExitCode {
    run(tool.entry, tool.words.into_iter())
}
