//! Puts input sections into output sections, and works out each output section's properties.

use elf::abi;
use tickrv_diagnostic::{Diagnostic, Result};

use super::{Base, DISCARD, Insertion, Matches, OutputId, Part, Step, Value};
use crate::input::{GlobalId, Placement, Properties, ScriptValue, SectionId};
use crate::script::{Content, Expression, OutputType, Query, Rule};
use crate::{Link, Paging};

/// A `__start_` or `__stop_` symbol, its section, and whether it marks the end.
pub type Bound = (GlobalId, OutputId, bool);

/// The section that `__start_NAME` or `__stop_NAME` bounds, and whether it is the end.
pub fn bounded_section(symbol: &str) -> Option<(&str, bool)> {
    let start = symbol.strip_prefix("__start_").map(|name| (name, false));
    let bound = start.or(symbol.strip_prefix("__stop_").map(|name| (name, true)));
    bound.filter(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

fn as_typed(properties: Properties, kind: OutputType) -> Properties {
    match kind {
        OutputType::Normal => properties,
        OutputType::NoLoad => properties.without(Properties::LOADED | Properties::CONTENTS),
        OutputType::NotAllocated => properties.without(Properties::ALLOCATED),
        OutputType::ReadOnly => properties | Properties::READ_ONLY,
    }
}

impl<'a> Link<'a> {
    pub(crate) fn place_sections(&mut self, matches: &mut Matches<'a>) -> Result<()> {
        for index in 0..self.layout.steps.len() {
            match self.layout.steps[index] {
                Step::Statement(statement) => self.create_mentioned(statement.expression()),
                Step::Output(id) => self.fill_output(id, matches)?,
            }
        }
        self.follow_insertions()?;
        self.place_orphans()?;

        let layout = &mut self.layout;
        for (name, address) in &self.options.section_starts {
            if let Some(id) = layout.named(name) {
                layout.outputs[id].forced_address = Some((*address).into());
            }
        }
        if let Some(text) = layout.named(".text").map(|id| &mut layout.outputs[id].properties) {
            *text = text.without(Properties::READ_ONLY)
                | Properties::READ_ONLY.when(self.options.paging != Paging::WritableText);
        }
        // A section that says nothing of where it loads follows the one before it in the same region.
        let order: Vec<OutputId> = layout.in_order().collect();
        for pair in order.windows(2) {
            let (region, load_region) = (layout.outputs[pair[0]].region, layout.outputs[pair[0]].load_region);
            let output = &mut layout.outputs[pair[1]];
            if output.region == region && !output.has_address() && output.description.load_address.is_none() {
                output.load_region = output.load_region.or(load_region);
            }
        }
        let is_thread_local = |id: &OutputId| layout.outputs[*id].properties.has(Properties::THREAD_LOCAL);
        let thread_local: Vec<OutputId> = order.into_iter().filter(is_thread_local).collect();
        self.layout.thread_data = thread_local.first().copied();
        for &id in &thread_local {
            let asked = self.alignment_from(self.layout.outputs[id].description.alignment.as_ref())?.unwrap_or(1);
            let alignment = self.layout.outputs[id].alignment.max(asked);
            let first = &mut self.layout.outputs[thread_local[0]];
            first.alignment = first.alignment.max(alignment);
        }
        Ok(())
    }

    fn follow_insertions(&mut self) -> Result<()> {
        let insertions = std::mem::take(&mut self.layout.insertions);
        let moved: Vec<Step<'a>> = self.layout.steps.drain(..insertions.last().map_or(0, |last| last.end)).collect();
        let mut start = 0;
        for Insertion { end, anchor, after } in insertions {
            let order: Vec<OutputId> = self.layout.in_order().filter(|&id| !self.layout.outputs[id].disabled).collect();
            let Some(at) = order.iter().position(|&id| self.layout.outputs[id].name == anchor.text()) else {
                let error =
                    anchor.error(format!("no later part of the scripts has an output section `{}`", anchor.text()));
                return Err(error.with_note("`INSERT` moves all that comes before it"));
            };
            let place = self.place_after(order[..at + usize::from(after)].last().copied());
            self.layout.steps.splice(place..place, moved[start..end].iter().copied());
            start = end;
        }
        Ok(())
    }

    fn note_commas(&mut self, rule: &Rule<'a>) {
        if let Some(pattern) = rule.patterns.iter().find(|pattern| pattern.name.contains(',')) {
            let message =
                format!("the comma is part of the pattern `{}`; separate patterns with spaces alone", pattern.name);
            // A note, so that a script that passes GNU's `--fatal-warnings` passes ours.
            self.warnings.push(Diagnostic::note(message).at(rule.text.place()));
        }
    }

    fn fill_output(&mut self, id: OutputId, matches: &mut Matches<'a>) -> Result<()> {
        let (name, description) = (self.layout.outputs[id].name, self.layout.outputs[id].description);
        let rules = std::mem::take(&mut matches.by_output[id]);
        let offered = rules.iter().flat_map(|(_, matches)| matches).map(|found| &self.sections[found.section]);
        let read_only = offered
            .filter(|it| it.placement == Placement::Undecided)
            .all(|it| it.properties.has(Properties::READ_ONLY));
        if description.only_if_read_only.is_some_and(|wanted| wanted != read_only) {
            self.layout.outputs[id].disabled = true;
            return Ok(());
        }
        let mut rules = rules.into_iter();
        for content in &description.contents {
            let part = match content {
                Content::Inputs(_) => {
                    let Some((rule, mut matches)) = rules.next() else { continue };
                    self.note_commas(rule);
                    self.sort_matches(rule, &mut matches);
                    self.layout.outputs[id].push(Part::Rule(rule));
                    matches.iter().for_each(|found| self.add_input(id, found.section));
                    continue;
                }
                _ if let (DISCARD, Some(name)) = (name, description.name) => {
                    return Err(name.error("`/DISCARD/` can hold only input sections"));
                }
                Content::Statement(statement) => {
                    self.create(id, Properties::NONE);
                    self.create_mentioned(statement.expression());
                    Part::Statement(statement)
                }
                Content::Data { width, value } => {
                    self.create(id, Properties::READ_ONLY);
                    self.create_mentioned(value);
                    self.layout.outputs[id].properties |= as_typed(Properties::STORED, description.kind);
                    Part::Data { width: *width, value }
                }
                Content::Fill(fill) => {
                    self.create(id, Properties::NONE);
                    Part::Fill(fill)
                }
            };
            self.layout.outputs[id].push(part);
        }
        if self.layout.outputs[id].exists {
            description.address.iter().chain(&description.load_address).for_each(|it| self.create_mentioned(it));
        }
        Ok(())
    }

    fn create(&mut self, id: OutputId, properties: Properties) {
        let output = &mut self.layout.outputs[id];
        if !output.exists && output.name != DISCARD {
            (output.exists, output.properties) = (true, properties);
        }
    }

    /// A section whose address is asked for gets one, even with nothing in it.
    fn create_mentioned(&mut self, expression: &Expression<'a>) {
        expression.visit(&mut |part| {
            if let Expression::Query(Query::Address | Query::LoadAddress, name) = part
                && let Some(id) = self.layout.named(name.text())
            {
                self.create(id, Properties::NONE);
            }
        });
    }

    /// Does nothing if an earlier rule has taken the section.
    pub(super) fn add_input(&mut self, id: OutputId, input: SectionId) {
        if self.sections[input].placement != Placement::Undecided {
            return;
        }
        if self.layout.outputs[id].name == DISCARD {
            self.sections[input].placement = Placement::Discarded;
            return;
        }
        let properties = as_typed(self.sections[input].properties, self.layout.outputs[id].description.kind);
        self.create(id, properties);
        let (output, section) = (&mut self.layout.outputs[id], &mut self.sections[input]);
        let read_only = properties.has(Properties::READ_ONLY)
            && (!output.has_inputs || output.properties.has(Properties::READ_ONLY));
        output.properties =
            (output.properties | properties).without(Properties::READ_ONLY) | Properties::READ_ONLY.when(read_only);
        if !output.has_inputs
            && output.properties == section.properties
            && output.description.kind != OutputType::NoLoad
        {
            output.kind = section.kind;
        }
        output.has_inputs = true;
        output.keep |= section.keep;
        output.alignment = output.alignment.max(section.alignment);
        output.push(Part::Input(input));
        section.placement = Placement::Placed(id);

        // The old lists of constructors and destructors run in the opposite direction to the arrays.
        let old_list =
            [(".init_array", ".ctors"), (".fini_array", ".dtors")].into_iter().find(|it| it.0 == output.name);
        if old_list.is_some_and(|(_, name)| section.name.starts_with(name) && !self.options.relocatable)
            && section.relocations.iter().all(|it| it.kind == abi::R_RISCV_32)
        {
            let last = section.full_size.saturating_sub(4);
            section.relocations.iter_mut().for_each(|it| it.offset = last - it.offset);
            section.relocations.reverse();
            section.data = section.data.rchunks(4).flatten().copied().collect();
        }
    }

    /// Defines, or brings up to date, the symbols that mark the ends of sections named like C identifiers.
    pub(super) fn define_bounds(&mut self, bounds: &[Bound]) {
        for &(id, output, is_end) in bounds {
            let value = Value {
                base: Base::Section(output),
                offset: if is_end { self.layout.outputs[output].size } else { 0 },
            };
            if self.globals[id].script.is_none_or(|script| script.by.is_none()) {
                self.globals[id].script = Some(ScriptValue { value, by: None, round: 0, alias_of: None });
            }
        }
    }

    pub(super) fn wanted_bounds(&self) -> Vec<Bound> {
        let undefined = self.globals.all.iter().filter(|(_, global)| global.is_referenced && !global.is_defined());
        let undefined = undefined.filter(|_| !self.options.relocatable);
        let bounds = undefined.filter_map(|(id, global)| {
            let (name, is_end) = bounded_section(global.name)?;
            Some((id, self.layout.named(name).filter(|&it| self.layout.outputs[it].has_inputs)?, is_end))
        });
        bounds.collect()
    }
}
