//! The instruction set, calling convention and core that a build is for.

use std::sync::Arc;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_ir::Abi;
use tickrv_isa::{Arch, Extensions, Isa};
use tickrv_timing::Core;

/// Compilers disagree on whether these must be named or may be, and programs expect them.
const ALWAYS_ON: [&str; 2] = ["zicsr", "zifencei"];

/// Ratified extensions that tickrv does not describe. Code that never uses them runs on the chips that have them.
const LEFT_OUT: &str = "zabha zacas zawrs zclsd zcmop zcmt zdinx zfa zfh zfhmin zhinx zhinxmin zilsd zimop \
    zk zkn zknd zkne zknh zkr zks zksed zksh";

#[derive(Clone)]
pub struct Target {
    pub(crate) isa: Arc<Isa>,
    /// All that code may use.
    pub(crate) extensions: Extensions,
    /// Those of them that users described, which no other toolchain knows.
    pub(crate) custom: Extensions,
    pub(crate) core: Core,
    pub(crate) abi: Abi,
    /// The names of `-march` that are among [`LEFT_OUT`].
    left_out: Vec<String>,
}

impl Target {
    /// `added` is enabled whatever `arch` says. Without `abi`, floats are passed in the widest registers that there are.
    pub fn new(isa: Arc<Isa>, added: Extensions, arch: &str, abi: Option<&str>, core: Core) -> Result<Self> {
        let mut named: Arch = arch.parse()?;
        let is_left_out = |name: &str| LEFT_OUT.split(' ').any(|it| it == name) && isa.version_of(name).is_err();
        let left_out: Vec<String> = named.names().filter(|name| is_left_out(name)).map(String::from).collect();
        named.retain(|name| !is_left_out(name));
        let named = if left_out.is_empty() { arch.to_owned() } else { named.to_string() };
        let extensions = isa.completed(isa.parse_arch(&named)? | isa.parse_arch("rv32i_zicsr_zifencei")? | added);
        isa.check_conflicts(extensions)?;
        let has = |name: &str| isa.has(extensions, name);
        let abi = match abi {
            None => Abi::widest(has),
            Some(name) => Abi::from_name(name).ok_or_else(|| {
                Diagnostic::error(format!("the ABIs are ilp32, ilp32f, ilp32d and ilp32e, not `{name}`"))
            })?,
        };
        if let Some(conflict) = abi.conflict(has) {
            return Err(Diagnostic::error(conflict).with_note(format!("the ISA is `{arch}`; `-march` sets it")));
        }
        let custom = isa.custom().fold(Extensions::default(), |set, (id, _)| set | Extensions::only(id));
        Ok(Self { custom, isa, extensions, core, abi, left_out })
    }

    pub(crate) fn warning(&self) -> Option<Diagnostic> {
        let names = self.left_out.join(", ");
        (!names.is_empty())
            .then(|| Diagnostic::warning(format!("tickrv has no description of {names}, and builds without")))
    }

    /// Such as `rv32imf`.
    pub fn arch(&self) -> String {
        let mut arch = self.standard_arch();
        arch.retain(|name| !ALWAYS_ON.contains(&name));
        arch.to_string()
    }

    /// Whether code that was built for `used` may be part of the program.
    pub(crate) fn can_run(&self, used: Extensions) -> bool {
        // E adds no instruction, and takes registers away.
        let fewer_registers = self.isa.extension_named("e").map(Extensions::only).unwrap_or_default();
        self.extensions.includes(used.without(fewer_registers)) && used.includes(self.extensions & fewer_registers)
    }

    /// `-march` and `-mabi`.
    pub(crate) fn flags(&self) -> [String; 2] {
        self.flags_with(&self.standard_arch())
    }

    pub(crate) fn flags_with(&self, arch: &Arch) -> [String; 2] {
        [format!("-march={arch}"), format!("-mabi={}", self.abi)]
    }

    /// All of it that an object depends on.
    pub(crate) fn identity(&self) -> String {
        let descriptions: Vec<_> = self.custom.iter().map(|id| &self.isa.extensions[usize::from(id)].text).collect();
        format!("{:?} {descriptions:?} {:?}", self.flags(), self.core)
    }

    /// Without custom extensions, or the names that GCC 12 does not know and does not need.
    pub(crate) fn standard_arch(&self) -> Arch {
        let mut arch = self.isa.arch_of(self.extensions.without(self.custom)).without_versions();
        arch.retain(|name| name != "zicntr" && !(name == "zmmul" && self.isa.has(self.extensions, "m")));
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
    fn the_abi_follows_from_the_isa() {
        let defaults = [("rv32gc", "ilp32d"), ("rv32imfc", "ilp32f"), ("rv32emf", "ilp32e"), ("rv32im_zfinx", "ilp32")];
        for (isa, abi) in defaults {
            assert_eq!(target(isa, None).unwrap().abi.name(), abi);
        }
    }

    #[test]
    fn what_cannot_run_is_refused() {
        let abis =
            [("rv32im", "ilp32f"), ("rv32imf", "ilp32d"), ("rv32e", "ilp32"), ("rv32g", "ilp32e"), ("rv32i", "lp64")];
        for (isa, abi) in abis.into_iter().chain([("rv32i_zfinx", "ilp32f"), ("rv64im", "ilp32")]) {
            assert!(target(isa, Some(abi)).is_err(), "{isa} {abi}");
        }
    }
}
