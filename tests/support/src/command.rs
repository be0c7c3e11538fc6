//! Running a process to its end, under a time limit.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;
use wait4::{ResUse, Wait4};

/// Long enough for a busy machine: it is there to catch hangs.
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(120);

/// A process to run. Its input is empty and its output is captured.
#[must_use]
pub struct Command {
    process: std::process::Command,
    stdin: Vec<u8>,
    time_limit: Duration,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { process: std::process::Command::new(program), stdin: Vec::new(), time_limit: DEFAULT_TIME_LIMIT }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.process.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.process.env(name, value);
        self
    }

    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.process.current_dir(folder);
        self
    }

    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// The program, arguments, environment and folder, for a test that talks to the process while it runs.
    pub fn into_std(self) -> std::process::Command {
        self.process
    }

    /// Runs it, whatever its status turns out to be. Panics if it cannot start or outlasts its time limit.
    #[track_caller]
    pub fn run(self) -> Outcome {
        let time_limit = self.time_limit;
        let (outcome, in_time) = self.run_with(|child, _| {
            let status = child.wait_timeout(time_limit)?;
            let final_status = status.map_or_else(|| child.kill().and_then(|()| child.wait()), Ok)?;
            Ok((final_status, status.is_some()))
        });
        assert!(in_time, "stopped after {time_limit:?}: {outcome}");
        outcome
    }

    /// Runs it with no time limit, and tells what it used.
    #[track_caller]
    pub fn measure(self) -> (Outcome, Usage) {
        self.run_with(|child, started| {
            let ResUse { status, rusage } = child.wait4()?;
            Ok((status, Usage { wall: started.elapsed(), cpu: rusage.utime + rusage.stime, peak_bytes: rusage.maxrss }))
        })
    }

    #[track_caller]
    fn run_with<T>(mut self, wait: impl FnOnce(&mut Child, Instant) -> io::Result<(ExitStatus, T)>) -> (Outcome, T) {
        let command = format!("{:?}", self.process);
        // Files, unlike pipes, never fill up and so need no reader while we wait.
        let [stdin, stdout, stderr] = [&self.stdin[..], &[], &[]].map(file_holding);
        let share = |file: &File| file.try_clone().expect("a free file descriptor");
        self.process.stdin(stdin).stdout(share(&stdout)).stderr(share(&stderr));
        let started = Instant::now();
        match self.process.spawn().and_then(|mut child| wait(&mut child, started)) {
            Ok((status, extra)) => {
                (Outcome { command, code: status.code(), out: read(stdout), err: read(stderr) }, extra)
            }
            Err(error) => panic!("cannot run {command}: {error}\n`make test` installs the tools that tests need"),
        }
    }

    /// Runs it, and panics unless its status is 0.
    #[track_caller]
    pub fn succeed(self) -> Outcome {
        self.run().assert_success()
    }
}

fn file_holding(bytes: &[u8]) -> File {
    let mut file = tempfile::tempfile().expect("a temporary file");
    file.write_all(bytes).and_then(|()| file.rewind()).expect("a writable temporary file");
    file
}

fn read(mut file: File) -> Vec<u8> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).expect("a readable temporary file");
    bytes
}

/// What a process used, with the children that it waited for.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub wall: Duration,
    /// User and system time.
    pub cpu: Duration,
    /// Resident memory. Linux starts this count at the size of the parent.
    pub peak_bytes: u64,
}

impl Usage {
    /// The lower of each figure.
    #[must_use]
    pub fn least(self, other: Self) -> Self {
        Self {
            wall: self.wall.min(other.wall),
            cpu: self.cpu.min(other.cpu),
            peak_bytes: self.peak_bytes.min(other.peak_bytes),
        }
    }
}

/// What a finished process left. It displays as the command with all its output, for failure messages.
pub struct Outcome {
    command: String,
    code: Option<i32>,
    out: Vec<u8>,
    err: Vec<u8>,
}

impl Outcome {
    /// The exit status. Panics if a signal killed the process.
    #[track_caller]
    pub fn status(&self) -> i32 {
        let Some(code) = self.code else { panic!("{self}") };
        code
    }

    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.out).into_owned()
    }

    pub fn stdout_bytes(&self) -> &[u8] {
        &self.out
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.err).into_owned()
    }

    #[track_caller]
    pub fn assert_status(self, status: i32) -> Self {
        assert!(self.code == Some(status), "expected status {status}: {self}");
        self
    }

    #[track_caller]
    pub fn assert_success(self) -> Self {
        self.assert_status(0)
    }

    #[track_caller]
    pub fn assert_stdout(self, text: &str) -> Self {
        assert!(self.out == text.as_bytes(), "expected stdout to be {text:?}: {self}");
        self
    }

    #[track_caller]
    pub fn assert_stdout_has(self, text: &str) -> Self {
        assert!(self.stdout().contains(text), "expected {text:?} in stdout: {self}");
        self
    }

    #[track_caller]
    pub fn assert_stderr_has(self, text: &str) -> Self {
        assert!(self.stderr().contains(text), "expected {text:?} in stderr: {self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ending = self.code.map_or("killed by a signal".to_owned(), |code| format!("status {code}"));
        let (stdout, stderr) = (self.stdout(), self.stderr());
        write!(f, "{}\n{ending}\n--- stdout\n{stdout:.8000}\n--- stderr\n{stderr:.8000}", self.command)
    }
}
