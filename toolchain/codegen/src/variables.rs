//! Where the source's variables are in optimised code, for the debugger.
//!
//! Selection gives each instruction a snapshot of the variables in scope, with their virtual registers. Allocation and
//! recolouring rename those as they do operands, and a pass that moves or drops an instruction forgets what it has
//! made untrue. So a variable is shown with the value that it has at that instruction's line, or not at all.

use std::rc::Rc;

use tickrv_ir::Value;

use crate::mir::*;
use crate::registers::RegisterSet;

/// Some bytes of a local variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fragment {
    pub local: u16,
    pub offset: u16,
    pub bytes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(Reg),
    /// An offset in [`Area::Spills`].
    Spill(i32),
    Constant(Constant),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub fragment: Fragment,
    pub value: Value,
    /// `None` where the value is not live. It may still be where it was last.
    pub location: Option<Location>,
}

/// In order of fragment. `None` is for an instruction that the back end added, and means no change.
pub type Snapshot = Option<Rc<Vec<Entry>>>;

impl Inst {
    /// Changes each location in its snapshot.
    pub fn relocate(&mut self, mut map: impl FnMut(Location) -> Option<Location>) {
        for entry in self.variables.iter_mut().flat_map(Rc::make_mut) {
            entry.location = entry.location.and_then(&mut map);
        }
    }

    /// Forgets the variables in these machine registers.
    pub fn forget(&mut self, registers: RegisterSet) {
        self.relocate(|it| {
            Some(it).filter(|_| !matches!(it, Location::Register(reg) if registers.contains(reg.register())))
        });
    }

    /// Whether it changes what is at `location`, other than by clobbers.
    pub fn overwrites(&self, location: Location) -> bool {
        match location {
            Location::Register(reg) => self.defs().any(|it| it == reg),
            Location::Spill(offset) => self.is_store() && self.imm == Imm::Frame(Area::Spills, offset),
            Location::Constant(_) => false,
        }
    }
}
