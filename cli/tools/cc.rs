//! `tickrv cc`, and the same driver under the names `c++` and `cpp`.

use tickrv_diagnostic::Result;
use tickrv_driver::{Build, CommandLine, Mode};

use super::arguments::Arguments;
use crate::{build, files, streams};

const OWN_OPTIONS: &str = "
tickrv's own options:
  --machine NAME|FILE             The memory map, console and exit to link for [default: virt]
  --core NAME|FILE                Build for this core's instruction set and timing
  --extension FILE                Load custom instructions, and enable them
  --libc builtin|picolibc         The built-in C library, or the installed picolibc
  -v, --verbose                   Show the version, the folders of headers, and each step of a link
  --keep DIR                      Leave a link's intermediate files in DIR
";

pub const ABOUT: &str = "Compile C and assembly, and link, as GCC does\n\nUsage: tickrv cc [OPTIONS] FILE...\n";
pub const CXX_ABOUT: &str = "As cc, but hand sources to an installed g++\n\nUsage: tickrv c++ [OPTIONS] FILE...\n";
pub const CPP_ABOUT: &str = "Preprocess, as GCC's cpp does\n\nUsage: tickrv cpp [OPTIONS] [INPUT [OUTPUT]]\n";

pub fn options() -> String {
    OWN_OPTIONS.to_owned() + &CommandLine::help()
}

pub fn see_cc() -> String {
    "\n`tickrv cc --help` lists the options.\n".into()
}

pub fn main(arguments: &Arguments) -> Result<()> {
    run(Mode::Cc, arguments)
}

pub fn cxx(arguments: &Arguments) -> Result<()> {
    run(Mode::Cxx, arguments)
}

pub fn cpp(arguments: &Arguments) -> Result<()> {
    run(Mode::Cpp, arguments)
}

fn run(mode: Mode, arguments: &Arguments) -> Result<()> {
    let args = build::Args::from_words(arguments.words.iter().cloned())?;
    let mut line = args.command_line(mode)?;
    if let Some(query) = &line.query {
        return files::print(args.with_own_build(&line, |build| build.answer(query))?.as_bytes());
    }
    if let Some(answer) = line.linker_answer() {
        return files::print(answer.as_bytes());
    }
    if args.steps.verbose {
        streams::tell(Build::version_report());
        if !line.has_files() {
            return Ok(());
        }
        if line.stage.is_some() {
            // The build does not need the folders that this would write, so it goes on without them.
            streams::tell(args.with_own_build(&line, |build| build.header_report()).unwrap_or_default());
        }
    }
    line.output.iter().try_for_each(|output| arguments.check_output(output, [""; 0]))?;
    match line.stage {
        Some(stage) => build::write_translations(&args, &line, stage),
        None => {
            // With neither start-up code nor a machine, the layout is the linker's own, as under GCC.
            line.options.no_machine_script |= line.options.no_start_up && args.machine.is_none();
            build::write_program(&args, &line)
        }
    }
}
