//! Reads a commit log, in constant memory.
//!
//! Lines are taken for what they say. So spacing, case, leading zeros, the order of writes and the upper halves of
//! 64-bit values other than doubles do not matter. Lines of any other kind, such as a bench's messages, are passed over.

use std::fmt;
use std::io::{BufRead, Read};
use std::path::Path;

use smallvec::SmallVec;
use tickrv_diagnostic::{Diagnostic, Place, Result};
use tickrv_isa::Isa;
use tickrv_isa::register::{self, NAMES, Register};
use tickrv_machine::Retired;

use super::write_commit;
use crate::code::{AccessGroup, writes_double};
use crate::printable;

const LONGEST_LINE: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Effect {
    Register(Register, u64),
    Csr(u16, u32),
    Load(u32),
    Store(u32, u64),
}

impl Effect {
    pub fn is_access(&self) -> bool {
        matches!(self, Self::Load(_) | Self::Store(..))
    }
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
pub struct Commit {
    pub privilege: u8,
    pub pc: u32,
    pub bits: u32,
    /// Sorted, and with no write to x0.
    pub effects: SmallVec<[Effect; 4]>,
}

/// What follows `core 0:`, if that is a privilege level and so begins a commit.
fn body(line: &[u8]) -> Option<&[u8]> {
    let rest = line.trim_ascii().strip_prefix(b"core")?;
    let rest = rest[rest.iter().position(|&byte| byte == b':')? + 1..].trim_ascii_start();
    matches!(rest, [b'0'..=b'3', b' ' | b'\t', ..]).then_some(rest)
}

impl Commit {
    pub(super) fn parse(line: &[u8], isa: &Isa) -> Option<Self> {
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
                    Effect::Register(register::F0 + number as u8, cut(whole, writes_double(isa, bits)))
                }
                (b'c', Ok(number)) => Effect::Csr(number, value),
                _ if word != "mem" => return None,
                _ => match words.next_if(|word| digits(word).is_some()) {
                    Some(stored) => {
                        Effect::Store(value, cut(wide(stored)?, AccessGroup::of(isa, bits) == AccessGroup::Doubles))
                    }
                    None => Effect::Load(value),
                },
            });
        }
        effects.retain(|effect| !matches!(effect, Effect::Register(register::ZERO, _)));
        effects.sort_unstable();
        Some(Self { privilege, pc, bits, effects })
    }

    /// What a log would say of an instruction, unless it trapped.
    pub fn of(isa: &Isa, retired: &Retired) -> Option<Self> {
        let mut line = Vec::with_capacity(128);
        write_commit(&mut line, isa, true, retired);
        Self::parse(&line, isa)
    }
}

pub struct Log<R> {
    pub(super) name: String,
    reader: R,
    /// The commit that was read last; empty at the end.
    pub(super) line: Vec<u8>,
    pub(super) line_number: usize,
}

impl<R: BufRead> Log<R> {
    pub fn new(name: String, reader: R) -> Self {
        Self { name, reader, line: Vec::new(), line_number: 0 }
    }

    /// The line that was read last.
    pub fn place(&self) -> Place {
        Place::line(&self.name, self.line_number)
    }

    fn error(&self, message: &str) -> Diagnostic {
        Diagnostic::error(message).at(self.place())
    }

    pub fn advance(&mut self) -> Result<()> {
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
    pub fn commit(&self, isa: &Isa) -> Result<Option<Commit>> {
        let unreadable = || {
            let line = printable(String::from_utf8_lossy(&self.line).trim());
            self.error("cannot read this commit").with_note(format!("it says `{line:.200}`"))
        };
        (!self.line.is_empty()).then(|| Commit::parse(&self.line, isa).ok_or_else(unreadable)).transpose()
    }

    pub fn first_commit(&mut self, isa: &Isa) -> Result<Commit> {
        self.advance()?;
        self.commit(isa)?.ok_or_else(|| {
            Diagnostic::error("this is not a commit log")
                .in_file(&self.name)
                .with_note("no line is like `core   0: 3 0x80000010 (0x00042503) x10 0xc1234567 mem 0x80000080`")
        })
    }
}
