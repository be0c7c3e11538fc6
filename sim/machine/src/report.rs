//! What a run tells its caller: why it stopped, and what a step did.

use smallvec::SmallVec;
use tickrv_isa::register::{self, Register};
use tickrv_isa::{ExtensionId, Width};
use tickrv_timing::Cost;

use crate::{Mode, PmpFault};

/// Values of `mcause`.
pub mod cause {
    pub const MISALIGNED_FETCH: u32 = 0;
    pub const FETCH_FAULT: u32 = 1;
    pub const ILLEGAL_INSTRUCTION: u32 = 2;
    pub const BREAKPOINT: u32 = 3;
    pub const MISALIGNED_LOAD: u32 = 4;
    pub const LOAD_FAULT: u32 = 5;
    pub const MISALIGNED_STORE: u32 = 6;
    pub const STORE_FAULT: u32 = 7;
    /// `ecall` in user mode, and in machine mode.
    pub const USER_CALL: u32 = 8;
    pub const ENVIRONMENT_CALL: u32 = 11;
    pub const INTERRUPT: u32 = 1 << 31;
    pub const SOFTWARE_INTERRUPT: u32 = INTERRUPT | 3;
    pub const TIMER_INTERRUPT: u32 = INTERRUPT | 7;
    pub const EXTERNAL_INTERRUPT: u32 = INTERRUPT | 11;

    pub fn is_call(code: u32) -> bool {
        matches!(code, USER_CALL | ENVIRONMENT_CALL)
    }

    pub fn name(code: u32) -> &'static str {
        match code {
            MISALIGNED_FETCH => "misaligned jump",
            FETCH_FAULT => "instruction access fault",
            ILLEGAL_INSTRUCTION => "illegal instruction",
            BREAKPOINT => "breakpoint",
            MISALIGNED_LOAD => "misaligned load",
            LOAD_FAULT => "load access fault",
            MISALIGNED_STORE => "misaligned store",
            STORE_FAULT => "store access fault",
            USER_CALL => "environment call from user mode",
            ENVIRONMENT_CALL => "environment call",
            SOFTWARE_INTERRUPT => "software interrupt",
            TIMER_INTERRUPT => "timer interrupt",
            EXTERNAL_INTERRUPT => "external interrupt",
            0x8000_0010..0x8000_0020 => "fast interrupt",
            _ => "trap",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Exited {
        code: i32,
        ending: Ending,
    },
    /// It arrived at a loop that changes nothing and that no enabled interrupt can leave, or sleeps with nothing to
    /// wake it. `handling` is the trap whose handler it is in.
    Idle {
        handling: Option<Trap>,
    },
    /// A trap that has no handler, or whose handler cannot begin. The hart is as it was before the trap.
    Trapped(Trap),
    /// The run can go on from this and the next two.
    Breakpoint,
    CycleLimit,
    /// The poll function asked for it.
    Interrupted,
}

/// The status of a process that exits with `code`. Only the low byte reaches the shell, and a failure must stay one.
pub fn exit_status(code: i32) -> u8 {
    if code as u8 == 0 { (code != 0).into() } else { code as u8 }
}

/// How the guest said that it had finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Htif,
    Semihosting,
    SystemCall,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap {
    /// One of [`cause`].
    pub cause: u32,
    pub pc: u32,
    /// What the specification puts in `mtval`.
    pub value: u32,
    pub detail: TrapDetail,
}

/// What the cause alone does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrapDetail {
    None,
    Illegal(Illegal),
    Access(AccessFault),
    /// HTIF was given the address, in the trap's value, of a system call that the host cannot serve.
    HostCall,
    /// The described device at the address in the trap's value has run out of operations.
    RunawayDevice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Illegal {
    /// No description matches the bits.
    Unknown,
    /// The instruction belongs to an extension that is not enabled. On RV32E, one that names x16 to x31 belongs to I.
    Extension(ExtensionId),
    /// `mstatus.FS` is off.
    FpuOff,
    /// The core's custom function unit has not been enabled.
    CfuOff,
    /// `frm` holds a reserved rounding mode.
    RoundingMode,
    NoSuchCsr(u16),
    ReadOnlyCsr(u16),
    /// In user mode: `mret`, or `wfi` while `mstatus.TW` is set.
    Privileged,
    /// In user mode: a CSR of machine mode, or a counter that `mcounteren` does not enable.
    PrivilegedCsr(u16),
    /// The core file refuses the instruction.
    NotOnCore {
        halts: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessFault {
    Unmapped,
    ReadOnly,
    /// A fetch from a device, an access that straddles a device's edge, or a bus error.
    Device,
    Protected(PmpFault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub address: u32,
    pub width: Width,
    pub value: u32,
    pub is_store: bool,
}

/// One instruction that retired or trapped, or the taking of an interrupt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Retired {
    pub pc: u32,
    pub bits: u32,
    /// In bytes; 0 for an interrupt or a failed fetch.
    pub length: u8,
    pub next_pc: u32,
    /// The privilege that it began with.
    pub mode: Mode,
    /// The cycle count before it.
    pub cycle: u64,
    /// With the time slept before it, if it follows a `wfi`.
    pub cost: Cost,
    /// Writes to x0 are left out. Of a float register it has the low word.
    pub writes: SmallVec<[(Register, u32); 2]>,
    /// The writes to float registers again, with all 64 bits. A single has 32 ones above it.
    pub float_writes: SmallVec<[(Register, u64); 1]>,
    /// The new values, with `fflags` whenever a flag was raised and `mstatus` when it changed or after `mret`.
    pub csr_writes: SmallVec<[(u16, u32); 2]>,
    /// Writes to extensions' own state, by index into [`tickrv_isa::Isa::state`].
    pub state_writes: Vec<(u8, u32)>,
    /// A double is two words, the lower first.
    pub accesses: SmallVec<[Access; 2]>,
    pub trap: Option<Trap>,
}

impl Retired {
    #[inline]
    pub(crate) fn begin(&mut self, pc: u32, cycle: u64) {
        (self.pc, self.cycle, self.cost) = (pc, cycle, Cost::default());
        (self.bits, self.length, self.trap) = (0, 0, None);
        self.writes.clear();
        self.float_writes.clear();
        self.csr_writes.clear();
        self.state_writes.clear();
        self.accesses.clear();
    }

    #[inline]
    pub(crate) fn note_write(&mut self, register: Register, value: u64) {
        self.writes.push((register, value as u32));
        if register::is_float(register) {
            self.float_writes.push((register, value));
        }
    }
}
