//! The ways out of a region: to other regions, and to Rust.
//!
//! A guest call is a host call, so that the host predicts the return. Nothing depends on the two stacks matching: a
//! callee gives back a key, and the caller goes on only if that is one of its own. Otherwise it has the runtime run the
//! guest until it is, or gives the key to its own caller.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Function, InstBuilder, MemFlagsData, Type, Value};
use cranelift_codegen::isa::CallConv;
use tickrv_isa::Binary;
use tickrv_machine::Budget;
use tickrv_machine::graph::Key;

use super::instruction::Effects;
use super::state::{State, Test, Word};
use super::{Emitter, Scratch, arguments, new_block, region_signature, signature};
use crate::code::{TABLE_BYTES, TABLE_SLOTS, slot_of};
use crate::region::Note;

/// The region that stands in for one that is missing.
pub fn identity(function: &mut Function) {
    function.signature = region_signature();
    let (block, parameters) = new_block(function, &[I64; 3]);
    FuncCursor::new(function).at_bottom(block).ins().return_(&[parameters[2], parameters[1]]);
}

/// `extern "C" fn(base, code, key) -> key`, with the budget in its scratch word.
pub fn trampoline(function: &mut Function, convention: CallConv) {
    function.signature = signature(convention, &[I64; 3], &[I64]);
    let (block, parameters) = new_block(function, &[I64; 3]);
    let (base, callee) = (parameters[0], function.import_signature(region_signature()));
    let mut cursor = FuncCursor::new(function).at_bottom(block);
    let budget = cursor.ins().load(I64, MemFlagsData::trusted(), base, Scratch::Budget.offset());
    let call = cursor.ins().call_indirect(callee, parameters[1], &[base, budget, parameters[2]]);
    let results = cursor.func.dfg.inst_results(call).to_vec();
    cursor.ins().store(MemFlagsData::trusted(), results[1], base, Scratch::Budget.offset());
    cursor.ins().return_(&results[..1]);
}

