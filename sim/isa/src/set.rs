//! The set of descriptions that a tool works from.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use tickrv_diagnostic::{Diagnostic, Place, Result};

use crate::{Alias, Body, Class, Decoded, Extension, ExtensionId, Instruction, InstructionId, Meaning, Operand, parse};

/// How many words of hidden state and described CSRs there can be.
pub const MAX_STATE: usize = 128;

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
}

#[derive(Clone, Debug, Default)]
pub struct Isa {
    pub extensions: Vec<Extension>,
    /// The standard ones first, always in the same order.
    pub instructions: Vec<Instruction>,
    pub aliases: Vec<Alias>,
    pub csrs: Vec<Csr>,
    pub state: Vec<State>,
    /// The latest declaration of a name hides earlier ones.
    pub operands: Vec<Arc<Operand>>,
    /// (mask, pattern, instruction), those that fix the most bits first.
    patterns: Vec<(u32, u32, InstructionId)>,
}

impl Isa {
    /// Every standard extension that tickrv implements.
    pub fn standard() -> Self {
        let mut isa = Self::default();
        for (file, text) in STANDARD {
            isa.parse(file, Cow::Borrowed(text)).unwrap_or_else(|error| panic!("{error}"));
        }
        isa.index();
        isa
    }

    /// Adds the extension that `text` describes.
    pub fn with_extension(mut self, file: &str, text: &str) -> Result<Self> {
        self.parse(file, Cow::Owned(text.to_owned()))?;
        self.index();
        Ok(self)
    }

    fn parse(&mut self, file: &str, text: Cow<'static, str>) -> Result<()> {
        let extension = parse::description(self, file, &text)
            .map_err(|error| Diagnostic::error(error.message).at(Place::span(file, &text, error.span)))?;
        self.extensions[usize::from(extension)].text = text;
        Ok(())
    }

    fn index(&mut self) {
        self.patterns = self.instructions.iter().zip(0..).map(|(it, id)| (it.mask, it.pattern, id)).collect();
        self.patterns.sort_by_key(|&(mask, ..)| Reverse(mask.count_ones()));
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
        self.patterns.iter().filter(|&&(mask, pattern, _)| bits & mask == pattern).find_map(|&(_, _, id)| {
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
