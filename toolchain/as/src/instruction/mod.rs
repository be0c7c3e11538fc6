//! Instructions: matching a statement with a described syntax, and emitting what it means.

mod branch;
mod compress;
mod forms;
mod operands;
mod pseudo;
mod raw;
mod register_list;

use object::elf::{self, RelocationType};
use rustc_hash::FxHashMap;
use tickrv_isa::{Decoded, ExtensionId, Extensions, Instruction, InstructionId, MAX_OPERANDS, OperandKind, length_of};

use crate::Fallible;
use crate::assembler::Assembler;
use crate::expression::Value;
use crate::sections::{Content, FixupKind, Variable};
use crate::source::{Cursor, shown};
pub use branch::{Branch, Choices};
use compress::Compression;
use forms::Form;
pub use forms::Forms;
pub use operands::out_of_range;
use operands::{Mismatch, Operands};

/// I is described first.
const BASE: ExtensionId = 0;

/// Whether the linker may remove or shorten an instruction with this relocation.
fn can_shrink(relocation: RelocationType) -> bool {
    use elf::*;
    matches!(relocation, R_RISCV_CALL_PLT | R_RISCV_HI20 | R_RISCV_PCREL_HI20 | R_RISCV_TPREL_HI20 | R_RISCV_TPREL_ADD)
}

/// The bits of instructions that name no symbol, by ISA and text. Compilers write the same ones over and over.
#[derive(Default)]
pub struct EncodingCache(FxHashMap<(usize, [u64; 4]), u32>);

impl EncodingCache {
    const MOST: usize = 1 << 14;

    /// None if it is too long to be worth caching.
    fn text(mnemonic: &[u8], operands: &[u8]) -> Option<[u64; 4]> {
        let mut text = [b' '; 32];
        text.get_mut(mnemonic.len() + 1..)?.get_mut(..operands.len())?.copy_from_slice(operands);
        text[..mnemonic.len()].copy_from_slice(mnemonic);
        Some(std::array::from_fn(|index| u64::from_le_bytes(text.as_chunks().0[index])))
    }
}

