//! Relocations, as the psABI numbers them.

use elf::abi::*;
use elf::endian::LittleEndian;
use elf::file::Class;
use elf::relocation::RelaIterator;
use tickrv_diagnostic::{Diagnostic, Result};

use super::Section;

pub const R_RISCV_PLT32: u32 = 59;
pub const R_RISCV_SET_ULEB128: u32 = 60;
pub const R_RISCV_SUB_ULEB128: u32 = 61;

/// What relaxation has made of the instructions that a relocation covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Fixed,
    /// As written, but it may be shortened.
    Relaxable,
    Removed,
    Jump,
    CompressedJump,
    /// A `jalr` from `zero`.
    JumpNearZero,
    CompressedLui,
    /// An offset from `zero` or `gp`.
    Near,
    FromThreadPointer,
    /// Padding, of which this many bytes are left.
    Padding(u32),
}

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u32,
    pub kind: u32,
    pub symbol: u32,
    pub addend: i32,
    pub form: Form,
}

impl Relocation {
    pub fn is_relaxed(&self) -> bool {
        !matches!(self.form, Form::Fixed | Form::Relaxable)
    }

    /// How many bytes it covers as written; none if its kind is unknown.
    pub fn width(&self) -> Option<u32> {
        Some(match self.kind {
            R_RISCV_ALIGN => self.addend as u32,
            R_RISCV_ADD8 | R_RISCV_SUB8 | R_RISCV_SET8 | R_RISCV_SET6 | R_RISCV_SUB6 => 1,
            R_RISCV_SET_ULEB128 | R_RISCV_SUB_ULEB128 => 1,
            R_RISCV_ADD16 | R_RISCV_SUB16 | R_RISCV_SET16 => 2,
            R_RISCV_RVC_BRANCH | R_RISCV_RVC_JUMP | R_RISCV_RVC_LUI => 2,
            R_RISCV_64 | R_RISCV_ADD64 | R_RISCV_SUB64 | R_RISCV_CALL | R_RISCV_CALL_PLT => 8,
            R_RISCV_32 | R_RISCV_ADD32 | R_RISCV_SUB32 | R_RISCV_SET32 | R_RISCV_32_PCREL | R_RISCV_PLT32 => 4,
            R_RISCV_TLS_DTPREL32 | R_RISCV_BRANCH | R_RISCV_JAL | R_RISCV_GOT_HI20..=R_RISCV_TPREL_ADD => 4,
            _ => return None,
        })
    }
}

/// A section's relocations by offset, each within the section and with one of the object's `symbols`.
pub fn read(section: &Section<'_>, symbols: usize) -> Result<Vec<Relocation>> {
    let mut relocations: Vec<Relocation> = Vec::with_capacity(section.raw_relocations.len() / 12);
    for entry in RelaIterator::new(LittleEndian, Class::ELF32, section.raw_relocations) {
        let (offset, kind) = (entry.r_offset as u32, entry.r_type);
        let relocation =
            Relocation { offset, kind, symbol: entry.r_sym, addend: entry.r_addend as i32, form: Form::Fixed };
        let fail =
            |problem: &str| Diagnostic::error(format!("the relocation at {}+{offset:#x} {problem}", section.name));
        match (kind, relocation.width()) {
            (R_RISCV_NONE, _) => {}
            (R_RISCV_RELAX, _) => {
                if let Some(last) = relocations.last_mut().filter(|last| last.offset == offset) {
                    last.form = Form::Relaxable;
                }
            }
            (_, None) => return Err(fail(&format!("is of type {kind}, which is not supported"))),
            (_, Some(width)) if entry.r_offset + u64::from(width) > section.data.len() as u64 => {
                return Err(fail("lies past the section's end"));
            }
            _ if entry.r_sym as usize >= symbols => return Err(fail("names a symbol that the file lacks")),
            _ => relocations.push(relocation),
        }
    }
    if !relocations.is_sorted_by_key(|relocation| relocation.offset) {
        relocations.sort_by_key(|relocation| relocation.offset);
    }
    Ok(relocations)
}
