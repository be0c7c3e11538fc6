//! Writes out each section, and turns its fixups into bytes or relocations.

use std::ops::Range;

use object::elf::{self, RelocationType};
use tickrv_isa::{Operand, length_of};

use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::{Distances, Fill, Fixup, FixupKind, Fragment, Variable};
use crate::source::Origin;
use crate::symbols::{Definition, SymbolId};

/// For data of 1, 2, 4 and 8 bytes.
const DIFFERENCES: [[RelocationType; 2]; 4] = [
    [elf::R_RISCV_ADD8, elf::R_RISCV_SUB8],
    [elf::R_RISCV_ADD16, elf::R_RISCV_SUB16],
    [elf::R_RISCV_ADD32, elf::R_RISCV_SUB32],
    [elf::R_RISCV_ADD64, elf::R_RISCV_SUB64],
];

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationType,
    pub symbol: Option<SymbolId>,
    pub addend: i32,
}

/// A finished section.
#[derive(Default)]
pub struct Image {
    section: usize,
    pub size: u32,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Stretches whose length has been written into an instruction, with no relocation to correct it.
    pinned: Vec<(Range<u32>, Origin)>,
}

impl Image {
    fn relocate(&mut self, offset: u32, kind: RelocationType, symbol: Option<SymbolId>, addend: i64) {
        self.relocations.push(Relocation { offset, kind, symbol, addend: addend as i32 });
    }

    fn relocate_difference(&mut self, offset: u32, [add, subtract]: [RelocationType; 2], value: Value) {
        self.relocate(offset, add, value.plus, value.offset);
        self.relocate(offset, subtract, value.minus, 0);
    }

    fn set_bits(&mut self, offset: u32, bits: u32) {
        let instruction = &mut self.bytes[offset as usize..];
        let length = length_of(instruction[0].into()).into();
        instruction.iter_mut().zip(bits.to_le_bytes()).take(length).for_each(|(byte, bits)| *byte |= bits);
    }

    fn fill(&mut self, pattern: &[u8], size: u32) {
        self.bytes.extend(pattern.iter().cycle().take(size as usize));
    }
}

