//! A reset in the course of a run. The run's counts go on, and memory keeps all that the program does not load over.

use tickrv_image::{Program, Segment};
use tickrv_timing::Pipeline;

use crate::csr::{Csrs, Moment};
use crate::graph::Context;
use crate::memory::PAGE;
use crate::system::System;
use crate::{Machine, Stop};

/// What a reset puts back.
pub(crate) struct ResetState {
    pc: u32,
    words: [u32; 256],
    csrs: Csrs,
    segments: Vec<Segment>,
}

impl ResetState {
    pub fn new(system: &System, program: &Program, pc: u32) -> Self {
        Self {
            pc,
            words: system.memory.registers().words,
            csrs: system.csrs.clone(),
            segments: program.segments.clone(),
        }
    }
}

impl Machine {
    /// Resets the hart and the devices, and loads the program again, as QEMU does.
    pub fn reset(&mut self) {
        const COUNTER_HALVES: [u16; 4] = [0xb80, 0xb00, 0xb82, 0xb02];
        let (system, state) = (&mut self.system, &self.reset_state);
        for segment in &state.segments {
            system.memory.put(segment.address, &segment.bytes);
            // Pages that are zero already stay untouched, and so take no host memory.
            for start in (segment.stored().end..segment.range().end).step_by(PAGE) {
                let zeros = &[0; PAGE][..PAGE.min((segment.range().end - start) as usize)];
                if system.memory.bytes(start as u32, zeros.len() as u32) != zeros {
                    system.memory.put(start as u32, zeros);
                }
            }
        }
        let registers = system.memory.registers_mut();
        (registers.words, registers.fflags) = (state.words, 0);
        let raised = std::mem::replace(&mut system.csrs, state.csrs.clone()).raised;
        system.csrs.raised = raised;
        let now = Moment { cycles: system.clock.cycles(), instructions: system.clock.instructions() };
        for number in COUNTER_HALVES {
            // A core may lack them.
            let _ = system.write_csr(&self.isa, number, 0, now);
        }
        system.reset_devices(&self.board);
        system.host.reset(&mut system.memory);
        system.htif = system.htif.map(|htif| htif.at_reset());
        system.stop = system.stop.filter(|&stop| stop == Stop::Breakpoint);
        (system.handling, system.sleeping, system.resets) = (None, false, system.resets + 1);
        system.clock.set_deadline(0);
        (self.asleep_since, self.last_lap) = (None, None);
        let key = self.graph.key(state.pc, Context { pipeline: Pipeline::default(), float: system.csrs.float });
        self.divert(key);
    }

    /// How often the machine has been reset since it began.
    pub fn resets(&self) -> u64 {
        self.system.resets
    }
}
