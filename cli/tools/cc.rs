//! `tickrv cc`.

use tickrv_diagnostic::Result;
use tickrv_driver::Query;

use super::arguments::Arguments;
use crate::{build, files};

pub const HELP: &str = concat!(
    "\
Compile C and assembly, and link, as GCC does

Usage: tickrv cc [OPTIONS] FILE...

Stages:
  -E                            Only preprocess. -P: no line markers; -dM: list the macros; -M, -MM: a rule for make
  -emit-ir                      Stop at IR text, not yet optimised. FILE.ir is an input too
  -S                            Stop at assembly
  -c                            Stop at an object
  -fsyntax-only

Options:
      --machine NAME|FILE       The memory map, console and exit to link for [default: virt]
      --core NAME|FILE          Build for this core's instruction set and timing
      --extension FILE          Load custom instructions, and enable them
      --libc builtin|picolibc   The small built-in C library, or the installed full one
  -v, --keep DIR                Show each step of a link; leave its intermediate files in DIR
      @FILE                     Read more arguments from FILE
      --help, --version

",
    include_str!("../build/flags.txt")
);

pub fn main(arguments: &Arguments) -> Result<()> {
    let args = build::Args::from_words(arguments.words.iter().cloned())?;
    let mut line = args.command_line()?;
    let version = env!("CARGO_PKG_VERSION");
    let answer = match &line.query {
        Some(Query::Machine) => Some("riscv32-unknown-elf".to_owned()),
        Some(Query::Version) => Some(version.to_owned()),
        // The runtime has no file, and a link finds it by these names.
        Some(Query::File(name)) => Some(match name.strip_prefix("lib").and_then(|it| it.strip_suffix(".a")) {
            Some(library) => format!("-l{library}"),
            None => name.clone(),
        }),
        None => (args.steps.verbose && line.inputs.is_empty()).then(|| format!("tickrv cc {version}")),
    };
    if let Some(answer) = answer {
        return files::print(format!("{answer}\n").as_bytes());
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
