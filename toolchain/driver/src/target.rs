//! The instruction set, calling convention and core that a build is for.

use std::sync::Arc;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::{Arch, Extensions, Isa};
use tickrv_timing::Core;

/// Compilers disagree on whether these must be named or may be, and programs expect them.
const ALWAYS_ON: [&str; 2] = ["zicsr", "zifencei"];

#[derive(Clone)]
pub struct Target {
    pub(crate) isa: Arc<Isa>,
    /// All that code may use.
    pub(crate) extensions: Extensions,
    /// Those of them that users described, which no other toolchain knows.
    pub(crate) custom: Extensions,
    pub(crate) core: Core,
    pub(crate) has_float_abi: bool,
}

impl Target {
    /// `added` is enabled whatever `arch` says. Without `abi`, floats are passed in registers if there are any.
    pub fn new(isa: Arc<Isa>, added: Extensions, arch: &str, abi: Option<&str>, core: Core) -> Result<Self> {
        let extensions = isa.parse_arch(arch)? | isa.parse_arch("rv32i_zicsr_zifencei")? | added;
        let has_floats = isa.has(extensions, "f");
        let has_float_abi = match abi {
            None => has_floats,
            Some("ilp32") => false,
            Some("ilp32f") if has_floats => true,
            Some("ilp32f") => {
                return Err(Diagnostic::error(format!("the ABI ilp32f needs the extension `f`, which `{arch}` lacks")));
            }
            Some(abi) => return Err(Diagnostic::error(format!("the ABIs are ilp32 and ilp32f, not `{abi}`"))),
        };
        let custom = isa.custom().fold(Extensions::default(), |set, (id, _)| set | Extensions::only(id));
        Ok(Self { custom, isa, extensions, core, has_float_abi })
    }

    /// Such as `rv32imf`.
    pub fn arch(&self) -> String {
        let mut arch = self.portable_arch();
        arch.retain(|name| !ALWAYS_ON.contains(&name));
        arch.to_string()
    }

    pub fn abi(&self) -> &'static str {
        if self.has_float_abi { "ilp32f" } else { "ilp32" }
    }

    pub(crate) fn has(&self, extension: &str) -> bool {
        self.isa.has(self.extensions, extension)
    }

    /// For GCC and Clang.
    pub(crate) fn flags(&self) -> [String; 2] {
        [format!("-march={}", self.portable_arch()), format!("-mabi={}", self.abi())]
    }

    /// All of it that an object depends on.
    pub(crate) fn identity(&self) -> String {
        let descriptions: Vec<_> = self.custom.iter().map(|id| &self.isa.extensions[usize::from(id)].text).collect();
        format!("{:?} {descriptions:?} {:?}", self.flags(), self.core)
    }

    /// Without the names that GCC 12 does not know and does not need.
    fn portable_arch(&self) -> Arch {
        let mut arch = self.isa.arch_of(self.extensions.without(self.custom)).without_versions();
        arch.retain(|name| name != "zicntr" && !(name == "zmmul" && self.has("m")));
        arch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(arch: &str, abi: Option<&str>) -> Result<Target> {
        Target::new(Arc::new(Isa::standard()), Extensions::default(), arch, abi, Core::builtin("ibex").unwrap())
    }

    #[test]
    fn spellings_of_one_isa_give_the_same_flags() {
        for isa in
            ["rv32imfc", "RV32IMCF", "rv32imf_zca_zcf", "rv32imfczicsr_zicntr", "rv32i2p1_m2p0_f2p2_c2p0_zicsr2p0"]
        {
            assert_eq!(target(isa, None).unwrap().flags(), ["-march=rv32imfc_zicsr_zifencei", "-mabi=ilp32f"]);
        }
        assert_eq!(target("rv32im_zba", None).unwrap().flags()[0], "-march=rv32im_zicsr_zifencei_zba");
    }

    #[test]
    fn what_cannot_run_is_refused() {
        for (isa, abi) in [("rv64im", None), ("rv32imfd", None), ("rv32im", Some("ilp32f")), ("rv32i", Some("lp64"))] {
            assert!(target(isa, abi).is_err(), "{isa} {abi:?}");
        }
    }
}
