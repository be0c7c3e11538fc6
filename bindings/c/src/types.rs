//! The header's constants and structures. Their values and layouts never change.

use std::ffi::c_void;

use tickrv_sim::{Bus, lockstep};

pub type Status = i32;

/// The call has done its work, and the program can go on.
pub const TICKRV_OK: Status = 0;
/// The program has ended by its own choice or, in lock-step, both sides have halted.
pub const TICKRV_ENDED: Status = 1;
/// The program waits, and only an interrupt from outside can end that.
pub const TICKRV_IDLE: Status = 2;
/// Bad input, or a fault of tickrv's own. Only such a fault makes every later call fail too.
pub const TICKRV_ERROR: Status = -1;
/// The program cannot go on after a trap.
pub const TICKRV_TRAPPED: Status = -2;
/// The RTL and the simulator differ.
pub const TICKRV_MISMATCH: Status = -3;
/// One of the simulator's own devices has made this call.
pub const TICKRV_BUSY: Status = -4;

/// Registers 0 to 31 are x0 to x31. This is f0, with all 64 bits: a single has 32 ones above it.
pub const TICKRV_F0: u32 = 32;
pub const TICKRV_PC: u32 = 64;
/// The counts since reset, which cannot be set.
pub const TICKRV_CYCLES: u32 = 65;
pub const TICKRV_INSTRUCTIONS: u32 = 66;
/// The interrupt lines that are held high, laid out as in mip.
pub const TICKRV_INTERRUPT_LINES: u32 = 67;
/// Add a CSR's number to this.
pub const TICKRV_CSR: u32 = 0x1000;

/// One instruction, or the taking of an interrupt.
#[repr(C)]
pub struct Retired {
    /// The count before it.
    pub cycle: u64,
    pub cycles: u32,
    pub pc: u32,
    pub next_pc: u32,
    pub insn: u32,
    /// In bytes; 0 for an interrupt or a failed fetch.
    pub length: u32,
    /// The register that it wrote, or 0, and the low word of the value.
    pub rd: u32,
    pub rd_value: u32,
    /// If it trapped, mcause.
    pub cause: u32,
    pub trapped: bool,
}

impl From<&tickrv_sim::Retired> for Retired {
    fn from(it: &tickrv_sim::Retired) -> Self {
        let (rd, rd_value) = it.writes.first().copied().unwrap_or_default();
        Self {
            cycle: it.cycle,
            cycles: it.cost.total(),
            pc: it.pc,
            next_pc: it.next_pc,
            insn: it.bits,
            length: it.length.into(),
            rd: rd.into(),
            rd_value,
            cause: it.trap.map_or(0, |trap| trap.cause),
            trapped: it.trap.is_some(),
        }
    }
}

/// One channel of the RISC-V Formal Interface, by its signals' names after rvfi_. rd_addr may also name a float register.
#[repr(C)]
pub struct Rvfi {
    /// The cycle in which rvfi_valid is high, from any origin.
    pub cycle: u64,
    pub pc_rdata: u32,
    pub insn: u32,
    pub rs1_rdata: u32,
    pub rs2_rdata: u32,
    pub rd_wdata: u32,
    pub mem_addr: u32,
    pub mem_rdata: u32,
    pub mem_wdata: u32,
    pub rs1_addr: u8,
    pub rs2_addr: u8,
    pub rd_addr: u8,
    pub mem_rmask: u8,
    pub mem_wmask: u8,
    pub mode: u8,
    pub trap: u8,
}

impl From<&Rvfi> for lockstep::Record {
    #[inline]
    fn from(it: &Rvfi) -> Self {
        Self::from(lockstep::Rvfi {
            cycle: it.cycle,
            pc_rdata: it.pc_rdata,
            insn: it.insn,
            trap: it.trap != 0,
            mode: it.mode,
            rs1_addr: it.rs1_addr,
            rs1_rdata: it.rs1_rdata,
            rs2_addr: it.rs2_addr,
            rs2_rdata: it.rs2_rdata,
            rd_addr: it.rd_addr,
            rd_wdata: it.rd_wdata,
            mem_addr: it.mem_addr,
            mem_rmask: it.mem_rmask,
            mem_wmask: it.mem_wmask,
            mem_rdata: it.mem_rdata,
            mem_wdata: it.mem_wdata,
        })
    }
}

/// A load from a device, or a store to it.
#[repr(C)]
pub struct Access {
    pub cycle: u64,
    /// From the device's base.
    pub offset: u32,
    /// 1, 2 or 4 bytes.
    pub size: u32,
    /// What is stored. For a load, the device sets it.
    pub value: u32,
    /// As TICKRV_INTERRUPT_LINES. The device may change them.
    pub interrupt_lines: u32,
    pub is_store: bool,
    /// The device sets this to make tickrv_run return after this instruction.
    pub pause: bool,
}

/// It runs on the simulator's stack, of some megabytes, in the default float mode. It must return: no longjmp, and no
/// exception.
pub type Device = Option<extern "C" fn(context: *mut c_void, access: *mut Access)>;

#[derive(Clone)]
pub(crate) struct Attached {
    pub callback: extern "C" fn(*mut c_void, *mut Access),
    /// The host's pointer, which is only handed back.
    pub context: usize,
}

impl Attached {
    fn access(&self, offset: u32, size: u8, stored: Option<u32>, bus: &mut Bus) -> u32 {
        let mut access = Access {
            cycle: bus.cycles,
            offset,
            size: size.into(),
            value: stored.unwrap_or(0),
            interrupt_lines: bus.interrupt_lines,
            is_store: stored.is_some(),
            pause: false,
        };
        (self.callback)(std::ptr::with_exposed_provenance_mut(self.context), &raw mut access);
        (bus.interrupt_lines, bus.pause) = (access.interrupt_lines, access.pause);
        access.value
    }
}

impl tickrv_sim::Device for Attached {
    fn read(&mut self, offset: u32, size: u8, bus: &mut Bus) -> u32 {
        self.access(offset, size, None, bus)
    }

    fn write(&mut self, offset: u32, size: u8, value: u32, bus: &mut Bus) {
        self.access(offset, size, Some(value), bus);
    }

    fn snapshot(&self) -> Box<dyn tickrv_sim::Device> {
        Box::new(self.clone())
    }
}
