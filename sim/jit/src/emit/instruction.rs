//! Lowers one instruction's body: first all that can fail, then its effects.

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData};
use smallvec::{SmallVec, smallvec};
use tickrv_isa::{Binary, Node, SystemCall, Width, register};
use tickrv_machine::PlainCsr;
use tickrv_machine::graph::Insn;
use tickrv_machine::memory::FIRST_STATE;

use super::Emitter;
use super::memory::{Checked, Cover};
use super::state::{FLAGS, Word, offset_of, word_of};
use crate::analysis::register_plus_constant;
use crate::region::decoded;

/// What an instruction will do, now that its checks have passed.
#[derive(Clone, Default)]
pub struct Effects {
    /// The target, and whether it jumps.
    pub jump: Option<(Word, Word)>,
    /// The latency that its own description gives.
    pub latency: Option<Word>,
    stores: SmallVec<[(Checked, Width, Word); 1]>,
    pub writes: SmallVec<[(usize, Word, Option<Cover>); 1]>,
    state_writes: SmallVec<[(usize, Word); 1]>,
}

impl Emitter<'_> {
    pub fn prepare(&mut self) -> Effects {
        self.prepare_step(&self.region.vertices[self.at].step)
    }

    /// `instruction` is the current vertex's own, or one in the arms of its choice.
    pub fn prepare_step(&mut self, step: &Insn) -> Effects {
        let (isa, vertex) = (&*self.environment.isa, &self.region.vertices[self.at]);
        let (decoded, pc) = (decoded(step), step.key.pc());
        let (instruction, body) = (isa.instruction(decoded.id), isa.behaviour(decoded.id).1);
        let sum = |value| register_plus_constant(isa, decoded, body, value);
        let loads_float = step.issue.destination.is_some_and(register::is_float);
        let mut effects = Effects::default();
        let mut words: SmallVec<[Word; 16]> = smallvec![Word::Constant(0); body.nodes.len()];
        let mut stores: SmallVec<[(Checked, Width, u16); 1]> = SmallVec::new();
        // Float operations wait until all checks have passed: an instruction that traps raises no flag.
        let marks = body.after_floats();
        let is_late = |index: usize| {
            use Node::{Jump, Latency, Write, WriteState};
            marks[index] || matches!(body.nodes[index], Jump { .. } | Latency(_) | Write { .. } | WriteState { .. })
        };
        let all = 0..body.nodes.len();
        for index in all.clone().filter(|&index| !is_late(index)).chain(all.filter(|&index| is_late(index))) {
            let node = body.nodes[index];
            let word = |value: u16| words[usize::from(value)];
            let holds = |guard: Option<u16>| guard.map_or(Word::Constant(1), word);
            let mut result = Word::Constant(0);
            match node {
                Node::Field(operand) => result = Word::Constant(decoded.operands[usize::from(operand)]),
                Node::Read(operand) => result = self.read(instruction.register(operand, decoded).into()),
                Node::ReadState(slot) => result = self.load_word((FIRST_STATE + slot).into()),
                Node::Pc => result = Word::Constant(pc),
                Node::NextPc => result = Word::Constant(pc.wrapping_add(decoded.length.into())),
                Node::Float { op, arguments } => result = self.float_operation(op, arguments.map(word)),
                Node::Load { width, signed, address, guard } => {
                    // The parser selects away what a load gives when its guard fails.
                    let place = match guard {
                        None => self.check_access(word(address), sum(address), width, false),
                        Some(guard) => self.check_access_if(word(guard), word(address), width, false),
                    };
                    result = self.load(place, width, signed, loads_float);
                }
                Node::System { call, arguments: [_, new], guard } => match (call, vertex.csr) {
                    (SystemCall::ReadCsr, Some(csr)) => result = self.read_csr(csr),
                    (SystemCall::WriteCsr, Some(csr)) if holds(guard) != Word::Constant(0) => {
                        effects.state_writes.extend(self.written_csr(csr, word(new)));
                    }
                    // Any other call is a trap.
                    _ => self.require(holds(guard), false),
                },
                Node::Jump { target, guard } => effects.jump = Some((word(target), holds(guard))),
                Node::Latency(cycles) => effects.latency = Some(word(cycles)),
                Node::Store { width, address, value, guard } => {
                    let place = match guard {
                        None => self.check_access(word(address), sum(address), width, true),
                        Some(guard) => self.check_access_if(word(guard), word(address), width, true),
                    };
                    stores.push((place, width, value));
                }
                Node::Write { operand, value } => {
                    let register = usize::from(instruction.register(operand, decoded));
                    let cover =
                        sum(value).and_then(|(base, offset)| self.state.covers[usize::from(base)]?.moved(offset));
                    let word = match word(value) {
                        constant @ Word::Constant(_) => constant,
                        other => word_of(register, self.typed(register, other)),
                    };
                    effects.writes.push((register, word, cover));
                }
                Node::WriteState { slot, value } => {
                    effects.state_writes.push(((FIRST_STATE + slot).into(), word(value)))
                }
                _ => result = self.pure(node, &words).expect("a body has no other kind of node"),
            }
            words[index] = result;
        }
        effects
            .stores
            .extend(stores.into_iter().map(|(place, width, value)| (place, width, words[usize::from(value)])));
        effects
    }

    pub fn load_word(&mut self, index: usize) -> Word {
        Word::Integer(self.cursor.ins().load(I32, MemFlagsData::trusted(), self.base, offset_of(index)))
    }

    fn read_csr(&mut self, csr: PlainCsr) -> Word {
        match csr {
            PlainCsr::Constant(constant) => Word::Constant(constant),
            PlainCsr::RaisesFlags(_) => self.load_word(FLAGS),
            PlainCsr::Word(index, _) => self.load_word(index),
        }
    }

    /// The word that a write of `new` changes, and its value.
    fn written_csr(&mut self, csr: PlainCsr, new: Word) -> Option<(usize, Word)> {
        let (index, writable) = match csr {
            PlainCsr::Constant(_) => return None,
            PlainCsr::RaisesFlags(writable) => (FLAGS, writable),
            PlainCsr::Word(index, writable) => (index, writable),
        };
        let old = self.load_word(index);
        let (kept, new) = (
            self.binary(Binary::And, old, Word::Constant(!writable)),
            self.binary(Binary::And, new, Word::Constant(writable)),
        );
        Some((index, self.binary(Binary::Or, kept, new)))
    }

    pub fn commit(&mut self, effects: &Effects) {
        if !effects.stores.is_empty() || !effects.state_writes.is_empty() {
            self.pass_checkpoint();
        }
        for &(place, width, word) in &effects.stores {
            self.store(place, width, word);
        }
        for &(index, word) in &effects.state_writes {
            self.store_word(index, word);
        }
        for &(register, word, cover) in &effects.writes {
            self.write(register, word, cover);
        }
        self.note_stack();
    }
}
