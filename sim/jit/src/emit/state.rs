//! The guest's state as the emitter knows it: which registers are in host values, which are newer than their copies in
//! memory, and how many cycles are yet to be added to the budget.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I32};
use cranelift_codegen::ir::{Block, Inst, InstBuilder, MemFlagsData, Type, Value};
use smallvec::SmallVec;
use tickrv_isa::register::{self, Register};
use tickrv_machine::Budget;
use tickrv_machine::graph::Key;
use tickrv_machine::memory::Registers;

use super::memory::Cover;
use super::{BASE_ABOVE_REGISTERS, Emitter, arguments};
use crate::analysis::registers_in;

/// How many guest registers to keep in host registers, of each file.
const CAPACITY: [usize; 2] = [10, 13];
/// A register that scores less is not kept.
const WORTH_KEEPING: f32 = 0.2;

/// For this many instructions, a sum may become part of the addresses that use it.
const FRESH: usize = 3;

/// `fflags`, counted in words from the first register.
pub const FLAGS: usize = std::mem::offset_of!(Registers, fflags) / 4;

/// A 32-bit value, in the form that it was made in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    Constant(u32),
    Integer(Value),
    Float(Value),
    /// 1 if it holds, else 0.
    Test(Test),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    Integer(IntCC, Value, Value),
    Float(FloatCC, Value, Value),
}

impl Test {
    pub fn not(self) -> Self {
        match self {
            Self::Integer(condition, a, b) => Self::Integer(condition.complement(), a, b),
            Self::Float(condition, a, b) => Self::Float(condition.complement(), a, b),
        }
    }
}

#[derive(Clone)]
pub struct State {
    /// Never a `Word::Test`. `None` is in memory alone.
    pub held: [Option<Word>; register::COUNT],
    /// The registers whose copies in memory are out of date.
    pub dirty: u64,
    /// What is known of the addresses around each integer register's value.
    pub covers: [Option<Cover>; 32],
    /// The last division since paths met: its operands and whether they are signed, and its quotient.
    pub division: Option<((Word, Word, bool), Word)>,
    pub budget: Value,
    pub unpaid: Budget,
}

impl State {
    pub fn new(budget: Value) -> Self {
        let mut held = [None; register::COUNT];
        held[0] = Some(Word::Constant(0));
        Self { held, dirty: 0, covers: [None; 32], division: None, budget, unpaid: Budget(0) }
    }
}

/// An instruction boundary that the code can still go back to, because nothing in memory has changed since.
#[derive(Clone)]
pub struct Checkpoint {
    key: Key,
    dirty: u64,
    values: SmallVec<[Word; 12]>,
    budget: Value,
    unpaid: Budget,
    /// The registers that have changed since.
    written: u64,
    /// The block that leaves from here, once a check needs it.
    block: Option<Block>,
}

pub fn type_of(register: usize) -> Type {
    if register::is_float(register as Register) { F32 } else { I32 }
}

pub fn word_of(register: usize, value: Value) -> Word {
    if type_of(register) == F32 { Word::Float(value) } else { Word::Integer(value) }
}

pub fn offset_of(register: usize) -> i32 {
    (4 * register as i64 - BASE_ABOVE_REGISTERS) as i32
}

