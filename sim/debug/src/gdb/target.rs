//! What GDB's requests mean for a history.

use std::convert::Infallible;
use std::ops::Range;

use gdbstub::common::Signal;
use gdbstub::outputln;
use gdbstub::stub::SingleThreadStopReason;
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::reverse_exec::{
    ReplayLogPosition, ReverseCont, ReverseContOps, ReverseStep, ReverseStepOps,
};
use gdbstub::target::ext::base::single_register_access::{SingleRegisterAccess, SingleRegisterAccessOps};
use gdbstub::target::ext::base::singlethread::{
    SingleThreadBase, SingleThreadRangeStepping, SingleThreadRangeSteppingOps, SingleThreadResume,
    SingleThreadResumeOps, SingleThreadSingleStep, SingleThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{
    Breakpoints, BreakpointsOps, HwBreakpoint, HwBreakpointOps, HwWatchpoint, HwWatchpointOps, SwBreakpoint,
    SwBreakpointOps, WatchKind,
};
use gdbstub::target::ext::exec_file::ExecFileOps;
use gdbstub::target::ext::host_io::HostIoOps;
use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd, MonitorCmdOps};
use gdbstub::target::ext::target_description_xml_override::{
    TargetDescriptionXmlOverride, TargetDescriptionXmlOverrideOps,
};
use gdbstub::target::{Target, TargetError, TargetResult};
use tickrv_machine::{Stop, Trap, Watchpoint, cause};

use super::registers::{self, Integers, RegisterNumber, Rv32};
use crate::history::{GoesOn, History, StopReason};

type Reason = SingleThreadStopReason<u32>;

pub const INTERRUPT: Reason = Reason::Signal(Signal::SIGINT);

const HELP: &str = "\
monitor cycles   the cycles and instructions since reset
monitor goto N   go forwards or backwards to cycle N
monitor history  how far back the run can go
monitor reset    reset the hart and the devices, and load the program again";

enum Move {
    Continue,
    Step,
    /// Steps while the pc is in the range.
    StepThrough(Range<u32>),
    ContinueBack,
    StepBack,
}

pub struct Debuggee<'a> {
    pub history: History<'a>,
    pub(super) elf: Option<&'a [u8]>,
    description: String,
    shows_doubles: bool,
    wanted: Move,
    /// How the guest has ended or failed, if nothing has moved or changed it since.
    verdict: Option<Stop>,
}

/// Copies up to `length` bytes from `offset` on, and gives their number.
pub fn copy_part(whole: &[u8], offset: u64, length: usize, out: &mut [u8]) -> usize {
    let rest = usize::try_from(offset).ok().and_then(|offset| whole.get(offset..)).unwrap_or_default();
    let length = length.min(rest.len()).min(out.len());
    out[..length].copy_from_slice(&rest[..length]);
    length
}

fn signal_of(trap: Trap) -> Signal {
    match trap.cause {
        cause::ILLEGAL_INSTRUCTION => Signal::SIGILL,
        cause::FETCH_FAULT | cause::LOAD_FAULT | cause::STORE_FAULT => Signal::SIGSEGV,
        cause::MISALIGNED_FETCH | cause::MISALIGNED_LOAD | cause::MISALIGNED_STORE => Signal::SIGBUS,
        cause::ENVIRONMENT_CALL | cause::USER_CALL => Signal::SIGSYS,
        cause::BREAKPOINT => Signal::SIGTRAP,
        _ => Signal::SIGABRT,
    }
}

impl<'a> Debuggee<'a> {
    pub fn new(history: History<'a>, elf: Option<&'a [u8]>, shows_doubles: bool) -> Self {
        let description = registers::description(history.machine(), shows_doubles);
        Self { history, elf, description, shows_doubles, wanted: Move::Continue, verdict: None }
    }

    pub fn verdict(&self) -> Option<Stop> {
        self.verdict
    }

