//! Divides a program's code into functions.
//!
//! A symbol with a size is one. Hand-written code has only labels, so a label begins a function unless it is merely
//! jumped to from nearby, as the head of a loop is. With no symbols at all, whatever is called begins one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_image::{Program, Symbol, SymbolKind};
use tickrv_isa::register::RA;
use tickrv_isa::{Class, Isa, length_of};

use crate::code::StaticInstruction;
use crate::printable;

/// An index into [`Functions::all`].
pub type FunctionId = u32;

#[derive(Clone, Debug)]
pub struct Function {
    /// Demangled, and with its address added if another has the same name.
    pub name: String,
    pub range: Range<u64>,
    /// False if it never saves its return address, and so cannot return after a call of its own.
    pub saves_ra: bool,
}

pub struct Functions {
    all: Vec<Function>,
    /// Each address at which the function changes, in order.
    bounds: Vec<(u32, FunctionId)>,
}

struct Jump {
    from: u32,
    to: u32,
    is_call: bool,
}

impl Functions {
    /// All that lies outside the program's code.
    pub const UNKNOWN: FunctionId = 0;
    /// The root of interrupt handlers' stacks.
    pub const INTERRUPT: FunctionId = 1;
    /// The root of the stacks that a profile had no room for.
    pub const OTHER_STACKS: FunctionId = 2;

    pub fn of(program: &Program, isa: &Isa) -> Self {
        let code = code_of(program);
        let starts = starts(program, &code, &jumps(isa, &code));
        let pseudo = ["[unknown]", "[interrupt]", "[other stacks]"];
        let mut all: Vec<Function> =
            pseudo.map(|name| Function { name: name.into(), range: 0..0, saves_ra: true }).into();
        let mut bounds = BTreeMap::from([(0, Self::UNKNOWN)]);
        for &(address, bytes) in &code {
            let (first, end) = (u64::from(address), u64::from(address) + bytes.len() as u64);
            let mut starts = starts.range(first..end).peekable();
            while let Some((&start, name)) = starts.next() {
                bounds.insert(start as u32, all.len() as FunctionId);
                let name = name.map_or_else(|| format!("{start:#x}"), printable);
                let range = start..starts.peek().map_or(end, |(next, _)| **next);
                let body = &bytes[(start - first) as usize..(range.end - first) as usize];
                all.push(Function { name, range, saves_ra: may_save_return_address(isa, start as u32, body) });
            }
            if let Ok(end) = u32::try_from(end) {
                bounds.entry(end).or_insert(Self::UNKNOWN);
            }
        }
        let mut uses: FxHashMap<String, u32> = FxHashMap::default();
        all.iter().for_each(|function| *uses.entry(function.name.clone()).or_default() += 1);
        for function in all.iter_mut().filter(|function| uses[&function.name] > 1) {
            function.name = format!("{}@{:#x}", function.name, function.range.start);
        }
        Self { all, bounds: bounds.into_iter().collect() }
    }

    pub fn all(&self) -> &[Function] {
        &self.all
    }

    pub fn get(&self, id: FunctionId) -> &Function {
        &self.all[id as usize]
    }

    pub fn at(&self, address: u32) -> FunctionId {
        self.bounds[self.bounds.partition_point(|&(start, _)| start <= address) - 1].1
    }

    pub fn begins_at(&self, address: u32) -> bool {
        self.at(address) != Self::UNKNOWN && self.get(self.at(address)).range.start == u64::from(address)
    }

    /// Such as `main+0x1c`.
    pub fn place(&self, address: u32) -> Option<String> {
        let function = Some(self.at(address)).filter(|&id| id != Self::UNKNOWN).map(|id| self.get(id))?;
        Some(match u64::from(address) - function.range.start {
            0 => function.name.clone(),
            offset => format!("{}+{offset:#x}", function.name),
        })
    }

    /// The first addresses of the functions called `name`, and of the copies that a compiler made of them, such as
    /// `name.constprop.0`.
    pub fn named(&self, name: &str) -> impl Iterator<Item = u32> {
        let is_named = move |function: &&Function| {
            let rest = function.name.strip_prefix(name).filter(|_| !function.range.is_empty());
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['@', '.']) && !rest.starts_with(".cold"))
        };
        self.all.iter().filter(is_named).map(|function| function.range.start as u32)
    }
}

