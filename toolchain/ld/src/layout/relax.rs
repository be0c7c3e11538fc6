//! Relaxation: shortens calls and address computations whose targets turn out to be near.
//!
//! It only ever shrinks, so each test leaves a margin for padding that may grow later. The margins are GNU ld's, and
//! where they prove too small, [`super::exemptions`] starts again. A section's bytes stay as they are: a relocation records its new [`Form`], and the section
//! the bytes to leave out.

use std::ops::Range;

use elf::abi::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tickrv_diagnostic::{Diagnostic, Result};

use super::{GLOBAL_POINTER, OutputId, Target};
use crate::Link;
use crate::encoding::{C_JUMP, C_UIMM, FLW, GP, IMM, JUMP, OPCODE_MASK, RA, RD, SP, ZERO, high_part, word_at};
use crate::input::relocation::{Form, Relocation};
use crate::input::{GlobalId, Properties, Section, SectionId, SymbolRef};

#[derive(Clone, Copy)]
pub enum Relaxation {
    Shorten,
    /// The assembler leaves the most padding that an alignment could need.
    TrimPadding,
}

#[derive(Clone, Copy)]
struct Place {
    address: i64,
    output: Option<OutputId>,
}

/// One pass over one section, which sees the addresses from before its own cuts.
struct Pass<'l, 'a> {
    link: &'l Link<'a>,
    section: &'l Section<'a>,
    start: u64,
    global_pointer: Option<(GlobalId, Place)>,
    /// The symbols from which this section computes `gp`.
    setting_gp: Vec<u32>,
    /// The rest of the object that is being accessed, all of which must be in reach.
    reserve: i64,
    /// By the offset of an `auipc`: those that were removed, and those that must stay as a user came first.
    removed_auipc: FxHashMap<u32, Relocation>,
    needed_auipc: FxHashSet<u32>,
    cuts: Vec<Range<u32>>,
}

impl Link<'_> {
    /// Returns whether another pass may find more.
    pub(super) fn relax(&mut self, id: SectionId, relaxation: Relaxation) -> Result<bool> {
        let section = &self.sections[id];
        let Some(start) = self.section_address(id).filter(|_| !section.aligned && !section.relocations.is_empty())
        else {
            return Ok(false);
        };
        let mut relocations = std::mem::take(&mut self.sections[id].relocations);
        let cuts = match relaxation {
            Relaxation::Shorten if self.options.no_relax || self.exemptions.covers_section(id) => Ok(Vec::new()),
            Relaxation::Shorten => Ok(self.shorten(id, start, &mut relocations)),
            Relaxation::TrimPadding => self.trim_padding(id, start, &mut relocations),
        };
        self.sections[id].relocations = relocations;
        let cuts = cuts?;
        let shortened = !cuts.is_empty();
        if shortened && !self.sections[id].cut(cuts) {
            return Err(Diagnostic::error(format!("{} is damaged: its relocations overlap", self.describe(id))));
        }
        Ok(shortened)
    }

    fn shorten(&self, id: SectionId, start: u64, relocations: &mut [Relocation]) -> Vec<Range<u32>> {
        let section = &self.sections[id];
        let may_use_gp = self.gp_is_global_pointer && !self.options.no_relax_gp;
        let global_pointer = self.globals.find(GLOBAL_POINTER).filter(|_| may_use_gp);
        let global_pointer = global_pointer.and_then(|id| match self.global_target(id) {
            Target::At { address, output, .. } => Some((id, Place { address: address as i64, output })),
            _ => None,
        });
        let writes_gp = |it: &&Relocation| {
            let instruction = word_at(&section.data, it.offset);
            let loads_float = (instruction ^ FLW) & OPCODE_MASK == 0;
            matches!(it.kind, R_RISCV_HI20 | R_RISCV_PCREL_HI20 | R_RISCV_LO12_I)
                && RD.get(instruction) == GP
                && !loads_float
        };
        let mut pass = Pass {
            link: self,
            section,
            start,
            global_pointer,
            setting_gp: relocations.iter().filter(writes_gp).map(|it| it.symbol).collect(),
            reserve: 0,
            removed_auipc: FxHashMap::default(),
            needed_auipc: FxHashSet::default(),
            cuts: Vec::new(),
        };
        for relocation in relocations {
            match (relocation.form, relocation.kind) {
                (Form::Fixed | Form::Relaxable, R_RISCV_PCREL_LO12_I | R_RISCV_PCREL_LO12_S) => {
                    pass.follow_auipc(relocation)
                }
                (Form::Relaxable, _) => pass.shorten(relocation),
                _ => {}
            }
        }
        pass.cuts
    }

    fn trim_padding(&mut self, id: SectionId, start: u64, relocations: &mut [Relocation]) -> Result<Vec<Range<u32>>> {
        let (mut cuts, mut trimmed) = (Vec::new(), 0);
        for relocation in relocations.iter_mut().filter(|it| it.kind == R_RISCV_ALIGN) {
            let room = relocation.addend as u32;
            let alignment = (u64::from(room) + 1).next_power_of_two();
            let address = start.wrapping_add(self.sections[id].shifted(relocation.offset).into()).wrapping_sub(trimmed);
            let needed = (address.wrapping_neg() % alignment) as u32;
            if needed > room {
                self.exemptions.add_section(id);
                let place = format!("{}+{:#x}", self.describe(id), relocation.offset);
                return Err(Diagnostic::error(format!(
                    "{place}: aligning to {alignment} bytes takes {needed} bytes of padding, but there are only {room}"
                )));
            }
            relocation.form = Form::Padding(needed);
            cuts.push(relocation.offset + needed..relocation.offset + room);
            trimmed += u64::from(room - needed);
            self.sections[id].aligned = true;
        }
        Ok(cuts)
    }
}

