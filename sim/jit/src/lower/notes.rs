//! Counts and trace records, for the choice of regions and for the machine's tally and observer.

use std::mem::offset_of;

use tickrv_isa::Size;
use tickrv_machine::Budget;
use tickrv_machine::memory::{TraceBuffer, TraceRecord};

use super::Lowering;
use super::values::Value;
use crate::frame::TRACE_BYTES;
use crate::ir::{Address, MARGIN, Op, Operand, Var};
use crate::region::Note;

impl Lowering<'_> {
    /// Notes an edge whose cost has just been spent. `value` is its target or latency.
    #[inline]
    pub(super) fn note(&mut self, note: Note, value: Value) {
        let below = self.machine.memory().trace_below();
        let id = match note {
            Note::Nothing => return,
            Note::Count(edge) => {
                let count = self.below_memory(Value::Constant(4 * edge.index() as u32), below);
                return self.push(Op::Increment(count));
            }
            Note::Record(edge) => edge.index() as u32,
            Note::RecordValue => self.vertex().insn.index() as u32 | TraceBuffer::BY_INSN,
        };
        self.free_temporaries = Var::INTEGER_TEMPORARIES & !(value.vars() | self.pinned);
        let length = self.load_word(TRACE_BYTES);
        let record = self.below_memory(length, below - TraceBuffer::RECORDS_OFFSET);
        let field = |offset: usize| Address { offset: record.offset + offset as i64, ..record };
        let extra = self.state.pending - Budget::cost(MARGIN as u32, 0);
        self.push(Op::StoreBudget { address: field(offset_of!(TraceRecord, budget)), extra });
        if note == Note::RecordValue {
            self.store(field(offset_of!(TraceRecord, id)), Size::Word, Value::Constant(id));
            self.store(field(offset_of!(TraceRecord, value)), Size::Word, value);
        } else {
            // One store clears the value too.
            let address = field(offset_of!(TraceRecord, id));
            self.push(Op::Store { value: Operand::Constant(id), size: Size::Double, address });
        }
        let length = self.add_constant(length, size_of::<TraceRecord>() as u32);
        self.store(Address::fixed(TRACE_BYTES), Size::Word, length);
    }
}
