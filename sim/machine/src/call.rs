//! Calls a guest's function from outside, and puts the hart back afterwards.

use tickrv_isa::register::{self, RA};

use crate::graph::Context;
use crate::{Machine, Stop, Trap};

/// The hart as it was before a call.
pub struct Caller {
    registers: [u64; register::COUNT],
    pc: u32,
    context: Context,
    stop: Option<Stop>,
    sleeping: bool,
    handling: Option<Trap>,
    /// A run stops here, as [`Stop::Breakpoint`].
    pub return_address: u32,
}

impl Machine {
    /// Goes to `function`, even if the program has ended. It returns to an address that holds no instruction, and not to
    /// a breakpoint, so that compiled code is kept from call to call.
    pub fn enter_call(&mut self, function: u32) -> Option<Caller> {
        let mut candidates = (1..=u32::MAX >> 16).map(|page| (page << 16).wrapping_neg());
        let return_address = candidates.find(|&address| self.fetch(address).is_none_or(|bits| bits == 0))?;
        let caller = Caller {
            registers: std::array::from_fn(|index| self.whole_register(index as u8)),
            pc: self.pc(),
            context: *self.graph.context(self.key),
            stop: self.system.stop.take(),
            sleeping: self.system.sleeping,
            handling: self.system.handling.take(),
            return_address,
        };
        self.system.watch.return_address = Some(return_address);
        self.set_register(RA, return_address);
        self.set_pc(function);
        Some(caller)
    }

    /// Memory, CSRs and the counts stay as the call left them.
    pub fn leave_call(&mut self, caller: Caller) {
        (0..).zip(caller.registers).for_each(|(register, value)| self.set_whole_register(register, value));
        self.enter(caller.pc, caller.context);
        let system = &mut self.system;
        (system.stop, system.sleeping, system.handling) = (caller.stop, caller.sleeping, caller.handling);
        system.watch.return_address = None;
    }
}
