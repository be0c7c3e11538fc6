//! Tells a profiler what a run does, on either engine, without changing it.
//!
//! The counts of instructions come in batches, from the [tally](crate::tally). Transfers between functions come in
//! order: the interpreter's fast path stops at each, and compiled code writes them to the
//! [trace buffer](crate::memory::TraceBuffer), which is read whenever that code hands back.

use std::any::Any;

use tickrv_isa::Class;
use tickrv_isa::register::{RA, SP, T0};
use tickrv_timing::{Cost, Outcome};

use crate::graph::{EdgeId, EdgeLabel, Insn, InsnId, Shape};
use crate::{Machine, Records};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransferKind {
    Call {
        return_to: u32,
    },
    /// An indirect jump through a link register.
    Return,
    /// Any other way from one function into another.
    Jump,
    /// A trap or an interrupt.
    Trap,
    TrapReturn,
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub kind: TransferKind,
    pub from: u32,
    pub to: u32,
    /// The counts on arrival.
    pub cycles: u64,
    pub instructions: u64,
    /// For a trap or a return from one, the stack pointer, which tells tasks apart. Otherwise it means nothing.
    pub sp: u32,
}

pub trait Observer: Any + Send {
    /// Whether these addresses are in different functions. The answer must never change.
    fn are_apart(&self, from: u32, to: u32) -> bool;
    fn transfer(&mut self, transfer: Transfer);
    /// An interrupt has been taken, at this cost.
    fn interrupt(&mut self, transfer: Transfer, cost: &Cost) {
        self.spent(transfer.from, None, cost, 1);
        self.transfer(transfer);
    }
    /// Compiled code has left a trace record with this key, and the machine has counted it.
    fn record(&mut self, _key: u64, _edge: EdgeId, transfer: Option<Transfer>) {
        transfer.into_iter().for_each(|transfer| self.transfer(transfer));
    }
    /// Takes the leading records whose meaning it has kept, and gives their number. The machine does not count these.
    fn take_records(&mut self, _records: &Records<'_>) -> usize {
        0
    }
    /// Tells `count` how often it has taken the records of each edge, and forgets their keys. No more than 2^31
    /// instructions pass between two calls.
    fn settle_records(&mut self, _count: &mut dyn FnMut(EdgeId, u32)) {}
    /// The instruction at `pc` has ended in `outcome` another `times` times, at `cost` each. There is no outcome for
    /// a stall that a device asks for before that instruction, for sleep, or for any of its micro-operations but the last.
    fn spent(&mut self, pc: u32, outcome: Option<Outcome>, cost: &Cost, times: u64);
    /// The guest has written what may prove to be an HTIF exit, and all that came before has been told.
    fn may_end(&mut self) {}
    /// Whatever it last wrote there, the run has not ended with it.
    fn goes_on(&mut self) {}
    /// It was an exit, so nothing that has been told since counts.
    fn ended_earlier(&mut self) {}
}

impl Insn<'_> {
    fn transfer_kind(&self, outcome: Outcome) -> TransferKind {
        let is_link = matches!(self.issue.sources[0], Some(RA | T0));
        match self.shape {
            _ if outcome.trapped => TransferKind::Trap,
            _ if self.issue.class == Class::TrapReturn => TransferKind::TrapReturn,
            _ if self.is_call() && outcome.taken => TransferKind::Call { return_to: self.end() },
            Shape::Indirect if is_link => TransferKind::Return,
            _ => TransferKind::Jump,
        }
    }
}

impl Machine {
    /// Call it before the first run. It also starts [`Self::count_causes`].
    pub fn observe(&mut self, observer: Box<dyn Observer>) {
        self.observer = Some(observer);
        self.track_stack();
        self.count_causes();
    }

    /// Call it after the last run.
    pub fn take_observer<T: Observer>(&mut self) -> Option<Box<T>> {
        (self.observer.take()? as Box<dyn Any>).downcast().ok()
    }

    pub fn is_observed(&self) -> bool {
        self.observer.is_some()
    }

    /// Starts keeping [`Self::lowest_sp`]. Call it before the first run.
    pub fn track_stack(&mut self) {
        self.system.memory.registers_mut().lowest_sp = u32::MAX;
    }

    /// It begins as 0, below which there is nothing to keep track of.
    pub fn tracks_stack(&self) -> bool {
        self.system.memory.registers().lowest_sp != 0
    }

    /// While it is tracked, the lowest value that an instruction has moved `sp` to.
    pub fn lowest_sp(&self) -> Option<u32> {
        Some(self.system.memory.registers().lowest_sp).filter(|&sp| sp != u32::MAX)
    }

    /// Call after an instruction that moves the stack pointer.
    pub(crate) fn note_stack(&mut self) {
        let new = self.register(SP);
        let registers = self.system.memory.registers_mut();
        registers.lowest_sp = registers.lowest_sp.min(new);
    }

    /// Adds an edge, and decides whether the observer is to hear of it.
    pub(crate) fn add_edge(&mut self, id: InsnId, label: EdgeLabel) -> EdgeId {
        let edge = self.graph.add_edge(&self.core, id, label);
        if let Some(observer) = &self.observer {
            let insn = self.graph.insn(id);
            let kind = insn.transfer_kind(label.outcome);
            if kind != TransferKind::Jump || observer.are_apart(insn.key.pc(), label.next_pc) {
                self.graph.set_transfer(edge, kind);
            }
        }
        edge
    }

    #[inline]
    pub(crate) fn report_edge(&mut self, edge: EdgeId, cycles: u64) {
        let edge = self.graph.edge(edge);
        if let (Some(kind), Some(observer)) = (edge.transfer, &mut self.observer) {
            let from = self.graph.row(edge.from).key.pc();
            let is_trap = matches!(kind, TransferKind::Trap | TransferKind::TrapReturn);
            let sp = if is_trap { self.system.memory.registers().words[usize::from(SP)] } else { 0 };
            observer.transfer(Transfer {
                kind,
                from,
                to: edge.next.pc(),
                cycles,
                instructions: self.system.clock.instructions(),
                sp,
            });
        }
    }
}
