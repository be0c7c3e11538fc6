//! Where everything goes: the script's output sections, what each holds, and their addresses.

mod addresses;
mod checks;
mod evaluate;
mod exemptions;
mod matching;
mod orphans;
mod placing;
mod relax;
mod targets;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use tickrv_diagnostic::Result;

pub use evaluate::{Base, Value};
pub use exemptions::Exemptions;
pub use matching::{Matches, is_plain_file_name};
pub use placing::bounded_section;
pub use targets::{GLOBAL_POINTER, Target};

use crate::Link;
use crate::input::{Properties, SectionId, Store};
use crate::script::{Command, Expression, Fill, OutputDescription, RegionDescription, Rule};
use crate::script::{SegmentDescription, Span, Statement};
use addresses::DataSegment;
use evaluate::{Phase, Scope};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OutputId(u32);
entity_impl!(OutputId);

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegionId(u32);
entity_impl!(RegionId);

/// The region of sections that name none and suit none.
const ANYWHERE: RegionId = RegionId(0);
const DISCARD: &str = "/DISCARD/";

/// The script's top level, with orphans added.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Statement(&'a Statement<'a>),
    Output(OutputId),
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Input(SectionId),
    /// Stands before the inputs that it chose, for the map.
    Rule(&'a Rule<'a>),
    Statement(&'a Statement<'a>),
    Data {
        width: u8,
        value: &'a Expression<'a>,
    },
    Fill(&'a Fill<'a>),
}

/// A part of an output section. Padding lies between `start` and `offset`.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub part: Part<'a>,
    pub start: u64,
    pub offset: u64,
    /// The result of a data statement or a fill expression.
    pub value: u64,
}

pub struct Output<'a> {
    pub name: &'a str,
    pub description: &'a OutputDescription<'a>,
    pub items: Vec<Item<'a>>,
    /// False while nothing has been put in it and no expression asks for its address.
    pub exists: bool,
    has_inputs: bool,
    /// Its `ONLY_IF` condition fails.
    disabled: bool,
    /// It stays even if it is empty.
    keep: bool,
    defines_symbols: bool,
    /// It is empty, and so not in the file.
    pub stripped: bool,
    pub properties: Properties,
    /// The `SHT_*` of its first input.
    pub kind: u32,
    pub alignment: u64,
    pub address: u64,
    pub load_address: u64,
    pub size: u64,
    /// Set on the command line.
    forced_address: Option<u64>,
    region: RegionId,
    load_region: Option<RegionId>,
    pub segments: &'a [Span<'a>],
}

impl<'a> Output<'a> {
    fn new(name: &'a str, description: &'a OutputDescription<'a>) -> Self {
        Self {
            name,
            description,
            items: Vec::new(),
            exists: false,
            has_inputs: false,
            disabled: false,
            keep: false,
            defines_symbols: false,
            stripped: false,
            properties: Properties::NONE,
            kind: elf::abi::SHT_NULL,
            alignment: 1,
            address: 0,
            load_address: 0,
            size: 0,
            forced_address: None,
            region: ANYWHERE,
            load_region: None,
            segments: &description.segments,
        }
    }

    fn push(&mut self, part: Part<'a>) {
        self.items.push(Item { part, start: 0, offset: 0, value: 0 });
    }

    pub fn inputs(&self) -> impl Iterator<Item = SectionId> {
        self.items.iter().filter_map(|item| if let Part::Input(id) = item.part { Some(id) } else { None })
    }

    pub fn is_in_file(&self) -> bool {
        self.exists && !self.stripped
    }

    pub fn is_allocated(&self) -> bool {
        self.properties.has(Properties::ALLOCATED)
    }

    /// It has an address, but moves nothing that follows.
    fn is_ignored(&self) -> bool {
        self.stripped && !self.defines_symbols
    }

    fn has_address(&self) -> bool {
        self.forced_address.is_some() || self.description.address.is_some()
    }

    /// Zeroed thread-local data is only a template's size, and shares its addresses with the next section.
    pub fn footprint(&self) -> u64 {
        if self.properties.has(Properties::THREAD_LOCAL) && !self.properties.has(Properties::LOADED) {
            0
        } else {
            self.size
        }
    }
}

#[derive(Default)]
pub struct Region<'a> {
    pub description: Option<&'a RegionDescription<'a>>,
    pub origin: u64,
    pub length: u64,
    /// The next free address.
    pub current: u64,
    /// The section whose distance from its load address the next one keeps.
    last: Option<OutputId>,
    /// The first section that leaves it, and the furthest end of any.
    overflow: Option<(OutputId, u64)>,
}

/// An `INSERT`, which moves the steps from the one before it up to `end`.
struct Insertion<'a> {
    end: usize,
    anchor: Span<'a>,
    after: bool,
}

pub struct Layout<'a> {
    store: &'a Store<'a>,
    pub steps: Vec<Step<'a>>,
    pub outputs: PrimaryMap<OutputId, Output<'a>>,
    outputs_by_name: FxHashMap<&'a str, Vec<OutputId>>,
    pub regions: PrimaryMap<RegionId, Region<'a>>,
    regions_by_name: FxHashMap<&'a str, RegionId>,
    aliases: Vec<[Span<'a>; 2]>,
    insertions: Vec<Insertion<'a>>,
    pub segments: Vec<&'a SegmentDescription<'a>>,
    pub output_name: Option<&'a str>,
    /// How many program headers `SIZEOF_HEADERS` allows for, once something has needed to know.
    header_count: Option<usize>,
    pub script_counts_headers: bool,
    /// The first thread-local section.
    thread_data: Option<OutputId>,
    data_segment: DataSegment,
    phase: Phase,
    /// Counts the readings of the script, so that `DEFINED` sees only assignments that come before it.
    round: u32,
    /// Of any section, at the time when relaxation starts.
    greatest_alignment: u64,
    /// What has gone wrong in the latest pass, and may come right in the next.
    problems: Vec<tickrv_diagnostic::Diagnostic>,
}

