//! Finds the first difference between two commit logs, in constant memory.

use std::collections::VecDeque;
use std::fmt::Write;
use std::io::BufRead;
use std::ops::Range;

use tickrv_diagnostic::Result;
use tickrv_isa::Isa;

pub use super::log::Log;
use super::log::{Commit, Effect};
use crate::code::disassemble;
use crate::{Functions, printable};

/// Spike runs five instructions here before any program.
const BOOT_ROM: Range<u32> = 0x1000..0x1020;
const SPIKE_FIRST_INSTRUCTION: u32 = 0x0000_0297;

pub struct Options<'a> {
    pub isa: &'a Isa,
    /// To name addresses by.
    pub functions: Option<&'a Functions>,
    /// How many instructions to show before the difference.
    pub context: usize,
    pub ignores_csrs: bool,
    pub ignores_memory: bool,
    /// Whether one log may go on after the other has ended.
    pub ignores_length: bool,
}

pub enum Comparison {
    Same {
        instructions: u64,
    },
    /// With the difference and its context, for people.
    Different(String),
}

impl Commit {
    fn without_ignored(mut self, options: &Options<'_>) -> Self {
        self.effects.retain(|effect| match effect {
            Effect::Register(..) => true,
            Effect::Csr(..) => !options.ignores_csrs,
            Effect::Load(_) | Effect::Store(..) => !options.ignores_memory,
        });
        self
    }

    /// What this has and `other` has not.
    fn beside(&self, other: &Self) -> String {
        let own = self.effects.iter().filter(|effect| !other.effects.contains(effect));
        let own: Vec<String> = own.map(Effect::to_string).collect();
        match () {
            () if self.pc != other.pc => format!("pc {:#010x}", self.pc),
            () if self.bits != other.bits => format!("the instruction {:#010x}", self.bits),
            () if self.privilege != other.privilege => format!("privilege level {}", self.privilege),
            () if own.is_empty() => "no such effect".into(),
            () => own.join(", "),
        }
    }
}

impl<R: BufRead> Log<R> {
    fn skip_boot_rom(&mut self, options: &Options<'_>) -> Result<()> {
        while self.commit(options.isa)?.is_some_and(|commit| BOOT_ROM.contains(&commit.pc)) {
            self.advance()?;
        }
        Ok(())
    }
}

pub fn compare<R: BufRead>(mut logs: [Log<R>; 2], options: &Options<'_>) -> Result<Comparison> {
    let firsts = [logs[0].first_commit(options.isa)?, logs[1].first_commit(options.isa)?];
    for (log, first) in logs.iter_mut().zip(&firsts) {
        if (first.pc, first.bits) == (BOOT_ROM.start, SPIKE_FIRST_INSTRUCTION) && firsts[0].pc != firsts[1].pc {
            log.skip_boot_rom(options)?;
        }
    }
    let mut recent: VecDeque<Vec<u8>> = VecDeque::new();
    for instructions in 0.. {
        let [left, right] = &mut logs;
        let ended = [left.line.is_empty(), right.line.is_empty()];
        if ended == [true; 2] || options.ignores_length && ended.contains(&true) {
            return Ok(Comparison::Same { instructions });
        }
        if left.line != right.line {
            let commits = [left.commit(options.isa)?, right.commit(options.isa)?];
            let commits = commits.map(|commit| commit.map(|commit| commit.without_ignored(options)));
            if commits[0] != commits[1] {
                return Ok(Comparison::Different(report(&logs, &commits, instructions, &recent, options)));
            }
        }
        recent.push_back(std::mem::take(&mut left.line));
        if recent.len() > options.context {
            left.line = recent.pop_front().unwrap_or_default();
        }
        logs.iter_mut().try_for_each(Log::advance)?;
    }
    unreachable!("no log has 2^64 lines")
}

fn report<R>(
    logs: &[Log<R>; 2],
    commits: &[Option<Commit>; 2],
    agreed: u64,
    recent: &VecDeque<Vec<u8>>,
    options: &Options<'_>,
) -> String {
    let listed = |mark: char, line: &[u8]| {
        let name = |address: u32| options.functions?.place(address);
        let comment = Commit::parse(line, options.isa).map_or(String::new(), |Commit { pc, bits, .. }| {
            let place = name(pc).map_or(String::new(), |place| place + ": ");
            format!("  ; {place}{}", disassemble(options.isa, bits, pc, name))
        });
        let text = printable(&String::from_utf8_lossy(line).trim().replace('\t', " "));
        format!("{mark} {text:66}{comment}\n")
    };
    let mut out = format!("the logs differ at instruction {}\n", agreed + 1);
    out.extend(recent.iter().map(|line| listed(' ', line)));
    let marked = || logs.iter().zip(['-', '+']);
    out.extend(marked().filter(|(log, _)| !log.line.is_empty()).map(|(log, mark)| listed(mark, &log.line)));
    for (index, (log, mark)) in marked().enumerate() {
        let (name, line) = (printable(&log.name), log.line_number);
        let _ = match (&commits[index], &commits[1 - index]) {
            (Some(own), Some(other)) => writeln!(out, "{mark} {name}:{line} has {}", own.beside(other)),
            (Some(_), None) => writeln!(out, "{mark} {name}:{line} goes on"),
            (None, _) => writeln!(out, "{mark} {name} has ended"),
        };
    }
    out
}
