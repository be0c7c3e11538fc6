//! Valgrind's Callgrind format, for KCachegrind and `callgrind_annotate`.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use tickrv_image::SourceLine;
use tickrv_timing::Cause;

use super::{Profile, Spent};
use crate::{FunctionId, printable};

/// Gives each name a number, and spells it out only once. A name could otherwise be taken for such a number.
#[derive(Default)]
struct Names(FxHashMap<String, usize>);

impl Names {
    fn of(&mut self, name: &str) -> String {
        let next = self.0.len() + 1;
        match *self.0.entry(name.to_owned()).or_insert(next) {
            number if number == next => format!("({number}) {}", printable(name)),
            number => format!("({number})"),
        }
    }
}

fn file_of(line: Option<&SourceLine>) -> &str {
    line.map_or("???", |line| &line.file)
}

impl Profile<'_> {
    pub fn write_callgrind(&self, out: &mut dyn Write) -> io::Result<()> {
        let stalls = self.total.by_cause().into_iter().map(|(cause, _)| cause).filter(|&cause| cause != Cause::Issue);
        let stalls: Vec<Cause> = stalls.collect();
        let costs = |spent: &Spent| {
            let stalls: String = stalls.iter().map(|&cause| format!(" {}", spent.causes[cause as usize])).collect();
            format!("{} {}{stalls}", spent.cycles(), spent.count)
        };
        let events: String = stalls.iter().map(|cause| format!(" {cause:?}")).collect();
        writeln!(out, "# callgrind format\nversion: 1\ncreator: tickrv\ncmd: {}", self.title)?;
        writeln!(out, "positions: instr line\nevents: Cycles Instructions{events}\nsummary: {}", costs(&self.total))?;

        // A call's line needs every event: one that is left out reads as 0.
        let by_call = |cost: &dyn Fn(&Spent) -> u64| {
            let mut totals = vec![0; self.functions.all().len()];
            self.rows.iter().for_each(|row| totals[row.function as usize] = cost(&row.own));
            self.tree.shared_by_call(&totals)
        };
        let mut call_costs = vec![self.tree.instructions_by_call()];
        call_costs.extend(stalls.iter().map(|&cause| by_call(&|spent| spent.causes[cause as usize])));

        let source = self.program.source_lines();
        let first_line = |function: FunctionId| {
            let range = &self.functions.get(function).range;
            source.as_ref().filter(|_| !range.is_empty())?.at(range.start as u32)
        };
        let number = |line: Option<&SourceLine>| line.map_or(0, |line| line.line);
        let (mut files, mut functions) = (Names::default(), Names::default());
        for row in &self.rows {
            let mut file = file_of(first_line(row.function).as_ref()).to_owned();
            writeln!(out, "\nfl={}\nfn={}", files.of(&file), functions.of(self.name(row.function)))?;
            for listed in self.list(source.as_ref(), row.function, false) {
                let (address, line) = (listed.address, listed.line.as_ref());
                if line.is_some() && file_of(line) != file {
                    file = file_of(line).to_owned();
                    writeln!(out, "fi={}", files.of(&file))?;
                }
                writeln!(out, "{address:#x} {} {}", number(line), costs(&listed.spent))?;
                for (&(_, callee), calls) in self.calls.range((address, 0)..=(address, FunctionId::MAX)) {
                    let (start, first) = (self.functions.get(callee).range.start, first_line(callee));
                    writeln!(
                        out,
                        "cfi={}\ncfn={}",
                        files.of(file_of(first.as_ref())),
                        functions.of(self.name(callee))
                    )?;
                    writeln!(out, "calls={} {start:#x} {}", calls.count.max(1), number(first.as_ref()))?;
                    let others = call_costs.iter().map(|costs| costs.get(&(address, callee)).unwrap_or(&0));
                    let others: String = others.map(|cost| format!(" {cost}")).collect();
                    writeln!(out, "{address:#x} {} {}{others}", number(line), calls.cycles)?;
                }
            }
        }
        Ok(())
    }
}
