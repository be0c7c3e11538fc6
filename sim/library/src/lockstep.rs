//! Checks a core's RTL against the simulator, one instruction at a time.
//!
//! Give a [`Checker`] a [`Record`] of each instruction that the RTL retires, in program order. It steps the simulator and
//! compares. By default it follows the RTL where that decides: in when an interrupt is taken, and in what devices and
//! counters return.

mod cycles;
mod effects;
mod log;
mod mismatch;
mod record;

use std::fmt;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::register::{self, Register};
use tickrv_machine::{Followed, Mode, NullDevice, Reported, Retired, Stop, cause};

use self::cycles::Cycles;
pub use self::cycles::Stamp;
use self::mismatch::Difference;
pub use self::mismatch::{Aspect, Mismatch};
pub use self::record::{Accesses, Lanes, Record, Rvfi};
use crate::Simulator;

/// So many traps and interrupts may come between two records.
const MOST_UNREPORTED: usize = 8;
/// A bench may stop so many instructions before the program does, as when it acts on the store that ends the run.
const MOST_LEFT: usize = 8;
/// After how many instructions the checker looks again whether the program has ended in an idle loop.
const IDLE_PERIOD: u64 = 256;
/// With no q registers, PicoRV32 passes its interrupts in x4.
const PICORV32_PENDING: Register = 4;

/// What a [`Checker`] compares, and what it follows.
#[derive(Clone, Debug)]
pub struct Options {
    /// Compare cycles too, which the records note at this point.
    pub cycles: Option<Stamp>,
    /// If false, the simulator's own interrupts, devices and counters must agree with the RTL's.
    pub follows: bool,
    /// The bases and sizes of devices that lie where the machine has memory. Any other address that is not memory is
    /// taken for a device as it is.
    pub devices: Vec<(u32, u32)>,
    /// CSRs whose values the RTL decides, beyond the counters, `mip` and the machine's identity.
    pub csrs: Vec<u16>,
    /// For records that do not report loads and stores.
    pub ignores_memory: bool,
    /// For logs whose writes to CSRs are not the architecture's.
    pub ignores_csrs: bool,
    /// How many instructions a mismatch shows before its own.
    pub context: u16,
}

impl Default for Options {
    fn default() -> Self {
        let (devices, csrs) = (Vec::new(), Vec::new());
        Self { cycles: None, follows: true, devices, csrs, ignores_memory: false, ignores_csrs: false, context: 5 }
    }
}

/// What a record that agrees comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The program goes on.
    Running,
    /// The program has ended, or both have halted at a trap. Records after an exit are not checked.
    Ended(Stop),
}

/// How much has been checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Those that agreed.
    pub instructions: u64,
    /// Those that were followed.
    pub interrupts: u64,
    /// Likewise.
    pub device_accesses: u64,
    /// How the program has ended, if it has.
    pub stop: Option<Stop>,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { instructions, interrupts, device_accesses, stop } = self;
        write!(f, "the RTL and tickrv agree on {instructions} instructions, ")?;
        write!(f, "with {interrupts} interrupts and {device_accesses} device accesses followed; ")?;
        match stop {
            Some(Stop::Exited { code, .. }) => write!(f, "the program has ended with exit code {code}"),
            Some(Stop::Trapped(trap)) => write!(f, "both have halted at {:#x}: {}", trap.pc, cause::name(trap.cause)),
            Some(_) => write!(f, "the program is idle"),
            None => write!(f, "the program has not ended"),
        }
    }
}

/// Holds one [`Simulator`], which each method must be given, in lock-step.
pub struct Checker {
    options: Options,
    /// The latest steps, as a ring whose length is a power of two.
    recent: Box<[Retired]>,
    steps: usize,
    instructions: u64,
    /// The first record, if it is of boot code that the simulator lacks.
    boot_code: Option<u32>,
    has_begun: bool,
    reports_privilege: bool,
    /// A bit for each integer register that may hold anything, as all do after reset.
    undefined: u64,
    cycles: Option<Cycles>,
    followed: Followed,
    stop: Option<Stop>,
    failure: Option<Box<Mismatch>>,
}

impl Checker {
    /// The simulator should be at reset. It is only for this checker to step until [`Self::finish`].
    pub fn new(simulator: &mut Simulator, options: Options) -> Result<Self> {
        for &(base, size) in &options.devices {
            simulator.machine.attach(base, size, Box::new(NullDevice))?;
        }
        if options.follows {
            simulator.machine.inner.start_following(options.csrs.clone());
        }
        Ok(Self {
            recent: vec![Retired::default(); (usize::from(options.context) + 1).next_power_of_two()].into(),
            steps: 0,
            instructions: 0,
            boot_code: None,
            has_begun: false,
            reports_privilege: true,
            undefined: if options.follows { u64::MAX } else { 0 },
            cycles: options.cycles.map(Cycles::new),
            followed: Followed::default(),
            stop: None,
            failure: None,
            options,
        })
    }

