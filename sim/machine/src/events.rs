//! What happens between instructions: interrupts, sleep, traps, limits and the end of a run.
//!
//! All of it waits for the clock's deadline, so the engines test one number and land on the same instruction.

use tickrv_isa::register::SP;
use tickrv_timing::{Cause, Cost};

use crate::clock::SLICE;
use crate::decode::fetch;
use crate::graph::{Context, Graph};
use crate::step::Stepper;
use crate::{Machine, Retired, Stop, Transfer, TransferKind, Trap, TrapDetail};

impl Machine {
    /// Sets the deadline to the next cycle at which [`Self::attend`] has work.
    #[inline]
    pub(crate) fn reschedule(&mut self) {
        self.keep_tally();
        let system = &mut self.system;
        let is_urgent = system.stop.is_some() || system.sleeping || system.wants_reset || system.memory.code_changed;
        let interrupt = system.interrupts_enabled().then(|| system.next_interrupt()).flatten();
        let others = [is_urgent.then_some(0), interrupt, system.htif_deadline()];
        system.clock.set_deadline(others.into_iter().flatten().fold(self.max_cycles.min(self.next_poll), u64::min));
    }

    /// Does what is due. On success there is time for an instruction to begin or, if it gives true, an interrupt has
    /// just been taken and `record` says so.
    pub(crate) fn attend(&mut self, mut record: Option<&mut Retired>) -> Result<bool, Stop> {
        loop {
            if self.system.memory.code_changed || self.graph.is_full() {
                self.forget_code();
            }
            if let Some(Stop::Trapped(trap @ Trap { detail: TrapDetail::HostCall, .. })) = &mut self.system.stop {
                trap.pc = self.key.pc();
            }
            if let Some(stop) = self.system.stop {
                return Err(stop);
            }
            let now = self.cycles();
            if self.system.wants_reset {
                self.reset();
                if let Some(record) = record.as_deref_mut() {
                    record.pc = self.pc();
                }
            } else if self.system.htif_deadline().is_some_and(|deadline| now >= deadline) {
                self.system.finish_htif();
            } else if now >= self.next_poll {
                self.next_poll = (now / SLICE + 1) * SLICE;
                self.system.host.flush();
                // A look costs as much as a thirtieth of a slice of compiled code.
                if (now / SLICE).is_power_of_two() || (now / SLICE).is_multiple_of(64) {
                    self.look_for_long_idle_loop();
                }
                let instructions = self.instructions();
                if self.system.stop.is_none() && self.poll.as_mut().is_some_and(|poll| !poll(now, instructions)) {
                    return Err(Stop::Interrupted);
                }
            } else if now >= self.max_cycles {
                return Err(Stop::CycleLimit);
            } else if self.system.sleeping {
                let slept = self.sleep();
                if let Some(record) = record.as_deref_mut() {
                    record.cost.charge(Cause::Sleep, slept.try_into().unwrap_or(u32::MAX));
                }
            } else if let Some(cause) = self.system.pending_interrupt().filter(|_| self.system.interrupts_enabled()) {
                self.take_interrupt(cause, record.as_deref_mut());
                if record.is_some() && self.system.stop.is_none() {
                    self.system.clock.set_deadline(0);
                    return Ok(true);
                }
            } else {
                self.reschedule();
                return Ok(false);
            }
        }
    }

    /// Skips ahead to the interrupt that ends a `wfi`, or to the cycle limit, and gives the cycles skipped.
    fn sleep(&mut self) -> u64 {
        let now = self.cycles();
        let Some(wake) = self.system.next_interrupt() else {
            self.fall_idle();
            return 0;
        };
        let until = wake.min(self.max_cycles);
        self.system.sleeping = until < wake;
        self.asleep_since = self.system.sleeping.then(|| self.asleep_since.unwrap_or(now));
        self.system.clock.set(until, self.instructions());
        self.system.csrs.sleep(until - now);
        self.slept += until - now;
        self.tally.iter_mut().for_each(|tally| tally.sleep(until - now));
        if let Some(observer) = &mut self.observer {
            let mut cycle = Cost::default();
            cycle.charge(Cause::Sleep, 1);
            observer.spent(self.key.pc(), None, &cycle, until - now);
        }
        until - now
    }

    fn take_interrupt(&mut self, cause: u32, record: Option<&mut Retired>) {
        let trap = Trap { cause, pc: self.key.pc(), value: 0, detail: TrapDetail::None };
        let Some(handler) = self.enter_handler(trap) else { return };
        if cause == crate::cause::TIMER_INTERRUPT {
            self.system.timer.acknowledge();
        }
        let mut pipeline = self.graph.context(self.key).pipeline;
        let cost = self.core.interrupt(&mut pipeline);
        self.system.clock.set(self.cycles() + u64::from(cost.total()), self.instructions());
        let key = self.graph.key(handler, Context { pipeline, float: self.system.csrs.float });
        self.divert(key);
        self.tally.iter_mut().for_each(|tally| tally.charge(&cost, 1));
        let (cycles, sp) = (self.cycles(), self.register(SP));
        let transfer = Transfer { kind: TransferKind::Trap, from: trap.pc, to: handler, cycles, sp };
        if let Some(observer) = &mut self.observer {
            observer.spent(trap.pc, None, &cost, 1);
            observer.transfer(transfer);
        }
        if let Some(record) = record {
            record.cost += cost;
            (record.trap, record.next_pc) = (Some(trap), handler);
        }
    }

    /// Updates the CSRs and gives the handler's address; or stops the run, if there is no handler that could begin.
    pub(crate) fn enter_handler(&mut self, trap: Trap) -> Option<u32> {
        let system = &mut self.system;
        let handler = system.csrs.vector(trap.cause);
        let traps_itself = trap.pc == handler && trap.cause & crate::cause::INTERRUPT == 0;
        let is_fatal = !system.csrs.has_handler || system.csrs.halts_at(&trap);
        if is_fatal || traps_itself || fetch(&system.memory, handler).is_err() {
            // A guest may end by writing `tohost`'s low word and running off the end of its code.
            system.finish_htif();
            // The first trap is the one that the user needs to see.
            system.stop.get_or_insert(Stop::Trapped(system.handling.filter(|_| traps_itself).unwrap_or(trap)));
            return None;
        }
        system.enter_trap(&trap);
        system.drop_reservation();
        system.registers_at_trap.copy_from_slice(&system.memory.registers().words[..32]);
        (system.handling, self.last_lap) = (Some(trap), None);
        Some(handler)
    }

    /// Throws the graph away. Compiled code must go too, which a change of [`Self::generation`] tells the JIT.
    pub fn forget_code(&mut self) {
        self.settle_tally();
        let context = *self.graph.context(self.key);
        (self.graph, self.stepper, self.known_footprints) = (Graph::new(), Stepper::default(), None);
        self.key = self.graph.key(self.key.pc(), context);
        self.tally_arrival();
        self.system.memory.forget_code();
        self.generation += 1;
        self.last_lap = None;
    }
}
