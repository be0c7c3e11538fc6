//! The observer that a profile is made from.

use std::collections::BTreeMap;
use std::sync::Arc;

use tickrv_machine::graph::EdgeId;
use tickrv_machine::{Machine, Observer, Records, Transfer};
use tickrv_timing::{Cause, Cost, Outcome};

use super::Spent;
use super::stack::CallStack;
use crate::Functions;

pub struct ProfileRecorder {
    pub(super) functions: Arc<Functions>,
    pub(super) instructions: BTreeMap<u32, Spent>,
    pub(super) stack: CallStack,
    /// What has happened since the guest may have exited.
    held: Option<Vec<Event>>,
}

enum Event {
    Transfer(Transfer),
    Interrupt(Transfer, Cost),
    Spent(u32, Option<Outcome>, Cost, u64),
}

impl ProfileRecorder {
    /// Call before the first run.
    pub fn attach(machine: &mut Machine, functions: Arc<Functions>) {
        let stack = CallStack::new(functions.clone(), machine.pc(), [machine.cycles(), machine.instructions()]);
        machine.observe(Box::new(Self { functions, instructions: BTreeMap::new(), stack, held: None }));
    }

    /// Call after the last run.
    pub fn detach(machine: &mut Machine) -> Option<Box<Self>> {
        let mut recorder = machine.take_observer::<Self>()?;
        recorder.goes_on();
        recorder.stack.charge_until([machine.cycles(), machine.instructions()]);
        Some(recorder)
    }
}

impl Observer for ProfileRecorder {
    fn are_apart(&self, from: u32, to: u32) -> bool {
        self.functions.at(from) != self.functions.at(to)
    }

    fn transfer(&mut self, transfer: Transfer) {
        match &mut self.held {
            Some(held) => held.push(Event::Transfer(transfer)),
            None => self.stack.follow(transfer),
        }
    }

    /// The cost goes to the handler, and not to the code that was cut into.
    fn interrupt(&mut self, transfer: Transfer, cost: &Cost) {
        if let Some(held) = &mut self.held {
            return held.push(Event::Interrupt(transfer, *cost));
        }
        self.spent(transfer.to, None, cost, 1);
        let cycles: u64 = cost.parts().into_iter().map(|(_, cycles)| u64::from(cycles)).sum();
        self.stack.charge_until([transfer.cycles - cycles, transfer.instructions]);
        self.stack.interrupt(transfer);
    }

    fn record(&mut self, key: u64, edge: EdgeId, transfer: Option<Transfer>) {
        match &mut self.held {
            Some(held) => held.extend(transfer.map(Event::Transfer)),
            None => self.stack.follow_record(key, edge, transfer),
        }
    }

    fn take_records(&mut self, records: &Records<'_>) -> usize {
        if self.held.is_some() { 0 } else { self.stack.follow_known(records) }
    }

    fn settle_records(&mut self, count: &mut dyn FnMut(EdgeId, u32)) {
        self.stack.settle(count);
    }

    fn spent(&mut self, mut pc: u32, outcome: Option<Outcome>, cost: &Cost, times: u64) {
        if let Some(held) = &mut self.held {
            return held.push(Event::Spent(pc, outcome, *cost, times));
        }
        let spent = Spent {
            count: if outcome.is_some_and(|it| !it.trapped) { times } else { 0 },
            taken: if outcome.is_some_and(|it| it.taken) { times } else { 0 },
            causes: cost.parts().map(|(_, cycles)| times * u64::from(cycles)),
        };
        if outcome.is_none() && spent.causes[Cause::Sleep as usize] > 0 && !self.are_apart(pc.wrapping_sub(4), pc) {
            // The machine has passed the `wfi` that it sleeps in.
            pc = pc.wrapping_sub(4);
        }
        *self.instructions.entry(pc).or_default() += &spent;
    }

    fn may_end(&mut self) {
        self.goes_on();
        self.held = Some(Vec::new());
    }

    fn goes_on(&mut self) {
        for event in self.held.take().into_iter().flatten() {
            match event {
                Event::Transfer(transfer) => self.transfer(transfer),
                Event::Interrupt(transfer, cost) => self.interrupt(transfer, &cost),
                Event::Spent(pc, outcome, cost, times) => self.spent(pc, outcome, &cost, times),
            }
        }
    }

    fn ended_earlier(&mut self) {
        self.held = None;
    }
}
