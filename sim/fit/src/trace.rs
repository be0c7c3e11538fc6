//! A cycle and an address for each instruction, from a bench, and how it lines up with a run.

use std::collections::VecDeque;
use std::io::{BufRead, Read};

use tickrv_diagnostic::{Diagnostic, Place, Result};
use tickrv_sim::{Retired, Simulator, Stop};

/// How many instructions a bench may run before the program's first, and how many of the program's it may miss.
const MOST_BOOT_CODE: usize = 4096;
const MOST_MISSED: usize = 4;
const LONGEST_LINE: u64 = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub cycle: u64,
    pub pc: u32,
    /// 0 in a file that has no lines.
    pub line: usize,
}

pub struct Trace {
    name: String,
    samples: Box<dyn Iterator<Item = Result<Sample>>>,
    ahead: VecDeque<Sample>,
    last_cycle: u64,
    /// How many instructions have been matched.
    count: u64,
}

/// What comes next, when a run follows a trace.
pub(crate) enum Next {
    /// The instruction that has just run, in this cycle of the RTL.
    Both(u64),
    /// The run is over. A trace may go on, in the loop that a program ends in.
    Stopped(Stop),
    TraceEnded,
    /// The two are at different instructions.
    Parted(Diagnostic),
}

impl Trace {
    pub fn new(name: String, samples: impl Iterator<Item = Result<Sample>> + 'static) -> Self {
        Self { name, samples: Box::new(samples), ahead: VecDeque::new(), last_cycle: 0, count: 0 }
    }

    /// Blank lines are skipped, and so are remarks: those that begin with `#`, or with `- ` as Verilator's do.
    pub fn from_text(name: String, mut text: impl BufRead + 'static) -> Self {
        let (file, mut line, mut bytes) = (name.clone(), 0, Vec::new());
        let samples = std::iter::from_fn(move || {
            loop {
                bytes.clear();
                line += 1;
                if let Err(cause) = text.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes) {
                    return Some(Err(Diagnostic::io("read", file.as_ref(), &cause)));
                }
                let content = String::from_utf8_lossy(&bytes);
                if content.is_empty() {
                    return None;
                } else if content.trim().is_empty() || ["#", "- "].iter().any(|it| content.trim_start().starts_with(it))
                {
                    continue;
                }
                let sample = parse(&content).map(|(cycle, pc)| Sample { cycle, pc, line });
                return Some(sample.ok_or_else(|| {
                    let is_cut = !content.ends_with('\n') && line > 1;
                    let why = if is_cut { "the trace is cut short in this line: " } else { "" };
                    let found: String = content.trim().chars().take(40).collect();
                    let message =
                        format!("{why}expected a cycle in decimal and an address in hexadecimal, not {found:?}");
                    Diagnostic::error(message).at(Place::line(&file, line))
                }));
            }
        });
        Self::new(name, samples)
    }

    pub(crate) fn error(&self, sample: Option<Sample>, message: String) -> Diagnostic {
        let line = sample.map(|sample| sample.line).filter(|&line| line > 0);
        Diagnostic::error(message)
            .at(line.map_or_else(|| Place::file(&self.name), |line| Place::line(&self.name, line)))
    }

    pub(crate) fn cut_short(&self, simulator: &Simulator, pc: u32) -> Diagnostic {
        let (count, at) = (self.count, simulator.describe(pc));
        self.error(
            None,
            format!("the trace is cut short: it ends after {count} instructions, and the program goes on at {at}"),
        )
    }

    fn peek(&mut self, index: usize) -> Result<Option<Sample>> {
        while self.ahead.len() <= index {
            let Some(sample) = self.samples.next().transpose()? else { break };
            if sample.cycle < std::mem::replace(&mut self.last_cycle, sample.cycle) {
                let error = self.error(Some(sample), format!("the cycles run backwards, to {}", sample.cycle));
                return Err(error.with_note("a line has the cycle first, in decimal, and a file holds one run"));
            }
            self.ahead.push_back(sample);
        }
        Ok(self.ahead.get(index).copied())
    }

    /// Skips the bench's boot code, or the program's first instructions if the trace lacks them.
    pub(crate) fn find_start(&mut self, simulator: &mut Simulator) -> Result<()> {
        let entry = simulator.machine.pc();
        let first = self.peek(0)?.ok_or_else(|| self.error(None, "the trace is empty".into()))?;
        for index in 0..MOST_BOOT_CODE {
            if self.peek(index)?.is_some_and(|sample| sample.pc == entry) {
                self.ahead.drain(..index);
                return Ok(());
            }
        }
        if (0..MOST_MISSED).any(|_| simulator.step().is_ok() && simulator.machine.pc() == first.pc) {
            return Ok(());
        }
        let message =
            format!("the trace begins at {:#x}, and does not reach the program's start, {entry:#x}", first.pc);
        Err(self
            .error(Some(first), message)
            .with_note("it is of another program, or the bench loads it at another address"))
    }

    /// Runs to the next instruction that the trace has. A bench notes no interrupt, and may note no trap.
    pub(crate) fn follow(&mut self, simulator: &mut Simulator, retired: &mut Retired) -> Result<Next> {
        loop {
            if let Err(stop) = simulator.step_into(retired) {
                // A core that halts may still note the instruction at which it does.
                let (Stop::Trapped(_), Some(sample)) = (stop, self.peek(1)?) else { return Ok(Next::Stopped(stop)) };
                let at = simulator.describe(simulator.machine.pc());
                let error =
                    self.error(Some(sample), format!("the trace goes on, but the program stops with a trap at {at}"));
                return Ok(Next::Parted(error.with_note("`tickrv run`, with the same machine and core, says why")));
            }
            let Some(sample) = self.peek(0)? else { return Ok(Next::TraceEnded) };
            if retired.length != 0 && sample.pc == retired.pc {
                self.ahead.pop_front();
                self.count += 1;
                return Ok(Next::Both(sample.cycle));
            } else if retired.trap.is_some() {
                continue;
            } else if self.peek(1)?.is_none() && sample.pc < retired.pc && is_prefix(sample.pc, retired.pc) {
                return Ok(Next::TraceEnded);
            }
            let (theirs, ours) = (simulator.describe(sample.pc), simulator.describe(retired.pc));
            let message =
                format!("after {} instructions the trace is at {theirs}, and the program at {ours}", self.count);
            let causes = "the trace is of another program or build, or has not one line for each instruction that is executed; \
                or the program's path depends on the time or on a device";
            return Ok(Next::Parted(self.error(Some(sample), message).with_note(causes)));
        }
    }
}

fn parse(line: &str) -> Option<(u64, u32)> {
    let mut fields = line.split(|it: char| it.is_whitespace() || it == ',').filter(|field| !field.is_empty());
    let (cycle, address) = (fields.next()?, fields.next()?);
    let digits = address.strip_prefix("0x").or(address.strip_prefix("0X")).unwrap_or(address);
    fields.next().is_none().then_some((cycle.parse().ok()?, u32::from_str_radix(digits, 16).ok()?))
}

/// Whether `cut` is what is left of `whole` when its last digits are lost.
fn is_prefix(cut: u32, whole: u32) -> bool {
    (1..8).any(|digits| whole >> (4 * digits) == cut)
}
