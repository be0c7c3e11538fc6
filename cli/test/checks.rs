//! Judges a guest that has stopped by what its case asks for.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use encoding_rs::UTF_8;
use tickrv_sim::{Result, Simulator};

use super::case::{Case, Content, WantedOutput};
use crate::files;
use crate::run::RunOutcome;

/// How much of a stream can be checked.
const MOST_OUTPUT: usize = 64 << 20;
/// How much of a stream goes into the reports.
const TAIL: usize = 8 << 10;

/// A stream of the guest's output, of which the end is always kept.
#[derive(Clone, Default)]
pub struct Capture(Arc<Mutex<Captured>>);

#[derive(Default)]
struct Captured {
    bytes: Vec<u8>,
    is_cut: bool,
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut captured = self.lock();
        if captured.bytes.len() + bytes.len() > MOST_OUTPUT {
            *captured = Captured { bytes: [tail(&captured.bytes), tail(bytes)].concat(), is_cut: true };
        } else {
            captured.bytes.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn tail(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.len().saturating_sub(TAIL)..]
}

impl Capture {
    fn lock(&self) -> MutexGuard<'_, Captured> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tail(&self) -> String {
        String::from_utf8_lossy(tail(&self.lock().bytes)).into_owned()
    }

    fn problems(&self, stream: &str, wanted: &WantedOutput) -> Result<Vec<String>> {
        let captured = self.lock();
        if captured.is_cut && (wanted.whole.is_some() || !wanted.parts.is_empty()) {
            return Ok(vec![format!("{stream} is longer than the {} MiB that can be checked", MOST_OUTPUT >> 20)]);
        }
        let whole = wanted.whole.as_ref().map(Content::bytes).transpose()?;
        let difference = whole.and_then(|whole| difference(&captured.bytes, &whole));
        let text = plain(&UTF_8.decode(&captured.bytes).0);
        let missing = wanted.parts.iter().filter(|part| !text.contains(&plain(part)));
        let problems = difference.into_iter().chain(missing.map(|part| format!("does not contain {part:?}")));
        Ok(problems.map(|problem| format!("{stream} {problem}")).collect())
    }
}

impl Content {
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Text(text) => Ok(text.as_bytes().into()),
            Self::File(path) => files::read(path).map(Cow::from),
        }
    }
}

/// Firmware ends its lines in either way, and so do editors and git.
fn plain(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn difference(found: &[u8], wanted: &[u8]) -> Option<String> {
    let ((found_text, _, false), (wanted_text, _, false)) = (UTF_8.decode(found), UTF_8.decode(wanted)) else {
        let same = found.iter().zip(wanted).take_while(|(found, wanted)| found == wanted).count();
        return (found != wanted).then(|| format!("is not as expected, from byte {same} on"));
    };
    let (found, wanted) = (plain(&found_text), plain(&wanted_text));
    let (mut found, mut wanted) = (found.split_inclusive('\n'), wanted.split_inclusive('\n'));
    let pairs = std::iter::from_fn(|| Some((found.next(), wanted.next())).filter(|pair| *pair != (None, None)));
    let (line, (found, wanted)) = (1..).zip(pairs).find(|(_, (found, wanted))| found != wanted)?;
    let (found, wanted) = (found.unwrap_or_default(), wanted.unwrap_or_default());
    // Of a long line, the part around the first difference.
    let start = found.chars().zip(wanted.chars()).take_while(|(a, b)| a == b).count().saturating_sub(60);
    let show = |line: &str| match line.chars().skip(start).take(120).collect::<String>() {
        _ if line.is_empty() => "the end of the output".to_owned(),
        part => format!("{}{part:?}", if start > 0 { "..." } else { "" }),
    };
    Some(format!("differs at line {line}: found {}, expected {}", show(found), show(wanted)))
}

/// All that is wrong with the run.
pub fn problems(
    case: &Case,
    simulator: &Simulator,
    outcome: &RunOutcome,
    stdout: &Capture,
    stderr: &Capture,
) -> Result<Vec<String>> {
    let cycles = simulator.machine.cycles();
    let overrun = case.budget.filter(|&budget| cycles > budget);
    if let Some(budget) = overrun.filter(|_| outcome.key == "cycle-limit" && case.max_cycles.is_none()) {
        return Ok(vec![format!("its budget is {budget} cycles, and it was still running after {cycles}")]);
    }
    let mut problems = Vec::new();
    if let Some(stop) = case.stop.map(|stop| serde_json::json!(stop)).filter(|stop| stop != outcome.key) {
        problems.push(format!("expected to stop by {stop}, found {:?}: {}", outcome.key, outcome.words));
    } else if let Some(status) = case.status.filter(|&status| status != outcome.status) {
        problems.push(format!("expected status {status}, found {}: {}", outcome.status, outcome.words));
    }
    problems.extend(stdout.problems("stdout", &case.stdout)?);
    problems.extend(stderr.problems("stderr", &case.stderr)?);
    for expectation in &case.expect {
        problems.extend(simulator.check(&expectation.value)?);
    }
    problems
        .extend(overrun.map(|budget| format!("{cycles} cycles are {} over its budget of {budget}", cycles - budget)));
    Ok(problems)
}
