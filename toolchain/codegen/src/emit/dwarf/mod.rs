//! What `-g` says of functions, scopes and variables, in DWARF 4. The assembler makes the line and frame tables.

mod entries;
mod locations;
mod types;

use gimli::constants::*;
use rustc_hash::FxHashMap;
use tickrv_ir::debug::{FunctionInfo, Loc, Local, Storage, UnitInfo, VariableInfo};
use tickrv_ir::{self as ir, Definition, Linkage, Module, Symbol, SymbolId};

use super::put;
use crate::frame::Frame;
use crate::mir::{Area, Function, PrimaryMap, Slot};
use entries::{Attributes, Entries, Operation, Value};
pub use locations::Locations;

/// A stretch of code, by the numbers of the labels around it.
type Range = (u32, u32);

/// Follows the code through a function's lexical scopes.
pub struct Scopes<'a> {
    parents: &'a [u16],
    /// Those that the code is in, outermost first.
    open: Vec<u16>,
    ranges: Vec<Vec<Range>>,
}

impl<'a> Scopes<'a> {
    pub fn new(parents: &'a [u16]) -> Self {
        Self { parents, open: Vec::new(), ranges: vec![Vec::new(); parents.len().max(1)] }
    }

    /// From `label` on, the code is in `scope`, or has ended.
    pub fn enter(&mut self, scope: Option<u16>, label: u32) {
        let known = scope.map(|scope| if usize::from(scope) < self.parents.len() { scope } else { 0 });
        let outwards = std::iter::successors(known, |&scope| (scope != 0).then(|| self.parents[usize::from(scope)]));
        let mut path: Vec<u16> = outwards.collect();
        path.reverse();
        let common = self.open.iter().zip(&path).take_while(|(a, b)| a == b).count();
        for &left in &self.open[common..] {
            self.ranges[usize::from(left)].last_mut().expect("it was entered").1 = label;
        }
        path[common..].iter().for_each(|&entered| self.ranges[usize::from(entered)].push((label, label)));
        self.open = path;
    }
}

/// Where a function's code and variables came to lie.
pub struct FunctionLayout {
    symbol: SymbolId,
    /// By scope.
    ranges: Vec<Vec<Range>>,
    /// For each slot that has a place: its offset from the caller's `sp`, and any alignment at run time.
    slots: PrimaryMap<Slot, Option<(i32, Option<u32>)>>,
    /// The offset of the spills, likewise.
    spills: i32,
    locations: Locations,
}

impl FunctionLayout {
    pub fn new(
        symbol: SymbolId,
        source: &ir::Function,
        f: &Function,
        frame: &Frame,
        scopes: Scopes,
        locations: Locations,
    ) -> Self {
        let place = |area: Area| frame.has(area).then(|| (frame.depth_of(area), f.excess_alignment(area)));
        Self {
            symbol,
            ranges: scopes.ranges,
            spills: frame.depth_of(Area::Spills),
            locations,
            slots: source.slots.keys().map(|slot| place(Area::Slot(slot))).collect(),
        }
    }
}

struct UnitWriter<'a> {
    module: &'a Module,
    entries: Entries,
    range_lists: String,
    location_lists: String,
    list_count: u32,
}

