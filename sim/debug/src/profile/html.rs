//! One page that needs nothing else: a flame graph, the functions, and each one's source and disassembly.
//!
//! It has no script, and its security policy allows none. The style sheet does the zooming, with a radio button in each
//! frame, and shows the function that the address names. Every piece of the program's text goes through [`Text`].

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use tickrv_image::SourceLines;

use super::listing::{LineCost, Listed, by_line, short_place};
use super::{Profile, Row, Spent, percentage};
use crate::FunctionId;

const STYLE: &str = include_str!("page.css");
/// A frame with less of the run than this is left out, as is one that a browser could not nest.
const THINNEST_PERCENT: f64 = 0.02;
const DEEPEST: usize = 200;
/// A function that is longer is listed only where it ran.
const LONGEST_WHOLE_LISTING: u64 = 1 << 14;
/// How many source lines are shown on each side of those that have code.
const CONTEXT: u32 = 2;

/// Displays as HTML text, in an element or a quoted attribute.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            _ if letter.is_control() && letter != '\t' => f.write_char('\u{fffd}'),
            _ => f.write_char(letter),
        })
    }
}

/// Displays with its thousands parted.
struct Count(u64);

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            count @ ..1000 => write!(f, "{count}"),
            count => write!(f, "{},{:03}", Self(count / 1000), count % 1000),
        }
    }
}

struct Page<'a> {
    profile: &'a Profile<'a>,
    out: &'a mut dyn Write,
    source: Option<SourceLines<'a>>,
    read_source: &'a dyn Fn(&str) -> Option<String>,
    files: FxHashMap<String, Vec<String>>,
    /// For each function, the others that call it, with the calls' count.
    callers: BTreeMap<FunctionId, BTreeMap<FunctionId, u64>>,
}

impl Profile<'_> {
    /// `read_source` gives the text of a file that the debug information names.
    pub fn write_html(&self, out: &mut dyn Write, read_source: &dyn Fn(&str) -> Option<String>) -> io::Result<()> {
        let mut callers: BTreeMap<_, BTreeMap<_, u64>> = BTreeMap::new();
        for (&(site, callee), calls) in self.calls.iter().filter(|((site, _), _)| *site != super::tree::NO_SITE) {
            *callers.entry(callee).or_default().entry(self.functions.at(site)).or_default() += calls.count;
        }
        let source = self.program.source_lines();
        Page { profile: self, out, source, read_source, files: FxHashMap::default(), callers }.write()
    }
}

