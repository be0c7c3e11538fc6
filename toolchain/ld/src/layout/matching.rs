//! Finds the input sections that each of a script's rules matches.

use std::cmp::{Ordering, Reverse};

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use tickrv_object::wildcard_matches;

use super::OutputId;
use crate::input::{Object, SectionId};
use crate::script::{Content, Pattern, Rule};
use crate::{Link, SortKey};

const WILDCARDS: [char; 4] = ['*', '?', '[', '\\'];

/// Whether a file pattern names one file, which is then an input even if the command line leaves it out.
pub fn is_plain_file_name(pattern: &str) -> bool {
    !pattern.contains(WILDCARDS) && !pattern.contains(':')
}

pub struct Match<'a> {
    pub section: SectionId,
    pattern: &'a Pattern<'a>,
}

/// For each output section, each of its rules with what it matches, in the order of loading. A section may be in many.
pub struct Matches<'a> {
    pub by_output: PrimaryMap<OutputId, Vec<(&'a Rule<'a>, Vec<Match<'a>>)>>,
}

impl Matches<'_> {
    pub fn kept(&self) -> impl Iterator<Item = SectionId> {
        let kept = self.by_output.values().flatten().filter(|(rule, _)| rule.keep);
        kept.flat_map(|(_, matches)| matches).map(|found| found.section)
    }
}

/// `archive:member`, `archive:`, `:file` or a plain pattern.
fn file_matches(pattern: &str, object: &Object<'_>) -> bool {
    match (pattern.split_once(':'), object.archive) {
        _ if pattern == "*" => true,
        (Some(("", file)), archive) => archive.is_none() && wildcard_matches(file, object.name),
        (Some((library, member)), Some(archive)) => {
            wildcard_matches(library, archive) && (member.is_empty() || wildcard_matches(member, object.name))
        }
        (Some(_), None) => false,
        (None, Some(archive)) if is_plain_file_name(pattern) => pattern == archive,
        (None, _) => wildcard_matches(pattern, object.name),
    }
}

fn is_excluded(patterns: &[&str], object: &Object<'_>) -> bool {
    patterns.iter().any(|pattern| {
        file_matches(pattern, object)
            || object.archive.into_iter().chain([object.name]).any(|it| wildcard_matches(pattern, it))
    })
}

/// Lower runs first. The numbers of `.ctors` and `.dtors` count the other way.
fn init_priority(name: &str) -> Option<i64> {
    let (family, number) = name.rsplit_once('.')?;
    let number: u32 = number.parse().ok()?;
    Some(if matches!(family, ".ctors" | ".dtors") { 65535 - i64::from(number) } else { number.into() })
}

impl<'a> Link<'a> {
    /// Whether a section must have an output section to itself, whatever the rules say.
    pub(super) fn is_unique(&self, id: SectionId) -> bool {
        let (section, options) = (&self.sections[id], self.options);
        let is_grouped = section.next_in_group.is_some() && !options.dissolve_groups;
        options.relocatable && (is_grouped || section.linked_to.is_some())
            || options.unique.iter().any(|pattern| wildcard_matches(pattern, section.name))
    }

