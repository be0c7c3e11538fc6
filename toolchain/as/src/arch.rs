//! The ISA in force, and the string that names it in attributes and mapping symbols.

use std::fmt;

use tickrv_diagnostic::{Diagnostic, Result};
use tickrv_isa::{Arch, ExtensionId, Extensions, Isa, Version};

use crate::Options;

/// They were part of I until its version 2.1. Their instructions are accepted whether they are named or not.
const ONCE_IN_BASE: [&str; 2] = ["zicsr", "zifencei"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ActiveIsa {
    /// Every name has a version.
    arch: Arch,
    pub enabled: Extensions,
    pub compressed: bool,
    /// C was turned off, though a custom extension still implies it.
    declines_c: bool,
}

impl ActiveIsa {
    pub fn parse(isa: &Isa, text: &str, options: &Options) -> Result<Self> {
        let mut active = Self::default();
        text.parse::<Arch>()?.iter().try_for_each(|(name, version)| active.add(isa, name, version, options))?;
        let old_base = active.arch.iter().any(|(name, version)| name == "i" && version < Some((2, 1)));
        let implied = ONCE_IN_BASE.into_iter().filter(|_| old_base);
        implied.chain(isa.arch_of(options.extensions).names()).try_for_each(|it| active.add(isa, it, None, options))?;
        Ok(active.completed(isa, options))
    }

    /// With the extension in `text`, such as `zbb` or `zbb1p0`.
    pub fn with(&self, isa: &Isa, text: &str, options: &Options) -> Result<Self> {
        let added = Self::parse(isa, &format!("rv32i_{text}"), options)?;
        let mut active = self.clone();
        active.declines_c &= !text.starts_with('c');
        added.arch.iter().for_each(|(name, version)| active.arch.insert(name, version));
        Ok(active.completed(isa, options))
    }

    pub fn without(&self, isa: &Isa, name: &str, options: &Options) -> Result<Self> {
        isa.version_of(name)?;
        if name == "i" {
            return Err(Diagnostic::error("the base ISA cannot be removed"));
        }
        let mut active = self.clone();
        // The parts of A or C go with the whole.
        let is_part = |known: &str| matches!((name, known), ("a", "zaamo" | "zalrsc") | ("c", "zca" | "zcf" | "zcd"));
        active.arch.retain(|known| known != name && !is_part(known));
        let mut active = active.completed(isa, options);
        if name == "c" && active.compressed {
            (active.declines_c, active.compressed) = (true, false);
        }
        Ok(active)
    }

    /// Names the extension of an instruction that is in use, so that other tools will decode it.
    pub fn mention(&mut self, isa: &Isa, extension: ExtensionId, options: &Options) {
        let name = isa.extensions[usize::from(extension)].name.as_str();
        if ONCE_IN_BASE.contains(&name) && !self.arch.contains(name) {
            self.add(isa, name, None, options).expect("it is described");
        }
    }

    fn add(&mut self, isa: &Isa, name: &str, version: Option<Version>, options: &Options) -> Result<()> {
        let usual =
            if options.old_isa_spec && matches!(name, "i" | "a" | "f") { (2, 0) } else { isa.version_of(name)? };
        if !(options.old_isa_spec && version.is_none() && ONCE_IN_BASE.contains(&name)) {
            self.arch.insert(name, version.or(Some(usual)));
        }
        Ok(())
    }

    /// With what its extensions imply.
    fn completed(mut self, isa: &Isa, options: &Options) -> Self {
        let named = isa.described_in(&self.arch);
        let others = ONCE_IN_BASE.into_iter().chain([Isa::FOREIGN]).filter_map(|name| isa.implied_by(name));
        self.enabled = others.fold(named, |set, more| set | more);
        self.compressed = isa.has(self.enabled, "zca") && !self.declines_c;
        isa.arch_of(named).names().for_each(|name| self.add(isa, name, None, options).expect("it is described"));
        self
    }
}

impl fmt::Display for ActiveIsa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.arch.fmt(f)
    }
}
