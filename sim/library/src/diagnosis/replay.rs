//! Finds out what led to a failure by running the program again, an instruction at a time.
//!
//! Watching `sp` and `gp` during every run would slow the runs that succeed. But runs are repeatable, so the start of a
//! failed one can be watched afterwards. The second run has no input, no files and no output; if that makes it part
//! from the first, what it saw is dropped.

use tickrv_image::{Program, Section, SymbolKind};
use tickrv_isa::register::{GP, Register, SP};
use tickrv_isa::{Decoded, Isa, length_of};
use tickrv_machine::{Retired, Stop};

use crate::simulator::Simulator;

/// How many instructions to watch when the guest could not go on, and when it only failed or was stopped.
pub const AFTER_A_FAULT: u64 = 2_000_000;
const AFTER_A_FAILURE: u64 = 20_000;

#[derive(Default)]
pub struct Findings {
    pub used_unset_sp: bool,
    pub used_unset_gp: bool,
    /// The last jump or taken branch before the final trap.
    pub last_jump: Option<u32>,
    pub overflow: Option<Overflow>,
}

#[derive(Clone)]
pub struct Overflow {
    /// The stack's lowest address, and what lies under it.
    pub floor: u32,
    pub victim: String,
    /// The first store below the floor, if it was watched.
    pub pc: Option<u32>,
}

pub fn findings(simulator: &Simulator, original_stop: Stop) -> Findings {
    let is_fault = matches!(original_stop, Stop::Trapped(_) | Stop::Idle { .. });
    let budget = if is_fault { AFTER_A_FAULT } else { AFTER_A_FAILURE };
    let Some(mut machine) = simulator.spare_machine() else {
        return Findings::default();
    };
    let mut watcher = Watcher {
        simulator,
        findings: Findings::default(),
        sp_is_set: simulator.platform().board.reset.sp.is_some(),
        gp_is_set: false,
        stack: CurrentStack::Fresh,
        stacks: Vec::new(),
        last_jump: None,
    };
    let mut stop = None;
    for _ in 0..budget {
        match machine.step(u64::MAX) {
            Ok(retired) => watcher.watch(&retired),
            Err(reason) => stop = Some(reason),
        }
        if stop.is_some() || machine.cycles() > simulator.machine.cycles() {
            break;
        }
    }
    if stop.is_some_and(|stop| stop != original_stop) && machine.cycles() < simulator.machine.cycles() {
        return Findings::default();
    }
    if let Some(Stop::Trapped(trap)) = stop {
        // The step that ends a run in a trap is not given as one.
        let bits = machine.fetch(trap.pc).filter(|_| trap.pc == machine.pc());
        let (bits, length) = bits.map_or((0, 0), |bits| (bits, length_of(bits)));
        watcher.watch(&Retired { pc: trap.pc, bits, length, trap: Some(trap), ..Retired::default() });
    }
    if stop != Some(original_stop) {
        watcher.findings.last_jump = None;
    }
    if stop.is_none() && machine.cycles() < simulator.machine.cycles() {
        watcher.see_only_the_end();
    }
    watcher.findings
}

/// rs1, which is the base register of a load or a store.
pub fn first_source(isa: &Isa, decoded: &Decoded) -> Option<Register> {
    let decoded = isa.expand(decoded);
    isa.instruction(decoded.id).sources(&decoded.operands).first().copied()
}

#[derive(Clone, Copy)]
enum CurrentStack {
    /// `sp` was given a new value, and nothing has been pushed since.
    Fresh,
    /// An index into `Watcher::stacks`.
    Known(usize),
}

struct Watcher<'a> {
    simulator: &'a Simulator,
    findings: Findings,
    sp_is_set: bool,
    gp_is_set: bool,
    stack: CurrentStack,
    /// The first address stored to on each stack met, and how that stack would overflow.
    stacks: Vec<(u32, Option<Overflow>)>,
    last_jump: Option<u32>,
}