impl Pass<'_, '_> {
    fn reference(&self, relocation: &Relocation) -> SymbolRef {
        SymbolRef { object: self.section.object, index: relocation.symbol as usize }
    }

    /// Gives the relocation a new form, of which `kept` bytes stay.
    fn change(&mut self, relocation: &mut Relocation, form: Form, kept: u32) {
        relocation.form = form;
        self.cuts.extend(relocation.width().map(|width| relocation.offset + kept..relocation.offset + width));
    }

    fn shorten(&mut self, relocation: &mut Relocation) {
        let is_call = matches!(relocation.kind, R_RISCV_CALL | R_RISCV_CALL_PLT);
        if !is_call && !matches!(relocation.kind, R_RISCV_PCREL_HI20..=R_RISCV_TPREL_ADD) {
            return;
        }
        let reference = self.reference(relocation);
        if self.link.exemptions.covers_symbol(reference) {
            return;
        }
        let (place, input) = match self.link.target(reference, relocation.addend) {
            Target::At { address, output, input } => (Place { address: address as i64, output }, input),
            Target::Undefined if !is_call && relocation.kind < R_RISCV_TPREL_HI20 && self.link.is_weak(reference) => {
                (Place { address: relocation.addend.into(), output: None }, None)
            }
            _ => return,
        };
        self.note_reserve(relocation);
        match relocation.kind {
            R_RISCV_CALL | R_RISCV_CALL_PLT => self.shorten_call(relocation, place),
            R_RISCV_HI20 if self.is_near(relocation, place) => self.change(relocation, Form::Removed, 0),
            R_RISCV_HI20 => self.compress_lui(relocation, place),
            R_RISCV_LO12_I | R_RISCV_LO12_S if self.is_near(relocation, place) => relocation.form = Form::Near,
            R_RISCV_PCREL_HI20 => {
                // Code and merged constants may yet move too far.
                let may_move = match input.map(|id| &self.link.sections[id]) {
                    Some(holder) => holder.properties.has(Properties::CODE) || holder.flags & SHF_MERGE != 0,
                    None => {
                        place.output.is_some_and(|id| self.link.layout.outputs[id].properties.has(Properties::CODE))
                    }
                };
                if !may_move && !self.needed_auipc.contains(&relocation.offset) && self.is_near(relocation, place) {
                    self.removed_auipc.insert(relocation.offset, *relocation);
                    self.change(relocation, Form::Removed, 0);
                }
            }
            _ if !IMM.holds(self.link.thread_offset(place.address as u64) as i64) => {}
            R_RISCV_TPREL_HI20 | R_RISCV_TPREL_ADD => self.change(relocation, Form::Removed, 0),
            R_RISCV_TPREL_LO12_I | R_RISCV_TPREL_LO12_S => relocation.form = Form::FromThreadPointer,
            _ => {}
        }
    }

