//! The process that builds and runs cases, one after another, in the manifest's folder.

use std::io::{self, BufRead, Cursor};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Instant;

use clap::ValueEnum;
use tickrv_board::Board;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_host::Console;
use tickrv_image::Program;
use tickrv_machine::Stop;

use super::case::{Case, Data, Grade, Subject, Verdict};
use super::checks::{self, Capture};
use crate::run::{self, Engine, Guest, Options, Target};
use crate::{build, files, interrupt, render};

/// Begins the verdict. Whatever else the worker prints is a message for the user.
pub const VERDICT_MARK: &str = "\0verdict ";

/// A worker's command line is this, and the engine's name. It is no subcommand, as completions would offer that.
pub const FLAG: &str = "--test-worker";

pub fn serve_if_asked() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|word| word == FLAG)?;
    let engine = Engine::from_str(words.next()?.to_str()?, false).ok()?;
    Some(serve(engine).inspect_err(render::print).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn serve(engine: Engine) -> Result<()> {
    interrupt::catch();
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        let _ = io::stdin().lock().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
        // Nobody is left to hear how the present case ends.
        std::process::exit(0);
    });
    let mut worker = Worker { engine, targets: Recent::default(), builds: Recent::default() };
    for line in lines {
        let case: Case = serde_json::from_str(&line).map_err(|error| Diagnostic::error(error.to_string()))?;
        let verdict = worker.judge(&case).unwrap_or_else(|error| Verdict::of_problem(Grade::Error, error.to_string()));
        let verdict = serde_json::to_string(&verdict).expect("a verdict is plain data");
        files::print(format!("{VERDICT_MARK}{verdict}\n").as_bytes())?;
    }
    Ok(())
}

/// All that a target depends on: the board's name, then the case's machine, core, extensions and clock.
type TargetKey = (String, Option<String>, Option<String>, Vec<PathBuf>, Option<u64>);

fn target_key(case: &Case, board: &Board) -> TargetKey {
    (board.name.clone(), case.machine.clone(), case.core.clone(), case.extensions.clone(), case.clock)
}

struct Worker {
    engine: Engine,
    /// Reading the descriptions of the instructions takes longer than a small test does.
    targets: Recent<TargetKey, Target>,
    /// The compiler schedules for the core, so each target has a build of its own.
    builds: Recent<(TargetKey, Subject), Program>,
}

impl Worker {
    fn judge(&mut self, case: &Case) -> Result<Verdict> {
        let deadline = Instant::now() + case.timeout;
        // A run may go well past its budget, so that the failure can say by how much.
        let leash = case.budget.map(|budget| budget.saturating_mul(2).saturating_add(100_000));
        let options = Options {
            machine: case.machine.clone(),
            core: case.core.clone(),
            extensions: case.extensions.clone(),
            engine: self.engine,
            max_cycles: case.max_cycles.or(leash),
            clock: case.clock,
            expect: case.expect.iter().map(|expect| expect.value.clone()).collect(),
            quiet: true,
            ..Options::default()
        };
        let (program, target) = self.program_and_target(case, &options)?;

        let input = case.stdin.as_ref().map(Data::bytes).transpose()?.unwrap_or_default().into_owned();
        let (stdout, stderr) = (Capture::default(), Capture::default());
        let console = Console::new(Box::new(Cursor::new(input)), Box::new(stdout.clone()), Box::new(stderr.clone()));
        let name = case.subject.paths()[0].clone().into_os_string();
        let guest = Guest {
            arguments: [name].into_iter().chain(case.args.iter().map(Into::into)).collect(),
            folder: case.allow_dir.as_deref().map(run::open_folder).transpose()?,
            connection: Some((console, Box::new(move |_, _| !interrupt::is_pending() && Instant::now() < deadline))),
        };
        let finished = run::execute(&options, target, program, guest)?;

        let mut verdict = Verdict { stdout: stdout.tail(), stderr: stderr.tail(), ..Verdict::default() };
        if interrupt::is_pending() {
            return Ok(verdict);
        }
        if finished.stop == Stop::Interrupted {
            let (timeout, place) = (case.timeout, finished.outcome().words);
            verdict.problems = vec![format!("still running after its `timeout` of {timeout:?}, and {place}")];
        } else {
            verdict.problems = checks::problems(case, &finished, &stdout, &stderr)?;
            verdict.report = finished.to_json(&finished.outcome()).as_object().cloned().unwrap_or_default();
        }
        verdict.grade = if verdict.problems.is_empty() { Grade::Passed } else { Grade::Failed };
        if verdict.is_bad() {
            run::diagnose(&finished).iter().for_each(render::print);
            if let Some(name) = finished.machine.host().refused_file() {
                let note = format!("the guest was refused the file {name:?}; `allow_dir` says what it may open");
                render::print(&Diagnostic::note(note));
            }
        }
        Ok(verdict)
    }

    fn program_and_target(&mut self, case: &Case, options: &Options) -> Result<(Program, Target)> {
        match &case.subject {
            Subject::Image { path, base } => {
                let (program, board) = run::load(path, case.machine.as_deref(), *base)?;
                Ok((program, self.target(case, options, board)?))
            }
            Subject::Sources { paths, flags } => {
                let board = run::find_board(case.machine.as_deref().unwrap_or("virt"))?;
                let target = self.target(case, options, board)?;
                let key = (target_key(case, &target.board), case.subject.clone());
                Ok((self.builds.get(key, || build(paths, flags, &target))?, target))
            }
        }
    }

    fn target(&mut self, case: &Case, options: &Options, board: Board) -> Result<Target> {
        self.targets.get(target_key(case, &board), || options.target_on(board))
    }
}

/// As `tickrv run` builds a source, with the flags of `tickrv build` on top.
fn build(paths: &[PathBuf], flags: &[String], target: &Target) -> Result<Program> {
    let flags = ["-O2", "-g"].into_iter().chain(flags.iter().map(String::as_str)).map(Into::into);
    let words = flags.chain(paths.iter().map(|path| tickrv_driver::as_operand(path).into())).collect();
    Program::parse(&paths[0].display().to_string(), build::elf(words, target)?)
}

/// The last few things that were made.
struct Recent<K, V>(Vec<(K, V)>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: PartialEq, V: Clone> Recent<K, V> {
    fn get(&mut self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V> {
        const MOST: usize = 16;
        if let Some((_, value)) = self.0.iter().find(|(known, _)| *known == key) {
            return Ok(value.clone());
        }
        let value = make()?;
        self.0.truncate(MOST - 1);
        self.0.insert(0, (key, value.clone()));
        Ok(value)
    }
}
