//! Looks instructions up in the core's caches and predictor, and tells the timing model what lies ahead of them.

use tickrv_board::MachineFile;
use tickrv_isa::{Class, Node};
use tickrv_timing::{Issue, Lookahead, Lookups, MemoryAccess, Outcome, Peeked, SideChecks};

use crate::Machine;
use crate::decode::fetch;
use crate::float::FloatMode;
use crate::graph::{InsnId, Surroundings};
use crate::words::{DecodedWord, WordIssue};

pub(crate) fn burst_wait(board: &MachineFile, address: u32) -> Option<u8> {
    board.memory_at(address)?.burst_wait
}

impl Machine {
    /// For a core that looks ahead. The graph then depends on that code too.
    pub(crate) fn look_ahead(&mut self, pc: u32, float: FloatMode) -> Lookahead {
        self.core.clone().lookahead(pc, |pc| self.peek(pc, float))
    }

    fn peek(&mut self, pc: u32, float: FloatMode) -> Peeked {
        let bits = self.fetch_as_code(pc).map_or(0, |(bits, _)| bits);
        let Ok(&word) = self.word(bits, float) else {
            let issue = WordIssue::illegal(bits).at(pc, &Surroundings::default());
            let class = if self.core.decodes_reserved(bits) { Class::Alu } else { issue.class };
            return Peeked { issue: Issue { class, ..issue }, target: None, latency: None };
        };
        let issue = word.issue.at(pc, &Surroundings::default());
        let target = word.direct_target(&self.isa, pc).filter(|it| it & self.system.misaligned_pc == 0);
        Peeked { issue, target, latency: self.latency_before(&word, &issue, |_| None) }
    }

    /// The value of an instruction's latency formula before it has run, if the registers that it needs are known.
    fn latency_before(&self, word: &DecodedWord, issue: &Issue, register: impl Fn(u8) -> Option<u32>) -> Option<u32> {
        let formula = self.core.formula(issue)?;
        let operands = &self.isa.instruction(word.decoded.id).syntax.operands;
        let immediate = operands.iter().position(|it| it.kind.is_number()).map_or(0, |at| word.decoded.operands[at]);
        let mut inputs = [0, immediate, 0, 0];
        for (index, source) in word.issue.sources.into_iter().enumerate() {
            if let Some(source) = source.filter(|_| formula.body().reads(index)) {
                inputs[index] = register(source)?;
            }
        }
        Some(formula.evaluate(inputs))
    }

    /// What an engine must test before it runs an instruction by one of its usual edges.
    pub fn side_checks(&mut self, id: InsnId) -> SideChecks {
        let (key, issue) = (self.graph.insn(id).key, self.graph.insn(id).placed_issue());
        let outcomes: &[bool] = match issue.class {
            Class::Branch => &[false, true],
            Class::Jump | Class::JumpRegister => &[true],
            _ => &[false],
        };
        let accesses = matches!(issue.class, Class::Load | Class::Store | Class::Atomic);
        let usual = self.outcome_in_main_ram(accesses);
        let mut lookups = Lookups::new();
        for &taken in outcomes {
            lookups.extend_from_slice(self.graph.lookups(&self.core, id, Outcome { taken, ..usual }));
        }
        self.core.side_checks(&self.graph.context(key).pipeline, &issue, lookups.into_iter())
    }

    /// Completes the outcome of an instruction that has just run. `access` is the address and size of its last access.
    pub(crate) fn consult_side_state(&mut self, id: InsnId, access: Option<(u32, u32)>, outcome: &mut Outcome) {
        let insn = self.graph.insn(id);
        let (issue, pipeline) = (&insn.placed_issue(), &self.graph.context(insn.key).pipeline);
        let (core, board, system) = (&self.core, &self.board, &mut self.system);
        let access = access.map(|(address, size)| MemoryAccess { address, size });
        let data_wait = outcome.data_wait;
        let data_burst_wait = |address| burst_wait(board, address).unwrap_or(data_wait);
        system.side.execute(system.memory.tags_mut(), (core, pipeline, issue), access, data_burst_wait, outcome);
        if core.depends_on_next(issue) {
            outcome.side.next_is_unusual = self.next_stalls(issue) == Some(true);
        } else if let Some(guess) = core.guess_behind_replay(issue, outcome) {
            outcome.side.next_is_unusual = self.next_is_taken(issue) == Some(!guess);
        }
        let (pc, fetch_wait) = (issue.address, issue.fetch_wait);
        let (Self { graph, core, system, board, .. }, mut from) = (&mut *self, 0);
        // After each miss, the model may go on differently.
        while let Some(missed) =
            system.side.fetch(system.memory.tags_mut(), pc, graph.lookups(core, id, *outcome), from)
        {
            outcome.side.fetch_misses |= 1 << missed;
            (outcome.side.fetch_burst_wait, from) = (burst_wait(board, pc).unwrap_or(fetch_wait), missed + 1);
        }
        if outcome.side.has_miss() {
            // The next turn of a loop will be quicker than this one.
            self.last_iteration = None;
        }
    }

    /// The instruction that is fetched after `issue`, and its address.
    fn next_word(&self, issue: &Issue) -> Option<(DecodedWord, u32)> {
        let pc = issue.predicted_next()?;
        Some((self.decode(fetch(&self.system.memory, pc).ok()?.0, self.system.csrs.float).ok()?, pc))
    }

    /// Whether that instruction would take more than a cycle, if it ran now.
    fn next_stalls(&self, issue: &Issue) -> Option<bool> {
        let (word, pc) = self.next_word(issue)?;
        let next = word.issue.at(pc, &Surroundings::default());
        Some(self.latency_before(&word, &next, |register| Some(self.register(register)))? > 1)
    }

    /// Whether that instruction, a branch, would be taken.
    fn next_is_taken(&self, issue: &Issue) -> Option<bool> {
        let (DecodedWord { decoded, .. }, pc) = self.next_word(issue)?;
        let (instruction, mut body) = (self.isa.instruction(decoded.id), self.isa.behaviour(decoded.id).1.clone());
        for node in &mut body.nodes {
            if let Node::Read(operand) = *node {
                *node = Node::Constant(self.register(instruction.register(operand, &decoded)));
            }
        }
        Some(body.constant(body.jump()?.1?, &decoded.operands, pc, pc.wrapping_add(decoded.length.into()))? != 0)
    }

    pub(crate) fn cfu_is_enabled(&self) -> bool {
        self.core.cfu_enable().is_none_or(|(number, bit)| self.csr(number).is_some_and(|value| value & bit != 0))
    }

    /// Whether more of the graph may be out of date than the code around what the guest has overwritten. A predicted
    /// path leads anywhere, and whether the custom function unit's instructions are legal is settled as they are
    /// decoded.
    pub(crate) fn outdates_all_code(&mut self) -> bool {
        let has_toggled = self.cfu_has_toggled();
        self.had_cfu ^= has_toggled;
        has_toggled || self.core.looks_ahead() && self.system.memory.has_changed_code()
    }

    #[inline]
    pub(crate) fn cfu_has_toggled(&self) -> bool {
        self.core.cfu_enable().is_some() && self.cfu_is_enabled() != self.had_cfu
    }
}
