//! Groups output sections into segments, as the script's `PHDRS` says or else by their addresses.

use elf::abi;
use rustc_hash::FxHashMap;
use tickrv_diagnostic::Result;

use crate::input::Properties;
use crate::layout::{Output, OutputId};
use crate::script::{OutputType, Span};
use crate::{Link, Paging};

const FILE_HEADER_SIZE: u64 = size_of::<elf::file::Elf32_Ehdr>() as u64;
const PROGRAM_HEADER_SIZE: u64 = size_of::<elf::segment::Elf32_Phdr>() as u64;

/// The file header and this many program headers.
pub fn headers_size(count: usize) -> u64 {
    FILE_HEADER_SIZE + PROGRAM_HEADER_SIZE * count as u64
}

#[derive(Default)]
pub struct Segment<'a> {
    pub name: Option<Span<'a>>,
    /// `PT_*`.
    pub kind: u32,
    /// By load address.
    pub sections: Vec<OutputId>,
    /// The file offset from which it includes the headers.
    pub headers_from: Option<u64>,
    pub load_address: Option<u64>,
    /// `PF_*`; by default what its sections need.
    pub flags: Option<u32>,
}

impl Segment<'_> {
    fn new(kind: u32, sections: Vec<OutputId>) -> Self {
        Self { kind, sections, ..Self::default() }
    }
}

