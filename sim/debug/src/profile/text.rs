//! Tables for a terminal, and folded stacks.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::listing::{Listed, by_line, short_place};
use super::{Profile, percentage};
use crate::printable;

/// How many rows of each table a terminal gets.
const TOP: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// The hottest functions, the causes, the mix and the stack.
    Summary,
    /// And the hottest lines and instructions.
    Hottest,
    Everything,
}

impl Profile<'_> {
    pub fn write_table(&self, out: &mut dyn Write, detail: Detail) -> io::Result<()> {
        let most = if detail == Detail::Everything { usize::MAX } else { TOP };
        let width = self.total.cycles().to_string().len().max("inclusive".len());
        let cycles = |cycles: u64| format!("{cycles:width$} {:5.1}%", self.share(cycles));
        writeln!(out, "{:>width$} {:6}  {:>width$} {:6}  {:>width$}  function", "self", "", "inclusive", "", "calls")?;
        for row in self.rows.iter().take(most) {
            let (own, inclusive) = (cycles(row.own.cycles()), cycles(row.inclusive));
            writeln!(out, "{own}  {inclusive}  {:width$}  {}", row.calls, self.name(row.function))?;
        }
        if let Some(rest) = self.rows.get(most..).filter(|rest| !rest.is_empty()) {
            let own = cycles(rest.iter().map(|row| row.own.cycles()).sum());
            writeln!(out, "{own}  {:1$}  ({2} more)", "", 2 * width + 9, rest.len())?;
        }

        let shares = |parts: Vec<(&str, u64)>, whole: u64| {
            let shares = parts.into_iter().map(|(name, part)| (name, percentage(part, whole)));
            let shown = shares.filter(|&(_, share)| share >= 0.05).take(8);
            shown.map(|(name, share)| format!("{name} {share:.1}%")).collect::<Vec<_>>().join(", ")
        };
        let causes = self.total.by_cause().into_iter().map(|(cause, cycles)| (cause.name(), cycles)).collect();
        writeln!(out, "{:13} {}", "causes", shares(causes, self.total.cycles()))?;
        let mix = self.mix(true).into_iter().map(|(class, spent)| (class, spent.count)).collect();
        writeln!(out, "{:13} {}", "mix", shares(mix, self.total.count))?;
        writeln!(out, "{:13} {}", "deepest stack", self.deepest())?;
        if detail == Detail::Summary {
            return Ok(());
        }

        let heading = |what: &str| format!("\n{:>width$} {:6}  {:>width$}  {what}", "cycles", "", "runs");
        let source = self.program.source_lines();
        let mut ran: Vec<Listed> =
            self.rows.iter().flat_map(|row| self.list(source.as_ref(), row.function, false)).collect();
        ran.sort_by_key(|listed| Reverse(listed.spent.cycles()));
        let files = by_line(&ran);
        let mut lines: Vec<_> =
            files.iter().flat_map(|(file, lines)| lines.iter().map(move |(number, it)| (file, number, it))).collect();
        lines.sort_by_key(|(.., line)| Reverse(line.spent.cycles()));
        if !lines.is_empty() {
            writeln!(out, "{}", heading("source line"))?;
        }
        for (file, number, line) in lines.into_iter().take(most) {
            writeln!(out, "{}  {:width$}  {}:{number}", cycles(line.spent.cycles()), line.runs, printable(file))?;
        }
        writeln!(out, "{}", heading("instruction"))?;
        for listed in ran.iter().take(most) {
            let place = self.functions.place(listed.address).unwrap_or_default();
            let (text, line) = (self.text_of(listed), short_place(listed.line.as_ref()));
            let row = format!("{:08x} {place:20} {text:32} {line:16} {}", listed.address, listed.spent.stalls());
            writeln!(out, "{}  {:width$}  {}", cycles(listed.spent.cycles()), listed.spent.count, row.trim_end())?;
        }
        if detail == Detail::Everything {
            writeln!(out, "{}", heading("mnemonic"))?;
            for (mnemonic, spent) in self.mix(false) {
                writeln!(out, "{}  {:width$}  {mnemonic}", cycles(spent.cycles()), spent.count)?;
            }
        }
        Ok(())
    }

    /// A line for each stack: its functions, outermost first and parted by `;`, then its own cycles.
    pub fn write_folded(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut path = String::new();
        let mut due: Vec<(usize, usize)> = self.stacks[0].children.iter().rev().map(|&child| (child, 0)).collect();
        while let Some((index, length)) = due.pop() {
            let stack = &self.stacks[index];
            path.truncate(length);
            path += &self.name(stack.function).replace(';', ":");
            if stack.own > 0 {
                writeln!(out, "{path} {}", stack.own)?;
            }
            path.push(';');
            due.extend(stack.children.iter().rev().map(|&child| (child, path.len())));
        }
        Ok(())
    }
}
