//! A reset in the course of a run. The run's counts go on, and memory keeps all that the program does not load over.

use tickrv_board::MachineFile;
use tickrv_host::Devices;
use tickrv_image::{Program, Segment};
use tickrv_isa::Isa;
use tickrv_isa::register::A0;
use tickrv_timing::{SideState, Tags};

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
    /// Finishes the first reset of a system that holds `program`, and notes its state.
    pub fn begin(system: &mut System, board: &MachineFile, isa: &Isa, program: &Program, pc: u32) -> Self {
        let mut segments = program.segments.clone();
        if let Some(tree) = board.reset.device_tree.then(|| device_tree(system, board, isa, program)).flatten() {
            system.memory.put(tree.address, &tree.bytes);
            system.memory.registers_mut().words[usize::from(A0 + 1)] = tree.address;
            segments.push(tree);
        }
        system.set_status(system.csrs.privileges.mstatus_reset);
        system.with_devices(Devices::reset);
        Self { pc, words: system.memory.registers().words, csrs: system.csrs.clone(), segments }
    }
}

/// The machine's device tree in its place, unless the program needs that memory.
fn device_tree(system: &System, board: &MachineFile, isa: &Isa, program: &Program) -> Option<Segment> {
    let bytes = board.device_tree(&isa.arch_of(system.extensions).without_versions().to_string());
    let tree = Segment { address: board.device_tree_address(bytes.len())?, bytes, zero_fill: 0, executable: false };
    let overlaps =
        |segment: &Segment| segment.range().start < tree.range().end && tree.range().start < segment.range().end;
    (system.memory.first_gap(tree.range(), true).is_none() && !program.segments.iter().any(overlaps)).then_some(tree)
}

impl Machine {
    /// Resets the hart and the devices, and loads the program again, as QEMU does.
    pub fn reset(&mut self) {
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
        system.memory.elements.fill(0);
        let registers = system.memory.registers_mut();
        (registers.words, registers.fflags) = (state.words, 0);
        system.csrs = state.csrs.clone();
        system.rights.note_change_of_pmp();
        let now = Moment { cycles: system.clock.cycles(), instructions: system.clock.instructions() };
        system.csrs.restart_counters(now);
        system.with_devices(Devices::reset);
        system.host.reset(&mut system.memory);
        system.htif = system.htif.map(|htif| htif.at_reset());
        system.stop = system.stop.filter(|&stop| stop == Stop::Breakpoint);
        (system.handling, system.sleeping) = (None, false);
        system.history.resets += 1;
        system.side = SideState::new(&self.core);
        system.memory.tags_mut().fill(Tags::EMPTY);
        system.clock.set_deadline(0);
        (self.asleep_since, self.last_iteration) = (None, None);
        self.enter(state.pc, Context::default());
    }

    /// How often the machine has been reset since it began.
    pub fn resets(&self) -> u64 {
        self.system.history.resets
    }
}
