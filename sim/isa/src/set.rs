//! The set of descriptions that a tool works from.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use tickrv_diagnostic::{Diagnostic, Place, Result};

use crate::{
    Alias, Array, Body, Class, Decoded, Example, Extension, ExtensionId, Extensions, Instruction, InstructionId,
    Meaning, Operand, parse,
};

/// How many words of hidden state and described CSRs there can be.
pub const MAX_STATE: usize = 128;
/// The words of all arrays of state together: 1 MiB.
pub const MAX_ELEMENTS: u32 = 1 << 18;

const OPCODE: u32 = 0x7f;
const MAX_TEXT_BYTES: usize = 1 << 20;

macro_rules! standard {
    ($($name:literal)*) => {
        [$((concat!($name, ".isa"), include_str!(concat!("../standard/", $name, ".isa")))),*]
    };
}

/// Each after those that it implies.
const STANDARD: &[(&str, &str)] = &standard!(
    "i" "e" "zicsr" "zicntr" "zifencei" "zmmul" "m" "zaamo" "zalrsc" "a" "f" "d" "zfinx" "zca" "c" "zcf" "zcd" "zicond"
    "zba" "zbb" "zbc" "zbs" "zbkb" "zbkc" "zbkx" "zcb" "zcmp" "zicbom" "zicboz"
);

/// A word that behaviours read and write by name.
#[derive(Clone, Debug)]
pub struct State {
    pub name: String,
    pub reset: u32,
    /// It is the low word of a 64-bit value, and the next is the high one.
    pub is_wide: bool,
}

#[derive(Clone, Debug)]
pub struct Csr {
    pub name: String,
    pub number: u16,
    pub extension: ExtensionId,
    /// The slot of [`Isa::state`] that holds it, and the bits that CSR instructions can write. The privileged
    /// architecture's own CSRs have none: the description only names them.
    pub storage: Option<(u8, u32)>,
    /// Where its name stands in its extension's text.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Isa {
    pub extensions: Vec<Extension>,
    /// The standard ones first, always in the same order.
    pub instructions: Vec<Instruction>,
    pub aliases: Vec<Alias>,
    pub csrs: Vec<Csr>,
    pub state: Vec<State>,
    pub arrays: Vec<(String, Array)>,
    pub examples: Vec<Example>,
    /// Those of the built-in descriptions. A user's file may hide them with its own, which no other file sees.
    pub operands: Vec<Arc<Operand>>,
    /// Where two extensions claim a word, [`Self::decode`] gives it to one of these.
    pub(crate) preferred: Extensions,
    /// By a word's opcode field, each (mask, pattern, instruction) that it may match. Those that fix the most bits come
    /// first.
    patterns: Vec<Vec<(u32, u32, InstructionId)>>,
}

impl Isa {
    /// Every standard extension that tickrv implements.
    pub fn standard() -> Self {
        let mut isa = Self::default();
        for &(file, text) in STANDARD {
            isa.parse(file, Cow::Borrowed(text), false).unwrap_or_else(|error| panic!("{error}"));
        }
        isa.index();
        isa.prefer(Extensions::default());
        isa
    }

    /// Adds the extension that `text` describes.
    pub fn with_extension(self, file: &str, text: &str) -> Result<Self> {
        let added = self.extensions.len() as ExtensionId;
        let isa = self.with_draft(file, text)?;
        let clash = isa.overlaps(added).find(|overlap| !overlap.is_special_case);
        clash.map(|overlap| overlap.diagnostic(&isa)).map_or(Ok(isa), Err)
    }

