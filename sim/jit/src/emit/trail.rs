//! Notes for the machine's tally and observer, when it has them.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData};
use tickrv_isa::Binary;
use tickrv_isa::register::SP;
use tickrv_machine::Budget;
use tickrv_machine::memory::{Registers, TraceBuffer, TraceRecord};

use super::memory::Checked;
use super::state::{Word, offset_of};
use super::{Emitter, MEMORY_ABOVE_BASE};
use crate::region::Note;

impl Emitter<'_> {
    /// Notes an edge that is being taken and will cost `cost`. `value` is its target or latency.
    pub fn note(&mut self, note: Note, cost: Budget, value: Word) {
        let Some(below) = self.environment.trace_below.filter(|_| note != Note::Nothing) else { return };
        let (start, flags) = (MEMORY_ABOVE_BASE - below as i64, MemFlagsData::trusted());
        self.pass_checkpoint();
        let id = match note {
            Note::Count(edge) => {
                let Checked { pointer, offset } = self.place(None, start + 4 * i64::from(edge));
                let count = self.cursor.ins().load(I32, flags, pointer, offset);
                let count = self.cursor.ins().iadd_imm_s(count, 1);
                self.cursor.ins().store(flags, count, pointer, offset);
                return;
            }
            Note::TraceRecord(edge) => edge,
            _ => self.region.vertices[self.at].id | TraceBuffer::BY_INSN,
        };
        let length_at = offset_of(0) + offset_of!(Registers, trace_bytes) as i32;
        let length = self.cursor.ins().load(I64, flags, self.base, length_at);
        let Checked { pointer, offset } = self.place(None, start + TraceBuffer::RECORDS_OFFSET as i64);
        let pointer = self.cursor.ins().iadd(pointer, length);
        let budget = self.cursor.ins().iadd_imm_s(self.state.budget, (self.state.unpaid + cost).0);
        let mut fields =
            vec![(budget, offset_of!(TraceRecord, budget)), (self.narrow(id), offset_of!(TraceRecord, id))];
        if note == Note::ByStep {
            fields.push((self.integer(value), offset_of!(TraceRecord, value)));
        }
        for (field, at) in fields {
            self.cursor.ins().store(flags, field, pointer, offset + at as i32);
        }
        let length = self.cursor.ins().iadd_imm_s(length, size_of::<TraceRecord>() as i64);
        self.cursor.ins().store(flags, length, self.base, length_at);
    }

    /// Call when an instruction has written its registers.
    pub fn note_stack(&mut self) {
        if self.environment.watches_stack && self.region.vertices[self.at].step.moves_stack() {
            self.pass_checkpoint();
            let index = offset_of!(Registers, lowest_sp) / 4;
            let (lowest, sp) = (self.load_word(index), self.read(SP.into()));
            let lowest = self.binary(Binary::Min, lowest, sp);
            self.store_word(index, lowest);
        }
    }
}
