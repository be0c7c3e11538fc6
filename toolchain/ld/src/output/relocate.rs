//! Applies a section's relocations, by the formulas of the RISC-V psABI, in the form that relaxation gave them.

use std::borrow::Cow;

use elf::abi::*;
use tickrv_diagnostic::Result;

use super::problems::{Cause, Problem};
use crate::Link;
use crate::encoding::*;
use crate::input::relocation::{self, Form, R_RISCV_PLT32, R_RISCV_SET_ULEB128, R_RISCV_SUB_ULEB128, Relocation};
use crate::input::{Properties, Section, SectionId, SymbolRef};
use crate::layout::{GLOBAL_POINTER, Target};

/// What the psABI subtracts from offsets into a module's thread-local block.
const DTP_BIAS: u64 = 0x800;

struct Patcher<'l, 'a> {
    link: &'l Link<'a>,
    section: &'l Section<'a>,
    relocations: &'l [Relocation],
    start: u64,
    global_pointer: Option<u64>,
    /// The first half of a ULEB128 difference.
    minuend: u64,
}

impl Link<'_> {
    pub(crate) fn is_weak(&self, reference: SymbolRef) -> bool {
        self.symbol(reference).binding == STB_WEAK
    }

    /// `bytes` are what is left of the section.
    pub(super) fn relocate(&self, id: SectionId, bytes: &mut [u8], problems: &mut Vec<Problem>) -> Result<()> {
        let section = &self.sections[id];
        let object = &self.objects[section.object];
        let relocations = match section.properties.has(Properties::ALLOCATED) {
            _ if self.options.relocatable => Cow::default(),
            true => Cow::Borrowed(&section.relocations[..]),
            false => {
                relocation::read(section, object.symbols.len()).map_err(|it| it.in_file(object.to_string()))?.into()
            }
        };
        let start = self.section_address(id).unwrap_or(0);
        let global_pointer = self.named_target(GLOBAL_POINTER).address();
        let mut patcher = Patcher { link: self, section, relocations: &relocations, start, global_pointer, minuend: 0 };
        for relocation in relocations.iter().filter(|it| it.form != Form::Removed) {
            let offset = section.shifted(relocation.offset);
            let place = bytes.get_mut(offset as usize..).unwrap_or_default();
            if let Err(cause) = patcher.apply(relocation, start + u64::from(offset), place) {
                problems.push(Problem { section: id, relocation: *relocation, cause });
            }
        }
        for link in &section.cie_pointers {
            let (field, (holder, record)) = (section.shifted(link.field), link.to);
            let common = self.section_address(holder).unwrap_or(0) + u64::from(self.sections[holder].shifted(record));
            let distance = (start + u64::from(field)).wrapping_sub(common);
            update::<4>(bytes.get_mut(field as usize..).unwrap_or_default(), |_| distance);
        }
        Ok(())
    }
}

/// Changes the little-endian number in the first `N` bytes. They are missing only in a damaged object.
#[inline]
fn update<const N: usize>(place: &mut [u8], change: impl FnOnce(u64) -> u64) {
    if let Some(bytes) = place.first_chunk_mut::<N>() {
        let mut wide = [0; 8];
        wide[..N].copy_from_slice(bytes);
        bytes.copy_from_slice(&change(u64::from_le_bytes(wide)).to_le_bytes()[..N]);
    }
}

#[inline]
fn edit<const N: usize>(place: &mut [u8], change: impl FnOnce(u32) -> u32) {
    update::<N>(place, |instruction| change(instruction as u32).into());
}

/// `value`, if the field holds it. Addresses wrap around, as the program counter does.
fn checked(field: &'static Field, value: u64) -> Result<u32, Cause> {
    let value = i64::from(value as i32);
    if field.holds(value) { Ok(value as u32) } else { Err(Cause::OutOfRange { value, field }) }
}

/// The immediate of a load, a store or an `addi`.
fn low_field(kind: u32) -> &'static Field {
    if matches!(kind, R_RISCV_LO12_S | R_RISCV_PCREL_LO12_S | R_RISCV_TPREL_LO12_S) { &SIMM } else { &IMM }
}

impl Patcher<'_, '_> {
    fn reference(&self, relocation: &Relocation) -> SymbolRef {
        SymbolRef { object: self.section.object, index: relocation.symbol as usize }
    }

    /// The symbol plus the addend.
    #[inline]
    fn value(&self, relocation: &Relocation) -> Result<u64, Cause> {
        let reference = self.reference(relocation);
        match self.link.target(reference, relocation.addend) {
            Target::At { address, .. } => Ok(address),
            Target::Undefined if self.link.is_weak(reference) || self.link.may_be_undefined(reference) => {
                Ok(relocation.addend as u64)
            }
            Target::Undefined => Err(Cause::Undefined),
            Target::Removed { section, .. } => Err(Cause::Removed(section)),
        }
    }

