//! The targets whose calling convention, registers or frames differ from those of the default.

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

    /// For GCC 12, which lacks most of the named extensions. They make no difference to the ABI.
    pub fn gcc_flags(self) -> [String; 2] {
        Self { march: self.march.split('_').next().unwrap(), ..self }.flags()
    }
}
