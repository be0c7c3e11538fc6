//! Writes outputs so that a failure leaves nothing half-written under the final name.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;
pub use tickrv_diagnostic::files::{read, read_start, read_text, read_text_within};
use tickrv_diagnostic::{Diagnostic, Result};

use crate::streams;

/// As the name of a trace or a profile, stdout.
pub const STDOUT: &str = "-";

/// Call this before the work starts: an output never overwrites an input.
pub fn check_distinct(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let is_output = |input: &Path| input.is_file() && same_file::is_same_file(input, output).unwrap_or(false);
    if output.is_file() && inputs.into_iter().any(|input| is_output(input.as_ref())) {
        return Err(Diagnostic::error("the output would overwrite an input").in_file(output.display().to_string()));
    }
    Ok(())
}

/// Refuses, before a long job, an output that could not be written or would overwrite one of `inputs`.
pub fn check_output(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    check_distinct(output, inputs)?;
    let refuse = |why: &str| Err(Diagnostic::error(why).in_file(output.display().to_string()));
    if output.is_dir() {
        refuse("cannot write: this is a folder")
    } else if output.parent().is_some_and(|folder| !Path::new(".").join(folder).is_dir()) {
        refuse("cannot write: its folder does not exist")
    } else {
        Ok(())
    }
}

/// The same for several, of which no two may be one file.
pub fn check_outputs(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
    for (index, output) in outputs.iter().enumerate() {
        check_output(output, inputs)?;
        let is_same = |other: &&Path| path::absolute(other).ok() == path::absolute(output).ok();
        if outputs[..index].iter().any(is_same) && !is_stream(output) {
            return Err(Diagnostic::error("two options would write this file").in_file(output.display().to_string()));
        }
    }
    Ok(())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |out| out.write_all(bytes))
}

pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = || {
        let mut out = BufWriter::new(OutputFile::create(path)?);
        fill(&mut out)?;
        out.into_inner()?.commit()
    };
    write().map_err(|cause| Diagnostic::io("write", path, &cause))
}

/// Whether it is a device, a pipe or the stream behind /dev/stdout.
fn is_stream(path: &Path) -> bool {
    path.starts_with("/dev") && !path.starts_with("/dev/shm") || fs::metadata(path).is_ok_and(|it| !it.is_file())
}

/// Something that is being written. A file keeps what it held until [`Self::commit`].
pub enum OutputFile {
    File { temporary: NamedTempFile, target: PathBuf },
    Stream(Box<dyn Write + Send>),
}

impl OutputFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        // Renaming over it would replace it.
        if is_stream(path) {
            return Ok(Self::Stream(Box::new(streams::interruptible(File::options().append(true).open(path)?))));
        }
        // Write through a link, as opening it would.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().unwrap_or(Path::new("."));
        let temporary = tempfile::Builder::new().prefix(".tickrv-").make_in(folder, |name| File::create_new(name))?;
        if let Ok(old) = fs::metadata(&target) {
            temporary.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self::File { temporary, target })
    }

    pub fn commit(self) -> io::Result<()> {
        if let Self::File { temporary, target } = self {
            temporary.persist(target)?;
        }
        Ok(())
    }

    fn sink(&mut self) -> &mut dyn Write {
        match self {
            Self::File { temporary, .. } => temporary.as_file_mut(),
            Self::Stream(stream) => stream,
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink().flush()
    }
}

/// Writes to stdout. A reader that has gone away, as `head` does, is not an error.
pub fn print(bytes: &[u8]) -> Result<()> {
    print_with(|out| out.write_all(bytes))
}

pub fn print_with(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut stdout = BufWriter::with_capacity(1 << 16, streams::stdout());
    match fill(&mut stdout).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::io("write", Path::new("standard output"), &cause))
        }
        _ => Ok(()),
    }
}