    pub(crate) fn match_rules(&self) -> Matches<'a> {
        let rules_of = |contents: &'a [Content<'a>]| {
            contents
                .iter()
                .filter_map(|it| if let Content::Inputs(rule) = it { Some((rule, Vec::new())) } else { None })
        };
        let mut by_output: PrimaryMap<OutputId, Vec<_>> =
            self.layout.outputs.values().map(|output| rules_of(&output.description.contents).collect()).collect();

        // Patterns are found by the text before their first wildcard, so that a section is tried against few.
        let mut by_prefix = FxHashMap::<&str, Vec<(OutputId, usize, usize)>>::default();
        for (output, rules) in by_output.iter() {
            for (place, (rule, _)) in rules.iter().enumerate() {
                for (index, pattern) in rule.patterns.iter().enumerate() {
                    let prefix = pattern.name.split(WILDCARDS).next().unwrap_or_default();
                    by_prefix.entry(prefix).or_default().push((output, place, index));
                }
            }
        }
        let mut lengths: Vec<usize> = by_prefix.keys().map(|prefix| prefix.len()).collect();
        lengths.sort_unstable();
        lengths.dedup();

        for id in self.undecided_sections() {
            let section = &self.sections[id];
            let object = &self.objects[section.object];
            let is_unique = self.is_unique(id);
            let prefixes = lengths.iter().filter_map(|&length| section.name.get(..length));
            for &(output, place, index) in prefixes.filter_map(|prefix| by_prefix.get(prefix)).flatten() {
                let (rule, matches) = &mut by_output[output][place];
                let pattern = &rule.patterns[index];
                if wildcard_matches(pattern.name, section.name)
                    && (!is_unique || self.layout.outputs[output].name == super::DISCARD)
                    && file_matches(rule.file.text(), object)
                    && section.flags & (rule.with_flags | rule.without_flags) == rule.with_flags
                    && !is_excluded(&rule.excluded_files, object)
                    && !is_excluded(&pattern.excluded_files, object)
                {
                    matches.push(Match { section: id, pattern });
                }
            }
        }
        Matches { by_output }
    }

    /// The keys by which a pattern's sections are sorted.
    fn order_of(&self, pattern: &Pattern<'a>) -> Vec<SortKey> {
        // The pieces of `.init` run into each other, as do those of `.fini`.
        let is_free = matches!(pattern.order[..], [] | [SortKey::Name | SortKey::Alignment])
            && !pattern.never_sorted
            && !matches!(pattern.name, ".init" | ".fini");
        pattern.order.iter().copied().chain(self.options.section_order.filter(|_| is_free)).collect()
    }

    /// A rule may sort only some of its patterns. As in GNU ld, a section that is not sorted then goes last so far, and so
    /// does one that no such section exceeds; any other goes in order before the first of them that does.
    pub(super) fn sort_matches(&self, rule: &Rule<'a>, matches: &mut Vec<Match<'a>>) {
        let mut orders = rule.patterns.iter().map(|pattern| self.order_of(pattern));
        let Some(order) = orders.find(|order| !order.is_empty()).or(rule.sort_files.then(Vec::new)) else { return };
        let file = |id: SectionId| {
            let object = &self.objects[self.sections[id].object];
            rule.sort_files.then(|| (object.archive.unwrap_or(object.name), object.name))
        };
        let compare = |order: &[SortKey], a, b| {
            order.iter().fold(file(a).cmp(&file(b)), |so_far, &key| so_far.then(self.compare(key, a, b)))
        };

        // Of the sections that went last, those that exceed all before them, with their places.
        let mut maxima: Vec<(usize, SectionId)> = Vec::new();
        let mut placed = Vec::with_capacity(matches.len());
        for (place, found) in matches.drain(..).enumerate() {
            let own = self.order_of(found.pattern);
            let greater =
                maxima.get(maxima.partition_point(|&(_, maximum)| compare(&own, maximum, found.section).is_le()));
            let before = greater.map(|&(before, _)| before);
            if before.is_none() && maxima.last().is_none_or(|&(_, last)| compare(&order, last, found.section).is_le()) {
                maxima.push((place, found.section));
            }
            placed.push(((before.unwrap_or(place), before.is_none()), found));
        }
        placed.sort_by(|(a_place, a), (b_place, b)| {
            a_place.cmp(b_place).then_with(|| compare(&order, a.section, b.section))
        });
        matches.extend(placed.into_iter().map(|(_, found)| found));
    }

    fn compare(&self, key: SortKey, a: SectionId, b: SectionId) -> Ordering {
        let [a, b] = [a, b].map(|id| &self.sections[id]);
        match key {
            SortKey::Name => a.name.cmp(b.name),
            SortKey::Alignment => Reverse(a.alignment).cmp(&Reverse(b.alignment)),
            SortKey::InitPriority => (init_priority(a.name), a.name).cmp(&(init_priority(b.name), b.name)),
        }
    }
}
