//! `tickrv reduce`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::Case;

use crate::{files, opt};

/// Shrink IR text and a list of passes while a test still shows a fault
#[derive(clap::Args)]
pub struct Args {
    /// IR text that shows the fault
    file: PathBuf,
    /// Where the smallest case so far is kept
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    pipeline: opt::Pipeline,
    /// A test that takes longer does not show the fault
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    timeout: u32,
    /// It gets two more arguments, a file and a list of passes, and exits with 0 if they show the fault
    #[arg(last = true, required = true, value_name = "TEST")]
    test: Vec<OsString>,
}

pub fn main(args: Args) -> Result<ExitCode> {
    files::check_distinct(&args.output, [&args.file])?;
    let case = Case { passes: args.pipeline.passes()?, module: opt::read(&args.file)? };
    let folder = tempfile::tempdir().map_err(|cause| Diagnostic::io("write", &std::env::temp_dir(), &cause))?;
    let candidate = folder.path().join("case.ir");
    let shows_fault = |case: &Case| {
        let passes = case.passes.iter().map(|pass| pass.name).collect::<Vec<_>>().join(",");
        let text = format!("; run: {passes}\n{}", case.module);
        files::write(&candidate, text.as_bytes())?;
        let shows =
            args.test(&candidate, &passes).map_err(|cause| Diagnostic::io("run", args.test[0].as_ref(), &cause))?;
        if shows {
            files::write(&args.output, text.as_bytes())?;
            eprintln!("{} lines, {} passes", text.lines().count() - 1, case.passes.len());
        }
        Ok(shows)
    };
    if !shows_fault(&case)? {
        let message = "the test does not exit with 0 for this file and these passes, so there is nothing to shrink";
        return Err(Diagnostic::error(message).in_file(args.file.display().to_string()));
    }
    tickrv_ir::reduce(case, shows_fault).map(|_| ExitCode::SUCCESS)
}

impl Args {
    fn test(&self, file: &Path, passes: &str) -> std::io::Result<bool> {
        let mut command = Command::new(&self.test[0]);
        command.args(&self.test[1..]).arg(file).arg(passes);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(self.timeout.into()) {
            if let Some(status) = child.try_wait()? {
                return Ok(status.success());
            }
            std::thread::sleep(Duration::from_millis(1) + start.elapsed() / 10);
        }
        child.kill().and_then(|()| child.wait()).map(|_| false)
    }
}
