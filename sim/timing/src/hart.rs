//! What a core accepts: its CSRs, and what it does with misaligned accesses and with instructions that it lacks.

use std::collections::BTreeMap;

use serde::Deserialize;
use tickrv_diagnostic::Place;

use crate::Privileges;

/// The default accepts all that tickrv implements.
#[derive(Clone, Debug, Default)]
pub struct Hart {
    /// What a load or store does at an address that is no multiple of its size.
    pub misaligned: Response,
    /// Every exception stops the core.
    pub halts_on_exception: bool,
    /// `mtvec` keeps its mode bits, but interrupts go to its base.
    pub ignores_vector_mode: bool,
    /// A power of two: the bits of `mtvec`'s base below it read as zero.
    pub mtvec_alignment: Option<u32>,
    pub mtvec_always_vectored: bool,
    /// Of the interrupts from 16 up, the lowest number is the most urgent, and not the highest.
    pub lowest_interrupt_first: bool,
    /// `instret` has counted the instruction that reads it.
    pub instret_counts_reader: bool,
    /// An instruction that reads a read-only CSR is legal even if it also writes, and the write is lost.
    pub lets_readers_write: bool,
    /// `None` if the core file has no `[privilege]`.
    pub(crate) privileges: Option<Privileges>,
    /// By mnemonic.
    pub(crate) instructions: BTreeMap<String, (Response, Place)>,
    pub(crate) csrs: BTreeMap<u16, CsrKind>,
    pub(crate) unlisted_csrs: UnlistedCsrs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Response {
    #[default]
    Works,
    Traps,
    Halts,
    /// It does nothing, as `nop`.
    Nop,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum UnlistedCsrs {
    /// Those that tickrv implements exist.
    #[default]
    Standard,
    Absent,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CsrKind {
    /// An access is an illegal instruction.
    Absent,
    /// As the privileged specification has it, but that CSR instructions see and change only these bits.
    Standard { readable: u32, writable: Option<u32> },
    /// A register that nothing but CSR instructions uses. With no writable bits, a constant.
    Plain { reset: u32, writable: u32 },
    /// Another number for a standard CSR.
    Alias(u16),
}

impl CsrKind {
    pub const STANDARD: Self = Self::Standard { readable: !0, writable: None };
    pub const ZERO: Self = Self::Plain { reset: 0, writable: 0 };
}

impl Hart {
    /// `None` leaves it to tickrv's own table.
    #[inline]
    pub fn csr(&self, number: u16) -> Option<CsrKind> {
        self.csrs.get(&number).copied().or(match self.unlisted_csrs {
            UnlistedCsrs::Standard => None,
            UnlistedCsrs::Absent => Some(CsrKind::Absent),
            UnlistedCsrs::Zero => Some(CsrKind::ZERO),
        })
    }

    /// A core that has no `[privilege]` and does not list its CSRs leaves them to the machine.
    pub fn privileges(&self, of_machine: Privileges) -> Privileges {
        let is_open = self.unlisted_csrs == UnlistedCsrs::Standard;
        self.privileges.unwrap_or(if is_open { of_machine } else { Privileges::default() })
    }

    /// Adds the CSRs that come with the privileges, unless they are listed.
    pub(crate) fn list_privileges_csrs(&mut self) {
        let Privileges { user_mode, pmp_entries, smepmp, .. } = self.privileges.unwrap_or_default();
        let mcounteren = user_mode.then_some(0x306);
        let pmp = (0x3a0..=0x3a3).chain(0x3b0..=0x3bf).chain(smepmp.then_some([0x747, 0x757]).into_iter().flatten());
        for number in pmp.filter(|_| pmp_entries > 0).chain(mcounteren) {
            self.csrs.entry(number).or_insert(CsrKind::STANDARD);
        }
    }

    /// Whether the core lets an instruction name this CSR, and gives it a meaning.
    pub fn has_csr(&self, number: u16) -> bool {
        !matches!(self.csr(number), Some(CsrKind::Absent | CsrKind::ZERO))
    }

    /// A core that lets any CSR be read also ignores writes to the read-only ones.
    pub fn checks_csrs(&self) -> bool {
        self.unlisted_csrs != UnlistedCsrs::Zero
    }

    pub fn response_to(&self, mnemonic: &str) -> Response {
        self.instructions.get(mnemonic).map_or(Response::Works, |&(response, _)| response)
    }
}
