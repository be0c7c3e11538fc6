//! Runs the next few instructions on a copy of the registers, to see what the guest is about to do.

use smallvec::SmallVec;
use tickrv_float::Rounding;
use tickrv_host::{Stability, StatusRead};
use tickrv_isa::{Class, Context, Decoded, FloatOp, Instruction, Precision, SystemCall, Width, register};

use crate::Machine;
use crate::decode::fetch;
use crate::memory::{FIRST_STATE, RegionKind, Registers};
use crate::system::System;

/// How many instructions may lie between the read of a status and the branch on it.
const LOOK_AHEAD: usize = 32;

/// Why a dry run did not come back to where it began.
#[derive(PartialEq)]
pub(crate) enum NotIdle {
    /// It stores new values, or uses a device that changes, so it is no use trying again.
    Working,
    Leaving,
}

/// The state of a dry run.
pub(crate) struct DryRun {
    pub registers: Registers,
    pub pc: u32,
    pub has_slept: bool,
    pub has_read_device: bool,
    /// The bytes that it has stored, if it may store new values at all.
    stores: Option<Vec<(u32, u8)>>,
}

impl Machine {
    pub(crate) fn begin_dry_run(&self) -> DryRun {
        let registers = *self.system.memory.registers();
        DryRun { registers, pc: self.pc(), has_slept: false, has_read_device: false, stores: None }
    }

    pub(crate) fn step_dry(&self, run: &mut DryRun) -> Result<(), NotIdle> {
        let (bits, _) = fetch(&self.system.memory, run.pc).map_err(|_| NotIdle::Leaving)?;
        for micro_op in 0.. {
            let word = self.decode_micro_op(bits, self.system.csrs.float, micro_op).map_err(|_| NotIdle::Leaving)?;
            // A call to the host has effects that its description does not show.
            if bits == tickrv_host::SEMIHOSTING_HINT {
                return Err(NotIdle::Leaving);
            }
            self.system.check_instruction(run.pc, bits, word.issue.class).map_err(|_| NotIdle::Leaving)?;
            let (decoded, rounding) = (word.decoded, word.rounding);
            let (instruction, (_, body)) = (self.isa.instruction(decoded.id), self.isa.behaviour(decoded.id));
            let target = run.pc.wrapping_add(decoded.length.into());
            let mut context =
                DryContext { system: &self.system, run, instruction, decoded, rounding, target, is_working: false };
            body.run(&mut context)?;
            if context.is_working {
                return Err(NotIdle::Working);
            }
            run.pc = context.target;
            if decoded.length != 0 {
                break;
            }
        }
        Ok(())
    }

    /// Whether the way that the guest now takes depends on which of two values its last instruction read.
    pub(crate) fn branches_on(&self, read: StatusRead) -> bool {
        let destination = [4, 2].into_iter().find_map(|length: u8| {
            let word = self.decode_at(self.pc().wrapping_sub(length.into()), self.system.csrs.float)?;
            word.issue
                .destination
                .filter(|&it| word.issue.class == Class::Load && word.decoded.length == length && it != register::ZERO)
        });
        let Some(destination) = destination else { return false };
        let path = |flipped: u32| {
            let mut run = DryRun { stores: Some(Vec::new()), ..self.begin_dry_run() };
            run.registers.write(destination, run.registers.read(destination) ^ u64::from(flipped));
            (0..LOOK_AHEAD)
                .map_while(|_| self.step_dry(&mut run).ok().map(|()| run.pc))
                .collect::<SmallVec<[u32; LOOK_AHEAD]>>()
        };
        path(0) != path(read.value ^ read.value_with_input)
    }
}

struct DryContext<'a> {
    system: &'a System,
    run: &'a mut DryRun,
    instruction: &'a Instruction,
    decoded: Decoded,
    rounding: Rounding,
    target: u32,
    /// It has changed an array of state, of which a dry run has no copy.
    is_working: bool,
}

impl Context for DryContext<'_> {
    type Trap = NotIdle;

    fn field(&self, operand: u8) -> u32 {
        self.decoded.operands[usize::from(operand)]
    }

    fn read(&self, operand: u8) -> u64 {
        self.run.registers.read(self.instruction.register(operand, &self.decoded))
    }

    fn read_state(&self, slot: u8) -> u32 {
        self.run.registers.words[usize::from(FIRST_STATE + slot)]
    }

    fn read_element(&self, element: u32) -> u32 {
        self.system.memory.elements[element as usize]
    }

    fn pc(&self) -> u32 {
        self.run.pc
    }

    fn next_pc(&self) -> u32 {
        self.run.pc.wrapping_add(self.decoded.length.into())
    }

    fn float(&mut self, op: FloatOp, precision: Precision, arguments: [u64; 3]) -> u64 {
        op.apply(precision, arguments, self.rounding, &mut self.run.registers.fflags)
    }

    fn load(&mut self, width: Width, address: u32) -> Result<u32, NotIdle> {
        let region = self.system.route(address, width, false).map_err(|_| NotIdle::Leaving)?.region;
        if let RegionKind::Device(index) = region.kind {
            self.run.has_read_device = true;
            return match self.system.devices.stability(index, address - region.start, width) {
                Stability::Stable(value) => Ok(value),
                Stability::Unknown => Err(NotIdle::Leaving),
                Stability::Volatile => Err(NotIdle::Working),
            };
        }
        let mut bytes = self.system.peek(address, width).to_le_bytes();
        for &(stored_at, byte) in self.run.stores.iter().flatten() {
            bytes.get_mut(stored_at.wrapping_sub(address) as usize).into_iter().for_each(|place| *place = byte);
        }
        Ok(width.truncate(u32::from_le_bytes(bytes)))
    }

    fn system(&mut self, call: SystemCall, _: [u32; 2]) -> Result<u32, NotIdle> {
        self.run.has_slept |= call == SystemCall::Wait;
        if call == SystemCall::Wait { Ok(0) } else { Err(NotIdle::Leaving) }
    }

    fn jump(&mut self, target: u32) -> Result<(), NotIdle> {
        self.target = target;
        if target & self.system.misaligned_pc == 0 { Ok(()) } else { Err(NotIdle::Leaving) }
    }

    fn latency(&mut self, _: u32) {}

    fn store(&mut self, width: Width, address: u32, value: u32) -> Result<(), NotIdle> {
        let route = self.system.route(address, width, true).map_err(|_| NotIdle::Leaving)?;
        if route.is_device() || self.system.htif.is_some_and(|htif| htif.is_touched_by(address, width)) {
            return Err(NotIdle::Working);
        }
        match &mut self.run.stores {
            Some(stores) => stores.extend((0..width.bytes()).map(|index| address + index).zip(value.to_le_bytes())),
            None if self.system.peek(address, width) != width.truncate(value) => return Err(NotIdle::Working),
            None => {}
        }
        Ok(())
    }

    fn write(&mut self, operand: u8, value: u64) {
        self.run.registers.write(self.instruction.register(operand, &self.decoded), value);
    }

    fn write_element(&mut self, element: u32, value: u32) {
        self.is_working |= self.read_element(element) != value;
    }

    fn write_state(&mut self, slot: u8, value: u32) {
        self.run.registers.words[usize::from(FIRST_STATE + slot)] = value;
    }
}
