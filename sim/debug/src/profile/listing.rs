//! Puts instructions' costs beside their source lines.

use std::collections::BTreeMap;

use tickrv_image::{SourceLine, SourceLines};

use super::{Profile, Spent};
use crate::code::{disassemble, sweep};
use crate::{FunctionId, Functions, printable};

pub struct Listed {
    pub address: u32,
    pub bits: u32,
    pub line: Option<SourceLine>,
    pub spent: Spent,
}

/// What was spent on a source line.
#[derive(Default)]
pub struct LineCost {
    pub spent: Spent,
    /// The most that any of its instructions ran.
    pub runs: u64,
}

/// By file and line.
pub type Lines<'a> = BTreeMap<&'a str, BTreeMap<u32, LineCost>>;

pub fn by_line<'a>(instructions: impl IntoIterator<Item = &'a Listed>) -> Lines<'a> {
    let mut lines = Lines::new();
    for listed in instructions {
        if let Some(SourceLine { file, line }) = &listed.line {
            let line = lines.entry(file).or_default().entry(*line).or_default();
            line.spent += &listed.spent;
            line.runs = line.runs.max(listed.spent.count);
        }
    }
    lines
}

impl Profile<'_> {
    /// A function's instructions in order: all of them, or only those that ran.
    pub(super) fn list(&self, source: Option<&SourceLines<'_>>, function: FunctionId, is_whole: bool) -> Vec<Listed> {
        let range = self.functions.get(function).range.clone();
        let ran = match function {
            Functions::UNKNOWN => self.instructions.range(..),
            _ => self.instructions.range(range.start as u32..),
        };
        let ran = ran.take_while(|&(&pc, _)| function == Functions::UNKNOWN || u64::from(pc) < range.end);
        let ran = ran.filter(|&(&pc, _)| self.functions.at(pc) == function).map(|(&pc, &spent)| (pc, spent));
        let rest = is_whole.then(|| sweep(self.machine, range.clone())).into_iter().flatten();
        let all: BTreeMap<u32, Spent> = rest.map(|(pc, _)| (pc, Spent::default())).chain(ran).collect();
        let listed = all.into_iter().map(|(address, spent)| Listed {
            address,
            bits: self.machine.fetch(address).unwrap_or(0),
            line: source.and_then(|source| source.at(address)),
            spent,
        });
        listed.collect()
    }

    pub(super) fn text_of(&self, listed: &Listed) -> String {
        disassemble(self.machine.isa(), listed.bits, listed.address, |target| self.functions.place(target))
    }
}

/// Such as `main.c:12`, without the folders.
pub fn short_place(line: Option<&SourceLine>) -> String {
    line.map_or(String::new(), |it| printable(&format!("{}:{}", it.file.rsplit('/').next().unwrap_or(""), it.line)))
}
