//! The slow path: runs any one instruction from its description, whatever it meets.

use smallvec::SmallVec;
use tickrv_board::MachineFile;
use tickrv_host::{GuestMemory, Reply};
use tickrv_isa::register::{self, A0, A7, T0};
use tickrv_isa::{Context, Decoded, FloatOp, Instruction, Isa, Precision, SystemCall, Width};
use tickrv_timing::{Core, Outcome, Pipeline, Response};

use crate::csr::{self, FCSR, FFLAGS, MSTATUS, Moment};
use crate::decode::illegal;
use crate::float::{self, FloatMode};
use crate::graph::{FormulaInput, Insn};
use crate::memory::{AccessKinds, FIRST_STATE};
use crate::system::{Route, System};
use crate::{Access, Ending, Illegal, Retired, Stop, Trap, TrapDetail, cause};

/// What became of one instruction.
#[derive(Default)]
pub(crate) struct Effects {
    pub outcome: Outcome,
    pub next_pc: u32,
    /// The address and the size of its last access.
    pub access: Option<(u32, u32)>,
    pub accesses: AccessKinds,
    /// The address of its access to a device, if it made one.
    pub device: Option<(u32, Route)>,
    /// It may have changed when the next event is due.
    pub reschedules: bool,
    /// A watchpoint stopped it, so its trap is not to be taken.
    pub is_watched: bool,
}

pub(crate) struct Execution<'a> {
    pub system: &'a mut System,
    pub isa: &'a Isa,
    pub core: &'a Core,
    pub board: &'a MachineFile,
    pub insn: &'a Insn<'a>,
    pub pipeline: &'a Pipeline,
    pub record: Option<&'a mut Retired>,
}

struct Running<'a> {
    on: Execution<'a>,
    instruction: &'a Instruction,
    decoded: &'a Decoded,
    effects: &'a mut Effects,
    flags: u32,
    /// Stores wait until all are known to be allowed.
    stores: SmallVec<[(Route, Access); 1]>,
}

impl<'a> Execution<'a> {
    /// Leaves the registers and memory as they were if it traps.
    #[inline]
    pub fn run(self, effects: &'a mut Effects) -> Result<(), Trap> {
        let (insn, core) = (self.insn, self.core);
        self.system.check_instruction(insn.key.pc(), insn.bits, insn.issue.class)?;
        let decoded = insn.decoded.map_err(|trap| *trap)?;
        let (instruction, (_, body)) = (self.isa.instruction(decoded.id), self.isa.behaviour(decoded.id));
        effects.next_pc = insn.key.pc().wrapping_add(decoded.length.into());
        let mstatus = self.system.mstatus();
        let mut running = Running { on: self, instruction, decoded, effects, flags: 0, stores: SmallVec::new() };
        let formula = insn.has_formula.then(|| core.formula(&insn.placed_issue())).flatten();
        let formula =
            formula.map(|formula| (formula, insn.formula_sources(running.on.isa).map(|it| running.source(it))));
        if let Err(trap) = body.run(&mut running) {
            running.call_host(trap).map_err(|trap| running.refuse_if_absent(trap))?;
        } else if insn.bits == tickrv_host::SEMIHOSTING_HINT {
            running.call_host_by_hint();
        }
        running.commit(mstatus);
        if let Some((formula, [a, b, c])) = formula {
            let result = insn.issue.destination.map_or(0, |register| running.register(register));
            running.latency(formula.evaluate([a, b, c, result]));
        }
        Ok(())
    }
}