pub fn write(text: &mut String, module: &Module, unit: &UnitInfo, functions: &[FunctionLayout]) {
    let mut writer = UnitWriter {
        module,
        entries: Entries::default(),
        range_lists: String::new(),
        location_lists: String::new(),
        list_count: 0,
    };
    let mut attributes = vec![
        (DW_AT_producer, Value::Text(concat!("tickrv ", env!("CARGO_PKG_VERSION")))),
        (DW_AT_language, Value::Unsigned(DW_LANG_C11.0.into())),
        (DW_AT_name, Value::Text(module.files.first().map_or("", String::as_str))),
        (DW_AT_stmt_list, Value::SectionOffset(".LDlines".into())),
        (DW_AT_low_pc, Value::Address("0".into())),
        writer.range_list(functions.iter().map(|function| function.ranges[0][0])),
    ];
    attributes.extend((!unit.directory.is_empty()).then(|| (DW_AT_comp_dir, Value::Text(&unit.directory))));
    writer.entries.open(DW_TAG_compile_unit, attributes);
    types::write(&mut writer.entries, unit);
    for symbol in module.symbols.values() {
        let (variable, place) = match (&symbol.debug, &symbol.definition) {
            (Some(variable), Definition::Data(_)) => (variable, static_location(symbol)),
            (Some(variable), Definition::Extern) => (variable, Some((DW_AT_declaration, Value::Flag))),
            _ => continue,
        };
        let attributes = declared(variable).into_iter().chain(external(symbol)).chain(place);
        writer.entries.leaf(DW_TAG_variable, attributes.collect());
    }
    functions.iter().for_each(|function| writer.function(function));
    writer.entries.close();

    let UnitWriter { entries, range_lists, location_lists, .. } = writer;
    if !location_lists.is_empty() {
        put!(text, "\t.section\t.debug_loc,\"\",@progbits\n{location_lists}");
    }
    put!(text, "\t.section\t.debug_info,\"\",@progbits\n.LDunit:\n\t.4byte\t.LDend-.LDunit-4");
    put!(text, "\t.2byte\t4\n\t.4byte\t.LDabbreviations\n\t.byte\t4\n{}.LDend:", entries.text);
    put!(text, "\t.section\t.debug_abbrev,\"\",@progbits\n.LDabbreviations:\n{}\t.byte\t0", entries.abbreviations);
    put!(
        text,
        "\t.section\t.debug_ranges,\"\",@progbits\n{range_lists}\t.section\t.debug_line,\"\",@progbits\n.LDlines:"
    );
}

fn at<'a>(name: &'a str, loc: Loc, [file, line]: [DwAt; 2]) -> Attributes<'a> {
    vec![
        (DW_AT_name, Value::Text(name)),
        (file, Value::Unsigned(u64::from(loc.file) + 1)),
        (line, Value::Unsigned(loc.line.into())),
    ]
}

fn declared(variable: &VariableInfo) -> Attributes<'_> {
    at(&variable.name, variable.loc, [DW_AT_decl_file, DW_AT_decl_line])
        .into_iter()
        .chain(types::of_type(Some(variable.ty)))
        .collect()
}

fn external<'a>(symbol: &Symbol) -> Option<(DwAt, Value<'a>)> {
    (symbol.linkage != Linkage::Internal).then_some((DW_AT_external, Value::Flag))
}

/// A thread-local variable gets none, since GDB cannot find a thread's storage on a bare machine.
fn static_location(symbol: &Symbol) -> Option<(DwAt, Value<'_>)> {
    let has_address = matches!(symbol.definition, Definition::Data(_)) && !symbol.thread_local;
    has_address.then(|| (DW_AT_location, Value::Expression(vec![Operation::Address(&symbol.name, 0)])))
}

/// As against one of a function that was inlined.
fn is_own_parameter(local: &Local) -> bool {
    local.is_parameter && local.variable.loc.scope == 0
}

fn bounds<'a>((start, end): Range) -> [(DwAt, Value<'a>); 2] {
    [(DW_AT_low_pc, Value::Address(format!(".LD{start}"))), (DW_AT_high_pc, Value::Address(format!(".LD{end}")))]
}