    /// As [`Self::with_extension`], even if encodings overlap.
    pub fn with_draft(mut self, file: &str, text: &str) -> Result<Self> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(Diagnostic::error("a description can have at most 1 MiB").in_file(file));
        }
        let shared_operands = self.operands.len();
        self.parse(file, Cow::Owned(text.to_owned()), true)?;
        self.operands.truncate(shared_operands);
        let added = self.extensions.len() as ExtensionId - 1;
        self.withdraw(|isa, id| isa.yields(isa.instruction(id).extension) && isa.is_overlapped(id, added));
        self.preferred = self.preferred | Extensions::only(added);
        self.index();
        Ok(self)
    }

    pub(crate) fn parse(&mut self, file: &str, text: Cow<'static, str>, is_custom: bool) -> Result<()> {
        let extension = parse::description(self, file, &text, is_custom)
            .map_err(|error| Diagnostic::error(error.message).at(Place::span(file, &text, error.span)))?;
        self.extensions[usize::from(extension)].text = text;
        Ok(())
    }

    pub(crate) fn index(&mut self) {
        let present = self.instructions.iter().zip(0..).filter(|(it, _)| it.needs != Extensions::UNOBTAINABLE);
        let mut all: Vec<_> = present.map(|(it, id)| (it.mask, it.pattern, id)).collect();
        all.sort_by_key(|&(mask, ..)| Reverse(mask.count_ones()));
        self.patterns = vec![Vec::new(); OPCODE as usize + 1];
        for entry @ (mask, pattern, _) in all {
            let free = OPCODE & !mask;
            let subsets = std::iter::successors(Some(free), |&bits| (bits != 0).then(|| (bits - 1) & free));
            subsets.for_each(|bits| self.patterns[(pattern & OPCODE | bits) as usize].push(entry));
        }
    }

    #[inline]
    pub fn instruction(&self, id: InstructionId) -> &Instruction {
        &self.instructions[usize::from(id)]
    }

    pub fn instruction_named(&self, mnemonic: &str) -> Option<InstructionId> {
        self.instructions.iter().position(|it| it.name() == mnemonic).map(|index| index as InstructionId)
    }

    pub fn csr(&self, number: u16) -> Option<&Csr> {
        self.csrs.iter().rfind(|csr| csr.number == number)
    }

    /// Has [`Self::decode`] read words as a hart with `set` would.
    pub fn prefer(&mut self, set: Extensions) {
        self.preferred = self.most_extensions_with(set);
    }

    pub fn preferred(&self) -> Extensions {
        self.preferred
    }

    /// How many words all arrays of state have.
    pub fn elements(&self) -> usize {
        self.arrays.last().map_or(0, |(_, array)| array.element(u32::MAX) as usize + 1)
    }

    /// Decodes the instruction in the low bits of `bits`, whichever extension it belongs to.
    pub fn decode(&self, bits: u32) -> Option<Decoded> {
        self.decode_for(bits, self.preferred)
    }

    /// The same, as an instruction of `enabled` if it can be. Some share their bits, as `cm.push` and `c.fsdsp` do.
    pub fn decode_for(&self, bits: u32, enabled: Extensions) -> Option<Decoded> {
        let mut other = None;
        for &(_, _, id) in self.patterns.get((bits & OPCODE) as usize)?.iter().filter(|it| bits & it.0 == it.1) {
            let instruction = self.instruction(id);
            let decoded =
                instruction.decode(bits).map(|operands| Decoded { id, length: instruction.length(), operands });
            if decoded.is_some() && enabled.includes(instruction.needs) {
                return decoded;
            }
            other = other.or(decoded);
        }
        other
    }

    /// The instruction that gives `decoded` its behaviour: itself, unless it is a compressed form. See also
    /// [`Self::micro_ops`].
    pub fn expand(&self, decoded: &Decoded) -> Decoded {
        match &self.instruction(decoded.id).meaning {
            Meaning::Behaviour { .. } => *decoded,
            Meaning::Expands(to) => {
                Decoded { id: to.id, length: decoded.length, operands: to.apply(&decoded.operands) }
            }
        }
    }

    /// The class and body of an instruction, or of the one that it expands to.
    pub fn behaviour(&self, id: InstructionId) -> (Class, &Body) {
        match &self.instruction(id).meaning {
            Meaning::Behaviour { class, body } => (*class, body),
            Meaning::Expands(to) => self.behaviour(to.id),
        }
    }
}