    /// Checks the next instruction. After a mismatch, it gives that one again.
    pub fn check(&mut self, simulator: &mut Simulator, record: &Record) -> Result<Progress, Box<Mismatch>> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if !self.has_begun && !self.begin(simulator, record) {
            return Ok(Progress::Running);
        }
        let sleeps = self.followed.sleeps;
        match self.compare(simulator, record) {
            Ok(()) if self.instructions.is_multiple_of(IDLE_PERIOD) || self.followed.sleeps != sleeps => {
                Ok(self.stop.or_else(|| idle_end(simulator)).map_or(Progress::Running, Progress::Ended))
            }
            Ok(()) => Ok(self.stop.map_or(Progress::Running, Progress::Ended)),
            Err(difference) => Err(self.fail(simulator, self.instructions + 1, record.pc, *difference)),
        }
    }

    /// For a bench that learns results late, and gave the last record no `writes`: checks all of them now.
    pub fn check_writes(&mut self, simulator: &Simulator, writes: &[(Register, u64)]) -> Result<(), Box<Mismatch>> {
        let outcome = effects::compare_writes(simulator.machine.isa(), self.last(), writes, true);
        outcome.map_err(|difference| self.fail(simulator, self.instructions, self.last().pc, *difference))
    }

    /// What the simulator did last.
    pub fn last(&self) -> &Retired {
        &self.recent[self.steps & (self.recent.len() - 1)]
    }

    /// Call it when the RTL has stopped. It fails after a mismatch, or if nothing was checked.
    pub fn finish(&mut self, simulator: &mut Simulator) -> Result<Summary> {
        simulator.machine.inner.stop_following();
        if let Some(failure) = &self.failure {
            return Err(Diagnostic::error(failure.to_string()));
        }
        if self.instructions == 0 {
            let entry = simulator.describe(simulator.machine.pc());
            return Err(Diagnostic::error(match self.boot_code {
                Some(pc) => {
                    format!("nothing was checked: the RTL began at {pc:#x}, and never came to the program at {entry}")
                }
                None => "nothing was checked: the RTL has retired no instruction".to_owned(),
            }));
        }
        self.stop =
            self.stop.or_else(|| idle_end(simulator)).or_else(|| (0..MOST_LEFT).find_map(|_| simulator.step().err()));
        let Followed { interrupts, device_accesses, .. } = self.followed;
        Ok(Summary { instructions: self.instructions, interrupts, device_accesses, stop: self.stop })
    }

    /// Starts where the RTL does, if there is code there. Otherwise passes its boot code over, and keeps what that leaves
    /// in registers.
    #[cold]
    fn begin(&mut self, simulator: &mut Simulator, record: &Record) -> bool {
        let machine = &mut simulator.machine;
        let is_program = self.boot_code.is_none() && machine.fetch(record.pc).is_some_and(|bits| bits != 0);
        self.has_begun = is_program || machine.pc() == record.pc;
        if self.has_begun {
            machine.set_pc(record.pc);
            // A hart starts in machine mode, so this is a port that is tied to zero.
            self.reports_privilege = record.privilege != Some(0);
        } else {
            self.boot_code.get_or_insert(record.pc);
            let writes = record.writes.iter().flatten().filter(|(number, _)| !register::is_float(*number));
            writes.for_each(|&(number, value)| machine.set_register(number, value as u32));
        }
        self.has_begun
    }

    fn compare(&mut self, simulator: &mut Simulator, record: &Record) -> Result<(), Box<Difference>> {
        match self.stop {
            Some(stop @ Stop::Trapped(_)) => return Err(Difference::stopped(simulator, record, stop)),
            Some(_) => return Ok(()),
            None => {}
        }
        if let Err(stop) = self.advance(simulator, record)? {
            return self.end(simulator, record, stop);
        }
        let (machine, retired) = (&simulator.machine, &self.recent[self.steps & (self.recent.len() - 1)]);
        effects::compare(machine, retired, record, &self.options)?;
        let privilege = if retired.mode == Mode::User { 0 } else { 3 };
        if let Some(theirs) = record.privilege.filter(|&theirs| theirs != privilege && self.reports_privilege) {
            return Err(Difference::of(
                Aspect::Privilege,
                [theirs, privilege].map(|it| format!("is at privilege level {it}")),
            ));
        }
        retired.writes.iter().for_each(|&(number, _)| self.undefined &= !(1 << number));
        let followed = std::mem::replace(&mut self.followed, machine.inner.followed());
        if let (Some(cycles), Some(cycle)) = (&mut self.cycles, record.cycle) {
            cycles.compare(cycle, retired, followed != self.followed)?;
        }
        self.instructions += 1;
        Ok(())
    }

    /// Steps through what has no record of its own, and then through the record's instruction.
    #[inline]
    fn advance(&mut self, simulator: &mut Simulator, record: &Record) -> Result<Result<(), Stop>, Box<Difference>> {
        for _ in 0..MOST_UNREPORTED {
            let is_there = simulator.machine.pc() == record.pc;
            if is_there && record.trap != Some(true) {
                self.compare_reads(simulator, record)?;
            }
            let machine = &mut simulator.machine.inner;
            let retired = &mut self.recent[(self.steps + 1) & (self.recent.len() - 1)];
            if !is_there && machine.follow_interrupt(record.pc, record.trap.is_none(), retired) {
                self.steps += 1;
                if machine.board().picorv32.is_some_and(|unit| !unit.q_registers) {
                    self.undefined |= 1 << PICORV32_PENDING;
                }
                continue;
            }
            let unreported = Reported { traps: true, ..Reported::default() };
            machine.report(if is_there { record.reported(self.options.ignores_memory) } else { unreported });
            if let Err(stop) = machine.step_into(u64::MAX, retired) {
                return Ok(Err(stop));
            }
            self.steps += 1;
            let is_interrupt = retired.trap.is_some_and(|trap| trap.cause & cause::INTERRUPT != 0);
            let has_record = retired.length != 0 || !is_interrupt && record.trap == Some(true);
            if retired.pc == record.pc && has_record {
                return Ok(Ok(()));
            } else if retired.trap.is_none() || retired.length != 0 && record.trap.is_some() {
                break;
            }
        }
        let places = [record.pc, self.last().pc].map(|pc| format!("is at {}", simulator.describe(pc)));
        Err(Difference::of(Aspect::Address, places))
    }

    #[inline]
    fn compare_reads(&mut self, simulator: &mut Simulator, record: &Record) -> Result<(), Box<Difference>> {
        for (number, value) in record.reads {
            if (1..register::F0).contains(&number) && simulator.machine.register(number) != value {
                self.settle_read(simulator, number, value)?;
            }
        }
        Ok(())
    }

    /// Cores report anything for a register that the instruction does not read.
    #[cold]
    fn settle_read(&mut self, simulator: &mut Simulator, number: Register, value: u32) -> Result<(), Box<Difference>> {
        let (machine, own) = (&simulator.machine, simulator.machine.register(number));
        let decoded = machine.fetch(machine.pc()).and_then(|bits| machine.isa().decode(bits));
        let sources = decoded
            .map(|it| machine.isa().expand(&it))
            .map(|it| machine.isa().instruction(it.id).sources(&it.operands));
        if !sources.is_some_and(|sources| sources.contains(&number)) {
            return Ok(());
        } else if self.undefined >> number & 1 == 0 {
            let name = register::NAMES[usize::from(number)];
            return Err(Difference::of(Aspect::Source, [value, own].map(|it| format!("reads {it:#010x} from {name}"))));
        }
        self.undefined &= !(1 << number);
        simulator.machine.set_register(number, value);
        Ok(())
    }

    #[cold]
    fn end(&mut self, simulator: &Simulator, record: &Record, stop: Stop) -> Result<(), Box<Difference>> {
        match stop {
            Stop::Exited { .. } => {}
            Stop::Trapped(trap) if trap.pc == record.pc && record.trap != Some(false) => self.instructions += 1,
            _ => return Err(Difference::stopped(simulator, record, stop)),
        }
        self.stop = Some(stop);
        Ok(())
    }

    #[cold]
    fn fail(&mut self, simulator: &Simulator, number: u64, pc: u32, difference: Difference) -> Box<Mismatch> {
        let first = self.steps.saturating_sub(self.options.context.into()).max(1);
        let recent = (first..=self.steps).map(|step| &self.recent[step & (self.recent.len() - 1)]);
        let mismatch = Box::new(Mismatch::new(simulator, number, pc, difference, recent));
        self.failure.insert(mismatch).clone()
    }
}

#[cold]
fn idle_end(simulator: &Simulator) -> Option<Stop> {
    let stop = Stop::Idle { handling: simulator.machine.handling() };
    (simulator.exit_code(stop).is_some() && simulator.machine.inner.is_idle_for_good()).then_some(stop)
}
