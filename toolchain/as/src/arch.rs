//! The ISA in force, and the string that names it in attributes and mapping symbols.

use std::fmt;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::{Arch, ExtensionId, Extensions, Isa, Version};

use crate::Options;

/// They were part of I until its version 2.1. Their instructions are accepted whether they are named or not.
const ONCE_IN_BASE: [&str; 2] = ["zicsr", "zifencei"];
/// GNU's tools up to 2.40 state this version of E, which does not differ from the ratified one.
const E_VERSION: Version = (1, 9);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ActiveIsa {
    /// Every name has a version.
    arch: Arch,
    pub enabled: Extensions,
    /// Whether instructions are compressed unasked.
    pub compressed: bool,
    /// Whether it is RV32E.
    pub is_embedded: bool,
    /// Compression was turned off, though another extension still implies Zca.
    declines_c: bool,
}

impl ActiveIsa {
    pub fn parse(isa: &Isa, text: &str, options: &Options) -> Result<Self> {
        let mut active = Self::default();
        text.parse::<Arch>()?.iter().try_for_each(|(name, version)| active.add(isa, name, version, options))?;
        let old_base = active.arch.iter().any(|(name, version)| name == "i" && version < Some((2, 1)));
        let implied = ONCE_IN_BASE.into_iter().filter(|_| old_base);
        implied.chain(isa.arch_of(options.extensions).names()).try_for_each(|it| active.add(isa, it, None, options))?;
        active.completed(isa, options)
    }

    /// With the extension in `text`, such as `zbb` or `zbb1p0`.
    pub fn with(&self, isa: &Isa, text: &str, options: &Options) -> Result<Self> {
        let named: Arch = format!("rv32i_{text}").parse()?;
        let changes_base = if self.is_embedded { named.names().eq(["i"]) } else { named.contains("e") };
        if changes_base {
            return Err(Diagnostic::error("the base ISA cannot be changed so; give a whole ISA string"));
        }
        let mut active = self.clone();
        active.declines_c &= !named.contains("c") && !named.contains("zca");
        named.iter().try_for_each(|(name, version)| active.add(isa, name, version, options))?;
        active.completed(isa, options)
    }

    /// A whole, such as A, takes its parts with it. An extension that another implies stays.
    pub fn without(&self, isa: &Isa, name: &str, options: &Options) -> Result<Self> {
        isa.version_of(name)?;
        if matches!(name, "i" | "e") {
            return Err(Diagnostic::error("the base ISA cannot be removed"));
        }
        let implied = isa.implied_by(name).unwrap_or_default();
        let (listed, mut active) = (isa.arch_of(implied), self.clone());
        active.arch.retain(|known| known != name && (listed.contains(known) || !isa.has(implied, known)));
        let active = active.completed(isa, options)?;
        // Zcb and the like imply Zca. The names then stay, so that `.option rvc` brings back just what there was.
        let declines = matches!(name, "c" | "zca") && isa.has(active.enabled, "zca");
        Ok(if declines { Self { declines_c: true, compressed: false, ..self.clone() } } else { active })
    }

    /// For `.option rvc`. It adds nothing to Zca, whose core may lack the rest of C.
    pub fn compressing(&self, isa: &Isa, options: &Options) -> Result<Self> {
        match isa.has(self.enabled, "zca") {
            true => Ok(Self { declines_c: false, compressed: true, ..self.clone() }),
            false => self.with(isa, "c", options),
        }
    }

    /// For `.option norvc`.
    pub fn not_compressing(&self, isa: &Isa, options: &Options) -> Result<Self> {
        match self.arch.contains("zca") {
            true => Ok(Self { declines_c: true, compressed: false, ..self.clone() }),
            false => self.without(isa, "c", options),
        }
    }

    /// Names the extension of an instruction that is in use, so that other tools will decode it.
    pub fn mention(&mut self, isa: &Isa, extension: ExtensionId, options: &Options) {
        let name = isa.extensions[usize::from(extension)].name.as_str();
        if ONCE_IN_BASE.contains(&name) && !self.arch.contains(name) {
            self.add(isa, name, None, options).expect("it is described");
        }
    }

    fn add(&mut self, isa: &Isa, name: &str, version: Option<Version>, options: &Options) -> Result<()> {
        let usual = match name {
            "e" => E_VERSION,
            "i" | "a" | "f" | "d" if options.old_isa_spec => (2, 0),
            _ => isa.version_of(name)?,
        };
        if !(options.old_isa_spec && version.is_none() && ONCE_IN_BASE.contains(&name)) {
            self.arch.insert(name, version.or(Some(usual)));
        }
        Ok(())
    }

    /// With what its extensions imply. As with other assemblers, a whole does not name its parts, nor parts their whole.
    fn completed(mut self, isa: &Isa, options: &Options) -> Result<Self> {
        let implied: Vec<Arch> = self.arch.names().filter_map(|it| Some(isa.arch_of(isa.implied_by(it)?))).collect();
        implied.iter().flat_map(Arch::names).try_for_each(|name| self.add(isa, name, None, options))?;
        self.is_embedded = self.arch.contains("e");
        self.arch.retain(|name| name != "i" || !self.is_embedded);
        let always = ONCE_IN_BASE.into_iter().chain([Isa::FOREIGN]).filter_map(|name| isa.implied_by(name));
        self.enabled = always.fold(isa.described_in(&self.arch), |set, more| set | more);
        self.compressed = isa.has(self.enabled, "zca") && !self.declines_c;
        isa.check_conflicts(self.enabled).map(|()| self)
    }
}

impl fmt::Display for ActiveIsa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.arch.fmt(f)
    }
}
