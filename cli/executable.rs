//! Writes what a link makes: the program, which may then be run, and its map.

use std::path::{Path, PathBuf};

use tickrv_diagnostic::{Diagnostic, Result};

use crate::files;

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
