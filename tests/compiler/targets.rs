//! The targets whose calling convention, registers or frames differ from those of the default.

use tickrv_testkit::Sandbox;

use crate::clang;

#[derive(Clone, Copy)]
pub struct Target {
    pub march: &'static str,
    pub abi: &'static str,
    /// The level that has most to do with it.
    pub level: &'static str,
}

pub const DOUBLE: Target = Target { march: "rv32imafdc", abi: "ilp32d", level: "-O2" };
pub const EMBEDDED: Target = Target { march: "rv32emac", abi: "ilp32e", level: "-O2" };
pub const ZFINX: Target = Target { march: "rv32imc_zfinx", abi: "ilp32", level: "-O2" };
pub const SMALL: Target = Target { march: "rv32ima_zba_zbb_zbkb_zbs_zca_zcb_zcmp", abi: "ilp32", level: "-Os" };
pub const ALL: [Target; 4] = [DOUBLE, EMBEDDED, ZFINX, SMALL];

impl Target {
    pub fn flags(self) -> [String; 2] {
        [format!("-march={}", self.march), format!("-mabi={}", self.abi)]
    }

    /// Compiles with GCC, or with Clang if GCC 12 lacks an extension.
    pub fn compile_elsewhere(self, sandbox: &Sandbox, args: &[&str]) {
        let args = self.flags().into_iter().chain(args.iter().map(|&it| it.into()));
        if self.march.contains("_z") { _ = clang(sandbox).args(args).succeed() } else { _ = sandbox.gnu("gcc", args) }
    }
}
