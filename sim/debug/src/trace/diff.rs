//! Finds the first difference between two commit logs, in constant memory.
//!
//! Lines are compared by what they say. So spacing, case, leading zeros, the order of writes and the upper halves of
//! 64-bit values other than doubles do not matter. Lines of any other kind, such as a bench's messages, are passed over.

use std::collections::VecDeque;
use std::fmt::{self, Write};
use std::io::{BufRead, Read};
use std::ops::Range;
use std::path::Path;

use smallvec::SmallVec;
use tickrv_diagnostic::{Diagnostic, Place, Result};
use tickrv_isa::Isa;
use tickrv_isa::register::{self, NAMES, Register};

use crate::code::{AccessGroup, disassemble, writes_double};
use crate::{Functions, printable};

/// Spike runs five instructions here before any program.
const BOOT_ROM: Range<u32> = 0x1000..0x1020;
const SPIKE_FIRST_INSTRUCTION: u32 = 0x0000_0297;
const LONGEST_LINE: u64 = 1 << 16;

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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Register(Register, u64),
    Csr(u16, u32),
    Load(u32),
    Store(u32, u64),
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(it, value) => {
                write!(f, "{} ({}) = {value:#010x}", register::numeric_name(it), NAMES[usize::from(it)])
            }
            Self::Csr(number, value) => write!(f, "CSR {number:#x} = {value:#010x}"),
            Self::Load(address) => write!(f, "a load from {address:#010x}"),
            Self::Store(address, value) => write!(f, "a store of {value:#x} to {address:#010x}"),
        }
    }
}

#[derive(PartialEq, Eq)]
struct Commit {
    privilege: u8,
    pc: u32,
    bits: u32,
    effects: SmallVec<[Effect; 4]>,
}

/// What follows `core 0:`, if that is a privilege level and so begins a commit.
fn body(line: &[u8]) -> Option<&[u8]> {
    let rest = line.trim_ascii().strip_prefix(b"core")?;
    let rest = rest[rest.iter().position(|&byte| byte == b':')? + 1..].trim_ascii_start();
    matches!(rest, [b'0'..=b'3', b' ' | b'\t', ..]).then_some(rest)
}

impl Commit {
    fn parse(line: &[u8], options: &Options<'_>) -> Option<Self> {
        let digits = |word: &'_ str| word.strip_prefix("0x").or(word.strip_prefix("0X")).map(str::len);
        let wide = |word: &str| Some(u128::from_str_radix(&word[word.len() - digits(word)?..], 16).ok()? as u64);
        let hex = |word: &str| Some(wide(word)? as u32);
        let cut = |value: u64, is_double: bool| if is_double { value } else { u64::from(value as u32) };
        let mut words = str::from_utf8(body(line)?).ok()?.split_ascii_whitespace().peekable();
        let (privilege, pc) = (words.next()?.parse().ok()?, hex(words.next()?)?);
        let bits = hex(words.next()?.strip_prefix('(')?.strip_suffix(')')?)?;
        let mut effects: SmallVec<[Effect; 4]> = SmallVec::new();
        while let Some(word) = words.next() {
            // Older versions of Spike write `x 5`.
            let number = if matches!(word, "x" | "f") { words.next()? } else { word.get(1..)? };
            let whole = wide(words.next()?)?;
            let value = whole as u32;
            effects.push(match (word.as_bytes()[0], number.split('_').next()?.parse::<u16>()) {
                (b'x', Ok(number @ ..32)) => Effect::Register(number as u8, value.into()),
                (b'f', Ok(number @ ..32)) => {
                    Effect::Register(register::F0 + number as u8, cut(whole, writes_double(options.isa, bits)))
                }
                (b'c', Ok(number)) => Effect::Csr(number, value),
                _ if word != "mem" => return None,
                _ => match words.next_if(|word| digits(word).is_some()) {
                    Some(stored) => Effect::Store(
                        value,
                        cut(wide(stored)?, AccessGroup::of(options.isa, bits) == AccessGroup::Doubles),
                    ),
                    None => Effect::Load(value),
                },
            });
        }
        effects.retain(|effect| match effect {
            Effect::Register(register, _) => *register != register::ZERO,
            Effect::Csr(..) => !options.ignores_csrs,
            Effect::Load(_) | Effect::Store(..) => !options.ignores_memory,
        });
        effects.sort_unstable();
        Some(Self { privilege, pc, bits, effects })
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

pub struct Log<R> {
    name: String,
    reader: R,
    /// The commit that was read last; empty at the end.
    line: Vec<u8>,
    line_number: usize,
}

impl<R: BufRead> Log<R> {
    pub fn new(name: String, reader: R) -> Self {
        Self { name, reader, line: Vec::new(), line_number: 0 }
    }

    fn error(&self, message: &str) -> Diagnostic {
        Diagnostic::error(message).at(Place::line(&self.name, self.line_number))
    }

    fn advance(&mut self) -> Result<()> {
        loop {
            self.line.clear();
            self.line_number += 1;
            let read = self.reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut self.line);
            match read.map_err(|cause| Diagnostic::io("read", Path::new(&self.name), &cause))? as u64 {
                LONGEST_LINE => return Err(self.error("this line is too long for a commit log")),
                0 => return Ok(()),
                _ if body(&self.line).is_some() => return Ok(()),
                _ => {}
            }
        }
    }

    /// None at the end.
    fn commit(&self, options: &Options<'_>) -> Result<Option<Commit>> {
        let unreadable = || {
            let line = printable(String::from_utf8_lossy(&self.line).trim());
            self.error("cannot read this commit").with_note(format!("it says `{line:.200}`"))
        };
        (!self.line.is_empty()).then(|| Commit::parse(&self.line, options).ok_or_else(unreadable)).transpose()
    }

    fn first_commit(&mut self, options: &Options<'_>) -> Result<Commit> {
        self.advance()?;
        self.commit(options)?.ok_or_else(|| {
            Diagnostic::error("this is not a commit log")
                .in_file(&self.name)
                .with_note("no line is like `core   0: 3 0x80000010 (0x00042503) x10 0xc1234567 mem 0x80000080`")
        })
    }

    fn skip_boot_rom(&mut self, options: &Options<'_>) -> Result<()> {
        while self.commit(options)?.is_some_and(|commit| BOOT_ROM.contains(&commit.pc)) {
            self.advance()?;
        }
        Ok(())
    }
}

pub fn compare<R: BufRead>(mut logs: [Log<R>; 2], options: &Options<'_>) -> Result<Comparison> {
    let firsts = [logs[0].first_commit(options)?, logs[1].first_commit(options)?];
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
            let commits = [left.commit(options)?, right.commit(options)?];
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
        let comment = Commit::parse(line, options).map_or(String::new(), |Commit { pc, bits, .. }| {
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
