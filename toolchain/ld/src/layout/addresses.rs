//! Gives out addresses, pass after pass, until relaxation and the script's forward references have settled.

use cranelift_entity::EntityRef;
use elf::abi;
use tickrv_diagnostic::{Diagnostic, Result};

use super::evaluate::{Phase, Scope, align};
use super::placing::Bound;
use super::relax::Relaxation;
use super::{ANYWHERE, Output, OutputId, Part, RegionId, Step};
use crate::Link;
use crate::input::Properties;
use crate::output::headers_size;
use crate::script::{Binary, Expression, OutputType, Statement, Unary};

/// Real scripts settle in two or three.
const MAX_SETTLING_PASSES: usize = 30;
/// Each shortens the program, so they end; but a made-up chain of calls could need one for each call.
const MAX_RELAXING_PASSES: usize = 100;

/// `DATA_SEGMENT_ALIGN` starts the data on a new page. It keeps the offset within the page, which saves room in the
/// file, unless a first pass shows that starting at a page's beginning saves a page of memory.
#[derive(Clone, Copy, Default)]
pub struct DataSegment {
    start: u64,
    end: Option<u64>,
    page: u64,
    at_page_start: bool,
}

impl DataSegment {
    pub fn start_after(&mut self, dot: u64, largest_page: u64, common_page: u64) -> u64 {
        let within = match self.at_page_start {
            true => dot.wrapping_add(common_page).wrapping_sub(1) & largest_page.saturating_sub(common_page),
            false => dot & largest_page.wrapping_sub(1),
        };
        (self.start, self.page) = (align(dot, largest_page).wrapping_add(within), common_page);
        self.start
    }

    pub fn end_at(&mut self, end: u64) -> u64 {
        self.end = Some(end);
        end
    }

    fn wastes_a_page(self) -> bool {
        let Some(end) = self.end.filter(|_| self.page.is_power_of_two()) else { return false };
        let (first, last) = (self.start.wrapping_neg() % self.page, end % self.page);
        first != 0 && last != 0 && self.start / self.page != end / self.page && first + last <= self.page
    }
}

/// A move that is written so as to do nothing to an empty section does not keep that section.
fn is_harmless_move(to: &Expression<'_>) -> bool {
    let is_dot_with = |expression: &Expression<'_>, operation| match expression {
        Expression::Chain(first, rest) => {
            matches!((&**first, &rest[..]), (Expression::Dot, [(it, _, Expression::Number(0) | Expression::Symbol(_))]) if *it == operation)
        }
        _ => false,
    };
    match to {
        Expression::Number(_) | Expression::Symbol(_) => true,
        Expression::Unary(Unary::AlignDot, operand) => {
            matches!(&**operand, Expression::Choice(parts) if is_dot_with(&parts[0], Binary::NotEqual))
        }
        _ => is_dot_with(to, Binary::Add),
    }
}

impl<'a> Link<'a> {
    /// Finds the sections that are empty, and leaves them out.
    pub(crate) fn prepare_layout(&mut self) -> Result<Vec<Bound>> {
        let bounds = self.wanted_bounds();
        self.define_bounds(&bounds);
        self.layout.phase = Phase::Marking;
        self.size_once(None)?;
        for output in self.layout.outputs.values_mut() {
            output.stripped = output.size == 0 && !output.keep;
        }
        self.size_all(None)?;
        self.trim_frames();
        self.layout.greatest_alignment = self.layout.in_file().fold(1, |most, (_, output)| output.alignment.max(most));
        Ok(bounds)
    }

    /// Only offsets within the output sections count, and nothing is relaxed.
    pub(crate) fn lay_out_relocatable(&mut self) -> Result<()> {
        self.prepare_layout()?;
        self.settle(&[])?;
        self.assign_all(Phase::Final)?;
        crate::fail_with(std::mem::take(&mut self.layout.problems))
    }