impl<'a> Link<'a> {
    pub(crate) fn segments(&mut self) -> Result<Vec<Segment<'a>>> {
        let mut segments = if self.layout.segments.is_empty() { self.usual_segments() } else { self.named_segments()? };
        let attributes = self.layout.in_file().find(|(_, output)| output.kind == abi::SHT_RISCV_ATTRIBUTES);
        if let Some((id, _)) = attributes.filter(|_| segments.iter().all(|it| it.kind != abi::PT_RISCV_ATTRIBUTES)) {
            let place = segments.iter().take_while(|it| matches!(it.kind, abi::PT_PHDR | abi::PT_INTERP)).count();
            segments.insert(place, Segment::new(abi::PT_RISCV_ATTRIBUTES, vec![id]));
        }
        // The headers are loaded if the script has left room for them on the first page.
        let size = headers_size(segments.len());
        if self.layout.script_counts_headers
            && self.options.paging == Paging::Paged
            && let Some(first) = segments.iter_mut().find(|it| it.kind == abi::PT_LOAD && it.name.is_none())
            && self.layout.outputs[first.sections[0]].load_address % self.options.page_size() >= size
            && self.layout.outputs[first.sections[0]].address % self.options.page_size() >= size
        {
            first.headers_from = Some(0);
        }
        Ok(segments)
    }

    pub(crate) fn executable_stack(&self) -> Option<bool> {
        self.options.executable_stack.or_else(|| self.objects.values().filter_map(|it| it.executable_stack).max())
    }

    fn sort_by_address(&self, sections: &mut [OutputId]) {
        sections.sort_by_key(|&id| {
            let output = &self.layout.outputs[id];
            let is_stored = output.properties.has(Properties::LOADED);
            (
                output.load_address,
                output.address,
                !is_stored && output.footprint() > 0,
                if is_stored { output.size } else { 0 },
            )
        });
    }

    fn usual_segments(&self) -> Vec<Segment<'a>> {
        let allocated = || self.layout.in_file().filter(|(_, output)| output.is_allocated());
        let mut sections: Vec<OutputId> = allocated().map(|(id, _)| id).collect();
        self.sort_by_address(&mut sections);
        let mut segments: Vec<Segment<'a>> = Vec::new();
        let (mut last, mut writable) = (None, false);
        for id in sections {
            let output = &self.layout.outputs[id];
            match segments.last_mut() {
                Some(segment) if last.is_some_and(|last| self.may_follow(last, output, writable)) => {
                    segment.sections.push(id)
                }
                _ => {
                    segments.push(Segment::new(abi::PT_LOAD, vec![id]));
                    writable = false;
                }
            }
            last = Some(output);
            writable |= !output.properties.has(Properties::READ_ONLY);
        }
        let is_only_template = |id: &OutputId| self.layout.outputs[*id].footprint() < self.layout.outputs[*id].size;
        segments.pop_if(|last| last.sections.iter().all(is_only_template));

        let notes: Vec<_> = allocated().filter(|(_, output)| output.kind == abi::SHT_NOTE).collect();
        let adjoin = |(_, a): &(_, &Output<'_>), (_, b): &(_, &Output<'_>)| {
            a.alignment == b.alignment && a.load_address.wrapping_add(a.size) == b.load_address
        };
        segments
            .extend(notes.chunk_by(adjoin).map(|run| Segment::new(abi::PT_NOTE, run.iter().map(|it| it.0).collect())));
        let thread_local: Vec<_> =
            allocated().filter(|it| it.1.properties.has(Properties::THREAD_LOCAL)).map(|it| it.0).collect();
        if !thread_local.is_empty() {
            segments.push(Segment { flags: Some(abi::PF_R), ..Segment::new(abi::PT_TLS, thread_local) });
        }
        segments.extend(self.executable_stack().map(|executable| Segment {
            flags: Some(abi::PF_R | abi::PF_W | if executable { abi::PF_X } else { 0 }),
            ..Segment::new(abi::PT_GNU_STACK, Vec::new())
        }));
        segments
    }

    /// Whether `next` can share a segment with `last`.
    fn may_follow(&self, last: &Output<'_>, next: &Output<'_>, segment_is_writable: bool) -> bool {
        let is_paged = self.options.paging == Paging::Paged;
        let page = if is_paged { self.options.page_size() } else { 1 };
        let end = last.load_address.saturating_add(last.footprint());
        let distance = |output: &Output<'_>| output.load_address.wrapping_sub(output.address);
        let takes_room = |output: &Output<'_>| output.properties.has(Properties::LOADED | Properties::THREAD_LOCAL);
        if distance(last) != distance(next) || next.load_address < end {
            return false;
        }
        if is_paged && end.wrapping_sub(1) / page == next.load_address / page {
            return true;
        }
        let page = self.options.page_size();
        let skips_a_page = end.div_ceil(page) < next.load_address / page;
        let turns_writable = is_paged && !segment_is_writable && !next.properties.has(Properties::READ_ONLY);
        !(skips_a_page || turns_writable || !takes_room(last) && takes_room(next))
    }

    fn named_segments(&mut self) -> Result<Vec<Segment<'a>>> {
        let mut segments = Vec::new();
        let mut by_name = FxHashMap::default();
        for description in self.layout.segments.clone() {
            by_name.insert(description.name.text(), segments.len());
            let program_headers = description.holds_program_headers.then_some(FILE_HEADER_SIZE);
            segments.push(Segment {
                name: Some(description.name),
                headers_from: description.holds_file_header.then_some(0).or(program_headers),
                load_address: description.load_address.as_ref().map(|it| self.constant(it)).transpose()?,
                flags: description.flags.as_ref().map(|it| self.constant(it)).transpose()?.map(|flags| flags as u32),
                ..Segment::new(description.kind, Vec::new())
            });
        }
        // A section that names no segment goes where the one before it went.
        let outputs = || self.layout.in_order().map(|id| (id, &self.layout.outputs[id]));
        let mut names = outputs().map(|(_, output)| output.segments).find(|it| !it.is_empty()).unwrap_or_default();
        for (id, output) in outputs() {
            if !output.segments.is_empty() {
                names = output.segments;
            } else if output.description.kind == OutputType::NoLoad || !output.is_allocated() {
                continue;
            }
            for name in names.iter().filter(|name| name.text() != "NONE") {
                let index = by_name.get(name.text());
                let segment = &mut segments
                    [*index.ok_or_else(|| name.error(format!("`PHDRS` has no segment `{}`", name.text())))?];
                if output.is_in_file() && (output.is_allocated() || segment.kind != abi::PT_LOAD) {
                    segment.sections.push(id);
                }
            }
        }
        segments.iter_mut().for_each(|segment| self.sort_by_address(&mut segment.sections));
        Ok(segments)
    }
}
