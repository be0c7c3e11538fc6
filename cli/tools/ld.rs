//! `tickrv ld`.

use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ld::Invocation;

use super::arguments::Arguments;
use super::make_rule;
use crate::{files, render};

pub const ABOUT: &str = "\
Link objects and archives into a program, as GNU ld does

Usage: tickrv ld [OPTIONS] FILE...

A long option may begin with one dash or two.
";

pub fn main(arguments: &Arguments) -> Result<()> {
    let mut invocation = Invocation::default();
    invocation.add_flags(&arguments.words)?;
    files::print(invocation.answers.as_bytes())?;
    let only_asks = invocation.only_answers || !invocation.answers.is_empty() && invocation.options.inputs.is_empty();
    if only_asks { Ok(()) } else { link(arguments, &invocation) }
}

/// Links, and writes and prints all that `invocation` asks for.
fn link(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let linked = tickrv_ld::link(&invocation.options)?;
    linked.warnings.iter().for_each(render::print);
    let output = invocation.output.as_deref().or(linked.output_name.as_deref()).unwrap_or(Path::new("a.out"));
    let (map, printed) = invocation.reports(&linked);
    let check = |path: &Path| arguments.check_output(path, &linked.files_read);
    if let Some(path) = &invocation.rule {
        check(path)?;
        files::write(path, make_rule::with_empty_rules(output, &linked.files_read).as_bytes())?;
    }
    write_program(output, &linked.elf, invocation.map_file.as_deref().map(|path| (path, map.as_str())), check)?;
    files::print(printed.as_bytes())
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
    let is_object = tickrv_image::open_elf(elf).is_ok_and(|file| file.segments().is_none());
    if is_object { Ok(()) } else { make_executable(output).map_err(|cause| Diagnostic::io("write", output, &cause)) }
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
pub fn make_executable(path: &Path) -> std::io::Result<()> {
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
pub fn make_executable(_: &Path) -> std::io::Result<()> {
    Ok(())
}
