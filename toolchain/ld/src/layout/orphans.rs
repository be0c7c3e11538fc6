//! Places the sections that no rule names where GNU ld would: with an output section of their name, or else in a new
//! one after the script's section of the same class, or the one that is most like them.

use elf::abi;
use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_diagnostic::{Diagnostic, Result};

use super::{Output, OutputId, Step};
use crate::input::{Placement, Properties, Section, SectionId};
use crate::script::{Expression, OutputDescription, Statement};
use crate::{Link, Orphans};

/// Each class is known by its usual section.
fn class_of(section: &Section<'_>) -> Option<&'static str> {
    let has = |properties| section.properties.has(properties);
    Some(match () {
        () if has(Properties::DEBUGGING) => return None,
        () if !has(Properties::ALLOCATED) => ".comment",
        () if section.kind == abi::SHT_NOTE => ".interp",
        () if has(Properties::THREAD_LOCAL) => ".tdata",
        () if !has(Properties::CONTENTS) => ".bss",
        () if !has(Properties::READ_ONLY) => ".data",
        () if has(Properties::CODE) => ".text",
        () => ".rodata",
    })
}

/// What a class's section is taken to be like while the script names it but it holds nothing.
fn usual_properties(name: &str) -> Properties {
    match name {
        ".text" => Properties::STORED | Properties::READ_ONLY | Properties::CODE,
        ".rodata" | ".interp" => Properties::STORED | Properties::READ_ONLY,
        ".tdata" => Properties::STORED | Properties::THREAD_LOCAL,
        ".data" | ".sdata" => Properties::STORED,
        ".bss" => Properties::ALLOCATED,
        ".comment" => Properties::CONTENTS,
        _ => Properties::NONE,
    }
}

fn properties_of(output: &Output<'_>) -> Properties {
    if output.exists { output.properties } else { usual_properties(output.name) }
}

#[derive(Default)]
struct Class {
    /// The section that its orphans follow, once that is settled.
    leader: Option<OutputId>,
    /// Its latest orphan.
    last: Option<OutputId>,
}

impl<'a> Link<'a> {
    pub(super) fn place_orphans(&mut self) -> Result<()> {
        let mut classes = FxHashMap::<&str, Class>::default();
        let mut errors = Vec::new();
        let orphans = self.undecided_sections();
        // Namesakes are placed as writable if any of them is.
        let sections = orphans.iter().map(|&id| &self.sections[id]);
        let writable: FxHashSet<_> =
            sections.filter(|it| !it.properties.has(Properties::READ_ONLY)).map(|it| (it.name, it.kind)).collect();
        for id in orphans {
            let section = &mut self.sections[id];
            section.properties = section
                .properties
                .without(Properties::READ_ONLY.when(writable.contains(&(section.name, section.kind))));
            let section = &self.sections[id];
            if section.full_size > 0 && section.kind != abi::SHT_RISCV_ATTRIBUTES {
                let message = || format!("the script has no rule for the orphan section {}", self.describe(id));
                match self.options.orphans {
                    Orphans::Warn => self.warnings.push(Diagnostic::warning(message())),
                    Orphans::Error => errors.push(Diagnostic::error(message())),
                    _ => {}
                }
            }
            if self.options.orphans == Orphans::Discard {
                self.sections[id].placement = Placement::Discarded;
                continue;
            }
            let output = match self.namesake(id) {
                Some(output) => output,
                None => self.new_output(id, &mut classes)?,
            };
            self.add_input(output, id);
        }
        crate::fail_with(errors)
    }

    fn output_name(&self, id: SectionId) -> &'a str {
        if self.sections[id].name == "COMMON" { ".bss" } else { self.sections[id].name }
    }

    fn namesake(&self, id: SectionId) -> Option<OutputId> {
        let (section, layout) = (&self.sections[id], &self.layout);
        if self.is_unique(id) || self.options.unique_orphans && section.kind != abi::SHT_RISCV_ATTRIBUTES {
            return None;
        }
        let suits = |output: &Output<'_>| {
            if output.inputs().next().is_some_and(|first| self.is_unique(first)) {
                return false;
            }
            let is_alike = output.properties.agrees(section.properties, Properties::ALLOCATED | Properties::LOADED);
            let is_same_kind = output.kind == section.kind || output.kind == abi::SHT_NULL;
            output.properties == Properties::NONE || is_alike && is_same_kind || section.name == "COMMON"
        };
        let namesakes = || layout.all_named(self.output_name(id));
        let filled = namesakes().find(|&it| layout.outputs[it].exists && suits(&layout.outputs[it]));
        filled.or_else(|| namesakes().filter(|&it| !layout.outputs[it].exists).last())
    }

    fn new_output(&mut self, id: SectionId, classes: &mut FxHashMap<&'static str, Class>) -> Result<OutputId> {
        if self.layout.outputs.len() >= crate::output::MAX_SECTIONS {
            return Err(crate::output::too_many_sections().in_file(self.objects[self.sections[id].object].to_string()));
        }
        let section = &self.sections[id];
        let allocated = section.properties.has(Properties::ALLOCATED);
        let address = (!allocated).then_some(Expression::Number(0));
        let description =
            self.layout.store.orphans.alloc(OutputDescription { address, ..OutputDescription::default() });

        let (mut place, mut leader) = (self.layout.steps.len(), None);
        let mut class =
            class_of(section).filter(|_| section.name != "COMMON").map(|name| (name, classes.entry(name).or_default()));
        if let Some((name, class)) = &mut class {
            class.leader = class.leader.or_else(|| self.layout.named(name)).or_else(|| self.exactly_like(section));
            leader = class.leader.or_else(|| self.most_like(section));
            place = class.last.map_or_else(|| self.place_after(leader), |last| self.step_of(last) + 1);
        }
        let new = self.layout.add_output(self.output_name(id), description);
        self.layout.steps.insert(place, Step::Output(new));
        if let Some((_, class)) = class {
            class.last = Some(new);
        }
        if let Some(leader) = leader.filter(|_| allocated) {
            let Output { region, load_region, segments, .. } = self.layout.outputs[leader];
            let output = &mut self.layout.outputs[new];
            output.region = if region == super::ANYWHERE { load_region.unwrap_or(region) } else { region };
            (output.load_region, output.segments) = (load_region, segments);
        }
        Ok(new)
    }

    /// The last output section that agrees with `section` in these properties and, if `by_kind`, in its type.
    fn last_like(&self, section: &Section<'_>, properties: Properties, by_kind: bool) -> Option<OutputId> {
        self.layout.in_order().rfind(|&id| {
            let output = &self.layout.outputs[id];
            properties_of(output).agrees(section.properties, properties)
                && !(by_kind && output.exists && output.kind != section.kind)
        })
    }

    fn exactly_like(&self, section: &Section<'_>) -> Option<OutputId> {
        self.last_like(
            section,
            Properties::STORED | Properties::READ_ONLY | Properties::CODE | Properties::THREAD_LOCAL,
            true,
        )
    }

    fn most_like(&self, section: &Section<'_>) -> Option<OutputId> {
        let has = |properties| section.properties.has(properties);
        let telling = match () {
            () if !has(Properties::ALLOCATED) => return self.last_like(section, Properties::DEBUGGING, false),
            () if has(Properties::CODE) => Properties::STORED | Properties::CODE | Properties::THREAD_LOCAL,
            () if has(Properties::READ_ONLY) => Properties::STORED | Properties::READ_ONLY,
            () if has(Properties::THREAD_LOCAL) => return self.before_thread_local(section),
            () if has(Properties::CONTENTS) => Properties::STORED | Properties::THREAD_LOCAL,
            () => Properties::ALLOCATED,
        };
        let exact = Properties::STORED | Properties::READ_ONLY | Properties::CODE | Properties::THREAD_LOCAL;
        let tries = [(telling, true), (exact, false), (telling, false)];
        tries.into_iter().find_map(|(properties, by_kind)| self.last_like(section, properties, by_kind))
    }

    /// Thread-local sections must adjoin, those with contents first.
    fn before_thread_local(&self, section: &Section<'_>) -> Option<OutputId> {
        let (mut found, mut among_them) = (None, false);
        for id in self.layout.in_order() {
            let properties = properties_of(&self.layout.outputs[id]);
            let is_one = properties.has(Properties::THREAD_LOCAL) && properties.has(Properties::ALLOCATED);
            if is_one && !properties.has(Properties::LOADED) && section.properties.has(Properties::LOADED)
                || among_them && !is_one
            {
                break;
            }
            among_them = is_one;
            if is_one || properties.agrees(Properties::STORED, Properties::STORED) {
                found = Some(id);
            }
        }
        found
    }

    fn step_of(&self, output: OutputId) -> usize {
        self.layout.steps.iter().rposition(|step| matches!(step, Step::Output(id) if *id == output)).unwrap_or(0)
    }

    /// Symbols assigned right after `leader` stay with it; a move of the location counter belongs to what follows.
    /// With no leader, the first move sets the start address, and so is passed too.
    pub(super) fn place_after(&self, leader: Option<OutputId>) -> usize {
        let steps = &self.layout.steps;
        let start = leader.map_or(0, |id| self.step_of(id) + 1);
        let Some(next) = (start..steps.len()).find(|&at| matches!(steps[at], Step::Output(_))) else {
            return steps.len();
        };
        let is_unallocated =
            |id: OutputId| self.layout.outputs[id].has_inputs && !self.layout.outputs[id].is_allocated();
        if matches!(steps[next], Step::Output(id) if is_unallocated(id)) {
            return next;
        }
        let mut moves = (start..next).filter(|&at| matches!(steps[at], Step::Statement(Statement::Move { .. })));
        moves.nth(usize::from(leader.is_none())).unwrap_or(next)
    }
}