    #[inline]
    fn apply(&mut self, relocation: &Relocation, here: u64, place: &mut [u8]) -> Result<(), Cause> {
        let value = match self.value(relocation) {
            Err(Cause::Removed(_)) if self.section.may_describe_removed() => {
                self.clear(relocation, place);
                return Ok(());
            }
            value => value?,
        };
        match relocation.form {
            Form::Fixed | Form::Relaxable => self.as_written(relocation, value, here, place),
            _ => self.as_relaxed(relocation, value, here, place),
        }
    }

    fn clear(&self, relocation: &Relocation, place: &mut [u8]) {
        match relocation.kind {
            R_RISCV_SET6 | R_RISCV_SUB6 => update::<1>(place, |byte| byte & !0x3f),
            R_RISCV_SET_ULEB128 | R_RISCV_SUB_ULEB128 => _ = set_uleb128(place, 0),
            // In these lists a pair of zeros is the end, and a pair of ones an empty range.
            R_RISCV_32 if matches!(self.section.name, ".debug_ranges" | ".debug_loc") => update::<4>(place, |_| 1),
            _ => place.iter_mut().take(relocation.width().unwrap_or(0) as usize).for_each(|byte| *byte = 0),
        }
    }

    #[inline]
    fn as_written(&mut self, relocation: &Relocation, value: u64, here: u64, place: &mut [u8]) -> Result<(), Cause> {
        let distance = value.wrapping_sub(here);
        let (add, subtract) = (|old: u64| old.wrapping_add(value), |old: u64| old.wrapping_sub(value));
        match relocation.kind {
            R_RISCV_32 | R_RISCV_SET32 => update::<4>(place, |_| value),
            R_RISCV_64 => update::<8>(place, |_| value),
            R_RISCV_SET16 => update::<2>(place, |_| value),
            R_RISCV_SET8 => update::<1>(place, |_| value),
            R_RISCV_SET6 => update::<1>(place, |old| old & !0x3f | value & 0x3f),
            R_RISCV_ADD8 => update::<1>(place, add),
            R_RISCV_ADD16 => update::<2>(place, add),
            R_RISCV_ADD32 => update::<4>(place, add),
            R_RISCV_ADD64 => update::<8>(place, add),
            R_RISCV_SUB6 => update::<1>(place, |old| old & !0x3f | subtract(old) & 0x3f),
            R_RISCV_SUB8 => update::<1>(place, subtract),
            R_RISCV_SUB16 => update::<2>(place, subtract),
            R_RISCV_SUB32 => update::<4>(place, subtract),
            R_RISCV_SUB64 => update::<8>(place, subtract),
            R_RISCV_SET_ULEB128 => self.minuend = value,
            R_RISCV_SUB_ULEB128 => set_uleb128(place, subtract(self.minuend))?,
            R_RISCV_32_PCREL | R_RISCV_PLT32 => update::<4>(place, |_| distance),
            R_RISCV_TLS_TPREL32 => update::<4>(place, |_| self.link.thread_offset(value)),
            R_RISCV_TLS_DTPREL32 => update::<4>(place, |_| self.link.thread_offset(value).wrapping_sub(DTP_BIAS)),
            R_RISCV_BRANCH => set::<4>(place, &BRANCH, checked(&BRANCH, distance)?),
            R_RISCV_JAL => set::<4>(place, &JUMP, checked(&JUMP, distance)?),
            R_RISCV_RVC_BRANCH => set::<2>(place, &C_BRANCH, checked(&C_BRANCH, distance)?),
            R_RISCV_RVC_JUMP => set::<2>(place, &C_JUMP, checked(&C_JUMP, distance)?),
            R_RISCV_RVC_LUI => compressed_lui(place, value)?,
            R_RISCV_CALL | R_RISCV_CALL_PLT => {
                // A call of an undefined weak symbol goes to address 0 from anywhere.
                let reference = self.reference(relocation);
                let is_absent =
                    matches!(self.link.target(reference, 0), Target::Undefined) && self.link.is_weak(reference);
                let distance = if is_absent { value } else { distance };
                set::<4>(place, &UIMM, high_part(distance));
                let jump = place.get_mut(4..).unwrap_or_default();
                edit::<4>(jump, |jalr| IMM.set(if is_absent { RS1.set(jalr, ZERO) } else { jalr }, distance as u32));
            }
            R_RISCV_HI20 => set::<4>(place, &UIMM, high_part(value)),
            R_RISCV_TPREL_HI20 => set::<4>(place, &UIMM, high_part(self.link.thread_offset(value))),
            R_RISCV_GOT_HI20..=R_RISCV_PCREL_HI20 => {
                set::<4>(place, &UIMM, high_part(self.auipc_distance(relocation)?))
            }
            R_RISCV_LO12_I | R_RISCV_LO12_S => set::<4>(place, low_field(relocation.kind), value as u32),
            R_RISCV_TPREL_LO12_I | R_RISCV_TPREL_LO12_S => {
                set::<4>(place, low_field(relocation.kind), self.link.thread_offset(value) as u32);
            }
            R_RISCV_PCREL_LO12_I | R_RISCV_PCREL_LO12_S => {
                let Some(distance) = self.paired_distance(relocation)? else { return Ok(()) };
                set::<4>(place, low_field(relocation.kind), distance as u32);
            }
            _ => {}
        }
        Ok(())
    }

