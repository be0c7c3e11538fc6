//! `tickrv ld`.

use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ld::{DEFAULT_SCRIPT, Invocation};

use super::arguments::Arguments;
use crate::{files, render};

pub const HELP: &str = "\
Link objects and archives into a program, as GNU ld does

Usage: tickrv ld [OPTIONS] FILE...

A long option may begin with one dash or two.

Files:
  -o, --output FILE             [default: a.out]
  -T, --script FILE             Use this linker script in place of the default one, which --verbose prints
  -l NAME, -L FOLDER            Search libNAME.a, or FILE with `-l:FILE`; seek libraries and scripts in FOLDER
  -(, --start-group ... -), --end-group
                                Search these archives until they supply nothing more
      --whole-archive, --no-whole-archive
                                Take every member of the archives that follow
      @FILE                     Read more arguments from FILE

Symbols:
  -e, --entry SYMBOL|ADDRESS
  -u, --undefined SYMBOL        Take SYMBOL from an archive, and keep it
      --require-defined SYMBOL  The same, and fail if nothing defines it
      --defsym SYMBOL=EXPRESSION
      --wrap SYMBOL             References go to __wrap_SYMBOL, and __real_SYMBOL to SYMBOL
      --allow-multiple-definition
  -R, --just-symbols FILE       Take the addresses of a linked program's symbols
  -s, --strip-all; -S, --strip-debug; -x, --discard-all

Layout:
      --gc-sections             Drop sections that nothing reaches; --print-gc-sections names them
      --no-relax, --no-relax-gp Do not shorten code, or not by means of gp
      -Ttext, -Tdata, -Tbss, -Ttext-segment HEX; --section-start SECTION=HEX
      --orphan-handling place|warn|error|discard
      --sort-section name|alignment; --sort-common[=ascending|descending]
      --no-check-sections       Let sections overlap
      --no-warn-mismatch        Link objects of different float ABIs
  -n, --nmagic; -N, --omagic    Do not align segments to pages; -N also makes text writable
  -z KEYWORD                    max-page-size=N, execstack, noexecstack, muldefs

Reports:
      -Map FILE; -M             Write the link map to FILE, or print it
      --print-memory-usage      Print how full each MEMORY region is
      --cref                    Add who defines and uses each symbol to the map, or print that
      --warn-common, --fatal-warnings
      --help; -v, --version
";

pub fn main(arguments: &Arguments) -> Result<()> {
    let mut invocation = Invocation::default();
    let flags = invocation.add_flags(&arguments.words);
    flags.map_err(|error| error.with_note("`tickrv ld --help` lists the options"))?;
    if invocation.print_version {
        files::print(concat!("tickrv ld ", env!("CARGO_PKG_VERSION"), "\n").as_bytes())?;
    }
    if invocation.print_default_script {
        files::print(DEFAULT_SCRIPT.as_bytes())?;
    }
    let only_asks =
        (invocation.print_version || invocation.print_default_script) && invocation.options.inputs.is_empty();
    if only_asks { Ok(()) } else { link(arguments, &invocation) }
}

/// Links, and writes and prints all that `invocation` asks for.
fn link(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let linked = tickrv_ld::link(&invocation.options)?;
    linked.warnings.iter().for_each(render::print);
    let output = invocation.output.as_deref().or(linked.output_name.as_deref()).unwrap_or(Path::new("a.out"));
    let map = linked.map.unwrap_or_default() + &linked.cross_references.unwrap_or_default();
    let check = |path: &Path| arguments.check_output(path, &linked.files_read);
    write_program(output, &linked.elf, invocation.map_file.as_deref().map(|path| (path, map.as_str())), check)?;
    if invocation.print_map || invocation.map_file.is_none() {
        files::print(map.as_bytes())?;
    }
    files::print(if invocation.print_memory_usage { linked.memory_usage.as_bytes() } else { b"" })
}

/// `check` refuses an output that is an input.
pub fn write_program(
    output: &Path,
    elf: &[u8],
    map: Option<(&Path, &str)>,
    check: impl Fn(&Path) -> Result<()>,
) -> Result<()> {
    check(output)?;
    if let Some((given, map)) = map {
        let path = map_path(given, output);
        check(&path)?;
        if std::path::absolute(&path).ok() == std::path::absolute(output).ok() {
            return Err(Diagnostic::error("the map and the program have one name").in_file(path.display().to_string()));
        }
        files::write(&path, map.as_bytes())?;
    }
    files::write(output, elf)?;
    make_executable(output).map_err(|cause| Diagnostic::io("write", output, &cause))
}

/// In a folder, the map is named after the program.
fn map_path(given: &Path, output: &Path) -> PathBuf {
    match output.file_name() {
        Some(name) if given.is_dir() => given.join(name).with_added_extension("map"),
        _ => given.to_owned(),
    }
}

/// Whoever may read the program may run it, which QEMU's user mode asks for.
#[cfg(unix)]
fn make_executable(path: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let metadata = std::fs::metadata(path)?;
    let mode = metadata.permissions().mode();
    let wanted = mode | (mode & 0o444) >> 2;
    if !metadata.is_file() || wanted == mode {
        return Ok(());
    }
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(wanted))
}

#[cfg(not(unix))]
fn make_executable(_: &Path) -> std::io::Result<()> {
    Ok(())
}