impl Running<'_> {
    fn register(&self, register: u8) -> u32 {
        self.on.system.memory.registers().read(register) as u32
    }

    fn source(&self, source: FormulaInput) -> u32 {
        match source {
            FormulaInput::Register(register) => self.register(register),
            FormulaInput::Immediate(immediate) => immediate,
        }
    }

    fn set_register(&mut self, register: u8, value: u64) {
        if register == register::ZERO {
            return;
        }
        self.on.system.memory.registers_mut().write(register, value);
        if register::is_float(register) {
            self.on.system.csrs.float.status = FloatMode::DIRTY;
        }
        if let Some(record) = &mut self.on.record {
            record.note_write(register, value);
        }
    }

    fn commit(&mut self, old_mstatus: u32) {
        for index in 0..self.stores.len() {
            let (route, access) = self.stores[index];
            if self.on.system.store(route, access.address, access.width, access.value) {
                self.effects.reschedules = true;
            }
            self.on.record.iter_mut().for_each(|record| record.accesses.push(access));
        }
        let system = &mut *self.on.system;
        if self.flags != 0 {
            system.memory.registers_mut().fflags |= self.flags;
            system.csrs.float.status = FloatMode::DIRTY;
        }
        if let Some(record) = &mut self.on.record {
            record.csr_writes.extend((self.flags != 0).then(|| (FFLAGS, system.memory.registers().fflags)));
            let wrote_mstatus =
                system.mstatus() != old_mstatus || self.on.insn.issue.class == tickrv_isa::Class::TrapReturn;
            if wrote_mstatus && record.csr_writes.iter().all(|&(number, _)| number != MSTATUS) {
                record.csr_writes.push((MSTATUS, system.mstatus()));
            }
        }
    }

    /// A core that lacks `ecall` or `ebreak` finds it illegal, unless it was a call to the host.
    #[cold]
    fn refuse_if_absent(&self, trap: Trap) -> Trap {
        match self.on.core.hart.response_to(self.instruction.name()) {
            Response::Works | Response::Nop => trap,
            response => illegal(trap.pc, self.on.insn.bits, Illegal::NotOnCore { halts: response == Response::Halts }),
        }
    }

    /// Serves the trap if it is a call to the host, and otherwise gives it back.
    #[cold]
    fn call_host(&mut self, trap: Trap) -> Result<(), Trap> {
        const SEMIHOSTING_CALL: [u32; 3] = [0x01f0_1013, 0x0010_0073, 0x4070_5013];
        if self.on.system.following.as_ref().is_some_and(|following| following.reported.traps) {
            return Err(trap);
        }
        let arguments: [u32; 6] = std::array::from_fn(|index| self.register(A0 + index as u8));
        let number = self.register(if self.on.isa.has(self.on.system.extensions, "e") { T0 } else { A7 });
        let System { host, memory, clock, csrs, .. } = &mut *self.on.system;
        let around = memory.read(trap.pc.wrapping_sub(4), 12).unwrap_or_default().as_chunks().0;
        let (reply, ending) = match trap.cause {
            cause::BREAKPOINT if *around == SEMIHOSTING_CALL.map(u32::to_le_bytes) => {
                (host.semihost(memory, arguments[0], arguments[1], clock.cycles()), Ending::Semihosting)
            }
            cause::ENVIRONMENT_CALL | cause::USER_CALL if !csrs.has_handler => {
                (host.system_call(memory, number, arguments, clock.cycles()), Ending::SystemCall)
            }
            _ => return Err(trap),
        };
        if self.take_reply(reply, ending) { Ok(()) } else { Err(trap) }
    }

    #[cold]
    fn call_host_by_hint(&mut self) {
        let (parameter, operation) = (self.register(A0 + 1), self.register(A0 + 2));
        let System { host, memory, clock, .. } = &mut *self.on.system;
        let reply = host.semihost(memory, operation, parameter, clock.cycles());
        // Rewriting the same value would show in a trace as a write that the hardware does not make.
        if reply != Reply::Value(self.register(A0).into()) {
            self.take_reply(reply, Ending::Semihosting);
        }
    }

    /// Gives whether the host knew the call.
    fn take_reply(&mut self, reply: Reply, ending: Ending) -> bool {
        match reply {
            Reply::Value(value) => {
                let value = self.on.system.following.as_ref().map_or(Some(value as u32), |it| it.reported.result);
                value.into_iter().for_each(|value| self.set_register(A0, value.into()));
            }
            Reply::Exit(code) => self.on.system.stop = Some(Stop::Exited { code, ending }),
            Reply::Unknown => return false,
        }
        self.effects.reschedules = true;
        true
    }

    #[inline(always)]
    fn route(&mut self, address: u32, width: Width, is_store: bool) -> Result<Route, Trap> {
        // An atomic operation faults as a store, even while it loads.
        let writing = is_store || self.on.insn.issue.class == tickrv_isa::Class::Atomic;
        if !address.is_multiple_of(width.bytes()) && self.on.core.hart.misaligned != Response::Works {
            let cause = if writing { cause::MISALIGNED_STORE } else { cause::MISALIGNED_LOAD };
            return Err(Trap { cause, pc: self.pc(), value: address, detail: TrapDetail::None });
        }
        let mut route = self.on.system.route(address, width, writing);
        if let Some(following) = &mut self.on.system.following {
            route = following.route(address, width, route);
        }
        let route = route.map_err(|(value, fault)| Trap {
            cause: if writing { cause::STORE_FAULT } else { cause::LOAD_FAULT },
            pc: self.pc(),
            value,
            detail: TrapDetail::Access(fault),
        })?;
        if self.on.system.stops_at_access(address, width, is_store) {
            self.effects.is_watched = true;
            return Err(Trap { cause: cause::LOAD_FAULT, pc: self.pc(), value: address, detail: TrapDetail::None });
        }
        let effects = &mut *self.effects;
        effects.access = Some((address, width.bytes()));
        if route.is_device() {
            effects.device = Some((address, route));
        }
        effects.outcome.split |= address % 4 + width.bytes() > 4;
        effects.outcome.data_wait = effects.outcome.data_wait.max(route.wait);
        let System { memory, rights, .. } = &mut *self.on.system;
        effects.accesses =
            effects.accesses | memory.classify(address, width, is_store, route.region, rights.get(memory.rights()));
        Ok(route)
    }

    fn access_csr(&mut self, number: u16, new: Option<u32>) -> Result<u32, Illegal> {
        let Execution { system, isa, core, board, insn, pipeline, record } = &mut self.on;
        let is_float = (FFLAGS..=FCSR).contains(&number) && core.hart.has_csr(number);
        let delay = csr::is_timed(number).then(|| insn.placed_issue()).map_or(0, |issue| {
            let burst_wait = || crate::caches::burst_wait(board, issue.address).unwrap_or(issue.fetch_wait);
            system.side.counter_delay(system.memory.tags(), (core, pipeline, &issue), burst_wait)
        });
        let now =
            Moment { cycles: system.clock.cycles() + u64::from(delay), instructions: system.clock.instructions() };
        let own = system.read_csr(isa, number, now);
        let old = system.follow_csr(number, own.ok()).map_or(own, Ok)?;
        system.check_csr(number)?;
        if is_float && system.csrs.float.status == FloatMode::OFF {
            return Err(Illegal::FpuOff);
        }
        let Some(new) = new.filter(|_| own.is_ok()) else { return Ok(old) };
        let then = Moment { cycles: now.cycles + 1, instructions: now.instructions + 1 };
        let only_writes = || insn.issue.destination == Some(0) && self.instruction.name().starts_with("csrrw");
        match system.write_csr(isa, number, new, then) {
            Err(Illegal::ReadOnlyCsr(_)) if core.hart.lets_readers_write && !only_writes() => return Ok(old),
            result => result?,
        }
        if is_float {
            system.csrs.float.status = FloatMode::DIRTY;
        }
        if let Some(record) = record {
            record.csr_writes.push((number, system.read_csr(isa, number, then)?));
        }
        self.effects.reschedules |= !is_float;
        Ok(old)
    }
}

