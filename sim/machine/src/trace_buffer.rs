//! Turns the trace records that compiled code has left into edges' counts and the observer's transfers.
//!
//! Code that calls a lot leaves one every few nanoseconds. So what each means is remembered in a small table, which
//! also counts it, and the observer reads them in a loop of its own.

use tickrv_timing::Outcome;

use crate::clock::Clock;
use crate::graph::{Edge, EdgeId, InsnId, NO_EDGE, Shape};
use crate::memory::{TraceBuffer, TraceRecord};
use crate::{Budget, Machine, Transfer, TransferKind};

const SLOT_BITS: u32 = 12;

#[derive(Clone, Copy)]
struct Known {
    key: u64,
    edge: EdgeId,
    count: u32,
    kind: Option<TransferKind>,
    from: u32,
    to: u32,
}

impl Known {
    const NOTHING: Self = Self { key: u64::MAX, edge: NO_EDGE, count: 0, kind: None, from: 0, to: 0 };
}

pub(crate) struct RecordCache(Box<[Known; 1 << SLOT_BITS]>);

impl RecordCache {
    /// It is made on the heap, since a caller with a frame this large would probe all of it on every call.
    fn new() -> Self {
        Self(vec![Known::NOTHING; 1 << SLOT_BITS].try_into().ok().expect("the length is right"))
    }
}

impl TraceRecord {
    /// The trace record of an edge leaves `value` as it was.
    #[inline(always)]
    fn key(&self) -> u64 {
        let value = self.value & (self.id as i32 >> 31) as u32;
        u64::from(self.id) | u64::from(value) << 32
    }
}

#[inline(always)]
fn slot_of(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize
}

/// Some of the calls, returns and jumps that compiled code has made, in order. None is a trap or a return from one.
pub struct Transfers<'a> {
    records: &'a [TraceRecord],
    known: &'a mut RecordCache,
    clock: Clock,
}

impl Transfers<'_> {
    #[inline(always)]
    pub fn each(&mut self, mut visit: impl FnMut(Transfer)) {
        let (mut rest, slots, clock) = (self.records, &mut self.known.0, self.clock);
        while let [record, later @ ..] = rest {
            let known = &mut slots[slot_of(record.key())];
            if known.key != record.key() {
                break;
            }
            (known.count, rest) = (known.count.wrapping_add(1), later);
            if let Some(kind) = known.kind {
                visit(Transfer {
                    kind,
                    from: known.from,
                    to: known.to,
                    cycles: clock.cycles_at(Budget(record.budget)),
                    instructions: clock.instructions_at(Budget(record.budget)),
                    sp: 0,
                });
            }
        }
        self.records = rest;
    }
}

impl Machine {
    /// Counts and reports the edges that compiled code has noted since the deadline was last set.
    pub(crate) fn drain_trace(&mut self) {
        let end =
            std::mem::take(&mut self.system.memory.registers_mut().trace_bytes) as usize / size_of::<TraceRecord>();
        if end == 0 {
            return;
        }
        let mut known = self.record_cache.take().unwrap_or_else(RecordCache::new);
        let mut left = end;
        loop {
            let records = &self.system.memory.trace()[end - left..end];
            let mut transfers = Transfers { records, known: &mut known, clock: self.system.clock };
            match &mut self.observer {
                Some(observer) => observer.transfers(&mut transfers),
                None => transfers.each(drop),
            }
            let Some(&unknown) = transfers.records.first() else { break };
            left = transfers.records.len();
            let TraceRecord { id, value, .. } = unknown;
            let edge = match id & TraceBuffer::BY_INSN {
                0 => EdgeId::new(id as usize),
                _ => self.edge_of(InsnId::new((id & !TraceBuffer::BY_INSN) as usize), value),
            };
            let Edge { from, next, transfer: kind, .. } = self.graph.edge(edge);
            let (from, to) = (self.graph.row(from).key.pc(), next.pc());
            let slot = &mut known.0[slot_of(unknown.key())];
            self.count_known(slot);
            *slot = Known { key: unknown.key(), edge, count: 0, kind, from, to };
        }
        self.record_cache = Some(known);
    }

    /// Brings the edges' counts up to date.
    pub(crate) fn count_records(&mut self) {
        if let Some(mut known) = self.record_cache.take() {
            known.0.iter_mut().filter(|known| known.count > 0).for_each(|known| self.count_known(known));
            self.record_cache = Some(known);
        }
    }

    fn count_known(&mut self, known: &mut Known) {
        let row = &mut self.graph.edges[known.edge.index()];
        row.count = row.count.wrapping_add(std::mem::take(&mut known.count));
    }

    /// The edge of a jump to `value`, or of a timed instruction with that latency.
    fn edge_of(&mut self, id: InsnId, value: u32) -> EdgeId {
        let insn = self.graph.insn(id);
        match (insn.shape, insn.decoded) {
            (Shape::Timed, Ok(it)) => self.edge_for(id, Outcome { latency: value as u16, ..self.usual_outcome(it) }),
            _ => self.graph.jump_edge(id, value).unwrap_or_else(|label| self.add_edge(id, label)),
        }
    }
}