    pub(crate) fn lay_out(&mut self, bounds: &[Bound]) -> Result<()> {
        // The headers' size moves what follows them, and the addresses decide how many headers there are.
        for attempt in 0.. {
            for _ in 0..MAX_RELAXING_PASSES {
                if !self.size_again(Some(Relaxation::Shorten), bounds)? {
                    break;
                }
            }
            self.size_again(Some(Relaxation::TrimPadding), bounds)?;
            self.settle(bounds)?;
            let count = self.segments()?.len();
            let may_shrink = attempt < 4;
            if self.layout.header_count.is_some_and(|room| room == count || room > count && !may_shrink) {
                break;
            }
            self.layout.header_count = Some(count);
        }
        self.assign_all(Phase::Final)?;
        self.check_layout()
    }

    /// Gives out addresses as they are before any relaxation.
    pub(super) fn reset_addresses(&mut self) -> Result<()> {
        self.size_all(None).map(drop)
    }

    pub(super) fn size_of_headers(&mut self) -> u64 {
        self.layout.script_counts_headers = true;
        if self.layout.phase <= Phase::Marking {
            return 0;
        }
        let count = self.layout.header_count.unwrap_or_else(|| self.guess_header_count());
        headers_size(*self.layout.header_count.insert(count))
    }

    fn guess_header_count(&self) -> usize {
        if !self.layout.segments.is_empty() {
            return self.layout.segments.len();
        }
        let any = |test: fn(&Output<'_>) -> bool| usize::from(self.layout.in_file().any(|(_, output)| test(output)));
        let code_and_data = 2;
        code_and_data
            + any(|output| output.properties.has(Properties::THREAD_LOCAL))
            + any(|output| output.kind == abi::SHT_RISCV_ATTRIBUTES)
            + any(|output| output.kind == abi::SHT_NOTE && output.is_allocated())
            + usize::from(self.executable_stack().is_some())
    }

    fn settle(&mut self, bounds: &[Bound]) -> Result<()> {
        let snapshot = |link: &Self| -> (Vec<_>, Vec<_>) {
            let places = link.layout.outputs.values().map(|it| (it.address, it.load_address, it.size));
            (places.collect(), link.globals.all.values().filter_map(|it| Some(it.script?.value)).collect())
        };
        let mut moving = None;
        for _ in 0..MAX_SETTLING_PASSES {
            let (places, values) = snapshot(self);
            self.size_again(None, bounds)?;
            let now = snapshot(self);
            if (&places, &values) == (&now.0, &now.1) {
                return Ok(());
            }
            moving = places.iter().zip(&now.0).position(|(before, after)| before != after).map(OutputId::new);
        }
        let what = moving.map_or("a symbol".into(), |id| format!("section `{}`", self.layout.outputs[id].name));
        Err(Diagnostic::error(format!("the layout does not settle: the script makes {what} depend on itself")))
    }

    fn size_again(&mut self, relaxation: Option<Relaxation>, bounds: &[Bound]) -> Result<bool> {
        self.define_bounds(bounds);
        self.assign_all(Phase::Sizing)?;
        self.size_all(relaxation)
    }

    /// Returns whether anything was shortened.
    fn size_all(&mut self, relaxation: Option<Relaxation>) -> Result<bool> {
        self.layout.phase = Phase::Sizing;
        self.layout.data_segment = DataSegment::default();
        let shortened = self.size_once(relaxation)?;
        self.layout.data_segment.at_page_start = self.layout.data_segment.wastes_a_page();
        Ok((self.layout.data_segment.at_page_start && self.size_once(relaxation)?) | shortened)
    }

    fn size_once(&mut self, relaxation: Option<Relaxation>) -> Result<bool> {
        self.layout.problems.clear();
        for region in self.layout.regions.values_mut() {
            (region.current, region.last, region.overflow) = (region.origin, None, None);
        }
        let (mut dot, mut shortened) = (0, false);
        for index in 0..self.layout.steps.len() {
            let id = match self.layout.steps[index] {
                Step::Statement(statement) => {
                    dot = self.execute(statement, Scope::at(dot))?;
                    self.layout.regions[ANYWHERE].current = dot;
                    continue;
                }
                Step::Output(id) if self.layout.outputs[id].disabled => continue,
                Step::Output(id) => id,
            };
            dot = match &self.layout.outputs[id] {
                Output { forced_address: Some(address), .. } => *address,
                output if let Some(address) = &output.description.address => self.address_at(address, dot)?,
                _ => dot,
            };
            if self.layout.outputs[id].exists {
                let (alignment, padding) = self.start_output(id, dot)?;
                shortened |= self.size_items(id, relaxation)?;
                dot = self.finish_output(id, dot, alignment, padding)?;
            }
        }
        Ok(shortened)
    }

    /// The alignment that the script asks for, as a power of two.
    pub(super) fn alignment_from(&mut self, expression: Option<&Expression<'a>>) -> Result<Option<u64>> {
        let value = expression.map(|expression| self.constant(expression)).transpose()?;
        Ok(value.map(|value| value.min(1 << 31).next_power_of_two()))
    }

    /// The first region whose attributes suit a section.
    fn region_for(&self, properties: Properties) -> RegionId {
        let properties = properties | Properties::DATA.when(!properties.has(Properties::READ_ONLY | Properties::CODE));
        let has = |letter: char| match letter.to_ascii_lowercase() {
            'r' => properties.has(Properties::READ_ONLY),
            'w' => properties.has(Properties::DATA),
            'x' => properties.has(Properties::CODE),
            'a' => properties.has(Properties::ALLOCATED),
            'i' | 'l' => properties.has(Properties::LOADED),
            _ => false,
        };
        let suits = |attributes: &str| {
            let any_from = |first| attributes.split('!').skip(first).step_by(2).any(|run| run.chars().any(has));
            any_from(0) && !any_from(1)
        };
        let found = self.layout.regions.iter().find(|(_, it)| it.description.is_some_and(|it| suits(it.attributes)));
        found.map_or(ANYWHERE, |(id, _)| id)
    }

    /// Sets the address. Returns the alignment that was applied, and the padding that it took.
    fn start_output(&mut self, id: OutputId, dot: u64) -> Result<(u64, u64)> {
        let asked = self.alignment_from(self.layout.outputs[id].description.alignment.as_ref())?.unwrap_or(1);
        let output = &self.layout.outputs[id];
        let is_free = output.region == ANYWHERE && !output.has_address() && output.is_allocated();
        let region = if is_free { self.region_for(output.properties) } else { output.region };
        let output = &mut self.layout.outputs[id];
        (output.region, output.alignment) = (region, output.alignment.max(asked));
        let (start, alignment) =
            if output.has_address() { (dot, asked) } else { (self.layout.regions[region].current, output.alignment) };
        output.address = align(start, alignment);
        Ok((alignment, output.address - start))
    }

    fn size_items(&mut self, id: OutputId, relaxation: Option<Relaxation>) -> Result<bool> {
        let forced_alignment = self.alignment_from(self.layout.outputs[id].description.input_alignment.as_ref())?;
        let (address, is_ignored) = (self.layout.outputs[id].address, self.layout.outputs[id].is_ignored());
        let (mut size, mut shortened) = (0u64, false);
        for index in 0..self.layout.outputs[id].items.len() {
            let dot = address.wrapping_add(size);
            let (start, length) = match self.layout.outputs[id].items[index].part {
                Part::Input(input) => {
                    if let Some(relaxation) = relaxation {
                        shortened |= self.relax(input, relaxation)?;
                    }
                    let (section, output) = (&mut self.sections[input], &mut self.layout.outputs[id]);
                    let alignment =
                        if section.emptied || is_ignored { 1 } else { forced_alignment.unwrap_or(section.alignment) };
                    output.alignment = output.alignment.max(alignment);
                    section.offset = align(dot, alignment).wrapping_sub(address);
                    (section.offset, section.size())
                }
                Part::Statement(statement) => (self.size_statement(id, statement, dot)?.wrapping_sub(address), 0),
                Part::Data { width, .. } => (size, width.into()),
                Part::Rule(_) | Part::Fill(_) => (size, 0),
            };
            let item = &mut self.layout.outputs[id].items[index];
            (item.start, item.offset) = (size, start);
            size = start.saturating_add(length);
        }
        self.layout.outputs[id].size = size;
        Ok(shortened)
    }

    /// Returns the new location counter.
    fn size_statement(&mut self, id: OutputId, statement: &'a Statement<'a>, dot: u64) -> Result<u64> {
        let next = self.execute(statement, Scope { section: Some(id), dot })?;
        let defines = matches!(statement, Statement::Assign(it) if !it.provide || self.is_provided(it));
        let output = &mut self.layout.outputs[id];
        output.defines_symbols |= defines;
        let Statement::Move { dot: text, to } = statement else { return Ok(dot) };
        if self.layout.phase == Phase::Marking {
            output.keep |= next != output.address || !is_harmless_move(to);
        }
        if next < dot {
            let message = format!("this moves the location counter backwards, from {dot:#x} to {next:#x}");
            let advice = format!("section `{}` is {} bytes too full here", output.name, dot - next);
            self.layout.problems.push(text.error(message).with_note(advice));
        }
        if next <= dot || output.is_ignored() {
            return Ok(dot);
        }
        output.properties |= Properties::ALLOCATED.when(output.description.kind != OutputType::NotAllocated);
        Ok(next)
    }

    /// Sets the load address, moves the regions on, and returns the new location counter.
    fn finish_output(&mut self, id: OutputId, dot: u64, alignment: u64, padding: u64) -> Result<u64> {
        let Output { description, address, size, region, load_region, .. } = self.layout.outputs[id];
        let last = self.layout.regions[region].last.map(|last| &self.layout.outputs[last]);
        let last = last.map(|last| (last.address, last.load_address));
        let load_address = match (&description.load_address, load_region, last) {
            (Some(expression), ..) => self.address_at(expression, dot)?,
            (_, Some(load_region), _) => {
                let free = self.layout.regions[load_region].current;
                match () {
                    () if description.align_with_input => free.wrapping_add(padding),
                    () if load_region == region => align(free, alignment),
                    () => align(free, self.alignment_from(description.alignment.as_ref())?.unwrap_or(1)),
                }
            }
            (.., Some((last_address, _))) if size != 0 && address.saturating_add(size) <= last_address => address,
            (.., Some((last_address, last_load_address))) if self.layout.outputs[id].is_allocated() => {
                align(address.wrapping_add(last_load_address).wrapping_sub(last_address), alignment)
            }
            _ => address,
        };
        let output = &mut self.layout.outputs[id];
        output.load_address = load_address;
        let (footprint, properties) = (output.footprint(), output.properties);
        let sets_distance = size != 0 || last.map_or(address != load_address, |(last, _)| address >= last);
        if output.is_allocated() && footprint == size && sets_distance && load_region.is_none() {
            self.layout.regions[region].last = Some(id);
        }
        if output.is_ignored() {
            return Ok(dot);
        }
        if properties.has(Properties::ALLOCATED | Properties::LOADED) {
            self.occupy(region, id, address, footprint);
            if let Some(load_region) = load_region.filter(|&it| it != region)
                && (properties.has(Properties::LOADED) || description.align_with_input)
            {
                self.occupy(load_region, id, load_address, footprint);
            }
        }
        Ok(address.wrapping_add(footprint))
    }

    fn occupy(&mut self, region: RegionId, output: OutputId, start: u64, size: u64) {
        let region = &mut self.layout.regions[region];
        region.current = start.saturating_add(size);
        if region.current < region.origin || region.current - region.origin > region.length {
            let (_, furthest) = region.overflow.get_or_insert((output, 0));
            *furthest = region.current.max(*furthest);
        }
    }
}