impl UnitWriter<'_> {
    fn range_list<'v>(&mut self, ranges: impl Iterator<Item = Range>) -> (DwAt, Value<'v>) {
        let label = format!(".LDranges{}", self.list_count);
        self.list_count += 1;
        put!(self.range_lists, "{label}:");
        ranges.for_each(|(start, end)| put!(self.range_lists, "\t.4byte\t.LD{start},.LD{end}"));
        put!(self.range_lists, "\t.4byte\t0,0");
        (DW_AT_ranges, Value::SectionOffset(label))
    }

    fn function(&mut self, layout: &FunctionLayout) {
        let symbol = &self.module[layout.symbol];
        let Some((source, info)) = symbol.function().and_then(|it| Some((it, it.debug.as_ref()?))) else { return };
        let mut attributes = at(&info.name, source.loc, [DW_AT_decl_file, DW_AT_decl_line]);
        attributes
            .extend(external(symbol).into_iter().chain(types::of_type(info.result)).chain(bounds(layout.ranges[0][0])));
        attributes.extend([
            (DW_AT_prototyped, Value::Flag),
            (DW_AT_frame_base, Value::Expression(vec![Operation::Plain(DW_OP_call_frame_cfa)])),
        ]);
        self.entries.open(DW_TAG_subprogram, attributes);
        info.locals.iter().enumerate().filter(|it| is_own_parameter(it.1)).for_each(|local| self.local(local, layout));
        if source.signature.variadic.is_some() {
            self.entries.leaf(DW_TAG_unspecified_parameters, Vec::new());
        }
        self.scopes(info, layout);
        self.entries.close();
    }

    /// The variables of the body, and the scopes within it that have code, and either variables or a name.
    fn scopes(&mut self, info: &FunctionInfo, layout: &FunctionLayout) {
        let mut locals = vec![Vec::new(); layout.ranges.len()];
        let mut children = vec![Vec::new(); layout.ranges.len()];
        for local in info.locals.iter().enumerate().filter(|it| !is_own_parameter(it.1)) {
            locals.get_mut(usize::from(local.1.variable.loc.scope)).into_iter().for_each(|list| list.push(local));
        }
        (info.scope_parents.iter().enumerate().skip(1))
            .for_each(|(scope, &parent)| children[usize::from(parent)].push(scope));
        let inlined: FxHashMap<_, _> = info.inlined.iter().map(|call| (usize::from(call.scope), call)).collect();
        // `None` closes an entry.
        let mut work = vec![Some(0)];
        while let Some(step) = work.pop() {
            let Some(scope) = step else {
                self.entries.close();
                continue;
            };
            let call = inlined.get(&scope);
            if scope != 0 && (call.is_some() || !locals[scope].is_empty()) {
                let mut attributes = match layout.ranges[scope][..] {
                    [] => continue,
                    [only] => bounds(only).into(),
                    ref several => vec![self.range_list(several.iter().copied())],
                };
                attributes
                    .extend(call.into_iter().flat_map(|it| at(&it.name, it.call, [DW_AT_call_file, DW_AT_call_line])));
                self.entries
                    .open(if call.is_some() { DW_TAG_inlined_subroutine } else { DW_TAG_lexical_block }, attributes);
                work.push(None);
            }
            locals[scope].iter().for_each(|&local| self.local(local, layout));
            work.extend(children[scope].iter().rev().copied().map(Some));
        }
    }

    fn location_list<'v>(
        &mut self,
        layout: &FunctionLayout,
        local: usize,
        size: u32,
        is_address: bool,
    ) -> Option<(DwAt, Value<'v>)> {
        let stretches = layout.locations.finished.get(&u16::try_from(local).ok()?)?;
        let (label, text) = (format!(".LDlocations{}", self.list_count), &mut self.location_lists);
        self.list_count += 1;
        put!(text, "{label}:");
        for stretch in stretches {
            let (start, end) = stretch.labels;
            put!(text, "\t.4byte\t.LD{start},.LD{end}{}", if stretch.ends_in_call { "-1" } else { "" });
            entries::put_expression(
                text,
                ".2byte",
                &locations::expression(self.module, layout, &stretch.parts, size, is_address),
            );
        }
        put!(text, "\t.4byte\t0,0");
        Some((DW_AT_location, Value::SectionOffset(label)))
    }

    fn local(&mut self, (index, local): (usize, &Local), layout: &FunctionLayout) {
        let location = match local.storage {
            Storage::Slot(slot) | Storage::Indirect(slot) => layout.slots[slot].map(|(offset, align)| {
                let mut steps = vec![Operation::FromFrameBase(offset + align.map_or(0, |align| align as i32 - 1))];
                steps.extend(
                    align.iter().flat_map(|align| [Operation::Word(align.wrapping_neg()), Operation::Plain(DW_OP_and)]),
                );
                steps.extend(matches!(local.storage, Storage::Indirect(_)).then_some(Operation::Plain(DW_OP_deref)));
                (DW_AT_location, Value::Expression(steps))
            }),
            Storage::Static(symbol) => static_location(&self.module[symbol]),
            Storage::Promoted { size, is_address } => self.location_list(layout, index, size, is_address),
            Storage::OptimisedOut => None,
        };
        let tag = if local.is_parameter { DW_TAG_formal_parameter } else { DW_TAG_variable };
        self.entries.leaf(tag, declared(&local.variable).into_iter().chain(location).collect());
    }
}
