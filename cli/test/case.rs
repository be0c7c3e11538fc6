//! One test on one core, and what became of it. Cases go to the workers, and verdicts come back, as lines of JSON.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tickrv_sim::Expectation;

use super::forms::Written;
use super::steps::Step;

#[derive(Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    pub firmware: Firmware,
    pub machine: Option<String>,
    pub core: Option<String>,
    pub extensions: Vec<PathBuf>,
    pub clock: Option<u64>,
    pub args: Vec<String>,
    pub stdin: Option<Content>,
    pub allow_dir: Option<PathBuf>,
    pub status: Option<u8>,
    pub stop: Option<WantedStop>,
    pub stdout: WantedOutput,
    pub stderr: WantedOutput,
    pub expect: Vec<Written<Expectation>>,
    pub steps: Vec<Step>,
    /// Whether the guest runs on after the last step.
    pub awaits_end: bool,
    pub budget: Option<u64>,
    pub max_cycles: Option<u64>,
    pub timeout: Duration,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Firmware {
    Image { path: PathBuf, base: Option<u32> },
    Sources { paths: Vec<PathBuf>, flags: Vec<String> },
}

#[derive(Serialize, Deserialize)]
pub enum Content {
    Text(String),
    File(PathBuf),
}

/// What a stream of output must be, and what it must contain.
#[derive(Serialize, Deserialize)]
pub struct WantedOutput {
    pub whole: Option<Content>,
    pub parts: Vec<String>,
}

/// The values of `stop` in a run's report that a test can ask for.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WantedStop {
    Exit,
    Idle,
    Trap,
    Hang,
    CycleLimit,
}

impl Firmware {
    /// There is at least one.
    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Image { path, .. } => std::slice::from_ref(path),
            Self::Sources { paths, .. } => paths,
        }
    }
}

impl Case {
    pub fn title(&self) -> String {
        self.core.as_ref().map_or_else(|| self.name.clone(), |core| format!("{} [{core}]", self.name))
    }

    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("the paths in a manifest are text") + "\n"
    }

    /// The files that the manifest names for it, but for its machine and core.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        let data = [&self.stdin, &self.stdout.whole, &self.stderr.whole].into_iter().filter_map(|data| match data {
            Some(Content::File(path)) => Some(path),
            _ => None,
        });
        self.firmware
            .paths()
            .iter()
            .chain(&self.extensions)
            .chain(data)
            .chain(self.steps.iter().filter_map(Step::input))
            .map(PathBuf::as_path)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Passed,
    /// It ran, and not as it should.
    Failed,
    /// It could not be built, loaded or judged.
    Error,
    /// Ctrl-C came first.
    #[default]
    Skipped,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Verdict {
    pub grade: Grade,
    pub problems: Vec<String>,
    /// What `tickrv run --json` would say. Empty unless the guest came to a stop that does not depend on the host.
    pub report: Map<String, Value>,
    /// The end of each stream.
    pub stdout: String,
    pub stderr: String,
    /// What tickrv and the toolchain had to say.
    pub messages: String,
    pub host_time: Duration,
}

impl Verdict {
    pub fn of_problem(grade: Grade, problem: String) -> Self {
        Self { grade, problems: vec![problem], ..Self::default() }
    }

    pub fn is_bad(&self) -> bool {
        matches!(self.grade, Grade::Failed | Grade::Error)
    }

    /// All that explains a failure.
    pub fn details(&self) -> String {
        self.problems.iter().map(|problem| format!("{problem}\n")).collect::<String>() + &self.messages
    }
}

pub struct Run {
    pub case: Case,
    pub verdict: Verdict,
    /// Its cycles in the baseline.
    pub baseline: Option<u64>,
}

impl Run {
    pub fn new((case, verdict): (Case, Verdict)) -> Self {
        Self { case, verdict, baseline: None }
    }

    /// As the manifest spells it, or else the name of the core that the machine gave.
    pub fn core(&self) -> Option<&str> {
        self.case.core.as_deref().or_else(|| self.verdict.report.get("core")?.as_str())
    }

    pub fn cycles(&self) -> Option<u64> {
        self.verdict.report.get("cycles")?.as_u64()
    }
}

/// Text from a guest, with nothing in it that would steer a terminal or that XML cannot hold.
pub fn printable(text: &str) -> String {
    let is_unfit = |it: char| it.is_control() && !matches!(it, '\n' | '\t') || matches!(it, '\u{fffe}' | '\u{ffff}');
    text.replace("\r\n", "\n").replace(is_unfit, "\u{fffd}")
}
