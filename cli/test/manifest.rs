//! Reads a manifest into cases: one for each test on each of its cores.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_sim::Expectation;
use toml::Spanned;

use super::case::{Case, Content, Firmware, WantedOutput, WantedStop};
use super::forms::{CycleCounts, Document, Frequency, List, Seconds, Written};
use super::steps::{Step, StepTable};
use crate::build::is_source;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_CASES: usize = 100_000;
/// Each case has its own copy of the defaults.
const MOST_BYTES: usize = 256 << 20;

/// One case for each core. There is at least one.
pub type Test = Vec<Case>;

pub struct Manifest {
    pub name: String,
    /// Where its paths start from.
    pub folder: PathBuf,
    pub tests: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ManifestFile {
    name: Option<String>,
    defaults: Option<Spanned<TestTable>>,
    #[serde(default)]
    test: Vec<Spanned<TestTable>>,
}

/// Declares the keys of `[[test]]` and `[defaults]`. A test inherits a row whole, if it sets none of its keys.
macro_rules! table {
    ($($($key:ident: $form:ty),+;)+) => {
        #[derive(Default, Deserialize)]
        #[serde(deny_unknown_fields)]
        struct TestTable {
            name: Option<String>,
            $($($key: Option<$form>,)+)+
        }

        impl TestTable {
            fn inherit(&mut self, defaults: &Self) {
                $(if $(self.$key.is_none())&&+ {
                    $(self.$key.clone_from(&defaults.$key);)+
                })+
            }
        }
    };
}

table! {
    program: PathBuf, each: String;
    sources: List<PathBuf>;
    flags: Vec<String>;
    base: u32;
    machine: String;
    cores: List<String>;
    extensions: List<PathBuf>;
    clock: Frequency;
    args: Vec<String>;
    stdin: String, stdin_file: PathBuf;
    allow_dir: PathBuf;
    status: u8, stop: WantedStop;
    stdout: String, stdout_file: PathBuf, stdout_contains: List<String>;
    stderr: String, stderr_file: PathBuf, stderr_contains: List<String>;
    expect: List<Written<Expectation>>;
    budget: CycleCounts;
    max_cycles: CycleCounts;
    timeout: Seconds;
    steps: Vec<Spanned<StepTable>>;
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let document = Document::read(path)?;
        let file: ManifestFile = document.parse("manifest")?;
        let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned();
        if let Some(defaults) = file.defaults.as_ref().filter(|defaults| defaults.get_ref().name.is_some()) {
            return Err(document.toml().error(defaults.span(), "`name` belongs to one test, and cannot be a default"));
        }
        let defaults = file.defaults.map(Spanned::into_inner).unwrap_or_default();

        let (mut tests, mut names, mut count, mut bytes) = (Vec::new(), HashSet::new(), 0, 0);
        for table in file.test {
            let span = table.span();
            let at_test = |message: String| document.toml().error(span.clone(), message);
            let mut table = table.into_inner();
            let asks_for_build = table.sources.is_some() || table.flags.is_some();
            table.inherit(&defaults);
            for (name, program) in table.programs(&folder).map_err(at_test)? {
                if !names.insert(name.clone()) {
                    return Err(at_test(format!("two tests are named `{name}`: give this one a `name` of its own")));
                }
                let firmware = table.firmware(program, asks_for_build).map_err(at_test)?;
                let cores = table.cores().map_err(at_test)?;
                let cases = cores.into_iter().map(|core| {
                    let steps = table.steps.iter().flatten();
                    let steps = steps
                        .map(|step| step.get_ref().on(core).map_err(|why| document.toml().error(step.span(), why)));
                    let case = table.case(&name, &firmware, core, steps.collect::<Result<_>>()?).map_err(at_test)?;
                    (count, bytes) = (count + 1, bytes + case.to_line().len());
                    if count > MOST_CASES || bytes > MOST_BYTES {
                        let most = format!("{MOST_CASES} runs, of {} MiB in all", MOST_BYTES >> 20);
                        return Err(at_test(format!("a manifest may stand for at most {most}")));
                    }
                    Ok(case)
                });
                tests.push(cases.collect::<Result<Test>>()?);
            }
        }
        if tests.is_empty() {
            let error = Diagnostic::error("the manifest lists no tests").in_file(path.display().to_string());
            return Err(error.with_note("a test is a `[[test]]` table with a line such as `program = \"crc.elf\"`"));
        }
        let name = file.name.unwrap_or_else(|| path.file_stem().unwrap_or_default().display().to_string());
        Ok(Self { name, folder, tests })
    }
}