impl Assembler<'_> {
    pub(super) fn images(&mut self) -> Vec<Image> {
        let mut images: Vec<Image> = (0..self.sections.all.len()).map(|section| self.image(section)).collect();
        for (place, fixup) in std::mem::take(&mut self.placed_fixups) {
            let outcome = self.symbols.flatten(place, &self.sections, Distances::AsWritten).and_then(|place| {
                let label = place.plus.and_then(|symbol| self.symbols[symbol].position());
                let label = label.filter(|_| place.minus.is_none()).ok_or("the place is not in any section")?;
                let image = &mut images[self.sections.index_of(label)];
                let offset = u32::try_from(place.offset.saturating_add(self.sections.address(label).into())).ok();
                let offset = offset.filter(|&offset| offset <= image.size).ok_or("the place is outside its section")?;
                self.apply(image, offset, &fixup.kind, fixup.value, fixup.origin)
            });
            self.check(outcome, fixup.origin);
        }
        for image in &mut images {
            image.relocations.sort_by_key(|relocation| relocation.offset);
            self.keep_pinned(image);
        }
        images
    }

    fn image(&mut self, section: usize) -> Image {
        let mut image = Image { section, ..Image::default() };
        let has_bytes = self.sections.all[section].has_bytes();
        for index in self.sections.all[section].subsections.values().map(|&index| index as usize).collect::<Vec<_>>() {
            let subsection = &mut self.sections.subsections[index];
            let (bytes, fixups) = (std::mem::take(&mut subsection.bytes), std::mem::take(&mut subsection.fixups));
            let (fragments, end) = (std::mem::take(&mut subsection.fragments), subsection.end);
            image.size = self.sections.address(end);
            image.bytes.reserve(if has_bytes { image.size as usize - image.bytes.len() } else { 0 });
            let mut copied = 0;
            for (number, fragment) in fragments.iter().enumerate() {
                let shifts = &self.sections.subsections[index].shifts[number..];
                let range = shifts[0] + fragment.offset..shifts[1] + fragment.offset;
                if has_bytes {
                    image.bytes.extend_from_slice(&bytes[copied..fragment.offset as usize]);
                    copied = fragment.offset as usize;
                }
                let outcome = self.write_fragment(&mut image, fragment, range.clone());
                self.check(outcome, fragment.origin);
                image.bytes.resize(if has_bytes { range.end as usize } else { 0 }, 0);
            }
            image.bytes.extend_from_slice(&bytes[copied..]);
            for Fixup { position, kind, value, origin } in fixups {
                let outcome = match has_bytes {
                    true => self.apply(&mut image, self.sections.address(position), &kind, value, origin),
                    false => self.sections.all[section].refuse_bytes(),
                };
                self.check(outcome, origin);
            }
        }
        image
    }

    fn write_fragment(&mut self, image: &mut Image, fragment: &Fragment, range: Range<u32>) -> Fallible {
        let (section, size) = (&self.sections.all[image.section], range.end - range.start);
        let word;
        let pattern: &[u8] = match &fragment.variable {
            Variable::Advance { target, fill } => {
                self.advance(*target, image.section, range.start)?;
                std::slice::from_ref(fill)
            }
            Variable::Space { count, pattern } => self.space_size(*count, pattern.len()).map(|_| pattern)?,
            Variable::Align { fill: Fill::Pattern { value, width }, .. } => {
                word = value.to_le_bytes();
                if size % u32::from(*width) != 0 {
                    return Err(format!("{size} bytes of padding are not a whole number of {width}-byte fills"));
                }
                &word[..usize::from(*width)]
            }
            _ if !section.has_bytes() => return section.refuse_bytes(),
            Variable::Align { fill: Fill::Nops, .. } => {
                self.forms.nops(size).iter().for_each(|(nop, times)| image.fill(nop, times * nop.len() as u32));
                return Ok(());
            }
            Variable::Branch(branch) => {
                let (relocation, length) = branch.write(size, self.forms, &mut image.bytes);
                return self.apply_to_operand(image, range.end - length, relocation, false, branch.target);
            }
            Variable::Leb128 { value, signed } => return self.write_leb128(image, *value, *signed, range),
        };
        if section.has_bytes() {
            image.fill(pattern, size);
        } else if size > 0 && pattern.iter().any(|&byte| byte != 0) {
            return section.refuse_bytes();
        }
        Ok(())
    }

    fn write_leb128(&self, image: &mut Image, value: Value, signed: bool, range: Range<u32>) -> Fallible {
        const MORE: u8 = 0x80;
        let encoded = self.leb128_of(value, signed)?;
        image.bytes.extend_from_slice(encoded.bytes());
        // Layout may have kept it longer than it now needs to be.
        while image.bytes.len() < range.end as usize {
            let last = image.bytes.len() - 1;
            image.bytes[last] |= MORE;
            image.bytes.push(if signed && image.bytes[last] & MORE >> 1 != 0 { !MORE } else { 0 });
        }
        let labels = [value.minus, value.plus].map(|symbol| self.symbols[symbol?].position());
        if let [Some(from), Some(to)] = labels
            && self.sections.distance(from, to, Distances::Final).is_none()
            && self.sections.all[self.sections.index_of(from)].relaxes
        {
            if signed {
                return Err(
                    "the linker may change this distance, and no relocation can correct a `.sleb128`".to_owned()
                );
            }
            image.relocate_difference(range.start, [elf::R_RISCV_SET_ULEB128, elf::R_RISCV_SUB_ULEB128], value);
        }
        Ok(())
    }

    /// `value` in terms of the symbols that a relocation should name. A distance within code stays a difference,
    /// since the linker may shorten it, and so does one from or to a weak symbol.
    fn relocatable(&self, value: Value) -> Fallible<Value> {
        let side = |symbol: Option<SymbolId>| {
            let Some(id) = symbol else { return Ok(Value::default()) };
            let flat = self.symbols.flatten(Value::symbol(id), &self.sections, Distances::AsWritten)?;
            let in_section =
                flat.minus.is_none() && flat.plus.is_some_and(|base| self.symbols[base].position().is_some());
            let symbol = &self.symbols[id];
            let stands = symbol.name.is_some() && !symbol.superseded && in_section || symbol.is_weak();
            Fallible::Ok(if stands { Value::symbol(id) } else { flat })
        };
        let (plus, minus) = (side(value.plus)?, side(value.minus)?);
        let kept = plus.sum(minus.negated()).and_then(|sum| sum.sum(Value::number(value.offset)));
        match kept {
            Some(kept) if kept.minus.is_none() => Ok(kept),
            Some(kept)
                if kept.plus != kept.minus && [kept.plus, kept.minus].into_iter().any(|it| self.may_move(it)) =>
            {
                Ok(kept)
            }
            _ => self.symbols.flatten(value, &self.sections, Distances::AsWritten),
        }
    }

    fn may_move(&self, symbol: Option<SymbolId>) -> bool {
        symbol.is_some_and(|symbol| {
            self.symbols[symbol].is_weak() || self.place_of(symbol).0.is_some_and(|it| self.sections.all[it].is_code())
        })
    }

    /// A symbol's section and its offset there. An undefined one counts as 0.
    pub(super) fn place_of(&self, symbol: SymbolId) -> (Option<usize>, u32) {
        let flat = match self.symbols[symbol].definition {
            Definition::Equal(_) => self.symbols.flatten(Value::symbol(symbol), &self.sections, Distances::AsWritten),
            _ => Ok(Value::symbol(symbol)),
        };
        let flat = flat.unwrap_or_default();
        let label = flat.plus.and_then(|base| self.symbols[base].position());
        let base = label.map_or(0, |label| self.sections.address(label));
        (label.map(|label| self.sections.index_of(label)), base.wrapping_add(flat.offset as u32))
    }

    /// As [`Self::relocatable`], for a relocation that takes one symbol.
    fn address_value(&self, value: Value) -> Fallible<Value> {
        let mut value = self.relocatable(value)?;
        if value.minus.is_some() {
            value = Value::number(self.demand(value, Distances::Final)?);
        }
        Ok(value)
    }

    fn apply(&mut self, image: &mut Image, offset: u32, kind: &FixupKind, value: Value, origin: Origin) -> Fallible {
        match *kind {
            FixupKind::Data(size) => {
                let value = self.relocatable(value)?;
                match (value.plus, value.minus, size) {
                    (None, None, _) => {
                        self.warn_if_cut(value.offset, size, origin);
                        let size = usize::from(size);
                        image.bytes[offset as usize..][..size].copy_from_slice(&value.offset.to_le_bytes()[..size]);
                    }
                    (_, Some(_), _) => image.relocate_difference(offset, DIFFERENCES[size.ilog2() as usize], value),
                    (_, _, 4) => image.relocate(offset, elf::R_RISCV_32, value.plus, value.offset),
                    (_, _, 8) => image.relocate(offset, elf::R_RISCV_64, value.plus, value.offset),
                    (Some(symbol), ..) => {
                        let name = self.symbols[symbol].shown();
                        return Err(format!("`{name}` is an address, which does not fit in {} bits", 8 * size));
                    }
                }
                Ok(())
            }
            FixupKind::Operand(relocation, relax) => self.apply_to_operand(image, offset, relocation, relax, value),
            FixupKind::Distance(ref operand) => self.apply_distance(image, offset, operand, value, origin),
            FixupKind::Raw(relocation) => {
                self.address_value(value).map(|value| image.relocate(offset, relocation, value.plus, value.offset))
            }
        }
    }

    fn apply_to_operand(
        &self,
        image: &mut Image,
        offset: u32,
        kind: RelocationType,
        relax: bool,
        value: Value,
    ) -> Fallible {
        use elf::*;
        let value = self.address_value(value)?;
        // The linker replaces these bits. They are filled in so that the object disassembles readably.
        let shown = match (kind, value.plus) {
            (R_RISCV_HI20 | R_RISCV_LO12_I | R_RISCV_LO12_S, _) => Some(value.offset as u32),
            (_, Some(symbol)) => Some(self.place_of(symbol).1.wrapping_add(value.offset as u32).wrapping_sub(offset)),
            _ => None,
        };
        if let Some(bits) = shown.and_then(|shown| self.forms.relocated_bits(kind, shown)) {
            image.set_bits(offset, bits);
        }
        let relax = match (kind, value.plus) {
            (R_RISCV_HI20 | R_RISCV_LO12_I | R_RISCV_LO12_S, None) => return Ok(()),
            (R_RISCV_PCREL_LO12_I | R_RISCV_PCREL_LO12_S, None) => {
                return Err("`%pcrel_lo` takes the label of an `auipc`".to_owned());
            }
            // As in GNU as, these also heed the setting that the file ends with.
            (R_RISCV_PCREL_HI20 | R_RISCV_PCREL_LO12_I | R_RISCV_PCREL_LO12_S, Some(_)) => relax && self.mode.relax,
            (R_RISCV_HI20 | R_RISCV_LO12_I | R_RISCV_LO12_S | R_RISCV_CALL_PLT, Some(_)) => relax,
            (R_RISCV_TPREL_HI20 | R_RISCV_TPREL_LO12_I | R_RISCV_TPREL_LO12_S | R_RISCV_TPREL_ADD, Some(_)) => relax,
            _ => false,
        };
        image.relocate(offset, kind, value.plus, value.offset);
        if relax {
            image.relocate(offset, R_RISCV_RELAX, None, value.offset);
        }
        Ok(())
    }

    fn apply_distance(
        &self,
        image: &mut Image,
        offset: u32,
        operand: &Operand,
        target: Value,
        origin: Origin,
    ) -> Fallible {
        let (label, beyond) = self.local_target(target, image.section).ok_or(
            "no relocation has this operand's layout, so its target must be a label of this section that is not weak",
        )?;
        let goal = self.sections.address(label).wrapping_add(beyond as u32);
        let distance = goal.wrapping_sub(offset);
        let bits = operand.insert(distance).ok_or_else(|| {
            format!("the distance {}", crate::instruction::out_of_range(operand, (distance as i32).into()))
        })?;
        image.set_bits(offset, bits);
        image.pinned.push((offset.min(goal)..offset.max(goal), origin));
        Ok(())
    }

    /// Forbids the linker to shorten anything within a pinned stretch. Its relocations are in order.
    fn keep_pinned(&mut self, image: &mut Image) {
        image.pinned.sort_by_key(|(range, _)| range.start);
        let mut done = 0;
        for (range, origin) in std::mem::take(&mut image.pinned) {
            let [start, end] =
                [range.start, range.end].map(|at| image.relocations.partition_point(|it| it.offset < at));
            for relocation in image.relocations.iter_mut().take(end).skip(start.max(done)) {
                match relocation.kind {
                    elf::R_RISCV_RELAX => relocation.kind = elf::R_RISCV_NONE,
                    elf::R_RISCV_ALIGN => {
                        let message = "the linker may change the alignment padding between this and its target";
                        self.fail(format!("{message}; put that under `.option norelax`"), origin);
                    }
                    _ => {}
                }
            }
            done = done.max(end);
        }
    }
}