    /// Makes the move that GDB has asked for. None if `goes_on` ended it.
    pub fn go(&mut self, goes_on: GoesOn<'_>) -> Option<Reason> {
        let halt = match &self.wanted {
            Move::Continue => self.history.resume(goes_on),
            Move::Step => self.history.step().err().unwrap_or(StopReason::Stepped),
            Move::StepThrough(range) => self.step_through(range.clone(), goes_on),
            Move::ContinueBack => self.history.resume_back(goes_on),
            Move::StepBack => self.history.step_back(),
        };
        let earlier = self.verdict.take();
        Some(match halt {
            StopReason::Stepped => Reason::DoneStep,
            StopReason::Breakpoint | StopReason::Stopped(Stop::Breakpoint) => Reason::SwBreak(()),
            StopReason::Watchpoint(Watchpoint { addresses, loads, stores }) => {
                let kind = match (loads, stores) {
                    (true, true) => WatchKind::ReadWrite,
                    (true, false) => WatchKind::Read,
                    (false, _) => WatchKind::Write,
                };
                Reason::Watch { tid: (), kind, addr: addresses.start as u32 }
            }
            StopReason::Beginning => Reason::ReplayLog { tid: None, pos: ReplayLogPosition::Begin },
            StopReason::Stopped(Stop::Interrupted) => return None,
            StopReason::Stopped(stop) => {
                self.verdict = Some(stop);
                let signal = match stop {
                    Stop::Exited { code, .. } => return Some(Reason::Exited(tickrv_machine::exit_status(code))),
                    Stop::Trapped(trap) | Stop::Idle { handling: Some(trap) } => signal_of(trap),
                    Stop::Idle { .. } if self.history.machine().board().idle_is_end => return Some(Reason::Exited(0)),
                    Stop::Idle { .. } => Signal::SIGSTOP,
                    _ => Signal::SIGXCPU,
                };
                // As with a process, a fault can be looked into, and going on from it is the end.
                if earlier == Some(stop) { Reason::Terminated(signal) } else { Reason::Signal(signal) }
            }
        })
    }

    /// A handler that cuts in is run through, so that stepping by lines stays in the code that was interrupted.
    fn step_through(&mut self, range: Range<u32>, goes_on: GoesOn<'_>) -> StopReason {
        let mut is_in_handler = false;
        for count in 1u64.. {
            let retired = match self.history.step() {
                Ok(retired) => retired,
                Err(halt) => return halt,
            };
            let machine = self.history.machine();
            is_in_handler = (is_in_handler || retired.trap.is_some()) && machine.handling().is_some();
            if self.history.breakpoints.contains(&machine.pc()) {
                return StopReason::Breakpoint;
            } else if !is_in_handler && !range.contains(&machine.pc()) {
                break;
            } else if count.is_multiple_of(1 << 14) && !goes_on() {
                return StopReason::Stopped(Stop::Interrupted);
            }
        }
        StopReason::Stepped
    }

    fn want(&mut self, wanted: Move) -> Result<(), Infallible> {
        self.wanted = wanted;
        Ok(())
    }

    /// Writing what is there already is no edit, and so loses no history.
    fn set_register(&mut self, number: RegisterNumber, value: u64) -> TargetResult<(), Self> {
        if number.read(self.history.machine()) == Some(value) {
            return Ok(());
        }
        self.verdict = None;
        number.write(self.history.edit(), value).ok_or(TargetError::NonFatal)
    }
}

impl Target for Debuggee<'_> {
    type Arch = Rv32;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, Rv32, Infallible> {
        BaseOps::SingleThread(self)
    }

    fn support_breakpoints(&mut self) -> Option<BreakpointsOps<'_, Self>> {
        Some(self)
    }

    fn support_monitor_cmd(&mut self) -> Option<MonitorCmdOps<'_, Self>> {
        Some(self)
    }

    fn support_target_description_xml_override(&mut self) -> Option<TargetDescriptionXmlOverrideOps<'_, Self>> {
        Some(self)
    }

    fn support_exec_file(&mut self) -> Option<ExecFileOps<'_, Self>> {
        self.elf.and(Some(self))
    }

    fn support_host_io(&mut self) -> Option<HostIoOps<'_, Self>> {
        self.elf.and(Some(self))
    }
}

