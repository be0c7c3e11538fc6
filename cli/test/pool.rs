//! Hands cases to worker processes, and replaces one that dies or gets stuck.
//!
//! Threads would do for a guest that crashes or hangs. Processes also outlive a compiler that hangs, a guest that
//! uses up the host's memory and a fault in tickrv itself; and each serves many cases, so few are started.

use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};
use tickrv_diagnostic::{Diagnostic, Result};

use super::case::{Case, Grade, Verdict};
use super::worker::{self, VERDICT_MARK};
use crate::interrupt;
use crate::run::EngineName;

/// A worker stops a guest at its timeout, and says where it was. One that has not after this much longer is killed.
const GRACE: Duration = Duration::from_secs(3);
/// How often a wait looks for Ctrl-C.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How much is kept of what a worker prints during one case.
const MOST_MESSAGES: usize = 16 << 10;

/// A verdict for each case, in order.
pub fn run(
    cases: &[Case],
    folder: &Path,
    engine: EngineName,
    jobs: usize,
    shows_progress: bool,
) -> Result<Vec<Verdict>> {
    interrupt::catch();
    // A worker that is killed cannot tidy up after its build.
    let scratch = tempfile::TempDir::with_prefix("tickrv-").ok();
    let start = || WorkerProcess::start(folder, engine, scratch.as_ref().map(|scratch| scratch.path()));
    let bar = if shows_progress { ProgressBar::new(cases.len() as u64) } else { ProgressBar::hidden() };
    bar.set_style(ProgressStyle::with_template("{wide_bar} {pos} of {len}{msg}, {elapsed}").expect("a valid template"));

    let mut slots: Vec<(&Case, Verdict)> = cases.iter().map(|case| (case, Verdict::default())).collect();
    // A test that may write files takes its cores in turn, or they would write over each other.
    let batches = slots.chunk_by_mut(|(one, _), (next, _)| one.allow_dir.is_some() && one.name == next.name);
    let (queue, failures) = (Mutex::new(batches), AtomicUsize::new(0));
    let next_batch = || queue.lock().expect("nothing fails under the lock").next();
    let serve = || -> io::Result<()> {
        let mut idle: Option<WorkerProcess> = None;
        for (case, verdict) in std::iter::from_fn(next_batch).flatten().take_while(|_| !interrupt::is_pending()) {
            let started = Instant::now();
            (*verdict, idle) = idle.map_or_else(start, Ok)?.judge(case, &bar);
            verdict.host_time = started.elapsed();
            if verdict.is_bad() {
                bar.set_message(format!(", {} failed", failures.fetch_add(1, Ordering::Relaxed) + 1));
            }
            bar.inc(1);
        }
        Ok(())
    };
    let served = std::thread::scope(|scope| {
        let threads = (0..jobs.min(cases.len())).map(|_| std::thread::Builder::new().spawn_scoped(scope, serve));
        let threads: Vec<_> = threads.collect::<io::Result<_>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("serving does not panic"))
    });
    bar.finish_and_clear();
    served.map_err(|cause| {
        Diagnostic::error(format!("cannot start a process for the tests: {cause}")).with_note("try a lower `--jobs`")
    })?;
    Ok(slots.into_iter().map(|(_, verdict)| verdict).collect())
}

struct WorkerProcess {
    process: Child,
    /// What it printed, and then its verdict, unless it died first.
    replies: Receiver<(String, Option<Verdict>)>,
}

impl WorkerProcess {
    fn start(folder: &Path, engine: EngineName, scratch: Option<&Path>) -> io::Result<Self> {
        let (output, writer) = io::pipe()?;
        let process = Command::new(std::env::current_exe()?)
            .args([worker::FLAG, engine.to_possible_value().expect("every engine has a name").get_name()])
            .current_dir(folder)
            .envs(scratch.map(|scratch| ("TMPDIR", scratch)))
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let (sender, replies) = mpsc::channel();
        let worker = Self { process, replies };
        std::thread::Builder::new().spawn(move || listen(output, &sender))?;
        Ok(worker)
    }

    /// Gives the worker back if it can take another case.
    fn judge(mut self, case: &Case, bar: &ProgressBar) -> (Verdict, Option<Self>) {
        let deadline = Instant::now() + case.timeout + GRACE;
        // If it has died, the wait below finds that out.
        let _ = self.process.stdin.as_ref().map(|mut input| input.write_all(case.to_line().as_bytes()));
        loop {
            let (messages, verdict) = match self.replies.recv_timeout(POLL_INTERVAL) {
                _ if interrupt::is_pending() => return (Verdict::default(), None),
                Ok(reply) => reply,
                Err(RecvTimeoutError::Disconnected) => (String::new(), None),
                Err(RecvTimeoutError::Timeout) if Instant::now() < deadline => {
                    bar.tick();
                    continue;
                }
                Err(RecvTimeoutError::Timeout) => {
                    let problem = format!("stuck in a build or on a file after its `timeout` of {:?}", case.timeout);
                    return (Verdict::of_problem(Grade::Failed, problem), None);
                }
            };
            return match verdict {
                Some(verdict) => (Verdict { messages, ..verdict }, Some(self)),
                None => {
                    let _ = self.process.kill();
                    let status = self.process.wait().map_or_else(|cause| cause.to_string(), |it| it.to_string());
                    let problem = format!("the process that ran it died, with {status}");
                    (Verdict { messages, ..Verdict::of_problem(Grade::Error, problem) }, None)
                }
            };
        }
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn listen(output: PipeReader, replies: &Sender<(String, Option<Verdict>)>) {
    let mut messages = String::new();
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let (message, verdict) = line.rsplit_once(VERDICT_MARK).map_or((&*line, None), |(it, rest)| (it, Some(rest)));
        if messages.len() < MOST_MESSAGES && !message.is_empty() {
            messages.extend([&message[..message.floor_char_boundary(MOST_MESSAGES)], "\n"]);
        }
        if let Some(verdict) = verdict.and_then(|verdict| serde_json::from_str(verdict).ok()) {
            let _ = replies.send((std::mem::take(&mut messages), Some(verdict)));
        }
    }
    let _ = replies.send((messages, None));
}