impl Assembler<'_> {
    pub fn instruction(&mut self, mnemonic: &[u8], cursor: &mut Cursor) -> Fallible {
        let key = EncodingCache::text(mnemonic, cursor.rest()).map(|text| (self.mode.arch, text));
        if let Some(&bits) = key.and_then(|key| self.encoding_cache.0.get(&key)) {
            cursor.take_rest();
            return self.emit_bits(bits);
        }
        let symbols_read = self.symbols_read;
        let forms = self.forms;
        let entry = forms.entry(mnemonic).ok_or_else(|| format!("unknown instruction `{}`", shown(mnemonic)))?;
        let mut closest: Option<Mismatch> = None;
        let enabled = self.arch().enabled;
        for form in entry.forms.iter().filter(|form| enabled.includes(forms.isa.instruction(form.id).needs)) {
            match self.operands(form.syntax, *cursor) {
                Ok(operands) => {
                    cursor.take_rest();
                    let bits = self.emit_form(form, operands)?;
                    if self.symbols_read == symbols_read && self.encoding_cache.0.len() < EncodingCache::MOST {
                        self.encoding_cache.0.extend(key.zip(bits));
                    }
                    return Ok(());
                }
                Err(mismatch) => closest = Some(mismatch.or_closer(closest)),
            }
        }
        if let Some(pseudo) = entry.pseudo {
            match self.pseudo(pseudo, cursor) {
                Ok(outcome) => return outcome,
                Err(mismatch) => closest = Some(mismatch.or_closer(closest)),
            }
        }
        Err(match closest {
            Some(mismatch) => mismatch.message(self),
            None => {
                let mut fitting: Vec<&Form> = entry.forms.iter().collect();
                fitting.retain(|form| self.operands(form.syntax, *cursor).is_ok());
                let forms = if fitting.is_empty() { entry.forms.iter().collect() } else { fitting };
                self.missing_extensions(&format!("`{}`", shown(mnemonic)), forms.iter().map(|form| form.id))
            }
        })
    }

    fn is_enabled(&self, id: InstructionId) -> bool {
        self.arch().enabled.includes(self.forms.isa.instruction(id).needs)
    }

    /// Names the extensions that would enable any of `instructions`.
    fn missing_extensions(&self, subject: &str, instructions: impl IntoIterator<Item = InstructionId>) -> String {
        let (isa, enabled) = (self.forms.isa, self.arch().enabled);
        let mut needs: Vec<Extensions> = instructions.into_iter().map(|id| isa.instruction(id).needs).collect();
        needs.dedup();
        let names = |needs: &Extensions| {
            let names =
                isa.lacking(*needs, enabled).into_iter().map(|id| isa.extensions[usize::from(id)].name.as_str());
            names.collect::<Vec<_>>().join("` and `")
        };
        let names = needs.iter().map(names).collect::<Vec<_>>().join("` or `");
        format!("{subject} needs the extension `{names}`, which {} lacks", self.arch())
    }

    /// Gives the bits, if they are final.
    fn emit_form(&mut self, form: &Form, mut operands: Operands) -> Fallible<Option<u32>> {
        if let Some(index) = form.syntax.operands.iter().position(|operand| operand.kind == OperandKind::Ordering) {
            operands.values[index] = form.ordering;
        }
        self.privileged |= form.privileged;
        if form.compression == Compression::Illegal && self.arch().compressed {
            return self.emit_bits(0).map(|()| None);
        }
        let (isa, extension) = (self.forms.isa, self.forms.isa.instruction(form.id).extension);
        if extension != BASE {
            for arch in [self.file_arch, self.mode.arch] {
                self.arches[arch].mention(isa, extension, self.options);
            }
        }
        let values = form.template.map_or(operands.values, |template| template.apply(&operands.values));
        let is_sequence = isa.instruction(form.id).length() == 2 && isa.behaviour(form.id).1.is_sequence();
        if is_sequence && isa.micro_ops(&Decoded { id: form.id, length: 2, operands: values }).is_empty() {
            return Err(format!("`{}` needs two different registers", form.syntax.mnemonic));
        }
        let compression = if operands.keep_long { Compression::Never } else { form.compression };
        match operands.target {
            Some(target) => self.emit_relative(form.id, values, target, compression).map(|()| None),
            None => {
                let bits = self.emit(form.id, values, operands.fixup, compression)?;
                Ok(operands.fixup.is_none().then_some(bits))
            }
        }
    }

    fn emit(
        &mut self,
        id: InstructionId,
        operands: [u32; MAX_OPERANDS],
        fixup: Option<(RelocationType, Value)>,
        compression: Compression,
    ) -> Fallible<u32> {
        let short = fixup.is_none().then(|| self.compressed(Decoded { id, length: 4, operands }, compression));
        let bits = short.flatten().map_or_else(|| encode(self.forms.isa.instruction(id), &operands), Ok)?;
        self.emit_with(bits, fixup).map(|()| bits)
    }

    fn emit_with(&mut self, bits: u32, fixup: Option<(RelocationType, Value)>) -> Fallible {
        let Some((relocation, value)) = fixup else { return self.emit_bits(bits) };
        self.sections.add_fixup(FixupKind::Operand(relocation, self.mode.relax), value, self.input.origin);
        self.emit_bits(bits)?;
        if can_shrink(relocation) {
            self.sections.end_run(self.mode.relax);
        }
        Ok(())
    }

    fn emit_bits(&mut self, bits: u32) -> Fallible {
        self.emit_bytes(&bits.to_le_bytes()[..length_of(bits).into()])
    }

    fn emit_bytes(&mut self, bytes: &[u8]) -> Fallible {
        self.begin_instruction();
        self.sections.append(bytes, 1)
    }

    fn emit_branch(&mut self, branch: Branch) -> Fallible {
        self.begin_instruction();
        self.sections.add_fragment(Variable::Branch(branch), self.input.origin);
        Ok(())
    }

    fn begin_instruction(&mut self) {
        self.begin(Content::Code(self.mode.arch));
        self.note_instruction_line();
    }
}

/// An alias may take values that the instruction behind it cannot.
fn encode(instruction: &Instruction, values: &[u32]) -> Fallible<u32> {
    let misfit =
        |index: usize| operands::out_of_range(&instruction.syntax.operands[index], values[index] as i32 as i64);
    instruction.encode(values).map_err(misfit)
}