/// The program's code, at the addresses where it runs.
fn code_of(program: &Program) -> Vec<(u32, &[u8])> {
    let sections = program.elf().into_iter().flat_map(|elf| {
        let code = elf.sections().iter().filter(|section| section.is_loaded() && section.is_executable());
        code.map(|section| (section.address, elf.contents(section)))
    });
    let mut code: Vec<_> = sections.filter(|(_, bytes)| !bytes.is_empty()).collect();
    if code.is_empty() {
        let segments = program.segments.iter().filter(|segment| segment.executable && !segment.bytes.is_empty());
        code.extend(segments.map(|segment| (segment.address, &segment.bytes[..])));
    }
    code.retain(|&(address, bytes)| u64::from(address) + bytes.len() as u64 <= tickrv_image::ADDRESS_SPACE);
    code
}

fn jumps(isa: &Isa, code: &[(u32, &[u8])]) -> Vec<Jump> {
    let jumping = isa.instructions.iter().zip(0..).filter(|&(_, id)| isa.behaviour(id).1.jump().is_some());
    let patterns: Vec<(u32, u32)> = jumping.map(|(instruction, _)| (instruction.mask, instruction.pattern)).collect();
    let all = code.iter().flat_map(|&(address, bytes)| instructions(address, bytes));
    let jumps = all.filter(|&(_, bits)| patterns.iter().any(|&(mask, pattern)| bits & mask == pattern));
    let direct = jumps.filter_map(|(from, bits)| {
        let operation = StaticInstruction::decode(isa, bits, from)?;
        Some(Jump { from, to: operation.target?, is_call: operation.is_call() })
    });
    direct.collect()
}

/// The address and the bits of each instruction in `bytes`.
fn instructions(mut address: u32, mut bytes: &[u8]) -> impl Iterator<Item = (u32, u32)> {
    std::iter::from_fn(move || {
        let (instruction, rest) = bytes.split_at_checked(length_of((*bytes.first()?).into()).into())?;
        let item = (address, instruction.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte)));
        (address, bytes) = (address.wrapping_add(instruction.len() as u32), rest);
        Some(item)
    })
}

/// It takes a read of `ra` and a store, or else a call of millicode that does both, which links through `t0`.
fn may_save_return_address(isa: &Isa, address: u32, body: &[u8]) -> bool {
    const LONGEST_SEARCH: usize = 1024;
    let (mut reads_link, mut stores) = (false, false);
    instructions(address, body).enumerate().any(|(index, (pc, bits))| {
        let Some(operation) = StaticInstruction::decode(isa, bits, pc) else { return true };
        reads_link |= !operation.jumps && operation.sources.contains(&RA);
        stores |= operation.class == Class::Store;
        reads_link && stores || operation.is_call() && operation.destination != Some(RA) || index == LONGEST_SEARCH
    })
}

/// Where functions begin, with their names if they have any.
fn starts<'a>(program: &'a Program, code: &[(u32, &[u8])], jumps: &[Jump]) -> BTreeMap<u64, Option<&'a str>> {
    let best = program.symbols().filter_map(|symbol| program.symbol_at(symbol.address));
    let is_code = |symbol: &Symbol<'_>| {
        code.iter().any(|&(start, bytes)| (symbol.address.wrapping_sub(start) as usize) < bytes.len())
    };
    let symbols: BTreeMap<u32, Symbol<'_>> =
        best.map(|location| location.symbol).filter(is_code).map(|symbol| (symbol.address, symbol)).collect();
    let targets =
        |is_call: bool| jumps.iter().filter(|it| it.is_call == is_call).map(|it| it.to).collect::<FxHashSet<u32>>();
    let (called, jumped_to) = (targets(true), targets(false));

    let mut starts: BTreeMap<u64, Option<&str>> = code.iter().map(|&(start, _)| (start.into(), None)).collect();
    if symbols.is_empty() {
        starts.extend(called.iter().chain(&program.entry).map(|&address| (address.into(), None)));
    }
    let (mut sized_end, mut labels) = (0, BTreeSet::new());
    for (address, symbol) in &symbols {
        let start = u64::from(*address);
        let is_inner = start < sized_end;
        let stands_alone = !is_inner && (symbol.global || !jumped_to.contains(address) || starts.contains_key(&start));
        if symbol.size > 0 || symbol.kind == SymbolKind::Function || called.contains(address) || stands_alone {
            starts.insert(start, Some(symbol.name));
        } else if !is_inner {
            labels.insert(*address);
        }
        if symbol.size > 0 && start + u64::from(symbol.size) > sized_end {
            sized_end = start + u64::from(symbol.size);
            starts.entry(sized_end).or_insert(None);
        }
    }
    let start_of = |address: u32| starts.range(..=u64::from(address)).next_back().map(|(&start, _)| start);
    let from_afar = jumps.iter().filter(|it| labels.contains(&it.to) && start_of(it.from) != start_of(it.to));
    let tail_called: Vec<_> = from_afar.map(|jump| (jump.to.into(), Some(symbols[&jump.to].name))).collect();
    starts.extend(tail_called);
    starts
}