    fn auipc_distance(&self, relocation: &Relocation) -> Result<u64, Cause> {
        let target = match relocation.kind {
            R_RISCV_PCREL_HI20 => self.value(relocation)?,
            _ if relocation.addend != 0 => {
                return Err(Cause::Other("a reference through the GOT cannot have an addend"));
            }
            _ => {
                self.link.got_slot(self.section.object, relocation).ok_or(Cause::Other("the script discards `.got`"))?
            }
        };
        Ok(target.wrapping_sub(self.start + u64::from(self.section.shifted(relocation.offset))))
    }

    /// The distance that the `auipc` of a `%pcrel_lo` began. None if that has failed, and so been reported.
    fn paired_distance(&self, low: &Relocation) -> Result<Option<u64>, Cause> {
        let label = self.link.symbol(self.reference(low)).value;
        let at_label = self.relocations[self.relocations.partition_point(|it| it.offset < label)..].iter();
        let is_auipc =
            |it: &&Relocation| matches!(it.kind, R_RISCV_GOT_HI20..=R_RISCV_PCREL_HI20) && it.form != Form::Removed;
        let auipc = at_label.take_while(|it| it.offset == label).find(is_auipc);
        let is_here = self
            .link
            .section_of(self.reference(low))
            .is_some_and(|id| std::ptr::eq(&self.link.sections[id], self.section));
        let auipc = auipc.filter(|_| is_here).ok_or(Cause::Other("`%pcrel_lo` names no label of a `%pcrel_hi`"))?;
        let Ok(distance) = self.auipc_distance(auipc) else { return Ok(None) };
        let with_addend = distance.wrapping_add(low.addend as u64);
        if high_part(with_addend) != high_part(distance) {
            return Err(Cause::Other("the addend of `%pcrel_lo` takes it out of reach of its `%pcrel_hi`"));
        }
        Ok(Some(with_addend))
    }

    fn as_relaxed(&self, relocation: &Relocation, value: u64, here: u64, place: &mut [u8]) -> Result<(), Cause> {
        let distance = value.wrapping_sub(here);
        let link_register = || RD.get(word_at(&self.section.data, relocation.offset + 4));
        let mut from_register = |base: u32, offset: u64| {
            let field = low_field(relocation.kind);
            checked(field, offset).map(|offset| edit::<4>(place, |it| field.set(RS1.set(it, base), offset)))
        };
        match relocation.form {
            Form::FromThreadPointer => from_register(TP, self.link.thread_offset(value))?,
            Form::Near => match self.global_pointer.filter(|_| !IMM.holds(value as i64)) {
                Some(gp) => from_register(GP, value.wrapping_sub(gp))?,
                None => from_register(ZERO, value)?,
            },
            Form::Jump => {
                checked(&JUMP, distance).map(|to| edit::<4>(place, |_| JUMP.set(RD.set(JAL, link_register()), to)))?
            }
            Form::JumpNearZero => {
                checked(&IMM, value).map(|to| edit::<4>(place, |_| IMM.set(RD.set(JALR, link_register()), to)))?
            }
            Form::CompressedJump => {
                let opcode = if link_register() == ZERO { C_J } else { C_JAL };
                checked(&C_JUMP, distance).map(|to| edit::<2>(place, |_| C_JUMP.set(opcode, to)))?;
            }
            Form::CompressedLui => compressed_lui(place, value)?,
            // Padding that was not trimmed stays as the assembler wrote it.
            Form::Padding(size) if size != relocation.addend as u32 => {
                for nop in place.get_mut(..size as usize).unwrap_or_default().chunks_mut(4) {
                    nop.copy_from_slice(&if nop.len() == 4 { ADDI } else { C_ADDI }.to_le_bytes()[..nop.len()]);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

#[inline]
fn set<const N: usize>(place: &mut [u8], field: &Field, value: u32) {
    edit::<N>(place, |instruction| field.set(instruction, value));
}

/// `c.lui` cannot load zero, but `c.li` can.
fn compressed_lui(place: &mut [u8], value: u64) -> Result<(), Cause> {
    let upper = checked(&C_UIMM, high_part(value).into())?;
    edit::<2>(place, |old| C_UIMM.set(RD.set(if upper == 0 { C_LI } else { C_LUI }, RD.get(old)), upper));
    Ok(())
}

/// Keeps the number of bytes that the assembler chose.
fn set_uleb128(place: &mut [u8], mut value: u64) -> Result<(), Cause> {
    for byte in place.iter_mut().take(10) {
        let continues = *byte & 0x80;
        *byte = continues | value as u8 & 0x7f;
        value >>= 7;
        if continues == 0 {
            break;
        }
    }
    if value == 0 { Ok(()) } else { Err(Cause::Other("a ULEB128 difference does not fit its bytes")) }
}
