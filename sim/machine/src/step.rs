//! Runs one instruction at a time, and says what each did.
//!
//! A trace steps through billions, so the usual instruction is run by its fast-path handler, and its effects are read
//! back from the registers and memory. Any other takes the slow path, which records them as it goes.

use tickrv_isa::register::{self, Register};
use tickrv_isa::{Class, Node};
use tickrv_timing::Cost;

use crate::csr::FFLAGS;
use crate::graph::{EdgeId, InsnId, NO_EDGE, flag};
use crate::repeat::PlainAccess;
use crate::{Access, Machine, Retired, Stop, interpreter};

/// What stepping remembers of the graph.
#[derive(Default)]
pub(crate) struct Stepper {
    last_edge: EdgeId,
    /// By instruction.
    plans: Vec<Option<Plan>>,
    /// By edge.
    costs: Vec<Option<Cost>>,
}

#[derive(Clone, Copy)]
enum Plan {
    Slow,
    Fast { destination: Option<Register>, access: Option<PlainAccess>, raises_flags: bool },
}

#[cold]
fn remember<T: Copy>(table: &mut Vec<Option<T>>, index: usize, value: T) -> T {
    table.resize(table.len().max(index + 1), None);
    *table[index].insert(value)
}

impl Machine {
    /// Runs one instruction, or takes one interrupt, unless the count is at `max_cycles` already. The instruction that
    /// ends a run is given as usual, and the stop comes from the next call.
    pub fn step(&mut self, max_cycles: u64) -> Result<Retired, Stop> {
        let mut record = Retired::default();
        self.record_step::<false>(max_cycles, &mut record).map(|()| record)
    }

    /// As [`Self::step`], and quicker: it overwrites one record, and needs the slow path only now and then.
    pub fn step_into(&mut self, max_cycles: u64, record: &mut Retired) -> Result<(), Stop> {
        self.record_step::<true>(max_cycles, record)
    }

    fn record_step<const FAST: bool>(&mut self, max_cycles: u64, record: &mut Retired) -> Result<(), Stop> {
        if max_cycles != self.max_cycles {
            self.begin_run(max_cycles);
        }
        record.begin(self.pc(), self.cycles());
        loop {
            if self.has_events() {
                match self.handle_events(Some(record)) {
                    Ok(true) => return Ok(()),
                    Ok(false) => {}
                    Err(stop) => {
                        self.end_run();
                        return Err(stop);
                    }
                }
            }
            let last = self.stepper.last_edge;
            let follows = last != NO_EDGE && self.graph.edge(last).next == self.key;
            let id = if follows { self.target(last) } else { self.insn_for(self.key) };
            if self.graph.row(id).flags & flag::MAY_IDLE != 0 && !self.arrive_at_loop(id, false) {
                continue;
            }
            record.mode = self.mode();
            let edge = if FAST { self.step_fast(id, record) } else { None };
            let Some(edge) = edge.or_else(|| self.execute(id, Some(record))) else {
                continue;
            };
            let cost = match self.stepper.costs.get(edge.index()) {
                Some(&Some(cost)) => cost,
                _ => {
                    let cost = self.cost_of(edge);
                    remember(&mut self.stepper.costs, edge.index(), cost)
                }
            };
            record.cost += cost;
            (record.next_pc, self.stepper.last_edge) = (self.pc(), edge);
            if !self.is_mid_instruction() {
                return Ok(());
            }
        }
    }

    #[inline]
    fn step_fast(&mut self, id: InsnId, record: &mut Retired) -> Option<EdgeId> {
        let plan = self.stepper.plans.get(id.index()).copied().flatten().unwrap_or_else(|| {
            let plan = self.plan(id);
            remember(&mut self.stepper.plans, id.index(), plan)
        });
        let Plan::Fast { destination, access, raises_flags } = plan else { return None };
        let registers = self.system.memory.registers_mut();
        let address = access.map_or(0, |it| registers.words[usize::from(it.base)].wrapping_add(it.offset));
        // Only with none set can it be seen which flags this instruction raises.
        let old_flags = if raises_flags { std::mem::take(&mut registers.fflags) } else { 0 };
        let ran = interpreter::run_one(&self.graph, &mut self.system.memory, id, self.system.misaligned_pc);
        let registers = self.system.memory.registers_mut();
        let has_raised = raises_flags && registers.fflags != 0;
        registers.fflags |= old_flags;
        let ran = ran?;
        if has_raised {
            record.csr_writes.push((FFLAGS, registers.fflags));
        }
        if let Some(register) = destination {
            record.note_write(register, registers.read(register));
        }
        if let Some(PlainAccess { size, is_store, .. }) = access {
            for (address, width) in size.offsets().map(|offset| (address + offset, size.width())) {
                record.accesses.push(Access { address, width, value: self.system.peek(address, width), is_store });
            }
        }
        let insn = self.graph.insn(id);
        (record.bits, record.length) = (insn.bits, insn.issue.length);
        let edge = ran.unwrap_or_else(|label| self.add_edge(id, label));
        Some(self.follow(edge))
    }

    #[cold]
    fn plan(&self, id: InsnId) -> Plan {
        let insn = self.graph.insn(id);
        let Ok(decoded) = insn.decoded else { return Plan::Slow };
        let (body, access) = (self.isa.behaviour(decoded.id).1, self.plain_access(id));
        let may_follow = self.system.following.is_some() && insn.issue.class == Class::Csr;
        if may_follow || body.writes_state() || access.is_none() && (body.loads() || body.stores()) {
            return Plan::Slow;
        }
        Plan::Fast {
            destination: insn.issue.destination.filter(|&register| register != register::ZERO),
            access,
            raises_flags: body.nodes.iter().any(|node| matches!(node, Node::Float { .. })),
        }
    }
}