impl<'a> Layout<'a> {
    pub fn new(store: &'a Store<'a>) -> Self {
        Self {
            store,
            steps: Vec::new(),
            outputs: PrimaryMap::new(),
            outputs_by_name: FxHashMap::default(),
            regions: [Region { length: u64::MAX, ..Region::default() }].into_iter().collect(),
            regions_by_name: FxHashMap::default(),
            aliases: Vec::new(),
            insertions: Vec::new(),
            segments: Vec::new(),
            output_name: None,
            header_count: None,
            script_counts_headers: false,
            thread_data: None,
            data_segment: DataSegment::default(),
            phase: Phase::Loading,
            round: 0,
            greatest_alignment: 1,
            problems: Vec::new(),
        }
    }

    fn add_output(&mut self, name: &'a str, description: &'a OutputDescription<'a>) -> OutputId {
        self.outputs_by_name.entry(name).or_default().push(self.outputs.next_key());
        self.outputs.push(Output::new(name, description))
    }

    fn all_named(&self, name: &str) -> impl Iterator<Item = OutputId> {
        self.outputs_by_name.get(name).into_iter().flatten().copied().filter(|&id| !self.outputs[id].disabled)
    }

    pub fn named(&self, name: &str) -> Option<OutputId> {
        self.all_named(name).next()
    }

    fn region_named(&self, name: Span<'_>) -> Result<RegionId> {
        let region = self.regions_by_name.get(name.text()).copied();
        region.ok_or_else(|| name.error(format!("there is no memory region `{}`", name.text())))
    }

    fn name_region(&mut self, name: Span<'a>, region: RegionId) -> Result<()> {
        match self.regions_by_name.insert(name.text(), region) {
            Some(_) => Err(name.error(format!("there is a memory region `{}` already", name.text()))),
            None => Ok(()),
        }
    }

    /// Every output section, in the script's order.
    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = OutputId> {
        self.steps.iter().filter_map(|step| if let Step::Output(id) = step { Some(*id) } else { None })
    }

    /// Those that the file has.
    pub fn in_file(&self) -> impl Iterator<Item = (OutputId, &Output<'a>)> {
        self.in_order().map(|id| (id, &self.outputs[id])).filter(|(_, output)| output.is_in_file())
    }
}

impl<'a> Link<'a> {
    /// Takes in a command while files are being loaded. Assignments are tried at once: what they define need not come
    /// from an archive, and what they use must.
    pub(crate) fn add_command(&mut self, command: &'a Command<'a>) -> Result<()> {
        let layout = &mut self.layout;
        match command {
            Command::Statement(statement) => {
                layout.steps.push(Step::Statement(statement));
                self.try_early(statement)?;
            }
            Command::Section(description) => {
                let id = layout.add_output(description.name.map_or("", Span::text), description);
                layout.steps.push(Step::Output(id));
                for content in &description.contents {
                    if let crate::script::Content::Statement(statement) = content {
                        self.try_early(statement)?;
                    }
                }
            }
            Command::Region(description) => {
                layout.name_region(description.name, layout.regions.next_key())?;
                layout.regions.push(Region { description: Some(description), ..Region::default() });
            }
            Command::RegionAlias { alias, region } => layout.aliases.push([*alias, *region]),
            &Command::Insert { anchor, after } => {
                layout.insertions.push(Insertion { end: layout.steps.len(), anchor, after })
            }
            Command::Segment(segment) => layout.segments.push(segment),
            Command::OutputName(name) => layout.output_name = Some(name.text()),
            Command::Entry(_) | Command::Extern(_) | Command::Files { .. } | Command::Startup(_) => {}
        }
        Ok(())
    }

    fn try_early(&mut self, statement: &'a Statement<'a>) -> Result<()> {
        match statement {
            Statement::Assign(assignment) => self.assign(assignment, Scope::OUTSIDE),
            _ => Ok(()),
        }
    }

    /// Settles what needs every script, but no addresses.
    pub(crate) fn prepare_script(&mut self) -> Result<()> {
        for [alias, region] in std::mem::take(&mut self.layout.aliases) {
            self.layout.name_region(alias, self.layout.region_named(region)?)?;
        }
        // A region may be placed by a symbol that is in turn set from another region.
        for phase in [Phase::Early, Phase::Early, Phase::Regions] {
            self.layout.phase = phase;
            for id in self.layout.regions.keys() {
                let Some(description) = self.layout.regions[id].description else { continue };
                self.layout.regions[id].origin = self.constant(&description.origin)?;
                self.layout.regions[id].length = self.constant(&description.length)?;
            }
            self.assign_all(Phase::Early)?;
        }
        for id in self.layout.outputs.keys() {
            let description = self.layout.outputs[id].description;
            let [region, load_region] =
                [description.region, description.load_region].map(|it| it.map(|name| self.layout.region_named(name)));
            let output = &mut self.layout.outputs[id];
            output.load_region = load_region.transpose()?;
            let stand_in = output.load_region.filter(|_| description.address.is_none());
            output.region = region.transpose()?.or(stand_in).unwrap_or(ANYWHERE);
        }
        Ok(())
    }
}