impl Context for Running<'_> {
    type Trap = Trap;

    fn field(&self, operand: u8) -> u32 {
        self.decoded.operands[usize::from(operand)]
    }

    fn read(&self, operand: u8) -> u64 {
        self.on.system.memory.registers().read(self.instruction.register(operand, self.decoded))
    }

    fn read_state(&self, slot: u8) -> u32 {
        self.register(FIRST_STATE + slot)
    }

    fn read_element(&self, element: u32) -> u32 {
        self.on.system.memory.elements[element as usize]
    }

    fn pc(&self) -> u32 {
        self.on.insn.key.pc()
    }

    fn next_pc(&self) -> u32 {
        self.pc().wrapping_add(self.decoded.length.into())
    }

    fn float(&mut self, op: FloatOp, precision: Precision, arguments: [u64; 3]) -> u64 {
        if self.on.record.is_some() {
            return op.apply(precision, arguments, self.on.insn.rounding, &mut self.flags);
        }
        // With the flags that are set already, the quick way is open more often.
        let old = self.on.system.memory.registers().fflags;
        let mut flags = old;
        let is_dirty = self.on.system.csrs.float.status == FloatMode::DIRTY;
        let result = float::apply(
            op,
            precision,
            arguments,
            self.on.insn.rounding,
            if is_dirty { &mut flags } else { &mut self.flags },
        );
        self.flags |= flags & !old;
        result
    }

    fn load(&mut self, width: Width, address: u32) -> Result<u32, Trap> {
        let route = self.route(address, width, false)?;
        let value = match &self.on.system.following {
            Some(following) if route.is_device() => following.load(address, width),
            _ => self.on.system.load(route, address, width),
        };
        if let Some(record) = &mut self.on.record {
            record.accesses.push(Access { address, width, value, is_store: false });
        }
        Ok(value)
    }

    fn system(&mut self, call: SystemCall, [first, second]: [u32; 2]) -> Result<u32, Trap> {
        let (pc, bits) = (self.pc(), self.on.insn.bits);
        let system = &mut *self.on.system;
        match call {
            SystemCall::ReadCsr | SystemCall::WriteCsr => {
                let new = (call == SystemCall::WriteCsr).then_some(second);
                self.access_csr(first as u16 & 0xfff, new).map_err(|why| illegal(pc, bits, why))
            }
            SystemCall::Trap => {
                Err(Trap { cause: system.cause_in_mode(first), pc, value: second, detail: TrapDetail::None })
            }
            SystemCall::LeaveTrap => {
                self.effects.reschedules = true;
                Ok(system.leave_trap(pc))
            }
            SystemCall::Wait => {
                (system.sleeping, self.effects.reschedules) = (system.following.is_none(), true);
                system.following.iter_mut().for_each(|following| following.counts.sleeps += 1);
                Ok(0)
            }
        }
    }

    fn jump(&mut self, target: u32) -> Result<(), Trap> {
        if target & self.on.system.misaligned_pc != 0 {
            return Err(Trap {
                cause: cause::MISALIGNED_FETCH,
                pc: self.pc(),
                value: target,
                detail: TrapDetail::None,
            });
        }
        (self.effects.next_pc, self.effects.outcome.taken) = (target, true);
        Ok(())
    }

    fn latency(&mut self, cycles: u32) {
        self.effects.outcome.latency = cycles.min(u16::MAX.into()) as u16;
    }

    fn store(&mut self, width: Width, address: u32, value: u32) -> Result<(), Trap> {
        let route = self.route(address, width, true)?;
        self.stores.push((route, Access { address, width, value: width.truncate(value), is_store: true }));
        Ok(())
    }

    fn write(&mut self, operand: u8, value: u64) {
        self.set_register(self.instruction.register(operand, self.decoded), value);
    }

    fn write_state(&mut self, slot: u8, value: u32) {
        self.on.system.memory.registers_mut().words[usize::from(FIRST_STATE + slot)] = value;
        self.on.record.iter_mut().for_each(|record| record.state_writes.push((slot, value)));
    }

    fn write_element(&mut self, element: u32, value: u32) {
        self.on.system.memory.elements[element as usize] = value;
    }
}
