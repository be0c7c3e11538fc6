//! Coverage of functions, lines and branches, as an LCOV tracefile.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_image::{SourceLine, SourceLines};
use tickrv_isa::Class;

use super::declarations::{Instance, instances};
use super::listing::{Listed, by_line};
use super::{Profile, Spent};
use crate::code::{StaticInstruction, sweep};
use crate::{FunctionId, printable};

/// What a source file holds, each with its line.
#[derive(Default)]
struct Contents {
    /// By name, with how often each was entered.
    functions: BTreeMap<String, (u32, u64)>,
    branches: Vec<(u32, Spent)>,
}

impl Profile<'_> {
    /// Each copy of each function, with how often it was entered. Inlined copies count, as they do in gcov: a function
    /// whose lines ran must not be listed as unused. `code` has each function's instructions.
    fn entries(&self, source: Option<&SourceLines<'_>>, code: &[Vec<Listed>]) -> Vec<(SourceLine, String, u64)> {
        // A function that ran was entered, if not by a call.
        let calls: FxHashMap<FunctionId, u64> = self.rows.iter().map(|row| (row.function, row.calls.max(1))).collect();
        let calls_of = |function: FunctionId| calls.get(&function).copied().unwrap_or(0);
        let (mut entries, mut described) = (Vec::new(), FxHashSet::default());
        for Instance { name, declared, is_inlined, ranges } in instances(self.program, self.functions) {
            let first_line = || {
                let code = ranges.iter().flat_map(|range| sweep(self.machine, range.start.into()..range.end.into()));
                let frames = code.filter_map(|(address, _)| Some(source?.inlined_calls(address))).flatten();
                frames.filter(|(function, _)| *function == name).filter_map(|(_, line)| line).min_by_key(|it| it.line)
            };
            let Some(declared) = declared.or_else(first_line) else { continue };
            let count = if is_inlined {
                let ran = ranges.iter().flat_map(|range| self.instructions.range(range.clone()));
                ran.map(|(_, spent)| spent.count).next().unwrap_or(0)
            } else {
                described.extend(ranges.iter().map(|range| self.functions.at(range.start)));
                calls_of(self.functions.at(ranges[0].start))
            };
            entries.push((declared, name, count));
        }
        for (function, code) in (0..).zip(code).filter(|(function, _)| !described.contains(function)) {
            let first = code.first().and_then(|listed| listed.line.clone());
            entries.extend(first.map(|line| (line, self.name(function).to_owned(), calls_of(function))));
        }
        entries
    }

    pub fn write_lcov(&self, out: &mut dyn Write) -> io::Result<()> {
        let source = self.program.source_lines();
        let ids = 0..self.functions.all().len() as FunctionId;
        let code: Vec<Vec<Listed>> = ids.map(|function| self.list(source.as_ref(), function, true)).collect();
        let (entries, mut files) = (self.entries(source.as_ref(), &code), by_line(code.iter().flatten()));
        let mut contents: BTreeMap<&str, Contents> = BTreeMap::new();
        for (SourceLine { file, line }, name, count) in &entries {
            let function =
                contents.entry(file).or_default().functions.entry(name.replace(',', ";")).or_insert((*line, 0));
            *function = (function.0.min(*line), function.1 + count);
        }
        // genhtml wants a function's own line among those counted, even if no code came of it.
        for (file, Contents { functions, .. }) in &contents {
            for &(line, count) in functions.values() {
                let line = files.entry(file).or_default().entry(line).or_default();
                line.runs = line.runs.max(count);
            }
        }
        for Listed { address, bits, line, spent } in code.iter().flatten() {
            let operation = StaticInstruction::decode(self.machine.isa(), *bits, *address);
            if let Some(line) = line.as_ref().filter(|_| operation.is_some_and(|it| it.class == Class::Branch)) {
                contents.entry(&line.file).or_default().branches.push((line.line, *spent));
            }
        }
        for (file, lines) in files {
            let Contents { functions, mut branches } = contents.remove(file).unwrap_or_default();
            writeln!(out, "TN:\nSF:{}", printable(file))?;
            let mut functions: Vec<_> =
                functions.into_iter().map(|(name, (line, calls))| (line, name, calls)).collect();
            functions.sort();
            functions.iter().try_for_each(|(line, name, _)| writeln!(out, "FN:{line},{name}"))?;
            functions.iter().try_for_each(|(_, name, calls)| writeln!(out, "FNDA:{calls},{name}"))?;
            writeln!(out, "FNF:{}\nFNH:{}", functions.len(), functions.iter().filter(|it| it.2 > 0).count())?;
            branches.sort_by_key(|&(line, _)| line);
            let mut ways_taken = 0;
            for (block, (line, spent)) in branches.chunk_by(|a, b| a.0 == b.0).flat_map(|it| it.iter().enumerate()) {
                for (way, times) in [spent.count - spent.taken, spent.taken].into_iter().enumerate() {
                    ways_taken += usize::from(times > 0);
                    let times = if spent.count == 0 { "-".to_owned() } else { times.to_string() };
                    writeln!(out, "BRDA:{line},{block},{way},{times}")?;
                }
            }
            writeln!(out, "BRF:{}\nBRH:{ways_taken}", 2 * branches.len())?;
            lines.iter().try_for_each(|(number, line)| writeln!(out, "DA:{number},{}", line.runs))?;
            let hit = lines.values().filter(|line| line.runs > 0).count();
            writeln!(out, "LF:{}\nLH:{hit}\nend_of_record", lines.len())?;
        }
        Ok(())
    }
}
