//! What happens between instructions: interrupts, sleep, traps, limits and the end of a run.
//!
//! All of it waits for the clock's deadline, so the engines test one number and land on the same instruction.

use tickrv_host::Devices;
use tickrv_isa::register::SP;
use tickrv_timing::{Cause, Cost};

use crate::clock::SLICE;
use crate::csr::MIE_BIT;
use crate::decode::fetch;
use crate::graph::{Context, EdgeId, Graph};
use crate::rights::RightsTable;
use crate::step::Stepper;
use crate::system::System;
use crate::{Ending, Machine, Mode, Permission, Retired, Stop, Transfer, TransferKind, Trap, TrapDetail};

impl System {
    /// The next cycle at which a device acts, or a signal that is being recorded changes.
    #[inline]
    fn next_device_event(&mut self) -> Option<u64> {
        let edge = self
            .host
            .signal_recorder
            .is_some()
            .then(|| self.devices.record_hart_signals(self.clock.cycles(), &mut self.host));
        [self.devices.next_event(), edge.flatten()].into_iter().flatten().min()
    }
}

impl Machine {
    /// Sets the deadline to the next cycle at which [`Self::handle_events`] has work.
    #[inline]
    pub(crate) fn reschedule(&mut self) {
        self.keep_tally();
        let cfu_has_toggled = self.cfu_has_toggled();
        let system = &mut self.system;
        let is_urgent = system.stop.is_some()
            || system.sleeping
            || system.memory.has_changed_code()
            || cfu_has_toggled
            || system.rights.is_full()
            || system.devices.requests().attention
            || system.host.console.asks_to_stop();
        // Compiled code turns interrupts on and off with no new deadline, so one that is still to come always has one.
        let interrupt = system.next_interrupt();
        let is_held_back = !system.interrupts_enabled() && interrupt.is_some_and(|due| due <= system.clock.cycles());
        system.memory.registers_mut().held_back = if is_held_back { MIE_BIT } else { 0 };
        let interrupt = interrupt.filter(|_| !is_held_back);
        let others = [is_urgent.then_some(0), interrupt, system.htif_deadline(), system.next_device_event()];
        system.clock.set_deadline(others.into_iter().flatten().fold(self.max_cycles.min(self.next_poll), u64::min));
    }

    /// Does what is due. On success there is time for an instruction to begin or, if it gives true, an interrupt has
    /// just been taken and `record` says so.
    pub(crate) fn handle_events(&mut self, mut record: Option<&mut Retired>) -> Result<bool, Stop> {
        loop {
            if std::mem::take(&mut self.system.devices.requests().attention) {
                self.serve_devices(record.as_deref_mut());
            }
            if self.outdates_all_code() || self.graph.is_full() || self.system.rights.is_full() {
                self.forget_code();
            } else if self.system.memory.has_changed_code() {
                self.forget_changed_code();
            }
            if let Some(Stop::Trapped(trap @ Trap { detail: TrapDetail::HostCall | TrapDetail::RunawayDevice, .. })) =
                &mut self.system.stop
            {
                trap.pc = self.key.pc();
            }
            if let Some(stop) = self.system.stop {
                if matches!(stop, Stop::Exited { .. } | Stop::Trapped(_)) {
                    self.system.with_devices(Devices::finish);
                }
                // A bench may take a halt for the end of a test.
                let verdict = self.system.devices.requests().exit.take().filter(|_| matches!(stop, Stop::Trapped(_)));
                return Err(*self
                    .system
                    .stop
                    .insert(verdict.map_or(stop, |code| Stop::Exited { code, ending: Ending::Device })));
            }
            if self.system.host.console.take_stop() {
                return Err(Stop::Breakpoint);
            }
            let now = self.cycles();
            if self.system.devices.next_event().is_some_and(|due| due <= now) {
                let is_waiting = self.system.devices.asks_if_waiting() && self.is_waiting();
                self.system.with_devices(|devices, outside| devices.run_next_event(is_waiting, outside));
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
                self.system.latch_picorv32_lines();
                self.reschedule();
                return Ok(false);
            }
        }
    }

