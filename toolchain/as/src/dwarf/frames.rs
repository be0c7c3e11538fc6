//! Writes `.eh_frame` and `.debug_frame`. Frames that begin alike share a common information entry (CIE).

use gimli::*;
use object::elf;
use tickrv_isa::register;

use super::Encode;
use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::{FixupKind, Position};
use crate::source::Origin;
use crate::symbols::SymbolId;

pub const DATA_ALIGNMENT: i64 = -4;
const CIE_VERSION: u8 = 3;
/// How many of the latest CIEs a frame is compared with, which keeps the time linear.
const CIES_TRIED: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pointer {
    pub encoding: DwEhPe,
    pub value: Value,
}

pub struct Step {
    pub position: Position,
    pub bytes: Vec<u8>,
    /// Whether it may stand in a CIE.
    pub can_be_shared: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Common {
    pub return_column: u32,
    pub is_signal: bool,
    pub personality: Option<Pointer>,
}

pub struct Frame {
    pub start: Position,
    pub end: Position,
    pub origin: Origin,
    pub common: Common,
    pub language_data: Option<Pointer>,
    pub steps: Vec<Step>,
    /// The distance from its register to the frame's address, and what that was at each `.cfi_remember_state`.
    pub offset: i64,
    pub encoding_cache: Vec<i64>,
}

impl Frame {
    /// Unless it is `simple`, it starts out with `sp` as the frame's address.
    pub fn new(start: Position, origin: Origin, simple: bool) -> Self {
        let first = Step { position: start, bytes: vec![DW_CFA_def_cfa_register.0, register::SP], can_be_shared: true };
        let common = Common { return_column: register::RA.into(), is_signal: false, personality: None };
        let steps = (!simple).then_some(first).into_iter().collect();
        Self { start, end: start, origin, common, language_data: None, steps, offset: 0, encoding_cache: Vec::new() }
    }

    fn shared_steps(&self) -> usize {
        self.steps.iter().take_while(|step| step.can_be_shared && step.position == self.start).count()
    }

    fn cie(&self, for_unwinder: bool) -> Cie {
        let personality = self.common.personality.filter(|_| for_unwinder);
        Cie {
            common: Common { personality, ..self.common },
            language_encoding: self.language_data.filter(|_| for_unwinder).map(|pointer| pointer.encoding),
            steps: self.steps[..self.shared_steps()].iter().flat_map(|step| &step.bytes).copied().collect(),
        }
    }
}

#[derive(PartialEq, Eq)]
struct Cie {
    common: Common,
    language_encoding: Option<DwEhPe>,
    steps: Vec<u8>,
}

#[derive(Default)]
pub struct Frames {
    pub(super) open: Option<Frame>,
    pub(super) closed: Vec<Frame>,
    pub(super) for_debugger: bool,
    pub(super) not_for_unwinder: bool,
}

impl Assembler<'_> {
    pub fn write_frames(&mut self) -> Fallible {
        let Frames { open, closed, for_debugger, not_for_unwinder } = std::mem::take(&mut self.frames);
        if let Some(frame) = open {
            self.fail("this has no `.cfi_endproc`".to_owned(), frame.origin);
        }
        for (name, flags, wanted) in [(".eh_frame", "a", !not_for_unwinder), (".debug_frame", "", for_debugger)] {
            if wanted && !closed.is_empty() {
                let section = self.section_named(name, flags)?;
                self.in_section(section, 0, |this| this.write_frame_section(&closed, name == ".eh_frame"))?;
            }
        }
        Ok(())
    }

    fn write_frame_section(&mut self, frames: &[Frame], for_unwinder: bool) -> Fallible {
        self.align(4, None, u32::MAX)?;
        let mut written: Vec<(Cie, SymbolId)> = Vec::new();
        for frame in frames {
            let cie = frame.cie(for_unwinder);
            let label = match written.iter().rev().take(CIES_TRIED).find(|(known, _)| *known == cie) {
                Some(&(_, label)) => label,
                None => {
                    let label = self.label_here();
                    self.frame_entry(|this| this.write_cie(&cie, for_unwinder))?;
                    written.push((cie, label));
                    label
                }
            };
            self.frame_entry(|this| this.write_fde(frame, label, for_unwinder))?;
        }
        Ok(())
    }

    /// Zeros, which are `DW_CFA_nop`, pad it to whole words.
    fn frame_entry(&mut self, fill: impl FnOnce(&mut Self) -> Fallible) -> Fallible {
        self.with_length(|this| fill(this).and_then(|()| this.align(4, None, u32::MAX)))
    }