impl Page<'_> {
    fn write(&mut self) -> io::Result<()> {
        let (profile, title) = (self.profile, Text(&self.profile.title));
        let (cycles, instructions) = (profile.total.cycles(), profile.total.count);
        writeln!(
            self.out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n<title>{title}: cycle profile</title>\n\
             <style>\n{STYLE}</style>\n<h1>{title}</h1>\n\
             <p class=\"totals\"><b id=\"cycles\">{}</b> cycles <b>{}</b> instructions <b>{:.3}</b> CPI \
             <b>{}</b> on {} <b>{}</b> deepest stack</p>",
            Count(cycles),
            Count(instructions),
            cycles as f64 / instructions.max(1) as f64,
            Text(&profile.machine.core().name),
            Text(&profile.machine.board().name),
            profile.deepest(),
        )?;
        let causes = profile.total.by_cause().into_iter().map(|(cause, cycles)| (cause.name(), cycles));
        self.bar("Cycles", causes.collect(), cycles)?;
        let mix = profile.mix(true).into_iter().map(|(class, spent)| (class, spent.count));
        self.bar("Instructions", mix.collect(), instructions)?;

        writeln!(
            self.out,
            "<h2>Flame graph <small>Click a frame to zoom in, and one above it to zoom out</small></h2>"
        )?;
        writeln!(self.out, "<div id=\"flame\">")?;
        self.frame(0, cycles, 0)?;
        writeln!(self.out, "</div>\n<div id=\"panes\">\n<nav><table id=\"functions\">")?;
        writeln!(self.out, "<thead><tr><th>Self<th>%<th>Inclusive %<th>Calls<th class=\"t\">Function</thead>")?;
        for row in &profile.rows {
            let (own, share) = (Count(row.own.cycles()), profile.share(row.own.cycles()));
            let (inclusive, calls) = (profile.share(row.inclusive), Count(row.calls));
            let link = self.link(row.function);
            writeln!(
                self.out,
                "<tr{}><td>{own}<td>{share:.1}<td>{inclusive:.1}<td>{calls}<td class=\"t\">{link}</tr>",
                heat(share)
            )?;
        }
        writeln!(self.out, "</table></nav>\n<main>")?;
        profile.rows.iter().try_for_each(|row| self.function(row))?;
        writeln!(self.out, "</main>\n</div>\n</html>")
    }

    fn link(&self, function: FunctionId) -> String {
        format!("<a href=\"#f{function}\">{}</a>", Text(self.profile.name(function)))
    }

    fn bar(&mut self, title: &str, parts: Vec<(&str, u64)>, whole: u64) -> io::Result<()> {
        write!(self.out, "<div class=\"bar\"><b>{title}</b>")?;
        for (name, part) in parts {
            let (share, count) = (percentage(part, whole), Count(part));
            write!(self.out, "<span style=\"flex:{share:.3}\" title=\"{name}: {count}, {share:.2}%\">")?;
            write!(self.out, "{name} {share:.1}%</span>")?;
        }
        writeln!(self.out, "</div>")
    }

    fn frame(&mut self, index: usize, parent_cycles: u64, depth: usize) -> io::Result<()> {
        let (profile, stack) = (self.profile, &self.profile.stacks[index]);
        let name = if depth == 0 { "all" } else { profile.name(stack.function) };
        let hue = name.bytes().fold(7u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % 50;
        let (name, cycles, share) = (Text(name), Count(stack.inclusive), profile.share(stack.inclusive));
        // Rounded down, or the last of a row might not fit.
        let width = (percentage(stack.inclusive, parent_cycles) * 1e3).floor() / 1e3;
        write!(
            self.out,
            "<div style=\"width:{width}%\"><label style=\"--hue:{hue}\" title=\"{name}: {cycles} cycles, {share:.2}%; \
             self {}\"><input type=\"radio\" name=\"zoom\">{name}</label>",
            Count(stack.own)
        )?;
        for &child in &stack.children {
            if profile.share(profile.stacks[child].inclusive) >= THINNEST_PERCENT && depth < DEEPEST {
                self.frame(child, stack.inclusive, depth + 1)?;
            }
        }
        writeln!(self.out, "</div>")
    }

    fn function(&mut self, row: &Row) -> io::Result<()> {
        let profile = self.profile;
        let (id, range) = (row.function, &profile.functions.get(row.function).range);
        let code = profile.list(self.source.as_ref(), id, range.end - range.start <= LONGEST_WHOLE_LISTING);
        writeln!(self.out, "<section id=\"f{id}\">\n<h2>{}</h2>", Text(profile.name(id)))?;
        let (own, inclusive, calls) = (Count(row.own.cycles()), Count(row.inclusive), Count(row.calls));
        writeln!(
            self.out,
            "<p class=\"totals\"><b>{own}</b> self <b>{inclusive}</b> inclusive <b>{calls}</b> times called</p>"
        )?;
        if let Some(callers) = self.callers.get(&id) {
            let callers = callers.iter().map(|(&caller, &count)| format!("{} ({})", self.link(caller), Count(count)));
            writeln!(self.out, "<p>Called by {}</p>", callers.collect::<Vec<_>>().join(", "))?;
        }
        for (file, lines) in by_line(&code) {
            self.source_table(file, &lines, row.own.cycles())?;
        }
        self.disassembly(&code, row.own.cycles())?;
        writeln!(self.out, "</section>")
    }

    fn source_table(&mut self, file: &str, lines: &BTreeMap<u32, LineCost>, whole: u64) -> io::Result<()> {
        let read = || (self.read_source)(file).unwrap_or_default().lines().map(str::to_owned).collect();
        let text = self.files.entry(file.to_owned()).or_insert_with(read);
        let missing = if text.is_empty() { " <small>not found</small>" } else { "" };
        writeln!(self.out, "<h3>{}{missing}</h3>\n<table class=\"source\">", Text(file))?;
        writeln!(
            self.out,
            "<thead><tr><th>Cycles<th>%<th>Runs<th>Line<th class=\"t\">Source<th class=\"t\">Stalls</thead>"
        )?;
        let mut shown = 0;
        for &with_code in lines.keys() {
            let first = with_code.saturating_sub(CONTEXT).max(shown + 1);
            if shown > 0 && first > shown + 1 {
                writeln!(self.out, "<tr class=\"gap\"><td colspan=\"6\"></tr>")?;
            }
            for number in first..=with_code.saturating_add(CONTEXT).min(u32::MAX - 1) {
                let (line, words) = (lines.get(&number), text.get(number as usize - 1));
                if line.is_some() || words.is_some() {
                    let cells = cells(line.map(|line| (&line.spent, line.runs)), whole);
                    let stalls = line.map(|line| line.spent.stalls()).unwrap_or_default();
                    writeln!(self.out, "{cells}<td>{number}<td>{}<td>{stalls}</tr>", Text(words.map_or("", |it| it)))?;
                }
                shown = number;
            }
        }
        writeln!(self.out, "</table>")
    }

    fn disassembly(&mut self, code: &[Listed], whole: u64) -> io::Result<()> {
        writeln!(self.out, "<h3>Disassembly</h3>\n<table class=\"code\">")?;
        writeln!(
            self.out,
            "<thead><tr><th>Cycles<th>%<th>Runs<th>Address<th class=\"t\">Instruction<th class=\"t\">Line\
             <th class=\"t\">Stalls</thead>"
        )?;
        for listed in code {
            let cells = cells(Some((&listed.spent, listed.spent.count)), whole);
            let (text, line) = (self.profile.text_of(listed), short_place(listed.line.as_ref()));
            let (address, stalls) = (listed.address, listed.spent.stalls());
            writeln!(self.out, "{cells}<td>{address:08x}<td>{}<td>{}<td>{stalls}</tr>", Text(&text), Text(&line))?;
        }
        writeln!(self.out, "</table>")
    }
}

/// The attribute that shades a row by its percentage.
fn heat(share: f64) -> String {
    if share < 0.5 { String::new() } else { format!(" style=\"--heat:{:.2}\"", (share / 100.0).sqrt()) }
}

/// The start of a row: its cycles, its share of the function's, and its runs. None is for a line that has no code.
fn cells(cost: Option<(&Spent, u64)>, whole: u64) -> String {
    match cost {
        None => "<tr><td><td><td>".into(),
        Some((spent, _)) if spent.cycles() == 0 => "<tr class=\"cold\"><td><td><td>0".into(),
        Some((spent, runs)) => {
            let share = percentage(spent.cycles(), whole);
            format!("<tr{}><td>{}<td>{share:.1}<td>{}", heat(share), Count(spent.cycles()), Count(runs))
        }
    }
}
