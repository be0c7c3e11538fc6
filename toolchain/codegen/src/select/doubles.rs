//! Doubles as pairs of words: for their bits, for integer registers in calls and `asm`, and for misaligned memory.

use tickrv_ir::rule;

use super::Selector;
use crate::mir::*;

impl Selector<'_> {
    pub(super) fn join(&mut self, words: [Reg; 2]) -> Reg {
        let double = self.f.new_reg(true);
        let operands = [Operand::result(double)].into_iter().chain(words.map(Operand::source));
        self.push(Inst::new(Op::Join, operands, Imm::None));
        self.double_words.insert(double, (words, None));
        rule("double-from-words", double)
    }

    pub(super) fn split(&mut self, double: Reg) -> [Reg; 2] {
        if let Some(Constant::Double(words)) = self.f.constant_of(double) {
            return rule("words-of-constant", words.map(|word| self.number(word as i32)));
        }
        let known = self.double_words.get(&double).filter(|(_, block)| block.is_none_or(|it| it == self.current));
        if let Some(&(words, _)) = known {
            return rule("words-known", words);
        }
        let words = [(); 2].map(|()| self.f.new_reg(false));
        let operands = words.map(Operand::result).into_iter().chain([Operand::source(double)]);
        self.push(Inst::new(Op::Split, operands, Imm::None));
        self.double_words.insert(double, (words, Some(self.current)));
        rule("words-from-double", words)
    }
}
