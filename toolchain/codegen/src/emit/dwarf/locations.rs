//! Location lists: the stretches of code over which a promoted variable stays in one place.

use std::collections::BTreeMap;

use gimli::constants::*;
use tickrv_ir::{Definition, Module};

use super::FunctionLayout;
use super::entries::Operation;
use crate::mir::*;
use crate::variables::{Entry, Fragment, Location};

pub type Parts = Vec<(Fragment, Location)>;

pub struct Stretch {
    /// The numbers of the labels around it.
    pub labels: (u32, u32),
    /// Whether it ends inside the call before its last label, so that a caller's frame does not show clobbered values.
    pub ends_in_call: bool,
    pub parts: Parts,
}

/// Follows the variables through a function's text.
#[derive(Default)]
pub struct Locations {
    entries: Vec<Entry>,
    /// By local: where its stretch began, and what it says.
    open: BTreeMap<u16, (u32, Parts)>,
    pub finished: BTreeMap<u16, Vec<Stretch>>,
}

impl Locations {
    /// Before an instruction. A value that is no longer live stays where it was, until that is overwritten.
    pub fn arrive(&mut self, inst: &Inst) {
        let Some(snapshot) = &inst.variables else { return };
        let lingering = |entry: &Entry| self.entries.iter().find(|it| it.value == entry.value)?.location;
        let located = |entry: &Entry| Entry { location: entry.location.or_else(|| lingering(entry)), ..*entry };
        self.entries = snapshot.iter().map(located).filter(|entry| entry.location.is_some()).collect();
    }

    /// After an instruction.
    pub fn leave(&mut self, f: &Function, inst: &Inst, saved: crate::registers::RegisterSet) {
        let clobbers = if inst.op == Op::Epilogue { saved } else { f.clobbers(inst) };
        self.entries.retain(|entry| match entry.location {
            Some(Location::Register(reg)) if clobbers.contains(reg.register()) => false,
            Some(Location::Spill(_)) if inst.op == Op::Epilogue => false,
            location => location.is_some_and(|location| !inst.overwrites(location)),
        });
    }

    /// Where the code can be reached from elsewhere.
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// Ends and starts stretches at `label`, and says whether there were any.
    pub fn update(&mut self, label: u32, is_after_call: bool) -> bool {
        let located = |entry: &Entry| Some((entry.fragment, entry.location?));
        let before = self.open.values().flat_map(|open| open.1.iter().copied());
        if before.eq(self.entries.iter().filter_map(located)) {
            return false;
        }
        let mut old = std::mem::take(&mut self.open);
        for entries in self.entries.chunk_by(|a, b| a.fragment.local == b.fragment.local) {
            let (local, parts): (u16, Parts) =
                (entries[0].fragment.local, entries.iter().filter_map(located).collect());
            let same = old.get(&local).is_some_and(|open| open.1 == parts).then(|| old.remove(&local)).flatten();
            self.open.insert(local, same.unwrap_or((label, parts)));
        }
        for (local, (start, parts)) in old {
            let stretch = Stretch { labels: (start, label), ends_in_call: is_after_call, parts };
            self.finished.entry(local).or_default().push(stretch);
        }
        true
    }
}

/// The expression for a variable of `size` bytes, or for one whose address the parts hold.
pub fn expression<'a>(
    module: &'a Module,
    layout: &FunctionLayout,
    parts: &Parts,
    size: u32,
    is_address: bool,
) -> Vec<Operation<'a>> {
    let (mut all, mut done) = (Vec::new(), 0);
    for &(fragment, location) in parts {
        let mut own = match location {
            Location::Register(reg) if is_address => vec![Operation::FromRegister(reg.register())],
            Location::Register(reg) => vec![Operation::Register(reg.register())],
            Location::Spill(offset) => vec![Operation::FromFrameBase(layout.spills + offset)],
            Location::Constant(constant) => match value_of(module, layout, constant) {
                Some(value) => value,
                None => continue,
            },
        };
        match (location, is_address) {
            (Location::Spill(_), true) => own.push(Operation::Plain(DW_OP_deref)),
            (Location::Constant(Constant::Double(_)), _) => {}
            (Location::Constant(_), false) => own.push(Operation::Plain(DW_OP_stack_value)),
            _ => {}
        }
        if u32::from(fragment.bytes) == size {
            return own;
        }
        let gap = fragment.offset.saturating_sub(done);
        all.extend((gap > 0).then_some(Operation::Piece(gap.into())));
        all.extend(own.into_iter().chain([Operation::Piece(fragment.bytes.into())]));
        done = fragment.offset.saturating_add(fragment.bytes.into());
    }
    all.extend((size > done.into()).then(|| Operation::Piece(size - u32::from(done))));
    all
}

fn value_of<'a>(module: &'a Module, layout: &FunctionLayout, constant: Constant) -> Option<Vec<Operation<'a>>> {
    Some(match constant {
        Constant::Int(number) => vec![Operation::Word(number as u32)],
        Constant::Float(bits) => vec![Operation::Word(bits)],
        Constant::Double(words) => vec![Operation::Implicit(words)],
        // A symbol that only the debugger would name may have been dropped.
        Constant::Address(Name::Symbol(id), offset)
            if matches!(module[id].definition, Definition::Data(_) | Definition::Function(_)) =>
        {
            vec![Operation::Address(&module[id].name, offset)]
        }
        Constant::Frame(Area::Slot(slot), offset) => match *layout.slots.get(slot)? {
            Some((start, None)) => vec![Operation::FromFrameBase(start.wrapping_add(offset))],
            _ => return None,
        },
        _ => return None,
    })
}