    /// Does what devices have asked for.
    fn serve_devices(&mut self, mut record: Option<&mut Retired>) {
        let mut requests = std::mem::take(self.system.devices.requests());
        if let Some(read) = self.system.devices.take_status_read().filter(|&read| self.branches_on(read)) {
            self.system.devices.note_test_for_input(read);
        }
        // The turn of a waiting loop that saw this is like no other.
        self.last_iteration = None;
        self.system.latch_picorv32_lines();
        requests.stall = requests.stall.saturating_add(self.follow_lingering());
        if requests.has_stored {
            self.system.drop_reservation();
        }
        if requests.stall > 0 {
            let mut cost = Cost::default();
            cost.charge(Cause::MemoryWait, requests.stall);
            self.system.clock.set(self.cycles() + u64::from(requests.stall), self.instructions());
            self.tally.iter_mut().for_each(|tally| tally.charge(&cost, 1));
            self.observer.iter_mut().for_each(|observer| observer.spent(self.key.pc(), None, &cost, 1));
            record.iter_mut().for_each(|record| record.cost += cost);
        }
        if let Some(value) = requests.runaway {
            let trap = Trap { cause: crate::cause::STORE_FAULT, pc: 0, value, detail: TrapDetail::RunawayDevice };
            self.system.stop.get_or_insert(Stop::Trapped(trap));
        } else if let Some(code) = requests.exit {
            self.system.stop.get_or_insert(Stop::Exited { code, ending: Ending::Device });
        } else if requests.reset {
            self.reset();
            record.iter_mut().for_each(|record| record.pc = self.key.pc());
        }
    }

    /// Skips ahead to the interrupt that ends a `wfi`, a device's next event or the cycle limit, and gives the cycles
    /// skipped.
    fn sleep(&mut self) -> u64 {
        let (now, wake) = (self.cycles(), self.system.next_interrupt());
        let others = [self.system.devices.next_event(), self.system.is_driven.then_some(self.next_poll)];
        let Some(until) = others.into_iter().chain([wake]).flatten().min() else {
            self.fall_idle();
            return 0;
        };
        let until = until.min(self.max_cycles).min(self.system.next_device_event().unwrap_or(u64::MAX));
        self.system.sleeping = Some(until) != wake;
        let has_waited = until > now || self.asleep_since.is_some();
        let until = until + if self.system.sleeping { 0 } else { self.system.picorv32_wake_up(has_waited) };
        self.asleep_since = self.system.sleeping.then(|| self.asleep_since.unwrap_or(now));
        self.system.clock.set(until, self.instructions());
        self.system.csrs.sleep(until - now);
        if !self.system.sleeping {
            self.system.finish_waitirq();
        }
        self.slept += until - now;
        self.tally.iter_mut().for_each(|tally| tally.sleep(until - now));
        if let Some(observer) = &mut self.observer {
            let mut cycle = Cost::default();
            cycle.charge(Cause::Sleep, 1);
            observer.spent(self.key.pc(), None, &cycle, until - now);
        }
        until - now
    }