    fn write_cie(&mut self, cie: &Cie, for_unwinder: bool) -> Fallible {
        let Common { return_column, is_signal, personality } = cie.common;
        let mut bytes = if for_unwinder { 0 } else { u32::MAX }.to_le_bytes().to_vec();
        bytes.push(CIE_VERSION);
        let features = [for_unwinder, personality.is_some(), cie.language_encoding.is_some(), for_unwinder, is_signal];
        bytes.extend(b"zPLRS".iter().zip(features).filter_map(|(letter, present)| present.then_some(letter)));
        // The end of that string, and the unit of addresses.
        bytes.extend([0, 1]);
        bytes.signed(DATA_ALIGNMENT);
        bytes.unsigned(return_column);
        if for_unwinder {
            bytes.push(1 + 5 * u8::from(personality.is_some()) + u8::from(cie.language_encoding.is_some()));
            if let Some(pointer) = personality {
                bytes.push(pointer.encoding.0);
                self.flush_with_pointer(&mut bytes, pointer)?;
            }
            bytes.extend(cie.language_encoding.map(|encoding| encoding.0));
            bytes.push((DW_EH_PE_pcrel | DW_EH_PE_sdata4).0);
        }
        bytes.extend(&cie.steps);
        self.data(&bytes)
    }

    fn write_fde(&mut self, frame: &Frame, cie: SymbolId, for_unwinder: bool) -> Fallible {
        let (start, end) = (self.label_at(frame.start), self.label_at(frame.end));
        let (reference, encoding) = match for_unwinder {
            true => (Value::difference(self.label_here(), cie), DW_EH_PE_pcrel),
            false => (Value::symbol(cie), DW_EH_PE_absptr),
        };
        let mut bytes = Vec::new();
        self.datum(reference, 4)?;
        self.flush_with_pointer(&mut bytes, Pointer { encoding, value: Value::symbol(start) })?;
        self.datum(Value::difference(end, start), 4)?;
        if for_unwinder {
            bytes.push(4 * u8::from(frame.language_data.is_some()));
            frame.language_data.map(|pointer| self.flush_with_pointer(&mut bytes, pointer)).transpose()?;
        }
        let mut position = frame.start;
        for step in &frame.steps[frame.shared_steps()..] {
            self.advance_frame(&mut bytes, position, step.position)?;
            position = step.position;
            bytes.extend(&step.bytes);
        }
        self.data(&bytes)
    }

    fn flush_with_pointer(&mut self, bytes: &mut Vec<u8>, pointer: Pointer) -> Fallible {
        if pointer.encoding.application() != DW_EH_PE_pcrel {
            return self.flush_with(bytes, pointer.value, 4);
        }
        self.data(&std::mem::take(bytes))?;
        self.sections.add_fixup(FixupKind::Raw(elf::R_RISCV_32_PCREL), pointer.value, self.input.origin);
        self.data(&[0; 4])
    }

    fn advance_frame(&mut self, bytes: &mut Vec<u8>, from: Position, to: Position) -> Fallible {
        let distance = self.sections.address(to).checked_sub(self.sections.address(from));
        let distance = distance.ok_or("a frame's directives must come in the order of their addresses")?;
        let (opcode, size, relocations) = match distance {
            0 => return Ok(()),
            1..0x40 => (DwCfa(DW_CFA_advance_loc.0 | distance as u8), 0, [elf::R_RISCV_SET6, elf::R_RISCV_SUB6]),
            0x40..0x100 => (DW_CFA_advance_loc1, 1, [elf::R_RISCV_SET8, elf::R_RISCV_SUB8]),
            0x100..0x10000 => (DW_CFA_advance_loc2, 2, [elf::R_RISCV_SET16, elf::R_RISCV_SUB16]),
            _ => (DW_CFA_advance_loc4, 4, [elf::R_RISCV_SET32, elf::R_RISCV_SUB32]),
        };
        bytes.push(opcode.0);
        if !from.in_run_with(to) {
            // The relocations apply to the operand, or to the opcode if that holds the distance.
            let before = bytes.len() - usize::from(size == 0);
            self.data(bytes.drain(..before).as_slice())?;
            for (relocation, position) in relocations.into_iter().zip([to, from]) {
                let label = self.label_at(position);
                self.sections.add_fixup(FixupKind::Raw(relocation), Value::symbol(label), self.input.origin);
            }
        }
        bytes.extend(&distance.to_le_bytes()[..size]);
        Ok(())
    }
}