impl Watcher<'_> {
    fn watch(&mut self, retired: &Retired) {
        let isa = &self.simulator.platform().isa;
        let decoded = isa.decode(retired.bits).filter(|_| retired.length > 0);
        let source = decoded.and_then(|decoded| first_source(isa, &decoded));
        self.findings.used_unset_sp |= source == Some(SP) && !self.sp_is_set;
        // Copying `gp`, as code that saves a context does, is no use of it.
        let is_copy = retired.accesses.is_empty() && retired.writes.iter().any(|&(_, value)| value == 0);
        self.findings.used_unset_gp |= source == Some(GP) && !self.gp_is_set && !is_copy;
        for &(register, _) in retired.writes.iter().filter(|&&(register, _)| source != Some(register)) {
            match register {
                SP => (self.sp_is_set, self.findings.used_unset_sp, self.stack) = (true, false, CurrentStack::Fresh),
                GP => (self.gp_is_set, self.findings.used_unset_gp) = (true, false),
                _ => {}
            }
        }
        if let Some(store) = retired.accesses.iter().find(|access| access.is_store && source == Some(SP)) {
            self.push(store.address, Some(retired.pc));
        }
        if retired.trap.is_some() {
            self.findings.last_jump = self.last_jump;
        } else if retired.next_pc != retired.pc.wrapping_add(retired.length.into()) {
            self.last_jump = Some(retired.pc);
        }
    }

    fn push(&mut self, address: u32, pc: Option<u32>) {
        /// More than this many are the frames of a program that keeps moving `sp`, and not stacks.
        const MOST_STACKS: usize = 256;
        let index = match self.stack {
            CurrentStack::Known(index) => index,
            CurrentStack::Fresh => match self.stacks.iter().position(|&(top, _)| top == address) {
                Some(index) => index,
                None if self.stacks.len() == MOST_STACKS => return,
                None => {
                    self.stacks.push((address, floor_under(&self.simulator.program, address)));
                    self.stacks.len() - 1
                }
            },
        };
        self.stack = CurrentStack::Known(index);
        if let Some(overflow) = self.stacks[index].1.as_ref().filter(|overflow| address < overflow.floor) {
            self.findings.overflow.get_or_insert_with(|| Overflow { pc, ..overflow.clone() });
        }
    }

    /// The run was too long to watch. If it has shown just one stack, the final `sp` is taken to be on that one.
    fn see_only_the_end(&mut self) {
        let sp = self.simulator.machine.register(SP);
        let symbol = self.simulator.program.symbol_at(sp).map(|location| location.symbol);
        if self.stacks.len() == 1 && !symbol.is_some_and(|symbol| is_spare(symbol.name)) {
            self.stack = CurrentStack::Known(0);
            self.push(sp, None);
        }
    }
}

/// Whether a section or an array with this name is room for a stack to grow in.
fn is_spare(name: &str) -> bool {
    ["stack", "heap"].iter().any(|word| name.to_ascii_lowercase().contains(word))
}

/// What a stack that holds `address` would run into.
fn floor_under(program: &Program, address: u32) -> Option<Overflow> {
    let overflow = |floor: u64, victim: String| Some(Overflow { floor: floor.try_into().ok()?, victim, pc: None });
    let is_data = |section: &&Section| section.occupies_memory() && section.size > 0 && !is_spare(&section.name);
    if program.sections().is_empty() {
        let end = program.segments.iter().map(|segment| segment.range().end).rfind(|&end| end <= address.into())?;
        return overflow(end, "the program's image".into());
    }
    if let Some(section) = program.section_at(address).filter(is_data) {
        // The stack is an array, or space that the assembler reserved, in the midst of other data.
        let array = program.symbol_at(address).map(|location| location.symbol);
        let array = array.filter(|symbol| symbol.kind == SymbolKind::Object && symbol.size > 0);
        let floor = array.map_or(section.address, |symbol| symbol.address);
        return overflow(floor.into(), "other data".into());
    }
    let below = program.sections().iter().filter(is_data).filter(|section| section.range().end <= address.into());
    let section = below.max_by_key(|section| section.range().end)?;
    overflow(section.range().end, format!("the section {:?}", section.name))
}
