//! Notices a stack that outgrows the room that the program's symbols give it, even in a run that succeeds.
//!
//! The engines keep the lowest `sp` of a small stack. For a large one that is not worth its cost, and the words at the
//! limit show whether they were used. Either sign may be false, since tasks have stacks of their own at lower
//! addresses. So only then is the program's start run again, to see `sp` cross the limit.

use std::ops::Range;

use tickrv_image::{Program, SymbolKind};
use tickrv_isa::register::SP;

use super::replay::{AFTER_A_FAULT, first_source};
use crate::simulator::Simulator;

/// What linker scripts and start-up code call either end of the stack, and its size, less case and underscores. They
/// disagree on which end is the start.
const END_NAMES: [&str; 15] = [
    "stack",
    "stacktop",
    "stackbottom",
    "stacklimit",
    "stackstart",
    "stackbegin",
    "stackend",
    "stackbase",
    "stackhigh",
    "stacklow",
    "sstack",
    "estack",
    "fstack",
    "susrstack",
    "eusrstack",
];
const SIZE_NAMES: [&str; 2] = ["stacksize", "stacklen"];

const LARGEST_TRACKED: u32 = 64 << 10;
/// How many bytes above the limit show that the stack got there.
const MARGIN: u32 = 64;

/// The room that the program's symbols or sections give its first stack.
pub struct DeclaredStack(Range<u32>);

/// That the stack went below its limit.
pub struct Excess {
    pub room: Range<u32>,
    /// The instruction that first took it there, if that was seen.
    pub pc: Option<u32>,
}

enum Replayed {
    Crossed(u32),
    OtherStack,
    /// It ended as the run did, with no crossing.
    Whole,
    /// It saw too little to tell.
    Nothing,
}

impl DeclaredStack {
    pub fn of(program: &Program) -> Option<Self> {
        let (mut ends, mut size) = (Vec::new(), None);
        for symbol in program.symbols().filter(|it| it.kind == SymbolKind::Label && it.name.len() <= 20) {
            let letters = || symbol.name.bytes().filter(|&it| it != b'_').map(|it| it.to_ascii_lowercase());
            let is_among = |names: &[&str]| names.iter().any(|name| name.bytes().eq(letters()));
            if is_among(&END_NAMES) {
                ends.push(symbol.address);
            } else if is_among(&SIZE_NAMES) {
                size = Some(symbol.address);
            }
        }
        let (low, high) = (ends.iter().copied().min(), ends.iter().copied().max());
        let section = program.sections().iter().find(|it| it.name == ".stack" && it.occupies_memory());
        let rooms = [
            low.zip(high).map(|(low, high)| low..high),
            section.map(|it| it.address..it.address.saturating_add(it.size)),
            high.zip(size).and_then(|(top, size)| Some(top.checked_sub(size)?..top)),
        ];
        rooms.into_iter().flatten().find(|room| !room.is_empty()).map(Self)
    }

    pub fn is_tracked(&self) -> bool {
        self.0.end - self.0.start <= LARGEST_TRACKED
    }

    pub fn excess(&self, simulator: &Simulator) -> Option<Excess> {
        let machine = &simulator.machine.inner;
        // Start-up code may fill the stack with a pattern.
        let words = machine.read(self.0.start, MARGIN.min(self.0.end - self.0.start))?.as_chunks::<4>().0;
        let has_reached = words.iter().any(|word| *word != words[0]);
        let is_suspect = if self.is_tracked() { machine.lowest_sp()? < self.0.start } else { has_reached };
        let excess = |pc| Excess { room: self.0.clone(), pc };
        match is_suspect.then(|| self.replay(simulator))? {
            Replayed::Crossed(pc) => Some(excess(Some(pc))),
            Replayed::OtherStack => has_reached.then(|| excess(None)),
            Replayed::Whole => None,
            // Tasks may have begun since, if there is a handler to switch them.
            Replayed::Nothing => (has_reached || !machine.has_handler()).then(|| excess(None)),
        }
    }

    fn replay(&self, simulator: &Simulator) -> Replayed {
        let Some(mut machine) = simulator.spare_machine() else { return Replayed::Nothing };
        let (isa, room) = (simulator.machine.isa(), self.0.start..=self.0.end);
        // An address takes two instructions to load, and the second may well subtract.
        let mut is_half_loaded = false;
        for _ in 0..AFTER_A_FAULT {
            let before = machine.register(SP);
            let Ok(retired) = machine.step(simulator.machine.cycles()) else { break };
            let (after, was_half_loaded) = (machine.register(SP), std::mem::take(&mut is_half_loaded));
            let uses_sp = || isa.decode(retired.bits).and_then(|it| first_source(isa, &it)) == Some(SP);
            if after != before {
                is_half_loaded = !uses_sp();
                if after < self.0.start && room.contains(&before) && !is_half_loaded && !was_half_loaded {
                    return Replayed::Crossed(retired.pc);
                }
            } else if !room.contains(&after) && retired.accesses.iter().any(|it| it.is_store) && uses_sp() {
                return Replayed::OtherStack;
            }
        }
        if machine.cycles() == simulator.machine.cycles() { Replayed::Whole } else { Replayed::Nothing }
    }
}
