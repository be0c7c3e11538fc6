//! Says why a guest could not go on, in terms of its source, and what the usual cure is.

mod privilege;
mod replay;
pub(crate) mod stack;

use tickrv_diagnostic::{Diagnostic, Place, Severity};
use tickrv_isa::register::{A7, GP, Register};
use tickrv_isa::{Decoded, length_of};
use tickrv_machine::{AccessFault, Illegal, Stop, Trap, TrapDetail, cause};

use crate::extensions::display_name;
use crate::inspection::backtrace;
use crate::simulator::Simulator;
use replay::Findings;
use stack::Excess;

impl Simulator {
    /// What can be said of a run that went wrong, by its ending or by its results. It may run the program's start again,
    /// on another machine.
    pub fn diagnose(&self, stop: Stop) -> Option<Diagnostic> {
        let diagnosis = Diagnosis { simulator: self, stop, findings: replay::findings(self, stop) };
        let start_up_faults = diagnosis.start_up_faults().into_iter();
        let error = match stop {
            Stop::Trapped(trap) => diagnosis.trap(trap),
            Stop::Idle { handling: Some(trap) } => {
                let handler = self.describe(self.machine.pc());
                diagnosis.trap(trap).with_note(format!("the trap's handler went into an idle loop at {handler}"))
            }
            Stop::Idle { handling: None } if self.exit_code(stop).is_none() => diagnosis.hang(),
            _ => {
                let warnings = diagnosis
                    .handled_exceptions()
                    .into_iter()
                    .chain(diagnosis.polling())
                    .chain(diagnosis.early_mret())
                    .chain(start_up_faults.map(Diagnostic::warning));
                return warnings.reduce(Diagnostic::with);
            }
        };
        let notes = start_up_faults.chain(backtrace_note(backtrace::lines(&self.machine, &self.program, stop)));
        let warnings = diagnosis.handled_exceptions().into_iter().chain(diagnosis.early_mret());
        Some(warnings.fold(notes.fold(error, Diagnostic::with_note), Diagnostic::with))
    }

    /// What is wrong with a run although it succeeded: a stack that went below the limit that its symbols give, or
    /// user mode that was asked for and not entered.
    pub fn diagnose_success(&self, stop: Stop) -> Option<Diagnostic> {
        let diagnosis = Diagnosis { simulator: self, stop, findings: Findings::default() };
        diagnosis
            .stack_excess()
            .map(Diagnostic::warning)
            .into_iter()
            .chain(diagnosis.early_mret())
            .reduce(Diagnostic::with)
    }
}

fn backtrace_note(calls: Vec<String>) -> Option<String> {
    (calls.len() > 1).then(|| format!("backtrace:\n{}", calls.join("\n")))
}

struct Diagnosis<'a> {
    simulator: &'a Simulator,
    stop: Stop,
    findings: Findings,
}

