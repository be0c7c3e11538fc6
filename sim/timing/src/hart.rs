//! What a core accepts: its CSRs, and what it does with misaligned accesses and with instructions that it lacks.

use std::collections::BTreeMap;

use serde::Deserialize;
use tickrv_diagnostic::Place;

/// The default accepts all that tickrv implements.
#[derive(Clone, Debug, Default)]
pub struct Hart {
    /// What a load or store does at an address that is no multiple of its size.
    pub misaligned: Response,
    /// Every exception stops the core.
    pub halts_on_exception: bool,
    /// `mtvec` keeps its mode bits, but interrupts go to its base.
    pub ignores_vector_mode: bool,
    /// Of the interrupts from 16 up, the lowest number is the most urgent, and not the highest.
    pub lowest_interrupt_first: bool,
    /// An instruction that reads a read-only CSR is legal even if it also writes, and the write is lost.
    pub lets_readers_write: bool,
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
