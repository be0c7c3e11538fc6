//! User mode: the hart's privilege, how traps and `mret` change it, and what it lets an instruction do.

use tickrv_isa::Class;

use crate::csr::{MIE_BIT, MPIE_BIT, STATUS_WORD};
use crate::decode::illegal;
use crate::graph::TranslationFlags;
use crate::pmp::{Permission, Pmp};
use crate::rights::{Privilege, Rights, RightsId};
use crate::system::System;
use crate::{AccessFault, Illegal, Machine, Trap, TrapDetail, cause};

/// Of `mstatus`. `MPP` holds 3 or 0.
pub const MPP_BITS: u32 = 3 << 11;
pub(crate) const MPRV_BIT: u32 = 1 << 17;
pub(crate) const TW_BIT: u32 = 1 << 21;

/// A privilege level, by its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    User = 0,
    #[default]
    Machine = 3,
}

impl System {
    /// The mode that `mstatus.MPP` leads to.
    fn previous_mode(&self) -> Mode {
        let privileges = &self.csrs.privileges;
        let has_user_mode = privileges.user_mode && !(privileges.waits_for_pmp && self.csrs.pmp.is_untouched());
        if has_user_mode && self.word(STATUS_WORD) & MPP_BITS == 0 { Mode::User } else { Mode::Machine }
    }

    /// The mode whose rights loads and stores have.
    #[inline]
    pub fn data_mode(&self) -> Mode {
        let is_modified = self.word(STATUS_WORD) & MPRV_BIT != 0 && self.csrs.mode == Mode::Machine;
        if is_modified { self.previous_mode() } else { self.csrs.mode }
    }

    /// Sets the bits of `mstatus` that [`STATUS_WORD`] holds.
    pub fn set_status(&mut self, value: u32) {
        let mpp = if value & MPP_BITS == MPP_BITS { MPP_BITS } else { 0 };
        let of_user_mode = if self.csrs.privileges.user_mode { mpp | value & (MPRV_BIT | TW_BIT) } else { 0 };
        self.set_word(STATUS_WORD, value & (MIE_BIT | MPIE_BIT) | of_user_mode);
    }

    /// What a trap does to the mode and to `mstatus`.
    pub fn push_status(&mut self) {
        let (status, mode) = (self.word(STATUS_WORD), std::mem::take(&mut self.csrs.mode));
        let mpie = if status & MIE_BIT != 0 { MPIE_BIT } else { 0 };
        self.set_status(status & (MPRV_BIT | TW_BIT) | mpie | (mode as u32) << MPP_BITS.trailing_zeros());
    }

    /// What `mret`, at `pc`, does to them.
    pub fn pop_status(&mut self, pc: u32) {
        let status = self.word(STATUS_WORD);
        self.csrs.mode = self.previous_mode();
        if self.csrs.privileges.user_mode && status & MPP_BITS == 0 && self.csrs.mode == Mode::Machine {
            self.history.early_mret.get_or_insert(pc);
        }
        let kept = TW_BIT | if self.csrs.mode == Mode::Machine { MPRV_BIT } else { 0 };
        self.set_status(status & kept | MPIE_BIT | if status & MPIE_BIT != 0 { MIE_BIT } else { 0 });
    }

    /// Whether the instruction at `pc` may be fetched, and may run in this mode.
    #[inline]
    pub fn check_instruction(&self, pc: u32, bits: u32, class: Class) -> Result<(), Trap> {
        let is_free = self.csrs.mode == Mode::Machine && self.csrs.pmp.is_open(Mode::Machine);
        if is_free { Ok(()) } else { self.check_restricted_instruction(pc, bits, class) }
    }

    fn check_restricted_instruction(&self, pc: u32, bits: u32, class: Class) -> Result<(), Trap> {
        let mode = self.csrs.mode;
        for offset in (0..tickrv_isa::length_of(bits)).step_by(2) {
            let half = self.csrs.pmp.check(pc.wrapping_add(offset.into()) & !1, 2, Permission::Execute, mode);
            half.map_err(|(value, fault)| {
                let detail = TrapDetail::Access(AccessFault::Protected(fault));
                Trap { cause: cause::FETCH_FAULT, pc, value, detail }
            })?;
        }
        let is_privileged = class == Class::TrapReturn || class == Class::Wait && self.word(STATUS_WORD) & TW_BIT != 0;
        if is_privileged && mode == Mode::User { Err(illegal(pc, bits, Illegal::Privileged)) } else { Ok(()) }
    }

    /// Whether protection allows a load or a store. Fails with the address to report.
    #[inline(always)]
    pub fn check_access(&self, address: u32, bytes: u32, writing: bool) -> Result<(), (u32, AccessFault)> {
        let (mode, needs) = (self.data_mode(), if writing { Permission::Write } else { Permission::Read });
        if self.csrs.pmp.is_open(mode) {
            return Ok(());
        }
        self.csrs.pmp.check(address, bytes, needs, mode).map_err(|(at, fault)| (at, AccessFault::Protected(fault)))
    }

    /// Whether an instruction may name this CSR in this mode.
    #[inline]
    pub fn check_csr(&self, number: u16) -> Result<(), Illegal> {
        let is_disabled_counter = || number & !0x9f == 0xc00 && self.csrs.mcounteren >> (number & 31) & 1 == 0;
        let is_refused = self.csrs.mode == Mode::User && (is_privileged_csr(number) || is_disabled_counter());
        if is_refused { Err(Illegal::PrivilegedCsr(number)) } else { Ok(()) }
    }

    /// The cause for a description's `trap(cause, ..)`: an environment call has one for each mode.
    pub fn cause_in_mode(&self, cause: u32) -> u32 {
        if cause == cause::ENVIRONMENT_CALL && self.csrs.mode == Mode::User { cause::USER_CALL } else { cause }
    }

    /// What the code at the pc is to be decoded for. Call it whenever that may have changed.
    #[inline]
    pub fn translation_flags(&mut self) -> TranslationFlags {
        let status = Some(self.word(STATUS_WORD) & (MPRV_BIT | MPP_BITS)).filter(|status| status & MPRV_BIT != 0);
        let privilege = Privilege { mode: self.csrs.mode, data_mode: self.data_mode(), status: status.unwrap_or(0) };
        let rights = self.rights.find(&self.csrs.pmp, privilege);
        if rights != self.memory.rights() {
            self.memory.set_rights(rights, self.rights.get(rights));
        }
        TranslationFlags { float: self.csrs.float, rights }
    }
}

pub(crate) fn is_privileged_csr(number: u16) -> bool {
    number >> 8 & 3 != Mode::User as u16
}

impl Machine {
    pub fn rights(&self, id: RightsId) -> &Rights {
        self.system.rights.get(id)
    }

    /// The privilege of the next instruction.
    pub fn mode(&self) -> Mode {
        self.system.csrs.mode
    }

    /// Does nothing on a hart that has only machine mode.
    pub fn set_mode(&mut self, mode: Mode) {
        if self.system.csrs.privileges.user_mode {
            self.system.csrs.mode = mode;
            self.enter(self.pc(), *self.graph.context(self.key));
            self.resume_after_change();
        }
    }

    pub fn pmp(&self) -> &Pmp {
        &self.system.csrs.pmp
    }

    /// The first `mret` that asked for user mode and stayed in machine mode, since no PMP register had been written.
    pub fn early_mret(&self) -> Option<u32> {
        self.system.history.early_mret
    }
}