impl Diagnosis<'_> {
    fn place(&self, address: u32) -> String {
        self.simulator.describe(address)
    }

    fn at_source(&self, diagnostic: Diagnostic, pc: u32) -> Diagnostic {
        match self.simulator.program.source_line(pc) {
            Some(source) => diagnostic.at(Place::line(source.file, source.line as usize)),
            None => diagnostic,
        }
    }

    fn decoded_at(&self, pc: u32) -> Option<Decoded> {
        self.simulator.platform().isa.decode(self.simulator.machine.fetch(pc)?)
    }

    fn instruction(&self, pc: u32) -> String {
        self.simulator.describe_instruction(pc)
    }

    fn hang(&self) -> Diagnostic {
        let (pc, board) = (self.simulator.machine.pc(), &self.simulator.platform().board);
        let message = format!("the program hangs in an idle loop that no interrupt can end: {}", self.instruction(pc));
        let error = self.at_source(Diagnostic::error(message), pc).with_note(format!(
            "on `{}`, a program ends by calling `exit`; an idle loop is the normal end only on `fpga`, or where a \
             machine file says `idle_is_end = true`",
            board.name
        ));
        if board.devices.is_empty() {
            return error.with_note("this machine has no devices: if the program uses some, give `--machine`");
        }
        error
    }

    /// The first exception that the guest's own handler took, unless it is the one that ended the run.
    fn handled_exceptions(&self) -> Option<Diagnostic> {
        let Simulator { machine, program, .. } = self.simulator;
        let (first, registers) = machine.first_exception()?;
        if matches!(self.stop, Stop::Trapped(trap) | Stop::Idle { handling: Some(trap) } if trap == first) {
            return None;
        }
        // The last jump that the replay saw led to another trap.
        let first_trap = Diagnosis { findings: Findings::default(), ..*self }.trap(first);
        let followers = match machine.exceptions() - 1 {
            0 => "no other".into(),
            more => format!("{more} more"),
        };
        // Once the guest has gone on from there, its stack no longer shows the calls.
        let is_still_there = machine.inner.registers_at_trap() == registers
            && (machine.handling().is_some_and(|trap| trap.pc == first.pc) || machine.pc() == first.pc);
        let calls =
            is_still_there.then(|| tickrv_debug::backtrace::lines_from(&machine.inner, program, first.pc, registers));
        let warning = Diagnostic { severity: Severity::Warning, ..first_trap }
            .with_note(format!("this was the first exception that the guest's handler took, and {followers} followed"));
        Some(calls.and_then(backtrace_note).into_iter().fold(warning, Diagnostic::with_note))
    }

    /// The device's register that a guest was waiting on when it was stopped.
    fn polling(&self) -> Option<Diagnostic> {
        let machine = &self.simulator.machine;
        let address = machine.inner.polled_register().filter(|_| self.simulator.exit_code(self.stop).is_none())?;
        let name = machine.device_register_name(address);
        let size = name.as_ref().and_then(|name| machine.device_register(name)).map_or(4, |(_, size)| size);
        let register = name.map_or_else(|| format!("{address:#x}"), |name| format!("`{name}` at {address:#x}"));
        let value =
            machine.peek_device(address, size).map_or(String::new(), |value| format!(", which reads {value:#x}"));
        let warning = Diagnostic::warning(format!("the guest was polling the register {register}{value}"));
        Some(self.at_source(warning, machine.pc()))
    }

    fn trap(&self, trap: Trap) -> Diagnostic {
        let is_fetch = matches!(trap.cause, cause::FETCH_FAULT);
        let subject = if is_fetch { self.place(trap.pc) } else { self.instruction(trap.pc) };
        let error = Diagnostic::error(format!("{}: {subject}", cause::name(trap.cause)));
        let is_in_code = self.simulator.program.source_line(trap.pc).is_some();
        let source_pc = self.findings.last_jump.filter(|_| !is_in_code && self.is_wild(trap)).unwrap_or(trap.pc);
        let explanation = match trap.detail {
            _ if self.was_overwritten(trap.pc) && trap.detail == TrapDetail::Illegal(Illegal::Unknown) => {
                vec!["the code that was loaded here has since been overwritten".into()]
            }
            TrapDetail::Illegal(why) => self.illegal(trap, why),
            TrapDetail::Access(why) => self.access(trap, why),
            TrapDetail::HostCall => vec![match self.simulator.machine.read(trap.value, 56) {
                Some(&[a, b, c, d, ..]) => {
                    format!(
                        "HTIF was asked for system call {}, which tickrv does not serve",
                        u32::from_le_bytes([a, b, c, d])
                    )
                }
                _ => format!(
                    "`tohost` was given {:#x}, which is neither an exit nor a system call's address",
                    trap.value
                ),
            }],
            TrapDetail::RunawayDevice => return self.runaway_device(trap),
            TrapDetail::None => self.plain(trap),
        };
        let notes = explanation.into_iter().chain(self.wild_jump(trap));
        notes.fold(self.at_source(error, source_pc), Diagnostic::with_note)
    }

    fn runaway_device(&self, trap: Trap) -> Diagnostic {
        let name = self.simulator.machine.board().device_at(trap.value).map_or("", |device| &device.name);
        Diagnostic::error(format!("the device `{name}` does too much work, with the guest at {}", self.place(trap.pc)))
            .with_note(
                "devices may run 256 operations for each cycle, and 16 million at once: spread a long job over events",
            )
    }

    fn illegal(&self, trap: Trap, why: Illegal) -> Vec<String> {
        let platform = self.simulator.platform();
        let csr = |number: u16| match platform.isa.csr(number) {
            Some(csr) => format!("`{}` ({number:#x})", csr.name),
            None => format!("{number:#x}"),
        };
        match why {
            Illegal::FpuOff => vec![
                "the FPU is off: `mstatus.FS` is 0, as it is after reset".into(),
                "turn it on before the first float instruction: `li t0, 0x2000; csrs mstatus, t0`".into(),
            ],
            Illegal::Extension(id) => {
                let name = display_name(&platform.isa.extensions[usize::from(id)].name);
                let lacker =
                    if platform.core_extensions.contains(id) { &platform.board.name } else { &platform.core.name };
                vec![
                    format!("it belongs to the {name} extension, which `{lacker}` lacks"),
                    format!("build the program, and the libraries that it links, with `-march={}`", platform.arch()),
                ]
            }
            Illegal::CfuOff => (platform.core.cfu_enable().into_iter())
                .map(|(number, bit)| format!("the custom function unit is off: set {bit:#x} in the CSR {number:#x}"))
                .collect(),
            Illegal::RoundingMode => vec!["its rounding mode, or the one in `frm`, is reserved".into()],
            Illegal::NoSuchCsr(number) => {
                let is_refused = !platform.core.hart.has_csr(number);
                let lacker = if is_refused { format!("`{}`", platform.core.name) } else { "this hart".into() };
                vec![format!("{lacker} has no CSR {}", csr(number))]
            }
            Illegal::NotOnCore { .. } => vec![format!("`{}` lacks this instruction", platform.core.name)],
            Illegal::ReadOnlyCsr(number) => vec![format!("the CSR {} is read-only", csr(number))],
            Illegal::Privileged => vec![self.privileged_instruction(trap.pc).into()],
            Illegal::PrivilegedCsr(number) => vec![privilege::privileged_csr(number, &csr(number))],
            Illegal::Unknown => self.unknown_instruction(trap.pc).into_iter().collect(),
        }
    }

    fn unknown_instruction(&self, pc: u32) -> Option<String> {
        let bits = self.simulator.machine.fetch(pc)?;
        if bits == 0 {
            return Some("this memory holds zeros, and no code".into());
        }
        let kind = unimplemented_kind(bits).map(|kind| format!("it is {kind}, which tickrv does not implement"));
        let is_custom = matches!(bits & 0x7f, 0x0b | 0x2b | 0x5b | 0x7b);
        let kind = kind.or(is_custom.then(|| "it is a custom instruction: `--extension FILE` describes it".into()));
        let arch = self.simulator.program.arch().map(|arch| format!("the program was built for {arch:?}"));
        kind.into_iter().chain(arch).reduce(|kind, arch| format!("{kind}; {arch}"))
    }

    fn access(&self, trap: Trap, why: AccessFault) -> Vec<String> {
        let (board, address) = (&self.simulator.platform().board, trap.value);
        let place = self.place(address);
        let fact = match (why, board.memory_at(address)) {
            (AccessFault::ReadOnly, Some(memory)) => {
                format!("{place} is in `{}`, a read-only memory (ROM)", memory.name)
            }
            (AccessFault::Protected(fault), _) => return self.protection(trap, fault),
            (AccessFault::Device, _) => format!("{place} is in a device, which cannot serve such an access"),
            _ if address < board.null_guard => format!("{place} is unmapped, so that null pointers are caught"),
            _ => format!("nothing is mapped at {place} on the machine `{}`, which has {}", board.name, self.memories()),
        };
        let section = self.simulator.program.section_at(address).filter(|section| section.is_writable());
        let in_rom = section.filter(|_| why == AccessFault::ReadOnly).map(|section| {
            format!(
                "the writable section {:?} was linked into ROM: link it for RAM, and copy it at start-up",
                section.name
            )
        });
        [fact].into_iter().chain(in_rom).collect()
    }

    fn memories(&self) -> String {
        let memories = self.simulator.platform().board.memories.iter();
        let spans = memories.map(|it| format!("`{}` from {:#x} to {:#x}", it.name, it.base, it.end() - 1));
        spans.collect::<Vec<_>>().join(", ")
    }

    /// Mistakes of start-up code, whose effects can show anywhere, and long after.
    fn start_up_faults(&self) -> Vec<String> {
        let sp = "`sp` was never set: point it at the top of RAM before the first call, with `la sp, ...`";
        let gp = "`gp` was never set, and the linker made data accesses relative to it: begin with \
                  `.option push; .option norelax; la gp, __global_pointer$; .option pop`";
        let has_unset_gp = self.findings.used_unset_gp && self.simulator.program.symbol("__global_pointer$").is_some()
            || self.faulted_through(GP) && self.simulator.machine.register(GP) == 0;
        let unset = [(self.findings.used_unset_sp, sp), (has_unset_gp, gp)].into_iter().filter(|&(holds, _)| holds);
        let overflow = self.stack_overflow().or_else(|| self.stack_excess()).filter(|_| !self.findings.used_unset_sp);
        unset.map(|(_, words)| words.to_owned()).chain(overflow).chain(self.altered_mtvec()).collect()
    }

    /// Direct mode differs from vectored mode only once an interrupt has come.
    fn altered_mtvec(&self) -> Option<String> {
        let machine = &self.simulator.machine;
        let (written, kept) = machine.inner.altered_mtvec()?;
        let is_in_interrupt = machine.handling().is_some_and(|trap| trap.cause >= cause::INTERRUPT);
        let cure = match (written ^ kept) & !3 {
            0 => is_in_interrupt.then_some("it has only vectored mode, so interrupts need a table of jumps")?,
            _ => "it needs its handlers on a wider boundary",
        };
        Some(format!("`mtvec` was given {written:#x}, and this hart made it {kept:#x}: {cure}"))
    }

    /// Whether the run ended in an access whose base register is `register`.
    fn faulted_through(&self, register: Register) -> bool {
        let (Stop::Trapped(trap) | Stop::Idle { handling: Some(trap) }) = self.stop else { return false };
        let base = self.decoded_at(trap.pc).and_then(|it| replay::first_source(&self.simulator.platform().isa, &it));
        matches!(trap.detail, TrapDetail::Access(_)) && base == Some(register)
    }

    fn plain(&self, trap: Trap) -> Vec<String> {
        let note = match trap.cause {
            cause::ENVIRONMENT_CALL | cause::USER_CALL if matches!(self.stop, Stop::Trapped(_)) => {
                format!("a7 is {}, which is no system call that tickrv serves", self.simulator.machine.register(A7))
            }
            cause::BREAKPOINT => "`ebreak` is what `__builtin_trap` and some builds of `abort` become".into(),
            cause::MISALIGNED_FETCH => format!("without C, the target {:#x} must be a multiple of 4", trap.value),
            cause::MISALIGNED_LOAD | cause::MISALIGNED_STORE => {
                let core = &self.simulator.platform().core;
                let is_refused = core.hart.misaligned != tickrv_timing::Response::Works;
                let why =
                    if is_refused { format!(", and `{}` has no misaligned accesses", core.name) } else { "".into() };
                format!("the address is {}{why}", self.place(trap.value))
            }
            cause::INTERRUPT.. => "set `mtvec` to a handler before enabling interrupts".into(),
            _ => return Vec::new(),
        };
        vec![note]
    }

    fn was_overwritten(&self, pc: u32) -> bool {
        let segments = self.simulator.program.segments.iter().filter(|segment| segment.executable);
        let mut loaded = segments.filter_map(|it| it.bytes.get(pc.checked_sub(it.address)? as usize..)?.get(..2));
        loaded.any(|bytes| self.simulator.machine.read(pc, 2) != Some(bytes))
    }

    /// Whether the hart was outside the program's code.
    fn is_wild(&self, trap: Trap) -> bool {
        let mut code = self.simulator.program.segments.iter().filter(|segment| segment.executable);
        let is_protected = matches!(trap.detail, TrapDetail::Access(AccessFault::Protected(_)));
        trap.cause == cause::FETCH_FAULT && !is_protected
            || !code.any(|segment| segment.stored().contains(&trap.pc.into()))
    }

    fn wild_jump(&self, trap: Trap) -> Option<String> {
        let jump = self.findings.last_jump.filter(|_| self.is_wild(trap))?;
        Some(format!("this is outside the program's code; the last jump was {}", self.instruction(jump)))
    }

    fn stack_excess(&self) -> Option<String> {
        let Excess { room, pc } = self.simulator.stack.as_ref()?.excess(self.simulator)?;
        let by = pc.map_or(String::new(), |pc| format!(", first by {}", self.instruction(pc)));
        let (bytes, limit) = (room.end - room.start, room.start);
        Some(format!("the stack overflowed the {bytes} bytes that the program gives it, below {limit:#x}{by}"))
    }

    fn stack_overflow(&self) -> Option<String> {
        let overflow = self.findings.overflow.as_ref()?;
        let by = overflow.pc.map_or(String::new(), |pc| format!(", first by {}", self.instruction(pc)));
        Some(format!("the stack overflowed into {}, below {:#x}{by}", overflow.victim, overflow.floor))
    }
}

/// What the opcode map says of bits that no description matches.
fn unimplemented_kind(bits: u32) -> Option<&'static str> {
    if length_of(bits) == 2 {
        return None;
    }
    let (opcode, funct3, float_format) = (bits & 0x7f, bits >> 12 & 7, bits >> 25 & 3);
    match (opcode, funct3, float_format) {
        (0x07 | 0x27, 1, _) | (0x43 | 0x47 | 0x4b | 0x4f | 0x53, _, 2) => Some("an instruction of the Zfh extension"),
        (0x57, ..) | (0x07 | 0x27, 0 | 5.., _) => Some("an instruction of the V extension (vectors)"),
        (0x1b | 0x3b, ..) | (0x03 | 0x23, 3, _) => Some("an instruction of RV64"),
        _ => None,
    }
}
