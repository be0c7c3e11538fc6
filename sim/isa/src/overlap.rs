//! Finds words that two instructions both claim.

use tickrv_diagnostic::Diagnostic;

use crate::{ExtensionId, Extensions, Instruction, InstructionId, Isa};

/// How many words to try for one that no operand's `except` rules out.
const TRIES: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Overlap {
    pub earlier: InstructionId,
    pub later: InstructionId,
    pub word: u32,
    /// The later one gives a new meaning to some forms of a standard one, as a hint does. The decoder prefers it.
    pub is_special_case: bool,
}

impl Overlap {
    pub fn diagnostic(&self, isa: &Isa) -> Diagnostic {
        let [earlier, later] = [self.earlier, self.later].map(|id| isa.instruction(id));
        let [other, own] = [earlier, later].map(|it| &isa.extensions[usize::from(it.extension)]);
        let (word, width) = (self.word, 2 + 2 * usize::from(later.length()));
        let error = Diagnostic::error(format!(
            "the encoding of `{}` overlaps that of `{}` in the extension `{}`: both match {word:#0width$x}",
            later.name(),
            earlier.name(),
            other.name
        ));
        let error = error.at(own.place(&later.span));
        if !other.is_custom {
            return error;
        }
        error.with(Diagnostic::note(format!("`{}` is described here", earlier.name())).at(other.place(&earlier.span)))
    }
}

impl Isa {
    /// Whether an instruction of `extension` shares a word with this one.
    pub(crate) fn is_overlapped(&self, id: InstructionId, extension: ExtensionId) -> bool {
        let mut own = self.instructions.iter().rev().take_while(|it| it.extension == extension);
        own.any(|new| shared_word(self.instruction(id), new).is_some())
    }

    /// For each instruction of `extension`, the first one before it with which it shares a word. One of which it is
    /// only a special case comes last.
    pub fn overlaps(&self, extension: ExtensionId) -> impl Iterator<Item = Overlap> {
        let own = (0..).zip(&self.instructions).filter(move |(_, instruction)| instruction.extension == extension);
        own.filter_map(|(later, new): (InstructionId, _)| {
            let mut overlaps = (0..later).zip(&self.instructions).filter_map(|(earlier, old)| {
                let word = shared_word(old, new).filter(|_| old.needs != Extensions::UNOBTAINABLE)?;
                let is_standard = !self.extensions[usize::from(old.extension)].is_custom;
                let is_special_case = is_standard && new.mask != old.mask && new.mask & old.mask == old.mask;
                Some(Overlap { earlier, later, word, is_special_case })
            });
            let first = overlaps.next()?;
            Some(std::iter::once(first).chain(overlaps).find(|overlap| !overlap.is_special_case).unwrap_or(first))
        })
    }
}

fn shared_word(a: &Instruction, b: &Instruction) -> Option<u32> {
    if (a.pattern ^ b.pattern) & a.mask & b.mask != 0 {
        return None;
    }
    let (fixed, pattern) = (a.mask | b.mask, a.pattern | b.pattern);
    let mut operands = a.syntax.operands.iter().chain(&b.syntax.operands);
    if operands.any(|operand| operand.mask() & !fixed == 0 && operand.except.contains(&operand.extract(pattern))) {
        return None;
    }
    let free = !fixed & u32::MAX >> (32 - 8 * a.length());
    let scrambled = |index: u32| index.wrapping_mul(0x9e37_79b9).rotate_left(index);
    (0..TRIES)
        .map(|index| pattern | scrambled(index) & free)
        .find(|&word| a.decode(word).is_some() && b.decode(word).is_some())
}