impl Emitter<'_> {
    pub fn call_helper(&mut self, address: usize, values: &[Value], result: Type) -> Value {
        let types: Vec<Type> = values.iter().map(|&value| self.cursor.func.dfg.value_type(value)).collect();
        let mut helper = signature(self.environment.c_convention, &types, &[result]);
        helper.params.iter_mut().filter(|it| it.value_type == I32).for_each(|it| *it = it.uext());
        let (helper, address) = (self.cursor.func.import_signature(helper), self.wide(address as i64));
        let call = self.cursor.ins().call_indirect(helper, address, values);
        self.cursor.func.dfg.first_result(call)
    }

    /// Calls `fn(runtime, key, argument) -> key`, which reads and changes the budget.
    fn call_runtime(&mut self, helper: usize, key: Value, budget: Value, argument: u32) -> [Value; 2] {
        self.set_scratch(Scratch::Budget, budget);
        let (runtime, argument) = (self.scratch(Scratch::Runtime), self.wide(argument.into()));
        [self.call_helper(helper, &[runtime, key, argument], I64), self.scratch(Scratch::Budget)]
    }

    /// The key for `target` in the context of `next`.
    fn key_at(&mut self, target: Word, next: Key) -> Value {
        if let Word::Constant(pc) = target {
            return self.key(next.at(pc));
        }
        let pc = self.integer(target);
        let pc = self.cursor.ins().uextend(I64, pc);
        if next.at(0) == Key(0) { pc } else { self.cursor.ins().bor_imm_u(pc, next.at(0).0 as i64) }
    }

    /// The code that the table has for that key.
    fn look_up(&mut self, target: Word, next: Key) -> Value {
        let halfwords = self.binary(Binary::ShiftRight, target, Word::Constant(1));
        let sum = self.add_constant(halfwords, slot_of(next.at(0)) as u32);
        let slot = self.binary(Binary::And, sum, Word::Constant(TABLE_SLOTS as u32 - 1));
        let arena = self.wide(self.environment.arena as i64);
        let (pointer, offset) = match slot {
            Word::Constant(slot) => (arena, 4 * slot as i32),
            _ => {
                let slot = self.integer(slot);
                let slot = self.cursor.ins().uextend(I64, slot);
                let distance = self.cursor.ins().ishl_imm_u(slot, 2);
                (self.cursor.ins().iadd(arena, distance), 0)
            }
        };
        let distance = self.cursor.ins().uload32(MemFlagsData::trusted(), pointer, offset - TABLE_BYTES as i32);
        self.cursor.ins().iadd(arena, distance)
    }

    /// Ends the block by going on in another region.
    pub fn jump_to(&mut self, next: Key) {
        self.pass_checkpoint();
        self.settle();
        let (code, key) = (self.look_up(Word::Constant(next.pc()), next), self.key(next));
        let callee = self.cursor.func.import_signature(region_signature());
        self.cursor.ins().return_call_indirect(callee, code, &[self.base, self.state.budget, key]);
    }

    /// Finishes a jump whose target the region has no arc for.
    fn depart(&mut self, effects: &Effects, target: Word, cost: Budget) {
        // Every jump clears bit 0 or traps on it by its description; the key must not be odd in any case.
        let misaligned = self.binary(Binary::And, target, Word::Constant(self.environment.misaligned_pc));
        self.require(misaligned, false);
        self.commit(effects);
        self.note(Note::ByStep, cost, target);
        self.pass_checkpoint();
        self.state.unpaid = self.state.unpaid + cost;
        self.settle();
    }

    pub fn return_to(&mut self, effects: &Effects, target: Word, cost: Budget, next: Key) {
        self.depart(effects, target, cost);
        let key = self.key_at(target, next);
        self.cursor.ins().return_(&[key, self.state.budget]);
    }

    pub fn call(&mut self, effects: &Effects, target: Word, cost: Budget, next: Key) {
        let vertex = &self.region.vertices[self.at];
        self.depart(effects, target, cost);
        let (code, key) = (self.look_up(target, next), self.key_at(target, next));
        let callee = self.cursor.func.import_signature(region_signature());
        let call = self.cursor.ins().call_indirect(callee, code, &[self.base, self.state.budget, key]);
        let results = self.cursor.func.dfg.inst_results(call).to_vec();
        let (back, parameters) = new_block(self.cursor.func, &[I64; 2]);
        self.cursor.ins().jump(back, &arguments(&results));
        self.cursor.goto_bottom(back);
        let (key, budget) = (parameters[0], parameters[1]);
        self.come_back(key, budget);
        let after = vertex.step.key.pc().wrapping_add(vertex.step.issue.length.into());
        let (pc, expected) = (self.cursor.ins().ireduce(I32, key), self.narrow(after));
        let unforeseen = self.cold_block();
        self.in_block(unforeseen, |this| {
            this.cursor.ins().jump(this.side_exit, &arguments(&[key, budget]));
        });
        self.leave_if(Test::Integer(IntCC::Equal, pc, expected), unforeseen);
        let [key, budget] = self.call_runtime(self.environment.helpers.resume, key, budget, after);
        let is_unwinding = self.cursor.ins().icmp_imm_s(IntCC::Equal, key, -1);
        let results = arguments(&[key, budget]);
        self.cursor.ins().brif(is_unwinding, self.exit, &results, back, &results);
    }

    pub fn call_interpreter(&mut self) {
        let vertex = &self.region.vertices[self.at];
        self.pass_checkpoint();
        self.settle();
        let key = self.key(vertex.step.key);
        let [key, budget] = self.call_runtime(self.environment.helpers.step, key, self.state.budget, vertex.id);
        self.come_back(key, budget);
        self.cursor.ins().jump(self.side_exit, &arguments(&[key, budget]));
    }

    /// Follows the arc for `key` after other code has run, and goes on in a cold block if there is none.
    fn come_back(&mut self, key: Value, budget: Value) {
        self.state = State::new(budget);
        self.pointers.clear();
        for arc in &self.region.vertices[self.at].arcs {
            let (other, expected) = (self.cold_block(), self.key(arc.next));
            self.leave_if(Test::Integer(IntCC::NotEqual, key, expected), other);
            self.in_block(self.current(), |this| this.follow(arc));
            self.cursor.goto_bottom(other);
        }
    }
}
