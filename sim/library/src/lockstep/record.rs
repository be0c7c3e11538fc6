//! What a bench says of one instruction.

use smallvec::SmallVec;
use tickrv_debug::trace::log::Effect;
use tickrv_isa::register::{self, Register};
use tickrv_machine::Reported;

/// One instruction of the RTL's. What is `None` is not known, and so not compared.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Its address.
    pub pc: u32,
    /// As it is in memory, so of a compressed instruction 16 bits.
    pub bits: Option<u32>,
    /// 0 for user mode, 3 for machine mode.
    pub privilege: Option<u8>,
    /// From any origin.
    pub cycle: Option<u64>,
    /// Where this is not known, an instruction that traps need not have a record.
    pub trap: Option<bool>,
    /// Integer registers, with their values before it. x0 stands for none.
    pub reads: [(Register, u32); 2],
    /// With no write to x0.
    pub writes: Option<SmallVec<[(Register, u64); 2]>>,
    /// If false, `writes` may leave out float registers and all but one of several, and has the low word of a double.
    pub has_all_writes: bool,
    /// Any of them may be left out.
    pub csr_writes: Vec<(u16, u32)>,
    /// Loads and stores.
    pub accesses: Option<Accesses>,
}

/// An instruction's loads and stores.
#[derive(Clone, Debug)]
pub enum Accesses {
    /// As RVFI has them. An instruction that moves more than four bytes is not compared.
    Lanes(Lanes),
    /// As a commit log has them, sorted.
    Listed(Vec<Effect>),
}

/// Bit N of a mask says that byte N of the data is that at `address + N`. A load may report more bytes than it uses.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "the names say all")]
pub struct Lanes {
    pub address: u32,
    pub read_mask: u8,
    pub write_mask: u8,
    pub read_data: u32,
    pub write_data: u32,
}

impl Record {
    #[inline]
    pub(super) fn reported(&self, ignores_memory: bool) -> Reported {
        let loaded = match &self.accesses {
            Some(Accesses::Lanes(lanes)) if !ignores_memory => Some((lanes.address, lanes.read_data)),
            _ => None,
        };
        let result = self.writes.as_ref().and_then(|writes| Some(writes.first()?.1 as u32));
        Reported { traps: self.trap == Some(true), result, loaded }
    }
}

/// The signals of one channel of the RISC-V Formal Interface that are compared, by their names after `rvfi_`.
/// `rd_addr` may also be 32 to 63, for f0 to f31.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "the interface's specification describes them")]
pub struct Rvfi {
    /// The cycle in which `rvfi_valid` is high, from any origin.
    pub cycle: u64,
    pub pc_rdata: u32,
    pub insn: u32,
    pub trap: bool,
    pub mode: u8,
    pub rs1_addr: u8,
    pub rs1_rdata: u32,
    pub rs2_addr: u8,
    pub rs2_rdata: u32,
    pub rd_addr: u8,
    pub rd_wdata: u32,
    pub mem_addr: u32,
    pub mem_rmask: u8,
    pub mem_wmask: u8,
    pub mem_rdata: u32,
    pub mem_wdata: u32,
}

impl From<Rvfi> for Record {
    #[inline]
    fn from(rvfi: Rvfi) -> Self {
        let write = (rvfi.rd_addr % register::COUNT as u8, rvfi.rd_wdata.into());
        Self {
            pc: rvfi.pc_rdata,
            bits: Some(rvfi.insn),
            privilege: Some(rvfi.mode),
            cycle: Some(rvfi.cycle),
            trap: Some(rvfi.trap),
            reads: [(rvfi.rs1_addr, rvfi.rs1_rdata), (rvfi.rs2_addr, rvfi.rs2_rdata)],
            writes: Some(SmallVec::from_buf_and_len([write; 2], (write.0 != register::ZERO).into())),
            has_all_writes: false,
            csr_writes: Vec::new(),
            accesses: Some(Accesses::Lanes(Lanes {
                address: rvfi.mem_addr,
                read_mask: rvfi.mem_rmask & 0xf,
                write_mask: rvfi.mem_wmask & 0xf,
                read_data: rvfi.mem_rdata,
                write_data: rvfi.mem_wdata,
            })),
        }
    }
}
