//! Coverage of functions, lines and branches, as an LCOV tracefile.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use tickrv_isa::Class;

use super::listing::{Listed, by_line};
use super::{Profile, Spent};
use crate::code::Operation;
use crate::{FunctionId, printable};

/// What a source file holds, each with its line.
#[derive(Default)]
struct Contents<'a> {
    functions: Vec<(u32, &'a str, u64)>,
    branches: Vec<(u32, Spent)>,
}

impl Profile<'_> {
    pub fn write_lcov(&self, out: &mut dyn Write) -> io::Result<()> {
        let source = self.program.source_lines();
        let ids = 0..self.functions.all().len() as FunctionId;
        let code: Vec<Vec<Listed>> = ids.clone().map(|function| self.list(source.as_ref(), function, true)).collect();
        // A function that ran was entered, if not by a call.
        let calls: FxHashMap<FunctionId, u64> = self.rows.iter().map(|row| (row.function, row.calls.max(1))).collect();
        let mut contents: BTreeMap<&str, Contents<'_>> = BTreeMap::new();
        for (function, code) in ids.zip(&code) {
            if let Some(first) = code.first().and_then(|listed| listed.line.as_ref()) {
                let entry = (first.line, self.name(function), calls.get(&function).copied().unwrap_or(0));
                contents.entry(&first.file).or_default().functions.push(entry);
            }
            for Listed { address, bits, line, spent } in code {
                let operation = Operation::decode(self.machine.isa(), *bits, *address);
                if let Some(line) = line.as_ref().filter(|_| operation.is_some_and(|it| it.class == Class::Branch)) {
                    contents.entry(&line.file).or_default().branches.push((line.line, *spent));
                }
            }
        }
        for (file, lines) in by_line(code.iter().flatten()) {
            let Contents { functions, mut branches } = contents.remove(file).unwrap_or_default();
            writeln!(out, "TN:\nSF:{}", printable(file))?;
            let plain = |name: &str| name.replace(',', ";");
            functions.iter().try_for_each(|(line, name, _)| writeln!(out, "FN:{line},{}", plain(name)))?;
            functions.iter().try_for_each(|(_, name, calls)| writeln!(out, "FNDA:{calls},{}", plain(name)))?;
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