    pub(crate) fn take_interrupt(&mut self, cause: u32, record: Option<&mut Retired>) {
        let trap = Trap { cause, pc: self.key.pc(), value: 0, detail: TrapDetail::None };
        let mode = self.mode();
        let Some(handler) = self.enter_handler(trap) else { return };
        self.system.await_answer(cause);
        self.system.with_devices(|devices, outside| devices.acknowledge(cause as u8, outside));
        let mut pipeline = self.graph.context(self.key).pipeline;
        let mut cost = self.core.interrupt(&mut pipeline);
        if let Some(code) = self.core.has_side_state().then(|| self.board.memory_at(trap.pc)).flatten() {
            let (wait, System { side, memory, .. }) = (code.fetch_wait, &mut self.system);
            let refill =
                side.fetch_interrupted(memory.tags_mut(), &self.core, trap.pc, wait, code.burst_wait.unwrap_or(wait));
            cost.charge(Cause::FetchMiss, refill);
        }
        self.system.clock.set(self.cycles() + u64::from(cost.total()), self.instructions());
        self.enter(handler, Context { pipeline, ..Context::default() });
        self.tally.iter_mut().for_each(|tally| tally.charge(&cost, 1));
        let (cycles, instructions, sp) = (self.cycles(), self.instructions(), self.register(SP));
        let transfer = Transfer { kind: TransferKind::Trap, from: trap.pc, to: handler, cycles, instructions, sp };
        if let Some(observer) = &mut self.observer {
            observer.interrupt(transfer, &cost);
        }
        if let Some(record) = record {
            record.cost += cost;
            (record.trap, record.next_pc, record.mode) = (Some(trap), handler, mode);
        }
    }

    /// Updates the CSRs and gives the handler's address; or stops the run, if there is no handler that could begin.
    pub(crate) fn enter_handler(&mut self, trap: Trap) -> Option<u32> {
        let system = &mut self.system;
        // What failed with user mode's rights may succeed with the handler's.
        let would_recur = trap.cause & crate::cause::INTERRUPT == 0 && system.data_mode() == Mode::Machine;
        let traps_itself = would_recur && trap.pc == system.csrs.vector(trap.cause);
        let handler = match system.csrs.picorv32 {
            Some(_) => system.enter_picorv32_handler(&trap),
            None if !system.csrs.has_handler || system.csrs.halts_at(&trap) || traps_itself => None,
            None => {
                let handler = system.csrs.vector(trap.cause);
                let may_run = system.csrs.pmp.check(handler, 2, Permission::Execute, Mode::Machine).is_ok();
                (may_run && fetch(&system.memory, handler).is_ok()).then(|| system.enter_trap(&trap)).map(|()| handler)
            }
        };
        let Some(handler) = handler else {
            // A guest may end by writing `tohost`'s low word and running off the end of its code.
            system.finish_htif();
            // The first trap is the one that the user needs to see.
            system.stop.get_or_insert(Stop::Trapped(system.handling.filter(|_| traps_itself).unwrap_or(trap)));
            return None;
        };
        system.drop_reservation();
        system.following.iter_mut().for_each(|following| following.note_trap());
        system.registers_at_trap.copy_from_slice(&system.memory.registers().words[..32]);
        if trap.cause & crate::cause::INTERRUPT == 0 && !crate::cause::is_call(trap.cause) {
            system.history.exceptions += 1;
            system.history.first_exception.get_or_insert((trap, system.registers_at_trap));
        }
        (system.handling, self.last_iteration) = (Some(trap), None);
        Some(handler)
    }

    fn forget_changed_code(&mut self) {
        self.settle_tally();
        self.system.memory.take_changed_code().into_iter().for_each(|addresses| self.graph.invalidate(addresses));
        self.last_iteration = None;
    }

    /// Throws the graph away. Compiled code must go too, which a change of [`Self::generation`] tells the JIT.
    pub fn forget_code(&mut self) {
        self.settle_tally();
        if self.graph.has_entries {
            (0..self.graph.edges.len()).for_each(|edge| _ = self.system.memory.take_count(EdgeId::new(edge)));
        }
        let context = *self.graph.context(self.key);
        (self.graph, self.stepper, self.record_cache) = (Graph::new(), Stepper::default(), None);
        self.system.rights = RightsTable::new();
        self.system.memory.forget_rights();
        self.key = self.graph.key(self.key.pc(), Context { flags: self.system.translation_flags(), ..context });
        self.tally_arrival();
        self.system.memory.forget_code();
        self.generation += 1;
        self.last_iteration = None;
    }
}
