//! The instruction set and calling convention that a build is for.

use tickrv_diagnostic::{Diagnostic, Result};

/// In the order that an ISA string needs.
const LETTERS: &str = "mafc";
/// Compilers disagree on whether these must be named, may be named or are unknown, and programs expect them.
const IMPLIED: [&str; 3] = ["zicsr", "zifencei", "zicntr"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    letters: String,
    long_names: Vec<String>,
    has_float_abi: bool,
}

impl Target {
    /// Without `abi`, floats are passed in registers if there are any.
    pub fn new(isa: &str, abi: Option<&str>) -> Result<Self> {
        let refuse = |why: String| Diagnostic::error(format!("cannot build for `{isa}`: {why}"));
        let lower = isa.to_ascii_lowercase();
        let Some(extensions) = lower.strip_prefix("rv32i") else {
            return Err(refuse("an ISA starts with `rv32i`, as in rv32imf".to_owned()));
        };
        let (short, long) = extensions.split_at(extensions.find(['z', 'x', 's']).unwrap_or(extensions.len()));
        // Versions, as in `i2p1_m2p0`, are dropped.
        let is_version = |mark: char| mark.is_ascii_digit() || mark == 'p' || mark == '_';
        if let Some(letter) = short.chars().find(|&letter| !is_version(letter) && !LETTERS.contains(letter)) {
            return Err(refuse(format!("tickrv has no extension `{letter}`; the letters are m, a, f and c")));
        }
        let is_implied = |name: &str| IMPLIED.contains(&name.trim_end_matches(is_version));
        let has_float_abi = match abi {
            None => short.contains('f'),
            Some("ilp32") => false,
            Some("ilp32f") if short.contains('f') => true,
            Some("ilp32f") => return Err(refuse("the ABI ilp32f needs the extension `f`".to_owned())),
            Some(abi) => return Err(Diagnostic::error(format!("the ABIs are ilp32 and ilp32f, not `{abi}`"))),
        };
        Ok(Self {
            letters: LETTERS.chars().filter(|&letter| short.contains(letter)).collect(),
            long_names: long
                .split('_')
                .filter(|name| !name.is_empty() && !is_implied(name))
                .map(String::from)
                .collect(),
            has_float_abi,
        })
    }

    /// Such as `rv32imf`.
    pub fn isa(&self) -> String {
        self.isa_with("")
    }

    pub fn abi(&self) -> &'static str {
        if self.has_float_abi { "ilp32f" } else { "ilp32" }
    }

    pub(crate) fn has(&self, letter: char) -> bool {
        self.letters.contains(letter)
    }

    pub(crate) fn flags(&self) -> [String; 2] {
        [format!("-march={}", self.isa_with("_zicsr_zifencei")), format!("-mabi={}", self.abi())]
    }

    fn isa_with(&self, implied: &str) -> String {
        self.long_names.iter().fold(format!("rv32i{}{implied}", self.letters), |isa, name| isa + "_" + name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_isa_give_the_same_flags() {
        for isa in
            ["rv32imfc", "RV32IMCF", "rv32imfc_zicsr", "rv32imfczicsr_zicntr", "rv32i2p1_m2p0_f2p2_c2p0_zicsr2p0"]
        {
            assert_eq!(Target::new(isa, None).unwrap().flags(), ["-march=rv32imfc_zicsr_zifencei", "-mabi=ilp32f"]);
        }
        assert_eq!(Target::new("rv32im_zba", None).unwrap().flags()[0], "-march=rv32im_zicsr_zifencei_zba");
    }

    #[test]
    fn what_cannot_run_is_refused() {
        for (isa, abi) in [("rv64im", None), ("rv32imfd", None), ("rv32im", Some("ilp32f")), ("rv32i", Some("lp64"))] {
            assert!(Target::new(isa, abi).is_err(), "{isa} {abi:?}");
        }
    }
}
