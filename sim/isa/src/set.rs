//! The set of descriptions that a tool works from.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use tickrv_diagnostic::{Diagnostic, Place, Result};

use crate::{
    Alias, Body, Class, Decoded, Example, Extension, ExtensionId, Instruction, InstructionId, Meaning, Operand, parse,
};

/// How many words of hidden state and described CSRs there can be.
pub const MAX_STATE: usize = 128;

const OPCODE: u32 = 0x7f;
const MAX_TEXT_BYTES: usize = 1 << 20;

macro_rules! standard {
    ($($name:literal)*) => {
        [$((concat!($name, ".isa"), include_str!(concat!("../standard/", $name, ".isa")))),*]
    };
}

/// Each after those that it implies.
const STANDARD: [(&str, &str); 15] =
    standard!("i" "zicsr" "zicntr" "zifencei" "zmmul" "m" "a" "f" "c" "zicond" "zba" "zbb" "zbs" "zicbom" "zicboz");

/// A word that behaviours read and write by name.
#[derive(Clone, Debug)]
pub struct State {
    pub name: String,
    pub reset: u32,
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
    pub examples: Vec<Example>,
    /// Those of the built-in descriptions. A user's file may hide them with its own, which no other file sees.
    pub operands: Vec<Arc<Operand>>,
    /// By a word's opcode field, each (mask, pattern, instruction) that it may match. Those that fix the most bits come
    /// first.
    patterns: Vec<Vec<(u32, u32, InstructionId)>>,
}

impl Isa {
    /// Every standard extension that tickrv implements.
    pub fn standard() -> Self {
        let mut isa = Self::default();
        for (file, text) in STANDARD {
            isa.parse(file, Cow::Borrowed(text), false).unwrap_or_else(|error| panic!("{error}"));
        }
        isa.index();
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
        let mut all: Vec<_> = self.instructions.iter().zip(0..).map(|(it, id)| (it.mask, it.pattern, id)).collect();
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

    /// Decodes the instruction in the low bits of `bits`, whichever extension it belongs to.
    pub fn decode(&self, bits: u32) -> Option<Decoded> {
        self.patterns
            .get((bits & OPCODE) as usize)?
            .iter()
            .filter(|&&(mask, pattern, _)| bits & mask == pattern)
            .find_map(|&(_, _, id)| {
                let instruction = self.instruction(id);
                Some(Decoded { id, length: instruction.length(), operands: instruction.decode(bits)? })
            })
    }

    /// The instruction that gives `decoded` its behaviour: itself, unless it is a compressed form.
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
