//! Standard instructions that give way to a user's. Cores that lack these extensions reuse their encodings, and people
//! have described some of them themselves.

use crate::{ExtensionId, Extensions, InstructionId, Isa};

const YIELDING: [&str; 10] = ["e", "d", "zfinx", "zcd", "zcb", "zcmp", "zbc", "zbkb", "zbkc", "zbkx"];

impl Isa {
    pub(crate) fn yields(&self, extension: ExtensionId) -> bool {
        let extension = &self.extensions[usize::from(extension)];
        !extension.is_custom && YIELDING.contains(&extension.name.as_str())
    }

    /// Takes out those that `is_claimed`, if they yield. They keep their places, since numbers must not change.
    pub(crate) fn withdraw(&mut self, is_claimed: impl Fn(&Self, InstructionId) -> bool) {
        for id in 0..self.instructions.len() as InstructionId {
            if is_claimed(self, id) && self.yields(self.instruction(id).extension) {
                let instruction = &mut self.instructions[usize::from(id)];
                instruction.syntax.mnemonic.clear();
                instruction.needs = Extensions::UNOBTAINABLE;
                self.aliases.retain(|alias| alias.template.id != id);
            }
        }
    }

    /// Frees the name of an extension, if it yields.
    pub(crate) fn withdraw_extension(&mut self, extension: ExtensionId) {
        if self.yields(extension) {
            self.withdraw(|isa, id| isa.instruction(id).extension == extension);
            let withdrawn = &mut self.extensions[usize::from(extension)];
            (withdrawn.name, withdrawn.implies) = (String::new(), Extensions::default());
            self.extensions.iter_mut().for_each(|it| it.implies = it.implies.without(Extensions::only(extension)));
        }
    }
}
