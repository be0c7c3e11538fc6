//! Explains what user mode and physical memory protection refuse.

use tickrv_diagnostic::Diagnostic;
use tickrv_machine::{Mode, PmpFault, Trap, cause};

use super::Diagnosis;

impl Diagnosis<'_> {
    pub(super) fn protection(&self, trap: Trap, fault: PmpFault) -> Vec<String> {
        let mode = if fault.mode == Mode::User { "user mode" } else { "machine mode" };
        let verb = match trap.cause {
            cause::FETCH_FAULT => "execute",
            cause::LOAD_FAULT => "read",
            _ => "write",
        };
        let place = self.place(trap.value);
        let Some(entry) = fault.entry else {
            return vec![format!("no PMP entry matches {place}, so {mode} may not {verb} it")];
        };
        let fact = match fault.is_partial {
            true => format!("PMP entry {entry} matches only part of the access at {place}"),
            false => format!("PMP entry {entry} does not let {mode} {verb} {place}"),
        };
        let right = |(bit, letter): (u8, char)| if fault.config >> bit & 1 != 0 { letter } else { '-' };
        let rights: String = (0..).zip("rwx".chars()).map(right).collect();
        let matching = ["OFF", "TOR", "NA4", "NAPOT"][usize::from(fault.config >> 3 & 3)];
        let lock = if fault.config >> 7 != 0 { ", locked" } else { "" };
        // The guest may have moved the entry since.
        let is_near =
            |region: &std::ops::Range<u64>| (region.start.saturating_sub(7)..region.end).contains(&trap.value.into());
        let region = self.simulator.machine.inner.pmp().region(entry).filter(is_near);
        let extent = region.map_or(String::new(), |it| format!(", from {:#x} to {:#x}", it.start, it.end - 1));
        vec![fact, format!("that entry is {matching}, {rights}{lock}{extent}")]
    }

    pub(super) fn privileged_instruction(&self, pc: u32) -> &'static str {
        let isa = &self.simulator.platform().isa;
        match self.decoded_at(pc).is_some_and(|it| isa.instruction(it.id).name() == "wfi") {
            true => "user mode may not wait while `mstatus.TW` is set",
            false => "it needs machine mode, and the hart is in user mode",
        }
    }

    pub(super) fn early_mret(&self) -> Option<Diagnostic> {
        let pc = self.simulator.machine.inner.early_mret()?;
        let message =
            format!("the hart stayed in machine mode after {}, though `mstatus.MPP` was 0", self.instruction(pc));
        let advice = "user mode can run nothing until a PMP entry allows it: set one up, or set `mstatus.MPP` to 3";
        Some(self.at_source(Diagnostic::warning(message), pc).with_note(advice))
    }
}

/// `name` is the CSR's, in words.
pub(super) fn privileged_csr(number: u16, name: &str) -> String {
    match number >> 8 {
        0xc => format!("user mode may read {name} only if bit {} of `mcounteren` is set", number & 31),
        _ => format!("the CSR {name} needs machine mode, and the hart is in user mode"),
    }
}