impl TargetDescriptionXmlOverride for Debuggee<'_> {
    fn target_description_xml(
        &self,
        _: &[u8],
        offset: u64,
        length: usize,
        out: &mut [u8],
    ) -> TargetResult<usize, Self> {
        Ok(copy_part(self.description.as_bytes(), offset, length, out))
    }
}

impl SingleThreadBase for Debuggee<'_> {
    fn read_registers(&mut self, registers: &mut Integers) -> TargetResult<(), Self> {
        *registers = Integers::of(self.history.machine());
        Ok(())
    }

    fn write_registers(&mut self, registers: &Integers) -> TargetResult<(), Self> {
        let mut all = Integers::numbers(self.history.machine()).zip(&registers.0);
        all.try_for_each(|(number, &value)| self.set_register(number, value.into()))
    }

    /// Devices are looked at with none of the effects of a read.
    fn read_addrs(&mut self, start: u32, out: &mut [u8]) -> TargetResult<usize, Self> {
        let bytes = (start..=u32::MAX).map_while(|address| self.history.machine().peek_byte(address));
        let count = out.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
        if count == 0 && !out.is_empty() { Err(TargetError::NonFatal) } else { Ok(count) }
    }

    fn write_addrs(&mut self, start: u32, bytes: &[u8]) -> TargetResult<(), Self> {
        if self.history.machine().read(start, bytes.len() as u32).ok_or(TargetError::NonFatal)? == bytes {
            return Ok(());
        }
        self.verdict = None;
        self.history.edit().write(start, bytes).ok_or(TargetError::NonFatal)
    }

    fn support_single_register_access(&mut self) -> Option<SingleRegisterAccessOps<'_, (), Self>> {
        Some(self)
    }

    fn support_resume(&mut self) -> Option<SingleThreadResumeOps<'_, Self>> {
        Some(self)
    }
}

impl SingleRegisterAccess<()> for Debuggee<'_> {
    fn read_register(&mut self, (): (), number: RegisterNumber, out: &mut [u8]) -> TargetResult<usize, Self> {
        let value = number.read(self.history.machine()).ok_or(TargetError::NonFatal)?;
        Ok(copy_part(&value.to_le_bytes(), 0, number.size(self.history.machine(), self.shows_doubles), out))
    }

    fn write_register(&mut self, (): (), number: RegisterNumber, bytes: &[u8]) -> TargetResult<(), Self> {
        if bytes.len() != number.size(self.history.machine(), self.shows_doubles) {
            return Err(TargetError::NonFatal);
        }
        self.set_register(number, number.value_of(bytes))
    }
}

impl SingleThreadResume for Debuggee<'_> {
    fn resume(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.want(Move::Continue)
    }

    fn support_single_step(&mut self) -> Option<SingleThreadSingleStepOps<'_, Self>> {
        Some(self)
    }

    fn support_range_step(&mut self) -> Option<SingleThreadRangeSteppingOps<'_, Self>> {
        Some(self)
    }

    fn support_reverse_step(&mut self) -> Option<ReverseStepOps<'_, (), Self>> {
        Some(self)
    }

    fn support_reverse_cont(&mut self) -> Option<ReverseContOps<'_, (), Self>> {
        Some(self)
    }
}

impl SingleThreadSingleStep for Debuggee<'_> {
    fn step(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.want(Move::Step)
    }
}

impl SingleThreadRangeStepping for Debuggee<'_> {
    fn resume_range_step(&mut self, start: u32, end: u32) -> Result<(), Infallible> {
        self.want(Move::StepThrough(start..end))
    }
}

