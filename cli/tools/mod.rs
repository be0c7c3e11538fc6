//! The tools that take GNU's flags. Each is one module and one row of [`TOOLS`].
//!
//! They run before clap sees the command line, as `tickrv objcopy` or through a link such as
//! `riscv32-unknown-elf-objcopy`. This frame gives each its `@FILE` arguments, `--help`, `--version` and status 1.

mod ar;
mod arguments;
mod r#as;
mod cc;
pub mod ld;
pub mod make_rule;
mod nm;
mod objcopy;
mod objdump;
mod objects;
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
    /// The first line is the summary in `tickrv --help`.
    help: &'static str,
    main: fn(&Arguments) -> Result<()>,
}

const TOOLS: &[Entry] = &[
    Entry { name: "as", aliases: &[], help: r#as::HELP, main: r#as::main },
    Entry { name: "cc", aliases: &["gcc"], help: cc::HELP, main: cc::main },
    Entry { name: "ld", aliases: &["ld.bfd"], help: ld::HELP, main: ld::main },
    Entry { name: "ar", aliases: &[], help: ar::HELP, main: ar::main },
    Entry { name: "ranlib", aliases: &[], help: ar::RANLIB_HELP, main: ar::ranlib },
    Entry { name: "objcopy", aliases: &[], help: objcopy::HELP, main: objcopy::main },
    Entry { name: "objdump", aliases: &[], help: objdump::HELP, main: objdump::main },
    Entry { name: "nm", aliases: &[], help: nm::HELP, main: nm::main },
    Entry { name: "size", aliases: &[], help: size::HELP, main: size::main },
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
        if arguments.has_flag("--help") {
            files::print(entry.help.as_bytes())
        } else if arguments.has_flag("--version") {
            files::print(format!("tickrv {} {}\n", entry.name, env!("CARGO_PKG_VERSION")).as_bytes())
        } else {
            (entry.main)(&arguments)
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
                .about(entry.help.lines().next().unwrap_or_default())
                .override_help(entry.help)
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
