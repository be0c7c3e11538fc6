//! The link map and the tables of memory use and of cross references, in GNU ld's formats, which other tools read.

use std::cmp::Reverse;
use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use crate::Link;
use crate::input::{Placement, SectionId, SymbolSection};
use crate::layout::{Output, Part, Step, Target};
use crate::script::Statement;

type SymbolsBySection<'a> = FxHashMap<SectionId, Vec<(u64, &'a str)>>;

/// `name`, then spaces up to `column`, on a new line if it leaves no room.
fn pad(out: &mut String, name: &str, column: usize) -> fmt::Result {
    if name.len() < column - 1 { write!(out, "{name:column$}") } else { write!(out, "{name}\n{:column$}", "") }
}

fn row(out: &mut String, name: &str, address: u64, size: u64) -> fmt::Result {
    pad(out, name, 16)?;
    write!(out, "{address:#010x} {size:#10x}")
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn with_unit(size: u64) -> String {
    let unit = [(30, "GB"), (20, "MB"), (10, "KB")].into_iter().find(|(bits, _)| size.is_multiple_of(1 << bits));
    unit.map_or_else(|| format!("{size:11} B"), |(bits, unit)| format!("{:10} {unit}", size >> bits))
}

impl<'a> Link<'a> {
    pub(crate) fn memory_usage(&self) -> String {
        let rows = self.layout.regions.values().filter_map(|region| {
            let (name, used) = (region.description?.name.text(), region.current.wrapping_sub(region.origin));
            let share = if region.length == 0 {
                String::new()
            } else {
                format!("    {:6.2}%", used as f64 * 100.0 / region.length as f64)
            };
            Some(format!("{name:>16}: {}{}{share}\n", with_unit(used), with_unit(region.length)))
        });
        format!("Memory region         Used Size  Region Size  %age Used\n{}", rows.collect::<String>())
    }

    /// For each global symbol, the files that define it and then those that use it.
    pub(crate) fn cross_references(&self) -> String {
        let mut mentions = Vec::new();
        for (id, object) in self.objects.iter().filter(|(_, object)| !object.sections.is_empty()) {
            mentions.extend(object.symbols.iter().filter_map(|symbol| {
                Some((self.globals[symbol.global?].name, symbol.section == SymbolSection::Undefined, Reverse(id)))
            }));
        }
        mentions.sort_unstable();
        let mut previous = "";
        let rows = mentions.into_iter().map(|(name, _, Reverse(id))| {
            let heading =
                if std::mem::replace(&mut previous, name) == name { "".into() } else { self.source_name(name) };
            format!("{heading:49} {}\n", self.objects[id])
        });
        format!("\nCross Reference Table\n\n{:49} File\n{}", "Symbol", rows.collect::<String>())
    }

    pub(crate) fn map(&self) -> String {
        let mut out = String::new();
        // Writing to a string cannot fail.
        let _ =
            self.map_inputs(&mut out).and_then(|()| self.map_regions(&mut out)).and_then(|()| self.map_steps(&mut out));
        out
    }

    fn map_inputs(&self, out: &mut String) -> fmt::Result {
        let mut members = self.objects.values().filter(|object| object.archive.is_some()).peekable();
        if members.peek().is_some() {
            out.push_str("Archive member included to satisfy reference by file (symbol)\n\n");
        }
        for member in members {
            pad(out, &member.to_string(), 30)?;
            match member.wanted_for.map(|id| &self.globals[id]) {
                Some(global) if let Some(by) = global.first_needed_by => {
                    writeln!(out, "{} ({})", self.objects[by], self.source_name(global.name))?
                }
                Some(global) => writeln!(out, "({})", self.source_name(global.name))?,
                None => writeln!(out, "(--whole-archive)")?,
            }
        }
        let mut discarded = self
            .sections
            .values()
            .filter(|it| matches!(it.placement, Placement::Discarded | Placement::Duplicate))
            .peekable();
        if discarded.peek().is_some() {
            out.push_str("\nDiscarded input sections\n\n");
        }
        discarded.try_for_each(|section| {
            row(out, &format!(" {}", section.name), 0, section.size())?;
            writeln!(out, " {}", self.objects[section.object])
        })
    }

    fn map_regions(&self, out: &mut String) -> fmt::Result {
        out.push_str("\nMemory Configuration\n\nName             Origin             Length             Attributes\n");
        for region in self.layout.regions.values() {
            let Some(description) = region.description else { continue };
            let (origin, length) = (format!("{:#010x}", region.origin), format!("{:#010x}", region.length));
            let line = format!("{:16} {origin:18} {length:18} {}", description.name.text(), description.attributes);
            writeln!(out, "{}", line.trim_end())?;
        }
        writeln!(out, "*default*        0x00000000         0xffffffff")
    }

    fn map_steps(&self, out: &mut String) -> fmt::Result {
        out.push_str("\nLinker script and memory map\n\n");
        let mut files: Vec<&str> = self.objects.values().map(|object| object.archive.unwrap_or(object.name)).collect();
        files.dedup();
        files.iter().try_for_each(|file| writeln!(out, "LOAD {file}"))?;
        let mut symbols = SymbolsBySection::default();
        for (id, global) in self.globals.all.iter() {
            if let Target::At { address, input: Some(section), .. } = self.global_target(id) {
                symbols.entry(section).or_default().push((address, global.name));
            }
        }
        symbols.values_mut().for_each(|list| list.sort_unstable());
        self.layout.steps.iter().try_for_each(|step| match *step {
            Step::Statement(statement) => self.map_statement(out, statement, None),
            Step::Output(id) => self.map_output(out, &self.layout.outputs[id], &symbols),
        })
    }

    fn map_statement(&self, out: &mut String, statement: &Statement<'a>, dot: Option<u64>) -> fmt::Result {
        let (value, text) = match statement {
            Statement::Assign(it) if it.provide && !self.is_provided(it) => ("[!provide]".to_owned(), it.text),
            Statement::Assign(it) => {
                (format!("{:#010x}", self.named_target(it.name.text()).address().unwrap_or(0) as u32), it.text)
            }
            Statement::Move { dot: text, .. } if let Some(dot) = dot => (format!("{dot:#010x}"), *text),
            _ => return Ok(()),
        };
        writeln!(out, "{:16}{value:34}{}", "", one_line(text.text()))
    }

    fn map_output(&self, out: &mut String, output: &Output<'a>, symbols: &SymbolsBySection<'a>) -> fmt::Result {
        out.push('\n');
        if !output.exists {
            out.push_str(output.name);
        } else {
            row(out, output.name, output.address, output.size)?;
            if output.load_address != output.address {
                write!(out, " load address {:#010x}", output.load_address)?;
            }
        }
        out.push('\n');
        for item in &output.items {
            let address = output.address.wrapping_add(item.offset);
            if let Part::Statement(statement) = item.part {
                self.map_statement(out, statement, Some(address))?;
            }
            if item.offset > item.start {
                row(out, " *fill*", output.address.wrapping_add(item.start), item.offset - item.start)?;
                out.push_str(" \n");
            }
            match item.part {
                Part::Rule(rule) => writeln!(out, " {}", one_line(rule.text.text()))?,
                Part::Input(id) => {
                    let section = &self.sections[id];
                    row(out, &format!(" {}", section.name), address, section.size())?;
                    writeln!(out, " {}", self.objects[section.object])?;
                    for (address, name) in symbols.get(&id).into_iter().flatten() {
                        writeln!(out, "{:16}{address:#010x}{:16}{}", "", "", self.source_name(name))?;
                    }
                }
                Part::Data { width, .. } => {
                    row(out, "", address, width.into())?;
                    writeln!(out, " {} {:#x}", ["BYTE", "SHORT", "LONG", "QUAD"][width.ilog2() as usize], item.value)?;
                }
                Part::Statement(_) | Part::Fill(_) => {}
            }
        }
        Ok(())
    }
}