impl ReverseStep<()> for Debuggee<'_> {
    fn reverse_step(&mut self, (): ()) -> Result<(), Infallible> {
        self.want(Move::StepBack)
    }
}

impl ReverseCont<()> for Debuggee<'_> {
    fn reverse_cont(&mut self) -> Result<(), Infallible> {
        self.want(Move::ContinueBack)
    }
}

impl Breakpoints for Debuggee<'_> {
    fn support_sw_breakpoint(&mut self) -> Option<SwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_breakpoint(&mut self) -> Option<HwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_watchpoint(&mut self) -> Option<HwWatchpointOps<'_, Self>> {
        Some(self)
    }
}

fn remove_one<T: PartialEq>(list: &mut Vec<T>, item: &T) -> bool {
    list.iter().position(|it| it == item).map(|index| list.remove(index)).is_some()
}

/// Neither kind of breakpoint touches memory, so both work in ROM.
impl SwBreakpoint for Debuggee<'_> {
    fn add_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.history.breakpoints.push(address);
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        Ok(remove_one(&mut self.history.breakpoints, &address))
    }
}

impl HwBreakpoint for Debuggee<'_> {
    fn add_hw_breakpoint(&mut self, address: u32, length: usize) -> TargetResult<bool, Self> {
        self.add_sw_breakpoint(address, length)
    }

    fn remove_hw_breakpoint(&mut self, address: u32, length: usize) -> TargetResult<bool, Self> {
        self.remove_sw_breakpoint(address, length)
    }
}

fn watchpoint(address: u32, length: u32, kind: WatchKind) -> Watchpoint {
    let addresses = u64::from(address)..u64::from(address) + u64::from(length);
    Watchpoint { addresses, loads: kind != WatchKind::Write, stores: kind != WatchKind::Read }
}

impl HwWatchpoint for Debuggee<'_> {
    fn add_hw_watchpoint(&mut self, address: u32, length: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        self.history.watchpoints.push(watchpoint(address, length, kind));
        Ok(true)
    }

    fn remove_hw_watchpoint(&mut self, address: u32, length: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        Ok(remove_one(&mut self.history.watchpoints, &watchpoint(address, length, kind)))
    }
}

impl MonitorCmd for Debuggee<'_> {
    fn handle_monitor_cmd(&mut self, command: &[u8], mut out: ConsoleOutput<'_>) -> Result<(), Infallible> {
        let command = String::from_utf8_lossy(command);
        let words: Vec<&str> = command.split_whitespace().collect();
        match (&words[..], words.last().and_then(|word| word.replace('_', "").parse().ok())) {
            (["cycles"], _) => {
                let machine = self.history.machine();
                outputln!(out, "cycles {}\ninstructions {}", machine.cycles(), machine.instructions());
            }
            (["history"], _) => {
                let (checkpoints, bytes) = (self.history.checkpoints(), self.history.machine().snapshot_bytes());
                let (first, count) = (checkpoints.beginning(), checkpoints.len());
                outputln!(out, "back to cycle {first}, from {count} checkpoints in {} KiB", bytes >> 10);
            }
            // `halt` and `init` are what scripts written for OpenOCD say.
            (["reset"] | ["reset", "halt" | "init"], _) => {
                self.verdict = None;
                self.history.edit().reset();
                let pc = self.history.machine().pc();
                outputln!(out, "reset to {pc:#x}; have GDB look again with `maintenance flush register-cache`");
            }
            (["goto", _], Some(cycle)) => {
                // GDB gives up on a command that is silent for long, and cannot interrupt one.
                let started = std::time::Instant::now();
                self.history.go_to(cycle, &mut || started.elapsed().as_millis() < 1500);
                self.verdict = None;
                let cycles = self.history.machine().cycles();
                outputln!(out, "now at cycle {cycles}; have GDB look again with `maintenance flush register-cache`");
            }
            _ => outputln!(out, "{HELP}"),
        }
        Ok(())
    }
}
