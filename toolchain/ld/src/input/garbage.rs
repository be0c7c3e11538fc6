//! `--gc-sections`: drops the sections that nothing reaches.

use cranelift_entity::SecondaryMap;
use elf::abi;
use rustc_hash::FxHashMap;
use tickrv_diagnostic::{Diagnostic, Result};

use super::relocation::Relocation;
use super::{GlobalId, Placement, Properties, SectionId, SymbolRef, SymbolSection, frames};
use crate::Link;
use crate::layout::{Matches, bounded_section};
use crate::script::{Content, Expression};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Section(SectionId),
    Symbol(GlobalId),
}

impl<'a> Link<'a> {
    pub(crate) fn collect_garbage(&mut self, matches: &Matches<'a>) -> Result<()> {
        matches.kept().for_each(|section| self.sections[section].keep = true);
        if !self.options.gc_sections {
            return Ok(());
        }
        let candidates = self.undecided_sections();
        let reached = self.reach(&candidates);
        let mut object_is_used = SecondaryMap::with_default(false);
        for section in candidates.iter().filter(|&&id| reached[id]).map(|&id| &self.sections[id]) {
            object_is_used[section.object] |=
                section.properties.has(Properties::ALLOCATED) && section.kind != abi::SHT_NOTE;
        }
        if !object_is_used.values().any(|&is_used| is_used) {
            return Err(Diagnostic::error("`--gc-sections` would remove the whole program")
                .with_note("name an entry symbol that exists, with `ENTRY` or `-e`, or `KEEP` the start-up code"));
        }
        for id in candidates.into_iter().filter(|&id| !reached[id]) {
            let section = &self.sections[id];
            // Debugging information and comments stay with any part of their object, but keep nothing themselves.
            let describes = section.properties.has(Properties::DEBUGGING)
                || !section.properties.has(Properties::ALLOCATED) && section.raw_relocations.is_empty();
            let stays = describes && object_is_used[section.object] && section.linked_to.is_none();
            if stays && !self.is_grouped_with_allocated(id) || section.kind == abi::SHT_RISCV_ATTRIBUTES {
                continue;
            }
            if self.options.report_removed && section.full_size > 0 {
                let object = &self.objects[section.object];
                let message = format!("removing unused section '{}' in file '{object}'", section.name);
                self.warnings.push(Diagnostic::note(message));
            }
            self.sections[id].placement = Placement::Discarded;
        }
        Ok(())
    }

    fn is_grouped_with_allocated(&self, id: SectionId) -> bool {
        const LARGE_GROUP: usize = 64;
        let ring = std::iter::successors(self.sections[id].next_in_group, |&next| self.sections[next].next_in_group);
        ring.take(LARGE_GROUP).any(|member| self.sections[member].properties.has(Properties::ALLOCATED))
    }

    /// Which sections the roots lead to.
    fn reach(&self, candidates: &[SectionId]) -> SecondaryMap<SectionId, bool> {
        let mut also = self.indirect_edges(candidates);
        let mut pending = self.roots(candidates);
        let mut reached = SecondaryMap::with_default(false);
        let mut seen = SecondaryMap::with_default(false);
        while let Some(node) = pending.pop() {
            match node {
                Node::Section(id) if !std::mem::replace(&mut reached[id], true) => {
                    let section = &self.sections[id];
                    pending.extend(section.next_in_group.map(Node::Section));
                    if section.name != frames::SECTION && section.placement == Placement::Undecided {
                        pending.extend(section.relocations.iter().filter_map(|it| self.target_node(id, it)));
                    }
                }
                Node::Symbol(id) if !std::mem::replace(&mut seen[id], true) => {
                    let global = &self.globals[id];
                    pending.extend(global.definition.and_then(|it| self.section_of(it)).map(Node::Section));
                    if let Some(assignment) = global.script.and_then(|script| script.by) {
                        self.add_mentions(&assignment.value, &mut pending);
                    }
                }
                _ => continue,
            }
            pending.extend(also.remove(&node).into_iter().flatten());
        }
        reached
    }

    fn roots(&self, candidates: &[SectionId]) -> Vec<Node> {
        let named = ["_init", "_fini"].into_iter().chain(self.entry.is_none().then_some("start"));
        let symbols = named.filter_map(|name| self.globals.find(name)).chain(self.globals.roots.iter().copied());
        let exported = self.globals.all.iter().filter(|(_, it)| self.options.keep_exported && !it.is_hidden);
        let mut roots: Vec<Node> = symbols.chain(exported.map(|(id, _)| id)).map(Node::Symbol).collect();
        for (id, section) in candidates.iter().map(|&id| (id, &self.sections[id])) {
            if section.keep || section.kind == abi::SHT_NOTE && section.next_in_group.is_none() {
                roots.push(Node::Section(id));
            }
        }
        for content in self.layout.outputs.values().flat_map(|output| &output.description.contents) {
            if let Content::Data { value, .. } = content {
                self.add_mentions(value, &mut roots);
            }
        }
        roots
    }

    /// What a node keeps other than by its relocations.
    fn indirect_edges(&self, candidates: &[SectionId]) -> FxHashMap<Node, Vec<Node>> {
        let mut edges = FxHashMap::<Node, Vec<Node>>::default();
        let mut bounds = FxHashMap::<&str, Vec<GlobalId>>::default();
        for (id, global) in self.globals.all.iter().filter(|(_, global)| !global.is_defined()) {
            if let Some((name, _)) = bounded_section(global.name) {
                bounds.entry(name).or_default().push(id);
            }
        }
        for (id, section) in candidates.iter().map(|&id| (id, &self.sections[id])) {
            let bounds = bounds.get(section.name).into_iter().flatten().copied().map(Node::Symbol);
            for keeper in bounds.chain(section.linked_to.map(Node::Section)) {
                edges.entry(keeper).or_default().push(Node::Section(id));
            }
            // A function keeps its exception table and its personality routine.
            let records = if section.name == frames::SECTION { frames::records(section) } else { Vec::new() };
            for record in &records {
                if let Some((function, common)) = self.function_of(section, record).zip(record.common) {
                    let relocations = record.relocations(section).iter().chain(records[common].relocations(section));
                    let kept = relocations.filter_map(|relocation| self.target_node(id, relocation));
                    edges.entry(Node::Section(function)).or_default().extend(kept);
                }
            }
        }
        edges
    }

    fn target_node(&self, section: SectionId, relocation: &Relocation) -> Option<Node> {
        let symbol =
            self.symbol(SymbolRef { object: self.sections[section].object, index: relocation.symbol as usize });
        match (symbol.global, symbol.section) {
            (Some(id), _) => Some(Node::Symbol(id)),
            (None, SymbolSection::Section(holder)) if holder != section => Some(Node::Section(holder)),
            _ => None,
        }
    }

    fn add_mentions(&self, expression: &Expression<'a>, nodes: &mut Vec<Node>) {
        expression.visit(&mut |part| {
            if let Expression::Symbol(name) = part {
                nodes.extend(self.globals.find(name.text()).map(Node::Symbol));
            }
        });
    }
}