impl TestTable {
    /// The name of each test that this table stands for, and its program, unless `sources` is all there is.
    fn programs(&self, folder: &Path) -> Result<Vec<(String, Option<PathBuf>)>, String> {
        if self.name.as_ref().is_some_and(|name| name.is_empty() || name.contains(char::is_control)) {
            return Err("a `name` is one line of text".into());
        }
        let name_of = |path: &Path| path.to_string_lossy().replace(char::is_control, "\u{fffd}");
        match (&self.program, &self.each) {
            (Some(_), Some(_)) => Err("give `program` or `each`, not both".into()),
            (None, Some(pattern)) => {
                let prefix = self.name.as_ref().map_or(String::new(), |name| format!("{name}/"));
                let paths = matching(folder, pattern)?.into_iter();
                Ok(paths.map(|path| (prefix.clone() + &name_of(&path), Some(path))).collect())
            }
            (program, None) => {
                let first = program.as_ref().or(self.sources.as_ref().and_then(|sources| sources.0.first()));
                let first = first.ok_or("a test needs `program`, `sources` or `each`")?;
                Ok(vec![(self.name.clone().unwrap_or_else(|| name_of(first)), program.clone())])
            }
        }
    }

    /// An image ignores the default sources and flags, so that one suite can hold both kinds of test.
    fn firmware(&self, program: Option<PathBuf>, asks_for_build: bool) -> Result<Firmware, String> {
        match program {
            Some(path) if !is_source(&path) && asks_for_build => {
                Err(format!("`sources` and `flags` are for a build, and `{}` is not a source file", path.display()))
            }
            Some(path) if !is_source(&path) => Ok(Firmware::Image { path, base: self.base }),
            _ if self.base.is_some() => Err("`base` moves a flat image, and this test is built from source".into()),
            source => Ok(Firmware::Sources {
                paths: source.into_iter().chain(items(&self.sources)).collect(),
                flags: self.flags.clone().unwrap_or_default(),
            }),
        }
    }

    fn cores(&self) -> Result<Vec<Option<&str>>, String> {
        let Some(List(cores)) = &self.cores else { return Ok(vec![None]) };
        let mut seen = HashSet::new();
        match cores.iter().find(|core| !seen.insert(*core)) {
            Some(core) => Err(format!("`cores` names `{core}` twice")),
            None if cores.is_empty() => Err("`cores` is empty, so this test would never run".into()),
            None => Ok(cores.iter().map(|core| Some(core.as_str())).collect()),
        }
    }

    fn case(&self, name: &str, firmware: &Firmware, core: Option<&str>, steps: Vec<Step>) -> Result<Case, String> {
        let cycles = |key: &str, counts: &Option<CycleCounts>| CycleCounts::for_key(key, counts, core);
        let awaits_end = self.status.is_some() || self.stop.is_some() || steps.last().is_none_or(Step::is_stimulus);
        let wanted = |key: &str, text: &Option<String>, file: &Option<PathBuf>, parts: &Option<List<String>>| {
            data(key, text, file).map(|whole| WantedOutput { whole, parts: items(parts) })
        };
        Ok(Case {
            name: name.to_owned(),
            firmware: firmware.clone(),
            machine: self.machine.clone(),
            core: core.map(str::to_owned),
            extensions: items(&self.extensions),
            clock: self.clock.map(|clock| clock.0),
            args: self.args.clone().unwrap_or_default(),
            stdin: data("stdin", &self.stdin, &self.stdin_file)?,
            allow_dir: self.allow_dir.clone(),
            status: self.status.or(matches!(self.stop, None | Some(WantedStop::Exit)).then_some(0)),
            stop: self.stop,
            stdout: wanted("stdout", &self.stdout, &self.stdout_file, &self.stdout_contains)?,
            stderr: wanted("stderr", &self.stderr, &self.stderr_file, &self.stderr_contains)?,
            expect: items(&self.expect),
            steps,
            awaits_end,
            budget: cycles("budget", &self.budget)?,
            max_cycles: cycles("max_cycles", &self.max_cycles)?,
            timeout: self.timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0),
        })
    }
}

fn items<T: Clone>(list: &Option<List<T>>) -> Vec<T> {
    list.as_ref().map_or_else(Vec::new, |list| list.0.clone())
}

fn data(key: &str, text: &Option<String>, file: &Option<PathBuf>) -> Result<Option<Content>, String> {
    if text.is_some() && file.is_some() {
        return Err(format!("give `{key}` or `{key}_file`, not both"));
    }
    Ok(text.clone().map(Content::Text).or_else(|| file.clone().map(Content::File)))
}

/// In the order of their names, and from `folder`.
fn matching(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
    let folder = folder.canonicalize().map_err(|cause| format!("cannot read the manifest's folder: {cause}"))?;
    let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    // As in a shell, `*` passes over hidden files, such as those that editors and macOS leave beside a source.
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found = glob::glob_with(&whole.to_string_lossy(), options);
    let found = found.map_err(|error| format!("`{pattern}` is not a pattern: {}", error.msg))?;
    let mut paths = found.take(MOST_CASES + 1).collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
    paths.retain(|path| !path.is_dir());
    if let Some(path) = paths.iter().find(|path| path.to_str().is_none()) {
        return Err(format!("the name `{}` is not UTF-8", path.display()));
    }
    if paths.is_empty() {
        return Err(format!("no file matches `{pattern}`"));
    }
    Ok(paths.iter().map(|path| path.strip_prefix(&folder).unwrap_or(path).to_owned()).collect())
}
