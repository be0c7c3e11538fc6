//! One cycle of the stages from decode on: what stalls, what is flushed, and what moves.

use super::Run;
use super::bus::{Read, Signals};
use super::front_end::{Control, UNKNOWN};
use super::slot::{Action, Age, Slot, Stage};
use crate::{Cause, DataAccess, Lookup, Role};

/// What one stage decides by itself.
#[derive(Clone, Copy, Default)]
struct Verdict {
    /// It stalls, for this reason.
    stall: Option<Cause>,
    /// It flushes all earlier stages.
    flushes: bool,
    /// Its own instruction goes too.
    removes: bool,
}

impl Verdict {
    const TRAP: Self = Self { stall: None, flushes: true, removes: true };

    fn stall_if(condition: bool, cause: Cause) -> Self {
        Self { stall: condition.then_some(cause), ..Self::default() }
    }
}

impl Run<'_> {
    pub(super) fn cycle(&mut self) {
        self.start_transfer();
        let signals = self.state.buses.advance(self.core.shared_bus);
        let before = self.state;
        let in_decode = self.arrive_in_decode();
        self.state.data_flush = before.data_flush.saturating_sub(1);
        self.state.cfu_busy = before.cfu_busy.saturating_sub(1);

        let write_back = self.write_back(signals);
        let memory = self.memory(signals, before.cfu_busy);
        let memory_stuck = write_back.stall.or(memory.stall).is_some();
        let enters_handler = before.trap == Some(Stage::Done);
        let flushes_execute = write_back.flushes || memory.flushes || enters_handler;
        let execute = self.execute(&before, signals, !memory_stuck && !flushes_execute);
        let decode = if in_decode { self.decode(&before) } else { Verdict::default() };

        let verdicts = [decode, execute, memory, write_back];
        let stuck = [0, 1, 2, 3].map(|stage| verdicts[stage..].iter().any(|it| it.stall.is_some()));
        let flushed = [0, 1, 2, 3].map(|stage| enters_handler || verdicts[stage + 1..].iter().any(|it| it.flushes));
        let removed = [0, 1, 2, 3].map(|stage| flushed[stage] || verdicts[stage].removes);
        let decoded = in_decode.then(|| self.decoded());
        let slots = [decoded, self.state.execute, self.state.memory, self.state.write_back];
        let fetched = self.fetched(self.position);

        let is_trapping = self.move_trap(slots, stuck, flushed);
        let returns = slots[3].is_some_and(|slot| slot.action == Action::TrapReturn);
        let guesses = in_decode && fetched.is_some_and(|it| it.is_predicted);
        self.fetch(
            signals,
            Control {
                in_decode,
                decode_stuck: stuck[0],
                decode_removed: removed[0],
                flushes: guesses || flushed[0] || decode.flushes,
                halts: is_trapping || returns,
                flushes_cache: in_decode && fetched.is_some_and(|it| it.flushes_instructions()),
            },
        );

        self.note_delay(slots, verdicts, stuck);
        let leaving = [0, 1, 2, 3].map(|stage| slots[stage].filter(|_| !stuck[stage] && !removed[stage]));
        let [execute, memory, write_back] = [1, 2, 3].map(|stage| match stuck[stage] {
            true => slots[stage].filter(|_| !removed[stage]),
            false => leaving[stage - 1],
        });
        (self.state.execute, self.state.memory, self.state.write_back) = (execute, memory, write_back);
        self.find_collision(slots, leaving);
        self.state.written =
            leaving[3].filter(|it| it.withholds_result(Stage::Done)).map(|it| (it.destination, it.cause));
        self.follow_path(slots, leaving, verdicts);
    }

    fn decoded(&self) -> Slot {
        match self.fetched(self.position) {
            Some(own) if self.position == 0 => Slot::current(self.core, self.issue, &self.outcome, own.is_predicted),
            Some(other) => {
                Slot::on_wrong_path(self.core, &other, self.position == 1 && self.outcome.side.next_is_unusual)
            }
            None if self.age == Age::Interrupted => {
                Slot { age: self.age, action: Action::Trap(Stage::Decode), ..Slot::INERT }
            }
            None => Slot { age: if self.age == Age::Next { Age::Next } else { Age::WrongPath }, ..Slot::INERT },
        }
    }

    fn write_back(&mut self, Signals { before, .. }: Signals) -> Verdict {
        let Some(slot) = &mut self.state.write_back else { return Verdict::default() };
        let replay = Verdict { stall: None, flushes: true, removes: true };
        let Some(cache) = &self.core.dcache else {
            return Verdict { flushes: slot.action == Action::TrapReturn, ..Verdict::default() };
        };
        let (port, has_room) = (&mut self.state.buses.data, before.data.len() < cache.store_queue);
        match slot.action {
            Action::Trap(_) => Verdict::TRAP,
            Action::TrapReturn => Verdict { flushes: true, ..Verdict::default() },
            Action::Store(_) | Action::Uncached(_) if !has_room => Verdict::stall_if(true, Cause::MemoryWait),
            Action::Store(cycles) => {
                port.send(cycles);
                Verdict::default()
            }
            Action::Uncached(cycles) => {
                port.send_read(cycles);
                slot.action = Action::AwaitData;
                Verdict::stall_if(true, Cause::MemoryWait)
            }
            Action::AwaitData => Verdict::stall_if(before.data.read != Read::Arrived, Cause::MemoryWait),
            Action::Miss(cycles) => {
                if has_room {
                    port.send_read(cycles);
                    slot.action = Action::Replay;
                }
                Verdict::stall_if(true, Cause::DataMiss)
            }
            Action::Replay => Verdict { stall: Some(Cause::DataMiss), ..replay },
            Action::Collided => replay,
            _ => Verdict::default(),
        }
    }

    fn memory(&mut self, signals: Signals, cfu_busy: u32) -> Verdict {
        let Some(slot) = &mut self.state.memory else { return Verdict::default() };
        let is_uncached = self.core.dcache.is_none();
        match slot.action {
            // A misaligned load waits for its data all the same, for the one cycle that it has left.
            Action::Trap(Stage::Memory) => {
                Verdict { stall: (slot.cause == Cause::LoadUse).then_some(Cause::System), ..Verdict::TRAP }
            }
            Action::Redirect => Verdict { flushes: !self.core.branches.in_execute, ..Verdict::default() },
            Action::AwaitData if is_uncached => {
                if signals.data_acknowledged {
                    slot.action = Action::Accessed;
                }
                Verdict::stall_if(!signals.data_acknowledged, Cause::MemoryWait)
            }
            Action::AwaitCfu => Verdict::stall_if(cfu_busy > 1, slot.cause),
            _ => {
                let verdict = Verdict::stall_if(slot.iterating > 0, slot.cause);
                slot.iterating = slot.iterating.saturating_sub(1);
                verdict
            }
        }
    }

    /// `may_proceed` says that no later stage stalls or flushes it.
    fn execute(&mut self, before: &super::State, signals: Signals, may_proceed: bool) -> Verdict {
        let state = &mut self.state;
        // The data cache's flush holds the stage even if that is empty, as it is after a flush on the wrong path.
        let Some(slot) = &mut state.execute else { return Verdict::stall_if(before.data_flush > 1, Cause::System) };
        let later = || [before.memory, before.write_back].into_iter().flatten();
        let behind_access = later().any(|it| it.accesses_memory());
        let awaits_load = before.write_back.is_some_and(|it| it.action == Action::AwaitData);
        let is_refilling = signals.before.data.read != Read::None && !awaits_load;
        let mut verdict = match (slot.action, &self.core.dcache) {
            (Action::Trap(Stage::Execute), _) => {
                let is_blocked = slot.age == Age::Current && self.issue.csr.is_some() && later().next().is_some();
                Verdict { stall: is_blocked.then_some(Cause::System), ..Verdict::TRAP }
            }
            _ if slot.executing > 0 => {
                slot.executing -= u16::from(may_proceed);
                Verdict::stall_if(true, slot.cause)
            }
            (Action::Redirect, _) => Verdict { flushes: self.core.branches.in_execute, ..Verdict::default() },
            (Action::Csr, _) => Verdict::stall_if(later().next().is_some(), Cause::System),
            (Action::Store(cycles) | Action::Uncached(cycles), None) => {
                let has_room = signals.before.data.len() == 0;
                if has_room && may_proceed && slot.age != Age::WrongPath {
                    state.buses.data.send(cycles);
                    slot.action = if slot.is_store() { Action::Accessed } else { Action::AwaitData };
                }
                Verdict::stall_if(!has_room, Cause::MemoryWait)
            }
            (Action::FlushData, Some(cache)) => {
                if !behind_access && before.data_flush == 0 {
                    (slot.action, state.data_flush) = (Action::AwaitFlush, cache.sets() + 1);
                    if slot.age == Age::WrongPath {
                        self.lookups.push(Lookup::FlushData);
                    }
                }
                Verdict::stall_if(true, Cause::System)
            }
            (Action::Cfu(latency), _) => {
                let is_sent = later().all(|it| !it.has_side_effect)
                    && before.memory.is_none_or(|it| it.action != Action::AwaitCfu);
                if is_sent {
                    (slot.action, state.cfu_busy) = (Action::AwaitCfu, latency.into());
                }
                Verdict::stall_if(!is_sent, slot.cause)
            }
            _ => Verdict::default(),
        };
        if is_refilling {
            verdict.stall = Some(Cause::DataMiss);
        } else if before.data_flush > 0 {
            verdict.stall = Some(Cause::System);
        }
        verdict
    }

    fn decode(&self, before: &super::State) -> Verdict {
        let sources = self.fetched(self.position).map_or([0; 2], |it| it.sources);
        let slots =
            [(before.execute, Stage::Execute), (before.memory, Stage::Memory), (before.write_back, Stage::WriteBack)];
        let slots = slots.into_iter().filter_map(|(slot, stage)| Some((slot?, stage)));
        let withheld = slots.clone().filter(|(slot, stage)| slot.withholds_result(*stage));
        let mut unready = withheld.map(|(slot, _)| (slot.destination, slot.cause)).chain(before.written);
        let hazard = unready.find(|(register, _)| sources.contains(register));
        let stall = match hazard {
            Some((_, Cause::Issue)) => Some(Cause::Interlock),
            Some((_, cause)) => Some(cause),
            None => slots.clone().any(|(slot, _)| slot.action == Action::TrapReturn).then_some(Cause::System),
        };
        let traps = self.decoded().action == Action::Trap(Stage::Decode);
        Verdict { stall, flushes: traps, removes: traps }
    }

    /// Moves a trap's bubble along, and gives whether there is one. While there is, nothing is fetched.
    fn move_trap(&mut self, slots: [Option<Slot>; 4], stuck: [bool; 4], flushed: [bool; 4]) -> bool {
        const STAGES: [Stage; 4] = [Stage::Decode, Stage::Execute, Stage::Memory, Stage::WriteBack];
        if self.state.trap == Some(Stage::Done) {
            (self.state.trap, self.has_redirected) = (None, true);
            self.left[2].get_or_insert(self.now);
            return true;
        }
        let raised =
            STAGES.into_iter().rfind(|&it| slots[it as usize].is_some_and(|slot| slot.action == Action::Trap(it)));
        let Some(stage) = raised.max(self.state.trap).filter(|&stage| !flushed[stage as usize]) else {
            self.state.trap = None;
            return false;
        };
        if stage == Stage::WriteBack {
            self.left[2].get_or_insert(self.now);
        }
        self.state.trap = Some(match stage {
            // An interrupt is not held for a cycle after write-back, as an exception is.
            Stage::Memory if self.age == Age::Interrupted && !stuck[2] => Stage::Done,
            Stage::Decode if self.age == Age::Interrupted && !stuck[1] => Stage::Execute,
            _ if stuck[stage as usize] => stage,
            _ => stage.next(),
        });
        true
    }

    /// Notes why the step's instruction does not move, unless that is another one's doing.
    fn note_delay(&mut self, slots: [Option<Slot>; 4], verdicts: [Verdict; 4], stuck: [bool; 4]) {
        let stage = slots.iter().position(|slot| slot.is_some_and(|slot| slot.age == Age::Current));
        let cause = match stage {
            _ if self.left[2].is_some() => None,
            _ if self.left[1].is_some() && self.position == 0 => Some(self.replay_cause()),
            Some(stage) if stuck.get(stage + 1) == Some(&true) => None,
            Some(stage) => {
                verdicts[stage].stall.map(|it| if it == Cause::LoadUse && stage > 0 { Cause::LoadStore } else { it })
            }
            None if self.position != 0 || stuck[1] => None,
            None => Some(if self.state.front.is_refilling() { Cause::FetchMiss } else { self.starved_cause() }),
        };
        cause.into_iter().for_each(|cause| self.delay(cause));
    }

    fn replay_cause(&self) -> Cause {
        if self.delays.iter().any(|delay| delay.0 == Cause::DataMiss) { Cause::DataMiss } else { Cause::LoadStore }
    }

    /// Why the decode stage is empty, when no refill is under way.
    fn starved_cause(&self) -> Cause {
        match self.delays.last() {
            Some(&(Cause::FetchMiss, _)) => Cause::FetchMiss,
            _ if self.state.front.is_flushing() => Cause::System,
            _ if self.core.icache.is_some() => Cause::Jump,
            _ => Cause::MemoryWait,
        }
    }

    /// A load reads the cache as it leaves the execute stage, and a store writes it in write-back. If both have the
    /// same bytes, then or a cycle later, the load has to be replayed.
    fn find_collision(&mut self, slots: [Option<Slot>; 4], leaving: [Option<Slot>; 4]) {
        let is_store = |stage: usize| slots[stage].is_some_and(|slot| slot.is_store());
        for (stage, arrived) in [(1, &mut self.state.memory), (2, &mut self.state.write_back)] {
            let younger_stores = u8::from(stage == 1 && is_store(2));
            if let (Some(Slot { action: Action::Hit { overlaps }, .. }), Some(slot)) = (leaving[stage], arrived)
                && is_store(3)
                && overlaps >> younger_stores & 1 != 0
            {
                slot.action = Action::Collided;
            }
        }
    }

    /// Keeps track of which instruction comes next, and of how far the step's own has got.
    fn follow_path(&mut self, slots: [Option<Slot>; 4], leaving: [Option<Slot>; 4], verdicts: [Verdict; 4]) {
        let is = |slot: Option<Slot>, age| slot.is_some_and(|slot| slot.age == age);
        for (index, stage) in [0, 1, 3].into_iter().enumerate().filter(|&(_, stage)| is(leaving[stage], Age::Current)) {
            self.left[index] = Some(self.now);
            if stage == 0 && self.issue.role == Role::FlushesData {
                self.lookups.push(Lookup::FlushData);
            }
        }
        if is(leaving[3], Age::Next) {
            self.next_retired.get_or_insert(self.now);
        }
        self.position = (self.position + usize::from(leaving[0].is_some())).min(UNKNOWN);
        let Some(stage) = verdicts.iter().rposition(|verdict| verdict.flushes) else { return };
        self.position = UNKNOWN;
        match slots[stage].filter(|slot| slot.age == Age::Current).map(|slot| slot.action) {
            Some(Action::Replay | Action::Collided) => {
                (self.position, self.outcome.side.data, self.outcome.side.overlaps) = (0, DataAccess::Hit, 0);
                let cause = self.replay_cause();
                self.delays.push((cause, 3));
            }
            Some(Action::Redirect | Action::TrapReturn) => self.has_redirected = leaving[stage].is_some(),
            _ => {}
        }
    }
}