impl Emitter<'_> {
    pub fn condition(&mut self, test: Test) -> Value {
        match test {
            Test::Integer(condition, a, b) => self.cursor.ins().icmp(condition, a, b),
            Test::Float(condition, a, b) => self.cursor.ins().fcmp(condition, a, b),
        }
    }

    /// Whether the word is not zero: known now, or a test for later.
    pub fn truth(&mut self, word: Word) -> Result<bool, Test> {
        match word {
            Word::Constant(constant) => Ok(constant != 0),
            Word::Test(test) => Err(test),
            _ => Err(Test::Integer(IntCC::NotEqual, self.integer(word), self.narrow(0))),
        }
    }

    pub fn integer(&mut self, word: Word) -> Value {
        match word {
            Word::Constant(constant) => self.narrow(constant),
            Word::Integer(value) => value,
            Word::Float(value) => {
                self.test_for_nans();
                self.bits(value)
            }
            Word::Test(test) => {
                let condition = self.condition(test);
                self.cursor.ins().uextend(I32, condition)
            }
        }
    }

    /// A float's bits, which may be those of a NaN that has not been tested for.
    pub fn bits(&mut self, value: Value) -> Value {
        self.cursor.ins().bitcast(I32, MemFlagsData::new(), value)
    }

    pub fn float(&mut self, word: Word) -> Value {
        if let Word::Float(value) = word {
            return value;
        }
        let bits = self.integer(word);
        self.cursor.ins().bitcast(F32, MemFlagsData::new(), bits)
    }

    /// The word as the type of a register's file.
    pub fn typed(&mut self, register: usize, word: Word) -> Value {
        if type_of(register) == F32 { self.float(word) } else { self.integer(word) }
    }

    /// The word in whichever type it has, to store.
    pub fn any(&mut self, word: Word) -> Value {
        if let Word::Float(value) = word { value } else { self.integer(word) }
    }

    pub fn read(&mut self, register: usize) -> Word {
        let word = self.state.held[register].unwrap_or_else(|| {
            self.unseen_stores[register] = None;
            let value =
                self.cursor.ins().load(type_of(register), MemFlagsData::trusted(), self.base, offset_of(register));
            word_of(register, value)
        });
        let word = match word {
            Word::Integer(value) if self.lowered - self.written_at[register] > FRESH => {
                Word::Integer(self.sealed(value))
            }
            _ => word,
        };
        *self.state.held[register].insert(word)
    }

    /// `word` is a constant or has the register's type.
    pub fn write(&mut self, register: usize, word: Word, cover: Option<Cover>) {
        if register == 0 {
            return;
        }
        // Every way out ends a block, so nothing has seen a store in this one. The checkpoint may count on it.
        let is_here = |store: &Inst| self.cursor.func.layout.inst_block(*store) == Some(self.current());
        if let Some(store) = self.unseen_stores[register].filter(|store| is_here(store) && self.untested.is_empty()) {
            self.cursor.func.layout.remove_inst(store);
            self.checkpoint = None;
        }
        self.state.held[register] = Some(word);
        self.written_at[register] = self.lowered;
        self.state.dirty |= 1 << register;
        if let Some(known) = self.state.covers.get_mut(register) {
            *known = cover;
        }
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.written |= 1 << register;
        }
    }

    pub fn store_word(&mut self, index: usize, word: Word) -> Inst {
        let value = self.any(word);
        self.cursor.ins().store(MemFlagsData::trusted(), value, self.base, offset_of(index))
    }

    /// Brings the copies in memory of these registers up to date.
    pub fn clean(&mut self, registers: u64) {
        let stale = registers & self.state.dirty;
        if self.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.written & !checkpoint.dirty & stale != 0) {
            self.pass_checkpoint();
        }
        for register in registers_in(stale) {
            let store = self.store_word(register, self.state.held[register].expect("a dirty register is held"));
            self.unseen_stores[register] = Some(store);
        }
        self.state.dirty &= !stale;
    }

    /// Adds to the budget until `unpaid` is left.
    pub fn pay(&mut self, unpaid: Budget) {
        let due = self.state.unpaid - unpaid;
        if due != Budget(0) {
            self.state.budget = self.cursor.ins().iadd_imm_s(self.state.budget, due.0);
        }
        self.state.unpaid = unpaid;
    }

    /// Puts the registers and the budget as other code expects them.
    pub fn settle(&mut self) {
        self.clean(u64::MAX);
        self.pay(Budget(0));
    }

    /// Whether the deadline could come within `margin`.
    pub fn is_out_of_time(&mut self, margin: Budget) -> Test {
        let limit = self.wide(-(self.state.unpaid + margin).0);
        Test::Integer(IntCC::SignedGreaterThanOrEqual, self.state.budget, limit)
    }

    /// Ends the block by settling and going to one of the exits.
    pub fn leave(&mut self, key: Key, exit: Block) {
        self.settle();
        let key = self.key(key);
        self.cursor.ins().jump(exit, &arguments(&[key, self.state.budget]));
    }

    /// Call at the start of an instruction. Checks share an exit for as long as that keeps no old value alive.
    pub fn mark_boundary(&mut self, key: Key) {
        let is_cheap = |checkpoint: &Checkpoint| {
            checkpoint.block.is_some() && checkpoint.dirty & (checkpoint.written | !self.state.dirty) == 0
        };
        if self.untested.is_empty() && !self.checkpoint.as_ref().is_some_and(is_cheap) {
            let State { held, dirty, budget, unpaid, .. } = self.state;
            let values = registers_in(dirty).filter_map(|register| held[register]).collect();
            self.checkpoint = Some(Checkpoint { key, dirty, values, budget, unpaid, written: 0, block: None });
        }
    }

    /// Call before changing memory, or parting ways.
    pub fn pass_checkpoint(&mut self) {
        self.test_for_nans();
        self.checkpoint = None;
    }

    /// The block that goes back to the checkpoint and leaves.
    pub fn retreat(&mut self) -> Block {
        let checkpoint = self.checkpoint.clone().expect("checks come before an instruction's effects");
        let block = checkpoint.block.unwrap_or_else(|| {
            let block = self.cold_block();
            self.in_block(block, |this| {
                for (register, &word) in registers_in(checkpoint.dirty).zip(&checkpoint.values) {
                    this.state.held[register] = Some(word);
                }
                (this.state.dirty, this.state.budget, this.state.unpaid) =
                    (checkpoint.dirty, checkpoint.budget, checkpoint.unpaid);
                this.leave(checkpoint.key, this.side_exit);
            });
            block
        });
        self.checkpoint = Some(Checkpoint { block: Some(block), ..checkpoint });
        block
    }

    /// Sends the checks of this instruction to a new block, which the caller fills.
    pub fn divert_retreats(&mut self) -> Block {
        let block = self.block();
        self.checkpoint.iter_mut().for_each(|checkpoint| checkpoint.block = Some(block));
        block
    }

    pub fn always(&mut self) -> Test {
        let zero = self.narrow(0);
        Test::Integer(IntCC::Equal, zero, zero)
    }

    pub fn retreat_if(&mut self, test: Test) {
        let retreat = self.retreat();
        self.leave_if(test, retreat);
    }

    /// Goes on only if the word's truth is `wanted`.
    pub fn require(&mut self, word: Word, wanted: bool) {
        match self.truth(word) {
            Ok(known) if known == wanted => {}
            Ok(_) => {
                let always = self.always();
                self.retreat_if(always);
            }
            Err(test) => self.retreat_if(if wanted { test.not() } else { test }),
        }
    }

    /// The best of `candidates` to have in host registers at a vertex, given which are dirty.
    pub fn worth_keeping(&self, vertex: usize, candidates: u64, dirty: u64) -> u64 {
        // A load saved counts for more than a store, since the code waits for it.
        const STORE_WORTH: f32 = 0.5;
        let (read, overwritten) = (&self.analysis.read_soon[vertex], &self.analysis.overwritten_soon[vertex]);
        let score =
            |register: usize| read[register] + STORE_WORTH * overwritten[register] * (dirty >> register & 1) as f32;
        let mut kept = 0;
        for (file, capacity) in [0xffff_fffe, 0xffff_ffff << 32].into_iter().zip(CAPACITY) {
            let mut best: SmallVec<[usize; 32]> =
                registers_in(candidates & file).filter(|&it| score(it) >= WORTH_KEEPING).collect();
            if best.len() > capacity {
                best.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
            }
            kept |= best.iter().take(capacity).fold(0, |set, register| set | 1 << register);
        }
        kept
    }

    /// The registers that are held, in host values and as constants.
    pub fn held(&self) -> (u64, u64) {
        self.state.held.iter().enumerate().skip(1).fold((0, 0), |(values, constants), (register, word)| match word {
            Some(Word::Constant(_)) => (values, constants | 1 << register),
            Some(_) => (values | 1 << register, constants),
            None => (values, constants),
        })
    }

    /// Stores and lets go of the registers that `vertex` and what follows have least use for.
    pub fn make_room(&mut self, vertex: usize) {
        // Until the NaNs are tested for, the checkpoint must stand.
        if !self.untested.is_empty() {
            return;
        }
        let (values, constants) = self.held();
        let dropped = values & !self.worth_keeping(vertex, values, self.state.dirty);
        let overwritten = &self.analysis.overwritten_soon[vertex];
        let lasting = registers_in(constants).filter(|&it| overwritten[it] < 0.5).fold(0, |set, it| set | 1 << it);
        self.clean(dropped | lasting);
        registers_in(dropped).for_each(|register| self.state.held[register] = None);
    }
}
