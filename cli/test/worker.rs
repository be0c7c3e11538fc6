//! The process that builds and runs cases, one after another, in the manifest's folder.

use std::io::{self, BufRead};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Instant;

use clap::ValueEnum;
use tickrv_sim::{
    Console, Diagnostic, Guest, InputQueue, MachineFile, Platform, PlatformSpec, Program, Result, Simulator, Stop,
    find_board, load_program, open_folder,
};

use super::case::{Case, Content, Firmware, Grade, Verdict};
use super::checks::{self, Capture};
use super::steps::Script;
use crate::run::{EngineName, RunOutcome};
use crate::{build, files, interrupt, render};

/// Begins the verdict. Whatever else the worker prints is a message for the user.
pub const VERDICT_MARK: &str = "\0verdict ";

/// A worker's command line is this, and the engine's name. It is no subcommand, as completions would offer that.
pub const FLAG: &str = "--test-worker";

pub fn serve_if_asked() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|word| word == FLAG)?;
    let engine = EngineName::from_str(words.next()?.to_str()?, false).ok()?;
    Some(serve(engine).inspect_err(render::print).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn serve(engine: EngineName) -> Result<()> {
    interrupt::catch();
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        let _ = io::stdin().lock().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
        // Nobody is left to hear how the present case ends.
        std::process::exit(0);
    });
    let mut worker = Worker { engine, platforms: Recent::default(), builds: Recent::default() };
    for line in lines {
        let case: Case = serde_json::from_str(&line).map_err(|error| Diagnostic::error(error.to_string()))?;
        let verdict = worker.judge(&case).unwrap_or_else(|error| Verdict::of_problem(Grade::Error, error.to_string()));
        let verdict = serde_json::to_string(&verdict).expect("a verdict is plain data");
        files::print(format!("{VERDICT_MARK}{verdict}\n").as_bytes())?;
    }
    Ok(())
}

/// All that a platform depends on: the name of the machine that was chosen, and what the case asked for.
type PlatformKey = (String, PlatformSpec);

struct Worker {
    engine: EngineName,
    /// Reading the descriptions of the instructions takes longer than a small test does.
    platforms: Recent<PlatformKey, Platform>,
    /// The compiler schedules for the core, so each platform has a build of its own.
    builds: Recent<(PlatformKey, Firmware), Program>,
}

impl Worker {
    fn judge(&mut self, case: &Case) -> Result<Verdict> {
        let deadline = Instant::now() + case.timeout;
        let (program, platform) = self.program_and_platform(case)?;
        let text = case.stdin.as_ref().map(Content::bytes).transpose()?.unwrap_or_default();
        let input = InputQueue::default();
        input.send(&text);
        let (stdout, stderr) = (Capture::default(), Capture::default());
        let name = case.firmware.paths()[0].clone().into_os_string();
        let guest = Guest {
            console: Console::new(Box::new(input.clone()), Box::new(stdout.clone()), Box::new(stderr.clone())),
            arguments: [name].into_iter().chain(case.args.iter().map(Into::into)).collect(),
            folder: case.allow_dir.as_deref().map(open_folder).transpose()?,
        };
        let mut simulator = Simulator::on(platform, program, guest)?;
        // A mistyped place is better found before a long run than after it.
        case.expect.iter().try_for_each(|expectation| simulator.query(&expectation.value.query).map(drop))?;
        simulator.engine = self.engine.into();
        simulator.machine.set_poll(Box::new(move |_, _| !interrupt::is_pending() && Instant::now() < deadline));
        // A run may go well past its budget, so that the failure can say by how much.
        let overrun_limit = case.budget.map(|budget| budget.saturating_mul(2).saturating_add(100_000));
        let max_cycles = case.max_cycles.or(overrun_limit).unwrap_or(u64::MAX);
        let progress = Script { steps: &case.steps, input: &input, max_cycles }.play(&mut simulator)?;
        input.close();
        let outcome = match progress.failure {
            Some((stop, _)) => RunOutcome::of(&simulator, stop),
            None if !case.awaits_end => RunOutcome::as_asked(&simulator, "steps", "the last step was done"),
            None => {
                let stop = simulator.run(max_cycles);
                RunOutcome::of(&simulator, stop)
            }
        };

        let mut verdict = Verdict { stdout: stdout.tail(), stderr: stderr.tail(), ..Verdict::default() };
        if interrupt::is_pending() {
            return Ok(verdict);
        }
        verdict.problems.extend(progress.failure.map(|(_, problem)| problem));
        if outcome.status != 0 && outcome.stop == Stop::Interrupted {
            let (timeout, place) = (case.timeout, &outcome.words);
            verdict.problems.push(format!("still running after its `timeout` of {timeout:?}, and {place}"));
        } else {
            if verdict.problems.is_empty() {
                verdict.problems = checks::problems(case, &simulator, &outcome, &stdout, &stderr)?;
            }
            verdict.report = outcome.to_json(&simulator).as_object().cloned().unwrap_or_default();
            verdict.report.extend((!case.steps.is_empty()).then(|| ("step_cycles".into(), progress.cycles.into())));
        }
        verdict.grade = if verdict.problems.is_empty() { Grade::Passed } else { Grade::Failed };
        if verdict.is_bad() {
            simulator.warnings().iter().chain(&simulator.diagnose(outcome.stop)).for_each(render::print);
            if let Some(name) = simulator.machine.host().refused_file() {
                let note = format!("the guest was refused the file {name:?}; `allow_dir` says what it may open");
                render::print(&Diagnostic::note(note));
            }
        } else {
            simulator.diagnose_success(outcome.stop).iter().for_each(render::print);
        }
        Ok(verdict)
    }

    fn program_and_platform(&mut self, case: &Case) -> Result<(Program, Platform)> {
        let (machine, core, extensions) = (case.machine.clone(), case.core.clone(), case.extensions.clone());
        let spec = PlatformSpec { machine, core, extensions, clock_hz: case.clock, isa: None };
        match &case.firmware {
            Firmware::Image { path, base } => {
                let (program, board) = load_program(path, spec.machine.as_deref(), *base)?;
                Ok((program, self.platform(&spec, board)?))
            }
            Firmware::Sources { paths, flags } => {
                let platform = self.platform(&spec, find_board(spec.machine.as_deref().unwrap_or("virt"))?)?;
                let key = ((platform.board.name.clone(), spec), case.firmware.clone());
                Ok((self.builds.get(key, || build(paths, flags, &platform))?, platform))
            }
        }
    }

    fn platform(&mut self, spec: &PlatformSpec, board: MachineFile) -> Result<Platform> {
        self.platforms.get((board.name.clone(), spec.clone()), || spec.platform_on(board))
    }
}

/// As `tickrv run` builds a source, with the flags of `tickrv build` on top.
fn build(paths: &[PathBuf], flags: &[String], platform: &Platform) -> Result<Program> {
    let flags = ["-O2", "-g"].into_iter().chain(flags.iter().map(String::as_str)).map(Into::into);
    let words = flags.chain(paths.iter().map(|path| tickrv_driver::as_operand(path).into())).collect();
    Program::parse(&paths[0].display().to_string(), build::elf(words, platform)?)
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
