//! Checks that the objects share a calling convention.

use elf::abi;
use tickrv_diagnostic::{Diagnostic, Result};

use super::{Object, Properties};
use crate::Link;

const ABI_FLAGS: u32 = abi::EF_RISCV_FLOAT_ABI_MASK | abi::EF_RISCV_RVE;

fn abi_name(flags: u32) -> &'static str {
    match flags & abi::EF_RISCV_FLOAT_ABI_MASK {
        abi::EF_RISCV_FLOAT_ABI_SINGLE => "ilp32f (single-float)",
        abi::EF_RISCV_FLOAT_ABI_DOUBLE => "ilp32d (double-float)",
        abi::EF_RISCV_FLOAT_ABI_QUAD => "ilp32q (quad-float)",
        _ if flags & abi::EF_RISCV_RVE != 0 => "ilp32e (soft-float)",
        _ => "ilp32 (soft-float)",
    }
}

impl Link<'_> {
    /// Returns the output's `e_flags`.
    pub(crate) fn merge_abi(&self) -> Result<u32> {
        // An object that holds only data suits any ABI.
        let with_code: Vec<&Object<'_>> = self.objects.values().filter(|it| self.has_code(it)).collect();
        let first = with_code.first().copied().unwrap_or(&self.objects.as_values_slice()[0]);
        let mismatch = with_code.iter().find(|other| (other.flags ^ first.flags) & ABI_FLAGS != 0);
        if let Some(other) = mismatch.filter(|_| !self.options.allow_abi_mismatch) {
            let (ours, theirs) = (abi_name(first.flags), abi_name(other.flags));
            return Err(Diagnostic::error(format!("{first} is built for the {ours} ABI, but {other} for {theirs}"))
                .with_note("build every file with the same `-mabi`, and link the libraries made for it"));
        }
        Ok(with_code.iter().fold(first.flags, |flags, object| flags | object.flags & !ABI_FLAGS))
    }

    pub(super) fn has_code(&self, object: &Object<'_>) -> bool {
        self.sections.as_values_slice()[object.sections.clone()]
            .iter()
            .any(|it| it.properties.has(Properties::CODE) && it.full_size > 0)
    }
}