    /// As in GNU ld, a global function leaves the figure as the relocation before it set it.
    fn note_reserve(&mut self, relocation: &Relocation) {
        let reference = self.reference(relocation);
        let global = self.link.symbol(reference).global;
        let definition = self.link.definition(reference).map(|it| self.link.symbol(it));
        let aliased = global.and_then(|id| self.link.globals[id].script?.alias_of).map(|it| self.link.symbol(it));
        if global.is_none() || aliased.or(definition).is_none_or(|symbol| symbol.kind != STT_FUNC) {
            let size = definition.map_or(0, |symbol| self.link.size_of(symbol));
            self.reserve = u32::try_from(relocation.addend).map_or(0, |addend| size.saturating_sub(addend)).into();
        }
    }

    /// How far padding could still move two places apart.
    fn margin(&self, from: Option<OutputId>, to: Option<OutputId>) -> i64 {
        let layout = &self.link.layout;
        from.filter(|_| from == to).map_or(layout.greatest_alignment, |shared| layout.outputs[shared].alignment) as i64
    }

    /// Whether one instruction reaches the place from `zero` or from `gp`.
    fn is_near(&self, relocation: &Relocation, place: Place) -> bool {
        IMM.holds(place.address)
            || self.global_pointer.is_some_and(|(id, gp)| {
                let distance = place.address.wrapping_sub(gp.address);
                let margin = self.margin(gp.output, place.output) + self.reserve;
                IMM.holds(distance.saturating_add(if distance < 0 { -margin } else { margin }))
                    && self.link.symbol(self.reference(relocation)).global != Some(id)
                    && !self.setting_gp.contains(&relocation.symbol)
            })
    }

    fn may_compress(&self) -> bool {
        self.link.objects[self.section.object].flags & EF_RISCV_RVC != 0
    }

    fn shorten_call(&mut self, relocation: &mut Relocation, place: Place) {
        let here = self.start.wrapping_add(self.section.shifted(relocation.offset).into());
        let mut distance = place.address.wrapping_sub(here as i64);
        if JUMP.holds(distance) {
            let margin = self.margin(self.section.output(), place.output);
            distance += if distance < 0 { -margin } else { margin };
        }
        let link_register = RD.get(word_at(&self.section.data, relocation.offset + 4));
        if self.may_compress() && C_JUMP.holds(distance) && matches!(link_register, ZERO | RA) {
            self.change(relocation, Form::CompressedJump, 2);
        } else if JUMP.holds(distance) {
            self.change(relocation, Form::Jump, 4);
        } else if IMM.holds(place.address) {
            self.change(relocation, Form::JumpNearZero, 4);
        }
    }

    fn compress_lui(&mut self, relocation: &mut Relocation, place: Place) {
        // Aligning a segment may move the target on by a page.
        const PAGE: i64 = 0x1000;
        let fits = |high: i64| high != 0 && C_UIMM.holds(high);
        // As in GNU ld, an address at the top of memory does not count as negative.
        let Ok(address) = i32::try_from(place.address) else { return };
        let (high, register) =
            (i64::from(high_part(address as u64) as i32), RD.get(word_at(&self.section.data, relocation.offset)));
        if self.may_compress() && fits(high) && fits(high + PAGE) && !matches!(register, ZERO | SP) {
            self.change(relocation, Form::CompressedLui, 2);
        }
    }

    /// A `%pcrel_lo` names the label of its `auipc`. If that is gone, it takes over the target.
    fn follow_auipc(&mut self, relocation: &mut Relocation) {
        if relocation.form == Form::Relaxable {
            self.note_reserve(relocation);
        }
        let label = self.link.symbol(self.reference(relocation)).value;
        match self.removed_auipc.get(&label) {
            Some(high) => {
                let addend = relocation.addend.wrapping_add(high.addend);
                *relocation = Relocation { symbol: high.symbol, addend, form: Form::Near, ..*relocation };
            }
            None if label > relocation.offset => _ = self.needed_auipc.insert(label),
            None => {}
        }
    }
}
