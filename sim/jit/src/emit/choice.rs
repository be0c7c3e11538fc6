//! Runs both arms of a [`Choice`], and selects the results.

use cranelift_codegen::ir::InstBuilder;

use super::Emitter;
use super::state::Word;
use crate::analysis::registers_in;
use crate::choices::Choice;
use crate::region::Arc;

impl Emitter<'_> {
    /// Ends the block. The checkpoint from before the branch still stands afterwards, for a twin to go back to.
    pub fn run_both_arms(&mut self, choice: &Choice, is_taken: Word, arc: &Arc) {
        let usage = &self.analysis.usage[self.at];
        for register in registers_in(usage.reads) {
            self.read(register);
        }
        let before = self.state.held;
        let [straight, taken] = choice.arms.each_ref().map(|arm| {
            for step in arm {
                for (register, word, _) in self.prepare_step(step).writes.into_iter().filter(|write| write.0 != 0) {
                    self.state.held[register] = Some(word);
                }
            }
            std::mem::replace(&mut self.state.held, before)
        });
        for register in registers_in(usage.writes) {
            let [straight, taken] = [straight, taken].map(|held| held[register].expect("an arm wrote or kept it"));
            let word = if straight == taken { taken } else { self.select(is_taken, taken, straight) };
            self.unseen_stores[register] = None;
            self.write(register, word, None);
        }
        match self.truth(is_taken) {
            Ok(is_taken) => self.state.unpaid = self.state.unpaid + choice.costs[usize::from(is_taken)] - arc.cost,
            Err(test) => {
                let if_taken = self.cursor.ins().iadd_imm_s(self.state.budget, (choice.costs[1] - choice.costs[0]).0);
                let condition = self.condition(test);
                self.state.budget = self.cursor.ins().select(condition, if_taken, self.state.budget);
                self.state.unpaid = self.state.unpaid + choice.costs[0] - arc.cost;
            }
        }
        self.follow(arc);
    }
}
