//! Turns the trace records that compiled code has left into edges' counts and the observer's transfers.
//!
//! Code that calls a lot leaves one every few nanoseconds. So what each means is remembered in a small table, which
//! also counts it, and an observer may take those that it knows in a loop of its own.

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

    /// Counts the leading records that it knows, and gives their number.
    fn count(&mut self, records: &[TraceRecord]) -> usize {
        let mut is_counted = |record: &TraceRecord| {
            let known = &mut self.0[slot_of(record.key())];
            (known.key == record.key()).then(|| known.count = known.count.wrapping_add(1)).is_some()
        };
        records.iter().take_while(|record| is_counted(record)).count()
    }
}

impl TraceRecord {
    /// Records of one key are of one edge, until the counts are next settled. No key is `u64::MAX`.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        u64::from(self.id) | u64::from(self.value) << 32
    }
}

#[inline(always)]
fn slot_of(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize
}

/// Trace records, in order. None is of a trap or of a return from one.
pub struct Records<'a> {
    pub all: &'a [TraceRecord],
    clock: Clock,
}

impl Records<'_> {
    /// The cycles and the instructions at the end of one of them.
    pub fn counts_at(&self, record: &TraceRecord) -> [u64; 2] {
        [self.clock.cycles_at(Budget(record.budget)), self.clock.instructions_at(Budget(record.budget))]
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
        let mut cache = self.record_cache.take().unwrap_or_else(RecordCache::new);
        let mut left = end;
        while left > 0 {
            let records = Records { all: &self.system.memory.trace()[end - left..end], clock: self.system.clock };
            let taken = match &mut self.observer {
                Some(observer) => observer.take_records(&records),
                None => cache.count(records.all),
            };
            let Some(&record) = records.all.get(taken) else { break };
            let [cycles, instructions] = records.counts_at(&record);
            let Known { key, edge, kind, from, to, .. } = self.count_record(&mut cache, record);
            if let Some(observer) = &mut self.observer {
                observer.record(key, edge, kind.map(|kind| Transfer { kind, from, to, cycles, instructions, sp: 0 }));
            }
            left -= taken + 1;
        }
        self.record_cache = Some(cache);
    }

    fn count_record(&mut self, cache: &mut RecordCache, record: TraceRecord) -> Known {
        let known = &mut cache.0[slot_of(record.key())];
        if known.key != record.key() {
            let edge = match record.id & TraceBuffer::BY_INSN {
                0 => EdgeId::new(record.id as usize),
                _ => self.edge_of(InsnId::new((record.id & !TraceBuffer::BY_INSN) as usize), record.value),
            };
            let Edge { from, next, transfer: kind, .. } = self.graph.edge(edge);
            let (from, to) = (self.graph.row(from).key.pc(), next.pc());
            self.count_known(known);
            *known = Known { key: record.key(), edge, count: 0, kind, from, to };
        }
        known.count = known.count.wrapping_add(1);
        *known
    }

    /// Brings the edges' counts up to date.
    pub(crate) fn count_records(&mut self) {
        if let Some(mut known) = self.record_cache.take() {
            known.0.iter_mut().filter(|known| known.count > 0).for_each(|known| self.count_known(known));
            self.record_cache = Some(known);
        }
        if let Some(observer) = &mut self.observer {
            observer.settle_records(&mut |edge, times| {
                let row = &mut self.graph.edges[edge.index()];
                row.count = row.count.wrapping_add(times);
            });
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
